//! The world: its members, its clock and its random numbers, and the frame that moves them on.
//!
//! The host marks one class as the world's root, and each instance of that class or a descendant is a *member* until it is
//! destroyed. A frame gives each member a [`Turn`], and then resumes the tasks that are due. The host names the methods
//! that make up a turn.
//!
//! The members are an ordinary array on the heap, so the collector scans them in slices like any other. Destroyed ones
//! stay in it until no frame is walking it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use bpvm_bytecode::{Symbol, Type};
use bpvm_object::{Array, ClassId, Fault, Heap, Object, Root, Schema, Selector, TypeId, UserFlag, Value};
use hashbrown::HashSet;

use crate::class_index::ClassIndex;
use crate::tasks::OnError;
use crate::{Error, Machine, Random, Target, Tasks};

pub struct World {
    pub time: f64,
    pub frame: i64,
    pub random: Random,
    /// Set by `quit()`.
    pub has_quit: bool,
    /// If it is set, a member whose frame fails is added to it by its serial number, and then gets no more frames.
    pub paused: Option<HashSet<u64>>,
    pub tasks: Tasks,
    members: Root,
    index: RefCell<ClassIndex>,
    is_in_frame: bool,
    /// The length at which the destroyed are next taken out of `members`, if no frame does it first.
    sweep_at: Cell<usize>,
    root_class: Option<ClassId>,
    /// What a member does in a frame. Until the host has said, it does nothing.
    pub turn: Option<Turn>,
}

/// The methods that a frame calls on each member, in order.
#[derive(Clone, Copy)]
pub struct Turn {
    /// Only in the member's first frame.
    pub first: Selector,
    /// Only if its class [has connections](bpvm_object::Class::has_connections).
    pub connect: Selector,
    /// In every frame, with the frame's length in seconds.
    pub advance: Selector,
}

impl World {
    /// Set on a member once it has had a turn.
    pub const HAD_TURN: UserFlag = UserFlag::Second;

    pub(crate) fn new(heap: &mut Heap, seed: u64) -> Result<Self, Fault> {
        let list = heap.resolve(&Type::Array(Arc::new(Type::Object(Symbol::object()))));
        Ok(Self {
            time: 0.0,
            frame: 0,
            random: Random(seed),
            has_quit: false,
            paused: None,
            tasks: Tasks::new(heap)?,
            members: heap.root(&Value::Array(Array::new(heap, list, 0)?))?,
            index: RefCell::default(),
            is_in_frame: false,
            sweep_at: Cell::new(0),
            root_class: heap.schema().classes().find(|class| class.def.is_world_root).map(|class| class.id),
            turn: None,
        })
    }

    /// Whether the instances of a class are members, in any version of the program.
    pub fn admits(schema: &Schema, class: ClassId) -> bool {
        schema.chain(class).any(|ancestor| ancestor.def.is_world_root)
    }

    /// The living members, in creation order.
    pub fn members<'h>(&self, heap: &'h Heap) -> impl Iterator<Item = Object<'h>> + use<'h> {
        let list = self.list(heap);
        (0..list.len()).filter_map(move |position| list.object_at(position)).filter(|member| !member.is_destroyed())
    }

    /// The `[Object]` that holds the members, for a reload or a restore to change. It may hold destroyed ones.
    #[inline]
    pub fn list<'h>(&self, heap: &'h Heap) -> Array<'h> {
        heap.array_in(&self.members)
    }

    /// A new array, of the type `ty`, that has the living members of a class.
    pub(crate) fn members_of<'h>(&self, heap: &'h Heap, class: ClassId, ty: TypeId) -> Result<Array<'h>, Fault> {
        let mut index = self.index.borrow_mut();
        let members = index.find(heap, self.list(heap), heap.class(class));
        Array::collect(heap, ty, members.map(|member| Ok(Value::Object(member))))
    }

    /// For a change of program or a restore, which may change the list and the class of any member.
    pub(crate) fn forget_class_index(&self, heap: &Heap) {
        self.index.borrow_mut().clear(heap);
    }

    /// Adds a new object, if it is of a class for that.
    pub(crate) fn admit(&self, heap: &Heap, object: Object<'_>) -> Result<(), Fault> {
        if !self.root_class.is_some_and(|root| object.class().is_child_of(heap.class(root))) {
            return Ok(());
        }
        if !self.is_in_frame && self.list(heap).len() >= self.sweep_at.get() {
            self.sweep(heap)?;
        }
        self.list(heap).push(&Value::Object(object))
    }

    fn sweep(&self, heap: &Heap) -> Result<(), Fault> {
        let list = self.list(heap);
        list.retain(|member| !member.is_none())?;
        self.forget_class_index(heap);
        self.sweep_at.set(2 * list.len() + 16);
        Ok(())
    }

    #[inline(always)]
    fn member<'h>(&self, heap: &'h Heap, position: usize) -> Option<Object<'h>> {
        self.list(heap).object_at(position).filter(|member| !member.is_destroyed())
    }
}

