//! Turns `t = a + b; x = t` into `x = a + b`.

use super::super::ir::{Count, Home, Ir};
use super::sole_writer;
use crate::op::{Access, Effect, Op};

pub fn forward_results(ir: &mut Ir) {
    let mut counts = ir.counts();
    for position in 0..ir.nodes.len() {
        let (dst, src, len) = match ir.nodes[position].op {
            Op::Move { dst, src } => (dst.0, src.0, 1),
            Op::MoveMany { dst, src } => (dst.0, src.0, src.1),
            _ => continue,
        };
        let Some(producer) = producer(ir, &counts, position, dst, src, len) else { continue };
        ir.nodes[position].take();
        ir.nodes[producer].each_run(|access, first, _| {
            if access == Access::Write && *first == src {
                *first = dst;
            }
        });
        counts[dst as usize..][..len as usize].iter_mut().for_each(|count| count.written_at = producer);
    }
    ir.drop_nothings();
}

/// The instruction that can write `dst` in place of `src`, which only the copy at `position` reads.
fn producer(ir: &mut Ir, counts: &[Count], position: usize, dst: u32, src: u32, len: u32) -> Option<usize> {
    let producer = sole_writer(ir, counts, position, src, len)?;
    let mut writes_just_that = false;
    ir.nodes[producer]
        .each_run(|access, first, own_len| writes_just_that |= (access, *first, own_len) == (Access::Write, src, len));
    // Wide instructions copy upward, so they cannot write part of what they read.
    let mut overlaps = false;
    ir.nodes[producer].each_run(|_, first, own_len| {
        overlaps |= own_len > 1 && *first != dst && *first < dst + len && dst < *first + own_len && len > 1
    });
    let barrier =
        if matches!(ir.words[dst as usize].home, Home::Passed(_)) { Effect::Safepoint } else { Effect::Control };
    let is_clear = ir.nodes[producer].op.effect() < barrier
        && ir.nodes[producer + 1..position]
            .iter_mut()
            .all(|node| node.op.effect() < barrier && !node.touches(dst, len, |_| true));
    (writes_just_that && !overlaps && is_clear).then_some(producer)
}
