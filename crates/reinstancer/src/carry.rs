//! Carries one object's values along a mapping. Here are the rules that only a property has: it follows a changed
//! default unless it is pinned, what it cannot keep is parked, and what is parked returns when it can.

use std::borrow::Cow;

use bpvm_object::{Fault, Migration, Object, ParkedValue, Property, StructValue, TypeId, Value};

use crate::baggage::Baggage;
use crate::components::Addition;
use crate::convert::{Converter, is_reference};
use crate::mapping::{Mapping, Place, Removed, Source, Step};
use crate::report::Tally;
use crate::{Effect, Plan};

pub(crate) struct Carrier<'a, 'h> {
    pub converter: Converter<'a, 'h>,
    pub plan: &'a Plan,
    pub tally: Tally,
    pub additions: Vec<Addition<Object<'h>>>,
    /// The new value of each property that needs one, by position. It is kept to save an allocation for each object.
    writes: Vec<(usize, Value<'h>)>,
}

/// Where an object's old values are read and its new ones are written.
pub(crate) trait Values<'h> {
    /// The value of the former property at a position.
    fn old(&self, position: usize) -> Result<Value<'h>, Fault>;

    /// Whether the new property at a position has the old value without being given it.
    fn is_carried(&self, position: usize) -> bool;

    fn set(&self, migration: &mut Migration<'h>, property: &Property, value: &Value<'h>) -> Result<(), Fault>;
}

impl<'a, 'h> Carrier<'a, 'h> {
    pub fn new(converter: Converter<'a, 'h>, plan: &'a Plan) -> Self {
        Self { converter, plan, tally: Tally::default(), additions: Vec::new(), writes: Vec::new() }
    }

    pub fn carry(
        &mut self,
        mapping: &mut Mapping<'h>,
        values: &impl Values<'h>,
        baggage: &mut Baggage<'h>,
    ) -> Result<(), Fault> {
        baggage.rename(&mapping.renames);
        for removed in &mapping.removed {
            match values.old(removed.position) {
                // A Rust integer too large for an `int`.
                Err(Fault::OutOfRange { .. }) => self.tally.add(removed.place.subject, Effect::Dropped, 1),
                old => self.set_aside(removed, old?, baggage),
            }
        }
        for &position in &mapping.active {
            let step = &mapping.steps[position];
            let old = match step.source.position().map(|source| values.old(source)) {
                Some(Err(Fault::OutOfRange { .. })) if values.is_carried(position) => continue,
                Some(Err(Fault::OutOfRange { .. })) => {
                    self.tally.add(step.place.subject, Effect::Dropped, 1);
                    continue;
                }
                old => old.transpose()?,
            };
            let new = self.take_step(step, old.as_ref(), baggage)?;
            if !(values.is_carried(position) && old.is_some_and(|old| old.is(&new))) {
                self.writes.push((position, new));
            }
        }
        if !baggage.parked.values.is_empty() {
            self.bring_back(mapping, values, baggage)?;
        }
        let mut writes = std::mem::take(&mut self.writes);
        for (position, value) in writes.drain(..) {
            match values.set(self.converter.migration, mapping.properties[position], &value) {
                // It is too large for a Rust field, which keeps its default.
                Err(Fault::OutOfRange { .. }) => self.park(&mapping.steps[position].place, value, baggage),
                stored => stored?,
            }
        }
        self.writes = writes;
        self.refresh_parked(baggage)
    }

    /// Records an object's pins and parked values, where they changed.
    pub fn finish(&mut self, object: Object<'h>, baggage: Baggage<'h>) -> Result<(), Fault> {
        if let Cow::Owned(pins) = baggage.pins {
            self.converter.migration.set_pins(object, pins);
        }
        if baggage.is_parked_changed {
            self.converter.migration.set_parked(object, baggage.parked)?;
        }
        Ok(())
    }

