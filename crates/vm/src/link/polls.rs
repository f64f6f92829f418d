//! Which instructions poll the [profiler](crate::profiler)'s signal, and the changes of handler that make them do so.
//!
//! A poll comes after its instruction, and charges it with all the time since the poll before. So a run of instructions from one
//! line of one function needs only a poll at its end. The instructions themselves, and so all that the code does, stay the same.

use std::cell::{Cell, OnceCell};
use std::collections::VecDeque;

use bpvm_bytecode::{Builtin, Callee, Instr, Span};
use bpvm_object::{FunctionId, Schema};

use super::{CodeCache, Linked};
use crate::exec::{Handler, handler_for, handler_for_pair, polling_handler_for};
use crate::ir::Effect;
use crate::op::{Address, Entry, Instruction, Op};

/// Each sample changes the handlers of all resting code twice, so only this many of them rest at a time.
const MOST_RESTING: usize = 2_048;

/// How many of a function's instructions poll. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Polling {
    #[default]
    Off,
    /// Those that may take long or that allocate, and enough others that a warning is seen soon.
    Resting,
    /// Also the last of each line, and each jump, call and return.
    Awake,
}

/// The state of one linked function.
#[derive(Default)]
pub(super) struct Polls {
    level: Cell<Polling>,
    switches: OnceCell<Box<[Switch]>>,
}

/// An instruction whose handler depends on the level.
struct Switch {
    position: usize,
    /// The lowest level at which it polls, if there is one.
    polls_from: Option<Polling>,
    /// The handler that runs it together with the next, and the lowest level at which that one polls. A pair has no poll.
    pair: Option<(Handler, Option<Polling>)>,
}

/// The functions in which the latest samples landed, oldest first, each with its count of switches.
#[derive(Default)]
pub struct RestingCode(VecDeque<(Entry, usize)>);

impl Linked {
    pub fn set_polling(&self, level: Polling, schema: &Schema) {
        if self.polls.level.replace(level) == level {
            return;
        }
        let is_reached = |from: Option<Polling>| from.is_some_and(|from| level >= from);
        for switch in self.switches(schema) {
            let op = self.ops[switch.position].get().op;
            // A call's handler depends on whether it has its callee yet, so only those of pairs can be kept.
            let handler = match switch.pair {
                _ if is_reached(switch.polls_from) => polling_handler_for(&op),
                Some((pair, next_polls_from)) if !is_reached(next_polls_from) => pair,
                _ => handler_for(&op),
            };
            self.ops[switch.position].set(Instruction { handler, op });
        }
    }

    /// A call, with the handler that it needs at the present level.
    pub(super) fn call_instruction(&self, op: Op) -> Instruction {
        match self.polls.level.get() {
            Polling::Awake => Instruction { handler: polling_handler_for(&op), op },
            Polling::Off | Polling::Resting => Instruction::new(op),
        }
    }

    /// The calls that are under way at an instruction, each with its place unless it is a native's: those that were inlined,
    /// innermost first, and then this function's.
    pub fn calls_at(&self, schema: &Schema, position: usize) -> impl Iterator<Item = (FunctionId, Option<Span>)> {
        let sites = std::iter::successors(Some(self.site_at(position)), |site| self.scopes[site.scope as usize].caller);
        sites.map(|site| (self.scopes[site.scope as usize].function, self.source(schema, site, |source| source.span)))
    }

    pub fn calls_rust_at(&self, position: usize) -> bool {
        matches!(self.ops[position].get().op, Op::Runtime { .. })
    }

    /// The function of the library that an instruction calls. Those that take only a few instructions, such as `len`, do not count.
    pub fn library_call_at(&self, schema: &Schema, position: usize) -> Option<Builtin> {
        match (self.ops[position].get().op, self.instr(schema, self.site_at(position))) {
            (Op::Runtime { .. } | Op::Maths { .. }, Some(&Instr::Call { callee: Callee::Builtin(builtin), .. })) => {
                Some(builtin)
            }
            _ => None,
        }
    }

    fn switches(&self, schema: &Schema) -> &[Switch] {
        self.polls.switches.get_or_init(|| {
            let levels = self.lowest_levels(schema);
            let mut switches = Vec::new();
            // The first is the header, and the last is never reached.
            for position in 1..self.ops.len() - 1 {
                let (polls_from, next_polls_from) = (levels[position], levels[position + 1]);
                if polls_from.is_some() || next_polls_from.is_some() {
                    let pair = handler_for_pair(&self.ops[position].get().op, &self.ops[position + 1].get().op);
                    if polls_from.is_some() || pair.is_some() {
                        switches.push(Switch { position, polls_from, pair: pair.map(|pair| (pair, next_polls_from)) });
                    }
                }
            }
            switches.into()
        })
    }

    /// For each instruction, the lowest level at which it polls.
    pub(super) fn lowest_levels(&self, schema: &Schema) -> Vec<Option<Polling>> {
        let sources = &schema.program().sources;
        let charged_to = |position: usize| {
            let site = self.site_at(position);
            // The prelude's lines have no rows.
            let span = self.source(schema, site, |source| source.span).filter(|span| !span.file.is_prelude());
            let line = span.map(|span| sources[span.file].line_of(span.start));
            (site.scope, line, self.library_call_at(schema, position))
        };
        let rows: Vec<_> = (0..self.ops.len()).map(charged_to).collect();
        let lowest_level = |(position, instruction): (usize, &Cell<Instruction>)| match instruction.get().op {
            Op::Runtime { .. } | Op::MapSet { .. } => Some(Polling::Resting),
            Op::New { .. } | Op::NewClosure { .. } | Op::NewCell { .. } => Some(Polling::Resting),
            // A slice of fuel can last long in straight code, and ticks can follow each other without ever ending one.
            Op::CheckStack {} => Some(Polling::Resting),
            Op::ReturnNothing {} if self.takes_only_dt => Some(Polling::Resting),
            Op::Call { .. } | Op::CallMethod { .. } | Op::CallValue { .. } => Some(Polling::Awake),
            op if op.effect() == Effect::Control || rows.get(position + 1) != Some(&rows[position]) => {
                Some(Polling::Awake)
            }
            _ => None,
        };
        self.ops.iter().enumerate().map(lowest_level).collect()
    }
}

impl RestingCode {
    /// Lets the function of an instruction rest between samples, in the place of the oldest if there is no room.
    pub fn add(&mut self, code: &CodeCache, schema: &Schema, instruction: Address<Instruction>) {
        let linked = code.locate(instruction).0;
        if self.0.iter().any(|&(entry, _)| entry == linked.entry()) {
            return;
        }
        let size = linked.switches(schema).len();
        if size > MOST_RESTING {
            return;
        }
        self.0.push_back((linked.entry(), size));
        while self.0.iter().map(|&(_, size)| size).sum::<usize>() > MOST_RESTING {
            if let Some(oldest) = self.0.pop_front().and_then(|(entry, _)| code.with_entry(entry)) {
                oldest.set_polling(Polling::Awake, schema);
            }
        }
    }

    pub fn set_polling(&mut self, level: Polling, code: &CodeCache, schema: &Schema) {
        // An edit may have dropped some of the code.
        self.0
            .retain(|&(entry, _)| code.with_entry(entry).inspect(|linked| linked.set_polling(level, schema)).is_some());
    }
}
