//! Compares two models of one host API, as far as a body can tell them apart.
//!
//! Each comparison names every field of its entry. So a new field does not compile until it is compared here, or is
//! ignored because no body reads it.

use super::counterparts::{Counterparts, PerEntry};
use crate::model::{
    Class, ClassId, Definition, Entry, Function, FunctionId, Holder, Lookup, Model, Placement, PlacementId, Reads,
    Struct, StructId, Variable, VariableId, VariableKind,
};
use crate::types::Ty;
use crate::with_stack;

pub(super) struct Comparison<'m> {
    old: &'m Model,
    new: &'m Model,
    pub counterparts: Counterparts<'m>,
    /// By the old entry, once that has been compared.
    is_unchanged: PerEntry<Option<bool>>,
}

impl<'m> Comparison<'m> {
    pub fn new(old: &'m Model, new: &'m Model) -> Self {
        Self { old, new, counterparts: Counterparts::new(old, new), is_unchanged: PerEntry::new(old) }
    }

    /// The same reads in the new model, if they all give the same there.
    pub fn unchanged_reads(&mut self, reads: &Reads) -> Option<Reads> {
        let (mut entries, mut lookups) = (reads.entries.clone(), reads.lookups.clone());
        for entry in &mut entries {
            *entry = self.unchanged(*entry)?;
        }
        for lookup in &mut lookups {
            if let Some(owner) = lookup.owner {
                *lookup = Lookup { owner: Some(self.counterpart(owner)?), ..*lookup };
            }
            if self.counterparts.finds_new_declaration(*lookup) {
                return None;
            }
        }
        Some(Reads { entries, lookups })
    }

    /// An entry's counterpart, if that is the same.
    fn unchanged(&mut self, old: Entry) -> Option<Entry> {
        let new = self.counterparts.of_entry(old)?;
        if self.is_unchanged[old].is_none() {
            self.is_unchanged[old] = Some(match (old, new) {
                (Entry::Definition(old), Entry::Definition(new)) => self.is_same(old, new),
                (Entry::Placement(old), Entry::Placement(new)) => self.is_same_placement(old, new),
                _ => false,
            });
        }
        (self.is_unchanged[old] == Some(true)).then_some(new)
    }

    fn counterpart(&self, old: Definition) -> Option<Definition> {
        self.counterparts.of(old)
    }

    fn is_same(&mut self, old: Definition, new: Definition) -> bool {
        match (old, new) {
            (Definition::Class(old), Definition::Class(new)) => self.is_same_class(old, new),
            (Definition::Struct(old), Definition::Struct(new)) => self.is_same_struct(old, new),
            (Definition::Enum(old), Definition::Enum(new)) => {
                let names = |model: &'m Model, id| model.enums[id as usize].variants.iter().map(|head| &head.name);
                names(self.old, old.0).eq(names(self.new, new.0))
            }
            (Definition::Function(old), Definition::Function(new)) => self.is_same_function(old, new),
            (Definition::Variable(old), Definition::Variable(new)) => self.is_same_variable(old, new),
            // An interface's methods are looked up, and the classes that implement it say so themselves.
            (Definition::Interface(_), Definition::Interface(_)) => true,
            _ => false,
        }
    }

    /// Its members are looked up one by one, so a new one concerns only the bodies that use its name.
    fn is_same_class(&mut self, old: ClassId, new: ClassId) -> bool {
        let Class {
            head: _,
            parent,
            interfaces,
            is_incomplete,
            properties: _,
            methods: _,
            settings: _,
            family: _,
            size: _,
        } = &self.old[old];
        let other = &self.new[new];
        let has_same_parent = match (*parent, other.parent) {
            (Some(old), Some(new)) => self.is_unchanged_class(old, new),
            (old, new) => old == new,
        };
        let old_interfaces = interfaces.iter().map(|&id| &self.old[id].head.name);
        has_same_parent
            && *is_incomplete == other.is_incomplete
            && old_interfaces.eq(other.interfaces.iter().map(|&id| &self.new[id].head.name))
            && self.has_same_contents(Holder::Class(old), Holder::Class(new))
    }

