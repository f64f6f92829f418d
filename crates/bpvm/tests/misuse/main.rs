//! Misuse of the macros and of the API that must not compile, each with the error that it gets and where.
//! `TRYBUILD=overwrite cargo test -p bpvm --test misuse -- --ignored` writes the expected errors again.

#[test]
#[ignore = "it builds every dependency a second time; .ci/run runs it"]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/misuse/cases/*.rs");
}
