//! Chooses how instructions are dispatched, by setting two `cfg` options.
//!
//! `threaded` makes each handler call the next. That pays only where the compiler turns those calls into jumps, so it is
//! set in optimised builds for the architectures where that is known to happen. `optimized` adds the handlers for pairs.

use std::env;

fn main() {
    let is_one_of = |name: &str, values: &[&str]| env::var(name).is_ok_and(|value| values.contains(&value.as_str()));
    let has_feature = |name: &str| env::var_os(format!("CARGO_FEATURE_{name}")).is_some();
    let is_optimized = is_one_of("OPT_LEVEL", &["2", "3"]);
    let can_thread = is_one_of("CARGO_CFG_TARGET_ARCH", &["x86_64", "aarch64"]) && !has_feature("NO_THREADED_DISPATCH");

    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(optimized, threaded)");
    if is_optimized {
        println!("cargo::rustc-cfg=optimized");
    }
    if can_thread && (is_optimized || has_feature("THREADED_WITHOUT_JUMPS")) {
        println!("cargo::rustc-cfg=threaded");
    }
}
