//! The parts of a save that hold parked values: those of an object, those inside a struct, and those in a container.

use bpvm_bytecode::FieldPath;
use bpvm_object::{Container, Conversion, Map, MapSlot, Original, ParkedKey, ParkedValue, PlaceState, TypeId, Value};
use hashbrown::HashMap;

use super::decode::Decoder;
use super::encode::Encoder;
use super::json::{Json, List, kind_for, names, path, paths, word_for};
use super::{Result, Within, damaged};
use crate::convert::OldMember;

const HOLDS_STAND_IN: &str = "holds stand-in";
const REASSIGNED: &str = "reassigned";
const CONVERSIONS: [(Conversion, &str); 3] =
    [(Conversion::Retyped, "retyped"), (Conversion::OutOfAny, "out of any"), (Conversion::LostClass, "lost class")];

/// What is parked in one slot of an array or a map.
#[derive(Default)]
struct Item<'h> {
    key: Option<Value<'h>>,
    value: Option<Value<'h>>,
    /// Whether it is an entry that nothing stands in for.
    is_whole: bool,
}

impl<'h> Encoder<'_, 'h> {
    pub(super) fn parked_value(&mut self, parked: &ParkedValue<'h>) -> Result<()> {
        let path = FieldPath::from(parked.key.path());
        let pins: Vec<FieldPath> = parked.pins.iter().map(|rest| path.join(rest)).collect();
        self.out.begin_record()?;
        if path.is_empty() {
            self.out.entry("name", &parked.key.spell())?
        } else {
            self.out.entry("name", &path)?
        }
        self.out.optional_entry("was", &parked.was[..])?;
        self.out.optional_key("value")?;
        self.any(&parked.value)?;
        self.out.optional_entry("pins", &pins[..])?;
        self.out.optional_entry("from_save", parked.is_from_save)?;
        match &parked.place {
            PlaceState::Removed => {}
            PlaceState::StandIn(value) => {
                self.out.entry("place", HOLDS_STAND_IN)?;
                self.out.optional_key("stand_in")?;
                self.any(value)?;
            }
            PlaceState::Reassigned => self.out.entry("place", REASSIGNED)?,
        }
        self.entry_if_some("default", &parked.default)?;
        self.entry_if_some("earlier_stand_in", &parked.earlier_stand_in)?;
        self.out.end()
    }

    /// The entries of a container's record that say what is parked in it.
    pub(super) fn parked_items(&mut self, container: Container<'h>) -> Result<()> {
        self.out.optional_key("parked")?;
        self.out.begin_list()?;
        match container {
            Container::Array(array) if array.has_parked() => {
                for at in 0..array.len() {
                    self.parked_item(at, Item { key: None, value: array.parked_at(at), is_whole: false })?;
                }
            }
            Container::Map(map) if map.has_parked() => {
                for (at, slot) in map.slots().enumerate() {
                    let item = match slot {
                        MapSlot::Live { parked_key, parked, .. } => {
                            Item { key: parked_key, value: parked, is_whole: false }
                        }
                        MapSlot::Parked { key, value } => Item { key: Some(key), value: Some(value), is_whole: true },
                    };
                    self.parked_item(at, item)?;
                }
            }
            Container::Array(_) | Container::Map(_) => {}
        }
        self.out.end()?;
        if let Some(Original { container, conversion }) = container.value().original() {
            self.out.key("original")?;
            self.any(&container)?;
            self.out.entry("conversion", word_for(&CONVERSIONS, conversion))?;
        }
        Ok(())
    }

    fn parked_item(&mut self, at: usize, item: Item<'h>) -> Result<()> {
        if item.key.is_none() && item.value.is_none() {
            return Ok(());
        }
        self.out.begin_record()?;
        self.out.entry("at", at)?;
        self.entry_if_some("key", &item.key)?;
        self.entry_if_some("value", &item.value)?;
        self.out.optional_entry("whole", item.is_whole)?;
        self.out.end()
    }

    /// For a key whose `none` is not the same as nothing at all.
    fn entry_if_some(&mut self, key: &str, value: &Option<Value<'h>>) -> Result<()> {
        let Some(value) = value else { return Ok(()) };
        self.out.key(key)?;
        self.any(value)
    }
}

