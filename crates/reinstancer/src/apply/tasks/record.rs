//! Makes the record of a call at its destination, from the locals that it had when it last ran.
//!
//! An old local is *carried* if the record holds it with nothing lost. Any other is parked, so that it can return. That goes for
//! the cell of a variable that closures have stopped sharing too: it is used again if they go back to sharing it.

use bpvm_bytecode::{LocalName, LoopPart, Role};
use bpvm_object::{Fault, Schema, StructValue, Value};
use hashbrown::{HashMap, HashSet};

use super::destinations::{Destination, Local};
use super::listing::OldLocal;
use super::loops;
use crate::convert::{Converter, Fit, content_of, describe_local};
use crate::report::Effect;

pub(super) struct Record<'h> {
    pub fields: StructValue<'h>,
    /// For each old local, the position of the new one that carries it.
    pub new_positions: Vec<Option<usize>>,
    /// The positions of the old locals that stay parked only until the call runs, so that the edit can be undone, and that
    /// the report leaves out. They are stand-ins whose value has returned, and values that the record has in another
    /// type or in a new cell.
    pub superseded: HashSet<usize>,
    /// The positions of the cells whose variable the record has as a plain value. The report leaves them out.
    pub opened_cells: HashSet<usize>,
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
    destination: &'b Destination,
    old: &'b [OldLocal<'h>],
    /// The positions of the old locals that no new one has taken yet.
    free: HashMap<&'b LocalName, usize>,
    values: Vec<Value<'h>>,
    superseded: HashSet<usize>,
    opened_cells: HashSet<usize>,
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
    let mut builder = Builder {
        converter,
        destination,
        old,
        free,
        values: Vec::new(),
        superseded: HashSet::new(),
        opened_cells: HashSet::new(),
        changed_loop: None,
    };
    let (mut new_positions, mut unknown, mut initialized) = (vec![None; old.len()], Vec::new(), Vec::new());
    let (mut effects, mut missing) = (Vec::new(), HashMap::new());
    for (position, local) in destination.locals.iter().enumerate() {
        let outcome = builder.outcome(local)?;
        effects.append(&mut builder.converter.effects);
        // A loop checks its step only when it starts.
        if local.name.part == Some(LoopPart::Step)
            && matches!(outcome, Outcome::Replaced(Value::Int(0)) | Outcome::Initialized(Value::Int(0)))
            && destination.needs(local)
        {
            return Ok(Err(format!("is in the loop of `{}`, whose step cannot be zero", local.name.variable)));
        }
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
            Outcome::Missing(unfit) if destination.needs(local) => {
                return Ok(Err(explain(builder.converter, local, unfit)));
            }
            Outcome::Missing(unfit) => {
                missing.insert(position, unfit);
                unknown.push(local.name.with_cell(false));
                heap.blank(local.ty)?
            }
        };
        builder.values.push(value);
    }
    for defer in destination.defers.iter().filter(|defer| matches!(builder.values[defer.flag], Value::Bool(true))) {
        if let Some((position, unfit)) = defer.captures.iter().find_map(|position| missing.remove_entry(position)) {
            return Ok(Err(explain(builder.converter, &destination.locals[position], unfit)));
        }
    }
    let fields = typing.new_struct(destination.record, builder.values)?;
    Ok(Ok(Record {
        fields,
        new_positions,
        superseded: builder.superseded,
        opened_cells: builder.opened_cells,
        unknown,
        initialized,
        effects,
    }))
}

