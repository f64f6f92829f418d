//! Tasks, and the events and timers that they wait for.
//!
//! A task has no stack. It is a chain of waiting calls, each a function, an await number and a record of its locals. An
//! `await` that has to wait stores its record and returns, and so does each `await` that called it. This *unwinding*
//! ends at the `async` or the resumption that began it, which adopts the chain and queues it. No script runs in between.
//!
//! Records and `Task` handles lie in two arrays on the heap, which the collector scans in slices like any other. The
//! rest is plain Rust data that has the same positions.

mod events;
mod queues;
mod run;
mod transfer;
mod wait;

use std::collections::BTreeSet;
use std::hint::black_box;

use bpvm_bytecode::{Name, Symbol, Type};
use bpvm_object::{Array, ClassId, Fault, FunctionId, Heap, Object, PinSet, Root, Value};
pub(crate) use events::{bind, unbind};
use hashbrown::HashMap;
use queues::{QueueId, Queues};
use slab::Slab;
pub use transfer::{Awaiting, Calls, Place, Stall, TaskList, WaitingCall, WaitingTask};
pub(crate) use wait::{Due, Key};

use crate::op::Address;

/// Stands for a call in a watch on the object of an event.
const NO_CALL: u32 = u32::MAX;

pub struct Tasks {
    tasks: Slab<Task>,
    calls: Slab<Call>,
    /// An `[Object]` by task, and an `[any]` by call.
    handles: Root,
    records: Root,
    queues: Queues,
    /// Each is an object whose end cancels a task, that task, and the call that has it as `self`.
    watches: BTreeSet<(u64, u32, u32)>,
    /// By call: the locals that a reload had no value for, and that the call had no need of.
    unknown: HashMap<u32, Vec<Name>>,
    /// By task, for those that are stalled.
    stalls: HashMap<u32, (Awaiting, Stall)>,
    /// The queues of tasks that have ended, whose waiters are still to be resumed. Each has the mark of that moment,
    /// because a new task may get the word of the old one's handle, and with it the same key.
    released: Vec<(Key, u64)>,
    unwinding: Option<Unwinding>,
    /// The object whose word is in the key of the unwinding.
    pub(crate) awaited: Option<Root>,
    /// The call that was resumed last, of those that are running.
    resumed: u32,
    class: ClassId,
}

/// An await in linked code.
#[derive(Clone, Copy)]
pub(crate) struct Suspension {
    pub function: FunctionId,
    pub point: u32,
    /// The code continues a call that has waited before.
    pub is_resumed: bool,
}

struct Task {
    state: State,
    /// A stalled task has none.
    innermost: Option<u32>,
}

#[derive(Clone, Copy)]
enum State {
    Running,
    /// It is running, and ends when it next waits or returns.
    Cancelled,
    Waiting(QueueId),
    Stalled,
}

struct Call {
    function: FunctionId,
    point: u32,
    caller: Option<u32>,
    /// The word of `self`, if that is an object, or else 0.
    receiver: u64,
    /// Where its record is, if it has been resumed from that one since the last edit. Otherwise null.
    fields: Address<u64>,
}

/// The calls that have begun to wait and belong to no task yet.
#[derive(Clone, Copy)]
struct Unwinding {
    key: Key,
    innermost: u32,
    outermost: u32,
    /// An object that they depend on is destroyed already.
    is_doomed: bool,
}

impl Tasks {
    pub(crate) fn new(heap: &mut Heap) -> Result<Self, Fault> {
        let mut list = |element| {
            let ty = heap.resolve(&Type::array(element));
            heap.root(&Value::Array(Array::new(heap, ty, 0)?))
        };
        let (handles, records) = (list(Type::Object(Symbol::object()))?, list(Type::Any)?);
        let class = heap.schema().class_id(&Symbol::task()).expect("every host has `Task`");
        let (tasks, calls, queues, watches, unknown, stalls, released, unwinding, awaited) = Default::default();
        Ok(Self {
            tasks,
            calls,
            handles,
            records,
            queues,
            watches,
            unknown,
            stalls,
            released,
            unwinding,
            awaited,
            resumed: 0,
            class,
        })
    }

    /// Whether a task has not ended, been cancelled or stalled.
    pub fn is_running(&self, heap: &Heap, handle: Object<'_>) -> bool {
        self.find(heap, handle).is_some_and(|task| !matches!(self.tasks[task as usize].state, State::Stalled))
    }

    /// The bytes that they take outside the heap.
    pub fn bytes(&self) -> usize {
        let watches = self.watches.len() * size_of::<(u64, u32, u32)>();
        self.tasks.capacity() * size_of::<Task>()
            + self.calls.capacity() * size_of::<Call>()
            + self.queues.bytes()
            + watches
    }

    /// Whether frames alone would resume some task.
    pub(crate) fn has_work(&self) -> bool {
        self.queues.has_timers() || !self.released.is_empty()
    }

    /// How many waits have begun. It tells the tasks that are waiting now from those that begin later.
    #[inline]
    pub(crate) fn mark(&self) -> u64 {
        self.queues.mark()
    }

