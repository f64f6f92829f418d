//! Takes a value of any earlier program to a type of the new one, or finds that it cannot be done without loss.
//!
//! An array or map whose type goes on is never followed: its holders keep their reference, and its contents are
//! [renewed](Converter::renew) once, in place. That keeps what was shared shared, and makes cycles and long chains no
//! special case. Only a holder that asks for another element type gets a copy, and all that ask for it get the same one.

use bpvm_object::{Array, Fault, FunctionValue, Heap, Identity, Kind, Map, Migration, StructValue, TypeId, Value};
use hashbrown::{HashMap, HashSet};

use crate::translation::Translation;
use crate::{Effect, recurse};

pub(crate) struct Converter<'a, 'h> {
    pub heap: &'h Heap,
    pub migration: &'a mut Migration<'h>,
    pub translation: &'a Translation,
    /// What conversions have lost inside structs and containers, until the caller counts it.
    pub losses: Vec<Effect>,
    /// How many struct fields have lost their variant.
    lost_variants: usize,
    /// By a container's word and the type that was asked for. There is no copy if an element did not convert.
    copies: HashMap<(u64, TypeId), Option<Value<'h>>>,
    /// The structs that an `any` holds, which may be shared many times over.
    boxed: HashMap<Identity, (Value<'h>, bool)>,
    /// The containers that have been given new contents, and those contents.
    replaced: HashMap<u64, Value<'h>>,
    /// The containers that lose nothing worth a word if an element goes, since they are defaults or live on in a copy.
    unreported: HashSet<u64>,
}

/// A converted value, or nothing if it does not fit.
type Converted<'h> = Result<Option<Value<'h>>, Fault>;

impl<'a, 'h> Converter<'a, 'h> {
    pub fn new(migration: &'a mut Migration<'h>, translation: &'a Translation) -> Self {
        let (losses, lost_variants, copies, boxed, replaced, unreported) = Default::default();
        Self {
            heap: migration.heap(),
            migration,
            translation,
            losses,
            lost_variants,
            copies,
            boxed,
            replaced,
            unreported,
        }
    }

