//! Charges a sample to the functions and the line that a stack of instructions stands for.

use std::cmp::Reverse;
use std::ops::Range;
use std::time::Duration;

use bpvm_bytecode::Span;
use bpvm_object::Schema;
use hashbrown::HashMap;

use super::Recording;
use super::call_tree::CallTree;
use super::frames::{Culprit, Frames};
use super::rows::{Activity, FunctionKind, LineTime, RowId, Rows};
use crate::link::CodeCache;
use crate::op::{Address, Instruction};

/// A host can allow far deeper stacks than a sample has time to walk. Only this many of the innermost frames count.
const MOST_FRAMES: usize = 1 << 14;

#[derive(Default)]
pub struct Samples {
    rows: Rows,
    tree: CallTree,
    count: u64,
    /// The calls at the instructions of the present sample, each instruction's innermost first. A call in a script has its place.
    calls: Vec<(RowId, Option<Span>)>,
    /// Where each instruction's calls are. A deep stack repeats a few instructions, which are then looked up only once.
    calls_at: HashMap<usize, Range<usize>>,
    /// The present sample's rows, innermost first.
    stack: Vec<RowId>,
}

impl Samples {
    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    /// `instructions` has the one that each frame is at, innermost first. With none, the time is the scheduler's.
    pub fn add_time(
        &mut self,
        instructions: impl Iterator<Item = Address<Instruction>>,
        code: &CodeCache,
        schema: &Schema,
        time: Duration,
    ) -> Culprit {
        self.read_stack(instructions, code, schema);
        self.count += 1;
        self.tree.add(&self.stack, time);
        let row = self.stack[0];
        self.rows.functions[row].own += time;

        let place = self.innermost_place();
        if let Some(line) = place.and_then(|(row, span)| self.rows.of_line(schema, row, span)) {
            line.time += time;
        }

        self.calls.sort_unstable_by_key(|&(row, _)| row);
        self.calls.dedup_by_key(|&mut (row, _)| row);
        for &(row, _) in &self.calls {
            self.rows.functions[row].total += time;
        }
        Culprit { row, caller: place.map(|(caller, _)| caller).filter(|&caller| caller != row) }
    }

    /// The first few instructions are enough to find the innermost line, and reading no more keeps these samples cheap.
    pub fn add_bytes(
        &mut self,
        instructions: impl Iterator<Item = Address<Instruction>>,
        code: &CodeCache,
        schema: &Schema,
        bytes: u64,
    ) {
        self.calls.clear();
        for instruction in instructions {
            self.read_calls(instruction, code, schema);
            if self.innermost_place().is_some() {
                break;
            }
        }
        let row = self.calls.first().map_or_else(|| self.rows.of_activity(Activity::Scheduler), |&(row, _)| row);
        self.rows.functions[row].bytes += bytes;
        if let Some(line) = self.innermost_place().and_then(|(row, span)| self.rows.of_line(schema, row, span)) {
            line.bytes += bytes;
        }
    }

    pub fn add_activity(&mut self, activity: Activity, time: Duration, bytes: u64) -> RowId {
        let row = self.rows.of_activity(activity);
        let function = &mut self.rows.functions[row];
        function.own += time;
        function.total += time;
        function.bytes += bytes;
        self.tree.add(&[row], time);
        row
    }

    pub fn into_recording(self, duration: Duration, frames: Frames) -> Recording {
        let (slowest_frames, (frame_count, frame_time)) = (frames.slowest(&self.rows), frames.totals());
        let (functions, lines) = (self.rows.functions, join_lines(self.rows.lines));

        let mut functions = Vec::from_iter(functions.into_iter().enumerate());
        functions.sort_by_key(|(_, function)| Reverse((function.own, function.total, function.bytes)));
        let mut positions = vec![0; functions.len()];
        for (position, &(row, _)) in functions.iter().enumerate() {
            positions[row] = position;
        }
        let functions = functions.into_iter().map(|(_, function)| function).collect();
        let stacks = self.tree.stacks(&positions);
        Recording { duration, samples: self.count, functions, lines, stacks, frame_count, frame_time, slowest_frames }
    }

    fn read_stack(
        &mut self,
        instructions: impl Iterator<Item = Address<Instruction>>,
        code: &CodeCache,
        schema: &Schema,
    ) {
        self.calls.clear();
        self.calls_at.clear();
        self.stack.clear();
        let mut previous = Address::NULL;
        for instruction in instructions.take(MOST_FRAMES) {
            // The same call again is recursion, which shows as one level.
            if std::mem::replace(&mut previous, instruction) == instruction {
                continue;
            }
            let calls = match self.calls_at.get(&instruction.word()) {
                Some(calls) => calls.clone(),
                None => {
                    let calls = self.read_calls(instruction, code, schema);
                    self.calls_at.insert(instruction.word(), calls.clone());
                    calls
                }
            };
            for &(row, _) in &self.calls[calls] {
                if self.stack.last() != Some(&row) {
                    self.stack.push(row);
                }
            }
        }
        if self.stack.is_empty() {
            let row = self.rows.of_activity(Activity::Scheduler);
            self.calls.push((row, None));
            self.stack.push(row);
        }
    }

    /// Adds the calls that are under way at an instruction, and says where they are.
    fn read_calls(&mut self, instruction: Address<Instruction>, code: &CodeCache, schema: &Schema) -> Range<usize> {
        let ((linked, position), start) = (code.locate(instruction), self.calls.len());
        if let Some(builtin) = linked.library_call_at(schema, position) {
            self.calls.push((self.rows.of_builtin(builtin), None));
        }
        for (function, span) in linked.calls_at(schema, position) {
            let row = self.rows.of_function(schema, function);
            self.calls.push((row, span.filter(|_| self.rows.functions[row].kind == FunctionKind::Script)));
        }
        start..self.calls.len()
    }

    fn innermost_place(&self) -> Option<(RowId, Span)> {
        self.calls.iter().find_map(|&(row, span)| Some((row, span?)))
    }
}

/// Makes one row of each line that several functions share, such as a closure and its maker, or the instances of a generic
/// function. It gives the rows from the most time to the least.
fn join_lines(mut lines: Vec<LineTime>) -> Vec<LineTime> {
    lines.sort_by(|a, b| (&a.path, a.line, &a.text, b.time).cmp(&(&b.path, b.line, &b.text, a.time)));
    lines.dedup_by(|next, kept| {
        let is_same = (&next.path, next.line, &next.text) == (&kept.path, kept.line, &kept.text);
        if is_same {
            kept.time += next.time;
            kept.bytes += next.bytes;
        }
        is_same
    });
    lines.sort_by_key(|line| Reverse((line.time, line.bytes)));
    lines
}
