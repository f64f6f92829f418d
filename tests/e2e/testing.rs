//! `bps test`.

use crate::sandbox::{PROGRAM, Sandbox};

const TESTS: &str = "\
var count = 0;
@test fn first() { count += 1; new Actor(); step(1.0); print(\"hidden\"); assert_eq(count, 1); }
@test fn sums() { print(\"shown\"); assert_eq([1 + 1], [3]); }
@test fn world_is_fresh() { assert(count == 0 && actors().is_empty() && time() == 0.0); }
fn main() { error(\"not a test\"); }";

fn without_time(report: &str) -> &str {
    report.split("; finished in").next().unwrap()
}

#[test]
fn reports_like_cargo_test() {
    insta::assert_snapshot!(without_time(&Sandbox::with_program(TESTS).bps(&["test", PROGRAM]).failure(1, "").stdout));
}

#[test]
fn filter_picks_tests_by_name() {
    let report = Sandbox::with_program(TESTS).bps(&["test", PROGRAM, "--filter", "fresh"]).success();
    assert!(report.contains("ok. 1 passed; 0 failed; 2 filtered out"), "{report}");
}

#[test]
fn any_int_is_a_seed() {
    let source = "@test fn rolls() { let first = random(); seed_random(-7); assert_eq(first, random()); }";
    let report = Sandbox::with_program(source).bps(&["test", PROGRAM, "--seed", "-7"]).success();
    assert!(report.contains("ok. 1 passed"), "{report}");
}

#[test]
fn a_folder_runs_each_test_once() {
    let sandbox = Sandbox::new();
    sandbox.write("t/a.bps", "import \"parts/part.bps\"; import \"shared.bps\"; const N = 1; @test fn same() { }");
    sandbox.write("t/b.bps", "import \"shared.bps\"; @test fn same() { }");
    sandbox.write("t/shared.bps", "@test fn shared() { }");
    sandbox.write("t/parts/part.bps", "const NEEDS_ITS_IMPORTER = N;");
    let report = sandbox.bps(&["test", "t"]).success();
    assert!(report.contains("ok. 3 passed"), "{report}");
}

#[test]
fn a_broken_program_fails_and_the_others_still_run() {
    let sandbox = Sandbox::with_program("@test fn broken() { missing(); }");
    sandbox.write("good.bps", "@test fn good() { }");
    let report = sandbox.bps(&["test", PROGRAM, "good.bps"]).failure(1, "missing").stdout;
    assert!(report.contains("FAILED. 1 passed"), "{report}");
    sandbox.bps(&["test", "gone.bps"]).failure(2, "gone.bps");
}

#[test]
fn fuel_ends_an_endless_test() {
    let sandbox = Sandbox::with_program("@test fn endless() { while true { } } @test fn next() { }");
    let report = sandbox.bps(&["test", PROGRAM, "--fuel", "1000"]).failure(1, "").stdout;
    assert!(report.contains("fuel") && report.contains("1 passed; 1 failed"), "{report}");
}

#[test]
fn an_async_test_passes_only_by_returning() {
    let source = "\
class Door { event opened(); }
async fn shut(door: Door) { await delay(0.5); door.destroy(); }
@test async fn waits() { await delay(2.0); assert(time() > 1.9); }
@test async fn fails_later() { await next_frame(); assert_eq(frame(), 0); }
@test async fn is_cancelled() { let door = new Door(); async shut(door); await door.opened; }
@test async fn never_ends() { while true { await next_frame(); } }";
    let outcome = Sandbox::with_program(source).bps(&["test", PROGRAM, "--frames", "200"]).failure(1, "");
    insta::assert_snapshot!(without_time(&outcome.stdout));
}

#[test]
fn tests_in_modules_run_under_their_qualified_names() {
    let program = "@test fn thaws() { } module frost; @test private fn thaws() { } @test private async fn waits() { await delay(0.1); }";
    let report = Sandbox::with_program(program).bps(&["test", PROGRAM, "--filter", "frost."]).success();
    assert!(
        report.contains("test frost.waits ... ok") && report.contains("2 passed; 0 failed; 1 filtered out"),
        "{report}"
    );
}

#[test]
fn an_api_file_gives_the_hosts_types_and_a_test_that_needs_its_code_is_skipped() {
    #[derive(Default, bpvm::Native)]
    struct Door {
        #[bpvm(property)]
        width: f32,
    }

    let game = bpvm::Vm::builder().class::<Door>().function("roll", |sides: i64| sides).build().unwrap();
    let sandbox = Sandbox::with_program(
        "@test fn fits() { assert_eq(new Door(width: 2.0).width, 2.0); } @test fn rolls() { assert_eq(roll(6), 6); }",
    );
    sandbox.write("game.bps", game.declarations());
    let report = sandbox.bps(&["test", PROGRAM, "--api", "game.bps"]).success();
    assert!(report.contains("test fits ... ok") && report.contains("test rolls ... skipped"), "{report}");
    assert!(report.contains("1 passed; 0 failed; 1 skipped"), "{report}");
}
