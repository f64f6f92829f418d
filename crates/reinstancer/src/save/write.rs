//! Writes a save, section by section, straight to its writer.
//!
//! A save begins with the types that its values mention, and its values refer to tables that come later. So the values
//! are gone through twice. A dry run writes nothing, and finds those types and the entries of the tables.

use std::io::Write;
use std::rc::Rc;

use bpvm_object::{Class, Object, Property, Value};
use bpvm_vm::{Machine, TaskState, World};
use hashbrown::HashSet;

use super::encode::Encoder;
use super::host_values::opaque_texts;
use super::json::word_for;
use super::reach::{Search, is_saved};
use super::tasks::{EARLY_ENDS, SavedTasks};
use super::writer::Writer;
use super::{FORMAT, Result, VERSION, former_names, functions};
use crate::stack::recurse;

/// Writes the globals, the world and all that they reach.
pub fn save(machine: &Machine, out: &mut dyn Write) -> Result<()> {
    let (heap, world) = (machine.heap(), &machine.world);
    let mut search = Search::new(heap);
    for root in world.members(heap).chain([heap.globals()]) {
        search.add(Value::Object(root))?;
    }
    for root in world.named.values() {
        search.add(heap.get(root))?;
    }
    let mut tasks = SavedTasks::reach(machine, &mut search)?;
    let reached = search.finish();

    let opaque = opaque_texts(machine.natives(), &reached, &mut tasks)?;
    let mut encoder = Encoder::new(heap, machine.natives(), &reached, opaque);
    encoder.out.begin_record()?;
    encoder.state(world, &mut tasks)?;
    let types = encoder.describer.list_types();

    encoder.out = Writer::new(out);
    encoder.out.begin_record()?;
    encoder.out.entry("format", FORMAT)?;
    encoder.out.entry("version", VERSION)?;
    encoder.describer.write_interfaces(&mut encoder.out)?;
    encoder.describer.write_types(&mut encoder.out, &types)?;
    former_names::write(&mut encoder.out, &machine.former_names)?;
    encoder.state(world, &mut tasks)?;
    encoder.out.finish()
}

