//! Collects one native class from the code that the macros write.
//!
//! # Invariants
//! Each field that is recorded comes from a [`RustField`] of this very type, which vouches for its offset and its type.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

use bpvm_bytecode::{ClassDef, Constant, Param, PropertyDef, PropertyFlags, Signature, Type, hooks};
use bpvm_object::{EncodeField, NativeClass, NativeField, NativeType, SavedField};

use super::defaults::{Maker, PendingDefault, Slot, maker};
use super::members::{Members, Params};
use super::registry::{About, Registry};
use crate::convert::field::RustField;
use crate::{FieldType, FromScript, Native, ToScript};

pub struct ClassBuilder<'r, T> {
    registry: &'r mut Registry,
    def: ClassDef,
    fields: Vec<NativeField>,
    /// Gives the properties their defaults.
    default: Arc<Mutex<T>>,
}

pub struct PropertyOptions {
    pub private: bool,
    pub read_only: bool,
    pub transient: bool,
    pub state: bool,
    pub pin: bool,
    pub getter: Option<&'static str>,
    pub setter: Option<&'static str>,
}

impl<'r, T: Native> ClassBuilder<'r, T> {
    pub fn about(&mut self, about: About) {
        self.def.annotations = about.annotations();
    }

    pub fn property<F: FieldType>(&mut self, about: About, field: RustField<T, F>, options: PropertyOptions) {
        self.fields.push(NativeField::new::<F>(about.name, F::script_type(), field.offset, F::STORAGE));
        let (whole, get) = (self.default.clone(), field.get);
        let default: Maker =
            Box::new(move |target| get(&whole.lock().unwrap_or_else(PoisonError::into_inner)).to_script(target));
        self.declare::<F>(about, Some(default), &options, false);
    }

    pub fn folded<F: FieldType + Send>(&mut self, about: About, default: F, options: PropertyOptions) {
        self.declare::<F>(about, Some(maker(default)), &options, true);
    }

    /// A property that is stored as a script's is.
    pub fn shared<F: FromScript + ToScript>(&mut self, about: About, options: PropertyOptions) {
        self.declare::<F>(about, None, &options, false);
    }

    pub fn event(&mut self, about: About, declare: impl FnOnce(&mut Params<'_>)) {
        let signature = self.registry.signature::<()>(about, declare);
        let plain = event(signature.name(), &signature.params, signature.annotations.clone());
        self.def.properties.push(plain);
    }

    /// A field that is saved, and that scripts cannot see.
    pub fn hidden(&mut self, name: &str, encode: EncodeField, decode: fn(&mut dyn Any, &str) -> Result<(), String>) {
        let fields = self.registry.natives.saved_fields.entry(T::NAME.into()).or_default();
        fields.push(SavedField { name: name.into(), encode, decode });
    }

    pub fn members(&mut self) -> Members<'_> {
        Members { registry: self.registry, owner: Type::Object(self.def.symbol.clone()) }
    }

    fn declare<F: FromScript>(&mut self, about: About, default: Option<Maker>, options: &PropertyOptions, fold: bool) {
        let &PropertyOptions { private, read_only, transient, state, pin, getter, setter } = options;
        let flags = PropertyFlags { private, read_only, transient, state, fold, pin, ..PropertyFlags::default() };
        let (owner, slot) = (self.def.symbol.clone(), Slot::Member(self.def.properties.len()));
        self.registry.defaults.extend(default.map(|make| PendingDefault { owner, slot, make }));
        let (getter, setter) = (getter.map(Into::into), setter.map(Into::into));
        self.def.properties.push(PropertyDef { flags, getter, setter, ..self.registry.field::<F>(about) });
    }

    /// Fills in a class that has its name and its parent.
    pub(super) fn describe(registry: &'r mut Registry, def: ClassDef) -> (ClassDef, NativeClass) {
        let mut class = Self { registry, def, fields: Vec::new(), default: Arc::default() };
        T::describe(&mut class);
        // SAFETY: the fields are `T`'s own, and `FieldType` vouches for their storage.
        let native = unsafe { NativeClass::new(NativeType::of::<T>(), class.fields) };
        (class.def, native)
    }
}

/// The property that holds an event's handlers.
pub(crate) fn event(name: &str, params: &[Param], mut annotations: bpvm_bytecode::Annotations) -> PropertyDef {
    let handler =
        Signature { params: params.iter().map(|param| param.ty.clone()).collect(), result: None, is_async: false };
    let names = Vec::from_iter(params.iter().map(|param| &*param.name)).join(" ");
    annotations.meta.push((hooks::EVENT_PARAMETERS.into(), Constant::String(names.into())));
    let flags = PropertyFlags { event: true, read_only: true, ..PropertyFlags::default() };
    let plain = PropertyDef::new(name, Type::array(Type::Function(Arc::new(handler))), Constant::None);
    PropertyDef { flags, annotations, ..plain }
}
