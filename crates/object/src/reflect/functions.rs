//! Every function of a program, by an id that lasts.
//!
//! A function keeps its id across reloads for as long as it has the same owner, name and signature. So linked calls and
//! waiting tasks can hold one, and an edit to a body or to another function does not touch them. The id of a function
//! that is gone is used again, but not by the edit that removed it: whoever held it must be able to tell that it went.

use std::sync::Arc;

use bpvm_bytecode::{Function, Name, written_name};
use hashbrown::{HashMap, HashSet};
use slab::Slab;

use super::changes::{SchemaChanges, has_same_captures, has_same_code, is_same_signature, unshared};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(pub u32);

/// The functions of one owner, by name. Two schemas share it unless a function has come or gone.
pub(crate) type FunctionNames = Arc<HashMap<Name, FunctionId>>;

#[derive(Clone, Default)]
pub(super) struct Functions {
    pub by_id: Slab<Arc<Function>>,
    /// How many of them are methods with [hidden names](bpvm_bytecode::hidden_name).
    pub hidden: usize,
}

impl Functions {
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
            let namesake = names.get(function.name()).map(|&id| (id, &mut self.by_id[id.0 as usize]));
            match namesake.filter(|(_, installed)| is_same_signature(installed, function)) {
                Some((id, installed)) => {
                    // Code that makes a closure has the layout of its captures built in.
                    let has_other_captures = !has_same_captures(installed, function);
                    changes.declarations |= has_other_captures;
                    if has_other_captures || !has_same_code(installed, function) {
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
                changes.removed_functions.push(id);
                changes.declarations = true;
            }
        }
        for function in added {
            self.hidden += usize::from(is_hidden(function));
            Arc::make_mut(names)
                .insert(function.name().clone(), FunctionId(self.by_id.insert(function.clone()) as u32));
            changes.declarations = true;
        }
    }

    /// Takes out the functions that an edit has removed. This comes last, so that the edit reuses none of their ids.
    pub fn free_removed(&mut self, changes: &SchemaChanges) {
        for id in &changes.removed_functions {
            self.hidden -= usize::from(is_hidden(&self.by_id.remove(id.0 as usize)));
        }
    }
}

fn is_hidden(function: &Function) -> bool {
    written_name(function.name()) != &**function.name()
}
