//! The cells that closures and waiting calls share. A cell is an array of one element, so one whose type changes is copied
//! once for all its holders, like any array. But its variable is a local: if that no longer fits, it has no value.

use bpvm_object::{Array, Fault, TypeId, Value};

use super::{Converter, Fit, is_read_only};
use crate::report::Effect;

impl<'h> Converter<'_, 'h> {
    /// Converts a cell for a variable whose register has the type `ty`, if what is in it fits.
    pub fn fit_cell(&mut self, cell: &Value<'h>, ty: TypeId) -> Result<Option<Value<'h>>, Fault> {
        let Some(content) = content_of(cell) else { return Ok(None) };
        let known_effects = self.effects.len();
        // The cell comes first, so that a container in it is copied as a part of it, and returns with it.
        let new = self.fit(cell, ty)?.exact();
        let effects = self.effects.split_off(known_effects);
        let Some(new) = new else { return Ok(None) };
        let is_copy = !new.is(cell);
        // A closure may hold itself through its cell, so what is renewed in place is looked into no further than is needed.
        let fits = match content.own_type() {
            _ if !is_copy && matches!(content, Value::Function(_)) => true,
            Some(own) if !is_copy && content.fields().is_some() => self
                .translation
                .successor_of_value(own)
                .is_some_and(|ty| content.variant().is_none() || self.variant_in(&content, ty).is_some()),
            _ => {
                let inner = self.heap.type_info(ty).parts()[0];
                !matches!(self.uncounted(|this| this.fit(&content, inner))?, Fit::Unfit)
            }
        };
        if !fits {
            return Ok(None);
        }
        // That its holders now share a copy is no news, since they all do.
        self.effects.extend(effects.into_iter().filter(|&effect| effect != Effect::Split));
        self.replaced_cells.extend(cell.container_word().filter(|_| is_copy).map(|word| (word, new.clone())));
        Ok(Some(new))
    }

    /// A parked cell, or the copy that has taken its place for the holders that go on. So they are still shared if it returns.
    pub fn refreshed_cell(&mut self, cell: &Value<'h>) -> Result<Value<'h>, Fault> {
        match cell.container_word().and_then(|word| self.replaced_cells.get(&word)) {
            Some(copy) => Ok(copy.clone()),
            None => self.refreshed(cell),
        }
    }

    pub fn new_cell(&self, ty: TypeId, content: &Value<'h>) -> Result<Value<'h>, Fault> {
        let cell = Array::new(self.heap, ty, 1)?;
        self.typing.push(cell, content)?;
        Ok(Value::Array(cell))
    }
}

/// The variable in a cell. An edited save may have any value in a cell's place, and then there is none.
pub(crate) fn content_of<'h>(cell: &Value<'h>) -> Option<Value<'h>> {
    let (Value::Array(array), false) = (cell, is_read_only(cell)) else { return None };
    array.parked_at(0).or_else(|| array.get(0)).filter(|_| array.len() == 1)
}
