//! Lends the heap for a change of program, and afterwards drops the linked code that the change has made wrong.

use std::ops::{Deref, DerefMut};

use bpvm_object::Heap;

use crate::{Error, ErrorKind, Machine};

/// The heap of a machine, for at most one commit. There is no other way to borrow it mutably from outside this crate, so
/// no script can run between a commit and the update of the linked code, even if a panic comes between them.
pub struct Editing<'m> {
    machine: &'m mut Machine,
    /// How many commits there had been when it began.
    commits: u64,
}

/// What a machine's reloads have had to do, in all. A reload that was only planned counts too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReloadWork {
    /// Classes that got a new layout and a new default object.
    pub classes: usize,
    /// Objects that were migrated or had `on_reloaded()` called.
    pub objects: usize,
    /// Tasks that were carried to a new program.
    pub tasks: usize,
    /// Collections that were needed to find out what is alive.
    pub collections: usize,
}

impl Machine {
    /// Lends the heap for a change of program or of state. If none is committed, all linked code stays.
    pub fn edit(&mut self) -> Result<Editing<'_>, Error> {
        if self.is_running() {
            return Err(Error::new(ErrorKind::Busy, "the program cannot change while a script call is running"));
        }
        self.prepare_debugger_for_edit();
        if self.has_code_to_drop {
            self.drop_linked_code();
        }
        self.free_retired_code();
        self.heap.release_destroyed();
        Ok(Editing { commits: self.heap.schema().commits(), machine: self })
    }
}

impl Drop for Editing<'_> {
    fn drop(&mut self) {
        let Machine { heap, code, world, .. } = &mut *self.machine;
        let schema = heap.schema();
        if schema.commits() == self.commits {
            return;
        }
        // A second commit could give the id of a function or a type that the first removed to another.
        assert_eq!(schema.commits(), self.commits + 1, "an edit has made two commits");
        let changes = schema.changes();
        code.drop_outdated(heap, changes);
        world.tasks.forget_recipes();
        for &function in changes.edited_functions.iter().chain(&changes.removed_functions) {
            world.tasks.forget_boundaries(function);
        }
        if changes.reclassifies {
            world.forget_class_index(heap);
        }
    }
}

impl Deref for Editing<'_> {
    type Target = Heap;

    fn deref(&self) -> &Heap {
        &self.machine.heap
    }
}

impl DerefMut for Editing<'_> {
    fn deref_mut(&mut self) -> &mut Heap {
        &mut self.machine.heap
    }
}
