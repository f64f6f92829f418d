//! Writes a save. The whole document is built before its first byte is written, so only the writer can cut it short.

use std::borrow::Cow;
use std::io::Write;

use bpvm_bytecode::{Name, Origin, Symbol};
use bpvm_object::{Class, ClassId, Fault, Field, Heap, Kind, Object, Property, StructValue, TypeId, Value};
use bpvm_vm::Machine;
use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexMap;

use super::describe::Describer;
use super::json::{self, Entry, Json};
use super::reach::{Reached, is_saved};
use super::{FORMAT, PARKED_FIELDS, Result, VERSION, functions, tasks};
use crate::recurse;
use crate::tasks::Listed;

/// An array or map that is nested deeper than this goes in the table, shared or not, which keeps any chain flat.
pub(super) const INLINE_DEPTH: usize = 16;

/// Writes the globals, the world and all that they reach.
pub fn save(machine: &Machine, out: &mut dyn Write) -> Result<()> {
    let (heap, world) = (machine.heap(), &machine.world);
    let roots = world.actors(heap).chain([heap.globals()]).map(Value::Object);
    let mut waiting: Vec<_> = Listed::new(machine).read(heap).collect();
    let reached = tasks::reach(heap, roots, &mut waiting)?;
    let mut encoder = Encoder {
        heap,
        reached: &reached,
        describer: Describer::new(heap),
        is_default: false,
        saved_properties: HashMap::new(),
        containers: Vec::new(),
        container_ids: HashMap::new(),
        boxes: Vec::new(),
        box_ids: HashMap::new(),
        parked_ids: HashMap::new(),
        strings: IndexMap::default(),
    };
    let globals_class = heap.schema().globals_class();
    let classes = heap.schema().classes().filter(|class| class.id != globals_class.id);
    let mut classes: Vec<_> = classes.map(|class| encoder.class(class)).collect::<Result<_>>()?;
    let declared_globals = encoder.properties(globals_class)?;
    let globals = encoder.object(heap.globals())?;
    let objects: Json = reached.objects[1..].iter().map(|&object| encoder.object(object)).collect::<Result<_>>()?;
    let [functions, waiting] = tasks::write(heap, &waiting, |local| encoder.value(local, TypeId::ANY, 0))?;
    let containers = encoder.containers()?;
    let types = encoder.describer.types();
    classes.append(&mut encoder.describer.removed_classes);

    let clock = [
        ("time", Json::of_float(world.time)),
        ("frame", Json::of_int(world.frame)),
        ("random", Json::of_int(world.random.0 as i64)),
        ("objects_created", Json::of_int(heap.objects_created() as i64)),
    ];
    let mut document: Vec<Entry> = [
        ("format", Json::text(FORMAT)),
        ("version", Json::Int(VERSION)),
        ("interfaces", encoder.describer.interfaces()),
        ("types", types),
        ("classes", classes.into_iter().collect()),
        ("declared_globals", declared_globals),
        ("renamed_functions", functions::write(heap.schema().program())),
        ("world", Json::sparse(clock)),
        ("globals", globals),
        ("objects", objects),
        ("async_functions", functions),
        ("tasks", waiting),
        ("containers", containers),
        ("boxes", encoder.boxes.into_iter().collect()),
        ("strings", encoder.strings.into_values().map(Json::text).collect()),
    ]
    .map(|(key, value)| (key.into(), value))
    .into();
    document.push(("checksum".into(), Json::text(json::checksum(&document).ok_or(Fault::TooDeep)?)));
    Ok(Json::write_document(&document, out)?)
}

pub(super) struct Encoder<'r, 'h> {
    heap: &'h Heap,
    reached: &'r Reached<'h>,
    describer: Describer<'h>,
    /// Set while a default is written, which is a tree and refers to no table.
    is_default: bool,
    /// By class: each property that is saved, and its default.
    saved_properties: HashMap<ClassId, std::rc::Rc<[(&'h Property, Value<'h>)]>>,
    containers: Vec<Value<'h>>,
    container_ids: HashMap<u64, usize>,
    pub boxes: Vec<Json<'h>>,
    box_ids: HashMap<bpvm_object::Identity, usize>,
    /// The position among the boxes of each struct's parked fields, by their word.
    pub parked_ids: HashMap<u64, usize>,
    /// The shared strings, by their word.
    strings: IndexMap<u64, &'h str, DefaultHashBuilder>,
}

