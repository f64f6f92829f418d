//! The rules for named places: properties, globals and struct fields. What one cannot keep is parked, and what is parked
//! returns when it can, unless something else has been stored there.

use std::rc::Rc;

use bpvm_bytecode::{Constant, FieldPath, Name, Origin, PropertyDef};
use bpvm_object::{Conversion, Fault, Original, ParkedValue, PlaceState, StructValue, TypeId, Value};

use super::parking::is_orphan;
use super::stand_ins::{has_stand_in, holds_stand_in};
use super::steps::Source;
use super::translation::symbol_of;
use super::{Converter, FieldSteps, Fit, NewMember, OldMember, Parking, Pins, Removed, Step, StepBuilder};
use crate::report::{Effect, Subject};

/// A place's new value.
pub(crate) struct Carried<'h> {
    pub value: Value<'h>,
    /// Whether it came back from parking.
    pub has_returned: bool,
}

impl<'h> Converter<'_, 'h> {
    /// Gives a place its new value. `old` is what its source holds, if it has one.
    #[inline]
    pub fn take_step(
        &mut self,
        step: &Step<'h>,
        old: Option<&Value<'h>>,
        pins: &mut Pins<'_>,
        parking: &mut Parking<'h>,
    ) -> Result<Carried<'h>, Fault> {
        let (typing, place, known_effects) = (self.typing, &step.place, self.effects.len());
        if place.is_derived {
            let kept = old.map(|old| self.uncounted(|this| this.fit(old, place.ty))).transpose()?.and_then(Fit::exact);
            let value = kept.map_or_else(|| self.heap.deep_copy(place.default.clone()), Ok)?;
            return Ok(Carried { value, has_returned: false });
        }
        // The place of a component takes only that component.
        let admits = |value: &Value<'h>| match (place.component, value) {
            (Some(placed), &Value::Object(object)) => !object.is_destroyed() && typing.class_of(object) == placed,
            (Some(_), _) => false,
            (None, _) => true,
        };
        let carried = match parking.claim(step, admits) {
            None => Carried { value: self.carry_held(step, old, None, pins, parking)?, has_returned: false },
            Some(parked) => self.carry_with_parked(step, old, parked, pins, parking)?,
        };
        self.count_since(known_effects, place.subject);
        Ok(carried)
    }

    /// Parks the value of a place that is gone. One that only repeats its default is dropped, unless the place says
    /// otherwise.
    pub fn set_aside(&mut self, removed: &Removed<'h>, value: Value<'h>, pins: &Pins<'_>, parking: &mut Parking<'h>) {
        let (former, mut pins, known_effects) =
            (&removed.former, pins.of_removed(&removed.former.path), self.effects.len());
        let earlier = parking.claim_own(&former.name);
        let is_vacant = earlier.as_ref().is_some_and(|earlier| holds_stand_in(earlier, &value, &former.path, &pins));
        let parked = if is_vacant {
            let stand_in = self.worth_remembering(former, &value);
            earlier.map(|earlier| ParkedValue { earlier_stand_in: stand_in.or(earlier.earlier_stand_in), ..earlier })
        } else {
            let parked = self.parked_value(former, &former.path, value, &mut pins);
            if parked.is_untouched() {
                self.mark_unreported(&parked.value);
                earlier.or(removed.keeps_untouched.then_some(parked))
            } else {
                self.effects.push(Effect::Parked);
                if earlier.is_some() {
                    self.effects.push(Effect::Overwritten);
                }
                Some(parked)
            }
        };
        if let Some(parked) = parked {
            let (key, was) = (removed.name.clone().into(), former.was.clone());
            self.park_orphan(ParkedValue { key, was, place: PlaceState::Removed, ..parked }, parking);
        }
        self.count_since(known_effects, removed.subject);
    }

    /// Parks a value that a Rust field turned out to be too small for, which keeps its default.
    pub fn park_rejected(&mut self, step: &Step<'h>, value: Value<'h>, pins: &mut Pins<'_>, parking: &mut Parking<'h>) {
        let (place, known_effects) = (&step.place, self.effects.len());
        let parked = ParkedValue { pins: pins.take(&place.path), ..ParkedValue::new(place.name.clone(), value) };
        self.effects.push(Effect::Parked);
        self.count_since(known_effects, place.subject);
        parking.keep(behind(place, parked, PlaceState::StandIn(place.default.clone())));
    }

    /// Converts a variant, or a struct that is in no property. It always converts, since a field that does not fit is parked
    /// inside it. `variant` is its position in the new enum.
    pub(super) fn fit_fields(
        &mut self,
        old: &StructValue<'h>,
        ty: TypeId,
        variant: Option<u32>,
    ) -> Result<Fit<'h>, Fault> {
        if old.ty() == ty && !self.translation.affects(ty) {
            return Ok(Fit::Exact(old.clone().into_value()));
        }
        let fields = self.steps_of_fields(old, ty, variant)?;
        let (new, left_over) = self.carry_fields(&fields, old, (ty, variant), Vec::new(), &mut Pins::default())?;
        Ok(if left_over.is_empty() { Fit::Exact(new) } else { Fit::Nearest(new) })
    }

    fn steps_of_fields(
        &mut self,
        old: &StructValue<'h>,
        new: TypeId,
        variant: Option<u32>,
    ) -> Result<Rc<FieldSteps<'h>>, Fault> {
        let key = (old.ty(), old.variant(), new);
        if let Some(known) = self.struct_steps.get(&key) {
            return Ok(known.clone());
        }
        // Such a value is treated as if it were in a `@state` property with no name, where nothing follows a default.
        let start = self.translation.defaults_of(self.typing, new, variant)?.expect("it has fields");
        let place = NewMember { is_state: true, ..NewMember::plain("".into(), new, start) };
        let unnamed = PropertyDef::new(place.name.clone(), self.typing.describe(new), Constant::None);
        let former = OldMember { is_state: true, ..OldMember::new(None, &unnamed, old.ty(), None) };
        let fields = Rc::new(StepBuilder::new(self).fields(None, &place, &former, old.variant()));
        self.struct_steps.insert(key, fields.clone());
        Ok(fields)
    }

    /// Takes a struct to its new type, or a variant to its new type and position. `waiting` is what its holder has parked for its fields. A struct that Rust declares
    /// has nowhere to park, so what it cannot keep is given back.
    fn carry_fields(
        &mut self,
        fields: &FieldSteps<'h>,
        old: &StructValue<'h>,
        (ty, variant): (TypeId, Option<u32>),
        mut waiting: Vec<ParkedValue<'h>>,
        pins: &mut Pins<'_>,
    ) -> Result<(Value<'h>, Vec<ParkedValue<'h>>), Fault> {
        waiting.extend(old.parked_values());
        let mut parking = Parking::new(waiting);
        let typing = self.typing;
        let mut convert = |position: usize| {
            let step = &fields.steps[position];
            let before = step.position().map(|source| old.get(source));
            Ok::<_, Fault>((self.take_step(step, before.as_ref(), pins, &mut parking)?.value, before))
        };
        let mut new = old.clone();
        if old.ty() == ty {
            // Storing a field again would give an `any` a new box, and the struct would seem to have changed.
            for position in 0..fields.steps.len() {
                let (after, before) = convert(position)?;
                if !before.is_some_and(|before| before.is(&after)) {
                    typing.set_field(&mut new, position, &after)?;
                }
            }
        } else {
            let field = |position| convert(position).map(|(after, _)| after);
            new = match variant {
                Some(variant) => typing.variant_from_fn(ty, variant, field)?,
                None => typing.struct_from_fn(ty, field)?,
            };
        }
        let (structure, symbol) = (new.structure(), symbol_of(self.heap.type_info(ty)).expect("it is declared"));
        let can_park = symbol.origin == Origin::Script;
        for removed in &fields.removed {
            self.set_aside(removed, old.get(removed.position), pins, &mut parking);
        }
        let parked = self.close(&mut parking)?;
        if parked.is_empty() || !can_park {
            new.set_parked(None);
            return Ok((new.into_value(), parked));
        }
        // If the struct has no word for them yet, the reload is prepared again with one.
        self.parking_structs.get_or_insert_with(symbol, Clone::clone);
        if structure.parked_word().is_some() {
            new.set_parked(Some(self.share_fields(old.parked(), parked)?));
        }
        Ok((new.into_value(), Vec::new()))
    }

    /// Takes the value that a place holds to the new program. `earlier` is what was parked out of it before it was given
    /// that value.
    fn carry_held(
        &mut self,
        step: &Step<'h>,
        old: Option<&Value<'h>>,
        earlier: Option<ParkedValue<'h>>,
        pins: &mut Pins<'_>,
        parking: &mut Parking<'h>,
    ) -> Result<Value<'h>, Fault> {
        let (place, earlier) = (&step.place, earlier.filter(|earlier| !earlier.is_held_converted()));
        let (Some(source), Some(old)) = (&step.source, old) else { return self.heap.deep_copy(place.default.clone()) };
        let mut inside = if parking.has_unclaimed() { parking.take_inside(&source.former.name) } else { Vec::new() };
        let (value, parked) = match (&source.fields, old) {
            _ if step.is_idle => (old.clone(), None),
            (Some(fields), Value::Struct(old)) => {
                let (value, left_over) = self.carry_fields(fields, old, (place.ty, None), inside, pins)?;
                inside = left_over;
                (value, None)
            }
            _ => self.carry_whole(place, source, old, pins)?,
        };
        parking.put_inside(&place.name, inside);
        if parked.is_some() && earlier.is_some() {
            self.effects.push(Effect::Overwritten);
        }
        if let Some(parked) = parked.or_else(|| Some(behind(place, earlier?, PlaceState::Reassigned))) {
            parking.keep(parked);
        }
        Ok(value)
    }

    /// Follows a changed default, or converts a value, or parks it. Gives the new value, and what has to be parked.
    fn carry_whole(
        &mut self,
        place: &NewMember<'h>,
        source: &Source<'h>,
        old: &Value<'h>,
        pins: &mut Pins<'_>,
    ) -> Result<(Value<'h>, Option<ParkedValue<'h>>), Fault> {
        let former = &source.former;
        if source.is_default_changed
            && !former.is_state
            && self.is_at_default(old, source, place)
            && self.may_follow(place, pins, false)
        {
            self.effects.push(Effect::Followed);
            return Ok((self.follow(old, &place.default)?, None));
        }
        let (fit, known_effects) = (self.fit_place(old, former.ty, place)?, self.effects.len());
        let nearest = match fit {
            // From an `any`, `3` and `3.0` both become `3.0`. Only the old value can tell which it was.
            Fit::Exact(value) if former.ty == TypeId::ANY && self.has_changed_type(old, &value) => Some(value),
            Fit::Exact(value) => {
                if source.is_default_changed && !place.is_computed {
                    self.effects.push(Effect::Kept);
                    if !place.is_state {
                        pins.pin(&place.path);
                    }
                }
                return Ok((value, None));
            }
            Fit::Nearest(value) => {
                self.effects.push(Effect::Parked);
                Some(value)
            }
            Fit::Unfit => {
                self.effects.truncate(known_effects);
                self.effects.push(Effect::Parked);
                self.lost_variants += usize::from(old.variant().is_some() && !source.is_retyped);
                None
            }
        };
        let parked = self.parked_value(former, &place.path, old.clone(), pins);
        let stand_in = nearest.clone().unwrap_or_else(|| place.default.clone());
        let value = nearest.map_or_else(|| self.heap.deep_copy(place.default.clone()), Ok)?;
        Ok((value, Some(behind(place, parked, PlaceState::StandIn(stand_in)))))
    }

    /// Gives its new value to a place that a parked value belongs to. That value returns if the place is vacant, which
    /// means that nothing has been stored there since it was parked, and if it fits now.
    fn carry_with_parked(
        &mut self,
        step: &Step<'h>,
        old: Option<&Value<'h>>,
        parked: ParkedValue<'h>,
        pins: &mut Pins<'_>,
        parking: &mut Parking<'h>,
    ) -> Result<Carried<'h>, Fault> {
        let (place, held) = (&step.place, step.source.as_ref().zip(old));
        // A component or a computed global that a late `@was` finds in its place was made only because the `@was` was
        // missing, so it gives way to the parked value.
        let is_displaced = is_orphan(&parked)
            && (place.component.is_some() || place.is_computed)
            && held.is_some()
            && !pins.has_within(&place.path);
        let is_vacant = match held {
            None => true,
            Some((source, old)) if is_orphan(&parked) => {
                let is_default = self.is_at_default(old, source, place) || self.matches(old, &place.default);
                is_default && !pins.has_within(&place.path)
            }
            Some((_, old)) => holds_stand_in(&parked, old, &place.path, pins),
        };
        if (is_vacant || is_displaced)
            && let Some(value) = self.give_back(&parked, place, pins)?
        {
            if !parked.is_untouched() {
                self.effects.push(Effect::Restored);
            }
            if !is_vacant && let Some((source, old)) = held {
                self.effects.push(Effect::Parked);
                self.park_orphan(ParkedValue::new(source.former.name.clone(), old.clone()), parking);
            }
            return Ok(Carried { value, has_returned: true });
        }
        if !is_vacant {
            if is_orphan(&parked) && !parked.is_untouched() {
                self.effects.push(Effect::Kept);
            }
            let value = self.carry_held(step, old, Some(parked), pins, parking)?;
            return Ok(Carried { value, has_returned: false });
        }
        let had_stand_in = parked.earlier_stand_in.is_some();
        let (value, parked) = self.uncounted(|this| this.renew_stand_in(place, held, parked))?;
        // A computed place that gets its stand-in back is as it was, so its initializer must not run.
        let has_returned = place.is_computed && had_stand_in && parked.earlier_stand_in.is_none();
        parking.keep(parked);
        Ok(Carried { value, has_returned })
    }

    /// Gives a vacant place that still cannot hold its parked value a stand-in for the new program.
    fn renew_stand_in(
        &mut self,
        place: &NewMember<'h>,
        held: Option<(&Source<'h>, &Value<'h>)>,
        mut parked: ParkedValue<'h>,
    ) -> Result<(Value<'h>, ParkedValue<'h>), Fault> {
        // This edit may have made the place one for the enum of a parked variant, which that enum lacks.
        let (own, ty) = (parked.value.variant(), self.heap.required(place.ty));
        if own.is_some_and(|(own, _)| self.translation.successor(own) == Some(ty)) {
            let is_marked_late =
                !self.plan.late_marks(None, &self.heap.type_info(ty).enumeration().symbol.name).is_empty();
            let is_new_place = is_orphan(&parked) || held.is_none_or(|(source, _)| source.is_retyped);
            self.lost_variants += usize::from(is_marked_late || is_new_place);
        }
        let (value, stand_in) = match self.fit(&parked.value, place.ty)?.value() {
            Some(nearest) => (nearest.clone(), nearest),
            None => match self.keep_stand_in(place, held, &mut parked)? {
                Some(kept) => kept,
                None => (self.default_in_place_of(held.map(|(_, old)| old), place)?, place.default.clone()),
            },
        };
        Ok((value, behind(place, parked, PlaceState::StandIn(stand_in))))
    }

    /// A stand-in that is its place's default follows that. Any other stays what it was for as long as it fits, since the
    /// default of a struct's field depends on where the struct is. Gives the place's value, and what to compare it with.
    fn keep_stand_in(
        &mut self,
        place: &NewMember<'h>,
        held: Option<(&Source<'h>, &Value<'h>)>,
        parked: &mut ParkedValue<'h>,
    ) -> Result<Option<(Value<'h>, Value<'h>)>, Fault> {
        if let Some(earlier) = &parked.earlier_stand_in
            && let Fit::Exact(earlier) = self.fit(earlier, place.ty)?
        {
            parked.earlier_stand_in = None;
            return Ok(Some((earlier.clone(), earlier)));
        }
        let (Some((source, old)), PlaceState::StandIn(stand_in)) = (held, &parked.place) else { return Ok(None) };
        if source.former.has_default(old) {
            return Ok(None);
        }
        if let (Fit::Exact(value), Fit::Exact(stand_in)) = (self.fit(old, place.ty)?, self.fit(stand_in, place.ty)?) {
            return Ok(Some((value, stand_in)));
        }
        if let Some(earlier) = self.worth_remembering(&source.former, old) {
            parked.earlier_stand_in = Some(self.refreshed(&earlier)?);
        }
        Ok(None)
    }

    /// The stand-in that a place is about to lose, if it must be kept for undoing the edit. One that equals the default can
    /// be made again, unless an initializer may take its place. One with containers in it is not kept, since that would
    /// take a copy.
    fn worth_remembering(&self, former: &OldMember<'h>, stand_in: &Value<'h>) -> Option<Value<'h>> {
        let has_containers = stand_in.own_type().is_some_and(|ty| self.heap.type_info(ty).has_containers);
        // A save says of a computed place only that it is `@state`.
        let may_be_computed = former.is_state && former.path.len() == 1;
        (!has_containers && (may_be_computed || !former.has_default(stand_in))).then(|| stand_in.clone())
    }

    /// A place's default. An array or map that is that already stays the same one, since others may share it.
    fn default_in_place_of(&self, old: Option<&Value<'h>>, place: &NewMember<'h>) -> Result<Value<'h>, Fault> {
        let stays = |old: &&Value<'h>| {
            old.container_word().is_some()
                && place.default.own_type().is_some_and(|ty| self.typing.fits(old, ty))
                && self.matches(old, &place.default)
        };
        old.filter(stays).map_or_else(|| self.heap.deep_copy(place.default.clone()), |old| Ok(old.clone()))
    }

    /// A parked value as a place would hold it, if that can. The value's pins go back to the place.
    pub fn give_back(
        &mut self,
        parked: &ParkedValue<'h>,
        place: &NewMember<'h>,
        pins: &mut Pins<'_>,
    ) -> Result<Option<Value<'h>>, Fault> {
        if self.follows_whole(parked) && self.may_follow(place, pins, parked.is_from_save) {
            return self.heap.deep_copy(place.default.clone()).map(Some);
        }
        let known_effects = self.effects.len();
        let own_type = parked.value.own_type().unwrap_or(TypeId::ANY);
        // The `3` of an `any` that became a `float` stays parked while its place would turn it into `3.0`.
        let is_back = |this: &Self, value: &Value<'h>| {
            let is_held_converted = match (&parked.place, value.fields()) {
                (PlaceState::StandIn(held), Some(_)) => this.matches(held, value),
                _ => parked.is_held_converted(),
            };
            !(is_held_converted && this.has_changed_type(&parked.value, value))
        };
        let fit = self.fit_place(&parked.value, own_type, place)?;
        let Some(value) = fit.exact().filter(|value| is_back(self, value)) else {
            self.effects.truncate(known_effects);
            return Ok(None);
        };
        for rest in self.translate_pins(parked, &value) {
            pins.pin(&place.path.join(&rest));
        }
        self.follow_untouched_parts(value, parked, place, pins).map(Some)
    }

    /// [`Converter::fit`], for a variable of a waiting call or a closure. Its old type is not known, and so may have been `any`.
    pub fn fit_local(&mut self, value: &Value<'h>, ty: TypeId) -> Result<Fit<'h>, Fault> {
        self.fit_from(value, if ty == TypeId::ANY { value.own_type().unwrap_or(ty) } else { TypeId::ANY }, ty)
    }

    /// [`Converter::fit`], for a value that was in a place of type `from`.
    fn fit_place(&mut self, value: &Value<'h>, from: TypeId, place: &NewMember<'h>) -> Result<Fit<'h>, Fault> {
        if place.is_event
            && let &Value::Array(handlers) = value
            && matches!(self.heap.type_info(handlers.element_type()).kind, bpvm_object::Kind::Function(..))
        {
            return self.fit_handlers(handlers, place.ty).map(Fit::Exact);
        }
        self.fit_from(value, from, place.ty)
    }

    fn fit_from(&mut self, value: &Value<'h>, from: TypeId, ty: TypeId) -> Result<Fit<'h>, Fault> {
        // An array or map that an `any` held has a type of its own, which the `any` has to get back.
        let was_held = |original: &Original<'h>| original.conversion == Conversion::OutOfAny;
        let original =
            if ty == TypeId::ANY && from != TypeId::ANY { self.unchanged_original(value, was_held) } else { None };
        let fit = self.fit(original.as_ref().unwrap_or(value), ty)?;
        if from == TypeId::ANY
            && ty != TypeId::ANY
            && let Fit::Exact(copy) = &fit
            && self.is_copy_of(value, copy)
            && copy.original().is_none_or(|original| original.conversion != Conversion::LostClass)
        {
            copy.set_original(&Original { container: value.clone(), conversion: Conversion::OutOfAny });
        }
        Ok(fit)
    }

    fn is_copy_of(&self, container: &Value<'h>, copy: &Value<'h>) -> bool {
        let made = container.container_word().zip(copy.own_type()).and_then(|key| self.copies.get(&key));
        made.is_some_and(|made| made.as_ref().is_some_and(|made| made.is(copy)))
    }

    /// An old place's value as it is parked. Its pins, which are under `path`, go with it.
    fn parked_value(
        &mut self,
        former: &OldMember<'h>,
        path: &[Name],
        value: Value<'h>,
        pins: &mut Pins<'_>,
    ) -> ParkedValue<'h> {
        // A value that is not a struct follows whole or not at all.
        let may_follow = |default: &&Value<'h>| {
            !former.is_state
                && !pins.covers(path)
                && (matches!(value, Value::Struct(_)) || default.is_identical(&value) == Ok(true))
        };
        let default = former.default.as_ref().filter(may_follow).cloned();
        let mut parked = ParkedValue { default, pins: pins.take(path), ..ParkedValue::new(former.name.clone(), value) };
        if let (Value::Struct(fields), Some(Value::Struct(default))) = (&parked.value, &parked.default) {
            pin_touched_fields(fields, default, &FieldPath::default(), &mut parked.pins);
        }
        parked.is_from_save = self.plan.options.is_restore && parked.default.is_some();
        if parked.is_untouched() && self.has_state(&parked.value) {
            parked.default = None;
        }
        parked
    }

    /// Counts the effects from a position on under a subject, if there is one.
    #[inline]
    fn count_since(&mut self, known_effects: usize, subject: Option<Subject>) {
        if self.effects.len() > known_effects
            && let Some(subject) = subject
        {
            self.tally.add_all(subject, self.effects.drain(known_effects..));
        }
    }
}

/// Parks a value behind a place of the new program, under the names of that.
fn behind<'h>(place: &NewMember<'h>, parked: ParkedValue<'h>, state: PlaceState<'h>) -> ParkedValue<'h> {
    ParkedValue { key: place.name.clone().into(), was: place.was.clone(), place: state, ..parked }
}

/// Pins the fields of a value that is being parked where they differ from its default. A later edit could make the two look
/// alike, as by removing the variant that the default has.
fn pin_touched_fields<'h>(
    value: &StructValue<'h>,
    default: &StructValue<'h>,
    path: &FieldPath,
    pins: &mut Vec<FieldPath>,
) {
    if value.ty() != default.ty() {
        return;
    }
    for (field, (held, default)) in value.structure().properties().zip(value.fields().zip(default.fields())) {
        if held.is_identical(&default) == Ok(true) || has_stand_in(value, field.name(), &held) {
            continue;
        }
        let path = path.child(field.name());
        match (&held, &default) {
            (Value::Struct(held), Value::Struct(default)) if field.ty != TypeId::ANY => {
                pin_touched_fields(held, default, &path, pins);
            }
            _ if pins.contains(&path) => {}
            _ => pins.push(path),
        }
    }
}
