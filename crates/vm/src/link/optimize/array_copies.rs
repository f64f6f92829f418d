//! `for item in items.copy()` protects a loop from changes to `items`, and the prelude's functions loop so because their
//! closures could do anything. Once those are inlined, most plainly change no such array, and the copy need not be made.

use bpvm_bytecode::{Builtin, SideEffect};

use super::Joins;
use crate::ir::{Access, Count, Dataflow, In, Ir, Memory, Op, ResultVar, RuntimeCall, Var};

/// The most instructions from a copy to the end of its loop, which keeps the pass linear.
const LONGEST_LOOP: usize = 1_000;

pub fn drop_needless_copies(ir: &mut Ir) {
    let is_copy =
        |op: &Op| matches!(op, Op::Runtime { call, .. } if **call == RuntimeCall::Library(Builtin::ArrayCopy));
    let copies: Vec<usize> = (0..ir.nodes.len()).filter(|&position| is_copy(&ir.nodes[position].op)).collect();
    if copies.is_empty() {
        return;
    }
    let (counts, joins) = (ir.counts(), Joins::of(ir));
    // An inner loop comes later, and goes first.
    for position in copies.into_iter().rev() {
        let Op::Runtime { dst: Some(ResultVar(copy)), ref arguments, .. } = ir.nodes[position].op else { continue };
        let original = arguments[0];
        let Count { writes: 1, reads, .. } = counts[copy.first as usize] else { continue };
        let Some((end, stride)) = last_use(ir, position, copy, reads) else { continue };
        let mut region = Region { ir, counts: &counts, joins: &joins, end, stride };
        if region.is_entered_only_at(position) && (position..region.end).all(|at| region.spares_old_arrays(at)) {
            ir.nodes[position].op = Op::Move { dst: copy.outputs(), src: original.inputs() };
        }
    }
}

/// Where a copy that is made at `start` is last read, and the size of its elements. It must be read by one loop, and then at most by
/// the last step of `retain`, which only looks at whether the array still equals it.
fn last_use(ir: &Ir, start: usize, copy: Var, reads: u32) -> Option<(usize, u32)> {
    let mut following = ir.nodes.iter().enumerate().skip(start).take(LONGEST_LOOP);
    let (end_of_loop, stride) = following.find_map(|(position, node)| match node.op {
        Op::NextElement { array, stride, .. } if array == copy.input() => Some((position, stride)),
        _ => None,
    })?;
    let ends_retain = |op: &Op| {
        matches!(op, Op::Runtime { call, arguments, .. }
            if **call == RuntimeCall::Library(Builtin::ArrayRemoveRejected) && arguments[1].first == copy.first)
    };
    match reads {
        1 => Some((end_of_loop, stride)),
        2 => following.find(|(_, node)| ends_retain(&node.op)).map(|(position, _)| (position, stride)),
        _ => None,
    }
}

/// The code up to the last use of a copy.
struct Region<'a> {
    ir: &'a mut Ir,
    counts: &'a [Count],
    joins: &'a Joins,
    end: usize,
    /// The bytes in one of its elements.
    stride: u32,
}

impl Region<'_> {
    /// Whether every jump to the code after a position comes from that code itself.
    fn is_entered_only_at(&self, start: usize) -> bool {
        let mut sources = self.ir.nodes[start..=self.end].iter().filter_map(|node| self.joins.sources(&node.op));
        sources.all(|(first, last)| first >= start && last <= self.end)
    }

    /// Whether an instruction changes no array, but for one that no other word can refer to, or whose elements have another size.
    fn spares_old_arrays(&mut self, position: usize) -> bool {
        match self.ir.nodes[position].op {
            Op::Push { array, stride, .. } => stride != self.stride || self.is_new(array),
            Op::Store { to, .. } => !matches!(to.memory, Memory::Element { stride, .. } if stride == self.stride),
            Op::Runtime { ref call, .. } => call.side_effect() < SideEffect::ChangesReceiver,
            // It stands for a call that only machine code inlines, and the heap's limit must not tell the two back ends apart.
            Op::HasClass { .. } | Op::Narrow { .. } => false,
            ref other => !other.may_move_elements(),
        }
    }

    /// Whether an array was made shortly before, and has only been pushed to by the end of the loop.
    fn is_new(&mut self, array: In) -> bool {
        let Count { writes: 1, written_at, .. } = self.counts[array.0 as usize] else { return false };
        let is_made =
            |op: &Op| matches!(op, Op::Runtime { call, .. } if matches!(**call, RuntimeCall::NewArray { .. }));
        (self.end.saturating_sub(LONGEST_LOOP)..self.end).contains(&written_at)
            && is_made(&self.ir.nodes[written_at].op)
            && self.is_entered_only_at(written_at)
            && self.ir.nodes[written_at..=self.end].iter_mut().all(|node| match node.op {
                Op::Push { src, .. } => !(src.0..src.0 + src.1).contains(&array.0),
                _ => !node.touches(array.0, 1, |access| access == Access::Read),
            })
    }
}
