//! Reads the part of a save that describes its program, checks that it could be one, and declares it in the heap.

use std::convert::Infallible;
use std::sync::Arc;

use bpvm_bytecode::limits::{INHERITANCE_DEPTH, INSTANCE_BYTES};
use bpvm_bytecode::{
    Annotations, ClassDef, Constant, EnumDef, GlobalDef, Initializer, InterfaceDef, Name, Origin, Program, PropertyDef,
    PropertyFlags, StructDef, Symbol, Type, VariantDef,
};
use bpvm_object::{ClassId, Kind, Schema, Selector, Staging, TypeId};
use hashbrown::{HashMap, HashSet};

use super::json::{Json, MAX_DEPTH};
use super::{MissingGlobals, Result, damaged, spelling};
use crate::plan::map_names;
use crate::{Options, Plan};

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
}

pub struct SavedClass<'s> {
    pub symbol: Symbol,
    /// The running program's class, or else a retired one.
    pub id: ClassId,
    pub parent: Option<usize>,
    pub is_actor: bool,
    pub properties: Vec<SavedProperty<'s>>,
    /// A record of the inherited defaults that it changes.
    pub defaults: Option<&'s Json<'s>>,
}

#[derive(Clone)]
pub struct SavedProperty<'s> {
    pub name: &'s str,
    pub ty: TypeId,
    pub default: &'s Json<'s>,
    pub is_state: bool,
    pub is_component: bool,
}

/// What each key stands for. In these types every name is a key.
#[derive(Default)]
struct Keys<'s> {
    declared: HashMap<&'s str, Type>,
    ids: HashMap<&'s str, TypeId>,
    classes: HashMap<&'s str, ClassId>,
    /// The structs that have their fields, each with how deeply it nests, and whether it can be a map's key.
    defined: HashMap<TypeId, (usize, bool)>,
    /// The key type of each map that has been spelled, to be checked once every struct is defined.
    map_keys: Vec<TypeId>,
}

impl<'s> SavedSchema<'s> {
    pub fn read(document: &'s Json<'s>, staging: &mut Staging<'_>, missing: MissingGlobals) -> Result<Self> {
        let (types, classes) = (document.get("types", Json::list)?, document.get("classes", Json::list)?);
        let mut keys = Keys::of(document)?;
        let saved = keys.program(document)?;
        let running = staging.heap().schema().program().clone();
        let is_compared =
            |name: &Name| missing == MissingGlobals::Initialize || saved.globals.iter().any(|def| def.name == *name);
        let outline = Arc::new(outline(staging.heap().schema(), is_compared));
        let mut plan = Plan::new(Arc::new(saved), outline, &Options::default());
        plan.new = running;
        plan.explain_unsaved();

        let (mut saved_classes, mut class_positions) = (Vec::<SavedClass>::new(), HashMap::new());
        let mut depths = Vec::new();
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
            let id = find_class(staging, &plan, key, parent.map_or(ClassId::OBJECT, |parent| saved_classes[parent].id));
            let (symbol, is_actor) = (spelling::symbol(key).0, json.get_or_default("actor", Json::bool)?);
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
        keys.declare_types(types, staging)?;
        for (class, json) in saved_classes.iter_mut().zip(classes) {
            let properties = json.get_or_default("properties", |list| keys.properties(list, staging));
            class.properties = properties.map_err(|error| error.within(format_args!("class `{}`", class.symbol)))?;
        }
        let globals = document.get("declared_globals", |list| keys.properties(list, staging))?;

        let (mut spellings, mut functions) = (HashSet::new(), HashMap::new());
        document.for_each_mention(&mut |key, text| match key {
            "$function" => _ = functions.entry(text).or_insert_with(|| staging.name_function(text)),
            _ => _ = spellings.insert(text),
        });
        let types = spellings.into_iter().map(|text| Ok((text, keys.resolve(&keys.parse(text)?, staging))));
        let types = types.collect::<Result<_>>()?;
        if let Some(&key) = keys.map_keys.iter().find(|&&key| !keys.can_be_key(staging, key)) {
            return Err(damaged(format_args!("a map cannot have keys of type `{}`", staging.heap().describe(key))));
        }
        Ok(Self { plan, classes: saved_classes, class_positions, globals, types, functions })
    }

