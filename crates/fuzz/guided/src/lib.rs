//! Joins a [`Target`] to libFuzzer. `just fuzz` builds and runs it, through cargo-fuzz.

use std::alloc::System;

use bpvm_fuzz::{Tally, Target};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

/// It finds leaks, since the sanitizers that would do so need a nightly compiler.
#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// One mutation in this many is libFuzzer's own, which learns the words that the code compares its input with.
const BYTE_MUTATION_INTERVAL: u32 = 4;

/// Defines the two functions that libFuzzer calls.
#[macro_export]
macro_rules! fuzz {
    ($target:expr) => {
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| $crate::check($target, bytes));
        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::mutate($target, buffer, size, max_size, seed)
        });
    };
}

/// Panics if the input shows a fault, which makes libFuzzer keep it and stop.
pub fn check(target: Target, bytes: &[u8]) {
    let input = String::from_utf8_lossy(bytes);
    if let Err(finding) = target.check_with_leaks(&input, &mut Tally::default(), ALLOCATOR) {
        panic!("{finding}");
    }
}

/// Changes the input in the first `size` bytes of the buffer, and gives its new size.
pub fn mutate(target: Target, buffer: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    if !seed.is_multiple_of(BYTE_MUTATION_INTERVAL) {
        let changed = target.mutate(&String::from_utf8_lossy(&buffer[..size]), seed.into());
        if changed.len() <= max_size {
            buffer[..changed.len()].copy_from_slice(changed.as_bytes());
            return changed.len();
        }
    }
    libfuzzer_sys::fuzzer_mutate(buffer, size, max_size)
}
