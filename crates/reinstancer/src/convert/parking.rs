//! The values that are parked with one object or inside one struct value, while that is carried to the new program.

use bpvm_bytecode::Name;
use bpvm_object::{Fault, Heap, Identity, ParkedFields, ParkedValue, PlaceState, TypeId, Value, rest_after};

use super::unclaimed::Unclaimed;
use super::{Converter, Step};
use crate::report::Effect;

#[derive(Default)]
pub(crate) struct Parking<'h> {
    /// From earlier edits. No place has claimed them yet.
    waiting: Unclaimed<'h>,
    /// What is going to be parked, in the new program's names.
    settled: Vec<ParkedValue<'h>>,
    /// Whether the result may differ from what it began with.
    pub is_changed: bool,
}

/// The same for two lists of parked fields exactly if they say the same.
pub(super) type ListKey = Vec<(Name, Vec<Name>, Vec<Name>, [bool; 4], Vec<Identity>)>;

impl<'h> Parking<'h> {
    #[inline]
    pub fn new(waiting: Vec<ParkedValue<'h>>) -> Self {
        Self { waiting: Unclaimed::new(waiting), settled: Vec::new(), is_changed: false }
    }

    #[inline]
    pub fn has_unclaimed(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Whether a step has to be taken for the sake of something that is parked, even if it is idle.
    pub fn concerns(&self, step: &Step<'h>) -> bool {
        let is_inside = |parked: &ParkedValue<'h>| {
            step.source.as_ref().is_some_and(|source| rest_after(&parked.name, &source.former.name).is_some())
        };
        self.waiting.find(names_of(step)).any(|(_, parked)| is_inside(parked) || rank(step, parked).is_some())
    }

    /// Takes out the value that belongs in a step's place, of those for which `admits` holds.
    #[inline]
    pub(super) fn claim(&mut self, step: &Step<'h>, admits: impl Fn(&Value<'h>) -> bool) -> Option<ParkedValue<'h>> {
        if !self.has_unclaimed() {
            return None;
        }
        let ranked = self.waiting.find(names_of(step)).rev().filter(|(_, parked)| admits(&parked.value));
        let (_, position) = ranked.filter_map(|(at, parked)| Some((rank(step, parked)?, at))).min_by_key(|it| it.0)?;
        self.is_changed = true;
        self.waiting.take(position)
    }

    /// Takes out the value that was parked out of a place which is still there, by the old name of that.
    pub(super) fn claim_own(&mut self, name: &str) -> Option<ParkedValue<'h>> {
        let (position, _) =
            self.waiting.find([name]).find(|(_, parked)| &*parked.name == name && !is_orphan(parked))?;
        self.is_changed = true;
        self.waiting.take(position)
    }

    /// Takes out the values that are parked under a path inside a place, each under the rest of its path.
    pub(super) fn take_inside(&mut self, name: &str) -> Vec<ParkedValue<'h>> {
        let rest = |parked: &ParkedValue<'h>| rest_after(&parked.name, name)?.strip_prefix('.').map(Name::from);
        let inside = self.waiting.take_all(name, |parked| rest(parked).is_some());
        self.is_changed |= !inside.is_empty();
        inside.into_iter().filter_map(|parked| Some(ParkedValue { name: rest(&parked)?, ..parked })).collect()
    }

    /// Parks values of the fields of a place, each under its path.
    pub(super) fn put_inside(&mut self, name: &str, values: Vec<ParkedValue<'h>>) {
        for parked in values {
            self.keep(ParkedValue { name: format!("{name}.{}", parked.name).into(), ..parked });
        }
    }

    pub(super) fn keep(&mut self, parked: ParkedValue<'h>) {
        self.is_changed = true;
        self.settled.push(parked);
    }

    /// Drops the earlier value of a removed place of this name, and says whether there was one. A component stays, as it
    /// has to be destroyed with its owner.
    pub(super) fn drop_orphan(&mut self, name: &str, is_component: impl Fn(&Value<'h>) -> bool) -> bool {
        let is_earlier = |parked: &ParkedValue<'h>| &*parked.name == name && !is_component(&parked.value);
        let position = self.waiting.find([name]).find(|(_, parked)| is_earlier(parked)).map(|(position, _)| position);
        position.and_then(|position| self.waiting.take(position)).is_some_and(|earlier| !earlier.is_untouched())
    }

    /// Drops all that is parked out of a place.
    pub fn forget(&mut self, name: &str) {
        self.is_changed |= self.has_unclaimed();
        self.waiting.take_all(name, |parked| rest_after(&parked.name, name).is_some());
    }
}

