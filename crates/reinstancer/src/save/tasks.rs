//! The part of a save that holds waiting tasks. Each call is saved where it last ran. Whether a task fits the running
//! program is left to the rules of a reload, which stall it if it does not.

use std::borrow::Cow;
use std::sync::Arc;

use bpvm_bytecode::{AwaitKind, Name, Outline, Symbol};
use bpvm_object::{Heap, Migration, Object, TypeId, Value};
use bpvm_vm::{Awaiting, Place};
use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use indexmap::IndexSet;

use super::decode::Decoder;
use super::json::Json;
use super::outlines::{self, position};
use super::reach::Reached;
use super::{Result, damaged};
use crate::tasks::{OldCall, OldLocal, OldTask};

/// Finds all that the roots and the tasks reach, and leaves out the tasks that nothing could resume after a restore.
///
/// A task that awaits an event counts only once its handle or the event's object has been reached.
pub fn reach<'h>(
    heap: &'h Heap,
    roots: impl Iterator<Item = Value<'h>>,
    tasks: &mut Vec<OldTask<'h>>,
) -> Result<Reached<'h>> {
    let mut is_kept = vec![true; tasks.len()];
    let mut kept_by: HashMap<u64, Vec<usize>> = HashMap::new();
    let mut roots = Vec::from_iter(roots);
    for (position, task) in tasks.iter().enumerate() {
        if let (Awaiting::Event(owner, _), None) = (&task.awaiting, &task.stalled) {
            is_kept[position] = false;
            for object in [heap.object_in(owner), task.handle] {
                kept_by.entry(object.word()).or_default().push(position);
            }
        } else {
            roots.extend(held(heap, task));
        }
    }
    let reached = Reached::from(heap, roots.into_iter(), |object| {
        let listeners = kept_by.get(&object.word()).into_iter().flatten();
        let found = listeners.filter(|&&position| !std::mem::replace(&mut is_kept[position], true));
        found.flat_map(|&position| held(heap, &tasks[position])).collect()
    })?;
    let mut is_kept = is_kept.into_iter();
    tasks.retain(|_| is_kept.next() == Some(true));
    Ok(reached)
}

/// What a task keeps alive.
fn held<'h>(heap: &'h Heap, task: &OldTask<'h>) -> impl Iterator<Item = Value<'h>> {
    let awaited = match &task.awaiting {
        Awaiting::Event(awaited, _) | Awaiting::Task(awaited) => Some(heap.get(awaited)),
        Awaiting::Until(_) | Awaiting::Emitted(..) => None,
    };
    let locals = task.calls.iter().flat_map(|call| &call.locals).map(|local| local.value.clone());
    locals.chain(task.argument.clone()).chain(awaited).chain([Value::Object(task.handle)])
}

/// Writes the list of functions and the list of tasks. `encode` writes a value as an `any`.
pub fn write<'h>(
    heap: &'h Heap,
    tasks: &[OldTask<'h>],
    mut encode: impl FnMut(&Value<'h>) -> Result<Json<'h>>,
) -> Result<[Json<'h>; 2]> {
    let mut functions = IndexSet::<&Outline, DefaultHashBuilder>::default();
    let mut numbers = HashMap::new();
    let id = |object: Object<'_>| Json::of_int(object.serial() as i64);
    let mut records = Vec::new();
    for task in tasks {
        let mut calls = Vec::new();
        for OldCall { place, locals, .. } in &task.calls {
            let number =
                numbers.entry(Arc::as_ptr(&place.outline)).or_insert_with(|| functions.insert_full(&place.outline).0);
            // By name, since the order that they come in depends on which of them are parked.
            let mut locals: Vec<_> = locals.iter().collect();
            locals.sort_unstable_by_key(|local| &local.name);
            let locals = locals.iter().map(|local| Ok((Cow::from(local.name.to_string()), encode(&local.value)?)));
            let (function, point) = (Json::Int(*number as i64), Json::Int(place.point as i64));
            calls.push(Json::sparse([
                ("function", function),
                ("await", point),
                ("owner", if_renamed(place.owner.as_ref(), place.outline.owner.as_ref())),
                ("name", if_renamed(Some(&place.name), Some(&place.outline.name))),
                ("locals", locals.collect::<Result<_>>()?),
            ]));
        }
        let (until, awaited) = match &task.awaiting {
            Awaiting::Until(time) => (Json::of_float(*time), None),
            Awaiting::Event(awaited, _) | Awaiting::Task(awaited) => (Json::Null, Some(heap.object_in(awaited))),
            Awaiting::Emitted(..) => (Json::Null, None),
        };
        let event = match &task.awaiting {
            Awaiting::Event(_, event) | Awaiting::Emitted(event, _) => Some(event),
            Awaiting::Until(_) | Awaiting::Task(_) => None,
        };
        let callee = task.calls.last().map(|call| &call.place.outline.awaits[call.place.point].callee);
        records.push(Json::sparse([
            ("handle", id(task.handle)),
            ("until", until),
            (
                "object",
                awaited.filter(|awaited| !awaited.is_destroyed() && awaited.serial() != 0).map_or(Json::Null, id),
            ),
            ("event", if_renamed(event, callee)),
            ("emitted", Json::Bool(matches!(task.awaiting, Awaiting::Emitted(..)))),
            ("arguments", task.argument.iter().map(&mut encode).collect::<Result<_>>()?),
            ("stalled", Json::Bool(task.stalled.is_some())),
            ("calls", calls.into_iter().collect()),
        ]));
    }
    Ok([functions.into_iter().map(outlines::write).collect(), records.into_iter().collect()])
}

/// A name is written only if it is not the one in the function's outline.
fn if_renamed<'h>(now: Option<&Name>, then: Option<&Name>) -> Json<'h> {
    now.filter(|_| now != then).map_or(Json::Null, |name| Json::text(name.to_string()))
}

fn read_name(record: &Json<'_>, key: &str) -> Result<Option<Name>> {
    record.get_or_default(key, |name| Ok(Some(name.str()?.into())))
}

/// Where the calls of each task wait.
pub fn read_places(document: &Json<'_>) -> Result<Vec<Vec<Place>>> {
    let outlines: Vec<_> =
        document.get_or_default("async_functions", |list| list.list()?.iter().map(outlines::read).collect())?;
    let place = |call: &Json<'_>| {
        let outline = outlines[call.get("function", |number| position(number, outlines.len()))?].clone();
        let point = call.get("await", |number| position(number, outline.awaits.len()))?;
        let (owner, name) = (read_name(call, "owner")?, read_name(call, "name")?);
        let owner = outline.owner.clone().map(|then| owner.unwrap_or(then));
        Ok(Place { owner, name: name.unwrap_or_else(|| outline.name.clone()), point, outline })
    };
    let places = |task: &Json<'_>| {
        let places = task.get("calls", |calls| calls.list()?.iter().map(place).collect::<Result<Vec<_>>>())?;
        let awaits_call = |place: &Place| place.outline.awaits[place.point].kind == AwaitKind::Call;
        match places.split_last() {
            Some((innermost, callers)) if !awaits_call(innermost) && callers.iter().all(awaits_call) => Ok(places),
            _ => Err(damaged("each call of a task but the last must await a call")),
        }
    };
    document.get_or_default("tasks", |tasks| tasks.list()?.iter().map(places).collect())
}