impl<'h> Encoder<'_, 'h> {
    fn class(&mut self, class: &'h Class) -> Result<Json<'h>> {
        let mut overrides = Vec::new();
        if let Some(parent) = class.super_class().map(|parent| self.heap.defaults(parent)) {
            let defaults = self.heap.defaults(class.id);
            let is_named = |own: &&Property| class.def.defaults.iter().any(|line| line.path[0] == *own.name());
            for property in parent.structure().properties().filter(|own| is_saved(own)).filter(is_named) {
                overrides.push((Cow::from(&**property.name()), self.default(&defaults.get(property)?, property.ty)?));
            }
        }
        Ok(Json::sparse([
            ("name", Json::text(self.describer.class_key(class.id))),
            ("parent", class.super_class().map_or(Json::Null, |parent| Json::text(self.describer.class_key(parent)))),
            ("was", list_of_names(&class.def.annotations.was)),
            ("actor", Json::Bool(class.is_actor)),
            ("interfaces", list_of_names(&class.def.interfaces)),
            ("properties", self.properties(class)?),
            ("defaults", overrides.into_iter().collect()),
        ]))
    }

    /// Describes the properties that a class declares or unfolds.
    fn properties(&mut self, class: &'h Class) -> Result<Json<'h>> {
        let (schema, defaults) = (self.heap.schema(), self.heap.defaults(class.id));
        let describe = |property: &'h Property| {
            let is_computed =
                class.id == schema.globals_class().id && schema.find_initializer(property.name()).is_some();
            let mut entries = vec![
                ("name".into(), Json::text(&**property.name())),
                ("type".into(), Json::text(self.describer.spell(property.ty))),
                ("default".into(), self.default(&defaults.get(property)?, property.ty)?),
            ];
            entries.extend((property.def.flags.state || is_computed).then_some(("state".into(), Json::Bool(true))));
            entries.extend(property.def.flags.component.then_some(("component".into(), Json::Bool(true))));
            let was = &property.annotations().was;
            entries.extend((!was.is_empty()).then(|| ("was".into(), list_of_names(was))));
            Ok(Json::Record(entries.into()))
        };
        class.structure().added_properties().filter(|own| is_saved(own)).map(describe).collect()
    }

    fn object(&mut self, object: Object<'h>) -> Result<Json<'h>> {
        let (heap, class, block) = (self.heap, object.class(), object.block()?);
        if !self.saved_properties.contains_key(&class.id) {
            let saved = class.structure().properties().filter(|own| is_saved(own));
            let with_defaults = saved.map(|own| Ok((own, heap.defaults(class.id).get(own)?)));
            self.saved_properties.insert(class.id, with_defaults.collect::<Result<_>>()?);
        }
        let mut values = Vec::new();
        for (property, default) in &*self.saved_properties[&class.id].clone() {
            let value = block.get(property)?;
            if !self.goes_without_saying(&value, default) {
                values.push((Cow::from(&**property.name()), self.value(&value, property.ty, 0)?));
            }
        }
        // What is parked with a handle is the locals of a stalled task, which are written with the task.
        let parked = if class.def.symbol == Symbol::task() { Default::default() } else { object.parked() };
        let parked_values = self.parked_values(&parked.values, 0)?;
        let is_globals = object.serial() == 0;
        let mut key = |class: Option<ClassId>| class.map_or(Json::Null, |id| Json::text(self.describer.class_key(id)));
        Ok(Json::sparse([
            ("id", if is_globals { Json::Null } else { id(object) }),
            ("class", key(Some(class.id).filter(|_| !is_globals))),
            ("former_class", key(parked.former_class)),
            ("began_play", Json::Bool(object.has_begun_play())),
            ("values", values.into_iter().collect()),
            ("pins", list_of_names(heap.pinned(object.pins()))),
            ("parked", parked_values),
        ]))
    }

    /// Whether a fresh copy of the default would be just as good as the value.
    fn goes_without_saying(&self, value: &Value<'h>, default: &Value<'h>) -> bool {
        let same = |value: Value<'h>, default: Value<'h>| recurse(|| self.goes_without_saying(&value, &default));
        match (value, default) {
            _ if self.reached.needs_identity(value) => false,
            (Value::Array(a), Value::Array(b)) => {
                (a.ty(), a.len()) == (b.ty(), b.len()) && a.iter().zip(b.iter()).all(|(a, b)| same(a, b))
            }
            (Value::Map(a), Value::Map(b)) => {
                (a.ty(), a.len()) == (b.ty(), b.len())
                    && a.iter().zip(b.iter()).all(|(a, b)| same(a.0, b.0) && same(a.1, b.1))
            }
            (Value::Struct(a), Value::Struct(b)) => {
                a.ty() == b.ty() && a.parked().is_none() && a.fields().zip(b.fields()).all(|(a, b)| same(a, b))
            }
            _ => value.is_identical(default) == Ok(true),
        }
    }

    /// The table of arrays and maps, which grows as it is written.
    fn containers(&mut self) -> Result<Json<'h>> {
        let mut table = Vec::new();
        while let Some(container) = self.containers.get(table.len()).cloned() {
            let (ty, is_read_only) = match container {
                Value::Array(array) => (array.ty(), array.is_read_only()),
                Value::Map(map) => (map.ty(), map.is_read_only()),
                _ => unreachable!("the table holds arrays and maps"),
            };
            let (ty, items) = (Json::text(self.describer.spell(ty)), self.items(&container, 0)?);
            let [parked, original, conversion] = self.parked_items(&container)?;
            let read_only = ("read_only", Json::Bool(is_read_only));
            table.push(Json::sparse([("$type", ty), read_only, ("items", items), parked, original, conversion]));
        }
        Ok(table.into_iter().collect())
    }

    fn default(&mut self, value: &Value<'h>, ty: TypeId) -> Result<Json<'h>> {
        self.is_default = true;
        let json = self.value(value, ty, 0);
        self.is_default = false;
        json
    }

    /// A value in a place of type `ty`.
    pub(super) fn value(&mut self, value: &Value<'h>, ty: TypeId, depth: usize) -> Result<Json<'h>> {
        Ok(match value {
            _ if value.is_none() => Json::Null,
            _ if self.heap.type_info(ty).kind == Kind::Any => self.held(value, depth)?,
            Value::None => Json::Null,
            Value::Bool(value) => Json::Bool(*value),
            Value::Int(value) => Json::of_int(*value),
            Value::Float(value) => Json::of_float(*value),
            Value::String(text) if !self.is_default && self.reached.is_shared_text(*text) => {
                Json::Int(self.strings.insert_full(text.word(), text.as_str()).0 as i64)
            }
            Value::String(text) => Json::text(text.as_str()),
            Value::Variant(ty, at) => Json::text(&*self.heap.type_info(*ty).enumeration().variants[*at as usize].name),
            Value::Object(object) => id(*object),
            Value::Class(class) => Json::text(self.describer.class_key(*class)),
            Value::Struct(value) => self.fields(value, depth)?,
            Value::Function(function) => Json::sparse([
                ("$function", Json::text(&**function.name())),
                ("object", function.receiver().map_or(Json::Null, id)),
                ("host", Json::Bool(function.receiver().is_none() && function.origin() == Origin::Native)),
            ]),
            Value::Array(array) => self.container(value, array.word(), array.ty() == ty, depth)?,
            Value::Map(map) => self.container(value, map.word(), map.ty() == ty, depth)?,
        })
    }

    /// What an `any` holds, with its type.
    fn held(&mut self, value: &Value<'h>, depth: usize) -> Result<Json<'h>> {
        let Some(ty) = value.own_type() else {
            let Value::Object(object) = value else { return Ok(Json::Null) };
            return Ok(Json::sparse([("object", id(*object))]));
        };
        let typed = |encoder: &mut Self, depth| -> Result<Json<'h>> {
            let json = recurse(|| encoder.value(value, ty, depth))?;
            Ok(Json::Record([("$type".into(), Json::text(encoder.describer.spell(ty))), ("value".into(), json)].into()))
        };
        let identity = match value {
            Value::Struct(value) if self.heap.type_info(ty).has_containers && !self.is_default => value.identity(),
            _ => return typed(self, depth + 1),
        };
        // Such structs can hold each other in chains. Each is listed after those that it holds.
        if !self.box_ids.contains_key(&identity) {
            let json = typed(self, INLINE_DEPTH - 1)?;
            self.box_ids.insert(identity.clone(), self.boxes.len());
            self.boxes.push(json);
        }
        Ok(Json::sparse([("box", Json::Int(self.box_ids[&identity] as i64))]))
    }

    fn fields(&mut self, value: &StructValue<'h>, depth: usize) -> Result<Json<'h>> {
        let parked = value.parked().map(|parked| Ok((Cow::from(PARKED_FIELDS), self.parked_fields(parked)?)));
        let fields = value.structure().own_properties().iter().zip(value.fields());
        let fields = fields.map(|(field, value)| {
            Ok((Cow::from(&**field.name()), recurse(|| self.value(&value, field.ty, depth + 1))?))
        });
        if value.ty().is_vector() {
            fields.map(|field| field.map(|(_, axis)| axis)).collect()
        } else {
            fields.chain(parked).collect()
        }
    }

    fn container(
        &mut self,
        container: &Value<'h>,
        word: u64,
        has_type_of_place: bool,
        depth: usize,
    ) -> Result<Json<'h>> {
        if self.is_default || has_type_of_place && depth < INLINE_DEPTH && !self.reached.needs_identity(container) {
            return self.items(container, depth);
        }
        let id = *self.container_ids.entry(word).or_insert_with(|| {
            self.containers.push(container.clone());
            self.containers.len() - 1
        });
        Ok(Json::Int(id as i64))
    }

    fn items(&mut self, container: &Value<'h>, depth: usize) -> Result<Json<'h>> {
        let mut item = |value: Value<'h>, ty| recurse(|| self.value(&value, ty, depth + 1));
        match container {
            Value::Array(array) => array.iter().map(|element| item(element, array.element_type())).collect(),
            Value::Map(map) => {
                let types = map.entry_types();
                map.iter()
                    .map(|(key, value)| Ok(Json::List([item(key, types.0)?, item(value, types.1)?].into())))
                    .collect()
            }
            _ => unreachable!("only arrays and maps have items"),
        }
    }
}

fn id<'h>(object: Object<'_>) -> Json<'h> {
    Json::of_int(object.serial() as i64)
}

pub(super) fn list_of_names<'j>(names: &[Name]) -> Json<'j> {
    names.iter().map(|name| Json::text(name.to_string())).collect()
}
