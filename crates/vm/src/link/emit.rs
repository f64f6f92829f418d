//! The last step: labels become distances, and words get their registers by a linear scan over their live ranges.
//!
//! A frame is the header, the arguments, the registers that the scan hands out, and then the start of a callee's frame.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use bpvm_object::Heap;
use hashbrown::HashMap;

use super::check::{Operands, check};
use super::ir::{Extra, Home, Ir, Node, Site, Var};
use super::linked::LiveReference;
use super::liveness::Liveness;
use super::{Linked, stack_checks};
use crate::exec::stack::UNCHECKED_WORDS;
use crate::op::{Address, Effect, HEADER, Instruction, Op, Part, Routine, Top, Typed};

/// The time for which a group needs its registers. Instruction `n` reads at `2n` and writes at `2n + 1`.
#[derive(Clone, Copy)]
struct Interval {
    start: u32,
    end: u32,
    words: u32,
}

pub fn emit(mut ir: Ir, heap: &Heap) -> Linked {
    stack_checks::insert(&mut ir);
    resolve_labels(&mut ir);
    let (intervals, mut references) = live_intervals(&mut ir);
    let (group_registers, top) = allocate(&ir, &intervals);
    let register = |word: u32| {
        let info = ir.words[word as usize];
        match info.home {
            Home::Fixed => word,
            Home::Anywhere => group_registers[info.group as usize] + word - info.group,
            Home::Passed(offset) => top + HEADER + offset,
        }
    };
    let before = Operands::of(&mut ir.nodes);
    // Every call writes a receiver and two words, whether it has them or not.
    let mut frame_words = top + HEADER + 3;
    for node in &mut ir.nodes {
        node.each_run(|_, first, len| {
            *first = register(*first);
            frame_words = frame_words.max(*first + len);
        });
    }
    let after = Operands::of(&mut ir.nodes);

    let mut nodes = vec![Node::new(Op::Header { owner: Address::NULL }, Site::default())];
    if frame_words > UNCHECKED_WORDS {
        nodes.push(Node::new(Op::Reserve { words: frame_words }, Site::default()));
    }
    let prologue = nodes.len();
    nodes.append(&mut ir.nodes);
    for live in &mut references {
        *live = LiveReference {
            register: register(live.register),
            first: live.first + prologue as u32,
            last: live.last + prologue as u32,
        };
    }

    // It never grows, so the addresses of its elements hold.
    let mut routines = Vec::with_capacity(nodes.iter().filter(|node| matches!(node.op, Op::Native { .. })).count());
    let mut callees = HashMap::new();
    for (position, node) in nodes.iter_mut().enumerate() {
        node.op.visit(&mut |part| match part {
            Part::Branch(branch) => {
                branch.to = (branch.to + prologue as i32 - position as i32) * size_of::<Instruction>() as i32
            }
            Part::Top(slot) => *slot = Top(top),
            Part::Registers(..) => {}
        });
        match node.extra.take().map(|extra| *extra) {
            Some(Extra::Routine { function, arguments, result, can_retry }) => {
                let typed = |var: Var| Typed {
                    register: var.first,
                    ty: var.ty,
                    is_reference: heap.type_info(var.ty).is_reference(),
                };
                let arguments = arguments.into_iter().map(typed).collect();
                routines.push(Routine { function, arguments, result: result.map(typed), can_retry });
                node.op = Op::Native { top: Top(top), routine: Address::of(&routines[routines.len() - 1]) };
            }
            Some(Extra::Call { callee: Some(callee), .. }) => _ = callees.insert(position, callee),
            _ => {}
        }
    }
    let instruction =
        |position: usize| Instruction::before(nodes[position].op, nodes.get(position + 1).map(|next| &next.op));
    let linked = Linked {
        version: ir.version,
        function: ir.function,
        params: ir.params.into(),
        result: ir.result,
        argument_words: ir.argument_words,
        does_nothing: ir.does_nothing,
        inlining: ir.inlining,
        ops: (0..nodes.len()).map(instruction).map(Cell::new).collect(),
        sites: nodes.iter().map(|node| (node.site, node.arithmetic_site)).collect(),
        scopes: ir.scopes,
        references,
        callees,
        _held: (routines, ir.roots),
    };
    check(&linked, &ir.words, &before, &after);
    linked
}

