//! Compares two models of one host API, as far as a body can tell them apart.
//!
//! Each comparison names every field of its entry. So a new field does not compile until it is compared here, or is
//! ignored because no body reads it.

use std::mem::discriminant;

use super::counterparts::{Counterparts, PerEntry};
use crate::codegen::Need;
use crate::model::{
    Bound, Class, ClassId, Definition, Entry, Enum, EnumId, Function, FunctionId, Holder, Lookup, Model, ParameterId,
    Placement, PlacementId, Reads, Struct, StructId, TypeParameter, Variable, VariableId, VariableKind,
};
use crate::types::{Ty, TyKind};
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

    /// The same instance in the new model, if it has the same name there.
    pub fn same_need(&self, need: Need) -> Option<Need> {
        let same_type = |ty| self.translate(ty).filter(|&new| self.old.spell(ty) == self.new.spell(new));
        match need {
            Need::Type(ty) => same_type(ty).map(Need::Type),
            Need::Function(id, arguments) => {
                let Definition::Function(id) = self.counterpart(Definition::Function(id))? else { return None };
                let arguments: Vec<Ty> =
                    self.old.types[arguments].iter().copied().map(same_type).collect::<Option<_>>()?;
                Some(Need::Function(id, self.new.types.list(&arguments)))
            }
        }
    }

    /// A type of the old model that has no type parameters in it, in the new one.
    fn translate(&self, ty: Ty) -> Option<Ty> {
        let (old, new) = (self.old, self.new);
        let parts: Vec<Ty> =
            old.types.parts(ty).into_iter().map(|part| with_stack(|| self.translate(part))).collect::<Option<_>>()?;
        Some(match (old.types[ty], &parts[..]) {
            (TyKind::Array(_), &[element]) => new.intern(TyKind::Array(element)),
            (TyKind::Map(..), &[key, value]) => new.intern(TyKind::Map(key, value)),
            (TyKind::Optional(_), &[value]) => new.optional(value),
            (TyKind::Function(..), [parameters @ .., result]) => new.callable_type(parameters, *result, false),
            (TyKind::AsyncFunction(..), [parameters @ .., result]) => new.callable_type(parameters, *result, true),
            (TyKind::Class(_), _) => new.class_value_type(self.translate(old.object_type(ty))?),
            _ if let Some(owner) = old.owner_of(ty) => {
                let other = self
                    .counterpart(owner)
                    .filter(|&other| self.has_same_generics(old.generics(owner), new.generics(other)))?;
                new.instance(other.type_kind()?, &parts)
            }
            // The simple types have the same ids in every model.
            _ => ty,
        })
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
        let (head, other) = (self.old.head(old), self.new.head(new));
        if head.hidden_name != other.hidden_name
            || head.is_module_private != other.is_module_private
            || head.is_prelude() && head.symbol() != other.symbol()
            || !self.has_same_generics(self.old.generics(old), self.new.generics(new))
        {
            return false;
        }
        match (old, new) {
            (Definition::Class(old), Definition::Class(new)) => self.is_same_class(old, new),
            (Definition::Struct(old), Definition::Struct(new)) => self.is_same_struct(old, new),
            (Definition::Enum(old), Definition::Enum(new)) => self.is_same_enum(old, new),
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
            generics: _,
            parent,
            parent_arguments,
            is_abstract,
            is_opaque: _,
            has_generic_chain: _,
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
            && (*is_incomplete, *is_abstract) == (other.is_incomplete, other.is_abstract)
            && self.are_same_types(&self.old.types[*parent_arguments], &self.new.types[other.parent_arguments])
            && old_interfaces.eq(other.interfaces.iter().map(|&id| &self.new[id].head.name))
            && self.has_same_contents(Holder::Class(old), Holder::Class(new))
    }

    fn is_unchanged_class(&mut self, old: ClassId, new: ClassId) -> bool {
        let entry = |id| Entry::Definition(Definition::Class(id));
        with_stack(|| self.unchanged(entry(old))) == Some(entry(new))
    }

    fn is_same_placement(&mut self, old: PlacementId, new: PlacementId) -> bool {
        let Placement { head: _, class, ty, outer: _, property: _, parent: _, settings: _ } = self.old[old];
        self.counterpart(Definition::Class(class)) == Some(Definition::Class(self.new[new].class))
            && self.is_same_type(ty, self.new[new].ty)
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
        let (Struct { head: _, generics: _, fields, methods: _, operators, start, layout }, other) =
            (&self.old[old], &self.new[new]);
        let old_names = fields.iter().map(|&id| &self.old[id].head.name);
        old_names.eq(other.fields.iter().map(|&id| &self.new[id].head.name))
            && (start, layout) == (&other.start, &other.layout)
            && (operators.iter().map(|&(op, id)| (op, &self.old[id].head.name)))
                .eq(other.operators.iter().map(|&(op, id)| (op, &self.new[id].head.name)))
    }

    /// The fields of its variants count as a part of it.
    fn is_same_enum(&self, old: EnumId, new: EnumId) -> bool {
        let (Enum { head: _, generics: _, variants, fields, methods: _, has_data: _, start, layout }, other) =
            (&self.old[old], &self.new[new]);
        let is_same_field = |(&old, &new): (&VariableId, &VariableId)| {
            let (old, new) = (&self.old[old], &self.new[new]);
            (&old.head.name, &old.value) == (&new.head.name, &new.value) && self.is_same_type(old.ty, new.ty)
        };
        variants.iter().map(|head| &head.name).eq(other.variants.iter().map(|head| &head.name))
            && fields.iter().map(Vec::len).eq(other.fields.iter().map(Vec::len))
            && fields.iter().flatten().zip(other.fields.iter().flatten()).all(is_same_field)
            && (start, layout) == (&other.start, &other.layout)
    }

    fn has_same_generics(&self, old: &[ParameterId], new: &[ParameterId]) -> bool {
        let is_same = |(&old, &new): (&ParameterId, &ParameterId)| {
            let (TypeParameter { head, bound, is_class }, other) = (&self.old[old], &self.new[new]);
            let has_same_bound = match (*bound, other.bound) {
                (Bound::Type(old), Bound::Type(new)) => self.is_same_type(old, new),
                (old, new) => old == new,
            };
            has_same_bound && (&head.name, *is_class) == (&other.head.name, other.is_class)
        };
        old.len() == new.len() && old.iter().zip(new).all(is_same)
    }

    fn are_same_types(&self, old: &[Ty], new: &[Ty]) -> bool {
        old.len() == new.len() && old.iter().zip(new).all(|(&old, &new)| self.is_same_type(old, new))
    }

    fn is_same_function(&self, old: FunctionId, new: FunctionId) -> bool {
        let Function {
            head: _,
            owner: _,
            generics: _,
            receiver,
            is_abstract,
            is_override: _,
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
            && (receiver.is_some(), *is_abstract) == (other.receiver.is_some(), other.is_abstract)
            && (*is_mut, *is_private, *is_async) == (other.is_mut, other.is_private, other.is_async)
    }

    fn is_same_variable(&self, old: VariableId, new: VariableId) -> bool {
        let (variable, other) = (&self.old[old], &self.new[new]);
        let Variable { head: _, kind, ty, value, flags, getter, setter, event, static_owner: _, initializer: _ } =
            variable;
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
            // An instance is lowered to its name, which does not say what kinds of type its arguments are.
            let (old_parts, new_parts) = (self.old.types.parts(old), self.new.types.parts(new));
            self.old.types.lower(old) == self.new.types.lower(new)
                && discriminant(&self.old.types[old]) == discriminant(&self.new.types[new])
                && with_stack(|| self.are_same_types(&old_parts, &new_parts))
        }
    }
}
