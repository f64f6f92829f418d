//! Register allocation, by a linear scan over live ranges. It also finds the references for the stack maps.
//!
//! ```text
//! | header | arguments | locals and temporaries | header | outgoing arguments ...
//! 0        HEADER                               top, where a callee's frame begins
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::{HashMap, HashSet};

use super::{Code, Node};
use crate::ir::{Effect, Flow, Ir, Liveness, WordType};
use crate::link::linked::LiveReference;
use crate::op::HEADER;

pub struct Allocation {
    /// For each word.
    pub registers: Vec<u32>,
    /// The end of the function's own registers.
    pub top: u32,
    /// The references that are live at some safepoint.
    pub references: Vec<LiveReference>,
}

/// The time for which a group needs its registers. Instruction `n` reads at `2n` and writes at `2n + 1`.
#[derive(Clone, Copy)]
struct Interval {
    start: u32,
    end: u32,
    words: u32,
}

/// The branches of `code` go to positions.
pub fn allocate(code: &mut Code, ir: &Ir) -> Allocation {
    let (intervals, mut references) = live_intervals(code, ir);
    let (group_registers, top) = scan(code, &intervals);
    let register = |word: u32| {
        let group = code.words[word as usize].group;
        if code.is_argument(word) {
            HEADER + word - Ir::FIRST_ARGUMENT
        } else if word >= code.first_outgoing {
            top + HEADER + word - code.first_outgoing
        } else {
            group_registers[group as usize] + word - group
        }
    };
    for live in &mut references {
        live.register = register(live.register);
    }
    Allocation { registers: (0..code.words.len() as u32).map(register).collect(), top, references }
}

/// Each group's interval, at its first word, and the ranges of the reference words that are live at some safepoint.
fn live_intervals(code: &mut Code, ir: &Ir) -> (Vec<Interval>, Vec<LiveReference>) {
    let is_safepoint = |(node, position): (&Node, u32)| (node.op.effect() == Effect::Safepoint).then_some(position);
    let safepoints: Vec<u32> = code.nodes.iter().zip(0..).filter_map(is_safepoint).collect();
    let flow_of = |node: &mut Node| Flow {
        targets: node.op.branch().map(|branch| branch.to as usize),
        falls_through: node.op.falls_through(),
    };
    let mut liveness = Liveness::new(&mut code.nodes, code.words.len(), flow_of);
    let mut intervals = vec![Interval { start: u32::MAX, end: 0, words: 0 }; code.first_outgoing as usize];
    let mut references = Vec::new();
    let pinned = ir.pinned.iter().flatten().flat_map(|(_, var)| var.first..var.first + var.words);
    let (pinned, end): (HashSet<u32>, _) = (pinned.collect(), code.nodes.len() as u32 - 1);
    for (word, info) in code.words[..code.first_outgoing as usize].iter().enumerate() {
        let (interval, is_reference) = (&mut intervals[info.group as usize], info.ty == WordType::Reference);
        let mut cover =
            |start: u32, end: u32| (interval.start, interval.end) = (interval.start.min(start), interval.end.max(end));
        for write in liveness.writes(word) {
            cover(2 * write + 1, 2 * write + 1);
        }
        let is_pinned = pinned.contains(&(word as u32));
        for (first, last) in if is_pinned { vec![(0, end)] } else { liveness.ranges(word) } {
            // Reading a register that was never written would hand the collector a stale word.
            assert!(
                first > 0 || is_pinned || code.is_argument(word as u32) || !is_reference,
                "a reference is read before it is written in `{}`",
                ir.function.qualified_name()
            );
            // A jump may carry the word on to its target, so what the jump writes must go elsewhere.
            cover(2 * first, 2 * last + u32::from(code.nodes[last as usize].op.effect() == Effect::Control));
            let next_safepoint = safepoints.get(safepoints.partition_point(|&safepoint| safepoint < first));
            if is_reference && next_safepoint.is_some_and(|&safepoint| safepoint <= last) {
                references.push(LiveReference { register: word as u32, first, last });
            }
        }
        interval.words += 1;
    }
    (intervals, references)
}

/// The first register of each group, and the end of them all.
fn scan(code: &Code, intervals: &[Interval]) -> (Vec<u32>, u32) {
    let needs_room = |&group: &usize| !code.is_argument(group as u32) && intervals[group].start != u32::MAX;
    let mut groups: Vec<usize> = (0..intervals.len()).filter(needs_room).collect();
    groups.sort_by_key(|&group| intervals[group].start);
    let mut registers = vec![0; intervals.len()];
    let mut top = HEADER + code.argument_words;
    // Registers are reused only by a group of the same size, so two groups never overlap in part.
    let mut free: HashMap<u32, Vec<u32>> = HashMap::new();
    let mut in_use: BinaryHeap<Reverse<(u32, usize)>> = BinaryHeap::new();
    for group in groups {
        let Interval { start, end, words } = intervals[group];
        while let Some(&Reverse((_, done))) = in_use.peek().filter(|Reverse((end, _))| *end < start) {
            in_use.pop();
            free.entry(intervals[done].words).or_default().push(registers[done]);
        }
        registers[group] = free.get_mut(&words).and_then(Vec::pop).unwrap_or_else(|| {
            top += words;
            top - words
        });
        in_use.push(Reverse((end, group)));
    }
    (registers, top)
}
