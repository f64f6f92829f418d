//! Fills in a plan. Types are paired first, since comparing any member needs to know what was renamed.

use std::slice::from_ref;
use std::sync::Arc;

use bpvm_bytecode::{
    ClassDef, Constant, EnumDef, FieldPath, GlobalDef, Initializer, Name, Program, PropertyDef, PropertyFlags,
    StructDef, Symbol, Type, hooks, written_name,
};
use hashbrown::{HashMap, HashSet};

use super::hints::{Feature, class_features, member_names, property_features};
use super::matching::{Declaration, Matched, owner};
use super::sameness::add_mentioning_types;
use super::{Change, Edit, Plan, ScopedName};

impl Plan {
    pub(super) fn compare(&mut self, old: &Program, new: &Program) {
        let mut enums = self.match_up(None, "enum", &old.enums, &new.enums);
        let mut structs = self.match_up(None, "struct", &old.structs, &new.structs);
        let mut interfaces = self.match_up(None, "interface", &old.interfaces, &new.interfaces);
        let mut classes = self.match_up(None, "class", &old.classes, &new.classes);
        self.note_types(&enums);
        self.note_types(&structs);
        self.note_types(&interfaces);
        self.note_types(&classes);
        self.added_classes = classes.added.iter().map(|&def| def.clone()).collect();
        if self.renamed_types.is_empty() {
            enums.forget_shared();
            structs.forget_shared();
            interfaces.forget_shared();
        }
        self.adds_names |= enums.added.len() + structs.added.len() + interfaces.added.len() + classes.added.len() > 0;
        self.note_former_names();
        let renames_interface = interfaces.kept.iter().any(|(old, new)| old.symbol != new.symbol);
        self.changes_hierarchy = renames_interface || !(classes.removed.is_empty() && interfaces.removed.is_empty());
        self.find_changed_types(&enums, &structs);
        self.skips_shared = self.renamed_types.is_empty() && self.changed_types.is_empty();
        if self.skips_shared {
            classes.forget_shared();
        }
        self.hint_at_renames(None, &enums, |def| member_names(&def.variants));
        self.hint_at_renames(None, &structs, |def| member_names(&def.fields));
        self.hint_at_renames(None, &classes, class_features);

        for (old, new) in enums.kept {
            let variants = self.match_up(owner(old, new), "variant", &old.variants, &new.variants);
            self.record_if(variants.is_reordered, None, new.name(), Edit::Reordered("variant"));
            self.hint_at_renames(Some(new.name()), &variants, |_| vec![Feature::Variant]);
            for (before, after) in variants.kept {
                let [old_owner, owner] =
                    [(old, before), (new, after)].map(|(def, it)| Name::from(format!("{}.{}", def.name(), it.name)));
                self.compare_fields(&new.symbol, (&old_owner, &owner), &before.fields, &after.fields);
            }
        }
        for (old, new) in structs.kept {
            self.compare_fields(&new.symbol, (old.name(), new.name()), &old.fields, &new.fields);
            self.compare_functions(owner(old, new), &old.methods, &new.methods);
        }
        for (old, new) in interfaces.kept {
            self.compare_functions(owner(old, new), &old.methods, &new.methods);
        }
        self.compare_classes(&classes.kept, new);
        for (old, new) in self.match_up(None, "constant", &old.constants, &new.constants).kept {
            if !self.is_same_constant(&old.value, &new.value) {
                self.record(None, new.name(), Edit::Value(old.value.clone(), new.value.clone()));
            }
        }
        self.compare_globals(&old.globals, &new.globals);
        self.compare_functions(None, &old.functions, &new.functions);
        if old.constant_makers != new.constant_makers {
            self.touch_makers(old.constant_makers.iter().chain(&new.constant_makers));
        }
    }

