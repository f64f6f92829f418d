//! The names of declarations, and of the declarations in a type.

use std::fmt;

use bpvm_bytecode::{Name, Origin, Symbol, Type};

/// A top-level declaration or a member of one, as a `@was` would name it. Properties and variants have no symbol.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ScopedName {
    pub owner: Option<Name>,
    pub name: Name,
}

impl ScopedName {
    pub fn new(owner: Option<&Name>, name: &Name) -> Self {
        Self { owner: owner.cloned(), name: name.clone() }
    }
}

/// A type of the old program, spelled for a new one that has not been compiled yet.
///
/// `parent` gives the parent of each of the old program's classes, and `new_name` the new name of each of its
/// declarations, or nothing for one that goes. A class that goes gives way to its nearest surviving ancestor. For any
/// other type that goes, the error is its name.
pub fn surviving_type(
    ty: &Type,
    parent: &dyn Fn(&Symbol) -> Option<Symbol>,
    new_name: &dyn Fn(&Name) -> Option<Name>,
) -> Result<Type, Name> {
    let follow = |symbol: &Symbol| match symbol.origin {
        Origin::Native => Some(symbol.clone()),
        Origin::Script => new_name(&symbol.name).map(Symbol::script),
    };
    let mut lost = None;
    let surviving = ty.map_symbols(&mut |symbol| {
        // Every class has a native ancestor, so only another kind of type can be lost.
        let nearest = std::iter::successors(Some(symbol.clone()), parent).find_map(|symbol| follow(&symbol));
        nearest.unwrap_or_else(|| lost.get_or_insert_with(|| symbol.clone()).clone())
    });
    lost.map_or(Ok(surviving), |lost| Err(lost.name.clone()))
}

impl fmt::Display for ScopedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(owner) = &self.owner {
            write!(f, "{owner}.")?;
        }
        f.write_str(&self.name)
    }
}
