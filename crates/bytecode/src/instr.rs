//! The instruction set, written once: the enum, the disassembler and the reference page all come from this table.
//!
//! Bytecode is a description for the linker and is never executed as it stands, so it is built to be read, not to be
//! compact. Registers are unlimited and typed, and members are named.

use std::fmt;
use std::sync::Arc;

use crate::disasm::{Line, Operand};
use crate::liveness::Registers;
use crate::{BinaryOp, Builtin, Comparison, Constant, FieldPath, FormatSpec, Name, Symbol, Type, UnaryOp, VectorOp};

/// The position of a register in [`Bytecode::registers`](crate::Bytecode::registers).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg(pub u32);

/// The position of an instruction in [`Bytecode::instrs`](crate::Bytecode::instrs).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

/// Somewhere that holds a value: a base, then a path of struct or vector fields stored inline in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub base: PlaceBase,
    pub fields: Vec<Name>,
}

/// The whole value that a [`Place`] is, or is a field of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PlaceBase {
    Register(Reg),
    Global(Symbol),
    /// The one read-only copy of a `const`. It is never stored to.
    Constant(Symbol),
    /// The stored value of a property, with no accessor involved. Fails on `none`.
    Property {
        object: Reg,
        name: Name,
    },
    /// A property of a class value's default object, with its arrays and maps copied deeply. For a component it is the
    /// component's class. It is never stored to.
    Default {
        class: Reg,
        name: Name,
    },
    /// The variable in a [cell](crate::Capture).
    Cell(Reg),
    /// Fails on a bad index.
    Element {
        array: Reg,
        index: Reg,
    },
    /// Fails on a missing key, except that a store with no fields adds the entry.
    Entry {
        map: Reg,
        key: Reg,
    },
}

/// What a call runs. The receiver of a method is its first argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Callee {
    /// A function of the script or the host that is no member of a class or struct. If it has a receiver all the same, that
    /// is passed as for [`Callee::Method`] or [`Callee::Struct`].
    Function(Symbol),
    /// A method of the receiver's class, which may be an override. Fails on `none`.
    Method(Name),
    /// The method found by walking up from `class`, on `self`.
    Super { class: Symbol, name: Name },
    /// A method of the receiver's struct. After a `mut fn` the receiver's register holds the changed copy, so it must
    /// not also be the destination.
    Struct(Name),
    /// A function value, which is `async` exactly if the call is started or awaited. Fails on `none`.
    Value(Reg),
    /// A library function.
    Builtin(Builtin),
}

/// What an `await` waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Awaited {
    /// A number of seconds. Fails unless it is finite.
    Delay(Reg),
    /// The same, counted from when the task's last such wait was due if it has not waited since.
    Every(Reg),
    /// The end of a task. Fails on `none`.
    Task(Reg),
    /// It gives the event's first argument. Fails on `none`, but a destroyed object cancels the task.
    Event { object: Reg, name: Name },
    /// It gives the result of an `async fn`.
    Call { callee: Callee, arguments: Vec<Reg> },
    /// It gives the position of the arm that ends first. Each arm is an `async` closure, which runs as a task of its own.
    /// What they capture must be among the locals that the call keeps.
    Race(Vec<Enclosed>),
}

/// The block of a `defer` or the wait of an arm, which is compiled as a closure with no parameters and no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enclosed {
    pub function: Symbol,
    /// As for [`Instr::MakeClosure`].
    pub captures: Vec<Reg>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClassOperand {
    Named(Symbol),
    /// A `class<T>` value. Fails on `none`.
    Value(Reg),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedArgument {
    pub name: Name,
    pub value: Reg,
}

/// Part of an interpolated string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(Arc<str>),
    Value(Reg, FormatSpec),
}

/// A row of the reference page.
pub struct InstrInfo {
    /// An instruction that applies an operator has one for each operator.
    pub mnemonics: fn() -> Vec<&'static str>,
    pub operands: &'static [&'static str],
    pub meaning: &'static str,
}

