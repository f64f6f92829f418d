//! How the properties of one class become those of another. It is worked out once for each pair of classes, so that an
//! instance pays only for the properties that an edit touched. A struct property that was touched is mapped field by
//! field, since each field follows its own default and is parked on its own.

use bpvm_bytecode::Name;
use bpvm_object::{Block, Class, ClassId, Fault, Field, Heap, Property, Struct, TypeId, Value};
use hashbrown::HashMap;

use crate::convert::Converter;
use crate::plan::{Path, Plan, pair};
use crate::report::{Subject, Tally};

pub(crate) struct Mapping<'h> {
    /// One for each stored property of the new class, ancestors' first. To a mapping a folded constant is not there, so
    /// folding a property removes it and unfolding adds it.
    pub steps: Vec<Step<'h>>,
    pub properties: Vec<&'h Property>,
    /// The positions of the steps that every instance has to take.
    pub active: Vec<usize>,
    pub removed: Vec<Removed<'h>>,
    /// The position and the class of each component that nothing continues as.
    pub new_components: Vec<(usize, ClassId)>,
    /// The old and new path of each renamed property and field, outer ones first.
    pub renames: Vec<(Name, Name)>,
    /// For each property, the class that a report lists it under. The globals have none.
    owners: Vec<Option<Name>>,
    /// Where a value that is parked under a name would return to.
    homes: HashMap<Name, Option<Home<'h>>>,
}

/// A property as it was, in a live class or in a save.
#[derive(Clone)]
pub(crate) struct Former<'h> {
    /// The class that declared it, by its new name. The globals have none.
    pub owner: Option<Name>,
    pub name: Name,
    pub ty: TypeId,
    pub default: Value<'h>,
    /// Whether it never follows its default.
    pub is_state: bool,
    pub is_component: bool,
}

/// How a property of the new class, or a field inside one, gets its value.
pub(crate) struct Step<'h> {
    pub place: Place<'h>,
    pub source: Source<'h>,
    /// Whether the old value can stay as it is, whatever it is.
    pub is_idle: bool,
}

/// A property of the new class, or a field inside one.
#[derive(Clone)]
pub(crate) struct Place<'h> {
    pub path: Name,
    pub subject: Subject,
    pub ty: TypeId,
    pub default: Value<'h>,
    pub is_state: bool,
    pub is_event: bool,
}

/// Each position is among the old properties, or the old struct's fields.
pub(crate) enum Source<'h> {
    Default,
    Whole { position: usize, old_default: Value<'h>, is_default_changed: bool, is_retyped: bool },
    Fields { position: usize, steps: Vec<Step<'h>>, removed: Vec<Removed<'h>> },
}

/// An old property or field that nothing continues. Its place has its old type and default.
pub(crate) struct Removed<'h> {
    pub position: usize,
    pub place: Place<'h>,
}

/// A place, and the way to it.
#[derive(Clone)]
pub(crate) struct Home<'h> {
    pub place: Place<'h>,
    pub property: usize,
    pub fields: Vec<usize>,
}

struct Builder<'b, 'a, 'h> {
    converter: &'b Converter<'a, 'h>,
    tally: &'b mut Tally,
    renames: Vec<(Name, Name)>,
}

