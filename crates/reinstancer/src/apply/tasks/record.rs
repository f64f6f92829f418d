//! Makes the record of a call at its destination, from the locals that it had when it last ran.
//!
//! An old local is *carried* if the record holds it with nothing lost. Any other is parked, so that it can return.

use bpvm_bytecode::{LocalName, LoopPart, Role};
use bpvm_object::{Fault, Schema, StructValue, Typing, Value};
use hashbrown::{HashMap, HashSet};

use super::destinations::{Destination, Local};
use super::listing::OldLocal;
use super::locals::describe;
use super::loops;
use crate::convert::{Converter, Fit, is_other_number};
use crate::report::Effect;

pub(super) struct Record<'h> {
    pub fields: StructValue<'h>,
    /// For each old local, the position of the new one that carries it.
    pub new_positions: Vec<Option<usize>>,
    /// The positions of the old locals that stay parked only until the call runs, so that the edit can be undone, and that
    /// the report leaves out. They are stand-ins whose value has returned, and numbers that the record has in another type.
    pub superseded: HashSet<usize>,
    /// The new locals that have no value and need none.
    pub unknown: Vec<LocalName>,
    /// The new locals that start from their initializers.
    pub initialized: Vec<LocalName>,
    pub effects: Vec<Effect>,
}

