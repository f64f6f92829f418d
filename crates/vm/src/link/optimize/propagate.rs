//! Follows constants and copies forward, so that an instruction reads the original and the copy can go.

use super::super::ir::{Home, Ir};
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
    /// Each with the block that it holds in, or `None` if it holds everywhere.
    facts: Vec<(Fact, Option<u32>)>,
    /// How often each word has been written so far.
    versions: Vec<u32>,
    block: u32,
}

pub fn propagate(ir: &mut Ir) {
    let counts = ir.counts();
    let is_fixed = |word: u32| counts[word as usize].writes == 1;
    let words = &ir.words;
    let mut known = Facts { facts: vec![(Fact::Unknown, None); words.len()], versions: vec![0; words.len()], block: 0 };
    for node in &mut ir.nodes {
        known.block += u32::from(matches!(node.op, Op::Label { .. }));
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
                known.facts[word].0 = Fact::Unknown;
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
            known.facts[dst as usize] = (fact, (!is_lasting).then_some(known.block));
        }
    }
}

impl Facts {
    fn fact(&self, word: u32) -> Fact {
        let (fact, block) = self.facts[word as usize];
        if block.is_none_or(|block| block == self.block) { fact } else { Fact::Unknown }
    }

    fn original(&self, word: u32) -> u32 {
        match self.fact(word) {
            Fact::Copy(original, version) if self.versions[original as usize] == version => original,
            _ => word,
        }
    }

    fn constant(&self, word: In) -> Option<u64> {
        if let Fact::Constant(value) = self.fact(word.0) { Some(value) } else { None }
    }
}
