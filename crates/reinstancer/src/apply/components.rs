//! The rules that only a component has. Its class is not its own: it takes whichever class its owner's new class has
//! for it, and its values then follow as in any change of class. One that is removed is parked like any reference, and
//! while it is, its tasks and handlers do not run. One that is added is created after the commit, when the classes that it
//! needs are installed.

use bpvm_bytecode::Name;
use bpvm_object::{Class, ClassId, Object, PlaceState, Staging};
use hashbrown::{HashMap, HashSet};

use crate::plan::Plan;

/// An object, and the property and class of each component that it has yet to get.
pub(crate) type MissingComponents<Owner> = (Owner, Vec<(Name, ClassId)>);

/// The components that each class has.
#[derive(Default)]
pub(crate) struct ComponentProperties(HashMap<ClassId, Vec<ComponentProperty>>);

/// A property that holds a component.
pub(crate) struct ComponentProperty {
    pub class: ClassId,
    /// The names under which the old program may hold its component, or have parked it, best first.
    names: Vec<Name>,
    /// The names that have come into its `@was` late.
    late_names: Vec<Name>,
}

/// The components that are parked with one owner, under the names that their properties had.
pub(crate) struct ParkedComponents<C> {
    /// Oldest first.
    all: Vec<C>,
    /// The position of the newest, by its property's name, and by each name in that property's `@was`.
    by_name: HashMap<Name, usize>,
    by_mark: HashMap<Name, usize>,
}

/// Where a reload leaves the components.
#[derive(Default)]
pub(crate) struct ComponentParking {
    /// The words of those that are going to be parked, and of those inside them.
    pub parked: HashSet<u64>,
    /// Whether any is parked now.
    pub had_parked: bool,
}

impl ComponentProperties {
    pub fn of(&mut self, plan: &Plan, class: &Class) -> &[ComponentProperty] {
        self.0.entry(class.id).or_insert_with(|| {
            let components: HashMap<_, _> = class.components.iter().map(|(name, class)| (name, *class)).collect();
            let places = class.structure().declarations().filter_map(|(declarer, property)| {
                let (owner, name) = (Some(declarer.name()), property.name());
                let placed = *components.get(name)?;
                let is_free = |other: &&Name| class.structure().find_property(other).is_none();
                let aliases = plan.aliases(owner, name, property.annotations());
                let names_before = plan.name_before(owner, name).into_iter().chain(aliases.iter().filter(is_free));
                let late_names = plan.late_marks(owner, name).iter().filter(is_free).cloned().collect();
                Some(ComponentProperty { class: placed, names: names_before.cloned().collect(), late_names })
            });
            places.collect()
        })
    }
}

impl ComponentProperty {
    /// The component that it is going to hold, of those that an owner holds or has parked. This has to agree with the
    /// owner's mapping, which decides later.
    pub fn choose<C: Copy>(&self, held: impl Fn(&Name) -> Option<C>, parked: &ParkedComponents<C>) -> Option<C> {
        let named = |name: &Name| parked.by_name.get(name).map(|&position| parked.all[position]);
        match self.names.iter().find_map(held) {
            Some(held) => Some(self.late_names.iter().find_map(named).unwrap_or(held)),
            None => {
                let shares_a_name = || self.names.iter().filter_map(|name| parked.by_mark.get(name)).max();
                self.names.iter().find_map(named).or_else(|| Some(parked.all[*shares_a_name()?]))
            }
        }
    }
}

impl<C> ParkedComponents<C> {
    /// Each comes with the name and the `@was` that its property had, oldest first.
    pub fn new(components: impl Iterator<Item = (Name, Vec<Name>, C)>) -> Self {
        let mut parked = Self { all: Vec::new(), by_name: HashMap::new(), by_mark: HashMap::new() };
        for (position, (name, was, component)) in components.enumerate() {
            parked.by_name.insert(name, position);
            parked.by_mark.extend(was.into_iter().map(|mark| (mark, position)));
            parked.all.push(component);
        }
        parked
    }
}

/// Adds each component that has to change class to the objects that do, which are listed by their word.
pub(crate) fn place_components(
    staging: &Staging<'_>,
    plan: &Plan,
    classes: &mut HashMap<u64, ClassId>,
) -> ComponentParking {
    let schema = staging.schema();
    let may_own = |object: &Object<'_>| !object.class().components.is_empty() || object.has_parked();
    let mut owners: Vec<_> = staging.objects().filter(may_own).collect();
    // An owner is older than its components, so its own class is settled before theirs.
    owners.sort_unstable_by_key(|owner| owner.serial());
    let (mut places, mut placement) = (ComponentProperties::default(), ComponentParking::default());
    for owner in owners {
        let class = classes.get(&owner.word()).copied().unwrap_or_else(|| schema.surviving(owner.class().id));
        let (held, parked) = (|name: &Name| owner.held_component(name), parked_components(owner));
        placement.had_parked |= !parked.all.is_empty();
        // Each counts as parked until a place has chosen it.
        let owned =
            owner.class().components.iter().filter_map(|(name, _)| held(name)).chain(parked.all.iter().copied());
        placement.parked.extend(owned.map(Object::word));
        for place in places.of(plan, schema.class(class)) {
            let Some(component) = place.choose(held, &parked) else { continue };
            if component.class().id == place.class {
                classes.remove(&component.word());
            } else {
                classes.insert(component.word(), place.class);
            }
            if !placement.parked.contains(&owner.word()) {
                placement.parked.remove(&component.word());
            }
        }
    }
    placement
}

fn parked_components(owner: Object<'_>) -> ParkedComponents<Object<'_>> {
    let values = if owner.has_parked() { owner.parked().values } else { Vec::new() };
    let removed = values.into_iter().filter(|parked| matches!(parked.place, PlaceState::Removed));
    ParkedComponents::new(removed.filter_map(|it| Some((it.key.spell(), it.was, owner.component_in(&it.value)?))))
}
