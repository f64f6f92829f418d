//! How alike a statement of the old body and one of the new body are.

use bpvm_bytecode::StatementKind;
use hashbrown::HashSet;

use super::{Pairing, tokens};

/// Likeness is counted in thousandths.
const WHOLE: usize = 1000;

/// Of the changed statements inside one statement, this many are compared, each with each.
const MOST_INNER_STATEMENTS: usize = 64;

impl<'a> Pairing<'a> {
    /// Whether two statements are of one kind. An `if` that has become an `else if` is.
    pub(super) fn is_same_kind(&self, old: usize, new: usize) -> bool {
        let plain = |kind| if kind == StatementKind::ElseIf { StatementKind::If } else { kind };
        plain(self.old.kind(old)) == plain(self.new.kind(new))
    }

    /// How likely it is that the new statement is the old one, edited. It cannot be unless it is of the same kind, and
    /// has the same callee, declares the same locals, or has half of the old one's tokens.
    pub(super) fn likeness(&self, old: usize, new: usize) -> Option<impl Ord + use<>> {
        if !self.is_same_kind(old, new) || !self.may_pair(old, new) {
            return None;
        }
        let (before, after) = (&self.old.statements[old], &self.new.statements[new]);
        let (old_words, new_words) = (&self.old.nodes[old].words, &self.new.nodes[new].words);
        let has_callee = self.has_same_callee(old, new);
        // Every `defer` declares the same hidden local.
        let has_locals =
            before.kind != StatementKind::Defer && !before.declares.is_empty() && before.declares == after.declares;
        let shared = count_shared(old_words, new_words);
        if !(has_callee || has_locals || 2 * shared >= old_words.len()) {
            return None;
        }
        let bonus = (usize::from(has_callee) + usize::from(has_locals)) * WHOLE / 2;
        let is_in_same_block = self.block_counterpart(self.old.parent(old)) == Some(self.new.parent(new));
        let score = share(shared, old_words.len(), new_words.len()) + bonus;
        Some((score, is_in_same_block, shared_ends(&before.text, &after.text)))
    }

    /// Whether the waits of two arms of a `race` would pair as `await`s, whichever way the edit goes. Their blocks have no say in that.
    pub(super) fn are_waits_alike(&self, old: usize, new: usize) -> bool {
        let (before, after) = (&self.old.statements[old], &self.new.statements[new]);
        let (old_words, new_words) = (&self.old.nodes[old].words, &self.new.nodes[new].words);
        self.has_same_callee(old, new)
            || !before.declares.is_empty() && before.declares == after.declares
            || 2 * count_shared(old_words, new_words) >= old_words.len().max(new_words.len())
    }

    pub fn has_same_callee(&self, old: usize, new: usize) -> bool {
        match (self.old.nodes[old].callee, self.new.nodes[new].callee) {
            (Some(old), Some(new)) => old == new || (self.is_renamed)(old, new),
            _ => false,
        }
    }

    /// As [`Pairing::likeness`], for two statements with blocks, each given with the sorted keys of all that is in it.
    /// They must have the same head, or else the new one must have half of the old one's statements.
    pub(super) fn likeness_of_blocks(&self, old: (usize, &[usize]), new: (usize, &[usize])) -> Option<usize> {
        let shared = count_shared(old.1, new.1);
        let is_same_head = self.old.text_key(old.0) == self.new.text_key(new.0);
        let is_alike = is_same_head || 2 * shared >= old.1.len();
        (is_alike && self.is_same_kind(old.0, new.0) && self.may_pair(old.0, new.0))
            .then(|| share(shared, old.1.len(), new.1.len()))
    }

    /// A stricter test than [`Pairing::likeness`], for two statements that are in different places. They have most
    /// tokens in common, and but for its numbers, one is the other with something added: `gold += 5` and `gold += 8 * n`.
    pub(super) fn is_retuned(&self, old: usize, new: usize) -> bool {
        let (old_words, new_words) = (&self.old.nodes[old].words, &self.new.nodes[new].words);
        let without_numbers =
            |words: &[&'a str]| words.iter().copied().filter(|word| !tokens::is_number(word)).collect::<Vec<_>>();
        // Any other block is known by the statements in it.
        let is_empty_block = self.old.kind(old).has_block()
            && self.old.inside(Some(old)).is_empty()
            && self.new.inside(Some(new)).is_empty();
        (self.old.kind(old) == StatementKind::Simple || is_empty_block)
            && self.is_same_kind(old, new)
            && 2 * count_shared(old_words, new_words) > old_words.len()
            && {
                let (old_rest, new_rest) = (without_numbers(old_words), without_numbers(new_words));
                count_shared(&old_rest, &new_rest) == old_rest.len().min(new_rest.len())
            }
    }

    /// If two statements have as many tokens, those in which they differ.
    pub fn differences(&self, old: usize, new: usize) -> Option<Vec<(&'a str, &'a str)>> {
        differences(&self.old.nodes[old].tokens, &self.new.nodes[new].tokens)
    }

    /// The same, for each two changed statements inside the closures of two statements.
    pub fn inner_differences(&self, old: usize, new: usize) -> Vec<Vec<(&'a str, &'a str)>> {
        let (before, after) = (&self.old.nodes[old].tokens, &self.new.nodes[new].tokens);
        if before == after || !before.contains(&"{") {
            return Vec::new();
        }
        let is_divider = |token: &&str| matches!(*token, "{" | "}" | ";");
        let [before, after]: [Vec<_>; 2] = [before, after].map(|tokens| tokens.split(is_divider).collect());
        let [went, came] = [(&before, &after), (&after, &before)].map(|(these, those)| {
            let those: HashSet<_> = those.iter().collect();
            Vec::from_iter(these.iter().filter(|piece| !those.contains(piece)).take(MOST_INNER_STATEMENTS))
        });
        went.iter().flat_map(|old| came.iter().filter_map(|new| differences(old, new))).collect()
    }
}

fn differences<'a>(old: &[&'a str], new: &[&'a str]) -> Option<Vec<(&'a str, &'a str)>> {
    let different = old.iter().copied().zip(new.iter().copied()).filter(|(old, new)| old != new);
    (old.len() == new.len()).then(|| different.collect())
}

/// How many items two sorted lists have in common.
fn count_shared<T: Ord>(left: &[T], right: &[T]) -> usize {
    let mut right = right.iter().peekable();
    let is_shared = |item: &&T| {
        while right.next_if(|other| other < item).is_some() {}
        right.next_if_eq(item).is_some()
    };
    left.iter().filter(is_shared).count()
}

fn share(shared: usize, left: usize, right: usize) -> usize {
    (2 * shared * WHOLE).checked_div(left + right).unwrap_or(WHOLE)
}

/// How many bytes two texts share at their start and at their end. It tells which of two strings has been reworded.
fn shared_ends(left: &str, right: &str) -> usize {
    let at_start = left.bytes().zip(right.bytes()).take_while(|(a, b)| a == b).count();
    at_start + left.bytes().rev().zip(right.bytes().rev()).take_while(|(a, b)| a == b).count()
}
