//! Moves work that is the same on every turn out of its loop, if it cannot fail: constants, pure operations, and loads
//! of what the loop does not change.

use std::ops::RangeInclusive;

use super::super::ir::{Home, Ir, Node};
use super::Joins;
use super::memory::{changes, may_write};
use crate::op::{Access, Effect, HEADER, Op};

/// The most instructions moved out of one loop. Some come from branches that are seldom taken, and cost each entry.
const MOST_HOISTED: usize = 32;
/// A loop with more stores than this keeps its loads, so that the pass stays linear.
const MOST_WRITERS: usize = 64;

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
        let writers: Vec<Op> = ir.nodes[body.clone()].iter().map(|node| node.op).filter(may_write).collect();
        let is_unchanged = |op: &Op| writers.len() <= MOST_WRITERS && !writers.iter().any(|writer| changes(writer, op));
        for node in &mut ir.nodes[body] {
            let mut can_move = match node.op {
                Op::Nothing {} => false,
                Op::LoadGlobal { .. } | Op::ArrayLen { .. } => is_unchanged(&node.op),
                // The `self` of an inlined method is known to be there only after its call.
                Op::LoadField { field, .. } | Op::LoadFieldBool { field, .. } => {
                    ir.has_self && field.object.is_self && field.object.register == HEADER && is_unchanged(&node.op)
                }
                _ => node.op.effect() == Effect::Pure,
            };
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
    let joins = Joins::of(ir);
    let sources_of = |node: &Node| joins.sources(&node.op);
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
