//! Pins what an assignment that is typed at the REPL assigns. No other code has a `pin`, so it pays nothing for them.

use bpvm_bytecode::{FieldPath, Instr, Place, PlaceBase, Reg, Span};

use super::emitter::Emitter;

/// A property of the object in a register, or else a global, then any fields.
pub(super) struct Pin {
    object: Option<Reg>,
    path: FieldPath,
}

impl Emitter<'_, '_> {
    /// What assigning a place has to pin, if it is in a property or a global.
    pub(super) fn pin_of(&self, place: &Place) -> Option<Pin> {
        let (object, name) = match &place.base {
            _ if !self.is_typed_in => return None,
            PlaceBase::Global(global) if !global.is_repl_item() => (None, &global.name),
            PlaceBase::Property { object, name } => (Some(*object), name),
            _ => return None,
        };
        Some(Pin { object, path: FieldPath::from(name.clone()).join(&place.fields) })
    }

    /// It comes after the store, so an assignment that fails pins nothing.
    pub(super) fn pin(&mut self, pin: Option<Pin>, span: Span) {
        if let Some(Pin { object, path }) = pin {
            self.emit(Instr::Pin { object, path }, span);
        }
    }
}
