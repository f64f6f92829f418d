//! Carries one object's values, pins and parked values along a mapping.

use bpvm_bytecode::Name;
use bpvm_object::{Class, ClassId, Fault, Field, Migration, Object, Parked, Property, Value};

use crate::Effect;
use crate::components::Addition;
use crate::convert::{Converter, Parking, Pins};
use crate::mapping::Mapping;
use crate::moves::Moving;

pub(crate) struct Carrier<'a, 'h> {
    pub converter: Converter<'a, 'h>,
    pub additions: Vec<Addition<Object<'h>>>,
    pub moving: Vec<Moving>,
}

/// What an object has beside its values.
pub(crate) struct Attachments<'p, 'h> {
    pub pins: Pins<'p>,
    pub parking: Parking<'h>,
    former_class: Option<ClassId>,
    /// The positions of the properties that a parked value has returned to, in order.
    pub restored: Vec<usize>,
}

/// Where an object's old values are read and its new ones are written.
pub(crate) trait Values<'h> {
    /// The value of the former property at a position.
    fn old(&self, position: usize) -> Result<Value<'h>, Fault>;

    /// Whether the new property at a position has the old value without being given it.
    fn is_carried(&self, position: usize) -> bool;

    fn set(&self, migration: &mut Migration<'h>, property: &Property, value: &Value<'h>) -> Result<(), Fault>;
}

impl<'p, 'h> Attachments<'p, 'h> {
    #[inline]
    pub fn new(pins: &'p [Name], Parked { former_class, values }: Parked<'h>) -> Self {
        Self { pins: Pins::new(pins), parking: Parking::new(values), former_class, restored: Vec::new() }
    }

    /// Notes that the object changes class. It remembers the first class that it lost, until it has that again. A
    /// component in its place need not, as its owner decides its class.
    pub fn change_class(&mut self, converter: &Converter<'_, 'h>, from: ClassId, to: &Class) {
        let (heap, former) = (converter.heap, self.former_class.unwrap_or(from));
        let is_back = heap.hierarchy().surviving(former) == to.id && converter.translation.has_class(heap, former);
        self.former_class = (!is_back && !to.def.symbol.is_placement()).then_some(former);
        self.parking.is_changed = true;
    }
}

impl<'a, 'h> Carrier<'a, 'h> {
    pub fn new(converter: Converter<'a, 'h>) -> Self {
        Self { converter, additions: Vec::new(), moving: Vec::new() }
    }

    pub fn carry(
        &mut self,
        mapping: &Mapping<'h>,
        values: &impl Values<'h>,
        attached: &mut Attachments<'_, 'h>,
    ) -> Result<(), Fault> {
        attached.pins.translate(&mapping.path_changes);
        if attached.parking.has_waiting() {
            for (position, step) in mapping.steps.iter().enumerate() {
                if mapping.active.binary_search(&position).is_ok() || attached.parking.concerns(step) {
                    self.carry_property(mapping, position, values, attached)?;
                }
            }
        } else {
            for &position in &mapping.active {
                self.carry_property(mapping, position, values, attached)?;
            }
        }
        for removed in &mapping.removed {
            match values.old(removed.position) {
                Err(Fault::OutOfRange { .. }) => self.count_dropped(removed.subject),
                old => self.converter.set_aside(removed, old?, &attached.pins, &mut attached.parking),
            }
        }
        Ok(())
    }

    /// Records an object's pins and parked values where they changed, and notes what is left to do for it after the commit.
    #[inline]
    pub fn finish(
        &mut self,
        object: Object<'h>,
        mapping: &Mapping<'h>,
        mut attached: Attachments<'_, 'h>,
    ) -> Result<(), Fault> {
        self.note_additions(object, mapping, &attached.restored);
        if let Some(pins) = attached.pins.into_changed() {
            self.converter.migration.set_pins(object, pins);
        }
        if attached.parking.has_waiting() || attached.parking.is_changed {
            let values = self.converter.close(&mut attached.parking)?;
            if attached.parking.is_changed {
                self.converter.migration.set_parked(object, Parked { former_class: attached.former_class, values })?;
            }
        }
        Ok(())
    }

    /// Notes the objects whose values have to move into or out of a struct or a component.
    pub fn note_moves(&mut self, objects: impl Iterator<Item = Object<'h>>) -> Result<(), Fault> {
        let (heap, plan) = (self.converter.heap, self.converter.plan);
        for object in objects.take_while(|_| !plan.moves.is_empty()) {
            let class = heap.hierarchy().class(heap.upcoming_class(object));
            if let Some(moves) = plan.moves.get(&(object != heap.globals()).then(|| class.name().clone())) {
                self.moving.push((heap.root(&Value::Object(object))?, moves.clone()));
            }
        }
        Ok(())
    }

    #[inline]
    fn carry_property(
        &mut self,
        mapping: &Mapping<'h>,
        position: usize,
        values: &impl Values<'h>,
        Attachments { pins, parking, restored, .. }: &mut Attachments<'_, 'h>,
    ) -> Result<(), Fault> {
        let step = &mapping.steps[position];
        let old = match step.position().map(|source| values.old(source)) {
            Some(Err(Fault::OutOfRange { .. })) => {
                if !values.is_carried(position) {
                    self.count_dropped(step.place.subject);
                }
                return Ok(());
            }
            old => old.transpose()?,
        };
        let carried = self.converter.take_step(step, old.as_ref(), pins, parking)?;
        if carried.has_returned {
            restored.push(position);
        }
        if values.is_carried(position) && old.is_some_and(|old| old.is(&carried.value)) {
            return Ok(());
        }
        match values.set(self.converter.migration, mapping.properties[position], &carried.value) {
            Err(Fault::OutOfRange { .. }) => self.converter.park_rejected(step, carried.value, pins, parking),
            stored => stored?,
        }
        Ok(())
    }

    /// A Rust integer that is too large for an `int` cannot even be read.
    fn count_dropped(&mut self, subject: Option<crate::report::Subject>) {
        if let Some(subject) = subject {
            self.converter.tally.add(subject, Effect::Dropped, 1);
        }
    }
}