impl Machine {
    /// Runs one frame to its end, and returns every error in it. Only an error that
    /// [stops everything](Error::stops_everything) cuts it short.
    pub fn step(&mut self, dt: f64) -> Vec<Error> {
        let outer = self.error_log.take();
        self.run_frame(dt, Self::log_error);
        let errors = self.take_errors();
        self.error_log = outer;
        errors
    }

    /// Refuses a `dt` that would turn the clock back, or leave it at a value that no later frame could mend.
    pub fn check_dt(dt: f64) -> Result<(), Error> {
        if dt.is_finite() && dt >= 0.0 {
            return Ok(());
        }
        Err(Error::script(format_args!("a frame cannot last {dt:?} seconds: `dt` must be finite and not negative")))
    }

    /// The script's `step`, which fails with the first error of a member or a due task.
    pub(crate) fn step_from_script(&mut self, dt: f64) -> Result<(), Error> {
        let mut errors = Vec::new();
        self.run_frame(dt, |_, error| errors.push(error));
        Error::join(errors)
    }

    /// `report` is given the errors of the members and tasks that the frame itself runs.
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
        let waiting = self.world.tasks.timestamp();
        let mut on_error = |machine: &mut Self, error: Error| {
            if error.stops_everything() {
                return Err(error);
            }
            report(machine, error);
            Ok(())
        };
        let turns = self.world.turn.map_or(Ok(()), |turn| self.give_turns(turn, dt, &mut on_error));
        let ended = turns.and_then(|()| self.resume_due(waiting, &mut on_error));
        if let Err(error) = ended {
            report(self, error);
        }
        self.world.is_in_frame = false;
        self.release_if_idle();
    }

    /// Whether another frame would have anything to do.
    pub fn has_work(&self) -> bool {
        !self.world.has_quit && (self.world.tasks.has_work() || self.world.members(&self.heap).next().is_some())
    }

    /// Gives a turn to each member that exists now, and is not paused.
    fn give_turns(&mut self, turn: Turn, dt: f64, on_error: OnError<'_>) -> Result<(), Error> {
        let mut saw_destroyed = false;
        for position in 0..self.world.list(&self.heap).len() {
            let Some(member) = self.world.member(&self.heap, position) else {
                saw_destroyed = true;
                continue;
            };
            let serial = member.serial();
            if self.world.paused.as_ref().is_some_and(|paused| paused.contains(&serial)) {
                continue;
            }
            let (is_first, has_connections) = (member.raise_flag(World::HAD_TURN), member.class().has_connections);
            if let Err(error) = self.take_turn(position, turn, is_first, has_connections, dt) {
                if let Some(paused) = &mut self.world.paused {
                    paused.insert(serial);
                }
                on_error(self, error)?;
            }
        }
        if saw_destroyed && let Err(fault) = self.world.sweep(&self.heap) {
            on_error(self, fault.into())?;
        }
        Ok(())
    }

    #[inline]
    fn take_turn(
        &mut self,
        member: usize,
        turn: Turn,
        is_first: bool,
        is_connected: bool,
        dt: f64,
    ) -> Result<(), Error> {
        if is_first {
            self.call_member(member, turn.first, None)?;
        }
        if is_connected {
            self.call_member(member, turn.connect, None)?;
        }
        self.call_member(member, turn.advance, Some(dt))
    }

    /// Calls a method of the member at a position, unless that has been destroyed.
    #[inline(always)]
    fn call_member(&mut self, position: usize, method: Selector, argument: Option<f64>) -> Result<(), Error> {
        let called = self.call_if(
            #[inline(always)]
            |machine| Ok(machine.world.member(&machine.heap, position).map(|member| Target::Method(member, method))),
            |arguments| argument.map_or(Ok(()), |argument| arguments.push(&Value::Float(argument))),
            |_, _| Ok(()),
        );
        called.map(drop)
    }
}
