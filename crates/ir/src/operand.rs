//! The operands of instructions. Each type says what an instruction does with its words, which is all that most passes
//! need to know. The interpreter's instructions use the simple ones too, with registers in place of words.

use bpvm_bytecode::builtin::MathsFn;
use bpvm_bytecode::{BinaryOp, Comparison, Name, UnaryOp};
use bpvm_object::{ClassId, ClosureShape, FunctionId, IntWidth, PinSet, Selector, TypeId};

use super::RuntimeCall;

/// A word that is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct In(pub u32);

/// A word that is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Out(pub u32);

/// A word that is read and then written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct InOut(pub u32);

/// The first of the three words of a `Vec3`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct In3(pub u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Out3(pub u32);

/// Any number of consecutive words: the first, and how many.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ins(pub u32, pub u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Outs(pub u32, pub u32);

/// The words of a value, and its type. As an operand it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Var {
    pub first: u32,
    pub words: u32,
    pub ty: TypeId,
}

/// A value that is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ResultVar(pub Var);

/// An object that is read. The instruction fails if it is `none` or destroyed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Receiver {
    /// A word in the IR, and a register in executable code.
    pub register: u32,
    /// A method's `self` is not checked: it is never `none`, and may be used after it is destroyed.
    pub is_self: bool,
}

/// The objects that methods are running on when a call is made: the caller's own `self`, and that of each method that is
/// inlined round the call. Those may call the closures of a destroyed object, so the call reads them to keep them at hand.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Running(pub Box<[In]>);

/// Where a value is in the heap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Location {
    pub memory: Memory,
    /// In bytes.
    pub offset: u32,
    /// A `bool` takes one byte. Any other value lies in memory as it does in words.
    pub is_bool: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    /// The global at this address.
    Global(usize),
    /// An object's body.
    Object(Receiver),
    /// What an entry in the fold table of the object's class points at. A store fails if that is a constant.
    Folded { object: Receiver, slot: u32 },
    /// Fails on a bad index. A store also fails on a read-only array.
    Element { array: In, index: In, stride: u32 },
    /// The variable in a cell, which is the first element of an array.
    Cell { cell: In, stride: u32 },
    /// Fails on a missing key. A store also fails on a read-only map.
    Entry { map: In, key: Ins },
    /// What an address word points at.
    Pointee(In),
}

/// What a direct call runs.
#[derive(Clone, PartialEq)]
pub enum CallTarget {
    /// `exact` is the class of `self`, if that is known.
    Known { function: FunctionId, exact: Option<ClassId> },
    /// The method that a walk up from this class finds.
    Inherited { class: ClassId, name: Name },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(pub u32);

/// Where a jump goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Edge {
    pub label: Label,
    /// It ends a turn of a script's loop, so taking it costs a unit of fuel.
    pub costs_fuel: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Update,
}

pub trait Operand {
    /// Visits the words that it names, as [`Dataflow::each_run`](super::Dataflow::each_run) does.
    #[inline]
    fn each_run(&mut self, _: &mut impl FnMut(Access, &mut u32, u32)) {}
}

impl In {
    /// An operand that is left out.
    pub const UNUSED: Self = Self(0);
}

impl Ins {
    pub const NONE: Self = Self(0, 0);
}

impl Outs {
    pub const NONE: Self = Self(0, 0);
}

impl Var {
    /// A value of up to this many words is copied and passed word by word, so that passes can follow each word.
    pub const SMALL_WORDS: u32 = 8;

    pub fn input(self) -> In {
        In(self.first)
    }

    pub fn output(self) -> Out {
        Out(self.first)
    }

    pub fn inputs(self) -> Ins {
        Ins(self.first, self.words)
    }

    pub fn outputs(self) -> Outs {
        Outs(self.first, self.words)
    }

    /// The first word of an optional or an enum, which says what it holds.
    pub fn tag(self) -> Var {
        Var { first: self.first, words: 1, ty: TypeId::INT }
    }

    /// One float of a vector.
    pub fn axis(self, axis: u32) -> Var {
        Var { first: self.first + axis, words: 1, ty: TypeId::FLOAT }
    }
}

impl Location {
    /// Where a value of this type is.
    pub fn of(ty: TypeId, memory: Memory, offset: u32) -> Self {
        Self { memory, offset, is_bool: ty == TypeId::BOOL }
    }
}

impl Label {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// An edge to it that costs no fuel.
    pub fn edge(self) -> Edge {
        Edge { label: self, costs_fuel: false }
    }
}

/// Implements [`Operand`] for types that name words, or with a plain list, for types that name none.
#[macro_export]
macro_rules! operands {
    ($($ty:ty: |$this:ident, $visit:ident| $body:expr;)*) => {
        $(impl Operand for $ty {
            #[inline]
            fn each_run(&mut self, $visit: &mut impl FnMut(Access, &mut u32, u32)) {
                let $this = self;
                $body
            }
        })*
    };
    ($($ty:ty),*) => { $(impl Operand for $ty {})* };
}

operands! {
    In: |this, visit| if *this != In::UNUSED { visit(Access::Read, &mut this.0, 1) };
    Out: |this, visit| visit(Access::Write, &mut this.0, 1);
    InOut: |this, visit| visit(Access::Update, &mut this.0, 1);
    In3: |this, visit| visit(Access::Read, &mut this.0, 3);
    Out3: |this, visit| visit(Access::Write, &mut this.0, 3);
    Ins: |this, visit| if this.1 > 0 { visit(Access::Read, &mut this.0, this.1) };
    Outs: |this, visit| if this.1 > 0 { visit(Access::Write, &mut this.0, this.1) };
    Var: |this, visit| if this.words > 0 { visit(Access::Read, &mut this.first, this.words) };
    Option<ResultVar>: |this, visit| if let Some(ResultVar(var)) = this && var.words > 0 {
        visit(Access::Write, &mut var.first, var.words)
    };
    Option<Out>: |this, visit| if let Some(word) = this { word.each_run(visit) };
    Running: |this, visit| this.0.each_run(visit);
    Receiver: |this, visit| visit(Access::Read, &mut this.register, 1);
    Location: |this, visit| match &mut this.memory {
        Memory::Global(_) => {}
        Memory::Object(object) | Memory::Folded { object, .. } => object.each_run(visit),
        Memory::Element { array, index, .. } => {
            array.each_run(visit);
            index.each_run(visit);
        }
        Memory::Entry { map, key } => {
            map.each_run(visit);
            key.each_run(visit);
        }
        Memory::Cell { cell: word, .. } | Memory::Pointee(word) => word.each_run(visit),
    };
}

operands!(bool, u8, u32, u64, [usize; 2], i64, f64, UnaryOp, BinaryOp, MathsFn, Comparison, IntWidth, Label, Edge);
operands!(ClassId, ClosureShape, PinSet, Selector, TypeId, Option<TypeId>, CallTarget, Box<RuntimeCall>);

impl<T: Operand> Operand for Box<[T]> {
    fn each_run(&mut self, visit: &mut impl FnMut(Access, &mut u32, u32)) {
        for operand in self {
            operand.each_run(visit);
        }
    }
}
