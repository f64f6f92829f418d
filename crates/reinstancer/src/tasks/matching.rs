//! Finds each `await` of a function again in an edited version of it. It sees only text.
//!
//! A diff of the two bodies' statements pairs the awaits in those that did not change. Each of the others takes the
//! first free await with its text, or failing that with its callee, and prefers one in the same stretch of changes.
//! One that is left over shares the only await with its text or callee. Among several it would be a guess, so it has none.

use bpvm_bytecode::{AwaitOutline, Name, Outline};
use similar::{Algorithm, DiffOp, capture_diff_slices};

/// For each old await, the number of the new one. `is_renamed` says whether an old callee now has another name.
pub fn match_awaits(old: &Outline, new: &Outline, is_renamed: impl Fn(&Name, &Name) -> bool) -> Vec<Option<usize>> {
    let diff = capture_diff_slices(Algorithm::Myers, &old.statements, &new.statements);
    // For each statement, how many unchanged ones come before it, and whether it is one itself.
    let (mut before, mut after, mut unchanged) = (Vec::new(), Vec::new(), 0);
    for step in diff {
        if let DiffOp::Equal { len, .. } = step {
            let run = (unchanged..unchanged + len).map(|count| (count, true));
            before.extend(run.clone());
            after.extend(run);
            unchanged += len;
        } else {
            before.extend(step.old_range().map(|_| (unchanged, false)));
            after.extend(step.new_range().map(|_| (unchanged, false)));
        }
    }

    type Test<'t> = &'t dyn Fn(&AwaitOutline, &AwaitOutline) -> bool;
    let same_place: Test = &|old, new| before[old.statement] == after[new.statement];
    let same_text: Test = &|old, new| old.text == new.text;
    let same_callee: Test = &|old, new| old.callee == new.callee || is_renamed(&old.callee, &new.callee);
    let passes: [&[Test]; 4] = [&[same_place, same_text], &[same_text], &[same_place, same_callee], &[same_callee]];

    let (mut matches, mut free) = (vec![None; old.awaits.len()], Vec::from_iter(0..new.awaits.len()));
    for tests in passes {
        for (wanted, found) in old.awaits.iter().zip(&mut matches).filter(|(_, found)| found.is_none()) {
            let fits = |other: &AwaitOutline| wanted.kind == other.kind && tests.iter().all(|test| test(wanted, other));
            *found = free.iter().position(|&number| fits(&new.awaits[number])).map(|position| free.remove(position));
        }
    }
    for (wanted, found) in old.awaits.iter().zip(&mut matches).filter(|(_, found)| found.is_none()) {
        let passing = |test: Test| -> Vec<usize> {
            let fits = |other: &AwaitOutline| wanted.kind == other.kind && test(wanted, other);
            (0..new.awaits.len()).filter(|&number| fits(&new.awaits[number])).take(2).collect()
        };
        let candidates = [same_text, same_callee].map(passing).into_iter().find(|found| !found.is_empty());
        *found = candidates.filter(|found| found.len() == 1).map(|found| found[0]);
    }
    matches
}

#[cfg(test)]
mod tests {
    use bpvm_bytecode::AwaitKind;

    use super::*;

    /// Each word is a statement. One in capitals awaits the function that its first letter names.
    fn matched(old: &str, new: &str) -> Vec<Option<usize>> {
        let outline = |body: &str| {
            let statements: Vec<String> = body.split(' ').map(Into::into).collect();
            let awaits = statements.iter().zip(0..).filter(|(text, _)| text.starts_with(char::is_uppercase));
            let awaits = awaits.map(|(text, statement)| AwaitOutline {
                statement,
                text: text.clone(),
                kind: AwaitKind::Call,
                callee: text[..1].into(),
            });
            Outline { owner: None, name: "f".into(), awaits: awaits.collect(), statements }
        };
        match_awaits(&outline(old), &outline(new), |old, new| (&**old, &**new) == ("A", "Z"))
    }

    #[test]
    fn the_same_text_comes_before_the_same_callee() {
        assert_eq!(matched("A1 x", "A2 A1 x"), [Some(1)]);
        assert_eq!(matched("A1 x y A2", "A2 x y A1"), [Some(1), Some(0)]);
    }

    #[test]
    fn the_statements_round_equal_awaits_tell_them_apart() {
        assert_eq!(matched("a A1 b A1 c", "A1 new a A1 b A1 c"), [Some(1), Some(2)]);
        assert_eq!(matched("a A1 b A1 c", "a A2 b A1 c"), [Some(0), Some(1)]);
        assert_eq!(matched("a A1 b c A2 d", "A5 a A3 b c A4 d"), [Some(1), Some(2)]);
    }

    #[test]
    fn a_deleted_await_takes_another_only_if_there_is_no_choice() {
        assert_eq!(matched("a A1 b A2 c", "a A3 c"), [Some(0), Some(0)]);
        assert_eq!(matched("a A1 b A1 c A2", "a b A1 c A2"), [Some(0), Some(0), Some(1)]);
        assert_eq!(matched("a A1 b A1 c A1", "a b A1 c A1"), [None, Some(0), Some(1)]);
        assert_eq!(matched("A1", "B1"), [None]);
    }

    #[test]
    fn a_renamed_callee_is_the_same() {
        assert_eq!(matched("A1", "B1 Z1"), [Some(1)]);
    }
}
