//! Jumps that need not be taken, labels that are not used, and code that cannot be reached. Inlining leaves many.

use super::super::ir::Ir;
use crate::op::{Branch, Op};

/// How many jumps in a row are followed.
const HOPS: usize = 8;

pub fn tidy(ir: &mut Ir) {
    for position in 0..ir.nodes.len() {
        match (ir.nodes[position].op, ir.nodes.get(position + 1).map(|next| next.op)) {
            (Op::Jump { to }, _) if is_next(ir, to, position) => _ = ir.nodes[position].take(),
            (Op::JumpIf { condition, to: over }, Some(Op::Jump { to })) if is_next(ir, over, position + 1) => {
                ir.nodes[position].take();
                ir.nodes[position + 1].op = Op::JumpUnless { condition, to };
            }
            (Op::JumpUnless { condition, to: over }, Some(Op::Jump { to })) if is_next(ir, over, position + 1) => {
                ir.nodes[position].take();
                ir.nodes[position + 1].op = Op::JumpIf { condition, to };
            }
            _ => {}
        }
    }
    let mut is_used = vec![false; ir.labels as usize];
    ir.nodes.iter_mut().filter_map(|node| node.op.branch()).for_each(|branch| is_used[branch.to as usize] = true);
    let mut is_reached = true;
    ir.nodes.retain(|node| match node.op {
        Op::Nothing {} => false,
        Op::Label { label } => {
            is_reached |= is_used[label as usize];
            is_used[label as usize]
        }
        op => {
            std::mem::replace(&mut is_reached, false) && {
                is_reached = op.falls_through();
                true
            }
        }
    });
}

/// Sends a jump that lands on another jump, or on a return, straight there.
pub fn thread(ir: &mut Ir) {
    let labels = ir.label_positions();
    let landing = |ir: &Ir, branch: Branch| {
        let ops = ir.nodes[labels[branch.to as usize]..].iter().map(|node| node.op);
        ops.take(HOPS).find(|op| !matches!(op, Op::Label { .. }))
    };
    for position in 0..ir.nodes.len() {
        let Some(&mut mut branch) = ir.nodes[position].op.branch() else { continue };
        for _ in 0..HOPS {
            // A jump that costs fuel stays, so that running out is reported at the loop.
            let Some(Op::Jump { to: Branch { to, fuel: 0 } }) = landing(ir, branch) else { break };
            branch.to = to;
        }
        match (ir.nodes[position].op, landing(ir, branch)) {
            (Op::Jump { .. }, Some(op @ (Op::Return { .. } | Op::ReturnNothing {}))) if branch.fuel == 0 => {
                ir.nodes[position].op = op
            }
            _ => ir.nodes[position].op.branch().into_iter().for_each(|own| *own = branch),
        }
    }
}

/// Whether a branch goes to the instruction after this position.
fn is_next(ir: &Ir, branch: Branch, position: usize) -> bool {
    let following = ir.nodes[position + 1..].iter().map(|node| node.op);
    following
        .take_while(|op| matches!(op, Op::Label { .. } | Op::Nothing {}))
        .any(|op| op == Op::Label { label: branch.to as u32 })
}
