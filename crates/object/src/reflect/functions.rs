//! Every function of a program, by an id that lasts.
//!
//! A function keeps its id across reloads for as long as it has the same owner, name and signature. So linked calls and
//! waiting tasks can hold one, and an edit to a body or to another function does not touch them. The id of a function
//! that is gone is used again, but not by the edit that removed it: whoever held it must be able to tell that it went.

use std::sync::Arc;

use bpvm_bytecode::{Function, Name};
use hashbrown::{HashMap, HashSet};

use super::changes::{SchemaChanges, has_same_code, is_same_signature, unshared};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(pub u32);

/// The functions of one owner, by name. Two schemas share it unless a function has come or gone.
pub(crate) type FunctionNames = Arc<HashMap<Name, FunctionId>>;

#[derive(Clone, Default)]
pub(super) struct Functions {
    by_id: Vec<Option<Arc<Function>>>,
    free: Vec<FunctionId>,
}

impl Functions {
    #[inline]
    pub fn get(&self, id: FunctionId) -> Option<&Arc<Function>> {
        self.by_id.get(id.0 as usize)?.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (FunctionId, &Arc<Function>)> {
        self.by_id.iter().zip(0..).filter_map(|(function, id)| Some((FunctionId(id), function.as_ref()?)))
    }

    /// Replaces some functions of one owner by others. Its other functions stay.
    pub fn replace(
        &mut self,
        names: &mut FunctionNames,
        old: &[Arc<Function>],
        new: &[Arc<Function>],
        changes: &mut SchemaChanges,
    ) {
        let [old, new] = unshared(old, new);
        let (mut kept, mut added) = (HashSet::new(), Vec::new());
        for function in new {
            let namesake = names.get(function.name()).and_then(|&id| Some((id, self.by_id[id.0 as usize].as_mut()?)));
            match namesake.filter(|(_, installed)| is_same_signature(installed, function)) {
                Some((id, installed)) => {
                    if !has_same_code(installed, function) {
                        changes.edited_functions.push(id);
                    }
                    *installed = function.clone();
                    kept.insert(id);
                }
                None => added.push(function),
            }
        }
        for function in old {
            let id = names[function.name()];
            if !kept.contains(&id) {
                Arc::make_mut(names).remove(function.name());
                self.by_id[id.0 as usize] = None;
                changes.removed_functions.push(id);
                changes.declarations = true;
            }
        }
        for function in added {
            Arc::make_mut(names).insert(function.name().clone(), self.add(function));
            changes.declarations = true;
        }
    }

    /// Lets later edits use the ids that this one has removed.
    pub fn recycle(&mut self, changes: &SchemaChanges) {
        self.free.extend(&changes.removed_functions);
    }

    fn add(&mut self, function: &Arc<Function>) -> FunctionId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.by_id.push(None);
            FunctionId(self.by_id.len() as u32 - 1)
        });
        self.by_id[id.0 as usize] = Some(function.clone());
        id
    }
}
