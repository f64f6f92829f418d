//! Turns the keys by which a save names its types into declarations, and into types of the heap.

#![deny(clippy::wildcard_enum_match_arm)]

use std::sync::Arc;

use bpvm_bytecode::limits::INSTANCE_BYTES;
use bpvm_bytecode::{
    Annotations, ClassDef, Constant, EnumDef, FileId, GlobalDef, Initializer, InterfaceDef, KeyUse, Origin, Program,
    PropertyDef, PropertyFlags, Span, StructDef, Symbol, Type, VariantDef,
};
use bpvm_object::{ClassId, Kind, Staging, TypeId};
use hashbrown::{HashMap, HashSet};

use super::document::MAX_DEPTH;
use super::json::{Json, List, names};
use super::{Result, Within, damaged, spelling};

/// The limit on a struct's size does not count the words for parked fields, of which each nested struct may have one.
const MOST_STRUCT_BYTES: usize = 8 * INSTANCE_BYTES;

#[derive(Clone)]
pub struct SavedProperty<'s> {
    /// It has no default.
    pub def: PropertyDef,
    pub ty: TypeId,
    pub default: Json<'s>,
}

/// What each key stands for. In these types every name is a key.
#[derive(Default)]
pub(super) struct Keys<'s> {
    pub declared: HashMap<&'s str, Type>,
    pub ids: HashMap<&'s str, TypeId>,
    pub classes: HashMap<&'s str, ClassId>,
    /// The keys of the classes that are in the root, in which a dot leads to a component.
    root_classes: HashSet<&'s str>,
    /// The structs and enums with data that have their fields.
    defined: HashMap<TypeId, Summary>,
    /// The key type of each map that has been spelled, to be checked once every struct is defined.
    pub map_keys: Vec<TypeId>,
}

/// What the fields of a type add up to.
struct Summary {
    /// How many levels of types it holds inline.
    depth: usize,
    can_be_key: bool,
}

