//! Which registers an instruction reads and writes, and so which values a waiting call still needs.

use crate::{
    Awaited, Bytecode, Callee, ClassOperand, Constant, Enclosed, FieldPath, Instr, Name, Piece, Place, PlaceBase, Reg,
    Symbol, Type,
};

impl Bytecode {
    /// Whether a call that goes on at a point may read the value that a register has there.
    pub fn is_read_after(&self, point: usize, register: Reg) -> bool {
        let (reads, writes) =
            (|at: usize| self.instrs[at].reads(register), |at: usize| self.instrs[at].writes(register));
        self.start_with(point, register).is_some_and(|start| self.reaches(start, reads, writes))
    }

    /// Whether a call that goes on at a point may use the value that a variable has there, without having tested it for `none`.
    pub fn is_used_untested_after(&self, point: usize, register: Reg) -> bool {
        self.start_with(point, register).is_some_and(|start| self.is_used_untested(start, register))
    }

    /// The same, from an instruction. The register may hold the variable's cell.
    pub fn is_used_untested(&self, start: usize, register: Reg) -> bool {
        let is_cell = |place: &Place| place.base == PlaceBase::Cell(register) && place.fields.is_empty();
        let is_tested_at =
            |at: usize, value: Reg| matches!(self.instrs.get(at), Some(&Instr::IsNone { src, .. }) if src == value);
        let settles = |at: usize| match &self.instrs[at] {
            &Instr::Move { dst, src } if src == register => is_tested_at(at + 1, dst),
            Instr::Load { dst, place } if is_cell(place) => is_tested_at(at + 1, *dst),
            Instr::Store { place, .. } => is_cell(place),
            _ => is_tested_at(at, register),
        };
        let uses = |at: usize| self.instrs[at].reads(register) && !settles(at);
        self.reaches(start, uses, |at| settles(at) || self.instrs[at].writes(register))
    }

    /// The instruction that a call goes on with at a point, unless its `await` overwrites a register first.
    fn start_with(&self, point: usize, register: Reg) -> Option<usize> {
        if let Some(boundary) = self.awaits.boundary(point) {
            return Some(boundary.instr as usize);
        }
        let position = self.awaits.points[point].instr as usize;
        (!self.instrs[position].writes(register)).then_some(position + 1)
    }

    /// Whether a call that goes on at a point may get to the end of the body without a `return`.
    pub fn may_run_off_the_end(&self, point: usize) -> bool {
        self.may_get_to(point, self.instrs.len() - 1)
    }

    /// Whether a call that goes on at a point may get to an instruction.
    pub fn may_get_to(&self, point: usize, goal: usize) -> bool {
        let start = match self.awaits.boundary(point) {
            Some(boundary) => boundary.instr,
            None => self.awaits.points[point].instr,
        };
        self.reaches(start as usize, |position| position == goal, |_| false)
    }

    /// For each register, how many instructions [write](Instr::writes) it.
    pub fn write_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.registers.len()];
        let mut count = |register: Reg| {
            counts[register.0 as usize] += 1;
            false
        };
        for instr in &self.instrs {
            instr.mentions(&mut count, |operand| instr.is_output(operand));
        }
        counts
    }

    /// Whether some path from an instruction gets to a goal. It does not go on past a barrier.
    fn reaches(&self, start: usize, is_goal: impl Fn(usize) -> bool, is_barrier: impl Fn(usize) -> bool) -> bool {
        let (mut seen, mut pending) = (vec![false; self.instrs.len()], vec![start]);
        while let Some(position) = pending.pop() {
            if std::mem::replace(&mut seen[position], true) {
                continue;
            }
            if is_goal(position) {
                return true;
            }
            let instr = &self.instrs[position];
            if !is_barrier(position) {
                pending.extend(instr.targets().iter().map(|label| label.0 as usize));
                if instr.falls_through() {
                    pending.push(position + 1);
                }
            }
        }
        false
    }
}

/// Searches the registers that an operand names.
pub(crate) trait Registers {
    fn any_register(&self, _: &mut dyn FnMut(Reg) -> bool) -> bool {
        false
    }
}

macro_rules! registers {
    ($($plain:ty),*; $($operand:ty { $($pattern:pat => $($part:ident),+;)* })*) => {
        $(impl Registers for $plain {})*
        $(impl Registers for $operand {
            fn any_register(&self, test: &mut dyn FnMut(Reg) -> bool) -> bool {
                #[allow(unreachable_patterns, reason = "some operands read in every case")]
                match self {
                    $($pattern => $($part.any_register(test))||+,)*
                    _ => false,
                }
            }
        })*
    };
}

registers! {
    crate::UnaryOp, crate::BinaryOp, crate::VectorOp, crate::Comparison, crate::Label, bool, u32, Constant, Type, Name, FieldPath, Symbol;
    Place { Self { base, .. } => base; }
    crate::NamedArgument { Self { value, .. } => value; }
    Enclosed { Self { captures, .. } => captures; }
    Callee { Self::Value(function) => function; }
    ClassOperand { Self::Value(class) => class; }
    Piece { Self::Value(value, _) => value; }
    PlaceBase {
        Self::Register(whole) | Self::Property { object: whole, .. } | Self::Default { class: whole, .. } => whole;
        Self::Cell(cell) => cell;
        Self::Element { array: container, index: at } | Self::Entry { map: container, key: at } => container, at;
    }
    Awaited {
        Self::Delay(value) | Self::Every(value) | Self::Task(value) | Self::Event { object: value, .. } => value;
        Self::Call { callee, arguments } => callee, arguments;
        Self::Race(arms) => arms;
    }
}

impl Registers for Reg {
    fn any_register(&self, test: &mut dyn FnMut(Reg) -> bool) -> bool {
        test(*self)
    }
}

impl<T: Registers> Registers for Vec<T> {
    fn any_register(&self, test: &mut dyn FnMut(Reg) -> bool) -> bool {
        self.iter().any(|operand| operand.any_register(test))
    }
}

impl<T: Registers> Registers for Option<T> {
    fn any_register(&self, test: &mut dyn FnMut(Reg) -> bool) -> bool {
        self.as_ref().is_some_and(|operand| operand.any_register(test))
    }
}

impl Instr {
    /// What a `defer` uses counts where it is reached. Whether one that is behind a call is pending differs from call to call.
    fn reads(&self, register: Reg) -> bool {
        !matches!(self, Self::EndDefer { .. })
            && self.mentions(&mut |own| own == register, |operand| !self.is_output(operand))
    }

    /// Whether it gives a register a whole new value.
    pub fn writes(&self, register: Reg) -> bool {
        self.mentions(&mut |own| own == register, |operand| self.is_output(operand))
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
