//! The model's types and values, in the terms of the bytecode.

#![deny(clippy::wildcard_enum_match_arm)]

use std::sync::Arc;

use bpvm_bytecode::limits::TYPE_PARTS;
use bpvm_bytecode::{Constant, Hierarchy, Origin, Signature, Symbol, Type, TypeForm};

use super::{Bound, ClassId, Definition, FunctionId, InterfaceId, Model, Shapes};
use crate::tree::Literal;
use crate::types::{Traits, Ty, TyKind, TyList};

impl Model {
    /// The value of a literal that has a type.
    pub fn literal(&self, literal: Literal<'_>, ty: Ty) -> Constant {
        match literal {
            Literal::None => Constant::None,
            Literal::Bool(value) => Constant::Bool(value),
            Literal::Int(value) => Constant::Int(value),
            Literal::Float(value) => Constant::Float(value),
            Literal::String(text) => Constant::String(text.into()),
            Literal::Variant(_, index) => self.variant(ty, index, Arc::default()).unwrap_or(Constant::None),
            Literal::Class => Constant::Class(self.symbol_of(ty)),
        }
    }

    /// An array of all the variants of an enum that has no data.
    pub fn variants(&self, ty: Ty) -> Constant {
        Constant::Array((0..).map_while(|index| self.variant(ty, index, Arc::default())).collect())
    }

    pub(crate) fn variant(
        &self,
        ty: Ty,
        index: u32,
        fields: Arc<[(bpvm_bytecode::Name, Constant)]>,
    ) -> Option<Constant> {
        let TyKind::Enum(id) = self.types[ty] else { return None };
        let name = self[id].variants.get(index as usize)?.name.clone();
        Some(Constant::Variant { enumeration: self.symbol_of(ty), name, index, fields })
    }

    /// What a variable of this type holds at first. Only a type with a mistake in it has none.
    pub fn start_value(&self, ty: Ty) -> Option<Constant> {
        Shapes::new(self).start_value(ty)
    }

    /// A constant that was worked out in a generic declaration, as a value of the type that it has in an instance.
    pub fn specialize(&self, value: &Constant, ty: Ty) -> Option<Constant> {
        Shapes::new(self).specialize(value, ty)
    }

    /// The symbol of a struct, an enum, a class or an interface, or of the class of a class value.
    pub fn symbol_of(&self, ty: Ty) -> Symbol {
        match self.types.lower(ty) {
            Type::Struct(symbol) | Type::Enum(symbol) | Type::Object(symbol) => symbol.clone(),
            Type::Interface(symbol) | Type::Class(symbol) => symbol.clone(),
            // Only a type that was too large gets here, and the program is then refused.
            Type::Any => Symbol::object(),
            other @ (Type::Bool | Type::Int | Type::Float | Type::String | Type::Vec2 | Type::Vec3)
            | other @ (Type::Array(_) | Type::Map(..) | Type::Function(_) | Type::Optional(_)) => {
                unreachable!("`{other}` has no declaration")
            }
        }
    }

    /// Whether a value of one type becomes one of the other by itself.
    pub(crate) fn converts(&self, from: Ty, to: Ty) -> bool {
        if from == to || from == Ty::ERROR || to == Ty::ERROR {
            return true;
        }
        if from == Ty::NONE {
            return self.types.is_nullable(to);
        }
        if let TyKind::Optional(inner) = self.types[to] {
            return self.converts(self.types.unwrapped(from), inner);
        }
        let from = self.upper_bound(from);
        from == Ty::ERROR || self.is_assignable(self.form(from), self.form(to))
    }

