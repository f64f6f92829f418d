//! Chooses the ids of classes and types that the new program takes over from the installed one.

use bpvm_bytecode::Symbol;
use bpvm_object::{Continuity, Heap};
use hashbrown::{HashMap, HashSet};

use crate::plan::{Plan, add_mentioning_types};

impl Plan {
    /// The ids that the new program takes over from the installed one. `parking` has the new program's structs that are to
    /// have a word for parked fields.
    pub(crate) fn continuity(&self, heap: &Heap, parking: &HashSet<Symbol>) -> Continuity {
        let installed = heap.schema();
        let mut continuity = Continuity { parking: parking.clone(), ..Continuity::default() };
        continuity.changed_types = self.types_with_new_layout(heap, parking);
        for (old, new) in &self.renamed_types {
            if let Some(id) = installed.class_id(old) {
                continuity.classes.insert(new.clone(), Some(id));
            }
        }
        // Of two removed classes of one name, the later counts.
        let mut retired: Vec<_> = installed.retired_classes().collect();
        retired.sort_unstable_by_key(|&(id, ..)| id);
        let mut retired: HashMap<_, _> = retired.into_iter().map(|(id, symbol, _)| (&symbol.name, id)).collect();
        // A class that returns gets its id back, which is how its objects find it.
        let added = &self.added_classes;
        let by_name: Vec<_> = added.iter().map(|def| retired.remove(&def.symbol.name)).collect();
        for (def, found) in added.iter().zip(by_name) {
            let aliases = || self.aliases(None, &def.symbol.name, &def.annotations);
            let found = found.or_else(|| aliases().iter().find_map(|alias| retired.remove(alias)));
            continuity.classes.insert(def.symbol.clone(), found);
        }
        // A class with a late `@was` has an id already, so the removed class that it names comes to stand for it.
        if self.has_late_marks() {
            for def in &self.new.classes {
                let claimed = self.late_marks(None, &def.symbol.name).iter().filter_map(|name| retired.remove(name));
                continuity.claimed.extend(claimed.map(|id| (id, def.symbol.clone())));
            }
        }
        continuity
    }

    /// The new program's structs that will probably need a word for parked fields: those that lose a field, and those that
    /// have one already.
    pub(crate) fn likely_parking(&self, heap: &Heap) -> HashSet<Symbol> {
        let continued = heap.schema().parking_structs().iter().filter_map(|old| self.continued(old));
        continued.chain(&self.shrunk_types).cloned().collect()
    }

    /// The old structs and enums that changed, that gain or lose the word for parked fields, or that name one that does.
    fn types_with_new_layout(&self, heap: &Heap, parking: &HashSet<Symbol>) -> HashSet<Symbol> {
        let mut changed = self.changed_types.clone();
        let installed = heap.schema().parking_structs();
        changed.extend(installed.iter().filter(|old| !parking.contains(self.successor(old))).cloned());
        // A struct that gains the word is listed by its new name. If that is not its old one too, it has changed anyway.
        changed.extend(parking.difference(installed).cloned());
        add_mentioning_types(&mut changed, &self.old);
        changed
    }
}
