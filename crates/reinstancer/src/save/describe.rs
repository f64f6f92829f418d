//! The part of a save that describes its types and classes. Each is described once, when it is first mentioned.

use bpvm_bytecode::{Annotations, Symbol};
use bpvm_object::{ClassId, Field, Heap, Kind, TypeId};
use hashbrown::{HashMap, HashSet};

use super::encode::list_of_names;
use super::json::Json;
use super::spelling;
use crate::recurse;

pub struct Describer<'h> {
    heap: &'h Heap,
    spellings: HashMap<TypeId, String>,
    /// The structs and enums that have a key and are not described yet.
    undescribed: Vec<TypeId>,
    /// The classes that the program no longer has, each after its parent.
    pub removed_classes: Vec<Json<'h>>,
    class_keys: HashMap<ClassId, String>,
    /// How many earlier versions of each name have a key.
    versions: HashMap<Symbol, usize>,
    /// The keys of the interfaces that the program no longer has.
    removed_interfaces: Vec<String>,
}

impl<'h> Describer<'h> {
    pub fn new(heap: &'h Heap) -> Self {
        let (schema, program) = (heap.schema(), heap.schema().program());
        let (spellings, undescribed, removed_classes, class_keys, versions) = Default::default();
        let removed_interfaces = Vec::new();
        let mut describer =
            Self { heap, spellings, undescribed, removed_classes, class_keys, versions, removed_interfaces };
        let declared = program.enums.iter().map(|def| &def.symbol).chain(program.structs.iter().map(|def| &def.symbol));
        declared.filter_map(|symbol| schema.type_id(symbol)).for_each(|ty| _ = describer.spell(ty));
        describer
    }

    pub fn spell(&mut self, ty: TypeId) -> String {
        if let Some(known) = self.spellings.get(&ty) {
            return known.clone();
        }
        let (heap, info) = (self.heap, self.heap.type_info(ty));
        let mut spell = |part: &TypeId| recurse(|| self.spell(*part));
        let spelling = match &info.kind {
            Kind::Array(element) => format!("[{}]", spell(element)),
            Kind::Map(key, value) => format!("[{}: {}]", spell(key), spell(value)),
            Kind::Function(params, result) => {
                let params = params.iter().map(&mut spell).collect::<Vec<_>>().join(", ");
                format!(
                    "fn({params}){}",
                    result.iter().map(|result| format!(" -> {}", spell(result))).collect::<String>()
                )
            }
            Kind::Struct if ty.is_vector() => spelling::key(&info.structure().symbol),
            Kind::Struct | Kind::Enum => {
                self.undescribed.push(ty);
                let symbol =
                    if info.kind == Kind::Enum { &info.enumeration().symbol } else { &info.structure().symbol };
                self.key(symbol, heap.is_current(ty))
            }
            Kind::Object(class) => self.class_key(*class),
            Kind::Class(class) => format!("class<{}>", self.class_key(*class)),
            Kind::Interface(name) if heap.schema().program().interfaces.iter().any(|def| def.name == *name) => {
                name.to_string()
            }
            Kind::Interface(name) => {
                let key = self.key(&Symbol::script(name.clone()), false);
                self.removed_interfaces.push(key.clone());
                key
            }
            _ => heap.describe(ty).to_string(),
        };
        self.spellings.insert(ty, spelling.clone());
        spelling
    }

    pub fn class_key(&mut self, class: ClassId) -> String {
        if let Some(known) = self.class_keys.get(&class) {
            return known.clone();
        }
        let schema = self.heap.schema();
        let key = self.key(schema.class_symbol(class), schema.get_class(class).is_some());
        self.class_keys.insert(class, key.clone());
        if let Some((.., parent)) = schema.retired_classes().find(|&(id, ..)| id == class) {
            let parent = Json::text(recurse(|| self.class_key(parent)));
            self.removed_classes.push(Json::sparse([("name", Json::text(key.clone())), ("parent", parent)]));
        }
        key
    }

    /// Lists the program's interfaces, and the removed ones that have been mentioned.
    pub fn interfaces(&self) -> Json<'h> {
        let own = self.heap.schema().program().interfaces.iter().map(|def| named(&def.name, &def.annotations));
        own.chain(self.removed_interfaces.iter().map(|key| Json::text(key.clone()))).collect()
    }

    /// Describes every struct and enum that has been mentioned. A struct comes after those that it holds inline.
    pub fn types(&mut self) -> Json<'h> {
        let (mut types, mut described) = (Vec::new(), HashSet::new());
        while !self.undescribed.is_empty() {
            for ty in std::mem::take(&mut self.undescribed) {
                self.describe(ty, &mut described, &mut types);
            }
        }
        types.into_iter().collect()
    }

    fn describe(&mut self, ty: TypeId, described: &mut HashSet<TypeId>, types: &mut Vec<Json<'h>>) {
        let info = self.heap.type_info(ty);
        if !matches!(info.kind, Kind::Struct | Kind::Enum) || ty.is_vector() || !described.insert(ty) {
            return;
        }
        let is_enum = info.kind == Kind::Enum;
        let members = if is_enum {
            ("variants", info.enumeration().variants.iter().map(|def| named(&def.name, &def.annotations)).collect())
        } else {
            let fields = info.structure().own_properties().iter().map(|field| {
                recurse(|| self.describe(field.ty, described, types));
                Json::sparse([
                    ("name", Json::text(&**field.name())),
                    ("type", Json::text(self.spell(field.ty))),
                    ("state", Json::Bool(field.def.flags.state)),
                    ("was", list_of_names(&field.annotations().was)),
                ])
            });
            ("fields", fields.collect())
        };
        let annotations = if is_enum { &info.enumeration().annotations } else { info.structure().annotations() };
        let parks = ("parks", Json::Bool(!is_enum && info.structure().parked_word().is_some()));
        let was = ("was", list_of_names(&annotations.was));
        types.push(Json::sparse([("name", Json::text(self.spell(ty))), was, members, parks]));
    }

    fn key(&mut self, symbol: &Symbol, is_current: bool) -> String {
        if is_current {
            return spelling::key(symbol);
        }
        let earlier = self.versions.entry(symbol.clone()).and_modify(|count| *count += 1).or_insert(1);
        format!("{}~{}", spelling::key(symbol), *earlier + 1)
    }
}

/// A name, or if it has earlier ones, a record of them all.
fn named<'h>(name: &'h str, annotations: &Annotations) -> Json<'h> {
    if annotations.was.is_empty() {
        return Json::text(name);
    }
    Json::sparse([("name", Json::text(name)), ("was", list_of_names(&annotations.was))])
}
