//! From the linker's IR to Cranelift's, one instruction at a time. Each word is in one of Cranelift's variables.
//!
//! An instruction has a fast path, which is written here in line. Any of its checks may lead to a [failure](exits), or to its *slow
//! path*, where the interpreter does the whole instruction as a [step](steps). So nothing may be changed before the last such check.

mod allocation;
mod arithmetic;
mod blocks;
mod calls;
mod control;
mod cursors;
mod exits;
mod memory;
mod objects;
mod steps;
mod vectors;
mod words;

use std::collections::BTreeSet;

use bpvm_bytecode::Builtin;
use bpvm_ir::{Effect, Ins, Ir, Op, Outs, RuntimeCall};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, FuncRef, InstBuilder, SigRef, Value};
use cranelift_frontend::{FunctionBuilder, Variable};

use super::analysis::{Analysis, Facts, always_fails};
use super::stubs;
use crate::abi::{Alertness, Layout, header};
use crate::{Job, Place, Source, Start};

struct Translator<'a, 'f> {
    builder: &'a mut FunctionBuilder<'f>,
    job: &'a Job,
    source: &'a Source,
    layout: &'a Layout,
    analysis: &'a Analysis,
    alertness: Alertness,
    facts: Facts<'a>,
    /// The instruction that is being translated.
    position: usize,
    /// Whether the code that is being written can run. It cannot between a jump and the next label.
    is_open: bool,
    frame: Value,
    fuel: Variable,
    /// For each register, its variable for ints and that for floats, once they have been used.
    variables: Vec<[Option<Variable>; 2]>,
    /// For each label, once it has been used.
    labels: Vec<Option<Block>>,
    slow_path: Option<Block>,
    /// The words whose object's body has been loaded since the last label or call, and its address. An instruction loads a body
    /// before it first jumps to its slow path, so these are good after that too.
    bodies: Vec<(u32, Value)>,
    /// The words that have been divided since the last label and still hold the same ints, each pair with its quotient.
    quotients: Vec<([u32; 2], Value)>,
    shared: exits::SharedBlocks,
    own: FuncRef,
    helper_signature: SigRef,
    /// The signature and the address of [`stubs::cold_call`].
    cold_call: (SigRef, usize),
}

/// `own` is the function that is being built.
pub fn translate(
    builder: &mut FunctionBuilder<'_>,
    job: &Job,
    analysis: &Analysis,
    alertness: Alertness,
    own: FuncRef,
    cold_call: usize,
) {
    let first = builder.create_block();
    builder.append_block_params_for_function_params(first);
    builder.switch_to_block(first);
    builder.seal_block(first);
    let params = builder.block_params(first).to_vec();
    let fuel = builder.declare_var(I64);
    builder.def_var(fuel, params[1]);
    let mut translator = Translator {
        job,
        source: &job.source,
        layout: &job.layout,
        analysis,
        alertness,
        facts: Facts::new(&analysis.constants),
        position: 0,
        is_open: true,
        frame: params[0],
        fuel,
        variables: vec![[None; 2]; job.source.top as usize],
        labels: vec![None; job.source.labels as usize],
        slow_path: None,
        bodies: Vec::new(),
        quotients: Vec::new(),
        shared: exits::SharedBlocks::default(),
        own,
        helper_signature: builder.import_signature(stubs::helper_signature()),
        cold_call: (builder.import_signature(stubs::cold_call_signature()), cold_call),
        builder,
    };
    match job.start {
        Start::Call => translator.start_at_call(&params[2..]),
        Start::Loop(_) => translator.start_at_loop(params[2]),
    }
    translator.region();
    translator.finish_exits();
}

