//! Puts an [`Op::CheckStack`] into long straight code, so that no path runs far without a look at the thread's stack.
//! Loop turns, calls and returns take that look anyway, so most functions get none. `exec::thread_stack` says why.

use super::{Code, Node};
use crate::op::Op;

/// The most instructions that run between two checks. Even an unoptimised handler takes only a few KiB of stack.
const LONGEST_RUN: u32 = 128;

pub fn insert(code: &mut Code) {
    // For each label, the most instructions since a check on any jump to it.
    let mut run_at_label = unchecked_loops(code);
    let mut run = 0;
    for mut node in std::mem::take(&mut code.nodes) {
        match node.op {
            Op::Label { label } => run = run.max(run_at_label[label as usize]),
            // Neither is ever run, and nothing may come between a switch and its cases.
            Op::Nothing {} | Op::Case { .. } => {}
            _ if run >= LONGEST_RUN => {
                code.nodes.push(Node { origin: node.origin, ..Node::new(Op::CheckStack {}, node.site) });
                run = 1;
            }
            _ => run += 1,
        }
        if let Some(label) = unchecked_target(&mut node.op) {
            run_at_label[label] = run_at_label[label].max(run);
        }
        let is_call = matches!(node.op, Op::Call { .. } | Op::CallMethod { .. } | Op::CallValue { .. });
        if is_call || !node.op.falls_through() {
            run = 0;
        }
        code.nodes.push(node);
    }
}

/// Counts a full run for each label that an unchecked jump goes back to, which puts a check straight after it.
fn unchecked_loops(code: &mut Code) -> Vec<u32> {
    let mut is_placed = vec![false; code.labels as usize];
    let mut run_at_label = vec![0; code.labels as usize];
    for node in &mut code.nodes {
        if let Op::Label { label } = node.op {
            is_placed[label as usize] = true;
        } else if let Some(label) = unchecked_target(&mut node.op).filter(|&label| is_placed[label]) {
            run_at_label[label] = LONGEST_RUN;
        }
    }
    run_at_label
}

/// The label that an instruction may jump to without checking the stack.
fn unchecked_target(op: &mut Op) -> Option<usize> {
    let branch = *op.branch()?;
    let is_checked = match op {
        Op::NextHandler { .. } => true,
        Op::Case { .. } => false,
        _ => branch.costs_fuel,
    };
    (!is_checked).then_some(branch.to as usize)
}
