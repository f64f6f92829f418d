//! Restores a save: builds the new world beside the old one, carrying each saved object to the running program along a
//! mapping, just as a reload would. Only when all of it stands does the old world go.

use std::collections::BTreeMap;

use bpvm_bytecode::{Name, Symbol, hooks};
use bpvm_object::{
    Block, ClassId, Draft, Fault, Migration, Natives, Object, Parked, ParkedValue, Property, Reach, Root, Succession,
    Value,
};
use bpvm_vm::{Machine, Random, World};
use hashbrown::hash_map::Entry;
use hashbrown::{HashMap, HashSet};

use super::collections::CellSet;
use super::decode::{Decoded, Decoder};
use super::document::Document;
use super::host_values::create_object;
use super::json::{Json, Record, kind_for, names, paths};
use super::keys::SavedProperty;
use super::parked::infer_place;
use super::parsed::{Save, check_sum};
use super::schema::{SavedClass, SavedSchema};
use super::tasks::{EARLY_ENDS, SavedFunctions};
use super::{Result, SaveError, Within, damaged};
use crate::apply::components::{ComponentProperties, ParkedComponents};
use crate::apply::migrator::{Migrator, ObjectExtras, Values};
use crate::apply::objects::{OldClass, has_hook, in_creation_order, uninitialized};
use crate::apply::prepare::{Requirements, prepare_with_parking, root_actors};
use crate::apply::tasks::{Destinations, MigratedTasks, UnpairedFunctions};
use crate::apply::transaction;
use crate::apply::{Applied, Outcome};
use crate::convert::{ClosureTargets, Converter, Holders, Mapping, OldMember, Recheck, Translation};
use crate::plan::{Options, Plan};

/// What becomes of the globals that a save lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissingGlobals {
    Initialize,
    Keep,
}

impl Save {
    /// Replaces the globals and the world with those of the save. If it fails, nothing has changed.
    ///
    /// `opaque` has the values that the host has made of the save's [opaque ones](Save::opaque_values), by their ids.
    pub fn restore(
        self,
        machine: &mut Machine,
        missing: MissingGlobals,
        opaque: &HashMap<i64, Root>,
    ) -> Result<Outcome> {
        let Self { document, version } = self;
        let (time, frame, random) = document.root().get("world", |world| {
            Ok((world.get("time", Json::float)?, world.get("frame", count)?, world.get("random", Json::int)?))
        })?;

        let mut unpaired = UnpairedFunctions::default();
        let (applied, named) = loop {
            match replace_world(machine, &document, version, missing, opaque, &unpaired)? {
                Attempt::Done(applied, named) => break (*applied, named),
                Attempt::NeedsFunctions(functions) => unpaired.add(functions),
                Attempt::NeedsParking(structs) => add_parked_words(machine, &structs).map_err(SaveError::Machine)?,
            }
        };
        drop(document);
        let world = &mut machine.world;
        (world.time, world.frame, world.random, world.has_quit) = (time, frame, Random(random as u64), false);
        world.forget_serials();
        world.named = named;
        Ok(applied.notify(machine))
    }
}

enum Attempt {
    /// With the objects that the host had named.
    Done(Box<Applied>, BTreeMap<String, Root>),
    /// Nothing has changed, because waiting calls go on in functions that they were not paired with.
    NeedsFunctions(UnpairedFunctions),
    /// Nothing has changed, because values of these structs have fields to park, and not all have a word for them.
    NeedsParking(HashSet<Symbol>),
}

