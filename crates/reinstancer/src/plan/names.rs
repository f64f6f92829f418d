//! The names of declarations, and of the declarations in a type.

#![deny(clippy::wildcard_enum_match_arm)]

use std::fmt;

use bpvm_bytecode::{Name, Origin, Symbol, Type};

/// A top-level declaration or a member of one, as a `@was` would name it. Properties and variants have no symbol.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ScopedName {
    pub owner: Option<Name>,
    pub name: Name,
}

/// A declaration as the old program names it, and as the new one does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rename {
    pub from: ScopedName,
    pub to: ScopedName,
}

impl ScopedName {
    pub fn new(owner: Option<&Name>, name: &Name) -> Self {
        Self { owner: owner.cloned(), name: name.clone() }
    }
}

/// A type of the old program, spelled for a new one that has not been compiled yet.
///
/// `parent` gives the parent of each of the old program's classes, and `new_name` the new name of each of its
/// declarations, or nothing for one that goes. A class that goes
/// gives way to its nearest surviving ancestor. For any other type that goes, the error is its name.
pub fn surviving_type(
    ty: &Type,
    parent: &dyn Fn(&Symbol) -> Option<Symbol>,
    new_name: &dyn Fn(&Name) -> Option<Name>,
) -> Result<Type, Name> {
    let follow = |symbol: &Symbol| match symbol.origin {
        Origin::Native => Some(symbol.clone()),
        Origin::Script => new_name(&symbol.name).map(|name| Symbol::parse_type(Origin::Script, &name)),
    };
    ty.map_named(&mut |leaf| match leaf {
        Type::Struct(symbol) => follow(symbol).map(Type::Struct).ok_or_else(|| symbol.name.clone()),
        Type::Enum(symbol) => follow(symbol).map(Type::Enum).ok_or_else(|| symbol.name.clone()),
        Type::Interface(symbol) => follow(symbol).map(Type::Interface).ok_or_else(|| symbol.name.clone()),
        Type::Object(class) | Type::Class(class) => {
            let mut lineage = std::iter::successors(Some(class.clone()), parent);
            let nearest = lineage.find_map(|class| follow(&class)).unwrap_or_else(Symbol::object);
            Ok(if matches!(leaf, Type::Object(_)) { Type::Object(nearest) } else { Type::Class(nearest) })
        }
        Type::Bool
        | Type::Int
        | Type::Float
        | Type::String
        | Type::Vec2
        | Type::Vec3
        | Type::Any
        | Type::Array(_)
        | Type::Map(..)
        | Type::Function(_) => Ok(leaf.clone()),
    })
}

/// A type with each declaration that it names replaced.
pub(crate) fn map_symbols(ty: &Type, symbol: impl Fn(&Symbol) -> Symbol) -> Type {
    let Ok(mapped) = ty.map_named::<std::convert::Infallible>(&mut |leaf| {
        Ok(match leaf {
            Type::Struct(own) => Type::Struct(symbol(own)),
            Type::Enum(own) => Type::Enum(symbol(own)),
            Type::Object(own) => Type::Object(symbol(own)),
            Type::Class(own) => Type::Class(symbol(own)),
            Type::Interface(own) => Type::Interface(symbol(own)),
            Type::Bool
            | Type::Int
            | Type::Float
            | Type::String
            | Type::Vec2
            | Type::Vec3
            | Type::Any
            | Type::Array(_)
            | Type::Map(..)
            | Type::Function(_) => leaf.clone(),
        })
    });
    mapped
}

impl fmt::Display for ScopedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.owner.iter().try_for_each(|owner| write!(f, "{owner}."))?;
        f.write_str(&self.name)
    }
}
