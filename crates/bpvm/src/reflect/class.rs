//! Descriptions of structs and classes. As in the VM, a class is a struct with functions and a default object.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use bpvm_bytecode::{ClassDef, Function, Origin, written_name};
use bpvm_object::{self as object, ClassId, ClassKey, Heap};

use super::{FunctionInfo, Property};
use crate::{ClassRef, Context, Result, StructValue, Value};

/// Describes a struct, or the layout of a class's instances. Get one from [`Context::structure`].
#[derive(Clone)]
pub struct Struct(pub(super) Arc<object::Struct>);

/// Describes a class. It dereferences to its [`Struct`], which has the name and the properties.
///
/// As a [`Holder`](crate::Holder) it stands for the class default object.
///
/// ```
/// let mut vm = bpvm::Vm::builder().build()?;
/// vm.load_source("orc.bps", "class Orc extends Pawn { @meta(max: 200) var health = 80; }")?;
/// let (orc, class) = (vm.create("Orc")?, vm.class("Orc")?);
/// let names: Vec<_> = class.properties().map(|property| property.name().to_owned()).collect();
/// assert_eq!(names, ["name", "position", "velocity", "health"]);
///
/// let health = class.property("health")?;
/// let max = health.meta(&mut vm, "max")?;
/// health.set(&mut vm, &orc, max)?;
/// assert!(!health.is_identical(&vm, &orc, &class)?);
/// health.reset(&mut vm, &orc)?;
/// assert_eq!(health.get::<i64>(&vm, &orc)?, 80);
/// # Ok::<(), bpvm::Error>(())
/// ```
#[derive(Clone)]
pub struct Class {
    structure: Struct,
    /// `Object` first and this class last.
    lineage: Vec<(ClassKey, Arc<ClassDef>)>,
}

impl Struct {
    /// Its name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Whether it is declared in Rust.
    pub fn is_native(&self) -> bool {
        self.0.symbol.origin == Origin::Native
    }

    /// The bytes in a value or an instance.
    pub fn size(&self) -> usize {
        self.0.size()
    }

    /// For a class, the struct of its parent.
    pub fn super_struct(&self) -> Option<Self> {
        self.0.super_struct.clone().map(Self)
    }

    /// Every property, ancestors' first.
    pub fn properties(&self) -> impl Iterator<Item = Property> + use<> {
        let (chain, origin): (Vec<_>, _) = (self.chain().collect(), self.clone());
        let declared = chain.into_iter().rev().flat_map(|structure| structure.own_properties());
        declared.map(move |property| Property { origin: origin.clone(), ..property })
    }

    /// The properties that it declares itself, in order.
    pub fn own_properties(&self) -> impl Iterator<Item = Property> + use<> {
        self.own_stored().filter(|property| !property.is_event())
    }

    /// Its own properties and events. The VM keeps an event's handlers in a property that a host cannot read.
    pub(crate) fn own_stored(&self) -> impl Iterator<Item = Property> + use<> {
        let owner = self.clone();
        (0..self.0.own_properties().len()).map(move |position| Property {
            owner: owner.clone(),
            position,
            origin: owner.clone(),
        })
    }

    /// Finds the nearest property of a name along the chain.
    pub fn property(&self, name: &str) -> Result<Property> {
        let found = self.properties().filter(|found| found.name() == name).last();
        found.ok_or_else(|| crate::Error::not_found(format_args!("`{}` has no property `{name}`", self.name())))
    }

    /// A value of this struct in which every field has its default. For a class it is an error.
    pub fn default_value(&self, cx: &mut Context) -> Result<StructValue> {
        let ty = crate::value::find_type(cx.heap(), &self.0.symbol, object::Kind::Struct, "struct")?;
        let current = cx.heap().type_info(ty).structure().clone();
        let fields = crate::value::default_fields(cx, current.own_properties())?;
        Ok(StructValue { symbol: current.symbol.clone(), fields })
    }

    /// The names in its `@was`.
    pub fn former_names(&self) -> impl Iterator<Item = &str> {
        self.0.annotations().was.iter().map(|name| &**name)
    }

