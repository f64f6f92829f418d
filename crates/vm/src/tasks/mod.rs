//! Tasks, and the events and timers that they wait for.
//!
//! A task has no stack. It is a chain of waiting calls, each a function, an await number and a record of its locals.
//!
//! Records and `Task` handles lie in two arrays on the heap, which the collector scans in slices like any other. The
//! rest is plain Rust data that has the same positions.
//!
//! Most waits only join a queue and are resumed from it (`unwinding`, `queues`, `run`). All else that can befall a task goes
//! through an `agenda`: it is cancelled or fails, and its `defers` run, it waits in one of the `races`, or it is
//! `paused` by an error.

mod agenda;
mod beats;
mod cancelling;
mod defers;
mod ending;
mod events;
#[allow(unsafe_code)]
mod garbage;
mod inspection;
mod install;
mod loops;
mod paged_slab;
mod paused;
mod promises;
mod queues;
mod races;
mod recipes;
mod run;
mod selection;
mod stalled;
mod transfer;
#[allow(unsafe_code)]
mod unwinding;
mod wait;

use std::collections::BTreeSet;
use std::sync::Arc;

use beats::Beats;
use bpvm_bytecode::{Name, Symbol, Type};
use bpvm_object::{Array, ClassId, Fault, FunctionId, Heap, Object, PinSet, Root, SuspendedLoops, Value};
use cancelling::Cancellation;
pub(crate) use defers::Defers;
pub use ending::TaskState;
pub(crate) use events::{after_skipping, bind, unbind};
use garbage::Search;
use hashbrown::HashMap;
pub use inspection::SuspendedAt;
use paged_slab::PagedSlab;
use queues::{Link, QueueId, Queues, Woken};
use races::{ArmOf, Race};
use recipes::Recipes;
pub(crate) use run::{OnError, Started};
pub use selection::TaskSelection;
use stalled::Stalled;
pub use transfer::{
    Arm, AwaitSite, Awaiting, Calls, History, LastRun, Stall, TaskId, TaskList, WaitingCall, WaitingTask,
};
use unwinding::Unwinding;
pub(crate) use wait::{Due, Key};

use crate::Error;
use crate::ir::Suspension;
use crate::op::Address;

/// In a watch, it says that the object is not a call's `self` but the one whose event the task awaits.
const NO_CALL: u32 = u32::MAX;

pub struct Tasks {
    tasks: PagedSlab<Task>,
    calls: PagedSlab<SuspendedCall>,
    /// By function: how many of the calls are in it.
    call_counts: Vec<u32>,
    /// An `[Object]` by task, and an `[any]` by call.
    handles: Root,
    records: Root,
    /// An `[Object]` by task: the object whose event it awaits, or the handle of the task that it awaits. It grows only
    /// as far as the last task that has had one.
    awaited_objects: Root,
    /// How many tasks await an event, those in `stalled_listeners` included. While there is none, an `emit` calls no Rust.
    pub(crate) listeners: usize,
    search: Option<Search>,
    queues: Queues,
    /// Destroying an object cancels the tasks that depend on it. Each of these is the word of such an object, the task,
    /// and the call whose `self` it is.
    watches: BTreeSet<(u64, u32, u32)>,
    /// By call, for those that have been through an edit.
    histories: HashMap<u32, History>,
    /// Each is a function and a point between two of its statements, where a call goes on because a reload removed its
    /// `await` or because it has failed.
    boundaries: BTreeSet<(u32, u32)>,
    /// By task, for those that are stalled.
    stalls: HashMap<u32, Stalled>,
    /// Each is the word of an object, one of its events, and a stalled task that awaits that.
    stalled_listeners: BTreeSet<(u64, u32, u32)>,
    /// Each is the word of a task's handle, and a stalled arm that awaits that task.
    stalled_arms: BTreeSet<(u64, u32)>,
    /// By task, for those that were revived after their event was emitted: its name and its arguments.
    emits: HashMap<u32, (Name, Vec<Root>)>,
    /// By task, for those that wait in a race, and for their arms.
    races: HashMap<u32, Race>,
    arms: HashMap<u32, ArmOf>,
    /// The tasks whose races an edit or an interrupt has left for the next frame to see to, oldest last.
    edited_racers: Vec<u32>,
    /// By task, for those whose state is [`State::Cancelled`].
    cancellations: HashMap<u32, Cancellation>,
    /// By function and point.
    recipes: HashMap<(FunctionId, u32), Arc<Recipes>>,
    pub(crate) defers: Defers,
    beats: Beats,
    /// Whether any call has waited for more than the first argument of an event. Until then an emit need not keep the others.
    pub(crate) takes_all_arguments: bool,
    /// What the wait that has just ended gives, if it is a race or an event with several arguments.
    pub(crate) received: Vec<Root>,
    /// By task: the loops whose locals are parked with its handle.
    parked_loops: HashMap<u32, SuspendedLoops>,
    /// The queues of those that await a task which has ended, and have yet to be resumed. Each has the
    /// [timestamp](Tasks::timestamp) of that moment. A new task's handle may get the old one's address, and so the same
    /// key, and its waiters must go on waiting.
    released: Vec<(Key, u64)>,
    /// Whether a call that is under way will see to the tasks that it has released, so that a frame inside it must not.
    are_released_claimed: bool,
    unwinding: Option<Unwinding>,
    /// The error that has paused an unwinding call, until the call belongs to a task.
    failure: Option<Error>,
    /// Keeps the object that an unwinding call awaits alive, until the call belongs to a task.
    pub(crate) awaited: Option<Root>,
    /// The call that was resumed last, of those that are running.
    resumed: u32,
    class: ClassId,
    /// What these tables count for toward the heap's limit.
    counted_bytes: usize,
}