fn replace_world(
    machine: &mut Machine,
    parsed: &Document,
    version: i64,
    missing: MissingGlobals,
    opaque: &HashMap<i64, Root>,
    unpaired: &UnpairedFunctions,
) -> Result<Attempt> {
    let document = parsed.root();
    let (actors, natives) = (root_actors(machine)?, machine.natives().clone());
    let mut heap = machine.edit().map_err(SaveError::Machine)?;
    let mut staging = transaction::begin(&mut heap, Reach::Everything);
    let schema = SavedSchema::read(document, &mut staging, missing)?;
    let functions = SavedFunctions::read(document)?;
    let destinations =
        Destinations::new(&mut staging, &schema.plan, functions.distinct_places(document)?.into_iter(), unpaired)?;
    let closures = ClosureTargets::new(&mut staging, &schema.plan, functions.origins.iter().cloned())?;
    let translation = Translation::new(&mut staging, &schema.plan, Recheck::ALL, HashSet::new())?;
    let succession = Succession { types: translation.container_types(), ..Succession::default() };
    let mut named = BTreeMap::new();
    let (applied, needs) = staging.prepare(succession, |migration| {
        let mut decoded = Decoded::default();
        decoded.objects.extend(opaque.iter().map(|(&id, value)| (id, migration.heap().object_in(value))));
        let restorer = Restorer {
            version,
            natives: &natives,
            schema: &schema,
            decoded,
            migrator: Migrator::new(Converter::new(migration, &translation, &schema.plan, &natives.api)),
            places: ComponentProperties::default(),
            claims: HashMap::new(),
            lost_fields: HashMap::new(),
            functions: &functions,
            destinations: &destinations,
            closures: &closures,
        };
        restorer.world(document, &actors, missing, &mut named)
    })?;
    // Last, because any other fault says more about what is wrong.
    check_sum(parsed)?;
    if !needs.functions.is_empty() {
        return Ok(Attempt::NeedsFunctions(needs.functions));
    }
    if !needs.parking.is_subset(staging.heap().schema().parking_structs()) {
        return Ok(Attempt::NeedsParking(needs.parking));
    }
    transaction::commit(staging);
    Ok(Attempt::Done(Box::new(applied), named))
}

/// Changes the layout of some structs, by a reload to the same program. No script can tell.
fn add_parked_words(machine: &mut Machine, structs: &HashSet<Symbol>) -> Result<(), bpvm_vm::Error> {
    let (heap, program) = (machine.heap(), machine.heap().schema().program().clone());
    // Those that have the word keep it, so that each attempt at the restore gets further than the last.
    let required = structs | heap.schema().parking_structs();
    let plan = Plan::new(program.clone(), program, &Options::default());
    let applied =
        machine.with_room(|machine| prepare_with_parking(machine, &plan, &required, |prepared| prepared.apply()))?;
    machine.replace_tasks(applied.tasks);
    Ok(())
}

struct Restorer<'s, 'a, 'h> {
    version: i64,
    natives: &'s Natives,
    schema: &'s SavedSchema<'s>,
    decoded: Decoded<'h>,
    migrator: Migrator<'a, 'h>,
    places: ComponentProperties,
    /// By the ids of an owner and of what it holds as a component: the class that the running program has for that.
    claims: HashMap<(i64, i64), ClassId>,
    /// By the id of an object: the hidden fields that it has no place for.
    lost_fields: HashMap<u64, Vec<ParkedValue<'h>>>,
    functions: &'s SavedFunctions,
    destinations: &'s Destinations,
    closures: &'a ClosureTargets,
}

/// The objects of one saved class that become objects of one running class.
struct Group<'s, 'h> {
    /// Over the whole chain, each with this class's default.
    properties: Vec<SavedProperty<'s>>,
    former: Vec<OldMember<'h>>,
    positions: HashMap<Name, usize>,
    mapping: Mapping<'h>,
}

/// An object's saved values, and where its new ones go.
struct Saved<'h> {
    values: Vec<Value<'h>>,
    target: Target<'h>,
}

