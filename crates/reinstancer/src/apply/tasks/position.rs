//! Where a waiting call goes on in an edited body. What was behind its wait must stay behind it, and what was ahead must
//! stay ahead. Where the two bodies do not show such a place there is none, and the task stalls.

use bpvm_bytecode::disasm::abridged;
use bpvm_bytecode::{AwaitKind, StatementKind};

use crate::plan::statements::{Block, Pairing, Tree};

/// A place in a body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Position {
    /// The `await` in this statement.
    Await(usize),
    Before(usize),
    EndOf(Block),
}

impl Position {
    /// The first statement that is not behind it, in source order.
    pub fn first_ahead(self, tree: &Tree<'_>) -> usize {
        match self {
            Self::Await(statement) | Self::Before(statement) => statement,
            Self::EndOf(block) => tree.inside(block).end,
        }
    }

    pub fn block(self, tree: &Tree<'_>) -> Block {
        match self {
            Self::Await(statement) | Self::Before(statement) => tree.parent(statement),
            Self::EndOf(block) => block,
        }
    }
}

/// Where a statement is, seen from a position.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Behind,
    Ahead,
    /// It is the wait itself, or in a branch or an arm that was not taken.
    Neither,
}

/// The position that stands for the old statement `wait`, or what is wrong, as the rest of a sentence about the function.
/// `has_blocks` says whether the old body knows how its statements nest.
pub(super) fn follow(pairing: &Pairing<'_>, wait: usize, has_blocks: bool) -> Result<Position, String> {
    let quote = |statement: usize| abridged(pairing.old.statements[statement].text.trim_end_matches(';'));
    let text = quote(wait);
    let before = sides(&pairing.old, Position::Await(wait), has_blocks);
    let mut counterpart = pairing.counterpart(wait);
    if let Some(new) = counterpart
        && has_blocks
        && changes_path(pairing, pairing.old.parent(wait), pairing.new.parent(new), &before)
    {
        if pairing.is_unchanged(wait, new) {
            return Err(format!("has moved `{text}` into or out of a loop or a branch"));
        }
        counterpart = None;
    }
    let position = match counterpart {
        Some(counterpart) => Position::Await(counterpart),
        None if pairing.old.kind(wait) == StatementKind::Await(AwaitKind::Race) => {
            return Err("has lost its `race`".into());
        }
        None if !has_blocks => return Err(format!("has no match for `{text}`")),
        None if pairing.pairs().next().is_none() => return Err("keeps none of its statements".into()),
        None => {
            after_lost_wait(pairing, wait).ok_or_else(|| format!("has lost `{text}` and the block that it was in"))?
        }
    };
    if let Position::Before(next) = position
        && changes_path(pairing, pairing.old.parent(wait), pairing.new.parent(next), &before)
    {
        return Err(format!("has lost `{text}`, and moved what followed it into another loop or branch"));
    }
    if let Some(arm) = pairing.lost_arm(wait, position.block(&pairing.new)) {
        return Err(format!("has no one arm that takes the place of `{}`", quote(arm)));
    }
    let after = sides(&pairing.new, position, has_blocks);
    if let Some(moved) = find_crossing(pairing, &before, &after) {
        return Err(format!("has moved `{}` across `{text}`", quote(moved)));
    }
    if let Some(lost) = find_replaced(pairing, wait, position, &before, &after) {
        return Err(format!("has replaced `{text}` and also `{}`, which had not run", quote(lost)));
    }
    Ok(position)
}

/// Whether going on in a block of the new body would leave a loop that has turns to go, enter one that the call was not in, or
/// enter a branch that it did not take. A block that is new, or that is gone, changes nothing.
pub(super) fn changes_path(pairing: &Pairing<'_>, old_block: Block, block: Block, before: &[Side]) -> bool {
    let old_blocks: Vec<_> = pairing.old.enclosing(old_block).collect();
    let new_blocks = pairing.new.enclosing(block);
    let were: Vec<_> = new_blocks.filter_map(|block| pairing.original(block)).collect();
    let is_loop = |block: usize| pairing.old.kind(block).is_loop();
    let mut left = old_blocks.iter().filter(|&&block| pairing.counterpart(block).is_some() && !were.contains(&block));
    let mut entered = were.iter().filter(|block| !old_blocks.contains(block));
    left.any(|&block| is_loop(block)) || entered.any(|&block| is_loop(block) || before[block] == Side::Neither)
}