impl<'s> Keys<'s> {
    pub(super) fn of(document: Json<'s>) -> Result<Self> {
        let mut keys = Self::default();
        let mut declare =
            |key: &'s str, ty: fn(Symbol) -> Type| match keys.declared.insert(key, ty(Symbol::script(key))) {
                Some(_) => Err(damaged(format_args!("`{key}` is declared twice"))),
                None => Ok(()),
            };
        for json in document.get("interfaces", Json::list)? {
            declare(short_name(json)?, Type::Interface)?;
        }
        for json in document.get("types", Json::list)? {
            declare(name(json)?, if json.find("variants").is_some() { Type::Enum } else { Type::Struct })?;
        }
        document.get("classes", Json::list)?.try_for_each(|json| declare(name(json)?, Type::Object))?;
        for json in document.get("classes", Json::list)? {
            if !json.get_or_default(spelling::IN_MODULE, Json::bool)? {
                keys.root_classes.insert(name(json)?);
            }
        }
        Ok(keys)
    }

    /// See [`spelling::symbol`].
    pub(super) fn symbol(&self, key: &str) -> (Symbol, bool) {
        spelling::symbol(key, !self.root_classes.contains(key))
    }

    /// The saved program, as far as [`outline`] keeps one.
    pub(super) fn program(&self, document: Json<'s>) -> Result<Program> {
        let own = |section| -> Result<Vec<_>> {
            let declarations = document.get(section, Json::list)?;
            let named = declarations.filter_map(|json| Some((self.symbol(name(json).ok()?), json)));
            let own = named.filter(|((symbol, is_current), _)| *is_current && symbol.origin == Origin::Script);
            Ok(own.map(|((symbol, _), json)| (symbol, json)).collect())
        };
        let members =
            |list: Json<'_>| list.list()?.map(|json| Ok(comparable(&self.member(json)?.0))).collect::<Result<Vec<_>>>();
        let mut program = Program::default();
        for json in document.get("interfaces", Json::list)? {
            if let (symbol, true) = self.symbol(short_name(json)?) {
                let def = InterfaceDef { symbol, methods: Vec::new(), annotations: annotations(json)? };
                program.interfaces.push(Arc::new(def));
            }
        }
        for (symbol, json) in own("types")? {
            if json.find("variants").is_some() {
                program.enums.push(comparable_enum(&*self.enumeration(symbol, json)?));
            } else {
                let (fields, methods, annotations) =
                    (json.get_or_default("fields", members)?, Vec::new(), annotations(json)?);
                program.structs.push(Arc::new(StructDef { symbol, fields, methods, annotations }));
            }
        }
        for (symbol, json) in own("classes")? {
            let parent = self.symbol(json.get("parent", Json::str)?).0;
            let (interfaces, properties) =
                (json.get_or_default("interfaces", names)?, json.get_or_default("properties", members)?);
            let bare = ClassDef::new(symbol, Some(parent));
            program.classes.push(Arc::new(ClassDef {
                interfaces: interfaces.into_iter().map(Symbol::script).collect(),
                properties,
                annotations: annotations(json)?,
                ..bare
            }));
        }
        program.globals = document.get("declared_globals", members)?.into_iter().map(global).collect();
        Ok(program)
    }

    pub(super) fn declare_types(&mut self, types: List<'s>, staging: &mut Staging<'_>) -> Result<()> {
        for json in types {
            let (symbol, _) = self.symbol(name(json)?);
            let is_enum = json.find("variants").is_some();
            let id = if is_enum {
                staging.declare_enum(self.enumeration(symbol, json)?)
            } else {
                staging.declare_struct(symbol, annotations(json)?)
            };
            self.ids.insert(name(json)?, id);
        }
        for json in types {
            let (key, parks) = (name(json)?, json.get_or_default("parks", Json::bool)?);
            let (id, mut summary) = (self.ids[key], Summary { depth: 0, can_be_key: true });
            let kind = staging.heap().type_info(id).kind.clone();
            if kind == Kind::Struct {
                let fields = self.fields(json, &mut summary, staging).within(format_args!("struct `{key}`"))?;
                staging.define_struct(id, fields, parks);
            } else if kind == Kind::DataEnum {
                let variants =
                    json.get("variants", Json::list)?.map(|variant| self.fields(variant, &mut summary, staging));
                let variants = variants.collect::<Result<_>>().within(format_args!("enum `{key}`"))?;
                let too_large = |_| damaged(format_args!("`{key}` is larger than an enum can be"));
                staging.define_variants(id, variants, parks).map_err(too_large)?;
            }
            self.defined.insert(id, summary);
        }
        Ok(())
    }

    /// The fields of a struct or of a variant. It adds them to the summary of their type.
    fn fields(
        &mut self,
        json: Json<'s>,
        summary: &mut Summary,
        staging: &mut Staging<'_>,
    ) -> Result<Vec<(PropertyDef, TypeId)>> {
        let (mut fields, mut size) = (Vec::new(), 0);
        for field in json.get_or_default("fields", Json::list)? {
            let (def, keyed) = self.member(field)?;
            let ty = self.resolve(&keyed, staging);
            // Its fields decide its size, so they have to be known by now.
            let held = staging.heap().required(ty);
            if staging.heap().type_info(held).is_inline() && !held.is_vector() {
                let unlisted = || damaged(format_args!("it holds `{keyed}`, which is not listed earlier"));
                summary.depth = summary.depth.max(self.defined.get(&held).ok_or_else(unlisted)?.depth + 1);
            }
            size += staging.heap().type_info(ty).size;
            summary.can_be_key &= self.can_be_key(staging, ty);
            fields.push((def, ty));
        }
        if size > MOST_STRUCT_BYTES || summary.depth > MAX_DEPTH {
            return Err(damaged("it is larger than a struct can be"));
        }
        Ok(fields)
    }

    fn enumeration(&self, symbol: Symbol, json: Json<'_>) -> Result<Arc<EnumDef>> {
        let fields = |list: Json<'_>| list.list()?.map(|field| Ok(self.member(field)?.0)).collect();
        let variant = |json: Json<'_>| {
            let (name, fields) = (short_name(json)?.into(), json.get_or_default("fields", fields)?);
            Ok(VariantDef { name, fields, annotations: annotations(json)? })
        };
        let variants = json.get("variants", |list| list.list()?.map(variant).collect())?;
        Ok(Arc::new(EnumDef { symbol, variants, annotations: annotations(json)? }))
    }

    pub(super) fn can_be_key(&self, staging: &Staging<'_>, ty: TypeId) -> bool {
        let info = staging.heap().type_info(ty);
        let has_good_fields = || self.defined.get(&ty).is_some_and(|summary| summary.can_be_key);
        info.kind.info().key != KeyUse::Never && (!info.is_inline() || has_good_fields())
    }

    pub(super) fn properties(&mut self, list: Json<'s>, staging: &mut Staging<'_>) -> Result<Vec<SavedProperty<'s>>> {
        let property = |json: Json<'s>| {
            let (def, keyed) = self.member(json)?;
            Ok(SavedProperty { def, ty: self.resolve(&keyed, staging), default: json.get("default", Ok)? })
        };
        list.list()?.map(property).collect()
    }

    /// The declaration of a property, a global or a field, without its default, and its type as the save has it.
    fn member(&self, json: Json<'_>) -> Result<(PropertyDef, Type)> {
        let (name, keyed) = (name(json)?, self.parse(json.get("type", Json::str)?)?);
        let mut def = PropertyDef::new(name, keyed.map_symbols(&mut |key| self.symbol(&key.name).0), Constant::None);
        def.flags.state = json.get_or_default("state", Json::bool)?;
        def.flags.component = json.get_or_default("component", Json::bool)?;
        def.annotations.was = json.get_or_default("was", names)?;
        Ok((def, keyed))
    }

    pub(super) fn parse(&self, text: &str) -> Result<Type> {
        spelling::parse(text, &|key| self.declared.get(key).cloned())
    }

    pub(super) fn resolve(&mut self, ty: &Type, staging: &mut Staging<'_>) -> TypeId {
        let kind = match ty {
            Type::Struct(key) | Type::Enum(key) => return self.ids[&*key.name],
            Type::Object(key) => Kind::Object(self.classes[&*key.name]),
            Type::Interface(key) => Kind::Interface(self.symbol(&key.name).0),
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
                signature.is_async,
            ),
            Type::Optional(value) => Kind::Optional(self.resolve(value, staging)),
            Type::Bool | Type::Int | Type::Float | Type::String | Type::Vec2 | Type::Vec3 | Type::Any => {
                return staging.resolve(ty);
            }
        };
        staging.intern(kind)
    }
}

