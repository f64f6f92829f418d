//! The part of a save that holds waiting tasks. Each call is saved where it last ran. Whether a task fits the running
//! program is left to the rules of a reload, which stall it if it does not.

use std::sync::Arc;

use bpvm_bytecode::{AwaitKind, ClosureOrigin, LocalName, Name, Outline, OutlinePoint, Symbol};
use bpvm_object::{TypeId, Value};
use bpvm_vm::{AwaitSite, Awaiting, Calls, Machine, TaskId, TaskState};
use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use indexmap::IndexSet;

use super::collections::{CellSet, try_push};
use super::decode::Decoder;
use super::encode::Encoder;
use super::json::{self, Json};
use super::origins::read_origins;
use super::outlines::{self, position};
use super::reach::Search;
use super::{Result, SaveError, Within, damaged};
use crate::apply::tasks::{OldCall, OldLocal, OldTask, TaskReader};

/// What a handle says of a task that has ended without returning.
pub(super) const EARLY_ENDS: [(TaskState, &str); 2] =
    [(TaskState::Failed, "failed"), (TaskState::Cancelled, "cancelled")];

/// The tasks that a save holds. Each is read from the machine whenever it is needed, and only its id is kept.
pub(super) struct SavedTasks<'h> {
    machine: &'h Machine,
    reader: TaskReader,
    /// In the order in which they began to wait.
    ids: Vec<TaskId>,
    functions: IndexSet<Arc<Outline>, DefaultHashBuilder>,
    /// Positions in `functions`, by address, which saves hashing a whole outline for each call.
    function_numbers: HashMap<*const Outline, usize>,
}

/// What a save says of its program's code.
pub(super) struct SavedFunctions {
    /// The functions that its tasks wait in.
    outlines: Vec<Arc<Outline>>,
    pub origins: Vec<Arc<ClosureOrigin>>,
}

impl<'h> SavedTasks<'h> {
    /// Takes a search to its end, with all that the tasks reach. It leaves out the tasks that nothing could resume after
    /// a restore: one that awaits an event counts only once its handle or the event's object has been reached.
    pub fn reach(machine: &'h Machine, search: &mut Search<'h>) -> Result<Self> {
        let heap = machine.heap();
        let mut tasks = Self {
            machine,
            reader: TaskReader::new(machine),
            ids: machine.task_ids().map_err(|_| SaveError::OutOfMemory)?,
            functions: IndexSet::default(),
            function_numbers: HashMap::new(),
        };
        // Each is the word of an object, and the position of a task that it keeps.
        let mut keepers: Vec<(u64, usize)> = Vec::new();
        let mut is_kept = Vec::new();
        for position in 0..tasks.ids.len() {
            let task = machine.describe_task(tasks.ids[position]);
            if let Some(arm) = &task.arm {
                // A racer keeps its arms, and each of those holds the racer's handle.
                try_push(&mut keepers, (heap.object_in(&arm.racer).word(), position))?;
            }
            let is_idle = matches!(task.awaiting, Awaiting::Event(..) | Awaiting::Nothing)
                || matches!(task.awaiting, Awaiting::Race) && !machine.is_race_due(tasks.ids[position]);
            if is_idle && matches!(task.calls, Calls::Live(_)) {
                if let Awaiting::Event(owner, _) = &task.awaiting {
                    try_push(&mut keepers, (heap.object_in(owner).word(), position))?;
                }
                try_push(&mut keepers, (heap.object_in(&task.handle).word(), position))?;
                try_push(&mut is_kept, false)?;
            } else {
                tasks.add_holdings(position, search)?;
                try_push(&mut is_kept, true)?;
            }
        }
        keepers.sort_unstable();
        while let Some(object) = search.next_object()? {
            let first = keepers.partition_point(|&(word, _)| word < object.word());
            for &(_, position) in keepers[first..].iter().take_while(|&&(word, _)| word == object.word()) {
                if !std::mem::replace(&mut is_kept[position], true) {
                    tasks.add_holdings(position, search)?;
                }
            }
        }
        let mut is_kept = is_kept.into_iter();
        tasks.ids.retain(|_| is_kept.next() == Some(true));
        Ok(tasks)
    }

