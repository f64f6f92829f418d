//! Prepares a plan against a live heap: takes every holder of values in the edit's `scope` through the rules of
//! `convert`. Objects come before arrays and maps, so that one which has taken a changed default's contents is not
//! converted as well.
//!
//! Preparing changes nothing, so it can start from a cheap guess and be done again if that was wrong. Most edits take one
//! attempt. There are three reasons for another:
//!
//! - The scope was too small. For example, an array's default has changed, and it matters who else holds that array.
//! - A waiting call needs a function that was not paired with its own. See [`UnpairedFunctions`].
//! - The wrong structs were given a word for parked fields. For example, a struct loses a field and so gets the word, but no
//!   value turns out to have anything to park.

use bpvm_bytecode::Symbol;
use bpvm_object::{ClassId, Continuity, Fault, Natives, Reach, Root, Schema, Staging, Succession, TypeId, Value};
use bpvm_vm::{Error, Machine, ReloadWork};
use hashbrown::HashSet;

use super::components::{ComponentParking, place_components};
use super::migrator::Migrator;
use super::notify::Applied;
use super::objects::has_hook;
use super::scope::Scope;
use super::tasks::{Destinations, MigratedTasks, TaskSnapshot, UnpairedFunctions};
use super::transaction;
use crate::convert::{ClosureTargets, Converter, Holders, Settled, Translation};
use crate::plan::Plan;
use crate::report::Report;

/// A reload that can no longer fail. Dropping it leaves everything as it was.
pub struct Prepared<'m> {
    applied: Applied,
    staging: Staging<'m>,
}

/// What has to be chosen before values are converted, though only converting them shows what is right. A reload or a
/// restore begins with a guess, and is prepared again if that lacked anything.
pub(crate) struct Requirements {
    /// The structs that need a word for parked fields.
    pub parking: HashSet<Symbol>,
    pub functions: UnpairedFunctions,
}

/// What an attempt has prepared, and what it turned out to require.
type Conclusion = (Applied, Requirements);

/// One attempt at preparing a reload. It has what must be read from the machine before the heap is lent out.
struct Attempt<'p> {
    plan: &'p Plan,
    natives: &'p Natives,
    scope: &'p Scope,
    unpaired: &'p UnpairedFunctions,
    continuity: Continuity,
    actors: Root,
    /// If no object is within reach: the actors of the [hooked](Scope::hooked) classes, in creation order.
    hooked_actors: Vec<Root>,
    tasks: TaskSnapshot,
}