impl<'h> Mapping<'h> {
    pub fn new(
        converter: &Converter<'_, 'h>,
        plan: &Plan,
        tally: &mut Tally,
        former: &[Former<'h>],
        class: &'h Class,
    ) -> Result<Self, Fault> {
        let schema = converter.heap.hierarchy();
        let is_globals = class.id == schema.globals_class().id;
        let defaults = converter.migration.defaults(class.id);
        let declared: Vec<_> = declared_properties(class.structure(), is_globals).collect();
        let names =
            declared.iter().map(|&(owner, new)| (new.name(), plan.aliases(owner, new.name(), new.annotations())));
        let mut sources = pair(former.iter().map(|old| &old.name), names);
        let mut unclaimed: Vec<_> = former.iter().map(Some).collect();

        let mut builder = Builder { converter, tally, renames: Vec::new() };
        let (mut steps, mut owners, mut new_components) = (Vec::new(), Vec::new(), Vec::new());
        for (&(declarer, new), source) in declared.iter().zip(&mut sources) {
            let source = source.filter(|&position| former[position].is_component || !new.def.flags.component);
            let old = source.and_then(|position| Some((position, unclaimed[position].take()?)));
            if old.is_none() {
                new_components.extend(class.component(new.name()).map(|placed| (steps.len(), placed)));
            }
            let old = old.filter(|_| !(is_globals && plan.options.fresh_globals.contains(new.name())));
            // Values are counted beside the nearest edit to their default, which may be in a subclass.
            let has_edit = |class: &&Name| plan.has_edit(class, new.name());
            let edited = schema.chain(class.id).map(Field::name).take_while(|_| !is_globals).find(has_edit);
            let owner = edited.or(declarer);
            let is_computed = is_globals && schema.find_initializer(new.name()).is_some();
            let is_state = new.def.flags.state || is_computed || old.is_some_and(|(_, old)| is_globals && old.is_state);
            let place = builder.place(owner, new.name().clone(), new.ty, defaults.get(new)?, is_state);
            let place = Place { is_event: new.def.flags.event, ..place };
            steps.push(builder.step(owner, place, old));
            owners.push(owner.cloned());
        }
        unclaimed
            .iter_mut()
            .for_each(|old| _ = old.take_if(|old| is_globals && plan.options.fresh_globals.contains(&old.name)));
        // One that is renamed as it is folded is parked under its new name, where unfolding will look for it.
        let folded_as = |old: &Former<'h>| {
            let mut constants = class.structure().declarations().filter(|(_, new)| new.is_constant());
            let found = constants.find(|(declarer, new)| {
                plan.aliases(Some(declarer.name()), new.name(), new.annotations()).contains(&old.name)
            });
            found.map(|(_, new)| new.name().clone())
        };
        builder.renames.extend(unclaimed.iter().flatten().filter_map(|old| Some((old.name.clone(), folded_as(old)?))));
        let removed = builder.removed(unclaimed, |old| folded_as(old).unwrap_or_else(|| old.name.clone()));
        Ok(Self {
            active: Vec::new(),
            properties: declared.into_iter().map(|(_, property)| property).collect(),
            renames: builder.renames,
            homes: HashMap::new(),
            steps,
            removed,
            new_components,
            owners,
        })
    }

    /// Chooses the steps that every instance takes, by their position.
    pub fn activate(&mut self, is_needed: impl Fn(usize, &Step<'h>) -> bool) {
        self.active = (0..self.steps.len()).filter(|&position| is_needed(position, &self.steps[position])).collect();
    }

    /// Whether an instance with nothing parked needs no more than its bytes copied, unless it has something to park.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.active.is_empty() && self.renames.is_empty()
    }

    /// Whether a parked value may return to the property at a position. That of a component takes only its own back.
    pub fn admits(&self, position: usize, value: &Value<'h>, heap: &Heap) -> bool {
        let is_placed = |object| self.new_components.contains(&(position, heap.upcoming_class(object)));
        !self.properties[position].def.flags.component
            || matches!(*value, Value::Object(object) if !object.is_destroyed() && is_placed(object))
    }

    /// The place that has this path, or had it once.
    pub fn home(
        &mut self,
        path: &Name,
        converter: &Converter<'_, 'h>,
        plan: &Plan,
        tally: &mut Tally,
    ) -> Option<Home<'h>> {
        if !self.homes.contains_key(path) {
            let home = self.find_home(path, converter, plan, tally);
            self.homes.insert(path.clone(), home);
        }
        self.homes[path].clone()
    }

    fn find_home(&self, path: &str, converter: &Converter<'_, 'h>, plan: &Plan, tally: &mut Tally) -> Option<Home<'h>> {
        let find = |candidates: Vec<(Option<&Name>, &Property)>, name: &str| {
            let answers = |&(owner, new): &(_, &Property)| {
                plan.aliases(owner, new.name(), new.annotations()).iter().any(|alias| &**alias == name)
            };
            let named = candidates.iter().position(|(_, new)| &**new.name() == name);
            named.or_else(|| candidates.iter().position(answers))
        };
        let mut names = path.split('.');
        let property =
            find(self.owners.iter().map(Option::as_ref).zip(self.properties.clone()).collect(), names.next()?)?;
        let (mut place, mut fields) = (self.steps[property].place.clone(), Vec::new());
        let mut builder = Builder { converter, tally, renames: Vec::new() };
        for name in names {
            let Value::Struct(outer) = &place.default else { return None };
            let position = find(declared_properties(outer.structure(), false).collect(), name)?;
            place = builder.field_place(self.owners[property].as_ref(), &place, position)?;
            fields.push(position);
        }
        Some(Home { place, property, fields })
    }
}

impl<'h> Former<'h> {
    /// The properties of an installed class.
    pub fn of_class(plan: &Plan, class: &Class, defaults: &Block<'h>) -> Result<Vec<Self>, Fault> {
        let schema = defaults.heap().schema();
        let is_globals = class.id == schema.globals_class().id;
        let mut former = Vec::new();
        for (structure, old) in class.structure().declarations().filter(|(_, old)| !old.is_constant()) {
            former.push(Self {
                owner: (!is_globals).then(|| plan.successor(&structure.symbol).name.clone()),
                name: old.name().clone(),
                ty: old.ty,
                default: defaults.get(old)?,
                is_state: old.def.flags.state || is_globals && schema.find_initializer(old.name()).is_some(),
                is_component: old.def.flags.component,
            });
        }
        Ok(former)
    }
}

