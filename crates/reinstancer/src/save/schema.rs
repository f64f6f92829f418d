//! Reads the part of a save that describes its program, checks that it could be one, and declares it in the heap.

use std::sync::Arc;

use bpvm_bytecode::limits::INHERITANCE_DEPTH;
use bpvm_bytecode::{
    ClassDef, Constant, GlobalDef, InterfaceDef, Name, Origin, Program, PropertyDef, StructDef, Symbol, written_name,
};
use bpvm_object::{ClassId, Schema, Selector, Staging, TypeId};
use hashbrown::{HashMap, HashSet};

use super::json::Json;
use super::keys::{Keys, SavedProperty, comparable, comparable_enum, global, name};
use super::{MissingGlobals, Result, VARIANT, Within, damaged, former_names, functions};
use crate::convert::MAY_MOVE;
use crate::plan::{Options, Plan, pair_declarations};

/// The saved program, in the heap's terms.
pub struct SavedSchema<'s> {
    /// From the saved program to the running one.
    pub plan: Plan,
    pub classes: Vec<SavedClass<'s>>,
    /// Positions in `classes`, by key.
    pub class_positions: HashMap<&'s str, usize>,
    pub globals: Vec<SavedProperty<'s>>,
    /// Each type that a value spells, by that spelling.
    pub types: HashMap<&'s str, TypeId>,
    /// Each name that a function value has.
    pub functions: HashMap<&'s str, Selector>,
    /// The name that a closure has until it is given a function.
    pub no_function: Selector,
}

pub struct SavedClass<'s> {
    pub symbol: Symbol,
    /// The running program's class, or else a retired one.
    pub id: ClassId,
    pub parent: Option<usize>,
    pub is_actor: bool,
    pub properties: Vec<SavedProperty<'s>>,
    /// A record of the inherited defaults that it changes.
    pub defaults: Option<Json<'s>>,
}

impl<'s> SavedSchema<'s> {
    pub fn read(document: Json<'s>, staging: &mut Staging<'_>, missing: MissingGlobals) -> Result<Self> {
        let (types, classes) = (document.get("types", Json::list)?, document.get("classes", Json::list)?);
        let mut keys = Keys::of(document)?;
        let saved = keys.program(document)?;
        let running = staging.heap().schema().program().clone();
        let compared = compared_globals(&saved, &running, missing);
        let outline = Arc::new(outline(staging.heap().schema(), |name| compared.contains(name)));
        let options = Options { is_restore: true, former_names: former_names::read(document)?, ..Options::default() };
        let mut plan = Plan::new(Arc::new(saved), outline, &options);
        plan.lead_to(running);
        functions::read(document, &mut plan)?;
        plan.explain_unsaved();

        let (mut saved_classes, mut class_positions) = (Vec::<SavedClass>::new(), HashMap::new());
        let (mut depths, mut finder) = (Vec::new(), ClassFinder::new(&plan, staging.heap().schema()));
        for json in classes {
            let key = name(json)?;
            let parent = json.get_or_default("parent", |parent| {
                let position = class_positions.get(parent.str()?).copied();
                position.map(Some).ok_or_else(|| parent.unexpected("a class that is listed earlier"))
            })?;
            depths.push(parent.map_or(0, |parent: usize| depths[parent] + 1));
            if depths.last().is_some_and(|&depth: &usize| depth > 2 * INHERITANCE_DEPTH) {
                return Err(damaged(format_args!("`{key}` has more ancestors than a class can have")));
            }
            let (symbol, is_current) = keys.symbol(key);
            let id = finder.find(
                staging,
                &symbol,
                is_current,
                parent.map_or(ClassId::OBJECT, |parent| saved_classes[parent].id),
            );
            let is_actor = json.get_or_default("actor", Json::bool)?;
            keys.classes.insert(key, id);
            class_positions.insert(key, saved_classes.len());
            saved_classes.push(SavedClass {
                symbol,
                id,
                parent,
                is_actor,
                properties: Vec::new(),
                defaults: json.find("defaults"),
            });
        }
        drop(finder);
        keys.declare_types(types, staging)?;
        for (class, json) in saved_classes.iter_mut().zip(classes) {
            let properties = json.get_or_default("properties", |list| keys.properties(list, staging));
            class.properties = properties.within(format_args!("class `{}`", class.symbol))?;
        }
        let globals = document.get("declared_globals", |list| keys.properties(list, staging))?;

        let (mut spellings, mut functions) = (HashSet::new(), HashMap::new());
        document.for_each_mention(&mut |key, text| match key {
            "$function" if !functions.contains_key(text) => {
                staging.name_function(written_name(text));
                staging.name_function(text.trim_end_matches(MAY_MOVE));
                functions.insert(text, staging.name_function(text));
            }
            "$function" | VARIANT => {}
            _ => _ = spellings.insert(text),
        });
        let types = spellings.into_iter().map(|text| Ok((text, keys.resolve(&keys.parse(text)?, staging))));
        let types = types.collect::<Result<_>>()?;
        if let Some(&key) = keys.map_keys.iter().find(|&&key| !keys.can_be_key(staging, key)) {
            let key = staging.heap().typing().describe(key);
            return Err(damaged(format_args!("a map cannot have keys of type `{key}`")));
        }
        Ok(Self {
            plan,
            classes: saved_classes,
            class_positions,
            globals,
            types,
            functions,
            no_function: staging.selector("<closure>"),
        })
    }

