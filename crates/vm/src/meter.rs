//! Fuel and interrupts. The interpreter counts down one small slice, with or without a limit, and comes here when
//! that runs out. So one subtraction serves both checks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bpvm_object::{Budget, Fault, Heap};

use crate::{Error, ErrorKind};

/// The units between two looks at the interrupt flag, and so between two returns to the interpreter's driver.
const SLICE: u64 = 512;

/// The same for machine code, whose units take a few times less.
const LONG_SLICE: u64 = 2_048;

/// Stops a running script from any thread.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

#[derive(Default)]
pub(crate) struct Meter {
    /// The units that may be spent without asking. Below zero, it is a debt for [`Meter::refill`].
    pub slice: i64,
    /// The fuel beyond the slice, if there is a limit.
    reserve: Option<u64>,
    pub interrupt: Interrupt,
}

impl Interrupt {
    /// Makes the running script fail soon, or else the next one to run.
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Takes back a request that has not been met yet.
    pub fn clear(&self) {
        self.0.store(false, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.0.load(Ordering::Relaxed) {
            self.clear();
            return Err(Fault::Interrupted.into());
        }
        Ok(())
    }
}

impl Meter {
    pub fn fuel(&self) -> Option<u64> {
        self.reserve.map(|reserve| reserve.saturating_add_signed(self.slice))
    }

    pub fn set_fuel(&mut self, fuel: Option<u64>) {
        (self.slice, self.reserve) = (0, fuel);
    }

    /// What one comparison may spend. One pass over the heap is free, as it is for any call to the library, and each
    /// step beyond that needs a unit of fuel to be left.
    #[inline]
    pub fn budget(&self, heap: &Heap) -> Budget<'_> {
        let steps = self.fuel().map_or(u64::MAX, |fuel| fuel.saturating_add(heap.bytes_in_use() as u64));
        Budget { steps: steps.into(), interrupt: &self.interrupt.0 }
    }

    /// Spends one unit.
    #[inline]
    pub fn burn(&mut self) -> Result<(), Error> {
        self.slice -= 1;
        if self.slice < 0 { self.refill() } else { Ok(()) }
    }

    /// Pays for the one unit that overdrew the slice, and starts another.
    #[cold]
    pub fn refill(&mut self) -> Result<(), Error> {
        self.start_slice()
    }

    /// [`Meter::refill`], for where that is the usual case.
    #[inline(always)]
    pub fn start_slice(&mut self) -> Result<(), Error> {
        self.start_slice_of(SLICE)
    }

    /// Gives back what is left of the slice, so that the next unit needs a refill.
    pub fn end_slice(&mut self) {
        self.set_fuel(self.fuel());
    }

    /// [`Meter::refill`], for machine code.
    pub fn start_long_slice(&mut self) -> Result<(), Error> {
        self.start_slice_of(LONG_SLICE)
    }

    #[inline(always)]
    fn start_slice_of(&mut self, units: u64) -> Result<(), Error> {
        self.slice = 0;
        self.interrupt.check()?;
        let taken = self.reserve.map_or(units, |reserve| reserve.min(units));
        if taken == 0 {
            return Err(out_of_fuel());
        }
        self.reserve = self.reserve.map(|reserve| reserve - taken);
        self.slice = taken as i64 - 1;
        Ok(())
    }
}

#[cold]
fn out_of_fuel() -> Error {
    Error::new(ErrorKind::Fuel, "out of fuel: the limit on calls and loop turns was reached")
}
