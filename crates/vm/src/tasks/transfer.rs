//! The tasks as a plain list, which is how a reload, a save or a tool reads them, and what a reload or a restore
//! [installs](super::install) in their place.
//!
//! In a list, a loop over a map has a position that counts entries, and a flag that says whether the map has changed. A
//! live loop has neither: its cursor counts holes too, and its stamp means something only to that very map.

use std::collections::TryReserveError;
use std::sync::Arc;

use bpvm_bytecode::{Bytecode, ClosureOrigin, LocalName, Name, Outline, Role, Symbol};
use bpvm_object::{FunctionId, Heap, Map, Root, StructValue, Value};

use super::queues::QueueId;
use super::{State, SuspendedCall, Tasks};
use crate::Machine;

/// Tasks that are waiting or stalled, in the order in which they began to wait.
pub struct TaskList {
    /// An `[any]` that has each call's record.
    pub records: Root,
    pub tasks: Vec<WaitingTask>,
    /// Whether it stands for all the tasks that there are.
    pub is_complete: bool,
}

/// Stands for a waiting or stalled task until script code next runs.
#[derive(Clone, Copy)]
pub struct TaskId(pub(super) u32);

pub struct WaitingTask {
    pub handle: Root,
    pub awaiting: Awaiting,
    pub calls: Calls,
    pub arm: Option<Arm>,
}

/// What a task has if it is an arm of a race.
#[derive(Clone)]
pub struct Arm {
    /// The handle of the task that has the race, which comes earlier in a list.
    pub racer: Root,
    /// The function of the arm's closure. There is none if an edit has removed the arm.
    pub function: Option<FunctionId>,
}

#[derive(Clone)]
pub enum Awaiting {
    /// A time on the world's clock. For a stalled task, it is as far ahead as it was when the task stalled.
    Until(f64),
    Event(Root, Name),
    Task(Root),
    /// An event that was emitted while the task was stalled. Once the task is live it goes on in the next frame, and
    /// this has what its `await` then gives.
    Emitted(Name, Vec<Root>),
    /// The end of one of its arms.
    Race,
    /// It is an arm that has dropped out, and has only its outermost call.
    Nothing,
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
    pub place: AwaitSite,
    /// The locals that live on in the call's record, each under its name there and its name now. The others are parked.
    pub carried: Vec<(LocalName, LocalName)>,
    /// The calls that it was awaiting and whose functions are gone, outermost first.
    pub dropped_calls: Vec<AwaitSite>,
}

/// A task that does not fit the program. Its locals are parked with its handle.
#[derive(Clone)]
pub struct Stall {
    /// Where its calls wait, outermost first.
    pub places: Vec<AwaitSite>,
    /// The `self` of each of its calls, whose end cancels it.
    pub objects: Vec<Root>,
    pub reason: Arc<str>,
    /// The closures' functions of the `defer`s that run if it is cancelled, in the order in which they were reached. What
    /// they capture is parked with its handle too.
    pub defers: Vec<FunctionId>,
}

/// An await in a function of any program.
#[derive(Clone)]
pub struct AwaitSite {
    pub outline: Arc<Outline>,
    pub point: usize,
    /// The outline's function, after the renames that there have been since.
    pub function: Symbol,
    /// If the function is a closure, where that stood. An edit finds it by this, and not by its name.
    pub closure: Option<Arc<ClosureOrigin>>,
}

impl AwaitSite {
    pub fn new(outline: Arc<Outline>, point: usize) -> Self {
        Self { function: outline.function.clone(), outline, point, closure: None }
    }
}

impl History {
    pub(super) fn is_empty(&self) -> bool {
        self.unknown.is_empty() && self.removed.is_empty() && self.last_run.is_none()
    }
}

