//! The values that are parked with one object or inside one struct value, while that is migrated.

use bpvm_bytecode::{FieldPath, Name};
use bpvm_object::{Fault, Heap, Identity, Kind, ParkedFields, ParkedKey, ParkedValue, PlaceState, TypeId, Value};

use super::stand_ins::is_in_stand_in;
use super::unclaimed::Unclaimed;
use super::{Converter, Step};
use crate::report::Effect;

#[derive(Default)]
pub(crate) struct Parking<'h> {
    /// From earlier edits. No place has claimed them yet.
    unclaimed: Unclaimed<'h>,
    /// What is going to be parked, in the new program's names.
    settled: Vec<ParkedValue<'h>>,
    /// Whether the result may differ from what it began with.
    pub is_changed: bool,
}

/// A hash key for a list of parked fields. Two lists have the same key only if they are equal.
pub(super) type ListKey = Vec<(ParkedKey, Vec<Name>, Vec<FieldPath>, [bool; 4], Vec<Identity>)>;

impl<'h> Parking<'h> {
    #[inline]
    pub fn new(unclaimed: Vec<ParkedValue<'h>>) -> Self {
        Self { unclaimed: Unclaimed::new(unclaimed), settled: Vec::new(), is_changed: false }
    }

    #[inline]
    pub fn has_unclaimed(&self) -> bool {
        !self.unclaimed.is_empty()
    }

    /// Whether a step has to be taken for the sake of something that is parked, even if it is idle.
    pub fn concerns(&self, step: &Step<'h>) -> bool {
        let is_inside = |parked: &ParkedValue<'h>| {
            step.source.as_ref().is_some_and(|source| is_within(parked, &source.former.name))
        };
        self.unclaimed.find(names_of(step)).any(|(_, parked)| is_inside(parked) || rank(step, parked).is_some())
    }

    /// Takes out the value that belongs in a step's place, of those for which `admits` holds.
    #[inline]
    pub(super) fn claim(&mut self, step: &Step<'h>, admits: impl Fn(&Value<'h>) -> bool) -> Option<ParkedValue<'h>> {
        if !self.has_unclaimed() {
            return None;
        }
        let ranked = self.unclaimed.find(names_of(step)).rev().filter(|(_, parked)| admits(&parked.value));
        let (_, position) = ranked.filter_map(|(at, parked)| Some((rank(step, parked)?, at))).min_by_key(|it| it.0)?;
        self.is_changed = true;
        self.unclaimed.take(position)
    }

    /// Takes out the value that was parked out of a place which is still there, by the old name of that.
    pub(super) fn claim_own(&mut self, name: &Name) -> Option<ParkedValue<'h>> {
        let (position, _) =
            self.unclaimed.find([name]).find(|(_, parked)| is_under(parked, name) && !is_orphan(parked))?;
        self.is_changed = true;
        self.unclaimed.take(position)
    }

    /// Takes out the values that are parked under a path inside a place, each under the rest of its path.
    pub(super) fn take_inside(&mut self, name: &Name) -> Vec<ParkedValue<'h>> {
        let mut inside = self.unclaimed.take_all(name, |parked| is_within(parked, name) && !is_under(parked, name));
        self.is_changed |= !inside.is_empty();
        for parked in &mut inside {
            parked.key = ParkedKey::Member(parked.key.path()[1..].into());
        }
        inside
    }

    /// Parks values of the fields of a place, each under its path.
    pub(super) fn put_inside(&mut self, name: &Name, values: Vec<ParkedValue<'h>>) {
        let path = FieldPath::from(name.clone());
        for parked in values {
            self.keep(ParkedValue { key: ParkedKey::Member(path.join(parked.key.path())), ..parked });
        }
    }

    pub(super) fn keep(&mut self, parked: ParkedValue<'h>) {
        self.is_changed = true;
        self.settled.push(parked);
    }

    /// Drops the earlier value of a removed place of this name, and says whether there was one. A component stays, as it
    /// has to be destroyed with its owner.
    pub(super) fn drop_orphan(&mut self, key: &ParkedKey, is_component: impl Fn(&Value<'h>) -> bool) -> bool {
        let is_earlier = |parked: &ParkedValue<'h>| parked.key == *key && !is_component(&parked.value);
        let Some((position, _)) = self.unclaimed.find(key.path().first()).find(|(_, it)| is_earlier(it)) else {
            return false;
        };
        self.unclaimed.take(position).is_some_and(|earlier| !earlier.is_untouched())
    }

    /// Drops all that is parked out of a place.
    pub fn forget(&mut self, name: &Name) {
        self.is_changed |= self.has_unclaimed();
        self.unclaimed.take_all(name, |parked| is_within(parked, name));
    }
}

