//! The tasks as a plain list, which is how a reload, a save or a tool reads them, and how a reload or a restore puts
//! others in their place.
//!
//! In a list, a loop over a map has a position that counts entries, and a flag that says whether the map has changed. A
//! live loop has neither: its cursor counts holes too, and its stamp means something only to that very map.

use std::sync::Arc;

use bpvm_bytecode::{Name, Outline, Role};
use bpvm_object::{Fault, FunctionId, Heap, Map, Root, StructValue, Value};

use super::queues::QueueId;
use super::wait::{Due, Key};
use super::{Call, NO_CALL, State, Tasks};
use crate::Machine;
use crate::op::Address;

/// Every task that is waiting or stalled, in the order in which they began to wait.
pub struct TaskList {
    /// An `[any]` that has each call's record.
    pub records: Root,
    pub tasks: Vec<WaitingTask>,
}

pub struct WaitingTask {
    pub handle: Root,
    pub awaiting: Awaiting,
    pub calls: Calls,
}

#[derive(Clone)]
pub enum Awaiting {
    /// A time on the world's clock. For a stalled task, it is as far ahead as it was when the task stalled.
    Until(f64),
    Event(Root, Name),
    Task(Root),
}

pub enum Calls {
    /// Outermost first.
    Live(Vec<WaitingCall>),
    Stalled(Stall),
}

pub struct WaitingCall {
    pub function: FunctionId,
    pub point: usize,
    /// Its position in [`TaskList::records`].
    pub record: usize,
    /// The locals that a reload had no value for, and left blank.
    pub unknown: Vec<Name>,
}

/// A task that does not fit the program. Its locals are parked with its handle.
#[derive(Clone)]
pub struct Stall {
    /// Where its calls wait, outermost first.
    pub places: Vec<Place>,
    /// The objects whose end cancels it.
    pub objects: Vec<Root>,
    pub reason: Arc<str>,
}

/// An await in a function of any program.
#[derive(Clone)]
pub struct Place {
    pub outline: Arc<Outline>,
    pub point: usize,
}

impl WaitingCall {
    /// The name and value of each local, outermost first.
    pub fn locals<'h>(&self, heap: &'h Heap, records: &Root) -> Vec<(Name, Value<'h>)> {
        let mut record = self.read(heap, records);
        self.rewrite_loops(heap, &mut record, |map, cursor, stamp| {
            (map.entries_before(cursor) as i64, i64::from(map.stamp() != stamp))
        });
        let names = record.structure().own_properties().iter().map(|field| field.def.name.clone());
        // A local that was left blank has a value of its own once it is blank no more.
        names.zip(record.fields()).filter(|(name, value)| !(self.unknown.contains(name) && value.is_blank())).collect()
    }

    fn read<'h>(&self, heap: &'h Heap, records: &Root) -> StructValue<'h> {
        let Some(Value::Struct(record)) = heap.array_in(records).get(self.record) else {
            unreachable!("every call has a record")
        };
        record
    }

    /// Changes the cursor and the stamp of each loop over a map, and says whether there was one.
    fn rewrite_loops<'h>(
        &self,
        heap: &'h Heap,
        record: &mut StructValue<'h>,
        rewrite: impl Fn(Map<'h>, usize, u64) -> (i64, i64),
    ) -> bool {
        let kept = heap.schema().function(self.function).code.iter().flat_map(|code| code.awaits.kept(self.point));
        let cursors: Vec<_> =
            kept.zip(0..).filter(|((_, local), _)| local.role == Role::Cursor).map(|(_, at)| at).collect();
        for &at in &cursors {
            if let [Value::Map(map), Value::Int(cursor), Value::Int(stamp)] =
                [at - 1, at, at + 1].map(|at| record.get(at))
            {
                let (cursor, stamp) = rewrite(map, cursor as usize, stamp as u64);
                let stored = record.set(at, &Value::Int(cursor)).and(record.set(at + 1, &Value::Int(stamp)));
                stored.expect("both fields are ints");
            }
        }
        !cursors.is_empty()
    }
}

impl Machine {
    /// Lists the tasks, but for any that is running.
    pub fn list_tasks(&self) -> TaskList {
        let (heap, own) = (&self.heap, &self.world.tasks);
        own.record_loops(heap);
        let mut order: Vec<_> = own.tasks.iter().collect();
        order.sort_unstable_by_key(|&(task, _)| own.queues.since(task as u32));
        let tasks = order.into_iter().filter_map(|(position, task)| {
            let (awaiting, calls) = match task.state {
                State::Running | State::Cancelled => return None,
                State::Stalled => {
                    let (awaiting, stall) = own.stalls[&(position as u32)].clone();
                    (awaiting.shifted(self.world.time), Calls::Stalled(stall))
                }
                State::Waiting(queue) => (own.describe(heap, queue), Calls::Live(own.chain(task.innermost))),
            };
            let handle = heap.root(&Value::Object(own.handle(heap, position as u32)));
            Some(WaitingTask {
                handle: handle.expect("rooting an object allocates nothing on the heap"),
                awaiting,
                calls,
            })
        });
        TaskList { records: own.records.clone(), tasks: tasks.collect() }
    }

