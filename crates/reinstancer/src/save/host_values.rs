//! The parts of a save that are the host's: its opaque values, the hidden fields of its classes, and the objects that it has
//! named. The host's own code turns the first two into text and back.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bpvm_bytecode::{FieldPath, Name, Origin};
use bpvm_object::{
    ClassId, Heap, Migration, NativeClass, Natives, Object, ParkedKey, ParkedValue, Root, Value, catch_panic,
};
use bpvm_vm::World;

use super::decode::Decoder;
use super::encode::Encoder;
use super::json::Json;
use super::parsed::{Save, check_sum};
use super::tasks::SavedTasks;
use super::{Result, SaveError, Within, damaged, whereabouts};

const OPAQUE: &str = "opaque";
const HIDDEN: &str = "hidden";
const NAMED: &str = "named";

/// An opaque value in a save.
pub struct SavedOpaque<'s> {
    pub id: i64,
    /// The name of its type.
    pub class: &'s str,
    pub text: &'s str,
}

impl Save {
    /// A host may act on these, so a damaged save gives none. They are in the order in which they were made, so that values
    /// which are made again in that order are saved as they were.
    pub fn opaque_values(&self) -> Result<Vec<SavedOpaque<'_>>> {
        let records = self.document.root().get_or_default(OPAQUE, Json::list)?;
        if records.len() > 0 {
            check_sum(&self.document)?;
        }
        let value = |record| {
            let id = Json::get(record, "id", |id| {
                id.int().ok().filter(|&id| id < 0).ok_or_else(|| id.unexpected("a negative id"))
            })?;
            Ok(SavedOpaque { id, class: record.get("class", Json::str)?, text: record.get("value", Json::str)? })
        };
        let mut values = records.map(value).collect::<Result<Vec<_>>>().within("`opaque`")?;
        values.sort_unstable_by_key(|value| Reverse(value.id));
        match values.windows(2).find(|pair| pair[0].id == pair[1].id) {
            Some(pair) => Err(damaged(format_args!("two opaque values have the id {}", pair[0].id))),
            None => Ok(values),
        }
    }
}

impl<'h> Encoder<'_, 'h> {
    pub(super) fn opaque_values(&mut self, objects: &[Object<'h>], tasks: &mut SavedTasks<'h>) -> Result<()> {
        self.out.optional_key(OPAQUE)?;
        self.list(objects, |this, &object| {
            let class = object.class().name();
            let text = match this.natives.classes[class].encode_opaque.zip(object.opaque()) {
                Some((encode, value)) => guarded(|| encode(value)),
                None => Err(format!("the host cannot save a `{class}`, so mark what holds it `@transient`")),
            };
            let unsaveable =
                |cause| SaveError::Unsaveable { place: whereabouts::of(object, this.reached, tasks), cause };
            let text = text.map_err(unsaveable)?;
            this.out.begin_record()?;
            this.out.entry("id", object)?;
            this.out.entry("class", class)?;
            this.out.entry("value", text.as_str())?;
            this.out.end()
        })
    }

    pub(super) fn hidden_fields(&mut self, object: Object<'h>) -> Result<()> {
        if !self.has_hidden_fields {
            return Ok(());
        }
        self.out.optional_key(HIDDEN)?;
        self.out.begin_record()?;
        for (name, class) in with_hidden_fields(self.heap, self.natives, object.class().id) {
            let part = object.native_value(class.ty()).expect("an object has the part of each native ancestor");
            for field in &class.hidden {
                let place = || format!("`{}#{}.{}`", object.class().name(), object.serial(), field.name);
                let text = guarded(|| (field.encode)(part))
                    .map_err(|cause| SaveError::Unsaveable { place: place(), cause })?;
                self.out.key(&key(name, &field.name))?;
                self.out.put(text.as_str())?;
            }
        }
        self.out.end()
    }

    pub(super) fn named_objects(&mut self, world: &World) -> Result<()> {
        self.out.optional_key(NAMED)?;
        self.out.begin_record()?;
        for (name, object) in &world.named {
            if let Some(object) = self.heap.reference(object).object().filter(|object| !object.is_destroyed()) {
                self.out.key(name)?;
                self.out.put(object)?;
            }
        }
        self.out.end()
    }
}

impl Decoder<'_, '_> {
    pub(super) fn named_objects(&self, document: Json<'_>) -> Result<BTreeMap<String, Root>> {
        let named = |(name, id): (&str, Json<'_>)| Ok((name.into(), self.heap.root(&Value::Object(self.object(id)?))?));
        document.get_or_default(NAMED, |names| names.record()?.map(named).collect())
    }
}

/// An object of the new world, with its class's defaults and the hidden fields of its record.
pub(super) fn create_object<'h>(
    migration: &Migration<'h>,
    natives: &Natives,
    (class, id): (ClassId, u64),
    record: Json<'_>,
) -> Result<Object<'h>> {
    let Some(saved) = record.find(HIDDEN) else { return Ok(migration.create(class, id)?) };
    let classes = Vec::from_iter(with_hidden_fields(migration.heap(), natives, class));
    migration.create_with_parts(class, id, classes.iter().map(|(_, class)| class.ty()), |ty, part| {
        for (name, class) in classes.iter().filter(|(_, class)| class.ty() == ty) {
            for field in &class.hidden {
                let Some(text) = saved.find(&key(name, &field.name)).map(Json::str).transpose()? else { continue };
                let unreadable = |cause| SaveError::Unreadable { field: key(name, &field.name), cause };
                guarded(|| (field.decode)(part, text)).map_err(unreadable)?;
            }
        }
        Ok(())
    })
}

/// The hidden fields of a record that its object no longer has, as text.
pub(super) fn lost_fields<'h>(
    heap: &'h Heap,
    natives: &Natives,
    class: ClassId,
    record: Json<'_>,
) -> Result<Vec<ParkedValue<'h>>> {
    let mut lost = Vec::new();
    for (saved, text) in record.get_or_default(HIDDEN, Json::record)? {
        let has_it = |(name, class): (&Name, &NativeClass)| class.hidden.iter().any(|it| key(name, &it.name) == saved);
        if !with_hidden_fields(heap, natives, class).any(has_it) {
            if !saved.contains('.') || saved.split('.').any(str::is_empty) {
                return Err(damaged(format_args!("`{saved}` is not the name of a hidden field")));
            }
            let value = ParkedValue::new(ParkedKey::Member(FieldPath::parse(saved)), heap.string(text.str()?)?);
            lost.push(ParkedValue { is_from_save: true, ..value });
        }
    }
    Ok(lost)
}

/// The native classes of a chain that have hidden fields to save.
fn with_hidden_fields<'a>(
    heap: &'a Heap,
    natives: &'a Natives,
    class: ClassId,
) -> impl Iterator<Item = (&'a Name, &'a NativeClass)> {
    let chain = heap.schema().chain(class).filter(|class| class.def.symbol.origin == Origin::Native);
    chain.filter_map(|class| natives.classes.get_key_value(class.name())).filter(|(_, class)| !class.hidden.is_empty())
}

fn key(class: &str, field: &str) -> String {
    format!("{class}.{field}")
}

fn guarded<T>(code: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch_panic(code).unwrap_or_else(|message| Err(format!("native code panicked: {message}")))
}
