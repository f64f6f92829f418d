//! Carries waiting tasks to a new program.
//!
//! A live task, a stalled one and a saved one are all first read into one form that no program owns: where each call
//! waits, as text, and its locals by name. From there each is either rebuilt for the new program or stalled. A stalled
//! task's locals are parked with its handle, so they keep their old types and follow renames like any parked value.

mod landing;
mod locals;
mod matching;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use bpvm_bytecode::{Name, Outline, Role, Symbol, Type};
use bpvm_object::{Array, ClassId, Fault, Heap, Kind, Object, Parked, ParkedValue, StructValue, TypeId, Value};
use bpvm_vm::{Awaiting, Calls, Place, Stall, TaskList, WaitingCall, WaitingTask};
use hashbrown::HashMap;
pub(crate) use landing::Landings;
use landing::{Arrival, Landing, Local};

use crate::Effect;
use crate::baggage::Baggage;
use crate::carry::Carrier;

/// The tasks of a machine, with their places as text.
pub(crate) struct Listed {
    list: TaskList,
    /// By task, outermost first.
    pub places: Vec<Vec<Place>>,
}

/// A task in the terms of no program.
pub(crate) struct OldTask<'h> {
    pub handle: Object<'h>,
    pub awaiting: Awaiting,
    /// Outermost first, and never empty.
    pub calls: Vec<OldCall<'h>>,
    /// Why it is stalled, if it is. A save does not say.
    pub stalled: Option<Arc<str>>,
}

pub(crate) struct OldCall<'h> {
    pub place: Place,
    pub locals: Vec<(Name, Value<'h>)>,
}

/// A call as it is going to be.
struct NewCall<'l, 'h> {
    landing: &'l Landing,
    arrival: &'l Arrival,
    record: StructValue<'h>,
    unknown: Vec<Name>,
    losses: Vec<Effect>,
    hint: Option<String>,
}

enum Failure {
    /// The position of a call, and what is wrong with it.
    Stall(usize, String),
    Fault(Fault),
}

impl Listed {
    pub fn new(machine: &bpvm_vm::Machine) -> Self {
        let (list, schema) = (machine.list_tasks(), machine.heap().schema());
        let mut outlines = HashMap::new();
        let mut place = |call: &WaitingCall| {
            let outline = || Arc::new(Outline::of(schema.function(call.function), &schema.program().sources));
            Place { outline: outlines.entry(call.function).or_insert_with(outline).clone(), point: call.point }
        };
        let places = list.tasks.iter().map(|task| match &task.calls {
            Calls::Live(calls) => calls.iter().map(&mut place).collect(),
            Calls::Stalled(stall) => stall.places.clone(),
        });
        Self { places: places.collect(), list }
    }

    pub fn read<'h>(&self, heap: &'h Heap) -> impl Iterator<Item = OldTask<'h>> {
        self.list.tasks.iter().zip(&self.places).map(move |(task, places)| {
            let handle = heap.object_in(&task.handle);
            let mut calls: Vec<_> =
                places.iter().map(|place| OldCall { place: place.clone(), locals: Vec::new() }).collect();
            let stalled = match &task.calls {
                Calls::Live(live) => {
                    calls
                        .iter_mut()
                        .zip(live)
                        .for_each(|(call, live)| call.locals = live.locals(heap, &self.list.records));
                    None
                }
                Calls::Stalled(stall) => {
                    for parked in handle.parked().values {
                        let (depth, name) = parked.name.split_once('/').expect("only a stall parks values with a task");
                        calls[depth.parse::<usize>().expect("it wrote a number")]
                            .locals
                            .push((name.into(), parked.value));
                    }
                    Some(stall.reason.clone())
                }
            };
            OldTask { handle, awaiting: task.awaiting.clone(), calls, stalled }
        })
    }
}