/// The earlier names of a declaration, which may be written as its name alone, and whether the prelude has it.
fn annotations(json: Json<'_>) -> Result<Annotations> {
    let span =
        json.get_or_default("library", Json::bool)?.then(|| Span { file: FileId::of_prelude(0), ..Span::default() });
    Ok(Annotations { was: json.find("was").map_or(Ok(Vec::new()), names)?, span, ..Annotations::default() })
}

/// The name of a declaration that may be written as that alone.
fn short_name<'s>(json: Json<'s>) -> Result<&'s str> {
    if json.record().is_ok() { name(json) } else { json.str() }
}

pub(super) fn name<'s>(json: Json<'s>) -> Result<&'s str> {
    json.get("name", Json::str)
}

/// As much of a member as the plan of a restore compares. A save's defaults are values, and most flags are not saved.
pub(super) fn comparable(def: &PropertyDef) -> PropertyDef {
    let flags = PropertyFlags { component: def.flags.component, ..PropertyFlags::default() };
    let plain = PropertyDef::new(def.name.clone(), def.ty.clone(), Constant::None);
    PropertyDef { flags, annotations: def.annotations.clone(), ..plain }
}

pub(super) fn comparable_enum(def: &EnumDef) -> Arc<EnumDef> {
    let variant = |def: &VariantDef| VariantDef { fields: def.fields.iter().map(comparable).collect(), ..def.clone() };
    Arc::new(EnumDef { variants: def.variants.iter().map(variant).collect(), ..def.clone() })
}

pub(super) fn global(def: PropertyDef) -> Arc<GlobalDef> {
    let (start, initializer) = (Constant::None, Initializer::Constant(Constant::None));
    let PropertyDef { name, ty, flags, annotations, .. } = def;
    Arc::new(GlobalDef { symbol: Symbol::script(name), ty, mutable: true, start, initializer, flags, annotations })
}
