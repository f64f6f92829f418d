//! The structs and variants that an `any` holds. They may be shared many times over, so each is converted once. They may also hold each
//! other in chains of any length, so below some depth they are converted innermost first, and take no more stack.

use bpvm_object::{Fault, Identity, StructValue, TypeId};
use hashbrown::DefaultHashBuilder;
use indexmap::IndexMap;

use super::{Converter, Fit};
use crate::report::Effect;

/// How many boxes inside one another are converted by recursion.
const MOST_NESTED: usize = 64;

#[derive(Default)]
pub(super) struct Boxes<'h> {
    converted: IndexMap<Identity, Converted<'h>, DefaultHashBuilder>,
    /// How many boxes the present one is inside.
    depth: usize,
}

struct Converted<'h> {
    fit: Fit<'h>,
    /// What each further holder reports.
    effect: Option<Effect>,
    /// Set while it has been converted, and its effects counted, ahead of its first holder.
    is_early: bool,
}

impl Boxes<'_> {
    pub fn len(&self) -> usize {
        self.converted.len()
    }

    /// Forgets all but the first that were converted.
    pub fn truncate(&mut self, len: usize) {
        self.converted.truncate(len);
    }
}

impl<'h> Converter<'_, 'h> {
    /// [`Converter::fit`], for a struct with references that an `any` holds. `ty` is the successor of its type.
    pub(super) fn fit_box(&mut self, fields: &StructValue<'h>, ty: TypeId) -> Result<Fit<'h>, Fault> {
        if let Some(known) = self.boxes.converted.get_mut(&fields.identity()) {
            if !std::mem::take(&mut known.is_early) {
                self.effects.extend(known.effect);
            }
            return Ok(known.fit.clone());
        }
        if self.boxes.depth < MOST_NESTED {
            return self.convert_box(fields, ty, false);
        }
        let depth = std::mem::take(&mut self.boxes.depth);
        self.convert_inner_boxes(fields)?;
        let fit = self.convert_box(fields, ty, false);
        self.boxes.depth = depth;
        fit
    }

    fn convert_box(&mut self, fields: &StructValue<'h>, ty: TypeId, is_early: bool) -> Result<Fit<'h>, Fault> {
        let known_effects = self.effects.len();
        self.boxes.depth += 1;
        let fit = self.fit(&fields.clone().into_value(), ty)?;
        self.boxes.depth -= 1;
        let effect = self.effects.get(known_effects).copied();
        self.boxes.converted.insert(fields.identity(), Converted { fit: fit.clone(), effect, is_early });
        Ok(fit)
    }

    /// Converts every box below a struct, each after those that it holds.
    fn convert_inner_boxes(&mut self, outer: &StructValue<'h>) -> Result<(), Fault> {
        // Each with whether the boxes that it holds have been added.
        let mut waiting = Vec::new();
        self.add_held_boxes(outer, &mut waiting);
        while let Some((fields, is_looked_into)) = waiting.pop() {
            let Some(ty) = self.translation.successor(fields.ty()) else { continue };
            if self.boxes.converted.contains_key(&fields.identity()) {
                continue;
            }
            if is_looked_into {
                self.convert_box(&fields, ty, true)?;
            } else {
                waiting.push((fields.clone(), true));
                self.add_held_boxes(&fields, &mut waiting);
            }
        }
        Ok(())
    }

    fn add_held_boxes(&self, holder: &StructValue<'h>, waiting: &mut Vec<(StructValue<'h>, bool)>) {
        let types = holder.structure().own_properties().iter().map(|field| field.ty);
        let parked = holder.parked_values().into_iter().map(|parked| (parked.value, TypeId::ANY));
        for (value, ty) in holder.fields().zip(types).chain(parked) {
            let Some(inner) = value.fields().cloned() else { continue };
            if self.heap.type_info(inner.ty()).references.is_empty() {
                continue;
            }
            if ty == TypeId::ANY {
                waiting.push((inner, false));
            } else {
                crate::stack::recurse(|| self.add_held_boxes(&inner, waiting));
            }
        }
    }
}
