//! Carries waiting tasks to a new program.
//!
//! Only the tasks in the edit's scope come here. A live task, a stalled one and a saved one are all first read into one
//! form that no program owns: where each call last ran, as text, and its locals by name (`listing`). Each old body is
//! paired with the new one (`destinations`). Then each task either gets records for the new program (`fitting`), or stalls.
//!
//! Either way a call remembers where it last ran until it runs again, and every reload starts from there. So no series of
//! edits can make a call drift, and undoing one puts it back exactly.
//!
//! The values that a task has no place for are parked with its handle, where they keep their old types and follow renames
//! like any parked value. For a stalled task those are all its locals.

mod cleanups;
mod defers;
mod destinations;
mod fitting;
mod listing;
mod loops;
mod names;
mod position;
mod races;
mod record;
mod reporting;
mod retry;

use std::collections::BTreeSet;
use std::sync::Arc;

use bpvm_bytecode::{LocalName, LoopPart, Name, Type};
use bpvm_object::{Array, ClassId, Fault, Heap, Object, Parked, ParkedKey, ParkedValue, Value};
use bpvm_vm::{Arm, Awaiting, Calls, History, LastRun, Stall, TaskList, WaitingCall, WaitingTask};
use cleanups::Cleanup;
pub(crate) use destinations::{Destinations, UnpairedFunctions};
use fitting::{Failure, NewCall, NewTask};
use hashbrown::{HashMap, HashSet};
pub(crate) use listing::{OldCall, OldLocal, OldTask, TaskReader, TaskSnapshot};
use races::Racer;
use reporting::TaskReport;

use crate::apply::migrator::Migrator;
use crate::plan::Plan;

/// The tasks that have been carried so far.
pub(crate) struct MigratedTasks<'h> {
    records: Array<'h>,
    tasks: Vec<WaitingTask>,
    /// Whether they are to replace all the tasks that there are.
    is_complete: bool,
    notes: TaskReport,
    /// If there is anything here, some tasks have stalled for want of it, and all have to be carried again.
    pub unpaired: UnpairedFunctions,
    /// By class: its events, under the names that a task may await them by.
    events: HashMap<ClassId, HashMap<Name, Name>>,
    /// By the word of its handle, each task that waits in a race.
    racers: HashMap<u64, Racer>,
}

impl<'h> MigratedTasks<'h> {
    pub fn new(heap: &'h Heap) -> Result<Self, Fault> {
        let records =
            Array::new(heap, heap.typing().find_type(&Type::array(Type::Any)).expect("the machine has records"), 0)?;
        Ok(Self {
            records,
            tasks: Vec::new(),
            is_complete: true,
            notes: TaskReport::default(),
            unpaired: UnpairedFunctions::default(),
            events: HashMap::new(),
            racers: HashMap::new(),
        })
    }

    /// Whether a task that waits in a race has been carried.
    pub fn has_racer(&self, handle: Object<'_>) -> bool {
        self.racers.contains_key(&handle.word())
    }

    /// Gives the tasks for the new program, and the report's hints about them.
    pub fn finish(self, heap: &Heap, plan: &Plan) -> Result<(TaskList, BTreeSet<String>), Fault> {
        let records = heap.root(&Value::Array(self.records))?;
        let tasks = TaskList { records, tasks: self.tasks, is_complete: self.is_complete };
        Ok((tasks, self.notes.into_hints(&plan.new.sources)))
    }
}

