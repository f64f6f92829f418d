//! Builds the schema of a new program beside the installed one. It begins as a copy that shares every class and table
//! with that, and then only what the edit concerns is replaced.
//!
//! | What became of a class | What the new schema has |
//! |---|---|
//! | Nothing | The very same class |
//! | Its methods or its children changed, or its text moved | A copy, with the same layout and default object |
//! | Anything else, to itself, an ancestor or a type that it names | A class that is built afresh |
//!
//! Every type and class first gets an id, and only then a layout. That lets declarations be circular.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use bpvm_bytecode::{
    ClassDef, Constant, EnumDef, Function, GlobalDef, Origin, Program, PropertyDef, StructDef, Type, hooks,
};
use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use indexmap::IndexMap;

use super::changes::{
    all_pairs, is_same_class, is_same_constant, is_same_enum, is_same_interface, is_same_struct, property_without_span,
    unshared, without_span,
};
use super::class::initializers_of;
use super::declared_types::{Declared, in_layout_order};
use super::functions::FunctionNames;
use super::globals;
use super::types::Types;
use crate::{Class, ClassId, Continuity, Fault, FoldTable, Kind, Natives, Schema, Struct, TypeId};

struct Builder<'a> {
    types: &'a mut Types,
    natives: &'a Natives,
    continuity: &'a Continuity,
    installed: &'a Schema,
    next: Schema,
    /// Whether a name that both programs declare may stand for another class or type now.
    rebinds_names: bool,
    /// The classes that are built afresh, which their children then have to be too.
    built: HashSet<ClassId>,
    /// The first type that could not be laid out.
    failure: Result<(), Fault>,
}

impl Schema {
    /// The classes that it [builds](crate::SchemaChanges::built_classes) have no default objects yet. If the second result is a
    /// fault, some type has no layout, and the schema is good only for being discarded.
    pub(crate) fn build(
        types: &mut Types,
        installed: &Schema,
        natives: &Natives,
        program: Arc<Program>,
        continuity: &Continuity,
    ) -> (Self, Result<(), Fault>) {
        let (next, built) = (installed.copy_for(program.clone()), HashSet::new());
        let mut builder =
            Builder { types, natives, continuity, installed, next, rebinds_names: false, built, failure: Ok(()) };
        let globals = builder.globals_def(&program);
        let is_same_hierarchy = builder.number_classes(&program, &globals);
        builder.number_types(&program);
        builder.define_types(&program);
        builder.define_classes(&program, &globals);
        if !is_same_hierarchy {
            builder.retire_classes();
            builder.list_children();
        }
        builder.claim_retired_classes();
        builder.define_top_level(&program);
        let mut schema = builder.next;
        schema.functions.free_removed(&schema.changes);
        (schema, builder.failure)
    }
}

