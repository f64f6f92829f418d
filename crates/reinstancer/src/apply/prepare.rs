//! Prepares a plan against a live heap: decides how much of it the edit can reach, then takes every holder of values
//! there through the rules. Objects come first, since a container that follows a default is not renewed as well.

use bpvm_bytecode::{HostApi, Name, Outline, Program, Symbol, hooks};
use bpvm_object::{Continuity, Fault, Heap, Reach, Root, Staging, Succession, TypeId, Value};
use bpvm_vm::{Error, Machine};
use hashbrown::{HashMap, HashSet};

use super::components::place_components;
use super::continuity::has_parked_word;
use super::migrator::Migrator;
use super::notify::Applied;
use super::objects::has_hook;
use super::tasks::{Destinations, TaskSnapshot, UnpairedFunctions};
use super::transaction;
use crate::convert::{Converter, Holders, Recheck, Settled, Translation};
use crate::plan::Plan;
use crate::report::Report;

/// A reload that can no longer fail. Dropping it leaves everything as it was.
pub struct Prepared<'m> {
    pub(crate) applied: Applied,
    pub(crate) staging: Staging<'m>,
}

/// What preparing a reload or a restore has shown it to need. If it lacked any of this, it is prepared again.
pub(crate) struct Requirements {
    /// The structs that need a word for parked fields.
    pub parking: HashSet<Symbol>,
    pub functions: UnpairedFunctions,
}

/// What stays the same however often a reload is prepared.
struct Reload<'p> {
    plan: &'p Plan,
    api: &'p HostApi,
    actors: Root,
    tasks: TaskSnapshot,
}

/// Builds all that a plan needs beside what exists. The plan's old program must be the machine's.
pub fn prepare<'m>(machine: &'m mut Machine, plan: &Plan) -> Result<Prepared<'m>, Error> {
    prepare_with_parking(machine, plan, &HashSet::new())
}

/// [`prepare`], which also gives these structs a word for parked fields, whether any value needs it or not.
///
/// Which other structs need one is known only once every value has been converted, but their layout has to be chosen
/// before. So it is guessed from the plan, and if the guess proves wrong the reload is prepared again.
pub(crate) fn prepare_with_parking<'m>(
    machine: &'m mut Machine,
    plan: &Plan,
    required: &HashSet<Symbol>,
) -> Result<Prepared<'m>, Error> {
    assert!(std::sync::Arc::ptr_eq(&plan.old, machine.heap().schema().program()), "a plan for another program");
    let natives = machine.natives().clone();
    let heap = machine.edit()?;
    let mut parking = &plan.likely_parking(heap) | required;
    let (mut recheck, mut continuity) = (what_to_recheck(heap, plan), plan.continuity(heap, &parking));
    recheck.anything |= required.iter().any(|symbol| !has_parked_word(heap, symbol));
    let is_wide = recheck.anything || plan.reshapes_classes || plan.changes_shared_globals || !plan.moves.is_empty();
    let reach = if is_wide || calls_hooks(heap, plan) { Reach::Everything } else { Reach::Globals };

    // A task that is garbage must not stall or show in the report. To be sure of that takes a whole collection.
    if machine.has_tasks_awaiting_events() && (reach == Reach::Everything || edits_async_functions(plan)) {
        machine.drop_garbage_tasks();
    }
    let reload = Reload { plan, api: &natives.api, actors: root_actors(machine)?, tasks: TaskSnapshot::new(machine) };
    let heap = machine.edit()?;
    let mut staging = transaction::begin(heap, reach);
    let (mut is_first_try, mut unpaired) = (true, UnpairedFunctions::default());
    loop {
        staging.stage(&natives, plan.new.clone(), &continuity)?;
        let (applied, needs) = reload.convert_all(&mut staging, &continuity, recheck, &unpaired)?;
        if !needs.functions.is_empty() {
            drop(applied);
            unpaired.add(needs.functions);
            staging.start_over();
            continuity = plan.continuity(staging.heap(), &parking);
            continue;
        }
        let needed = &needs.parking | required;
        // A word is dropped only once, which makes sure that this ends.
        if needed.is_subset(&parking) && (needed == parking || !is_first_try) {
            return Ok(Prepared { staging, applied });
        }
        drop(applied);
        parking = if is_first_try { needed } else { &needed | &parking };
        (is_first_try, recheck.anything) = (false, true);
        staging.start_over();
        continuity = plan.continuity(staging.heap(), &parking);
    }
}

/// Whether an `async fn` of the old program is gone or has changed.
fn edits_async_functions(plan: &Plan) -> bool {
    let outlines = |program: &Program| -> HashSet<_> {
        let functions = program.compiled_functions().into_iter().filter(|function| function.is_async);
        functions.map(|function| (Outline::of(function, &program.sources), function.signature())).collect()
    };
    !outlines(&plan.old).is_subset(&outlines(&plan.new))
}

