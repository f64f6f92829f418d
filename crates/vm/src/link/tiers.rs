//! When a function gets machine code, and when it loses that.
//!
//! A function that may be compiled is linked with nothing fused, and with a [`Gate`] at its start and at the head of each loop. A gate
//! counts how often the interpreter passes it. Once it is hot it sends the function to the compiler's thread, looks now and then whether
//! the code is ready, and from then on leads into that.
//!
//! Machine code belongs to its [`Linked`], and builds in nothing that the linked code does not. So an edit needs no rule for it.

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;
use std::sync::Arc;

use bpvm_bytecode::SELF_CHECKS;
use bpvm_jit::abi::{Alertness, Exit};
use bpvm_jit::{Job, Pending, Place, Refusal, Source, Start, Step, Worker};

use super::{Linked, Polling};
use crate::Machine;
use crate::exec::{helper_for, layout};
use crate::op::{Address, Instruction, Op};
use crate::profiler::Activity;

/// How many calls, or turns of one loop, make code hot. They take some tens of microseconds, and compiling takes about a millisecond.
const HOT: u32 = 1_000;
/// How many more pass between two looks at whether the code is ready.
const BETWEEN_LOOKS: u32 = 64;

/// Which functions are compiled to machine code. Nothing but speed shows the difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jit {
    /// None: the interpreter runs everything.
    Off,
    /// Those that are hot. They are compiled on another thread, and interpreted until that is done.
    On,
    /// Each, before its first call, which waits for that.
    Always,
}

/// The machine's part of all this.
#[derive(Default)]
pub(crate) struct Tiers {
    pub exit: Exit,
    /// The lowest address that machine code may use on the thread's stack, or 0 while none is running.
    pub stack_floor: usize,
    pub alertness: Alertness,
    /// The system has refused a thread, or executable memory.
    is_refused: bool,
    /// Code that has been replaced while it may have been running.
    retired: Vec<Pending>,
    compiled: u64,
    /// It is started for the first job.
    worker: Option<Worker>,
}

/// What a linked function keeps in order to be compiled.
pub(super) struct Compilable {
    pub source: Arc<Source>,
    /// For each instruction, the position in the IR that it is from.
    pub origins: Box<[u32]>,
    /// The first is at the function's start. Instructions point at them.
    pub gates: Vec<Gate>,
    /// The position of the gate that is waiting for its code. Only one does so at a time.
    pub asker: Cell<Option<usize>>,
}

pub struct Gate {
    start: Start,
    /// How many more times it lets the interpreter pass without a pause.
    countdown: Cell<u32>,
    /// Those of its machine code, for each [`Alertness`], or 0.
    trampolines: Cell<[usize; 2]>,
    code: RefCell<Option<Pending>>,
}

impl Compilable {
    /// The gates of the loops whose heads are at these positions of the IR.
    fn gates_in(&self, positions: RangeInclusive<usize>) -> &[Gate] {
        let loops = &self.gates[1..];
        let first = loops.partition_point(|gate| gate.head() < *positions.start());
        &loops[first..loops.partition_point(|gate| gate.head() <= *positions.end())]
    }
}

impl Gate {
    pub(super) fn new(start: Start, countdown: u32) -> Self {
        Self { start, countdown: countdown.into(), trampolines: Cell::default(), code: None.into() }
    }

    /// Counts one pass, and says whether the interpreter may go straight on.
    #[inline(always)]
    pub fn count(&self) -> bool {
        self.countdown.get().checked_sub(1).inspect(|&left| self.countdown.set(left)).is_some()
    }

    /// For a loop, the position of its label in the IR.
    pub fn head(&self) -> usize {
        if let Start::Loop(head) = self.start { head } else { 0 }
    }

    fn is_open(&self) -> bool {
        self.trampolines.get()[0] != 0
    }
}

impl Tiers {
    /// The trampoline for the present [`Alertness`]. It is read in place, since a copy of the pair would stall every call from Rust.
    #[inline(always)]
    fn wanted_of(&self, trampolines: &Cell<[usize; 2]>) -> usize {
        trampolines.as_array_of_cells()[self.alertness as usize].get()
    }

    fn start_worker(&mut self) {
        if self.worker.is_none() && !self.is_refused {
            self.worker = Worker::start().ok();
            self.is_refused = self.worker.is_none();
        }
    }

    /// Takes what has come of the job of one of a function's gates, if that is over.
    fn install(&mut self, linked: &Linked, asker: usize) {
        let compilable = linked.compilable.as_ref().expect("it has a gate");
        let gate = &compilable.gates[asker];
        match gate.code.borrow().as_ref().and_then(Pending::outcome) {
            None => return,
            Some(Ok(code)) => {
                let opened = match gate.start {
                    Start::Loop(head) => compilable.gates_in(compilable.source.loops_round(head)),
                    Start::Call => {
                        linked.fill_in_header(code.entries());
                        &compilable.gates[..1]
                    }
                };
                for gate in opened {
                    gate.countdown.set(0);
                    gate.trampolines.set(code.entries().map(|entry| entry.trampoline));
                }
                self.compiled += 1;
            }
            Some(Err(refusal)) => {
                assert!(!(SELF_CHECKS && matches!(refusal, Refusal::Fault(_))), "{refusal}");
                self.is_refused |= matches!(refusal, Refusal::System(_));
            }
        }
        compilable.asker.set(None);
    }
}

impl Machine {
    /// How many functions and loops have been given machine code, in all.
    pub fn compilations(&self) -> u64 {
        self.tiers.compiled
    }

    /// How many of those still have it.
    pub fn compiled_now(&self) -> usize {
        let gates = self.code.all().flat_map(|linked| &linked.compilable).flat_map(|compilable| &compilable.gates);
        gates.filter(|gate| gate.is_open() && gate.code.borrow().is_some()).count()
    }

