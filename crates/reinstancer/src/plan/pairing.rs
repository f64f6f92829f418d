//! Pairs the declarations of two versions of one scope by their names and their `@was`. Nothing else is looked at, so
//! nothing is guessed. The rules are the same in both directions, which is why reverting an edit reverts its renames.

use std::hash::Hash;

use bpvm_bytecode::Name;
use hashbrown::{HashMap, HashSet};

/// A name that declarations are paired by.
pub trait PairedName: Hash + Eq {
    fn text(&self) -> &str;
}

impl PairedName for Name {
    fn text(&self) -> &str {
        self
    }
}

impl PairedName for Option<&Name> {
    fn text(&self) -> &str {
        self.map_or("", |name| name)
    }
}

/// Only names of one kind pair.
impl<Kind: Hash + Eq> PairedName for (Kind, &str) {
    fn text(&self) -> &str {
        self.1
    }
}

/// What a declaration is called.
pub struct Names<'a, N> {
    pub name: N,
    /// The names in its `@was`, best first.
    pub was: &'a [N],
}

/// The two versions, and who is paired with whom so far.
struct Pairing<'l, 'a, N> {
    sides: [&'l [Names<'a, N>]; 2],
    positions: [HashMap<&'l N, usize>; 2],
    partners: [Vec<Option<usize>>; 2],
}

const OLD: usize = 0;
const NEW: usize = 1;

/// For each new declaration, the position of the old one that it continues. In order of preference, that is:
///
/// 1. the one of the same name;
/// 2. one that its `@was` names, or whose own `@was` names it, or that has an earlier name in common with it;
/// 3. one that its `@was` names, though another has taken over that name. That other then looks for a partner in turn.
///
/// So `@was("range") reach` and `@was("spread") range` continue `range` and `spread`, or `reach` and `spread`, or
/// themselves.
pub fn pair<N: PairedName>(old: &[Names<'_, N>], new: &[Names<'_, N>]) -> Vec<Option<usize>> {
    // Most lists are as they were.
    if old.iter().map(|it| &it.name).eq(new.iter().map(|it| &it.name)) {
        return (0..new.len()).map(Some).collect();
    }
    let mut pairing = Pairing::by_name(old, new);
    pairing.follow_marks(NEW);
    pairing.follow_marks(OLD);
    pairing.pair_common_marks();
    pairing.take_over(NEW);
    pairing.take_over(OLD);
    let [_, sources] = pairing.partners;
    sources
}

impl<'l, 'a, N: PairedName> Pairing<'l, 'a, N> {
    fn by_name(old: &'l [Names<'a, N>], new: &'l [Names<'a, N>]) -> Self {
        let sides = [old, new];
        let positions = sides.map(|side| side.iter().map(|it| &it.name).zip(0..).collect());
        let mut pairing = Self { sides, positions, partners: sides.map(|side| vec![None; side.len()]) };
        for (position, declaration) in new.iter().enumerate() {
            if let Some(namesake) = pairing.free(OLD, &declaration.name) {
                pairing.join(NEW, position, namesake);
            }
        }
        pairing
    }

    /// Pairs each declaration of one side that has no partner with the first free one that its `@was` names.
    fn follow_marks(&mut self, side: usize) {
        for position in self.unpaired(side) {
            if let Some(other) = self.sides[side][position].was.iter().find_map(|name| self.free(1 - side, name)) {
                self.join(side, position, other);
            }
        }
    }

    /// Pairs two renames of one declaration, as when a misspelt new name is corrected.
    fn pair_common_marks(&mut self) {
        let mut by_mark = HashMap::new();
        for position in self.unpaired(OLD) {
            by_mark.extend(self.sides[OLD][position].was.iter().map(|name| (name, position)));
        }
        for position in self.unpaired(NEW) {
            let mut candidates = self.sides[NEW][position].was.iter().filter_map(|name| by_mark.get(name).copied());
            if let Some(old) = candidates.find(|&old| self.partners[OLD][old].is_none()) {
                self.join(NEW, position, old);
            }
        }
    }

    /// Lets each declaration of one side that has no partner take one that its `@was` names from the namesake of that.
    fn take_over(&mut self, side: usize) {
        let other_side = 1 - side;
        // A name that the other side has already given up means there what it means here.
        let reused: HashSet<&N> = self.sides[other_side].iter().flat_map(|it| it.was).collect();
        let mut seeking = self.unpaired(side);
        seeking.reverse();
        while let Some(position) = seeking.pop() {
            let can_be_taken = |name: &N| {
                let other = *self.positions[other_side].get(name)?;
                let Some(holder) = self.partners[other_side][other] else { return Some(other) };
                let (own, held) = (&self.sides[side][holder], &self.sides[other_side][other]);
                let has_same_history =
                    own.was.iter().any(|earlier| held.was.contains(earlier) && !is_only_owner_renamed(earlier, name));
                (own.name == held.name && !has_same_history && !reused.contains(name)).then_some(other)
            };
            let Some(other) = self.sides[side][position].was.iter().find_map(can_be_taken) else { continue };
            if let Some(displaced) = self.partners[other_side][other] {
                self.partners[side][displaced] = None;
                seeking.push(displaced);
            }
            self.join(side, position, other);
        }
    }

    fn unpaired(&self, side: usize) -> Vec<usize> {
        (0..self.sides[side].len()).filter(|&position| self.partners[side][position].is_none()).collect()
    }

    fn free(&self, side: usize, name: &N) -> Option<usize> {
        self.positions[side].get(name).copied().filter(|&position| self.partners[side][position].is_none())
    }

    fn join(&mut self, side: usize, position: usize, other: usize) {
        self.partners[side][position] = Some(other);
        self.partners[1 - side][other] = Some(position);
    }
}