impl Builder<'_> {
    /// The host's declarations are the same in every program, so only the first defines them.
    fn is_first(&self) -> bool {
        self.installed.order.is_empty()
    }

    /// The declaration of the [class of the globals](globals). It is the installed one unless a global has changed.
    fn globals_def(&self, program: &Program) -> Arc<ClassDef> {
        let is_same = |old: &GlobalDef, new: &GlobalDef| globals::as_property(old) == globals::as_property(new);
        if !self.is_first() && all_pairs(&self.installed.program().globals, &program.globals, is_same) {
            return self.installed.globals_class().def.clone();
        }
        Arc::new(globals::class_def(program))
    }

    /// Gives each class its id, and says whether all have the same ids, parents and order as before.
    fn number_classes(&mut self, program: &Program, globals: &Arc<ClassDef>) -> bool {
        let is_in_place = |old: &ClassDef, new: &ClassDef| old.symbol == new.symbol && old.parent == new.parent;
        if !self.is_first()
            && self.continuity.classes.is_empty()
            && all_pairs(&self.installed.program().classes, &program.classes, is_in_place)
        {
            return true;
        }
        let mut ids = HashMap::new();
        self.next.order.clear();
        for def in self.natives.api.classes.iter().chain(&program.classes).chain([globals]) {
            let namesake = self.installed.class_id(&def.symbol);
            let id = self.continuity.classes.get(&def.symbol).copied().unwrap_or(namesake).unwrap_or_else(|| {
                self.next.classes.push(None);
                ClassId::from_index(self.next.classes.len() - 1)
            });
            self.rebinds_names |= namesake.is_some_and(|namesake| namesake != id);
            ids.insert(def.symbol.clone(), id);
            self.next.order.push(id);
        }
        self.next.class_ids = Arc::new(ids);
        (self.next.changes.declarations, self.next.changes.reclassifies) = (true, true);
        false
    }

    /// Gives each struct and enum its id, which is a new one if its values have to change.
    fn number_types(&mut self, program: &Program) {
        let (installed, api) = (self.installed, &self.natives.api);
        let enums = api.enums.iter().chain(&program.enums).map(|def| (&def.symbol, Kind::of_enum(def)));
        let structs = api.structs.iter().chain(&program.structs).map(|def| (&def.symbol, Kind::Struct));
        for (symbol, kind) in enums.chain(structs) {
            let is_changed = symbol.origin == Origin::Script && self.continuity.changed_types.contains(symbol);
            let kept = installed.type_id(symbol).filter(|&id| self.types[id].kind == kind && !is_changed);
            self.next.changes.declares_types |= kept.is_none();
            self.next.type_ids.insert(symbol.clone(), kept.unwrap_or_else(|| self.types.declare(kind)));
        }
        self.rebinds_names |= installed.type_ids.iter().any(|(symbol, &id)| self.next.type_id(symbol) != Some(id));
        self.next.changes.declarations |= self.next.type_ids != installed.type_ids;
        self.next.parking = self.continuity.parking.clone();
    }

    fn define_types(&mut self, program: &Program) {
        let (installed, api) = (self.installed, &self.natives.api);
        let mut kept: HashMap<TypeId, &StructDef> = HashMap::new();
        for old in api.structs.iter().chain(&installed.program().structs) {
            let Some(id) = installed.type_id(&old.symbol) else { continue };
            if self.next.type_id(&old.symbol) == Some(id) {
                kept.insert(id, old);
            } else {
                self.replace_struct_methods(id, &old.methods, &[]);
                Arc::make_mut(&mut self.next.struct_methods).remove(&id);
            }
        }
        for declared in in_layout_order(api, program) {
            match declared {
                Declared::Enum(def) => self.define_enum(self.next.type_ids[&def.symbol], def),
                Declared::Struct(def) => {
                    let id = self.next.type_ids[&def.symbol];
                    let old = kept.get(&id).copied();
                    if self.rebinds_names || !old.is_some_and(|old| std::ptr::eq(old, &**def)) {
                        self.define_struct(id, def, old);
                    }
                }
            }
        }
    }

    fn define_enum(&mut self, id: TypeId, def: &Arc<EnumDef>) {
        let goes_on = self.installed.type_id(&def.symbol) == Some(id);
        let old = goes_on.then(|| self.types[id].enumeration().clone());
        self.types.define_enum(id, def);
        // One without data has no layout to work out.
        if !def.has_data() || !self.rebinds_names && old.as_ref().is_some_and(|old| Arc::ptr_eq(old, def)) {
            return;
        }
        let fields = Vec::from_iter(def.variants.iter().map(|variant| self.typed(&variant.fields)));
        let has_same_ids = || fields.iter().flatten().map(|&(_, ty)| ty).eq(self.types[id].parts());
        if !old.is_some_and(|old| is_same_enum(&old, def) && has_same_ids()) {
            let defined = self.types.define_variants(id, fields, self.continuity.parking.contains(&def.symbol));
            self.failure = self.failure.clone().and(defined);
            self.next.changes.declarations = true;
        }
    }

    /// `old` is the declaration that it had, if it keeps its id.
    fn define_struct(&mut self, id: TypeId, def: &StructDef, old: Option<&StructDef>) {
        let fields = self.typed(&def.fields);
        // `var a: A` reads the same after `A` has become the name of another class, so the ids are compared too.
        let has_same_ids = || fields.iter().map(|&(_, ty)| ty).eq(self.types[id].parts());
        if !old.is_some_and(|old| is_same_struct(old, def) && has_same_ids()) {
            let parks = self.continuity.parking.contains(&def.symbol);
            self.types.define_struct(id, def.symbol.clone(), without_span(&def.annotations), fields, parks);
            self.next.changes.declarations = true;
        }
        self.replace_struct_methods(id, old.map_or(&[], |old| &old.methods), &def.methods);
    }

    fn replace_struct_methods(&mut self, id: TypeId, old: &[Arc<Function>], new: &[Arc<Function>]) {
        let before = self.next.struct_methods.get(&id).cloned().unwrap_or_default();
        let mut names = before.clone();
        self.next.functions.replace(&mut names, old, new, &mut self.next.changes);
        if !Arc::ptr_eq(&before, &names) {
            Arc::make_mut(&mut self.next.struct_methods).insert(id, names);
        }
    }

    fn define_classes(&mut self, program: &Program, globals: &Arc<ClassDef>) {
        let (installed, natives) = (self.installed, self.natives);
        for (position, def) in natives.api.classes.iter().chain(&program.classes).chain([globals]).enumerate() {
            let id = self.next.order[position];
            let old = installed.get_class(id);
            let keeps_layout = old.is_some_and(|old| self.keeps_layout(old, def));
            if keeps_layout && old.is_some_and(|old| Arc::ptr_eq(&old.def, def)) {
                continue;
            }
            let mut functions = old.map(|old| old.functions.clone()).unwrap_or_default();
            let old_methods = old.map_or(&[][..], |old| &old.def.methods);
            self.next.functions.replace(&mut functions, old_methods, &def.methods, &mut self.next.changes);
            let class = match old {
                Some(old) if keeps_layout => Class { def: def.clone(), functions, ..old.clone() },
                _ => self.build_class(id, def, functions),
            };
            self.next.classes[id.index()] = Some(Rc::new(class));
        }
    }

    /// Whether building a class again would give the layout and the defaults that it has.
    fn keeps_layout(&mut self, old: &Class, def: &Arc<ClassDef>) -> bool {
        if !self.built.is_empty() && old.super_class().is_some_and(|parent| self.built.contains(&parent)) {
            return false;
        }
        let is_same = Arc::ptr_eq(&old.def, def) || is_same_class(&old.def, def) && connects(&old.def) == connects(def);
        is_same
            && !(self.rebinds_names && self.names_another_type(def))
            && !(self.continuity.converts_functions && defaults_of(def).any(Constant::has_functions))
    }

    /// Whether a name in a declaration, which both programs have, stands for another class or type now.
    fn names_another_type(&mut self, def: &ClassDef) -> bool {
        let classes = def.parent.iter().chain(def.components.iter().map(|(_, class)| class));
        let mut named = (def.properties.iter().map(|property| property.ty.clone()))
            .chain(classes.cloned().map(Type::Object))
            .chain(defaults_of(def).flat_map(Constant::named_types));
        named.any(|ty| self.installed.resolve(self.types, &ty) != self.next.resolve(self.types, &ty))
    }

    fn build_class(&mut self, id: ClassId, def: &Arc<ClassDef>, functions: FunctionNames) -> Class {
        self.built.insert(id);
        self.next.changes.built_classes.push(id);
        self.next.changes.declarations = true;
        let properties = self.typed(&def.properties);
        let (types, schema, old) = (&*self.types, &self.next, self.installed.get_class(id));
        let native = self.natives.classes.get(&def.symbol.name).filter(|_| def.symbol.origin == Origin::Native);
        let parent = def.parent.as_ref().map(|parent| schema.class(schema.class_ids[parent]));
        let super_struct = parent.map(|parent| parent.structure.clone());
        let (symbol, annotations) = (def.symbol.clone(), without_span(&def.annotations));
        let mut structure =
            Struct::lay_out(types, symbol, annotations, super_struct, native, properties, &def.unfolded);
        if let Some(old) = old.filter(|_| schema.order.last() == Some(&id)) {
            globals::keep_offsets(types, &mut structure, &old.structure);
        }
        let mut components: IndexMap<_, _, DefaultHashBuilder> =
            parent.iter().flat_map(|parent| &parent.components).cloned().collect();
        components.extend(def.components.iter().map(|(name, class)| (name.clone(), schema.class_ids[class])));
        let mut interfaces: BTreeSet<usize> = def.interfaces.iter().map(|interface| interface.address()).collect();
        interfaces.extend(parent.iter().flat_map(|parent| parent.interfaces.iter()));
        let opaque = self.natives.opaque_types.iter().find(|opaque| def.is_opaque && opaque.class == def.symbol.name);
        Class {
            id,
            def: def.clone(),
            opaque_type: opaque.map(|opaque| opaque.id),
            folds: FoldTable::new(types, parent.map(Class::folds), &structure),
            structure: Arc::new(structure),
            has_connections: connects(def) || parent.is_some_and(|parent| parent.has_connections),
            components: components.into_iter().collect(),
            initializers: initializers_of(def, parent),
            user_table: Default::default(),
            functions,
            lineage: parent.iter().flat_map(|parent| parent.lineage.iter()).copied().chain([id]).collect(),
            interfaces: interfaces.into_iter().collect(),
            children: old.map(|old| old.children.clone()).unwrap_or_default(),
            default_object: 0,
        }
    }

    /// Takes out the classes that the new program lacks, and notes what each falls back to.
    fn retire_classes(&mut self) {
        let current: HashSet<ClassId> = self.next.order.iter().copied().collect();
        for old in self.installed.classes().filter(|old| !current.contains(&old.id)) {
            self.next.classes[old.id.index()] = None;
            self.next.functions.replace(&mut old.functions.clone(), &old.def.methods, &[], &mut self.next.changes);
            self.next.retired.extend(old.super_class().map(|parent| (old.id, (old.def.symbol.clone(), parent))));
        }
        self.next.retired.retain(|id, _| !current.contains(id));
    }

    /// Has each removed class that a late `@was` names fall back to the class with that `@was`.
    fn claim_retired_classes(&mut self) {
        for (id, heir) in &self.continuity.claimed {
            if let Some((_, successor)) = self.next.retired.get_mut(id) {
                *successor = self.next.class_ids[heir];
            }
        }
    }

    fn list_children(&mut self) {
        let mut children = vec![Vec::new(); self.next.classes.len()];
        for class in self.next.classes() {
            if let Some(parent) = class.super_class() {
                children[parent.index()].push(class.id);
            }
        }
        for (class, children) in self.next.classes.iter_mut().zip(children) {
            if let Some(class) = class.as_mut().filter(|class| class.children != children) {
                Rc::make_mut(class).children = children;
            }
        }
    }

    /// Functions, the initializers of globals, constants and interfaces.
    fn define_top_level(&mut self, program: &Program) {
        let (installed, is_first) = (self.installed.program(), self.is_first());
        let Schema { functions, native_functions, script_functions, initializers, constants, changes, .. } =
            &mut self.next;
        if is_first {
            functions.replace(native_functions, &[], &self.natives.api.functions, changes);
        }
        functions.replace(script_functions, &installed.functions, &program.functions, changes);

        let [old, new] = unshared(&installed.globals, &program.globals)
            .map(|globals| Vec::from_iter(globals.into_iter().filter_map(|global| global.initializer.code().cloned())));
        functions.replace(initializers, &old, &new, changes);

        if !all_pairs(&installed.constants, &program.constants, is_same_constant) {
            *constants = Arc::new(program.constants.iter().map(|def| def.symbol.clone()).zip(0..).collect());
            changes.declarations = true;
        }
        changes.declarations |= !all_pairs(&installed.interfaces, &program.interfaces, is_same_interface);
    }

    /// Properties as a layout keeps them, each with the id of its type in the new program.
    fn typed(&mut self, properties: &[PropertyDef]) -> Vec<(PropertyDef, TypeId)> {
        properties.iter().map(|def| (property_without_span(def), self.next.resolve(self.types, &def.ty))).collect()
    }
}

/// The defaults that a class declares or changes.
fn defaults_of(def: &ClassDef) -> impl Iterator<Item = &Constant> {
    def.properties.iter().map(|it| &it.default).chain(def.defaults.iter().map(|line| &line.value))
}

/// Whether a class has `connect` lines of its own.
fn connects(def: &ClassDef) -> bool {
    def.methods.iter().any(|method| &**method.name() == hooks::UPDATE_PINS && method.code.is_some())
}