    pub fn class(&self, key: &Json<'_>) -> Result<usize> {
        self.class_positions.get(key.str()?).copied().ok_or_else(|| key.unexpected("a class that it declares"))
    }
}

impl<'s> Keys<'s> {
    fn of(document: &'s Json<'s>) -> Result<Self> {
        let mut keys = Self::default();
        let mut declare =
            |key: &'s str, ty: fn(Symbol) -> Type| match keys.declared.insert(key, ty(Symbol::script(key))) {
                Some(_) => Err(damaged(format_args!("`{key}` is declared twice"))),
                None => Ok(()),
            };
        for json in document.get("interfaces", Json::list)? {
            declare(json.str()?, |key| Type::Interface(key.name))?;
        }
        for json in document.get("types", Json::list)? {
            declare(name(json)?, if json.find("variants").is_some() { Type::Enum } else { Type::Struct })?;
        }
        document.get("classes", Json::list)?.iter().try_for_each(|json| declare(name(json)?, Type::Object))?;
        Ok(keys)
    }

    /// The saved program, as far as [`outline`] keeps one.
    fn program(&self, document: &'s Json<'s>) -> Result<Program> {
        let own = |section| -> Result<Vec<_>> {
            let declarations = document.get(section, Json::list)?.iter();
            let named = declarations.filter_map(|json| Some((spelling::symbol(name(json).ok()?), json)));
            let own = named.filter(|((symbol, is_current), _)| *is_current && symbol.origin == Origin::Script);
            Ok(own.map(|((symbol, _), json)| (symbol, json)).collect())
        };
        let names =
            |list: &Json<'_>| list.list()?.iter().map(|name| name.str().map(Name::from)).collect::<Result<Vec<_>>>();
        let members = |list: &Json<'_>| -> Result<Vec<_>> {
            let member = |json| Ok(PropertyDef::new(name(json)?, without_keys(&self.type_of(json)?), Constant::None));
            list.list()?.iter().map(member).collect()
        };
        let mut program = Program::default();
        for name in document.get("interfaces", names)? {
            program.interfaces.push(Arc::new(InterfaceDef {
                name,
                methods: Vec::new(),
                annotations: Annotations::default(),
            }));
        }
        for (symbol, json) in own("types")? {
            if json.find("variants").is_some() {
                program.enums.push(enumeration(symbol, json)?);
            } else {
                let (fields, methods, annotations) =
                    (json.get_or_default("fields", members)?, Vec::new(), Annotations::default());
                program.structs.push(Arc::new(StructDef { symbol, fields, methods, annotations }));
            }
        }
        for (symbol, json) in own("classes")? {
            let parent = spelling::symbol(json.get("parent", Json::str)?).0;
            let (interfaces, properties) =
                (json.get_or_default("interfaces", names)?, json.get_or_default("properties", members)?);
            program.classes.push(class(symbol, Some(parent), interfaces, properties, Annotations::default()));
        }
        program.globals = document.get("declared_globals", members)?.into_iter().map(global).collect();
        Ok(program)
    }

    fn declare_types(&mut self, types: &'s [Json<'s>], staging: &mut Staging<'_>) -> Result<()> {
        for json in types {
            let (symbol, _) = spelling::symbol(name(json)?);
            let is_enum = json.find("variants").is_some();
            let id =
                if is_enum { staging.declare_enum(enumeration(symbol, json)?) } else { staging.declare_struct(symbol) };
            self.ids.insert(name(json)?, id);
        }
        for json in types.iter().filter(|json| json.find("variants").is_none()) {
            let key = name(json)?;
            self.define_struct(self.ids[key], json, staging)
                .map_err(|error| error.within(format_args!("struct `{key}`")))?;
        }
        Ok(())
    }

    fn define_struct(&mut self, id: TypeId, json: &'s Json<'s>, staging: &mut Staging<'_>) -> Result<()> {
        let (mut fields, mut size, mut depth, mut can_be_key) = (Vec::new(), 0, 0, true);
        for field in json.get_or_default("fields", Json::list)? {
            let keyed = self.type_of(field)?;
            let ty = self.resolve(&keyed, staging);
            if let Type::Struct(key) = &keyed {
                let inner = self
                    .defined
                    .get(&ty)
                    .ok_or_else(|| damaged(format_args!("it holds `{key}`, which is not listed earlier")))?;
                depth = depth.max(inner.0 + 1);
            }
            size += staging.heap().type_info(ty).size;
            can_be_key &= self.can_be_key(staging, ty);
            let flags = PropertyFlags { state: field.get_or_default("state", Json::bool)?, ..PropertyFlags::default() };
            fields.push((
                PropertyDef { flags, ..PropertyDef::new(name(field)?, without_keys(&keyed), Constant::None) },
                ty,
            ));
        }
        if size > INSTANCE_BYTES || depth > MAX_DEPTH {
            return Err(damaged("it is larger than a struct can be"));
        }
        staging.define_struct(id, fields);
        self.defined.insert(id, (depth, can_be_key));
        Ok(())
    }

    fn can_be_key(&self, staging: &Staging<'_>, ty: TypeId) -> bool {
        match staging.heap().type_info(ty).kind {
            Kind::Struct => self.defined.get(&ty).is_some_and(|&(_, can_be_key)| can_be_key),
            Kind::Bool | Kind::Int | Kind::String | Kind::Enum => true,
            Kind::Object(_) | Kind::Interface(_) | Kind::Class(_) => true,
            _ => false,
        }
    }

    fn properties(&mut self, list: &'s Json<'s>, staging: &mut Staging<'_>) -> Result<Vec<SavedProperty<'s>>> {
        let property = |json: &'s Json<'s>| {
            let (ty, is_state) =
                (self.resolve(&self.type_of(json)?, staging), json.get_or_default("state", Json::bool)?);
            let is_component = json.get_or_default("component", Json::bool)?;
            Ok(SavedProperty { name: name(json)?, ty, default: json.get("default", Ok)?, is_state, is_component })
        };
        list.list()?.iter().map(property).collect()
    }

    fn type_of(&self, member: &Json<'_>) -> Result<Type> {
        self.parse(member.get("type", Json::str)?)
    }

    fn parse(&self, text: &str) -> Result<Type> {
        spelling::parse(text, &|key| self.declared.get(key).cloned())
    }

    fn resolve(&mut self, ty: &Type, staging: &mut Staging<'_>) -> TypeId {
        let kind = match ty {
            Type::Struct(key) | Type::Enum(key) => return self.ids[&*key.name],
            Type::Object(key) => Kind::Object(self.classes[&*key.name]),
            Type::Class(key) => Kind::Class(self.classes[&*key.name]),
            Type::Array(element) => Kind::Array(self.resolve(element, staging)),
            Type::Map(key, value) => {
                let key = self.resolve(key, staging);
                self.map_keys.push(key);
                Kind::Map(key, self.resolve(value, staging))
            }
            Type::Function(signature) => Kind::Function(
                signature.params.iter().map(|param| self.resolve(param, staging)).collect(),
                signature.result.as_ref().map(|result| self.resolve(result, staging)),
            ),
            _ => return staging.resolve(ty),
        };
        staging.intern(kind)
    }
}

