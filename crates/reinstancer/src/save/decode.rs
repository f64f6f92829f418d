//! Reads a save's values into the save's own types. It checks that each has the right shape. Whether a reference fits
//! its place is left to the conversions, which every one of these values goes through next.

use bpvm_bytecode::{Name, Origin};
use bpvm_object::{Array, Heap, Kind, Map, Migration, Object, Parked, ParkedValue, StructValue, TypeId, Value};
use hashbrown::HashMap;

use super::json::Json;
use super::schema::SavedSchema;
use super::{Result, damaged};
use crate::recurse;

/// It builds values only inside [`Migration::loosely`].
pub struct Decoder<'s, 'h> {
    heap: &'h Heap,
    schema: &'s SavedSchema<'s>,
    pub objects: HashMap<i64, Object<'h>>,
    table: Vec<Value<'h>>,
    boxes: Vec<Value<'h>>,
    /// Every array and map that has been built, in the table or not.
    pub containers: Vec<Value<'h>>,
}

impl<'s, 'h> Decoder<'s, 'h> {
    pub fn new(heap: &'h Heap, schema: &'s SavedSchema<'s>) -> Self {
        Self { heap, schema, objects: HashMap::new(), table: Vec::new(), boxes: Vec::new(), containers: Vec::new() }
    }

    /// Builds the tables of containers and boxes, once the objects exist.
    pub fn tables(&mut self, migration: &Migration<'h>, document: &Json<'_>) -> Result<()> {
        let records = document.get("containers", Json::list)?;
        for (id, record) in records.iter().enumerate() {
            let container = self.own_type(record).and_then(|ty| self.empty(ty, 0));
            self.table.push(container.map_err(|error| error.within(format_args!("container {id}")))?);
        }
        for (id, record) in document.get("boxes", Json::list)?.iter().enumerate() {
            let value = self.value(migration, record, TypeId::ANY);
            self.boxes.push(value.map_err(|error| error.within(format_args!("box {id}")))?);
        }
        for (id, (container, record)) in self.table.clone().iter().zip(records).enumerate() {
            let filled = record.get_or_default("items", |items| self.fill(migration, container, items.list()?));
            filled.map_err(|error| error.within(format_args!("container {id}")))?;
            if record.get_or_default("read_only", Json::bool)? {
                migration.make_read_only(container);
            }
        }
        Ok(())
    }

