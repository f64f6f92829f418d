//! Which registers an instruction reads and writes, and so which values a waiting call still needs.

use crate::{
    Awaited, Bytecode, Callee, ClassOperand, Constant, FieldPath, Instr, Name, Piece, PlaceBase, Reg, Symbol, Type,
};

impl Bytecode {
    /// Whether a call that goes on at a point may read the value that a register has there.
    pub fn is_read_after(&self, point: usize, register: Reg) -> bool {
        let start = match self.awaits.boundary(point) {
            Some(boundary) => boundary.instr as usize,
            None => {
                let position = self.awaits.points[point].instr as usize;
                if self.instrs[position].writes(register) {
                    return false;
                }
                position + 1
            }
        };
        self.reaches(start, |position| self.instrs[position].reads(register), |instr| instr.writes(register))
    }

    /// Whether a call that goes on at a point may get to the end of the body without a `return`.
    pub fn may_run_off_the_end(&self, point: usize) -> bool {
        let start = match self.awaits.boundary(point) {
            Some(boundary) => boundary.instr,
            None => self.awaits.points[point].instr,
        };
        self.reaches(start as usize, |position| position + 1 == self.instrs.len(), |_| false)
    }

    /// Whether some path from an instruction gets to a goal. It does not go on past a barrier.
    fn reaches(&self, start: usize, is_goal: impl Fn(usize) -> bool, is_barrier: impl Fn(&Instr) -> bool) -> bool {
        let (mut seen, mut pending) = (vec![false; self.instrs.len()], vec![start]);
        while let Some(position) = pending.pop() {
            if std::mem::replace(&mut seen[position], true) {
                continue;
            }
            if is_goal(position) {
                return true;
            }
            let instr = &self.instrs[position];
            if !is_barrier(instr) {
                let leaves = matches!(instr, Instr::Jump { .. } | Instr::Switch { .. } | Instr::Return { .. });
                pending.extend(instr.targets().iter().map(|label| label.0 as usize));
                if !leaves {
                    pending.push(position + 1);
                }
            }
        }
        false
    }
}

/// Whether an operand reads a register.
pub(crate) trait Reads {
    fn reads(&self, _: Reg) -> bool {
        false
    }
}

macro_rules! reads {
    ($($plain:ty),*; $($operand:ty { $($pattern:pat => $($part:ident),+;)* })*) => {
        $(impl Reads for $plain {})*
        $(impl Reads for $operand {
            fn reads(&self, register: Reg) -> bool {
                #[allow(unreachable_patterns, reason = "some operands read in every case")]
                match self {
                    $($pattern => $($part.reads(register))||+,)*
                    _ => false,
                }
            }
        })*
    };
}

reads! {
    crate::UnaryOp, crate::BinaryOp, crate::VectorOp, crate::Comparison, crate::Label, bool, u32, Constant, Type, Name, FieldPath, Symbol;
    crate::Place { Self { base, .. } => base; }
    crate::NamedArgument { Self { value, .. } => value; }
    Callee { Self::Value(function) => function; }
    ClassOperand { Self::Value(class) => class; }
    Piece { Self::Value(value, _) => value; }
    PlaceBase {
        Self::Register(whole) | Self::Property { object: whole, .. } | Self::Default { class: whole, .. } => whole;
        Self::Cell(cell) => cell;
        Self::Element { array: container, index: at } | Self::Entry { map: container, key: at } => container, at;
    }
    Awaited {
        Self::Delay(value) | Self::Task(value) | Self::Event { object: value, .. } => value;
        Self::Call { callee, arguments } => callee, arguments;
    }
}

impl Reads for Reg {
    fn reads(&self, register: Reg) -> bool {
        *self == register
    }
}

impl<T: Reads> Reads for Vec<T> {
    fn reads(&self, register: Reg) -> bool {
        self.iter().any(|operand| operand.reads(register))
    }
}

impl<T: Reads> Reads for Option<T> {
    fn reads(&self, register: Reg) -> bool {
        self.as_ref().is_some_and(|operand| operand.reads(register))
    }
}

impl Instr {
    fn reads(&self, register: Reg) -> bool {
        self.mentions(register, |operand| !self.is_output(operand))
    }

    pub(crate) fn writes(&self, register: Reg) -> bool {
        self.mentions(register, |operand| self.is_output(operand))
    }

    /// Whether the operand of this name is written whole, and not read.
    fn is_output(&self, operand: &str) -> bool {
        match self {
            Self::BeginElements { .. } => operand == "index",
            Self::BeginEntries { .. } => operand != "map",
            Self::NextElement { .. } => matches!(operand, "dst" | "position"),
            Self::NextEntry { .. } => matches!(operand, "key" | "value"),
            _ => operand == "dst",
        }
    }
}
