//! Prepares a plan against a live heap: decides how much of it the edit can reach, then takes every holder of values
//! there through the rules. Objects come first, since a container that follows a default is not renewed as well.

use std::borrow::Cow;

use bpvm_bytecode::{Name, hooks};
use bpvm_object::{
    Array, Block, Class, ClassId, Draft, Fault, Field, Heap, Migration, Object, Parked, PinSet, Property, Reach, Root,
    Route, Staging, Succession, TypeId, Value,
};
use bpvm_vm::{Error, Machine};
use hashbrown::HashMap;

use crate::carry::{Baggage, Carrier, Values};
use crate::components::place_components;
use crate::convert::Converter;
use crate::mapping::{Former, Mapping, Source};
use crate::tasks::{Landings, Listed};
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
    let landings = Landings::new(&mut staging, plan, tasks.places.iter().flatten())?;
    let translation = Translation::new(&mut staging, plan, doubts)?;
    let succession = Succession { types: translation.successors.clone(), classes: returning };
    let is_start = plan.old.sources.files().is_empty();
    let applied = staging.prepare(succession, |migration| {
        let mut carrier = Carrier::new(Converter::new(migration, &translation), plan);
        let to_notify = carrier.migrate_objects(&actors)?;
        let to_initialize = carrier.migrate_globals()?;
        let (tasks, stalls) = carrier.migrate_tasks(&tasks, &landings)?;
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

/// The instances of one installed class that become instances of one staged class.
struct Group<'h> {
    from: &'h Class,
    to: &'h Class,
    old_properties: Vec<&'h Property>,
    mapping: Mapping<'h>,
    route: Route<'h>,
    needs_notice: bool,
    /// The pins that were last found to leave every removed property free to go.
    harmless_pins: Option<PinSet>,
    count: usize,
}

/// A live object's values.
struct Instance<'g, 'h> {
    old: Block<'h>,
    old_properties: &'g [&'h Property],
    route: &'g Route<'h>,
    draft: Draft<'h>,
}