impl<'h> Migrator<'_, 'h> {
    /// Carries the tasks that a reload concerns.
    pub fn migrate_tasks(
        &mut self,
        old: &TaskSnapshot,
        destinations: &Destinations,
    ) -> Result<MigratedTasks<'h>, Fault> {
        let heap = self.converter.heap;
        if old.list.is_complete {
            // The old records are emptied, since no rule converts them.
            let records = heap.get(&old.list.records);
            self.converter.replace_contents(&records, &heap.blank(records.own_type().expect("it is an array"))?);
        }
        let mut carried = MigratedTasks { is_complete: old.list.is_complete, ..MigratedTasks::new(heap)? };
        for task in old.read(heap) {
            self.migrate_task(task, destinations, &mut carried)?;
        }
        Ok(carried)
    }

    pub fn migrate_task(
        &mut self,
        mut task: OldTask<'h>,
        destinations: &Destinations,
        carried: &mut MigratedTasks<'h>,
    ) -> Result<(), Fault> {
        let (heap, functions) = (self.converter.heap, self.follow_names(&mut task, destinations, carried));
        let racer = task.racer.map(|racer| &carried.racers[&racer.word()]);
        let arm = racer.and_then(|racer| racer.arm_for(&task.calls[0], functions[0]?));
        // What stalls with its racer, or has dropped out, is nothing that a report has to speak of.
        let is_reported = racer.is_none_or(|racer| racer.arms.is_some()) && !matches!(task.awaiting, Awaiting::Nothing);
        let fitted = match racer.filter(|_| arm.is_none()) {
            Some(racer) => Err((racer.function.clone(), racer.explain_stall(&task.calls[0]))),
            None => match self.fit(&task, &functions) {
                Ok(new) => Ok(new),
                Err(Failure::Stall(0, problem)) if let Some(racer) = racer => Err((racer.function.clone(), problem)),
                Err(Failure::Stall(depth, problem)) => Err((task.calls[depth].place.function.clone(), problem)),
                Err(Failure::Fault(fault)) => return Err(fault),
            },
        };
        let racer_function = racer.map(|racer| racer.function.clone());
        if let (Awaiting::Race, Some(racing)) = (&task.awaiting, task.calls.last()) {
            let arms = fitted.as_ref().ok().and_then(|new| new.calls.last()).map(|call| call.destination.arms.clone());
            carried.racers.insert(task.handle.word(), Racer { function: racing.place.function.clone(), arms });
        }
        let (calls, arguments) = match fitted {
            Ok(NewTask { calls, arguments }) => {
                if is_reported {
                    carried.notes.resumed(&mut self.converter.tally, &task, &calls, racer_function.as_ref());
                }
                (Calls::Live(self.resume(&task, calls, carried.records)?), arguments)
            }
            Err((function, problem)) => {
                let reason = format!("`{function}` {problem}");
                let cleanups = self.cleanups(&task, &functions)?;
                if is_reported {
                    carried.notes.stalled(&mut self.converter.tally, &task, &function, &reason, cleanups.len());
                }
                (Calls::Stalled(self.stall(&task, reason.into(), &cleanups)?), Vec::new())
            }
        };
        if let Awaiting::Emitted(_, given) = &mut task.awaiting {
            *given = arguments.iter().map(|argument| heap.root(argument)).collect::<Result<_, _>>()?;
        }
        let handle = heap.root(&Value::Object(task.handle))?;
        let racer = task.racer.map(|racer| heap.root(&Value::Object(racer))).transpose()?;
        let arm = racer.map(|racer| Arm { racer, function: arm });
        carried.tasks.push(WaitingTask { handle, awaiting: task.awaiting, calls, arm });
        Ok(())
    }

    fn resume(
        &mut self,
        task: &OldTask<'h>,
        calls: Vec<NewCall<'_, 'h>>,
        records: Array<'h>,
    ) -> Result<Vec<WaitingCall>, Fault> {
        // Most tasks have one call, and a list that is left to grow would have room for four.
        let (mut waiting, mut parked) = (Vec::with_capacity(calls.len()), Vec::new());
        for call in calls {
            let old = &task.calls[call.depth];
            let left_over =
                old.locals.iter().zip(&call.record.new_positions).filter(|(_, new_position)| new_position.is_none());
            parked.extend(left_over.map(|(local, _)| (call.depth, local)));
            for depth in (call.depth + 1..).take(call.dropped_calls.len()) {
                parked.extend(task.calls[depth].locals.iter().map(|local| (depth, local)));
            }
            let (function, point) = (call.function.id, call.destination.point);
            waiting.push(WaitingCall { function, point, record: records.len(), history: history(old, &call) });
            records.push(&Value::Struct(call.record.fields))?;
        }
        self.park_with_task(task, parked, &[])?;
        Ok(waiting)
    }

    fn stall(&mut self, task: &OldTask<'h>, reason: Arc<str>, cleanups: &[Cleanup<'h>]) -> Result<Stall, Fault> {
        let (mut parked, mut objects) = (Vec::new(), Vec::new());
        for (depth, call) in task.calls.iter().enumerate() {
            parked.extend(call.locals.iter().map(|local| (depth, local)));
            let uses_self = call.place.closure.as_ref().is_none_or(|origin| origin.closure().uses_self);
            if let Some(own @ Value::Object(_)) = fitting::receiver(call).filter(|_| uses_self) {
                objects.push(self.converter.heap.root(own)?);
            }
        }
        self.park_with_task(task, parked, cleanups)?;
        let defers = cleanups.iter().map(|&(function, _)| function).collect();
        Ok(Stall { places: task.calls.iter().map(|call| call.place.clone()).collect(), objects, reason, defers })
    }

    /// Replaces what is parked with a task's handle by these locals, each with the depth of its call, by the arguments
    /// that the task remembers, and by what these `defer`s capture.
    fn park_with_task(
        &mut self,
        task: &OldTask<'h>,
        locals: Vec<(usize, &OldLocal<'h>)>,
        cleanups: &[Cleanup<'h>],
    ) -> Result<(), Fault> {
        self.converter.effects.clear();
        let locals =
            locals.into_iter().map(|(depth, local)| (ParkedKey::Local(depth as u32, local.name.clone()), &local.value));
        let mut parked = Parked::default();
        for (key, value) in locals.chain((0..).map(ParkedKey::EventArgument).zip(&task.arguments)) {
            let is_cell = matches!(&key, ParkedKey::Local(_, name) if name.is_cell);
            let value =
                if is_cell { self.converter.refreshed_cell(value)? } else { self.converter.refreshed(value)? };
            parked.values.push(ParkedValue::new(key, value));
        }
        for ((_, captures), defer) in cleanups.iter().zip(0..) {
            let keys = (0..).map(|position| ParkedKey::Captured(defer, position));
            parked.values.extend(keys.zip(captures).map(|(key, value)| ParkedValue::new(key, value.clone())));
        }
        if parked.is_empty() && !task.handle.has_parked() {
            return Ok(());
        }
        self.converter.migration.set_parked(task.handle, parked)
    }
}

/// What a call has to remember. It is nothing if neither its function nor its locals have been touched.
fn history(old: &OldCall<'_>, call: &NewCall<'_, '_>) -> History {
    let (destination, function) = (call.destination, call.function);
    let (mut carried, mut removed) = (Vec::new(), Vec::new());
    for (position, (local, new_position)) in old.locals.iter().zip(&call.record.new_positions).enumerate() {
        match *new_position {
            Some(new_position) => {
                // A value that has been put back in its cell is that cell from now on, since closures may assign it.
                let now = &destination.locals[new_position].name;
                carried.push((local.name.with_cell(now.is_cell), now));
            }
            None if call.record.superseded.contains(&position) => {}
            // Once the call has run, the loop may be in another turn, where this value would be wrong.
            None if destination.old_loop_locals.contains(&local.name.with_cell(false)) => {}
            // A `defer` that is written later is another one.
            None if local.name.part == Some(LoopPart::Pending) => {}
            None => removed.push(local.name.clone()),
        }
    }
    // A local that is parked now takes the place of one of its name that was removed earlier.
    let newer: HashSet<LocalName> = removed.iter().filter(|name| !name.is_removed).map(LocalName::removed).collect();
    removed.retain(|name| !newer.contains(name));

    let is_untouched = function.is_unedited
        && old.place.outline.function == function.outline.function
        && carried.iter().filter(|(then, now)| then == *now).count() == old.locals.len();
    let last_run = (!is_untouched).then(|| {
        let carried = carried.into_iter().map(|(then, now)| (then, now.clone())).collect();
        Arc::new(LastRun { place: old.place.clone(), carried, dropped_calls: call.dropped_calls.clone() })
    });
    History { unknown: call.record.unknown.clone(), removed, last_run }
}
