//! Pairs the closures of two versions of one maker. It sees only text.
//!
//! Statements are paired as those of a waiting call are. Within a statement, closures pair by their text, then by the row
//! and key that they stand under, and then by position if their number and types agree.
//!
//! A live closure does not remember where it was made, as that would cost a visit at every edit. It goes from each program
//! to the next, so undoing an edit is exact only because the pairs are the same in both directions.

use std::hash::Hash;

use bpvm_bytecode::{ClosureOutline, MakerOutline, StatementKind};
use hashbrown::HashMap;

use crate::plan::statements::{Pairing, tokens};

struct Sites<'a> {
    sides: [&'a MakerOutline; 2],
    /// For each closure of a side, its position on the other.
    partners: [Vec<Option<usize>>; 2],
    /// For each statement of a side, the closures in it.
    by_statement: [Vec<Vec<usize>>; 2],
    /// The type of each closure of a side, in the new program's names.
    signatures: [Vec<String>; 2],
    /// For each closure of a side, how many rows of its statement come before its own.
    row_numbers: [Vec<usize>; 2],
}

/// For each old closure, its position in the new maker. `spell_now` gives an old type in the new program's names.
pub(super) fn pair(
    old: &MakerOutline,
    new: &MakerOutline,
    is_initializer: bool,
    spell_now: impl Fn(&str) -> String,
) -> Vec<Option<usize>> {
    let old_signatures = old.closures.iter().map(|closure| spell_now(&closure.signature)).collect();
    let new_signatures = new.closures.iter().map(|closure| closure.signature.clone()).collect();
    // Whichever way the edit goes, the same version comes first.
    let [before, after] = [old, new].map(|maker| maker.body.statements.iter().map(|it| (&it.text, it.depth)));
    if before.le(after) {
        let [forward, _] = Sites::new([old, new], [old_signatures, new_signatures]).pair(is_initializer);
        forward
    } else {
        let [_, forward] = Sites::new([new, old], [new_signatures, old_signatures]).pair(is_initializer);
        forward
    }
}

