//! The tasks as a plain list, which is how a reload, a save or a tool reads them, and how a reload or a restore puts
//! others in their place.
//!
//! In a list, a loop over a map has a position that counts entries, and a flag that says whether the map has changed. A
//! live loop has neither: its cursor counts holes too, and its stamp means something only to that very map.

use std::collections::TryReserveError;
use std::sync::Arc;

use bpvm_bytecode::{Bytecode, LocalName, Name, Outline, Role};
use bpvm_object::{Fault, FunctionId, Heap, Map, Root, StructValue, Value};

use super::queues::QueueId;
use super::wait::{Due, Key};
use super::{State, SuspendedCall, Tasks};
use crate::Machine;
use crate::op::Address;

/// Every task that is waiting or stalled, in the order in which they began to wait.
pub struct TaskList {
    /// An `[any]` that has each call's record.
    pub records: Root,
    pub tasks: Vec<WaitingTask>,
}

/// Stands for a waiting or stalled task until script code next runs.
#[derive(Clone, Copy)]
pub struct TaskId(u32);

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
    /// An event that was emitted while the task was stalled. Once the task is live it goes on in the next frame, and
    /// this has what its `await` then gives.
    Emitted(Name, Option<Root>),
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
    pub history: History,
}

/// What edits have left with a call. The values that it speaks of are parked with the task's handle.
#[derive(Clone, Default)]
pub struct History {
    /// The locals that a reload had no value for, and left blank.
    pub unknown: Vec<LocalName>,
    /// The parked locals that the call keeps even after it has run.
    pub removed: Vec<LocalName>,
    /// It is there from an edit of the call's function until the call next runs.
    pub last_run: Option<Arc<LastRun>>,
}

/// Where a call was when it last ran. Every reload starts from here, so that undoing an edit puts the call back exactly.
pub struct LastRun {
    pub place: Place,
    /// The locals that live on in the call's record, each under its name there and its name now. The others are parked.
    pub carried: Vec<(LocalName, LocalName)>,
    /// The calls that it was awaiting and whose functions are gone, outermost first.
    pub dropped_calls: Vec<Place>,
}

/// A task that does not fit the program. Its locals are parked with its handle.
#[derive(Clone)]
pub struct Stall {
    /// Where its calls wait, outermost first.
    pub places: Vec<Place>,
    /// The `self` of each of its calls, whose end cancels it.
    pub objects: Vec<Root>,
    pub reason: Arc<str>,
}

/// An await in a function of any program.
#[derive(Clone)]
pub struct Place {
    pub outline: Arc<Outline>,
    pub point: usize,
    /// The outline's owner and name, after the renames that there have been since.
    pub owner: Option<Name>,
    pub name: Name,
}

impl Place {
    pub fn new(outline: Arc<Outline>, point: usize) -> Self {
        Self { owner: outline.owner.clone(), name: outline.name.clone(), outline, point }
    }

    /// `Class.method` or `function`.
    pub fn qualified_name(&self) -> String {
        self.owner.as_ref().map_or_else(|| self.name.to_string(), |owner| format!("{owner}.{}", self.name))
    }
}

impl History {
    fn is_empty(&self) -> bool {
        self.unknown.is_empty() && self.removed.is_empty() && self.last_run.is_none()
    }
}