struct Task {
    state: State,
    /// A stalled task has none, and nor has an arm before its first wait.
    innermost: Option<u32>,
    link: Link,
}

#[derive(Clone, Copy)]
enum State {
    Running,
    /// It is to be unwound, as soon as it is not running and has no arms.
    Cancelled,
    Waiting(QueueId),
    Racing,
    /// It is an arm whose object was destroyed. It keeps its outermost call, so that an edit does not take the arm for new.
    DroppedOut,
    Stalled,
}

struct SuspendedCall {
    function: FunctionId,
    point: u32,
    caller: Option<u32>,
    /// The word of `self`, if that is an object, or else 0.
    receiver: u64,
    /// The address of its record, cached when it is resumed. It is null until then, and after it stores another record.
    record: Address<u64>,
    /// The loops over arrays that it waits in. The heap has them while it runs.
    loops: Option<SuspendedLoops>,
}

impl Tasks {
    /// Where machine code finds the [timestamp](Self::timestamp).
    pub(crate) const TIMESTAMP_OFFSET: usize = std::mem::offset_of!(Self, queues.waits_begun);

    pub(crate) fn new(heap: &mut Heap) -> Result<Self, Fault> {
        let mut list = |element, capacity| {
            let ty = heap.resolve(&Type::array(element));
            heap.root(&Value::Array(Array::new(heap, ty, capacity)?))
        };
        // These grow together. Different capacities keep them from all doubling in the same frame.
        let (handles, records) = (list(Type::Object(Symbol::object()), 5)?, list(Type::Any, 6)?);
        let awaited_objects = list(Type::Object(Symbol::object()), 7)?;
        let class = heap.schema().class_id(&Symbol::task()).expect("every host has `Task`");
        let (tasks, calls, queues, watches, histories, stalls, released, unwinding, awaited) = Default::default();
        Ok(Self {
            tasks,
            calls,
            call_counts: Vec::new(),
            handles,
            records,
            awaited_objects,
            listeners: 0,
            search: None,
            queues,
            watches,
            histories,
            boundaries: BTreeSet::new(),
            stalls,
            stalled_listeners: BTreeSet::new(),
            stalled_arms: BTreeSet::new(),
            emits: HashMap::new(),
            races: HashMap::new(),
            arms: HashMap::new(),
            edited_racers: Vec::new(),
            cancellations: HashMap::new(),
            recipes: HashMap::new(),
            defers: Defers::default(),
            beats: Beats::default(),
            received: Vec::new(),
            takes_all_arguments: false,
            parked_loops: HashMap::new(),
            released,
            are_released_claimed: false,
            unwinding,
            failure: None,
            awaited,
            resumed: NO_CALL,
            class,
            counted_bytes: 0,
        })
    }

    /// Whether a task has not ended, been cancelled, stalled or been paused.
    pub fn is_running(&self, heap: &Heap, handle: Object<'_>) -> bool {
        self.find(heap, handle).is_some_and(|task| !self.needs_reload(task))
    }