    /// The values that are parked with an object.
    pub fn parked(&mut self, migration: &Migration<'h>, record: &Json<'_>) -> Result<Parked<'h>> {
        let mut values = Vec::new();
        for json in record.get_or_default("parked", Json::list)? {
            let name = json.get("name", Json::str)?;
            let value = json.find("value").map_or(Ok(Value::None), |value| self.value(migration, value, TypeId::ANY));
            let value = value.map_err(|error| error.within(format_args!("parked `{name}`")))?;
            let pins = pins(json)?.iter().filter_map(|pin| pin.strip_prefix(name).map(Name::from)).collect();
            values.push(ParkedValue { name: name.into(), pins, value, readable: Value::None });
        }
        Ok(Parked { former_class: None, values })
    }

    /// A value in a place of type `ty`.
    pub fn value(&mut self, migration: &Migration<'h>, json: &Json<'_>, ty: TypeId) -> Result<Value<'h>> {
        let (heap, info) = (self.heap, self.heap.type_info(ty));
        Ok(match (&info.kind, json) {
            (_, Json::Null) if heap.fits(&Value::None, ty) => Value::None,
            (Kind::Bool, _) => Value::Bool(json.bool()?),
            (Kind::Int, _) => Value::Int(json.int()?),
            (Kind::Float, _) => Value::Float(json.float()?),
            (Kind::String, _) => heap.string(json.str()?)?,
            (Kind::Enum, _) => {
                let (def, name) = (info.enumeration(), json.str()?);
                let position = def.variants.iter().position(|variant| &*variant.name == name);
                Value::Variant(
                    ty,
                    position.ok_or_else(|| json.unexpected(&format!("a variant of `{}`", def.symbol)))? as u32,
                )
            }
            (Kind::Object(_) | Kind::Interface(_), _) => Value::Object(self.object(json)?),
            (Kind::Class(_), _) => Value::Class(self.schema.classes[self.schema.class(json)?].id),
            (Kind::Struct, _) => recurse(|| self.fields(migration, json, ty))?,
            (Kind::Any, _) => recurse(|| self.held(migration, json))?,
            (Kind::Function(..), _) => {
                let selector = json.get("$function", |name| Ok(self.schema.functions[name.str()?]))?;
                let receiver = json.get_or_default("object", |id| self.object(id).map(Some))?;
                let origin = if json.get_or_default("host", Json::bool)? { Origin::Native } else { Origin::Script };
                Value::Function(migration.function(ty, receiver, origin, selector)?)
            }
            (Kind::Array(_) | Kind::Map(..), Json::List(items)) => {
                let container = self.empty(ty, items.len())?;
                recurse(|| self.fill(migration, &container, items))?;
                container
            }
            (Kind::Array(_) | Kind::Map(..), _) => {
                let container = listed(&self.table, json).filter(|container| heap.fits(container, ty));
                container.ok_or_else(|| json.unexpected(&format!("a `{}`", heap.describe(ty))))?
            }
        })
    }

    pub fn object(&self, id: &Json<'_>) -> Result<Object<'h>> {
        let found = id.int().ok().and_then(|id| self.objects.get(&id).copied());
        found.ok_or_else(|| id.unexpected("the id of a saved object"))
    }

    fn held(&mut self, migration: &Migration<'h>, json: &Json<'_>) -> Result<Value<'h>> {
        if let Some(id) = json.find("object") {
            return self.object(id).map(Value::Object);
        }
        if let Some(id) = json.find("box") {
            return listed(&self.boxes, id).ok_or_else(|| id.unexpected("the number of an earlier box"));
        }
        let ty = self.own_type(json)?;
        self.value(migration, json.get("value", Ok)?, ty)
    }

    fn fields(&mut self, migration: &Migration<'h>, json: &Json<'_>, ty: TypeId) -> Result<Value<'h>> {
        let mut value = StructValue::zeroed(self.heap, ty);
        let fields = value.structure().own_properties();
        let given = if ty.is_vector() { json.list()?.len() } else { json.record()?.len() };
        if given != fields.len() {
            return Err(damaged(format_args!(
                "a `{}` has {} fields, not {given}",
                value.structure().symbol,
                fields.len()
            )));
        }
        for (position, field) in fields.iter().enumerate() {
            let mut read = |json| self.value(migration, json, field.ty);
            let field = match json {
                Json::List(axes) => read(&axes[position])?,
                Json::Record(entries) if *entries[position].0 == *field.def.name => {
                    read(&entries[position].1).map_err(|error| error.within(format_args!("`{}`", field.def.name)))?
                }
                _ => json.get(&field.def.name, read)?,
            };
            value.set(position, &field)?;
        }
        Ok(Value::Struct(value))
    }

    fn own_type(&self, record: &Json<'_>) -> Result<TypeId> {
        record.get("$type", |spelling| Ok(self.schema.types[spelling.str()?]))
    }

    fn empty(&mut self, ty: TypeId, capacity: usize) -> Result<Value<'h>> {
        let container = match self.heap.type_info(ty).kind {
            Kind::Array(_) => Value::Array(Array::new(self.heap, ty, capacity)?),
            Kind::Map(..) => Value::Map(Map::new(self.heap, ty)?),
            _ => return Err(damaged(format_args!("`{}` is not an array or a map", self.heap.describe(ty)))),
        };
        self.containers.push(container.clone());
        Ok(container)
    }

    fn fill(&mut self, migration: &Migration<'h>, container: &Value<'h>, items: &[Json<'_>]) -> Result<()> {
        for item in items {
            match (container, item) {
                (Value::Array(array), _) => array.push(&self.value(migration, item, array.element_type())?)?,
                (Value::Map(map), Json::List(entry)) if entry.len() == 2 => {
                    let (key, value) = map.entry_types();
                    map.insert(&self.value(migration, &entry[0], key)?, &self.value(migration, &entry[1], value)?)?;
                }
                _ => return Err(item.unexpected("a key and a value")),
            }
        }
        Ok(())
    }
}

pub fn pins(record: &Json<'_>) -> Result<Vec<Name>> {
    record.get_or_default("pins", |pins| pins.list()?.iter().map(|pin| pin.str().map(Name::from)).collect())
}

fn listed<'h>(table: &[Value<'h>], id: &Json<'_>) -> Option<Value<'h>> {
    table.get(usize::try_from(id.int().ok()?).ok()?).cloned()
}
