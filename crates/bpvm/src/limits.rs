//! What a host can do about a script's time and memory while it runs.

use std::time::{Duration, Instant};

use bpvm_object::Effort;
use bpvm_vm as vm;

use crate::Context;

/// Stops a VM's running script, from any thread. Get one from [`Context::interrupt_handle`].
#[derive(Clone, Debug)]
pub struct Interrupt(vm::Interrupt);

/// # Limits and memory
impl Context {
    /// The calls and loop turns that may still run, if there is a limit.
    pub fn fuel(&self) -> Option<u64> {
        self.machine.fuel()
    }

    /// Sets how many calls and loop turns may run from now on, or with `None` lifts the limit.
    pub fn set_fuel(&mut self, fuel: impl Into<Option<u64>>) {
        self.machine.set_fuel(fuel.into());
    }

    /// A handle with which another thread can stop this VM's scripts.
    pub fn interrupt_handle(&self) -> Interrupt {
        Interrupt(self.machine.interrupt().clone())
    }

    /// The bytes on the heap, garbage included.
    pub fn heap_bytes(&self) -> usize {
        self.heap().bytes_in_use()
    }

    /// Frees everything that is unreachable now. The VM also collects by itself as scripts allocate.
    pub fn collect_garbage(&mut self) {
        self.machine.collect(Effort::Full);
    }

    /// Collects ahead of need for about this long, so that scripts are paused for it less. Give it a frame's spare time.
    ///
    /// It returns early if too little has been allocated to be worth collecting, and may overrun by one short step.
    pub fn collect_garbage_for(&mut self, budget: Duration) {
        let start = Instant::now();
        while self.heap().is_worth_collecting() && start.elapsed() < budget {
            self.machine.collect(Effort::Paced);
        }
    }
}

impl Interrupt {
    /// Makes the running script fail soon with [`ErrorKind::Interrupted`]. If none is running, the next one does.
    pub fn request(&self) {
        self.0.request();
    }

    /// Takes back a request that has not stopped anything yet.
    pub fn cancel(&self) {
        self.0.clear();
    }
}
