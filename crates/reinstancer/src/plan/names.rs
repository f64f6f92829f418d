//! The names of declarations, and of the declarations in a type.

use std::fmt;

use bpvm_bytecode::{LIBRARY_PREFIX, Name, Origin, Symbol, Type, written_name};

/// A top-level declaration or a member of one, as a `@was` would name it. Properties and variants have no symbol.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ScopedName {
    pub owner: Option<Name>,
    pub name: Name,
}

/// A method as the source knows it: by its written name, or as the initializer of the property of that name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Member {
    pub name: Name,
    pub is_initializer: bool,
}

impl Member {
    const INITIALIZER: &str = "<initializer of ";

    pub fn of(method: &str) -> Self {
        let property = Self::initialized_by(method);
        Self { name: written_name(property.unwrap_or(method)).into(), is_initializer: property.is_some() }
    }

    /// The property whose initializer has this name.
    pub fn initialized_by(method: &str) -> Option<&str> {
        method.strip_prefix(Self::INITIALIZER)?.strip_suffix('>')
    }

    pub fn initializer_of(property: &str) -> Name {
        format!("{}{property}>", Self::INITIALIZER).into()
    }
}

/// The name that a declaration of the prelude has while the program hides it. That means the same in every program.
pub fn prelude_name(name: &Name) -> Name {
    if name.starts_with(LIBRARY_PREFIX) { name.clone() } else { format!("{LIBRARY_PREFIX}{name}").into() }
}

/// A name or a path as the source declares it, so with no type arguments and no class after a private name.
/// `Pool<Shot>.free@Pool<Shot>` gives `Pool.free`.
pub(crate) fn declared_name(path: &str) -> String {
    let (mut plain, mut depth, mut is_hidden, mut previous) = (String::new(), 0usize, false, '.');
    for character in path.chars() {
        match character {
            // A label such as `<closure 1>` is in the same brackets, but they follow no name.
            '<' if depth > 0 || previous.is_alphanumeric() || previous == '_' => depth += 1,
            '>' if depth > 0 && previous != '-' => depth -= 1,
            _ if depth > 0 => {}
            '@' => is_hidden = true,
            _ => {
                is_hidden &= character != '.';
                plain.extend((!is_hidden).then_some(character));
            }
        }
        previous = character;
    }
    plain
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

#[test]
fn a_declared_name_has_only_what_the_source_writes() {
    assert_eq!(declared_name("Pair<[string: int], fn(int) -> Box<A.b>>.flip"), "Pair.flip");
    assert_eq!(declared_name("Pool<Shot>.free@Pool<Shot>.count"), "Pool.free.count");
    assert_eq!(declared_name("<input 1>.<closure 2>"), "<input 1>.<closure 2>");
}