macro_rules! instructions {
    ($($(#[doc = $doc:literal])+ $variant:ident $mnemonic:literal { $($field:ident: $ty:ty),* })*) => {
        /// An instruction. The linker trusts a function to follow these rules:
        ///
        /// - Every register is written on every path before it is read, and no path runs off the end.
        /// - An operand has the type that the instruction needs. The one allowance is that an object or class value
        ///   may stand where an ancestor or interface is needed. Other conversions are instructions.
        /// - An instruction reads all its operands before it writes `dst`, so they may be the same register.
        /// - `self`, the parameters and the captures are never written, but for the `self` of a `mut fn`.
        /// - Register 0 of a class's method is used as an object or receiver only where the source says or implies
        ///   `self`. It is not checked for `none`, which lets a running method go on after `destroy()`.
        /// - Loops are tested at the bottom, so that each turn takes exactly one backward jump. Every backward jump
        ///   and every call of a script function costs one unit of fuel.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Instr {
            $($(#[doc = $doc])+ $variant { $($field: $ty),* },)*
        }

        impl Instr {
            pub const REFERENCE: &[InstrInfo] = &[$(InstrInfo {
                mnemonics: || None$(.or_else(<$ty>::mnemonics))*.unwrap_or_else(|| vec![$mnemonic]),
                operands: &[$(stringify!($field)),*],
                meaning: concat!($($doc),+),
            }),*];

            /// Whether `test` holds for a register in an operand for whose name, such as `dst`, `is_chosen` holds.
            pub(crate) fn mentions(&self, test: &mut dyn FnMut(Reg) -> bool, is_chosen: impl Fn(&str) -> bool) -> bool {
                match self {
                    $(Self::$variant { $($field),* } => $(is_chosen(stringify!($field)) && $field.any_register(test))||*,)*
                }
            }
        }

        impl fmt::Display for Instr {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant { $($field),* } => {
                        let mut line = Line { mnemonic: $mnemonic, operands: Vec::new() };
                        $($field.add_to(&mut line);)*
                        line.fmt(f)
                    })*
                }
            }
        }
    };
}