/// What an edit may have made unfit, as far as its plan shows.
fn what_to_recheck(heap: &Heap, plan: &Plan) -> Recheck {
    // A parked value of any kind may have been waiting for a new name, or for a type to change.
    let may_return = (plan.adds_names || !plan.changed_types.is_empty()) && heap.has_parked();
    let references = plan.changes_hierarchy || may_return;
    let functions = references || plan.changed_signatures.iter().any(|name| heap.is_named_by_a_value(name));
    let containers = plan.has_late_marks() && heap.has_parked();
    Recheck { references, functions, anything: functions || !plan.changed_types.is_empty(), containers }
}

impl Reload<'_> {
    /// Takes every holder through the rules.
    fn convert_all(
        &self,
        staging: &mut Staging<'_>,
        continuity: &Continuity,
        mut recheck: Recheck,
        unpaired: &UnpairedFunctions,
    ) -> Result<(Applied, Requirements), Error> {
        let Self { plan, api, actors, tasks } = self;
        let mut returning = staging.returning_objects();
        let placement = place_components(staging, plan, &mut returning);
        recheck.references |= !returning.is_empty();
        recheck.functions |= recheck.references || placement.had_parked || !placement.parked.is_empty();
        recheck.anything |= recheck.functions;
        let destinations = Destinations::new(staging, plan, tasks.places(), unpaired)?;
        let translation = Translation::new(staging, plan, recheck, continuity.claimed.keys().copied().collect())?;
        let succession = Succession { types: translation.container_types(), classes: returning };
        let (is_start, reach) = (plan.old.sources.files().is_empty(), staging.reach());
        staging.prepare(succession, |migration| {
            let mut converter = Converter::new(migration, &translation, plan, api);
            match reach {
                Reach::Everything => converter.parked_components = Some(placement.parked),
                Reach::Globals | Reach::Classes => converter.holders = Holders::Unknown,
            }
            let mut migrator = Migrator::new(converter);
            let to_notify = migrator.migrate_objects(actors)?;
            let to_initialize = migrator.migrate_globals()?;
            let mut carried = migrator.migrate_tasks(tasks, &destinations)?;
            let functions = std::mem::take(&mut carried.unpaired);
            let (tasks, stalls) = carried.finish(migrator.converter.heap, plan)?;
            let to_assemble = migrator.take_additions()?;
            let Migrator { mut converter, moving: to_move, .. } = migrator;
            if recheck.anything {
                converter.migrate_roots()?;
                converter.renew_all(converter.migration.containers())?;
            } else {
                // No struct was looked at, so each keeps its layout.
                converter.parking_structs.extend(continuity.parking.iter().cloned());
            }
            let mut report = Report::new(plan, converter.tally);
            report.hints.extend(stalls);
            let applied = Applied { report, tasks, to_initialize, to_assemble, to_move, to_notify, is_start };
            Ok((applied, Requirements { parking: converter.parking_structs, functions }))
        })
    }
}

impl Prepared<'_> {
    /// Whether it had to look at every object. If not, it took no longer for a large heap than for a small one.
    pub fn walked_the_heap(&self) -> bool {
        self.staging.reach() == Reach::Everything
    }

    /// Changes the program and the heap.
    pub fn apply(self) -> Applied {
        transaction::commit(self.staging);
        self.applied
    }

    /// Leaves everything as it was, and says what would have happened.
    pub fn abandon(self) -> Report {
        self.applied.report
    }
}

impl Converter<'_, '_> {
    /// The values that the host holds are each an `any`.
    fn migrate_roots(&mut self) -> Result<(), Fault> {
        let (heap, subject) = (self.heap, self.tally.subject("host handles"));
        for root in heap.roots() {
            let (old, was_parked) = (heap.get(&root), heap.parked_in_root(&root));
            let had_parked = was_parked.is_some();
            let Settled { value, parked } = self.settle(&old, was_parked, TypeId::ANY)?;
            self.tally.add_all(subject, self.effects.drain(..));
            if !value.is(&old) || had_parked || parked.is_some() {
                self.migration.set_root(root, &value, parked.as_ref())?;
            }
        }
        Ok(())
    }
}

pub(crate) fn root_actors(machine: &Machine) -> Result<Root, Fault> {
    machine.heap().root(&Value::Array(machine.world.list(machine.heap())))
}

/// Whether a class that changed, or descends from one, may have an `on_reloaded`, so that its objects must be found.
fn calls_hooks(heap: &Heap, plan: &Plan) -> bool {
    // By class: whether it or an ancestor changed, and whether one has the hook. Parents come first.
    let mut facts: HashMap<_, (bool, bool)> = HashMap::new();
    !plan.changed_classes.is_empty()
        && plan.new.classes.iter().any(|def| {
            let parent = def.parent.as_ref().expect("a script's class has a parent");
            let native = || (false, heap.schema().class_id(parent).is_some_and(|class| has_hook(heap.schema(), class)));
            let (changed, hooked) = facts.get(parent).copied().unwrap_or_else(native);
            let is_hook = |name: &Name| &**name == hooks::ON_RELOADED;
            let changed = changed || plan.changed_classes.contains(&def.symbol.name);
            let hooked = hooked || def.methods.iter().any(|method| is_hook(method.name()));
            facts.insert(&def.symbol, (changed, hooked));
            changed && hooked
        })
}
