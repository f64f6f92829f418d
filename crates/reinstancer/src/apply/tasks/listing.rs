//! Reads the tasks of a machine into a form that no program owns: where each call last ran, as text, and its locals under
//! the names that they had there. A save is read into the same form.

use std::cell::OnceCell;
use std::sync::Arc;

use bpvm_bytecode::{ClosureOrigin, LocalName, Outline};
use bpvm_object::{FunctionId, Heap, Object, ParkedKey, Root, Value};
use bpvm_vm::{AwaitSite, Awaiting, Calls, Machine, TaskList, TaskSelection, WaitingCall, WaitingTask};
use hashbrown::{HashMap, HashSet};

use crate::plan::closures::Makers;

/// The tasks of a machine, as they were before a reload began.
pub(crate) struct TaskSnapshot {
    pub(super) list: TaskList,
    reader: TaskReader,
}

/// Reads a machine's tasks one by one.
pub(crate) struct TaskReader {
    records: Root,
    /// By function of the installed program, for those that calls wait in.
    outlines: HashMap<FunctionId, Arc<Outline>>,
    /// The same, for those that are closures.
    origins: HashMap<FunctionId, Arc<ClosureOrigin>>,
    makers: OnceCell<Makers>,
}

/// A task in the terms of no program.
pub(crate) struct OldTask<'h> {
    pub handle: Object<'h>,
    pub awaiting: Awaiting,
    /// The arguments of the emit that it remembers.
    pub arguments: Vec<Value<'h>>,
    /// The handle of the task that has the race, if it is an arm.
    pub racer: Option<Object<'h>>,
    /// Outermost first, and never empty.
    pub calls: Vec<OldCall<'h>>,
    /// Why it is stalled, if it is. A save does not say.
    pub stalled: Option<Arc<str>>,
}

pub(crate) struct OldCall<'h> {
    pub place: AwaitSite,
    pub locals: Vec<OldLocal<'h>>,
    /// The function that it would go on in but for this reload. A save does not say.
    pub installed: Option<Arc<Outline>>,
}

pub(crate) struct OldLocal<'h> {
    pub name: LocalName,
    pub value: Value<'h>,
    /// Whether the call is live and has been doing without it.
    pub is_parked: bool,
}

/// By depth of call, in the order in which they were parked.
type ParkedLocals<'h> = HashMap<usize, Vec<(LocalName, Value<'h>)>>;

impl TaskSnapshot {
    /// It has every task, unless it is given a selection.
    pub fn new(machine: &Machine, selection: Option<&TaskSelection>) -> Self {
        let list = match selection {
            Some(selection) => machine.list_some_tasks(machine.select_tasks(selection)),
            None => machine.list_tasks(),
        };
        let mut reader = TaskReader::new(machine);
        for task in &list.tasks {
            reader.outline_functions(machine.heap(), task);
        }
        Self { list, reader }
    }

    pub fn len(&self) -> usize {
        self.list.tasks.len()
    }

    /// A list that changes no task when it is installed.
    pub fn into_unchanged(self) -> TaskList {
        TaskList { tasks: Vec::new(), is_complete: false, ..self.list }
    }

    /// Where each call of each task last ran.
    pub fn places(&self) -> impl Iterator<Item = AwaitSite> {
        self.list.tasks.iter().flat_map(|task| self.reader.calls(task)).map(|(place, _)| place)
    }

    pub fn read<'h>(&self, heap: &'h Heap) -> impl Iterator<Item = OldTask<'h>> {
        self.list.tasks.iter().map(move |task| self.reader.read(heap, task))
    }
}

impl TaskReader {
    pub fn new(machine: &Machine) -> Self {
        Self {
            records: machine.task_records(),
            outlines: HashMap::new(),
            origins: HashMap::new(),
            makers: OnceCell::new(),
        }
    }