impl<'h> Decoder<'_, 'h> {
    /// The values that a record has under `parked`.
    pub(super) fn parked_values(&mut self, record: Json<'_>) -> Result<Vec<ParkedValue<'h>>> {
        let mut values = Vec::new();
        for json in record.get_or_default("parked", Json::list)? {
            let key = json
                .get("name", |name| name.str().map(ParkedKey::parse).or_else(|_| path(name).map(ParkedKey::Member)))?;
            values.push(self.parked_value(key.clone(), json).within(format_args!("parked `{}`", key.spell()))?);
        }
        Ok(values)
    }

    fn parked_value(&mut self, key: ParkedKey, json: Json<'_>) -> Result<ParkedValue<'h>> {
        let mut any = |key| json.find(key).map(|value| self.value(value, TypeId::ANY)).transpose();
        let place = match json.get_or_default("place", |word| word.str().map(Some))? {
            None => PlaceState::Removed,
            Some(HOLDS_STAND_IN) => PlaceState::StandIn(any("stand_in")?.unwrap_or(Value::None)),
            Some(REASSIGNED) => PlaceState::Reassigned,
            Some(_) => {
                return Err(damaged(format_args!("`place` is neither \"{HOLDS_STAND_IN}\" nor \"{REASSIGNED}\"")));
            }
        };
        let pins = json.get_or_default("pins", paths)?;
        let own_pin = |pin: &FieldPath| pin.strip_prefix(key.path()).map(FieldPath::from);
        Ok(ParkedValue {
            was: json.get_or_default("was", names)?,
            pins: pins.iter().filter_map(own_pin).collect(),
            value: any("value")?.unwrap_or(Value::None),
            default: any("default")?,
            is_from_save: json.get_or_default("from_save", Json::bool)?,
            earlier_stand_in: any("earlier_stand_in")?,
            place,
            key,
        })
    }

    /// Fills an array or map of the table, and parks in it what its record says.
    pub(super) fn fill_with_parked(&mut self, container: &Value<'h>, record: Json<'_>) -> Result<()> {
        let mut parked = HashMap::new();
        for item in record.get_or_default("parked", Json::list)? {
            let mut any = |name| item.find(name).map(|json| self.value(json, TypeId::ANY)).transpose();
            let (key, value, is_whole) = (any("key")?, any("value")?, item.get_or_default("whole", Json::bool)?);
            if parked.insert(item.get("at", Json::int)?, Item { key, value, is_whole }).is_some() {
                return Err(damaged("two values are parked at one position"));
            }
        }
        let items = record.get_or_default("items", Json::list)?;
        match *container {
            Value::Map(map) if !parked.is_empty() => self.fill_slots(map, items, &mut parked)?,
            _ => self.fill(container, items)?,
        }
        for (at, Item { key, value, .. }) in parked {
            match (container, usize::try_from(at), key, value) {
                (Value::Array(array), Ok(at), None, Some(value)) if at < array.len() => array.park_at(at, &value)?,
                _ => return Err(damaged(format_args!("it has no place for what is parked at {at}"))),
            }
        }
        if let Some(original) = record.find("original") {
            let conversion = record.get("conversion", |word| kind_for(&CONVERSIONS, word, "a kind of conversion"))?;
            match (container, self.value(original, TypeId::ANY)?) {
                (Value::Array(_), original @ Value::Array(_)) | (Value::Map(_), original @ Value::Map(_)) => {
                    container.set_original(&Original { container: original, conversion });
                }
                _ => return Err(damaged("its original is not a container of its kind")),
            }
        }
        Ok(())
    }

    /// Fills a map with its live and its parked entries, in order. It takes from `parked` what it uses.
    fn fill_slots(&mut self, map: Map<'h>, mut items: List<'_>, parked: &mut HashMap<i64, Item<'h>>) -> Result<()> {
        for at in 0.. {
            let slot = match parked.remove(&at) {
                Some(Item { key: Some(key), value: Some(value), is_whole: true }) => MapSlot::Parked { key, value },
                behind => {
                    let Some(item) = items.next() else {
                        parked.extend(behind.map(|behind| (at, behind)));
                        break;
                    };
                    let (key, value) = self.entry(map, item)?;
                    let behind = behind.unwrap_or_default();
                    MapSlot::Live { key, value, parked_key: behind.key, parked: behind.value }
                }
            };
            self.typing.push_slot(map, &slot)?;
        }
        Ok(())
    }
}

/// Version 1 does not say what has become of a parked value's place, so that is read off the object's saved properties. A
/// stand-in was the place's default, or for a reference `none` or an ancestor.
pub(super) fn infer_place<'h>(parked: &mut ParkedValue<'h>, former: &[OldMember<'h>], values: &[Value<'h>]) {
    let mut names = parked.key.path().iter();
    let first = names.next();
    let Some((property, held)) = former.iter().zip(values).find(|(old, _)| Some(&old.name) == first) else { return };
    let (mut held, mut default) = (held.clone(), property.default.clone().unwrap_or(Value::None));
    for name in names {
        let (Value::Struct(outer), Value::Struct(defaults)) = (&held, &default) else { return };
        let Some((position, other)) = outer.position(name).zip(defaults.position(name)) else { return };
        (held, default) = (outer.get(position), defaults.get(other));
    }
    if property.is_component {
        return;
    }
    let is_reference = matches!(parked.value, Value::Object(_) | Value::Class(_) | Value::Function(_));
    let is_stand_in = is_reference && held.is_none()
        || matches!((&parked.value, &held), (Value::Class(_), Value::Class(_)))
        || held.is_identical(&default) == Ok(true);
    let stand_in = if is_reference { held } else { default };
    parked.place = if is_stand_in { PlaceState::StandIn(stand_in) } else { PlaceState::Reassigned };
}
