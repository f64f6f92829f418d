//! Finds the statements of a body again in an edited version of it. It sees only their text, how they nest and what
//! their arms match.
//!
//! A statement has at most one *counterpart* in the other body. Counterparts are found in this order:
//!
//! 1. Unchanged statements that are still in the same order.
//! 2. Unchanged statements that have moved.
//! 3. Edited statements, each within its *stretch*, which is what lies between two of the first kind.
//! 4. Statements that have both moved and had their numbers changed.
//! 5. Unchanged statements that have moved to an arm for other values. The steps above keep within arms (`arms`).
//!
//! For example, from `a(); b(1); c(); d();` to `d(); a(); b(2); c();`, first `a` and `c` pair, then `d`, then `b`.
//!
//! The time is close to linear in the length of the bodies, unless most of a long body has been reordered.

mod arms;
mod callees;
mod likeness;
mod locals;
mod renames;
mod sequences;
pub(crate) mod tokens;
mod tree;

use std::collections::VecDeque;
use std::ops::Range;

use bpvm_bytecode::{AwaitKind, Statement, StatementKind};
pub(crate) use callees::with_plain_callees;
use hashbrown::HashMap;
pub(crate) use locals::{Declared, LocalPairing};
use sequences::Item;
pub(crate) use tree::{Block, Tree};
use tree::{Keys, Node};

const DELAY: StatementKind = StatementKind::Await(AwaitKind::Delay);

/// Of the statements that read the same, this many are tried for one whose arms allow a pair.
const MOST_NAMESAKES: usize = 64;

pub(crate) struct Pairing<'a> {
    pub old: Tree<'a>,
    pub new: Tree<'a>,
    links: Links,
    /// The unchanged pairs that are in order, which divide the bodies into stretches.
    anchors: Vec<(usize, usize)>,
    is_renamed: &'a dyn Fn(&str, &str) -> bool,
}

/// The counterpart of each old statement, and of each new one.
#[derive(Clone)]
struct Links {
    forward: Vec<Option<usize>>,
    backward: Vec<Option<usize>>,
}

/// For each of some statements, which are given as text, its counterpart among those of an edited body.
pub fn pair_statements(old: &[String], new: &[String]) -> Vec<Option<usize>> {
    let statement = |text: &String| {
        let (declares, cases) = Default::default();
        Statement { kind: StatementKind::Simple, text: text.clone(), depth: 0, declares, cases }
    };
    let [old, new] = [old, new].map(|texts| Vec::from_iter(texts.iter().map(statement)));
    Pairing::new(&old, &new, &|_, _| false).links.forward
}

impl<'a> Pairing<'a> {
    /// `is_renamed` says whether an old callee now has a new name.
    pub fn new(old: &'a [Statement], new: &'a [Statement], is_renamed: &'a dyn Fn(&str, &str) -> bool) -> Self {
        let mut keys = Keys::default();
        let links = Links { forward: vec![None; old.len()], backward: vec![None; new.len()] };
        let (old, new) = (Tree::new(old, &mut keys), Tree::new(new, &mut keys));
        let mut pairing = Self { old, new, links, anchors: Vec::new(), is_renamed };
        pairing.pair_unchanged();
        // One delay is much like another, so two that have swapped their durations count as edited and not as moved.
        pairing.pair_moved(|kind| kind != DELAY);
        pairing.pair_blocks_by_contents();
        for (old, new) in Vec::from_iter(pairing.pairs()) {
            match pairing.old.kind(old) {
                StatementKind::Match => _ = pairing.pair_arms(old, new),
                StatementKind::Await(AwaitKind::Race) => pairing.pair_arms_of_races(old, new),
                _ => {}
            }
        }
        pairing.pair_edited();
        pairing.pair_moved(|kind| kind == DELAY);
        pairing.pair_retuned();
        pairing.pair_blocks_by_contents();
        pairing.pair_across_arms();
        let unchanged: Vec<_> = pairing.pairs().filter(|&(old, new)| pairing.is_unchanged(old, new)).collect();
        pairing.anchors = sequences::longest_rising(&unchanged);
        pairing
    }

    /// What an old statement has become.
    pub fn counterpart(&self, old: usize) -> Option<usize> {
        self.links.forward[old]
    }

    /// What a new statement was.
    pub fn original(&self, new: usize) -> Option<usize> {
        self.links.backward[new]
    }

    pub fn block_counterpart(&self, old: Block) -> Option<Block> {
        match old {
            None => Some(None),
            Some(statement) => self.counterpart(statement).map(Some),
        }
    }