impl<'h> Encoder<'_, 'h> {
    /// The sections that hold values, and those between them.
    fn state(&mut self, world: &World, tasks: &mut SavedTasks<'h>) -> Result<()> {
        let (heap, reached) = (self.heap, self.reached);
        self.classes()?;
        self.out.key("declared_globals")?;
        self.properties(heap.schema().globals_class())?;
        functions::write(&mut self.out, heap.schema().program())?;

        self.out.key("world")?;
        self.out.begin_record()?;
        self.out.entry("time", world.time)?;
        self.out.entry("frame", world.frame)?;
        self.out.entry("random", world.random.0 as i64)?;
        self.out.entry("objects_created", heap.objects_created() as i64)?;
        self.out.end()?;

        self.out.key("globals")?;
        self.object(heap.globals())?;
        // Opaque objects have the highest serial numbers.
        let objects = &reached.objects[1..reached.objects.partition_point(|it| !it.is_opaque())];
        self.out.key("objects")?;
        self.list(objects, |this, &object| this.object(object))?;
        self.opaque_values()?;
        self.named_objects(world)?;

        tasks.write(self)?;
        self.containers_and_closures()?;
        self.tables.closures.write_origins(&mut self.out)?;
        self.boxes_and_strings()
    }

    /// In the dry run each table grows as it is written, and makes the other grow.
    fn containers_and_closures(&mut self) -> Result<()> {
        let (mut containers, mut closures) = (0, 0);
        loop {
            self.out.key("containers")?;
            self.out.begin_list()?;
            while let Some(&container) = self.tables.containers.items().get(containers) {
                self.container_entry(container)?;
                containers += 1;
            }
            self.out.end()?;

            self.out.optional_key("closures")?;
            self.out.begin_list()?;
            while let Some(&closure) = self.tables.closures.closures.items().get(closures) {
                self.closure_entry(closure)?;
                closures += 1;
            }
            self.out.end()?;
            if containers == self.tables.containers.items().len() {
                return Ok(());
            }
        }
    }

    fn classes(&mut self) -> Result<()> {
        let schema = self.heap.schema();
        self.out.key("classes")?;
        self.out.begin_list()?;
        for class in schema.classes().filter(|class| class.id != schema.globals_class().id) {
            self.class(class)?;
        }
        self.describer.write_removed_classes(&mut self.out)?;
        self.out.end()
    }

    fn class(&mut self, class: &'h Class) -> Result<()> {
        self.out.begin_record()?;
        self.out.entry("name", &self.describer.class_key(class.id))?;
        self.out.optional_entry(super::spelling::IN_MODULE, class.def.symbol.is_in_module())?;
        let parent = class.super_class().map(|parent| self.describer.class_key(parent));
        self.out.optional_entry("parent", parent.as_ref())?;
        self.out.optional_entry("was", &class.def.annotations.was[..])?;
        self.out.optional_entry("library", class.def.annotations.is_prelude())?;
        self.out.optional_entry("actor", World::admits(self.heap.schema(), class.id))?;
        self.out.optional_entry("interfaces", &class.def.interfaces[..])?;
        self.out.optional_key("properties")?;
        self.properties(class)?;
        self.out.optional_key("defaults")?;
        self.changed_defaults(class)?;
        self.out.end()
    }

    /// Describes the properties that a class declares or unfolds.
    fn properties(&mut self, class: &'h Class) -> Result<()> {
        let (schema, defaults) = (self.heap.schema(), self.heap.defaults(class.id));
        self.list(class.structure().added_properties().filter(|own| is_saved(own)), |this, property| {
            let is_computed =
                class.id == schema.globals_class().id && schema.find_initializer(property.name()).is_some();
            this.out.begin_record()?;
            this.out.entry("name", property.name())?;
            this.out.entry("type", &this.describer.spell(property.ty))?;
            this.out.key("default")?;
            this.default(&defaults.get(property)?, property.ty)?;
            this.out.optional_entry(
                "state",
                property.def.flags.state || property.def.initializer.is_some() || is_computed,
            )?;
            this.out.optional_entry("component", property.def.flags.component)?;
            this.out.optional_entry("was", &property.annotations().was[..])?;
            this.out.end()
        })
    }

    /// The inherited defaults that a class's `default` lines change.
    fn changed_defaults(&mut self, class: &'h Class) -> Result<()> {
        self.out.begin_record()?;
        if let Some(parent) = class.super_class().map(|parent| self.heap.class(parent).structure()) {
            let (defaults, mut written) = (self.heap.defaults(class.id), HashSet::new());
            for line in class.def.defaults.iter().filter(|line| written.insert(&line.path[0])) {
                if let Some(property) = parent.find_property(&line.path[0]).filter(|own| is_saved(own)) {
                    self.out.key(property.name())?;
                    self.default(&defaults.get(property)?, property.ty)?;
                }
            }
        }
        self.out.end()
    }

    fn object(&mut self, object: Object<'h>) -> Result<()> {
        let (heap, class, block) = (self.heap, object.class(), object.block()?);
        // What is parked with a handle is the locals of a stalled task, which are written with the task.
        let parked =
            if object.has_parked() && !bpvm_vm::is_task(object) { object.parked() } else { Default::default() };
        self.out.begin_record()?;
        if object != heap.globals() {
            self.out.entry("id", object)?;
            self.out.entry("class", &self.describer.class_key(class.id))?;
        }
        let former_class = parked.former_class.map(|class| self.describer.class_key(class));
        self.out.optional_entry("former_class", former_class.as_ref())?;
        self.out.optional_entry("began_play", object.has_flag(World::HAD_TURN))?;
        let ended = Some(object).filter(|&object| bpvm_vm::is_task(object)).and_then(TaskState::early_end_of);
        self.out.optional_entry("ended", ended.and_then(|state| word_for(&EARLY_ENDS, state)))?;

        self.out.optional_key("values")?;
        self.out.begin_record()?;
        for (property, default) in self.saved_properties(class)?.iter() {
            if self.can_skip(property.ty) {
                continue;
            }
            let value = block.get(property)?;
            if !self.goes_without_saying(&value, default) {
                self.out.key(property.name())?;
                self.value(&value, property.ty, 0)?;
            }
        }
        self.out.end()?;

        self.hidden_fields(object)?;
        self.parked_hidden_fields(&parked.values)?;
        self.out.optional_entry("pins", heap.pinned(object.pins()))?;
        self.out.optional_key("parked")?;
        let others = parked.values.iter().filter(|parked| !parked.key.is_hosts_own());
        self.list(others, Self::parked_value)?;
        self.out.end()
    }

    /// Each property of a class that is saved, and its default.
    fn saved_properties(&mut self, class: &'h Class) -> Result<Rc<[(&'h Property, Value<'h>)]>> {
        if let Some(known) = self.saved_properties.get(&class.id) {
            return Ok(known.clone());
        }
        let defaults = self.heap.defaults(class.id);
        let saved = class.structure().properties().filter(|own| is_saved(own));
        let properties: Rc<[_]> = saved.map(|own| Ok((own, defaults.get(own)?))).collect::<Result<_>>()?;
        self.saved_properties.insert(class.id, properties.clone());
        Ok(properties)
    }

    /// Whether a fresh copy of the default would be just as good as the value.
    fn goes_without_saying(&self, value: &Value<'h>, default: &Value<'h>) -> bool {
        let has_same_children = || {
            let mut pairs = value.children().zip(default.children());
            pairs.all(|(own, other)| recurse(|| self.goes_without_saying(&own.value, &other.value)))
        };
        match (value.as_container(), default.as_container(), value) {
            (Some(own), Some(other), _) => {
                (own.ty(), own.len()) == (other.ty(), other.len())
                    && !self.reached.needs_identity(own)
                    && has_same_children()
            }
            (_, _, Value::Struct(own) | Value::DataVariant(own)) => {
                default.own_type() == Some(own.ty())
                    && default.variant() == value.variant()
                    && own.parked().is_none()
                    && has_same_children()
            }
            _ => value.is_identical(default) == Ok(true),
        }
    }
}