/// Reads the tasks, once the objects and containers exist.
pub fn read<'h>(
    document: &Json<'_>,
    places: &[Vec<Place>],
    decoder: &mut Decoder<'_, 'h>,
    migration: &Migration<'h>,
) -> Result<Vec<OldTask<'h>>> {
    let (heap, mut handles) = (migration.heap(), HashSet::new());
    let mut task = |(record, places): (&Json<'_>, &Vec<Place>)| {
        let handle = record.get("handle", |id| {
            let handle = decoder.object(id)?;
            let is_own = handle.class().def.symbol == Symbol::task() && handles.insert(handle.word());
            if is_own { Ok(handle) } else { Err(id.unexpected("the id of a `Task` that no other task has")) }
        })?;
        let innermost = places.last().map(|place| &place.outline.awaits[place.point]).expect("a task has a call");
        let awaited = |id: &Json<'_>| Ok(heap.root(&Value::Object(decoder.object(id)?))?);
        let event = read_name(record, "event")?.unwrap_or_else(|| innermost.callee.clone());
        let awaiting = match innermost.kind {
            AwaitKind::Event if record.get_or_default("emitted", Json::bool)? => Awaiting::Emitted(event, None),
            AwaitKind::Event => Awaiting::Event(record.get("object", awaited)?, event),
            // Any object that stands for no task will do for a task that is gone.
            AwaitKind::Task if record.find("object").is_none() => {
                Awaiting::Task(heap.root(&Value::Object(heap.globals()))?)
            }
            AwaitKind::Task => Awaiting::Task(record.get("object", awaited)?),
            _ => Awaiting::Until(record.get("until", |time| {
                Some(time.float()?).filter(|time| !time.is_nan()).ok_or_else(|| time.unexpected("a time"))
            })?),
        };
        let mut value = |json: &Json<'_>| migration.loosely(|| decoder.value(migration, json, TypeId::ANY));
        let argument = match awaiting {
            Awaiting::Emitted(..) => {
                record.get_or_default("arguments", |all| all.list()?.first().map(&mut value).transpose())?
            }
            _ => None,
        };
        let mut calls = Vec::new();
        for (call, place) in record.get("calls", Json::list)?.iter().zip(places) {
            let local = |(name, json): &(Cow<'_, str>, Json<'_>)| {
                let value = value(json).map_err(|error| error.within(format_args!("`{name}`")))?;
                Ok(OldLocal { name: Name::from(&**name), value, is_parked: false })
            };
            let locals = call.get_or_default("locals", Json::record)?.iter().map(local).collect::<Result<_>>()?;
            calls.push(OldCall { place: place.clone(), locals, installed: None });
        }
        Ok(OldTask {
            handle,
            awaiting,
            argument,
            calls,
            stalled: record.get_or_default("stalled", Json::bool)?.then(Arc::default),
        })
    };
    document.get_or_default("tasks", |tasks| tasks.list()?.iter().zip(places).map(&mut task).collect())
}
