//! Optionals, and enums with data. Each is a tag word followed by fields, and lives in registers as a struct does.
//!
//! The words that a value does not use are zero. So a word that is a reference in one variant can always be traced.

use bpvm_bytecode::{BinaryOp, Bytecode, Comparison, Instr, Name, Reg};
use bpvm_object::{Kind, TypeId, WORD};

use super::Lowering;
use crate::ir::{Op, Out, RuntimeCall, Var};

/// The tag of an optional that has a value.
const SOME: u32 = 1;
/// How many instructions back the test that makes a check needless may be.
const LOOK_BACK: usize = 64;

/// How control gets to an instruction, other than from the one before it.
#[derive(Clone, Copy)]
pub(super) enum Arrivals {
    None,
    /// By one jump, from this position.
    One(u32),
    Many,
}

impl Lowering<'_> {
    pub(super) fn wrap(&mut self, dst: Var, src: Var) {
        self.code.copy(self.value_in(dst), src);
        self.mark_present(dst);
    }

    pub(super) fn mark_present(&mut self, optional: Var) {
        self.code.push(Op::Const { dst: optional.tag().output(), value: SOME.into() });
    }

    pub(super) fn unwrap(&mut self, dst: Var, src: Reg) {
        self.check_tag(src, SOME);
        self.code.copy(dst, self.value_in(self.var(src)));
    }

    /// The registers of an optional's value.
    pub(super) fn value_in(&self, optional: Var) -> Var {
        let &Kind::Optional(value) = self.kind(optional) else { unreachable!("it is an optional") };
        self.part(optional, WORD as u32, value).0
    }

    pub(super) fn make_variant(&mut self, dst: Var, variant: u32, values: &[Reg]) {
        let structure = self.program.type_info(dst.ty).variants()[variant as usize].clone();
        let mut fields: Vec<_> = structure.own_properties().iter().zip(values).collect();
        fields.sort_by_key(|(field, _)| field.offset);
        // The words before this one have been written.
        let mut next = dst.first + 1;
        for (field, &value) in fields.into_iter().filter(|(field, _)| field.size > 0) {
            let (part, shift) = self.part(dst, field.offset as u32, field.ty);
            if shift == 0 {
                self.code.clear_words(next..part.first);
                self.code.copy(part, self.var(value));
            } else {
                self.code.clear_words(next..part.first + 1);
                self.code.set_byte(part, shift, self.var(value));
            }
            next = part.first + part.words;
        }
        self.code.clear_words(next..dst.first + dst.words);
        self.code.push(Op::Const { dst: Out(dst.first), value: variant.into() });
    }

    pub(super) fn variant_field(&mut self, dst: Var, src: Reg, variant: u32, name: &Name) {
        self.check_tag(src, variant);
        let structure = &self.program.type_info(self.var(src).ty).variants()[variant as usize];
        let offset = structure.own_property(name).expect("the variant has the field").offset;
        self.read_field(dst, self.var(src), offset as u32);
    }

    /// Whether two optionals, or two values of an enum with data, are equal.
    pub(super) fn compare_tagged(&mut self, same: Var, left: Var, right: Var) {
        let (a, b) = (left.tag().input(), right.tag().input());
        self.code.push(Op::CompareInt { dst: same.output(), op: Comparison::Equal, a, b });
        let value = self.program.type_info(left.ty).optional_of();
        if let Some(TypeId::BOOL | TypeId::INT | TypeId::FLOAT) = value {
            // The value of `none` is zero, which equals itself.
            let same_value = self.code.bool();
            self.compare(Comparison::Equal, same_value, self.value_in(left), self.value_in(right));
            return self.code.binary(BinaryOp::BitAnd, same, same, same_value);
        }
        let done = self.code.new_label();
        self.code.jump_if(same, false, done);
        if value.is_some() {
            self.code.jump_if(left.tag(), false, done);
            self.compare(Comparison::Equal, same, self.value_in(left), self.value_in(right));
        } else {
            self.code.runtime(Some(same), RuntimeCall::Equal, &[left, right]);
        }
        self.code.place(done);
    }

    /// Fails unless a value has this tag. Nearly always the code has just tested that, and then there is nothing to do.
    fn check_tag(&mut self, value: Reg, tag: u32) {
        if !(self.trusts_locals() && !self.has_entries_at_boundaries() && self.was_tested(value, tag)) {
            let is_optional = matches!(self.kind(self.var(value)), Kind::Optional(_));
            self.code.push(Op::CheckTag { tag: self.var(value).tag().input(), expected: tag, is_optional });
        }
    }

    /// Whether the only way to the present instruction is through a test that has found this tag.
    fn was_tested(&self, value: Reg, tag: u32) -> bool {
        let Some(code) = &self.body.code else { return false };
        let mut position = self.code.site.instr as usize;
        for _ in 0..LOOK_BACK {
            let follows = position == 0 || code.instrs[position - 1].falls_through();
            let (from, has_jumped) = match self.body.arrivals[position] {
                Arrivals::None if position > 0 => (position - 1, false),
                Arrivals::One(from) if !follows => (from as usize, true),
                _ => return false,
            };
            match code.instrs[from] {
                Instr::Switch { value: tested, ref targets } if tested == value => {
                    return has_jumped && targets[tag as usize].0 as usize == position;
                }
                Instr::JumpIf { condition, .. } if !has_jumped && self.is_none_test(code, from, condition, value) => {
                    return true;
                }
                Instr::JumpUnless { condition, .. }
                    if has_jumped && self.is_none_test(code, from, condition, value) =>
                {
                    return true;
                }
                // A `mut fn` changes its receiver, and a reload may change any local while its call waits.
                Instr::Call { ref arguments, .. } if arguments.first() == Some(&value) => return false,
                Instr::Await { .. } => return false,
                ref other if other.writes(value) => return false,
                _ => position = from,
            }
        }
        false
    }

    /// Whether the condition of the jump at a position says that an optional is `none`.
    fn is_none_test(&self, code: &Bytecode, jump: usize, condition: Reg, optional: Reg) -> bool {
        matches!(self.body.arrivals[jump], Arrivals::None)
            && code.instrs[..jump].last() == Some(&Instr::IsNone { dst: condition, src: optional })
    }
}
