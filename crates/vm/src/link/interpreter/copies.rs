//! Gets rid of moves. Most of those that are left by now put a call's arguments into the callee's frame.

use super::{Code, Node};
use crate::ir::{Dataflow, Effect, In, Out, Var};
use crate::link::optimize::forward_results;
use crate::op::Op;

pub fn reduce(code: &mut Code) {
    forward(code);
    if code.nodes.iter().any(|node| is_small_copy(&node.op)) {
        split(code);
        forward(code);
    }
    join(code);
}

/// Among other things, this computes an argument straight into the callee's frame.
fn forward(code: &mut Code) {
    let (counts, first_outgoing) = (code.counts(), code.first_outgoing);
    let barrier = |word: u32| if word >= first_outgoing { Effect::Safepoint } else { Effect::Control };
    forward_results(&mut code.nodes, counts, barrier);
    code.compact();
}

/// A few words are quicker to move singly than through `memmove`.
fn is_small_copy(op: &Op) -> bool {
    matches!(op, Op::MoveMany { src, .. } if src.1 <= Var::SMALL_WORDS)
}

fn split(code: &mut Code) {
    for node in std::mem::take(&mut code.nodes) {
        match node.op {
            Op::MoveMany { dst, src } if is_small_copy(&node.op) => {
                let copy = |word: u32| Node::new(Op::Move { dst: Out(dst.0 + word), src: In(src.0 + word) }, node.site);
                code.nodes.extend((0..src.1).map(copy));
            }
            _ => code.nodes.push(node),
        }
    }
}

/// Makes one instruction of two moves in a row, where the second does not depend on the first.
fn join(code: &mut Code) {
    for position in 1..code.nodes.len() {
        if let (Op::Move { dst, src }, Op::Move { dst: other_dst, src: other_src }) =
            (code.nodes[position - 1].op, code.nodes[position].op)
            && dst.0 != other_src.0
        {
            code.nodes[position - 1].remove();
            code.nodes[position].op = Op::MoveTwo { dst, src, other_dst, other_src };
        }
    }
}
