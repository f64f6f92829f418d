//! Makes the captures of an edited closure from the variables that it had.
//!
//! | A closure has parked | Under |
//! |---|---|
//! | A variable that it no longer uses | `x:removed`, or `x:cell:removed` |
//! | The cell of a `var` that has become a `let` | `x:cell:removed`, so that it is shared again if the edit is undone |
//! | The value that a capture only stands in for | `x` |

use bpvm_bytecode::{LocalName, Name, Reg, Symbol};
use bpvm_object::{CAPTURED_SELF, Fault, Kind, StructValue, TypeId, Value};
use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexMap;

use super::targets::Target;
use crate::convert::cells::content_of;
use crate::convert::{Converter, Fit};
use crate::plan::closures::{Sharing, Variable};
use crate::report::Effect;

pub(super) type Variables<'h> = Vec<(LocalName, Value<'h>)>;

/// The variables that an edit has made for several closures: by their maker, statement and name, and by the word of the
/// cell that those closures shared already.
pub(super) type Shared<'h> = HashMap<(Symbol, Option<u32>, Name, u64), Value<'h>>;

/// The value of a capture, or why it has none, as the rest of a sentence about the closure.
type Captured<T> = Result<Result<T, String>, Fault>;

struct Builder<'b, 'a, 'h> {
    converter: &'b mut Converter<'a, 'h>,
    target: &'b Target,
    /// The old variables that nothing has taken yet.
    free: IndexMap<LocalName, Value<'h>, DefaultHashBuilder>,
    parked: Variables<'h>,
    /// For each capture that has been done: its value.
    values: Vec<Option<Value<'h>>>,
}

/// Gives the captures of a closure for its new function, and the variables to park with it.
pub(super) fn build<'h>(
    converter: &mut Converter<'_, 'h>,
    old: &Variables<'h>,
    target: &Target,
) -> Captured<(StructValue<'h>, Variables<'h>)> {
    let (typing, variables) = (converter.typing, &target.counterpart.variables);
    let fields = converter.heap.type_info(target.shape.record).parts();
    let (own_type, types) = fields.split_at(fields.len() - variables.new.len());
    let (free, values) = (old.iter().cloned().collect(), vec![None; types.len()]);
    let mut builder = Builder { converter, target, free, parked: Vec::new(), values };
    let own = match own_type.first().map(|&ty| builder.receiver(ty)).transpose()?.transpose() {
        Ok(own) => own,
        Err(problem) => return Ok(Err(problem)),
    };
    // The cells that go on come first, since they tell which closures share what is new.
    let keeps_cell = |variable: &Variable| variable.source.is_some_and(|source| variables.old[source].held.is_cell);
    let mut order: Vec<usize> = (0..types.len()).collect();
    order.sort_by_key(|&position| !keeps_cell(&variables.new[position]));
    for position in order {
        match builder.capture(position, types[position])? {
            Ok(value) => builder.values[position] = Some(value),
            Err(problem) => return Ok(Err(problem)),
        }
    }
    builder.park_the_rest();
    let captures =
        typing.new_struct(target.shape.record, own.into_iter().chain(builder.values.into_iter().flatten()))?;
    Ok(Ok((captures, builder.parked)))
}

