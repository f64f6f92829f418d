//! Reads and writes of `@fold` properties. The fold table is the general way. Where the class is known, or every class
//! that the object could have agrees, the table is read here instead, which leaves a constant or a plain field.

use bpvm_bytecode::{Name, Reg};
use bpvm_object::{ClassId, Kind};

use super::Lowering;
use super::places::Memory;
use crate::Error;
use crate::link::ir::Var;
use crate::members::property;
use crate::op::{Op, Receiver};

impl Lowering<'_> {
    /// Lowers a read, if it is of a property that the object's declared class keeps as a constant.
    pub(super) fn load_folded(&mut self, dst: Var, object: Reg, name: &Name, fields: &[Name]) -> Result<bool, Error> {
        let (receiver, object) = (self.receiver(object), self.var(object));
        let Some((declared, memory, offset)) = self.folded(object, receiver, name, fields) else { return Ok(false) };
        let exact = self.body.exact.filter(|_| receiver.is_self);
        let (heap, class) = (self.heap(), exact.unwrap_or(declared));
        let known = property(heap, class, name)?;
        if !known.is_constant() {
            self.load_from(dst, Memory::Field(receiver), known.offset as u32 + offset);
        } else if exact.is_some() || !self.varies(declared, name) {
            let heap = self.heap();
            let value = heap.defaults(class).get_path(property(heap, class, name)?, fields)?;
            let value = heap.root(&value)?;
            if !receiver.is_self {
                self.push(Op::CheckObject { object: receiver });
            }
            self.embed(dst, value)?;
        } else {
            self.load_from(dst, memory, offset);
        }
        Ok(true)
    }

    /// For a property that the object's declared class keeps as a constant: that class, the way through the table, and
    /// the offset of the fields.
    pub(super) fn folded(
        &self,
        object: Var,
        receiver: Receiver,
        name: &str,
        fields: &[Name],
    ) -> Option<(ClassId, Memory, u32)> {
        let &Kind::Object(class) = self.kind(object) else { return None };
        let property = self.heap().class(class).structure().find_property(name)?;
        let slot = property.fold.filter(|_| self.machine.config.cache && property.is_constant())?.slot;
        Some((class, Memory::Folded { object: receiver, slot }, self.path(property.ty, fields).0))
    }

    /// Whether any descendant of a class unfolds one of its constants or gives it another value.
    fn varies(&mut self, class: ClassId, name: &Name) -> bool {
        let heap = &self.machine.heap;
        *self.machine.code.overridden.entry((class, name.clone())).or_insert_with(|| {
            heap.schema().family(class).skip(1).any(|descendant| {
                descendant.def.unfolded.iter().any(|(other, _)| other == name)
                    || descendant.def.defaults.iter().any(|line| line.path[0] == *name)
            })
        })
    }
}