    /// The fields of a struct, or of a variant of an enum. `owner` is the old and the new name of that struct or variant.
    fn compare_fields(&mut self, ty: &Symbol, owner: (&Name, &Name), old: &[PropertyDef], new: &[PropertyDef]) {
        let fields = self.match_up(Some(owner), "field", old, new);
        if !fields.removed.is_empty() {
            self.shrunk_types.push(ty.clone());
        }
        self.compare_properties(owner.1, "field", &fields);
        self.hint_at_renames(Some(owner.1), &fields, property_features);
    }

    /// A struct or enum is unchanged if its values mean the same, byte for byte and name for name.
    fn find_changed_types(&mut self, enums: &Matched<Arc<EnumDef>>, structs: &Matched<Arc<StructDef>>) {
        self.changed_types.extend(enums.removed.iter().map(|def| def.symbol.clone()));
        self.changed_types.extend(structs.removed.iter().map(|def| def.symbol.clone()));
        let is_same_field =
            |(old, new): (&PropertyDef, &PropertyDef)| old.name == new.name && self.is_same_type(&old.ty, &new.ty);
        let are_same =
            |old: &[PropertyDef], new: &[PropertyDef]| old.len() == new.len() && old.iter().zip(new).all(is_same_field);
        let mut changed = Vec::new();
        for (old, new) in &enums.kept {
            let mut variants = old.variants.iter().zip(&new.variants);
            let is_same_shape = old.symbol == new.symbol && old.variants.len() == new.variants.len();
            if !(is_same_shape && variants.all(|(old, new)| old.name == new.name && are_same(&old.fields, &new.fields)))
            {
                changed.push(old.symbol.clone());
            }
        }
        for (old, new) in &structs.kept {
            if !(old.symbol == new.symbol && are_same(&old.fields, &new.fields)) {
                changed.push(old.symbol.clone());
            }
        }
        self.changed_types.extend(changed);
        add_mentioning_types(&mut self.changed_types, &self.old);
    }

    fn compare_classes(&mut self, classes: &[(&Arc<ClassDef>, &Arc<ClassDef>)], program: &Program) {
        let first = self.changes.len();
        let mut properties: Vec<_> = classes
            .iter()
            .map(|(old, new)| self.match_up(owner(*old, *new), "property", &old.properties, &new.properties))
            .collect();
        self.find_inherited_moves(classes, &mut properties, program);
        for ((old, new), properties) in classes.iter().zip(&properties) {
            self.compare_ancestry(old, new);
            self.record_if(old.is_abstract != new.is_abstract, None, new.name(), Edit::Abstract(new.is_abstract));
            self.compare_properties(new.name(), "property", properties);
            self.compare_default_lines(old, new);
            self.compare_unfolded(old, new);
            self.hint_at_renames(Some(new.name()), properties, property_features);
        }
        self.reshapes_classes =
            self.changes.len() > first || classes.iter().any(|(old, new)| old.components != new.components);
        self.changes_events_or_components = classes.iter().any(|(old, new)| !has_same_events_and_components(old, new));
        for (old, new) in classes {
            self.compare_functions(owner(*old, *new), &old.methods, &new.methods);
        }
        self.use_source_words(first, classes);
        let mut edited = HashSet::new();
        for Change { subject, edit, .. } in &self.changes[first..] {
            edited.insert(subject.owner.as_ref().unwrap_or(&subject.name));
            if let (Some(class), hooks::CONSTRUCT, Edit::Added(_) | Edit::Body) = (&subject.owner, &*subject.name, edit)
            {
                self.hints
                    .push(format!("live objects do not run `{class}.construct` again; `on_reloaded` can update them"));
            }
        }
        for (old, new) in classes {
            let holds_changed_type = old.properties.iter().any(|old| self.mentions_changed_type(&old.ty));
            if edited.contains(new.name()) || old.symbol != new.symbol || holds_changed_type {
                self.changed_classes.insert(new.symbol.clone(), old.symbol.clone());
            }
        }
    }