impl<'h> Carrier<'_, 'h> {
    /// Gives the objects to call `on_reloaded()` on, in creation order.
    fn migrate_objects(&mut self, actors: &Root) -> Result<Vec<Root>, Fault> {
        let heap = self.converter.heap;
        let mut groups: Vec<Group> = Vec::new();
        let mut known = HashMap::new();
        let mut last = None;
        let (mut joining, mut to_notify) = (Vec::new(), Vec::new());
        for object in self.converter.migration.objects() {
            let classes = (object.class().id, heap.upcoming_class(object));
            let index = match last.filter(|&(other, _)| other == classes) {
                Some((_, index)) => index,
                None => *known.entry(classes).or_insert(groups.len()),
            };
            if index == groups.len() {
                groups.push(self.group(object.class(), classes.1)?);
            }
            last = Some((classes, index));
            let group = &mut groups[index];
            group.count += 1;
            self.migrate(group, object)?;
            if group.to.is_actor && !group.from.is_actor {
                joining.push(object);
            }
            if group.needs_notice {
                to_notify.push(object);
            }
        }
        groups.iter().for_each(|group| self.count(group));
        if groups.iter().any(|group| group.from.is_actor != group.to.is_actor) {
            let actors = heap.get(actors);
            let Value::Array(list) = actors else { unreachable!("the world keeps its actors in an array") };
            joining.extend(list.iter().filter_map(|actor| match actor {
                Value::Object(actor) if !actor.is_destroyed() => Some(actor),
                _ => None,
            }));
            self.set_actors(list, joining)?;
        }
        in_creation_order(heap, to_notify)
    }

    /// Makes the world's actors those of these objects that are going to be actors.
    pub(crate) fn set_actors(&mut self, list: Array<'h>, mut objects: Vec<Object<'h>>) -> Result<(), Fault> {
        let heap = self.converter.heap;
        objects.retain(|&object| heap.hierarchy().class(heap.upcoming_class(object)).is_actor);
        objects.sort_unstable_by_key(|object| object.serial());
        let contents = Array::collect(heap, list.ty(), objects.into_iter().map(|actor| Ok(Value::Object(actor))))?;
        self.converter.replace_contents(&Value::Array(list), &Value::Array(contents));
        Ok(())
    }

    /// Gives the positions of the new globals whose initializers have to run.
    fn migrate_globals(&mut self) -> Result<Vec<usize>, Fault> {
        let (heap, globals) = (self.converter.heap, self.converter.heap.globals());
        let mut group = self.group(globals.class(), globals.class().id)?;
        let mut baggage = Baggage::new(Cow::Borrowed(heap.pinned(globals.pins())), globals.parked());
        for name in &self.plan.options.fresh_globals {
            baggage.forget(name);
        }
        let draft = self.converter.migration.draft(&group.route, globals)?;
        let values =
            Instance { old: globals.block()?, old_properties: &group.old_properties, route: &group.route, draft };
        self.carry(&mut group.mapping, &values, &mut baggage)?;
        let to_initialize = uninitialized(heap, &group.mapping, &baggage);
        self.finish(globals, baggage)?;
        Ok(to_initialize)
    }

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

    fn group(&mut self, from: &'h Class, to: ClassId) -> Result<Group<'h>, Fault> {
        let (heap, plan) = (self.converter.heap, self.plan);
        let (schema, to) = (heap.hierarchy(), heap.hierarchy().class(to));
        let former = Former::of_class(plan, from, &heap.defaults(from.id))?;
        let mut mapping = Mapping::new(&self.converter, plan, &mut self.tally, &former, to)?;
        let old_properties: Vec<_> = from.structure().stored_properties().collect();
        let sources: Vec<_> = mapping.steps.iter().map(|step| Some(old_properties[step.source.position()?])).collect();
        let route = self.converter.migration.route(from, to.id, &sources);
        mapping.activate(|position, step| !step.is_idle || sources[position].is_some() && !route.carries(position));
        let is_changed = from.id != to.id
            || schema.chain(to.id).any(|class| plan.changed_classes.contains(class.name()))
            || route.moves_instances();
        Ok(Group {
            from,
            to,
            old_properties,
            mapping,
            route,
            needs_notice: is_changed && has_hook(heap, to.id),
            harmless_pins: None,
            count: 0,
        })
    }

    #[inline]
    fn migrate(&mut self, group: &mut Group<'h>, object: Object<'h>) -> Result<(), Fault> {
        let draft = self.converter.migration.draft(&group.route, object)?;
        let changes_class = group.from.id != group.to.id;
        if group.mapping.is_idle() && !object.has_parked() && !changes_class && group.parks_nothing(object) {
            self.note_additions(object, &group.mapping, &[]);
            return Ok(());
        }
        let parked = if object.has_parked() { object.parked() } else { Parked::default() };
        let mut baggage = Baggage::new(Cow::Borrowed(self.converter.heap.pinned(object.pins())), parked);
        if changes_class {
            baggage.change_class(group.from.id, group.to);
        }
        let values =
            Instance { old: object.block()?, old_properties: &group.old_properties, route: &group.route, draft };
        self.carry(&mut group.mapping, &values, &mut baggage)?;
        self.note_additions(object, &group.mapping, &baggage.restored);
        self.finish(object, baggage)
    }

    fn count(&mut self, group: &Group<'h>) {
        let (from, to) = (group.from, group.to);
        let is_other = from.id != to.id && !to.def.symbol.is_placement();
        let fell_back = self.converter.heap.hierarchy().surviving(from.id) == to.id && is_other;
        let subject = self.tally.subject(if fell_back { from.name() } else { to.name() });
        let effects = [
            (Effect::FellBack, fell_back),
            (Effect::Returned, is_other && !fell_back),
            (Effect::Migrated, !is_other && group.route.moves_instances()),
            (Effect::Joined, to.is_actor && !from.is_actor),
            (Effect::Left, from.is_actor && !to.is_actor),
        ];
        for (effect, _) in effects.into_iter().filter(|&(_, happened)| happened) {
            self.tally.add(subject, effect, group.count);
        }
    }
}

impl<'h> Group<'h> {
    /// A quick test for the usual instance, whose removed properties all hold their defaults, unpinned.
    #[inline]
    fn parks_nothing(&mut self, object: Object<'h>) -> bool {
        let removed = &self.mapping.removed;
        if removed.is_empty() {
            return true;
        }
        let Ok(block) = object.block() else { return false };
        if self.harmless_pins != Some(object.pins()) {
            let heap = block.heap();
            let baggage = Baggage::new(Cow::Borrowed(heap.pinned(object.pins())), Parked::default());
            if !removed.iter().all(|it| baggage.lets_follow(&it.place) && !heap.type_info(it.place.ty).has_containers) {
                return false;
            }
            self.harmless_pins = Some(object.pins());
        }
        removed.iter().all(|it| block.get(self.old_properties[it.position]).is_ok_and(|old| old.is(&it.place.default)))
    }
}

impl<'h> Values<'h> for Instance<'_, 'h> {
    #[inline]
    fn old(&self, position: usize) -> Result<Value<'h>, Fault> {
        self.old.get(self.old_properties[position])
    }

    #[inline]
    fn is_carried(&self, position: usize) -> bool {
        self.route.carries(position)
    }

    #[inline]
    fn set(&self, migration: &mut Migration<'h>, property: &Property, value: &Value<'h>) -> Result<(), Fault> {
        migration.set(&self.draft, property, value)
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
