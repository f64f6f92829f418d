//! The part of a save that describes its types and classes. Each is described once, when it is first mentioned.

use bpvm_bytecode::Symbol;
use bpvm_object::{ClassId, Field, Heap, Kind, TypeId};
use hashbrown::{HashMap, HashSet};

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
    /// The program's. One that only a parked value still mentions is spelled as `Object`.
    pub interfaces: Vec<&'h str>,
}

impl<'h> Describer<'h> {
    pub fn new(heap: &'h Heap) -> Self {
        let (schema, program) = (heap.schema(), heap.schema().program());
        let (spellings, undescribed, removed_classes, class_keys, versions) = Default::default();
        let interfaces = program.interfaces.iter().map(|def| &*def.name).collect();
        let mut describer = Self { heap, spellings, undescribed, removed_classes, class_keys, versions, interfaces };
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
            Kind::Interface(name) if self.interfaces.contains(&&**name) => name.to_string(),
            Kind::Interface(_) => self.class_key(ClassId::OBJECT),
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
        let members = if info.kind == Kind::Enum {
            ("variants", info.enumeration().variants.iter().map(|variant| Json::text(&*variant.name)).collect())
        } else {
            let fields = info.structure().own_properties().iter().map(|field| {
                recurse(|| self.describe(field.ty, described, types));
                Json::sparse([
                    ("name", Json::text(&**field.name())),
                    ("type", Json::text(self.spell(field.ty))),
                    ("state", Json::Bool(field.def.flags.state)),
                ])
            });
            ("fields", fields.collect())
        };
        types.push(Json::sparse([("name", Json::text(self.spell(ty))), members]));
    }

    fn key(&mut self, symbol: &Symbol, is_current: bool) -> String {
        if is_current {
            return spelling::key(symbol);
        }
        let earlier = self.versions.entry(symbol.clone()).and_modify(|count| *count += 1).or_insert(1);
        format!("{}~{}", spelling::key(symbol), *earlier + 1)
    }
}
