//! Turns `map.get(key) ?? fallback` into `map.get(key, fallback)`, which needs no jump, if the fallback is at hand anyway.

use bpvm_bytecode::Comparison;

use super::Joins;
use crate::ir::{Count, Dataflow, Ins, Ir, Node, Op, Out, Outs, Word};

/// The instructions that `??` makes of a lookup whose value is one word.
const LENGTH: usize = 9;

pub fn join_with_lookups(ir: &mut Ir) {
    if !ir.nodes.iter().any(|node| matches!(node.op, Op::MapFind { .. })) {
        return;
    }
    let (counts, joins) = (ir.counts(), Joins::of(ir));
    for start in 0..ir.nodes.len().saturating_sub(LENGTH - 1) {
        let nodes: &mut [Node; LENGTH] = (&mut ir.nodes[start..start + LENGTH]).try_into().expect("it is that long");
        let Some(result) = result_of(nodes, &counts, &joins) else { continue };
        let [find, .., otherwise, _end] = nodes;
        let Op::MapFind { map, key, .. } = find.op else { continue };

        // The result may be the key too, so the fallback gets a word of its own.
        let fallback = ir.words.len() as u32;
        find.op = match otherwise.op {
            Op::Const { dst, value } if dst.0 == result => Op::Const { dst: Out(fallback), value },
            Op::Move { dst, src } if dst == Outs(result, 1) => Op::Move { dst: Outs(fallback, 1), src },
            _ => continue,
        };
        ir.words.push(Word { group: fallback, ..ir.words[result as usize] });
        nodes[1].op = Op::MapGet { dst: Outs(result, 1), map, key, fallback: Ins(fallback, 1) };
        nodes[2..LENGTH - 1].iter_mut().for_each(Node::remove);
    }
    ir.compact();
}

/// If these instructions look a key up, and put either its value or something else in one word: that word.
fn result_of(nodes: &[Node; LENGTH], counts: &[Count], joins: &Joins) -> Option<u32> {
    let [
        Op::MapFind { dst: Outs(tag, 2), .. },
        Op::Const { dst: Out(zero), value: 0 },
        Op::CompareInt { dst: Out(is_none), op: Comparison::Equal, a, b },
        Op::Branch { condition, when: true, to: if_none },
        Op::Move { dst: Outs(result, 1), src: Ins(value, 1) },
        Op::Jump { to: past },
        join @ Op::Label { label: otherwise },
        _,
        Op::Label { label: end },
    ] = nodes.each_ref().map(|node| &node.op)
    else {
        return None;
    };
    let is_connected = [a.0, b.0, condition.0, *value] == [*tag, *zero, *is_none, tag + 1]
        && (if_none.label, past.label) == (*otherwise, *end);
    let is_private = [tag, zero, is_none, value].iter().all(|&&word| counts[word as usize].reads == 1)
        && joins.sources(join).is_some_and(|(first, last)| first == last);
    (is_connected && is_private).then_some(*result)
}
