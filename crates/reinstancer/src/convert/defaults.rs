//! Changed defaults. When `var hp = 10` becomes `var hp = 20`, an object whose `hp` is *untouched* follows to 20, and
//! the others keep their value. Untouched means that it equals the old default, and is neither pinned nor `@state`.

use bpvm_bytecode::Assignments;
use bpvm_object::{Container, Fault, Kind, ParkedFields, ParkedValue, StructValue, Value};

use super::stand_ins::has_stand_in;
use super::steps::Source;
use super::{Converter, NewMember, Pins, Step, is_read_only};
use crate::report::Effect;
use crate::stack::recurse;

impl<'h> Converter<'_, 'h> {
    /// Whether a place that holds its default may take a new one. A restore gives back what was saved, so a saved value
    /// must also be plain tuning, which no code of the program assigns.
    #[inline]
    pub(super) fn may_follow(&self, place: &NewMember<'h>, pins: &Pins<'_>, is_from_save: bool) -> bool {
        let is_saved = is_from_save || self.plan.options.is_restore;
        !(place.is_state || pins.touches(&place.path) || is_saved && (place.is_native || self.is_assigned(place)))
    }

    fn is_assigned(&self, place: &NewMember<'h>) -> bool {
        let assignments = self.assignments.get_or_init(|| Assignments::of(&self.plan.new, self.api));
        assignments.assigns(place.declarer.as_ref(), &place.path)
    }

    /// Whether a place holds its old default, with nothing in it that following a new one would lose.
    #[inline]
    pub(super) fn is_at_default(&mut self, value: &Value<'h>, source: &Source<'h>, place: &NewMember<'h>) -> bool {
        if !source.former.has_default(value) {
            return false;
        }
        // An array or map that keeps its type follows in place, so a waiting call or a host that holds it follows too.
        // Any other holder has it as data of its own, and so does every holder if an optional's new default is `none`.
        let follows_in_place = !source.is_retyped
            && !place.default.is_none()
            && source.former.ty != bpvm_object::TypeId::ANY
            && self.typing.upcoming_type(source.former.ty).is_some()
            && !is_read_only(value);
        match value.container_word() {
            Some(word) if follows_in_place => !self.is_stored_twice(word) && !self.has_state_inside(value),
            _ => !self.has_state(value),
        }
    }

    /// Whether a property is to be initialized afresh. That is so if an edit has given an initializer to one that still holds
    /// its old default, and a closure in that cannot go on: `|| 1` has become `|| hp`, and a constant closure has no `self`.
    #[inline]
    pub fn gives_way_to_initializer(&mut self, step: &Step<'h>, value: &Value<'h>, pins: &Pins<'_>) -> bool {
        let (place, Some(Source { former, .. })) = (&step.place, &step.source) else { return false };
        let has_new_initializer = place.is_computed && place.declarer.is_some() && !former.is_state;
        let gives_way = has_new_initializer
            && !pins.touches(&place.path)
            && former.has_default(value)
            && self.holds_lost_constant(value)
            && !self.has_state(value);
        if gives_way {
            self.mark_unreported(value);
        }
        gives_way
    }

    /// Whether a parked value is untouched throughout.
    pub(super) fn follows_whole(&mut self, parked: &ParkedValue<'h>) -> bool {
        parked.is_untouched() && !self.has_state(&parked.value)
    }

    /// What a property holds once its old default, `value`, has followed to a new one.
    pub(super) fn follow(&mut self, value: &Value<'h>, default: &Value<'h>) -> Result<Value<'h>, Fault> {
        let fresh = self.heap.deep_copy(default.clone())?;
        self.mark_unreported(value);
        let keeps_type = fresh.container_word().and(fresh.own_type()).is_some_and(|ty| self.typing.fits(value, ty));
        if value.container_word().is_some() && keeps_type && !is_read_only(value) {
            self.replace_contents(value, &fresh);
            return Ok(value.clone());
        }
        Ok(fresh)
    }

    /// Has each part of a returning value that equals its old default follow the place's default. A part that was touched
    /// and equals the new default is pinned, or it would pass for untouched from now on.
    pub(super) fn follow_untouched_parts(
        &mut self,
        value: Value<'h>,
        parked: &ParkedValue<'h>,
        place: &NewMember<'h>,
        pins: &mut Pins<'_>,
    ) -> Result<Value<'h>, Fault> {
        if place.is_state || place.is_event || place.component.is_some() {
            return Ok(value);
        }
        let old_default = match &parked.default {
            Some(default) => self.uncounted(|this| this.fit(default, place.ty))?.exact(),
            None => None,
        };
        self.follow_parts(value, old_default, parked.is_from_save, place, pins)
    }

    fn follow_parts(
        &mut self,
        value: Value<'h>,
        old_default: Option<Value<'h>>,
        is_from_save: bool,
        place: &NewMember<'h>,
        pins: &mut Pins<'_>,
    ) -> Result<Value<'h>, Fault> {
        if old_default.as_ref().is_some_and(|old| self.matches(old, &place.default)) {
            return Ok(value);
        }
        if self.heap.type_info(place.ty).kind == Kind::Struct
            && let (Value::Struct(mut fields), Some(Value::Struct(old)), Value::Struct(new)) =
                (value.clone(), &old_default, &place.default)
        {
            for position in 0..new.fields().len() {
                let inner = place.field(new, position);
                if has_stand_in(&fields, &inner.name, &fields.get(position)) {
                    continue;
                }
                let field =
                    self.follow_parts(fields.get(position), Some(old.get(position)), is_from_save, &inner, pins)?;
                self.typing.set_field(&mut fields, position, &field)?;
            }
            return Ok(Value::Struct(fields));
        }
        let is_untouched = old_default.is_some_and(|old| old.is_identical(&value) == Ok(true));
        if is_untouched && self.may_follow(place, pins, is_from_save) && !self.has_state(&value) {
            self.effects.push(Effect::Followed);
            return self.heap.deep_copy(place.default.clone());
        }
        if !place.is_state && self.matches(&value, &place.default) {
            pins.pin(&place.path);
        }
        Ok(value)
    }

    /// Whether a value that equals a default is still more than that: a container in it is shared, or something in it is
    /// parked. Since it equals a default, it is a tree.
    pub(super) fn has_state(&mut self, value: &Value<'h>) -> bool {
        let is_shared = |container: Container<'h>| container.is_read_only() || self.is_shared(container.word());
        value.as_container().is_some_and(is_shared) || self.has_state_inside(value)
    }

    fn has_state_inside(&mut self, value: &Value<'h>) -> bool {
        let parked_fields = value.parked_fields().map_or_else(Vec::new, ParkedFields::values);
        value.has_parked_items()
            || parked_fields.iter().any(|parked| !self.follows_whole(parked))
            || value.children().any(|child| recurse(|| self.has_state(&child.value)))
    }

    /// Whether an old value, renames aside, equals a constant of the new program.
    pub fn matches(&self, old: &Value<'h>, new: &Value<'h>) -> bool {
        let translation = self.translation;
        let matches = |old: &Value<'h>, new: &Value<'h>| recurse(|| self.matches(old, new));
        match (old, new) {
            (&Value::Int(int), &Value::Float(float)) | (&Value::Float(float), &Value::Int(int)) => int as f64 == float,
            (Value::Variant(..) | Value::DataVariant(_), Value::Variant(..) | Value::DataVariant(_)) => {
                new.variant().is_some_and(|(ty, position)| self.variant_in(old, ty) == Some(position))
                    && new.fields().is_none_or(|new| self.fields_match(old.fields(), new))
            }
            (Value::Struct(old), Value::Struct(new)) if translation.converts(self.heap, old.ty(), new.ty()) => {
                self.fields_match(Some(old), new)
            }
            (&Value::Function(old), &Value::Function(new)) if old.is_closure() => self.closure_matches(old, new),
            (&Value::Function(old), &Value::Function(new)) if old.receiver().is_none() => {
                let renamed = translation.function(self.typing, old);
                renamed == Some((new.selector(), new.ty())) && old.origin() == new.origin()
            }
            (Value::Array(old), Value::Array(new)) => {
                old.len() == new.len() && old.iter().zip(new.iter()).all(|(old, new)| matches(&old, &new))
            }
            (Value::Map(old), Value::Map(new)) => {
                let mut entries = old.iter().zip(new.iter());
                old.len() == new.len() && entries.all(|(a, b)| matches(&a.0, &b.0) && matches(&a.1, &b.1))
            }
            (
                Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_) | Value::Variant(..),
                _,
            )
            | (Value::Struct(_) | Value::Object(_) | Value::Class(_) | Value::Array(_) | Value::Map(_), _)
            | (Value::DataVariant(_) | Value::Function(_), _) => old.is_identical(new) == Ok(true),
        }
    }

    /// A field that the old value lacks counts as holding its default.
    fn fields_match(&self, old: Option<&StructValue<'h>>, new: &StructValue<'h>) -> bool {
        let sources = old.map(|old| self.translation.field_sources(old.structure(), new.structure()));
        new.fields().enumerate().all(|(position, field)| {
            let source = old.zip(sources.as_ref().and_then(|sources| sources[position]));
            match source {
                Some((old, source)) => recurse(|| self.matches(&old.get(source), &field)),
                // No conversion comes between these two, so in an `any`, `1` is not `1.0`.
                None => self.heap.get(self.translation.field_default(new, position)).is_identical(&field) == Ok(true),
            }
        })
    }
}
