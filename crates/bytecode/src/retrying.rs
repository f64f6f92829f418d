//! Where a call of an `async fn` goes on from, if it fails and is paused. That is always a [boundary](crate::Boundary).

use crate::{Bytecode, Instr, KeptLocal, OutlinePoint};

impl Bytecode {
    /// The point for a failure of the instruction at a position. It is the start of the statement, which for a condition, a
    /// guard or a loop's head is the whole `if`, `match` or loop. There are two exceptions:
    ///
    /// - A `defer` that fails at the end of its block goes on at that end.
    /// - A jump back to a loop's body fails only for an interrupt or for want of fuel, when the loop has begun its next turn.
    ///   `may_be_between_turns` says that the error is one of those.
    ///
    /// There is no point where going on would do finished work again: if a map has changed under its loop, or if a `defer` fails
    /// after its `return` has worked out a result, which no point keeps.
    pub fn retry_point(&self, position: u32, may_be_between_turns: bool) -> Option<usize> {
        let (awaits, instr) = (&self.awaits, self.instrs.get(position as usize)?);
        let body = instr.targets().iter().map(|label| label.0).find(|&target| target <= position);
        // A loop inside a `match` that gives a value has no boundaries, and is only a part of its statement.
        if let Some(body) = body.filter(|_| may_be_between_turns)
            && let Some(point) = self.last_boundary_up_to(body)
            && awaits.boundary(point).is_some_and(|boundary| boundary.instr == body)
        {
            return Some(point);
        }
        let point = self.last_boundary_up_to(position)?;
        if matches!(instr, Instr::NextEntry { .. }) && !may_be_between_turns || self.has_result_in_hand(point, position)
        {
            return None;
        }
        let OutlinePoint::EndOf(block) = awaits.outline_point(point) else { return Some(point) };
        let is_in_block = |local: &KeptLocal| local.statement.map(|statement| statement as usize) > block;
        if awaits.kept(point).iter().any(|(_, local)| is_in_block(local) && self.ends_defer(position, local)) {
            return Some(point);
        }
        Some(awaits.point_of_boundary(awaits.statements[block?].start))
    }

    /// The point just before the statement of an await. It keeps the same locals, so a call can move there with its record.
    pub fn point_before_await(&self, point: usize) -> Option<usize> {
        let wait = self.awaits.points.get(point)?;
        let start = self.awaits.statements[wait.statement as usize].start;
        (self.awaits.boundaries[start as usize].scope == wait.scope).then(|| self.awaits.point_of_boundary(start))
    }

    /// Whether the instruction at a position runs the `defer` that a kept local belongs to.
    pub fn ends_defer(&self, position: u32, local: &KeptLocal) -> bool {
        let Instr::EndDefer { block } = &self.instrs[position as usize] else { return false };
        self.deferred(local).is_some_and(|own| own.function == block.function)
    }

    /// Whether the instruction at a position runs a `defer` of a point, and the code since that point has done more than that.
    fn has_result_in_hand(&self, point: usize, position: u32) -> bool {
        let Some(start) = self.awaits.boundary(point) else { return false };
        let can_repeat =
            |instr: &Instr| matches!(instr, Instr::Const { .. } | Instr::JumpUnless { .. } | Instr::EndDefer { .. });
        self.awaits.kept(point).iter().any(|(_, local)| self.ends_defer(position, local))
            && !self.instrs[start.instr as usize..position as usize].iter().all(can_repeat)
    }

    fn last_boundary_up_to(&self, position: u32) -> Option<usize> {
        let count = self.awaits.boundaries.partition_point(|boundary| boundary.instr <= position);
        Some(self.awaits.point_of_boundary(count.checked_sub(1)? as u32))
    }
}
