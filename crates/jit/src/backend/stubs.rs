//! The signatures of machine code, and the two small functions that lead into it and out of it. See [`abi`](crate::abi).

use std::mem::offset_of;

use bpvm_ir::Op;
use bpvm_object::WORD;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{AbiParam, FuncRef, InstBuilder, MemFlagsData, Signature, Value};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::FunctionBuilder;

use crate::abi::{ARGUMENT_WORDS, Exit, Layout, RESULT_WORDS, header};
use crate::{Job, Start};

/// Every access is to memory that is there, and is aligned.
pub const TRUSTED: MemFlagsData = MemFlagsData::trusted();

/// How many words a function takes and gives in registers.
#[derive(Clone, Copy)]
pub struct Shape {
    pub arguments: u32,
    pub results: u32,
}

impl Shape {
    /// For a function that takes and gives so many words in all.
    pub fn new(argument_words: u32, result_words: u32) -> Self {
        let results = if result_words <= RESULT_WORDS { result_words } else { 0 };
        Self { arguments: argument_words.min(ARGUMENT_WORDS), results }
    }

    /// A function that never returns is taken to have no result. Its callers may expect one, but never get to read it. The one argument
    /// of a loop says where to begin.
    pub fn of(job: &Job) -> Self {
        let returned = |op: &Op| if let Op::Return { src } = op { Some(src.1) } else { None };
        let result_words = job.source.nodes.iter().find_map(|node| returned(&node.op));
        Self::new(if job.start == Start::Call { job.source.argument_words } else { 1 }, result_words.unwrap_or(0))
    }

    /// Floats travel as their bits, since a caller cannot always tell which of a callee's words are floats.
    pub fn signature(self) -> Signature {
        let words = |count: u32| vec![AbiParam::new(I64); count as usize];
        Signature { params: words(2 + self.arguments), returns: words(1 + self.results), call_conv: CallConv::Tail }
    }
}

/// The offset of a register in its frame.
pub fn register_offset(register: u32) -> i32 {
    register as i32 * WORD as i32
}

pub fn helper_signature() -> Signature {
    let call_conv = CallConv::triple_default(&target_lexicon::HOST);
    Signature { params: vec![AbiParam::new(I64); 3], returns: vec![AbiParam::new(I8)], call_conv }
}

pub fn trampoline_signature(call_conv: CallConv) -> Signature {
    Signature { params: vec![AbiParam::new(I64); 3], returns: vec![AbiParam::new(I8).uext()], call_conv }
}

pub fn cold_call_signature() -> Signature {
    Signature::new(CallConv::PreserveAll)
}

pub fn trampoline(builder: &mut FunctionBuilder<'_>, callee: FuncRef, job: &Job) {
    let ([machine, frame, head], shape, layout) = (begin(builder), Shape::of(job), &job.layout);
    // Cranelift leaves the pinned register alone, but Rust expects to get it back.
    let callers_register = builder.ins().get_pinned_reg(I64);
    builder.ins().set_pinned_reg(machine);
    let mut arguments = vec![frame, builder.ins().load(I64, TRUSTED, machine, layout.fuel as i32)];
    if job.start == Start::Call {
        for word in 0..shape.arguments {
            arguments.push(builder.ins().load(I64, TRUSTED, frame, register_offset(header::WORDS + word)));
        }
    } else {
        arguments.push(head);
    }
    let call = builder.ins().call(callee, &arguments);
    let results = builder.inst_results(call).to_vec();

    let (ended, done) = (builder.create_block(), builder.create_block());
    let has_ended = builder.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, results[0], 0);
    builder.ins().brif(has_ended, ended, &[], done, &[]);

    builder.switch_to_block(ended);
    let machine = builder.ins().get_pinned_reg(I64);
    builder.ins().store(TRUSTED, results[0], machine, layout.fuel as i32);
    if shape.results > 0 {
        let target = builder.ins().load(I64, TRUSTED, frame, register_offset(header::RESULT));
        for (word, &result) in (0..).zip(&results[1..]) {
            builder.ins().store(TRUSTED, result, target, register_offset(word));
        }
    }
    builder.ins().jump(done, &[]);

    builder.switch_to_block(done);
    builder.ins().set_pinned_reg(callers_register);
    builder.ins().return_(&[has_ended]);
}

/// Calls a helper with every register saved, so that a call on a path that is seldom taken costs the other paths nothing. Its arguments and
/// its result are in the machine's [`Exit`], since passing them in registers would tie the caller's hands after all.
pub fn cold_call(builder: &mut FunctionBuilder<'_>, layout: &Layout) {
    let [] = begin(builder);
    let (signature, machine) = (builder.import_signature(helper_signature()), builder.ins().get_pinned_reg(I64));
    let [helper, frame, instruction] =
        [offset_of!(Exit, helper), offset_of!(Exit, frame), offset_of!(Exit, instruction)]
            .map(|field| builder.ins().load(I64, TRUSTED, machine, (layout.exit + field) as i32));
    let call = builder.ins().call_indirect(signature, helper, &[machine, frame, instruction]);
    let (status, machine) = (builder.inst_results(call)[0], builder.ins().get_pinned_reg(I64));
    builder.ins().store(TRUSTED, status, machine, (layout.exit + offset_of!(Exit, status)) as i32);
    builder.ins().return_(&[]);
}

/// Starts a function's first block, and gives its parameters.
fn begin<const N: usize>(builder: &mut FunctionBuilder<'_>) -> [Value; N] {
    let block = builder.create_block();
    builder.append_block_params_for_function_params(block);
    builder.switch_to_block(block);
    std::array::from_fn(|position| builder.block_params(block)[position])
}