impl<'b, 'h> Builder<'b, '_, 'h> {
    fn outcome(&mut self, local: &'b Local) -> Result<Outcome<'h>, Fault> {
        let heap = self.converter.heap;
        let (source, has_stand_in) = self.take_source(local).unzip();
        if let Some(replaced) = self.follow_constant(local, source)? {
            return Ok(Outcome::Replaced(replaced));
        }
        if let Some(source) = source {
            let lost = if has_stand_in == Some(true) { None } else { self.lost_function(source, local)? };
            let outcome = if lost.is_some() { Outcome::Missing(lost) } else { self.convert(source, local)? };
            match outcome {
                // A new local that only has the name of one that was removed starts like any other.
                Outcome::Missing(_) if self.old[source].name.is_removed => {}
                outcome => return Ok(outcome),
            }
        }
        let Some(initializer) = &local.initializer else { return Ok(Outcome::Missing(None)) };
        let value = heap.deep_copy(heap.get(initializer))?;
        Ok(Outcome::Initialized(if local.name.is_cell { self.converter.new_cell(local.ty, &value)? } else { value }))
    }

    /// The function value in an old local, if that is being parked and the call cannot do without it.
    fn lost_function(&mut self, source: usize, local: &Local) -> Result<Option<Value<'h>>, Fault> {
        let OldLocal { name, value, .. } = &self.old[source];
        let held = if name.is_cell { content_of(value) } else { Some(value.clone()) };
        let Some(function) = held.filter(|held| matches!(held, Value::Function(_)) && !held.is_none()) else {
            return Ok(None);
        };
        let is_unfit = matches!(self.converter.fit_local(&function, local.value_type)?, Fit::Unfit);
        Ok((is_unfit && self.destination.relies_on(local)).then_some(function))
    }

    fn convert(&mut self, source: usize, local: &Local) -> Result<Outcome<'h>, Fault> {
        let OldLocal { name, value: old, .. } = &self.old[source];
        Ok(match (name.is_cell, local.name.is_cell) {
            (false, false) => self.convert_value(source, old, local)?,
            (true, true) => match self.converter.fit_cell(old, local.ty)? {
                Some(cell) => Outcome::Carried(source, cell),
                None => Outcome::Missing(content_of(old)),
            },
            (true, false) => match content_of(old).map(|old| self.convert_value(source, &old, local)).transpose()? {
                Some(Outcome::Carried(_, value) | Outcome::Converted(_, value)) => {
                    self.opened_cells.insert(source);
                    Outcome::Replaced(value)
                }
                other => other.unwrap_or(Outcome::Missing(None)),
            },
            (false, true) => match self.converter.fit_local(old, local.value_type)?.exact() {
                Some(value) => self.put_in_cell(source, &value, local)?,
                None => Outcome::Missing(Some(old.clone())),
            },
        })
    }

    fn convert_value(&mut self, source: usize, old: &Value<'h>, local: &Local) -> Result<Outcome<'h>, Fault> {
        Ok(match self.converter.fit_local(old, local.ty)? {
            Fit::Exact(new) if self.converter.has_changed_type(old, &new) => Outcome::Converted(source, new),
            Fit::Exact(new) => Outcome::Carried(source, new),
            Fit::Nearest(new) => Outcome::Replaced(new),
            Fit::Unfit if matches!(old, Value::Function(_)) && self.converter.typing.fits(&Value::None, local.ty) => {
                Outcome::Replaced(Value::None)
            }
            Fit::Unfit => Outcome::Missing(Some(old.clone())),
        })
    }

    /// Puts a value in the cell that its local had before, or else in a new one.
    fn put_in_cell(&mut self, source: usize, value: &Value<'h>, local: &Local) -> Result<Outcome<'h>, Fault> {
        let new = self.converter.new_cell(local.ty, value)?;
        let earlier = local.sources.iter().filter(|name| name.is_cell).find_map(|name| self.free.remove(name));
        if let Some(earlier) = earlier
            && let Some(cell) = self.converter.fit_cell(&self.old[earlier].value, local.ty)?
        {
            self.superseded.insert(earlier);
            self.converter.replace_contents(&cell, &new);
            return Ok(Outcome::Carried(source, cell));
        }
        // Nothing can share a new cell before the call runs, so until then each reload may start from the value again.
        Ok(if local.may_make_cell { Outcome::Converted(source, new) } else { Outcome::Missing(None) })
    }

    /// The position of the old local that a new one continues, and whether the call has run with a stand-in for its value.
    fn take_source(&mut self, local: &Local) -> Option<(usize, bool)> {
        let mut found = local.sources.iter().filter_map(|name| self.free.get(name).copied());
        let first = found.next()?;
        let (schema, old) = (self.converter.typing.schema(), self.old);
        let parked = found.find(|&other| stands_in(schema, &old[first].value, &old[other].value));
        self.superseded.extend(parked.map(|_| first));
        let source = parked.unwrap_or(first);
        self.free.remove(&old[source].name);
        Some((source, parked.is_some()))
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

fn explain<'h>(converter: &Converter<'_, 'h>, local: &Local, unfit: Option<Value<'h>>) -> String {
    match unfit {
        Some(unfit) => converter.explain_unfit(&local.name, local.value_type, &unfit),
        None => format!("needs {}, which has no value", describe_local(&local.name)),
    }
}
