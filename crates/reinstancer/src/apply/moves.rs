//! Moves values into and out of structs and components.
//!
//! A reload parks a value whose place has gone, wherever that was. A move then takes it from there to its new place. That
//! happens after the commit, because the new place may be in a component that has yet to be created. It also means that a
//! `@was` which is added an edit later works the same way, since the value is parked in both cases.

use std::slice::from_ref;
use std::sync::Arc;

use bpvm_bytecode::{FieldPath, Name};
use bpvm_object::{Fault, Heap, Object, ParkedKey, ParkedValue, Property, Reach, Root, Succession, Value};
use bpvm_vm::{Error, Machine};
use hashbrown::{HashMap, HashSet};

use super::transaction;
use crate::convert::{Converter, Holders, NewMember, Pins, Recheck, Translation};
use crate::plan::{Move, Options, Plan};
use crate::report::{Effect, Tally};

/// An object, or the globals, and the values that move within it.
pub(crate) type PendingMoves = (Root, Arc<[Move]>);

/// What a round of moves did.
#[derive(Default)]
pub(crate) struct Moved {
    pub tally: Tally,
    /// The globals and properties that were given a value, and so need no initializer, each with its object's number.
    pub filled: HashSet<(u64, Name)>,
}

/// A place that a path leads to: a property of the last object on the way, and fields inside that.
struct Target<'h> {
    object: Object<'h>,
    property: &'h Property,
    fields: Vec<Name>,
    place: NewMember<'h>,
}

struct Mover<'a, 'h> {
    converter: Converter<'a, 'h>,
    /// The objects whose pins have changed, by their word.
    pins: HashMap<u64, (Object<'h>, Vec<FieldPath>)>,
    filled: HashSet<(u64, Name)>,
}

/// Makes either the moves into the reload's new components, which are the objects numbered after `made_after`, or all the
/// others.
pub(crate) fn move_values(
    machine: &mut Machine,
    moving: &[PendingMoves],
    made_after: u64,
    into_new_components: bool,
) -> Result<Moved, Error> {
    if moving.is_empty() {
        return Ok(Moved::default());
    }
    let program = machine.heap().schema().program().clone();
    let plan = Plan::new(program.clone(), program, &Options::default());
    let natives = machine.natives().clone();
    let mut heap = machine.edit()?;
    let mut staging = transaction::begin(&mut heap, Reach::Globals);
    let translation = Translation::new(&mut staging, &plan, Recheck::ALL, Default::default())?;
    let succession = Succession { types: translation.unchanged_types(), ..Succession::default() };
    let moved = staging.prepare(succession, |migration| {
        let (heap, mut converter) = (migration.heap(), Converter::new(migration, &translation, &plan, &natives.api));
        converter.holders = Holders::Unknown;
        let mut mover = Mover { converter, pins: HashMap::new(), filled: HashSet::new() };
        for (holder, moves) in moving {
            // Several old places may lead to one new place. The first that has a value gives it.
            let mut reached = HashSet::new();
            for moved in moves.iter() {
                if reached.contains(&moved.to) {
                    continue;
                }
                let holder = heap.object_in(holder);
                let Some(target) = target(heap, holder, &moved.to) else { continue };
                if (target.object.serial() > made_after) == into_new_components {
                    // The reload stands, so a move cannot be refused. It needs little room.
                    if heap.past_the_limit(|| mover.make(holder, moved, &target, into_new_components))? {
                        reached.insert(&moved.to);
                    }
                }
            }
        }
        for (object, pins) in mover.pins.into_values() {
            mover.converter.migration.set_pins(object, pins);
        }
        Ok::<_, Fault>(Moved { tally: mover.converter.tally, filled: mover.filled })
    })?;
    transaction::commit(staging);
    Ok(moved)
}

impl<'h> Mover<'_, 'h> {
    /// Makes one move, and says whether there was a value to move.
    fn make(
        &mut self,
        holder: Object<'h>,
        moved: &Move,
        target: &Target<'h>,
        is_constructed: bool,
    ) -> Result<bool, Fault> {
        let (heap, place, block) = (self.converter.heap, &target.place, target.object.block()?);
        let known = self.pins.get(&target.object.word()).map(|(_, pins)| pins.clone());
        let known = known.unwrap_or_else(|| heap.pinned(target.object.pins()).to_vec());
        let mut pins = Pins::new(&known);
        let held = block.get_path(target.property, &target.fields)?;
        // What a component or a global's initializer has made in the meantime gives way to a late `@was`.
        let is_stand_in = target.object != holder || place.is_computed || held.is_identical(&place.default) == Ok(true);
        if !(moved.is_in_time || is_stand_in && !pins.has_within(&place.path)) {
            return Ok(false);
        }
        let Some(source) = source(heap, holder, &moved.from, moved.is_in_time)
            .map(|it| ParkedValue { is_from_save: it.is_from_save || moved.is_restored, ..it })
            .filter(|it| it.is_from_save || !it.is_untouched())
        else {
            // The old place held its default. The new one may have come back from parking with an earlier value.
            if moved.is_in_time && !is_constructed && !place.is_computed {
                block.set_path(target.property, &target.fields, &heap.deep_copy(place.default.clone())?)?;
            }
            return Ok(false);
        };
        self.converter.parking_structs.clear();
        let Some(value) = self.converter.give_back(&source, place, &mut pins)? else { return Ok(false) };
        // A struct in it would have to park a field, and has nowhere to. The value stays parked where it is.
        if !self.converter.parking_structs.is_subset(heap.schema().parking_structs()) {
            return Ok(false);
        }
        block.set_path(target.property, &target.fields, &value)?;
        forget_source(holder, &moved.from)?;
        if !moved.is_in_time && held.is_identical(&place.default) != Ok(true) {
            let (mut parked, key) = (target.object.parked(), ParkedKey::Member(place.path.clone()));
            parked.values.retain(|earlier| earlier.key != key);
            parked.values.push(ParkedValue::new(key, held));
            target.object.set_parked(parked);
        }
        if let Some(pins) = pins.into_changed() {
            self.pins.insert(target.object.word(), (target.object, pins));
        }
        let is_globals = holder == heap.globals();
        if target.fields.is_empty() {
            self.filled.insert((target.object.serial(), target.property.name().clone()));
        }
        let subject = self.converter.tally.member((!is_globals).then(|| holder.class().name()), &moved.to);
        self.converter.tally.add(subject, Effect::Moved, 1);
        Ok(true)
    }
}

