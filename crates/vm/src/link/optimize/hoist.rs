//! Moves work that is the same on every turn out of its loop, if it cannot fail: constants, pure operations, and loads
//! of what the loop does not change.

use std::ops::{Range, RangeInclusive};

use super::Joins;
use crate::ir::{Access, Dataflow, Effect, Ir, Memory, Node, Op, Outs};

/// The most instructions moved out of one loop. Some come from branches that are seldom taken, and cost each entry.
const MOST_HOISTED: usize = 32;
/// A loop with more stores than this keeps its loads, so that the pass stays linear.
const MOST_WRITERS: usize = 64;

pub fn hoist_invariants(ir: &mut Ir) {
    let loops = loops(ir);
    if loops.is_empty() {
        return;
    }
    let counts = ir.counts();
    // Each instruction that has been taken out, and the position to put it before.
    let mut hoisted: Vec<(usize, Node)> = Vec::new();
    // For each word, the number of the last loop that was seen to write it.
    let mut written_in = vec![usize::MAX; ir.words.len()];
    for (number, body) in loops.into_iter().enumerate() {
        let (start, most) = (*body.start(), hoisted.len() + MOST_HOISTED);
        for node in &mut ir.nodes[body.clone()] {
            node.each_word(|access, word| {
                if access != Access::Read {
                    written_in[word] = number;
                }
            });
        }
        let writers: Vec<usize> = body.clone().filter(|&position| ir.nodes[position].op.may_write()).collect();
        let (unguarded, scope) = (unguarded(ir, &body), ir.nodes[*body.end()].site.scope);
        for position in body {
            let is_guarded = !unguarded.contains(&position);
            let mut can_move =
                hoisted.len() < most && can_run_early(ir, &ir.nodes[position], scope, &writers, is_guarded);
            let node = &mut ir.nodes[position];
            node.each_word(|access, word| {
                can_move &= if access == Access::Read { written_in[word] != number } else { counts[word].writes == 1 };
            });
            if can_move {
                node.each_word(|_, word| written_in[word] = usize::MAX);
                hoisted.push((start, Node { op: std::mem::replace(&mut node.op, Op::Nothing {}), site: node.site }));
            }
        }
    }
    ir.insert_all(hoisted);
    ir.compact();
}

/// The instructions that run whenever a loop is entered: from its entry to the first that may jump, fail or write.
fn unguarded(ir: &Ir, body: &RangeInclusive<usize>) -> Range<usize> {
    let mut entry = *body.start();
    if let Op::Jump { to } = ir.nodes[entry].op {
        let is_target = |&at: &usize| matches!(ir.nodes[at].op, Op::Label { label } if label == to.label);
        let Some(test) = body.clone().find(is_target) else { return 0..0 };
        entry = test;
    }
    let goes_on = |node: &&Node| matches!(node.op, Op::Label { .. }) || node.op.effect() <= Effect::Reads;
    entry..entry + ir.nodes[entry..=*body.end()].iter().take_while(goes_on).count()
}

/// Whether an instruction does the same before a loop as in it, given the same inputs. `scope` is that of the function
/// whose loop it is, and `writers` is the positions of the loop's instructions that may write to the heap.
fn can_run_early(ir: &Ir, node: &Node, scope: u32, writers: &[usize], is_guarded: bool) -> bool {
    let op = &node.op;
    let is_unchanged =
        || writers.len() <= MOST_WRITERS && !writers.iter().any(|&writer| ir.nodes[writer].op.changes(op));
    match *op {
        Op::Nothing {} => false,
        // Before its guard, the word may hold no array: it may be an optional's `none`, or a field of another variant.
        Op::ArrayLen { .. } => !is_guarded && is_unchanged(),
        Op::Load { dst: Outs(_, 1), from } => match from.memory {
            Memory::Global(_) => is_unchanged(),
            // The `self` of a method that is inlined inside the loop may be `none` until that call checks it.
            Memory::Object(object) => {
                let is_checked = Some(object.register) == ir.own_object || node.site.scope == scope;
                object.is_self && is_checked && is_unchanged()
            }
            _ => false,
        },
        _ => op.effect() == Effect::Pure,
    }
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