instructions! {
    /// Loads a constant. Arrays and maps in it are built anew each time, and can be changed.
    Const "const" { dst: Reg, value: Constant }
    /// Copies a register.
    Move "move" { dst: Reg, src: Reg }
    /// Reads a place.
    Load "load" { dst: Reg, place: Place }
    /// Writes a place. Fails on a read-only array or map, or a constant of a class.
    Store "store" { place: Place, src: Reg }
    /// Pins a path of an object, or with no object a global. It follows each assignment that is typed at the REPL.
    Pin "pin" { object: Option<Reg>, path: FieldPath }

    /// Applies an operator or conversion to one scalar, or gives the position of any enum's variant.
    Unary "<op>" { op: UnaryOp, dst: Reg, src: Reg }
    /// Applies an operator to two ints or two floats.
    Binary "<op>" { op: BinaryOp, dst: Reg, left: Reg, right: Reg }
    /// Applies an operator to a vector and a vector or float. Negation multiplies by -1.0.
    Vector "<op>" { op: VectorOp, dst: Reg, left: Reg, right: Reg }
    /// Compares two values of one type, or any two objects or class values. Only ints, floats and strings order.
    Compare "<op>" { op: Comparison, dst: Reg, left: Reg, right: Reg }
    /// Tests whether an object, class value, function value, optional or `any` is `none` or destroyed.
    IsNone "is_none" { dst: Reg, src: Reg }

    /// Makes an optional that holds a value.
    Wrap "wrap" { dst: Reg, src: Reg }
    /// Takes the value out of an optional. Fails on `none`.
    Unwrap "unwrap" { dst: Reg, src: Reg }
    /// Converts a value that is not an `any` to `any`. An optional gives its value or `none`.
    ToAny "to_any" { dst: Reg, src: Reg }
    /// Tests whether an object, class value or `any` holds a `ty`. `none` is not anything.
    Is "is" { dst: Reg, src: Reg, ty: Type }
    /// Converts an object, class value or `any` to the type of `dst`. A mismatch gives `none` if that is a class,
    /// interface, `class<T>` or optional, and otherwise fails.
    Cast "cast" { dst: Reg, src: Reg }

    /// Builds a struct or vector from all its fields, in declaration order.
    MakeStruct "make_struct" { dst: Reg, fields: Vec<Reg> }
    /// Builds the variant at a position of an enum with data from all its fields, in declaration order.
    MakeVariant "make_variant" { dst: Reg, variant: u32, fields: Vec<Reg> }
    /// Reads a field of the variant at a position. Fails if the value is another variant.
    VariantField "variant_field" { dst: Reg, src: Reg, variant: u32, field: Name }
    /// Builds an empty array with room for `capacity` elements.
    MakeArray "make_array" { dst: Reg, capacity: u32 }
    /// Builds an empty map.
    MakeMap "make_map" { dst: Reg }
    /// Makes a value of a top-level function, of the script or the host.
    MakeFunction "make_function" { dst: Reg, function: Symbol }
    /// Makes a closure from `self`, if its function has a receiver, and then its captures. It equals only itself.
    MakeClosure "make_closure" { dst: Reg, function: Symbol, captures: Vec<Reg> }
    /// Makes a cell, which is an array of one element, for a variable that closures share.
    MakeCell "make_cell" { dst: Reg, src: Reg }
    /// Binds a method to an object. Fails on `none`.
    BindMethod "bind_method" { dst: Reg, object: Reg, method: Name }
    /// Joins text and printed values into a string. It also serves `+` on strings and `string(x)`.
    Format "format" { dst: Reg, pieces: Vec<Piece> }
    /// Copies a class default object, stores and pins the arguments, builds the components, runs the initializers, then
    /// calls `construct()`. Fails on an abstract class.
    New "new" { dst: Reg, class: ClassOperand, arguments: Vec<NamedArgument> }

    /// Calls with every argument given. A result may be dropped.
    Call "call" { dst: Option<Reg>, callee: Callee, arguments: Vec<Reg> }
    /// Ends the call.
    Return "return" { value: Option<Reg> }
    /// Makes a block pending, so that it runs if the call fails or its task is cancelled.
    Defer "defer" { block: Enclosed }
    /// Runs the block that became pending last. It is on every way out of the block of the `defer`, but for an error.
    EndDefer "end_defer" { block: Enclosed }

    /// Calls an `async fn` as a new task, as far as its first wait, and gives its `Task`.
    Start "start" { dst: Reg, callee: Callee, arguments: Vec<Reg> }
    /// Keeps the locals that are in scope, and waits. No other register is read after it until it is written again.
    Await "await" { dst: Option<Reg>, on: Awaited }
    /// Follows an `await`, and takes one of the arguments of its event, or one of the values that its winning arm gave.
    Receive "receive" { dst: Reg, position: u32 }
    /// Ends an arm of a `race`, with the values that its block is to receive. A `return` follows.
    Give "give" { values: Vec<Reg> }
    /// Adds a handler to an event, unless it is there already. One that is `async` starts a task at each emit. Fails on `none`.
    Bind "bind" { object: Reg, event: Name, handler: Reg }
    /// Removes a handler from an event.
    Unbind "unbind" { object: Reg, event: Name, handler: Reg }
    /// Calls the handlers of an event, then resumes the tasks that await it.
    Emit "emit" { object: Reg, event: Name, arguments: Vec<Reg> }

    /// Jumps.
    Jump "jump" { target: Label }
    /// Jumps if a bool is true.
    JumpIf "jump_if" { condition: Reg, target: Label }
    /// Jumps if a bool is false.
    JumpUnless "jump_unless" { condition: Reg, target: Label }
    /// Jumps forward to the target for an enum's variant. There is one for every variant.
    Switch "switch" { value: Reg, targets: Vec<Label> }
    /// Ends a turn of `a..end`, which was entered with `counter < end`: adds 1, and jumps back if that still holds.
    NextInt "next_int" { counter: Reg, end: Reg, body: Label }
    /// Ends a turn of `a..=last`: if `counter < last`, adds 1 and jumps back.
    NextIntInclusive "next_int_inclusive" { counter: Reg, last: Reg, body: Label }
    /// Ends a turn of a range with a step: if one more step is still short of `end`, or on it if the range is `inclusive`,
    /// takes that step and jumps back. It never overflows.
    NextStep "next_step" { counter: Reg, end: Reg, step: Reg, inclusive: bool, body: Label }
    /// Begins a loop over an array. The int `index` stands for its place, which follows the elements as they move.
    BeginElements "begin_elements" { index: Reg, array: Reg }
    /// If the loop has an element still to visit: reads it and its `position` in the array, moves `index` past it and
    /// jumps back. `dst` and `position` are read only in the loop's body.
    NextElement "next_element" { dst: Reg, position: Option<Reg>, array: Reg, index: Reg, body: Label }
    /// Ends the innermost loop over an array. It is on every way out of the loop, but for an error.
    EndElements "end_elements" { index: Reg }
    /// Sets the ints `cursor` and `stamp` for a loop over a map.
    BeginEntries "begin_entries" { cursor: Reg, stamp: Reg, map: Reg }
    /// If the map has another entry: reads it, moves `cursor` and jumps back. Fails if an entry was added or removed
    /// since `stamp`. `key` and `value` are read only in the loop's body.
    NextEntry "next_entry" { key: Reg, value: Reg, map: Reg, cursor: Reg, stamp: Reg, body: Label }
}

/// The labels in an instruction, borrowed as it is.
macro_rules! labels {
    ($instr:expr, $one:path, $none:expr) => {
        match $instr {
            Instr::Switch { targets, .. } => targets,
            Instr::Jump { target }
            | Instr::JumpIf { target, .. }
            | Instr::JumpUnless { target, .. }
            | Instr::NextInt { body: target, .. }
            | Instr::NextIntInclusive { body: target, .. }
            | Instr::NextStep { body: target, .. }
            | Instr::NextElement { body: target, .. }
            | Instr::NextEntry { body: target, .. } => $one(target),
            _ => $none,
        }
    };
}

impl Instr {
    /// The instructions that this one can jump to.
    pub fn targets(&self) -> &[Label] {
        labels!(self, std::slice::from_ref, &[])
    }

    /// Whether the next instruction can run after it.
    pub fn falls_through(&self) -> bool {
        !matches!(self, Self::Jump { .. } | Self::Switch { .. } | Self::Return { .. })
    }

    pub fn targets_mut(&mut self) -> &mut [Label] {
        labels!(self, std::slice::from_mut, &mut [])
    }
}

impl From<PlaceBase> for Place {
    fn from(base: PlaceBase) -> Self {
        Self { base, fields: Vec::new() }
    }
}
