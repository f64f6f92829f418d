//! The optimisations that any back end gains from. Each pass takes time in proportion to the function's length.
//!
//! A word with one write has that value wherever it is read. What is known of any other word is carried forward through
//! branches, and forgotten at the head of a loop.

mod array_copies;
mod cells;
mod fallbacks;
mod fold;
mod forward;
mod hoist;
mod jumps;
mod propagate;
mod reuse;

pub use forward::{forward_results, sole_writer};

use crate::ir::{Access, Dataflow, Effect, Ins, Ir, Location, Memory, Node, Op, Outs, Var};

/// How many instructions apart two may be and still be combined.
const WINDOW: usize = 24;

/// Where paths meet.
struct Joins {
    /// For each label, the positions of the first and the last jump to it.
    sources: Vec<(usize, usize)>,
}

/// `find_fused` says, by position, which instructions the back end would merge with others. See [`reuse`].
pub fn optimize(ir: &mut Ir, find_fused: impl Fn(&Ir) -> Vec<bool>) {
    jumps::tidy(ir);
    if ir.nodes.iter().any(|node| matches!(node.op, Op::NewCell { .. })) {
        // This takes out the closures that were inlined wherever they are called, which would keep their cells.
        remove_unused(ir);
        cells::keep_in_registers(ir);
    }
    let counts = ir.counts();
    forward_results(&mut ir.nodes, counts, |_| Effect::Control);
    split_copies(ir);
    propagate::propagate(ir);
    remove_unused(ir);
    array_copies::drop_needless_copies(ir);
    fallbacks::join_with_lookups(ir);
    hoist::hoist_invariants(ir);
    jumps::skip_known_tests(ir);
    jumps::tidy(ir);
    remove_unused(ir);
    jumps::thread(ir);
    jumps::tidy(ir);
    merge_checks(ir);
    reuse::reuse_results(ir, find_fused);
    propagate::propagate(ir);
    remove_unused(ir);
    jumps::tidy(ir);
}

impl Joins {
    fn of(ir: &mut Ir) -> Self {
        let mut sources = vec![(usize::MAX, 0); ir.labels as usize];
        for (position, node) in ir.nodes.iter_mut().enumerate() {
            for edge in node.op.edges() {
                let (first, last) = &mut sources[edge.label.index()];
                (*first, *last) = (position.min(*first), position);
            }
        }
        Self { sources }
    }

    fn sources(&self, op: &Op) -> Option<(usize, usize)> {
        if let Op::Label { label } = *op { Some(self.sources[label.index()]) } else { None }
    }

    /// If the instruction at a position is a label, the position from which on all that was learnt has to be forgotten
    /// there. That is the first jump to it, which skips the code in between. At the head of a loop it is the start of
    /// the function.
    fn forget_from(&self, op: &Op, position: usize) -> Option<usize> {
        self.sources(op).map(|(first, last)| if last > position { 0 } else { first })
    }
}

/// Copies small values word by word, so that each word can be followed.
fn split_copies(ir: &mut Ir) {
    let nodes = std::mem::take(&mut ir.nodes);
    ir.nodes.reserve(nodes.len());
    for node in nodes {
        match node.op {
            Op::Nothing {} => {}
            Op::Move { dst, src } if src.1 <= Var::SMALL_WORDS => {
                for word in 0..src.1 {
                    let op = Op::Move { dst: Outs(dst.0 + word, 1), src: Ins(src.0 + word, 1) };
                    ir.nodes.push(Node { op, site: node.site });
                }
            }
            _ => ir.nodes.push(node),
        }
    }
}

/// Removes instructions that do nothing but write words which are never read.
fn remove_unused(ir: &mut Ir) {
    let mut counts = ir.counts();
    // Just before a return, only the words that it returns are read.
    let mut returned: Option<Ins> = None;
    for node in ir.nodes.iter_mut().rev() {
        let is_read = |word: usize| match returned {
            Some(Ins(first, len)) => (first..first + len).contains(&(word as u32)),
            None => counts[word].reads > 0,
        };
        let mut is_needed = node.effect() > Effect::Reads && !node.op.only_allocates();
        if !is_needed {
            node.each_word(|access, word| is_needed |= access != Access::Read && is_read(word));
        }
        if is_needed {
            returned = if let Op::Return { src } = node.op { Some(src) } else { None };
        } else {
            node.each_word(|access, word| counts[word].reads -= u32::from(access == Access::Read));
            node.remove();
        }
    }
    ir.compact();
}

/// An inlined method is preceded by a check of its receiver. If it begins by loading a property, the load can make that
/// check instead.
fn merge_checks(ir: &mut Ir) {
    for position in 1..ir.nodes.len() {
        let [check, load] = &mut ir.nodes[position - 1..=position] else { continue };
        if let Op::CheckObject { object: checked } = check.op
            && let Op::Load { from: Location { memory: Memory::Object(object), .. }, .. } = &mut load.op
            && object.is_self
            && object.register == checked.register
        {
            (*object, load.site) = (checked, check.site);
            check.remove();
        }
    }
    ir.compact();
}
