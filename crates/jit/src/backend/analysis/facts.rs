//! What is certain at each instruction: the [`Range`] of each int, and which objects have been checked since script last ran.
//! The translation leaves out the checks that these make needless.
//!
//! In `for i in 0..100 { sum += i * i; }`, `i` is from 0 to 99 at the head of the loop, so `i * i` cannot overflow. The facts at each label
//! come from going through the function again and again until none changes. They hold however a call has got to the label, so they are
//! also good for machine code that is entered at a loop.

use std::ops::Range as Positions;

use bpvm_bytecode::builtin::MathsFn;
use bpvm_bytecode::{BinaryOp, Comparison, SideEffect, UnaryOp};
use bpvm_ir::{Access, Dataflow, In, Location, Memory, Node, Op, Receiver};

use super::Range;

/// If the facts have not settled after this many passes, nothing is taken to be known at any label.
const MOST_PASSES: usize = 40;

/// The facts at a label, about the words that are live there.
#[derive(Clone, Default, PartialEq)]
pub struct Known {
    /// A word that is not listed may hold anything.
    ranges: Vec<(u32, Range)>,
    checked: Vec<u32>,
}

/// The facts at the instruction that a pass has got to.
pub struct Facts<'a> {
    constants: &'a [Option<u64>],
    ranges: Vec<Range>,
    /// The words whose range has been set since the last label.
    with_range: Vec<u32>,
    /// The words that hold an object which is not destroyed.
    checked: Vec<u32>,
    /// The last instruction, if it was a test whose operands still hold what it compared.
    test: Option<Op>,
}

/// The facts at each label.
pub fn at_labels(nodes: &mut [Node], constants: &[Option<u64>], labels: &[usize], live: &[Vec<u32>]) -> Vec<Known> {
    let mut writes = vec![Vec::new(); constants.len()];
    for (position, node) in nodes.iter_mut().enumerate() {
        node.each_word(|access, word| writes[word].extend((access != Access::Read).then_some(position)));
    }
    let is_written_in = |word: u32, body: &Positions<usize>| {
        let writes = &writes[word as usize];
        writes.get(writes.partition_point(|&write| write < body.start)).is_some_and(|write| body.contains(write))
    };
    let mut known: Vec<Option<Known>> = vec![None; labels.len()];
    for _ in 0..MOST_PASSES {
        let (mut facts, mut is_reached, mut has_changed) = (Facts::new(constants), true, false);
        facts.enter(&Known::default());
        for (position, node) in nodes.iter_mut().enumerate() {
            if let Op::Label { label } = node.op {
                if is_reached {
                    merge(&mut known[label.index()], facts.about(&live[position]), |_| false);
                }
                is_reached = known[label.index()].as_ref().inspect(|known| facts.enter(known)).is_some();
            } else if is_reached {
                for edge in node.op.edges().to_vec() {
                    let target = labels[edge.label.index()];
                    let (arriving, body) = (facts.on_jump(&mut node.op, &live[target]), target..position + 1);
                    // A counter's range is bounded by the end of its loop from the start.
                    let should_widen = |word: u32| is_written_in(word, &body) && counter_of(&node.op) != Some(word);
                    has_changed |= merge(&mut known[edge.label.index()], arriving, should_widen) && target < position;
                }
                facts.go_past(&mut node.op);
                is_reached = node.op.falls_through();
            }
        }
        if !has_changed {
            return known.into_iter().map(Option::unwrap_or_default).collect();
        }
    }
    vec![Known::default(); labels.len()]
}

/// Keeps of a label's facts what also holds on one more way to it, and says whether that has changed them.
fn merge(known: &mut Option<Known>, arriving: Known, should_widen: impl Fn(u32) -> bool) -> bool {
    let Some(known) = known else {
        *known = Some(arriving);
        return true;
    };
    let before = known.clone();
    known.checked.retain(|word| arriving.checked.contains(word));
    known.ranges.retain_mut(|(word, range)| {
        let Ok(found) = arriving.ranges.binary_search_by_key(word, |&(word, _)| word) else { return false };
        let other = arriving.ranges[found].1;
        *range = if should_widen(*word) { range.widened(other) } else { range.union(other) };
        true
    });
    *known != before
}

fn counter_of(op: &Op) -> Option<u32> {
    match op {
        Op::NextInt { counter, .. } | Op::NextIntInclusive { counter, .. } => Some(counter.0),
        _ => None,
    }
}

impl<'a> Facts<'a> {
    pub fn new(constants: &'a [Option<u64>]) -> Self {
        let ranges = vec![Range::ANY; constants.len()];
        Self { constants, ranges, with_range: Vec::new(), checked: Vec::new(), test: None }
    }

