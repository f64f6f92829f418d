//! Computes the `@derived` globals and properties again, once all that they may be computed from has its value.

use bpvm_bytecode::Program;
use bpvm_object::{Class, ClassId, Root, Value};
use bpvm_vm::{Error, Machine, World};

/// Gives the positions of the `@derived` globals, and takes them out of those that have no value yet. One that the
/// initializer of a new global may read stays there instead, and runs in its turn.
pub(super) fn postpone_globals(program: &Program, to_initialize: &mut Vec<usize>) -> Vec<usize> {
    let is_derived = |position: usize| program.globals[position].flags.derived;
    let runs_code =
        |&&position: &&usize| !is_derived(position) && program.globals[position].initializer.code().is_some();
    let last_reader = to_initialize.iter().rfind(runs_code).copied();
    to_initialize.retain(|&position| !is_derived(position) || Some(position) < last_reader);
    (0..program.globals.len()).filter(|&it| is_derived(it) && to_initialize.binary_search(&it).is_err()).collect()
}

/// Resets these globals and every `@derived` property, and then runs their initializers in the same order.
pub(super) fn compute_again(machine: &mut Machine, globals: &[usize]) -> Vec<Error> {
    let objects = match reset(machine, globals) {
        Ok(objects) => objects,
        Err(error) => return vec![error],
    };
    let mut errors: Vec<Error> = Vec::new();
    let goes_on = |errors: &[Error]| !errors.last().is_some_and(Error::stops_everything);
    for &position in globals {
        if goes_on(&errors) {
            errors.extend(machine.initialize_global(position).err());
        }
    }
    for object in &objects {
        if goes_on(&errors) && !machine.heap().get(object).is_none() {
            errors.extend(machine.derive(object).err());
        }
    }
    errors
}

/// Gives the objects that have a `@derived` property.
fn reset(machine: &mut Machine, globals: &[usize]) -> Result<Vec<Root>, Error> {
    let program = machine.heap().schema().program().clone();
    // This comes first, so that the objects which only these held are garbage.
    for global in globals.iter().map(|&position| &program.globals[position]) {
        machine.with_room(|machine| Ok(machine.edit()?.set_global(&global.symbol.name, &global.start)?))?;
    }
    let objects = find_objects(machine)?;
    for object in &objects {
        machine.reset_derived(object)?;
    }
    Ok(objects)
}

/// In creation order. A parked component is left until the reload that brings it back.
fn find_objects(machine: &mut Machine) -> Result<Vec<Root>, Error> {
    let schema = machine.heap().schema();
    let declares = |class: &Class| class.def.properties.iter().any(|property| property.flags.derived);
    let is_topmost = |class: &&Class| declares(class) && !schema.chain(class.id).skip(1).any(declares);
    let classes = schema.classes().filter(|class| class.id != schema.globals_class().id).filter(is_topmost);
    let (actors, others): (Vec<ClassId>, Vec<ClassId>) =
        classes.map(|it| it.id).partition(|&it| World::admits(schema, it));

    let (heap, mut objects) = (machine.heap(), Vec::new());
    // Actors are in the world's list, and any other object has to be looked for in the heap.
    for actor in machine.world.members(heap).take_while(|_| !actors.is_empty()) {
        if actors.iter().any(|&class| actor.class().is_child_of(schema.class(class))) {
            objects.push(heap.root(&Value::Object(actor))?);
        }
    }
    for class in others {
        objects.extend(machine.edit()?.instances(class)?);
    }
    let heap = machine.heap();
    objects.retain(|object| !heap.object_in(object).is_parked_component());
    objects.sort_by_key(|object| heap.object_in(object).serial());
    Ok(objects)
}
