//! A save streams: while it is written, it holds little memory beside the world that it saves.
//!
//! It counts what the whole process has allocated, so it is the only test in its binary.

use std::alloc::System;
use std::io::{self, Write};

use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const WORLDS: [&str; 4] = [
    "class Node { var id = 0; var weight = 1.0; var tag = \"node\"; var next: Node; } var head: Node;
     fn fill() { for i in 0..30000 { head = new Node(id: i, next: head); } }",
    "struct Link { var next: any; var id: int; } var chain: any;
     fn fill() { for i in 0..50000 { chain = Link(chain, i); } }",
    "var rows: [[int]]; fn fill() { for i in 0..30000 { rows.push([i, i]); } }",
    "async fn wait(id: int) { await delay(id % 8 + 1); print(id); }
     fn fill() { for i in 0..10000 { async wait(i); } }",
];

/// Keeps nothing but the most memory that was in use at any write.
struct Gauge(usize);

impl Write for Gauge {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.max(in_use());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn in_use() -> usize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated - stats.bytes_deallocated
}

#[test]
fn a_save_takes_less_than_half_the_memory_of_its_world() {
    for program in WORLDS {
        let mut vm = bpvm::Vm::builder().build().unwrap();
        vm.load_source("game.bps", program).unwrap();
        let empty = in_use();
        vm.call_function::<()>("fill", ()).unwrap();
        let (full, mut gauge) = (in_use(), Gauge(0));
        vm.save(&mut gauge).unwrap();
        let (world, working) = (full - empty, gauge.0 - full);
        assert!(working < world / 2, "{working} bytes for a world of {world}:\n{program}");
    }
}