    pub fn range(&self, word: In) -> Range {
        self.constants[word.0 as usize].map_or(self.ranges[word.0 as usize], |bits| Range::only(bits as i64))
    }

    pub fn is_checked(&self, word: u32) -> bool {
        self.checked.contains(&word)
    }

    /// Forgets everything but what is known at a label.
    pub fn enter(&mut self, known: &Known) {
        for word in self.with_range.drain(..) {
            self.ranges[word as usize] = Range::ANY;
        }
        for &(word, range) in &known.ranges {
            self.set(word, range);
        }
        self.checked.clone_from(&known.checked);
        self.test = None;
    }

    /// Goes past an instruction, to the one after it.
    pub fn go_past(&mut self, op: &mut Op) {
        if let Op::Branch { condition, when, .. } = *op {
            self.assume(condition, !when);
        }
        self.note_checks(op);
        let (result, is_checked) = (self.result_of(op), self.gives_checked_object(op));
        if may_destroy(op) {
            self.checked.clear();
        }
        op.each_run(&mut |access, &mut first, len| {
            for word in (first..first + len).filter(|_| access != Access::Read) {
                self.set(word, result);
                self.checked.retain(|&other| other != word);
                self.checked.extend(is_checked.then_some(word));
            }
        });
        self.test = match *op {
            Op::CompareInt { dst, a, b, .. } if dst.0 != a.0 && dst.0 != b.0 => Some(op.clone()),
            Op::IsGone { .. } => Some(op.clone()),
            _ => None,
        };
    }

    fn about(&self, live: &[u32]) -> Known {
        let ranges = live.iter().map(|&word| (word, self.ranges[word as usize]));
        let checked = self.checked.iter().copied().filter(|word| live.binary_search(word).is_ok());
        Known { ranges: ranges.filter(|&(_, range)| range != Range::ANY).collect(), checked: checked.collect() }
    }

    /// The facts about some words if an instruction takes its jump. They stay as they are for going past it.
    fn on_jump(&mut self, op: &mut Op, live: &[u32]) -> Known {
        let (checked, mut changed) = (self.checked.clone(), Vec::new());
        let mut note = |access: Access, first: &mut u32, len: u32| {
            changed.extend((*first..*first + len).map(|word| (word, access, self.ranges[word as usize])));
        };
        op.each_run(&mut note);
        if let Some(test) = &mut self.test {
            test.each_run(&mut |_, first, len| note(Access::Read, first, len));
        }
        let counted = self.counter_on_jump(op);
        for &(word, ..) in changed.iter().filter(|(_, access, _)| *access != Access::Read) {
            self.set(word, Range::ANY);
            self.checked.retain(|&other| other != word);
        }
        if let Some((counter, range)) = counted {
            self.set(counter, range);
        }
        if let Op::Branch { condition, when, .. } = *op {
            self.assume(condition, when);
        }
        let known = self.about(live);
        for (word, _, range) in changed {
            self.ranges[word as usize] = range;
        }
        self.checked = checked;
        known
    }

    /// The word that a loop counts in, and its range at the start of another turn.
    fn counter_on_jump(&self, op: &Op) -> Option<(u32, Range)> {
        let after = |counter: u32, high: i64| {
            let low = self.range(In(counter)).low;
            Some((counter, Range { low: low.min(high), high }))
        };
        match *op {
            // At the greatest int it would wrap round.
            Op::NextInt { counter, end, .. } if self.range(In(counter.0)).high < i64::MAX => {
                after(counter.0, self.range(end).high.saturating_sub(1))
            }
            Op::NextIntInclusive { counter, last, .. } => after(counter.0, self.range(last).high),
            Op::NextStep { counter, end, .. } => Some((counter.0, self.range(In(counter.0)).union(self.range(end)))),
            Op::NextElement { index, stride, .. } if stride > 0 => Some((index.0, Range::INDEX)),
            _ => None,
        }
    }

    /// Learns from a branch on the test just before it.
    fn assume(&mut self, condition: In, holds: bool) {
        match self.test {
            Some(Op::CompareInt { dst, op, a, b }) if dst.0 == condition.0 => {
                let comparison = if holds { op } else { negated(op) };
                let (a_range, b_range) = (self.range(a), self.range(b));
                self.set(a.0, a_range.given(comparison, b_range));
                self.set(b.0, b_range.given(mirrored(comparison), a_range));
            }
            Some(Op::IsGone { dst, src }) if dst.0 == condition.0 && !holds => self.note_checked(src.0),
            _ => {}
        }
    }