    pub fn class(&self, key: Json<'_>) -> Result<usize> {
        self.class_positions.get(key.str()?).copied().ok_or_else(|| key.unexpected("a class that it declares"))
    }
}

/// The running globals that the plan compares with the saved ones. Where those that a save lacks stay as they are, the plan
/// is not to list them as added.
fn compared_globals(saved: &Program, running: &Program, missing: MissingGlobals) -> HashSet<Name> {
    let sources = pair_declarations(saved.globals.iter(), running.globals.iter());
    let old_paths = saved.globals.iter().flat_map(|def| def.annotations.moved_from());
    let moved_from: HashSet<Name> = old_paths.map(|path| path[0].clone()).collect();
    let is_compared = |(def, source): &(&Arc<GlobalDef>, Option<usize>)| {
        let may_be_moved_to = def.annotations.moved_from().next().is_some() || moved_from.contains(&*def.symbol.name);
        missing == MissingGlobals::Initialize || source.is_some() || may_be_moved_to
    };
    running.globals.iter().zip(sources).filter(is_compared).map(|(def, _)| def.symbol.name.clone()).collect()
}

/// Finds the running program's classes for those of a save.
struct ClassFinder<'p> {
    plan: &'p Plan,
    /// A class that the saved program had lost may have come back under another name, or have been claimed late. These are
    /// the running classes that answer to each such name.
    heirs: HashMap<&'p Name, &'p Symbol>,
    /// The classes that the running program lacks and that have an id. Of two of one name, the later counts.
    retired: HashMap<Symbol, ClassId>,
}

impl<'p> ClassFinder<'p> {
    fn new(plan: &'p Plan, schema: &Schema) -> Self {
        let continued: HashSet<&Symbol> = plan.successors().values().collect();
        let mut heirs = HashMap::new();
        for def in &plan.new.classes {
            let is_new = !continued.contains(&def.symbol);
            for mark in if is_new { &def.annotations.was } else { plan.late_marks(None, &def.symbol.name) } {
                heirs.entry(mark).or_insert(&def.symbol);
            }
        }
        let mut retired: Vec<_> = schema.retired_classes().map(|(id, symbol, _)| (symbol.clone(), id)).collect();
        retired.sort_unstable_by_key(|&(_, id)| id);
        Self { plan, heirs, retired: retired.into_iter().collect() }
    }

    /// The running program's class for a saved one, or else an id that falls back to `parent`.
    fn find(&mut self, staging: &mut Staging<'_>, symbol: &Symbol, is_current: bool, parent: ClassId) -> ClassId {
        let schema = staging.heap().schema();
        // One that this program has removed may have left its name to another.
        let is_removed = is_current && symbol.origin == Origin::Script && self.plan.is_removed(None, &symbol.name);
        let mut found = if is_removed { None } else { schema.class_id(self.plan.successor(symbol)) };
        if found.is_none() && !is_current {
            found = self
                .heirs
                .get(&symbol.name)
                .and_then(|heir| schema.class_id(heir))
                .or_else(|| schema.class_id(&self.plan.present_symbol(symbol)));
        }
        match found.filter(|&class| class != schema.globals_class().id) {
            Some(class) => class,
            None => *self.retired.entry(symbol.clone()).or_insert_with(|| staging.retire_class(symbol.clone(), parent)),
        }
    }
}

/// What a save says of a program: names and types, with no code, no defaults and nothing transient or folded.
fn outline(schema: &Schema, has_global: impl Fn(&Name) -> bool) -> Program {
    let program = schema.program();
    let structs = program.structs.iter().map(|def| StructDef {
        fields: def.fields.iter().map(comparable).collect(),
        methods: Vec::new(),
        ..StructDef::clone(def)
    });
    let interfaces =
        program.interfaces.iter().map(|def| InterfaceDef { methods: Vec::new(), ..InterfaceDef::clone(def) });
    let classes = program.classes.iter().map(|def| {
        let installed = schema.class(schema.class_id(&def.symbol).expect("the program is installed"));
        let saved = installed.structure().added_properties().filter(|property| !property.def.flags.transient);
        let properties = saved.map(|property| comparable(&property.def)).collect();
        let (interfaces, annotations) = (def.interfaces.clone(), def.annotations.clone());
        Arc::new(ClassDef {
            interfaces,
            properties,
            annotations,
            ..ClassDef::new(def.symbol.clone(), def.parent.clone())
        })
    });
    let globals = program.globals.iter().filter(|def| !def.flags.transient && has_global(&def.symbol.name));
    let global = |def: &Arc<GlobalDef>| {
        let plain = PropertyDef::new(def.symbol.name.clone(), def.ty.clone(), Constant::None);
        global(PropertyDef { annotations: def.annotations.clone(), ..plain })
    };
    Program {
        enums: program.enums.iter().map(|def| comparable_enum(def)).collect(),
        structs: structs.map(Arc::new).collect(),
        interfaces: interfaces.map(Arc::new).collect(),
        classes: classes.collect(),
        globals: globals.map(global).collect(),
        ..Program::default()
    }
}
