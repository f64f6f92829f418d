//! Which calls are inlined, and how. The sites of inlined code remember the call, so traces and the depth limit still see it.

use bpvm_object::{ClassId, FunctionId};

use super::{Lowering, changes_self};
use crate::Error;
use crate::ir::{Op, Var};
use crate::link::INLINED_LEVELS;
use crate::link::cache::Form;

/// The most bytecode instructions in a small function, in all that one function inlines of those, and how deep they nest.
const SMALL_SIZE: usize = 48;
const SMALL_BUDGET: usize = 1_000;
const SMALL_LEVELS: usize = 5;

/// The most instructions in a closure or a function of the prelude, in any other function that is given a closure, and in
/// all that one function inlines of both.
const CLOSURE_SIZE: usize = 2_000;
const TAKER_SIZE: usize = 128;
const CLOSURE_BUDGET: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reason {
    Small,
    /// It is a known closure, or is given a known function value. Inlining both saves making the value.
    Closure,
}

/// How much has been inlined for each reason.
#[derive(Default)]
pub(super) struct Spent {
    small_instrs: usize,
    closure_instrs: usize,
    /// How many of the bodies that are being lowered were inlined for being small.
    small_levels: usize,
}

impl Lowering<'_> {
    /// Why a call with these arguments should be inlined, if it should.
    pub(super) fn reason_to_inline(&mut self, id: FunctionId, arguments: &[Var]) -> Option<Reason> {
        let is_allowed = self.trusts_locals() && self.form != Form::WithoutInlining;
        if !is_allowed || self.inline_stack.len() > INLINED_LEVELS {
            return None;
        }
        let (size, (is_closure, is_prelude)) = (self.program.size(id), self.program.sort_of(id));
        // A recursive function is inlined in itself once, which halves its calls.
        let is_repeated = self.inline_stack[1..].contains(&id);
        let takes_closure = arguments.iter().any(|&argument| self.known(argument).is_some());
        // A `filter` inside the closure of another is no recursion.
        let saves_closure = match is_closure || takes_closure && is_prelude {
            true => size <= CLOSURE_SIZE,
            false => takes_closure && size <= TAKER_SIZE && !is_repeated,
        };
        let is_small = size == 0 || size <= SMALL_SIZE && self.spent.small_instrs + size <= SMALL_BUDGET;
        let reason = if saves_closure && self.spent.closure_instrs + size <= CLOSURE_BUDGET {
            Reason::Closure
        } else if is_small && !is_repeated && self.spent.small_levels < SMALL_LEVELS {
            Reason::Small
        } else {
            return None;
        };
        (!self.program.declaration(id).is_async).then_some(reason)
    }

    /// Lowers a function in place of its call. `inputs` is its arguments, and then its captures.
    pub(super) fn inline(
        &mut self,
        dst: Option<Var>,
        id: FunctionId,
        exact: Option<ClassId>,
        mut inputs: Vec<Var>,
        reason: Reason,
    ) -> Result<(), Error> {
        let function = self.program.body(id);
        if function.closure.is_some() {
            self.program.closure(id);
        }
        match reason {
            Reason::Small => self.spent.small_instrs += self.program.size(id),
            Reason::Closure => self.spent.closure_instrs += self.program.size(id),
        }
        if self.program.is_metered() {
            self.code.push(Op::Burn {});
        }
        // Parameters are never written, so they can be the caller's own registers, unless a `mut fn` changes those.
        for (position, ty) in function.input_types().enumerate() {
            let input = Var { ty: self.program.resolve(ty), ..inputs[position] };
            inputs[position] = input;
            if position > 0 && changes_self(&function) && input.first == inputs[0].first {
                inputs[position] = self.temporary(input.ty);
                self.code.copy(inputs[position], input);
            }
        }
        let (label, levels) = (self.code.new_label(), usize::from(reason == Reason::Small));
        self.spent.small_levels += levels;
        self.body(id, inputs, exact, Some((dst, label)))?;
        self.spent.small_levels -= levels;
        self.code.place(label);
        Ok(())
    }
}
