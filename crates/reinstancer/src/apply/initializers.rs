//! Runs the initializers that a reload owes to objects: those of new properties, and all those of new components.
//!
//! An initializer must see what it would see in `new`. So within one object's tree, components go before their owner, and
//! siblings in the order of their declarations. The trees go in creation order.

use bpvm_bytecode::Name;
use bpvm_object::{Heap, Root, Value};
use bpvm_vm::{Error, Machine, Unconstructed};

/// What is to be initialized in one object.
enum Work<'a> {
    Properties(&'a [Name]),
    /// All of a new component, which is in the group at this position.
    Component(usize),
}

/// Gives the groups of new components that are ready to be constructed, which are those where no initializer has failed.
pub(super) fn run(
    machine: &mut Machine,
    new_properties: &[(Root, Vec<Name>)],
    groups: Vec<Unconstructed>,
    errors: &mut Vec<Error>,
    is_stopped: impl Fn(&[Error]) -> bool,
) -> Vec<Unconstructed> {
    let mut all = Vec::from_iter(new_properties.iter().map(|(object, names)| (object, Work::Properties(names))));
    for (position, group) in groups.iter().enumerate() {
        all.extend(group.components().iter().map(|component| (component, Work::Component(position))));
    }
    all.sort_by_cached_key(|(object, _)| place_in_order(machine.heap(), object));
    let mut has_failed = vec![false; groups.len()];
    for (object, work) in all {
        match work {
            Work::Properties(names) => {
                for name in names {
                    if !is_stopped(errors) {
                        errors.extend(machine.initialize_property(object, name).err());
                    }
                }
            }
            Work::Component(group) if !has_failed[group] && !is_stopped(errors) => {
                let error = machine.initialize_component(object).err();
                has_failed[group] = error.is_some();
                errors.extend(error);
            }
            Work::Component(_) => {}
        }
    }
    groups.into_iter().zip(has_failed).filter(|&(_, has_failed)| !has_failed).map(|(group, _)| group).collect()
}

/// The serial of an object's outermost owner, and the positions of the components that lead from there to it. The list ends
/// with a number above any position, so that an owner sorts after all that is inside it.
fn place_in_order(heap: &Heap, object: &Root) -> (u64, Vec<usize>) {
    // The initializer of a new global may have destroyed it.
    let Value::Object(mut object) = heap.get(object) else { return Default::default() };
    let mut path = vec![usize::MAX];
    // An owner is older than its components, which bounds this walk even after a save that has been edited.
    while let Some(owner) = object.owner().filter(|owner| !owner.is_destroyed() && owner.serial() < object.serial()) {
        let places = &owner.class().components;
        let position = places.iter().position(|(name, _)| owner.held_component(name) == Some(object));
        path.push(position.unwrap_or(places.len()));
        object = owner;
    }
    path.reverse();
    (object.serial(), path)
}