impl<'h> Builder<'_, '_, 'h> {
    /// A closure that does not use `self` can do without that object.
    fn receiver(&mut self, ty: TypeId) -> Captured<Value<'h>> {
        let name = LocalName::new(CAPTURED_SELF, None);
        let old = self.free.shift_remove(&name);
        let is_optional =
            !self.target.shape.uses_object && matches!(self.converter.heap.type_info(ty).kind, Kind::Object(_));
        let fit = old.as_ref().map_or(Ok(Fit::Unfit), |old| self.converter.fit(old, ty))?;
        let own = match fit.clone().value().filter(|own| is_optional || !own.is_none()) {
            Some(own) => own,
            None if is_optional => Value::None,
            None if old.is_none_or(|old| old.is_none()) => return Ok(Err("needs `self`, which has no value".into())),
            None => return Ok(Err(format!("needs `self` as `{}`", self.converter.typing.describe(ty)))),
        };
        if fit.exact().is_none() {
            self.parked.extend(old.map(|old| (name, old)));
        }
        Ok(Ok(own))
    }

    fn capture(&mut self, position: usize, ty: TypeId) -> Captured<Value<'h>> {
        let variables = &self.target.counterpart.variables;
        let Variable { name, source, .. } = &variables.new[position];
        let former = source.map_or(name, |source| &variables.old[source]);
        let held = source.and_then(|_| self.free.shift_remove(&former.held));
        let [parked_value, parked_cell] = [false, true].map(|is_cell| former.parked(is_cell));
        let is_held = held.is_some();
        let (value, cell) = match held {
            Some(cell) if former.held.is_cell => (None, Some(cell)),
            Some(value) => (Some(value), self.free.shift_remove(&parked_cell)),
            None => (self.free.shift_remove(&parked_value), self.free.shift_remove(&parked_cell)),
        };
        let captured = match name.held.is_cell {
            true => self.cell(position, ty, value.clone(), cell.clone())?,
            false => self.value(position, ty, value.clone(), cell.clone())?,
        };
        if is_held || value.is_none() && cell.is_none() {
            return if is_held { Ok(captured) } else { self.start(position, ty) };
        }
        if captured.is_ok() {
            self.converter.effects.push(Effect::Restored);
            return Ok(captured);
        }
        // A new variable that only has the name of a parked one starts like any other.
        self.free.extend(value.map(|value| (parked_value, value)).into_iter().chain(cell.map(|it| (parked_cell, it))));
        Ok(self.start(position, ty)?.or(captured))
    }

    /// A capture that is a copy, from a variable's value or else from its cell.
    fn value(
        &mut self,
        position: usize,
        ty: TypeId,
        value: Option<Value<'h>>,
        cell: Option<Value<'h>>,
    ) -> Captured<Value<'h>> {
        let name = &self.target.counterpart.variables.new[position].name;
        let Some(old) = value.or_else(|| content_of(cell.as_ref()?)) else { return Ok(Err(self.lacks(position))) };
        let (new, is_exact) = match self.converter.fit_local(&old, ty)? {
            Fit::Exact(new) => (new.clone(), !self.converter.has_changed_type(&old, &new)),
            Fit::Nearest(new) => (new, false),
            Fit::Unfit if matches!(old, Value::Function(_)) && self.can_be_none(position, ty) => (Value::None, false),
            Fit::Unfit => return Ok(Err(self.converter.explain_unfit(&name.held, ty, &old))),
        };
        self.parked.extend((!is_exact).then(|| (name.held.clone(), old)));
        self.parked.extend(cell.map(|cell| (name.parked(true), cell)));
        Ok(Ok(new))
    }

    /// Whether `none` can stand in for a capture's function. It cannot if the closure may use that without testing for it.
    fn can_be_none(&self, position: usize, ty: TypeId) -> bool {
        let function = &self.target.counterpart.function;
        let register = Reg((function.input_types().count() - function.captures().len() + position) as u32);
        self.converter.typing.fits(&Value::None, ty)
            && function.code.as_ref().is_none_or(|code| !code.is_used_untested(0, register))
    }

    /// A capture that is a cell, from a variable's cell or else from its value.
    fn cell(
        &mut self,
        position: usize,
        ty: TypeId,
        value: Option<Value<'h>>,
        cell: Option<Value<'h>>,
    ) -> Captured<Value<'h>> {
        let Variable { name, cell: sharing, .. } = &self.target.counterpart.variables.new[position];
        if let Some(cell) = &cell
            && let Some(new) = self.converter.fit_cell(cell, ty)?
        {
            return Ok(Ok(new));
        }
        let inner = self.converter.heap.type_info(ty).parts()[0];
        let Some(old) = value.clone().or_else(|| content_of(cell.as_ref()?)) else {
            return Ok(Err(self.lacks(position)));
        };
        let Some(content) = value.map_or(Ok(Fit::Unfit), |old| self.converter.fit_local(&old, inner))?.exact() else {
            return Ok(Err(self.converter.explain_unfit(&name.held, inner, &old)));
        };
        let made = self.shared(position, *sharing, |converter| converter.new_cell(ty, &content))?;
        Ok(made.ok_or_else(|| format!("has only a copy of `{}`, which it now shares", name.held.variable)))
    }

    /// A capture that the closure has no variable for.
    fn start(&mut self, position: usize, ty: TypeId) -> Captured<Value<'h>> {
        let Variable { name, start, .. } = &self.target.counterpart.variables.new[position];
        let Some(initializer) = &self.target.initializers[position] else { return Ok(Err(self.lacks(position))) };
        let made = self.shared(position, *start, |converter| {
            let value = converter.heap.deep_copy(converter.heap.get(initializer))?;
            if name.held.is_cell { converter.new_cell(ty, &value) } else { Ok(value) }
        })?;
        Ok(made.ok_or_else(|| self.lacks(position)))
    }

    /// Makes a variable, once for all the closures that have to share it.
    fn shared(
        &mut self,
        position: usize,
        sharing: Sharing,
        make: impl FnOnce(&Converter<'_, 'h>) -> Result<Value<'h>, Fault>,
    ) -> Result<Option<Value<'h>>, Fault> {
        let other = match sharing {
            Sharing::Unneeded | Sharing::Alone => return make(self.converter).map(Some),
            Sharing::LikeCapture(other) => self.values[other].as_ref().and_then(Value::container_word),
            Sharing::Unknown => None,
        };
        let (Some(word), Some(closure)) = (other, &self.target.counterpart.function.closure) else { return Ok(None) };
        let key = (
            closure.maker.clone(),
            closure.captures[position].statement,
            closure.captures[position].name.clone(),
            word,
        );
        if !self.converter.closures.shared.contains_key(&key) {
            let made = make(self.converter)?;
            self.converter.closures.shared.insert(key.clone(), made);
        }
        Ok(self.converter.closures.shared.get(&key).cloned())
    }

    fn lacks(&self, position: usize) -> String {
        format!("needs `{}`, which has no value", self.target.counterpart.variables.new[position].name.held.variable)
    }

    /// A variable that is parked now takes the place of one of its name that was parked earlier.
    fn park_the_rest(&mut self) {
        for old in &self.target.counterpart.variables.old {
            if let Some(value) = self.free.shift_remove(&old.held) {
                self.converter.effects.push(Effect::Parked);
                self.free.shift_remove(&old.parked(!old.held.is_cell));
                self.free.insert(old.parked(old.held.is_cell), value);
            }
        }
        for (name, _) in &self.parked {
            self.free.shift_remove(name);
        }
        self.parked.extend(self.free.drain(..));
    }
}
