//! Collects one native class from the code that the macros write.
//!
//! # Invariants
//! Each field that is recorded comes from a [`RustField`] of this very type, which vouches for its offset and its type.

use std::sync::Arc;

use bpvm_bytecode::{ClassDef, Constant, Function, PropertyDef, PropertyFlags, Receiver, SymbolKind, Type};
use bpvm_object::{NativeClass, NativeField, NativeType};

use super::call::{Call, adapt};
use super::registry::{About, Params, Registry};
use crate::convert::field::RustField;
use crate::{FieldType, Native, NativeResult, Result};

pub struct ClassBuilder<'r, T> {
    registry: &'r mut Registry,
    def: ClassDef,
    fields: Vec<NativeField>,
    /// Gives the properties their defaults.
    default: T,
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MethodKind {
    Final,
    Overridable,
    Override,
}

/// Stands in for the function that `#[methods]` writes, in a class without one.
pub trait NoMethods: Sized {
    fn __bpvm_methods(_: &mut ClassBuilder<'_, Self>) {}
}

impl<T> NoMethods for T {}

impl<'r, T: Native> ClassBuilder<'r, T> {
    pub fn about(&mut self, about: About) {
        self.def.annotations = about.annotations();
    }

    pub fn property<F: FieldType>(&mut self, about: About, field: RustField<T, F>, options: PropertyOptions) {
        self.fields.push(NativeField::new::<F>(about.name, F::script_type(), field.offset, F::STORAGE));
        self.declare::<F>(&about, (field.get)(&self.default).constant(), &options, false);
    }

    pub fn folded<F: FieldType>(&mut self, about: About, default: F, options: PropertyOptions) {
        self.declare::<F>(&about, default.constant(), &options, true);
    }

    pub fn method<R: NativeResult>(
        &mut self,
        about: About,
        kind: MethodKind,
        declare: impl FnOnce(&mut Params<'_>),
        body: impl Fn(&mut Call<'_, '_>) -> Result<R> + Send + Sync + 'static,
    ) {
        let method = Function {
            symbol: self.def.symbol.child(SymbolKind::Declared, about.name),
            receiver: Some(Receiver { ty: Type::Object(self.def.symbol.clone()), mutable: false }),
            is_overridable: kind != MethodKind::Final,
            ..self.registry.signature::<R>(about, declare)
        };
        self.registry.check_override(&self.def, &method, kind == MethodKind::Override);
        self.registry.code.insert(Some(T::NAME.into()), method.name().clone(), adapt::<true, R>(body));
        self.def.methods.push(Arc::new(method));
    }

    fn declare<F: FieldType>(&mut self, about: &About, default: Constant, options: &PropertyOptions, fold: bool) {
        let &PropertyOptions { private, read_only, transient, state, pin, getter, setter } = options;
        let flags = PropertyFlags { private, read_only, transient, state, fold, pin, ..PropertyFlags::default() };
        F::register(self.registry);
        let plain = PropertyDef::new(about.name, F::script_type(), default);
        let (getter, setter) = (getter.map(Into::into), setter.map(Into::into));
        self.def.properties.push(PropertyDef { flags, getter, setter, annotations: about.annotations(), ..plain });
    }

    /// Fills in a class that has its name and its parent.
    pub(super) fn describe(registry: &'r mut Registry, def: ClassDef) -> (ClassDef, NativeClass) {
        let mut class = Self { registry, def, fields: Vec::new(), default: T::default() };
        T::describe(&mut class);
        // SAFETY: the fields are `T`'s own, and `FieldType` vouches for their storage.
        (class.def, unsafe { NativeClass::new(NativeType::of::<T>(), class.fields) })
    }
}
