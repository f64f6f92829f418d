//! The parts of a save that are the host's: its opaque values, the hidden fields of its classes, and the objects that it has
//! named. The host's own code turns the first two into text and back.
//!
//! The text of a hidden field is saved in pieces, with an id in the place of each opaque value. A restore puts there the text of
//! whatever the host has made of that value.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use bpvm_bytecode::{Origin, Type};
use bpvm_object::{
    Array, ClassId, Heap, Migration, NativeType, Natives, Object, ParkedKey, ParkedValue, Piece, Root, SavedField,
    Value, guarded,
};
use bpvm_vm::World;

use super::decode::{Decoded, Decoder};
use super::encode::Encoder;
use super::json::Json;
use super::opaque_texts::OpaqueTexts;
use super::parsed::{Save, check_sum};
use super::reach::Reached;
use super::tasks::SavedTasks;
use super::{Result, SaveError, Within, damaged, whereabouts};
use crate::report::{Effect, Tally};

const OPAQUE: &str = "opaque";
const HIDDEN: &str = "hidden";
const PARKED_HIDDEN: &str = "parked_hidden";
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

/// Begins the table of opaque values with those that scripts hold.
pub(super) fn opaque_texts<'h>(
    natives: &Natives,
    reached: &Reached<'h>,
    tasks: &mut SavedTasks<'h>,
) -> Result<OpaqueTexts> {
    let mut texts = OpaqueTexts::default();
    for &object in reached.objects.iter().filter(|object| object.is_opaque()) {
        let unsaveable = |cause| SaveError::Unsaveable { place: whereabouts::of(object, reached, tasks), cause };
        let text = opaque_text(natives, object).map_err(unsaveable)?;
        texts.add(object.serial() as i64, (object.class().name().clone(), text));
    }
    Ok(texts)
}

