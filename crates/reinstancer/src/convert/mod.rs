//! Takes values of any earlier program to the types of the new one.
//!
//! One rule serves every holder: a place that cannot hold its value takes a stand-in, which is its default or its type's
//! start value, and parks what it held. Each later reload offers the parked value to the place again. For example, when
//! `var title = "Ada"` becomes `var title = 0`, the property takes the stand-in `0` and `"Ada"` is parked. If the edit is
//! undone and the property still holds `0`, it gets `"Ada"` back.
//!
//! A *place* here is anything that holds a value: a property, a global, a field, an element, a map entry or a local. The
//! *word* of an object or a container is its address, which serves as its identity. A parked value is an *orphan* if its
//! place is gone.
//!
//! - `translation` says what each old type is in the new program, and `function_names` each function.
//! - `mapping` and `steps` say, once for each class or struct, which old member each new one continues.
//! - This file says whether one value fits one type.
//! - `members` applies the rule to named places: properties, globals and struct fields.
//! - `containers` applies it to elements, map entries and an event's handlers.
//! - `variants` applies it to the values of enums, and `functions` to function values.
//! - `closures` changes each closure in place, and `cells` converts the variables that they share.
//! - `boxes` takes the structs that an `any` holds through it, once each.
//! - `defaults` says when a value is untouched, and so follows a changed default. `pins` and `holders` say what stops it.
//! - `parking` keeps what one holder has parked, and says which place may claim which value.
//! - `stand_ins` says whether a place still holds its stand-in.

#![deny(clippy::wildcard_enum_match_arm)]

mod boxes;
mod cells;
mod closures;
mod containers;
mod defaults;
mod function_names;
mod functions;
mod holders;
mod mapping;
mod members;
mod parking;
mod pins;
mod stand_ins;
mod steps;
mod translation;
mod unclaimed;
mod variants;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use boxes::Boxes;
use bpvm_bytecode::{Assignments, HostApi, LocalName, Symbol};
use bpvm_object::{Container, Fault, Heap, Kind, Migration, Object, ParkedFields, TypeId, Typing, Value};
pub(crate) use cells::content_of;
use closures::Closures;
pub(crate) use closures::{ClosureTargets, OldClosure, Origins};
pub(crate) use function_names::{MAY_MOVE, reuser};
use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
pub(crate) use holders::Holders;
use indexmap::IndexMap;
pub(crate) use mapping::{Mapping, old_members};
pub(crate) use parking::Parking;
pub(crate) use pins::{PathChanges, Pins};
use steps::{DeclaredFields, FieldSteps};
pub(crate) use steps::{NewMember, OldMember, Removed, Step, StepBuilder};
pub(crate) use translation::{Recheck, Translation};

use crate::plan::Plan;
use crate::report::{Effect, Tally};
use crate::stack::recurse;

