//! Finds the *witnesses* that a local may have been renamed: statements that have changed only in the names of locals.

use hashbrown::{HashMap, HashSet};

use super::Pairing;

/// By a new name: each old name that it has replaced, with the old statement that is the witness.
pub(super) type Renames<'a> = HashMap<&'a str, Vec<(&'a str, usize)>>;

type Names<'a> = HashSet<&'a str>;

pub(super) fn find<'a>(pairing: &Pairing<'a>, old_names: &Names<'a>, new_names: &Names<'a>) -> Renames<'a> {
    let mut renames = Renames::new();
    for (statement, counterpart) in pairing.pairs() {
        let (before, after) = (&pairing.old.nodes[statement].tokens, &pairing.new.nodes[counterpart].tokens);
        let whole = pairing.differences(statement, counterpart);
        for differences in whole.into_iter().chain(pairing.inner_differences(statement, counterpart)) {
            // One edit may rename several locals.
            if differences.is_empty()
                || !differences.iter().all(|(a, b)| old_names.contains(a) && new_names.contains(b))
            {
                continue;
            }
            let [old_variables, new_variables] = [before, after].map(|tokens| variables(tokens));
            for (old, new) in differences {
                if old_variables.contains(old) && new_variables.contains(new) {
                    renames.entry(new).or_default().push((old, statement));
                }
            }
        }
    }
    add_moved_witnesses(pairing, &(old_names - new_names), &(new_names - old_names), &mut renames);
    renames
}

/// A statement that has both moved and changed has no counterpart, so it is found by its text alone. That is weaker
/// evidence. It counts only for a name that has `gone` and one that has `come`, and only if no other witness, a
/// declaration included, gives either another partner.
fn add_moved_witnesses<'a>(pairing: &Pairing<'a>, gone: &Names<'a>, come: &Names<'a>, renames: &mut Renames<'a>) {
    if gone.is_empty() || come.is_empty() {
        return;
    }
    let mut moved = Vec::new();
    for (statement, other) in same_but_for_names(pairing, gone, come) {
        let differences = pairing.differences(statement, other).unwrap_or_default();
        moved.extend(differences.into_iter().map(|(old, new)| (old, new, statement)));
    }
    let paired = renames.iter().flat_map(|(&new, witnesses)| witnesses.iter().map(move |&(old, _)| (old, new)));
    let mut partners: HashMap<&str, Names<'_>> = HashMap::new();
    for (old, new) in paired.chain(moved.iter().map(|&(old, new, _)| (old, new))) {
        partners.entry(old).or_default().insert(new);
        partners.entry(new).or_default().insert(old);
    }
    for (old, new, statement) in moved {
        if partners[old].len() == 1 && partners[new].len() == 1 {
            renames.entry(new).or_default().push((old, statement));
        }
    }
}

/// Each old statement that reads as one new statement does, and as no other, but for these names.
fn same_but_for_names(pairing: &Pairing<'_>, gone: &Names<'_>, come: &Names<'_>) -> Vec<(usize, usize)> {
    let mut by_shape: HashMap<Vec<Option<&str>>, [Vec<usize>; 2]> = HashMap::new();
    for (side, (tree, names)) in [(&pairing.old, gone), (&pairing.new, come)].into_iter().enumerate() {
        for (statement, node) in tree.nodes.iter().enumerate() {
            let tokens = &node.tokens;
            let is_blank = |at: usize| names.contains(tokens[at]) && !is_member(tokens, at);
            let shape: Vec<_> = (0..tokens.len()).map(|at| (!is_blank(at)).then_some(tokens[at])).collect();
            if shape.contains(&None) {
                by_shape.entry(shape).or_default()[side].push(statement);
            }
        }
    }
    let unique = by_shape.values().filter(|[old, new]| old.len() == 1 && new.len() == 1);
    let mut pairs: Vec<_> = unique.map(|[old, new]| (old[0], new[0])).collect();
    pairs.sort_unstable();
    pairs
}

/// The tokens of a statement that could name a local.
fn variables<'a>(tokens: &[&'a str]) -> Names<'a> {
    (0..tokens.len()).filter(|&at| !is_member(tokens, at)).map(|at| tokens[at]).collect()
}

/// Whether a token follows a dot, and not the two dots of a range.
fn is_member(tokens: &[&str], at: usize) -> bool {
    tokens[..at].ends_with(&["."]) && !tokens[..at].ends_with(&[".", "."])
}
