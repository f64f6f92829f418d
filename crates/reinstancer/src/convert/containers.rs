//! Arrays and maps: renewing one in place, copying one for a holder that asks for another type, and an event's handlers.

use bpvm_object::{Array, ChildRole, Container, Conversion, Fault, Kind, Map, MapSlot, Original, TypeId, Value};
use hashbrown::HashSet;

use super::translation::symbol_of;
use super::{Converter, Fit, Settled, is_read_only, nested_values};
use crate::report::Effect;
use crate::stack::recurse;

/// How many conversions back a copy's original is looked for. An edited save could make them a circle.
const MOST_ORIGINALS: usize = 16;

impl<'h> Converter<'_, 'h> {
    /// Renews these containers, and counts what happened to each under its type.
    pub fn renew_all(&mut self, containers: impl Iterator<Item = Value<'h>>) -> Result<(), Fault> {
        let heap = self.heap;
        for defaults in heap.schema().classes().map(|class| heap.defaults(class.id)) {
            for property in defaults.structure().properties().filter(|own| heap.type_info(own.ty).has_containers) {
                self.mark_unreported(&defaults.get(property)?);
            }
        }
        // Whether an effect matters is known only once every holder has asked for its copy.
        let mut changed = Vec::new();
        for container in containers {
            self.is_inside_default = container.container_word().is_some_and(|word| self.unreported.contains(&word));
            self.renew(&container)?;
            self.is_inside_default = false;
            if !self.effects.is_empty() {
                changed.push((container, std::mem::take(&mut self.effects)));
            }
        }
        for (container, effects) in changed {
            if container.container_word().is_some_and(|word| !self.unreported.contains(&word)) {
                let ty = container.own_type().and_then(|ty| self.typing.upcoming_type(ty)).expect("it was renewed");
                let subject = self.tally.subject_as_given(self.typing.describe(ty).to_string());
                self.tally.add_all(subject, effects);
            }
        }
        Ok(())
    }

    /// Has a container take the contents of a new one, unless it has been given others already.
    pub fn replace_contents(&mut self, container: &Value<'h>, contents: &Value<'h>) {
        if container.container_word().is_some_and(|word| self.renewed.insert(word)) {
            self.migration.replace_contents(container, contents);
        }
    }

    /// Keeps the containers in a default out of the report, since they are not live data.
    pub fn mark_unreported(&mut self, default: &Value<'h>) {
        if default.container_word().is_some_and(|word| !self.unreported.insert(word)) {
            return;
        }
        for part in nested_values(self.heap, default) {
            recurse(|| self.mark_unreported(&part));
        }
    }

    /// The handlers of an event. One that does not fit it, or that is a method of a parked component, is parked in its
    /// position, where `none` stands in for it.
    pub(super) fn fit_handlers(&mut self, old: Array<'h>, ty: TypeId) -> Result<Value<'h>, Fault> {
        let (heap, new) = (self.heap, Array::new(self.heap, ty, old.len())?);
        let mut bound = HashSet::new();
        if old.has_parked() {
            bound.extend(old.iter().filter_map(|handler| handler.function_key()));
        }
        for (index, held) in old.iter().enumerate() {
            let parked = old.parked_at(index);
            let Value::Function(handler) = *parked.as_ref().unwrap_or(&held) else { continue };
            if Value::Function(handler).is_none() {
                continue;
            }
            let is_bound = |handler: &Value<'h>| handler.function_key().is_some_and(|key| bound.contains(&key));
            let rebound = self.rebind_handler(handler, new.element_type())?.map(Value::Function);
            let is_suspended = self.is_suspended(handler.callee());
            match rebound {
                // A script has bound it again meanwhile, or another parked handler has returned as the same function.
                Some(value) if parked.is_some() && is_bound(&value) => {}
                Some(value) if !is_suspended => {
                    if parked.is_some() {
                        self.effects.push(Effect::HandlerRestored);
                        bound.extend(value.function_key());
                    }
                    self.typing.push(new, &value)?;
                }
                Some(_) | None => {
                    if parked.is_none() {
                        self.effects.push(Effect::HandlerParked);
                    }
                    self.typing.push(new, &heap.blank(new.element_type())?)?;
                    new.park_at(new.len() - 1, &self.refreshed(&Value::Function(handler.callee()))?)?;
                }
            }
        }
        let is_same = old.ty() == ty && !old.has_parked() && !new.has_parked() && old.len() == new.len();
        if is_same && old.iter().zip(new.iter()).all(|(old, new)| old.is(&new)) {
            return Ok(Value::Array(old));
        }
        self.unreported.insert(old.word());
        Ok(Value::Array(new))
    }

    /// A container of another type, if every element converts. All holders that ask for that type get the same one.
    pub(super) fn copy(&mut self, container: &Value<'h>, ty: TypeId) -> Result<Option<Value<'h>>, Fault> {
        let word = container.container_word().expect("it is an array or a map");
        if let Some(known) = self.copies.get(&(word, ty)) {
            self.reused_copies.insert((word, ty));
            return Ok(known.clone());
        }
        if let Some(original) = self.unchanged_original(container, |original| self.typing.fits(&original.container, ty))
        {
            self.unreported.insert(word);
            return Ok(Some(original));
        }
        let own = container.own_type().expect("a container has a type");
        // The holder's type is what it was but for a class that is gone, so an element that no longer fits is parked.
        let has_lost_class = self.translation.successor(own) == Some(ty);
        // The original is kept wherever converting the copy back would not give it.
        let is_shared = self.is_shared(word);
        let holds_any = self.heap.type_info(own).parts().contains(&TypeId::ANY);
        let is_special = holds_any || is_read_only(container) || container.has_parked_items();
        let keeps_original = has_lost_class || is_shared || is_special || self.is_inside_kept_original;

        // It is listed before it is filled, in case it contains itself.
        let copy = self.empty_like(container, ty)?;
        self.copies.insert((word, ty), Some(copy.clone()));
        let (known_copies, known_boxes) = (self.copies.len(), self.boxes.len());
        let was_inside = std::mem::replace(&mut self.is_inside_kept_original, keeps_original);
        let fits = has_lost_class || self.uncounted(|this| recurse(|| this.fits_throughout(container, ty)))?;
        if fits {
            recurse(|| self.fill(&copy, container))?;
        }
        self.is_inside_kept_original = was_inside;
        if !fits {
            self.copies.insert((word, ty), None);
            // Whatever was converted inside it and refers back to it holds the copy that is given up.
            if self.reused_copies.contains(&(word, ty)) {
                let failed: Vec<_> = self.copies.drain(known_copies..).filter(|(_, copy)| copy.is_none()).collect();
                self.copies.extend(failed);
                self.boxes.truncate(known_boxes);
            }
            return Ok(None);
        }

        self.unreported.insert(word);
        if is_shared && !has_lost_class {
            self.effects.push(Effect::Split);
        }
        if keeps_original {
            let conversion = if has_lost_class { Conversion::LostClass } else { Conversion::Retyped };
            copy.set_original(&Original { container: container.clone(), conversion });
        }
        Ok(Some(copy))
    }

    /// The container that an unchanged copy was made from, in one conversion or several, if `is_wanted` holds for it.
    pub(super) fn unchanged_original(
        &self,
        copy: &Value<'h>,
        is_wanted: impl Fn(&Original<'h>) -> bool,
    ) -> Option<Value<'h>> {
        let mut copy = copy.clone();
        for _ in 0..MOST_ORIGINALS {
            let original = copy.original()?;
            let mut known = self.unchanged.borrow_mut();
            if !*known.entry(copy.container_word()?).or_insert_with(|| self.is_unchanged(&copy, &mut HashSet::new())) {
                return None;
            }
            if is_wanted(&original) {
                return Some(original.container);
            }
            copy = original.container;
        }
        None
    }

    /// The type that a container had before it lost a class, if that class is back.
    pub(super) fn regained_type(&self, container: &Value<'h>) -> Option<TypeId> {
        let is_back = |original: &Original<'h>| {
            let ty = original.container.own_type();
            original.conversion == Conversion::LostClass && ty.is_some_and(|ty| self.typing.upcoming_type(ty).is_some())
        };
        self.unchanged_original(container, is_back)?.own_type()
    }

    /// Whether no script has changed a copy, or the copies that were made with it of the containers inside it.
    fn is_unchanged(&self, copy: &Value<'h>, seen: &mut HashSet<u64>) -> bool {
        let Some(original) = copy.original() else { return false };
        seen.extend(copy.container_word());
        seen.extend(nested_values(self.heap, &original.container).iter().filter_map(Value::container_word));
        nested_values(self.heap, copy).iter().all(|inner| {
            inner.container_word().is_none_or(|word| seen.contains(&word)) || recurse(|| self.is_unchanged(inner, seen))
        })
    }

    /// Gives an array or map the contents that it has in the new program.
    fn renew(&mut self, container: &Value<'h>) -> Result<(), Fault> {
        let Some((old, word)) = container.own_type().zip(container.container_word()) else { return Ok(()) };
        // One whose type is gone is held only as a parked value, and waits as it is for the type to return.
        let Some(new) = self.typing.upcoming_type(old) else { return Ok(()) };
        let may_stay = old == new && !container.has_parked_items();
        if self.renewed.contains(&word) || may_stay && self.stays(container)? {
            return Ok(());
        }
        let contents = self.empty_like(container, new)?;
        self.fill(&contents, container)?;
        if let Some(original) = container.original() {
            contents.set_original(&original);
        }
        self.replace_contents(container, &contents);
        Ok(())
    }

    /// Whether a container of a type that stays needs no change.
    fn stays(&mut self, container: &Value<'h>) -> Result<bool, Fault> {
        let types = self.heap.type_info(container.own_type().expect("a container has a type")).parts();
        if !types.iter().any(|&part| self.translation.affects(part)) {
            return Ok(true);
        }
        for child in container.children_with_parked() {
            let fit = if child.role == ChildRole::MapKey { Self::fit_key } else { Self::fit };
            let (ty, value) = (child.ty, child.parked_or_value());
            if !self.uncounted(|this| fit(this, &value, ty))?.exact().is_some_and(|new| new.is(&value)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether every key and element converts for a container of another type. One that is parked, or that this edit
    /// would park in any case, need not if its new place is still of its kind, where it can wait.
    fn fits_throughout(&mut self, container: &Value<'h>, ty: TypeId) -> Result<bool, Fault> {
        let new_types = self.heap.type_info(ty).parts();
        for child in container.children_with_parked() {
            let (old, new) = (child.ty, new_types[usize::from(child.role == ChildRole::MapValue)]);
            let (is_parked, value) = (child.parked.is_some(), child.parked_or_value());
            let goes_on =
                |old: TypeId| self.translation.converts(self.heap, self.heap.required(old), self.heap.required(new));
            let can_wait = new == TypeId::ANY || goes_on(old) || value.own_type().is_some_and(goes_on);
            if !matches!(self.fit(&value, new)?, Fit::Unfit) {
                continue;
            }
            // A `none` does not hold back the elements that have a value.
            if value.is_none()
                && self.heap.type_info(old).optional_of().is_some_and(|inner| self.may_convert(inner, new))
            {
                continue;
            }
            let would_be_parked = match self.translation.successor(old) {
                Some(own) => matches!(self.fit(&value, own)?, Fit::Unfit),
                None => true,
            };
            if !(can_wait && (is_parked || would_be_parked)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether some values of an old type convert to a new one.
    fn may_convert(&self, old: TypeId, new: TypeId) -> bool {
        let [before, after] = [old, new].map(|ty| &self.heap.type_info(ty).kind);
        self.translation.converts(self.heap, old, new)
            || matches!((before, after), (Kind::Int, Kind::Float) | (Kind::Float, Kind::Int))
            || matches!((before, after), (Kind::Array(_), Kind::Array(_)) | (Kind::Map(..), Kind::Map(..)))
    }

    fn empty_like(&self, container: &Value<'h>, ty: TypeId) -> Result<Value<'h>, Fault> {
        let capacity = container.as_container().map_or(0, Container::len);
        Ok(Container::new(self.heap, ty, capacity)?.expect("it is the type of a container").value())
    }

    /// Converts the contents of one container into another. Every element and entry keeps its position.
    fn fill(&mut self, new: &Value<'h>, old: &Value<'h>) -> Result<(), Fault> {
        match (new, old) {
            (&Value::Array(new), &Value::Array(old)) => {
                for (index, held) in old.iter().enumerate() {
                    let Settled { value, parked } = self.settle(&held, old.parked_at(index), new.element_type())?;
                    self.typing.push(new, &value)?;
                    if let Some(parked) = parked {
                        new.park_at(index, &parked)?;
                    }
                }
                Ok(())
            }
            (&Value::Map(new), &Value::Map(old)) => self.fill_map(new, old),
            _ => unreachable!("both are arrays or both are maps"),
        }
    }

    fn fill_map(&mut self, new: Map<'h>, old: Map<'h>) -> Result<(), Fault> {
        let (key_type, value_type) = new.entry_types();
        let taken = self.uncounted(|this| this.taken_keys(old, new.ty()))?;
        let keys_may_differ = old.has_parked() && self.may_tell_apart(old.entry_types().0);
        let typing = self.typing;
        let is_in = |map: Map<'h>, key: &Value<'h>| typing.get(map, key).is_ok_and(|found| found.is_some());
        for slot in old.slots() {
            let (held_key, parked_key, held, parked) = match slot {
                MapSlot::Live { key, value, parked_key, parked } => (Some(key), parked_key, value, parked),
                MapSlot::Parked { key, .. } if key.is_none() => continue,
                MapSlot::Parked { key, value } => (None, Some(key), value, None),
            };
            let (was_parked, known_effects) = (held_key.is_none(), self.effects.len());
            let old_key = parked_key.clone().or(held_key).expect("an entry has a key");
            let fit = self.fit_key(&old_key, key_type)?;
            let exact_key = fit.clone().exact();
            let is_exact = exact_key.is_some();
            // A key that has been parked gives way to every one that has not, even to a later one.
            let taken = if parked_key.is_some() { taken } else { None };
            let is_free = |key: &Value<'h>| !(is_in(new, key) || taken.is_some_and(|it| is_in(it, key)));
            // An entry that was parked because its key had become equal to another stays parked until an edit could
            // make the two differ again, even if the other entry has gone meanwhile.
            let is_lossless = is_exact && !self.effects[known_effects..].contains(&Effect::Parked);
            let is_due = |key: &Value<'h>| {
                let is_whole = is_lossless && key.parked_fields().is_none();
                !was_parked || is_whole || keys_may_differ
            };
            let slot = match fit.value().filter(is_free).filter(is_due) {
                Some(key) => {
                    self.effects.extend(match (parked_key.is_some(), is_exact) {
                        _ if was_parked => Some(Effect::EntryRestored),
                        (true, true) => Some(Effect::Restored),
                        (false, false) => Some(Effect::Parked),
                        _ => None,
                    });
                    let Settled { value, parked } = self.settle(&held, parked, value_type)?;
                    MapSlot::Live { key, value, parked_key: (!is_exact).then_some(old_key), parked }
                }
                None => {
                    self.effects.truncate(known_effects);
                    if !was_parked {
                        self.effects.push(Effect::EntryParked);
                    }
                    MapSlot::Parked {
                        key: exact_key.unwrap_or(old_key),
                        value: self.refreshed(&parked.unwrap_or(held))?,
                    }
                }
            };
            typing.push_slot(new, &slot)?;
        }
        Ok(())
    }

    /// Whether this edit could make two keys of a type differ that were equal before it.
    fn may_tell_apart(&self, key: TypeId) -> bool {
        let (plan, info) = (self.plan, self.heap.type_info(key));
        match info.kind {
            Kind::Struct | Kind::DataEnum => {
                let symbol = symbol_of(info).expect("it is declared");
                let is_edited = plan.changed_types.contains(symbol) || !plan.successors().contains_key(symbol);
                is_edited
                    || plan.has_late_marks_in(&symbol.name)
                    || info.variants().iter().any(|variant| plan.has_late_marks_in(variant.name()))
                    || info.parts().into_iter().any(|field| self.may_tell_apart(field))
            }
            Kind::Optional(value) => self.may_tell_apart(value),
            Kind::Enum => plan.has_late_marks_in(&info.enumeration().symbol.name),
            Kind::Class(_) | Kind::Object(_) | Kind::Interface(_) => {
                plan.changes_hierarchy || !plan.added_classes.is_empty() || plan.has_late_marks()
            }
            Kind::Bool | Kind::Int | Kind::Float | Kind::String | Kind::Any => false,
            Kind::Array(_) | Kind::Map(..) | Kind::Function(..) => false,
        }
    }

    /// If a map has anything parked: a map with the keys that its entries are going to have, but for the keys that are parked.
    fn taken_keys(&mut self, old: Map<'h>, ty: TypeId) -> Result<Option<Map<'h>>, Fault> {
        if !old.has_parked() {
            return Ok(None);
        }
        let taken = Map::new(self.heap, ty)?;
        let (key_type, value_type) = taken.entry_types();
        let filler = self.heap.blank(value_type)?;
        for slot in old.slots() {
            if let MapSlot::Live { key, parked_key: None, .. } = slot
                && let Some(key) = self.fit_key(&key, key_type)?.value()
            {
                self.typing.insert(taken, &key, &filler)?;
            }
        }
        Ok(Some(taken))
    }

    /// Converts a map's key. A struct whose field has lost its variant would get the default there, and so become the key
    /// of another entry. Such a key does not fit.
    fn fit_key(&mut self, key: &Value<'h>, ty: TypeId) -> Result<Fit<'h>, Fault> {
        let (lost_variants, fit) = (self.lost_variants, self.fit(key, ty)?);
        let is_none = matches!(&fit, Fit::Exact(key) if key.is_none());
        Ok(if is_none || self.lost_variants > lost_variants { Fit::Unfit } else { fit })
    }
}
