//! The arms of a `match` are known by what they match. Two that have no value in common never pair, however alike they
//! read, and nor do the statements in them: a new arm is often a copy of its neighbour. The arms of a `race` are known by their waits.

use bpvm_bytecode::{Case, StatementKind};

use super::tree::{Block, Tree};
use super::{Pairing, sequences};

impl Pairing<'_> {
    /// Whether the arms that two statements are or are in allow them to pair. A `match` may have been put round a statement
    /// or taken away, so only the arms of the one that is in fewer need their like.
    pub(super) fn may_pair(&self, old: usize, new: usize) -> bool {
        if matches!(self.old.kind(old), StatementKind::RaceArm(_)) && !self.are_waits_alike(old, new) {
            return false;
        }
        let (old_arms, new_arms) = (self.old.arms_round(Some(old)), self.new.arms_round(Some(new)));
        if (self.old.kind(old), self.new.kind(new)) == (StatementKind::Arm, StatementKind::Arm)
            && !self.arms_overlap(old, new)
        {
            return false;
        }
        if old_arms.len() <= new_arms.len() {
            let mut left = new_arms.into_iter();
            old_arms.into_iter().all(|old| left.any(|new| self.arms_overlap(old, new)))
        } else {
            let mut left = old_arms.into_iter();
            new_arms.into_iter().all(|new| left.any(|old| self.arms_overlap(old, new)))
        }
    }

    /// Pairs the arms of two `match` statements that name a value in common with each other and with no other unpaired arm.
    pub(super) fn pair_arms(&mut self, old_match: usize, new_match: usize) -> Vec<(usize, usize)> {
        let [old, new] = self.unpaired(self.old.children(Some(old_match)), self.new.children(Some(new_match)));
        let share = |old: usize, new: usize| have_common_case(self.old.cases(old), self.new.cases(new));
        let partner = |arm: usize| {
            let partner = sole(new.iter().copied().filter(|&other| share(arm, other)))?;
            sole(old.iter().copied().filter(|&other| share(other, partner)))?;
            Some((arm, partner))
        };
        let mut pairs: Vec<_> = old.iter().copied().filter_map(partner).collect();
        pairs.retain(|&(old, new)| self.link(old, new));
        pairs
    }

    /// Pairs the edited arms of two `race` statements by their waits, even if they have moved past other arms.
    pub(super) fn pair_arms_of_races(&mut self, old_race: usize, new_race: usize) {
        let [old, new] = self.unpaired(self.old.children(Some(old_race)), self.new.children(Some(new_race)));
        for (old, new) in sequences::most_alike(&old, &new, |old, new| self.likeness(old, new)) {
            self.link(old, new);
        }
    }

    /// An arm round an old statement whose values might be in the wrong arm if they went on in a block of the new body.
    pub fn lost_arm(&self, statement: usize, block: Block) -> Option<usize> {
        let (old_arms, new_arms) = (self.old.arms_round(Some(statement)), self.new.arms_round(block));
        let is_entered = |&arm: &usize| self.original(arm).is_none_or(|old| !old_arms.contains(&old));
        let entered: Vec<usize> = new_arms.iter().copied().filter(is_entered).collect();
        old_arms.iter().copied().find(|&arm| {
            let new_match = self.block_counterpart(self.old.parent(arm));
            let paired = self.counterpart(arm).filter(|new| new_arms.contains(new));
            match entered.iter().copied().find(|&new| Some(self.new.parent(new)) == new_match).or(paired) {
                Some(new) => !self.takes_all_of(arm, new),
                None => !entered.is_empty() && !entered.iter().any(|&new| self.takes_all_of(arm, new)),
            }
        })
    }

    /// Whether some value may get to both an old arm and a new one.
    fn arms_overlap(&self, old: usize, new: usize) -> bool {
        let (before, after) = (self.old.cases(old), self.new.cases(new));
        have_common_case(before, after)
            || after.iter().any(|case| falls_to(&self.old, old, case))
            || before.iter().any(|case| falls_to(&self.new, new, case))
            // The same patterns may name a constant that has been edited. But a variant may have left its name to another.
            || self.is_unchanged(old, new)
                && !before.iter().any(|case| matches!(case, Case::Variant { .. }) && is_named(&self.new, new, case))
    }

    /// Whether a new arm stands for all of an old one. A call does not know which of its arm's values it was given, so this
    /// fails if the arm has been split. The ends of a range may move, as the numbers in a condition may.
    fn takes_all_of(&self, old: usize, new: usize) -> bool {
        let others = || self.new.children(self.new.parent(new)).filter(|&other| other != new);
        let is_added = |arm: usize| self.original(arm).is_none();
        let after = self.new.cases(new);
        let is_taken = |case: &Case| match case {
            _ if after.contains(&Case::Rest) || after.iter().any(|own| covers(own, case)) => true,
            Case::Rest => !others().any(|other| is_added(other) || self.arms_overlap(old, other)),
            Case::Ints(..) => {
                let shares = |cases| have_common_case(cases, std::slice::from_ref(case));
                shares(after) && !others().any(|other| is_added(other) && shares(self.new.cases(other)))
            }
            Case::None | Case::Variant { .. } | Case::Text(_) => false,
        };
        self.arms_overlap(old, new) && (self.is_unchanged(old, new) || self.old.cases(old).iter().all(is_taken))
    }
}

/// Whether an arm has a `_`, and no arm of its `match` names all of a case.
fn falls_to(tree: &Tree<'_>, arm: usize, case: &Case) -> bool {
    tree.cases(arm).contains(&Case::Rest) && !is_named(tree, arm, case)
}

/// Whether any arm of an arm's `match` names all of a case.
fn is_named(tree: &Tree<'_>, arm: usize, case: &Case) -> bool {
    tree.children(tree.parent(arm)).flat_map(|other| tree.cases(other)).any(|other| covers(other, case))
}

fn covers(outer: &Case, inner: &Case) -> bool {
    match (outer, inner) {
        (Case::Ints(first, last), Case::Ints(from, to)) => first <= from && to <= last,
        // The enum is left out, since it may have become another instance of its generic.
        (Case::Variant { name: outer, .. }, Case::Variant { name: inner, .. }) => outer == inner,
        _ => outer == inner,
    }
}

fn have_common_case(these: &[Case], those: &[Case]) -> bool {
    let overlap = |this: &Case, that: &Case| match (this, that) {
        (Case::Ints(first, last), Case::Ints(from, to)) => first <= to && from <= last,
        _ => covers(this, that),
    };
    these.iter().any(|this| those.iter().any(|that| overlap(this, that)))
}

fn sole(mut items: impl Iterator<Item = usize>) -> Option<usize> {
    items.next().filter(|_| items.next().is_none())
}