enum Target<'h> {
    /// Nothing that lasts refers to it yet, so it is written at once.
    New(Block<'h>),
    Globals(Draft<'h>),
}

impl<'s, 'h> Restorer<'s, '_, 'h> {
    fn world(
        mut self,
        document: Json<'s>,
        actors: &Root,
        missing: MissingGlobals,
        named: &mut BTreeMap<String, Root>,
    ) -> Result<(Applied, Requirements)> {
        let heap = self.migrator.converter.heap;
        let created = document.get("world", |world| world.get("objects_created", count))?;
        let records = document.get("objects", Json::list)?;
        let mut objects = Vec::with_capacity(records.len());
        for (index, record) in records.enumerate() {
            objects.push(self.create(record, created).within(format_args!("object {} of the list", index + 1))?);
        }
        self.decoder().tables(document)?;
        self.migrator.converter.holders = Holders::listed(&self.decoded.table);
        let origins = &self.functions.origins;
        let closures = self.decoder().closures(document, origins)?;
        self.migrator.converter.convert_saved_closures(self.closures, closures)?;

        let mut groups = HashMap::new();
        for (record, &(object, saved, origin)) in records.zip(&objects) {
            let (group, count) = match groups.entry((saved, object.class().id)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert((self.class_group(saved, object.class().id)?, 0)),
            };
            *count += 1;
            let target = Target::New(self.migrator.converter.typing.block(object)?);
            self.carry(group, record, object, target, origin).within(format_args!("object {}", object.serial()))?;
        }
        for ((saved, class), (_, count)) in groups {
            let SavedClass { id, ref symbol, is_actor, .. } = self.schema.classes[saved];
            let class = self.migrator.converter.heap.class(class);
            self.migrator.count_objects(OldClass { id, name: &symbol.name, is_actor }, class, false, count);
        }
        let to_initialize = document.get("globals", |record| self.globals(record, missing))?;
        let tasks = self.tasks(document)?;
        *named = self.decoder().named_objects(document)?;
        self.migrator.converter.update_closures()?;
        self.migrator.converter.renew_all(std::mem::take(&mut self.decoded.containers).into_iter())?;

        let mut objects: Vec<_> = objects.into_iter().map(|(object, ..)| object).collect();
        self.migrator.set_actors(heap.array_in(actors), objects.clone())?;
        self.migrator.converter.migration.end_old_world(created as u64);
        self.migrator.note_moves(objects.iter().copied().chain([heap.globals()]))?;
        let mut hooks = HashMap::new();
        objects.retain(|object| {
            *hooks.entry(object.class().id).or_insert_with(|| has_hook(heap.schema(), object.class().id))
        });
        Ok(self.migrator.conclude(tasks, to_initialize, in_creation_order(heap, objects)?)?)
    }

    fn decoder(&mut self) -> Decoder<'_, 'h> {
        Decoder::new(self.migrator.converter.migration, self.schema, &mut self.decoded)
    }

    fn tasks(&mut self, document: Json<'_>) -> Result<MigratedTasks<'h>> {
        let (mut carried, mut handles) = (MigratedTasks::new(self.migrator.converter.heap)?, CellSet::default());
        let functions = self.functions;
        for record in document.get_or_default("tasks", Json::list)? {
            let task = self.decoder().task(record, functions, &mut handles).within("`tasks`")?;
            if task.racer.is_some_and(|racer| !carried.has_racer(racer)) {
                return Err(damaged("the `racer` of a task must be an earlier one that waits in a race"));
            }
            self.migrator.migrate_task(task, self.destinations, &mut carried)?;
        }
        Ok(carried)
    }

    /// An object with its defaults, the position of its saved class, and the class that it would best have.
    fn create(&mut self, record: Json<'_>, created: i64) -> Result<(Object<'h>, usize, ClassId)> {
        let (id, saved) = (record.get("id", Json::int)?, record.get("class", |key| self.schema.class(key))?);
        if !(1..=created).contains(&id) || self.decoded.objects.contains_key(&id) {
            return Err(damaged(format_args!("its id, {id}, is taken or out of range")));
        }
        let former = record.get_or_default("former_class", |key| self.schema.class(key).map(Some))?;
        let origin = self.schema.classes[former.unwrap_or(saved)].id;
        let owner = record.find("values").and_then(|values| values.find(hooks::OWNER)?.int().ok());
        let placed = owner.and_then(|owner| self.claims.remove(&(owner, id)));
        let class = placed.unwrap_or_else(|| self.migrator.converter.heap.schema().surviving(origin));
        self.claim_components(record, id, class);
        let Converter { migration, tally, .. } = &mut self.migrator.converter;
        let (object, lost) =
            create_object(migration, self.natives, (class, id as u64), record, (&self.decoded, tally))?;
        if !lost.is_empty() {
            self.lost_fields.insert(object.serial(), lost);
        }
        let parked_components = self.migrator.converter.parked_components.get_or_insert_default();
        if object.class().is_component()
            && let Some(holder) = owner.and_then(|owner| self.decoded.objects.get(&owner))
            && (placed.is_none() || parked_components.contains(&holder.word()))
        {
            parked_components.insert(object.word());
        }
        if record.get_or_default("began_play", Json::bool)? {
            object.raise_flag(World::HAD_TURN);
        }
        if bpvm_vm::is_task(object) && record.find("ended").is_some() {
            record.get("ended", |word| kind_for(&EARLY_ENDS, word, "how a task ended"))?.note_in(object);
        }
        self.decoded.objects.insert(id, object);
        Ok((object, saved, origin))
    }

    /// Notes the class of each component that a record holds or has parked. Components are listed after their owner.
    fn claim_components(&mut self, record: Json<'_>, owner: i64, class: ClassId) {
        let places = self.places.of(&self.schema.plan, self.migrator.converter.heap.class(class));
        if places.is_empty() {
            return;
        }
        let values: HashMap<_, _> = record.get_or_default("values", Json::record).unwrap_or_default().collect();
        let held = |name: &Name| values.get(&**name)?.int().ok();
        let component = |entry: Json<'_>| {
            // An entry with a `place` was parked out of a property that is still declared.
            if entry.find("place").is_some() {
                return None;
            }
            let component = entry.find("value")?.find("object")?.int().ok()?;
            Some((entry.get("name", Json::str).ok()?.into(), entry.get_or_default("was", names).ok()?, component))
        };
        let entries = record.get_or_default("parked", Json::list).unwrap_or_default();
        let parked = ParkedComponents::new(entries.filter_map(component));
        for place in places {
            self.claims.extend(place.choose(held, &parked).map(|component| ((owner, component), place.class)));
        }
    }

    /// Gives the positions of the globals that have to be initialized.
    fn globals(&mut self, record: Json<'_>, missing: MissingGlobals) -> Result<Vec<usize>> {
        let (heap, initializes) = (self.migrator.converter.heap, missing == MissingGlobals::Initialize);
        let (globals, class) = (heap.globals(), heap.schema().globals_class());
        let mut group =
            self.group(self.schema.globals.iter().map(|global| (None, global.clone())).collect(), class.id)?;
        group.mapping.activate(|_, step| initializes || step.source.is_some());
        let migration = &mut *self.migrator.converter.migration;
        let route = migration.route(class, class.id, &class.structure().properties().map(Some).collect::<Vec<_>>());
        let target = Target::Globals(migration.draft(&route, globals)?);
        // Unlike a new object, the globals have pins and parked values to be replaced.
        migration.set_pins(globals, Vec::new());
        migration.set_parked(globals, Parked::default())?;
        let restored = self.carry(&group, record, globals, target, class.id)?;
        Ok(if initializes { uninitialized(heap.schema(), &group.mapping, &restored) } else { Vec::new() })
    }

    /// Gives an object the values in its record, and the positions of the properties that a parked value returned to.
    /// `origin` is the class that it would best have.
    fn carry(
        &mut self,
        group: &Group<'s, 'h>,
        record: Json<'_>,
        object: Object<'h>,
        target: Target<'h>,
        origin: ClassId,
    ) -> Result<Vec<usize>> {
        let (heap, mut decoder) = (self.migrator.converter.heap, self.decoder());
        let mut given = vec![None; group.properties.len()];
        record.record()?;
        for (name, json) in record.get_or_default("values", Json::record)? {
            let position =
                group.positions.get(name).ok_or_else(|| damaged(format_args!("`{name}` is not declared")))?;
            given[*position] = Some(json);
        }
        let mut values = Vec::with_capacity(given.len());
        for ((SavedProperty { def, ty, default }, former), json) in
            group.properties.iter().zip(&group.former).zip(given)
        {
            // A default is read again only if it has arrays or maps, of which each object needs its own.
            values.push(match (json, &former.default) {
                (None, Some(default)) if !heap.type_info(*ty).has_containers => default.clone(),
                _ => decoder.value(json.unwrap_or(*default), *ty).within(format_args!("`{}`", def.name))?,
            });
        }
        let mut parked = decoder.parked_values(record)?;
        if self.version == 1 {
            for parked in parked.iter_mut() {
                infer_place(parked, &group.former, &values);
            }
        }
        parked.extend(self.lost_fields.remove(&object.serial()).unwrap_or_default());
        let pins = record.get_or_default("pins", paths)?;
        if !pins.is_empty() {
            self.migrator.converter.migration.set_pins(object, pins.clone());
        }
        let mut extras = ObjectExtras::new(&pins, Parked { former_class: None, values: parked });
        extras.parking.is_changed = extras.parking.has_unclaimed();
        if origin != object.class().id {
            extras.change_class(&self.migrator.converter, origin, object.class());
        }
        self.migrator.carry(&group.mapping, &Saved { values, target }, &mut extras)?;
        let restored = extras.restored.clone();
        self.migrator.finish(object, &group.mapping, extras)?;
        Ok(restored)
    }

    fn class_group(&mut self, saved: usize, class: ClassId) -> Result<Group<'s, 'h>> {
        let (classes, plan) = (&self.schema.classes, &self.schema.plan);
        let chain: Vec<_> = std::iter::successors(Some(saved), |&class| classes[class].parent).collect();
        let mut properties: Vec<(Option<Name>, SavedProperty)> = Vec::new();
        let mut positions: HashMap<&str, usize> = HashMap::new();
        for class in chain.into_iter().rev().map(|position| &classes[position]) {
            for (name, default) in class.defaults.map_or(Ok(Record::default()), Json::record)? {
                let unknown = || {
                    damaged(format_args!("`{}` has a default for `{name}`, which it does not inherit", class.symbol))
                };
                properties[*positions.get(name).ok_or_else(unknown)?].1.default = default;
            }
            let owner = &plan.successor(&class.symbol).name;
            for property in &class.properties {
                positions.entry(&property.def.name).or_insert(properties.len());
                properties.push((Some(owner.clone()), property.clone()));
            }
        }
        let mut group = self.group(properties, class)?;
        group.mapping.activate(|_, step| step.source.is_some());
        Ok(group)
    }

    fn group(&mut self, properties: Vec<(Option<Name>, SavedProperty<'s>)>, class: ClassId) -> Result<Group<'s, 'h>> {
        let converter = &mut self.migrator.converter;
        // A default refers to no table but that of the closures.
        let (mut defaults, mut former) = (Decoded::default(), Vec::new());
        defaults.closures = std::mem::take(&mut self.decoded.closures);
        let mut decoder = Decoder::new(converter.migration, self.schema, &mut defaults);
        for (owner, SavedProperty { def, ty, default }) in &properties {
            let default = decoder.value(*default, *ty).within(format_args!("the default of `{}`", def.name))?;
            former.push(OldMember::new(owner.clone(), def, *ty, Some(default)));
        }
        self.decoded.closures = defaults.closures;
        // A value may be parked with its old default, so the containers in that must take the running types too.
        for container in defaults.containers {
            converter.mark_unreported(&container);
            self.decoded.containers.push(container);
        }
        Ok(Group {
            mapping: Mapping::new(converter, former.clone(), converter.heap.class(class))?,
            positions: former.iter().map(|member| member.name.clone()).zip(0..).collect(),
            former,
            properties: properties.into_iter().map(|(_, property)| property).collect(),
        })
    }
}

impl<'h> Values<'h> for Saved<'h> {
    fn old(&self, position: usize) -> Result<Value<'h>, Fault> {
        Ok(self.values[position].clone())
    }

    fn is_carried(&self, _: usize) -> bool {
        false
    }

    fn set(&self, migration: &mut Migration<'h>, property: &Property, value: &Value<'h>) -> Result<(), Fault> {
        match &self.target {
            Target::New(block) => block.set(property, value),
            Target::Globals(draft) => migration.set(draft, property, value),
        }
    }
}

/// A number that only ever goes up by one, so that it has room to go on.
fn count(json: Json<'_>) -> Result<i64> {
    json.int().ok().filter(|count| (0..i64::MAX / 2).contains(count)).ok_or_else(|| json.unexpected("a count"))
}
