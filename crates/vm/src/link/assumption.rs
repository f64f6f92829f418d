//! What linked code takes for granted about the program.
//!
//! Linking `enemy.hp -= damage()` looks up where `Enemy` keeps `hp`, which function `damage` is, and that function's body,
//! in order to inline it. Each of those lookups is an [`Assumption`]. What it found is its [`Answer`], which the
//! [cache](super::cache) keeps. After an edit the same lookup is made again, and if the answer is another, the code goes.
//!
//! So nothing has to work out which kinds of edit can break which kinds of assumption.

use std::sync::Arc;

use bpvm_bytecode::{Bytecode, Capture, ClosureDef, ConstDef, Name, Signature, Symbol, Type};
use bpvm_object::{ClassId, Fold, FunctionId, Heap, Property, Storage, TypeId};

use crate::op::Address;

/// A lookup whose result is built into linked code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Assumption {
    /// The bytecode of a function that was linked or inlined.
    Body(FunctionId),
    /// What a closure captures, and whether it uses `self`.
    Closure(FunctionId),
    /// The function that a name leads to. An id stands for one signature, so this covers that too.
    Function(Symbol),
    Method(ClassId, Name),
    StructMethod(TypeId, Name),
    /// The signature of a method of an interface.
    InterfaceMethod(Symbol, Name),
    /// Whether any descendant of a class overrides a method.
    Overridden(ClassId, Name),
    /// The id of a type. A struct or enum gets a new id when its layout changes, so this covers its fields' offsets. A
    /// class has the same address for as long as it exists, so it covers that too.
    Type(Type),
    /// What `new` has to do for a class.
    Instances(ClassId),
    /// The properties that `new` computes for a class.
    Initializers(ClassId),
    /// Whether a class or any descendant of it has components or initializers.
    AssemblyInFamily(ClassId),
    Property(ClassId, Name),
    /// The value that a class has for a `@fold` property.
    FoldedValue(ClassId, Name),
    /// Whether any descendant of a class unfolds one of its constants, or gives it another value.
    FoldVaries(ClassId, Name),
    Global(Name),
    /// The value of a `const`.
    Constant(Symbol),
    /// That the function values in the constants that the code has built stay as they are. No lookup shows otherwise, so a
    /// reload that converts them [says so](crate::Machine::drop_code_with_function_constants).
    FunctionConstants,
}

/// What a lookup has found.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// The program has nothing of that name.
    Missing,
    Flag(bool),
    /// A native has no bytecode.
    Body(Option<Arc<Bytecode>>),
    Closure(Arc<ClosureDef>),
    Function(FunctionId),
    Signature(Signature),
    Type(TypeId),
    Instances(Instances),
    /// Each property, and its method.
    Initializers(Vec<(Name, Name)>),
    Property(PropertyLayout),
    /// A value as it lies in memory. A string, array or map is its address, so one that was built again differs.
    Bytes(Box<[u8]>),
    Global(Global),
    Constant(Arc<ConstDef>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instances {
    /// If they are made by copying bytes, how many.
    pub plain_bytes: Option<u32>,
    pub join_the_world: bool,
    /// They have components, which the runtime makes. It then runs the initializers too.
    pub need_assembly: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PropertyLayout {
    pub ty: TypeId,
    /// From the start of an instance. A constant of the class has none.
    pub offset: Option<usize>,
    pub storage: Storage,
    pub fold: Option<Fold>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Global {
    pub ty: TypeId,
    pub address: usize,
}

impl Assumption {
    /// Makes the lookup in the installed program, which may lack anything that it names.
    pub fn answer(&self, heap: &Heap) -> Answer {
        self.find(heap).unwrap_or(Answer::Missing)
    }

    fn find(&self, heap: &Heap) -> Option<Answer> {
        let schema = heap.schema();
        let family = |class: &ClassId| Some(schema.family(schema.get_class(*class)?.id));
        Some(match self {
            Self::Body(function) => Answer::Body(schema.get_function(*function)?.code.clone()),
            Self::Closure(function) => Answer::Closure(schema.get_function(*function)?.closure.clone()?),
            Self::Function(symbol) => Answer::Function(schema.find_function(symbol)?),
            Self::Method(class, name) => Answer::Function(schema.find_method(schema.get_class(*class)?.id, name)?),
            Self::StructMethod(ty, name) => Answer::Function(schema.find_struct_method(*ty, name)?),
            Self::InterfaceMethod(interface, name) => {
                let def = schema.program().interfaces.iter().find(|def| def.symbol == *interface)?;
                Answer::Signature(def.methods.iter().find(|method| method.name() == name)?.signature())
            }
            Self::Overridden(class, name) => {
                Answer::Flag(family(class)?.skip(1).any(|descendant| descendant.own_function(name).is_some()))
            }
            Self::Type(ty) => Answer::Type(heap.typing().find_type(ty)?),
            Self::Instances(class) => {
                let class = schema.get_class(*class)?;
                Answer::Instances(Instances {
                    plain_bytes: class.has_plain_instances().then(|| class.structure().size() as u32),
                    join_the_world: crate::World::admits(schema, class.id),
                    need_assembly: !class.components.is_empty(),
                })
            }
            Self::Initializers(class) => {
                let initializers = schema.get_class(*class)?.initializers().iter();
                Answer::Initializers(initializers.map(|own| (own.property.clone(), own.method.clone())).collect())
            }
            Self::AssemblyInFamily(class) => Answer::Flag(
                family(class)?.any(|class| !class.components.is_empty() || !class.initializers().is_empty()),
            ),
            Self::Property(class, name) => {
                let property @ &Property { ty, offset, storage, fold, .. } =
                    schema.get_class(*class)?.structure().find_property(name)?;
                let offset = (!property.is_constant()).then_some(offset);
                Answer::Property(PropertyLayout { ty, offset, storage, fold })
            }
            Self::FoldedValue(class, name) => {
                let class = schema.get_class(*class)?;
                Answer::Bytes(class.folds().constant_bytes(class.structure().find_property(name)?)?)
            }
            Self::FoldVaries(class, name) => Answer::Flag(family(class)?.skip(1).any(|descendant| {
                descendant.def.unfolded.iter().any(|(other, _)| other == name)
                    || descendant.def.defaults.iter().any(|line| line.path[0] == *name)
            })),
            Self::Global(name) => {
                let globals = heap.globals().block().ok()?;
                let global = globals.structure().own_property(name)?;
                let address = Address::of(globals.address().as_ptr()).word() + global.offset;
                Answer::Global(Global { ty: global.ty, address })
            }
            Self::Constant(symbol) => Answer::Constant(schema.find_constant(symbol)?.clone()),
            Self::FunctionConstants => Answer::Flag(true),
        })
    }
}

impl Answer {
    /// Whether code that was linked for one is right for the other. It holds no span, so spans may differ.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Body(Some(own)), Self::Body(Some(other))) => own.is_same_apart_from_spans(other),
            (Self::Closure(own), Self::Closure(other)) => {
                let shape = |capture: &Capture| (capture.name.clone(), capture.ty.clone(), capture.is_cell);
                own.uses_self == other.uses_self && own.captures.iter().map(shape).eq(other.captures.iter().map(shape))
            }
            (Self::Constant(own), Self::Constant(other)) => own.ty == other.ty && own.value == other.value,
            _ => self == other,
        }
    }
}
