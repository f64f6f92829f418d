//! The IR as text, for tests and for those who work on the linker.
//!
//! A word is its number after the first letter of its type, as in `f7`, and `?` marks an object that is checked. Addresses
//! are left out, so that a listing is the same in every run.

use std::fmt::{self, Write};

use bpvm_bytecode::builtin::MathsFn;
use bpvm_bytecode::{BinaryOp, Builtin, Comparison, UnaryOp};
use bpvm_object::{ClassId, ClosureShape, Heap, IntWidth, PinSet, Selector, TypeId};

use super::*;

pub(super) struct Names<'a> {
    ir: &'a Ir,
    heap: &'a Heap,
}

pub(super) trait Listed {
    /// `name` is that of the instruction's field. An operand that is left out has no text.
    fn text(&self, name: &str, names: &Names<'_>) -> String;
}

impl Ir {
    pub fn listing(&self, heap: &Heap) -> String {
        let names = Names { ir: self, heap };
        let arguments: Vec<String> =
            (0..self.argument_words).map(|word| names.run(Self::FIRST_ARGUMENT + word, 1)).collect();
        let mut text = format!("{}({}):\n", self.function.qualified_name(), arguments.join(", "));
        for node in &self.nodes {
            if let Op::Label { label } = node.op {
                _ = writeln!(text, "L{}:", label.0);
                continue;
            }
            let (name, operands) = node.op.parts();
            let (mut results, mut inputs) = (Vec::new(), Vec::new());
            for (field, operand) in operands {
                let list = if matches!(field, "dst" | "found") { &mut results } else { &mut inputs };
                list.extend(Some(operand.text(field, &names)).filter(|text| !text.is_empty()));
            }
            let assigned = if results.is_empty() { String::new() } else { results.join(", ") + " = " };
            _ = writeln!(text, "    {}", format!("{assigned}{name} {}", inputs.join(", ")).trim_end());
        }
        text
    }
}

impl Names<'_> {
    fn run(&self, first: u32, len: u32) -> String {
        let word = |word: u32| match self.ir.words[word as usize].ty {
            WordType::Int => format!("i{word}"),
            WordType::Float => format!("f{word}"),
            WordType::Bits => format!("b{word}"),
            WordType::Reference => format!("r{word}"),
            WordType::Address => format!("a{word}"),
        };
        match (first, len) {
            (0, _) | (_, 0) => String::new(),
            (_, 1) => word(first),
            _ => format!("{}..{}", word(first), word(first + len - 1)),
        }
    }

    fn of(&self, operand: impl Listed) -> String {
        operand.text("", self)
    }
}

macro_rules! listed {
    ($($($ty:ty),+: |$this:pat_param, $name:pat_param, $names:pat_param| $text:expr;)*) => {$($(
        impl Listed for $ty {
            fn text(&self, $name: &str, $names: &Names<'_>) -> String {
                let $this = self;
                $text
            }
        }
    )+)*};
}

// Each row is given the operand, the name of its field, and the `Names`.
listed! {
    In, Out, InOut: |word, _, names| names.run(word.0, 1);
    In3, Out3: |vector, _, names| names.run(vector.0, 3);
    Ins, Outs: |run, _, names| names.run(run.0, run.1);
    Var: |var, _, names| names.run(var.first, var.words);
    Option<ResultVar>: |result, _, names| result.map_or_else(String::new, |ResultVar(var)| names.of(var));
    Option<Out>: |word, name, names| word.map_or_else(String::new, |word| format!("{name} {}", names.of(word)));
    Running: |Running(objects), name, names| match **objects {
        [] => String::new(),
        _ => format!("{name} {}", objects.text(name, names)),
    };
    ClosureShape: |shape, _, names| names.of(shape.selector);
    Receiver: |object, _, names| names.run(object.register, 1) + if object.is_self { "" } else { "?" };
    Location: |location, _, names| {
        let memory = match location.memory {
            Memory::Global(_) => "global".into(),
            Memory::Object(object) => names.of(object),
            Memory::Folded { object, slot } => format!("fold {slot} of {}", names.of(object)),
            Memory::Element { array, index, .. } => format!("{}[{}]", names.of(array), names.of(index)),
            Memory::Entry { map, key } => format!("{}[key {}]", names.of(map), names.of(key)),
            Memory::Cell { cell, .. } => format!("cell {}", names.of(cell)),
            Memory::Pointee(address) => names.of(address),
        };
        format!("{}({memory} + {})", if location.is_bool { "byte" } else { "" }, location.offset)
    };
    bool, u8, u32: |value, name, _| format!("{name} {value}");
    u64: |bits, _, _| if *bits < 1 << 32 { bits.to_string() } else { format!("{bits:#x}") };
    UnaryOp, BinaryOp, Comparison: |op, _, _| op.mnemonic().into();
    MathsFn: |function, _, _| Builtin::from(*function).info().name.into();
    IntWidth, PinSet: |value, _, _| format!("{value:?}");
    TypeId: |ty, _, names| names.heap.typing().describe(*ty).to_string();
    Box<RuntimeCall>: |call, _, names| match **call {
        RuntimeCall::Host(function) => format!("Host({})", names.heap.schema().function(function).qualified_name()),
        RuntimeCall::IsType(ty) => format!("IsType({})", names.of(ty)),
        RuntimeCall::Cast { ty, .. } => format!("Cast({})", names.of(ty)),
        RuntimeCall::Suspend(Suspend { on, at, .. }) => format!("Suspend({on:?} at await {})", at.point),
        ref other => format!("{other:?}"),
    };
    Option<TypeId>: |ty, name, _| ty.map_or("", |_| name).into();
    ClassId: |class, _, names| names.heap.class(*class).name().to_string();
    Selector: |selector, _, names| names.heap.selector_name(*selector).to_string();
    CallTarget: |target, _, names| match target {
        CallTarget::Known { function, .. } => names.heap.schema().function(*function).qualified_name(),
        CallTarget::Inherited { class, name } => format!("{}.{name}", names.of(*class)),
    };
    Label: |label, _, _| format!("L{}", label.0);
    Edge: |edge, _, names| names.of(edge.label) + if edge.costs_fuel { " with fuel" } else { "" };
}

impl<T: Listed> Listed for Box<[T]> {
    fn text(&self, name: &str, names: &Names<'_>) -> String {
        let items: Vec<String> = self.iter().map(|item| item.text(name, names)).collect();
        format!("({})", items.join(", "))
    }
}

/// The interpreter's instructions use these operands for registers, and are listed through `Debug`.
impl fmt::Debug for Ins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Ins(_, 0) => f.write_str("_"),
            Ins(first, 1) => write!(f, "r{first}"),
            Ins(first, len) => write!(f, "r{first}..r{}", first + len - 1),
        }
    }
}

impl fmt::Debug for Receiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "r{}{}", self.register, if self.is_self { "" } else { "?" })
    }
}

macro_rules! debug_as_run {
    ($($ty:ty: |$this:pat_param| $run:expr;)*) => {$(
        impl fmt::Debug for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let $this = *self;
                $run.fmt(f)
            }
        }
    )*};
}

debug_as_run! {
    In: |word| Ins(word.0, u32::from(word != In::UNUSED));
    Out: |Out(word)| Ins(word, 1);
    InOut: |InOut(word)| Ins(word, 1);
    In3: |In3(first)| Ins(first, 3);
    Out3: |Out3(first)| Ins(first, 3);
    Outs: |Outs(first, len)| Ins(first, len);
}
