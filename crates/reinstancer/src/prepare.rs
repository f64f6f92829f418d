//! Prepares a plan against a live heap: decides how much of it the edit can reach, then takes every holder of values
//! there through the rules. Objects come first, since a container that follows a default is not renewed as well.

use bpvm_bytecode::{Name, hooks};
use bpvm_object::{ClassId, Fault, Heap, Object, Reach, Root, Staging, Succession, TypeId, Value};
use bpvm_vm::{Error, Machine};
use hashbrown::HashMap;

use crate::baggage::Baggage;
use crate::carry::Carrier;
use crate::components::place_components;
use crate::convert::Converter;
use crate::mapping::{Mapping, Source};
use crate::tasks::{Destinations, Listed};
use crate::translation::{Doubts, Translation};
use crate::{Applied, Effect, Plan, Report};

/// A reload that can no longer fail. Dropping it leaves everything as it was.
pub struct Prepared<'m> {
    pub(crate) staging: Staging<'m>,
    pub(crate) applied: Applied,
}

/// Builds all that a plan needs beside what exists. The plan's old program must be the machine's.
pub fn prepare<'m>(machine: &'m mut Machine, plan: &Plan) -> Result<Prepared<'m>, Error> {
    assert!(std::sync::Arc::ptr_eq(&plan.old, machine.heap().schema().program()), "a plan for another program");
    let natives = machine.natives().clone();
    let actors = root_actors(machine)?;
    let tasks = Listed::new(machine);
    let heap = machine.edit()?;
    let functions = plan.changed_signatures.iter().any(|name| heap.is_named_by_a_value(name));
    let types = !plan.changed_types.is_empty() || plan.adds_names && heap.has_parked();
    let is_wide = functions || types || plan.changes_hierarchy || plan.reshapes_classes || calls_hooks(heap, plan);
    let reach = if is_wide { Reach::Everything } else { Reach::Globals };

    let mut staging = heap.begin_staging(&natives, plan.new.clone(), plan.continuity(heap.schema()), reach)?;
    let mut returning = staging.returning_objects();
    place_components(&staging, plan, &mut returning);
    let references = plan.changes_hierarchy || !returning.is_empty();
    let functions = functions || references;
    let doubts = Doubts { references, functions, anything: types || functions, containers: false };
    let destinations = Destinations::new(&mut staging, plan, tasks.places.iter().flatten())?;
    let translation = Translation::new(&mut staging, plan, doubts)?;
    let succession = Succession { types: translation.successors.clone(), classes: returning };
    let is_start = plan.old.sources.files().is_empty();
    let applied = staging.prepare(succession, |migration| {
        let mut carrier = Carrier::new(Converter::new(migration, &translation), plan);
        let to_notify = carrier.migrate_objects(&actors)?;
        let to_initialize = carrier.migrate_globals()?;
        let (tasks, stalls) = carrier.migrate_tasks(&tasks, &destinations)?;
        if doubts.anything {
            carrier.migrate_roots()?;
            carrier.renew_containers(carrier.converter.migration.containers())?;
        }
        let to_assemble = carrier.take_additions()?;
        let mut report = Report::new(plan, carrier.tally);
        report.hints.extend(stalls);
        Ok::<_, Fault>(Applied { report, tasks, to_initialize, to_assemble, to_notify, is_start })
    })?;
    Ok(Prepared { staging, applied })
}

impl Prepared<'_> {
    /// Whether it had to look at every object. If not, it took no longer for a large heap than for a small one.
    pub fn walked_the_heap(&self) -> bool {
        self.staging.reach() == Reach::Everything
    }

    /// Changes the program and the heap.
    pub fn apply(self) -> Applied {
        self.staging.commit();
        self.applied
    }

    /// Leaves everything as it was, and says what would have happened.
    pub fn abandon(self) -> Report {
        self.applied.report
    }
}

