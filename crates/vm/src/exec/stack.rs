//! The call stack, and the two things that walk it: the collector and stack traces.
//!
//! It is one block that never moves, which the system backs with memory only as it is touched. Frames carry no mark of
//! their function: a walk is rare, and finds that from the instruction's address. See [`exec`](super) for the
//! invariants.

use std::ptr::NonNull;

use bpvm_object::Effort;

use super::cpu::Pause;
use super::registers::{Frame, header};
use super::thread_stack::Floor;
use crate::op::{Address, HEADER, In, Instruction, Op, Out};
use crate::profiler::Activity;
use crate::{Error, ErrorKind, Machine, TraceFrame};

/// The words that any frame may use, its callees' arguments included, without an [`Op::Reserve`].
pub const UNCHECKED_WORDS: u32 = 4096;
/// The stack has this many words for each call that may nest, within bounds.
const WORDS_PER_LEVEL: usize = 256;
const WORDS: std::ops::RangeInclusive<usize> = 1 << 23..=1 << 27;

pub struct Stack {
    memory: NonNull<[u64]>,
    /// The highest start of a frame.
    pub(super) limit: Frame,
    call_depth: usize,
    /// Two [`Op::Exit`]s. A call from Rust gives the first as its call instruction, so its return runs the second.
    from_rust: Vec<Instruction>,
    /// What the last handler asked of the driver.
    pub(super) pause: Pause,
    /// The innermost script frame, as of the last time that it let Rust code run.
    pub(super) stop: Stop,
    /// How many calls from Rust are under way.
    pub nesting: usize,
}

/// An instruction that is under way.
#[derive(Clone, Copy)]
pub struct Stop {
    /// Null if no script is running.
    pub op: Address<Instruction>,
    pub frame: Frame,
    /// Where the unused part of the stack begins.
    pub free: Frame,
    /// Each call from Rust has its own. It is kept here so that it is restored with the rest when that call ends.
    pub floor: Floor,
}

// SAFETY: the stack owns its memory.
unsafe impl Send for Stack {}

impl Stack {
    pub fn new(call_depth: usize) -> Self {
        let words = call_depth.saturating_mul(WORDS_PER_LEVEL).clamp(*WORDS.start(), *WORDS.end());
        let memory = NonNull::from(Box::leak(vec![0u64; words].into_boxed_slice()));
        let base = Frame(memory.cast());
        let usable_bytes = (words - 2 * UNCHECKED_WORDS as usize) * size_of::<u64>();
        let limit = Frame(base.0.map_addr(|start| start.saturating_add(usable_bytes)));
        let call_depth = call_depth.min(u32::MAX as usize);
        let from_rust = vec![Instruction::new(Op::Exit {}); 2];
        let stop = Stop { op: Address::NULL, frame: base, free: base, floor: Floor::default() };
        Self { memory, limit, call_depth, from_rust, pause: Pause::Continue, stop, nesting: 0 }
    }

    /// Tells the frames of the calls that are under way apart. It is greater for a callee than for its caller.
    pub(crate) fn innermost_frame(&self) -> usize {
        self.stop.frame.address_word()
    }

    pub(crate) fn call_depth(&self) -> usize {
        self.call_depth
    }

    /// Whether a frame can be this many words long.
    #[inline]
    pub(super) fn has_room(&self, frame: Frame, words: u32) -> bool {
        frame.0.as_ptr().wrapping_add(words as usize) <= self.limit.0.as_ptr()
    }

    /// Where a call from Rust will have its frame. The word before it will say which instruction is waiting for Rust.
    #[inline]
    pub(super) fn next_frame(&self, argument_words: u32) -> Result<Frame, Error> {
        if !self.has_room(self.stop.free, 1 + HEADER + argument_words) {
            return Err(Self::full());
        }
        // SAFETY: there is room.
        Ok(Frame(unsafe { self.stop.free.at(1) }))
    }

