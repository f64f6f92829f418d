//! The values of enums. A variant is known by its name, and its fields are a struct's.

use bpvm_object::{Fault, Kind, TypeId, Value};

use super::{Converter, Fit};

impl<'h> Converter<'_, 'h> {
    /// [`Converter::fit`], for a value of an enum that [converts](super::Translation::converts) to `ty`.
    pub(super) fn fit_variant(&mut self, old: &Value<'h>, ty: TypeId) -> Result<Fit<'h>, Fault> {
        let Some(position) = self.variant_in(old, ty) else { return Ok(Fit::Unfit) };
        let has_data = self.heap.type_info(ty).kind == Kind::DataEnum;
        Ok(match (old.fields(), has_data) {
            (Some(fields), true) => self.fit_fields(fields, ty, Some(position))?,
            (None, true) => {
                let defaults = self.translation.defaults_of(self.typing, ty, Some(position))?;
                Fit::Exact(self.heap.deep_copy(defaults.expect("it is a variant of the new program"))?)
            }
            // An enum without data has no room for parked fields, so the holder parks the whole of the old value.
            (Some(fields), false) if fields.fields().len() > 0 || fields.parked().is_some() => {
                Fit::Nearest(Value::Variant(ty, position))
            }
            (_, false) => Fit::Exact(Value::Variant(ty, position)),
        })
    }

    /// The position that the variant of a value has in an enum of the new program.
    pub(super) fn variant_in(&self, old: &Value<'h>, ty: TypeId) -> Option<u32> {
        let (own, position) = old.variant().filter(|&(own, _)| self.translation.converts(self.heap, own, ty))?;
        self.translation.variant(self.heap, own, position, ty)
    }
}
