//! Turns on threaded dispatch where the compiler turns a call in tail position into a jump. Stable Rust does not
//! promise that, so it is used only in optimised builds for the architectures where it is known to hold.

use std::env;

fn main() {
    let is_one_of = |name: &str, values: &[&str]| env::var(name).is_ok_and(|value| values.contains(&value.as_str()));
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(tail_calls)");
    if is_one_of("OPT_LEVEL", &["2", "3"]) && is_one_of("CARGO_CFG_TARGET_ARCH", &["x86_64", "aarch64"]) {
        println!("cargo::rustc-cfg=tail_calls");
    }
}
