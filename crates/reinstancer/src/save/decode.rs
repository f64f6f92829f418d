//! Reads a save's values into the save's own types. It checks that each has the right shape. Whether a reference fits
//! its place is left to the conversions, which every one of these values goes through next.

#![deny(clippy::wildcard_enum_match_arm)]

use bpvm_bytecode::Origin;
use bpvm_object::{Container, FunctionValue, Heap, Kind, Map, Migration, Object, ParkedFields, TypeId, Typing, Value};
use hashbrown::HashMap;

use super::json::{Json, List};
use super::schema::SavedSchema;
use super::{PARKED_FIELDS, Result, VARIANT, Within, damaged};
use crate::stack::recurse;

/// It is made for each piece of work, since the conversions in between need the migration mutably.
pub struct Decoder<'d, 'h> {
    pub(super) heap: &'h Heap,
    /// It is [loose](Migration::loose_typing).
    pub(super) typing: Typing<'h>,
    pub(super) migration: &'d Migration<'h>,
    schema: &'d SavedSchema<'d>,
    pub(super) decoded: &'d mut Decoded<'h>,
}

/// What has been read so far, for later values to refer to.
#[derive(Default)]
pub struct Decoded<'h> {
    pub objects: HashMap<i64, Object<'h>>,
    pub table: Vec<Value<'h>>,
    /// They have nothing in them until they are converted.
    pub closures: Vec<FunctionValue<'h>>,
    boxes: Vec<Boxed<'h>>,
    strings: Vec<Value<'h>>,
    /// By enum, for those that have been met: the position of each variant.
    variants: HashMap<TypeId, HashMap<&'h str, u32>>,
    /// Every array and map that has been built, in the table or not.
    pub containers: Vec<Value<'h>>,
}

