//! Reads and writes of `@fold` properties. The fold table is the general way. Where the class is known, or every class
//! that the object could have agrees, the table is read here instead, which leaves a constant or a plain field.

use bpvm_bytecode::{Name, Reg};
use bpvm_object::{ClassId, Kind};

use super::Lowering;
use crate::Error;
use crate::ir::{Memory, Op, Receiver, Var};

impl Lowering<'_> {
    /// Lowers a read, if it is of a property that the object's declared class keeps as a constant.
    pub(super) fn load_folded(&mut self, dst: Var, object: Reg, name: &Name, fields: &[Name]) -> Result<bool, Error> {
        let (receiver, object) = (self.receiver(object), self.var(object));
        let Some((declared, memory, offset)) = self.folded(object, receiver, name, fields) else { return Ok(false) };
        let exact = self.body.exact.filter(|_| receiver.is_self);
        let class = exact.unwrap_or(declared);
        if let Some(start) = self.program.property(class, name).and_then(|property| property.offset) {
            self.code.load(dst, Memory::Object(receiver), start as u32 + offset);
        } else if exact.is_some() || !self.program.fold_varies(declared, name) {
            let value = self.program.folded_value(class, name, fields)?;
            if !receiver.is_self {
                self.code.push(Op::CheckObject { object: receiver });
            }
            self.embed(dst, value)?;
        } else {
            self.code.load(dst, memory, offset);
        }
        Ok(true)
    }

    /// For a property that the object's declared class keeps as a constant: that class, the way through the table, and
    /// the offset of the fields.
    pub(super) fn folded(
        &mut self,
        object: Var,
        receiver: Receiver,
        name: &Name,
        fields: &[Name],
    ) -> Option<(ClassId, Memory, u32)> {
        let &Kind::Object(class) = self.kind(object) else { return None };
        let property = self.program.property(class, name)?;
        let slot = property.fold.filter(|_| self.program.optimizes() && property.offset.is_none())?.slot;
        Some((class, Memory::Folded { object: receiver, slot }, self.path(property.ty, fields).0))
    }
}