    fn compare_ancestry(&mut self, old: &ClassDef, new: &ClassDef) {
        let (name, first) = (&new.symbol.name, self.changes.len());
        if let Some((old, new)) = old.parent.as_ref().zip(new.parent.as_ref()) {
            let edit = Edit::Reparented(old.name.clone(), new.name.clone());
            self.record_if(self.successor(old) != new, None, name, edit);
        }
        let before: Vec<Symbol> = old.interfaces.iter().map(|interface| self.successor(interface).clone()).collect();
        for (these, those, is_new) in [(&before, &new.interfaces, false), (&new.interfaces, &before, true)] {
            let those: HashSet<&Symbol> = those.iter().collect();
            for interface in these.iter().filter(|interface| !those.contains(interface)) {
                self.record(None, name, Edit::Implements(interface.name.clone(), is_new));
            }
        }
        self.changes_hierarchy |= self.changes.len() > first;
    }

    fn compare_properties(&mut self, owner: &Name, kind: &'static str, properties: &Matched<PropertyDef>) {
        self.record_if(properties.is_reordered, None, owner, Edit::Reordered(kind));
        for (old, new) in &properties.kept {
            self.compare_types(Some(owner), &new.name, &old.ty, &new.ty);
            if old.initializer.is_none() && new.initializer.is_none() {
                self.compare_defaults(Some(owner), from_ref(&new.name), Some(&old.default), Some(&new.default));
            }
            self.record_if(old.flags.fold != new.flags.fold, Some(owner), &new.name, Edit::Folded(new.flags.fold));
            let flags = PropertyFlags { fold: new.flags.fold, ..old.flags };
            let is_same = (flags, accessors(old)) == (new.flags, accessors(new));
            let is_computed_alike = old.initializer.is_some() == new.initializer.is_some();
            if !is_computed_alike {
                let mut had_closure = false;
                old.default.visit_functions(&mut |function| had_closure |= function.is_closure);
                let edit =
                    if had_closure && new.initializer.is_some() { Edit::ComputedClosure } else { Edit::Initializer };
                self.record(Some(owner), &new.name, edit);
            }
            self.record_if(!is_same && is_computed_alike, Some(owner), &new.name, Edit::Marks);
        }
    }

    fn compare_unfolded(&mut self, old: &ClassDef, new: &ClassDef) {
        for (path, before, after) in self.pair_by_path(&old.unfolded, &new.unfolded, |(name, _)| from_ref(name)) {
            let [before, after] = [before, after].map(|entry| entry.map(|&(_, rule)| rule));
            self.record_if(before != after, Some(&new.symbol.name), &path[0], Edit::Unfolded(after));
        }
    }

    fn compare_default_lines(&mut self, old: &ClassDef, new: &ClassDef) {
        for (path, before, after) in self.pair_by_path(&old.defaults, &new.defaults, |line| &line.path) {
            let [before, after] = [before, after].map(|line| line.map(|line| &line.value));
            self.compare_defaults(Some(&new.symbol.name), path, before, after);
        }
    }

    fn compare_globals(&mut self, old: &[Arc<GlobalDef>], new: &[Arc<GlobalDef>]) {
        let continued = |globals: &[Arc<GlobalDef>]| -> Vec<_> {
            globals.iter().filter(|global| !self.options.fresh_globals.contains(global.name())).cloned().collect()
        };
        let (old, new) = (continued(old), continued(new));
        let globals = self.match_up(None, "global", &old, &new);
        self.hint_at_renames(None, &globals, |def| vec![Feature::Type(def.ty.clone())]);
        self.changes_shared_globals = globals.removed.iter().any(|old| may_hold_containers(&old.ty));
        let edited = globals.kept.iter().map(|(old, _)| old).chain(&globals.removed);
        self.touch_makers(edited.chain(&globals.added).filter_map(|global| global.initializer.code()));
        for (old, new) in globals.kept {
            let known = self.changes.len();
            self.compare_types(None, new.name(), &old.ty, &new.ty);
            match (&old.initializer, &new.initializer) {
                (Initializer::Constant(before), Initializer::Constant(after)) => {
                    self.compare_defaults(None, from_ref(new.name()), Some(before), Some(after));
                }
                (Initializer::Code(before), Initializer::Code(after)) if self.is_same_body(before, after) => {}
                _ if new.flags.derived => self.record(None, new.name(), Edit::Body),
                _ => self.record(None, new.name(), Edit::Initializer),
            }
            self.changes_shared_globals |= self.changes.len() > known && may_hold_containers(&old.ty);
            self.record_if((old.flags, old.mutable) != (new.flags, new.mutable), None, new.name(), Edit::Marks);
        }
    }

