set positional-arguments

# List the recipes.
default:
    @just --list

# Run the tests. Set BPS_CASE to run only the scripts whose path contains it.
test *ARGS:
    cargo test --workspace "$@"

# Time the benchmarks against their peers, as in `just bench fib nbody --runs 9`.
bench *ARGS:
    cargo build --release --bin bps
    cargo run --release --quiet --package bpvm-bench -- "$@"

# Run every check that CI runs.
ci:
    .ci/run

# Format the Rust code.
fmt:
    cargo fmt --all
