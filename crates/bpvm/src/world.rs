//! Running the game: frames, the clock and the actors.

use bpvm_bytecode::Type;
use bpvm_object::{Heap, Object};
use bpvm_vm::{Machine, Output, World};

use crate::{Actor, Context, Error, ErrorKind, Handle, IsA, Native, Result};

/// # The world
impl Context {
    /// Runs one frame of `dt` seconds, and returns every error in it. An actor, handler or task that fails does not stop
    /// the others: only an interrupt, a failure to print or the end of [all the fuel](crate::Builder::fuel) cuts a frame short.
    ///
    /// A `dt` that is negative or not finite is an error, and no frame runs.
    #[must_use = "these are the errors of the frame"]
    pub fn step(&mut self, dt: f64) -> Vec<Error> {
        if let Err(error) = check_dt(dt) {
            return vec![error];
        }
        self.machine.step(dt).into_iter().map(Error).collect()
    }

    /// The first part of a [`step`](Self::step): begins a frame of `dt` seconds, and runs no script.
    ///
    /// ```
    /// # let mut vm = bpvm::Vm::builder().build()?;
    /// vm.load_source("ball.bps", "class Ball extends Actor { var falls = 0; fn fall(dt: float) { falls += 1; } }")?;
    /// let ball = vm.create("Ball")?;
    ///
    /// vm.advance_clock(0.02)?;
    /// let mut errors = vm.tick_actors("Ball", "fall", 0.01);
    /// errors.extend(vm.tick_actors("Ball", "fall", 0.01));
    /// errors.extend(vm.tick_actors("Actor", "tick", 0.02));
    /// errors.extend(vm.resume_tasks());
    /// assert!(errors.is_empty() && vm.get::<i64>(&ball, "falls")? == 2);
    /// # Ok::<(), bpvm::Error>(())
    /// ```
    pub fn advance_clock(&mut self, dt: f64) -> Result<()> {
        check_dt(dt)?;
        Ok(self.machine.advance_clock(dt)?)
    }

    /// The second part of a [`step`](Self::step), for one group of actors: calls `method(dt)` on each instance of `class`
    /// that is not paused, oldest first. Before that come its `begin_play()`, the first time, and its connections.
    #[must_use = "these are the errors of the actors"]
    pub fn tick_actors(&mut self, class: &str, method: &str, dt: f64) -> Vec<Error> {
        let mut find = || {
            check_dt(dt)?;
            let id = self.class_id(class)?;
            if !World::admits(self.heap().schema(), id) {
                return Err(Error::of_kind(ErrorKind::Type, format_args!("`{class}` does not extend `Actor`")));
            }
            let found = self.method_id(id, method)?;
            let signature = self.heap().schema().function(found).signature();
            if signature.params != [Type::Float] {
                let message = format!("`{class}.{method}` is a `{signature}`, but must take only `dt: float`");
                return Err(Error::of_kind(ErrorKind::Type, message));
            }
            Ok((id, self.selector_of(found)))
        };
        match find() {
            Ok((class, method)) => self.machine.tick_members(class, method, dt).into_iter().map(Error).collect(),
            Err(error) => vec![error],
        }
    }

    /// The last part of a [`step`](Self::step): resumes the tasks that are due, and that were waiting when the clock last moved.
    #[must_use = "these are the errors of the tasks"]
    pub fn resume_tasks(&mut self) -> Vec<Error> {
        self.machine.resume_tasks().into_iter().map(Error).collect()
    }

    /// Stops an actor's ticks, or lets them go on. Its tasks and handlers run either way. A pause lasts through reloads, and
    /// is not saved.
    pub fn set_paused(&mut self, actor: &Handle<impl Native + IsA<Actor>>, is_paused: bool) -> Result<()> {
        let serial = actor.object(self.heap())?.serial();
        if is_paused {
            self.machine.world.paused.insert(serial);
        } else {
            self.machine.world.paused.remove(&serial);
        }
        Ok(())
    }

    /// Whether an actor is alive and paused, by [the host](Self::set_paused) or by [an error](crate::Builder::pause_on_error).
    pub fn is_paused(&self, actor: &Handle<impl Native + IsA<Actor>>) -> bool {
        actor.object(self.heap()).is_ok_and(|actor| self.machine.world.is_paused(actor))
    }

    /// Whether another frame would have anything to do: something is left to run, and no script has called `quit()`.
    pub fn has_work(&self) -> bool {
        self.machine.has_work()
    }

    /// The living actors, in creation order.
    pub fn actors(&self) -> Vec<Handle<Actor>> {
        self.machine.world.members(self.heap()).map(|actor| handle(self.heap(), actor)).collect()
    }

    /// The living actors that have been created since the last call, in creation order. After a restore that is all of them.
    /// It costs nothing for the others, so an engine can call it in every frame to give each new one its counterpart.
    pub fn take_new_actors(&mut self) -> Vec<Handle<Actor>> {
        let (world, heap) = self.machine.world_and_heap();
        world.take_new_members(heap).into_iter().map(|actor| handle(heap, actor)).collect()
    }

    /// The seconds that all frames so far add up to.
    pub fn time(&self) -> f64 {
        self.machine.world.time
    }

    /// The number of frames so far.
    pub fn frame(&self) -> u64 {
        self.machine.world.frame.unsigned_abs()
    }

    /// Whether a script has called `quit()`, after which frames do nothing.
    pub fn has_quit(&self) -> bool {
        self.machine.world.has_quit
    }

    /// Flushes what `print` has written, for an [output](crate::Builder::output) that has a buffer.
    pub fn flush_output(&mut self) -> Result<()> {
        match &mut self.machine.output {
            Output::Stream(stream) => stream.flush().map_err(|error| Error(error.into())),
            Output::Located(_) => Ok(()),
        }
    }
}

/// From Rust, a bad `dt` is the host's mistake and not a script's, so it has the kind of any other bad argument.
fn check_dt(dt: f64) -> Result<()> {
    Machine::check_dt(dt).map_err(|error| Error::of_kind(ErrorKind::Type, error))
}

fn handle(heap: &Heap, actor: Object<'_>) -> Handle<Actor> {
    Handle::new(heap, actor).expect("rooting an object allocates nothing on the heap")
}
