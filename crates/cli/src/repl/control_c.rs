//! What Ctrl-C does to an input that is running.

use std::sync::atomic::{AtomicBool, Ordering};

use bpvm::Interrupt;

/// It is shared by the thread that runs inputs and the one that learns of the key.
#[derive(Default)]
pub struct ControlC {
    is_pressed: AtomicBool,
    is_deferred: AtomicBool,
}

impl ControlC {
    /// Notes the key, and interrupts the script unless that is [deferred](Self::deferring).
    pub fn press(&self, interrupt: &Interrupt) {
        let was_pressed = self.is_pressed.swap(true, Ordering::SeqCst);
        if was_pressed || !self.is_deferred.load(Ordering::SeqCst) {
            interrupt.request();
        }
    }

    /// For the loops that are no script, and so would not see the VM's interrupt.
    pub fn is_pressed(&self) -> bool {
        self.is_pressed.load(Ordering::SeqCst)
    }

    /// Call it before each input.
    pub fn forget(&self) {
        self.is_pressed.store(false, Ordering::SeqCst);
    }

    /// Runs work that looks for the key itself, at points where it can stop without harm. A second press still interrupts the
    /// script, which may never get to such a point.
    pub fn deferring<T>(&self, work: impl FnOnce() -> T) -> T {
        self.is_deferred.store(true, Ordering::SeqCst);
        let result = work();
        self.is_deferred.store(false, Ordering::SeqCst);
        result
    }
}