    /// A type as the rule of assignability takes it.
    fn form(&self, ty: Ty) -> TypeForm<'_, Self> {
        match self.types[ty] {
            TyKind::Any => TypeForm::Any,
            TyKind::Int => TypeForm::Int,
            TyKind::Float => TypeForm::Float,
            TyKind::Object(id) => TypeForm::Object((id, ty)),
            TyKind::Interface(id) => TypeForm::Interface(id),
            TyKind::Class(id) => TypeForm::Class((id, ty)),
            TyKind::Error | TyKind::Void | TyKind::None | TyKind::Bool | TyKind::String => TypeForm::Exact(ty),
            TyKind::Vec2 | TyKind::Vec3 | TyKind::Struct(_) | TyKind::Enum(_) => TypeForm::Exact(ty),
            TyKind::Array(_) | TyKind::Map(..) | TyKind::Function(..) | TyKind::AsyncFunction(..) => {
                TypeForm::Exact(ty)
            }
            TyKind::Optional(_) | TyKind::Parameter(_) | TyKind::ParameterClass(_) | TyKind::Unknown => {
                TypeForm::Exact(ty)
            }
        }
    }

    pub(crate) fn function_type(&self, parameters: &[Ty], result: Ty) -> Ty {
        self.intern(TyKind::Function(self.types.list(parameters), result))
    }

    /// The type of a function, or of a method that is bound to its object.
    pub(crate) fn signature(&self, id: FunctionId) -> Ty {
        let parameters: Vec<Ty> = self[id].parameters.iter().map(|parameter| parameter.ty).collect();
        self.callable_type(&parameters, self[id].result, self[id].is_async)
    }

    pub(crate) fn callable_type(&self, parameters: &[Ty], result: Ty, is_async: bool) -> Ty {
        let kind = if is_async { TyKind::AsyncFunction } else { TyKind::Function };
        self.intern(kind(self.types.list(parameters), result))
    }

    /// `T?`, which is `T` where that can be `none` already.
    pub fn optional(&self, ty: Ty) -> Ty {
        if self.types.is_nullable(ty) { ty } else { self.intern(TyKind::Optional(ty)) }
    }

    /// `class<T>`, for the type of an object.
    pub fn class_value_type(&self, object: Ty) -> Ty {
        if let TyKind::Object(id) = self.types[object] {
            self.instance(TyKind::Class(id), self.types.arguments(object))
        } else if let TyKind::Parameter(id) = self.types[object] {
            self.intern(TyKind::ParameterClass(id))
        } else {
            Ty::ERROR
        }
    }

    /// The reverse of [`Model::class_value_type`].
    pub fn object_type(&self, class: Ty) -> Ty {
        if let TyKind::Class(id) = self.types[class] {
            self.instance(TyKind::Object(id), self.types.arguments(class))
        } else if let TyKind::ParameterClass(id) = self.types[class] {
            self.intern(TyKind::Parameter(id))
        } else {
            Ty::ERROR
        }
    }

    /// The one id of a type that has no type arguments. A type with a mistake in any part is the error type.
    pub fn intern(&self, kind: TyKind) -> Ty {
        self.intern_with(kind, TyList::EMPTY)
    }

    /// The same for a struct, an enum, a class or a class value that may have some.
    pub fn instance(&self, kind: TyKind, arguments: &[Ty]) -> Ty {
        self.intern_with(kind, if arguments.is_empty() { TyList::EMPTY } else { self.types.list(arguments) })
    }

    fn intern_with(&self, kind: TyKind, list: TyList) -> Ty {
        if let Some(ty) = self.types.find(kind, list) {
            return ty;
        }
        let arguments = &self.types[list];
        let mut traits = Traits { parts: 1, is_on_demand: !arguments.is_empty(), ..Traits::default() };
        for part in self.types.parts_of(kind, arguments) {
            if part == Ty::ERROR {
                return Ty::ERROR;
            }
            let inner = self.types.traits(part);
            traits.depth = traits.depth.max(inner.depth + 1);
            traits.parts = traits.parts.saturating_add(inner.parts);
            traits.has_parameters |= inner.has_parameters;
            traits.has_unknown |= inner.has_unknown;
            traits.is_on_demand |= inner.is_on_demand;
        }
        // The name of an instance spells out its arguments, so it would double with each `Pair(x, x)`.
        if !arguments.is_empty() && is_too_large(traits) {
            return self.types.overflow();
        }
        let lower = |ty| self.types.lower(ty).clone();
        let mut symbol = |definition: Definition| {
            traits.is_on_demand |= self.head(definition).is_prelude();
            self.instance_symbol(definition, arguments)
        };
        let function = |params: TyList, result, is_async| {
            let params = self.types[params].iter().copied().map(lower).collect();
            Type::Function(Arc::new(Signature { params, result: self.types.lower_result(result), is_async }))
        };
        let lowered = match kind {
            TyKind::Struct(id) => Type::Struct(symbol(Definition::Struct(id))),
            TyKind::Enum(id) => Type::Enum(symbol(Definition::Enum(id))),
            TyKind::Object(id) => Type::Object(symbol(Definition::Class(id))),
            TyKind::Interface(id) => Type::Interface(symbol(Definition::Interface(id))),
            TyKind::Class(id) => {
                // A constant names its class by a symbol, which has to lead back to a type.
                self.intern_with(TyKind::Object(id), list);
                Type::Class(symbol(Definition::Class(id)))
            }
            TyKind::Array(element) => Type::array(lower(element)),
            TyKind::Map(key, value) => Type::map(lower(key), lower(value)),
            TyKind::Function(params, result) => function(params, result, false),
            TyKind::AsyncFunction(params, result) => function(params, result, true),
            TyKind::Optional(value) => Type::optional(lower(value)),
            TyKind::Parameter(id) | TyKind::ParameterClass(id) => {
                traits.has_parameters = true;
                let name = Symbol::new(Origin::Script, self[id].head.name.clone());
                match self[id].bound {
                    _ if kind == TyKind::ParameterClass(id) => Type::Class(name),
                    Bound::Type(_) => Type::Object(name),
                    Bound::None | Bound::Key | Bound::Ordered => Type::Struct(name),
                }
            }
            TyKind::Error
            | TyKind::Void
            | TyKind::None
            | TyKind::Unknown
            | TyKind::Any
            | TyKind::Bool
            | TyKind::Int
            | TyKind::Float
            | TyKind::String
            | TyKind::Vec2
            | TyKind::Vec3 => unreachable!("the table starts with every simple type"),
        };
        self.types.add(kind, list, lowered, traits)
    }
}

pub(super) fn is_too_large(traits: Traits) -> bool {
    traits.parts > TYPE_PARTS || traits.depth > bpvm_grammar::MAX_NESTING
}

/// A class whose ancestry has a mistake in it fits everywhere, so that the mistake is reported only once.
impl Hierarchy for Model {
    type Type = Ty;
    /// With a type that has its type arguments.
    type Class = (ClassId, Ty);
    type Interface<'a> = InterfaceId;

    fn is_subclass(&self, (class, ty): Self::Class, (ancestor, wanted): Self::Class) -> bool {
        if !self.descends(class, ancestor) {
            return self[class].is_incomplete;
        }
        let wanted = self.types.arguments(wanted);
        wanted.is_empty() || self.arguments_for(ty, ancestor) == wanted
    }

    fn is_implementation(&self, (class, _): Self::Class, interface: InterfaceId) -> bool {
        self.implements(class, interface) || self[class].is_incomplete
    }

    fn is_object_class(&self, (class, _): Self::Class) -> bool {
        class == ClassId::OBJECT
    }
}
