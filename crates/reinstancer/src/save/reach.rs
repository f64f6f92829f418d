//! Finds what a save holds: every object that the globals and the world reach, and which containers are shared.

use bpvm_bytecode::Symbol;
use bpvm_object::{Fault, Heap, Kind, Object, Property, TypeId, Value};
use hashbrown::{HashMap, HashSet};

/// What can be reached without going through a `@transient` property.
pub struct Reached<'h> {
    /// In creation order, so the globals are first.
    pub objects: Vec<Object<'h>>,
    /// By its word: whether an array or map has more than one holder.
    is_shared: HashMap<u64, bool>,
}

impl<'h> Reached<'h> {
    pub fn from(heap: &'h Heap, roots: impl Iterator<Item = Value<'h>>) -> Result<Self, Fault> {
        let mut reached = Self { objects: Vec::new(), is_shared: HashMap::new() };
        let (mut seen, mut boxed) = (HashSet::new(), HashSet::new());
        let mut traced: HashMap<_, Vec<&Property>> = HashMap::new();
        let is_leaf = |ty: TypeId| heap.type_info(ty).references.is_empty() || ty == TypeId::STRING;
        let mut work: Vec<_> = roots.map(|root| (root, TypeId::ANY)).collect();
        while let Some((value, ty)) = work.pop() {
            match value {
                Value::Object(object) if !object.is_destroyed() && seen.insert(object.word()) => {
                    reached.objects.push(object);
                    let block = object.block()?;
                    let properties = traced.entry(object.class().id).or_insert_with(|| {
                        block.structure().properties().filter(|own| is_saved(own) && !is_leaf(own.ty)).collect()
                    });
                    for property in properties {
                        work.push((block.get(property)?, property.ty));
                    }
                    // What is parked with a handle is among the roots if its task still needs it.
                    if object.has_parked() && object.class().def.symbol != Symbol::task() {
                        work.extend(object.parked().values.into_iter().map(|parked| (parked.value, TypeId::ANY)));
                    }
                }
                Value::Array(array) if reached.is_new(array.word()) && !is_leaf(array.element_type()) => {
                    work.extend(array.iter().map(|element| (element, array.element_type())));
                }
                Value::Map(map) if reached.is_new(map.word()) => {
                    let types = map.entry_types();
                    let parts = map.iter().flat_map(|(key, value)| [(key, types.0), (value, types.1)]);
                    work.extend(parts.filter(|&(_, ty)| !is_leaf(ty)));
                }
                // One that an `any` holds is written once, however many hold it.
                Value::Struct(value) if heap.type_info(ty).kind != Kind::Any || boxed.insert(value.identity()) => {
                    let fields = value.fields().zip(value.structure().own_properties());
                    work.extend(fields.filter(|(_, field)| !is_leaf(field.ty)).map(|(value, field)| (value, field.ty)));
                }
                Value::Function(function) => work.extend(function.receiver().map(|object| (Value::Object(object), ty))),
                _ => {}
            }
        }
        reached.objects.sort_unstable_by_key(|object| object.serial());
        Ok(reached)
    }

    /// Whether an array or map cannot be written out in its holder's place.
    pub fn needs_identity(&self, container: &Value<'h>) -> bool {
        let is_shared = |word| self.is_shared.get(&word) == Some(&true);
        match container {
            Value::Array(array) => array.is_read_only() || is_shared(array.word()),
            Value::Map(map) => map.is_read_only() || is_shared(map.word()),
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