    /// Writes the list of functions, which the dry run fills, and the list of tasks.
    pub fn write(&mut self, encoder: &mut Encoder<'_, 'h>) -> Result<()> {
        encoder.out.key("async_functions")?;
        encoder.out.list(&self.functions, |out, outline| outlines::write(out, outline))?;
        encoder.out.key("tasks")?;
        encoder.list(0..self.ids.len(), |encoder, position| self.write_task(encoder, position))
    }

    pub fn heap(&self) -> &'h bpvm_object::Heap {
        self.machine.heap()
    }

    /// The first thing that `find` makes of a local, given the name of its function, its own name and its value.
    pub fn find_in_locals<T>(&mut self, mut find: impl FnMut(&str, &str, &Value<'h>) -> Option<T>) -> Option<T> {
        (0..self.ids.len()).flat_map(|position| self.read(position).calls).find_map(|call| {
            call.locals.iter().find_map(|local| find(&call.place.function.name, &local.name.spell(), &local.value))
        })
    }

    fn read(&mut self, position: usize) -> OldTask<'h> {
        let (heap, task) = (self.machine.heap(), self.machine.describe_task(self.ids[position]));
        self.reader.outline_functions(heap, &task);
        self.reader.read(heap, &task)
    }

    /// Adds what a task keeps alive to a search.
    fn add_holdings(&mut self, position: usize, search: &mut Search<'h>) -> Result<()> {
        let task = self.read(position);
        if let Awaiting::Event(awaited, _) | Awaiting::Task(awaited) = &task.awaiting {
            search.add(self.machine.heap().get(awaited))?;
        }
        let locals = task.calls.into_iter().flat_map(|call| call.locals).map(|local| local.value);
        let handles = [task.handle].into_iter().chain(task.racer).map(Value::Object);
        locals.chain(task.arguments).chain(handles).try_for_each(|value| search.add(value))
    }

    fn write_task(&mut self, encoder: &mut Encoder<'_, 'h>, position: usize) -> Result<()> {
        let (task, heap, out) = (self.read(position), self.machine.heap(), &mut encoder.out);
        out.begin_record()?;
        out.entry("handle", task.handle)?;
        out.optional_entry("racer", task.racer)?;
        out.optional_entry("dropped_out", matches!(task.awaiting, Awaiting::Nothing))?;
        if let Awaiting::Until(time) = task.awaiting {
            out.entry("until", time)?;
        }
        if let Awaiting::Event(awaited, _) | Awaiting::Task(awaited) = &task.awaiting {
            let awaited = Some(heap.object_in(awaited));
            out.optional_entry("object", awaited.filter(|awaited| !awaited.is_destroyed() && awaited.serial() != 0))?;
        }
        if let Awaiting::Event(_, event) | Awaiting::Emitted(event, _) = &task.awaiting {
            let callee = task.calls.last().and_then(|call| call.place.wait()).map(|wait| &wait.callee);
            out.optional_entry("event", if_renamed(Some(event), callee))?;
        }
        out.optional_entry("emitted", matches!(task.awaiting, Awaiting::Emitted(..)))?;
        if !task.arguments.is_empty() {
            encoder.out.key("arguments")?;
            encoder.list(&task.arguments, Encoder::any)?;
        }
        encoder.out.optional_entry("stalled", task.stalled.is_some())?;
        encoder.out.key("calls")?;
        encoder.list(task.calls, |encoder, call| self.write_call(encoder, call))?;
        encoder.out.end()
    }

    fn write_call(&mut self, encoder: &mut Encoder<'_, 'h>, call: OldCall<'h>) -> Result<()> {
        let OldCall { place, mut locals, .. } = call;
        let number = self.function_numbers.entry(Arc::as_ptr(&place.outline));
        let number = *number.or_insert_with(|| self.functions.insert_full(place.outline.clone()).0);
        encoder.out.begin_record()?;
        encoder.out.entry("function", number)?;
        match place.point {
            OutlinePoint::Await(number) => encoder.out.entry("await", number)?,
            OutlinePoint::Before(statement) => encoder.out.entry("failed_at", statement)?,
            OutlinePoint::EndOf(Some(statement)) => encoder.out.entry("failed_at_end_of", statement)?,
            OutlinePoint::EndOf(None) => encoder.out.entry("failed_at_end", true)?,
        }
        let origin = place.closure.as_ref().map(|origin| encoder.tables.closures.origin_number(origin));
        encoder.out.optional_entry("origin", origin)?;
        let (now, then) = (&place.function, &place.outline.function);
        outlines::write_owner(&mut encoder.out, if_renamed(now.owner.as_ref(), then.owner.as_ref()))?;
        encoder.out.optional_entry("name", if_renamed(Some(&now.identifier), Some(&then.identifier)))?;
        // By name, since the order that they come in depends on which of them are parked.
        locals.sort_by_cached_key(|local| local.name.spell());
        encoder.out.optional_key("locals")?;
        encoder.out.begin_record()?;
        for local in &locals {
            encoder.out.key(&local.name.spell())?;
            encoder.any(&local.value)?;
        }
        encoder.out.end()?;
        encoder.out.end()
    }
}

