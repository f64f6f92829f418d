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
//! - `translation` says what each old type is in the new program.
//! - `mapping` and `steps` say, once for each class or struct, which old member each new one continues.
//! - This file says whether one value fits one type.
//! - `members` applies the rule to named places: properties, globals and struct fields.
//! - `containers` applies it to elements, map entries and an event's handlers.
//! - `boxes` takes the structs that an `any` holds through it, once each.
//! - `defaults` says when a value is untouched, and so follows a changed default. `pins` and `holders` say what stops it.
//! - `parking` keeps what one holder has parked, and says which place may claim which value.

#![deny(clippy::wildcard_enum_match_arm)]

mod boxes;
mod containers;
mod defaults;
mod holders;
mod mapping;
mod members;
mod parking;
mod pins;
mod steps;
mod translation;
mod unclaimed;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use boxes::Boxes;
use bpvm_bytecode::{Assignments, HostApi, PropertyDef, Symbol};
use bpvm_object::{
    Container, Fault, FunctionValue, Heap, Kind, Migration, Object, ParkedFields, TypeId, Typing, Value,
};
use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
pub(crate) use holders::Holders;
use indexmap::IndexMap;
pub(crate) use mapping::{Mapping, old_members};
pub(crate) use members::is_other_number;
pub(crate) use parking::Parking;
pub(crate) use pins::{PathChanges, Pins};
use steps::FieldSteps;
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
    /// The fields of each struct, as the installed program declares them.
    installed_fields: OnceCell<HashMap<&'h Symbol, &'h [PropertyDef]>>,
    pub tally: Tally,
    /// What conversions have done and nobody has counted yet. A conversion pushes here, and the caller that knows which
    /// property it was for moves the effects to the tally. One that is given up cuts the list back to its earlier length.
    pub effects: Vec<Effect>,
    pub holders: Holders,
    /// The words of the components that are going to be parked, and of those inside them. They are listed only if every
    /// object is within reach. Otherwise the edit concerns no component, and those that are parked stay so.
    pub parked_components: Option<HashSet<u64>>,
    /// The structs of which some value has a parked field.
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
    boxes: Boxes<'h>,
    /// The containers whose new contents are decided.
    renewed: HashSet<u64>,
    /// The containers that the report leaves out, since they are defaults or have been replaced by a copy.
    unreported: HashSet<u64>,
    /// By old type: the steps for a struct that is in no property.
    struct_steps: HashMap<TypeId, Rc<FieldSteps<'h>>>,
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
            boxes: Boxes::default(),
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
        let goes_on = |own: TypeId| translation.successor(own) == Some(ty);
        let fit = match (value, &heap.type_info(ty).kind) {
            (Value::Function(_), _) if value.is_none() => Fit::Exact(Value::None),
            (Value::Object(_), _) if value.is_none() && !typing.fits(value, ty) => Fit::Exact(Value::None),
            (Value::Function(function), _) => Fit::exact_or_unfit(self.rebind(*function)?),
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
            (&Value::Variant(own, position), _) if goes_on(own) => {
                Fit::exact_or_unfit(translation.variant(own, position).map(|position| Value::Variant(ty, position)))
            }
            (Value::Struct(fields), _) if goes_on(fields.ty()) => recurse(|| self.fit_struct(fields, ty))?,
            (Value::Array(_), Kind::Array(_)) | (Value::Map(_), Kind::Map(..)) if !typing.fits(value, ty) => {
                return Ok(Fit::exact_or_unfit(self.copy(value, ty)?));
            }
            // A late `@was` can give a copy's original the very type of the copy.
            _ if value.has_parked_items() => {
                let original = self.unchanged_original(value, |original| typing.fits(&original.container, ty));
                Fit::Exact(original.unwrap_or_else(|| value.clone()))
            }
            (Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_), _)
            | (Value::Variant(..) | Value::Struct(_) | Value::Object(_) | Value::Array(_) | Value::Map(_), _) => {
                Fit::Exact(value.clone())
            }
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
        Ok(self.uncounted(|this| this.fit(parked, TypeId::ANY))?.exact().unwrap_or_else(|| parked.clone()))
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
            Some(parked) => parked.contains(&object.word()),
            None => object.is_parked_component(),
        }
    }

    fn start_value(&self, ty: TypeId) -> Result<Value<'h>, Fault> {
        match self.translation.start_of_struct(self.typing, ty)? {
            Some(fields) => self.heap.deep_copy(fields),
            None => self.heap.blank(ty),
        }
    }

    /// In an `any`, a value has to fit only the successor of its own type.
    fn fit_any(&mut self, value: &Value<'h>) -> Result<Fit<'h>, Fault> {
        let Some(own) = value.own_type() else { return Ok(Fit::Exact(value.clone())) };
        let own = self.regained_type(value).unwrap_or(own);
        let Some(ty) = self.translation.successor(own) else { return Ok(Fit::Unfit) };
        if let Value::Struct(fields) = value
            && !self.heap.type_info(own).references.is_empty()
        {
            return self.fit_box(fields, ty);
        }
        self.fit(value, ty)
    }

    fn rebind(&mut self, old: FunctionValue<'h>) -> Result<Option<Value<'h>>, Fault> {
        let Some((selector, ty)) = self.translation.function(self.typing, old) else { return Ok(None) };
        let is_same = (selector, ty) == (old.selector(), old.ty());
        let new = if is_same { old } else { self.migration.function(ty, old.receiver(), old.origin(), selector)? };
        Ok(Some(Value::Function(new)))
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
