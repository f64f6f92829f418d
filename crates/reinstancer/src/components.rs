//! The rules that only a component has. Its class is not its own: it takes whichever class its owner's new class has
//! for it, and its values then follow as in any change of class. One that is removed is parked like any reference.
//! One that is added is created after the commit, when the classes that it needs are installed.

use bpvm_bytecode::{Name, hooks};
use bpvm_object::{Class, ClassId, Fault, Field, Object, Root, Staging, Value};
use hashbrown::HashMap;

use crate::carry::Carrier;
use crate::mapping::Mapping;
use crate::{Effect, Plan};

/// An object, and the property and class of each component that it has yet to get.
pub(crate) type Addition<Owner> = (Owner, Vec<(Name, ClassId)>);

/// By class: each of its components, with every name that it may have had, best first.
#[derive(Default)]
pub(crate) struct Places(HashMap<ClassId, Vec<(Vec<Name>, ClassId)>>);

impl Places {
    pub fn of(&mut self, plan: &Plan, class: &Class) -> &[(Vec<Name>, ClassId)] {
        self.0.entry(class.id).or_insert_with(|| {
            let places = class.structure().declarations().filter_map(|(declarer, property)| {
                let placed = class.component(property.name())?;
                let aliases = plan.aliases(Some(declarer.name()), property.name(), property.annotations());
                Some(([vec![property.name().clone()], aliases].concat(), placed))
            });
            places.collect()
        })
    }
}

/// Adds each component that has to change class to the objects that do, which are listed by their word.
pub(crate) fn place_components(staging: &Staging<'_>, plan: &Plan, classes: &mut HashMap<u64, ClassId>) {
    let schema = staging.heap().hierarchy();
    let may_own = |object: &Object<'_>| !object.class().components.is_empty() || object.has_parked();
    let mut owners: Vec<_> = staging.objects().filter(may_own).collect();
    // An owner is older than its components, so its own class is settled before theirs.
    owners.sort_unstable_by_key(|owner| owner.serial());
    let mut places = Places::default();
    for owner in owners {
        let class = classes.get(&owner.word()).copied().unwrap_or_else(|| schema.surviving(owner.class().id));
        for &(ref names, placed) in places.of(plan, schema.class(class)) {
            match component_of(owner, names) {
                Some(component) if component.class().id == placed => _ = classes.remove(&component.word()),
                Some(component) => _ = classes.insert(component.word(), placed),
                None => {}
            }
        }
    }
}

impl<'h> Carrier<'_, 'h> {
    /// Notes the components that an object lacks. `restored` has the positions of those that came back from parking.
    #[inline]
    pub fn note_additions(&mut self, owner: Object<'h>, mapping: &Mapping<'h>, restored: &[usize]) {
        if mapping.new_components.is_empty() {
            return;
        }
        let mut lacking = Vec::new();
        for &(position, class) in mapping.new_components.iter().filter(|(position, _)| !restored.contains(position)) {
            let place = &mapping.steps[position].place;
            self.tally.add(place.subject, Effect::Created, 1);
            lacking.push((place.path.clone(), class));
        }
        self.additions.push((owner, lacking));
    }

    /// All that has been noted, in the order in which the owners were created.
    pub fn take_additions(&mut self) -> Result<Vec<Addition<Root>>, Fault> {
        self.additions.sort_unstable_by_key(|(owner, _)| owner.serial());
        let heap = self.converter.heap;
        self.additions.drain(..).map(|(owner, lacking)| Ok((heap.root(&Value::Object(owner))?, lacking))).collect()
    }
}

/// The living component that an object has under one of these names, or else has parked under one.
fn component_of<'h>(owner: Object<'h>, names: &[Name]) -> Option<Object<'h>> {
    let value = match names.iter().find(|name| owner.class().component(name).is_some()) {
        Some(name) => read(owner, name)?,
        None => {
            let parked = owner.parked().values;
            names.iter().find_map(|name| parked.iter().find(|parked| parked.name == *name))?.value.clone()
        }
    };
    let Value::Object(component) = value else { return None };
    let is_owned = matches!(read(component, hooks::OWNER), Some(Value::Object(other)) if other == owner);
    (is_owned && !component.is_destroyed()).then_some(component)
}

fn read<'h>(object: Object<'h>, name: &str) -> Option<Value<'h>> {
    object.block().ok()?.get(object.class().structure().find_property(name)?).ok()
}