    /// Learns from the checks that an instruction has passed.
    fn note_checks(&mut self, op: &Op) {
        let memory = match *op {
            Op::Load { from: Location { memory, .. }, .. } | Op::Store { to: Location { memory, .. }, .. } => memory,
            Op::CheckObject { object }
            | Op::LoadF32 { object, .. }
            | Op::StoreF32 { object, .. }
            | Op::LoadNarrow { object, .. }
            | Op::StoreNarrow { object, .. } => Memory::Object(object),
            Op::BinaryConst { op: BinaryOp::MulInt, a, b, .. } => {
                return self.set(a.0, self.range(a).times_fits(b as i64));
            }
            _ => return,
        };
        match memory {
            Memory::Object(Receiver { register, is_self: false })
            | Memory::Folded { object: Receiver { register, is_self: false }, .. } => self.note_checked(register),
            Memory::Element { index, stride, .. } if stride > 0 => {
                self.set(index.0, self.range(index).between(Range::INDEX.low, Range::INDEX.high));
            }
            _ => {}
        }
    }

    fn gives_checked_object(&self, op: &Op) -> bool {
        match *op {
            Op::New { .. } => true,
            Op::Narrow { object, .. } => self.is_checked(object.0),
            Op::Move { src, .. } => src.1 == 1 && self.is_checked(src.0),
            _ => false,
        }
    }

    /// A range that has every word which an instruction writes.
    fn result_of(&self, op: &Op) -> Range {
        match *op {
            Op::Const { value, .. } => Range::only(value as i64),
            Op::Move { src, .. } if src.1 == 1 => self.range(In(src.0)),
            Op::Unary { op: UnaryOp::EnumToInt, src, .. } => self.range(src),
            Op::Unary { op: UnaryOp::NegInt, src, .. } => {
                Range::of_result(BinaryOp::SubInt, Range::only(0), self.range(src))
            }
            Op::Unary { op: UnaryOp::Not | UnaryOp::BoolToInt, .. } => Range::BOOL,
            Op::Binary { op, a, b, .. } => Range::of_result(op, self.range(a), self.range(b)),
            Op::BinaryConst { op, a, b, .. } => Range::of_result(op, self.range(a), Range::only(b as i64)),
            Op::Maths { function, a, b, c, .. } => maths_result(function, [a, b, c].map(|word| self.range(word))),
            Op::ArrayLen { .. } | Op::StringLen { .. } | Op::MapLen { .. } => Range::LENGTH,
            _ => Range::ANY,
        }
    }

    fn note_checked(&mut self, word: u32) {
        if !self.is_checked(word) {
            self.checked.push(word);
        }
    }

    fn set(&mut self, word: u32, range: Range) {
        self.ranges[word as usize] = range;
        if range != Range::ANY {
            self.with_range.push(word);
        }
    }
}

fn maths_result(function: MathsFn, [a, b, c]: [Range; 3]) -> Range {
    match function {
        MathsFn::AbsInt => Range { low: 0, high: a.low.saturating_abs().max(a.high.saturating_abs()) },
        MathsFn::MinInt => Range { low: a.low.min(b.low), high: a.high.min(b.high) },
        MathsFn::MaxInt => Range { low: a.low.max(b.low), high: a.high.max(b.high) },
        MathsFn::ClampInt => b.union(c),
        MathsFn::SignInt => Range { low: -1, high: 1 },
        _ => Range::ANY,
    }
}

fn may_destroy(op: &Op) -> bool {
    match op {
        Op::Runtime { call, .. } => call.side_effect() > SideEffect::ReadOnly,
        _ => matches!(op, Op::Call { .. } | Op::CallMethod { .. } | Op::CallValue { .. }),
    }
}

/// The comparison of ints that holds when this one does not.
fn negated(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Equal => Comparison::NotEqual,
        Comparison::NotEqual => Comparison::Equal,
        Comparison::Less => Comparison::GreaterOrEqual,
        Comparison::LessOrEqual => Comparison::Greater,
        Comparison::Greater => Comparison::LessOrEqual,
        Comparison::GreaterOrEqual => Comparison::Less,
    }
}

/// The same comparison with its operands swapped.
fn mirrored(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Equal | Comparison::NotEqual => comparison,
        Comparison::Less => Comparison::Greater,
        Comparison::LessOrEqual => Comparison::GreaterOrEqual,
        Comparison::Greater => Comparison::Less,
        Comparison::GreaterOrEqual => Comparison::LessOrEqual,
    }
}
