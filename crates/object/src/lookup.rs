//! Converts between a [`Type`], which names declarations, and the [`TypeId`] that it has in one version of a program.

use std::sync::Arc;

use bpvm_bytecode::{Signature, Symbol, Type};

use crate::reflect::types::Types;
use crate::{ClassId, Kind, Schema, TypeId, Typing};

/// Why a type has no id.
enum Missing {
    /// The program does not declare a name in it.
    Declaration,
    /// This part of it has not been needed before.
    Part(Kind),
}

impl Typing<'_> {
    /// The id of a type, if it has one already.
    pub fn find_type(self, ty: &Type) -> Option<TypeId> {
        self.schema().look_up(&self.heap.types, ty).ok()
    }

    /// Whether every name in a type is declared, so that [`Heap::resolve`](crate::Heap::resolve) can take it.
    pub fn declares(self, ty: &Type) -> bool {
        ty.walk().all(|part| !matches!(self.schema().look_up(&self.heap.types, part), Err(Missing::Declaration)))
    }

    /// A type as the source would spell it.
    pub fn describe(self, ty: TypeId) -> Type {
        let info = &self.heap.types[ty];
        let describe = |part: &TypeId| self.describe(*part);
        let class = |id: &ClassId| self.schema().class_symbol(*id).clone();
        match &info.kind {
            Kind::Bool => Type::Bool,
            Kind::Int => Type::Int,
            Kind::Float => Type::Float,
            Kind::String => Type::String,
            Kind::Any => Type::Any,
            Kind::Struct if ty == TypeId::VEC2 => Type::Vec2,
            Kind::Struct if ty == TypeId::VEC3 => Type::Vec3,
            Kind::Struct => Type::Struct(info.structure().symbol.clone()),
            Kind::Enum | Kind::DataEnum => Type::Enum(info.enumeration().symbol.clone()),
            Kind::Object(id) => Type::Object(class(id)),
            Kind::Interface(symbol) => Type::Interface(symbol.clone()),
            Kind::Class(id) => Type::Class(class(id)),
            Kind::Array(element) => Type::array(describe(element)),
            Kind::Map(key, value) => Type::map(describe(key), describe(value)),
            Kind::Optional(value) => Type::optional(describe(value)),
            Kind::Function(params, result, is_async) => Type::Function(Arc::new(Signature {
                params: params.iter().map(describe).collect(),
                result: result.as_ref().map(describe),
                is_async: *is_async,
            })),
        }
    }
}

impl Schema {
    /// The id of a type, whose names must all be declared. It gets one if it has none yet.
    pub(crate) fn resolve(&self, types: &mut Types, ty: &Type) -> TypeId {
        // Each turn interns the innermost part that is missing: for `[[Orc]]`, first `Orc`, then `[Orc]`, then the whole.
        loop {
            match self.look_up(types, ty) {
                Ok(id) => return id,
                Err(Missing::Part(kind)) => _ = types.intern(kind),
                Err(Missing::Declaration) => panic!("the program does not declare all of `{ty}`"),
            }
        }
    }

    fn look_up(&self, types: &Types, ty: &Type) -> Result<TypeId, Missing> {
        let part = |part: &Type| self.look_up(types, part);
        let class = |symbol: &Symbol| self.class_id(symbol).ok_or(Missing::Declaration);
        let declared = |symbol: &Symbol, kind: Kind| {
            self.type_id(symbol).filter(|&id| types[id].kind == kind).ok_or(Missing::Declaration)
        };
        let kind = match ty {
            Type::Bool => return Ok(TypeId::BOOL),
            Type::Int => return Ok(TypeId::INT),
            Type::Float => return Ok(TypeId::FLOAT),
            Type::String => return Ok(TypeId::STRING),
            Type::Any => return Ok(TypeId::ANY),
            Type::Vec2 => return Ok(TypeId::VEC2),
            Type::Vec3 => return Ok(TypeId::VEC3),
            Type::Struct(symbol) => return declared(symbol, Kind::Struct),
            Type::Enum(symbol) => return declared(symbol, Kind::Enum).or_else(|_| declared(symbol, Kind::DataEnum)),
            Type::Object(symbol) => Kind::Object(class(symbol)?),
            Type::Interface(symbol) => Kind::Interface(symbol.clone()),
            Type::Class(symbol) => Kind::Class(class(symbol)?),
            Type::Array(element) => Kind::Array(part(element)?),
            Type::Map(key, value) => Kind::Map(part(key)?, part(value)?),
            Type::Optional(value) => Kind::Optional(part(value)?),
            Type::Function(signature) => Kind::Function(
                signature.params.iter().map(part).collect::<Result<_, _>>()?,
                signature.result.as_ref().map(part).transpose()?,
                signature.is_async,
            ),
        };
        types.find(&kind).ok_or(Missing::Part(kind))
    }
}
