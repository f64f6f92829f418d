//! How the properties of one class become those of another.

use std::slice::from_ref;

use bpvm_bytecode::{Name, Origin, hidden_name, written_name};
use bpvm_object::{Block, Class, Fault, Property, Schema, Struct};
use hashbrown::{HashMap, HashSet};

use super::{Converter, NewMember, OldMember, PathChanges, Removed, Step, StepBuilder};
use crate::plan::{Names, Plan, pair};

/// The steps that take any instance of one old class to one new class.
pub(crate) struct Mapping<'h> {
    /// One for each stored property of the new class, ancestors' first. To a mapping a folded constant is not there, so
    /// folding a property removes it and unfolding adds it.
    pub steps: Vec<Step<'h>>,
    pub properties: Vec<&'h Property>,
    /// The positions of the steps that every instance has to take, in order.
    pub active: Vec<usize>,
    pub removed: Vec<Removed<'h>>,
    /// The position of each component that nothing continues as.
    pub new_components: Vec<usize>,
    /// The position of each property that nothing continues as, and whose initializer is to run. `@derived` ones are left out.
    pub new_computed: Vec<usize>,
    pub path_changes: PathChanges,
    renames: bool,
}

impl<'h> Mapping<'h> {
    pub fn new(converter: &mut Converter<'_, 'h>, former: Vec<OldMember<'h>>, class: &'h Class) -> Result<Self, Fault> {
        let (schema, plan, translation) = (converter.typing.schema(), converter.plan, converter.translation);
        let is_globals = class.id == schema.globals_class().id;
        let defaults = converter.typing.defaults(class.id);
        let declared: Vec<_> = class.structure().declarations().filter(|(_, new)| !new.is_constant()).collect();
        let name_of = |declarer: &'h Struct| (!is_globals).then(|| declarer.name());
        let aliases_of = |&(owner, new): &(&'h Struct, &'h Property)| {
            let mut aliases = plan.aliases(name_of(owner), new.name(), new.annotations());
            if new.def.flags.private && !is_globals {
                aliases.extend(hidden_aliases(owner, new));
            }
            aliases
        };
        let aliases: Vec<_> = declared.iter().map(aliases_of).collect();
        let sources = find_sources(plan, &former, class, declared.iter().map(|(_, new)| new.name()).zip(&aliases));
        let is_fresh = |name: &Name| is_globals && plan.options.fresh_globals.contains(name);
        let mut unclaimed: Vec<_> =
            former.into_iter().map(|old| Some(old).filter(|old| !is_fresh(&old.name))).collect();

        let components: HashMap<_, _> = class.components.iter().map(|(name, class)| (name, *class)).collect();
        let editors = if is_globals { HashMap::new() } else { nearest_edits(plan, schema, class) };
        let mut builder = StepBuilder::new(converter);
        let (mut steps, mut new_components, mut new_computed) = (Vec::new(), Vec::new(), Vec::new());
        let initialized: HashSet<&Name> = class.initializers().iter().map(|it| &it.property).collect();
        for ((&(declarer, new), was), source) in declared.iter().zip(aliases).zip(sources) {
            // A component and a plain property are different things, whatever they are called. So is one that is
            // `@derived`, which would overwrite the value that undoing the edit has to give back.
            let flags = new.def.flags;
            let continues = |old: &mut OldMember<'h>| {
                (old.is_component, old.is_derived) == (flags.component, flags.derived) && !is_fresh(new.name())
            };
            let old = source.and_then(|position| Some((position, unclaimed[position].take_if(continues)?)));
            let component = components.get(new.name()).copied();
            if old.is_none() && component.is_some() {
                new_components.push(steps.len());
            }
            if old.is_none() && initialized.contains(new.name()) && !flags.derived {
                new_computed.push(steps.len());
            }
            let owner = editors.get(new.name()).copied().or(name_of(declarer));
            let is_computed =
                initialized.contains(new.name()) || is_globals && schema.find_initializer(new.name()).is_some();
            let was_state = old.as_ref().is_some_and(|(_, old)| old.is_computed || is_globals && old.is_state);
            let place = NewMember {
                was,
                old_name: plan
                    .name_before(name_of(declarer), new.name())
                    .map(|old| more_exact(old, new.name()).clone()),
                scope: Some(class.structure()),
                subject: Some(builder.converter.tally.member(owner, from_ref(new.name()))),
                declarer: (!is_globals).then(|| declarer.symbol.clone()),
                is_state: new.def.flags.state || is_computed || was_state,
                is_event: new.def.flags.event,
                is_computed,
                is_derived: flags.derived,
                is_native: !is_globals && declarer.symbol.origin == Origin::Native,
                component,
                ..NewMember::plain(new.name().clone(), new.ty, defaults.get(new)?)
            };
            steps.push(builder.step(owner, place, old));
        }
        let added_types: HashSet<_> =
            steps.iter().filter(|step| step.source.is_none()).map(|step| step.place.ty).collect();
        let mut removed = Vec::new();
        for (position, old) in unclaimed.into_iter().enumerate() {
            let Some(old) = old.filter(|old| !old.is_derived) else { continue };
            // One that is renamed as it is folded is parked under its new name, where unfolding will look for it.
            let name = plan
                .new_name(old.owner.as_ref(), &old.name)
                .map_or(&old.name, |new| more_exact(new, &old.name))
                .clone();
            let subject = builder.converter.tally.member(old.owner.as_ref(), from_ref(&name));
            // A saved value follows no default if code assigns its place. Whether any does is not known until a move or a
            // late `@was` has found it one.
            let could_be_taken = translation.successor(old.ty).is_some_and(|ty| added_types.contains(&ty));
            let keeps_untouched = plan.options.is_restore && (!plan.moves.is_empty() || could_be_taken);
            builder.path_changes.insert(old.path.clone(), None);
            removed.push(Removed { position, former: old, name, subject: Some(subject), keeps_untouched });
        }
        let path_changes = builder.path_changes;
        Ok(Self {
            active: Vec::new(),
            properties: declared.into_iter().map(|(_, property)| property).collect(),
            renames: path_changes.values().any(Option::is_some),
            path_changes,
            steps,
            removed,
            new_components,
            new_computed,
        })
    }

    /// Chooses the steps that every instance takes, by their position.
    pub fn activate(&mut self, is_needed: impl Fn(usize, &Step<'h>) -> bool) {
        self.active = (0..self.steps.len()).filter(|&position| is_needed(position, &self.steps[position])).collect();
    }

    /// Whether an instance with nothing parked needs no more than its bytes copied, unless it has something to park.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.active.is_empty() && !self.renames
    }
}