/// An entry in the table of boxes.
#[derive(Clone)]
enum Boxed<'h> {
    Value(Value<'h>),
    Parked(ParkedFields<'h>),
}

impl<'d, 'h> Decoder<'d, 'h> {
    pub fn new(migration: &'d Migration<'h>, schema: &'d SavedSchema<'d>, decoded: &'d mut Decoded<'h>) -> Self {
        Self { heap: migration.heap(), typing: migration.loose_typing(), migration, schema, decoded }
    }

    /// Builds the tables of strings, closures, containers and boxes, once the objects exist.
    pub fn tables(&mut self, document: Json<'_>) -> Result<()> {
        for (id, text) in document.get_or_default("strings", Json::list)?.enumerate() {
            self.decoded.strings.push(self.heap.string(text.str().within(format_args!("string {id}"))?)?);
        }
        for (id, record) in document.get_or_default("closures", Json::list)?.enumerate() {
            let closure =
                self.own_type(record).and_then(|ty| self.blank_closure(ty)).within(format_args!("closure {id}"))?;
            self.decoded.closures.push(closure);
        }
        let records = document.get("containers", Json::list)?;
        for (id, record) in records.enumerate() {
            let container =
                self.own_type(record).and_then(|ty| self.empty(ty, 0)).within(format_args!("container {id}"))?;
            self.decoded.table.push(container);
        }
        for (id, record) in document.get("boxes", Json::list)?.enumerate() {
            let boxed = self.boxed(record).within(format_args!("box {id}"))?;
            self.decoded.boxes.push(boxed);
        }
        for (id, (container, record)) in self.decoded.table.clone().iter().zip(records).enumerate() {
            self.fill_with_parked(container, record).within(format_args!("container {id}"))?;
            if record.get_or_default("read_only", Json::bool)? {
                container.as_container().expect("the table has only arrays and maps").make_read_only();
            }
        }
        Ok(())
    }

    fn boxed(&mut self, record: Json<'_>) -> Result<Boxed<'h>> {
        if record.find("parked").is_none() {
            return self.value(record, TypeId::ANY).map(Boxed::Value);
        }
        Ok(Boxed::Parked(ParkedFields::new(self.heap, self.parked_values(record)?)?))
    }

    /// A value in a place of type `ty`.
    pub fn value(&mut self, json: Json<'_>, ty: TypeId) -> Result<Value<'h>> {
        let (heap, typing, info) = (self.heap, self.typing, self.heap.type_info(ty));
        Ok(match (&info.kind, json) {
            (_, Json::Null) if typing.fits(&Value::None, ty) => Value::None,
            (Kind::Bool, _) => Value::Bool(json.bool()?),
            (Kind::Int, _) => Value::Int(json.int()?),
            (Kind::Float, _) => Value::Float(json.float()?),
            (Kind::String, Json::Int(_)) if !self.decoded.strings.is_empty() => {
                listed(&self.decoded.strings, json).ok_or_else(|| json.unexpected("a string, or the number of one"))?
            }
            (Kind::String, _) => heap.string(json.str()?)?,
            (Kind::Enum, _) => Value::Variant(ty, self.variant(json, ty)?),
            (Kind::DataEnum, Json::Record(_)) => {
                let variant = json.get(VARIANT, |name| self.variant(name, ty))?;
                recurse(|| self.fields(json, ty, Some(variant)))?
            }
            (Kind::DataEnum, _) => {
                let lacks_fields = |_| Err(json.unexpected("a record with the fields of the variant"));
                Value::DataVariant(typing.variant_from_fn(ty, self.variant(json, ty)?, lacks_fields)?)
            }
            (&Kind::Optional(value), _) => self.value(json, value)?,
            (Kind::Object(_) | Kind::Interface(_), _) => Value::Object(self.object(json)?),
            (Kind::Class(_), _) => Value::Class(self.schema.classes[self.schema.class(json)?].id),
            (Kind::Struct, _) => recurse(|| self.fields(json, ty, None))?,
            (Kind::Any, _) => recurse(|| self.held(json))?,
            (Kind::Function(..), _) => Value::Function(self.function(json, ty)?),
            (Kind::Array(_) | Kind::Map(..), Json::List(items)) => {
                let container = self.empty(ty, items.len())?;
                recurse(|| self.fill(&container, items))?;
                container
            }
            (Kind::Array(_) | Kind::Map(..), _) => {
                let container = listed(&self.decoded.table, json).filter(|container| typing.fits(container, ty));
                container.ok_or_else(|| json.unexpected(&format!("a `{}`", typing.describe(ty))))?
            }
        })
    }

    pub fn object(&self, id: Json<'_>) -> Result<Object<'h>> {
        let found = id.int().ok().and_then(|id| self.decoded.objects.get(&id).copied());
        found.ok_or_else(|| id.unexpected("the id of a saved object"))
    }

    /// The position of the variant that has a name.
    fn variant(&mut self, name: Json<'_>, ty: TypeId) -> Result<u32> {
        let def = self.heap.type_info(ty).enumeration();
        let by_name = || def.variants.iter().map(|variant| &*variant.name).zip(0..).collect();
        let position = self.decoded.variants.entry(ty).or_insert_with(by_name).get(name.str()?);
        position.copied().ok_or_else(|| name.unexpected(&format!("a variant of `{}`", def.symbol)))
    }

    fn function(&mut self, json: Json<'_>, ty: TypeId) -> Result<FunctionValue<'h>> {
        if let Some(id) = json.find("closure") {
            return listed(&self.decoded.closures, id).ok_or_else(|| id.unexpected("the number of a closure"));
        }
        if let Some(started) = json.find("starts") {
            let held = self.value(started, TypeId::ANY)?;
            let starter =
                if let Value::Function(it) = held { FunctionValue::starter(self.heap, ty, it)? } else { None };
            return starter.ok_or_else(|| started.unexpected("an `async` function that takes the event's arguments"));
        }
        let selector = json.get("$function", |name| Ok(self.schema.functions[name.str()?]))?;
        let receiver = json.get_or_default("object", |id| self.object(id).map(Some))?;
        let origin = if json.get_or_default("host", Json::bool)? { Origin::Native } else { Origin::Script };
        Ok(self.migration.function(ty, receiver, origin, selector)?)
    }

    fn blank_closure(&self, ty: TypeId) -> Result<FunctionValue<'h>> {
        if !matches!(self.heap.type_info(ty).kind, Kind::Function(..)) {
            return Err(damaged(format_args!("`{}` is not the type of a function", self.typing.describe(ty))));
        }
        Ok(self.migration.blank_closure(ty, self.schema.no_function)?)
    }

    fn held(&mut self, json: Json<'_>) -> Result<Value<'h>> {
        if let Some(id) = json.find("object") {
            return self.object(id).map(Value::Object);
        }
        if let Some(id) = json.find("box") {
            let Some(Boxed::Value(value)) = listed(&self.decoded.boxes, id) else {
                return Err(id.unexpected("the number of an earlier box"));
            };
            return Ok(value);
        }
        let ty = self.own_type(json)?;
        self.value(json.get("value", Ok)?, ty)
    }

    /// A struct, or the variant at a position.
    fn fields(&mut self, json: Json<'_>, ty: TypeId, variant: Option<u32>) -> Result<Value<'h>> {
        let (typing, info) = (self.typing, self.heap.type_info(ty));
        let structure = variant.map_or_else(|| info.structure(), |variant| &info.variants()[variant as usize]);
        let fields = structure.own_properties();
        let parked = match structure.parked_word().and_then(|_| json.find(PARKED_FIELDS)) {
            Some(id) => match listed(&self.decoded.boxes, id) {
                Some(Boxed::Parked(parked)) => Some(parked),
                _ => return Err(id.unexpected("the number of an earlier box of parked fields")),
            },
            None => None,
        };
        let given = if ty.is_vector() {
            json.list()?.len()
        } else {
            json.record()?.len() - parked.iter().len() - variant.iter().len()
        };
        if given != fields.len() {
            return Err(damaged(format_args!("a `{}` has {} fields, not {given}", structure.symbol, fields.len())));
        }
        if let Json::List(mut axes) = json {
            let axis = |_| axes.next().expect("they have been counted").float().map(Value::Float);
            return typing.struct_from_fn(ty, axis).map(Value::Struct);
        }
        // A tool may have put the keys in another order.
        let mut entries = json.record()?.skip(variant.iter().len());
        let mut by_name: Option<HashMap<&str, Json<'_>>> = None;
        let field = |position: usize| {
            let (name, ty) = (&*fields[position].def.name, fields[position].ty);
            let given = match entries.next() {
                Some((key, given)) if key == name => Some(given),
                _ => by_name.get_or_insert_with(|| json.record().unwrap_or_default().collect()).get(name).copied(),
            };
            let given = given.ok_or_else(|| damaged(format_args!("`{name}` is missing")))?;
            self.value(given, ty).within(format_args!("`{name}`"))
        };
        let mut value = match variant {
            Some(variant) => typing.variant_from_fn(ty, variant, field)?,
            None => typing.struct_from_fn(ty, field)?,
        };
        value.set_parked(parked);
        Ok(value.into_value())
    }

    fn own_type(&self, record: Json<'_>) -> Result<TypeId> {
        record.get("$type", |spelling| Ok(self.schema.types[spelling.str()?]))
    }

    fn empty(&mut self, ty: TypeId, capacity: usize) -> Result<Value<'h>> {
        let Some(container) = Container::new(self.heap, ty, capacity)?.map(Container::value) else {
            return Err(damaged(format_args!("`{}` is not an array or a map", self.typing.describe(ty))));
        };
        self.decoded.containers.push(container.clone());
        Ok(container)
    }

    pub(super) fn fill(&mut self, container: &Value<'h>, items: List<'_>) -> Result<()> {
        let typing = self.typing;
        for item in items {
            match container.as_container().expect("only arrays and maps have items") {
                Container::Array(array) => typing.push(array, &self.value(item, array.element_type())?)?,
                Container::Map(map) => {
                    let (key, value) = self.entry(map, item)?;
                    typing.insert(map, &key, &value)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn entry(&mut self, map: Map<'h>, item: Json<'_>) -> Result<(Value<'h>, Value<'h>)> {
        let (key_type, value_type) = map.entry_types();
        let mut parts = item.list().unwrap_or_default();
        match [parts.next(), parts.next(), parts.next()] {
            [Some(key), Some(value), None] => Ok((self.value(key, key_type)?, self.value(value, value_type)?)),
            _ => Err(item.unexpected("a key and a value")),
        }
    }
}

fn listed<T: Clone>(table: &[T], id: Json<'_>) -> Option<T> {
    table.get(usize::try_from(id.int().ok()?).ok()?).cloned()
}