impl Source<'_> {
    pub fn position(&self) -> Option<usize> {
        match self {
            Self::Default => None,
            Self::Whole { position, .. } | Self::Fields { position, .. } => Some(*position),
        }
    }
}

impl<'h> Builder<'_, '_, 'h> {
    /// The name of `old` is its whole path.
    fn step(&mut self, owner: Option<&Name>, place: Place<'h>, old: Option<(usize, &Former<'h>)>) -> Step<'h> {
        let (heap, translation) = (self.converter.heap, self.converter.translation);
        let Some((position, old)) = old else {
            // Each instance needs arrays and maps of its own.
            return Step { is_idle: !heap.type_info(place.ty).has_containers, source: Source::Default, place };
        };
        if old.name != place.path {
            self.renames.push((old.name.clone(), place.path.clone()));
        }
        let is_idle =
            old.ty == place.ty && !translation.affects(old.ty) && old.default.is_identical(&place.default) == Ok(true);
        let is_idle = is_idle && !(place.is_event && translation.affects(heap.type_info(place.ty).parts()[0]));
        let is_retyped = translation.successor(old.ty) != Some(place.ty);
        let source = match &old.default {
            Value::Struct(fields) if !is_idle && !is_retyped && fields.ty() == old.ty => {
                let former =
                    fields.structure().own_properties().iter().zip(fields.fields()).map(|(field, default)| Former {
                        owner: owner.cloned(),
                        name: format!("{}.{}", old.name, field.name()).into(),
                        ty: field.ty,
                        default,
                        is_state: old.is_state || field.def.flags.state,
                        is_component: false,
                    });
                self.fields(owner, &place, position, old, &former.collect::<Vec<_>>())
            }
            old_default => Source::Whole {
                is_default_changed: !is_idle && !self.converter.matches(old_default, &place.default),
                old_default: old_default.clone(),
                position,
                is_retyped,
            },
        };
        Step { place, source, is_idle }
    }

    fn fields(
        &mut self,
        owner: Option<&Name>,
        outer: &Place<'h>,
        position: usize,
        old: &Former<'h>,
        former: &[Former<'h>],
    ) -> Source<'h> {
        let mut unclaimed: Vec<_> = former.iter().map(Some).collect();
        let mut steps = Vec::new();
        for (field, source) in self.converter.translation.field_sources(old.ty).iter().enumerate() {
            let place = self.field_place(owner, outer, field).expect("the successor of a struct is a struct");
            steps.push(self.step(owner, place, source.and_then(|source| Some((source, unclaimed[source].take()?)))));
        }
        let removed =
            self.removed(unclaimed, |field| format!("{}{}", outer.path, &field.name[old.name.len()..]).into());
        Source::Fields { position, steps, removed }
    }

    fn removed(&mut self, unclaimed: Vec<Option<&Former<'h>>>, path: impl Fn(&Former<'h>) -> Name) -> Vec<Removed<'h>> {
        let remove = |(position, old): (usize, Option<&Former<'h>>)| {
            let old = old?;
            Some(Removed {
                position,
                place: self.place(old.owner.as_ref(), path(old), old.ty, old.default.clone(), old.is_state),
            })
        };
        unclaimed.into_iter().enumerate().filter_map(remove).collect()
    }

    /// A field of a place, if that is of a struct type.
    fn field_place(&mut self, owner: Option<&Name>, outer: &Place<'h>, position: usize) -> Option<Place<'h>> {
        let Value::Struct(defaults) = &outer.default else { return None };
        let field = &defaults.structure().own_properties()[position];
        let (path, is_state) = (format!("{}.{}", outer.path, field.name()), outer.is_state || field.def.flags.state);
        (defaults.ty() == outer.ty).then(|| self.place(owner, path.into(), field.ty, defaults.get(position), is_state))
    }

    fn place(&mut self, owner: Option<&Name>, path: Name, ty: TypeId, default: Value<'h>, is_state: bool) -> Place<'h> {
        Place { subject: self.tally.subject(Path::new(owner, &path)), path, ty, default, is_state, is_event: false }
    }
}

/// Every stored property, ancestors' first, each with the name of what declares it.
fn declared_properties(structure: &Struct, is_globals: bool) -> impl Iterator<Item = (Option<&Name>, &Property)> {
    let stored = structure.declarations().filter(|(_, property)| !property.is_constant());
    stored.map(move |(owner, property)| ((!is_globals).then(|| owner.name()), property))
}