impl<'a> Translator<'a, '_> {
    fn start_at_call(&mut self, passed: &[Value]) {
        let passed = (Ir::FIRST_ARGUMENT..).zip(passed.iter().copied());
        self.leave_if_near_a_limit(|this| {
            for (word, bits) in passed.clone() {
                this.store_register(this.register(word), bits);
            }
        });
        let first_in_frame = Ir::FIRST_ARGUMENT + passed.clone().count() as u32;
        for (word, bits) in passed {
            self.write(word, bits);
        }
        for word in first_in_frame..Ir::FIRST_ARGUMENT + self.source.argument_words {
            if self.analysis.reads[word as usize] > 0 {
                self.reload(word);
            }
        }
    }

    /// `wanted` is the position of the label at which the call is.
    fn start_at_loop(&mut self, wanted: Value) {
        // These are the labels that have gates.
        let edges = self.source.nodes.iter().flat_map(|node| node.op.edges());
        let heads = edges.filter(|edge| edge.costs_fuel).map(|edge| self.analysis.label_positions[edge.label.index()]);
        let heads = BTreeSet::from_iter(heads.filter(|head| self.analysis.region.contains(head)));
        for &head in &heads {
            let other = self.block();
            if Some(&head) != heads.last() {
                let is_other = self.compare_with(IntCC::NotEqual, wanted, head as i64);
                self.branch_if(is_other, other);
            }
            self.position = head;
            self.leave_if_near_a_limit(|_| {});
            for &word in &self.analysis.live[head] {
                self.reload(word);
            }
            let Op::Label { label } = self.source.nodes[head].op else { unreachable!("a loop begins with a label") };
            let block = self.block_of(label);
            self.jump(block);
            if Some(&head) != heads.last() {
                self.enter(other);
            }
        }
        self.is_open = false;
    }

    /// Makes at the start the checks that every call in the function would otherwise make. `write_out` puts in the frame
    /// whatever the interpreter needs, and is not there yet.
    fn leave_if_near_a_limit(&mut self, write_out: impl FnOnce(&mut Self)) {
        let nodes = &self.source.nodes[self.analysis.region.clone()];
        let Some(levels) = nodes.iter().filter_map(|node| levels_of_call(&node.op)).max() else { return };
        let near = self.cold_block();
        let left = self.load_register(header::LEVELS_LEFT);
        let is_deep = self.compare_with(IntCC::SignedLessThan, left, self.layout.least_levels + i64::from(levels));
        self.branch_if(is_deep, near);
        let (pointer, floor) = (self.builder.ins().get_stack_pointer(I64), self.load_machine(self.layout.stack_floor));
        let is_low = self.builder.ins().icmp(IntCC::UnsignedLessThan, pointer, floor);
        self.branch_if(is_low, near);
        self.aside(near, |this| {
            write_out(this);
            this.leave_for_interpreter(this.position);
        });
    }

    fn region(&mut self) {
        let (mut position, last) = self.analysis.region.clone().into_inner();
        while position <= last {
            self.position = position;
            let count = self.instructions();
            for node in &self.source.nodes[position..position + count] {
                if !matches!(node.op, Op::Label { .. }) {
                    self.facts.go_past(&mut node.op.clone());
                }
            }
            position += count;
        }
        if self.is_open {
            self.exit_at(position);
        }
    }

    /// Translates the present instruction, or that and a branch on its result, and says how many that was.
    fn instructions(&mut self) -> usize {
        let op = self.op();
        if let Op::Label { label } = *op {
            self.place(label);
            return 1;
        }
        if !self.is_open {
            return 1;
        }
        // Nothing can follow an instruction that jumps, and a callee's time is its own.
        let polls_first = op.effect() == Effect::Control || self.callee_levels().is_some();
        if polls_first {
            self.poll();
        }
        if self.test_and_branch() {
            return 2;
        }
        self.instruction(op);
        self.finish_slow_path();
        self.is_open = op.falls_through();
        if !polls_first {
            self.poll();
        }
        1
    }

    fn instruction(&mut self, op: &'a Op) {
        match *op {
            Op::Nothing {} | Op::Label { .. } => {}
            Op::Const { dst, value } => self.write_constant(dst.0, value),
            Op::Move { dst, src } => self.copy(dst, src),
            Op::Clear { dst } => self.clear(dst),
            Op::GetByte { dst, src, shift } => self.get_byte(dst, src, shift),
            Op::SetByte { dst, word, src, shift } => self.set_byte(dst, word, src, shift),

            Op::Unary { dst, op, src } => self.unary(dst, op, src),
            Op::Binary { dst, op, a, b } => self.binary(dst, op, a, arithmetic::Right::Word(b)),
            Op::BinaryConst { dst, op, a, b } => self.binary(dst, op, a, arithmetic::Right::Constant(b)),
            Op::Maths { dst, function, a, b, c } => self.maths(dst, function, [a, b, c]),
            Op::CompareInt { dst, op, a, b } => self.compare_ints(dst, op, a, b),
            Op::CompareFloat { dst, op, a, b } => self.compare_floats(dst, op, a, b),
            Op::AddVec3 { .. } | Op::SubVec3 { .. } | Op::ScaleVec3 { .. } | Op::DotVec3 { .. } => self.vector(op),
            Op::MulQuat { dst, a, b } => self.multiply_rotations(dst, a, b),
            Op::RotateVec3 { dst, rotation, vector } => self.rotate(dst, rotation, vector),

            Op::SameObject { dst, .. }
            | Op::IsGone { dst, .. }
            | Op::IsFunctionGone { dst, .. }
            | Op::HasClass { dst, .. }
            | Op::IsInstance { dst, .. } => self.test_to_bool(dst),
            Op::Narrow { dst, object } => self.copy(Outs(dst.0, 1), Ins(object.0, 1)),
            Op::CastObject { dst, src, .. } | Op::CastToInterface { dst, src, .. } => self.cast_object(dst, src),
            Op::SameText { dst, a, b } => self.same_text(dst, a, b),
            Op::CheckObject { object } => _ = self.object(object),
            Op::CheckClass { class } => self.check_class(class),
            Op::CheckTag { tag, expected, is_optional } => self.check_tag(tag, expected, is_optional),

            Op::New { dst, pins, bytes, .. } => self.new_object(dst, pins, bytes),
            Op::NewClosure { dst, shape, captures } => self.new_closure(dst, shape, captures),
            Op::NewCell { dst, ty, src, stride } => self.new_cell(dst, ty, src, stride),
            Op::LoadCaptures { dst } => self.load_captures(dst),
            Op::Load { dst, from } => self.load_from(dst, from),
            Op::Store { to, src, barrier } => self.store_to(to, src, barrier.is_some()),
            Op::LoadF32 { dst, object, offset } => self.load_f32(dst, object, offset),
            Op::StoreF32 { object, offset, src } => self.store_f32(object, offset, src),
            Op::LoadNarrow { dst, object, offset, width } => self.load_narrow(dst, object, offset, width),
            Op::StoreNarrow { object, offset, width, src } => self.store_narrow(object, offset, width, src),
            Op::Time { dst } => self.read_machine(dst, self.layout.time),
            Op::FrameNumber { dst } => self.read_machine(dst, self.layout.frame_number),
            Op::Timestamp { dst } => self.read_machine(dst, self.layout.timestamp),
            Op::Listeners { dst } => self.read_machine(dst, self.layout.listeners),
            Op::ArrayLen { dst, array } => self.array_len(dst, array),
            Op::Push { array, src, stride } => self.push(array, src, stride),
            Op::Pop { dst, array, stride, .. } => self.pop(dst, array, stride),

            Op::Runtime { ref call, ref arguments, .. }
                if **call == RuntimeCall::Library(Builtin::ArrayCheckWritable) =>
            {
                self.check_writable(arguments[0].input())
            }
            Op::Runtime { .. } if always_fails(&self.source.nodes, self.position) => self.cold_step(),
            Op::Runtime { .. }
            | Op::QuatFromAxisAngle { .. }
            | Op::StringLen { .. }
            | Op::MapLen { .. }
            | Op::MapHas { .. }
            | Op::MapGet { .. }
            | Op::MapFind { .. }
            | Op::MapSet { .. }
            | Op::MapStamp { .. }
            | Op::NextEntry { .. } => self.step(),

            Op::Call { dst, ref arguments, .. } => self.call(dst, arguments),
            Op::CallMethod { dst, receiver, selector, ref arguments, .. } => {
                self.call_method(dst, receiver, selector, arguments)
            }
            Op::CallValue { dst, function, ref arguments, .. } => self.call_value(dst, function, arguments),
            Op::Burn {} => self.burn(|this| this.exit_at(this.position + 1)),
            Op::Return { src } => self.return_words(src),
            Op::Unreachable {} => self.exit_at(self.position),

            Op::Jump { to } => self.take(to),
            Op::Branch { condition, when, to } => self.branch(condition, when, to),
            Op::Switch { value, ref to } => self.switch(value, to),
            Op::NextInt { counter, end, to } => self.next_int(counter, end, to),
            Op::NextIntInclusive { counter, last, to } => self.next_int_inclusive(counter, last, to),
            Op::NextStep { counter, end, step, inclusive, to } => self.next_step(counter, end, step, inclusive, to),
            Op::NextElement { dst, array, index, stride, to } => self.next_element(dst, array, index, stride, to),
            Op::OpenCursor { array, at_end, if_empty } => self.open_cursor(array, at_end, if_empty),
            Op::CloseCursor {} => self.close_cursor(),
            Op::NextAtCursor { dst, position, stride, to } => self.next_at_cursor(dst, position, stride, to),
            Op::NextHandler { dst, to } => self.next_handler(dst, to),
            Op::JumpIfPlain { handler, to } => self.jump_if_plain(handler, to),
        }
    }

    fn op(&self) -> &'a Op {
        &self.source.nodes[self.position].op
    }

    fn own_place(&self) -> &'a Place {
        &self.job.places[self.position]
    }

    /// If the present instruction calls script, how much of the limit on depth that takes.
    fn callee_levels(&self) -> Option<u8> {
        levels_of_call(self.op())
    }
}

fn levels_of_call(op: &Op) -> Option<u8> {
    match *op {
        Op::Call { levels, .. } | Op::CallMethod { levels, .. } | Op::CallValue { levels, .. } => Some(levels),
        _ => None,
    }
}
