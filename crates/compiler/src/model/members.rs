//! Finding the members of a type, and what it descends from.

use bpvm_bytecode::{FoldRule, Span};

use super::{ClassId, Definition, Holder, InterfaceId, Model, PlacementId, VariableId, VariableKind};
use crate::types::{Ty, TyKind};

impl Model {
    /// A member of a class, inherited or not, or of a struct, enum or interface.
    pub fn member(&self, owner: Definition, name: &str) -> Option<Definition> {
        self.look_up(Some(owner), name)
    }

    /// A declaration of the program, by its qualified name, or else of the host.
    pub fn top_level(&self, name: &str) -> Option<Definition> {
        self.look_up(None, name)
    }

    /// [`Model::top_level`], for a bare name at a place. That matters in a module, in an input of the REPL, and in the prelude, which
    /// sees nothing of the program or the host.
    pub(crate) fn top_level_at(&self, name: &str, span: Span) -> Option<Definition> {
        if span.file.is_prelude() {
            let built_in =
                [("Object", ClassId::OBJECT), ("Task", ClassId::TASK)].into_iter().find(|&(own, _)| own == name);
            return self.prelude.names.get(name).copied().or(built_in.map(|(_, class)| Definition::Class(class)));
        }
        if let Some(module) = self.module_at(span) {
            return self.top_level_from(module, name);
        }
        let is_in_input = || {
            let begun = &self.input.code[..self.input.code.partition_point(|code| code.start <= span.start)];
            begun.last().is_some_and(|code| code.file == span.file && span.start < code.end)
        };
        match self.input.versions.get(name) {
            Some(versions) if is_in_input() => {
                let in_sight = &versions[..versions.partition_point(|&(from, _)| from <= span.start)];
                in_sight.last().map(|&(_, id)| Definition::Variable(id))
            }
            _ => self.top_level(name),
        }
    }

    /// Every name that [`Model::top_level`] finds, in no order. It is not recorded as a read, so it is only for
    /// messages and editors.
    pub(crate) fn top_level_names(&self) -> impl Iterator<Item = (&str, Definition)> {
        self.names.iter().map(|(name, &definition)| (&**name, definition))
    }

    /// The top-level names that a misspelt one may have meant at a place. They do not depend on which of the prelude is loaded.
    pub(crate) fn own_top_level_names(&self, span: Span) -> impl Iterator<Item = (&str, Definition)> {
        let viewer = self.module_at(span).map(|module| &**module);
        let own = viewer.into_iter().flat_map(move |module| self.visible_names(Some(module), viewer));
        own.chain(self.visible_names(None, viewer)).filter(|&(_, definition)| !self.head(definition).is_prelude())
    }

    /// Looks a name up without recording it.
    pub(crate) fn find(&self, owner: Option<Definition>, name: &str) -> Option<Definition> {
        let Some(owner) = owner else { return self.names.get(name).copied() };
        let own = || self.members.get(&owner)?.get(name).copied();
        match owner {
            Definition::Class(class) => {
                let (changes, start) = (self.class_members.get(name)?, self.classes[class.0 as usize].family.start);
                let found = changes[..changes.partition_point(|&(position, _)| position <= start)].last()?.1?;
                // To a script an opaque value is no object, so it lacks `destroy` and the like.
                (!self.classes[class.0 as usize].is_opaque || self.declarer(found) == Some(owner)).then_some(found)
            }
            Definition::Interface(_) => own().or_else(|| self.find(Some(Definition::Class(ClassId::OBJECT)), name)),
            _ => own(),
        }
    }

    /// The class that a holder places in a component's property.
    pub(crate) fn placement_in(&self, holder: Holder, property: VariableId) -> Option<PlacementId> {
        self.contents_of(holder)?.components.get(&property).copied()
    }

    /// Each component's property and placement, in order.
    pub(crate) fn placements_in(&self, holder: Holder) -> impl Iterator<Item = (VariableId, PlacementId)> {
        self.contents_of(holder)
            .into_iter()
            .flat_map(|it| &it.components)
            .map(|(&property, &placed)| (property, placed))
    }

    /// Why a `@fold` property is mutable, if it is.
    pub(crate) fn unfolding(&self, holder: Holder, property: VariableId) -> Option<FoldRule> {
        self.contents_of(holder)?.unfolded.get(&property).copied()
    }

    /// The class, struct, enum or interface that declares a member.
    pub fn declarer(&self, member: Definition) -> Option<Definition> {
        match member {
            Definition::Function(id) => self[id].owner,
            Definition::Variable(id) => match self[id].kind {
                VariableKind::Property(class) => Some(Definition::Class(class)),
                VariableKind::Field(structure, _) => Some(Definition::Struct(structure)),
                VariableKind::VariantField(enumeration, _) => Some(Definition::Enum(enumeration)),
                _ => self[id].static_owner,
            },
            _ => None,
        }
    }

    /// Whether it is a `static fn`, a `static var` or a `const` of a type.
    pub fn is_static(&self, member: Definition) -> bool {
        match member {
            Definition::Function(id) => self[id].owner.is_some() && self[id].receiver.is_none(),
            Definition::Variable(id) => self[id].static_owner.is_some(),
            _ => false,
        }
    }

    pub fn is_private(&self, member: Definition) -> bool {
        match member {
            Definition::Function(id) => self[id].is_private,
            Definition::Variable(id) => self[id].flags.private,
            _ => false,
        }
    }

    /// Every name that [`Model::member`] finds, in no order. It is slow, and only for messages and editors.
    pub fn member_names(&self, owner: Definition) -> impl Iterator<Item = &str> {
        let own = self.members.get(&owner).into_iter().flat_map(|members| members.keys());
        let inherited = self.class_members.keys().filter(move |name| self.find(Some(owner), name).is_some());
        own.chain(inherited).map(|name| &**name)
    }

    /// The declaration that holds the members of a type's values.
    pub fn owner_of(&self, ty: Ty) -> Option<Definition> {
        match self.types[ty] {
            TyKind::Object(id) => Some(Definition::Class(id)),
            TyKind::Struct(id) => Some(Definition::Struct(id)),
            TyKind::Enum(id) => Some(Definition::Enum(id)),
            TyKind::Interface(id) => Some(Definition::Interface(id)),
            _ => None,
        }
    }

    /// Whether `class` is `ancestor` or descends from it.
    pub fn descends(&self, class: ClassId, ancestor: ClassId) -> bool {
        self[ancestor].family.contains(&self[class].family.start)
    }

    pub fn implements(&self, class: ClassId, interface: InterfaceId) -> bool {
        let (families, position) = (&self[interface].families, self[class].family.start);
        families.get(families.partition_point(|family| family.end <= position)).is_some_and(|f| f.contains(&position))
    }
}
