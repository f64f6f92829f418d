//! The part of a save that holds waiting tasks, and the outlines of the functions that they wait in. Whether a task fits
//! the running program is left to the rules of a reload, which stall it if it does not.

use std::borrow::Cow;
use std::sync::Arc;

use bpvm_bytecode::{AwaitKind, AwaitOutline, Name, Outline, Symbol};
use bpvm_object::{Heap, Migration, Object, TypeId, Value};
use bpvm_vm::{Awaiting, Place};
use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use indexmap::IndexSet;

use super::decode::Decoder;
use super::json::Json;
use super::{Result, damaged};
use crate::tasks::{OldCall, OldTask};

const KINDS: [(AwaitKind, &str); 4] =
    [(AwaitKind::Delay, "delay"), (AwaitKind::Task, "task"), (AwaitKind::Event, "event"), (AwaitKind::Call, "call")];

/// What a task keeps alive.
pub fn held<'h>(heap: &'h Heap, task: &OldTask<'h>) -> impl Iterator<Item = Value<'h>> {
    let awaited = match &task.awaiting {
        Awaiting::Event(awaited, _) | Awaiting::Task(awaited) => Some(heap.get(awaited)),
        Awaiting::Until(_) => None,
    };
    // Those of a stalled task are reached through its handle.
    let locals = task.calls.iter().filter(|_| task.stalled.is_none()).flat_map(|call| &call.locals);
    locals.map(|(_, value)| value.clone()).chain(awaited).chain([Value::Object(task.handle)])
}

/// Writes the list of functions and the list of tasks. `encode` writes a value as an `any`.
pub fn write<'h>(
    heap: &'h Heap,
    tasks: &[OldTask<'h>],
    mut encode: impl FnMut(&Value<'h>) -> Result<Json<'h>>,
) -> Result<[Json<'h>; 2]> {
    let mut outlines = IndexSet::<&Outline, DefaultHashBuilder>::default();
    let mut numbers = HashMap::new();
    let id = |object: Object<'_>| Json::of_int(object.serial() as i64);
    let mut records = Vec::new();
    for task in tasks {
        let mut calls = Vec::new();
        for OldCall { place, locals } in &task.calls {
            let number =
                numbers.entry(Arc::as_ptr(&place.outline)).or_insert_with(|| outlines.insert_full(&place.outline).0);
            let locals = locals.iter().map(|(name, value)| Ok((Cow::from(name.to_string()), encode(value)?)));
            let (function, point) = (Json::Int(*number as i64), Json::Int(place.point as i64));
            calls.push(Json::sparse([
                ("function", function),
                ("await", point),
                ("locals", locals.collect::<Result<_>>()?),
            ]));
        }
        let (until, awaited) = match &task.awaiting {
            Awaiting::Until(time) => (Json::of_float(*time), None),
            Awaiting::Event(awaited, _) | Awaiting::Task(awaited) => (Json::Null, Some(heap.object_in(awaited))),
        };
        records.push(Json::sparse([
            ("handle", id(task.handle)),
            ("until", until),
            (
                "object",
                awaited.filter(|awaited| !awaited.is_destroyed() && awaited.serial() != 0).map_or(Json::Null, id),
            ),
            ("stalled", Json::Bool(task.stalled.is_some())),
            ("calls", calls.into_iter().collect()),
        ]));
    }
    Ok([outlines.into_iter().map(write_outline).collect(), records.into_iter().collect()])
}

/// Where the calls of each task wait.
pub fn read_places(document: &Json<'_>) -> Result<Vec<Vec<Place>>> {
    let outlines: Vec<_> =
        document.get_or_default("async_functions", |list| list.list()?.iter().map(read_outline).collect())?;
    let place = |call: &Json<'_>| {
        let outline = outlines[call.get("function", |number| position(number, outlines.len()))?].clone();
        Ok(Place { point: call.get("await", |number| position(number, outline.awaits.len()))?, outline })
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
        let awaiting = match innermost.kind {
            AwaitKind::Event => Awaiting::Event(record.get("object", awaited)?, innermost.callee.clone()),
            // Any object that stands for no task will do for a task that is gone.
            AwaitKind::Task if record.find("object").is_none() => {
                Awaiting::Task(heap.root(&Value::Object(heap.globals()))?)
            }
            AwaitKind::Task => Awaiting::Task(record.get("object", awaited)?),
            _ => Awaiting::Until(record.get("until", |time| {
                Some(time.float()?).filter(|time| !time.is_nan()).ok_or_else(|| time.unexpected("a time"))
            })?),
        };
        let mut calls = Vec::new();
        for (call, place) in record.get("calls", Json::list)?.iter().zip(places) {
            let local = |(name, json): &(Cow<'_, str>, Json<'_>)| {
                let value = migration.loosely(|| decoder.value(migration, json, TypeId::ANY));
                Ok((Name::from(&**name), value.map_err(|error| error.within(format_args!("`{name}`")))?))
            };
            let locals = call.get_or_default("locals", Json::record)?.iter().map(local).collect::<Result<_>>()?;
            calls.push(OldCall { place: place.clone(), locals });
        }
        Ok(OldTask {
            handle,
            awaiting,
            calls,
            stalled: record.get_or_default("stalled", Json::bool)?.then(Arc::default),
        })
    };
    document.get_or_default("tasks", |tasks| tasks.list()?.iter().zip(places).map(&mut task).collect())
}

fn write_outline<'h>(outline: &Outline) -> Json<'h> {
    let text = |text: &str| if text.is_empty() { Json::Null } else { Json::text(text.to_owned()) };
    let awaits = outline.awaits.iter().map(|point| {
        let kind = KINDS.iter().find(|(kind, _)| *kind == point.kind).map_or("", |(_, word)| word);
        Json::sparse([
            ("statement", Json::Int(point.statement as i64)),
            ("text", text(&point.text)),
            ("kind", text(kind)),
            ("callee", text(&point.callee)),
        ])
    });
    Json::sparse([
        ("owner", text(outline.owner.as_deref().unwrap_or_default())),
        ("name", text(&outline.name)),
        ("statements", outline.statements.iter().map(|statement| Json::text(statement.clone())).collect()),
        ("awaits", awaits.collect()),
    ])
}

fn read_outline(json: &Json<'_>) -> Result<Arc<Outline>> {
    let name = |json: &Json<'_>| json.str().map(Name::from);
    let statements: Vec<String> =
        json.get("statements", |list| list.list()?.iter().map(|text| text.str().map(Into::into)).collect())?;
    let point = |json: &Json<'_>| {
        let kind = json.get("kind", |word| {
            let kind = KINDS.iter().find(|(_, known)| word.str().is_ok_and(|word| word == *known));
            kind.map(|(kind, _)| *kind).ok_or_else(|| word.unexpected("a kind of await"))
        })?;
        let statement = json.get("statement", |number| position(number, statements.len()))?;
        Ok(AwaitOutline {
            statement,
            text: json.get("text", Json::str)?.into(),
            kind,
            callee: json.get_or_default("callee", name)?,
        })
    };
    let awaits = json.get("awaits", |list| list.list()?.iter().map(point).collect())?;
    let owner = json.get_or_default("owner", |owner| name(owner).map(Some))?;
    Ok(Arc::new(Outline { owner, name: json.get("name", name)?, statements, awaits }))
}

fn position(json: &Json<'_>, len: usize) -> Result<usize> {
    let position = usize::try_from(json.int()?).ok().filter(|&position| position < len);
    position.ok_or_else(|| json.unexpected(&format!("a position in a list of {len}")))
}
