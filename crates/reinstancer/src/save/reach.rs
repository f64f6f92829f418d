//! Finds what a save holds: every object that the globals and the world reach, and which containers and strings are shared.

use bpvm_bytecode::Symbol;
use bpvm_object::{Fault, Heap, Kind, MapSlot, Object, ParkedValue, Property, Storage, Str, TypeId, Value};
use hashbrown::{HashMap, HashSet};

/// A string of fewer bytes than this is written in each place that holds it, where it is easier to read and hardly longer.
const SHARED_TEXT_BYTES: usize = 16;

/// What can be reached without going through a `@transient` property.
pub struct Reached<'h> {
    /// In creation order, so the globals are first.
    pub objects: Vec<Object<'h>>,
    /// By its word: whether an array, a map or a long string has more than one holder.
    is_shared: HashMap<u64, bool>,
}

impl<'h> Reached<'h> {
    /// `also_held` gives what an object keeps alive beside its own values. It is asked once for each.
    pub fn from(
        heap: &'h Heap,
        roots: impl Iterator<Item = Value<'h>>,
        mut also_held: impl FnMut(Object<'h>) -> Vec<Value<'h>>,
    ) -> Result<Self, Fault> {
        let mut reached = Self { objects: Vec::new(), is_shared: HashMap::new() };
        let (mut seen, mut boxed) = (HashSet::new(), HashSet::new());
        let mut traced: HashMap<_, Vec<&Property>> = HashMap::new();
        let is_leaf = |ty: TypeId| heap.type_info(ty).references.is_empty();
        let any = |value| (value, TypeId::ANY);
        let parts =
            |parked: Vec<ParkedValue<'h>>| Vec::from_iter(parked.iter().flat_map(|it| it.parts().cloned().map(any)));
        let mut work: Vec<_> = roots.map(any).collect();
        while let Some((value, ty)) = work.pop() {
            match value {
                Value::Object(object) if !object.is_destroyed() && seen.insert(object.word()) => {
                    reached.objects.push(object);
                    work.extend(also_held(object).into_iter().map(|value| (value, TypeId::ANY)));
                    let block = object.block()?;
                    let properties = traced.entry(object.class().id).or_insert_with(|| {
                        let saved = block.structure().properties().filter(|own| is_saved(own));
                        saved.filter(|own| !is_leaf(own.ty) && own.storage != Storage::RustString).collect()
                    });
                    for property in properties {
                        work.push((block.get(property)?, property.ty));
                    }
                    // What is parked with a handle is among the roots if its task still needs it.
                    if object.has_parked() && object.class().def.symbol != Symbol::task() {
                        work.extend(parts(object.parked().values));
                    }
                }
                Value::String(text) if text.len() >= SHARED_TEXT_BYTES => _ = reached.is_new(text.word()),
                Value::Array(array) if reached.is_new(array.word()) => {
                    if !is_leaf(array.element_type()) {
                        work.extend(array.iter().map(|element| (element, array.element_type())));
                    }
                    if array.has_parked() {
                        work.extend((0..array.len()).filter_map(|index| array.parked_at(index)).map(any));
                        work.extend(value.original().map(|original| any(original.container)));
                    }
                }
                Value::Map(map) if reached.is_new(map.word()) => {
                    let types = map.entry_types();
                    for slot in map.slots() {
                        match slot {
                            MapSlot::Live { key, value, parked_key, parked } => {
                                work.extend([(key, types.0), (value, types.1)].into_iter().filter(|it| !is_leaf(it.1)));
                                work.extend(parked_key.into_iter().chain(parked).map(any));
                            }
                            MapSlot::Parked { key, value } => work.extend([key, value].map(any)),
                        }
                    }
                    work.extend(value.original().map(|original| any(original.container)));
                }
                Value::Struct(value) => {
                    // One that goes in the table of boxes is written once, however many hold it.
                    let is_boxed = heap.type_info(ty).kind == Kind::Any && heap.type_info(value.ty()).has_containers;
                    if is_boxed && !boxed.insert(value.identity()) {
                        continue;
                    }
                    let fields = value.fields().zip(value.structure().own_properties());
                    work.extend(fields.filter(|(_, field)| !is_leaf(field.ty)).map(|(value, field)| (value, field.ty)));
                    if let Some(parked) = value.parked().filter(|parked| seen.insert(parked.word())) {
                        work.extend(parts(parked.values()));
                    }
                }
                Value::Function(function) => work.extend(function.receiver().map(|object| (Value::Object(object), ty))),
                _ => {}
            }
        }
        reached.objects.sort_unstable_by_key(|object| object.serial());
        Ok(reached)
    }

    /// Whether a string goes in the table of strings.
    pub fn is_shared_text(&self, text: Str<'h>) -> bool {
        text.len() >= SHARED_TEXT_BYTES && self.is_shared.get(&text.word()) == Some(&true)
    }

    /// Whether an array or map cannot be written out in its holder's place.
    pub fn needs_identity(&self, container: &Value<'h>) -> bool {
        let is_shared = |word| self.is_shared.get(&word) == Some(&true);
        match container {
            Value::Array(array) => array.is_read_only() || array.has_parked() || is_shared(array.word()),
            Value::Map(map) => map.is_read_only() || map.has_parked() || is_shared(map.word()),
            _ => false,
        }
    }

    fn is_new(&mut self, container: u64) -> bool {
        !*self.is_shared.entry(container).and_modify(|is_shared| *is_shared = true).or_insert(false)
    }
}

/// A folded constant is part of the program, and not of its state.
pub fn is_saved(property: &Property) -> bool {
    !property.def.flags.transient && !property.is_constant()
}