impl<'h> Encoder<'_, 'h> {
    pub(super) fn opaque_values(&mut self) -> Result<()> {
        self.out.optional_key(OPAQUE)?;
        self.out.list(&self.opaque.records, |out, (id, (class, text))| {
            out.begin_record()?;
            out.entry("id", *id)?;
            out.entry("class", class)?;
            out.entry("value", text.as_str())?;
            out.end()
        })
    }

    pub(super) fn hidden_fields(&mut self, object: Object<'h>) -> Result<()> {
        let natives = self.natives;
        if natives.saved_fields.is_empty() {
            return Ok(());
        }
        self.out.optional_key(HIDDEN)?;
        self.out.begin_record()?;
        for (key, ty, field) in saved_fields(self.heap, natives, object.class().id) {
            let part = object.native_value(ty).expect("an object has the part of each native ancestor");
            let place = || format!("`{}#{}.{}`", object.class().name(), object.serial(), field.name);
            let unsaveable = |cause| SaveError::Unsaveable { place: place(), cause };
            let pieces = guarded(|| (field.encode)(part, &natives.opaque_types)).flatten().map_err(unsaveable)?;
            let mut classes = pieces.iter().filter_map(|piece| piece.opaque_class.as_ref());
            if let Some(class) = classes.find(|&class| natives.classes[class].encode_opaque.is_none()) {
                return Err(unsaveable(format!("it holds a `{class}`, which the host cannot save")));
            }
            self.out.key(&key)?;
            self.pieces(pieces)?;
        }
        self.out.end()
    }

    fn pieces(&mut self, pieces: Vec<Piece>) -> Result<()> {
        if let [Piece { text, opaque_class: None }] = &pieces[..] {
            return self.out.put(text.as_str());
        }
        self.list(pieces, |this, Piece { text, opaque_class }| match opaque_class {
            Some(class) => this.out.put(this.opaque.id_of((class, text))),
            None => this.out.put(text.as_str()),
        })
    }

    /// Those of an object's parked values that are hidden fields.
    pub(super) fn parked_hidden_fields(&mut self, parked: &[ParkedValue<'h>]) -> Result<()> {
        if parked.is_empty() {
            return Ok(());
        }
        self.out.optional_key(PARKED_HIDDEN)?;
        self.out.begin_record()?;
        for parked in parked {
            let (ParkedKey::HiddenField(key), Value::Array(pieces)) = (&parked.key, &parked.value) else { continue };
            self.out.key(key)?;
            self.out.list(pieces.iter(), |out, piece| match piece {
                Value::String(text) => out.put(text.as_str()),
                Value::Object(opaque) => out.put(opaque),
                _ => unreachable!("only a restore fills this array, and no script can reach it"),
            })?;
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

/// An object of the new world, with its class's defaults and the hidden fields of its record. It also gives the fields that it
/// has no place for, to be parked.
pub(super) fn create_object<'h>(
    migration: &Migration<'h>,
    natives: &Natives,
    (class, id): (ClassId, u64),
    record: Json<'_>,
    (decoded, tally): (&Decoded<'h>, &mut Tally),
) -> Result<(Object<'h>, Vec<ParkedValue<'h>>)> {
    if record.find(HIDDEN).is_none() && record.find(PARKED_HIDDEN).is_none() {
        return Ok((migration.create(class, id)?, Vec::new()));
    }
    let mut saved: BTreeMap<_, _> = record.get_or_default(HIDDEN, Json::record)?.collect();
    let mut parked: BTreeMap<_, _> = record.get_or_default(PARKED_HIDDEN, Json::record)?.collect();
    let mut report = |key: &str, effect| {
        let subject = tally.subject(key);
        tally.add(subject, effect, 1);
    };
    let fields = saved_fields(migration.heap(), natives, class);
    let mut parts = Vec::from_iter(fields.iter().map(|&(_, ty, _)| ty));
    parts.dedup();
    let object = migration.create_with_parts(class, id, parts.into_iter(), |ty, part| -> Result<()> {
        for (key, _, field) in fields.iter().filter(|(_, owner, _)| *owner == ty) {
            let mut read = |json| {
                let pieces = saved_pieces(json, decoded)?;
                Ok::<_, SaveError>(join(natives, &pieces).and_then(|text| guarded(|| (field.decode)(part, &text))?))
            };
            if let Some(json) = saved.remove(key.as_str()) {
                read(json)?.map_err(|cause| SaveError::Unreadable { field: key.clone(), cause })?;
            } else if let Some(&json) = parked.get(key.as_str())
                // A field that has come back with another type leaves its value parked, as a property does.
                && read(json)?.is_ok()
            {
                parked.remove(key.as_str());
                report(key, Effect::Restored);
            }
        }
        Ok(())
    })?;
    for (key, json) in saved {
        report(key, Effect::Parked);
        parked.insert(key, json);
    }
    let parked =
        parked.into_iter().map(|(key, json)| parked_field(migration.heap(), key, saved_pieces(json, decoded)?));
    Ok((object, parked.collect::<Result<_>>()?))
}

/// A part of the text of a hidden field in a save.
enum SavedPiece<'s, 'h> {
    Text(&'s str),
    /// What the host has made of an opaque value.
    Opaque(Object<'h>),
}

fn saved_pieces<'s, 'h>(field: Json<'s>, decoded: &Decoded<'h>) -> Result<Vec<SavedPiece<'s, 'h>>> {
    let piece = |json| match json {
        Json::Text(text) => Ok(SavedPiece::Text(text)),
        Json::Int(id @ ..0) if let Some(&opaque) = decoded.objects.get(&id) => Ok(SavedPiece::Opaque(opaque)),
        _ => Err(json.unexpected("text, or the id of an opaque value")),
    };
    match field {
        Json::List(pieces) => pieces.map(piece).collect(),
        _ => Ok(vec![SavedPiece::Text(field.str()?)]),
    }
}

fn join(natives: &Natives, pieces: &[SavedPiece<'_, '_>]) -> Result<String, String> {
    let texts = pieces.iter().map(|piece| match *piece {
        SavedPiece::Text(text) => Ok(Cow::from(text)),
        SavedPiece::Opaque(object) => opaque_text(natives, object).map(Cow::from),
    });
    texts.collect()
}

/// The opaque values stay values, so that each restore maps them for as long as the field is parked.
fn parked_field<'h>(heap: &'h Heap, key: &str, pieces: Vec<SavedPiece<'_, 'h>>) -> Result<ParkedValue<'h>> {
    if !key.contains('.') || key.split('.').any(str::is_empty) {
        return Err(damaged(format_args!("`{key}` is not the name of a hidden field")));
    }
    let ty = heap.typing().find_type(&Type::array(Type::Any)).expect("the machine has this type for its tasks");
    let array = Array::new(heap, ty, 0)?;
    for piece in pieces {
        array.push(&match piece {
            SavedPiece::Text(text) => heap.string(text)?,
            SavedPiece::Opaque(object) => Value::Object(object),
        })?;
    }
    Ok(ParkedValue::new(ParkedKey::HiddenField(key.into()), Value::Array(array)))
}

fn opaque_text(natives: &Natives, object: Object<'_>) -> Result<String, String> {
    let class = object.class().name();
    match natives.classes[class].encode_opaque.zip(object.opaque()) {
        Some((encode, value)) => guarded(|| encode(value))?,
        None => Err(format!("the host cannot save a `{class}`, so mark what holds it `@transient`")),
    }
}

/// The hidden fields that are saved in a chain of classes, each with its key in a save and the Rust type that has it.
fn saved_fields<'a>(heap: &Heap, natives: &'a Natives, class: ClassId) -> Vec<(String, NativeType, &'a SavedField)> {
    let mut fields = Vec::new();
    for class in heap.schema().chain(class).filter(|class| class.def.symbol.origin == Origin::Native) {
        let name = class.name();
        for field in natives.saved_fields.get(name).into_iter().flatten() {
            fields.push((format!("{name}.{}", field.name), natives.classes[name].ty(), field));
        }
    }
    fields
}
