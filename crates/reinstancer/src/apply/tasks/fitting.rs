//! Decides whether a task can go on in the new program, and if so in which functions and with which records.

use bpvm_bytecode::{Name, Symbol};
use bpvm_object::{Fault, FunctionId, Object, TypeId, Typing, Value};
use bpvm_vm::{AwaitSite, Awaiting};

use super::MigratedTasks;
use super::destinations::{Destination, Destinations, Successor, Successors, WaitEdit};
use super::listing::{OldCall, OldTask};
use super::names::{Names, Receiver, events_by_old_name};
use super::record::{self, Record};
use crate::apply::migrator::Migrator;

/// A task as it is going to be.
pub(super) struct NewTask<'d, 'h> {
    /// Outermost first, and never empty.
    pub calls: Vec<NewCall<'d, 'h>>,
    /// What its `await` takes from the emit that it remembers, by position.
    pub arguments: Vec<Value<'h>>,
}

pub(super) struct NewCall<'d, 'h> {
    /// The position of the old call.
    pub depth: usize,
    pub function: &'d Successor,
    pub destination: &'d Destination,
    pub record: Record<'h>,
    /// The calls that it was awaiting and whose functions are gone.
    pub dropped_calls: Vec<AwaitSite>,
}

pub(super) enum Failure {
    /// The position of a call, and what is wrong with it, as the rest of a sentence about its function.
    Stall(usize, String),
    Fault(Fault),
}

