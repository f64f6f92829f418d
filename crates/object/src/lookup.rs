//! Types by description, for a host that holds the heap only shared, and whose names may not all be declared.

use bpvm_bytecode::Type;

use crate::{Heap, Kind, TypeId, Typing};

impl Heap {
    /// [`Typing::find_type`], in the installed program.
    pub fn find_type(&self, ty: &Type) -> Option<TypeId> {
        self.typing().find_type(ty)
    }

    /// Whether every name in a type is declared, so that [`Heap::resolve`] can take it.
    pub fn declares(&self, ty: &Type) -> bool {
        ty.walk().all(|ty| match ty {
            Type::Struct(_) | Type::Enum(_) => self.find_type(ty).is_some(),
            Type::Object(symbol) | Type::Class(symbol) => self.schema.class_id(symbol).is_some(),
            Type::Bool | Type::Int | Type::Float | Type::String | Type::Vec2 | Type::Vec3 | Type::Any => true,
            Type::Interface(_) | Type::Array(_) | Type::Map(..) | Type::Function(_) => true,
        })
    }
}

impl Typing<'_> {
    /// The id of a type, if it has one already.
    pub fn find_type(self, ty: &Type) -> Option<TypeId> {
        let find = |ty: &Type| self.find_type(ty);
        let kind = match ty {
            Type::Bool => Kind::Bool,
            Type::Int => Kind::Int,
            Type::Float => Kind::Float,
            Type::String => Kind::String,
            Type::Any => Kind::Any,
            Type::Vec2 => return Some(TypeId::VEC2),
            Type::Vec3 => return Some(TypeId::VEC3),
            Type::Struct(symbol) => {
                return self.schema().type_id(symbol).filter(|&id| self.heap.types[id].kind == Kind::Struct);
            }
            Type::Enum(symbol) => {
                return self.schema().type_id(symbol).filter(|&id| self.heap.types[id].kind == Kind::Enum);
            }
            Type::Object(symbol) => Kind::Object(self.schema().class_id(symbol)?),
            Type::Interface(symbol) => Kind::Interface(symbol.clone()),
            Type::Class(symbol) => Kind::Class(self.schema().class_id(symbol)?),
            Type::Array(element) => Kind::Array(find(element)?),
            Type::Map(key, value) => Kind::Map(find(key)?, find(value)?),
            Type::Function(signature) => {
                let result = signature.result.as_ref().map_or(Some(None), |result| find(result).map(Some))?;
                Kind::Function(signature.params.iter().map(find).collect::<Option<_>>()?, result)
            }
        };
        self.heap.types.find(&kind)
    }
}