/// The state of one pass over the values. Its methods are spread over this folder.
pub(crate) struct Converter<'a, 'h> {
    pub heap: &'h Heap,
    /// The rules of the new program. Everything that is built for it has to be stored through these.
    pub typing: Typing<'h>,
    pub migration: &'a mut Migration<'h>,
    pub translation: &'a Translation,
    pub plan: &'a Plan,
    api: &'a HostApi,
    /// What the new program's code assigns. Only saved values ask.
    assignments: OnceCell<Assignments>,
    /// Those of the installed program.
    installed_fields: OnceCell<DeclaredFields<'h>>,
    pub tally: Tally,
    /// What conversions have done and nobody has counted yet. A conversion pushes here, and the caller that knows which
    /// property it was for moves the effects to the tally. One that is given up cuts the list back to its earlier length.
    pub effects: Vec<Effect>,
    pub holders: Holders,
    /// The words of the components that are going to be parked, and of those inside them. They are listed only if every
    /// object is within reach. Otherwise the edit concerns no component, and those that are parked stay so.
    pub parked_components: Option<HashSet<u64>>,
    /// The structs and enums of which some value has a parked field.
    pub parking_structs: HashSet<Symbol>,
    /// How many struct fields have lost their variant.
    lost_variants: usize,
    /// By a container's word and the type that was asked for. There is no copy if an element did not convert.
    copies: IndexMap<(u64, TypeId), Option<Value<'h>>, DefaultHashBuilder>,
    /// The keys of the copies that a second holder has been given.
    reused_copies: HashSet<(u64, TypeId)>,
    /// By word: whether a copy from an earlier edit is still as it was made.
    unchanged: RefCell<HashMap<u64, bool>>,
    /// Set while the contents of a container are copied whose original is kept. The copies inside it keep theirs too, which
    /// is how a change to one of them is noticed.
    is_inside_kept_original: bool,
    /// Set while a container is renewed that is no live data.
    is_inside_default: bool,
    boxes: Boxes<'h>,
    pub closures: Closures<'a, 'h>,
    /// By a cell's word: the copy that closures and waiting calls have in its place.
    replaced_cells: HashMap<u64, Value<'h>>,
    /// The containers whose new contents are decided.
    renewed: HashSet<u64>,
    /// The containers that the report leaves out, since they are defaults or have been replaced by a copy.
    unreported: HashSet<u64>,
    /// By old type, old variant and new type: the steps for a variant, or for a struct that is in no property.
    struct_steps: HashMap<(TypeId, Option<u32>, TypeId), Rc<FieldSteps<'h>>>,
    /// The lists of parked fields that have been made, so that struct values which park the same share one.
    parked_fields: HashMap<parking::ListKey, ParkedFields<'h>>,
}

/// How well a value fits a type.
#[derive(Clone)]
pub(crate) enum Fit<'h> {
    /// Nothing is lost.
    Exact(Value<'h>),
    /// This is the nearest that the type has, as an ancestor is to a class that is gone.
    Nearest(Value<'h>),
    Unfit,
}

/// What a place without a name, such as an element, holds after an edit.
pub(crate) struct Settled<'h> {
    pub value: Value<'h>,
    /// What that value stands in for.
    pub parked: Option<Value<'h>>,
}

impl<'h> Fit<'h> {
    /// The value, even if it is only the nearest.
    pub fn value(self) -> Option<Value<'h>> {
        match self {
            Self::Exact(value) | Self::Nearest(value) => Some(value),
            Self::Unfit => None,
        }
    }

    /// The value, if nothing is lost.
    pub fn exact(self) -> Option<Value<'h>> {
        if let Self::Exact(value) = self { Some(value) } else { None }
    }

    fn exact_or_unfit(value: Option<Value<'h>>) -> Self {
        value.map_or(Self::Unfit, Self::Exact)
    }
}

impl<'a, 'h> Converter<'a, 'h> {
    pub fn new(
        migration: &'a mut Migration<'h>,
        translation: &'a Translation,
        plan: &'a Plan,
        api: &'a HostApi,
    ) -> Self {
        Self {
            heap: migration.heap(),
            typing: migration.typing(),
            migration,
            translation,
            plan,
            api,
            assignments: OnceCell::new(),
            installed_fields: OnceCell::new(),
            tally: Tally::default(),
            effects: Vec::new(),
            holders: Holders::Uncounted,
            parked_components: None,
            parking_structs: HashSet::new(),
            lost_variants: 0,
            copies: IndexMap::default(),
            reused_copies: HashSet::new(),
            unchanged: RefCell::default(),
            is_inside_kept_original: false,
            is_inside_default: false,
            boxes: Boxes::default(),
            closures: Closures::default(),
            replaced_cells: HashMap::new(),
            renewed: HashSet::new(),
            unreported: HashSet::new(),
            struct_steps: HashMap::new(),
            parked_fields: HashMap::new(),
        }
    }