impl<'h> Carrier<'_, 'h> {
    /// [`Carrier::carry_tasks`] for a reload. The old records are emptied, since no rule converts them.
    pub fn migrate_tasks(&mut self, old: &Listed, landings: &Landings) -> Result<(TaskList, BTreeSet<String>), Fault> {
        let heap = self.converter.heap;
        let records = heap.get(&old.list.records);
        self.converter.replace_contents(&records, &heap.blank(records.own_type().expect("it is an array"))?);
        self.carry_tasks(old.read(heap), landings)
    }

    /// Gives the tasks for the new program, and a hint for each reason that some have stalled or lost a local.
    pub fn carry_tasks(
        &mut self,
        tasks: impl Iterator<Item = OldTask<'h>>,
        landings: &Landings,
    ) -> Result<(TaskList, BTreeSet<String>), Fault> {
        let heap = self.converter.heap;
        let records = Array::new(heap, heap.find_type(&Type::array(Type::Any)).expect("the machine has records"), 0)?;
        let (mut carried, mut hints) = (Vec::new(), BTreeSet::new());
        for mut task in tasks {
            task.calls.iter_mut().try_for_each(|call| locals::rewind_loops(&mut self.converter, &mut call.locals))?;
            let (awaiting, calls) = match self.land(&task, landings) {
                Ok((awaiting, mut calls)) => {
                    hints.extend(calls.iter_mut().filter_map(|call| call.hint.take()));
                    (awaiting, Calls::Live(self.resume(&task, calls, records)?))
                }
                Err(Failure::Stall(call, problem)) => {
                    let function = task.calls[call].place.outline.qualified_name();
                    let reason = format!("`{function}` {problem}");
                    if task.stalled.as_deref() != Some(&reason) {
                        let subject = self.tally.subject(function);
                        self.tally.add(subject, Effect::Stalled, 1);
                        hints.insert(format!("{reason}; a stalled task goes on once a reload makes it fit again"));
                    }
                    (task.awaiting.clone(), Calls::Stalled(self.stall(&task, reason.into())?))
                }
                Err(Failure::Fault(fault)) => return Err(fault),
            };
            carried.push(WaitingTask { handle: heap.root(&Value::Object(task.handle))?, awaiting, calls });
        }
        Ok((TaskList { records: heap.root(&Value::Array(records))?, tasks: carried }, hints))
    }

    fn land<'l>(
        &mut self,
        task: &OldTask<'h>,
        landings: &'l Landings,
    ) -> Result<(Awaiting, Vec<NewCall<'l, 'h>>), Failure> {
        let heap = self.converter.heap;
        let mut calls: Vec<NewCall> = Vec::new();
        for (depth, old) in task.calls.iter().enumerate() {
            calls.push(self.land_call(old, landings).map_err(|failure| failure.in_call(depth))?);
            if let [.., caller, callee] = &calls[..] {
                check_result(heap, callee.landing.result, caller.arrival, depth - 1)?;
            }
        }
        let Awaiting::Event(owner, _) = &task.awaiting else { return Ok((task.awaiting.clone(), calls)) };
        let (depth, arrival) = (calls.len() - 1, calls[calls.len() - 1].arrival);
        let class = heap.hierarchy().class(heap.upcoming_class(heap.object_in(owner)));
        let event = class.structure().find_property(&arrival.callee).filter(|property| property.def.flags.event);
        let missing = || {
            Failure::Stall(depth, format!("awaits `{}`, which `{}` no longer has", arrival.callee, class.def.symbol))
        };
        let handler = heap.type_info(event.ok_or_else(missing)?.ty).parts()[0];
        check_result(heap, heap.type_info(handler).parts().first().copied(), arrival, depth)?;
        Ok((Awaiting::Event(owner.clone(), arrival.callee.clone()), calls))
    }

    fn land_call<'l>(&mut self, old: &OldCall<'h>, landings: &'l Landings) -> Result<NewCall<'l, 'h>, Failure> {
        let heap = self.converter.heap;
        let landing = self.choose(old, landings.of(&old.place)).ok_or_else(|| match old.place.outline.owner {
            Some(_) => stall("is no longer an `async` method of its `self`".into()),
            None => stall("is no longer an `async fn`".into()),
        })?;
        let text = &old.place.outline.awaits[old.place.point].text;
        let arrival = landing.arrival.as_ref().ok_or_else(|| stall(format!("has no match for `{text}`")))?;
        let by_name: HashMap<&Name, &Value<'h>> = old.locals.iter().map(|(name, value)| (name, value)).collect();
        let (mut values, mut unknown, mut losses) = (Vec::new(), Vec::new(), Vec::new());
        for (local, old_name) in arrival.locals.iter().zip(locals::old_names(&arrival.locals, &old.locals)) {
            let before = old_name.and_then(|name| by_name.get(&name).copied());
            let value = self.local_value(local, before)?;
            losses.append(&mut self.converter.losses);
            values.push(match (value, before) {
                (Some(value), _) => value,
                (None, _) if !local.is_needed => {
                    unknown.push(local.name.clone());
                    heap.blank(local.ty)?
                }
                (None, Some(before)) => {
                    let (found, needed) = (heap.type_name_of(before), heap.describe(local.ty));
                    return Err(stall(format!("needs {} as `{needed}`, but it holds `{found}`", spell(&local.name))));
                }
                (None, None) => return Err(stall(format!("needs {}, which has no value", spell(&local.name)))),
            });
        }
        let hint =
            landing.edited.as_ref().and_then(|function| locals::hint_at_rename(function, &arrival.locals, &old.locals));
        Ok(NewCall { landing, arrival, record: StructValue::new(heap, arrival.record, values)?, unknown, losses, hint })
    }

    /// The function that a call goes on in: the one that its class has now, or else the one that its `self` has.
    fn choose<'l>(&self, old: &OldCall<'h>, landings: &'l [Landing]) -> Option<&'l Landing> {
        let (heap, schema) = (self.converter.heap, self.converter.heap.hierarchy());
        let taking = |receiver: Option<TypeId>| landings.iter().find(|landing| landing.receiver == receiver);
        let Some(owner) = &old.place.outline.owner else { return taking(None) };
        let own = match old.locals.iter().find(|(name, _)| &**name == "self")?.1 {
            Value::Struct(ref own) => return taking(Some(self.converter.translation.successor(own.ty())?)),
            Value::Object(own) if !own.is_destroyed() => schema.class(heap.upcoming_class(own)),
            _ => return None,
        };
        let nearest = |class: ClassId| {
            let is_of = |landing: &Landing, class| {
                landing.receiver.is_some_and(|ty| heap.type_info(ty).kind == Kind::Object(class))
            };
            schema.chain(class).find_map(|class| landings.iter().find(|landing| is_of(landing, class.id)))
        };
        let declarer = schema.class_id(self.plan.successor(&Symbol::script(owner.clone())));
        declarer.filter(|&class| own.is_child_of(schema.class(class))).and_then(nearest).or_else(|| nearest(own.id))
    }

    fn local_value(&mut self, local: &Local, old: Option<&Value<'h>>) -> Result<Option<Value<'h>>, Fault> {
        let heap = self.converter.heap;
        let initializer = local.initializer.as_ref().map(|value| heap.get(value));
        // A loop over a constant goes on in its new value.
        let stays = |old: &&Value<'h>| {
            local.role != Role::Source || initializer.as_ref().is_none_or(|new| self.converter.matches(old, new))
        };
        let Some(old) = old.filter(stays) else { return initializer.map(|value| heap.deep_copy(value)).transpose() };
        let converted = self.converter.convert(old, local.ty)?;
        if converted.is_none() && matches!(old, Value::Function(_)) && heap.fits(&Value::None, local.ty) {
            self.converter.losses.push(Effect::Cleared);
            return Ok(Some(Value::None));
        }
        Ok(converted)
    }

    fn resume(
        &mut self,
        task: &OldTask<'h>,
        calls: Vec<NewCall<'_, 'h>>,
        records: Array<'h>,
    ) -> Result<Vec<WaitingCall>, Fault> {
        let name = |call: &NewCall| self.converter.heap.hierarchy().function(call.landing.function).qualified_name();
        let edited = calls.iter().rev().find_map(|call| call.landing.edited.clone());
        if task.stalled.is_some() || edited.is_some() {
            let subject = self.tally.subject(edited.unwrap_or_else(|| name(&calls[calls.len() - 1])));
            self.tally.add(subject, if task.stalled.is_some() { Effect::Revived } else { Effect::Resumed }, 1);
        }
        if task.stalled.is_some() {
            self.converter.migration.set_parked(task.handle, Parked::default())?;
        }
        let mut waiting = Vec::new();
        for NewCall { landing, arrival, record, unknown, losses, .. } in calls {
            if !losses.is_empty() {
                let subject =
                    self.tally.subject(self.converter.heap.hierarchy().function(landing.function).qualified_name());
                self.tally.add_all(subject, losses);
            }
            waiting.push(WaitingCall {
                function: landing.function,
                point: arrival.point,
                record: records.len(),
                unknown,
            });
            records.push(&Value::Struct(record))?;
        }
        Ok(waiting)
    }

    fn stall(&mut self, task: &OldTask<'h>, reason: Arc<str>) -> Result<Stall, Fault> {
        let (mut parked, mut objects) = (Parked::default(), Vec::new());
        for (depth, call) in task.calls.iter().enumerate() {
            for (name, value) in &call.locals {
                if &**name == "self" && matches!(value, Value::Object(_)) {
                    objects.push(self.converter.heap.root(value)?);
                }
                let name = format!("{depth}/{name}").into();
                parked.values.push(ParkedValue { name, pins: Vec::new(), value: value.clone(), readable: Value::None });
            }
        }
        if let Awaiting::Event(owner, _) = &task.awaiting {
            objects.push(owner.clone());
        }
        let mut baggage = Baggage::new(Cow::Borrowed(&[]), parked);
        baggage.is_parked_changed = true;
        self.converter.losses.clear();
        self.refresh_parked(&mut baggage)?;
        self.finish(task.handle, baggage)?;
        Ok(Stall { places: task.calls.iter().map(|call| call.place.clone()).collect(), objects, reason })
    }
}