    /// Every old statement that has a counterpart, with that.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.links.forward.iter().enumerate().filter_map(|(old, &new)| Some((old, new?)))
    }

    /// Whether two statements say something, and say the same, up to their blocks.
    pub fn is_unchanged(&self, old: usize, new: usize) -> bool {
        self.old.has_text(old) && self.old.text_key(old) == self.new.text_key(new)
    }

    /// The stretch of changes that an old statement is in: its old statements, and its new ones.
    pub fn stretch(&self, old: usize) -> [Range<usize>; 2] {
        let position = self.anchors.partition_point(|&(anchor, _)| anchor < old);
        let start = self.anchors[..position].last().map_or((0, 0), |&(old, new)| (old + 1, new + 1));
        let end = self.anchors.get(position).copied().unwrap_or((self.old.nodes.len(), self.new.nodes.len()));
        [start.0..end.0, start.1..end.1]
    }

    /// Going block by block tells like statements in different blocks apart. A diff of all the lines does better where
    /// statements have been wrapped in a block or taken out of one. Whichever pairs more is right.
    fn pair_unchanged(&mut self) {
        let unpaired = self.links.clone();
        self.pair_lines();
        let (weight_by_lines, by_lines) = (self.unchanged_weight(), std::mem::replace(&mut self.links, unpaired));
        let mut blocks = vec![(None, None)];
        while let Some((old, new)) = blocks.pop() {
            blocks.extend(self.pair_children(old, new).into_iter().map(|(old, new)| (Some(old), Some(new))));
        }
        self.pair_lines();
        if self.unchanged_weight() < weight_by_lines {
            self.links = by_lines;
        }
    }

    fn unchanged_weight(&self) -> usize {
        self.pairs().filter(|&(old, new)| self.is_unchanged(old, new)).map(|(old, _)| weight(&self.old, old)).sum()
    }

    /// Pairs the unchanged statements between those that are paired already, whatever blocks they are in.
    fn pair_lines(&mut self) {
        for [mut old, mut new] in self.unpaired_between_pairs(None, None) {
            old.retain(|&statement| self.old.has_text(statement));
            new.retain(|&statement| self.new.has_text(statement));
            let (old_items, new_items) = (items(&self.old, &old, |it| it.head), items(&self.new, &new, |it| it.head));
            for (i, j) in sequences::common(&old_items, &new_items) {
                self.link(old[i], new[j]);
            }
        }
    }

    /// Pairs the statements that are directly in two blocks. It gives the pairs whose own blocks differ.
    fn pair_children(&mut self, old_block: Block, new_block: Block) -> Vec<(usize, usize)> {
        let [mut old, mut new]: [Vec<usize>; 2] =
            [self.old.children(old_block).collect(), self.new.children(new_block).collect()];
        let mut changed = Vec::new();
        if let (Some(old_match), Some(new_match)) = (old_block, new_block)
            && matches!(self.old.kind(old_match), StatementKind::Match | StatementKind::Await(AwaitKind::Race))
        {
            // An arm is the same wherever it stands among the others.
            changed = self.equal_in_any_order(&old, &new, |node| node.head);
            for &(old, new) in changed.iter() {
                self.link(old, new);
            }
            changed.extend(self.pair_arms(old_match, new_match));
            [old, new] = self.unpaired(old, new);
        }
        let common = sequences::common(&items(&self.old, &old, |it| it.whole), &items(&self.new, &new, |it| it.whole));
        for &(i, j) in &common {
            self.link_whole(old[i], new[j]);
        }
        let [old_blocks, new_blocks] = self.unpaired_blocks(&old, &new);
        for (old, new) in self.equal_in_any_order(&old_blocks, &new_blocks, |node| node.whole) {
            self.link_whole(old, new);
        }
        for [old_gap, new_gap] in sequences::gaps(&common, 0..old.len(), 0..new.len()) {
            let [old, new] = self.unpaired_blocks(&old[old_gap], &new[new_gap]);
            let (old_keys, new_keys) = (contents(&self.old, &old), contents(&self.new, &new));
            let likeness = |old, new| self.likeness_of_blocks((old, &old_keys[&old]), (new, &new_keys[&new]));
            for (old, new) in sequences::most_alike(&old, &new, likeness) {
                self.link(old, new);
                changed.push((old, new));
            }
        }
        changed
    }

    fn pair_moved(&mut self, is_wanted: impl Fn(StatementKind) -> bool) {
        let [mut old, new] = self.unpaired(self.old.inside(None), self.new.inside(None));
        old.retain(|&statement| self.old.has_text(statement) && is_wanted(self.old.kind(statement)));
        for (old, new) in self.equal_in_any_order(&old, &new, |node| node.head) {
            self.link(old, new);
        }
    }

    /// What is left may have moved to another arm. A call has to know that, so as not to take it for removed.
    fn pair_across_arms(&mut self) {
        let [mut old, new] = self.unpaired(self.old.inside(None), self.new.inside(None));
        old.retain(|&statement| !self.old.kind(statement).has_block());
        let mut by_key = self.new_by_key(&new, |node| node.head);
        for statement in old {
            if let Some(other) = by_key.get_mut(&self.old.text_key(statement)).and_then(VecDeque::pop_front) {
                (self.links.forward[statement], self.links.backward[other]) = (Some(other), Some(statement));
            }
        }
    }

    /// A block whose head has been rewritten is known by the statements in it.
    fn pair_blocks_by_contents(&mut self) {
        for statement in self.old.inside(None).rev() {
            let new_parent = self.counterpart(statement).and_then(|counterpart| self.new.parent(counterpart));
            if let (Some(old), Some(new)) = (self.old.parent(statement), new_parent)
                && self.counterpart(old).is_none()
                && self.original(new).is_none()
                && self.is_same_kind(old, new)
            {
                self.link(old, new);
            }
        }
    }

    /// Inner blocks go first, so that an edited statement stays in its block if it can.
    fn pair_edited(&mut self) {
        let differ = |&(old, new): &(usize, usize)| self.old.nodes[old].whole != self.new.nodes[new].whole;
        let inner = self.pairs().filter(differ).map(|(old, new)| (Some(old), Some(new)));
        let blocks: Vec<(Block, Block)> = [(None, None)].into_iter().chain(inner).collect();
        for (old_block, new_block) in blocks.into_iter().rev() {
            for [old, new] in self.unpaired_between_pairs(old_block, new_block) {
                for (old, new) in sequences::most_alike(&old, &new, |old, new| self.likeness(old, new)) {
                    self.link(old, new);
                }
            }
        }
    }

    fn pair_retuned(&mut self) {
        let [old, new] = self.unpaired(self.old.inside(None), self.new.inside(None));
        let likeness = |old, new| if self.is_retuned(old, new) { self.likeness(old, new) } else { None };
        for (old, new) in sequences::most_alike(&old, &new, likeness) {
            self.link(old, new);
        }
    }

    /// Divides what is inside two blocks at the pairs that are in order, and gives the unpaired statements of each part.
    fn unpaired_between_pairs(&self, old: Block, new: Block) -> Vec<[Vec<usize>; 2]> {
        let (old, new) = (self.old.inside(old), self.new.inside(new));
        let pairs = old.clone().filter_map(|statement| Some((statement, self.counterpart(statement)?)));
        let pairs: Vec<_> = pairs.filter(|(_, counterpart)| new.contains(counterpart)).collect();
        let gaps = sequences::gaps(&sequences::longest_rising(&pairs), old, new);
        gaps.into_iter().map(|[old, new]| self.unpaired(old, new)).collect()
    }

    fn unpaired(&self, old: impl IntoIterator<Item = usize>, new: impl IntoIterator<Item = usize>) -> [Vec<usize>; 2] {
        [
            old.into_iter().filter(|&statement| self.counterpart(statement).is_none()).collect(),
            new.into_iter().filter(|&statement| self.original(statement).is_none()).collect(),
        ]
    }

    fn unpaired_blocks(&self, old: &[usize], new: &[usize]) -> [Vec<usize>; 2] {
        self.unpaired(
            old.iter().copied().filter(|&statement| self.old.kind(statement).has_block()),
            new.iter().copied().filter(|&statement| self.new.kind(statement).has_block()),
        )
    }

    /// Pairs the first old statement of each key with the first new one, the second with the second, and so on.
    fn equal_in_any_order(&self, old: &[usize], new: &[usize], key: fn(&Node<'_>) -> usize) -> Vec<(usize, usize)> {
        let mut by_key = self.new_by_key(new, key);
        let partner = |&old: &usize| {
            let namesakes = by_key.get_mut(&key(&self.old.nodes[old]))?;
            let position = namesakes.iter().take(MOST_NAMESAKES).position(|&new| self.may_pair(old, new))?;
            Some((old, namesakes.remove(position)?))
        };
        old.iter().filter_map(partner).collect()
    }

    fn new_by_key(&self, new: &[usize], key: fn(&Node<'_>) -> usize) -> HashMap<usize, VecDeque<usize>> {
        let mut by_key: HashMap<usize, VecDeque<usize>> = HashMap::new();
        for &statement in new {
            by_key.entry(key(&self.new.nodes[statement])).or_default().push_back(statement);
        }
        by_key
    }

    /// Links two statements if their arms allow it, and says whether they did.
    fn link(&mut self, old: usize, new: usize) -> bool {
        let may_pair = self.may_pair(old, new);
        if may_pair {
            (self.links.forward[old], self.links.backward[new]) = (Some(new), Some(old));
        }
        may_pair
    }

    /// Links two statements that are the same throughout.
    fn link_whole(&mut self, old: usize, new: usize) {
        for offset in 0..=self.old.inside(Some(old)).len() {
            self.link(old + offset, new + offset);
        }
    }
}

/// Where either a delay or another statement can be paired, it is the other: a delay is known mostly by its place.
fn weight(tree: &Tree<'_>, statement: usize) -> usize {
    if tree.kind(statement) == DELAY { 1 } else { 2 }
}

fn items(tree: &Tree<'_>, statements: &[usize], key: fn(&Node<'_>) -> usize) -> Vec<Item> {
    statements.iter().map(|&at| Item { key: key(&tree.nodes[at]), weight: weight(tree, at) }).collect()
}

/// For each of some statements, the sorted keys of its head and of all that is inside it.
fn contents(tree: &Tree<'_>, statements: &[usize]) -> HashMap<usize, Vec<usize>> {
    let keys = |statement: usize| {
        let mut keys: Vec<_> = tree.inside(Some(statement)).chain([statement]).map(|at| tree.text_key(at)).collect();
        keys.sort_unstable();
        (statement, keys)
    };
    statements.iter().copied().map(keys).collect()
}

#[cfg(test)]
mod tests;
