//! Function values. One that names a function follows that name. A closure has been [converted](super::closures) in place.

use bpvm_object::{Fault, FunctionValue, TypeId, Value};

use super::Converter;

impl<'h> Converter<'_, 'h> {
    /// A function value in the new program, if that has its function. `ty` is the type of its place.
    pub(super) fn rebind(&mut self, old: FunctionValue<'h>, ty: TypeId) -> Result<Option<FunctionValue<'h>>, Fault> {
        if old.started().is_some() {
            let ty = if ty == TypeId::ANY { self.translation.successor(old.ty()) } else { Some(ty) };
            return ty.map_or(Ok(None), |ty| self.rebind_handler(old, ty));
        }
        if old.is_closure() {
            if self.closure_goes_on(old)? {
                return Ok(Some(old));
            }
            self.note_parked_closure(old);
            return Ok(None);
        }
        let Some((selector, ty)) = self.translation.function(self.typing, old) else { return Ok(None) };
        let is_same = (selector, ty) == (old.selector(), old.ty());
        Ok(Some(if is_same { old } else { self.migration.function(ty, old.receiver(), old.origin(), selector)? }))
    }

    /// A function value that does not fit, under the name that will find its method again.
    pub(super) fn as_parked(&mut self, old: FunctionValue<'h>) -> Result<FunctionValue<'h>, Fault> {
        let callee = old.callee();
        let name = self.translation.parked_name(self.heap, callee).filter(|_| !callee.is_closure());
        let Some(name) = name else { return Ok(old) };
        let new = self.migration.function(callee.ty(), callee.receiver(), callee.origin(), name)?;
        if old.started().is_none() {
            return Ok(new);
        }
        Ok(FunctionValue::starter(self.heap, old.ty(), new)?.unwrap_or(old))
    }

    /// A handler for an event whose handlers have the type `ty`. An `async` one is kept in a starter, so an edit may make a
    /// handler `async` or take that away.
    pub(super) fn rebind_handler(
        &mut self,
        old: FunctionValue<'h>,
        ty: TypeId,
    ) -> Result<Option<FunctionValue<'h>>, Fault> {
        let Some(new) = self.rebind(old.callee(), ty)? else { return Ok(None) };
        if self.typing.fits(&Value::Function(new), ty) {
            return Ok(Some(new));
        }
        // A starter repeats the object of what it starts, which an edit may change for a closure.
        if old.ty() == ty && old.started().is_some_and(|started| started.word() == new.word() && !new.is_closure()) {
            return Ok(Some(old));
        }
        self.migration.starter(ty, new)
    }
}
