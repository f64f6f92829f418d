//! Replaces an instruction whose result is in a register already, because it ran before or its value was just stored.

use super::super::ir::{Home, Ir, Node};
use super::memory::{changes, is_repeatable};
use super::{Joins, WINDOW};
use crate::op::{Access, In, Op, Out};

/// A result that is still in its register.
struct Known {
    /// The instruction that would give it, writing to [`NOWHERE`].
    question: Node,
    answer: u32,
    since: usize,
}

const NOWHERE: Out = Out(0);

pub fn reuse_results(ir: &mut Ir) {
    let joins = Joins::of(ir);
    let mut known: Vec<Known> = Vec::new();
    for (position, node) in ir.nodes.iter_mut().enumerate() {
        if let Some(doubtful_from) = joins.doubtful_from(&node.op) {
            known.retain(|known| known.since < doubtful_from);
        }
        let mut asked = question(node);
        if let Some((op, dst)) = asked
            && let Some(found) = known.iter().find(|known| known.question.op == op)
        {
            node.op = Op::Move { dst: Out(dst), src: In(found.answer) };
            asked = None;
        }
        known.retain(|known| !changes(&node.op, &known.question.op));
        let mut overwrites_input = false;
        node.each_run(|access, &mut first, len| {
            if access != Access::Read {
                let reads_it = |question: &mut Node| question.touches(first, len, |access| access == Access::Read);
                known.retain_mut(|known| {
                    !(first..first + len).contains(&known.answer) && !reads_it(&mut known.question)
                });
                overwrites_input |= asked.is_some_and(|(op, _)| reads_it(&mut Node::new(op, Default::default())));
            }
        });
        if let Some((op, answer)) = asked.filter(|_| !overwrites_input).or_else(|| stored(node.op))
            && !matches!(ir.words[answer as usize].home, Home::Passed(_))
        {
            known.drain(..known.len().saturating_sub(WINDOW));
            known.push(Known { question: Node::new(op, node.site), answer, since: position });
        }
    }
}

/// An instruction with a result of one word, apart from where that goes, and where it goes.
fn question(node: &Node) -> Option<(Op, u32)> {
    let (mut asked, mut dst) = (Node::new(Some(node.op).filter(is_repeatable)?, node.site), None);
    asked.each_run(|access, first, len| {
        if access == Access::Write && len == 1 {
            dst = Some(std::mem::replace(first, NOWHERE.0));
        }
    });
    // As floats 0.0 equals -0.0, but as operands they differ.
    let has_zero = matches!(asked.op, Op::AddFloatConst { b, .. } | Op::MulFloatConst { b, .. } | Op::MulConstAdd { b, .. } if b == 0.0);
    dst.filter(|_| !has_zero).map(|dst| (asked.op, dst))
}

/// The load that would give back what a store has written.
fn stored(op: Op) -> Option<(Op, u32)> {
    let dst = NOWHERE;
    match op {
        Op::StoreGlobal { src, global } => Some((Op::LoadGlobal { dst, global }, src.0)),
        Op::StoreField { field, src } | Op::StoreFieldReference { field, src } => {
            Some((Op::LoadField { dst, field }, src.0))
        }
        Op::StoreElement { element, src } => Some((Op::LoadElement { dst, element }, src.0)),
        _ => None,
    }
}
