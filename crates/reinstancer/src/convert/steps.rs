//! How each named place gets its value. It is worked out once for each class or struct, so that a value pays only for the
//! places that an edit touched. A struct that was touched is taken field by field, since each field follows its own
//! default and is parked on its own.

use bpvm_bytecode::{FieldPath, Name, Origin, Program, PropertyDef, Symbol};
use bpvm_object::{ClassId, Kind, Property, Struct, StructValue, TypeId, Value};
use hashbrown::HashMap;

use super::translation::symbol_of;
use super::{Converter, PathChanges};
use crate::report::Subject;

/// The bytes of a default that are compared to find where a report should begin to show it.
const QUOTED_BYTES: usize = 4096;

/// The fields of each struct of a program, and of each variant by its position.
pub(super) type DeclaredFields<'p> = HashMap<(&'p Symbol, Option<u32>), &'p [PropertyDef]>;

/// A property, a global or a struct's field, in the new program.
#[derive(Clone)]
pub(crate) struct NewMember<'h> {
    pub name: Name,
    /// The earlier names that it answers to.
    pub was: Vec<Name>,
    /// What the old program called it, unless this edit has given it a name that meant another place there.
    pub old_name: Option<Name>,
    /// The class or struct that it is in. Its `@was` does not take a parked value that has the name of another member there.
    pub scope: Option<&'h Struct>,
    /// From the object.
    pub path: FieldPath,
    /// Where a report counts its values. A field of a struct that is in no property is counted with the struct's holder.
    pub subject: Option<Subject>,
    pub ty: TypeId,
    pub default: Value<'h>,
    /// The class that declares the property that it is, or is in. The globals have none.
    pub declarer: Option<Symbol>,
    /// Whether it never follows its default, and so needs no pin.
    pub is_state: bool,
    pub is_event: bool,
    /// Whether code initializes it.
    pub is_computed: bool,
    /// Whether it is computed again after the reload, so that nothing is parked out of it or returns to it.
    pub is_derived: bool,
    /// Whether it is, or is in, a property that Rust declares.
    pub is_native: bool,
    /// The class of its component, if it holds one.
    pub component: Option<ClassId>,
}

/// A place as it was, in a live class or struct or in a save.
#[derive(Clone)]
pub(crate) struct OldMember<'h> {
    /// The class that declared it, by its new name. The globals have none.
    pub owner: Option<Name>,
    pub name: Name,
    pub was: Vec<Name>,
    pub path: FieldPath,
    pub ty: TypeId,
    /// A struct that is in no property has none, as nothing in it follows a default.
    pub default: Option<Value<'h>>,
    pub is_state: bool,
    pub is_component: bool,
    pub is_computed: bool,
    pub is_derived: bool,
}

/// Says where one new member gets its value from.
pub(crate) struct Step<'h> {
    pub place: NewMember<'h>,
    /// A place that is new has none.
    pub source: Option<Source<'h>>,
    /// Whether the old value can stay as it is, whatever it is. For a new place, whether it can share its default.
    pub is_idle: bool,
}

/// The old place that a new one continues.
pub(crate) struct Source<'h> {
    /// Among the old properties, or the old struct's fields.
    pub position: usize,
    pub former: OldMember<'h>,
    pub is_default_changed: bool,
    pub is_retyped: bool,
    pub fields: Option<FieldSteps<'h>>,
}

/// How one version of a struct becomes the next.
pub(crate) struct FieldSteps<'h> {
    pub steps: Vec<Step<'h>>,
    pub removed: Vec<Removed<'h>>,
}

/// An old place that nothing continues.
pub(crate) struct Removed<'h> {
    pub position: usize,
    pub former: OldMember<'h>,
    /// The name to park its value under.
    pub name: Name,
    pub subject: Option<Subject>,
    /// Whether a value that only repeats its default is parked too, because it might not follow a new one.
    pub keeps_untouched: bool,
}

pub(crate) struct StepBuilder<'b, 'a, 'h> {
    pub converter: &'b mut Converter<'a, 'h>,
    pub path_changes: PathChanges,
}

impl<'h> Step<'h> {
    pub fn position(&self) -> Option<usize> {
        self.source.as_ref().map(|source| source.position)
    }
}

impl<'h> NewMember<'h> {
    /// A place that is its own path, follows its default and is of no special kind.
    pub fn plain(name: Name, ty: TypeId, default: Value<'h>) -> Self {
        Self {
            path: name.clone().into(),
            old_name: Some(name.clone()),
            name,
            was: Vec::new(),
            scope: None,
            subject: None,
            ty,
            default,
            declarer: None,
            is_state: false,
            is_event: false,
            is_computed: false,
            is_derived: false,
            is_native: false,
            component: None,
        }
    }

    /// A field of this place, whose default is `defaults`. It has no subject and no earlier names.
    pub fn field(&self, defaults: &StructValue<'h>, position: usize) -> Self {
        let field = &defaults.structure().own_properties()[position];
        Self {
            path: self.path.child(field.name()),
            scope: Some(defaults.structure()),
            declarer: self.declarer.clone(),
            is_state: self.is_state || field.def.flags.state,
            is_native: self.is_native,
            ..Self::plain(field.name().clone(), field.ty, defaults.get(position))
        }
    }
}

impl<'h> OldMember<'h> {
    /// A place that is its own path.
    pub fn new(owner: Option<Name>, def: &PropertyDef, ty: TypeId, default: Option<Value<'h>>) -> Self {
        let (name, was, path) = (def.name.clone(), def.annotations.was.clone(), def.name.clone().into());
        let (is_computed, is_derived) = (def.initializer.is_some(), def.flags.derived);
        let (is_state, is_component) = (def.flags.state || is_computed, def.flags.component);
        Self { owner, name, was, path, ty, default, is_state, is_component, is_computed, is_derived }
    }

