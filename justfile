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

# Time calls and field reads between Rust and script, beside mlua and Rhai. It needs a C compiler.
bench-host:
    cargo run --release --manifest-path crates/bench/host/Cargo.toml --target-dir target/bench-host

# Run the embedding tests under valgrind's memcheck.
memcheck:
    cargo test --package bpvm --test embedding --config "target.'cfg(all())'.runner = \
        'valgrind --error-exitcode=1 --fair-sched=yes --leak-check=full --errors-for-leak-kinds=definite,indirect'"

# Run every check that CI runs.
ci:
    .ci/run

# Format the Rust code.
fmt:
    cargo fmt --all