    /// Converts a value for a place of type `ty` in the new program.
    ///
    /// An array or map whose type goes on fits as it is: its contents are [renewed](Self::renew) once, in place. That keeps
    /// what was shared shared, and makes cycles and long chains no special case.
    pub fn fit(&mut self, value: &Value<'h>, ty: TypeId) -> Result<Fit<'h>, Fault> {
        let (heap, typing, translation) = (self.heap, self.typing, self.translation);
        let converts = || value.own_type().is_some_and(|own| translation.converts(heap, own, ty));
        let fit = match (value, &heap.type_info(ty).kind) {
            (_, Kind::Optional(_)) if value.is_none() => Fit::Exact(Value::None),
            (_, &Kind::Optional(inner)) => return self.fit(value, inner),
            (Value::Function(_), _) if value.is_none() => Fit::Exact(Value::None),
            (Value::Object(_), _) if value.is_none() && !typing.fits(value, ty) => Fit::Exact(Value::None),
            (Value::Function(function), _) => Fit::exact_or_unfit(self.rebind(*function, ty)?.map(Value::Function)),
            (&Value::Class(class), _) => {
                let surviving = Value::Class(typing.schema().surviving(class));
                if translation.has_class(typing.schema(), class) {
                    Fit::Exact(surviving)
                } else {
                    Fit::Nearest(surviving)
                }
            }
            (_, Kind::Any) => return self.fit_any(value),
            (&Value::Int(int), Kind::Float) if int as f64 as i128 == i128::from(int) => {
                Fit::Exact(Value::Float(int as f64))
            }
            (&Value::Float(float), Kind::Int) if float == 0.0 && float.is_sign_negative() => {
                Fit::Nearest(Value::Int(0))
            }
            (&Value::Float(float), Kind::Int) if float.fract() == 0.0 && float as i128 == i128::from(float as i64) => {
                Fit::Exact(Value::Int(float as i64))
            }
            (Value::Variant(..), _) if converts() => self.fit_variant(value, ty)?,
            (Value::DataVariant(_), _) if converts() => recurse(|| self.fit_variant(value, ty))?,
            (Value::Struct(fields), _) if converts() => recurse(|| self.fit_fields(fields, ty, None))?,
            (Value::Array(_), Kind::Array(_)) | (Value::Map(_), Kind::Map(..)) if !typing.fits(value, ty) => {
                return Ok(Fit::exact_or_unfit(self.copy(value, ty)?));
            }
            // A late `@was` can give a copy's original the very type of the copy.
            _ if value.has_parked_items() => {
                let original = self.unchanged_original(value, |original| typing.fits(&original.container, ty));
                Fit::Exact(original.unwrap_or_else(|| value.clone()))
            }
            (Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_), _)
            | (Value::Variant(..) | Value::DataVariant(_) | Value::Struct(_), _)
            | (Value::Object(_) | Value::Array(_) | Value::Map(_), _) => Fit::Exact(value.clone()),
        };
        let fits = matches!(&fit, Fit::Exact(value) | Fit::Nearest(value) if typing.fits(value, ty));
        Ok(if fits { fit } else { Fit::Unfit })
    }

