//! Ways to align two lists. Each gives pairs of positions that rise on both sides.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use hashbrown::HashSet;
use similar::DiffOp;
use similar::algorithms::{Capture, myers};

/// [`most_alike`] compares about this many pairs, or [`LEAST_REACH`] on each side of an item if that is more.
const COMPARISONS: usize = 1 << 14;
const LEAST_REACH: usize = 8;

/// An item of a list that is compared by key.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Item {
    pub key: usize,
    /// What pairing it is worth, which is at least 1.
    pub weight: usize,
}

/// The common subsequence with the most weight. The time is linear if the lists differ in few places.
pub(super) fn common(old: &[Item], new: &[Item]) -> Vec<(usize, usize)> {
    let prefix = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let suffix = old[prefix..].iter().rev().zip(new[prefix..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old_end, new_end) = (old.len() - suffix, new.len() - suffix);
    let (old_positions, old_units) = units(old, prefix..old_end, &new[prefix..new_end]);
    let (new_positions, new_units) = units(new, prefix..new_end, &old[prefix..old_end]);
    let mut diff = Capture::new();
    let Ok(()) = myers::diff(&mut diff, &old_units, 0..old_units.len(), &new_units, 0..new_units.len());

    let mut pairs: Vec<_> = (0..prefix).map(|position| (position, position)).collect();
    for step in diff.ops().iter().filter(|step| matches!(step, DiffOp::Equal { .. })) {
        let firsts = step.old_range().zip(step.new_range()).filter(|&(unit, _)| old_units[unit].1 == 0);
        pairs.extend(firsts.map(|(old, new)| (old_positions[old], new_positions[new])));
    }
    pairs.extend((0..suffix).map(|offset| (old_end + offset, new_end + offset)));
    pairs
}

/// The diff knows no weights, so it gets an item once for each unit of its weight. It does not get those that the other
/// list lacks, which would only slow it down. This gives the position of each unit's item, and the units.
fn units(items: &[Item], range: Range<usize>, other: &[Item]) -> (Vec<usize>, Vec<(usize, usize)>) {
    let known: HashSet<usize> = other.iter().map(|item| item.key).collect();
    let shared = range.filter(|&position| known.contains(&items[position].key));
    shared.flat_map(|at| (0..items[at].weight).map(move |unit| (at, (items[at].key, unit)))).unzip()
}

/// Pairs the items that are most alike first, and then those that can be paired without crossing a pair. `likeness`
/// gives nothing for two that must not pair. In long lists, an item is compared only with those that are about as far
/// from the start or from the end.
pub(super) fn most_alike<L: Ord>(
    old: &[usize],
    new: &[usize],
    likeness: impl Fn(usize, usize) -> Option<L>,
) -> Vec<(usize, usize)> {
    let reach = (COMPARISONS / old.len().max(1)).max(LEAST_REACH);
    let near = |middle: usize| middle.saturating_sub(reach).min(new.len())..(middle + reach + 1).min(new.len());
    let mut candidates = Vec::new();
    for (position, &item) in old.iter().enumerate() {
        let (from_start, from_end) = (near(position), near((position + new.len()).saturating_sub(old.len())));
        for other in from_start.clone().chain(from_end.filter(|other| !from_start.contains(other))) {
            candidates.extend(likeness(item, new[other]).map(|likeness| (Reverse(likeness), item, new[other])));
        }
    }
    candidates.sort_unstable();
    let mut pairs = BTreeMap::new();
    for (_, old, new) in candidates {
        let follows = pairs.range(..=old).next_back().is_none_or(|(&a, &b)| a < old && b < new);
        if follows && pairs.range(old..).next().is_none_or(|(_, &b)| new < b) {
            pairs.insert(old, new);
        }
    }
    pairs.into_iter().collect()
}

/// Of some pairs that rise on the old side, the most that also rise on the new side.
pub(super) fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    // For each length, the pair that ends the run of that length which ends lowest. For each pair, the one before it.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::new());
    for (position, &(_, new)) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].1 < new);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = position,
            None => ends.push(position),
        }
    }
    let mut run: Vec<_> = std::iter::successors(ends.last().copied(), |&at| previous[at]).map(|at| pairs[at]).collect();
    run.reverse();
    run
}

/// The parts of two ranges that lie before, between and after some pairs, where neither part is empty.
pub(super) fn gaps(pairs: &[(usize, usize)], old: Range<usize>, new: Range<usize>) -> Vec<[Range<usize>; 2]> {
    let (mut gaps, mut starts) = (Vec::new(), (old.start, new.start));
    for &(old_end, new_end) in pairs.iter().chain(&[(old.end, new.end)]) {
        if starts.0 < old_end && starts.1 < new_end {
            gaps.push([starts.0..old_end, starts.1..new_end]);
        }
        starts = (old_end + 1, new_end + 1);
    }
    gaps
}