    fn is_unchanged_class(&mut self, old: ClassId, new: ClassId) -> bool {
        let entry = |id| Entry::Definition(Definition::Class(id));
        with_stack(|| self.unchanged(entry(old))) == Some(entry(new))
    }

    fn is_same_placement(&mut self, old: PlacementId, new: PlacementId) -> bool {
        let Placement { head: _, class, parent: _, settings: _ } = self.old[old];
        self.counterpart(Definition::Class(class)) == Some(Definition::Class(self.new[new].class))
            && self.has_same_contents(Holder::Placement(old), Holder::Placement(new))
    }

    /// A placement that is found through the contents is a read of its own, so only its name counts here.
    fn has_same_contents(&self, old: Holder, new: Holder) -> bool {
        let (Some(old), Some(new)) = (self.old.contents_of(old), self.new.contents_of(new)) else { return false };
        let counterpart = |&property: &VariableId| match self.counterpart(Definition::Variable(property)) {
            Some(Definition::Variable(id)) => Some(id),
            _ => None,
        };
        let is_placed_alike = |(property, &placed): (&VariableId, &PlacementId)| {
            let other = counterpart(property).and_then(|id| new.components.get(&id));
            other.is_some_and(|&other| self.old[placed].head.name == self.new[other].head.name)
        };
        (old.components.len(), old.unfolded.len()) == (new.components.len(), new.unfolded.len())
            && old.components.iter().all(is_placed_alike)
            && old.unfolded.iter().all(|(it, rule)| counterpart(it).and_then(|id| new.unfolded.get(&id)) == Some(rule))
    }

    fn is_same_struct(&self, old: StructId, new: StructId) -> bool {
        let (Struct { head: _, fields, methods: _, start, layout }, other) = (&self.old[old], &self.new[new]);
        let old_names = fields.iter().map(|&id| &self.old[id].head.name);
        old_names.eq(other.fields.iter().map(|&id| &self.new[id].head.name))
            && (start, layout) == (&other.start, &other.layout)
    }

    fn is_same_function(&self, old: FunctionId, new: FunctionId) -> bool {
        let Function {
            head: _,
            owner: _,
            receiver: _,
            is_overridable: _,
            is_test: _,
            parameters,
            result,
            is_mut,
            is_private,
            is_async,
        } = &self.old[old];
        let other = &self.new[new];
        let has_same_parameters = parameters.len() == other.parameters.len()
            && parameters.iter().zip(&other.parameters).all(|(old, new)| {
                let defaults = (old.default.map(|id| &self.old[id].value), new.default.map(|id| &self.new[id].value));
                old.name == new.name && self.is_same_type(old.ty, new.ty) && defaults.0 == defaults.1
            });
        has_same_parameters
            && self.is_same_type(*result, other.result)
            && (*is_mut, *is_private, *is_async) == (other.is_mut, other.is_private, other.is_async)
    }

    fn is_same_variable(&self, old: VariableId, new: VariableId) -> bool {
        let (variable, other) = (&self.old[old], &self.new[new]);
        let Variable { head: _, kind, ty, value, flags, getter, setter, event } = variable;
        let is_same_kind = match (*kind, other.kind) {
            // Code reads these when it runs, so a new default concerns no body.
            (VariableKind::Property(_), VariableKind::Property(_)) => true,
            (VariableKind::Global { .. }, _) => *kind == other.kind && variable.head.symbol() == other.head.symbol(),
            (VariableKind::Field(_, old), VariableKind::Field(_, new)) => old == new && *value == other.value,
            _ => *kind == other.kind && *value == other.value,
        };
        is_same_kind
            && self.is_same_type(*ty, other.ty)
            && (flags, getter, setter, event.is_some())
                == (&other.flags, &other.getter, &other.setter, other.event.is_some())
    }

    fn is_same_type(&self, old: Ty, new: Ty) -> bool {
        // Bytecode has no word for these three, and they have the same ids in every model.
        let is_special = |ty| matches!(ty, Ty::ERROR | Ty::VOID | Ty::NONE);
        if is_special(old) || is_special(new) {
            old == new
        } else {
            self.old.types.lower(old) == self.new.types.lower(new)
        }
    }
}
