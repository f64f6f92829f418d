//! Decides which objects and tasks a reload has to look at. It leaves alone all that the edit cannot change.
//!
//! | Reach | For an edit to | The objects that it visits |
//! |---|---|---|
//! | `Globals` | Bodies, plain globals, or nothing that was there before | The actors whose `on_reloaded()` is due |
//! | `Classes` | Properties and defaults | Instances of the edited classes and their descendants |
//! | `Everything` | Structs, enums, parents, events, components, and the order or the variables of closures | All, with every closure, array, map and host handle |
//!
//! A scope may turn out to be too small, as when it matters who else holds an array. `prepare` then widens it.

use bpvm_bytecode::{Function, Name, Outline, Receiver, Type, hooks};
use bpvm_object::{ClassId, FunctionId, Heap, Reach};
use bpvm_vm::{Machine, TaskSelection, World};
use hashbrown::HashSet;

use super::objects::has_hook;
use crate::convert::Recheck;
use crate::plan::Plan;
use crate::plan::closures::ClosureFinder;

pub(super) struct Scope {
    pub reach: Reach,
    pub recheck: Recheck,
    /// The tasks to carry to the new program, unless that is all of them.
    pub tasks: Option<TaskSelection>,
    /// The edited classes and their descendants. They are not listed if every object is within reach.
    pub edited: HashSet<ClassId>,
    /// Those of them whose `on_reloaded()` may be due.
    pub hooked: HashSet<ClassId>,
}

impl Scope {
    pub fn everything(recheck: Recheck) -> Self {
        Self { reach: Reach::Everything, recheck, tasks: None, edited: HashSet::new(), hooked: HashSet::new() }
    }

    pub fn of(machine: &Machine, plan: &Plan) -> Self {
        let (schema, recheck) = (machine.heap().schema(), what_to_recheck(machine.heap(), plan));
        // These can change a value in any holder, or what becomes of one holder's value depends on the others.
        if recheck.anything
            || plan.changes_shared_globals
            || plan.changes_events_or_components
            || !plan.moves.is_empty()
            || plan.options.is_unscoped
        {
            return Self::everything(recheck);
        }
        // Another class may take the old name of a renamed one, which gives the locals of an untouched function new types.
        let tasks = plan.renamed_types.is_empty().then(|| concerned_tasks(machine, plan));
        let changed = plan.changed_classes.values().filter_map(|old| schema.class_id(old));
        let edited: HashSet<ClassId> = changed.flat_map(|id| schema.family(id)).map(|class| class.id).collect();
        let mut hooked = edited.clone();
        // The new program is not staged yet. Unless it adds or removes a hook, the installed one shows who has one.
        if !plan.changed_signatures.contains(hooks::ON_RELOADED) {
            hooked.retain(|&class| has_hook(schema, class));
        }
        // A parked array fits again once a script has removed what did not, so any edit that visits objects retries those.
        if (plan.reshapes_classes || !hooked.is_empty()) && machine.heap().has_parked_references() {
            return Self::everything(recheck);
        }
        // Actors are in the world's list, and any other object has to be looked for in the heap.
        let needs_search = plan.reshapes_classes || hooked.iter().any(|&class| !World::admits(schema, class));
        Self { reach: if needs_search { Reach::Classes } else { Reach::Globals }, recheck, tasks, edited, hooked }
    }
}

/// What an edit may have made unfit, as far as its plan shows.
fn what_to_recheck(heap: &Heap, plan: &Plan) -> Recheck {
    // A parked value of any kind may have been waiting for a new name, or for a type to change.
    let may_return = (plan.adds_names || !plan.changed_types.is_empty()) && heap.has_parked();
    let references = plan.changes_hierarchy || may_return;
    let functions = references
        || changes_closures(heap, plan)
        || plan.changed_signatures.iter().any(|name| heap.is_named_by_a_value(name));
    let containers = plan.has_late_marks() && heap.has_parked();
    Recheck { references, functions, anything: functions || !plan.changed_types.is_empty(), containers }
}

/// Whether any closure may need another function or other variables. An edit to its body alone changes no value.
fn changes_closures(heap: &Heap, plan: &Plan) -> bool {
    if heap.has_parked_closures() && (!plan.touched_closures.is_empty() || plan.has_renames()) {
        return true;
    }
    let mut finder = ClosureFinder::new(plan);
    let in_use = plan.touched_closures.iter().filter(|name| heap.is_named_by_a_value(name));
    in_use.filter_map(|name| plan.old_makers().closure(name)).any(|old| !finder.stays(old))
}

/// The tasks that an edit concerns, if it neither changes nor renames a type.
fn concerned_tasks(machine: &Machine, plan: &Plan) -> TaskSelection {
    let schema = machine.heap().schema();
    let mut selection = TaskSelection {
        // An earlier edit may have taken a call's function away, or its place there, and any of these can give that back.
        // Such a call also knows its function only by name, and has to follow a rename.
        already_edited: plan.declares_async_functions
            || plan.changes_marks
            || plan.adds_names
            || plan.has_renames()
            || !plan.touched_closures.is_empty(),
        ..TaskSelection::default()
    };
    for (old, new) in &plan.touched_async_functions {
        if !new.as_ref().is_some_and(|new| is_same_for_a_waiting_call(plan, old, new)) {
            selection.functions.extend(schema.id_of(old));
        }
    }
    if plan.reshapes_classes {
        // A loop over a folded array or map goes on in the new value.
        let edited: HashSet<&Name> = plan.changes().iter().map(|change| &change.subject.name).collect();
        let loops_over_fold = |function: &Function| {
            let locals = function.code.iter().flat_map(|code| &code.awaits.locals);
            locals.filter_map(|local| local.folded.as_ref()).any(|source| edited.contains(&source.property))
        };
        let waited_in = machine.functions_with_waiting_calls();
        selection.functions.extend(waited_in.filter(|&function| loops_over_fold(schema.function(function))));
    }
    // A task may have been started on a component after that was parked.
    let is_of_component = |&function: &FunctionId| {
        let Some(Receiver { ty: Type::Object(class), .. }) = &schema.function(function).receiver else { return false };
        let class = schema.class_id(class);
        class.is_some_and(|class| schema.class(class).is_component())
    };
    let of_components: Vec<FunctionId> = machine.functions_with_waiting_calls().filter(is_of_component).collect();
    if !of_components.is_empty() && machine.heap().has_parked_references() {
        selection.functions.extend(of_components);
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
