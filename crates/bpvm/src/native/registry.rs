//! Gathers a host's declarations. Registering one registers every type that it mentions.
//!
//! Classes may mention each other in circles, so one is only queued when it is met, behind its parent, and described
//! later. A broken rule is noted and gathering goes on, so that one build reports them all.

use std::any::TypeId;
use std::collections::VecDeque;
use std::sync::Arc;

use bpvm_bytecode::{
    Annotations, ClassDef, Constant, EnumDef, Function, Layout, LayoutBuilder, Name, Param, PropertyDef, StructDef,
    Symbol, VariantDef,
};
use bpvm_object::Natives;
use bpvm_vm::NativeFunctions;
use hashbrown::HashSet;

use super::call::adapt;
use super::class::ClassBuilder;
use crate::{
    Actor, Error, ErrorKind, FieldType, FromScript, Native, NativeFunction, NativeResult, Object, Result, ScriptType,
};

#[derive(Default)]
pub struct Registry {
    pub(super) natives: Natives,
    pub(super) code: NativeFunctions,
    pub(super) problems: Vec<String>,
    seen: HashSet<TypeId>,
    undescribed: VecDeque<fn(&mut Registry)>,
}

/// A declaration's name, and what its attributes say of it.
pub struct About<'a> {
    pub name: &'a str,
    /// One for each `///` line.
    pub doc: &'a [&'a str],
    pub meta: Vec<(&'a str, Constant)>,
}

/// The parameters of a function that is being declared.
pub struct Params<'r> {
    registry: &'r mut Registry,
    params: Vec<Param>,
}

/// The fields of a struct that is being declared.
pub struct Fields<'r> {
    registry: &'r mut Registry,
    fields: Vec<PropertyDef>,
}

impl Registry {
    pub fn structure<T: 'static>(&mut self, about: About, declare: impl FnOnce(&mut Fields<'_>)) {
        if self.seen.insert(TypeId::of::<T>()) {
            let mut declared = Fields { registry: self, fields: Vec::new() };
            declare(&mut declared);
            let (symbol, fields, annotations) = (Symbol::native(about.name), declared.fields, about.annotations());
            self.natives.api.structs.push(Arc::new(StructDef { symbol, fields, methods: Vec::new(), annotations }));
        }
    }

    pub fn enumeration<T: 'static>(&mut self, about: About, variants: Vec<About>) {
        if self.seen.insert(TypeId::of::<T>()) {
            let variant = |about: About| VariantDef {
                name: about.name.into(),
                fields: Vec::new(),
                annotations: about.annotations(),
            };
            let (symbol, variants) = (Symbol::native(about.name), variants.into_iter().map(variant).collect());
            self.natives.api.enums.push(Arc::new(EnumDef { symbol, variants, annotations: about.annotations() }));
        }
    }

    pub(crate) fn class<T: Native>(&mut self) {
        if TypeId::of::<T>() != TypeId::of::<Object>() && self.seen.insert(TypeId::of::<T>()) {
            self.class::<T::Parent>();
            self.undescribed.push_back(Self::describe::<T>);
        }
    }

    pub(crate) fn function<Marker, F: NativeFunction<Marker>>(&mut self, name: &str, function: F) {
        let def = self.signature::<F::Output>(About { name, doc: &[], meta: Vec::new() }, F::declare);
        self.code.insert(None, def.name().clone(), adapt::<false, _>(move |call| function.call(call)));
        self.natives.api.functions.push(Arc::new(def));
    }

    pub(crate) fn finish(mut self) -> Result<(Natives, NativeFunctions)> {
        while let Some(describe) = self.undescribed.pop_front() {
            describe(&mut self);
        }
        self.check_declarations();
        if !self.problems.is_empty() {
            return Err(Error::of_kind(ErrorKind::Definition, self.problems.join("; ")));
        }
        Ok((self.natives, self.code))
    }

    pub(super) fn signature<R: NativeResult>(
        &mut self,
        about: About,
        declare: impl FnOnce(&mut Params<'_>),
    ) -> Function {
        R::Value::register(self);
        let mut declared = Params { registry: self, params: Vec::new() };
        declare(&mut declared);
        let bare = Function::native(about.name, None, &[], R::Value::result_type());
        Function { params: declared.params, annotations: about.annotations(), ..bare }
    }

    pub(super) fn find_class(&self, symbol: &Symbol) -> Option<&ClassDef> {
        self.natives.api.classes.iter().map(|class| &**class).find(|class| class.symbol == *symbol)
    }

    fn describe<T: Native>(&mut self) {
        let parent = Symbol::native(T::Parent::NAME);
        let Some(start) = self.find_class(&parent).map(|parent| parent.native_size) else {
            return self.problems.push(format!("`{}` is its own ancestor", T::NAME));
        };
        let mut instance = LayoutBuilder::after(start);
        instance.append_native(Layout::of::<T>());
        let skeleton = ClassDef {
            is_world_root: TypeId::of::<T>() == TypeId::of::<Actor>(),
            native_size: instance.end(),
            ..ClassDef::new(Symbol::native(T::NAME), Some(parent))
        };
        let (def, class) = ClassBuilder::<T>::describe(self, skeleton);
        self.natives.classes.insert(Name::from(T::NAME), class);
        self.natives.api.classes.push(Arc::new(def));
    }
}

impl About<'_> {
    pub(super) fn annotations(&self) -> Annotations {
        let lines: Vec<_> = self.doc.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
        Annotations {
            doc: (!lines.is_empty()).then(|| lines.join("\n").into()),
            meta: self.meta.iter().map(|(key, value)| (Name::from(*key), value.clone())).collect(),
            ..Annotations::default()
        }
    }
}

impl Params<'_> {
    pub fn add<T: FromScript>(&mut self, name: &str) {
        T::register(self.registry);
        // Arguments go by position, so a name that is a keyword in scripts can simply change.
        let name = if bpvm_grammar::lexer::is_name(name) { name.into() } else { format!("{name}_").into() };
        self.params.push(Param { name, ty: T::script_type(), default: None });
    }
}

impl Fields<'_> {
    pub fn add<T: FieldType>(&mut self, about: About, default: &T) {
        T::register(self.registry);
        let plain = PropertyDef::new(about.name, T::script_type(), default.constant());
        self.fields.push(PropertyDef { annotations: about.annotations(), ..plain });
    }
}