    /// Events and components are compared as properties, and connections as a method. The changes from `first` on must
    /// call them what the source does.
    fn use_source_words(&mut self, first: usize, classes: &[(&Arc<ClassDef>, &Arc<ClassDef>)]) {
        let mut kinds = HashMap::new();
        for (old, new) in classes {
            for PropertyDef { name, flags, .. } in old.properties.iter().chain(&new.properties) {
                let kind = flags.event.then_some("event").or(flags.component.then_some("component"));
                kinds.extend(kind.map(|kind| (ScopedName::new(Some(&new.symbol.name), name), kind)));
            }
        }
        for Change { subject, edit, .. } in &mut self.changes[first..] {
            match (kinds.get(subject).copied(), &mut *edit) {
                (Some(own), Edit::Added(kind) | Edit::Removed(kind)) if *kind == "property" => *kind = own,
                (Some("event"), Edit::Retyped(..)) => *edit = Edit::Signature,
                (_, Edit::Added(_) | Edit::Removed(_) | Edit::Body) if &*subject.name == hooks::UPDATE_PINS => {
                    *edit = Edit::Connections;
                }
                _ => {}
            }
        }
    }

    fn compare_types(&mut self, owner: Option<&Name>, name: &Name, old: &Type, new: &Type) {
        self.record_if(!self.is_same_type(old, new), owner, name, Edit::Retyped(old.clone(), new.clone()));
    }

    fn compare_defaults(
        &mut self,
        owner: Option<&Name>,
        path: &[Name],
        old: Option<&Constant>,
        new: Option<&Constant>,
    ) {
        if old.zip(new).is_some_and(|(old, new)| self.is_same_constant(old, new)) {
            return;
        }
        // A struct follows its default field by field, and is reported so.
        let Some(fields) = old.zip(new).and_then(|(old, new)| self.paired_fields(old, new)) else {
            let edit = Edit::Default(old.map(Constant::to_string), new.map(Constant::to_string));
            return self.record_at(owner, path, edit);
        };
        for (field, old, new) in fields {
            self.compare_defaults(owner, &FieldPath::from(path).child(&field), Some(&old), Some(&new));
        }
    }
}

/// A getter and a setter, under the names that the source has for them.
fn accessors(def: &PropertyDef) -> [Option<&str>; 2] {
    [&def.getter, &def.setter].map(|accessor| accessor.as_deref().map(written_name))
}

fn may_hold_containers(ty: &Type) -> bool {
    // An enum, or a type with no layout of its own, may be made of fields, which are not looked into here.
    ty.kind_info().may_be_container || ty.layout().is_none() || matches!(ty, Type::Enum(_))
}

fn has_same_events_and_components(old: &ClassDef, new: &ClassDef) -> bool {
    fn members(class: &ClassDef) -> impl Iterator<Item = (&Name, &Type, PropertyFlags, &Vec<Name>)> {
        let members = class.properties.iter().filter(|def| def.flags.event || def.flags.component);
        members.map(|def| (&def.name, &def.ty, def.flags, &def.annotations.was))
    }
    old.components == new.components && members(old).eq(members(new))
}
