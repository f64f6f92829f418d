//! Where a call that has failed goes on in an edited body.
//!
//! As with a [wait](super::position), what had run stays behind it and what had not stays ahead. But here the edit is most
//! likely the fix. So the statement that failed is ahead of the call, and so is whatever the edit has put in its place, directly
//! before it or round it, such as a test for `none`.

use bpvm_bytecode::disasm::abridged;
use bpvm_bytecode::{AwaitKind, StatementKind};

use super::position::{Position, Side, changes_path, find_crossing, sides};
use crate::plan::statements::{Block, Pairing, Tree};

/// The position that stands for an old one, or what is wrong, as the rest of a sentence about the function.
pub(super) fn follow(pairing: &Pairing<'_>, failed_at: Position) -> Result<Position, String> {
    let (old, new) = (&pairing.old, &pairing.new);
    let quote = |statement: usize| abridged(old.statements[statement].text.trim_end_matches(';'));
    let (block, before) = (failed_at.block(old), sides(old, failed_at, true));
    let (statement, kept) = match failed_at {
        Position::EndOf(block) => (block, pairing.block_counterpart(block).map(Position::EndOf)),
        Position::Await(statement) | Position::Before(statement) => {
            let counterpart = pairing.counterpart(statement);
            (Some(statement), counterpart.map(|counterpart| Position::Before(new.whole_statement(counterpart).start)))
        }
    };
    let mut position = kept.unwrap_or_else(|| next_that_is_kept(pairing, failed_at, &before));

    // Some of the `defer`s at the end of a block may have run, so nothing new goes before those.
    let is_at_same_end = matches!(kept, Some(Position::EndOf(_)));
    let widened = if is_at_same_end { position } else { before_new_statements(pairing, position) };
    match lost_just_behind(pairing, failed_at, &before) {
        None => position = widened,
        // The new statements may be what had run, in other words. They stay behind.
        Some(_) if kept.is_some() || widened == position => {}
        Some(lost) => return Err(format!("has replaced what failed and also `{}`, which had run", quote(lost))),
    }

    if let Some(edited) = edited_just_behind(pairing, failed_at).filter(|_| kept.is_none()) {
        return Err(format!("has removed what failed and changed `{}`, which had run", quote(edited)));
    }
    if unpaired_tests(new, position.block(new), |block| pairing.original(block))
        > unpaired_tests(old, block, |block| pairing.counterpart(block))
    {
        return Err("has put the place where it failed under a new test, together with a statement that had run".into());
    }
    if changes_path(pairing, block, position.block(new), &before) {
        return Err("has moved the place where it failed into or out of a loop or a branch".into());
    }
    if let Some(arm) = statement.and_then(|statement| pairing.lost_arm(statement, position.block(new))) {
        return Err(format!("has no one arm that takes the place of `{}`", quote(arm)));
    }
    if let Some(moved) = find_crossing(pairing, &before, &sides(new, position, true)) {
        return Err(format!("has moved `{}` across the place where it failed", quote(moved)));
    }
    Ok(position)
}

/// The first statement that was still to run and has a counterpart, in the nearest block that has one, or else that block's end.
fn next_that_is_kept(pairing: &Pairing<'_>, failed_at: Position, before: &[Side]) -> Position {
    let (old, new) = (&pairing.old, &pairing.new);
    let holds_arms =
        |block: usize| matches!(old.kind(block), StatementKind::Match | StatementKind::Await(AwaitKind::Race));
    let mut blocks = old.enclosing(failed_at.block(old));
    let block = blocks.find(|&block| pairing.counterpart(block).is_some() && !holds_arms(block));
    let new_block = block.and_then(|block| pairing.counterpart(block));
    let ahead = (failed_at.first_ahead(old)..old.inside(block).end).filter(|&later| before[later] == Side::Ahead);
    let counterparts = ahead.filter_map(|later| pairing.counterpart(later));
    match counterparts.filter(|counterpart| new.inside(new_block).contains(counterpart)).min() {
        Some(next) => Position::Before(new.whole_statement(next).start),
        None => Position::EndOf(new_block),
    }
}

/// Moves a position back over the statements that are new, and out of the blocks that are.
fn before_new_statements(pairing: &Pairing<'_>, mut position: Position) -> Position {
    let tree = &pairing.new;
    loop {
        let (block, here) = (position.block(tree), position.first_ahead(tree));
        let previous = tree.children(block).take_while(|&sibling| sibling < here).last().or(block);
        match previous.map(|previous| tree.whole_statement(previous).start) {
            Some(start) if (start..here).all(|statement| pairing.original(statement).is_none()) => {
                position = Position::Before(start);
            }
            _ => return position,
        }
    }
}

/// A statement that had run and is gone, if no statement between it and the failure has a counterpart.
fn lost_just_behind(pairing: &Pairing<'_>, failed_at: Position, before: &[Side]) -> Option<usize> {
    let tree = &pairing.old;
    // A condition round the failure has done no work. A `for` has made its earlier turns, and would start them again.
    let enclosing = tree.enclosing(failed_at.block(tree));
    let conditions: Vec<usize> = enclosing.filter(|&block| tree.kind(block) != StatementKind::For).collect();
    let behind = (0..failed_at.first_ahead(tree)).rev().filter(|&statement| before[statement] == Side::Behind);
    let mut lost = behind.take_while(|&statement| pairing.counterpart(statement).is_none());
    lost.find(|statement| tree.has_text(*statement) && !conditions.contains(statement))
}

/// The statement directly before the failure, if the edit has changed it. Where the two were alike and only one is left, that may
/// as well be the one that failed.
fn edited_just_behind(pairing: &Pairing<'_>, failed_at: Position) -> Option<usize> {
    let Position::Before(failed) = failed_at else { return None };
    let tree = &pairing.old;
    let previous = tree.children(tree.parent(failed)).take_while(|&sibling| sibling < failed).last()?;
    let is_edited = !pairing.is_unchanged(previous, pairing.counterpart(previous)?);
    (is_edited && tree.has_text(previous) && tree.kind(previous) == tree.kind(failed)).then_some(previous)
}

/// How many of the branches, arms and loops round a block have no partner in the other body. A call that went on inside a new one
/// would never make its test.
fn unpaired_tests(tree: &Tree<'_>, block: Block, partner: impl Fn(usize) -> Option<usize>) -> usize {
    let has_test = |block: usize| !matches!(tree.kind(block), StatementKind::Block | StatementKind::Match);
    tree.enclosing(block).filter(|&block| has_test(block) && partner(block).is_none()).count()
}