    #[inline]
    pub(crate) fn is_unwinding(&self) -> bool {
        self.unwinding.is_some()
    }

    #[inline]
    pub(crate) fn records<'h>(&self, heap: &'h Heap) -> Array<'h> {
        array(heap, &self.records)
    }

    /// Where the record of a call that is about to wait goes.
    #[inline]
    pub(crate) fn position_for(&self, at: Suspension) -> usize {
        if at.is_resumed { self.resumed as usize } else { self.calls.vacant_key() }
    }

    /// The address of a call's record, which [`Tasks::forget_record`] and [`Tasks::forget_records`] reset to null.
    #[inline(always)]
    pub(crate) fn known_record(&mut self, call: u32) -> &mut Address<u64> {
        &mut self.calls[call as usize].fields
    }

    /// For a call that has stored another record.
    pub(crate) fn forget_record(&mut self, at: Suspension) {
        if at.is_resumed {
            *self.known_record(self.resumed) = Address::NULL;
        }
    }

    /// For an edit, which may move any of them.
    pub(crate) fn forget_records(&mut self) {
        self.calls.iter_mut().for_each(|(_, call)| call.fields = Address::NULL);
    }

    /// Adds a call, whose record is in place, to the unwinding. The innermost has a `key`, and begins it.
    #[inline(always)]
    pub(crate) fn suspend(&mut self, at: Suspension, receiver: u64, is_doomed: bool, key: Option<Key>) {
        let call = if at.is_resumed {
            self.calls[self.resumed as usize].point = at.point;
            self.resumed
        } else {
            self.calls.insert(Call {
                function: at.function,
                point: at.point,
                caller: None,
                receiver,
                fields: Address::NULL,
            }) as u32
        };
        if let Some(key) = key {
            self.unwinding = Some(Unwinding { key, innermost: call, outermost: call, is_doomed });
        } else if let Some(unwinding) = &mut self.unwinding {
            self.calls[std::mem::replace(&mut unwinding.outermost, call) as usize].caller = Some(call);
            unwinding.is_doomed |= is_doomed;
        }
    }

    /// Drops the calls of an unwinding that an error has cut short.
    #[cold]
    pub(crate) fn abandon_unwinding(&mut self, heap: &Heap) {
        self.awaited = None;
        let mut next = self.unwinding.take().map(|unwinding| unwinding.innermost);
        while let Some(call) = next {
            next = self.remove_call(heap, NO_CALL, call);
        }
    }

    /// Makes a handle for the call of an `async fn` that has just returned, and a task too if it is waiting.
    pub(crate) fn start<'h>(&mut self, heap: &'h Heap) -> Result<Object<'h>, Fault> {
        let handle = Object::new(heap, self.class, PinSet::default())?;
        if self.unwinding.is_some() {
            let task = self.add(heap, handle)?;
            self.adopt(heap, task);
        }
        Ok(handle)
    }

    /// The task that a handle stands for, unless it has ended or been cancelled.
    pub(crate) fn find(&self, heap: &Heap, handle: Object<'_>) -> Option<u32> {
        let block = handle.block().ok().filter(|_| handle.class().id == self.class)?;
        let Ok(Value::Int(slot)) = block.get(&block.structure().own_properties()[0]) else { return None };
        let is_live = !matches!(self.tasks.get(slot as usize)?.state, State::Cancelled);
        (is_live && self.handle(heap, slot as u32) == handle).then_some(slot as u32)
    }

    /// For a task that is not stalled.
    #[inline(always)]
    fn innermost(&self, task: u32) -> u32 {
        self.tasks[task as usize].innermost.expect("the task has a call")
    }

    fn handle<'h>(&self, heap: &'h Heap, task: u32) -> Object<'h> {
        let Some(Value::Object(handle)) = array(heap, &self.handles).get(task as usize) else {
            unreachable!("every task has a handle")
        };
        handle
    }

    fn add(&mut self, heap: &Heap, handle: Object<'_>) -> Result<u32, Fault> {
        let (block, slot) = (handle.block()?, self.tasks.vacant_key());
        block.set(&block.structure().own_properties()[0], &Value::Int(slot as i64))?;
        array(heap, &self.handles).set_or_push(slot, &Value::Object(handle))?;
        self.queues.add(slot);
        Ok(self.tasks.insert(Task { state: State::Running, innermost: None }) as u32)
    }

    /// Gives the unwinding to the task that was running, which then waits.
    #[inline(always)]
    fn adopt(&mut self, heap: &Heap, task: u32) {
        let Some(Unwinding { key, innermost, is_doomed, .. }) = self.unwinding else { return };
        self.unwinding = None;
        let awaited = self.awaited.take();
        let own = &mut self.tasks[task as usize];
        let (known, is_cancelled) = (own.innermost.replace(innermost), matches!(own.state, State::Cancelled));
        if is_doomed || is_cancelled {
            return self.end(heap, task);
        }
        if known != Some(innermost) {
            self.watch_calls(task, known);
        }
        self.begin_wait(task, key, awaited);
    }

    /// Watches the `self` of a task's calls, from the innermost up to one that is watched already.
    fn watch_calls(&mut self, task: u32, watched: Option<u32>) {
        let mut next = self.tasks[task as usize].innermost;
        while let Some(call) = next.filter(|_| next != watched) {
            let Call { receiver, caller, .. } = self.calls[call as usize];
            self.watches.extend((receiver != 0).then_some((receiver, task, call)));
            next = caller;
        }
    }

    #[inline(always)]
    fn begin_wait(&mut self, task: u32, key: Key, awaited: Option<Root>) {
        if let Some((owner, _)) = key.as_event() {
            self.watches.insert((owner, task, NO_CALL));
        }
        self.tasks[task as usize].state = State::Waiting(self.queues.push(key, awaited, task));
    }

    /// Takes the first task out of a queue, if it began to wait before `mark`.
    #[inline(always)]
    fn take_waiter(&mut self, queue: QueueId, key: Key, mark: u64) -> Option<u32> {
        let task = self.queues.pop(queue, key, mark)?;
        self.look_ahead(self.queues.after(task));
        self.unwatch_event(key, task);
        self.tasks[task as usize].state = State::Running;
        Some(task)
    }

    /// A queue leads all over memory, so this fetches what the next two tasks will need while the present one runs.
    #[inline(always)]
    fn look_ahead(&self, next: u32) {
        let later = self.queues.after(next);
        black_box(self.queues.after(later));
        black_box(self.tasks.contains(later as usize));
        if let Some(call) = self.tasks.get(next as usize).and_then(|task| self.calls.get(task.innermost? as usize)) {
            call.fields.prefetch();
        }
    }

    #[inline(always)]
    fn unwatch_event(&mut self, key: Key, task: u32) {
        if let Some((owner, _)) = key.as_event() {
            self.watches.remove(&(owner, task, NO_CALL));
        }
    }

    /// Cancels every task that depends on an object which has just been destroyed.
    fn cancel_dependants(&mut self, heap: &Heap, object: Object<'_>) {
        let watches = self.watches.range((object.word(), 0, 0)..=(object.word(), u32::MAX, u32::MAX));
        // A call that is running is not waiting, and finishes like any other method.
        let is_waiting = |&&(_, task, call): &&(u64, u32, u32)| {
            let Task { state, innermost } = &self.tasks[task as usize];
            !(matches!(state, State::Running) && *innermost == Some(call))
        };
        let mut doomed: Vec<u32> =
            watches.filter(is_waiting).map(|&(_, task, _)| task).chain(self.find(heap, object)).collect();
        // The waiters of the last to be released are resumed first.
        doomed.sort_unstable_by_key(|&task| std::cmp::Reverse(self.queues.since(task)));
        doomed.dedup();
        doomed.into_iter().for_each(|task| self.cancel(heap, task));
    }

    fn cancel(&mut self, heap: &Heap, task: u32) {
        match self.tasks[task as usize].state {
            State::Cancelled => {}
            State::Running => {
                self.release_waiters(heap, task);
                self.tasks[task as usize].state = State::Cancelled;
            }
            _ => self.end(heap, task),
        }
    }

    /// Removes a task, none of whose code is running.
    fn end(&mut self, heap: &Heap, task: u32) {
        let Task { state, innermost: mut next } = self.tasks.remove(task as usize);
        if !matches!(state, State::Cancelled) {
            self.release_waiters(heap, task);
        }
        match state {
            State::Waiting(queue) => {
                self.unwatch_event(self.queues.subject(queue).0, task);
                self.queues.remove(queue, task);
            }
            State::Stalled => {
                for held in self.stalls.remove(&task).into_iter().flat_map(|(_, stall)| stall.objects) {
                    self.watches.remove(&(object(heap, &held).word(), task, NO_CALL));
                }
                self.handle(heap, task).drop_parked();
            }
            State::Running | State::Cancelled => {}
        }
        while let Some(call) = next {
            next = self.remove_call(heap, task, call);
        }
        clear(array(heap, &self.handles), task);
    }

    fn release_waiters(&mut self, heap: &Heap, task: u32) {
        let key = Key::end_of(self.handle(heap, task));
        self.released.extend(self.queues.find(key).map(|_| (key, self.mark())));
    }

    /// Removes a call, and gives its caller.
    fn remove_call(&mut self, heap: &Heap, task: u32, call: u32) -> Option<u32> {
        let Call { receiver, caller, .. } = self.calls.remove(call as usize);
        if receiver != 0 {
            self.watches.remove(&(receiver, task, call));
        }
        self.unknown.remove(&call);
        clear(self.records(heap), call);
        caller
    }
}

#[inline]
fn array<'h>(heap: &'h Heap, root: &Root) -> Array<'h> {
    heap.reference(root).array().expect("the root was made of an array")
}

fn object<'h>(heap: &'h Heap, root: &Root) -> Object<'h> {
    heap.reference(root).object().expect("the root was made of an object")
}

fn clear(list: Array<'_>, position: u32) {
    list.set(position.into(), &Value::None).expect("the position is in use, and `none` takes no memory");
}
