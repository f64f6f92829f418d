//! One body's statements, with how they nest and keys by which they can be compared with those of another body.

use std::ops::Range;

use bpvm_bytecode::{AwaitKind, Case, Statement, StatementKind};
use hashbrown::HashMap;

use super::tokens;

/// The block of a statement, or with `None`, the body itself.
pub(crate) type Block = Option<usize>;

/// Statements are numbered in source order, so those inside one follow it directly.
pub(crate) struct Tree<'a> {
    pub statements: &'a [Statement],
    pub(super) nodes: Vec<Node<'a>>,
}

pub(super) struct Node<'a> {
    parent: Block,
    /// The number after the last statement inside it.
    end: usize,
    pub tokens: Vec<&'a str>,
    /// The tokens that are not punctuation, sorted.
    pub words: Vec<&'a str>,
    pub callee: Option<&'a str>,
    /// The same for two statements that read the same, up to their blocks.
    pub head: usize,
    /// The same for two that read the same with their blocks.
    pub whole: usize,
}

/// Numbers what the statements of both bodies say.
#[derive(Default)]
pub(super) struct Keys<'a> {
    heads: HashMap<(Option<StatementKind>, Vec<&'a str>), usize>,
    wholes: HashMap<Vec<usize>, usize>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(statements: &'a [Statement], keys: &mut Keys<'a>) -> Self {
        let (mut nodes, mut open) = (Vec::<Node>::new(), Vec::<usize>::new());
        for (number, statement) in statements.iter().enumerate() {
            while let Some(closed) = open.pop_if(|outer| statements[*outer].depth >= statement.depth) {
                nodes[closed].end = number;
            }
            nodes.push(Node::new(statement, open.last().copied(), statements.len(), keys));
            open.push(number);
        }
        let mut tree = Self { statements, nodes };
        for number in (0..statements.len()).rev() {
            let inside = tree.children(Some(number)).map(|child| tree.nodes[child].whole);
            let (whole, next) = (inside.chain([tree.nodes[number].head]).collect(), keys.wholes.len());
            tree.nodes[number].whole = *keys.wholes.entry(whole).or_insert(next);
        }
        tree
    }

    pub fn kind(&self, statement: usize) -> StatementKind {
        self.statements[statement].kind
    }

    /// A number below the count of both bodies' statements, which is the same for those that read the same.
    pub fn text_key(&self, statement: usize) -> usize {
        self.nodes[statement].head
    }

    /// An `else` or a plain block has no text of its own, and does nothing itself.
    pub fn has_text(&self, statement: usize) -> bool {
        !self.nodes[statement].tokens.is_empty()
    }

    pub fn parent(&self, statement: usize) -> Block {
        self.nodes[statement].parent
    }

    /// A block's own statement and those that it is inside, innermost first.
    pub fn enclosing(&self, block: Block) -> impl Iterator<Item = usize> {
        std::iter::successors(block, |&statement| self.parent(statement))
    }

    /// Those of them that are arms of a `match`.
    pub(super) fn arms_round(&self, block: Block) -> Vec<usize> {
        self.enclosing(block).filter(|&statement| self.kind(statement) == StatementKind::Arm).collect()
    }

    pub(super) fn cases(&self, arm: usize) -> &'a [Case] {
        &self.statements[arm].cases
    }

    /// All that is inside a block, at any depth.
    pub fn inside(&self, block: Block) -> Range<usize> {
        block.map_or(0..self.nodes.len(), |statement| statement + 1..self.nodes[statement].end)
    }

    /// The statements that are directly in a block.
    pub fn children(&self, block: Block) -> impl Iterator<Item = usize> {
        let inside = self.inside(block);
        let within = move |statement: usize| (statement < inside.end).then_some(statement);
        std::iter::successors(within(inside.start), move |&child| within(self.nodes[child].end))
    }

    /// For a branch or an arm, the whole `if`, `match`, `race` or `let`. For any other statement, itself and what is inside it.
    pub fn whole_statement(&self, statement: usize) -> Range<usize> {
        let continues = |branch: usize| {
            matches!(self.kind(branch), StatementKind::ElseIf | StatementKind::Else | StatementKind::LetElse)
        };
        let parent = self.parent(statement);
        if let Some(parent) = parent.filter(|_| self.kind(statement).is_arm()) {
            return parent..self.nodes[parent].end;
        }
        let (siblings, mut whole) = (self.inside(parent), statement..self.nodes[statement].end);
        while continues(whole.start) && whole.start > siblings.start {
            let mut earlier = self.enclosing(Some(whole.start - 1));
            whole.start = earlier.find(|&branch| self.parent(branch) == parent).unwrap_or(siblings.start);
        }
        while whole.end < siblings.end && continues(whole.end) {
            whole.end = self.nodes[whole.end].end;
        }
        whole
    }
}

impl<'a> Node<'a> {
    fn new(statement: &'a Statement, parent: Block, end: usize, keys: &mut Keys<'a>) -> Self {
        let tokens = tokens::split(&statement.text);
        let mut words: Vec<_> = tokens.iter().copied().filter(|token| !tokens::is_punctuation(token)).collect();
        if statement.kind == StatementKind::Defer && !words.is_empty() {
            // The keyword says nothing about which `defer` it is.
            words.remove(0);
        }
        let callee = match statement.kind {
            // `delay` and `next_frame` are one callee.
            StatementKind::Await(AwaitKind::Delay) | StatementKind::RaceArm(AwaitKind::Delay) => Some("delay"),
            StatementKind::Await(AwaitKind::Event) | StatementKind::RaceArm(AwaitKind::Event) => words.last().copied(),
            StatementKind::RaceArm(_) => tokens::callee(&tokens),
            kind if kind.has_block() => None,
            _ => tokens::callee(&tokens),
        };
        words.sort_unstable();
        // The text of the other kinds says what they are.
        let kind = Some(statement.kind).filter(|kind| {
            matches!(
                kind,
                StatementKind::Await(_)
                    | StatementKind::Arm
                    | StatementKind::RaceArm(_)
                    | StatementKind::Else
                    | StatementKind::LetElse
                    | StatementKind::Block
            )
        });
        let next = keys.heads.len();
        let head = *keys.heads.entry((kind, tokens.clone())).or_insert(next);
        Self { parent, end, tokens, words, callee, head, whole: 0 }
    }
}