    /// Whether a value equals its default.
    #[inline]
    pub fn has_default(&self, value: &Value<'h>) -> bool {
        self.default.as_ref().is_some_and(|default| value.is_identical(default) == Ok(true))
    }

    fn field(&self, field: &PropertyDef, ty: TypeId, position: usize) -> Self {
        let default = match &self.default {
            Some(Value::Struct(defaults)) => Some(defaults.get(position)),
            _ => None,
        };
        let plain = Self::new(self.owner.clone(), field, ty, default);
        Self { path: self.path.child(&field.name), is_state: self.is_state || plain.is_state, ..plain }
    }
}

impl<'b, 'a, 'h> StepBuilder<'b, 'a, 'h> {
    pub fn new(converter: &'b mut Converter<'a, 'h>) -> Self {
        Self { converter, path_changes: PathChanges::new() }
    }

    /// `owner` is the class that a report lists the place under.
    pub fn step(
        &mut self,
        owner: Option<&Name>,
        place: NewMember<'h>,
        old: Option<(usize, OldMember<'h>)>,
    ) -> Step<'h> {
        let (heap, translation) = (self.converter.heap, self.converter.translation);
        let Some((position, former)) = old else {
            // Each instance needs arrays and maps of its own.
            return Step { is_idle: !heap.type_info(place.ty).has_containers, source: None, place };
        };
        if former.path != place.path {
            self.path_changes.insert(former.path.clone(), Some(place.path.clone()));
        }
        let has_same_default = former.default.as_ref().is_none_or(|old| old.is_identical(&place.default) == Ok(true));
        let handlers_may_change = place.is_event && translation.affects(heap.type_info(place.ty).parts()[0]);
        let is_idle =
            former.ty == place.ty && !translation.affects(former.ty) && has_same_default && !handlers_may_change;
        let is_retyped = !translation.converts(heap, former.ty, place.ty);
        let is_struct = matches!(place.default, Value::Struct(_)) && heap.type_info(place.ty).kind == Kind::Struct;
        let fields = (is_struct && !is_idle && !is_retyped).then(|| self.fields(owner, &place, &former, None));
        // A struct that is taken field by field compares the default of each field.
        let old_default = if is_idle || fields.is_some() { None } else { former.default.as_ref() };
        let changed_default = old_default.filter(|old| !self.converter.matches(old, &place.default));
        // A save's defaults are values, so the plan could not compare them.
        if self.converter.plan.options.is_restore
            && !place.is_computed
            && let (Some(old), Some(subject)) = (changed_default, place.subject)
        {
            let [old, new] =
                [old, &place.default].map(|default| default.quote_start(self.converter.typing, QUOTED_BYTES));
            self.converter.tally.note_default(subject, old, new);
        }
        let is_default_changed = changed_default.is_some();
        Step { source: Some(Source { position, former, is_default_changed, is_retyped, fields }), place, is_idle }
    }

    /// The steps inside a place whose default is a struct or a variant. `variant` is the position of the old one.
    pub fn fields(
        &mut self,
        owner: Option<&Name>,
        outer: &NewMember<'h>,
        former: &OldMember<'h>,
        variant: Option<u32>,
    ) -> FieldSteps<'h> {
        let (heap, plan) = (self.converter.heap, self.converter.plan);
        let (defaults, info) = (outer.default.fields().expect("the place holds fields"), heap.type_info(former.ty));
        let old = variant.map_or_else(|| info.structure(), |variant| &info.variants()[variant as usize]);
        // A type that keeps its id has been given its new marks already, so the old ones are in the old program.
        let symbol = symbol_of(info).filter(|symbol| heap.schema().type_id(symbol) == Some(former.ty));
        let all = || self.converter.installed_fields.get_or_init(|| declared_fields(heap.schema().program()));
        let declared = symbol.and_then(|symbol| all().get(&(symbol, variant)).copied());
        let old_field = |(position, field): (usize, &Property)| {
            Some(former.field(declared.map_or(&field.def, |fields| &fields[position]), field.ty, position))
        };
        let mut unclaimed: Vec<_> = old.own_properties().iter().enumerate().map(old_field).collect();
        let (structure, mut steps) = (defaults.structure(), Vec::new());
        for (position, source) in self.converter.translation.field_sources(old, structure).iter().enumerate() {
            let (field, mut place) = (&structure.own_properties()[position], outer.field(defaults, position));
            place.was = plan.aliases(Some(structure.name()), field.name(), field.annotations());
            place.subject = outer.subject.map(|_| self.converter.tally.member(owner, &place.path));
            let old = source.and_then(|source| Some((source, unclaimed[source].take()?)));
            steps.push(self.step(owner, place, old));
        }
        let mut removed = Vec::new();
        for (position, field) in unclaimed.into_iter().enumerate() {
            let Some(field) = field else { continue };
            let subject = outer.subject.map(|_| self.converter.tally.member(owner, &outer.path.child(&field.name)));
            // The struct may be copied to where nothing follows a default. One that Rust declares has nowhere to park.
            let keeps_untouched = structure.symbol.origin == Origin::Script;
            self.path_changes.insert(field.path.clone(), None);
            removed.push(Removed { position, name: field.name.clone(), former: field, subject, keeps_untouched });
        }
        FieldSteps { steps, removed }
    }
}

fn declared_fields(program: &Program) -> DeclaredFields<'_> {
    let mut fields: HashMap<_, _> = program.structs.iter().map(|def| ((&def.symbol, None), &def.fields[..])).collect();
    for def in &program.enums {
        fields.extend(def.variants.iter().zip(0..).map(|(variant, at)| ((&def.symbol, Some(at)), &variant.fields[..])));
    }
    fields
}