/// `name`, unless the other is the same with its class. A descendant's value may be parked under the plain one.
fn more_exact<'n>(name: &'n Name, other: &'n Name) -> &'n Name {
    if written_name(other) == &**name { other } else { name }
}

/// The other names that a private property's value may be parked under, from a time when a descendant reused its name.
fn hidden_aliases(class: &Struct, property: &Property) -> Vec<Name> {
    let classes = class.annotations().was.iter().chain([class.name()]);
    let names = || property.annotations().was.iter().chain([property.name()]).map(|name| written_name(name));
    let hidden = classes.flat_map(|class| names().map(move |name| hidden_name(name, class)));
    hidden.filter(|alias| alias != property.name()).collect()
}

/// By a property's name: the nearest class of a chain that has an edit to it. A report counts its values there, which may
/// be in a subclass of the one that declares it. To a restore, any `default` line may be such an edit.
fn nearest_edits<'a>(plan: &'a Plan, schema: &'a Schema, class: &Class) -> HashMap<&'a Name, &'a Name> {
    let mut nearest = HashMap::new();
    for class in schema.chain(class.id) {
        let edited: Vec<&Name> = match plan.options.is_restore {
            true => class.def.defaults.iter().map(|line| &line.path[0]).collect(),
            false => plan.edited_properties(class.name()).collect(),
        };
        for property in edited {
            nearest.entry(property).or_insert(class.name());
        }
    }
    nearest
}

/// The properties of an installed class.
pub(crate) fn old_members<'h>(plan: &Plan, class: &Class, defaults: &Block<'h>) -> Result<Vec<OldMember<'h>>, Fault> {
    let schema = defaults.heap().schema();
    let is_globals = class.id == schema.globals_class().id;
    let mut former = Vec::new();
    for (structure, old) in class.structure().declarations().filter(|(_, old)| !old.is_constant()) {
        let owner = (!is_globals).then(|| plan.successor(&structure.symbol).name.clone());
        let mut member = OldMember::new(owner, &old.def, old.ty, Some(defaults.get(old)?));
        member.is_state |= is_globals && schema.find_initializer(old.name()).is_some();
        former.push(member);
    }
    Ok(former)
}

/// For each new property, given with its aliases, the position of the old one that it continues. The plan has settled the
/// renames within each class. What is left is to match across classes, for an object that changes its class or its parent.
fn find_sources<'n>(
    plan: &'n Plan,
    former: &'n [OldMember<'_>],
    class: &'n Class,
    declared: impl Iterator<Item = (&'n Name, &'n Vec<Name>)>,
) -> Vec<Option<usize>> {
    // A name in a `@was` that the same version of the class also declares was reused, and the plan has paired those.
    let renamed = former.iter().filter_map(|old| plan.new_name(old.owner.as_ref(), &old.name));
    let in_use: HashSet<&Name> = former.iter().map(|old| &old.name).chain(renamed).collect();
    let old_marks: Vec<Vec<_>> =
        former.iter().map(|old| old.was.iter().filter(|name| !in_use.contains(name)).map(Some).collect()).collect();
    let name_now = |old: &'n OldMember<'_>| {
        let owner = old.owner.as_ref();
        let has_lost_name = plan.is_removed(owner, &old.name) && plan.old_name(owner, &old.name).is_some();
        (!has_lost_name).then(|| plan.new_name(owner, &old.name).unwrap_or(&old.name))
    };
    // A private name that a descendant has stopped reusing is held by two old properties, and stays with its own class.
    let declared_here: HashSet<_> =
        class.structure().declarations().map(|(owner, it)| (Some(owner.name()), it.name())).collect();
    let stays_put =
        |old: &'n OldMember<'_>| name_now(old).filter(|&name| declared_here.contains(&(old.owner.as_ref(), name)));
    let taken: HashSet<&Name> = former.iter().filter_map(stays_put).collect();
    let old_names = former.iter().zip(&old_marks).map(|(old, was)| Names {
        name: stays_put(old).or_else(|| name_now(old).filter(|name| !taken.contains(name))),
        was,
    });
    let is_free = |alias: &&Name| class.structure().find_property(alias).is_none();
    let new: Vec<_> =
        declared.map(|(name, was)| (name, Vec::from_iter(was.iter().filter(is_free).map(Some)))).collect();
    let new_names: Vec<_> = new.iter().map(|(name, was)| Names { name: Some(*name), was }).collect();
    pair(&old_names.collect::<Vec<_>>(), &new_names)
}
