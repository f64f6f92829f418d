//! The model's types and values, in the terms of the bytecode.

#![deny(clippy::wildcard_enum_match_arm)]

use std::sync::Arc;

use bpvm_bytecode::{Constant, Hierarchy, Signature, Type, TypeForm};

use super::{ClassId, EnumId, FunctionId, InterfaceId, Model};
use crate::tree::Literal;
use crate::types::{Ty, TyKind};

impl Model {
    pub fn literal(&self, literal: Literal<'_>) -> Constant {
        match literal {
            Literal::None => Constant::None,
            Literal::Bool(value) => Constant::Bool(value),
            Literal::Int(value) => Constant::Int(value),
            Literal::Float(value) => Constant::Float(value),
            Literal::String(text) => Constant::String(text.into()),
            Literal::Variant(id, index) => self.variant(id, index).expect("a literal names a variant that exists"),
            Literal::Class(id) => Constant::Class(self[id].head.symbol()),
        }
    }

    /// An array of all an enum's variants.
    pub fn variants(&self, id: EnumId) -> Constant {
        Constant::Array((0..).map_while(|index| self.variant(id, index)).collect())
    }

    fn variant(&self, id: EnumId, index: u32) -> Option<Constant> {
        let name = self[id].variants.get(index as usize)?.name.clone();
        Some(Constant::Variant { enumeration: self[id].head.symbol(), name, index })
    }

    /// What a variable of this type holds at first. Only a type with a mistake in it has none.
    pub fn start_value(&self, ty: Ty) -> Option<Constant> {
        Some(match self.types[ty] {
            TyKind::Error | TyKind::Void => return None,
            TyKind::Bool => Constant::Bool(false),
            TyKind::Int => Constant::Int(0),
            TyKind::Float => Constant::Float(0.0),
            TyKind::String => Constant::String(Arc::default()),
            TyKind::Vec2 => Constant::Vec2([0.0; 2]),
            TyKind::Vec3 => Constant::Vec3([0.0; 3]),
            TyKind::Struct(id) => return self[id].start.clone(),
            TyKind::Enum(id) => return self.variant(id, 0),
            TyKind::Array(_) => Constant::Array(Arc::default()),
            TyKind::Map(..) => Constant::Map(Arc::default()),
            TyKind::None | TyKind::Any | TyKind::Class(_) | TyKind::Function(..) => Constant::None,
            TyKind::Object(_) | TyKind::Interface(_) => Constant::None,
        })
    }

    /// A type as the rule of assignability takes it.
    pub(crate) fn form(&self, ty: Ty) -> TypeForm<'_, Self> {
        match self.types[ty] {
            TyKind::Any => TypeForm::Any,
            TyKind::Int => TypeForm::Int,
            TyKind::Float => TypeForm::Float,
            TyKind::Object(id) => TypeForm::Object(id),
            TyKind::Interface(id) => TypeForm::Interface(id),
            TyKind::Class(id) => TypeForm::Class(id),
            TyKind::Error | TyKind::Void | TyKind::None | TyKind::Bool | TyKind::String => TypeForm::Exact(ty),
            TyKind::Vec2 | TyKind::Vec3 | TyKind::Struct(_) | TyKind::Enum(_) => TypeForm::Exact(ty),
            TyKind::Array(_) | TyKind::Map(..) | TyKind::Function(..) => TypeForm::Exact(ty),
        }
    }

    pub(crate) fn function_type(&self, parameters: &[Ty], result: Ty) -> Ty {
        self.intern(TyKind::Function(self.types.list(parameters), result))
    }

    /// The type of a function, or of a method that is bound to its object.
    pub(crate) fn signature(&self, id: FunctionId) -> Ty {
        let parameters: Vec<Ty> = self[id].parameters.iter().map(|parameter| parameter.ty).collect();
        self.function_type(&parameters, self[id].result)
    }

    /// The one id of a type. A type with a mistake in any part is the error type.
    pub(crate) fn intern(&self, kind: TyKind) -> Ty {
        if let Some(ty) = self.types.find(kind) {
            return ty;
        }
        let lower = |ty| self.types.lower(ty).clone();
        let (lowered, depth) = match kind {
            TyKind::Array(Ty::ERROR) | TyKind::Map(Ty::ERROR, _) | TyKind::Map(_, Ty::ERROR) => return Ty::ERROR,
            TyKind::Function(params, result) if result == Ty::ERROR || self.types[params].contains(&Ty::ERROR) => {
                return Ty::ERROR;
            }
            TyKind::Struct(id) => (Type::Struct(self[id].head.symbol()), 0),
            TyKind::Enum(id) => (Type::Enum(self[id].head.symbol()), 0),
            TyKind::Object(id) => (Type::Object(self[id].head.symbol()), 0),
            TyKind::Interface(id) => (Type::Interface(self[id].head.symbol()), 0),
            TyKind::Class(id) => (Type::Class(self[id].head.symbol()), 0),
            TyKind::Array(element) => (Type::array(lower(element)), self.types.depth(element) + 1),
            TyKind::Map(key, value) => {
                (Type::map(lower(key), lower(value)), self.types.depth(key).max(self.types.depth(value)) + 1)
            }
            TyKind::Function(params, result) => {
                let params = self.types[params].iter().copied().map(lower).collect();
                (Type::Function(Arc::new(Signature { params, result: self.types.lower_result(result) })), 0)
            }
            TyKind::Error
            | TyKind::Void
            | TyKind::None
            | TyKind::Any
            | TyKind::Bool
            | TyKind::Int
            | TyKind::Float
            | TyKind::String
            | TyKind::Vec2
            | TyKind::Vec3 => unreachable!("the table starts with every simple type"),
        };
        self.types.add(kind, lowered, depth)
    }
}

/// A class whose ancestry has a mistake in it fits everywhere, so that the mistake is reported only once.
impl Hierarchy for Model {
    type Type = Ty;
    type Class = ClassId;
    type Interface<'a> = InterfaceId;

    fn is_subclass(&self, class: ClassId, ancestor: ClassId) -> bool {
        self.descends(class, ancestor) || self[class].is_incomplete
    }

    fn is_implementation(&self, class: ClassId, interface: InterfaceId) -> bool {
        self.implements(class, interface) || self[class].is_incomplete
    }

    fn is_object_class(&self, class: ClassId) -> bool {
        class == ClassId::OBJECT
    }
}
