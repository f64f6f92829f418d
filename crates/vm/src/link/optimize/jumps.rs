//! Jumps that need not be taken, labels that are not used, and code that cannot be reached. Inlining leaves many.

use super::super::ir::{Ir, Node};
use crate::op::{Branch, Op};

/// How many jumps in a row are followed.
const HOPS: usize = 8;

pub fn tidy(ir: &mut Ir) {
    // Each step can give the other more to do.
    for _ in 0..2 {
        drop_unreached(ir);
        drop_short_jumps(ir);
    }
    drop_unreached(ir);
}

fn drop_short_jumps(ir: &mut Ir) {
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
}

/// Follows every path from the entry. A loop that only reaches itself must go too: what it reads may never be written,
/// and hoisting would move that read to where it runs.
fn drop_unreached(ir: &mut Ir) {
    let labels = ir.label_positions();
    let (mut is_reached, mut is_used) = (vec![false; ir.nodes.len()], vec![false; labels.len()]);
    let mut starts = vec![0];
    while let Some(start) = starts.pop() {
        for (node, is_reached) in ir.nodes[start..].iter_mut().zip(&mut is_reached[start..]) {
            if std::mem::replace(is_reached, true) {
                break;
            }
            if let Some(branch) = node.op.branch() {
                is_used[branch.to as usize] = true;
                starts.push(labels[branch.to as usize]);
            }
            if !node.op.falls_through() {
                break;
            }
        }
    }
    let mut is_reached = is_reached.into_iter();
    ir.nodes.retain(|node| match (is_reached.next(), node.op) {
        (_, Op::Nothing {}) => false,
        (_, Op::Label { label }) => is_used[label as usize],
        (is_reached, _) => is_reached == Some(true),
    });
}

/// Where a flag is set to a constant and then tested at once, jumps straight to the outcome. An inlined function that
/// returns a `bool` ends that way.
pub fn skip_known_tests(ir: &mut Ir) {
    let labels = ir.label_positions();
    let mut added: Vec<(usize, Op)> = Vec::new();
    for position in 0..ir.nodes.len() {
        let Op::Const { dst, value } = ir.nodes[position].op else { continue };
        let mut test = position + 1;
        for _ in 0..HOPS {
            match ir.nodes.get(test).map(|node| node.op) {
                Some(Op::Label { .. }) => test += 1,
                Some(Op::Jump { to: Branch { to, fuel: 0 } }) => test = labels[to as usize],
                _ => break,
            }
        }
        let (condition, is_taken, branch) = match ir.nodes.get(test).map(|node| node.op) {
            Some(Op::JumpIf { condition, to }) => (condition, value != 0, to),
            Some(Op::JumpUnless { condition, to }) => (condition, value == 0, to),
            _ => continue,
        };
        if condition.0 == dst.0 && branch.fuel == 0 {
            let label = if is_taken { branch.to as u32 } else { ir.new_label() };
            added.extend((!is_taken).then_some((test, Op::Label { label })));
            added.push((position, Op::Jump { to: Branch::to_label(label) }));
        }
    }
    added.sort_by_key(|&(after, _)| after);
    let mut added = added.into_iter().peekable();
    for (position, node) in std::mem::take(&mut ir.nodes).into_iter().enumerate() {
        let site = node.site;
        ir.nodes.push(node);
        ir.nodes.extend(
            std::iter::from_fn(|| added.next_if(|&(after, _)| after == position)).map(|(_, op)| Node::new(op, site)),
        );
    }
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