impl WaitingCall {
    /// The name and value of each local, outermost first. The name says whether the value is the variable's cell.
    pub fn locals<'h>(&self, heap: &'h Heap, records: &Root) -> Vec<(LocalName, Value<'h>)> {
        let mut record = self.read(heap, records);
        self.rewrite_loops(heap, &mut record, |map, cursor, stamp| {
            (map.entries_before(cursor) as i64, i64::from(map.stamp() != stamp))
        });
        let kept = heap.schema().function(self.function).code.iter().flat_map(|code| code.awaits.kept(self.point));
        let known = kept.zip(record.fields()).filter(|((name, _), value)| !self.is_unknown(heap, &record, name, value));
        known.map(|((name, local), value)| (name.with_cell(local.is_cell), value)).collect()
    }

    /// Whether a local that a reload left blank still has no value. It has one if it is no longer blank. It also has one
    /// if the call is going to read it: a reload leaves a local blank only if it is written before it is read, so the
    /// write must have happened.
    fn is_unknown(&self, heap: &Heap, record: &StructValue<'_>, name: &LocalName, value: &Value<'_>) -> bool {
        let is_read = |code: &Bytecode| {
            let kept = code.awaits.kept(self.point);
            let Some((_, own)) = kept.iter().find(|(other, _)| other == name) else { return false };
            let pending = kept.iter().zip(record.fields()).filter(|(_, flag)| matches!(flag, Value::Bool(true)));
            let mut blocks = pending.filter_map(|((_, local), _)| code.deferred(local));
            code.is_read_after(self.point, own.register) || blocks.any(|block| block.captures.contains(&own.register))
        };
        self.history.unknown.contains(name)
            && value.is_blank()
            && !heap.schema().function(self.function).code.as_deref().is_some_and(is_read)
    }

    pub(super) fn read<'h>(&self, heap: &'h Heap, records: &Root) -> StructValue<'h> {
        let Some(Value::Struct(record)) = heap.array_in(records).get(self.record) else {
            unreachable!("every call has a record")
        };
        record
    }

    /// Changes the cursor and the stamp of each loop over a map, and says whether there was one.
    pub(super) fn rewrite_loops<'h>(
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
        TaskList { is_complete: true, ..self.list_some_tasks(self.world.tasks.waiting().collect()) }
    }

    pub fn list_some_tasks(&self, ids: Vec<TaskId>) -> TaskList {
        let tasks = self.order_tasks(ids).into_iter().map(|id| self.describe_task(id));
        TaskList { records: self.task_records(), tasks: tasks.collect(), is_complete: false }
    }

    /// The tasks that [`Machine::list_tasks`] would give, for a reader that takes them one at a time.
    pub fn task_ids(&self) -> Result<Vec<TaskId>, TryReserveError> {
        let mut ids = Vec::new();
        ids.try_reserve_exact(self.world.tasks.tasks.len())?;
        ids.extend(self.world.tasks.waiting());
        Ok(self.order_tasks(ids))
    }

    /// What [`TaskList::records`] is for the present tasks.
    pub fn task_records(&self) -> Root {
        self.world.tasks.records.clone()
    }

    pub fn describe_task(&self, TaskId(id): TaskId) -> WaitingTask {
        let (heap, own) = (&self.heap, &self.world.tasks);
        let task = &own.tasks[id];
        let (awaiting, calls) = match task.state {
            State::Running | State::Cancelled => unreachable!("only a task that waits or is stalled is listed"),
            State::Stalled => {
                let (awaiting, stall) = own.stalls[&id].describe(self.world.time);
                (awaiting, Calls::Stalled(stall))
            }
            State::Waiting(queue) => (own.describe(heap, id, queue), Calls::Live(own.chain(task.innermost))),
            State::Racing => (Awaiting::Race, Calls::Live(own.chain(task.innermost))),
            State::DroppedOut => (Awaiting::Nothing, Calls::Live(own.chain(task.innermost))),
        };
        let handle = |task: u32| {
            heap.root(&Value::Object(own.handle(heap, task))).expect("rooting an object allocates nothing on the heap")
        };
        let arm = own.arms.get(&id).map(|arm| Arm { racer: handle(arm.racer), function: arm.function });
        WaitingTask { handle: handle(id), awaiting, calls, arm }
    }

    /// Gets some tasks ready to be described, and sorts them by when they began to wait.
    fn order_tasks(&self, mut ids: Vec<TaskId>) -> Vec<TaskId> {
        let (heap, own) = (&self.heap, &self.world.tasks);
        if !ids.is_empty() {
            // Describing a task roots its values, so the collector must not go on to drop it as garbage.
            heap.stop_holding_back();
        }
        for &TaskId(task) in &ids {
            own.record_loops(heap, task);
        }
        ids.sort_unstable_by_key(|&TaskId(id)| own.tasks[id].link.since);
        ids
    }
}

impl Tasks {
    /// The tasks that are waiting or stalled.
    fn waiting(&self) -> impl Iterator<Item = TaskId> {
        let waiting = self.tasks.iter().filter(|(_, task)| !matches!(task.state, State::Running | State::Cancelled));
        waiting.map(|(position, _)| TaskId(position))
    }

    fn describe(&self, heap: &Heap, task: u32, queue: QueueId) -> Awaiting {
        if let Some((event, arguments)) = self.emits.get(&task) {
            return Awaiting::Emitted(event.clone(), arguments.clone());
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
            let SuspendedCall { function, point, .. } = self.calls[call];
            let history = self.histories.get(&call).cloned().unwrap_or_default();
            WaitingCall { function, point: point as usize, record: call as usize, history }
        };
        let chain = self.chain_from(innermost);
        // Most tasks have one call, and a list that is left to grow would have room for four.
        let mut calls = Vec::with_capacity(chain.clone().count());
        calls.extend(chain.map(describe));
        calls.reverse();
        calls
    }
}
