//! The part of a save that describes its types and classes. Each is described once, when it is first mentioned.

#![deny(clippy::wildcard_enum_match_arm)]

use bpvm_bytecode::{Annotations, Name, Symbol};
use bpvm_object::{ClassId, Heap, Kind, Struct, TypeId};
use hashbrown::{HashMap, HashSet};

use super::transient::TransientFields;
use super::writer::Writer;
use super::{Result, spelling};
use crate::stack::recurse;

pub struct Describer<'h> {
    heap: &'h Heap,
    pub(super) transient: TransientFields,
    /// The structs and enums that the program has from the prelude.
    from_prelude: HashSet<TypeId>,
    spellings: HashMap<TypeId, Name>,
    /// The structs and enums that have a key and are not described yet.
    undescribed: Vec<TypeId>,
    /// The classes that the program no longer has, with their keys and those of their parents. Each comes after its parent.
    removed_classes: Vec<(ClassId, Name, Name)>,
    class_keys: HashMap<ClassId, Name>,
    /// By class that the program no longer has.
    last_parents: HashMap<ClassId, ClassId>,
    interfaces: HashSet<&'h Symbol>,
    /// How many earlier versions of each name have a key.
    versions: HashMap<Symbol, usize>,
    /// The keys of the interfaces that the program no longer has.
    removed_interfaces: Vec<String>,
}

impl<'h> Describer<'h> {
    pub fn new(heap: &'h Heap) -> Self {
        let (schema, program) = (heap.schema(), heap.schema().program());
        let mut describer = Self {
            heap,
            transient: TransientFields::of(heap),
            from_prelude: HashSet::new(),
            spellings: HashMap::new(),
            undescribed: Vec::new(),
            removed_classes: Vec::new(),
            class_keys: HashMap::new(),
            last_parents: schema.retired_classes().map(|(class, _, parent)| (class, parent)).collect(),
            interfaces: program.interfaces.iter().map(|def| &def.symbol).collect(),
            versions: HashMap::new(),
            removed_interfaces: Vec::new(),
        };
        let enums = program.enums.iter().map(|def| (&def.symbol, &def.annotations));
        for (symbol, annotations) in enums.chain(program.structs.iter().map(|def| (&def.symbol, &def.annotations))) {
            let ty = schema.type_id(symbol).expect("the program is installed");
            describer.spell(ty);
            describer.from_prelude.extend(annotations.is_prelude().then_some(ty));
        }
        describer
    }

    pub fn spell(&mut self, ty: TypeId) -> Name {
        if let Some(known) = self.spellings.get(&ty) {
            return known.clone();
        }
        let (heap, info) = (self.heap, self.heap.type_info(ty));
        let mut spell = |part: &TypeId| recurse(|| self.spell(*part));
        let spelling = match &info.kind {
            Kind::Array(element) => format!("[{}]", spell(element)),
            Kind::Map(key, value) => format!("[{}: {}]", spell(key), spell(value)),
            Kind::Optional(value) => format!("{}?", spell(value)),
            Kind::Function(params, result, is_async) => {
                let params = params.iter().map(&mut spell).collect::<Vec<_>>().join(", ");
                let result = result.map(|result| format!(" -> {}", spell(&result)));
                format!("{}fn({params}){}", if *is_async { "async " } else { "" }, result.unwrap_or_default())
            }
            Kind::Struct if ty.is_vector() => spelling::key(&info.structure().symbol),
            Kind::Struct | Kind::Enum | Kind::DataEnum => {
                self.undescribed.push(ty);
                let symbol =
                    if info.kind == Kind::Struct { &info.structure().symbol } else { &info.enumeration().symbol };
                self.key(symbol, heap.typing().is_current(ty))
            }
            Kind::Object(class) => self.class_key(*class).to_string(),
            Kind::Class(class) => format!("class<{}>", self.class_key(*class)),
            Kind::Interface(symbol) if self.interfaces.contains(symbol) => symbol.to_string(),
            Kind::Interface(symbol) => {
                let key = self.key(symbol, false);
                self.removed_interfaces.push(key.clone());
                key
            }
            Kind::Bool | Kind::Int | Kind::Float | Kind::String | Kind::Any => heap.typing().describe(ty).to_string(),
        };
        let spelling = Name::from(spelling);
        self.spellings.insert(ty, spelling.clone());
        spelling
    }

    pub fn class_key(&mut self, class: ClassId) -> Name {
        if let Some(known) = self.class_keys.get(&class) {
            return known.clone();
        }
        let schema = self.heap.schema();
        let key = Name::from(self.key(schema.class_symbol(class), schema.get_class(class).is_some()));
        self.class_keys.insert(class, key.clone());
        if let Some(&parent) = self.last_parents.get(&class) {
            let parent = recurse(|| self.class_key(parent));
            self.removed_classes.push((class, key.clone(), parent));
        }
        key
    }