    /// Converts the value of a place without a name, such as an element. A store to such a place drops what is parked in
    /// it. So if there is a `parked` value, `held` is only its stand-in, and the parked value is the one to convert.
    pub fn settle(&mut self, held: &Value<'h>, parked: Option<Value<'h>>, ty: TypeId) -> Result<Settled<'h>, Fault> {
        let (source, known_effects) = (parked.as_ref().unwrap_or(held), self.effects.len());
        let stand_in = match self.fit(source, ty)? {
            Fit::Exact(value) => {
                if parked.is_some() {
                    self.effects.push(Effect::Restored);
                }
                return Ok(Settled { value, parked: None });
            }
            Fit::Nearest(value) => value,
            Fit::Unfit => self.start_value(ty)?,
        };
        self.effects.truncate(known_effects);
        if parked.is_none() {
            self.effects.push(Effect::Parked);
        }
        Ok(Settled { value: stand_in, parked: Some(self.refreshed(source)?) })
    }

    /// A parked value in the new program's types if nothing is lost by that, so that it follows renames.
    pub fn refreshed(&mut self, parked: &Value<'h>) -> Result<Value<'h>, Fault> {
        let fit = self.uncounted(|this| this.fit(parked, TypeId::ANY))?.exact();
        if let (None, &Value::Function(function)) = (&fit, parked) {
            return self.as_parked(function).map(Value::Function);
        }
        Ok(fit.unwrap_or_else(|| parked.clone()))
    }

    /// Makes conversions that the report is not to count, since they only answer a question or concern no live value.
    fn uncounted<T>(&mut self, convert: impl FnOnce(&mut Self) -> T) -> T {
        let known_effects = self.effects.len();
        let result = convert(self);
        self.effects.truncate(known_effects);
        result
    }

    /// Whether an object is a component that its owner is not going to have in its place, or is inside such a one.
    pub fn is_parked_component(&self, object: Object<'_>) -> bool {
        match &self.parked_components {
            // The edit may have made its class one that is no component.
            Some(parked) => {
                parked.contains(&object.word())
                    && self.typing.schema().class(self.typing.class_of(object)).is_component()
            }
            None => object.is_parked_component(),
        }
    }

    fn start_value(&self, ty: TypeId) -> Result<Value<'h>, Fault> {
        let variant = (self.heap.type_info(ty).kind == Kind::DataEnum).then_some(0);
        match self.translation.defaults_of(self.typing, ty, variant)? {
            Some(fields) => self.heap.deep_copy(fields),
            None => self.heap.blank(ty),
        }
    }

    /// In an `any`, a value has to fit only the successor of its own type.
    fn fit_any(&mut self, value: &Value<'h>) -> Result<Fit<'h>, Fault> {
        let Some(own) = value.own_type() else { return Ok(Fit::Exact(value.clone())) };
        let own = self.regained_type(value).unwrap_or(own);
        let Some(ty) = self.translation.successor_of_value(own) else { return Ok(Fit::Unfit) };
        if let Some(fields) = value.fields()
            && !self.heap.type_info(own).references.is_empty()
        {
            return self.fit_box(fields, ty);
        }
        self.fit(value, ty)
    }

    /// Whether a conversion has given a number, or an instance of a generic, another type. From an `any`, converting back
    /// would not undo that.
    pub fn has_changed_type(&self, old: &Value<'h>, new: &Value<'h>) -> bool {
        let is_declared = old.fields().is_some() || old.variant().is_some();
        matches!((old, new), (Value::Int(_), Value::Float(_)) | (Value::Float(_), Value::Int(_)))
            || is_declared && old.own_type().and_then(|own| self.translation.successor(own)) != new.own_type()
    }

    /// Why a local or a variable of a closure cannot have its value, as the rest of a sentence about its function.
    pub fn explain_unfit(&self, local: &LocalName, ty: TypeId, unfit: &Value<'h>) -> String {
        let (found, needed) =
            (self.typing.type_name_of(unfit), self.typing.describe(self.heap.required(ty)).to_string());
        match unfit.variant() {
            Some((own, position)) if found == needed => {
                let variant = &self.heap.type_info(own).enumeration().variants[position as usize].name;
                format!("needs {}, but it holds `{found}.{variant}`, which is gone", describe_local(local))
            }
            _ if matches!(unfit, Value::Function(_)) && self.typing.fits(&Value::None, ty) => {
                format!("needs {}, but it holds a function that is gone or no longer fits", describe_local(local))
            }
            _ if found == needed => {
                format!(
                    "needs {} as `{needed}`, but it holds a value of an earlier type of that name",
                    describe_local(local)
                )
            }
            _ => format!("needs {} as `{}`, but it holds `{found}`", describe_local(local), self.typing.describe(ty)),
        }
    }
}

/// A local as a message names it.
pub(crate) fn describe_local(local: &LocalName) -> String {
    match local.part {
        None => format!("`{}`", local.variable),
        Some(_) => format!("the place in the loop of `{}`", local.variable),
    }
}

/// The children of a value that can be or hold containers.
fn nested_values<'h>(heap: &'h Heap, value: &Value<'h>) -> Vec<Value<'h>> {
    let may_hold = |ty: TypeId| heap.type_info(ty).has_containers;
    // Asking the type first saves going through a long array of numbers.
    if !value.own_type().is_some_and(|own| heap.type_info(own).parts().into_iter().any(may_hold)) {
        return Vec::new();
    }
    value.children().filter(|child| may_hold(child.ty)).map(|child| child.value).collect()
}

fn is_read_only(value: &Value<'_>) -> bool {
    value.as_container().is_some_and(Container::is_read_only)
}
