//! Decides which objects and tasks a reload has to look at. It leaves alone all that the edit cannot change.

use bpvm_bytecode::{Function, Origin, Outline, Symbol, hooks};
use bpvm_object::{ClassId, Heap, Reach, Schema};
use bpvm_vm::{Machine, TaskSelection, World};
use hashbrown::HashSet;

use super::objects::has_hook;
use crate::convert::Recheck;
use crate::plan::Plan;

pub(super) struct Scope {
    pub reach: Reach,
    /// The tasks to carry to the new program, unless that is all of them.
    pub tasks: Option<TaskSelection>,
    /// The classes whose `on_reloaded()` may be due, if they are all actors and the reach is only the globals. Their
    /// instances are found in the world's list, which needs no collection.
    pub hooked_actors: HashSet<ClassId>,
}

impl Scope {
    pub fn everything() -> Self {
        Self { reach: Reach::Everything, tasks: None, hooked_actors: HashSet::new() }
    }

    pub fn of(machine: &Machine, plan: &Plan, recheck: Recheck) -> Self {
        // These can change a value in any holder, or what becomes of one holder's value depends on the others.
        if recheck.anything
            || plan.changes_shared_globals
            || plan.changes_events_or_components
            || !plan.moves.is_empty()
        {
            return Self::everything();
        }
        let schema = machine.heap().schema();
        // A rename changes what a name in an untouched function means, and stalled tasks know their places only by name.
        let tasks = (!plan.has_renames()).then(|| concerned_tasks(machine, plan));
        let changed = plan.changed_classes.iter().map(|name| plan.old_name(None, name).unwrap_or(name));
        let mut hooked = families(schema, changed.map(|name| Symbol::parse_type(Origin::Script, name)));
        if !plan.changed_signatures.contains(hooks::ON_RELOADED) {
            hooked.retain(|&class| has_hook(schema, class));
        }
        if plan.reshapes_classes || hooked.iter().any(|&class| !World::admits(schema, class)) {
            return Self { reach: Reach::Classes, tasks, hooked_actors: HashSet::new() };
        }
        Self { reach: Reach::Globals, tasks, hooked_actors: hooked }
    }
}

/// What an edit may have made unfit, as far as its plan shows.
pub(super) fn what_to_recheck(heap: &Heap, plan: &Plan) -> Recheck {
    // A parked value of any kind may have been waiting for a new name, or for a type to change.
    let may_return = (plan.adds_names || !plan.changed_types.is_empty()) && heap.has_parked();
    let references = plan.changes_hierarchy || may_return;
    let functions = references || plan.changed_signatures.iter().any(|name| heap.is_named_by_a_value(name));
    let containers = plan.has_late_marks() && heap.has_parked();
    Recheck { references, functions, anything: functions || !plan.changed_types.is_empty(), containers }
}

/// The classes of a staged program whose instances have to be visited: those that may have another layout or other
/// defaults, and those whose `on_reloaded()` is due.
pub(super) fn concerned_classes(staged: &Schema, plan: &Plan) -> HashSet<ClassId> {
    let mut classes =
        families(staged, plan.changed_classes.iter().map(|name| Symbol::parse_type(Origin::Script, name)));
    classes.retain(|&class| has_hook(staged, class));
    if plan.reshapes_classes {
        classes.extend(&staged.changes().built_classes);
    }
    classes
}

/// Some classes and all their descendants.
fn families(schema: &Schema, classes: impl Iterator<Item = Symbol>) -> HashSet<ClassId> {
    let (mut found, mut pending) =
        (HashSet::new(), Vec::from_iter(classes.filter_map(|class| schema.class_id(&class))));
    while let Some(class) = pending.pop() {
        if found.insert(class) {
            pending.extend(schema.class(class).children());
        }
    }
    found
}

/// The tasks that an edit concerns, if it changes no type and renames nothing.
fn concerned_tasks(machine: &Machine, plan: &Plan) -> TaskSelection {
    let schema = machine.heap().schema();
    let mut selection = TaskSelection {
        // Any of these can give a call back the function that it lost, or the place that it had there.
        already_edited: plan.declares_async_functions || plan.changes_marks || plan.adds_names,
        ..TaskSelection::default()
    };
    for (old, new) in &plan.touched_async_functions {
        if !new.as_ref().is_some_and(|new| is_same_for_a_waiting_call(plan, old, new)) {
            selection.functions.extend(schema.id_of(old));
            selection.stalled_in.insert(old.name().clone());
        }
    }
    if plan.reshapes_classes {
        // A loop over a folded array or map goes on in the new value.
        let loops_over_fold = |function: &Function| {
            function.code.iter().flat_map(|code| &code.awaits.locals).any(|local| local.folded.is_some())
        };
        let waited_in = machine.functions_with_waiting_calls();
        selection.functions.extend(waited_in.filter(|&function| loops_over_fold(schema.function(function))));
    }
    selection
}

/// The statements count as well as the bytecode, because a call remembers the text that it last ran in.
fn is_same_for_a_waiting_call(plan: &Plan, old: &Function, new: &Function) -> bool {
    let (Some(old_code), Some(new_code)) = (&old.code, &new.code) else { return true };
    (&old.receiver, old.signature(), old.is_async) == (&new.receiver, new.signature(), new.is_async)
        && old_code.is_same_apart_from_spans(new_code)
        && Outline::of(old, &plan.old.sources) == Outline::of(new, &plan.new.sources)
}