    /// Lists every struct and enum that has been mentioned, and mentions the types of their fields. Each comes after
    /// those that it holds inline.
    pub fn list_types(&mut self) -> Vec<TypeId> {
        let (mut types, mut listed) = (Vec::new(), HashSet::new());
        while !self.undescribed.is_empty() {
            for ty in std::mem::take(&mut self.undescribed) {
                self.list_type(ty, &mut listed, &mut types);
            }
        }
        types
    }

    fn list_type(&mut self, ty: TypeId, listed: &mut HashSet<TypeId>, types: &mut Vec<TypeId>) {
        let info = self.heap.type_info(ty);
        let is_declared = match info.kind {
            Kind::Struct | Kind::Enum | Kind::DataEnum => !ty.is_vector(),
            Kind::Optional(value) => return self.list_type(value, listed, types),
            Kind::Bool | Kind::Int | Kind::Float | Kind::String | Kind::Any | Kind::Object(_) => false,
            Kind::Interface(_) | Kind::Class(_) | Kind::Array(_) | Kind::Map(..) | Kind::Function(..) => false,
        };
        if !is_declared || !listed.insert(ty) {
            return;
        }
        for field in info.parts() {
            recurse(|| self.list_type(field, listed, types));
            self.spell(field);
        }
        types.push(ty);
    }

    /// Lists the program's interfaces, and the removed ones that have been mentioned.
    pub fn write_interfaces(&self, out: &mut Writer<'_>) -> Result<()> {
        out.key("interfaces")?;
        out.begin_list()?;
        for def in &self.heap.schema().program().interfaces {
            write_name(out, &def.symbol.name, &def.annotations)?;
        }
        self.removed_interfaces.iter().try_for_each(|key| out.put(key.as_str()))?;
        out.end()
    }

    /// Adds to the list of classes the removed ones that have been mentioned.
    pub fn write_removed_classes(&self, out: &mut Writer<'_>) -> Result<()> {
        for (class, key, parent) in &self.removed_classes {
            out.begin_record()?;
            out.entry("name", key)?;
            out.optional_entry(spelling::IN_MODULE, self.heap.schema().class_symbol(*class).is_in_module())?;
            out.entry("parent", parent)?;
            out.end()?;
        }
        Ok(())
    }

    pub fn write_types(&mut self, out: &mut Writer<'_>, types: &[TypeId]) -> Result<()> {
        out.key("types")?;
        out.list(types, |out, &ty| {
            let info = self.heap.type_info(ty);
            out.begin_record()?;
            out.entry("name", &self.spell(ty))?;
            if info.kind == Kind::Struct {
                out.optional_entry("was", &info.structure().annotations().was[..])?;
                self.write_fields(out, ty, info.structure())?;
            } else {
                self.write_enum(out, ty)?;
            }
            out.optional_entry("parks", self.may_park(ty))?;
            out.optional_entry("library", self.from_prelude.contains(&ty))?;
            out.end()
        })
    }

    /// Whether the values of a type may have parked fields in a save. There, an enum with no saved field has no data.
    pub fn may_park(&self, ty: TypeId) -> bool {
        let info = self.heap.type_info(ty);
        let has_fields = |variant| self.transient.saved(ty, variant).next().is_some();
        info.parked_word().is_some() && (info.kind == Kind::Struct || info.variants().iter().any(|it| has_fields(it)))
    }

    fn write_enum(&mut self, out: &mut Writer<'_>, ty: TypeId) -> Result<()> {
        let info = self.heap.type_info(ty);
        out.optional_entry("was", &info.enumeration().annotations.was[..])?;
        out.key("variants")?;
        out.list(info.enumeration().variants.iter().enumerate(), |out, (position, variant)| {
            let Some(fields) = info.variants().get(position).filter(|it| !it.own_properties().is_empty()) else {
                return write_name(out, &variant.name, &variant.annotations);
            };
            out.begin_record()?;
            out.entry("name", &variant.name)?;
            out.optional_entry("was", &variant.annotations.was[..])?;
            self.write_fields(out, ty, fields)?;
            out.end()
        })
    }

    /// Those of a struct, or of one variant.
    fn write_fields(&mut self, out: &mut Writer<'_>, ty: TypeId, structure: &Struct) -> Result<()> {
        out.optional_key("fields")?;
        out.list(self.transient.saved(ty, structure), |out, (_, field)| {
            out.begin_record()?;
            out.entry("name", field.name())?;
            out.entry("type", &self.spell(field.ty))?;
            out.optional_entry("state", field.def.flags.state)?;
            out.optional_entry("was", &field.annotations().was[..])?;
            out.end()
        })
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
fn write_name(out: &mut Writer<'_>, name: &str, annotations: &Annotations) -> Result<()> {
    if annotations.was.is_empty() {
        return out.put(name);
    }
    out.begin_record()?;
    out.entry("name", name)?;
    out.entry("was", &annotations.was[..])?;
    out.end()
}
