//! Links GCC's unwinder into `bps` on Linux with glibc. Loading it as a shared library would add a twentieth to the time of starting.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |key: &str, value: &str| env::var(key).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") {
        // The linker finds it among its own files, as it does when Rust links a whole program statically.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
