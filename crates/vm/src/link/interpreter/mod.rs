//! The interpreter's back end: from the [IR](crate::ir) to the executable instructions of [`op`](crate::op).
//!
//! Dispatch is most of an interpreter's cost, so the aim is few instructions. `select` picks one for each of the IR's,
//! `rows` joins the loads and stores of a Rust vector, `fuse` joins other neighbours, and `copies` gets rid of moves. Then
//! `stack_checks` breaks up long straight code, `allocate` gives each word a register, and `emit` lays the code out with its
//! handlers and stack maps.
//!
//! A function that may get machine code has `gates` in place of the three passes that join instructions. Machine code needs each
//! instruction of the IR to have its own here.

mod allocate;
mod check;
mod copies;
mod emit;
mod fuse;
mod gates;
mod rows;
mod select;
mod stack_checks;

use bpvm_object::Heap;

use super::cache::Version;
use super::{BackEnd, Linked};
use crate::Machine;
use crate::ir::{
    Access, Count, Dataflow, Effect, Ins, Ir, Operand, Outs, ResultVar, Running, Site, Var, Word, count_uses,
};
use crate::op::Op;

/// Executable instructions that still have words in place of registers, and labels in place of distances.
struct Code {
    nodes: Vec<Node>,
    /// Those of the IR, and then the back end's own.
    words: Vec<Word>,
    argument_words: u32,
    /// From this word on they are *outgoing*: they stand for the arguments in a callee's frame. No safepoint may come
    /// between a write of one and its call, since the collector does not look there and other calls reuse the space.
    first_outgoing: u32,
    labels: u32,
}

struct Node {
    op: Op,
    site: Site,
    /// Where an overflow is reported. It differs from `site` once two instructions are fused.
    arithmetic_site: Site,
    /// The position of the IR's instruction that it was selected for.
    origin: u32,
    /// What a runtime call reads and writes, which does not fit in an instruction.
    arguments: Box<[Var]>,
    result: Option<ResultVar>,
    /// The outgoing words that a call passes.
    outgoing: Ins,
    running: Running,
}

pub(super) fn generate(ir: Ir, version: Version, back_end: BackEnd, machine: &Machine) -> Linked {
    let mut code = select::select(&ir, &machine.heap);
    if back_end == BackEnd::MachineCode {
        gates::insert(&mut code);
    } else if machine.config.cache && ir.pinned.is_none() {
        rows::join(&mut code);
        fuse::fuse(&mut code, |_| {});
        copies::reduce(&mut code);
    }
    stack_checks::insert(&mut code);
    emit::emit(code, ir, version, machine)
}

/// For each instruction of the IR, whether it would be fused with another.
pub fn find_fused(ir: &Ir, heap: &Heap) -> Vec<bool> {
    let mut is_fused = vec![false; ir.nodes.len()];
    fuse::fuse(&mut select::select(ir, heap), |node| is_fused[node.origin as usize] = true);
    is_fused
}

impl Code {
    fn counts(&mut self) -> Vec<Count> {
        count_uses(&mut self.nodes, self.words.len(), self.argument_words)
    }

    fn compact(&mut self) {
        self.nodes.retain(|node| !matches!(node.op, Op::Nothing {}));
    }

    fn is_argument(&self, word: u32) -> bool {
        word < Ir::FIRST_ARGUMENT + self.argument_words
    }
}

impl Node {
    fn new(op: Op, site: Site) -> Self {
        Self {
            op,
            site,
            arithmetic_site: site,
            origin: 0,
            arguments: Box::default(),
            result: None,
            outgoing: Ins::NONE,
            running: Running::default(),
        }
    }
}

impl Dataflow for Node {
    fn each_run(&mut self, mut visit: impl FnMut(Access, &mut u32, u32)) {
        self.op.each_run(&mut visit);
        self.arguments.each_run(&mut visit);
        self.result.each_run(&mut visit);
        self.outgoing.each_run(&mut visit);
        self.running.each_run(&mut visit);
    }

    fn effect(&self) -> Effect {
        self.op.effect()
    }

    fn as_copy(&self) -> Option<(Outs, Ins)> {
        match self.op {
            Op::Move { dst, src } => Some((Outs(dst.0, 1), Ins(src.0, 1))),
            Op::MoveMany { dst, src } => Some((dst, src)),
            _ => None,
        }
    }

    fn remove(&mut self) {
        *self = Self { origin: self.origin, ..Self::new(Op::Nothing {}, self.site) };
    }
}
