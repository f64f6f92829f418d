//! Puts a [`Gate`](crate::link::Gate) at the start of a function that may get machine code, and at the head of each of its loops.

use super::{Code, Node};
use crate::ir::Site;
use crate::op::{Address, Op};

/// A gate at a loop has the origin of the loop's label.
pub fn insert(code: &mut Code) {
    let mut is_head = vec![false; code.labels as usize];
    for branch in code.nodes.iter_mut().filter_map(|node| node.op.branch()) {
        is_head[branch.to as usize] |= branch.costs_fuel;
    }
    let gate = |origin: u32, site: Site| Node { origin, ..Node::new(Op::Gate { gate: Address::NULL }, site) };
    let nodes = std::mem::take(&mut code.nodes);
    code.nodes.reserve(nodes.len() + 1);
    code.nodes.push(gate(0, Site::default()));
    for node in nodes {
        let is_at_head = matches!(node.op, Op::Label { label } if is_head[label as usize]);
        let following = is_at_head.then(|| gate(node.origin, node.site));
        code.nodes.push(node);
        code.nodes.extend(following);
    }
}
