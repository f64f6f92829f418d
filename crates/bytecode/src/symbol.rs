//! The identity of a declaration.
//!
//! A [`Symbol`] is an interned [`SymbolPath`]: equal paths share one allocation, so comparing or hashing a symbol looks at one
//! pointer. A path says nothing of files or positions, so a declaration has the same symbol in every version of a program.
//! The table holds its paths weakly, so a path goes with the last program, heap or save that mentions it. Its entry is
//! cleared when the table next needs the room.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use hashbrown::DefaultHashBuilder;
use weak_table::WeakHashSet;

use crate::limits::COMPONENT_NESTING;

/// An identifier.
pub type Name = Arc<str>;

/// The name under which a class holds a `private` member whose own name a descendant uses too, such as `ammo@Turret`. So
/// no two members in a chain ever have one name, unless one overrides the other.
pub fn hidden_name(written: &str, class: &str) -> Name {
    // It is one step of a path, so it cannot have the dot that follows the name of a module.
    format!("{written}@{}", class.replace('.', ":")).into()
}

/// The name that a top-level declaration has in the whole program: `frost.Idle` in a module, and `Idle` in the root.
pub fn qualified_name(module: Option<&str>, name: &str) -> Name {
    match module {
        Some(module) => format!("{module}.{name}").into(),
        None => name.into(),
    }
}

/// The reverse of [`hidden_name`]: a member's name as the source has it.
pub fn written_name(name: &str) -> &str {
    name.split_once('@').map_or(name, |(written, _)| written)
}

/// Who declared a name. A script may hide a native name with its own, and then both exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Origin {
    Script,
    Native,
}

/// Identifies a type, a function, a global or a constant. Symbols sort by name.
#[derive(Clone, PartialOrd, Ord)]
pub struct Symbol(Arc<SymbolPath>);

/// Where a declaration is among the others.
#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct SymbolPath {
    /// The whole path as text, such as `Hero.walk`, which is how messages, saves and `@was` name the declaration. It is
    /// made from the other fields: ask those, and do not take this apart.
    pub name: Name,
    pub origin: Origin,
    /// The declaration that it is inside. A top-level one has none.
    pub owner: Option<Symbol>,
    /// Its own name, such as the `walk` of `Hero.walk`. That of a top-level declaration is [qualified](qualified_name).
    pub identifier: Name,
    pub kind: SymbolKind,
}

/// Tells apart the declarations that have one owner and one identifier. Classes, functions, globals and the like share
/// a namespace, so they need no kinds of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SymbolKind {
    /// A top-level declaration, or a method.
    Declared,
    /// The class that is generated for a component. `Hero.walk` is that of the component `walk` of `Hero`.
    Placement,
    /// A `const` in a body, numbered from 1 among those of its name. The second `LIMIT` in `main` is `main.LIMIT.2`.
    LocalConstant(u32),
    /// A function or a global that serves one input of the REPL. Its identifier is a label that no script can write.
    Repl,
}

static PATHS: LazyLock<Mutex<WeakHashSet<Weak<SymbolPath>, DefaultHashBuilder>>> = LazyLock::new(Mutex::default);

/// Begins the name of a function of the prelude, and of a type of it whose name the program has hidden.
pub const LIBRARY_PREFIX: &str = "<library>";

/// Stands between the name of a closure's maker and its number there.
const CLOSURE_INFIX: &str = ".<closure ";

/// The name of the function that a closure's function is in, and that is no closure itself. Any other is its own.
pub fn outermost_maker(function: &str) -> &str {
    function.split_once(CLOSURE_INFIX).map_or(function, |(maker, _)| maker)
}

