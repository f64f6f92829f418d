//! The world: its actors, its clock and its random numbers, and the frame that moves them on.
//!
//! The actors are an ordinary array on the heap, so the collector scans them in slices like any other. Destroyed ones
//! stay in it until no frame is walking it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use bpvm_bytecode::{Symbol, Type, hooks};
use bpvm_object::{Array, ClassId, Fault, Heap, Object, Root, Selector, TypeId, Value};
use hashbrown::HashSet;

use crate::actors::ActorIndex;
use crate::tasks::OnError;
use crate::{Error, Machine, Random, Target, Tasks};

pub struct World {
    pub time: f64,
    pub frame: i64,
    pub random: Random,
    /// Set by `quit()`.
    pub has_quit: bool,
    /// If it is set, an actor whose frame fails is added to it by its serial number, and then gets no more frames.
    pub paused: Option<HashSet<u64>>,
    pub tasks: Tasks,
    actors: Root,
    index: RefCell<ActorIndex>,
    is_in_frame: bool,
    /// The length at which the destroyed are next taken out of `actors`, if no frame does it first.
    sweep_at: Cell<usize>,
    begin_play: Selector,
    update_pins: Selector,
    tick: Selector,
}

impl World {
    pub(crate) fn new(heap: &mut Heap, seed: u64) -> Result<Self, Fault> {
        let list = heap.resolve(&Type::Array(Arc::new(Type::Object(Symbol::object()))));
        Ok(Self {
            time: 0.0,
            frame: 0,
            random: Random(seed),
            has_quit: false,
            paused: None,
            tasks: Tasks::new(heap)?,
            actors: heap.root(&Value::Array(Array::new(heap, list, 0)?))?,
            index: RefCell::default(),
            is_in_frame: false,
            sweep_at: Cell::new(0),
            begin_play: heap.selector(hooks::BEGIN_PLAY),
            update_pins: heap.selector(hooks::UPDATE_PINS),
            tick: heap.selector(hooks::TICK),
        })
    }

    /// The living actors, in creation order.
    pub fn actors<'h>(&self, heap: &'h Heap) -> impl Iterator<Item = Object<'h>> + use<'h> {
        self.list(heap).iter().filter_map(living)
    }

    /// The `[Object]` that holds the actors, for a reload or a restore to change. It may hold destroyed ones.
    #[inline]
    pub fn list<'h>(&self, heap: &'h Heap) -> Array<'h> {
        heap.array_in(&self.actors)
    }

    /// A new array, of the type `ty`, that has the living actors of a class.
    pub(crate) fn actors_of<'h>(&self, heap: &'h Heap, class: ClassId, ty: TypeId) -> Result<Array<'h>, Fault> {
        let mut index = self.index.borrow_mut();
        let actors = index.find(heap, self.list(heap), heap.class(class));
        Array::collect(heap, ty, actors.map(|actor| Ok(Value::Object(actor))))
    }

    /// For a change of program or a restore, which may change the list and the class of any actor.
    pub(crate) fn forget_actor_index(&self, heap: &Heap) {
        self.index.borrow_mut().clear(heap);
    }

    /// Adds a new object, if it is an actor.
    pub(crate) fn admit(&self, heap: &Heap, object: Object<'_>) -> Result<(), Fault> {
        if !object.class().is_actor {
            return Ok(());
        }
        if !self.is_in_frame && self.list(heap).len() >= self.sweep_at.get() {
            self.sweep(heap)?;
        }
        self.list(heap).push(&Value::Object(object))
    }

    fn sweep(&self, heap: &Heap) -> Result<(), Fault> {
        let list = self.list(heap);
        list.retain(|actor| !actor.is_none())?;
        self.forget_actor_index(heap);
        self.sweep_at.set(2 * list.len() + 16);
        Ok(())
    }

    #[inline(always)]
    fn actor<'h>(&self, heap: &'h Heap, position: usize) -> Option<Object<'h>> {
        self.list(heap).object_at(position).filter(|actor| !actor.is_destroyed())
    }
}