    /// Whether hot code is going to be compiled.
    pub(super) fn makes_machine_code(&self) -> bool {
        let is_wanted = match self.config.jit {
            Jit::Off => false,
            // Without the cache no call is ever bound, so machine code would exit at each.
            Jit::On => self.config.cache,
            Jit::Always => true,
        };
        is_wanted && !self.tiers.is_refused && bpvm_jit::is_available()
    }

    /// The countdown that a gate begins with.
    pub(super) fn warm_up(&self) -> u32 {
        self.config.warm_up.unwrap_or(if self.config.jit == Jit::Always { 0 } else { HOT })
    }

    /// The trampoline of the machine code behind a gate that has paused, if there is some by now.
    #[inline]
    pub(crate) fn open_gate(&mut self, gate: &Gate, instruction: Address<Instruction>) -> Option<usize> {
        if bpvm_jit::IS_BUILT && !gate.is_open() {
            self.see_to_code(gate, instruction);
        }
        gate.is_open().then(|| self.tiers.wanted_of(&gate.trampolines))
    }

    /// Where Rust calls a function's machine code, or 0.
    #[inline(always)]
    pub(crate) fn trampoline_of(&self, linked: &Linked) -> usize {
        if bpvm_jit::IS_BUILT { self.tiers.wanted_of(&linked.trampolines) } else { 0 }
    }

    /// The code that is running takes notice at its next refill of fuel, which this brings on.
    pub(crate) fn set_alertness(&mut self, alertness: Alertness) {
        if std::mem::replace(&mut self.tiers.alertness, alertness) != alertness && self.tiers.stack_floor != 0 {
            self.meter.end_slice();
        }
    }

    /// Makes every gate count again, so that hot code is compiled afresh.
    pub(crate) fn drop_machine_code(&mut self) {
        let countdown = self.warm_up();
        for linked in self.code.all() {
            linked.fill_in_header(Default::default());
            let Some(compilable) = &linked.compilable else { continue };
            compilable.asker.set(None);
            for gate in &compilable.gates {
                gate.countdown.set(countdown);
                gate.trampolines.take();
                self.tiers.retired.extend(gate.code.take());
            }
        }
        self.free_retired_code();
    }

    pub(crate) fn free_retired_code(&mut self) {
        if !self.is_running() {
            self.tiers.retired.clear();
        }
    }

    #[cold]
    fn see_to_code(&mut self, gate: &Gate, instruction: Address<Instruction>) {
        gate.countdown.set(BETWEEN_LOOKS);
        let linked = self.code.locate(instruction).0;
        let compilable = linked.compilable.as_ref().expect("it has a gate");
        if let Some(asker) = compilable.asker.get() {
            self.tiers.install(linked, asker);
            return;
        }
        self.tiers.start_worker();
        // A gate that has asked before, and is still shut, has been refused.
        let Some(worker) = self.tiers.worker.as_ref().filter(|_| gate.code.borrow().is_none()) else {
            return gate.countdown.set(u32::MAX);
        };
        let places = self.places(linked, compilable);
        let (source, is_profiled) = (compilable.source.clone(), self.is_profiling());
        if self.config.jit == Jit::On {
            worker.keep_off_this_core();
        }
        gate.code.replace(Some(worker.submit(Job {
            source,
            start: gate.start,
            places,
            layout: layout(),
            is_profiled,
        })));
        let asker = compilable.gates.element_offset(gate).expect("it is one of them");
        compilable.asker.set(Some(asker));

        if self.config.jit == Jit::Always {
            let start = self.begin_activity();
            if let Some(pending) = &*gate.code.borrow() {
                pending.wait();
            }
            self.end_activity(Activity::Linker, start);
            self.tiers.install(self.code.locate(instruction).0, asker);
        }
    }

    fn places(&self, linked: &Linked, compilable: &Compilable) -> Vec<Place> {
        let polls = self.is_profiling().then(|| linked.lowest_levels(self.heap.schema()));
        let mut places = vec![Place::default(); compilable.source.nodes.len() + 1];
        // The first instruction is the header, and the last is never reached.
        let last = linked.ops.len() - 1;
        for position in 1..last {
            let (op, address) = (linked.ops[position].get().op, linked.address_of(position));
            let place = &mut places[compilable.origins[position] as usize];
            match op {
                Op::Gate { .. } => continue,
                // It is no step, but long straight code needs the poll.
                Op::CheckStack {} => {
                    place.polls_from = polls.as_ref().map(|_| Alertness::Resting);
                    continue;
                }
                Op::New { class, .. }
                | Op::HasClass { class, .. }
                | Op::IsInstance { class, .. }
                | Op::CastObject { class, .. } => {
                    place.class = class.word();
                }
                Op::CastToInterface { interface, .. } => place.class = interface.word(),
                Op::Call { entry, .. } => place.calls_itself = entry == linked.entry(),
                _ => {}
            }
            // The helper for a call of Rust polls by itself.
            if let Some(polls) = polls.as_ref().filter(|_| !linked.calls_rust_at(position)) {
                place.polls_from = place.polls_from.into_iter().chain(polls[position].map(alertness_for)).min();
            }
            place.steps.push(Step { instruction: address.word(), helper: helper_for(&op) });
        }
        let mut resume = linked.address_of(last).word();
        for place in places.iter_mut().rev() {
            resume = place.steps.first().map_or(resume, |step| step.instruction);
            place.resume = resume;
        }
        places
    }
}

fn alertness_for(level: Polling) -> Alertness {
    if level == Polling::Awake { Alertness::Awake } else { Alertness::Resting }
}
