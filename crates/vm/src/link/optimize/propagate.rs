//! Follows constants and copies forward, so that an instruction reads the original and the copy can go.

use super::super::ir::{Home, Ir};
use super::Joins;
use super::select::select;
use crate::op::{Access, In, Op};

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
    let is_fixed = |word: u32| counts[word as usize].writes == 1;
    let words = &ir.words;
    let mut known = Facts { facts: vec![Fact::Unknown; words.len()], versions: vec![0; words.len()] };
    // The facts that hold only on the paths through where they were learnt: a position and a word each.
    let mut passing: Vec<(usize, u32)> = Vec::new();
    for (position, node) in ir.nodes.iter_mut().enumerate() {
        if let Some(doubtful_from) = joins.doubtful_from(&node.op) {
            let doubtful = passing.drain(passing.partition_point(|&(since, _)| since < doubtful_from)..);
            doubtful.for_each(|(_, word)| known.facts[word as usize] = Fact::Unknown);
        }
        node.each_run(|access, first, len| {
            let original = known.original(*first);
            let is_in_step = |word: u32| {
                known.original(*first + word) == original + word
                    && words[(original + word) as usize].group == words[original as usize].group
            };
            if access == Access::Read && (1..len).all(is_in_step) {
                *first = original;
            }
        });
        node.op = select(node.op, |word| known.constant(word));
        node.each_word(|access, word| {
            if access != Access::Read {
                known.facts[word] = Fact::Unknown;
                known.versions[word] += 1;
            }
        });
        let (dst, fact, is_lasting) = match node.op {
            Op::Const { dst, value } => (dst.0, Fact::Constant(value), is_fixed(dst.0)),
            Op::Move { dst, src } => {
                (dst.0, Fact::Copy(src.0, known.versions[src.0 as usize]), is_fixed(dst.0) && is_fixed(src.0))
            }
            _ => continue,
        };
        if !matches!(words[dst as usize].home, Home::Passed(_)) {
            known.facts[dst as usize] = fact;
            passing.extend((!is_lasting).then_some((position, dst)));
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
