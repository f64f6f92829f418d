//! Code that breaks each rule, beside the nearest code that keeps it. The linker makes none, so it is put together here.

use std::cell::Cell;
use std::sync::Arc;

use bpvm_bytecode::Function;

use super::*;
use crate::ir::Site;
use crate::link::cache::{Form, Version};
use crate::link::linked::LiveReference;
use crate::op::{Address, Branch, In, Out, Outs, Receiver, Top};

/// The words of every example: the header, two arguments, and two locals.
const OBJECT: u32 = HEADER;
const NUMBER: u32 = HEADER + 1;
const A: u32 = HEADER + 2;
const B: u32 = HEADER + 3;
const END: u32 = HEADER + 4;

/// A function, and what register allocation has made of it.
struct Example {
    code: Vec<Op>,
    /// The register of `B`. Every other word is in the register of its own number.
    register_of_b: u32,
    /// The registers that every stack map lists.
    mapped: Vec<u32>,
    reserve: Option<u32>,
}

impl Example {
    fn of(code: &[Op]) -> Self {
        Self { code: code.into(), register_of_b: B, mapped: Vec::new(), reserve: None }
    }

    /// Runs [`check`], which panics at a broken rule.
    fn check(self) {
        let mut nodes: Vec<Node> = self.code.iter().map(|&op| Node::new(op, Site::default())).collect();
        let before = Operands::of(&mut nodes);
        for node in &mut nodes {
            node.each_run(|_, word, _| {
                if *word == B {
                    *word = self.register_of_b;
                }
            });
        }
        let after = Operands::of(&mut nodes);

        let mut ops = vec![Op::Header { owner: Address::NULL, code: [0; 2] }];
        ops.extend(self.reserve.map(|words| Op::Reserve { words }));
        ops.extend(nodes.iter().map(|node| node.op));
        let linked = Linked {
            running: Vec::new(),
            version: Version { function: bpvm_object::FunctionId(0), form: Form::Called(None) },
            function: Arc::new(Function::native("example", None, &[], None)),
            params: Box::default(),
            result: None,
            argument_words: 2,
            does_nothing: false,
            takes_only_dt: false,
            record_types: Vec::new(),
            top: 0,
            pinned: Box::default(),
            ops: ops.into_iter().map(Instruction::new).map(Cell::new).collect(),
            sites: Vec::new(),
            scopes: Vec::new(),
            references: self.mapped.iter().map(|&register| LiveReference { register, first: 0, last: 99 }).collect(),
            callees: Default::default(),
            polls: Default::default(),
            compilable: None,
            trampolines: Default::default(),
            _held: Default::default(),
        };
        let word = |group| Word { group, ty: if group == OBJECT { WordType::Reference } else { WordType::Int } };
        check(&linked, &(0..END).map(word).collect::<Vec<_>>(), OBJECT, &before, &after);
    }

    #[track_caller]
    fn fails(self, position: usize, problem: &str) {
        let message = bpvm_object::catch_panic(|| self.check()).expect_err("the check let it through");
        let expected = format!("`example` is linked wrongly at {position}: {problem}");
        assert!(message.starts_with(&expected), "{message}");
    }
}

fn set(word: u32) -> Op {
    Op::Const { dst: Out(word), value: 7 }
}

fn give(word: u32) -> Op {
    Op::Return { src: In(word) }
}

/// A safepoint, whose callee's frame begins at `top`.
fn call(top: u32) -> Op {
    Op::Call { levels: 1, dst: Outs(0, 0), first: In::UNUSED, second: In::UNUSED, top: Top(top), entry: Address::NULL }
}

fn jump_by_bytes(bytes: i32) -> Op {
    Op::JumpIf { condition: In(NUMBER), to: Branch { to: bytes, costs_fuel: false } }
}

fn jump_by(instructions: i32) -> Op {
    jump_by_bytes(instructions * size_of::<Instruction>() as i32)
}

fn lost(register: u32) -> String {
    format!("register {register} no longer holds")
}

#[test]
fn every_register_is_in_the_frame() {
    let example = |register_of_b, reserve| Example { register_of_b, reserve, ..Example::of(&[set(B), give(B)]) };
    example(UNCHECKED_WORDS - 1, None).check();
    example(UNCHECKED_WORDS, None).fails(1, "it uses 4097 registers, and has room for 4096");
    example(5000, Some(5001)).check();
    example(5000, Some(5000)).fails(1, "it uses 5001 registers, and has room for 5000");
}

#[test]
fn a_register_is_written_before_it_is_read() {
    Example::of(&[set(A), give(A)]).check();
    Example::of(&[set(B), give(A)]).fails(2, &lost(A));
}

#[test]
fn a_register_is_written_on_every_path_to_its_read() {
    Example::of(&[set(A), jump_by(2), set(B), give(A)]).check();
    Example::of(&[set(B), jump_by(2), set(A), give(A)]).fails(4, &lost(A));
}

#[test]
fn words_share_a_register_only_in_turn() {
    let sharing = |code: &[Op]| Example { register_of_b: A, ..Example::of(code) };
    sharing(&[set(A), set(B), give(B)]).check();
    sharing(&[set(A), set(B), give(A)]).fails(3, &lost(A));
}

#[test]
fn a_word_that_a_loop_reads_again_keeps_its_register() {
    let code = [set(A), Op::Move { dst: Out(B), src: In(A) }, jump_by(-1), give(B)];
    Example::of(&code).check();
    Example { register_of_b: A, ..Example::of(&code) }.fails(2, &lost(A));
}

#[test]
fn a_stack_map_lists_only_references() {
    let mapping = |register| Example { mapped: vec![register], ..Example::of(&[call(END), set(A), give(A)]) };
    mapping(OBJECT).check();
    mapping(NUMBER).fails(1, "the stack map lists register 5, which holds no reference");
    mapping(A).fails(1, "the stack map lists register 6, which holds no reference");
}

#[test]
fn a_stack_map_lists_each_reference_that_is_read_later() {
    let code = [call(END), give(OBJECT)];
    Example { mapped: vec![OBJECT], ..Example::of(&code) }.check();
    Example::of(&code).fails(2, &lost(OBJECT));
}

#[test]
fn an_address_does_not_outlast_a_safepoint() {
    let address = Op::FieldAddress { dst: Out(A), object: Receiver { register: OBJECT, is_self: true } };
    let load = Op::LoadAt { dst: Outs(B, 1), address: In(A), offset: 0 };
    Example::of(&[address, load, call(END), give(B)]).check();
    Example::of(&[address, call(END), load, give(B)]).fails(3, &lost(A));
}

#[test]
fn nothing_is_kept_in_a_callees_frame() {
    Example::of(&[set(B), call(B + 1), give(B)]).check();
    Example::of(&[set(B), call(B), give(B)]).fails(3, &lost(B));
}

#[test]
fn a_jump_lands_at_the_start_of_an_instruction() {
    Example::of(&[jump_by(1), give(NUMBER)]).check();
    Example::of(&[jump_by_bytes(8), give(NUMBER)]).fails(1, "it jumps into the middle of an instruction");
}

#[test]
fn no_path_leaves_the_function() {
    Example::of(&[jump_by(0), give(NUMBER)]).check();
    Example::of(&[jump_by(-1), give(NUMBER)]).fails(1, "it leaves the function");
    Example::of(&[jump_by(2), give(NUMBER)]).fails(1, "it leaves the function");
    Example::of(&[set(A)]).fails(1, "it leaves the function");
}