/// Where the value of a new local comes from.
enum Outcome<'h> {
    /// With the position of the old local.
    Carried(usize, Value<'h>),
    Converted(usize, Value<'h>),
    /// It stands in for the old value, which has to be parked.
    Replaced(Value<'h>),
    Initialized(Value<'h>),
    /// With the old value, if there is one that does not fit.
    Missing(Option<Value<'h>>),
}

struct Builder<'b, 'a, 'h> {
    converter: &'b mut Converter<'a, 'h>,
    old: &'b [OldLocal<'h>],
    /// The positions of the old locals that no new one has taken yet.
    free: HashMap<&'b LocalName, usize>,
    values: Vec<Value<'h>>,
    superseded: HashSet<usize>,
    /// The variable of the last loop, with its old and its new array or map, if the edit has changed that constant.
    changed_loop: Option<(&'b str, Value<'h>, Value<'h>)>,
}

/// The inner error is why the call cannot go on, as the rest of a sentence about its function.
pub(super) fn build<'h>(
    converter: &mut Converter<'_, 'h>,
    old: &[OldLocal<'h>],
    destination: &Destination,
) -> Result<Result<Record<'h>, String>, Fault> {
    let (heap, typing) = (converter.heap, converter.typing);
    let free = old.iter().enumerate().map(|(position, local)| (&local.name, position)).collect();
    let mut builder =
        Builder { converter, old, free, values: Vec::new(), superseded: HashSet::new(), changed_loop: None };
    let (mut new_positions, mut unknown, mut initialized) = (vec![None; old.len()], Vec::new(), Vec::new());
    let mut effects = Vec::new();
    for (position, local) in destination.locals.iter().enumerate() {
        let outcome = builder.outcome(local)?;
        effects.append(&mut builder.converter.effects);
        let value = match outcome {
            Outcome::Carried(source, value) => {
                new_positions[source] = Some(position);
                value
            }
            Outcome::Converted(source, value) => {
                builder.superseded.insert(source);
                value
            }
            Outcome::Replaced(value) => value,
            Outcome::Initialized(value) => {
                initialized.push(local.name.clone());
                value
            }
            Outcome::Missing(unfit) if destination.needs(local) => return Ok(Err(explain(typing, local, unfit))),
            Outcome::Missing(_) => {
                unknown.push(local.name.clone());
                heap.blank(local.ty)?
            }
        };
        builder.values.push(value);
    }
    let fields = typing.new_struct(destination.record, builder.values)?;
    Ok(Ok(Record { fields, new_positions, superseded: builder.superseded, unknown, initialized, effects }))
}

impl<'b, 'h> Builder<'b, '_, 'h> {
    fn outcome(&mut self, local: &'b Local) -> Result<Outcome<'h>, Fault> {
        let heap = self.converter.heap;
        let source = self.take_source(local);
        if let Some(replaced) = self.follow_constant(local, source)? {
            return Ok(Outcome::Replaced(replaced));
        }
        if let Some(source) = source {
            let OldLocal { name, value: old, .. } = &self.old[source];
            match self.converter.fit_local(old, local.ty)? {
                Fit::Exact(new) if is_other_number(old, &new) => return Ok(Outcome::Converted(source, new)),
                Fit::Exact(new) => return Ok(Outcome::Carried(source, new)),
                Fit::Nearest(new) => return Ok(Outcome::Replaced(new)),
                Fit::Unfit
                    if matches!(old, Value::Function(_)) && self.converter.typing.fits(&Value::None, local.ty) =>
                {
                    return Ok(Outcome::Replaced(Value::None));
                }
                // A new local that only has the name of one that was removed starts like any other.
                Fit::Unfit if name.is_removed => {}
                Fit::Unfit => return Ok(Outcome::Missing(Some(old.clone()))),
            }
        }
        Ok(match &local.initializer {
            Some(initializer) => Outcome::Initialized(heap.deep_copy(heap.get(initializer))?),
            None => Outcome::Missing(None),
        })
    }

    /// The position of the old local that a new one continues.
    fn take_source(&mut self, local: &Local) -> Option<usize> {
        let mut found = local.sources.iter().filter_map(|name| self.free.get(name).copied());
        let first = found.next()?;
        let (schema, old) = (self.converter.typing.schema(), self.old);
        let parked = found.find(|&other| stands_in(schema, &old[first].value, &old[other].value));
        self.superseded.extend(parked.map(|_| first));
        let source = parked.unwrap_or(first);
        self.free.remove(&old[source].name);
        Some(source)
    }

    /// If a local is part of a loop over a constant that the edit has changed, its value in the loop over the new one.
    fn follow_constant(&mut self, local: &'b Local, source: Option<usize>) -> Result<Option<Value<'h>>, Fault> {
        let (variable, part) = (&*local.name.variable, local.name.part);
        let Some(old) = source.map(|source| &self.old[source].value) else { return Ok(None) };
        if local.role == Role::Source {
            let new = loops::fixed_source(self.converter, local, &self.values)?;
            let new = new.filter(|new| !self.converter.matches(old, new));
            self.changed_loop = new.clone().map(|new| (variable, old.clone(), new));
            // A script may change the elements of a literal, so each call has its own. A folded value is read-only.
            let is_literal = local.folded.is_none();
            return new.map(|new| if is_literal { self.converter.heap.deep_copy(new) } else { Ok(new) }).transpose();
        }
        let Some((_, before, after)) = self.changed_loop.as_ref().filter(|(own, ..)| *own == variable) else {
            return Ok(None);
        };
        Ok(match (part, old) {
            (Some(LoopPart::Index | LoopPart::Position), &Value::Int(passed)) => {
                Some(Value::Int(loops::passed_in(self.converter, before, after, passed)))
            }
            (Some(LoopPart::Visited), _) => Some(self.converter.heap.string("")?),
            (Some(LoopPart::Changed), _) => Some(Value::Int(0)),
            _ => None,
        })
    }
}

/// Whether a local holds what an earlier reload left in place of a function or class that it then parked.
fn stands_in(schema: &Schema, current: &Value<'_>, parked: &Value<'_>) -> bool {
    match (current, parked) {
        (Value::None, Value::Function(_)) => true,
        (&Value::Class(current), &Value::Class(parked)) => {
            schema.chain(schema.surviving(parked)).any(|ancestor| ancestor.id == schema.surviving(current))
        }
        _ => false,
    }
}

fn explain(typing: Typing<'_>, local: &Local, unfit: Option<Value<'_>>) -> String {
    let Some(unfit) = unfit else { return format!("needs {}, which has no value", describe(&local.name)) };
    let (found, needed) = (typing.type_name_of(&unfit), typing.describe(local.ty).to_string());
    match unfit {
        Value::Variant(ty, position) if found == needed => {
            let variant = &typing.heap().type_info(ty).enumeration().variants[position as usize].name;
            format!("needs {}, but it holds `{found}.{variant}`, which is gone", describe(&local.name))
        }
        _ => format!("needs {} as `{needed}`, but it holds `{found}`", describe(&local.name)),
    }
}