impl<'h> Carrier<'_, 'h> {
    /// The values that the host holds are each an `any`.
    fn migrate_roots(&mut self) -> Result<(), Fault> {
        let (heap, subject) = (self.converter.heap, self.tally.subject("host handles"));
        for root in heap.roots() {
            let old = heap.get(&root);
            let new = self.converter.convert(&old, TypeId::ANY)?;
            self.tally
                .add_all(subject, self.converter.losses.drain(..).chain(new.is_none().then_some(Effect::Cleared)));
            let new = new.unwrap_or(Value::None);
            if !new.is(&old) {
                self.converter.migration.set_root(root, &new)?;
            }
        }
        Ok(())
    }

    pub(crate) fn renew_containers(&mut self, containers: impl Iterator<Item = Value<'h>>) -> Result<(), Fault> {
        let heap = self.converter.heap;
        for defaults in heap.schema().classes().map(|class| heap.defaults(class.id)) {
            for property in defaults.structure().properties().filter(|own| heap.type_info(own.ty).has_containers) {
                self.converter.mark_unreported(&defaults.get(property)?);
            }
        }
        // Whether a loss matters is known only once every holder has asked for its copy.
        let mut lossy = Vec::new();
        for container in containers {
            self.converter.renew(&container)?;
            if !self.converter.losses.is_empty() {
                lossy.push((container, std::mem::take(&mut self.converter.losses)));
            }
        }
        for (container, losses) in lossy.into_iter().filter(|(container, _)| self.converter.is_reported(container)) {
            let ty = container.own_type().and_then(|ty| self.converter.translation.successor(ty));
            let subject = self.tally.subject(heap.describe(ty.expect("it was renewed")));
            self.tally.add_all(subject, losses);
        }
        Ok(())
    }
}

pub(crate) fn root_actors(machine: &Machine) -> Result<Root, Fault> {
    machine.heap().root(&Value::Array(machine.world.list(machine.heap())))
}

/// The positions of the globals that got no value. Constants are in place already, so it is empty unless there is code
/// among the initializers, which must see each of these globals hold its start value until its turn.
pub(crate) fn uninitialized(heap: &Heap, mapping: &Mapping<'_>, baggage: &Baggage<'_>) -> Vec<usize> {
    let is_new = |at: &usize| matches!(mapping.steps[*at].source, Source::Default) && !baggage.restored.contains(at);
    let new: Vec<_> = (0..mapping.steps.len()).filter(is_new).collect();
    let has_code = |&at: &usize| heap.hierarchy().find_initializer(&mapping.steps[at].place.path).is_some();
    if new.iter().any(has_code) { new } else { Vec::new() }
}

pub(crate) fn in_creation_order(heap: &Heap, mut objects: Vec<Object<'_>>) -> Result<Vec<Root>, Fault> {
    objects.sort_unstable_by_key(|object| object.serial());
    objects.into_iter().map(|object| heap.root(&Value::Object(object))).collect()
}

/// Whether a staged class has an `on_reloaded` that does something.
pub(crate) fn has_hook(heap: &Heap, class: ClassId) -> bool {
    let mut overriders = heap.hierarchy().chain(class).filter(|class| class.id != ClassId::OBJECT);
    overriders.any(|class| class.own_function(hooks::ON_RELOADED).is_some())
}

/// Whether a class that changed, or descends from one, may have an `on_reloaded`, so that its objects must be found.
fn calls_hooks(heap: &Heap, plan: &Plan) -> bool {
    // By class: whether it or an ancestor changed, and whether one has the hook. Parents come first.
    let mut facts: HashMap<_, (bool, bool)> = HashMap::new();
    !plan.changed_classes.is_empty()
        && plan.new.classes.iter().any(|def| {
            let parent = def.parent.as_ref().expect("a script's class has a parent");
            let native = || (false, heap.schema().class_id(parent).is_some_and(|class| has_hook(heap, class)));
            let (changed, hooked) = facts.get(parent).copied().unwrap_or_else(native);
            let is_hook = |name: &Name| &**name == hooks::ON_RELOADED;
            let changed = changed || plan.changed_classes.contains(&def.symbol.name);
            let hooked = hooked || def.methods.iter().any(|method| is_hook(&method.name));
            facts.insert(&def.symbol, (changed, hooked));
            changed && hooked
        })
}
