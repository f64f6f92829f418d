//! Takes the living objects and the globals to their new classes, a group of like ones at a time.

use bpvm_bytecode::{Name, hooks};
use bpvm_object::{
    Array, Block, Class, ClassId, Draft, Fault, Heap, Migration, Object, Parked, PinSet, Property, Root, Route, Schema,
    Value,
};
use bpvm_vm::World;
use hashbrown::HashMap;

use super::migrator::{Migrator, ObjectExtras, Values};
use crate::convert::{Mapping, Pins, Removed, old_members};
use crate::report::Effect;

/// The instances of one installed class that become instances of one staged class.
struct Group<'h> {
    from: &'h Class,
    to: &'h Class,
    old_properties: Vec<&'h Property>,
    mapping: Mapping<'h>,
    route: Route<'h>,
    /// Whether its objects get a call of `on_reloaded()`.
    needs_hook: bool,
    was_actor: bool,
    is_actor: bool,
    /// The last set of pins that was found to cover no removed property. Most instances have the same set.
    harmless_pins: Option<PinSet>,
    count: usize,
}

/// The class that some objects had, in the installed program or in a save.
pub(crate) struct OldClass<'a> {
    pub id: ClassId,
    pub name: &'a Name,
    pub is_actor: bool,
}

/// A live object's values.
struct Instance<'g, 'h> {
    old: Block<'h>,
    old_properties: &'g [&'h Property],
    route: &'g Route<'h>,
    draft: Draft<'h>,
}

