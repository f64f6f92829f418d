//! A class: a struct with functions and a class default object. Objects point at it, so it never moves.

use std::num::NonZeroU32;
use std::sync::Arc;

use bpvm_bytecode::{ClassDef, Name, Symbol, SymbolPath};
use hashbrown::HashSet;

use super::functions::{FunctionId, FunctionNames};
use crate::{ExposedVec, FoldTable, Struct, UserTable};

/// Identifies a class for the life of a heap, across reloads. As a word it is a class value, and 0 is `none`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct ClassId(NonZeroU32);

#[derive(Clone)]
pub struct Class {
    pub id: ClassId,
    pub def: Arc<ClassDef>,
    pub(crate) structure: Arc<Struct>,
    /// For an opaque class: the Rust type of its values.
    pub opaque_type: Option<std::any::TypeId>,
    /// Whether `update_pins()` has anything to do.
    pub has_connections: bool,
    /// The property and the class of each component, ancestors' first.
    pub components: Vec<(Name, ClassId)>,
    pub(crate) initializers: Arc<[PropertyInitializer]>,
    pub(crate) folds: FoldTable,
    /// The VM keeps the class's dispatch table here.
    pub user_table: UserTable,
    pub(crate) functions: FunctionNames,
    /// `Object` first and this class last, which makes a test for an ancestor one comparison.
    pub(crate) lineage: ExposedVec<ClassId>,
    /// The [addresses](SymbolPath::address) of its own and its ancestors', in rising order.
    pub(crate) interfaces: ExposedVec<usize>,
    pub(crate) children: Vec<ClassId>,
    /// A reference word, which is a root. It is 0 until the schema has built its default objects.
    pub(crate) default_object: u64,
}

/// A property whose first value is computed for each object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PropertyInitializer {
    pub property: Name,
    /// The method that computes the value and stores it.
    pub method: Name,
}

impl ClassId {
    /// `Object`, which every host declares first.
    pub const OBJECT: Self = Self(NonZeroU32::MIN);

    #[inline]
    pub fn from_word(word: u64) -> Option<Self> {
        NonZeroU32::new(word as u32).map(Self)
    }

    #[inline]
    pub fn to_word(self) -> u64 {
        self.0.get().into()
    }

    pub(crate) fn from_index(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl Class {
    #[inline]
    pub fn implements(&self, interface: &SymbolPath) -> bool {
        self.interfaces.binary_search(&interface.address()).is_ok()
    }

    pub fn name(&self) -> &Name {
        self.structure.name()
    }

    pub fn structure(&self) -> &Arc<Struct> {
        &self.structure
    }

    #[inline(always)]
    pub fn folds(&self) -> &FoldTable {
        &self.folds
    }

    /// The initializers that its instances run, ancestors' first. One whose property has been given a `default` is left out.
    pub fn initializers(&self) -> &[PropertyInitializer] {
        &self.initializers
    }

    /// The class of the component in a property.
    pub fn component(&self, property: &str) -> Option<ClassId> {
        self.components.iter().find(|(name, _)| &**name == property).map(|&(_, class)| class)
    }

    /// Whether it descends from `Component`.
    pub fn is_component(&self) -> bool {
        self.structure.chain().any(|ancestor| ancestor.symbol == Symbol::component())
    }

    pub fn super_class(&self) -> Option<ClassId> {
        self.lineage.iter().rev().nth(1).copied()
    }

    /// The classes that extend this one directly.
    pub fn children(&self) -> &[ClassId] {
        &self.children
    }

    /// Whether this is `other` or a descendant of it.
    #[inline]
    pub fn is_child_of(&self, other: &Class) -> bool {
        self.lineage.get(other.lineage.len() - 1) == Some(&other.id)
    }

    pub fn own_function(&self, name: &str) -> Option<FunctionId> {
        self.functions.get(name).copied()
    }

    /// The default object and the references among the constants, once they are built.
    pub(crate) fn roots(&self) -> impl Iterator<Item = u64> {
        self.folds.references().filter(|_| self.default_object != 0).chain([self.default_object])
    }
}

/// The [initializers](Class::initializers) of a class with this declaration and parent.
pub(super) fn initializers_of(def: &ClassDef, parent: Option<&Class>) -> Arc<[PropertyInitializer]> {
    let inherited = parent.map_or(&[][..], Class::initializers).iter().cloned();
    let own = def.properties.iter().filter_map(|property| {
        Some(PropertyInitializer { method: property.initializer.clone()?, property: property.name.clone() })
    });
    let defaulted: HashSet<&Name> = def.defaults.iter().map(|line| &line.path[0]).collect();
    inherited.filter(|initializer| !defaulted.contains(&initializer.property)).chain(own).collect()
}