    fn take_step(
        &mut self,
        step: &Step<'h>,
        old: Option<&Value<'h>>,
        baggage: &mut Baggage<'h>,
    ) -> Result<Value<'h>, Fault> {
        let (heap, place) = (self.converter.heap, &step.place);
        match (&step.source, old) {
            (Source::Whole { .. }, Some(old)) if step.is_idle => Ok(old.clone()),
            (Source::Whole { old_default, is_default_changed, is_retyped, .. }, Some(old)) => {
                let is_untouched = (*is_default_changed || *is_retyped)
                    && old.is_identical(old_default) == Ok(true)
                    && baggage.lets_follow(place);
                if is_untouched && *is_default_changed {
                    self.tally.add(place.subject, Effect::Followed, 1);
                    return self.converter.follow(old, &place.default);
                }
                if *is_default_changed && !place.is_state {
                    baggage.pin(&place.path);
                }
                self.keep(place, old, is_untouched, baggage)
            }
            (Source::Fields { steps, removed, .. }, Some(Value::Struct(old))) => {
                removed.iter().for_each(|removed| self.set_aside(removed, old.get(removed.position), baggage));
                let mut new = if old.ty() == place.ty { old.clone() } else { StructValue::zeroed(heap, place.ty) };
                for (position, step) in steps.iter().enumerate() {
                    let before = step.source.position().map(|source| old.get(source));
                    let after = self.take_step(step, before.as_ref(), baggage)?;
                    if !(old.ty() == place.ty && before.is_some_and(|before| before.is(&after))) {
                        new.set(position, &after)?;
                    }
                }
                Ok(Value::Struct(new))
            }
            _ => heap.deep_copy(place.default.clone()),
        }
    }

    /// Converts a value for its place, or parks it.
    fn keep(
        &mut self,
        place: &Place<'h>,
        old: &Value<'h>,
        is_untouched: bool,
        baggage: &mut Baggage<'h>,
    ) -> Result<Value<'h>, Fault> {
        let heap = self.converter.heap;
        let converted = match old {
            Value::Array(handlers) if place.is_event => Some(self.converter.rebind_all(*handlers, place.ty)?),
            _ => self.converter.convert(old, place.ty)?,
        };
        self.tally.add_all(place.subject, self.converter.losses.drain(..));
        let is_whole = converted.as_ref().is_some_and(|new| !matches!(old, Value::Class(_)) || new.is(old));
        if !is_whole && !is_untouched {
            self.park(place, old.clone(), baggage);
        }
        match converted {
            Some(new) => Ok(new),
            None if is_reference(old) && heap.fits(&Value::None, place.ty) => {
                self.tally.add(place.subject, Effect::Cleared, 1);
                Ok(Value::None)
            }
            None => heap.deep_copy(place.default.clone()),
        }
    }

    /// Parks the value of something that was removed, unless it would have followed its default.
    #[inline]
    fn set_aside(&mut self, removed: &Removed<'h>, value: Value<'h>, baggage: &mut Baggage<'h>) {
        let place = &removed.place;
        let is_default = value.is(&place.default) || value.is_identical(&place.default) == Ok(true);
        if is_default && baggage.lets_follow(place) {
            self.converter.mark_unreported(&value);
        } else {
            self.park(place, value, baggage);
        }
    }

    fn park(&mut self, place: &Place<'h>, value: Value<'h>, baggage: &mut Baggage<'h>) {
        self.tally.add(place.subject, Effect::Parked, 1);
        if let Some(earlier) = baggage.parked.values.iter().position(|parked| parked.name == place.path) {
            baggage.parked.values.remove(earlier);
            self.tally.add(place.subject, Effect::Overwritten, 1);
        }
        let pins = baggage.take_pins(&place.path);
        baggage.just_parked.push(ParkedValue { name: place.path.clone(), pins, value, readable: Value::None });
        baggage.is_parked_changed = true;
    }

    /// Returns each parked value that has a place, if that can hold it and has no value of its own.
    fn bring_back(
        &mut self,
        mapping: &mut Mapping<'h>,
        values: &impl Values<'h>,
        baggage: &mut Baggage<'h>,
    ) -> Result<(), Fault> {
        let mut waiting = std::mem::take(&mut baggage.parked.values);
        // A struct returns before a field that was parked out of it.
        waiting.sort_by_key(|parked| parked.name.matches('.').count());
        for parked in waiting {
            let home = mapping.home(&parked.name, &self.converter, self.plan, &mut self.tally);
            let Some(home) = home.filter(|home| !baggage.has_own_value(&home.place.path)) else {
                baggage.parked.values.push(parked);
                continue;
            };
            if !mapping.admits(home.property, &parked.value, self.converter.heap) {
                baggage.parked.values.push(parked);
                continue;
            }
            let step = &mapping.steps[home.property];
            let written = self.writes.iter().position(|&(position, _)| position == home.property);
            let whole = match (written, step.source.position()) {
                (Some(index), _) => self.writes[index].1.clone(),
                (None, Some(source)) => values.old(source)?,
                (None, None) => self.converter.heap.deep_copy(step.place.default.clone())?,
            };
            let Some(value) = self.returning(&parked.value, &field(&whole, &home.fields), &home.place)? else {
                baggage.parked.values.push(parked);
                continue;
            };
            self.writes.retain(|&(position, _)| position != home.property);
            self.writes.push((home.property, with_field(whole, &home.fields, value)?));
            self.tally.add(home.place.subject, Effect::Restored, 1);
            parked.pins.iter().for_each(|rest| baggage.pin(&format!("{}{rest}", home.place.path).into()));
            baggage.restored.push(home.property);
            baggage.is_parked_changed = true;
        }
        Ok(())
    }

    /// A parked value as its place would hold it, unless the place holds something other than what a reload left there.
    fn returning(
        &mut self,
        parked: &Value<'h>,
        current: &Value<'h>,
        place: &Place<'h>,
    ) -> Result<Option<Value<'h>>, Fault> {
        let (schema, converter) = (self.converter.heap.hierarchy(), &mut self.converter);
        let is_stand_in = match (parked, current) {
            (&Value::Class(class), _) if schema.get_class(class).is_none() => return Ok(None),
            (&Value::Class(class), &Value::Class(other)) => schema.class(class).is_child_of(schema.class(other)),
            _ => is_reference(parked) && current.is_none(),
        };
        if !(is_stand_in || converter.is_replaced(current) || converter.matches(current, &place.default)) {
            return Ok(None);
        }
        let converted = converter.convert(parked, place.ty)?;
        self.tally.add_all(place.subject, converter.losses.drain(..));
        Ok(converted)
    }

    /// Brings parked values up to date where nothing is lost by it, so that they follow renames.
    #[inline]
    pub fn refresh_parked(&mut self, baggage: &mut Baggage<'h>) -> Result<(), Fault> {
        baggage.parked.values.append(&mut baggage.just_parked);
        for parked in &mut baggage.parked.values {
            let converted = self.converter.convert(&parked.value, TypeId::ANY)?;
            let is_lossless = self.converter.losses.drain(..).next().is_none();
            let value = converted.clone().filter(|_| is_lossless).unwrap_or_else(|| parked.value.clone());
            let readable = converted.unwrap_or(Value::None);
            baggage.is_parked_changed |= !(value.is(&parked.value) && readable.is(&parked.readable));
            (parked.value, parked.readable) = (value, readable);
        }
        Ok(())
    }
}

fn field<'h>(value: &Value<'h>, positions: &[usize]) -> Value<'h> {
    match (value, positions) {
        (Value::Struct(outer), [first, rest @ ..]) => field(&outer.get(*first), rest),
        _ => value.clone(),
    }
}

fn with_field<'h>(value: Value<'h>, positions: &[usize], new: Value<'h>) -> Result<Value<'h>, Fault> {
    let (Value::Struct(mut outer), [first, rest @ ..]) = (value, positions) else { return Ok(new) };
    outer.set(*first, &with_field(outer.get(*first), rest, new)?)?;
    Ok(Value::Struct(outer))
}