    /// Begins a call from Rust, and returns what [`Stack::pop_entry`] needs to end it.
    ///
    /// # Safety
    /// `frame` came from [`Stack::next_frame`] just now.
    #[inline]
    pub(super) unsafe fn push_entry(&mut self, frame: Frame) -> Result<Stop, Error> {
        let outer = self.stop;
        // SAFETY: the caller's promise, and a running stop has a whole frame.
        unsafe {
            let left = if outer.op == Address::NULL {
                self.call_depth as u64
            } else {
                outer.frame.word(In(header::LEVELS_LEFT))
            };
            frame.set(Out(header::LEVELS_LEFT), left.checked_sub(1).ok_or_else(|| self.too_deep())?);
            frame.0.sub(1).write(outer.op.word() as u64);
            frame.set(Out(header::CALL), Address::of(self.from_rust.as_ptr()).word() as u64);
            frame.set(Out(header::CALLER), Address::of(outer.frame.0.as_ptr()).word() as u64);
            frame.set(Out(header::RESULT), Address::of(frame.at(HEADER).as_ptr()).word() as u64);
        }
        self.nesting += 1;
        Ok(outer)
    }

    #[inline]
    pub(super) fn pop_entry(&mut self, outer: Stop) {
        self.stop = outer;
        self.nesting -= 1;
    }

    #[cold]
    pub(crate) fn too_deep(&self) -> Error {
        Error::new(ErrorKind::Depth, format_args!("the call depth passed its limit of {}", self.call_depth))
    }

    #[cold]
    pub(super) fn full() -> Error {
        let message = "the call depth is too great for functions with this many locals: the stack is full";
        Error::new(ErrorKind::Depth, message)
    }

    /// Every script frame and the instruction that it is stopped at, innermost first.
    pub(super) fn frames(&self) -> impl Iterator<Item = (Address<Instruction>, Frame)> {
        let running = |stop: (Address<Instruction>, Frame)| (stop.0 != Address::NULL).then_some(stop);
        std::iter::successors(running((self.stop.op, self.stop.frame)), move |&(_, frame)| {
            // SAFETY: the frame is under way, so its header is whole, and a call from Rust has its word before that.
            unsafe {
                let call = Address::from_word(frame.word(In(header::CALL)) as usize);
                let caller = Address::<u64>::from_word(frame.word(In(header::CALLER)) as usize);
                let from_rust = call == Address::of(self.from_rust.as_ptr());
                let call = if from_rust { Address::from_word(frame.0.sub(1).read() as usize) } else { call };
                running((call, Frame(NonNull::new_unchecked(caller.pointer()))))
            }
        })
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: the memory is a leaked box, and no frame outlives the stack.
        drop(unsafe { Box::from_raw(self.memory.as_ptr()) });
    }
}

impl Machine {
    /// Runs the collector. A native may ask for it too.
    #[cold]
    #[inline(never)]
    pub fn collect(&mut self, effort: Effort) {
        let start = self.begin_activity();
        let Self { heap, stack, code, world, .. } = self;
        let registers = || {
            let mut words = Vec::new();
            for (op, frame) in stack.frames() {
                let (function, position) = code.locate(op);
                // SAFETY: the registers of a map are in its frame.
                words.extend(function.references_at(position).map(|register| unsafe { frame.word(In(register)) }));
            }
            words
        };
        // SAFETY: every frame is stopped at a safepoint, whose map lists the references that it may still use.
        unsafe { heap.collect_with(effort, registers, &mut world.tasks) };
        self.end_activity(Activity::Collector, start);
    }

    /// Gives an error the present stack as its trace, unless it has a deeper one already.
    #[cold]
    pub(crate) fn add_trace(&self, error: &mut Error) {
        if error.trace.is_empty() {
            error.name_heap_limit(self.heap.limit());
            error.sources = self.heap.schema().program().sources.clone();
            error.trace.extend(self.stack_trace());
        }
    }

    /// The calls that are under way, innermost first.
    pub(crate) fn stack_trace(&self) -> impl Iterator<Item = TraceFrame> {
        let frames = self.stack.frames().map(|(op, _)| self.code.locate(op));
        frames.flat_map(|(function, position)| function.trace(self.heap.schema(), function.site_at(position)))
    }
}