impl<'h> Migrator<'_, 'h> {
    /// Migrates every object within reach, and gives those to call `on_reloaded()` on, in creation order.
    pub(crate) fn migrate_objects(&mut self, actors: &Root) -> Result<Vec<Root>, Fault> {
        let heap = self.converter.heap;
        let mut groups: Vec<Group> = Vec::new();
        let mut known = HashMap::new();
        // Neighbouring objects mostly have the same class, so remembering the last group saves a lookup.
        let mut last = None;
        let (mut joining, mut to_notify) = (Vec::new(), Vec::new());
        for object in self.converter.migration.objects() {
            let classes = (object.class().id, self.converter.typing.class_of(object));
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
            if group.is_actor && !group.was_actor {
                joining.push(object);
            }
            if group.needs_hook {
                to_notify.push(object);
            }
        }
        for Group { from, to, route, count, was_actor, .. } in &groups {
            let origin = OldClass { id: from.id, name: from.name(), is_actor: *was_actor };
            self.count_objects(origin, to, route.moves_instances(), *count);
        }
        self.note_moves(self.converter.migration.objects())?;
        if groups.iter().any(|group| group.was_actor != group.is_actor) {
            let list = heap.array_in(actors);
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
        let typing = self.converter.typing;
        objects.retain(|&object| World::admits(typing.schema(), typing.class_of(object)));
        objects.sort_unstable_by_key(|object| object.serial());
        let contents = typing.collect(list.ty(), objects.into_iter().map(|actor| Ok(Value::Object(actor))))?;
        self.converter.replace_contents(&Value::Array(list), &Value::Array(contents));
        Ok(())
    }

    /// Migrates the globals, and gives the positions of the new ones whose initializers have to run.
    pub(crate) fn migrate_globals(&mut self) -> Result<Vec<usize>, Fault> {
        let (heap, globals) = (self.converter.heap, self.converter.heap.globals());
        let group = self.group(globals.class(), globals.class().id)?;
        let mut extras = ObjectExtras::new(heap.pinned(globals.pins()), globals.parked());
        for name in &self.converter.plan.options.fresh_globals {
            extras.pins.take(std::slice::from_ref(name));
            extras.parking.forget(name);
        }
        let draft = self.converter.migration.draft(&group.route, globals)?;
        let values =
            Instance { old: globals.block()?, old_properties: &group.old_properties, route: &group.route, draft };
        self.carry(&group.mapping, &values, &mut extras)?;
        let to_initialize = uninitialized(self.converter.typing.schema(), &group.mapping, &extras.restored);
        self.finish(globals, &group.mapping, extras)?;
        self.note_moves([globals].into_iter())?;
        Ok(to_initialize)
    }

    /// Reports what became of some objects of one class.
    pub(crate) fn count_objects(&mut self, from: OldClass<'_>, to: &Class, have_moved: bool, count: usize) {
        let schema = self.converter.typing.schema();
        let is_other = from.id != to.id && !to.def.symbol.is_placement();
        let fell_back = is_other && schema.surviving(from.id) == to.id;
        // The report has a line for the removed component, so it needs none for the class that was generated for it.
        if fell_back && schema.class_symbol(from.id).is_placement() {
            return;
        }
        let fell_back = fell_back && !self.converter.translation.has_class(schema, from.id);
        let subject = self.converter.tally.subject(if fell_back { from.name } else { to.name() });
        let is_actor = World::admits(schema, to.id);
        let effects = [
            (Effect::FellBack, fell_back),
            (Effect::Returned, is_other && !fell_back),
            (Effect::Migrated, !is_other && have_moved),
            (Effect::Joined, is_actor && !from.is_actor),
            (Effect::Left, from.is_actor && !is_actor),
        ];
        for (effect, _) in effects.into_iter().filter(|&(_, happened)| happened) {
            self.converter.tally.add(subject, effect, count);
        }
    }

    /// Works out, once for all the instances, which old property each new one continues and which bytes can just be copied.
    fn group(&mut self, from: &'h Class, to: ClassId) -> Result<Group<'h>, Fault> {
        let (heap, plan) = (self.converter.heap, self.converter.plan);
        let schema = self.converter.typing.schema();
        let to = schema.class(to);
        let former = old_members(plan, from, &heap.defaults(from.id))?;
        let mut mapping = Mapping::new(&mut self.converter, former, to)?;
        let old_properties: Vec<_> = from.structure().stored_properties().collect();
        let sources: Vec<_> = mapping.steps.iter().map(|step| Some(old_properties[step.position()?])).collect();
        let route = self.converter.migration.route(from, to.id, &sources);
        // An instance skips a step if it has nothing to convert, and the draft has the right value there already.
        mapping.activate(|position, step| !step.is_idle || sources[position].is_some() && !route.carries(position));
        let is_changed = from.id != to.id
            || schema.chain(to.id).any(|class| plan.changed_classes.contains_key(&class.def.symbol))
            || route.moves_instances();
        Ok(Group {
            from,
            to,
            old_properties,
            mapping,
            route,
            needs_hook: is_changed && has_hook(schema, to.id),
            was_actor: World::admits(heap.schema(), from.id),
            is_actor: World::admits(schema, to.id),
            harmless_pins: None,
            count: 0,
        })
    }

    #[inline]
    fn migrate(&mut self, group: &mut Group<'h>, object: Object<'h>) -> Result<(), Fault> {
        let draft = self.converter.migration.draft(&group.route, object)?;
        let changes_class = group.from.id != group.to.id;
        // For most objects the draft is complete: it has the old values, and the defaults of the new properties.
        if group.mapping.is_idle() && !object.has_parked() && !changes_class && group.parks_nothing(object) {
            self.note_additions(object, &group.mapping, &[]);
            return Ok(());
        }
        let parked = if object.has_parked() { object.parked() } else { Parked::default() };
        let mut extras = ObjectExtras::new(self.converter.heap.pinned(object.pins()), parked);
        if changes_class {
            extras.change_class(&self.converter, group.from.id, group.to);
        }
        let values =
            Instance { old: object.block()?, old_properties: &group.old_properties, route: &group.route, draft };
        self.carry(&group.mapping, &values, &mut extras)?;
        self.finish(object, &group.mapping, extras)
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
            let pins = Pins::new(heap.pinned(object.pins()));
            let is_harmless = |Removed { former, .. }: &Removed<'h>| {
                !(former.is_state || pins.touches(&former.path) || heap.type_info(former.ty).has_containers)
            };
            if !removed.iter().all(is_harmless) {
                return false;
            }
            self.harmless_pins = Some(object.pins());
        }
        removed.iter().all(|Removed { position, former, .. }| {
            let old = block.get(self.old_properties[*position]);
            former.default.as_ref().is_some_and(|default| old.is_ok_and(|old| old.is(default)))
        })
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

/// The positions of the globals that got no value. Constants are in place already, so it is empty unless there is code
/// among the initializers, which must see each of these globals hold its start value until its turn.
pub(crate) fn uninitialized(schema: &Schema, mapping: &Mapping<'_>, restored: &[usize]) -> Vec<usize> {
    let is_new = |at: &usize| mapping.steps[*at].source.is_none() && restored.binary_search(at).is_err();
    let new: Vec<_> = (0..mapping.steps.len()).filter(is_new).collect();
    let has_code = |&at: &usize| schema.find_initializer(&mapping.steps[at].place.name).is_some();
    if new.iter().any(has_code) { new } else { Vec::new() }
}

pub(crate) fn in_creation_order(heap: &Heap, mut objects: Vec<Object<'_>>) -> Result<Vec<Root>, Fault> {
    objects.sort_unstable_by_key(|object| object.serial());
    objects.into_iter().map(|object| heap.root(&Value::Object(object))).collect()
}

/// Whether a staged class has an `on_reloaded` that does something.
pub(crate) fn has_hook(schema: &Schema, class: ClassId) -> bool {
    let mut overriders = schema.chain(class).filter(|class| class.id != ClassId::OBJECT);
    overriders.any(|class| class.own_function(hooks::ON_RELOADED).is_some())
}