/// Takes the labels out, and points each branch at a position.
fn resolve_labels(ir: &mut Ir) {
    let (mut positions, mut kept) = (vec![0; ir.labels as usize], 0);
    ir.nodes.retain(|node| {
        match node.op {
            Op::Label { label } => positions[label as usize] = kept,
            Op::Nothing {} => {}
            _ => kept += 1,
        }
        !matches!(node.op, Op::Label { .. } | Op::Nothing {})
    });
    // A label that nothing reaches may be the last thing in a function.
    ir.nodes.push(Node::new(Op::Unreachable {}, Site::default()));
    ir.nodes
        .iter_mut()
        .filter_map(|node| node.op.branch())
        .for_each(|branch| branch.to = positions[branch.to as usize]);
}

/// Each group's interval, at its first word, and the ranges of the references that are live at some safepoint.
fn live_intervals(ir: &mut Ir) -> (Vec<Interval>, Vec<LiveReference>) {
    let is_safepoint = |(node, position): (&Node, u32)| (node.op.effect() == Effect::Safepoint).then_some(position);
    let safepoints: Vec<u32> = ir.nodes.iter().zip(0..).filter_map(is_safepoint).collect();
    let mut liveness = Liveness::new(&mut ir.nodes, ir.words.len());
    let mut intervals = vec![Interval { start: u32::MAX, end: 0, words: 0 }; ir.words.len()];
    let mut references = Vec::new();
    for (word, info) in ir.words.iter().enumerate() {
        let interval = &mut intervals[info.group as usize];
        let mut cover =
            |start: u32, end: u32| (interval.start, interval.end) = (interval.start.min(start), interval.end.max(end));
        liveness.writes(word).iter().for_each(|write| cover(2 * write + 1, 2 * write + 1));
        for (first, last) in liveness.ranges(word) {
            // Reading a register that was never written would hand the collector a stale word.
            assert!(
                first > 0 || info.home == Home::Fixed || !info.is_reference,
                "a reference is read before it is written in `{}`",
                ir.function.qualified_name()
            );
            // A jump may carry the word on to its target, so what the jump writes must go elsewhere.
            cover(2 * first, 2 * last + u32::from(ir.nodes[last as usize].op.effect() == Effect::Control));
            let next_safepoint = safepoints.get(safepoints.partition_point(|&safepoint| safepoint < first));
            if info.is_reference && next_safepoint.is_some_and(|&safepoint| safepoint <= last) {
                references.push(LiveReference { register: word as u32, first, last });
            }
        }
        interval.words += 1;
    }
    (intervals, references)
}

/// The first register of each group, and the end of them all.
fn allocate(ir: &Ir, intervals: &[Interval]) -> (Vec<u32>, u32) {
    let needs_room = |&group: &usize| ir.words[group].home == Home::Anywhere && intervals[group].start != u32::MAX;
    let mut groups: Vec<usize> = (0..intervals.len()).filter(needs_room).collect();
    groups.sort_by_key(|&group| intervals[group].start);
    let mut registers = vec![0; intervals.len()];
    let mut top = HEADER + ir.argument_words;
    // Registers are reused only by a group of the same size, so two groups never overlap in part.
    let mut free: HashMap<u32, Vec<u32>> = HashMap::new();
    let mut in_use: BinaryHeap<Reverse<(u32, usize)>> = BinaryHeap::new();
    for group in groups {
        let Interval { start, end, words } = intervals[group];
        while let Some(&Reverse((_, done))) = in_use.peek().filter(|Reverse((end, _))| *end < start) {
            in_use.pop();
            free.entry(intervals[done].words).or_default().push(registers[done]);
        }
        registers[group] = free.get_mut(&words).and_then(Vec::pop).unwrap_or_else(|| {
            top += words;
            top - words
        });
        in_use.push(Reverse((end, group)));
    }
    (registers, top)
}
