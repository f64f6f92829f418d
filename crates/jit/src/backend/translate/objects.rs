//! Checks and tests on objects, classes and other references.

use bpvm_ir::{In, Op, Out, Receiver};
use bpvm_object::raw::flag;
use bpvm_object::{ClassId, ExposedVec, offsets};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::Translator;
use crate::abi::Reason;
use crate::backend::stubs::TRUSTED;

pub(super) const VEC_START: usize = ExposedVec::<()>::START;
pub(super) const VEC_LEN: usize = ExposedVec::<()>::LEN;

impl Translator<'_, '_> {
    /// Fails if a receiver is `none` or destroyed.
    pub(super) fn object(&mut self, receiver: Receiver) -> Value {
        let object = self.int(In(receiver.register));
        if !receiver.is_self && !self.facts.is_checked(receiver.register) {
            let is_none = self.compare_with(IntCC::Equal, object, 0);
            self.fail_if(is_none, Reason::None);
            let is_destroyed = self.is_destroyed(object);
            self.fail_if(is_destroyed, Reason::Destroyed);
        }
        object
    }

    /// The address of a receiver's properties. It does not change while a script is running.
    pub(super) fn body(&mut self, receiver: Receiver) -> Value {
        let object = self.object(receiver);
        if let Some(&(_, body)) = self.bodies.iter().find(|&&(word, _)| word == receiver.register) {
            return body;
        }
        let body = self.load(object, offsets::SLOT_DATA);
        self.bodies.push((receiver.register, body));
        body
    }

    /// It is not 0 for a destroyed object. The reference must not be `none`.
    pub(super) fn is_destroyed(&mut self, reference: Value) -> Value {
        const { assert!(bpvm_object::raw::State::Live as u8 == 0) };
        self.load_byte(reference, offsets::HEADER_STATE)
    }

    /// It is not 0 if a cell has any of these flags.
    pub(super) fn has_flags(&mut self, cell: Value, flags: u8) -> Value {
        let own = self.load_byte(cell, offsets::HEADER_FLAGS);
        self.builder.ins().band_imm_u(own, i64::from(flags))
    }

    /// The library is called only in order to make the error.
    pub(super) fn check_writable(&mut self, array: In) {
        let array = self.int(array);
        let is_read_only = self.has_flags(array, flag::READ_ONLY);
        self.slowly_if(is_read_only);
    }

    pub(super) fn check_class(&mut self, class: In) {
        let class = self.int(class);
        let is_none = self.compare_with(IntCC::Equal, class, 0);
        self.fail_if(is_none, Reason::None);
    }

    pub(super) fn check_tag(&mut self, tag: In, expected: u32, is_optional: bool) {
        let range = self.facts.range(tag);
        if (range.low, range.high) != (expected.into(), expected.into()) {
            let tag = self.int(tag);
            let is_other = self.compare_with(IntCC::NotEqual, tag, expected.into());
            self.fail_if(is_other, if is_optional { Reason::None } else { Reason::OtherVariant });
        }
    }

    /// If the present instruction is a test that takes branches of its own, and only the next one reads its result in order to
    /// branch, translates both.
    pub(super) fn test_and_branch(&mut self) -> bool {
        let (Op::SameObject { dst, .. }
        | Op::IsGone { dst, .. }
        | Op::IsFunctionGone { dst, .. }
        | Op::IsInstance { dst, .. }
        | Op::HasClass { dst, .. }) = *self.op()
        else {
            return false;
        };
        let Some(&Op::Branch { condition, when, to }) = self.source.nodes.get(self.position + 1).map(|next| &next.op)
        else {
            return false;
        };
        if condition.0 != dst.0 || self.analysis.reads[dst.0 as usize] > 1 || self.polls_at(self.position + 1) {
            return false;
        }
        let (taken, next) = (self.block(), self.block());
        if when {
            self.test(taken, next)
        } else {
            self.test(next, taken)
        }
        self.position += 1;
        self.enter(taken);
        self.take(to);
        self.enter(next);
        true
    }

    pub(super) fn test_to_bool(&mut self, dst: Out) {
        let one = self.constant(1);
        self.test_to_value(dst, one);
    }

    pub(super) fn cast_object(&mut self, dst: Out, src: In) {
        let object = self.int(src);
        self.test_to_value(dst, object);
    }

    /// Most strings that are compared either are the very same, or differ in length. The rest need a look at their text.
    pub(super) fn same_text(&mut self, dst: Out, a: In, b: In) {
        let (a, b, yes, no, done) = (self.int(a), self.int(b), self.block(), self.block(), self.block());
        let is_same = self.compare(IntCC::Equal, a, b);
        self.branch_if(is_same, yes);
        self.branch_unless(a, no);
        self.branch_unless(b, no);
        let [a_len, b_len] = [a, b].map(|text| self.builder.ins().load(I32, TRUSTED, text, offsets::STRING_LEN as i32));
        let lengths_differ = self.compare(IntCC::NotEqual, a_len, b_len);
        self.branch_if(lengths_differ, no);
        self.step();
        self.jump(done);
        for (block, result) in [(yes, 1), (no, 0)] {
            self.enter(block);
            self.write_constant(dst.0, result);
            self.jump(done);
        }
        self.enter(done);
    }