    /// Whether a task is stalled or paused.
    fn needs_reload(&self, task: u32) -> bool {
        match self.tasks[task].state {
            State::Stalled => true,
            State::Waiting(queue) => self.queues.key(queue) == Key::RELOAD,
            State::Running | State::Cancelled | State::Racing | State::DroppedOut => false,
        }
    }

    /// Whether frames alone would resume some task.
    pub(crate) fn has_work(&self) -> bool {
        self.queues.has_timers() || !self.released.is_empty() || !self.edited_racers.is_empty()
    }

    /// How many ended tasks have waiters that are yet to be resumed.
    pub(crate) fn released_count(&self) -> usize {
        self.released.len()
    }

    pub(crate) fn received<'h>(&self, heap: &'h Heap, position: u32) -> Result<Value<'h>, Error> {
        let value = self.received.get(position as usize);
        Ok(heap.get(value.ok_or_else(|| Error::script("the wait gave too few values"))?))
    }

    /// The number of waits that have begun. An `emit` takes one first, and resumes only the tasks that began
    /// to wait before it, so that a task which awaits the event again is not resumed twice.
    #[inline]
    pub(crate) fn timestamp(&self) -> u64 {
        self.queues.timestamp()
    }

    /// The timestamp at which a task began its last wait.
    pub(crate) fn waiting_since(&self, task: u32) -> u64 {
        self.tasks[task].link.since
    }

    #[inline]
    pub(crate) fn is_unwinding(&self) -> bool {
        self.unwinding.is_some()
    }

    #[inline]
    pub(crate) fn records<'h>(&self, heap: &'h Heap) -> Array<'h> {
        heap.array_in(&self.records)
    }

    /// Where the record of a call that is about to wait goes.
    #[inline]
    pub(crate) fn position_for(&self, at: Suspension) -> usize {
        if at.is_resumed { self.resumed as usize } else { self.calls.vacant_key() as usize }
    }

    /// The address of a call's record, which [`Tasks::forget_record`] resets to null.
    #[inline(always)]
    pub(crate) fn known_record(&mut self, call: u32) -> &mut Address<u64> {
        &mut self.calls[call].record
    }

    /// For a call that is about to go on: its [known record](Tasks::known_record), and its loops, which it gives up.
    #[inline(always)]
    pub(crate) fn record_and_loops(&mut self, call: u32) -> (Address<u64>, Option<SuspendedLoops>) {
        let call = &mut self.calls[call];
        (call.record, call.loops.take())
    }

    /// Notes that a call is about to run, which makes its present body the one that it last ran in.
    #[inline]
    pub(crate) fn note_run(&mut self, call: u32) {
        if !self.histories.is_empty()
            && let Some(history) = self.histories.get_mut(&call)
        {
            history.last_run = None;
        }
    }

    /// The points other than awaits at which calls of a function may have to go on, in order.
    pub(crate) fn boundaries_of(&self, function: FunctionId) -> impl Iterator<Item = u32> {
        self.boundaries.range((function.0, 0)..=(function.0, u32::MAX)).map(|&(_, point)| point)
    }

    /// Forgets the cached address of a call's record, because the call has stored a new one.
    pub(crate) fn forget_record(&mut self, at: Suspension) {
        if at.is_resumed {
            *self.known_record(self.resumed) = Address::NULL;
        }
    }

    /// For a function whose code an edit has changed. The edit goes on to install its calls, at their new points.
    pub(crate) fn forget_boundaries(&mut self, function: FunctionId) {
        for point in Vec::from_iter(self.boundaries_of(function)) {
            self.boundaries.remove(&(function.0, point));
        }
    }

    /// The task that a handle stands for, unless it has ended or been cancelled.
    pub(crate) fn find(&self, heap: &Heap, handle: Object<'_>) -> Option<u32> {
        let task = u32::try_from(slot_of(Some(handle).filter(|_| handle.class().id == self.class)?)?).ok()?;
        let is_live = !matches!(self.tasks.get(task)?.state, State::Cancelled);
        (is_live && self.handle(heap, task) == handle).then_some(task)
    }

    /// A call and its callers, innermost first.
    fn chain_from(&self, innermost: Option<u32>) -> impl Iterator<Item = u32> + Clone {
        std::iter::successors(innermost, |&call| self.calls[call].caller)
    }

    #[inline(always)]
    fn add_call(&mut self, function: FunctionId, point: u32, receiver: u64, caller: Option<u32>) -> u32 {
        let index = function.0 as usize;
        if self.call_counts.len() <= index {
            self.call_counts.resize(index + 1, 0);
        }
        self.call_counts[index] += 1;
        self.calls.insert(SuspendedCall { function, point, caller, receiver, record: Address::NULL, loops: None })
    }

    pub(crate) fn new_handle<'h>(&self, heap: &'h Heap) -> Result<Object<'h>, Fault> {
        Object::new(heap, self.class, PinSet::default())
    }

    pub(crate) fn handle<'h>(&self, heap: &'h Heap, task: u32) -> Object<'h> {
        let Some(Value::Object(handle)) = heap.array_in(&self.handles).get(task as usize) else {
            unreachable!("every task has a handle")
        };
        handle
    }

    fn add(&mut self, heap: &Heap, handle: Object<'_>) -> Result<u32, Fault> {
        let slot = self.tasks.vacant_key();
        set_slot(handle, slot.into())?;
        heap.array_in(&self.handles).set_or_push(slot as usize, &Value::Object(handle))?;
        Ok(self.tasks.insert(Task { state: State::Running, innermost: None, link: self.queues.new_link() }))
    }

    #[inline(always)]
    fn begin_wait(&mut self, heap: &Heap, task: u32, key: Key, awaited: Option<Root>) {
        let is_new = self.queues.push(&mut self.tasks, key, task);
        if let Some(awaited) = awaited {
            self.hold_awaited(heap, task, key, &awaited);
        }
        if is_new {
            self.count_memory(heap);
        }
    }

    /// Takes the first task out of a queue, if it began to wait before `timestamp`.
    #[inline(always)]
    fn take_waiter(&mut self, heap: &Heap, queue: QueueId, key: Key, timestamp: u64) -> Option<Woken> {
        let woken = self.queues.pop(&mut self.tasks, queue, key, timestamp)?;
        self.look_ahead(woken.next);
        self.release_awaited(heap, key, woken.task);
        Some(woken)
    }

    /// Prefetches what the next three tasks of a queue will need, since they are scattered over memory. A task leads to its
    /// call, and that to its record. Each step reads only what the last look ahead has fetched, so none has to wait.
    #[inline(always)]
    fn look_ahead(&self, next: u32) {
        let Some(first) = self.tasks.get(next) else { return };
        let Some(second) = self.tasks.get(first.link.after) else { return };
        self.tasks.prefetch(second.link.after);
        if let Some(call) = second.innermost {
            self.calls.prefetch(call);
        }
        if let Some(call) = first.innermost.and_then(|call| self.calls.get(call)) {
            call.record.prefetch();
        }
    }

    /// Tells the heap how much these tables have grown or shrunk. Scripts cause that, so it counts toward the limit.
    fn count_memory(&mut self, heap: &Heap) {
        let watches = tree_bytes::<(u64, u32, u32)>(self.watches.len());
        let races = tree_bytes::<(u32, Race)>(self.races.len()) + tree_bytes::<(u32, ArmOf)>(self.arms.len());
        let bytes = self.tasks.bytes() + self.calls.bytes() + self.queues.bytes() + watches + races;
        heap.count_outside(std::mem::replace(&mut self.counted_bytes, bytes), bytes);
    }
}

/// Whether an object is the handle of a task. What is parked with one is the task's own, which it needs to go on.
pub fn is_task(object: Object<'_>) -> bool {
    object.class().def.symbol == Symbol::task()
}

/// The one property of a handle. It is the task's position, or else says how the task ended.
fn slot_of(handle: Object<'_>) -> Option<i64> {
    let block = handle.block().ok()?;
    if let Ok(Value::Int(slot)) = block.get(&block.structure().own_properties()[0]) { Some(slot) } else { None }
}

fn set_slot(handle: Object<'_>, slot: i64) -> Result<(), Fault> {
    let block = handle.block()?;
    block.set(&block.structure().own_properties()[0], &Value::Int(slot))
}

/// An estimate for a B-tree, whose nodes may be only half full and have links of their own.
fn tree_bytes<Entry>(len: usize) -> usize {
    len * (2 * size_of::<Entry>() + 4)
}
