//! Running the game: frames, the clock and the actors.

use std::io::Write;

use bpvm_vm::Machine;

use crate::{Actor, Context, Error, ErrorKind, Handle, Result};

/// # The world
impl Context {
    /// Runs one frame of `dt` seconds, and returns every error in it. An actor, handler or task that fails does not stop
    /// the others: only running out of fuel, an interrupt or a failure to print cuts a frame short.
    ///
    /// A `dt` that is negative or not finite is an error, and no frame runs.
    #[must_use = "these are the errors of the frame"]
    pub fn step(&mut self, dt: f64) -> Vec<Error> {
        // From Rust, a bad `dt` is the host's mistake and not a script's, so it has the kind of any other bad argument.
        if let Err(error) = Machine::check_dt(dt) {
            return vec![Error::of_kind(ErrorKind::Type, error)];
        }
        self.machine.step(dt).into_iter().map(Error).collect()
    }

    /// Whether another frame would have anything to do: something is left to run, and no script has called `quit()`.
    pub fn has_work(&self) -> bool {
        self.machine.has_work()
    }

    /// The living actors, in creation order.
    pub fn actors(&self) -> Vec<Handle<Actor>> {
        let heap = self.heap();
        let handle = |actor| Handle::new(heap, actor).expect("rooting an object allocates nothing on the heap");
        self.machine.world.members(heap).map(handle).collect()
    }

    /// The seconds that all frames so far add up to.
    pub fn time(&self) -> f64 {
        self.machine.world.time
    }

    /// The number of frames so far.
    pub fn frame(&self) -> u64 {
        self.machine.world.frame.unsigned_abs()
    }

    /// Flushes what `print` has written, for an [output](crate::Builder::output) that has a buffer.
    pub fn flush_output(&mut self) -> Result<()> {
        self.machine.output.flush().map_err(|error| Error(error.into()))
    }
}