impl<'a> Sites<'a> {
    fn new(sides: [&'a MakerOutline; 2], signatures: [Vec<String>; 2]) -> Self {
        let by_statement = sides.map(|maker| {
            let mut lists = vec![Vec::new(); maker.body.statements.len()];
            for (position, closure) in maker.closures.iter().enumerate() {
                lists[closure.statement].push(position);
            }
            lists
        });
        let partners = sides.map(|maker| vec![None; maker.closures.len()]);
        Self { sides, partners, by_statement, signatures, row_numbers: sides.map(row_numbers) }
    }

    fn pair(mut self, is_initializer: bool) -> [Vec<Option<usize>>; 2] {
        let [first, second] = self.sides.map(|maker| &maker.body.statements);
        let mut pairs = Vec::new();
        if is_initializer {
            pairs.extend((0..first.len()).zip(0..second.len()));
        } else {
            // A statement that has grown may keep half its tokens, which it loses again when the edit is undone.
            pairs.extend(Pairing::new(first, second, &|_, _| false).pairs());
            pairs.extend(Pairing::new(second, first, &|_, _| false).pairs().map(|(second, first)| (first, second)));
        }
        let mut is_paired = [vec![false; first.len()], vec![false; second.len()]];
        for (first, second) in pairs {
            if !is_paired[0][first] && !is_paired[1][second] {
                (is_paired[0][first], is_paired[1][second]) = (true, true);
                self.pair_within([first, second]);
            }
        }
        // A closure that has been moved to another statement, as it is, is still the same closure.
        let unpaired = [0, 1].map(|side| self.unpaired(side, 0..self.partners[side].len()));
        for pair in sole_matches(unpaired, |side, closure| tokens::split(&self.closure(side, closure).text)) {
            self.join(pair);
        }
        // A statement may have lost most of its tokens only because the closures in it were rewritten. An arm of a `race`
        // has nothing but its closure to be known by.
        let left = [0, 1].map(|side| {
            let is_arm = |at: usize| matches!(self.sides[side].body.statements[at].kind, StatementKind::RaceArm(_));
            let statements = (0..is_paired[side].len()).filter(|&at| !is_arm(at));
            statements.filter(|&at| !is_paired[side][at] && !self.by_statement[side][at].is_empty()).collect()
        });
        for statements in sole_matches(left, |side, statement| self.without_closures(side, statement)) {
            self.pair_within(statements);
        }
        self.partners
    }

    fn pair_within(&mut self, statements: [usize; 2]) {
        let text = |closure: &'a ClosureOutline| tokens::split(&closure.text);
        self.pair_equal(statements, |closure| (text(closure), &closure.row, &closure.key));
        self.pair_equal(statements, text);
        self.pair_under(statements, |closure| [&closure.row, &closure.key]);
        self.pair_under(statements, |closure| ["", &closure.key]);
        self.pair_by_position(self.unpaired_in(statements));
    }

    /// Pairs the closures that stand under the same row and key, leaving those that stand under nothing.
    fn pair_under(&mut self, statements: [usize; 2], place: impl Fn(&'a ClosureOutline) -> [&'a str; 2]) {
        let mut by_place: HashMap<[&str; 2], [Vec<usize>; 2]> = HashMap::new();
        for (side, closures) in self.unpaired_in(statements).into_iter().enumerate() {
            for closure in closures {
                by_place.entry(place(self.closure(side, closure))).or_default()[side].push(closure);
            }
        }
        for (_, closures) in by_place.into_iter().filter(|(place, _)| *place != ["", ""]) {
            match closures.each_ref().map(Vec::as_slice) {
                [&[first], &[second]] => self.join_if_same_row([first, second]),
                _ => self.pair_by_position(closures),
            }
        }
    }

    /// Pairs the first closure of each key with the first on the other side, the second with the second, and so on.
    fn pair_equal<K: Hash + Eq>(&mut self, statements: [usize; 2], key: impl Fn(&'a ClosureOutline) -> K) {
        let [first, second] = self.unpaired_in(statements);
        let mut waiting: HashMap<K, Vec<usize>> = HashMap::new();
        for closure in second.into_iter().rev() {
            waiting.entry(key(self.closure(1, closure))).or_default().push(closure);
        }
        for closure in first {
            if let Some(partner) = waiting.get_mut(&key(self.closure(0, closure))).and_then(Vec::pop) {
                self.join([closure, partner]);
            }
        }
    }

    fn pair_by_position(&mut self, [first, second]: [Vec<usize>; 2]) {
        let [these, those] = &self.signatures;
        if first.iter().map(|&at| &these[at]).eq(second.iter().map(|&at| &those[at])) {
            for (first, second) in first.into_iter().zip(second) {
                self.join_if_same_row([first, second]);
            }
        }
    }

    /// A row with another name, another closure and another place is a new row, and not the old one edited.
    fn join_if_same_row(&mut self, pair: [usize; 2]) {
        let [first, second] = [0, 1].map(|side| &self.closure(side, pair[side]).row);
        let [from, to] = [0, 1].map(|side| self.row_numbers[side][pair[side]]);
        if first == second || from == to {
            self.join(pair);
        }
    }

    /// The text of a statement, without that of the closures in it.
    fn without_closures(&self, side: usize, statement: usize) -> Vec<Vec<&'a str>> {
        let (mut pieces, mut rest) = (Vec::new(), &*self.sides[side].body.statements[statement].text);
        for &closure in &self.by_statement[side][statement] {
            if let Some((before, after)) = rest.split_once(&self.closure(side, closure).text) {
                pieces.push(tokens::split(before));
                rest = after;
            }
        }
        pieces.push(tokens::split(rest));
        pieces
    }

    fn closure(&self, side: usize, position: usize) -> &'a ClosureOutline {
        &self.sides[side].closures[position]
    }

    fn unpaired_in(&self, statements: [usize; 2]) -> [Vec<usize>; 2] {
        [0, 1].map(|side| self.unpaired(side, self.by_statement[side][statements[side]].iter().copied()))
    }

    fn unpaired(&self, side: usize, closures: impl Iterator<Item = usize>) -> Vec<usize> {
        closures.filter(|&closure| self.partners[side][closure].is_none()).collect()
    }

    fn join(&mut self, [first, second]: [usize; 2]) {
        self.partners[0][first] = Some(second);
        self.partners[1][second] = Some(first);
    }
}

fn row_numbers(maker: &MakerOutline) -> Vec<usize> {
    let mut rows: HashMap<usize, HashMap<&str, usize>> = HashMap::new();
    let numbers = maker.closures.iter().map(|closure| {
        let earlier = rows.entry(closure.statement).or_default();
        let next = earlier.len();
        *earlier.entry(&closure.row).or_insert(next)
    });
    numbers.collect()
}

/// The pairs of items that have a key which no other item of either side has.
fn sole_matches<K: Hash + Eq>(sides: [Vec<usize>; 2], key: impl Fn(usize, usize) -> K) -> Vec<[usize; 2]> {
    let mut by_key: HashMap<K, [Vec<usize>; 2]> = HashMap::new();
    for (side, items) in sides.into_iter().enumerate() {
        for item in items {
            by_key.entry(key(side, item)).or_default()[side].push(item);
        }
    }
    let sole = by_key.into_values().filter(|[first, second]| first.len() == 1 && second.len() == 1);
    sole.map(|[first, second]| [first[0], second[0]]).collect()
}