/// The running program's class for a saved one, or else an id that falls back to `parent`.
fn find_class(staging: &mut Staging<'_>, plan: &Plan, key: &str, parent: ClassId) -> ClassId {
    let ((symbol, is_current), schema) = (spelling::symbol(key), staging.heap().schema());
    let returned_renamed = || {
        let mut classes = plan.new.classes.iter().filter(|_| !is_current);
        schema.class_id(&classes.find(|def| def.annotations.was.contains(&symbol.name))?.symbol)
    };
    let found = schema.class_id(plan.successor(&symbol)).or_else(returned_renamed);
    found.filter(|&class| class != schema.globals_class().id).unwrap_or_else(|| staging.retire_class(symbol, parent))
}

/// What a save says of a program: names and types, with no code, no defaults and nothing transient or folded.
fn outline(schema: &Schema, has_global: impl Fn(&Name) -> bool) -> Program {
    let program = schema.program();
    let bare = |name: &Name, ty: &Type, annotations: &Annotations| PropertyDef {
        annotations: annotations.clone(),
        ..PropertyDef::new(name.clone(), ty.clone(), Constant::None)
    };
    let members = |defs: &[PropertyDef], keeps_transient: bool| -> Vec<_> {
        let saved = defs.iter().filter(|def| keeps_transient || !def.flags.transient);
        saved.map(|def| bare(&def.name, &def.ty, &def.annotations)).collect()
    };
    let structs = program.structs.iter().map(|def| StructDef {
        fields: members(&def.fields, true),
        methods: Vec::new(),
        ..StructDef::clone(def)
    });
    let interfaces =
        program.interfaces.iter().map(|def| InterfaceDef { methods: Vec::new(), ..InterfaceDef::clone(def) });
    let classes = program.classes.iter().map(|def| {
        let installed = schema.class(schema.class_id(&def.symbol).expect("the program is installed"));
        let added: Vec<_> = installed.structure().added_properties().map(|property| property.def.clone()).collect();
        let properties = members(&added, false);
        class(def.symbol.clone(), def.parent.clone(), def.interfaces.clone(), properties, def.annotations.clone())
    });
    let globals = program.globals.iter().filter(|def| !def.flags.transient && has_global(&def.name));
    Program {
        enums: program.enums.clone(),
        structs: structs.map(Arc::new).collect(),
        interfaces: interfaces.map(Arc::new).collect(),
        classes: classes.collect(),
        globals: globals.map(|def| global(bare(&def.name, &def.ty, &def.annotations))).collect(),
        ..Program::default()
    }
}

