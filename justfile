set positional-arguments

# List the recipes.
default:
    @just --list

# Run the tests. Set BPS_CASE to run only the scripts whose path contains it.
test *ARGS:
    cargo test --workspace "$@"

# Play the example game. Saving a file in crates/game/scripts changes it as it runs.
game *ARGS:
    cargo run --release --package bpvm-game --features window -- "$@"

# Time the benchmarks against their peers, as in `just bench fib nbody --runs 9`.
bench *ARGS:
    cargo build --release --bin bps
    cargo run --release --quiet --bin bpvm-bench -- "$@"

# Time calls and field reads between Rust and script, beside mlua and Rhai. It needs a C compiler.
bench-host:
    cargo run --release --manifest-path crates/bench/host/Cargo.toml --target-dir target/bench-host

# Time 10,000 scripted entities in Bevy, beside mlua and a plain system. It needs a C compiler.
bench-bevy:
    cargo run --release --manifest-path crates/bevy/bench/Cargo.toml --target-dir target/bench-host

# Run the tests of the plugin for Bevy.
test-bevy *ARGS:
    cargo test --manifest-path crates/bevy/Cargo.toml --target-dir target/bevy "$@"

# Run the tests under valgrind's memcheck. It takes an hour or two, so a filter helps: `just memcheck lifetimes`.
memcheck *ARGS:
    .ci/memcheck "$@"

# Compare 100,000 generated programs in every mode, 10,000 edit sequences with their model, and 50,000 edits round a waiting task. It does so with self-checks and then on the release build, and takes a few hours.
soak: (soak-on "fuzz") (soak-on "release")

# Run the soak on one profile: `fuzz`, which has self-checks, or `release`.
soak-on PROFILE:
    cargo build --profile "$1" --package bpvm-fuzz
    seq 0 5000 95000 | xargs -P "$(getconf _NPROCESSORS_ONLN)" -I {} \
        "target/$1/bpvm-fuzz" programs --seed {} --inputs 5000 --folder "target/findings/$1-{}"
    PROPTEST_CASES=10000 cargo test --profile "$1" --package bpvm --test reload edits_agree_with_the_model
    PROPTEST_CASES=50000 cargo test --profile "$1" --package bpvm --test reload replay:: -- --nocapture
    PROPTEST_CASES=5000 cargo test --profile "$1" --package bpvm --test reload undo_is_exact -- --nocapture
    PROPTEST_CASES=300 cargo test --profile "$1" --package bpvm --test reload cleanup::
    cargo test --profile "$1" --package bpvm --test reload_memory

# Fuzz each target for this many seconds, guided by coverage. It needs `cargo install cargo-fuzz` and a C++ compiler. The corpus grows in target/corpus, and inputs that fail are kept in target/findings.
fuzz SECONDS="600" TARGETS="front repl reloads restore":
    mkdir -p target/findings
    for target in $2; do \
        cargo run --package bpvm-fuzz -- "$target" --write-corpus "target/corpus/$target" && \
        cargo fuzz run --fuzz-dir crates/fuzz/guided --sanitizer none --target-dir target/guided \
            "$target" "target/corpus/$target" -- \
            -max_total_time="$1" -timeout=60 -print_final_stats=1 -artifact_prefix="target/findings/$target-" || exit; \
    done

# Run every check that CI runs.
ci:
    .ci/run

# Format the Rust code.
fmt:
    cargo fmt --all
