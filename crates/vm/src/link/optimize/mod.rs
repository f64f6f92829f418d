//! Fewer instructions. Dispatch is most of an interpreter's cost, so every pass here removes some or joins them.
//!
//! There is no SSA form. The compiler writes most registers once and none is read before it is written, so a word with
//! one write has that value wherever it is read. Other words are followed forward through branches, as
//! far as the next loop. Every pass is linear.

mod forward;
mod fuse;
mod hoist;
mod jumps;
mod memory;
mod propagate;
mod reuse;
mod select;

use super::ir::{Count, Home, Ir, Node};
use crate::op::{Access, Effect, In, Op, Out};

/// How many instructions apart two may be and still be joined.
const WINDOW: usize = 24;
/// A copy of up to this many words is split, so that each word can be followed.
const SPLIT_WORDS: u32 = 8;

/// Where paths meet.
struct Joins {
    /// For each label, the first and the last jump to it, and its own position.
    sources: Vec<(usize, usize)>,
    labels: Vec<usize>,
}

pub fn optimize(ir: &mut Ir) {
    jumps::tidy(ir);
    forward::forward_results(ir);
    split_copies(ir);
    propagate::propagate(ir);
    remove_unused(ir);
    hoist::hoist_invariants(ir);
    jumps::skip_known_tests(ir);
    jumps::tidy(ir);
    remove_unused(ir);
    jumps::thread(ir);
    jumps::tidy(ir);
    fuse::fuse(ir);
    // After fusion, which needs a load to have one reader and then does better.
    reuse::reuse_results(ir);
    propagate::propagate(ir);
    remove_unused(ir);
    jumps::tidy(ir);
    forward::forward_results(ir);
    join_copies(ir);
}

impl Joins {
    fn of(ir: &mut Ir) -> Self {
        let mut sources = vec![(usize::MAX, 0); ir.labels as usize];
        for (position, node) in ir.nodes.iter_mut().enumerate() {
            if let Some(branch) = node.op.branch() {
                let (first, last) = &mut sources[branch.to as usize];
                (*first, *last) = (position.min(*first), position);
            }
        }
        Self { sources, labels: ir.label_positions() }
    }

    fn sources(&self, op: &Op) -> Option<(usize, usize)> {
        if let Op::Label { label } = *op { Some(self.sources[label as usize]) } else { None }
    }

    /// At a label, the position from which what was learnt may not hold on every way here.
    fn doubtful_from(&self, op: &Op) -> Option<usize> {
        let (Op::Label { label }, (first, last)) = (*op, self.sources(op)?) else { return None };
        Some(if last > self.labels[label as usize] { 0 } else { first })
    }
}

fn split_copies(ir: &mut Ir) {
    for node in std::mem::take(&mut ir.nodes) {
        match node.op {
            Op::MoveMany { dst, src } if src.1 <= SPLIT_WORDS => {
                let copy = |word: u32| Node::new(Op::Move { dst: Out(dst.0 + word), src: In(src.0 + word) }, node.site);
                ir.nodes.extend((0..src.1).map(copy));
            }
            _ => ir.nodes.push(node),
        }
    }
}

/// Makes one instruction of two copies in a row, where the second does not depend on the first.
fn join_copies(ir: &mut Ir) {
    for position in 1..ir.nodes.len() {
        if let (Op::Move { dst, src }, Op::Move { dst: other_dst, src: other_src }) =
            (ir.nodes[position - 1].op, ir.nodes[position].op)
            && dst.0 != other_src.0
        {
            ir.nodes[position - 1].take();
            ir.nodes[position].op = Op::MoveTwo { dst, src, other_dst, other_src };
        }
    }
}

/// Removes instructions that do nothing but write words which are never read.
fn remove_unused(ir: &mut Ir) {
    let mut counts = ir.counts();
    // Just before a return, only what it returns is read.
    let mut returned: Option<u32> = None;
    for node in ir.nodes.iter_mut().rev() {
        let mut is_needed = !is_harmless(&node.op);
        let is_read = |word: usize| returned.map_or(counts[word].reads > 0, |returned| returned as usize == word);
        node.each_word(|access, word| is_needed |= access != Access::Read && is_read(word));
        if is_needed {
            returned = if let Op::Return { src } = node.op { Some(src.0) } else { None };
        } else {
            node.take().each_word(|access, word| counts[word].reads -= u32::from(access == Access::Read));
        }
    }
    ir.drop_nothings();
}

/// Whether an instruction can neither fail nor change anything but its registers.
fn is_harmless(op: &Op) -> bool {
    match op {
        Op::LoadField { field, .. } | Op::LoadFieldBool { field, .. } | Op::LoadFieldVec3 { field, .. } => {
            field.object.is_self
        }
        _ => op.effect() <= Effect::Reads,
    }
}

/// The position of the instruction that writes some words shortly before `reader`, if nothing else uses them.
fn sole_writer(ir: &Ir, counts: &[Count], reader: usize, first: u32, len: u32) -> Option<usize> {
    let writer = counts[first as usize].written_at;
    let is_sole = ir.words[first as usize].home == Home::Anywhere
        && (reader.saturating_sub(WINDOW)..reader).contains(&writer)
        && counts[first as usize..][..len as usize].iter().all(|count| count.writes == 1 && count.reads == 1);
    is_sole.then_some(writer)
}
