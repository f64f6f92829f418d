//! Memory stays flat over thousands of reloads: old code, machine code, sources, types and layouts are all given back.
//!
//! It counts what the whole process has allocated, so it is the only test in its binary.

use std::alloc::System;

use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const RELOADS: usize = 3_000;
/// By then every edit has been made several times, and every table has reached its size.
const WARM_UP: usize = 300;

fn program(n: usize) -> String {
    let (field, variant) = (["", "var b = [1];", "var c = 0.5;"][n % 3], ["", "C"][n % 2]);
    let (parent, boss) = (["Object", "Actor", "Pawn", "Actor"][n % 4], ["", "class Boss extends Unit { }"][n % 5 % 2]);
    format!(
        "enum E {{ A, B, {variant} }} struct S {{ var a: E; {field} }}
         class Unit extends {parent} {{ {field} var s: S; var held: any = S(); var all = [S()]; var n = {n}; }} {boss}
         let units = [new Unit(), new Unit(n: 1)];
         fn work() -> int {{ units[0].all = [S(), S()]; units[1].held = [E.B: S()]; return units[0].n + {n}; }}"
    )
}

/// The bytes of the process that can be executed. Only Linux says, and elsewhere it gives 0.
fn executable_bytes() -> usize {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let size = |line: &str| {
        let (range, rest) = line.split_once(' ').unwrap();
        assert!(!rest.starts_with("rwx"), "memory is both writable and executable: {line}");
        let (start, end) = range.split_once('-').unwrap();
        let [start, end] = [start, end].map(|address| usize::from_str_radix(address, 16).unwrap());
        if rest.starts_with("r-x") { end - start } else { 0 }
    };
    maps.lines().map(size).sum()
}

#[test]
fn memory_stays_flat() {
    let mut vm = bpvm::Vm::builder().jit(bpvm::Jit::Always).build().unwrap();
    let mut in_use_after = |reloads: std::ops::Range<usize>| {
        for n in reloads {
            vm.load_source("game.bps", &program(n)).unwrap();
            assert_eq!(vm.call_function::<i64>("work", ()).unwrap(), 2 * n as i64);
        }
        let stats = ALLOCATOR.stats();
        (stats.bytes_allocated - stats.bytes_deallocated, executable_bytes())
    };
    let ((warm, warm_code), (last, last_code)) = (in_use_after(0..WARM_UP), in_use_after(WARM_UP..RELOADS));
    // That is less than two bytes for each reload.
    assert!(last < warm + 4096, "it grew from {warm} to {last} bytes");
    assert!(last_code <= warm_code, "machine code grew from {warm_code} to {last_code} bytes");
}