/// Follows a path through living components, and then through structs.
fn target<'h>(heap: &'h Heap, object: Object<'h>, path: &[Name]) -> Option<Target<'h>> {
    if object.is_destroyed() {
        return None;
    }
    let (block, (first, names)) = (object.block().ok()?, path.split_first()?);
    let property = block.structure().known_as(first).filter(|property| !property.is_constant())?;
    if let Value::Object(component) = block.get(property).ok()?
        && property.def.flags.component
    {
        return target(heap, component, names);
    }
    let is_computed = property.def.initializer.is_some()
        || object == heap.globals() && heap.schema().find_initializer(property.name()).is_some();
    let default = heap.defaults(object.class().id).get(property).ok()?;
    let plain = NewMember::plain(property.name().clone(), property.ty, default);
    let declarer =
        block.structure().declarations().find(|(_, own)| own.name() == property.name()).map(|(it, _)| &it.symbol);
    let plain = NewMember { declarer: if object == heap.globals() { None } else { declarer.cloned() }, ..plain };
    let mut place = NewMember { is_state: property.def.flags.state || is_computed, is_computed, ..plain };
    let mut fields = Vec::new();
    for name in names {
        let Value::Struct(defaults) = place.default.clone() else { return None };
        if defaults.ty() != place.ty {
            return None;
        }
        place = NewMember { is_computed, ..place.field(&defaults, defaults.position(name)?) };
        fields.push(place.name.clone());
    }
    Some(Target { object, property, fields, place })
}

/// The value that an old path had. It is parked, or inside something that is parked. If `may_be_live`, it may also be in a
/// place that is still there, such as a field of a struct that others use too.
fn source<'h>(heap: &'h Heap, object: Object<'h>, path: &[Name], may_be_live: bool) -> Option<ParkedValue<'h>> {
    if let Some(parked) = object.find_parked_at(path) {
        return Some(parked);
    }
    if let [first, rest @ ..] = path
        && !rest.is_empty()
    {
        if let Some((component, is_parked)) = component(object, first) {
            return source(heap, component, rest, may_be_live || is_parked);
        }
        if let Some(outer) = object.find_parked_at(from_ref(first)) {
            return field_of(outer, rest);
        }
    }
    if !may_be_live {
        return None;
    }
    let Target { object, property, fields, place } = target(heap, object, path)?;
    let (value, mut pins) =
        (object.block().ok()?.get_path(property, &fields).ok()?, Pins::new(heap.pinned(object.pins())));
    let default = (!place.is_state && !pins.covers(&place.path)).then_some(place.default);
    Some(ParkedValue { default, pins: pins.take(&place.path), ..ParkedValue::new(place.name, value) })
}

/// What is inside a larger parked value is only copied, so that the larger one stays whole.
fn forget_source(object: Object<'_>, path: &[Name]) -> Result<(), Fault> {
    if let [first, rest @ ..] = path
        && !rest.is_empty()
        && let Some((component, _)) = component(object, first)
    {
        return forget_source(component, rest);
    }
    object.forget_parked(path)
}

/// An object's component of a name, and whether that is parked.
fn component<'h>(owner: Object<'h>, name: &Name) -> Option<(Object<'h>, bool)> {
    let block = owner.block().ok()?;
    let held = block.structure().known_as(name).filter(|property| property.def.flags.component);
    let value = match held {
        Some(property) => block.get(property).ok()?,
        None => owner.find_parked_at(from_ref(name))?.value,
    };
    Some((owner.component_in(&value)?, held.is_none()))
}

/// A field of a parked struct, as if that had been parked alone.
fn field_of<'h>(outer: ParkedValue<'h>, path: &[Name]) -> Option<ParkedValue<'h>> {
    let Value::Struct(value) = &outer.value else { return None };
    if let Some(parked) = value.find_parked_at(path) {
        return Some(parked);
    }
    let (name, rest) = path.split_first()?;
    let (own_path, mut pins) = (from_ref(name), Pins::new(&outer.pins));
    let position = value.position(name)?;
    let is_state = value.structure().own_properties()[position].def.flags.state;
    let default = match &outer.default {
        Some(Value::Struct(defaults)) if !is_state && !pins.covers(own_path) => {
            defaults.position(name).map(|it| defaults.get(it))
        }
        _ => None,
    };
    let field = ParkedValue {
        default,
        is_from_save: outer.is_from_save,
        pins: pins.take(own_path),
        ..ParkedValue::new(name.clone(), value.get(position))
    };
    if rest.is_empty() { Some(field) } else { field_of(field, rest) }
}
