//! Moves pure work that is the same on every turn out of its loop. Most of it is constants.

use std::ops::RangeInclusive;

use super::super::ir::{Home, Ir, Node};
use crate::op::{Access, Effect, Op};

/// The most instructions moved out of one loop. Some come from branches that are seldom taken, and cost each entry.
const MOST_HOISTED: usize = 32;

pub fn hoist_invariants(ir: &mut Ir) {
    let counts = ir.counts();
    let mut hoisted: Vec<(usize, Node)> = Vec::new();
    let mut written_in = vec![usize::MAX; ir.words.len()];
    for (number, body) in loops(ir).into_iter().enumerate() {
        let (start, before) = (*body.start(), hoisted.len());
        for node in &mut ir.nodes[body.clone()] {
            node.each_word(|access, word| {
                if access != Access::Read {
                    written_in[word] = number;
                }
            });
        }
        for node in &mut ir.nodes[body] {
            let mut can_move = node.op.effect() == Effect::Pure && node.op != Op::Nothing {};
            node.each_word(|access, word| {
                can_move &= match access {
                    Access::Read => written_in[word] != number,
                    _ => counts[word].writes == 1 && ir.words[word].home == Home::Anywhere,
                };
            });
            if can_move && hoisted.len() - before < MOST_HOISTED {
                node.each_word(|_, word| written_in[word] = usize::MAX);
                hoisted.push((start, node.take()));
            }
        }
    }
    let mut hoisted = hoisted.into_iter().peekable();
    for (position, node) in std::mem::take(&mut ir.nodes).into_iter().enumerate() {
        ir.nodes.extend(std::iter::from_fn(|| hoisted.next_if(|(start, _)| *start == position)).map(|(_, node)| node));
        ir.nodes.push(node);
    }
    ir.drop_nothings();
}

/// The loops that can be entered only at their first instruction, in order, so an outer one before those inside it.
fn loops(ir: &mut Ir) -> Vec<RangeInclusive<usize>> {
    // The first and the last jump to each label.
    let mut sources = vec![(usize::MAX, 0); ir.labels as usize];
    for (position, node) in ir.nodes.iter_mut().enumerate() {
        if let Some(branch) = node.op.branch() {
            let (first, last) = &mut sources[branch.to as usize];
            (*first, *last) = (position.min(*first), position);
        }
    }
    let sources_of = |node: &Node| if let Op::Label { label } = node.op { Some(sources[label as usize]) } else { None };
    let body = |(head, node): (usize, &Node)| {
        let end = sources_of(node).map(|(_, last)| last).filter(|&last| last > head)?;
        // A loop that is tested at the bottom begins with a jump to its test.
        let start = head - usize::from(head > 0 && matches!(ir.nodes[head - 1].op, Op::Jump { .. }));
        let is_closed =
            ir.nodes[head..=end].iter().filter_map(sources_of).all(|(first, last)| first >= start && last <= end);
        is_closed.then_some(start..=end)
    };
    ir.nodes.iter().enumerate().filter_map(body).collect()
}