/// A name is written only if it is not the one in the function's outline.
fn if_renamed<'n, N: PartialEq>(now: Option<&'n N>, then: Option<&N>) -> Option<&'n N> {
    if now == then { None } else { now }
}

fn read_name(record: Json<'_>, key: &str) -> Result<Option<Name>> {
    record.get_or_default(key, |json| json::name(json).map(Some))
}

/// Where a call is in its function.
fn read_point(call: Json<'_>, outline: &Outline) -> Result<OutlinePoint> {
    let statement = |number: Json<'_>| position(number, outline.statements.len());
    let point = if call.find("failed_at").is_some() {
        OutlinePoint::Before(call.get("failed_at", statement)?)
    } else if call.find("failed_at_end_of").is_some() {
        OutlinePoint::EndOf(Some(call.get("failed_at_end_of", statement)?))
    } else if call.get_or_default("failed_at_end", Json::bool)? {
        OutlinePoint::EndOf(None)
    } else {
        return Ok(OutlinePoint::Await(call.get("await", |number| position(number, outline.awaits.len()))?));
    };
    match point {
        _ if !outline.has_blocks => Err(damaged("a call cannot have failed in a function of a version 1 save")),
        OutlinePoint::EndOf(Some(statement)) if !outline.statements[statement].kind.has_block() => {
            Err(damaged("a call has failed at the end of a statement that has no block"))
        }
        _ => Ok(point),
    }
}

impl SavedFunctions {
    pub fn read(document: Json<'_>) -> Result<Self> {
        let outline = |json| outlines::read(json).map(Arc::new);
        let outlines = document.get_or_default("async_functions", |list| list.list()?.map(outline).collect())?;
        Ok(Self { outlines, origins: read_origins(document)? })
    }

    /// Each place that a call of some task waits at, once.
    pub fn distinct_places(&self, document: Json<'_>) -> Result<Vec<AwaitSite>> {
        document.get_or_default("tasks", |tasks| {
            let (mut places, mut seen) = (Vec::new(), HashSet::new());
            for task in tasks.list()? {
                for place in self.places(task)? {
                    let origin = place.closure.as_ref().map(Arc::as_ptr);
                    if seen.insert((Arc::as_ptr(&place.outline), place.point, place.function.clone(), origin)) {
                        places.push(place);
                    }
                }
            }
            Ok(places)
        })
    }

