//! Migrates one object: takes each step of a mapping, and keeps the object's pins and parked values in line.

use bpvm_bytecode::{FieldPath, Name};
use bpvm_object::{Class, ClassId, Fault, Heap, Migration, Object, Parked, Property, Root, Value};

use super::components::MissingComponents;
use super::moves::PendingMoves;
use crate::convert::{Converter, Mapping, Parking, Pins};
use crate::report::{Effect, Subject};

/// Migrates objects and tasks, and collects the work that has to wait until after the commit.
pub(crate) struct Migrator<'a, 'h> {
    pub converter: Converter<'a, 'h>,
    pub additions: Vec<MissingComponents<Object<'h>>>,
    /// The objects that have new properties whose initializers are to run, with those.
    uncomputed: Vec<(Object<'h>, Vec<Name>)>,
    pub moving: Vec<PendingMoves>,
}

/// What an object has beside its values.
pub(crate) struct ObjectExtras<'p, 'h> {
    pub pins: Pins<'p>,
    pub parking: Parking<'h>,
    former_class: Option<ClassId>,
    /// The positions of the properties that a parked value has returned to, in order.
    pub restored: Vec<usize>,
    /// The positions of the properties that have given up their default for an initializer, which has yet to run.
    renewed: Vec<usize>,
}

/// Where an object's old values are read and its new ones are written.
pub(crate) trait Values<'h> {
    /// The value of the former property at a position.
    fn old(&self, position: usize) -> Result<Value<'h>, Fault>;

    /// Whether the new property at a position has the old value without being given it.
    fn is_carried(&self, position: usize) -> bool;

    fn set(&self, migration: &mut Migration<'h>, property: &Property, value: &Value<'h>) -> Result<(), Fault>;
}

impl<'p, 'h> ObjectExtras<'p, 'h> {
    #[inline]
    pub fn new(pins: &'p [FieldPath], Parked { former_class, values }: Parked<'h>) -> Self {
        Self {
            pins: Pins::new(pins),
            parking: Parking::new(values),
            former_class,
            restored: Vec::new(),
            renewed: Vec::new(),
        }
    }

    /// Notes that the object changes class. It remembers the first class that it lost, until it has that again. A
    /// placed component remembers nothing, as its owner decides its class.
    pub fn change_class(&mut self, converter: &Converter<'_, 'h>, from: ClassId, to: &Class) {
        let (schema, former) = (converter.typing.schema(), self.former_class.unwrap_or(from));
        let is_back = schema.surviving(former) == to.id && converter.translation.has_class(schema, former);
        self.former_class = (!is_back && !to.def.symbol.is_placement()).then_some(former);
        self.parking.is_changed = true;
    }
}

impl<'a, 'h> Migrator<'a, 'h> {
    pub fn new(converter: Converter<'a, 'h>) -> Self {
        Self { converter, additions: Vec::new(), uncomputed: Vec::new(), moving: Vec::new() }
    }

    /// Gives each new property its value, and parks the values of the removed ones.
    pub fn carry(
        &mut self,
        mapping: &Mapping<'h>,
        values: &impl Values<'h>,
        extras: &mut ObjectExtras<'_, 'h>,
    ) -> Result<(), Fault> {
        extras.pins.translate(&mapping.path_changes);
        if extras.parking.has_unclaimed() {
            for (position, step) in mapping.steps.iter().enumerate() {
                if mapping.active.binary_search(&position).is_ok() || extras.parking.concerns(step) {
                    self.carry_property(mapping, position, values, extras)?;
                }
            }
        } else {
            for &position in &mapping.active {
                self.carry_property(mapping, position, values, extras)?;
            }
        }
        for removed in &mapping.removed {
            match values.old(removed.position) {
                Err(Fault::OutOfRange { .. }) => self.count_dropped(removed.subject),
                old => self.converter.set_aside(removed, old?, &extras.pins, &mut extras.parking),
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
        mut extras: ObjectExtras<'_, 'h>,
    ) -> Result<(), Fault> {
        self.note_additions(object, mapping, &extras.restored);
        if !extras.renewed.is_empty() {
            self.uncomputed
                .push((object, extras.renewed.iter().map(|&at| mapping.steps[at].place.name.clone()).collect()));
        }
        if let Some(pins) = extras.pins.into_changed() {
            self.converter.migration.set_pins(object, pins);
        }
        if extras.parking.has_unclaimed() || extras.parking.is_changed {
            let values = self.converter.close(&mut extras.parking)?;
            if extras.parking.is_changed {
                self.converter.migration.set_parked(object, Parked { former_class: extras.former_class, values })?;
            }
        }
        Ok(())
    }

    /// Notes the components and the computed values that an object lacks. `restored` has the positions, in order, of those that came back from parking.
    #[inline]
    pub fn note_additions(&mut self, owner: Object<'h>, mapping: &Mapping<'h>, restored: &[usize]) {
        if !mapping.new_computed.is_empty() {
            let lacking = mapping.new_computed.iter().filter(|position| restored.binary_search(position).is_err());
            self.uncomputed
                .push((owner, lacking.map(|&position| mapping.steps[position].place.name.clone()).collect()));
        }
        if mapping.new_components.is_empty() {
            return;
        }
        let mut lacking = Vec::new();
        for &position in mapping.new_components.iter().filter(|position| restored.binary_search(position).is_err()) {
            let place = &mapping.steps[position].place;
            if let Some((class, subject)) = place.component.zip(place.subject) {
                self.converter.tally.add(subject, Effect::Created, 1);
                lacking.push((place.name.clone(), class));
            }
        }
        self.additions.push((owner, lacking));
    }

    /// The components that have been noted, in the order in which their owners were created.
    pub fn take_additions(&mut self) -> Result<Vec<MissingComponents<Root>>, Fault> {
        root_in_order(self.converter.heap, std::mem::take(&mut self.additions))
    }

    /// The same, for the properties.
    pub fn take_uncomputed(&mut self) -> Result<Vec<(Root, Vec<Name>)>, Fault> {
        root_in_order(self.converter.heap, std::mem::take(&mut self.uncomputed))
    }

    /// Notes the objects whose values have to move into or out of a struct or a component.
    pub fn note_moves(&mut self, objects: impl Iterator<Item = Object<'h>>) -> Result<(), Fault> {
        let Converter { heap, typing, plan, .. } = self.converter;
        if plan.moves.is_empty() {
            return Ok(());
        }
        for object in objects {
            let class = typing.schema().class(typing.class_of(object));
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
        ObjectExtras { pins, parking, restored, renewed, .. }: &mut ObjectExtras<'_, 'h>,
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
        if old.as_ref().is_some_and(|old| self.converter.gives_way_to_initializer(step, old, pins)) {
            renewed.push(position);
            let start = self.converter.heap.deep_copy(step.place.default.clone())?;
            return values.set(self.converter.migration, mapping.properties[position], &start);
        }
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

    /// Counts a value that is lost: a Rust integer that is too large for an `int` cannot be read, and so cannot be parked.
    fn count_dropped(&mut self, subject: Option<Subject>) {
        if let Some(subject) = subject {
            self.converter.tally.add(subject, Effect::Dropped, 1);
        }
    }
}

fn root_in_order<T>(heap: &Heap, mut noted: Vec<(Object<'_>, T)>) -> Result<Vec<(Root, T)>, Fault> {
    noted.sort_unstable_by_key(|(owner, _)| owner.serial());
    noted.into_iter().map(|(owner, lacking)| Ok((heap.root(&Value::Object(owner))?, lacking))).collect()
}