    /// Jumps if a function value is a method, or a closure, of a destroyed object.
    pub(super) fn branch_if_orphaned(&mut self, function: Value, orphaned: Block) -> Value {
        let (receiver, next) = (self.load(function, offsets::FUNCTION_RECEIVER), self.block());
        self.branch_unless(receiver, next);
        let is_destroyed = self.is_destroyed(receiver);
        self.choose(is_destroyed, orphaned, next);
        self.enter(next);
        receiver
    }

    /// Writes `value` if the present instruction's test holds, and otherwise 0.
    fn test_to_value(&mut self, dst: Out, value: Value) {
        let (yes, no, done) = (self.block(), self.block(), self.block());
        self.test(yes, no);
        self.enter(yes);
        self.write(dst.0, value);
        self.jump(done);
        self.enter(no);
        self.write_constant(dst.0, 0);
        self.jump(done);
        self.enter(done);
    }

    /// Ends the present block with the test that the present instruction makes.
    fn test(&mut self, yes: Block, no: Block) {
        match *self.op() {
            Op::IsGone { src, .. } => {
                self.branch_if_gone(src, yes);
                self.jump(no);
            }
            Op::SameObject { a, b, .. } => {
                let (first, second, first_is_gone) = (self.int(a), self.int(b), self.cold_block());
                let is_same = self.compare(IntCC::Equal, first, second);
                self.branch_if(is_same, yes);
                self.branch_if_gone(a, first_is_gone);
                self.jump(no);
                self.enter(first_is_gone);
                self.branch_if_gone(b, yes);
                self.jump(no);
            }
            Op::IsFunctionGone { src, .. } => {
                let function = self.int(src);
                self.branch_unless(function, yes);
                self.branch_if_orphaned(function, yes);
                self.jump(no);
            }
            Op::HasClass { object, .. } => {
                let (object, wanted) = (self.int(object), self.address(self.own_place().class));
                let class = self.load(object, offsets::SLOT_CLASS);
                let is_other = self.compare(IntCC::NotEqual, class, wanted);
                self.choose(is_other, no, yes);
            }
            Op::IsInstance { src, class, .. } | Op::CastObject { src, class, .. } => {
                self.branch_if_gone(src, no);
                self.test_class(src, class, yes, no);
            }
            Op::CastToInterface { src, .. } => {
                self.branch_if_gone(src, no);
                self.test_interface(src, yes, no);
            }
            _ => unreachable!("it is a test"),
        }
    }

    fn branch_if_gone(&mut self, word: In, gone: Block) {
        if !self.facts.is_checked(word.0) {
            let reference = self.int(word);
            self.branch_unless(reference, gone);
            let is_destroyed = self.is_destroyed(reference);
            self.branch_if(is_destroyed, gone);
        }
    }

    /// A class has few interfaces, so this goes through them all, from the last.
    fn test_interface(&mut self, object: In, yes: Block, no: Block) {
        let (object, wanted) = (self.int(object), self.address(self.own_place().class));
        let class = self.load(object, offsets::SLOT_CLASS);
        let count = self.load(class, offsets::CLASS_INTERFACES + VEC_LEN);
        let interfaces = self.load(class, offsets::CLASS_INTERFACES + VEC_START);
        let head = self.block();
        let left = self.builder.append_block_param(head, I64);
        self.builder.ins().jump(head, &[count.into()]);

        self.builder.switch_to_block(head);
        self.branch_unless(left, no);
        let position = self.add(left, -1);
        let place = self.element_address(interfaces, position, size_of::<usize>() as u32);
        let interface = self.load(place, 0);
        let is_other = self.compare(IntCC::NotEqual, interface, wanted);
        self.builder.ins().brif(is_other, head, &[position.into()], yes, &[]);
        self.builder.seal_block(head);
    }

    /// A class's lineage ends with itself, so an ancestor's is shorter and says where to look. An edit can change how long it is.
    fn test_class(&mut self, object: In, id: ClassId, yes: Block, no: Block) {
        let (object, wanted) = (self.int(object), self.address(self.own_place().class));
        let class = self.load(object, offsets::SLOT_CLASS);
        let [own_len, wanted_len] = [class, wanted].map(|class| self.load(class, offsets::CLASS_LINEAGE + VEC_LEN));
        let is_too_short = self.compare(IntCC::UnsignedLessThan, own_len, wanted_len);
        self.branch_if(is_too_short, no);
        let lineage = self.load(class, offsets::CLASS_LINEAGE + VEC_START);
        let after = self.element_address(lineage, wanted_len, size_of::<ClassId>() as u32);
        let ancestor = self.builder.ins().uload32(TRUSTED, after, -(size_of::<ClassId>() as i32));
        let is_other = self.compare_with(IntCC::NotEqual, ancestor, id.to_word() as i64);
        self.choose(is_other, no, yes);
    }
}
