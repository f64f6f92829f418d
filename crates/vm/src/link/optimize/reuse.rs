//! Common subexpressions: replaces an instruction whose result is in a word already, because the same one ran before or
//! the value was just stored.
//!
//! That is no gain where the back end would have fused the instruction into another. In `x * body.mass + y * body.mass`
//! the interpreter reads the property as part of each multiplication, and one shared load would be an instruction more.
//! So fused instructions are left alone.

use super::{Joins, WINDOW};
use crate::ir::{Access, Dataflow, Ins, Ir, Node, Op, Outs};

/// A result that is still in a word.
struct Available {
    /// The instruction that would give it, with 0 for its destination.
    expression: Node,
    word: u32,
    since: usize,
}

pub fn reuse_results(ir: &mut Ir, find_fused: impl Fn(&Ir) -> Vec<bool>) {
    let joins = Joins::of(ir);
    let mut available: Vec<Available> = Vec::new();
    // Most functions repeat nothing, and never need to ask.
    let mut fused: Option<Vec<bool>> = None;
    for position in 0..ir.nodes.len() {
        if let Some(from) = joins.forget_from(&ir.nodes[position].op, position) {
            available.retain(|result| result.since < from);
        }
        let mut computed = expression_of(&ir.nodes[position]);
        if let Some((expression, dst)) = &computed {
            let mut same = available.iter().filter(|result| result.expression.op == expression.op);
            let is_worth_it = |result: &&Available| {
                let fused = fused.get_or_insert_with(|| find_fused(ir));
                !fused[result.since] && !fused[position]
            };
            if let Some(result) = same.find(is_worth_it) {
                ir.nodes[position].op = Op::Move { dst: Outs(*dst, 1), src: Ins(result.word, 1) };
                computed = None;
            }
        }

        let node = &mut ir.nodes[position];
        if node.op.may_write() {
            available.retain(|result| !node.op.changes(&result.expression.op));
        }
        node.each_run(|access, &mut first, len| {
            if access != Access::Read {
                let reads_it = |expression: &mut Node| expression.touches(first, len, |access| access == Access::Read);
                available.retain_mut(|result| {
                    !(first..first + len).contains(&result.word) && !reads_it(&mut result.expression)
                });
                // After `i = i + 1`, `i` does not hold `i + 1`.
                computed.take_if(|(expression, _)| reads_it(expression));
            }
        });
        if let Some((expression, word)) = computed.or_else(|| load_of_stored(node)) {
            available.drain(..available.len().saturating_sub(WINDOW));
            available.push(Available { expression, word, since: position });
        }
    }
}

/// For a repeatable instruction with a result of one word: the instruction without its destination, and that word.
fn expression_of(node: &Node) -> Option<(Node, u32)> {
    if !node.op.is_repeatable() {
        return None;
    }
    let (mut expression, mut dst) = (Node { op: node.op.clone(), site: node.site }, None);
    expression.each_run(|access, first, len| {
        if access == Access::Write && len == 1 {
            dst = Some(std::mem::take(first));
        }
    });
    Some((expression, dst?))
}

/// For a store of one word: the load that would read it back, and that word.
fn load_of_stored(node: &Node) -> Option<(Node, u32)> {
    let Op::Store { to, src: Ins(word, 1), .. } = node.op else { return None };
    let op = Op::Load { dst: Outs(0, 1), from: to };
    op.is_repeatable().then_some((Node { op, site: node.site }, word))
}