impl SymbolPath {
    /// A number that no other path has, for as long as a symbol of this one exists.
    #[inline]
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl Symbol {
    /// A top-level declaration.
    pub fn new(origin: Origin, identifier: impl Into<Name>) -> Self {
        Self::intern(origin, None, identifier.into(), SymbolKind::Declared)
    }

    pub fn script(identifier: impl Into<Name>) -> Self {
        Self::new(Origin::Script, identifier)
    }

    pub fn native(identifier: impl Into<Name>) -> Self {
        Self::new(Origin::Native, identifier)
    }

    /// A function or a global of the REPL's, with the label that traces show for it.
    pub fn repl(label: impl Into<Name>) -> Self {
        Self::intern(Origin::Script, None, label.into(), SymbolKind::Repl)
    }

    /// A declaration inside this one.
    pub fn child(&self, kind: SymbolKind, identifier: impl Into<Name>) -> Self {
        Self::intern(self.origin, Some(self.clone()), identifier.into(), kind)
    }

    /// The function of one of the closures that this function makes. They count from 1.
    pub fn closure(&self, number: usize) -> Self {
        let label = format!("{self}{CLOSURE_INFIX}{number}>");
        if self.is_repl_item() { Self::repl(label) } else { Self::script(label) }
    }

    /// A method of `owner`, or with none a script's top-level function.
    pub fn function(owner: Option<&Self>, identifier: impl Into<Name>) -> Self {
        match owner {
            Some(owner) => owner.child(SymbolKind::Declared, identifier),
            None => Self::script(identifier),
        }
    }

    /// The type that a save or a user means by a [name](SymbolPath::name). The text does not say whether `a.b` is a type in
    /// the module `a`, or the class of a component of the class `a`, so the caller has to.
    pub fn parse_type(origin: Origin, name: &str, is_in_module: bool) -> Self {
        let module_end = name.find('.').filter(|_| is_in_module).map_or(0, |dot| dot + 1);
        let arguments_end = name.rfind('>').unwrap_or_default().max(module_end);
        let outermost_end = name[arguments_end..].find('.').map_or(name.len(), |dot| arguments_end + dot);
        let (outermost, components) = name.split_at(outermost_end);
        // No program nests deeper, so a longer name stays in one piece and matches nothing.
        let identifiers = components.splitn(COMPONENT_NESTING + 1, '.').skip(1);
        let outermost = Self::new(origin, outermost);
        identifiers.fold(outermost, |owner, identifier| owner.child(SymbolKind::Placement, identifier))
    }

    /// Both types that a name may mean. No program has the two, since a module cannot have the name of a class.
    pub fn readings_of_type(name: &str) -> impl Iterator<Item = Self> {
        let in_module = name.contains('.').then_some(true);
        [false]
            .into_iter()
            .chain(in_module)
            .map(move |is_in_module| Self::parse_type(Origin::Script, name, is_in_module))
    }

    /// The same path, with another name for the top-level declaration that it begins with.
    pub fn map_outermost(&self, rename: impl FnOnce(&str) -> Name) -> Self {
        match &self.owner {
            Some(owner) => owner.map_outermost(rename).child(self.kind, self.identifier.clone()),
            None => Self::intern(self.origin, None, rename(&self.identifier), self.kind),
        }
    }

    /// For a type: whether it is declared in a module, or is the class of a component of one that is.
    pub fn is_in_module(&self) -> bool {
        match &self.owner {
            Some(owner) => owner.is_in_module(),
            None => self.without_type_arguments().contains('.'),
        }
    }

    /// `Object`, which every class descends from.
    pub fn object() -> Self {
        static OBJECT: LazyLock<Symbol> = LazyLock::new(|| Symbol::native("Object"));
        OBJECT.clone()
    }

    /// The ancestor of every class that can be placed in another.
    pub fn component() -> Self {
        static COMPONENT: LazyLock<Symbol> = LazyLock::new(|| Symbol::native("Component"));
        COMPONENT.clone()
    }

    /// The class of the handles that `async` gives.
    pub fn task() -> Self {
        static TASK: LazyLock<Symbol> = LazyLock::new(|| Symbol::native("Task"));
        TASK.clone()
    }

    /// The same path, as the host would declare it.
    pub fn to_native(&self) -> Self {
        Self::intern(Origin::Native, self.owner.as_ref().map(Self::to_native), self.identifier.clone(), self.kind)
    }

    /// Whether it is the class that is generated for a component.
    pub fn is_placement(&self) -> bool {
        self.kind == SymbolKind::Placement
    }

    /// Whether it serves one input of the REPL, or is inside something that does.
    pub fn is_repl_item(&self) -> bool {
        self.kind == SymbolKind::Repl || self.owner.as_ref().is_some_and(Self::is_repl_item)
    }

    /// Whether it is an instance of a generic declaration, such as `Pool<Shot>`, or is inside one.
    pub fn is_instance(&self) -> bool {
        self.without_type_arguments().len() < self.name.len()
    }

    /// For a type: `Pair` for the instance `Pair<int, string>`, and otherwise the whole name.
    pub fn without_type_arguments(&self) -> &str {
        // A label such as `<input>` or `f.<closure 1>` is in the same brackets, but they follow no name.
        let follows_name = |&(at, _): &(usize, _)| at > 0 && !self.name[..at].ends_with('.');
        self.name.match_indices('<').find(follows_name).map_or(&self.name, |(at, _)| &self.name[..at])
    }

    /// Frees the table's entries for paths that are gone, for a test that counts every byte.
    pub fn shrink_table() {
        PATHS.lock().unwrap_or_else(PoisonError::into_inner).shrink_to_fit();
    }

    fn intern(origin: Origin, owner: Option<Self>, identifier: Name, kind: SymbolKind) -> Self {
        let name = match (&owner, kind) {
            (None, _) => identifier.clone(),
            (Some(owner), SymbolKind::LocalConstant(number @ 2..)) => format!("{owner}.{identifier}.{number}").into(),
            (Some(owner), _) => format!("{owner}.{identifier}").into(),
        };
        let path = SymbolPath { name, origin, owner, identifier, kind };
        let mut paths = PATHS.lock().unwrap_or_else(PoisonError::into_inner);
        Self(paths.get(&path).unwrap_or_else(|| {
            let path = Arc::new(path);
            paths.insert(path.clone());
            path
        }))
    }
}

impl Deref for Symbol {
    type Target = SymbolPath;