    /// Replaces every task, once the program that the list was made for is installed. The records of its calls must be
    /// in their order, with no gaps.
    pub fn replace_tasks(&mut self, list: TaskList) {
        assert!(!self.is_running());
        self.past_the_limit(|machine| machine.install_tasks(list)).expect("the heap has no limit");
    }

    fn install_tasks(&mut self, list: TaskList) -> Result<(), Fault> {
        let mut own = Tasks { records: list.records, ..Tasks::new(&mut self.heap)? };
        let mut awaited_tasks = Vec::new();
        for WaitingTask { handle, awaiting, calls } in list.tasks {
            let task = own.add(&self.heap, self.heap.object_in(&handle))?;
            let calls = match calls {
                Calls::Live(calls) => calls,
                Calls::Stalled(stall) => {
                    own.watches
                        .extend(stall.objects.iter().map(|held| (self.heap.object_in(held).word(), task, NO_CALL)));
                    own.tasks[task as usize].state = State::Stalled;
                    own.stalls.insert(task, (awaiting.shifted(-self.world.time), stall));
                    continue;
                }
            };
            calls.into_iter().try_for_each(|call| own.install_call(&self.heap, task, call))?;
            own.watch_calls(task, None);
            let (key, awaited) = match awaiting {
                Awaiting::Until(time) => (Key::time(Due::of(time)), None),
                Awaiting::Event(owner, event) => {
                    (Key::event(self.heap.object_in(&owner).word(), self.heap.selector(&event)), Some(owner))
                }
                Awaiting::Task(handle) => {
                    awaited_tasks.push(handle.clone());
                    (Key::end_of(self.heap.object_in(&handle)), Some(handle))
                }
            };
            own.begin_wait(task, key, awaited);
        }
        // What a task awaits may have ended while it was stalled.
        let awaited = awaited_tasks.iter().rev().map(|handle| self.heap.object_in(handle));
        let ended = awaited.filter(|&handle| own.find(&self.heap, handle).is_none());
        own.released = ended.map(|handle| (Key::end_of(handle), own.mark())).collect();
        self.world.tasks.close_loops(&self.heap);
        own.open_loops(&self.heap);
        self.world.tasks = own;
        Ok(())
    }
}

impl Tasks {
    fn describe(&self, heap: &Heap, queue: QueueId) -> Awaiting {
        let (key, awaited) = self.queues.subject(queue);
        let awaited = || awaited.expect("a queue holds its object").clone();
        match (key.as_time(), key.as_event()) {
            (Some(due), _) => Awaiting::Until(due.seconds()),
            (_, Some((_, event))) => Awaiting::Event(awaited(), heap.selector_name(event).clone()),
            _ => Awaiting::Task(awaited()),
        }
    }

    fn chain(&self, innermost: Option<u32>) -> Vec<WaitingCall> {
        let describe = |call: u32| {
            let Call { function, point, .. } = self.calls[call as usize];
            let unknown = self.unknown.get(&call).cloned().unwrap_or_default();
            WaitingCall { function, point: point as usize, record: call as usize, unknown }
        };
        let mut calls: Vec<_> =
            std::iter::successors(innermost, |&call| self.calls[call as usize].caller).map(describe).collect();
        calls.reverse();
        calls
    }

    /// Makes a call the innermost of a task.
    fn install_call(&mut self, heap: &Heap, task: u32, call: WaitingCall) -> Result<(), Fault> {
        let mut record = call.read(heap, &self.records);
        let revive =
            |map: Map<'_>, entries, changed| (map.cursor_after(entries) as i64, (map.stamp() ^ changed) as i64);
        if call.rewrite_loops(heap, &mut record, revive) {
            self.records(heap).set(call.record as i64, &Value::Struct(record.clone()))?;
        }
        let receiver = match heap.schema().function(call.function).receiver.as_ref().map(|_| record.get(0)) {
            Some(Value::Object(receiver)) => receiver.word(),
            _ => 0,
        };
        let caller = self.tasks[task as usize].innermost.replace(call.record as u32);
        let position = self.calls.insert(Call {
            function: call.function,
            point: call.point as u32,
            caller,
            receiver,
            fields: Address::NULL,
            loops: None,
        });
        assert_eq!(position, call.record);
        self.unknown.extend((!call.unknown.is_empty()).then_some((position as u32, call.unknown)));
        Ok(())
    }
}

impl Awaiting {
    fn shifted(self, seconds: f64) -> Self {
        if let Self::Until(time) = self { Self::Until(time + seconds) } else { self }
    }
}
