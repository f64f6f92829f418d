//! The time of each distinct stack, for flame graphs. Stacks that begin alike share their nodes.

use std::time::Duration;

use hashbrown::HashMap;

use super::rows::RowId;

/// Functions that call each other in many orders can make new stacks for ever, so the tree stops growing here.
const MOST_NODES: usize = 1 << 16;
/// A deeper stack loses its middle.
const MOST_LEVELS: usize = 96;

const ROOT: usize = usize::MAX;

/// The time that was spent with one stack of calls.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StackTime {
    /// Positions among the profile's functions, the outermost call first. A function that calls itself is there once. `None`
    /// stands for calls that were left out, because the stack was very deep or there were very many stacks.
    pub calls: Vec<Option<usize>>,
    /// The time in the innermost call's own code.
    pub time: Duration,
}

#[derive(Default)]
pub struct CallTree {
    nodes: Vec<Node>,
    /// By its parent and its call, the position of each node.
    children: HashMap<(usize, Option<RowId>), usize>,
}

struct Node {
    parent: usize,
    call: Option<RowId>,
    time: Duration,
}

impl CallTree {
    /// `stack` has the innermost call first, and is not empty.
    pub fn add(&mut self, stack: &[RowId], time: Duration) {
        let is_cut = stack.len() > MOST_LEVELS;
        let (inner, outer) = if is_cut {
            (&stack[..MOST_LEVELS / 2], &stack[stack.len() - MOST_LEVELS / 2..])
        } else {
            (stack, &[][..])
        };
        let calls =
            inner.iter().copied().map(Some).chain(is_cut.then_some(None)).chain(outer.iter().copied().map(Some));

        let mut node = ROOT;
        for call in calls.rev() {
            if self.nodes.len() >= MOST_NODES && !self.children.contains_key(&(node, call)) {
                // Each node can still get one child that stands for all the others.
                if node == ROOT || self.nodes[node].call.is_some() {
                    node = self.child(node, None);
                }
                break;
            }
            node = self.child(node, call);
        }
        self.nodes[node].time += time;
    }

    /// Every stack that has any time, in order. `positions` says where each row has gone.
    pub fn stacks(&self, positions: &[usize]) -> Vec<StackTime> {
        let mut stacks = Vec::new();
        for node in self.nodes.iter().filter(|node| !node.time.is_zero()) {
            let outwards = std::iter::successors(Some(node), |node| self.nodes.get(node.parent));
            let mut calls: Vec<_> = outwards.map(|node| node.call.map(|row| positions[row])).collect();
            calls.reverse();
            stacks.push(StackTime { calls, time: node.time });
        }
        stacks.sort_by(|a, b| a.calls.cmp(&b.calls));
        stacks
    }

    fn child(&mut self, parent: usize, call: Option<RowId>) -> usize {
        *self.children.entry((parent, call)).or_insert_with(|| {
            self.nodes.push(Node { parent, call, time: Duration::ZERO });
            self.nodes.len() - 1
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Random;

    #[test]
    fn a_full_tree_stops_growing_and_loses_no_time() {
        let (mut tree, mut random) = (CallTree::default(), Random(1));
        for _ in 0..20_000 {
            let stack: Vec<RowId> = (0..20).map(|_| random.below(4) as usize).collect();
            tree.add(&stack, Duration::from_millis(1));
        }
        assert!((MOST_NODES..=2 * MOST_NODES).contains(&tree.nodes.len()));
        assert_eq!(
            tree.stacks(&[0, 1, 2, 3]).iter().map(|stack| stack.time).sum::<Duration>(),
            Duration::from_secs(20)
        );
    }

    #[test]
    fn a_deep_stack_keeps_both_its_ends() {
        let (mut tree, rows) = (CallTree::default(), Vec::from_iter(0..1_000));
        tree.add(&rows, Duration::from_millis(1));
        let calls = &tree.stacks(&rows)[0].calls;
        assert_eq!((calls[0], calls[MOST_LEVELS / 2], &calls[MOST_LEVELS..]), (Some(999), None, &[Some(0)][..]));
    }
}