impl Machine {
    /// Runs one frame to its end, and returns every error in it. Only an error that
    /// [stops everything](Error::stops_everything) cuts it short.
    pub fn step(&mut self, dt: f64) -> Vec<Error> {
        self.logging(|machine| machine.run_frame(dt, Self::log_error))
    }

    /// Refuses a `dt` that would turn the clock back, or leave it at a value that no later frame could mend.
    pub fn check_dt(dt: f64) -> Result<(), Error> {
        if dt.is_finite() && dt >= 0.0 {
            return Ok(());
        }
        Err(Error::script(format_args!("a frame cannot last {dt:?} seconds: `dt` must be finite and not negative")))
    }

    /// The script's `step`, which fails with the first error of an actor or a due task.
    pub(crate) fn step_from_script(&mut self, dt: f64) -> Result<(), Error> {
        let mut errors = Vec::new();
        self.run_frame(dt, |_, error| errors.push(error));
        Error::join(errors)
    }

    /// `report` is given the errors of the actors and tasks that the frame itself runs.
    fn run_frame(&mut self, dt: f64, mut report: impl FnMut(&mut Self, Error)) {
        if let Err(error) = Self::check_dt(dt) {
            return report(self, error);
        }
        if self.world.is_in_frame {
            return report(self, Error::script("`step` cannot be called inside a frame"));
        }
        if self.world.has_quit {
            return;
        }
        self.world.time += dt;
        self.world.frame = self.world.frame.saturating_add(1);
        self.world.is_in_frame = true;
        let waiting = self.world.tasks.mark();
        let mut on_error = |machine: &mut Self, error: Error| {
            if error.stops_everything() {
                return Err(error);
            }
            report(machine, error);
            Ok(())
        };
        let ended = self.tick_actors(dt, &mut on_error).and_then(|()| self.resume_due(waiting, &mut on_error));
        if let Err(error) = ended {
            report(self, error);
        }
        self.world.is_in_frame = false;
        self.release_if_idle();
    }

    /// Whether another frame would have anything to do.
    pub fn has_work(&self) -> bool {
        !self.world.has_quit && (self.world.tasks.has_work() || self.world.actors(&self.heap).next().is_some())
    }

    fn tick_actors(&mut self, dt: f64, on_error: OnError<'_>) -> Result<(), Error> {
        let mut saw_destroyed = false;
        for position in 0..self.world.list(&self.heap).len() {
            let Some(actor) = self.world.actor(&self.heap, position) else {
                saw_destroyed = true;
                continue;
            };
            let serial = actor.serial();
            if self.world.paused.as_ref().is_some_and(|paused| paused.contains(&serial)) {
                continue;
            }
            let (is_new, has_connections) = (actor.begin_play(), actor.class().has_connections);
            if let Err(error) = self.tick_actor(position, is_new, has_connections, dt) {
                self.world.paused.iter_mut().for_each(|paused| paused.extend([serial]));
                on_error(self, error)?;
            }
        }
        if saw_destroyed && let Err(fault) = self.world.sweep(&self.heap) {
            on_error(self, fault.into())?;
        }
        Ok(())
    }

    #[inline]
    fn tick_actor(&mut self, position: usize, is_new: bool, has_connections: bool, dt: f64) -> Result<(), Error> {
        if is_new {
            self.call_actor(position, self.world.begin_play, None)?;
        }
        if has_connections {
            self.call_actor(position, self.world.update_pins, None)?;
        }
        self.call_actor(position, self.world.tick, Some(dt))
    }

    /// Calls a hook of an actor, unless it has been destroyed.
    #[inline(always)]
    fn call_actor(&mut self, position: usize, hook: Selector, dt: Option<f64>) -> Result<(), Error> {
        self.call_if(
            #[inline(always)]
            |machine| Ok(machine.world.actor(&machine.heap, position).map(|actor| Target::Method(actor, hook))),
            |arguments| dt.map_or(Ok(()), |dt| arguments.push(&Value::Float(dt))),
            |_, _| Ok(()),
        )
        .map(drop)
    }
}

#[inline]
fn living(value: Value<'_>) -> Option<Object<'_>> {
    match value {
        Value::Object(object) if !object.is_destroyed() => Some(object),
        _ => None,
    }
}