impl Failure {
    fn in_call(self, depth: usize) -> Self {
        if let Self::Stall(_, problem) = self { Self::Stall(depth, problem) } else { self }
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

fn stall(problem: String) -> Failure {
    Failure::Stall(0, problem)
}

/// Checks that an await can take what its call or event is going to give.
fn check_result(heap: &Heap, given: Option<TypeId>, arrival: &Arrival, depth: usize) -> Result<(), Failure> {
    let Some(taken) = arrival.given else { return Ok(()) };
    let schema = heap.hierarchy();
    let fits = given.is_some_and(|given| match (&heap.type_info(given).kind, &heap.type_info(taken).kind) {
        (_, Kind::Any) | (Kind::Int, Kind::Float) => true,
        (&Kind::Object(class), &Kind::Object(ancestor)) => schema.class(class).is_child_of(schema.class(ancestor)),
        _ => given == taken,
    });
    let problem = || format!("needs a result of type `{}`, which its wait does not give", heap.describe(taken));
    if fits { Ok(()) } else { Err(Failure::Stall(depth, problem())) }
}

/// A kept local, in the language's words.
fn spell(name: &str) -> String {
    match name.split_once(':') {
        Some((variable, _)) => format!("the place in the loop of `{variable}`"),
        None => format!("`{}`", name.split('\'').next().unwrap_or(name)),
    }
}
