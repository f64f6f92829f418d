//! The `@transient` fields of structs and variants. A save neither lists nor holds them, so a restore gives them their defaults.

use bpvm_object::{Heap, Kind, Property, Struct, TypeId};
use hashbrown::HashSet;

pub(super) struct TransientFields {
    /// The types that are, or are inside, a map's key. They are saved whole, or two keys could come back as one.
    keys: HashSet<TypeId>,
}

impl TransientFields {
    pub fn of(heap: &Heap) -> Self {
        let key_of = |ty| if let Kind::Map(key, _) = heap.type_info(ty).kind { Some(key) } else { None };
        let (mut keys, mut waiting) = (HashSet::new(), Vec::from_iter(heap.type_ids().filter_map(key_of)));
        while let Some(ty) = waiting.pop() {
            if keys.insert(ty) {
                waiting.extend(heap.type_info(ty).parts());
            }
        }
        Self { keys }
    }

    /// The fields that a save has of a struct of this type, or of one of its variants, each with its position.
    pub fn saved<'s>(
        &self,
        ty: TypeId,
        structure: &'s Struct,
    ) -> impl Iterator<Item = (usize, &'s Property)> + use<'s> {
        let fields = structure.own_properties();
        let is_whole = fields.iter().all(|field| !field.def.flags.transient) || self.keys.contains(&ty);
        fields.iter().enumerate().filter(move |(_, field)| is_whole || !field.def.flags.transient)
    }
}
