//! Short forms of what the translation does all the time with Cranelift's blocks, loads and stores.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{Block, InstBuilder, InstructionData, Opcode, Value};

use super::Translator;
use crate::backend::stubs::TRUSTED;

impl Translator<'_, '_> {
    pub(super) fn block(&mut self) -> Block {
        self.builder.create_block()
    }

    /// A block that is seldom run, and so is put after all the others.
    pub(super) fn cold_block(&mut self) -> Block {
        let block = self.block();
        self.builder.set_cold_block(block);
        block
    }

    /// Goes on in a block to which all the jumps have been written.
    pub(super) fn enter(&mut self, block: Block) {
        self.builder.switch_to_block(block);
        self.builder.seal_block(block);
    }

    pub(super) fn jump(&mut self, block: Block) {
        self.builder.ins().jump(block, &[]);
    }

    /// Ends the present block with a choice of two. Cranelift lays out the second one next, unless that is cold.
    pub(super) fn choose(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.builder.ins().brif(condition, if_true, &[], if_false, &[]);
    }

    /// Jumps if a value is not 0, and otherwise goes on.
    pub(super) fn branch_if(&mut self, condition: Value, target: Block) {
        let next = self.block_like_present();
        self.choose(condition, target, next);
        self.enter(next);
    }

    pub(super) fn branch_unless(&mut self, condition: Value, target: Block) {
        let opposite = self.opposite(condition);
        self.branch_if(opposite, target);
    }

    /// A value that is 0 exactly if this one is not. The opposite of a comparison is another, so that a branch can still be joined with it.
    pub(super) fn opposite(&mut self, condition: Value) -> Value {
        let dfg = &self.builder.func.dfg;
        match dfg.value_def(dfg.resolve_aliases(condition)).inst().map(|inst| dfg.insts[inst]) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => self.compare(cond.complement(), a, b),
            Some(InstructionData::FloatCompare { cond, args: [a, b], .. }) => {
                self.builder.ins().fcmp(cond.complement(), a, b)
            }
            Some(InstructionData::Unary { opcode: Opcode::Uextend, arg }) => self.opposite(arg),
            _ => self.compare_with(IntCC::Equal, condition, 0),
        }
    }

    /// Fills a block to which all the jumps have been written, and then goes on where the code had got to. `write` must end the block.
    pub(super) fn aside(&mut self, block: Block, write: impl FnOnce(&mut Self)) {
        let next = self.block_like_present();
        self.jump(next);
        self.enter(block);
        write(self);
        self.enter(next);
    }

    /// Runs what `write` writes if a value is not 0, which is seldom. Either way the code then goes on.
    pub(super) fn rarely(&mut self, condition: Value, write: impl FnOnce(&mut Self)) {
        let (rare, next) = (self.cold_block(), self.block_like_present());
        self.choose(condition, rare, next);
        self.enter(rare);
        write(self);
        self.jump(next);
        self.enter(next);
    }

    /// Runs what the first closure writes if a value is not 0, and otherwise what the second writes.
    pub(super) fn either(
        &mut self,
        condition: Value,
        if_true: impl FnOnce(&mut Self),
        if_false: impl FnOnce(&mut Self),
    ) {
        let (first, second, next) = (self.block(), self.block(), self.block());
        self.choose(condition, first, second);
        self.enter(first);
        if_true(self);
        self.jump(next);
        self.enter(second);
        if_false(self);
        self.jump(next);
        self.enter(next);
    }

    /// A new block, which is cold if the present one is.
    pub(super) fn block_like_present(&mut self) -> Block {
        let is_cold = self.builder.current_block().is_some_and(|block| self.builder.func.layout.is_cold(block));
        if is_cold { self.cold_block() } else { self.block() }
    }

    pub(super) fn constant(&mut self, value: i64) -> Value {
        self.builder.ins().iconst(I64, value)
    }

    pub(super) fn address(&mut self, address: usize) -> Value {
        self.constant(address as i64)
    }

    pub(super) fn add(&mut self, value: Value, amount: i64) -> Value {
        if amount == 0 { value } else { self.builder.ins().iadd_imm_s(value, amount) }
    }

    pub(super) fn compare(&mut self, condition: IntCC, a: Value, b: Value) -> Value {
        self.builder.ins().icmp(condition, a, b)
    }

    pub(super) fn compare_with(&mut self, condition: IntCC, value: Value, constant: i64) -> Value {
        self.builder.ins().icmp_imm_s(condition, value, constant)
    }

    pub(super) fn load(&mut self, base: Value, offset: usize) -> Value {
        self.builder.ins().load(I64, TRUSTED, base, offset as i32)
    }

    /// It gives a value of one byte, and not a word.
    pub(super) fn load_byte(&mut self, base: Value, offset: usize) -> Value {
        self.builder.ins().load(I8, TRUSTED, base, offset as i32)
    }

    pub(super) fn store(&mut self, value: Value, base: Value, offset: usize) {
        self.builder.ins().store(TRUSTED, value, base, offset as i32);
    }

    pub(super) fn machine(&mut self) -> Value {
        self.builder.ins().get_pinned_reg(I64)
    }

    pub(super) fn load_machine(&mut self, offset: usize) -> Value {
        let machine = self.machine();
        self.load(machine, offset)
    }

    pub(super) fn store_machine(&mut self, value: Value, offset: usize) {
        let machine = self.machine();
        self.store(value, machine, offset);
    }
}
