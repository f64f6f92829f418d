//! The interpreter's back end: from the [IR](crate::ir) to the executable instructions of [`op`](crate::op).
//!
//! Dispatch is most of an interpreter's cost, so the aim is few instructions. `select` picks one for each of the IR's,
//! `fuse` joins neighbours, and `copies` gets rid of moves. Then `stack_checks` breaks up long straight code, `allocate`
//! gives each word a register, and `emit` lays the code out with its handlers and stack maps.

mod allocate;
mod check;
mod copies;
mod emit;
mod fuse;
mod liveness;
mod select;
mod stack_checks;

use bpvm_object::Heap;

use super::Linked;
use super::cache::Version;
use crate::Machine;
use crate::ir::{
    Access, CallTarget, Count, Dataflow, Effect, Ins, Ir, Operand, Outs, ResultVar, RuntimeCall, Site, Var, Word,
    count_uses,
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
    extra: Option<Box<Extra>>,
}

/// What does not fit in an instruction.
enum Extra {
    Runtime { dst: Option<ResultVar>, call: RuntimeCall, arguments: Box<[Var]> },
    Call { target: Option<CallTarget>, outgoing: Ins },
}

pub fn generate(ir: Ir, version: Version, machine: &Machine) -> Linked {
    let mut code = select::select(&ir, &machine.heap);
    if machine.config.cache {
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
        Self { op, site, arithmetic_site: site, origin: 0, extra: None }
    }
}

impl Dataflow for Node {
    fn each_run(&mut self, mut visit: impl FnMut(Access, &mut u32, u32)) {
        self.op.each_run(&mut visit);
        match self.extra.as_deref_mut() {
            Some(Extra::Runtime { dst, arguments, .. }) => {
                arguments.each_run(&mut visit);
                dst.each_run(&mut visit);
            }
            Some(Extra::Call { outgoing, .. }) => outgoing.each_run(&mut visit),
            None => {}
        }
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
        (self.op, self.extra) = (Op::Nothing {}, None);
    }
}