    /// Where the calls of a task wait.
    fn places(&self, task: Json<'_>) -> Result<Vec<AwaitSite>> {
        let place = |call: Json<'_>| {
            let outline = self.outlines[call.get("function", |number| position(number, self.outlines.len()))?].clone();
            let point = read_point(call, &outline)?;
            let (mut site, then) = (AwaitSite::new(outline.clone(), point), &outline.function);
            let (owner, name) = (outlines::owner(call)?, read_name(call, "name")?);
            if owner.is_some() || name.is_some() {
                let owner = then.owner.as_ref().map(|then| owner.as_ref().unwrap_or(then));
                site.function = Symbol::function(owner, name.unwrap_or_else(|| then.identifier.clone()));
            }
            let origin = |number| Ok(Some(self.origins[position(number, self.origins.len())?].clone()));
            site.closure = call.get_or_default("origin", origin)?;
            Ok(site)
        };
        let places = task.get("calls", |calls| calls.list()?.map(place).collect::<Result<Vec<_>>>())?;
        let awaits_call = |place: &AwaitSite| place.wait().is_some_and(|wait| wait.kind == AwaitKind::Call);
        let has_dropped_out = task.get_or_default("dropped_out", Json::bool)?;
        match places.split_last() {
            Some((_, [])) if has_dropped_out && task.find("racer").is_some() => Ok(places),
            _ if has_dropped_out => Err(damaged("only an arm of a race can have dropped out, and it has one call")),
            Some((innermost, callers)) if !awaits_call(innermost) && callers.iter().all(awaits_call) => Ok(places),
            _ => Err(damaged("each call of a task but the last must await a call")),
        }
    }
}

impl<'h> Decoder<'_, 'h> {
    /// Reads a task, once the objects and containers exist. `handles` has those of the tasks before it.
    pub(super) fn task(
        &mut self,
        record: Json<'_>,
        functions: &SavedFunctions,
        handles: &mut CellSet,
    ) -> Result<OldTask<'h>> {
        let (heap, places) = (self.heap, functions.places(record)?);
        let handle = record.get("handle", |id| {
            let handle = self.object(id)?;
            let is_own = handle.class().def.symbol == Symbol::task() && handles.insert(handle.word())?;
            if is_own { Ok(handle) } else { Err(id.unexpected("the id of a `Task` that no other task has")) }
        })?;
        let innermost = places.last().expect("a task has a call").wait();
        let awaited = |id: Json<'_>| Ok(heap.root(&Value::Object(self.object(id)?))?);
        let event = read_name(record, "event")?.or_else(|| Some(innermost?.callee.clone())).unwrap_or_default();
        let awaiting = match innermost.map(|wait| wait.kind) {
            _ if record.get_or_default("dropped_out", Json::bool)? => Awaiting::Nothing,
            // A call that has failed has a time only between a reload and the next frame.
            None if record.find("until").is_none() => Awaiting::Reload,
            Some(AwaitKind::Race) => Awaiting::Race,
            Some(AwaitKind::Event) if record.get_or_default("emitted", Json::bool)? => {
                Awaiting::Emitted(event, Vec::new())
            }
            Some(AwaitKind::Event) => Awaiting::Event(record.get("object", awaited)?, event),
            // The handle that it awaits was destroyed, and any destroyed one will do in its place.
            Some(AwaitKind::Task) if record.find("object").is_none() => {
                let gone = self.migration.create(handle.class().id, handle.serial())?;
                gone.destroy();
                Awaiting::Task(heap.root(&Value::Object(gone))?)
            }
            Some(AwaitKind::Task) => Awaiting::Task(record.get("object", awaited)?),
            _ => Awaiting::Until(record.get("until", |time| {
                Some(time.float()?).filter(|time| !time.is_nan()).ok_or_else(|| time.unexpected("a time"))
            })?),
        };
        let racer = record.get_or_default("racer", |id| self.object(id).map(Some))?;
        let mut value = |json: Json<'_>| self.value(json, TypeId::ANY);
        let arguments = match awaiting {
            Awaiting::Emitted(..) => record.get_or_default("arguments", |all| all.list()?.map(&mut value).collect())?,
            _ => Vec::new(),
        };
        let mut calls = Vec::new();
        for (call, place) in record.get("calls", Json::list)?.zip(places) {
            let local = |(name, json): (&str, Json<'_>)| {
                let value = value(json).within(format_args!("`{name}`"))?;
                Ok(OldLocal { name: LocalName::parse(name), value, is_parked: false })
            };
            let locals = call.get_or_default("locals", Json::record)?.map(local).collect::<Result<_>>()?;
            calls.push(OldCall { place, locals, installed: None });
        }
        let stalled = record.get_or_default("stalled", Json::bool)?.then(Arc::default);
        Ok(OldTask { handle, awaiting, arguments, racer, calls, stalled })
    }
}