/// A static member has an earlier name for each that its type has had. Any member of that name would, so it tells nothing.
fn is_only_owner_renamed(earlier: &impl PairedName, name: &impl PairedName) -> bool {
    let [earlier, name] = [earlier.text(), name.text()].map(|name| name.rsplit_once('.').map(|(_, member)| member));
    earlier.is_some() && earlier == name
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each declaration is its name and then its earlier names, with `<` between. The pairing must also hold backwards.
    fn paired(old: &str, new: &str) -> Vec<Option<usize>> {
        let split = |list: &str| -> Vec<Vec<Name>> {
            list.split(' ').map(|declaration| declaration.split('<').map(Name::from).collect()).collect()
        };
        let (old, new) = (split(old), split(new));
        let [old, new] = [&old, &new].map(|list| {
            list.iter().map(|names| Names { name: names[0].clone(), was: &names[1..] }).collect::<Vec<_>>()
        });
        let (forward, backward) = (pair(&old, &new), pair(&new, &old));
        for (position, source) in backward.iter().enumerate() {
            assert_eq!(*source, forward.iter().position(|&other| other == Some(position)));
        }
        forward
    }

    #[test]
    fn a_mark_applies_only_where_the_new_name_is_missing() {
        assert_eq!(paired("hp health", "health<hp"), [Some(1)]);
        assert_eq!(paired("hp", "health<hp"), [Some(0)]);
    }

    #[test]
    fn the_first_mark_that_applies_wins() {
        assert_eq!(paired("a b", "x<z<b<a y<c"), [Some(1), None]);
    }

    #[test]
    fn a_corrected_rename_continues_the_first_try() {
        assert_eq!(paired("helth<hp", "health<hp"), [Some(0)]);
    }

    #[test]
    fn a_reused_name_opens_state_from_before_between_and_after() {
        let last = "reach<range range<spread";
        for earlier in ["range spread", "reach<range spread", "reach spread", "reach range", last] {
            assert_eq!(paired(earlier, last), [Some(0), Some(1)], "{earlier}");
        }
        assert_eq!(paired("range spread", "range<spread reach<range"), [Some(1), Some(0)]);
        assert_eq!(paired("range", "reach<range range"), [Some(0), None]);
    }

    #[test]
    fn a_static_name_can_be_reused_in_a_type_that_was_renamed() {
        assert_eq!(paired("U.a<V.a U.b<V.b", "U.b<V.b<U.a<V.a U.c<V.c<U.b<V.b"), [Some(0), Some(1)]);
        assert_eq!(paired("U.b<V.b", "U.b<V.b U.c<V.c<U.b<V.b"), [None, Some(0)]);
    }

    #[test]
    fn a_reused_name_stays_with_its_new_owner() {
        assert_eq!(paired("reach<range range<spread", "range<spread"), [Some(1)]);
        assert_eq!(paired("reach<range range", "far<range<reach range"), [Some(0), Some(1)]);
    }
}
