//! Structs, enums and classes that are put together at run time.

use std::sync::Arc;

use bpvm_bytecode::{
    self as bytecode, Annotations, ClassDef, Constant, EnumDef, Param, PropertyDef, StructDef, Symbol, VariantDef,
};
use bpvm_object::NativeClass;

use crate::convert::{Built, Target};
use crate::native::class::event;
use crate::native::defaults::{PendingDefault, Slot};
use crate::native::registry::Registry;
use crate::native::rules::check_names;
use crate::{Handle, Result, ToScript, Type};

/// A struct.
#[derive(Clone)]
#[must_use]
pub struct Struct {
    name: String,
    annotations: Annotations,
    fields: Vec<Field>,
}

/// An enum, with or without data.
#[derive(Clone)]
#[must_use]
pub struct Enum {
    name: String,
    annotations: Annotations,
    variants: Vec<Variant>,
}

/// A variant of an [`Enum`].
#[derive(Clone)]
#[must_use]
pub struct Variant {
    name: String,
    annotations: Annotations,
    fields: Vec<Field>,
}

/// A class with no Rust struct. Its properties are stored as a script's are, and [`Function`](super::Function)s are its methods.
#[derive(Clone)]
#[must_use]
pub struct Class {
    name: String,
    annotations: Annotations,
    parent: Type,
    properties: Vec<Field>,
    events: Vec<(String, Vec<Field>)>,
}

/// A field of a struct or a variant, a property of a class, or a parameter of an event.
#[derive(Clone)]
#[must_use]
pub struct Field {
    def: PropertyDef,
    ty: Type,
    default: Option<Arc<SharedMaker>>,
}

type SharedMaker = dyn for<'h> Fn(Target<'h>) -> Result<Built<'h>> + Send + Sync;

macro_rules! documented {
    ($($name:ident: $($path:ident).+;)*) => {$(
        impl $name {
            /// Sets its doc comment.
            pub fn doc(mut self, text: &str) -> Self {
                self.$($path).+.doc = (!text.is_empty()).then(|| text.into());
                self
            }
        }
    )*};
}

documented! {
    Struct: annotations;
    Enum: annotations;
    Variant: annotations;
    Class: annotations;
    Field: def.annotations;
}

impl Struct {
    /// One with no fields yet.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), annotations: Annotations::default(), fields: Vec::new() }
    }

    /// Adds a field.
    pub fn field(mut self, field: Field) -> Self {
        self.fields.push(field);
        self
    }

    fn register(&self, registry: &mut Registry) {
        let (symbol, fields) = (Symbol::native(&*self.name), definitions(&self.fields));
        // Two conversions may each describe it.
        if !registry.natives.api.structs.iter().any(|def| def.symbol == symbol && are_alike(&def.fields, &fields)) {
            let def = StructDef {
                symbol: symbol.clone(),
                fields,
                methods: Vec::new(),
                annotations: self.annotations.clone(),
            };
            registry.natives.api.structs.push(Arc::new(def));
            register_members(registry, &symbol, &self.fields);
        }
    }
}

impl Enum {
    /// One with no variants yet.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), annotations: Annotations::default(), variants: Vec::new() }
    }

    /// Adds a variant. The first is the enum's start value.
    pub fn variant(mut self, variant: Variant) -> Self {
        self.variants.push(variant);
        self
    }

    fn register(&self, registry: &mut Registry) {
        let variant = |it: &Variant| VariantDef {
            name: it.name.as_str().into(),
            fields: definitions(&it.fields),
            annotations: it.annotations.clone(),
        };
        let (symbol, variants) = (Symbol::native(&*self.name), Vec::from_iter(self.variants.iter().map(variant)));
        let is_it = |def: &Arc<EnumDef>| {
            let is_alike = |(a, b): (&VariantDef, &VariantDef)| a.name == b.name && are_alike(&a.fields, &b.fields);
            def.symbol == symbol
                && def.variants.len() == variants.len()
                && def.variants.iter().zip(&variants).all(is_alike)
        };
        if !registry.natives.api.enums.iter().any(is_it) {
            let def = EnumDef { symbol: symbol.clone(), variants, annotations: self.annotations.clone() };
            registry.natives.api.enums.push(Arc::new(def));
            register_members(registry, &symbol, self.variants.iter().flat_map(|variant| &variant.fields));
        }
    }
}

impl Variant {
    /// One with no fields yet.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), annotations: Annotations::default(), fields: Vec::new() }
    }

    /// Adds a field.
    pub fn field(mut self, field: Field) -> Self {
        self.fields.push(field);
        self
    }
}

