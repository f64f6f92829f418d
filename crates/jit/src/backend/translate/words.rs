//! Reading and writing the IR's words, and moving them to and from the interpreter's frame.

use bpvm_ir::{In, Ins, Out, Outs, WordType};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};
use cranelift_frontend::Variable;

use super::Translator;
use crate::backend::stubs::{TRUSTED, register_offset};

/// The words of a run.
pub(super) fn each(first: u32, len: u32) -> std::ops::Range<u32> {
    first..first + len
}

impl Translator<'_, '_> {
    pub(super) fn type_of(&self, word: u32) -> Type {
        if self.source.words[word as usize].ty == WordType::Float { F64 } else { I64 }
    }

    pub(super) fn is_reference(&self, word: u32) -> bool {
        self.source.words[word as usize].ty == WordType::Reference
    }

    /// A word's value, of whichever type the word has.
    pub(super) fn read(&mut self, word: u32) -> Value {
        self.read_as(self.type_of(word), word)
    }

    /// A word's bits.
    pub(super) fn int(&mut self, word: In) -> Value {
        self.read_as(I64, word.0)
    }

    pub(super) fn float(&mut self, word: In) -> Value {
        self.read_as(F64, word.0)
    }

    /// The value may be a float or its bits, whichever the word is.
    pub(super) fn write(&mut self, word: u32, value: Value) {
        let value = self.define(word, value);
        if self.analysis.is_in_frame[word as usize] {
            self.store_register(self.register(word), value);
        }
    }

    pub(super) fn write_constant(&mut self, word: u32, bits: u64) {
        let value = self.typed_constant(self.type_of(word), bits);
        self.write(word, value);
    }

    pub(super) fn copy(&mut self, dst: Outs, src: Ins) {
        let values = Vec::from_iter(each(src.0, src.1).map(|word| self.read(word)));
        for (word, value) in each(dst.0, dst.1).zip(values) {
            self.write(word, value);
        }
    }

    pub(super) fn clear(&mut self, dst: Outs) {
        for word in each(dst.0, dst.1) {
            self.write_constant(word, 0);
        }
    }

    pub(super) fn read_machine(&mut self, dst: Out, offset: usize) {
        let machine = self.machine();
        self.load_words(Outs(dst.0, 1), machine, offset);
    }

    /// Copies a value from memory. A word that nothing reads is left out.
    pub(super) fn load_words(&mut self, dst: Outs, base: Value, offset: usize) {
        for word in each(dst.0, dst.1).filter(|&word| self.analysis.reads[word as usize] > 0) {
            let (ty, offset) = (self.type_of(word), offset as i32 + register_offset(word - dst.0));
            let value = self.builder.ins().load(ty, TRUSTED, base, offset);
            self.write(word, value);
        }
    }

    pub(super) fn store_words(&mut self, src: Ins, base: Value, offset: usize) {
        for word in each(src.0, src.1) {
            let value = self.read_to_store(word);
            self.builder.ins().store(TRUSTED, value, base, offset as i32 + register_offset(word - src.0));
        }
    }

    /// The interpreter's register for a word.
    pub(super) fn register(&self, word: u32) -> u32 {
        self.source.registers[word as usize]
    }

    /// Puts a word in its register, unless it is always there.
    pub(super) fn spill(&mut self, word: u32) {
        if !self.analysis.is_in_frame[word as usize] {
            let value = self.read_to_store(word);
            self.store_register(self.register(word), value);
        }
    }

    /// Takes a word from its register.
    pub(super) fn reload(&mut self, word: u32) {
        if self.remade(word).is_none() {
            let (ty, offset) = (self.type_of(word), register_offset(self.register(word)));
            let value = self.builder.ins().load(ty, TRUSTED, self.frame, offset);
            self.define(word, value);
        }
    }

    pub(super) fn load_register(&mut self, register: u32) -> Value {
        self.builder.ins().load(I64, TRUSTED, self.frame, register_offset(register))
    }

    pub(super) fn store_register(&mut self, register: u32, value: Value) {
        self.builder.ins().store(TRUSTED, value, self.frame, register_offset(register));
    }

    pub(super) fn register_address(&mut self, register: u32) -> Value {
        self.add(self.frame, register_offset(register).into())
    }

    /// The bits of a constant that is made again wherever it is used, so that it can be an immediate operand, and takes no register
    /// meanwhile. A float cannot be one, and takes two instructions to make, so it is kept like any other word.
    fn remade(&self, word: u32) -> Option<u64> {
        self.analysis.constants[word as usize].filter(|_| self.type_of(word) != F64)
    }

    fn read_as(&mut self, ty: Type, word: u32) -> Value {
        if let Some(bits) = self.remade(word) {
            return self.typed_constant(ty, bits);
        }
        let variable = self.variable(word);
        let value = self.builder.use_var(variable);
        self.convert(ty, value)
    }

    /// A constant float is stored as its bits, so that an exit does not keep it in a register.
    fn read_to_store(&mut self, word: u32) -> Value {
        match self.analysis.constants[word as usize] {
            Some(bits) => self.constant(bits as i64),
            None => self.read(word),
        }
    }

    fn define(&mut self, word: u32, value: Value) -> Value {
        let (variable, value) = (self.variable(word), self.convert(self.type_of(word), value));
        self.builder.def_var(variable, value);
        self.bodies.retain(|&(object, _)| object != word);
        self.quotients.retain(|(operands, _)| !operands.contains(&word));
        value
    }

    pub(super) fn typed_constant(&mut self, ty: Type, bits: u64) -> Value {
        if ty == F64 { self.builder.ins().f64const(f64::from_bits(bits)) } else { self.constant(bits as i64) }
    }

    fn convert(&mut self, ty: Type, value: Value) -> Value {
        let has_it = self.builder.func.dfg.value_type(value) == ty;
        if has_it { value } else { self.builder.ins().bitcast(ty, MemFlagsData::new(), value) }
    }

    /// Words that share a register share a variable too. Cranelift's memory grows with the variables times the blocks, and a long function
    /// has thousands of words but few registers.
    fn variable(&mut self, word: u32) -> Variable {
        let ty = self.type_of(word);
        let of_register = &mut self.variables[self.source.registers[word as usize] as usize];
        *of_register[usize::from(ty == F64)].get_or_insert_with(|| self.builder.declare_var(ty))
    }
}