impl WaitingCall {
    /// The name and value of each local, outermost first.
    pub fn locals<'h>(&self, heap: &'h Heap, records: &Root) -> Vec<(LocalName, Value<'h>)> {
        let mut record = self.read(heap, records);
        self.rewrite_loops(heap, &mut record, |map, cursor, stamp| {
            (map.entries_before(cursor) as i64, i64::from(map.stamp() != stamp))
        });
        let kept = heap.schema().function(self.function).code.iter().flat_map(|code| code.awaits.kept(self.point));
        let names = kept.map(|(name, _)| name);
        names.zip(record.fields()).filter(|(name, value)| !self.is_unknown(heap, name, value)).collect()
    }

    /// Whether a local that a reload left blank still has no value. It has one if it is no longer blank. It also has one
    /// if the call is going to read it: a reload leaves a local blank only if it is written before it is read, so the
    /// write must have happened.
    fn is_unknown(&self, heap: &Heap, name: &LocalName, value: &Value<'_>) -> bool {
        let is_read = |code: &Bytecode| {
            let kept = code.awaits.kept(self.point);
            kept.iter().any(|(other, local)| other == name && code.is_read_after(self.point, local.register))
        };
        self.history.unknown.contains(name)
            && value.is_blank()
            && !heap.schema().function(self.function).code.as_deref().is_some_and(is_read)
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
        let tasks = self.order_tasks(Vec::new()).into_iter().map(|id| self.describe_task(id));
        TaskList { records: self.task_records(), tasks: tasks.collect() }
    }

    /// The tasks that [`Machine::list_tasks`] would give, for a reader that takes them one at a time.
    pub fn task_ids(&self) -> Result<Vec<TaskId>, TryReserveError> {
        let mut ids = Vec::new();
        ids.try_reserve_exact(self.world.tasks.tasks.len())?;
        Ok(self.order_tasks(ids))
    }

    /// What [`TaskList::records`] is for the present tasks.
    pub fn task_records(&self) -> Root {
        self.world.tasks.records.clone()
    }

    pub fn describe_task(&self, TaskId(id): TaskId) -> WaitingTask {
        let (heap, own) = (&self.heap, &self.world.tasks);
        let task = &own.tasks[id as usize];
        let (awaiting, calls) = match task.state {
            State::Running | State::Cancelled => unreachable!("only a task that waits or is stalled is listed"),
            State::Stalled => {
                let (awaiting, stall) = own.stalls[&id].describe(self.world.time);
                (awaiting, Calls::Stalled(stall))
            }
            State::Waiting(queue) => (own.describe(heap, id, queue), Calls::Live(own.chain(task.innermost))),
        };
        let handle = heap.root(&Value::Object(own.handle(heap, id)));
        WaitingTask { handle: handle.expect("rooting an object allocates nothing on the heap"), awaiting, calls }
    }

    /// Gets the tasks ready to be described, and fills an empty list with their ids.
    fn order_tasks(&self, mut ids: Vec<TaskId>) -> Vec<TaskId> {
        let (heap, own) = (&self.heap, &self.world.tasks);
        // Describing a task roots its values, so the collector must not go on to drop it as garbage.
        heap.stop_holding_back();
        own.record_loops(heap);
        let listed = own.tasks.iter().filter(|(_, task)| !matches!(task.state, State::Running | State::Cancelled));
        ids.extend(listed.map(|(position, _)| TaskId(position as u32)));
        ids.sort_unstable_by_key(|&TaskId(id)| own.tasks[id as usize].link.since);
        ids
    }

    /// Replaces every task, once the program that the list was made for is installed. The records of its calls must be
    /// in their order, with no gaps.
    pub fn replace_tasks(&mut self, list: TaskList) {
        assert!(!self.is_running());
        // Code that continues calls is linked for the points that they are at.
        if self.code.has_resumed() {
            self.edit().expect("no script call is running");
        }
        self.past_the_limit(|machine| machine.install_tasks(list)).expect("the heap has no limit");
    }

    fn install_tasks(&mut self, list: TaskList) -> Result<(), Fault> {
        let mut own = Tasks { records: list.records, ..Tasks::new(&mut self.heap)? };
        // The waits that may be over already, in order: each a key, and the task that it awaits if it awaits one.
        let mut ending = Vec::new();
        for WaitingTask { handle, awaiting, calls } in list.tasks {
            let task = own.add(&self.heap, self.heap.object_in(&handle))?;
            let calls = match calls {
                Calls::Live(calls) => calls,
                Calls::Stalled(stall) => {
                    own.add_stalled(&mut self.heap, task, awaiting, stall, self.world.time);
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
                    let key = Key::end_of(self.heap.object_in(&handle));
                    ending.push((key, Some(handle.clone())));
                    (key, Some(handle))
                }
                Awaiting::Emitted(event, first) => {
                    let key = Key::emitted_for(self.heap.object_in(&handle));
                    ending.push((key, None));
                    own.emits.insert(task, (event, first));
                    (key, None)
                }
            };
            own.begin_wait(&self.heap, task, key, awaited);
        }
        // The last to be released is resumed first.
        for (key, awaited) in ending.into_iter().rev() {
            if awaited.is_none_or(|handle| own.find(&self.heap, self.heap.object_in(&handle)).is_none()) {
                own.released.push((key, own.mark()));
            }
        }
        self.world.tasks.close_loops(&self.heap);
        self.heap.count_outside(self.world.tasks.counted_bytes, 0);
        own.open_loops(&self.heap);
        own.count_memory(&self.heap);
        self.world.tasks = own;
        Ok(())
    }
}

impl Tasks {
    fn describe(&self, heap: &Heap, task: u32, queue: QueueId) -> Awaiting {
        if let Some((event, first)) = self.emits.get(&task) {
            return Awaiting::Emitted(event.clone(), first.clone());
        }
        let key = self.queues.key(queue);
        match (key.as_time(), key.as_event()) {
            (Some(due), _) => Awaiting::Until(due.seconds()),
            (_, Some((_, event))) => {
                Awaiting::Event(self.awaited_object(heap, task), heap.selector_name(event).clone())
            }
            _ => Awaiting::Task(self.awaited_object(heap, task)),
        }
    }

    fn chain(&self, innermost: Option<u32>) -> Vec<WaitingCall> {
        let describe = |call: u32| {
            let SuspendedCall { function, point, .. } = self.calls[call as usize];
            let history = self.histories.get(&call).cloned().unwrap_or_default();
            WaitingCall { function, point: point as usize, record: call as usize, history }
        };
        let chain = std::iter::successors(innermost, |&call| self.calls[call as usize].caller);
        // Most tasks have one call, and a list that is left to grow would have room for four.
        let mut calls = Vec::with_capacity(chain.clone().count());
        calls.extend(chain.map(describe));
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
        let position = self.calls.insert(SuspendedCall {
            function: call.function,
            point: call.point as u32,
            caller,
            receiver,
            fields: Address::NULL,
            loops: None,
        });
        assert_eq!(position, call.record);
        if heap.schema().function(call.function).code.iter().any(|code| code.awaits.boundary(call.point).is_some()) {
            self.boundaries.insert((call.function.0, call.point as u32));
        }
        if !call.history.is_empty() {
            self.histories.insert(position as u32, call.history);
        }
        Ok(())
    }
}