    /// Its doc comment.
    pub fn doc(&self) -> Option<&str> {
        self.0.annotations().doc.as_deref()
    }

    /// The value of a key in its `@meta`. An array comes as an `[any]`, and a map as an array of its pairs.
    pub fn meta(&self, cx: &mut Context, key: &str) -> Result<Option<Value>> {
        super::meta(cx, self.0.annotations(), key)
    }

    fn chain(&self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self.clone()), Self::super_struct)
    }
}

impl Class {
    /// The class that it extends. Only `Object` has none.
    pub fn super_class(&self) -> Option<Self> {
        let structure = self.structure.super_struct()?;
        Some(Self { structure, lineage: self.lineage[..self.lineage.len() - 1].to_vec() })
    }

    /// Whether it is `abstract`, and so cannot be created.
    pub fn is_abstract(&self) -> bool {
        self.defs().take(1).any(|def| def.is_abstract)
    }

    /// Whether it is `other` or extends it.
    pub fn is_child_of(&self, other: &Self) -> bool {
        self.lineage.iter().any(|(key, _)| *key == other.key())
    }

    /// The names of the interfaces that it or an ancestor implements.
    pub fn interfaces(&self) -> impl Iterator<Item = &str> {
        let mut seen = hashbrown::HashSet::new();
        self.defs()
            .flat_map(|def| &def.interfaces)
            .map(|interface| &*interface.name)
            .filter(move |&name| seen.insert(name))
    }

    /// Every method that can be called on an instance: its own, then those that it inherits and does not override.
    pub fn functions(&self) -> impl Iterator<Item = FunctionInfo> {
        let mut seen = hashbrown::HashSet::new();
        let methods = self.defs().flat_map(written_methods);
        methods.filter(move |method| seen.insert(method.name().clone())).cloned().map(FunctionInfo)
    }

    /// The methods that it declares or overrides itself, in order.
    pub fn own_functions(&self) -> impl Iterator<Item = FunctionInfo> {
        self.defs().take(1).flat_map(written_methods).cloned().map(FunctionInfo)
    }

    /// Finds a method along the chain.
    pub fn function(&self, name: &str) -> Result<FunctionInfo> {
        let found = self.functions().find(|function| function.name() == name);
        found.ok_or_else(|| crate::Error::not_found(format_args!("`{}` has no method `{name}`", self.name())))
    }

    /// If a property holds a component, the name of that component's class, such as `Hero.walk`.
    pub fn component_class(&self, property: &str) -> Option<&str> {
        let mut components = self.defs().flat_map(|def| &def.components);
        components.find(|(name, _)| written_name(name) == property).map(|(_, class)| &*class.name)
    }

    /// The class as a value, which can make instances.
    pub fn to_ref(&self) -> ClassRef {
        ClassRef(self.key(), PhantomData)
    }

    pub(crate) fn of(heap: &Heap, class: ClassId) -> Self {
        let chain = heap.schema().chain(class);
        let mut lineage: Vec<_> = chain.map(|class| (ClassKey::new(heap, class.id), class.def.clone())).collect();
        lineage.reverse();
        Self { structure: Struct(heap.class(class).structure().clone()), lineage }
    }

    fn key(&self) -> ClassKey {
        self.lineage[self.lineage.len() - 1].0
    }

    /// This class, then its ancestors.
    fn defs(&self) -> impl Iterator<Item = &ClassDef> {
        self.lineage.iter().rev().map(|(_, def)| &**def)
    }
}

/// The methods of a class, without those that the compiler has made of its properties' initializers.
fn written_methods(def: &ClassDef) -> impl Iterator<Item = &Arc<Function>> {
    def.methods.iter().filter(|method| !method.name().starts_with('<'))
}

impl Deref for Class {
    type Target = Struct;

    fn deref(&self) -> &Struct {
        &self.structure
    }
}

/// Two descriptions are equal if they are of the same class, even from before and after a reload.
impl PartialEq for Class {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Class {}

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Class({})", self.name())
    }
}

impl fmt::Debug for Struct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Struct({})", self.name())
    }
}