    #[inline]
    fn deref(&self) -> &SymbolPath {
        &self.0
    }
}

impl PartialEq for Symbol {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Symbol {}

/// It hashes the address, which differs from run to run. So nothing may depend on the order of a hash table of symbols.
impl Hash for Symbol {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Symbol").field("name", &self.name).field("origin", &self.origin).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_are_equal_exactly_if_their_paths_are() {
        let walk = Symbol::script("Hero").child(SymbolKind::Placement, "walk");
        assert_eq!(walk, Symbol::parse_type(Origin::Script, "Hero.walk", false));
        assert_ne!(walk, walk.to_native());
        assert_ne!(walk, Symbol::script("Hero").child(SymbolKind::Declared, "walk"));
        assert_eq!(&*Symbol::script("main").child(SymbolKind::LocalConstant(2), "LIMIT").name, "main.LIMIT.2");
    }

    #[test]
    fn the_name_of_a_module_is_a_part_of_the_outermost_name() {
        for class in ["frost.Wolf", "frost.Pack<ember.Imp>"] {
            let walk = Symbol::script(class).child(SymbolKind::Placement, "walk");
            assert_eq!(Symbol::parse_type(Origin::Script, class, true), Symbol::script(class));
            assert_eq!(Symbol::parse_type(Origin::Script, &walk.name, true), walk);
            assert!(walk.is_in_module());
        }
        assert!(!Symbol::script("Pack<ember.Imp>").child(SymbolKind::Placement, "walk").is_in_module());
    }

    #[test]
    fn the_table_forgets_the_symbols_that_nothing_holds() {
        for number in 0..100_000 {
            Symbol::parse_type(Origin::Script, &format!("Class{number}.part"), false);
        }
        assert!(PATHS.lock().unwrap().capacity() < 10_000);
    }

    #[test]
    fn a_name_with_endless_dots_makes_a_shallow_path() {
        let symbol = Symbol::parse_type(Origin::Script, &"a.".repeat(100_000), false);
        assert_eq!(std::iter::successors(symbol.owner.as_ref(), |it| it.owner.as_ref()).count(), COMPONENT_NESTING);
    }
}
