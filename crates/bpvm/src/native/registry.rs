//! Gathers a host's declarations. Registering one registers every type that it mentions.
//!
//! Classes may mention each other in circles, so one is only queued when it is met, behind its parent, and described
//! later. A broken rule is noted and gathering goes on, so that one build reports them all.

use std::any::{TypeId, type_name};
use std::collections::VecDeque;
use std::sync::Arc;

use bpvm_bytecode::{
    Annotations, ClassDef, Constant, EnumDef, HostApi, Name, PropertyDef, StructDef, Symbol, VariantDef,
};
use bpvm_object::{NativeClass, Natives, OpaquePart, OpaqueType};
use bpvm_vm::NativeFunctions;
use hashbrown::{HashMap, HashSet};

use super::class::ClassBuilder;
use super::defaults::{Maker, PendingDefault, Slot};
use super::members::PendingMethod;
use crate::convert::opaque::OpaqueCodec;
use crate::convert::space::library_fields;
use crate::{Actor, Error, ErrorKind, Native, Object, Result, ScriptType, ToScript};

#[derive(Default)]
pub struct Registry {
    pub(crate) natives: Natives,
    pub(crate) code: NativeFunctions,
    pub(crate) problems: Vec<String>,
    pub(crate) defaults: Vec<PendingDefault>,
    pub(super) methods: Vec<PendingMethod>,
    /// Each with its class.
    pub(crate) accessors: Vec<(Symbol, PropertyDef)>,
    pub(crate) undescribed: VecDeque<Describe>,
    /// The classes that are defined at run time, which may be mentioned any number of times.
    pub(crate) defined_classes: Vec<Arc<crate::define::Class>>,
    /// Declarations that take the place of all others.
    pub(crate) stand_in: Option<HostApi>,
    codecs: OpaqueCodecs,
    seen: HashSet<TypeId>,
}

type Describe = Box<dyn FnOnce(&mut Registry) + Send>;

/// By the name of each opaque type that can be saved.
pub(crate) type OpaqueCodecs = HashMap<Name, OpaqueCodec>;

/// A declaration's name, and what its attributes say of it.
pub struct About<'a> {
    pub name: &'a str,
    /// One for each `///` line.
    pub doc: &'a [&'a str],
    pub meta: Vec<(&'a str, Constant)>,
}

impl Registry {
    /// Whether a Rust type is met for the first time, and so has to be declared.
    pub fn is_first_sight<T: 'static>(&mut self) -> bool {
        self.seen.insert(TypeId::of::<T>())
    }

    pub fn field<T: ScriptType>(&mut self, about: About) -> PropertyDef {
        T::register(self);
        PropertyDef {
            annotations: about.annotations(),
            ..PropertyDef::new(about.name, T::script_type(), Constant::None)
        }
    }

    pub fn structure<T: Default + ToScript>(&mut self, about: About, fields: Vec<PropertyDef>) {
        let (symbol, annotations) = (Symbol::native(about.name), about.annotations());
        let make: Maker = Box::new(|target| T::default().to_script(target));
        self.defaults.push(PendingDefault { owner: symbol.clone(), slot: Slot::Whole, make });
        self.natives.api.structs.push(Arc::new(StructDef { symbol, fields, methods: Vec::new(), annotations }));
    }

    pub fn enumeration(&mut self, about: About, variants: Vec<(About, Vec<PropertyDef>)>) {
        let variant = |(about, fields): (About, _)| VariantDef {
            name: about.name.into(),
            fields,
            annotations: about.annotations(),
        };
        let (symbol, variants) = (Symbol::native(about.name), variants.into_iter().map(variant).collect());
        self.natives.api.enums.push(Arc::new(EnumDef { symbol, variants, annotations: about.annotations() }));
    }

    pub fn opaque<T: 'static>(&mut self, about: About, codec: Option<OpaqueCodec>) {
        let plain = ClassDef::new(Symbol::native(about.name), Some(Symbol::object()));
        let mut class = NativeClass::without_fields::<OpaquePart>(0);
        class.encode_opaque = codec.map(|codec| codec.encode);
        let opaque = OpaqueType { class: about.name.into(), id: TypeId::of::<T>(), rust_name: type_name::<T>() };
        self.natives.opaque_types.push(opaque);
        self.codecs.extend(codec.map(|codec| (about.name.into(), codec)));
        self.add_class(ClassDef { is_opaque: true, annotations: about.annotations(), ..plain }, class);
    }

    /// Declares a struct of the prelude, once those that it holds have been.
    pub(crate) fn library_struct(&mut self, name: &str) {
        let (api, symbol) = (&mut self.natives.api, Symbol::native(name));
        if !api.library_structs.contains(&symbol) {
            let field = |(name, ty, default): (&str, _, Option<_>)| {
                PropertyDef::new(name, ty, default.unwrap_or(Constant::None))
            };
            let (fields, (methods, annotations)) =
                (library_fields(name).into_iter().map(field).collect(), Default::default());
            api.library_structs.push(symbol.clone());
            api.structs.push(Arc::new(StructDef { symbol, fields, methods, annotations }));
        }
    }

    pub(crate) fn class<T: Native>(&mut self) {
        if TypeId::of::<T>() != TypeId::of::<Object>() && self.is_first_sight::<T>() {
            self.class::<T::Parent>();
            self.undescribed.push_back(Box::new(Self::describe::<T>));
        }
    }

    pub(crate) fn add_class(&mut self, def: ClassDef, class: NativeClass) {
        if def.parent.as_ref().and_then(|parent| self.find_class(parent)).is_none() {
            return self
                .problems
                .push(format!("`{}` is its own ancestor, or its parent is not declared before it", def.symbol));
        }
        self.natives.classes.insert(def.symbol.name.clone(), class);
        self.natives.api.classes.push(Arc::new(def));
    }

    pub(crate) fn finish(mut self) -> Result<(Natives, NativeFunctions, OpaqueCodecs)> {
        while let Some(describe) = self.undescribed.pop_front() {
            describe(&mut self);
        }
        match self.stand_in.take() {
            Some(api) => self.stand_in_for(api),
            None => self.complete_declarations()?,
        }
        Ok((self.natives, self.code, self.codecs))
    }

    fn complete_declarations(&mut self) -> Result<()> {
        self.attach_members();
        self.check_declarations();
        if self.problems.is_empty() {
            let settled = self.settle_defaults();
            self.problems.extend(settled.err().map(|error| error.message().into()));
        }
        if !self.problems.is_empty() {
            return Err(Error::of_kind(ErrorKind::Definition, self.problems.join("; ")));
        }
        Ok(())
    }

    pub(super) fn find_class(&self, symbol: &Symbol) -> Option<&ClassDef> {
        self.natives.api.classes.iter().map(|class| &**class).find(|class| class.symbol == *symbol)
    }

    fn describe<T: Native>(&mut self) {
        let skeleton = ClassDef {
            is_world_root: TypeId::of::<T>() == TypeId::of::<Actor>(),
            ..ClassDef::new(Symbol::native(T::NAME), Some(Symbol::native(T::Parent::NAME)))
        };
        let (def, class) = ClassBuilder::<T>::describe(self, skeleton);
        self.add_class(def, class);
    }
}

impl About<'_> {
    pub(crate) fn annotations(&self) -> Annotations {
        let lines: Vec<_> = self.doc.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
        Annotations {
            doc: (!lines.is_empty()).then(|| lines.join("\n").into()),
            meta: self.meta.iter().map(|(key, value)| (Name::from(*key), value.clone())).collect(),
            ..Annotations::default()
        }
    }
}
