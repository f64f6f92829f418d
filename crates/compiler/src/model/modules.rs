//! The modules of a program, and what a top-level name means in each.
//!
//! A module has no table of its own: [`Model::top_level`] finds its declarations by their qualified names. So a lookup in a
//! module is recorded like any other, and a body is checked again when a new `frost.chance` hides the root's `chance`.

use bpvm_bytecode::{Name, Origin, Span, qualified_name};
use hashbrown::{HashMap, HashSet};

use super::{Definition, Model};

#[derive(Debug, Default)]
pub(crate) struct Modules {
    pub by_name: HashMap<Name, Module>,
    /// The stretches of source that are in a module, in order.
    pub extents: Vec<(Span, Name)>,
    /// The host's declarations whose names the root has taken for `private` ones. The modules still see these.
    pub behind_private: HashMap<Name, Definition>,
    /// The names in the `@was` of the root's top-level declarations. A module's `@was` does not fall back on these.
    pub renamed_by_root: HashSet<Name>,
}

#[derive(Debug)]
pub struct Module {
    /// Where its name is, in each of its `module` lines.
    pub heads: Vec<Span>,
    pub doc: Option<Name>,
}

impl Modules {
    pub fn spans_mut(&mut self) -> impl Iterator<Item = &mut Span> {
        let heads = self.by_name.values_mut().flat_map(|module| &mut module.heads);
        heads.chain(self.extents.iter_mut().map(|(extent, _)| extent))
    }
}

impl Model {
    pub fn module(&self, name: &str) -> Option<&Module> {
        self.modules.by_name.get(name)
    }

    /// In no order.
    pub fn module_names(&self) -> impl Iterator<Item = &Name> {
        self.modules.by_name.keys()
    }

    /// The module that a place in the source is in. There is none in the root.
    pub fn module_at(&self, span: Span) -> Option<&Name> {
        let extents = &self.modules.extents;
        let begun = extents.partition_point(|(extent, _)| (extent.file, extent.start) <= (span.file, span.start));
        let (extent, module) = extents[..begun].last()?;
        (extent.file == span.file && span.start < extent.end).then_some(module)
    }

    /// A declaration of a module, private or not.
    pub fn in_module(&self, module: &str, name: &str) -> Option<Definition> {
        self.top_level(&qualified_name(Some(module), name))
    }

    /// What a bare top-level name means to the code of a module: its own declaration, or else the root's, the host's or the prelude's.
    pub(crate) fn top_level_from(&self, module: &str, name: &str) -> Option<Definition> {
        let found = self.in_module(module, name).or_else(|| self.top_level(name))?;
        if self.head(found).is_visible_in(Some(module)) {
            return Some(found);
        }
        self.modules.behind_private.get(name).or(self.prelude.names.get(name)).copied()
    }

    /// Whether the program itself has a top-level declaration of this qualified name.
    pub(crate) fn declares(&self, name: &str) -> bool {
        let head = self.names.get(name).map(|&definition| self.head(definition));
        head.is_some_and(|head| head.origin == Origin::Script && !head.is_prelude())
    }

    /// The declarations of a module, or with none those that have bare names, as far as the code of `viewer` can name them. They are
    /// in no order. It is not recorded as a read, so it is only for messages and editors.
    pub(crate) fn visible_names(&self, module: Option<&str>, viewer: Option<&str>) -> Vec<(&str, Definition)> {
        let is_listed = |&(_, definition): &(&str, Definition)| {
            let head = self.head(definition);
            head.module.as_deref() == module && head.is_visible_in(viewer)
        };
        let listed = self.top_level_names().filter(is_listed);
        listed.map(|(_, definition)| (self.head(definition).bare_name(), definition)).collect()
    }
}