    pub fn convert(&mut self, value: &Value<'h>, ty: TypeId) -> Converted<'h> {
        let heap = self.heap;
        let goes_on = |own: TypeId| self.translation.successor(own) == Some(ty);
        let converted = match (value, &heap.type_info(ty).kind) {
            (Value::Function(_), _) if value.is_none() => Value::None,
            (Value::Object(_), _) if value.is_none() && !heap.fits(value, ty) => Value::None,
            (Value::Function(function), _) => return Ok(self.rebind(*function)?.filter(|new| heap.fits(new, ty))),
            (Value::Class(class), _) => {
                let surviving = Value::Class(heap.hierarchy().surviving(*class));
                if !surviving.is(value) && heap.fits(&surviving, ty) {
                    self.losses.push(Effect::ClassFellBack);
                }
                surviving
            }
            (_, Kind::Any) => return self.convert_held(value),
            (&Value::Int(int), Kind::Float) if int as f64 as i128 == i128::from(int) => Value::Float(int as f64),
            (&Value::Float(float), Kind::Int) if float.fract() == 0.0 && float as i128 == i128::from(float as i64) => {
                Value::Int(float as i64)
            }
            (&Value::Variant(own, position), _) if goes_on(own) => {
                return Ok(self.translation.variant(own, position).map(|position| Value::Variant(ty, position)));
            }
            (Value::Struct(value), _) if goes_on(value.ty()) => recurse(|| self.convert_fields(value, ty))?,
            (Value::Array(array), Kind::Array(_)) if !goes_on(array.ty()) => return self.copy(value, ty),
            (Value::Map(map), Kind::Map(..)) if !goes_on(map.ty()) => return self.copy(value, ty),
            _ => value.clone(),
        };
        Ok(heap.fits(&converted, ty).then_some(converted))
    }

    /// The handlers of an event that still fit it.
    pub fn rebind_all(&mut self, old: Array<'h>, ty: TypeId) -> Result<Value<'h>, Fault> {
        let (new, old_value) = (Array::new(self.heap, ty, old.len())?, Value::Array(old));
        self.mark_unreported(&old_value);
        for handler in old.iter().filter(|handler| !handler.is_none()) {
            match self.convert(&handler, new.element_type())? {
                Some(handler) => new.push(&handler)?,
                None => self.losses.push(Effect::Unbound),
            }
        }
        let is_same =
            old.ty() == ty && old.len() == new.len() && old.iter().zip(new.iter()).all(|(old, new)| old.is(&new));
        Ok(if is_same { old_value } else { Value::Array(new) })
    }

    /// Gives an array or map the contents that it has in the new program. What does not fit is left out.
    pub fn renew(&mut self, container: &Value<'h>) -> Result<(), Fault> {
        let Some((old, word)) = container.own_type().zip(word_of(container)) else { return Ok(()) };
        // One whose type is gone can only be parked, and waits as it is for the type to return.
        let Some(new) = self.translation.successor(old) else { return Ok(()) };
        if self.replaced.contains_key(&word) || old == new && self.is_unchanged(container, new)? {
            return Ok(());
        }
        let contents = self.empty_like(container, new)?;
        let left_out = self.fill(&contents, container, usize::MAX)?;
        self.losses.extend(std::iter::repeat_n(Effect::Removed, left_out));
        self.replace_contents(container, &contents);
        Ok(())
    }

    /// How many of a container's first elements [`Converter::renew`] leaves out.
    pub fn removed_among_first(&mut self, container: &Value<'h>, count: usize) -> Result<usize, Fault> {
        let Some(old) = container.own_type().filter(|_| word_of(container).is_some()) else { return Ok(0) };
        let is_affected = self.heap.type_info(old).parts().into_iter().any(|part| self.translation.affects(part));
        let Some(new) = self.translation.successor(old).filter(|_| is_affected) else { return Ok(0) };
        let (contents, known_losses) = (self.empty_like(container, new)?, self.losses.len());
        let removed = self.fill(&contents, container, count);
        self.losses.truncate(known_losses);
        removed
    }

    /// Has a container take the contents of a new one, unless it has been given others already.
    pub fn replace_contents(&mut self, container: &Value<'h>, contents: &Value<'h>) {
        if word_of(container).is_some_and(|word| self.replaced.try_insert(word, contents.clone()).is_ok()) {
            self.migration.replace_contents(container, contents);
        }
    }

    /// What a property holds once its old default, `value`, has followed to a new one. An array or map follows in place.
    pub fn follow(&mut self, value: &Value<'h>, default: &Value<'h>) -> Result<Value<'h>, Fault> {
        let fresh = self.heap.deep_copy(default.clone())?;
        self.mark_unreported(value);
        let is_writable = match value {
            Value::Array(array) => !array.is_read_only(),
            Value::Map(map) => !map.is_read_only(),
            _ => false,
        };
        let (Some(word), Some(ty), true) = (word_of(value), word_of(&fresh).and(fresh.own_type()), is_writable) else {
            return Ok(fresh);
        };
        let (shared, contents) = if self.heap.fits(value, ty) {
            self.replace_contents(value, &fresh);
            (value, &self.replaced[&word])
        } else {
            let copy = &*self.copies.entry((word, ty)).or_default().get_or_insert_with(|| fresh.clone());
            (copy, copy)
        };
        // Holders that shared one go on sharing it, unless their new defaults differ.
        Ok(if contents.is_identical(&fresh) == Ok(true) { shared.clone() } else { fresh })
    }

    /// Whether a container has been given new contents.
    pub fn is_replaced(&self, value: &Value<'h>) -> bool {
        word_of(value).is_some_and(|word| self.replaced.contains_key(&word))
    }

    /// Notes that the containers in a default are nobody's data.
    pub fn mark_unreported(&mut self, default: &Value<'h>) {
        let has_containers = |ty| self.heap.type_info(ty).has_containers;
        self.unreported.extend(word_of(default));
        match default {
            Value::Struct(value) if has_containers(value.ty()) => value.fields().for_each(|v| self.mark_unreported(&v)),
            Value::Array(array) if has_containers(array.element_type()) => {
                array.iter().for_each(|element| self.mark_unreported(&element));
            }
            Value::Map(map) => map.iter().for_each(|(_, value)| self.mark_unreported(&value)),
            _ => {}
        }
    }

    pub fn is_reported(&self, container: &Value<'h>) -> bool {
        word_of(container).is_some_and(|word| !self.unreported.contains(&word))
    }

    /// Whether an old value says the same as a constant of the new program.
    pub fn matches(&self, old: &Value<'h>, new: &Value<'h>) -> bool {
        let translation = self.translation;
        match (old, new) {
            (&Value::Int(int), &Value::Float(float)) | (&Value::Float(float), &Value::Int(int)) => int as f64 == float,
            (&Value::Variant(old, before), &Value::Variant(new, after)) => {
                translation.successor(old) == Some(new) && translation.variant(old, before) == Some(after)
            }
            (Value::Struct(old), Value::Struct(new)) if translation.successor(old.ty()) == Some(new.ty()) => {
                translation.field_sources(old.ty()).iter().zip(0..).all(|(source, position)| {
                    let default = || self.heap.get(translation.field_default(new.ty(), position));
                    self.matches(&source.map_or_else(default, |source| old.get(source)), &new.get(position))
                })
            }
            (Value::Array(old), Value::Array(new)) => {
                old.len() == new.len() && old.iter().zip(new.iter()).all(|(old, new)| self.matches(&old, &new))
            }
            (Value::Map(old), Value::Map(new)) => {
                let mut entries = old.iter().zip(new.iter());
                old.len() == new.len() && entries.all(|(a, b)| self.matches(&a.0, &b.0) && self.matches(&a.1, &b.1))
            }
            _ => old.is_identical(new) == Ok(true),
        }
    }

    /// In an `any`, a value has to fit only the successor of its own type.
    fn convert_held(&mut self, value: &Value<'h>) -> Converted<'h> {
        let Some(own) = value.own_type() else { return Ok(Some(value.clone())) };
        let Some(ty) = self.translation.successor(own) else { return Ok(None) };
        let fields = match value {
            Value::Struct(fields) if self.heap.type_info(own).has_containers => fields,
            _ => return self.convert(value, ty),
        };
        let (identity, known_losses) = (fields.identity(), self.losses.len());
        if let Some((converted, is_lossy)) = self.boxed.get(&identity) {
            self.losses.extend(is_lossy.then_some(Effect::Dropped));
            return Ok(Some(converted.clone()));
        }
        let converted = recurse(|| self.convert_fields(fields, ty))?;
        self.boxed.insert(identity, (converted.clone(), self.losses.len() > known_losses));
        Ok(Some(converted))
    }

    /// A struct always converts: a field that does not fit takes its default.
    fn convert_fields(&mut self, old: &StructValue<'h>, ty: TypeId) -> Result<Value<'h>, Fault> {
        let (heap, translation) = (self.heap, self.translation);
        let sources = translation.field_sources(old.ty());
        let removed = old.structure().own_properties().len() - sources.iter().flatten().count();
        self.losses.extend(std::iter::repeat_n(Effect::Dropped, removed));
        let mut new = if old.ty() == ty { old.clone() } else { StructValue::zeroed(heap, ty) };
        for (position, field) in heap.type_info(ty).structure().own_properties().iter().enumerate() {
            let default = || heap.deep_copy(heap.get(translation.field_default(ty, position)));
            let Some(before) = sources[position].map(|source| old.get(source)) else {
                new.set(position, &default()?)?;
                continue;
            };
            let after = match self.convert(&before, field.ty)? {
                Some(after) if old.ty() == ty && after.is(&before) => continue,
                Some(after) => after,
                None if is_reference(&before) && heap.fits(&Value::None, field.ty) => {
                    self.losses.push(Effect::Cleared);
                    Value::None
                }
                None => {
                    self.losses.push(Effect::Dropped);
                    self.lost_variants += usize::from(matches!(before, Value::Variant(..)));
                    default()?
                }
            };
            new.set(position, &after)?;
        }
        Ok(Value::Struct(new))
    }

    fn rebind(&mut self, old: FunctionValue<'h>) -> Converted<'h> {
        let Some((selector, ty)) = self.translation.function(self.heap, old) else { return Ok(None) };
        let is_same = (selector, ty) == (old.selector(), old.ty());
        let new = if is_same { old } else { self.migration.function(ty, old.receiver(), old.origin(), selector)? };
        Ok(Some(Value::Function(new)))
    }

    /// A container of another type, if every element converts.
    fn copy(&mut self, container: &Value<'h>, ty: TypeId) -> Converted<'h> {
        let word = word_of(container).expect("it is an array or a map");
        if let Some(known) = self.copies.get(&(word, ty)) {
            return Ok(known.clone());
        }
        // It is listed before it is filled, in case it contains itself.
        let (copy, known_losses) = (self.empty_like(container, ty)?, self.losses.len());
        self.copies.insert((word, ty), Some(copy.clone()));
        if recurse(|| self.fill(&copy, container, usize::MAX))? > 0 {
            self.losses.truncate(known_losses);
            self.copies.insert((word, ty), None);
            return Ok(None);
        }
        self.unreported.insert(word);
        Ok(Some(copy))
    }

    fn empty_like(&self, container: &Value<'h>, ty: TypeId) -> Result<Value<'h>, Fault> {
        Ok(match container {
            Value::Array(array) => Value::Array(Array::new(self.heap, ty, array.len())?),
            _ => Value::Map(Map::new(self.heap, ty)?),
        })
    }

    /// Converts the first `count` elements of one container into another, and gives the number that were left out.
    fn fill(&mut self, new: &Value<'h>, old: &Value<'h>, count: usize) -> Result<usize, Fault> {
        match (new, old) {
            (Value::Array(new), Value::Array(old)) => {
                for element in old.iter().take(count) {
                    self.convert(&element, new.element_type())?.map_or(Ok(()), |element| new.push(&element))?;
                }
                Ok(old.len().min(count) - new.len())
            }
            (Value::Map(new), Value::Map(old)) => {
                let (key_type, value_type) = new.entry_types();
                for (key, value) in old.iter().take(count) {
                    let (lost_variants, known_losses) = (self.lost_variants, self.losses.len());
                    // A key with a default in place of its variant would stand for another entry.
                    let Some(key) = self.convert(&key, key_type)?.filter(|_| self.lost_variants == lost_variants)
                    else {
                        self.losses.truncate(known_losses);
                        continue;
                    };
                    // Of two keys that now collide, the first stays.
                    if new.get(&key)?.is_none() {
                        self.convert(&value, value_type)?.map_or(Ok(()), |value| new.insert(&key, &value))?;
                    }
                }
                Ok(old.len().min(count) - new.len())
            }
            _ => unreachable!("both are arrays or both are maps"),
        }
    }

    /// Whether a container of a type that stays needs no change.
    fn is_unchanged(&mut self, container: &Value<'h>, ty: TypeId) -> Result<bool, Fault> {
        let translation = self.translation;
        let mut elements: Box<dyn Iterator<Item = (Value<'h>, TypeId)>> =
            match (container, &self.heap.type_info(ty).kind) {
                (&Value::Array(array), &Kind::Array(element)) if translation.affects(element) => {
                    Box::new(array.iter().map(move |value| (value, element)))
                }
                (&Value::Map(map), &Kind::Map(key, value))
                    if translation.affects(key) || translation.affects(value) =>
                {
                    Box::new(map.iter().flat_map(move |entry| [(entry.0, key), (entry.1, value)]))
                }
                _ => return Ok(true),
            };
        let known_losses = self.losses.len();
        let mut stays = |(value, ty)| Ok(self.convert(&value, ty)?.is_some_and(|new| new.is(&value)));
        let first_change = elements.find_map(|element| Some(stays(element)).filter(|stays| *stays != Ok(true)));
        self.losses.truncate(known_losses);
        first_change.unwrap_or(Ok(true))
    }
}

/// Whether a value is one that is cleared, and not reset to a default, when it stops fitting.
pub(crate) fn is_reference(value: &Value<'_>) -> bool {
    matches!(value, Value::Object(_) | Value::Class(_) | Value::Function(_))
}

fn word_of(container: &Value<'_>) -> Option<u64> {
    match container {
        Value::Array(array) => Some(array.word()),
        Value::Map(map) => Some(map.word()),
        _ => None,
    }
}