impl<'h> Migrator<'_, 'h> {
    /// Finds the function of each call, and gives the task the new names of those and of its event. It does so even for
    /// a task that is going to stall, since the `@was` may be gone by the time that it is revived.
    pub(super) fn follow_names<'d>(
        &self,
        task: &mut OldTask<'h>,
        destinations: &'d Destinations,
        carried: &mut MigratedTasks<'h>,
    ) -> Vec<Option<&'d Successor>> {
        let mut functions = Vec::new();
        for call in &mut task.calls {
            let successors = destinations.of(&call.place);
            let chosen = self.choose(call, successors, &destinations.names);
            let function = chosen.and_then(|id| successors.functions.get(&id));
            if let (Some(id), None) = (chosen, function) {
                carried.unpaired.note(&call.place, id);
            }
            let known = &call.place.function;
            let name = &function.map_or(known, |function| &function.outline.function).identifier;
            if (&known.owner, &known.identifier) != (&successors.owner, name) {
                call.place.function = Symbol::function(successors.owner.as_ref(), name.clone());
            }
            call.place.outline.clone_from(&successors.outline);
            call.place.closure.clone_from(&successors.closure);
            functions.push(function);
        }
        if let (Awaiting::Event(owner, name), Some(innermost)) = (&mut task.awaiting, task.calls.last()) {
            let (heap, typing) = (self.converter.heap, self.converter.typing);
            let class = typing.schema().class(typing.class_of(heap.object_in(owner)));
            let last_ran_with = innermost.place.wait().map(|wait| &wait.callee);
            let events =
                carried.events.entry(class.id).or_insert_with(|| events_by_old_name(self.converter.plan, class));
            if let Some(event) = events.get(name).or_else(|| events.get(last_ran_with?)) {
                *name = event.clone();
            }
        }
        functions
    }

    pub(super) fn fit<'d>(
        &mut self,
        task: &OldTask<'h>,
        functions: &[Option<&'d Successor>],
    ) -> Result<NewTask<'d, 'h>, Failure> {
        let (heap, typing) = (self.converter.heap, self.converter.typing);
        let mut calls: Vec<NewCall> = Vec::new();
        for (depth, (old, &function)) in task.calls.iter().zip(functions).enumerate() {
            let stall = |problem: &str| Failure::Stall(depth, problem.into());
            if matches!(receiver(old), Some(&Value::Object(own)) if self.converter.is_parked_component(own)) {
                return Err(stall("belongs to a component that is parked"));
            }
            let Some(function) = function else {
                // Removing a function together with its `await` leaves only the wait to be finished. A race cannot
                // be, since its arms have gone too.
                let can_finish = !matches!(task.awaiting, Awaiting::Race);
                match calls.last_mut().filter(|caller| can_finish && caller.destination.wait == WaitEdit::Removed) {
                    Some(caller) => caller.dropped_calls.push(old.place.clone()),
                    None if old.place.closure.is_some() => {
                        return Err(stall("has no match among the `async` closures"));
                    }
                    None if old.place.function.owner.is_some() => {
                        return Err(stall("is no longer an `async` method of its `self`"));
                    }
                    None if old.place.function.is_instance() => {
                        return Err(stall("is no longer an `async fn` that takes those type arguments"));
                    }
                    None if self.converter.plan.is_member_of_a_type(&old.place.function.name)
                        && receiver(old).is_none() =>
                    {
                        return Err(stall("is no longer a `static async fn` of that type"));
                    }
                    None => return Err(stall("is no longer an `async fn`")),
                }
                continue;
            };
            if lacks_self(function, old) {
                return Err(stall("needs `self`, which has no value"));
            }
            let destination = function.destinations[&old.place.point].as_ref().map_err(|problem| stall(problem))?;
            let record = match (record::build(&mut self.converter, &old.locals, destination)?, calls.last_mut()) {
                (Ok(record), _) => record,
                // The condition of an `until` goes with its `await`, just as a function that is removed does.
                (Err(_), Some(caller)) if typing.schema().function(function.id).is_prelude() => {
                    if caller.destination.wait != WaitEdit::Removed {
                        return Err(Failure::Stall(caller.depth, "waits for a condition that no longer fits".into()));
                    }
                    caller.dropped_calls.push(old.place.clone());
                    continue;
                }
                (Err(problem), _) => return Err(stall(&problem)),
            };
            if let Some(caller) = calls.last() {
                check_results(typing, function.result.as_slice(), caller)?;
            }
            calls.push(NewCall { depth, function, destination, record, dropped_calls: Vec::new() });
        }
        let innermost = calls.last().expect("the outermost call is never dropped");
        let mut arguments = Vec::new();
        match &task.awaiting {
            Awaiting::Event(owner, event) => check_event(typing, heap.object_in(owner), event, innermost)?,
            Awaiting::Emitted(..) => {
                for &(position, ty) in &innermost.destination.given {
                    let fit =
                        task.arguments.get(position).map(|argument| self.converter.fit(argument, ty)).transpose()?;
                    self.converter.effects.clear();
                    arguments.resize(position, Value::None);
                    arguments.push(fit.and_then(|fit| fit.value()).ok_or_else(|| lacks_result(typing, ty, innermost))?);
                }
            }
            Awaiting::Until(_) | Awaiting::Task(_) | Awaiting::Race | Awaiting::Nothing | Awaiting::Reload => {}
        }
        Ok(NewTask { calls, arguments })
    }

    /// The function that a call goes on in: the one that its class has now, or else the one that its `self` has.
    fn choose(&self, old: &OldCall<'h>, successors: &Successors, names: &Names) -> Option<FunctionId> {
        let (typing, schema) = (self.converter.typing, self.converter.typing.schema());
        if old.place.closure.is_some() {
            let takes_self = |id: &FunctionId| match (&schema.function(*id).receiver, receiver(old)) {
                (Some(wanted), Some(own @ Value::Object(_))) => {
                    typing.find_type(&wanted.ty).is_some_and(|ty| typing.fits(own, ty))
                }
                _ => true,
            };
            return successors.closures.iter().copied().find(takes_self).or(successors.closures.first().copied());
        }
        if old.place.function.owner.is_none() {
            let named = names.function(&successors.names, Receiver::None);
            let Some(&Value::Object(own)) = receiver(old).filter(|own| !own.is_none()) else { return named };
            // A generic method has its class in its name.
            let takes_self = |id: &FunctionId| {
                let wanted = schema.function(*id).receiver.as_ref().and_then(|wanted| typing.find_type(&wanted.ty));
                wanted.is_some_and(|ty| typing.fits(&Value::Object(own), ty))
            };
            let moved = || names.generic_method(schema, &successors.names, typing.class_of(own)).filter(takes_self);
            return named.filter(takes_self).or_else(moved).or(named);
        }
        let own = match *receiver(old)? {
            Value::Struct(ref own) => {
                let ty = self.converter.translation.successor(own.ty())?;
                return names.function(&successors.names, Receiver::Struct(ty));
            }
            Value::Object(own) if !own.is_destroyed() => schema.class(typing.class_of(own)),
            _ => return None,
        };
        let nearest = |class| names.method(schema, &successors.names, class);
        let declarer = successors.class.filter(|&class| own.is_child_of(schema.class(class)));
        declarer.and_then(nearest).or_else(|| nearest(own.id))
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

pub(super) fn receiver<'c, 'h>(call: &'c OldCall<'h>) -> Option<&'c Value<'h>> {
    call.locals.iter().find(|local| local.name.is_self()).map(|local| &local.value)
}

/// Whether a function uses an object as `self`, and a call has none.
pub(super) fn lacks_self(function: &Successor, call: &OldCall<'_>) -> bool {
    function.needs_object && !matches!(receiver(call), Some(own @ Value::Object(_)) if !own.is_none())
}

/// Checks that an object still has the event that a call awaits, and that the call can take its arguments.
fn check_event(typing: Typing<'_>, owner: Object<'_>, name: &Name, call: &NewCall<'_, '_>) -> Result<(), Failure> {
    let (heap, class) = (typing.heap(), typing.schema().class(typing.class_of(owner)));
    let Some(event) = class.structure().find_property(name).filter(|property| property.def.flags.event) else {
        return Err(Failure::Stall(call.depth, format!("awaits `{name}`, which `{}` no longer has", class.def.symbol)));
    };
    let handler = heap.type_info(event.ty).parts()[0];
    check_results(typing, &heap.type_info(handler).parts(), call)
}

/// Checks that a call's await can take what the awaited call or event is going to give.
fn check_results(typing: Typing<'_>, given: &[TypeId], call: &NewCall<'_, '_>) -> Result<(), Failure> {
    for &(position, taken) in &call.destination.given {
        if !given.get(position).is_some_and(|&given| typing.is_assignable(given, taken)) {
            return Err(lacks_result(typing, taken, call));
        }
    }
    Ok(())
}

fn lacks_result(typing: Typing<'_>, taken: TypeId, call: &NewCall<'_, '_>) -> Failure {
    let ty = typing.describe(taken);
    Failure::Stall(call.depth, format!("needs a result of type `{ty}`, which its wait does not give"))
}
