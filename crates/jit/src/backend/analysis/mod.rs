//! What the translation has to know of a function beforehand: which part of it to compile, which words are live where, and what is
//! certain of their values.

mod facts;
mod range;

use std::ops::RangeInclusive;

use bpvm_ir::{Dataflow, Effect, Flow, Liveness, Node, Op, WordType, count_uses, label_positions};
pub use facts::{Facts, Known};
pub use range::Range;

use crate::{Job, Refusal, Start};

/// The most words, over all the places at which they are listed. Each may take a store, so this bounds the size of the code.
const MOST_LIVE_WORDS: usize = 200_000;

pub struct Analysis {
    /// The positions that are compiled.
    pub region: RangeInclusive<usize>,
    /// For each label.
    pub label_positions: Vec<usize>,
    /// By position, the words that may still be read. They are listed only [where that is needed](lists_live_words).
    pub live: Vec<Vec<u32>>,
    /// For each word, its bits if it only ever has those.
    pub constants: Vec<Option<u64>>,
    /// For each word, how many instructions read it.
    pub reads: Vec<u32>,
    /// For each word, whether it is a reference that some call needs to be in the frame. Those are stored whenever they are written.
    pub is_in_frame: Vec<bool>,
    /// For each label, what is known there.
    pub known: Vec<Known>,
}

impl Analysis {
    pub fn of(job: &Job) -> Result<Self, Refusal> {
        let source = &job.source;
        let mut nodes = source.nodes.clone();
        let label_positions = label_positions(&nodes, source.labels);
        let region = match job.start {
            Start::Call => 0..=nodes.len() - 1,
            Start::Loop(head) => source.loops_round(head),
        };
        let live = live_words(&mut nodes, source.words.len(), &label_positions)?;

        let counts = count_uses(&mut nodes, source.words.len(), source.argument_words);
        let mut constants = vec![None; source.words.len()];
        for node in &nodes {
            if let Op::Const { dst, value } = node.op {
                constants[dst.0 as usize] = (counts[dst.0 as usize].writes == 1).then_some(value);
            }
        }
        let mut is_in_frame = vec![false; source.words.len()];
        for position in region.clone().filter(|&position| is_often_a_safepoint(&nodes, position)) {
            for &word in &live[position] {
                is_in_frame[word as usize] = source.words[word as usize].ty == WordType::Reference;
            }
        }
        let known = facts::at_labels(&mut nodes, &constants, &label_positions, &live);
        let reads = counts.iter().map(|count| count.reads).collect();
        Ok(Self { region, label_positions, live, constants, reads, is_in_frame, known })
    }
}

/// Whether the instruction at a position is a call that always fails, such as that of `error`.
pub fn always_fails(nodes: &[Node], position: usize) -> bool {
    nodes.get(position + 1).is_some_and(|next| matches!(next.op, Op::Unreachable {}))
}

/// Whether a position is at or just after a label, a jump, a safepoint or a burn. Only there can the interpreter take over.
pub fn lists_live_words(nodes: &[Node], position: usize) -> bool {
    let is_notable = |node: &Node| node.effect() >= Effect::Safepoint || matches!(node.op, Op::Burn {});
    nodes.get(position).is_some_and(is_notable) || is_notable(&nodes[position.saturating_sub(1)])
}

/// An allocation is a safepoint only on its slow path, which can store the references itself.
fn is_often_a_safepoint(nodes: &[Node], position: usize) -> bool {
    match nodes[position].op {
        Op::Call { .. } | Op::CallMethod { .. } | Op::CallValue { .. } | Op::MapSet { .. } => true,
        Op::Runtime { .. } => !always_fails(nodes, position),
        _ => false,
    }
}

/// The interpreter's stack maps come from the same [`Liveness`], so a safepoint's list has every reference that its map has.
fn live_words(nodes: &mut [Node], words: usize, label_positions: &[usize]) -> Result<Vec<Vec<u32>>, Refusal> {
    let listed: Vec<usize> = (0..nodes.len()).filter(|&position| lists_live_words(nodes, position)).collect();
    let flow_of = |node: &mut Node| Flow {
        targets: Vec::from_iter(node.op.edges().iter().map(|edge| label_positions[edge.label.index()])),
        falls_through: node.op.falls_through(),
    };
    let mut liveness = Liveness::new(nodes, words, flow_of);
    let (mut live, mut total) = (vec![Vec::new(); nodes.len() + 1], 0);
    for word in 0..words {
        for (first, last) in liveness.ranges(word) {
            let from_first = &listed[listed.partition_point(|&position| position < first as usize)..];
            for &position in from_first.iter().take_while(|&&position| position <= last as usize) {
                live[position].push(word as u32);
                total += 1;
            }
        }
        if total > MOST_LIVE_WORDS {
            return Err(Refusal::TooLarge);
        }
    }
    Ok(live)
}
