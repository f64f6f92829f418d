//! Follows constants and copies forward, so that an instruction reads the original and the copy can go.

use super::Joins;
use super::fold::fold;
use crate::ir::{Access, Dataflow, In, Ins, Ir, Op, WordType};

#[derive(Clone, Copy)]
enum Fact {
    Unknown,
    Constant(u64),
    /// The same as this word, for as long as it has this version.
    Copy(u32, u32),
}

struct Facts {
    facts: Vec<Fact>,
    /// How often each word has been written so far.
    versions: Vec<u32>,
}

pub fn propagate(ir: &mut Ir) {
    let (counts, joins) = (ir.counts(), Joins::of(ir));
    let is_written_once = |word: u32| counts[word as usize].writes == 1;
    let words = &ir.words;
    let is_bits = |word: u32| words[word as usize].ty == WordType::Bits;
    let mut known = Facts { facts: vec![Fact::Unknown; words.len()], versions: vec![0; words.len()] };
    // The facts that hold only on the paths through where they were learnt: a position and a word each.
    let mut on_this_path: Vec<(usize, u32)> = Vec::new();
    for (position, node) in ir.nodes.iter_mut().enumerate() {
        if let Some(from) = joins.forget_from(&node.op, position) {
            for (_, word) in on_this_path.drain(on_this_path.partition_point(|&(since, _)| since < from)..) {
                known.facts[word as usize] = Fact::Unknown;
            }
        }
        node.each_run(|access, first, len| {
            let original = known.original(*first);
            // Several words can be replaced only by consecutive words of one value.
            let is_in_step = |word: u32| {
                known.original(*first + word) == original + word
                    && words[(original + word) as usize].group == words[original as usize].group
            };
            if access == Access::Read && (1..len).all(is_in_step) {
                *first = original;
            }
        });
        if let Some(simpler) = fold(&node.op, |word| known.constant(word)) {
            node.op = simpler;
        }
        node.each_word(|access, word| {
            if access != Access::Read {
                known.facts[word] = Fact::Unknown;
                known.versions[word] += 1;
            }
        });
        let (dst, fact, holds_everywhere) = match node.op {
            Op::Const { dst, value } => (dst.0, Fact::Constant(value), is_written_once(dst.0)),
            // What reads a variant's word may take it for another type, in an arm that this value never reaches.
            Op::Move { dst, src: Ins(src, 1) } if !is_bits(dst.0) || is_bits(src) => {
                (dst.0, Fact::Copy(src, known.versions[src as usize]), is_written_once(dst.0) && is_written_once(src))
            }
            _ => continue,
        };
        known.facts[dst as usize] = fact;
        if !holds_everywhere {
            on_this_path.push((position, dst));
        }
    }
}

impl Facts {
    fn original(&self, word: u32) -> u32 {
        match self.facts[word as usize] {
            Fact::Copy(original, version) if self.versions[original as usize] == version => original,
            _ => word,
        }
    }

    fn constant(&self, word: In) -> Option<u64> {
        if let Fact::Constant(value) = self.facts[word.0 as usize] { Some(value) } else { None }
    }
}
