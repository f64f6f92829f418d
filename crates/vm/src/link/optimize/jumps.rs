//! Jumps that need not be taken, labels that are not used, and code that cannot be reached. Inlining leaves many.

use crate::ir::{Dataflow, Edge, Ir, Label, Node, Op};

/// How many jumps in a row are followed.
const HOPS: usize = 8;

pub fn tidy(ir: &mut Ir) {
    drop_unreached(ir);
    // Each step can give the other more to do.
    for _ in 0..2 {
        if !drop_short_jumps(ir) {
            break;
        }
        drop_unreached(ir);
    }
}

/// Removes a jump to the next instruction, and turns a branch over a jump into the opposite branch. It says whether it
/// found any.
fn drop_short_jumps(ir: &mut Ir) -> bool {
    let mut has_changed = false;
    for position in 0..ir.nodes.len() {
        match (&ir.nodes[position].op, ir.nodes.get(position + 1).map(|next| &next.op)) {
            (&Op::Jump { to }, _) if is_next(ir, to.label, position) => {}
            (&Op::Branch { condition, when, to: over }, Some(&Op::Jump { to }))
                if is_next(ir, over.label, position + 1) =>
            {
                ir.nodes[position + 1].op = Op::Branch { condition, when: !when, to };
            }
            _ => continue,
        }
        ir.nodes[position].remove();
        has_changed = true;
    }
    has_changed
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
            for edge in node.op.edges() {
                is_used[edge.label.index()] = true;
                starts.push(labels[edge.label.index()]);
            }
            if !node.op.falls_through() {
                break;
            }
        }
    }
    let mut is_reached = is_reached.into_iter();
    ir.nodes.retain(|node| match (is_reached.next(), &node.op) {
        (_, Op::Nothing {}) => false,
        (_, Op::Label { label }) => is_used[label.index()],
        (is_reached, _) => is_reached == Some(true),
    });
}

/// Where a flag is set to a constant and then tested at once, jumps straight to the outcome. An inlined function that
/// returns a `bool` ends that way.
pub fn skip_known_tests(ir: &mut Ir) {
    let labels = ir.label_positions();
    // Each new instruction, and the position to put it before.
    let mut added: Vec<(usize, Node)> = Vec::new();
    for position in 0..ir.nodes.len() {
        let Op::Const { dst, value } = ir.nodes[position].op else { continue };
        let mut test = position + 1;
        for _ in 0..HOPS {
            match ir.nodes.get(test).map(|node| &node.op) {
                Some(Op::Label { .. }) => test += 1,
                Some(Op::Jump { to: Edge { label, costs_fuel: false } }) => test = labels[label.index()],
                _ => break,
            }
        }
        let Some(&Op::Branch { condition, when, to }) = ir.nodes.get(test).map(|node| &node.op) else { continue };
        if condition.0 != dst.0 || to.costs_fuel {
            continue;
        }
        let mut outcome = to.label;
        if (value != 0) != when {
            outcome = ir.new_label();
            added.push((test + 1, Node { op: Op::Label { label: outcome }, site: ir.nodes[test].site }));
        }
        added.push((position + 1, Node { op: Op::Jump { to: outcome.edge() }, site: ir.nodes[position].site }));
    }
    ir.insert_all(added);
}

/// Sends a jump that leads to another jump, or to a return, straight there.
pub fn thread(ir: &mut Ir) {
    let labels = ir.label_positions();
    for position in 0..ir.nodes.len() {
        for edge in 0..ir.nodes[position].op.edges().len() {
            let mut label = ir.nodes[position].op.edges()[edge].label;
            for _ in 0..HOPS {
                // A jump that costs fuel stays, so that running out is reported at the loop.
                let Some(&Op::Jump { to: Edge { label: next, costs_fuel: false } }) =
                    first_at(ir, labels[label.index()])
                else {
                    break;
                };
                label = next;
            }
            ir.nodes[position].op.edges_mut()[edge].label = label;
        }
        if let Op::Jump { to: Edge { label, costs_fuel: false } } = ir.nodes[position].op
            && let Some(&Op::Return { src }) = first_at(ir, labels[label.index()])
        {
            ir.nodes[position].op = Op::Return { src };
        }
    }
}

/// The first instruction from a position on that is not a label.
fn first_at(ir: &Ir, position: usize) -> Option<&Op> {
    ir.nodes[position..].iter().map(|node| &node.op).take(HOPS).find(|op| !matches!(op, Op::Label { .. }))
}

/// Whether a label is at the instruction after this position.
fn is_next(ir: &Ir, wanted: Label, position: usize) -> bool {
    let following = ir.nodes[position + 1..].iter().map(|node| &node.op);
    following
        .take_while(|op| matches!(op, Op::Label { .. } | Op::Nothing {}))
        .any(|op| matches!(op, Op::Label { label } if *label == wanted))
}
