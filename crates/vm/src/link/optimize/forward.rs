//! Turns `t = a + b; x = t` into `x = a + b`.

use super::WINDOW;
use crate::ir::{Access, Count, Dataflow, Effect, Ins, Outs};

/// The write of `x` moves up, but never past an instruction whose effect reaches `barrier(x)`.
pub fn forward_results(nodes: &mut [impl Dataflow], mut counts: Vec<Count>, barrier: impl Fn(u32) -> Effect) {
    for position in 0..nodes.len() {
        let Some((dst, src)) = nodes[position].as_copy() else { continue };
        let Some(producer) = sole_writer(&counts, position, src) else { continue };
        if !can_write_instead(&mut nodes[producer..position], dst, src, barrier(dst.0)) {
            continue;
        }
        nodes[position].remove();
        nodes[producer].each_run(|access, first, _| {
            if access == Access::Write && *first == src.0 {
                *first = dst.0;
            }
        });
        for count in &mut counts[dst.0 as usize..][..dst.1 as usize] {
            count.written_at = producer;
        }
    }
}

/// The position of the instruction that writes some words shortly before `reader`, if nothing else uses them.
pub fn sole_writer(counts: &[Count], reader: usize, Ins(first, len): Ins) -> Option<usize> {
    let writer = counts[first as usize].written_at;
    let is_sole = (reader.saturating_sub(WINDOW)..reader).contains(&writer)
        && counts[first as usize..][..len as usize].iter().all(|count| count.writes == 1 && count.reads == 1);
    is_sole.then_some(writer)
}

/// Whether the first of these instructions can write `dst` in place of `src`. The copy comes after the last.
fn can_write_instead(nodes: &mut [impl Dataflow], Outs(dst, len): Outs, src: Ins, barrier: Effect) -> bool {
    let [producer, between @ ..] = nodes else { return false };
    let (mut writes_just_that, mut overlaps) = (false, false);
    producer.each_run(|access, &mut first, own_len| {
        writes_just_that |= (access, first, own_len) == (Access::Write, src.0, len);
        // A wide instruction works a word at a time, so it cannot write part of what it reads.
        overlaps |= len > 1 && own_len > 1 && first != dst && first < dst + len && dst < first + own_len;
    });
    writes_just_that
        && !overlaps
        && producer.effect() < barrier
        && between.iter_mut().all(|node| node.effect() < barrier && !node.touches(dst, len, |_| true))
}
