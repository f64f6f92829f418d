//! The rules that only a component has. Its class is not its own: it takes whichever class its owner's new class has
//! for it, and its values then follow as in any change of class. One that is removed is parked like any reference, and
//! while it is, its tasks and handlers do not run. One that is added is created after the commit, when the classes that it
//! needs are installed.

use bpvm_bytecode::Name;
use bpvm_object::{Class, ClassId, Fault, Field, Object, PlaceState, Root, Staging, Value};
use hashbrown::{HashMap, HashSet};

use crate::carry::Carrier;
use crate::convert::Converter;
use crate::mapping::Mapping;
use crate::{Effect, Plan};

/// An object, and the property and class of each component that it has yet to get.
pub(crate) type Addition<Owner> = (Owner, Vec<(Name, ClassId)>);

/// The components that each class has.
#[derive(Default)]
pub(crate) struct Places(HashMap<ClassId, Vec<Place>>);

/// A property that holds a component.
pub(crate) struct Place {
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
pub(crate) struct Placement {
    /// The words of those that are going to be parked, and of those inside them.
    pub parked: HashSet<u64>,
    /// Whether any is parked now.
    pub had_parked: bool,
}

impl Places {
    pub fn of(&mut self, plan: &Plan, class: &Class) -> &[Place] {
        self.0.entry(class.id).or_insert_with(|| {
            let components: HashMap<_, _> = class.components.iter().map(|(name, class)| (name, *class)).collect();
            let places = class.structure().declarations().filter_map(|(declarer, property)| {
                let (owner, name) = (Some(declarer.name()), property.name());
                let placed = *components.get(name)?;
                let is_free = |other: &&Name| class.structure().find_property(other).is_none();
                let aliases = plan.aliases(owner, name, property.annotations());
                let names_before = plan.name_before(owner, name).into_iter().chain(aliases.iter().filter(is_free));
                let names: Vec<_> = names_before.cloned().collect();
                Some(Place {
                    class: placed,
                    names,
                    late_names: plan.late_marks(owner, name).iter().filter(is_free).cloned().collect(),
                })
            });
            places.collect()
        })
    }
}

impl Place {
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
    pub fn new() -> Self {
        Self { all: Vec::new(), by_name: HashMap::new(), by_mark: HashMap::new() }
    }

    pub fn add(&mut self, name: Name, was: Vec<Name>, component: C) {
        self.by_name.insert(name, self.all.len());
        self.by_mark.extend(was.into_iter().map(|mark| (mark, self.all.len())));
        self.all.push(component);
    }
}

/// Adds each component that has to change class to the objects that do, which are listed by their word.
pub(crate) fn place_components(staging: &Staging<'_>, plan: &Plan, classes: &mut HashMap<u64, ClassId>) -> Placement {
    let schema = staging.heap().hierarchy();
    let may_own = |object: &Object<'_>| !object.class().components.is_empty() || object.has_parked();
    let mut owners: Vec<_> = staging.objects().filter(may_own).collect();
    // An owner is older than its components, so its own class is settled before theirs.
    owners.sort_unstable_by_key(|owner| owner.serial());
    let (mut places, mut placement) = (Places::default(), Placement::default());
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

impl Converter<'_, '_> {
    /// Whether an object is a component that its owner is not going to have in its place, or is inside such a one.
    pub fn is_parked_component(&self, object: Object<'_>) -> bool {
        match &self.parked_components {
            Some(parked) => parked.contains(&object.word()),
            None => object.is_parked_component(),
        }
    }
}

impl<'h> Carrier<'_, 'h> {
    /// Notes the components that an object lacks. `restored` has the positions, in order, of those that came back from parking.
    #[inline]
    pub fn note_additions(&mut self, owner: Object<'h>, mapping: &Mapping<'h>, restored: &[usize]) {
        if mapping.new_components.is_empty() {
            return;
        }
        let mut lacking = Vec::new();
        for &position in mapping.new_components.iter().filter(|position| restored.binary_search(position).is_err()) {
            let place = &mapping.steps[position].place;
            if let Some((class, subject)) = place.component.zip(place.subject) {
                self.converter.tally.add(subject, Effect::Created, 1);
                lacking.push((place.name.clone(), class));
            }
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

fn parked_components(owner: Object<'_>) -> ParkedComponents<Object<'_>> {
    let (mut parked, values) =
        (ParkedComponents::new(), if owner.has_parked() { owner.parked().values } else { Vec::new() });
    for value in values.into_iter().filter(|parked| matches!(parked.place, PlaceState::Removed)) {
        if let Some(component) = owner.component_in(&value.value) {
            parked.add(value.name, value.was, component);
        }
    }
    parked
}