/// Builds all that a plan needs beside what exists, and hands that to `finish`, which applies or abandons it. The plan's
/// old program must be the machine's.
pub fn prepare<T>(machine: &mut Machine, plan: &Plan, finish: impl FnOnce(Prepared<'_>) -> T) -> Result<T, Error> {
    prepare_with_parking(machine, plan, &HashSet::new(), finish)
}

/// [`prepare`], which also gives these structs a word for parked fields, whether any value needs it or not.
///
/// Every attempt after the first sees the whole heap.
pub(crate) fn prepare_with_parking<T>(
    machine: &mut Machine,
    plan: &Plan,
    required: &HashSet<Symbol>,
    finish: impl FnOnce(Prepared<'_>) -> T,
) -> Result<T, Error> {
    assert!(std::sync::Arc::ptr_eq(&plan.old, machine.heap().schema().program()), "a plan for another program");
    let natives = machine.natives().clone();
    let parking = &plan.likely_parking(&*machine.edit()?) | required;
    let (mut given, mut is_first_guess) = (Requirements { parking, functions: UnpairedFunctions::default() }, true);
    let mut scope = Scope::of(machine, plan);
    if !required.is_subset(machine.heap().schema().parking_structs()) {
        scope.recheck.anything = true;
        scope = Scope::everything(scope.recheck);
    }
    loop {
        let attempt = Attempt::new(machine, plan, &natives, &scope, &given)?;
        let mut work = machine.reload_work;
        let mut heap = machine.edit()?;
        let mut staging = transaction::begin(&mut heap, scope.reach);
        match attempt.run(&mut staging, &mut work)? {
            // The scope was too small.
            None => {}
            Some((_, needs)) if !needs.functions.is_empty() => given.functions.add(needs.functions),
            Some((applied, needs)) => {
                let needed = &needs.parking | required;
                // The first guess has to be exactly right, so that no struct keeps a word that it does not need. A later one
                // only has to be enough, and can only grow, which makes sure that the loop ends.
                if needed.is_subset(&given.parking) && (needed == given.parking || !is_first_guess) {
                    let result = finish(Prepared { staging, applied });
                    drop(heap);
                    machine.reload_work = work;
                    return Ok(result);
                }
                given.parking = if is_first_guess { needed } else { &needed | &given.parking };
                (is_first_guess, scope.recheck.anything) = (false, true);
            }
        }
        drop(staging);
        drop(heap);
        machine.reload_work = work;
        scope = Scope::everything(scope.recheck);
    }
}

impl<'p> Attempt<'p> {
    fn new(
        machine: &mut Machine,
        plan: &'p Plan,
        natives: &'p Natives,
        scope: &'p Scope,
        given: &'p Requirements,
    ) -> Result<Self, Fault> {
        // A task that is garbage must not stall, show in the report, or keep an object there. To be sure of that takes a
        // whole collection.
        let may_see_garbage = match &scope.tasks {
            Some(selection) if scope.reach == Reach::Globals => {
                machine.select_tasks(selection).into_iter().any(|task| machine.awaits_event(task))
            }
            _ => machine.has_tasks_awaiting_events(),
        };
        if may_see_garbage {
            machine.drop_garbage_tasks();
            machine.reload_work.collections += 1;
        }
        let converts_functions = scope.reach == Reach::Everything;
        if converts_functions {
            machine.drop_code_with_function_constants();
        }
        let heap = machine.heap();
        let mut hooked_actors = Vec::new();
        if scope.reach == Reach::Globals && !scope.hooked.is_empty() {
            for actor in machine.world.members(heap).filter(|actor| scope.hooked.contains(&actor.class().id)) {
                hooked_actors.push(heap.root(&Value::Object(actor))?);
            }
        }
        let continuity = Continuity { converts_functions, ..plan.continuity(heap, &given.parking) };
        let actors = root_actors(machine)?;
        let tasks = TaskSnapshot::new(machine, scope.tasks.as_ref());
        Ok(Self { plan, natives, scope, unpaired: &given.functions, continuity, actors, hooked_actors, tasks })
    }

    /// Stages the program and converts what is in scope. It gives nothing if that turns out to be too little.
    fn run(mut self, staging: &mut Staging<'_>, work: &mut ReloadWork) -> Result<Option<Conclusion>, Error> {
        let Self { plan, scope, .. } = self;
        let has_collected = match scope.reach {
            Reach::Globals => false,
            Reach::Classes => staging.find_instances(&scope.edited),
            Reach::Everything => true,
        };
        work.collections += usize::from(has_collected);
        staging.stage(self.natives, plan.new.clone(), &self.continuity)?;
        if scope.reach == Reach::Classes && !staging.narrow_to(&self.concerned_classes(staging.schema())) {
            return Ok(None);
        }
        self.check_task_selection(staging);
        let (heap, schema) = (staging.heap(), staging.schema());
        self.hooked_actors.retain(|actor| has_hook(schema, heap.object_in(actor).class().id));
        work.classes += schema.changes().built_classes.len();
        work.objects += staging.objects().count() + self.hooked_actors.len();
        work.tasks += self.tasks.len();

        let changes_globals = scope.reach == Reach::Everything
            || schema.changes().built_classes.contains(&schema.globals_class().id)
            || !plan.options.fresh_globals.is_empty();
        if changes_globals || staging.objects().next().is_some() || self.tasks.len() > 0 {
            return self.convert(staging, changes_globals);
        }
        // Most edits to a body end here, and never pay for a translation of the program's types.
        let applied = Applied::new(plan, Report::of_plan(plan), self.tasks.into_unchanged(), self.hooked_actors);
        Ok(Some((applied, Requirements { parking: self.continuity.parking, functions: UnpairedFunctions::default() })))
    }

    /// The classes that may have another layout or other defaults in the staged program, or whose `on_reloaded()` is due.
    fn concerned_classes(&self, staged: &Schema) -> HashSet<ClassId> {
        let mut classes: HashSet<ClassId> =
            self.scope.hooked.iter().copied().filter(|&class| has_hook(staged, class)).collect();
        if self.plan.reshapes_classes {
            classes.extend(&staged.changes().built_classes);
            classes.remove(&staged.globals_class().id);
        }
        classes
    }

    /// Asserts that the scope has the waiting calls of every `async fn` that the staged schema edits or removes. A call that
    /// was left out would go on in new code with its locals in the old layout.
    fn check_task_selection(&self, staging: &Staging<'_>) {
        let (Some(selection), installed) = (&self.scope.tasks, staging.heap().schema()) else { return };
        let changes = staging.schema().changes();
        for id in changes.edited_functions.iter().chain(&changes.removed_functions) {
            let function = installed.function(*id);
            let is_left_out = function.is_async && !selection.functions.contains(id);
            assert!(!is_left_out, "the calls of `{}` are left out", function.name());
        }
    }

    /// Takes each holder in scope through the converter. It gives nothing if a holder outside the scope matters.
    fn convert(self, staging: &mut Staging<'_>, changes_globals: bool) -> Result<Option<Conclusion>, Error> {
        let Self { plan, scope: &Scope { reach, mut recheck, .. }, continuity, .. } = self;
        let mut returning = staging.returning_objects();
        let placement = (reach == Reach::Everything).then(|| place_components(staging, plan, &mut returning));
        let parks_components = |placement: &ComponentParking| placement.had_parked || !placement.parked.is_empty();
        recheck.references |= !returning.is_empty();
        recheck.functions |= recheck.references || placement.as_ref().is_some_and(parks_components);
        recheck.anything |= recheck.functions;
        // A closure stops fitting if one of its variables does.
        recheck.functions |= recheck.anything && staging.closures().next().is_some();
        let destinations = Destinations::new(staging, plan, self.tasks.places(), self.unpaired)?;
        let closures = recheck.anything.then(|| ClosureTargets::of_heap(staging, plan)).transpose()?;
        let translation = Translation::new(staging, plan, recheck, continuity.claimed.into_keys().collect())?;
        let succession = Succession { types: translation.container_types(), classes: returning };
        staging.prepare(succession, |migration| {
            let mut converter = Converter::new(migration, &translation, plan, &self.natives.api);
            converter.parked_components = placement.map(|placement| placement.parked);
            converter.holders = match reach {
                Reach::Everything => Holders::Uncounted,
                Reach::Classes => Holders::OutOfReach { was_asked: false },
                Reach::Globals => Holders::Unknown,
            };
            if let Some(targets) = &closures {
                converter.convert_closures(targets)?;
            }
            let mut migrator = Migrator::new(converter);
            let mut to_notify = migrator.migrate_objects(&self.actors)?;
            to_notify.extend(self.hooked_actors);
            let to_initialize = if changes_globals { migrator.migrate_globals()? } else { Vec::new() };
            let tasks = migrator.migrate_tasks(&self.tasks, &destinations)?;
            let converter = &mut migrator.converter;
            if matches!(converter.holders, Holders::OutOfReach { was_asked: true }) {
                return Ok(None);
            }
            if recheck.anything {
                converter.update_closures()?;
                converter.migrate_roots()?;
                converter.renew_all(converter.migration.containers())?;
            } else {
                // No struct was looked at, so each keeps its layout.
                converter.parking_structs.extend(continuity.parking);
            }
            Ok(Some(migrator.conclude(tasks, to_initialize, to_notify)?))
        })
    }
}

impl<'h> Migrator<'_, 'h> {
    /// Gathers the report and the work for after the commit, once every value has been converted.
    pub(crate) fn conclude(
        mut self,
        mut tasks: MigratedTasks<'h>,
        to_initialize: Vec<usize>,
        to_notify: Vec<Root>,
    ) -> Result<Conclusion, Fault> {
        let (to_assemble, to_compute) = (self.take_additions()?, self.take_uncomputed()?);
        let Converter { heap, plan, tally, parking_structs: parking, closures, .. } = self.converter;
        let needs = Requirements { parking, functions: std::mem::take(&mut tasks.unpaired) };
        let (tasks, hints) = tasks.finish(heap, plan)?;
        let mut report = Report::new(plan, tally);
        report.hints.extend(closures.hints.into_iter().chain(hints));
        let plain = Applied::new(plan, report, tasks, to_notify);
        Ok((Applied { to_initialize, to_assemble, to_compute, to_move: self.moving, ..plain }, needs))
    }
}

impl Prepared<'_> {
    /// Whether it had to search the heap. If not, it took no longer for a large heap than for a small one.
    pub fn walked_the_heap(&self) -> bool {
        self.staging.reach() != Reach::Globals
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
