//! Where each word is live: from every read, walk backward until a write. The work is in proportion to the ranges
//! found, where the usual sets of all words for all blocks would be quadratic in a long function.

use crate::{Access, Dataflow, Effect};

/// The instructions at whose start a word is live, both ends included.
pub type Range = (u32, u32);

/// Where an instruction can go on.
pub struct Flow<Targets> {
    /// The positions that it can jump to.
    pub targets: Targets,
    pub falls_through: bool,
}

pub struct Liveness {
    /// For each instruction, the first of its block.
    block_start: Vec<u32>,
    /// For the first instruction of a block, those that can come before it.
    predecessors: Vec<Vec<u32>>,
    /// For each word, in order.
    reads: Vec<Vec<u32>>,
    writes: Vec<Vec<u32>>,
    /// For the first instruction of a block, the last word that was found to be live there.
    entered_by: Vec<usize>,
}

impl Liveness {
    pub fn new<N: Dataflow, Targets: IntoIterator<Item = usize>>(
        nodes: &mut [N],
        words: usize,
        flow_of: impl Fn(&mut N) -> Flow<Targets>,
    ) -> Self {
        let mut falls_through = Vec::with_capacity(nodes.len());
        let mut predecessors = vec![Vec::new(); nodes.len()];
        let (mut reads, mut writes) = (vec![Vec::new(); words], vec![Vec::new(); words]);
        for (node, position) in nodes.iter_mut().zip(0..) {
            node.each_word(|access, word| {
                if access != Access::Write {
                    reads[word].push(position);
                }
                if access != Access::Read {
                    writes[word].push(position);
                }
            });
            let flow = flow_of(node);
            for target in flow.targets {
                predecessors[target].push(position);
            }
            falls_through.push(flow.falls_through);
        }
        let mut block_start = vec![0; nodes.len()];
        for position in 1..nodes.len() {
            let starts_block = nodes[position - 1].effect() == Effect::Control || !predecessors[position].is_empty();
            block_start[position] = if starts_block { position as u32 } else { block_start[position - 1] };
            if starts_block && falls_through[position - 1] {
                predecessors[position].push(position as u32 - 1);
            }
        }
        Self { entered_by: vec![usize::MAX; nodes.len()], block_start, predecessors, reads, writes }
    }

    pub fn writes(&self, word: usize) -> &[u32] {
        &self.writes[word]
    }

    /// A word's ranges, in order and apart. Ask once for each word.
    pub fn ranges(&mut self, word: usize) -> Vec<Range> {
        let writes = &self.writes[word];
        let mut ranges = Vec::new();
        let mut live_at = std::mem::take(&mut self.reads[word]);
        while let Some(last) = live_at.pop() {
            let start = self.block_start[last as usize];
            let earlier = writes[..writes.partition_point(|&write| write < last)].last();
            let first = earlier.map_or(start, |write| start.max(write + 1));
            ranges.push((first, last));
            if first == start && std::mem::replace(&mut self.entered_by[start as usize], word) != word {
                let keeps_it = |before: &&u32| writes.binary_search(before).is_err();
                live_at.extend(self.predecessors[start as usize].iter().filter(keeps_it));
            }
        }
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let joins = next.0 <= kept.1 + 1;
            if joins {
                kept.1 = kept.1.max(next.1);
            }
            joins
        });
        ranges
    }
}