impl<'h> Converter<'_, 'h> {
    /// Gives all that is parked once every place has had its turn, brought up to date where nothing is lost by that.
    #[inline]
    pub fn close(&mut self, parking: &mut Parking<'h>) -> Result<Vec<ParkedValue<'h>>, Fault> {
        let mut values = std::mem::take(&mut parking.unclaimed).into_values();
        // A value under a path is left as it is, to be claimed when its struct is next taken field by field.
        for parked in values.iter_mut().filter(|parked| !is_orphan(parked) && parked.key.path().len() <= 1) {
            parked.place = PlaceState::Removed;
            parking.is_changed = true;
        }
        values.append(&mut parking.settled);
        for parked in &mut values {
            let value = self.refreshed(&parked.value)?;
            let default = parked.default.as_ref().map(|default| self.refreshed(default)).transpose()?;
            let is_same_default = default.iter().zip(&parked.default).all(|(new, old)| new.is(old));
            if !(value.is(&parked.value) && is_same_default) {
                if !value.is(&parked.value) {
                    parked.pins = self.translate_pins(parked, &value);
                }
                (parked.value, parked.default, parking.is_changed) = (value, default, true);
            }
        }
        Ok(values)
    }

    /// A parked value's pins, for what it has been converted to. One on a field that has only now been parked is dropped, since it
    /// would make the stand-in pass for a value that somebody has stored.
    pub(super) fn translate_pins(&self, parked: &ParkedValue<'h>, converted: &Value<'h>) -> Vec<FieldPath> {
        let Value::Struct(value) = &parked.value else { return parked.pins.clone() };
        let translate = |old: &FieldPath| {
            let new = self.translate_path(value.ty(), old).unwrap_or_else(|| old.clone());
            (is_in_stand_in(&parked.value, old) || !is_in_stand_in(converted, &new)).then_some(new)
        };
        parked.pins.iter().filter_map(translate).collect()
    }

    /// A path into a value of an old struct type, in the new names of its fields.
    fn translate_path(&self, mut ty: TypeId, fields: &[Name]) -> Option<FieldPath> {
        let mut path = FieldPath::default();
        for name in fields {
            if self.heap.type_info(ty).kind != Kind::Struct {
                return None;
            }
            let new = self.translation.successor(ty)?;
            let [before, after] = [ty, new].map(|ty| self.heap.type_info(ty).structure());
            let [old_fields, new_fields] = [before, after].map(|structure| structure.own_properties());
            let source = old_fields.iter().position(|field| field.def.name == *name)?;
            let position =
                self.translation.field_sources(before, after).iter().position(|&other| other == Some(source))?;
            path = path.child(&new_fields[position].def.name);
            ty = old_fields[source].ty;
        }
        Some(path)
    }

    /// The list to put in a struct value. Values that park the same share one, so a large array of them stays small.
    pub(super) fn share_fields(
        &mut self,
        old: Option<ParkedFields<'h>>,
        values: Vec<ParkedValue<'h>>,
    ) -> Result<ParkedFields<'h>, Fault> {
        let key = list_key(self.heap, &values);
        if let Some(old) = old.filter(|old| list_key(self.heap, &old.values()) == key) {
            return Ok(old);
        }
        if let Some(&known) = self.parked_fields.get(&key) {
            return Ok(known);
        }
        let fields = ParkedFields::new(self.heap, values)?;
        self.parked_fields.insert(key, fields);
        Ok(fields)
    }

    /// Parks the value of a place that is gone, or that it has lost to another.
    pub(super) fn park_orphan(&mut self, parked: ParkedValue<'h>, parking: &mut Parking<'h>) {
        let is_component =
            |value: &Value<'h>| matches!(value, Value::Object(object) if self.is_parked_component(*object));
        let has_overwritten = parking.drop_orphan(&parked.key, is_component);
        if has_overwritten {
            self.effects.push(Effect::Overwritten);
        }
        parking.keep(parked);
    }
}

/// Whether it was parked out of the place of this name.
fn is_under(parked: &ParkedValue<'_>, name: &Name) -> bool {
    matches!(parked.key.path(), [own] if own == name)
}

/// Whether it was parked out of the place of this name, or out of a field inside that.
fn is_within(parked: &ParkedValue<'_>, name: &Name) -> bool {
    parked.key.path().first() == Some(name)
}

/// Whether its place is gone.
pub(super) fn is_orphan(parked: &ParkedValue<'_>) -> bool {
    matches!(parked.place, PlaceState::Removed)
}

/// The names under which a step's place may have something parked.
fn names_of<'s>(step: &'s Step<'_>) -> impl Iterator<Item = &'s Name> {
    let (place, former) = (&step.place, step.source.as_ref().map(|source| &source.former.name));
    place.was.iter().chain(&place.old_name).chain(former).chain([&place.name])
}

/// How good a claim a step's place has to a parked value, if it has one. The least is the best.
fn rank(step: &Step<'_>, parked: &ParkedValue<'_>) -> Option<usize> {
    const WEAKEST: usize = usize::MAX;
    if parked.key.is_hosts_own() {
        return None;
    }
    let (place, name) = (&step.place, parked.key.spell());
    // A member that has the very name of the value comes before any that has it in a `@was`.
    let is_name_free = || place.scope.is_none_or(|scope| scope.find_property(&name).is_none());
    let alias = place.was.iter().position(|alias| *alias == name);
    match (&step.source, is_orphan(parked)) {
        // The value was parked out of this very place.
        (Some(source), false) => (name == source.former.name).then_some(WEAKEST),
        // The place goes on, and has gained a `@was` for the value. One that it had before was tried then.
        (Some(source), true) => {
            let is_new_alias = name != source.former.name && !source.former.was.contains(&name);
            if is_new_alias && is_name_free() { alias } else { None }
        }
        (None, false) => None,
        // The place is new, and the value's own place is gone.
        (None, true) if place.old_name.as_ref() == Some(&name) => Some(0),
        (None, true) => {
            let shares_a_name = || parked.was.iter().any(|name| *name == place.name || place.was.contains(name));
            let rank = alias.map(|position| position + 1).or_else(|| shares_a_name().then_some(WEAKEST))?;
            is_name_free().then_some(rank)
        }
    }
}

fn list_key(heap: &Heap, values: &[ParkedValue<'_>]) -> ListKey {
    let key = |parked: &ParkedValue<'_>| {
        let shape =
            [parked.default.is_some(), parked.is_from_save, parked.earlier_stand_in.is_some(), is_orphan(parked)];
        let parts = parked.parts().map(|part| heap.identity_of(part)).collect();
        (parked.key.clone(), parked.was.clone(), parked.pins.clone(), shape, parts)
    };
    values.iter().map(key).collect()
}
