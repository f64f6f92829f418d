//! Finds what a save holds: every object that the globals and the world reach, and which containers, strings and boxes
//! are shared. A *box* is a struct or a variant that an `any` holds, and that can itself hold an `any`, an array or a map.

#![deny(clippy::wildcard_enum_match_arm)]

use std::rc::Rc;

use bpvm_object::{
    ClassId, Container, FunctionValue, Heap, Object, ParkedValue, Property, Storage, Str, StructValue, TypeId, Value,
    WORD,
};
use hashbrown::HashMap;

use super::Result;
use super::collections::{CellSet, try_push};
use super::transient::TransientFields;
use crate::stack::recurse;

/// A string of fewer bytes than this is written in each place that holds it, where it is easier to read and hardly longer.
const SHARED_TEXT_BYTES: usize = 16;

/// What can be reached without going through a `@transient` property.
#[derive(Default)]
pub struct Reached<'h> {
    /// In creation order, so the globals are first.
    pub objects: Vec<Object<'h>>,
    /// The arrays, maps and long strings that have more than one holder.
    shared: CellSet,
    /// The boxes that more than one struct holds.
    shared_boxes: CellSet,
}

/// A search that is under way. It keeps lists of what is still to be looked into, and so follows any chain without recursion.
pub struct Search<'h> {
    heap: &'h Heap,
    reached: Reached<'h>,
    seen: CellSet,
    /// How many of the objects have been looked into.
    scanned_objects: usize,
    /// The bytes of the distinct long strings.
    text_bytes: usize,
    /// Each with the position among its children to go on from.
    containers: Vec<(Container<'h>, usize)>,
    structs: Vec<StructValue<'h>>,
    closures: Vec<FunctionValue<'h>>,
    transient: TransientFields,
    /// By class: the saved properties that can refer to anything.
    traced: HashMap<ClassId, Rc<[&'h Property]>>,
}

impl<'h> Reached<'h> {
    /// Whether a string goes in the table of strings.
    pub fn is_shared_text(&self, text: Str<'h>) -> bool {
        text.len() >= SHARED_TEXT_BYTES && self.shared.contains(text.word())
    }

    /// Whether an array or map cannot be written out in its holder's place.
    pub fn needs_identity(&self, container: Container<'h>) -> bool {
        container.is_read_only() || container.value().has_parked_items() || self.shared.contains(container.word())
    }

    /// Whether a field of a struct holds a box that another struct holds too.
    pub fn is_shared_box(&self, holder: &StructValue<'h>, field: &Property) -> bool {
        field.ty == TypeId::ANY && !self.shared_boxes.is_empty() && self.shared_boxes.contains(word_in(holder, field))
    }

    /// Whether that is so for any field, at any depth of inline structs. The struct may then be one of many copies.
    pub fn holds_shared_box(&self, heap: &Heap, holder: &StructValue<'h>) -> bool {
        if self.shared_boxes.is_empty() {
            return false;
        }
        let references = &heap.type_info(holder.ty()).references;
        references.iter().any(|&position| self.shared_boxes.contains(holder.words()[position as usize]))
    }
}

impl<'h> Search<'h> {
    pub fn new(heap: &'h Heap) -> Self {
        let (reached, seen, containers, structs, closures, traced) = Default::default();
        let transient = TransientFields::of(heap);
        Self {
            heap,
            reached,
            seen,
            scanned_objects: 0,
            text_bytes: 0,
            containers,
            structs,
            closures,
            transient,
            traced,
        }
    }

    /// Counts one holder of a value.
    pub fn add(&mut self, value: Value<'h>) -> Result<()> {
        self.visit(value)?;
        loop {
            if let Some(value) = self.structs.pop() {
                self.scan_struct(&value)?;
            } else if let Some(closure) = self.closures.pop() {
                self.scan_closure(closure)?;
            } else {
                return Ok(());
            }
        }
    }

    /// Goes on until it has looked into another object, and gives that. There is none once everything has been found.
    pub fn next_object(&mut self) -> Result<Option<Object<'h>>> {
        while let Some((container, position)) = self.containers.pop() {
            self.scan_container(container, position)?;
        }
        let Some(&object) = self.reached.objects.get(self.scanned_objects) else { return Ok(None) };
        self.scanned_objects += 1;
        self.scan_object(object)?;
        Ok(Some(object))
    }

    pub fn finish(mut self) -> Reached<'h> {
        self.reached.objects.sort_unstable_by_key(|object| object.serial());
        self.reached
    }

    fn visit(&mut self, value: Value<'h>) -> Result<()> {
        match value {
            Value::Object(object) if !object.is_destroyed() && self.seen.insert(object.word())? => {
                try_push(&mut self.reached.objects, object)
            }
            Value::String(text) if text.len() >= SHARED_TEXT_BYTES => self.visit_text(text),
            Value::Array(array) => self.visit_container(Container::Array(array), self.is_leaf(array.element_type())),
            Value::Map(map) => self.visit_container(Container::Map(map), false),
            Value::Struct(value) | Value::DataVariant(value) if self.is_leaf(value.ty()) => Ok(()),
            // Only its type says how deeply such a struct nests.
            Value::Struct(value) | Value::DataVariant(value) if !self.heap.type_info(value.ty()).has_containers => {
                recurse(|| self.scan_struct(&value))
            }
            Value::Struct(value) | Value::DataVariant(value) => try_push(&mut self.structs, value),
            Value::Function(_) if value.is_none() => Ok(()),
            Value::Function(closure) if closure.is_closure() => {
                if self.seen.insert(closure.word())? {
                    try_push(&mut self.closures, closure)
                } else {
                    Ok(())
                }
            }
            Value::Function(_) => value.children().try_for_each(|child| self.visit(child.value)),
            Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_) => Ok(()),
            Value::Variant(..) | Value::Object(_) | Value::Class(_) => Ok(()),
        }
    }

    fn visit_container(&mut self, container: Container<'h>, holds_leaves: bool) -> Result<()> {
        let needs_scan = !holds_leaves || container.value().has_parked_items();
        if self.is_first_holder(container.word())? && needs_scan {
            try_push(&mut self.containers, (container, 0))?;
        }
        Ok(())
    }

    fn scan_object(&mut self, object: Object<'h>) -> Result<()> {
        let (heap, block) = (self.heap, object.block()?);
        let properties = self.traced.entry(object.class().id).or_insert_with(|| {
            let saved = block.structure().properties().filter(|own| is_saved(own));
            saved
                .filter(|own| !heap.type_info(own.ty).references.is_empty() && own.storage != Storage::RustString)
                .collect()
        });
        for property in properties.clone().iter() {
            self.add(block.get(property)?)?;
        }
        // What is parked with a handle is added with its task, if that still needs it.
        if object.has_parked() && !bpvm_vm::is_task(object) {
            for part in object.parked().values.iter().flat_map(ParkedValue::parts) {
                self.add(part.clone())?;
            }
        }
        Ok(())
    }

    /// It breaks off at a child that brings another container, so that a long array of arrays does not fill the list.
    fn scan_container(&mut self, container: Container<'h>, start: usize) -> Result<()> {
        if start == 0
            && let Some(original) = container.value().original()
        {
            self.add(original.container)?;
        }
        let waiting = self.containers.len();
        let mut children = container.value().children_with_parked().resume_at(start);
        while let Some(child) = children.next() {
            self.add(child.value)?;
            if let Some(parked) = child.parked {
                self.add(parked)?;
            }
            if self.containers.len() > waiting {
                let position = children.position();
                if children.next().is_some() {
                    // The rest of this container comes after those that have just been found.
                    try_push(&mut self.containers, (container, position))?;
                    let last = self.containers.len() - 1;
                    self.containers.swap(waiting, last);
                }
                break;
            }
        }
        Ok(())
    }

    fn scan_closure(&mut self, closure: FunctionValue<'h>) -> Result<()> {
        let parked = closure.parked().variables.into_iter().map(|(_, value)| value);
        Value::Function(closure)
            .children()
            .map(|child| child.value)
            .chain(parked)
            .try_for_each(|value| self.visit(value))
    }

    fn scan_struct(&mut self, holder: &StructValue<'h>) -> Result<()> {
        for (position, field) in self.transient.saved(holder.ty(), holder.structure()) {
            let value = holder.get(position);
            // Shared boxes can be reached by exponentially many paths, so each is looked into only once.
            if field.ty == TypeId::ANY && is_box(self.heap, &value) {
                let word = word_in(holder, field);
                if !self.seen.insert(word)? {
                    self.reached.shared_boxes.insert(word)?;
                    continue;
                }
            }
            self.visit(value)?;
        }
        if let Some(parked) = holder.parked()
            && self.seen.insert(parked.word())?
        {
            for part in parked.values().iter().flat_map(ParkedValue::parts) {
                // What is parked in a struct may have parked fields in turn, to any depth.
                if let Some(value) = part.fields() {
                    try_push(&mut self.structs, value.clone())?;
                } else {
                    self.visit(part.clone())?;
                }
            }
        }
        Ok(())
    }

    /// Distinct strings can share their bytes in the heap, but each is saved whole. A save that no VM with this limit
    /// could restore is refused.
    fn visit_text(&mut self, text: Str<'h>) -> Result<()> {
        if self.is_first_holder(text.word())? {
            self.text_bytes = self.text_bytes.saturating_add(text.len());
        }
        if self.text_bytes > self.heap.limit() { Err(bpvm_object::Fault::TooMuchText.into()) } else { Ok(()) }
    }

    /// Counts a holder of an array, a map or a string.
    fn is_first_holder(&mut self, word: u64) -> Result<bool> {
        let is_first = self.seen.insert(word)?;
        if !is_first {
            self.reached.shared.insert(word)?;
        }
        Ok(is_first)
    }

    fn is_leaf(&self, ty: TypeId) -> bool {
        self.heap.type_info(ty).references.is_empty()
    }
}

/// Whether a value that an `any` holds is a box.
pub fn is_box(heap: &Heap, value: &Value<'_>) -> bool {
    value.fields().is_some_and(|value| heap.type_info(value.ty()).has_containers)
}

/// The address of the cell that an `any` field holds.
fn word_in(holder: &StructValue<'_>, field: &Property) -> u64 {
    holder.words()[field.offset / WORD]
}

/// A folded constant is part of the program, and not of its state.
pub fn is_saved(property: &Property) -> bool {
    !property.def.flags.transient && !property.is_constant()
}
