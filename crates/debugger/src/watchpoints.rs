//! Breakpoints on a write to one property of one object.

use bpvm_bytecode::{Name, written_name};
use bpvm_object::{Heap, Root, Value};
use dapts::{Breakpoint, DataBreakpoint};
use hashbrown::HashMap;

use crate::Result;
use crate::breakpoints::Action;
use crate::places::Place;

#[derive(Default)]
pub(crate) struct Watchpoints {
    /// By the id that the client knows it under.
    offered: HashMap<String, Watched>,
    active: Vec<(String, Action)>,
}

struct Watched {
    object: Root,
    property: Name,
}

impl Watchpoints {
    /// Gives the id by which the client can watch a place, and a description of it.
    pub fn offer(&mut self, heap: &Heap, place: &Place) -> Result<(String, String)> {
        let (object, property) = place.as_property().ok_or("only a property of an object can be watched")?;
        let description = describe(heap, object, property);
        let id = format!("{}:{description}", self.offered.len());
        self.offered.insert(id.clone(), Watched { object: object.clone(), property: property.clone() });
        Ok((id, description))
    }

    pub fn set(&mut self, wanted: Vec<(u64, DataBreakpoint)>) -> Vec<Breakpoint> {
        self.active.clear();
        let mut answers = Vec::new();
        for (id, wanted) in wanted {
            let verified = self.offered.contains_key(&wanted.data_id);
            if verified {
                self.active.push((wanted.data_id, Action::new(id, wanted.condition, None)));
            }
            let message = (!verified).then(|| "the object is from another run".into());
            answers.push(Breakpoint { id: Some(id), verified, message, ..Breakpoint::default() });
        }
        answers
    }

    /// What to do about a write, and a description of it.
    #[inline]
    pub fn find(&self, heap: &Heap, object: u64, property: &Name) -> Option<(Action, String)> {
        self.active.iter().find_map(|(id, action)| {
            let watched = &self.offered[id];
            let is_it = heap.word_of_root(&watched.object) == object && watched.property == *property;
            is_it.then(|| (action.clone(), format!("{} was written", describe(heap, &watched.object, property))))
        })
    }

    /// Follows the renames of a reload.
    pub fn follow(&mut self, heap: &Heap) {
        for watched in self.offered.values_mut() {
            if let Value::Object(object) = heap.get(&watched.object)
                && let Ok(block) = object.block()
                && let Some(property) = block.structure().known_as(&watched.property)
            {
                watched.property = property.name().clone();
            }
        }
    }
}

fn describe(heap: &Heap, object: &Root, property: &str) -> String {
    format!("{}.{}", crate::variables::summary(heap, &heap.get(object)), written_name(property))
}