impl Class {
    /// One that extends `Object`, and has no members yet.
    pub fn new(name: &str) -> Self {
        let (annotations, properties, events) = Default::default();
        Self { name: name.into(), annotations, parent: Type::of::<Handle>(), properties, events }
    }

    /// Sets its parent: another such class, or `Type::of::<Handle<T>>()` for one that is derived.
    pub fn extends(self, parent: Type) -> Self {
        Self { parent, ..self }
    }

    /// Adds a property.
    pub fn property(mut self, property: Field) -> Self {
        self.properties.push(property);
        self
    }

    /// Adds an event.
    pub fn event(mut self, name: &str, parameters: impl IntoIterator<Item = Field>) -> Self {
        self.events.push((name.into(), parameters.into_iter().collect()));
        self
    }

    fn register(self: &Arc<Self>, registry: &mut Registry) {
        if registry.defined_classes.iter().any(|known| Arc::ptr_eq(known, self)) {
            return;
        }
        registry.defined_classes.push(self.clone());
        let (class, number) = (self.clone(), registry.defined_classes.len());
        self.parent.register(registry);
        registry.undescribed.push_back(Box::new(move |registry| class.describe(registry, number)));
    }

    fn describe(&self, registry: &mut Registry, number: usize) {
        let bytecode::Type::Object(parent) = &self.parent.ty else {
            return registry.problems.push(format!("`{}` extends `{}`, which is not a class", self.name, self.parent));
        };
        let mut def = ClassDef::new(Symbol::native(&*self.name), Some(parent.clone()));
        (def.annotations, def.properties) = (self.annotations.clone(), definitions(&self.properties));
        register_members(registry, &def.symbol, &self.properties);
        for (name, parameters) in &self.events {
            let names = parameters.iter().map(|it| &*it.def.name);
            check_names(&format!("{}.{name}.", self.name), [], names, &mut registry.problems);
            let param = |it: &Field| Param { name: it.def.name.clone(), ty: it.def.ty.clone(), default: None };
            let docs =
                parameters.iter().map(|it| (&*it.def.name, it.def.annotations.doc.as_deref().unwrap_or_default()));
            let annotations =
                Annotations { doc: super::functions::with_parameters("", docs), ..Annotations::default() };
            def.properties.push(event(name, &Vec::from_iter(parameters.iter().map(param)), annotations));
            parameters.iter().for_each(|parameter| parameter.ty.register(registry));
        }
        registry.add_class(def, NativeClass::without_fields::<()>(number));
    }
}

impl Field {
    /// One whose default is its type's start value.
    pub fn new(name: &str, ty: Type) -> Self {
        Self { def: PropertyDef::new(name, ty.ty.clone(), Constant::None), ty, default: None }
    }

    /// Sets its default.
    pub fn default(self, value: impl ToScript + Send + Sync + 'static) -> Self {
        Self { default: Some(Arc::new(move |target| value.to_script(target))), ..self }
    }

    /// Keeps scripts from assigning it.
    pub fn read_only(mut self) -> Self {
        self.def.flags.read_only = true;
        self
    }

    /// Leaves it out of saves, like `@transient`.
    pub fn transient(mut self) -> Self {
        self.def.flags.transient = true;
        self
    }
}

impl From<Struct> for Type {
    fn from(definition: Struct) -> Self {
        Type::struct_named(&definition.name).declared_by(move |registry| definition.register(registry))
    }
}

impl From<Enum> for Type {
    fn from(definition: Enum) -> Self {
        Type::enum_named(&definition.name).declared_by(move |registry| definition.register(registry))
    }
}

impl From<Class> for Type {
    fn from(definition: Class) -> Self {
        let definition = Arc::new(definition);
        Type::class_named(&definition.name).declared_by(move |registry| definition.register(registry))
    }
}

fn definitions(fields: &[Field]) -> Vec<PropertyDef> {
    fields.iter().map(|field| field.def.clone()).collect()
}

fn are_alike(a: &[PropertyDef], b: &[PropertyDef]) -> bool {
    a.iter().map(|it| (&it.name, &it.ty)).eq(b.iter().map(|it| (&it.name, &it.ty)))
}

/// Adds the types and the defaults of a declaration's fields.
fn register_members<'a>(registry: &mut Registry, owner: &Symbol, fields: impl IntoIterator<Item = &'a Field>) {
    for (position, field) in fields.into_iter().enumerate() {
        field.ty.register(registry);
        if let Some(make) = field.default.clone() {
            let (owner, slot) = (owner.clone(), Slot::Member(position));
            registry.defaults.push(PendingDefault { owner, slot, make: Box::new(move |target| make(target)) });
        }
    }
}