impl<'h> Converter<'_, 'h> {
    /// Gives all that is parked once every place has had its turn, brought up to date where nothing is lost by that.
    #[inline]
    pub fn close(&mut self, parking: &mut Parking<'h>) -> Result<Vec<ParkedValue<'h>>, Fault> {
        let mut values = std::mem::take(&mut parking.waiting).into_values();
        // A value under a path is left as it is, to be claimed when its struct is next taken field by field.
        for parked in values.iter_mut().filter(|parked| !is_orphan(parked) && !parked.name.contains('.')) {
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
                    parked.pins = self.translate_pins(parked);
                }
                (parked.value, parked.default, parking.is_changed) = (value, default, true);
            }
        }
        Ok(values)
    }

    /// A parked value's pins, in the new names of its fields.
    pub(super) fn translate_pins(&self, parked: &ParkedValue<'h>) -> Vec<Name> {
        let Value::Struct(value) = &parked.value else { return parked.pins.clone() };
        parked.pins.iter().map(|rest| self.translate_path(value.ty(), rest).unwrap_or_else(|| rest.clone())).collect()
    }

    /// `rest` is empty, or a dot before each of some nested fields.
    fn translate_path(&self, mut ty: TypeId, rest: &str) -> Option<Name> {
        let mut path = String::new();
        for name in rest.split('.').skip(1) {
            let new =
                self.translation.successor(ty).filter(|_| self.heap.type_info(ty).kind == bpvm_object::Kind::Struct)?;
            let [old_fields, new_fields] = [ty, new].map(|ty| self.heap.type_info(ty).structure().own_properties());
            let source = old_fields.iter().position(|field| &*field.def.name == name)?;
            let position = self.translation.field_sources(ty).iter().position(|&other| other == Some(source))?;
            path = format!("{path}.{}", new_fields[position].def.name);
            ty = old_fields[source].ty;
        }
        Some(path.into())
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
        let has_overwritten = parking.drop_orphan(&parked.name, is_component);
        self.effects.extend(has_overwritten.then_some(Effect::Overwritten));
        parking.keep(parked);
    }
}

/// Whether its place is gone.
pub(super) fn is_orphan(parked: &ParkedValue<'_>) -> bool {
    matches!(parked.place, PlaceState::Removed)
}

/// The names under which a step's place may have something parked.
fn names_of<'s>(step: &'s Step<'_>) -> impl Iterator<Item = &'s str> {
    let (place, former) = (&step.place, step.source.as_ref().map(|source| &source.former.name));
    place.was.iter().chain(&place.old_name).chain(former).chain([&place.name]).map(|name| &**name)
}

/// How good a claim a step's place has to a parked value, if it has one. The least is the best.
fn rank(step: &Step<'_>, parked: &ParkedValue<'_>) -> Option<usize> {
    let place = &step.place;
    let has_no_namesake = || place.scope.is_none_or(|scope| scope.find_property(&parked.name).is_none());
    let alias = || place.was.iter().position(|alias| *alias == parked.name).filter(|_| has_no_namesake());
    match &step.source {
        Some(source) if !is_orphan(parked) => (parked.name == source.former.name).then_some(usize::MAX),
        // A `@was` that has come late. One that the place had already was tried when it came.
        Some(source) => {
            alias().filter(|_| parked.name != source.former.name && !source.former.was.contains(&parked.name))
        }
        None if !is_orphan(parked) => None,
        None if place.old_name.as_ref() == Some(&parked.name) => Some(0),
        None => {
            let shares_a_name = || parked.was.iter().any(|name| *name == place.name || place.was.contains(name));
            alias()
                .map(|position| position + 1)
                .or_else(|| (shares_a_name() && has_no_namesake()).then_some(usize::MAX))
        }
    }
}

fn list_key(heap: &Heap, values: &[ParkedValue<'_>]) -> ListKey {
    let key = |parked: &ParkedValue<'_>| {
        let shape =
            [parked.default.is_some(), parked.is_from_save, parked.earlier_stand_in.is_some(), is_orphan(parked)];
        let parts = parked.parts().map(|part| heap.identity_of(part)).collect();
        (parked.name.clone(), parked.was.clone(), parked.pins.clone(), shape, parts)
    };
    values.iter().map(key).collect()
}