/// The first of the statements after a wait in its block that is still in that block, or else the block's end.
fn after_lost_wait(pairing: &Pairing<'_>, wait: usize) -> Option<Position> {
    let block = pairing.old.parent(wait);
    let new_block = pairing.block_counterpart(block)?;
    let inside = pairing.new.inside(new_block);
    let counterparts = (wait + 1..pairing.old.inside(block).end).filter_map(|later| pairing.counterpart(later));
    Some(match counterparts.filter(|counterpart| inside.contains(counterpart)).min() {
        Some(next) => Position::Before(pairing.new.whole_statement(next).start),
        None => Position::EndOf(new_block),
    })
}

/// The side of each statement. Without `by_branches`, only the order counts.
pub(super) fn sides(tree: &Tree<'_>, position: Position, by_branches: bool) -> Vec<Side> {
    let mut sides = vec![Side::Behind; tree.statements.len()];
    sides[position.first_ahead(tree)..].fill(Side::Ahead);
    if let Position::Await(wait) = position {
        sides[wait] = Side::Neither;
    }
    if !by_branches {
        return sides;
    }
    for taken in tree.enclosing(position.block(tree)) {
        let whole = tree.whole_statement(taken);
        let first_branch = whole.start + usize::from(tree.kind(taken).is_arm());
        sides[first_branch.min(taken)..taken].fill(Side::Neither);
        sides[tree.inside(Some(taken)).end..whole.end].fill(Side::Neither);
    }
    sides
}

/// An old statement that would run again, or would not run although it was going to.
pub(super) fn find_crossing(pairing: &Pairing<'_>, before: &[Side], after: &[Side]) -> Option<usize> {
    let (old, new) = (&pairing.old, &pairing.new);
    let crosses = |&(statement, counterpart): &(usize, usize)| match (before[statement], after[counterpart]) {
        (Side::Behind, Side::Ahead) | (Side::Ahead, Side::Behind | Side::Neither) => old.has_text(statement),
        _ => false,
    };
    if let Some((statement, _)) = pairing.pairs().find(crosses) {
        return Some(statement);
    }
    // Where several statements read the same, the pairs may hide a move: `if c { pay(); await x; } else { pay(); }` can
    // become `if c { await x; } pay();`. It shows in how many of them there are on each side.
    let mut gains = vec![(0, 0); before.len() + after.len()];
    for (tree, sides, gain) in [(old, before, -1), (new, after, 1)] {
        for (statement, side) in sides.iter().enumerate() {
            match side {
                Side::Behind => gains[tree.text_key(statement)].0 += gain,
                Side::Ahead => gains[tree.text_key(statement)].1 += gain,
                Side::Neither => {}
            }
        }
    }
    (0..before.len()).find(|&statement| {
        let (behind, ahead): (i64, i64) = gains[old.text_key(statement)];
        behind * ahead < 0 && old.has_text(statement) && old.kind(statement) != StatementKind::Await(AwaitKind::Delay)
    })
}

/// A statement that had not run and is gone, where something that is not going to run may have taken over its work.
fn find_replaced(
    pairing: &Pairing<'_>,
    wait: usize,
    position: Position,
    before: &[Side],
    after: &[Side],
) -> Option<usize> {
    let [mut old_stretch, mut new_stretch] = pairing.stretch(wait);
    let is_gained = |statement: usize| pairing.original(statement).is_none() && pairing.new.has_text(statement);
    let is_call = |statement: usize| pairing.new.kind(statement) == StatementKind::Await(AwaitKind::Call);
    let may_have_moved = match position {
        Position::Await(new) if pairing.is_unchanged(wait, new) => false,
        // `await intro(); pay();` may have become `await scene();`, in which the two awaits only look alike.
        Position::Await(new) => {
            (is_call(new) && !pairing.has_same_callee(wait, new))
                || new_stretch.any(|other| is_gained(other) && is_call(other) && after[other] == Side::Behind)
        }
        Position::Before(_) | Position::EndOf(_) => new_stretch.any(is_gained),
    };
    let is_lost = |&statement: &usize| {
        before[statement] == Side::Ahead && pairing.counterpart(statement).is_none() && pairing.old.has_text(statement)
    };
    if may_have_moved { old_stretch.find(is_lost) } else { None }
}