    /// Outlines the functions that a task waits in, which has to be done before it is read.
    pub fn outline_functions(&mut self, heap: &Heap, task: &WaitingTask) {
        let (Calls::Live(calls), schema) = (&task.calls, heap.schema()) else { return };
        for call in calls {
            let function = schema.function(call.function);
            let outline = || Arc::new(Outline::of(function, &schema.program().sources));
            self.outlines.entry(call.function).or_insert_with(outline);
            if function.closure.is_some() {
                let makers = self.makers.get_or_init(|| Makers::of(schema.program()));
                self.origins.entry(call.function).or_insert_with(|| Arc::new(makers.origin(function)));
            }
        }
    }

    /// Where the calls of a task last ran, outermost first, each with the call if it is live. It is not if its task is
    /// stalled or its function is gone, and then all its locals are parked.
    fn calls<'t>(&self, task: &'t WaitingTask) -> Vec<(AwaitSite, Option<&'t WaitingCall>)> {
        let live = match &task.calls {
            Calls::Live(calls) => calls,
            Calls::Stalled(stall) => return stall.places.iter().map(|place| (place.clone(), None)).collect(),
        };
        let mut calls = Vec::new();
        for call in live {
            match &call.history.last_run {
                Some(last_run) => {
                    calls.push((last_run.place.clone(), Some(call)));
                    calls.extend(last_run.dropped_calls.iter().map(|place| (place.clone(), None)));
                }
                None => {
                    let place = AwaitSite::new(self.outlines[&call.function].clone(), call.point);
                    calls.push((AwaitSite { closure: self.origins.get(&call.function).cloned(), ..place }, Some(call)));
                }
            }
        }
        calls
    }

    pub fn read<'h>(&self, heap: &'h Heap, task: &WaitingTask) -> OldTask<'h> {
        let handle = heap.object_in(&task.handle);
        let (mut parked, mut arguments) = (ParkedLocals::new(), Vec::new());
        for entry in handle.parked().values {
            match entry.key {
                ParkedKey::Local(depth, name) => parked.entry(depth as usize).or_default().push((name, entry.value)),
                ParkedKey::EventArgument(_) if matches!(task.awaiting, Awaiting::Emitted(..)) => {
                    arguments.push(entry.value)
                }
                ParkedKey::EventArgument(_)
                | ParkedKey::Captured(..)
                | ParkedKey::Member(_)
                | ParkedKey::HiddenField(_)
                | ParkedKey::Forgotten => {}
            }
        }
        let mut calls = Vec::new();
        for (depth, (place, live)) in self.calls(task).into_iter().enumerate() {
            let parked = parked.remove(&depth).unwrap_or_default();
            let locals = match live {
                Some(call) => self.live_locals(heap, call, parked),
                None => parked.into_iter().map(|(name, value)| OldLocal { name, value, is_parked: false }).collect(),
            };
            calls.push(OldCall { place, locals, installed: live.map(|call| self.outlines[&call.function].clone()) });
        }
        let stalled = if let Calls::Stalled(stall) = &task.calls { Some(stall.reason.clone()) } else { None };
        let racer = task.arm.as_ref().map(|arm| heap.object_in(&arm.racer));
        OldTask { handle, awaiting: task.awaiting.clone(), arguments, racer, calls, stalled }
    }

    /// The locals that a live call had when it last ran, and those that edits had removed before then.
    fn live_locals<'h>(
        &self,
        heap: &'h Heap,
        call: &WaitingCall,
        mut parked: Vec<(LocalName, Value<'h>)>,
    ) -> Vec<OldLocal<'h>> {
        let mut own = call.locals(heap, &self.records);
        if let Some(last_run) = &call.history.last_run {
            let mut by_name: HashMap<LocalName, Value<'h>> = own.into_iter().collect();
            own =
                last_run.carried.iter().filter_map(|(then, now)| Some((then.clone(), by_name.remove(now)?))).collect();
        } else {
            let removed: HashSet<&LocalName> = call.history.removed.iter().collect();
            parked.retain(|(name, _)| removed.contains(name));
            for (name, _) in &mut parked {
                name.is_removed = true;
            }
        }
        let local = |is_parked| move |(name, value)| OldLocal { name, value, is_parked };
        own.into_iter().map(local(false)).chain(parked.into_iter().map(local(true))).collect()
    }
}