fn class(
    symbol: Symbol,
    parent: Option<Symbol>,
    interfaces: Vec<Name>,
    properties: Vec<PropertyDef>,
    annotations: Annotations,
) -> Arc<ClassDef> {
    let object = bpvm_bytecode::HostApi::default().classes.remove(0);
    Arc::new(ClassDef {
        symbol,
        parent,
        interfaces,
        properties,
        annotations,
        methods: Vec::new(),
        ..ClassDef::clone(&object)
    })
}

fn global(def: PropertyDef) -> Arc<GlobalDef> {
    let (start, initializer) = (Constant::None, Initializer::Constant(Constant::None));
    let PropertyDef { name, ty, flags, annotations, .. } = def;
    Arc::new(GlobalDef { name, ty, mutable: true, start, initializer, flags, annotations })
}

fn enumeration(symbol: Symbol, json: &Json<'_>) -> Result<Arc<EnumDef>> {
    let variant = |name: &Json<'_>| Ok(VariantDef { name: name.str()?.into(), annotations: Annotations::default() });
    let variants = json.get("variants", |list| list.list()?.iter().map(variant).collect())?;
    Ok(Arc::new(EnumDef { symbol, variants, annotations: Annotations::default() }))
}

fn name<'s>(json: &'s Json<'_>) -> Result<&'s str> {
    json.get("name", Json::str)
}

fn without_keys(ty: &Type) -> Type {
    let named = |key: &Symbol| spelling::symbol(&key.name).0;
    let Ok(ty) = map_names::<Infallible>(ty, &|leaf| {
        Ok(match leaf {
            Type::Struct(key) => Type::Struct(named(key)),
            Type::Enum(key) => Type::Enum(named(key)),
            Type::Object(key) => Type::Object(named(key)),
            Type::Class(key) => Type::Class(named(key)),
            other => other.clone(),
        })
    });
    ty
}
