//! Says where a value is, for the error of a save that cannot hold it. Only then is it looked for.

use bpvm_object::{ChildRole, Heap, Object, Value};
use hashbrown::HashSet;

use super::reach::{Reached, is_saved};
use super::tasks::SavedTasks;
use super::transient::TransientFields;
use crate::stack::recurse;

/// How much of a map's key a path shows.
const KEY_BYTES: usize = 40;

struct Finder<'h> {
    heap: &'h Heap,
    wanted: Object<'h>,
    transient: TransientFields,
    seen: HashSet<bpvm_object::Identity>,
}

/// A path to an object from what holds it, such as `Hero#3.bag[2].icon`.
pub(super) fn of<'h>(wanted: Object<'h>, reached: &Reached<'h>, tasks: &mut SavedTasks<'h>) -> String {
    let heap = tasks.heap();
    let mut finder = Finder { heap, wanted, transient: TransientFields::of(heap), seen: HashSet::new() };
    let in_object = reached.objects.iter().find_map(|&holder| finder.in_object(holder));
    let mut in_task = || {
        tasks.find_in_locals(|function, local, value| {
            Some(format!("`{local}{}` in a task that waits in `{function}`", finder.inside(value)?))
        })
    };
    in_object.or_else(&mut in_task).unwrap_or_else(|| "a value that is parked, or that a task waits with".into())
}

impl<'h> Finder<'h> {
    fn in_object(&mut self, holder: Object<'h>) -> Option<String> {
        let (block, is_globals) = (holder.block().ok()?, holder == self.heap.globals());
        let owner = if is_globals { String::new() } else { format!("{}#{}.", holder.class().name(), holder.serial()) };
        block.structure().properties().filter(|property| is_saved(property)).find_map(|property| {
            Some(format!("`{owner}{}{}`", property.written_name(), self.inside(&block.get(property).ok()?)?))
        })
    }

    /// The rest of the path, which is empty if the value is the one that is wanted.
    fn inside(&mut self, value: &Value<'h>) -> Option<String> {
        if let Value::Object(object) = value {
            return (*object == self.wanted).then(String::new);
        }
        if value.children().next().is_none() || !self.seen.insert(self.heap.identity_of(value)) {
            return None;
        }
        if let Some(whole) = value.fields() {
            let mut fields = self.transient.saved(whole.ty(), whole.structure());
            return fields.find_map(|(at, field)| {
                Some(format!(".{}{}", field.name(), recurse(|| self.inside(&whole.get(at)))?))
            });
        }
        let mut key = Value::None;
        for (position, child) in value.children().enumerate() {
            if child.role == ChildRole::MapKey {
                key = child.value.clone();
            }
            let Some(rest) = recurse(|| self.inside(&child.value)) else { continue };
            return Some(match child.role {
                ChildRole::Element => format!("[{position}]{rest}"),
                ChildRole::MapValue => format!("[{}]{rest}", key.quote_start(self.heap.typing(), KEY_BYTES)),
                ChildRole::MapKey => format!(".<key>{rest}"),
                _ => format!(".<captured>{rest}"),
            });
        }
        None
    }
}
