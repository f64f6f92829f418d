//! The one walk over the values inside a value.
//!
//! Code that only has to reach what a value holds, such as the heap verifier or the search for what to save, uses
//! [`Value::children`] and needs no change for a new kind of value. Code that builds something of the same shape, as
//! printing and converting do, matches on the value instead.
//!
//! An object has no children here. It is shared and can be part of a cycle, so each walk decides for itself whether to go
//! on into its [`Block`](crate::Block). A closure is shared too, so a walk has to remember those that it has been through.

use crate::{TypeId, Value};

/// A value that is directly inside another.
pub struct Child<'h> {
    pub role: ChildRole,
    /// The type of the place that it is in.
    pub ty: TypeId,
    /// It is `none` for a map's entry that is parked whole.
    pub value: Value<'h>,
    /// The parked value that it stands in for.
    pub parked: Option<Value<'h>>,
}

/// What a child is to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChildRole {
    Field,
    Element,
    MapKey,
    MapValue,
    /// The object that a method is bound to.
    Receiver,
    /// A variable of a closure, or its `self`.
    Capture,
    /// The `async` function of a [starter](crate::FunctionValue::starter).
    Started,
}

/// The children of one value, in order.
pub struct Children<'h> {
    parent: Value<'h>,
    /// A map has two positions for each slot, the key's and then the value's.
    position: usize,
    with_parked: bool,
}

impl<'h> Value<'h> {
    /// The children that a script can see.
    pub fn children(&self) -> Children<'h> {
        Children { parent: self.clone(), position: 0, with_parked: false }
    }

    /// The same, with what is parked in the slots of an array or a map. For a struct, see [`Value::parked_fields`].
    pub fn children_with_parked(&self) -> Children<'h> {
        Children { with_parked: true, ..self.children() }
    }
}

impl<'h> Child<'h> {
    /// The parked value if there is one, and otherwise the value that is there.
    pub fn parked_or_value(self) -> Value<'h> {
        self.parked.unwrap_or(self.value)
    }
}

impl Children<'_> {
    /// How far it has got, for a walk that breaks off and keeps only a number.
    pub fn position(&self) -> usize {
        self.position
    }

    /// Goes on from an earlier [position](Self::position).
    pub fn resume_at(self, position: usize) -> Self {
        Self { position, ..self }
    }
}

impl<'h> Iterator for Children<'h> {
    type Item = Child<'h>;

    #[inline]
    fn next(&mut self) -> Option<Child<'h>> {
        loop {
            let position = self.position;
            self.position += 1;
            let (role, ty, value, parked) = match &self.parent {
                Value::Struct(parent) | Value::DataVariant(parent) => {
                    let field = parent.structure().own_properties().get(position)?;
                    (ChildRole::Field, field.ty, parent.get(position), None)
                }
                Value::Array(array) => {
                    let parked = if self.with_parked { array.parked_at(position) } else { None };
                    (ChildRole::Element, array.element_type(), array.get(position)?, parked)
                }
                Value::Map(map) if position / 2 >= map.slot_count() => return None,
                Value::Map(map) => {
                    let (slot, is_key) = (position / 2, position.is_multiple_of(2));
                    let (key_type, value_type) = map.entry_types();
                    let (role, ty) =
                        if is_key { (ChildRole::MapKey, key_type) } else { (ChildRole::MapValue, value_type) };
                    let parked = if self.with_parked { map.parked_at(slot, is_key) } else { None };
                    match map.held_at(slot, is_key) {
                        Some(value) => (role, ty, value, parked),
                        None if self.with_parked && map.is_parked_entry(slot) => (role, ty, Value::None, parked),
                        None => continue,
                    }
                }
                Value::Function(function) if function.is_closure() => {
                    let (ty, value) = function.capture(position)?;
                    (ChildRole::Capture, ty, value, None)
                }
                Value::Function(function) if let Some(started) = function.started() => {
                    let started = Some(started).filter(|_| position == 0)?;
                    (ChildRole::Started, started.ty(), Value::Function(started), None)
                }
                Value::Function(function) => {
                    let receiver = function.receiver().filter(|_| position == 0)?;
                    (ChildRole::Receiver, TypeId::OBJECT, Value::Object(receiver), None)
                }
                Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_) => return None,
                Value::Variant(..) | Value::Object(_) | Value::Class(_) => return None,
            };
            return Some(Child { role, ty, value, parked });
        }
    }
}
