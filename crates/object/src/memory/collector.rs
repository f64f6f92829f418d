//! A precise, incremental mark-and-sweep collector.
//!
//! Marking keeps whatever was reachable when the cycle began (snapshot at the beginning). The roots are read once, new
//! cells are born black, and the barrier shades a reference before it is overwritten. The alternative, a barrier on the
//! references written, would have to read the registers again at the end, in a pause of unbounded length.
//!
//! Colours belong to an epoch that flips when a cycle begins, which whitens every cell without touching one.
//!
//! # Invariants
//! Those of [`memory`](super), and: every gray cell is on the gray stack; no white cell is reachable once that is empty.

use std::cell::RefCell;

use super::allocator::Region;
use super::cell::{self, CellKind, Header, MapCell, State, flag};
use crate::{Array, Heap, WeakOwner};

/// A cycle begins when the heap has grown by this share of what the last one kept, or by `MIN_GROWTH`.
const GROWTH_PERCENT: usize = 60;
const MIN_GROWTH: usize = 1 << 20;
/// A small heap may instead grow to three times what was kept, but by no more than this. Each cycle marks all that is
/// kept, so these few megabytes save most of the marking in a script that makes much garbage.
const SMALL_HEAP_GROWTH: usize = 4 << 20;
/// During a cycle, there is a step after this many bytes are allocated.
const STEP_INTERVAL: usize = 32 << 10;
/// The bytes marked for each byte allocated, so that the heap grows by a small share while a cycle runs.
const MARK_RATE: usize = 8;
/// Large allocations need not be paid for, up to this share of the heap in a cycle. Otherwise an array that doubles would
/// have the rest of its frame do megabytes of marking.
const GRACE_PERCENT: usize = 25;
/// How much cheaper a byte is to sweep than to mark.
const SWEEP_DISCOUNT: usize = 4;
/// The elements of a large array or map that are scanned at a time.
const SLICE: usize = 256;
/// The bytes of marking that are worth as much as a [`WeakOwner`]'s look at one element.
const WEAK_ELEMENT_COST: usize = 64;

pub(super) const EPOCH: u8 = 0b10;
pub(super) const SCANNED: u8 = 0b01;

/// How much a call to [`Heap::collect`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// The step that allocation has paid for.
    Paced,
    /// Everything that is unreachable now is freed.
    Full,
}

/// How hard the collector is pushed, to find a missing root or barrier. Results stay the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stress {
    #[default]
    Off,
    /// A full collection at every chance.
    Full,
    /// The smallest step at every chance, so that a cycle is always under way.
    Steps,
}

#[derive(Default)]
pub struct Collector {
    pub(super) phase: Phase,
    pub(super) epoch: u8,
    /// The count of bytes ever allocated at which the next step is due.
    pub(super) due_at: u64,
    /// What is left of [`GRACE_PERCENT`] in this cycle, in bytes.
    grace: usize,
    stress: Stress,
    /// Cells to scan, each with the element to go on from.
    pub(super) gray: RefCell<Vec<(u64, usize)>>,
    /// The arrays that a [`WeakOwner`] is still deciding on, and the watched objects that it has yet to hear of.
    pub(super) held_back: RefCell<Vec<u64>>,
    pub(super) reached: RefCell<Vec<u64>>,
    unswept: Vec<Region>,
    /// The bytes that the heap held when the cycle began, plus all those freed before then.
    allocated_at_start: u64,
    /// Objects that are destroyed and not yet released. They are roots until then.
    pub(crate) destroyed: RefCell<Vec<u64>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Phase {
    #[default]
    Idle,
    Marking,
    Sweeping,
}

impl Collector {
    #[inline(always)]
    pub fn black(&self) -> u8 {
        self.epoch | SCANNED
    }
}

impl Heap {
    pub fn set_stress(&mut self, stress: Stress) {
        self.collector.stress = stress;
        self.collector.due_at = if stress != Stress::Off {
            0
        } else {
            self.allocator.allocated.get() + MIN_GROWTH.min(self.limit() / 2) as u64
        };
    }

    /// Whether enough has been allocated to pay for a step.
    #[inline(always)]
    pub fn collection_is_due(&self) -> bool {
        self.allocator.allocated.get() >= self.collector.due_at
    }

    /// Whether a cycle is under way, or the heap is more than half way to the next. A step that is taken early counts
    /// toward those that allocation would have paid for.
    pub fn is_worth_collecting(&self) -> bool {
        let Collector { phase, due_at, allocated_at_start, stress, .. } = self.collector;
        stress == Stress::Off
            && (phase != Phase::Idle || self.allocator.allocated.get() > allocated_at_start.midpoint(due_at))
    }

    #[inline(always)]
    pub fn is_marking(&self) -> bool {
        self.collector.phase == Phase::Marking
    }

    /// Collects, with no script running.
    pub fn collect(&mut self, effort: Effort) {
        // SAFETY: there are no registers.
        unsafe { self.collect_with(effort, Vec::new, &mut ()) }
    }

    /// Collects. `registers` is called only if a cycle begins.
    ///
    /// # Safety
    /// It returns references, among them every one held outside the heap and its roots that will be used again.
    pub unsafe fn collect_with(
        &mut self,
        effort: Effort,
        registers: impl FnOnce() -> Vec<u64>,
        owner: &mut dyn WeakOwner,
    ) {
        let is_full = effort == Effort::Full || self.collector.stress == Stress::Full;
        if is_full {
            self.work(usize::MAX, owner);
        }
        if self.collector.phase == Phase::Idle {
            // SAFETY: the caller's promise.
            unsafe { self.begin_cycle(&registers(), owner) };
            self.mark_roots_of_code();
        }
        self.step(is_full, owner);
    }

    /// A full collection, with no script running. It gives the cells that only [code](Heap::code_root) keeps alive.
    pub(crate) fn collect_and_list_constants(&mut self) -> hashbrown::HashSet<u64> {
        self.work(usize::MAX, &mut ());
        // SAFETY: there are no registers.
        unsafe { self.begin_cycle(&[], &mut ()) };
        self.mark_all(|_| {});
        // Whatever is marked from here on, no other root has reached.
        let mut constants = hashbrown::HashSet::new();
        self.mark_roots_of_code();
        self.mark_all(|word| _ = constants.insert(word));
        self.step(true, &mut ());
        constants
    }

    /// Ends a sweep that is under way. Until then the allocator lacks the regions that it has not reached.
    pub(crate) fn finish_sweep(&mut self) {
        if self.collector.phase == Phase::Sweeping {
            self.step(true, &mut ());
        }
    }

    fn mark_roots_of_code(&self) {
        for word in self.roots.words_of_code() {
            // SAFETY: roots are references.
            unsafe { self.shade(word) };
        }
    }

    /// Scans gray cells until there are none, and shows each to `visit`.
    fn mark_all(&mut self, mut visit: impl FnMut(u64)) {
        let mut gray = self.collector.gray.take();
        while let Some((word, from)) = gray.pop() {
            visit(word);
            // SAFETY: the gray stack holds references, and nothing is freed while marking.
            unsafe { self.scan(&mut gray, word, from, SLICE) };
        }
        self.collector.gray.replace(gray);
    }

    /// Does the work that is due in a cycle that has begun, or all of it, and sets when the next step is due.
    fn step(&mut self, is_full: bool, owner: &mut dyn WeakOwner) {
        let overdue = self.allocator.allocated.get().saturating_sub(self.collector.due_at) as usize;
        let excused = overdue.saturating_sub(STEP_INTERVAL).min(self.collector.grace);
        self.collector.grace -= excused;
        self.collector.due_at += excused as u64;
        // Beyond that, a huge allocation pays for a longer step, but no more than a few. The steps that follow owe the rest.
        let paid_for = STEP_INTERVAL + (overdue - excused).min(3 * STEP_INTERVAL);
        let budget = match self.collector.stress {
            _ if is_full => usize::MAX,
            Stress::Steps => 1,
            Stress::Off | Stress::Full => paid_for * MARK_RATE,
        };
        self.work(budget, owner);
        self.collector.due_at = match self.collector.phase {
            _ if self.collector.stress != Stress::Off => 0,
            Phase::Idle => {
                let kept = self.collector.allocated_at_start.saturating_sub(self.allocator.freed.get()) as usize;
                // Near the limit a cycle begins sooner, so that garbage seldom makes an allocation fail.
                let room = (self.limit().saturating_sub(kept) / 2).max(STEP_INTERVAL);
                let least = kept.saturating_mul(2).clamp(MIN_GROWTH, SMALL_HEAP_GROWTH);
                self.collector.allocated_at_start + (kept / 100 * GROWTH_PERCENT).max(least).min(room) as u64
            }
            Phase::Marking | Phase::Sweeping => self.collector.due_at + paid_for as u64,
        };
    }

    /// Lets a [`WeakOwner`] remove the elements that it has not kept. The barrier would keep them after all.
    ///
    /// # Safety
    /// Whatever `drop_elements` removes or overwrites is either marked already, or cannot be reached in any other way.
    pub unsafe fn without_barrier(&mut self, drop_elements: impl FnOnce(&Self)) {
        let phase = std::mem::replace(&mut self.collector.phase, Phase::Idle);
        drop_elements(self);
        self.collector.phase = phase;
    }

    /// Gives back the bodies of destroyed objects, with no script running.
    pub fn release_destroyed(&mut self) {
        self.release_destroyed_except(&[]);
    }

    /// A method may still be running on a destroyed object that a register refers to, so that one keeps its body.
    fn release_destroyed_except(&mut self, registers: &[u64]) {
        if self.collector.destroyed.get_mut().is_empty() {
            return;
        }
        let in_use: hashbrown::HashSet<u64> = registers.iter().copied().collect();
        let (kept, released): (Vec<u64>, Vec<u64>) =
            self.collector.destroyed.take().iter().partition(|w| in_use.contains(*w));
        self.collector.destroyed.replace(kept);
        for word in released {
            // SAFETY: the list is a root, and holds objects whose bodies are not yet released.
            unsafe {
                self.shade_contents(word);
                self.release_body(word);
            }
        }
    }

    /// How many destroyed objects still have their bodies.
    #[inline]
    pub fn unreleased(&self) -> usize {
        self.collector.destroyed.borrow().len()
    }

    /// Marks every root but those of code, which the caller does next.
    ///
    /// # Safety
    /// The registers are references.
    unsafe fn begin_cycle(&mut self, registers: &[u64], owner: &mut dyn WeakOwner) {
        self.release_destroyed_except(&[registers, &owner.objects_in_use(self)].concat());
        self.collector.epoch ^= EPOCH;
        self.collector.phase = Phase::Marking;
        self.collector.allocated_at_start = self.allocator.allocated.get();
        self.collector.grace = self.bytes_in_use() / 100 * GRACE_PERCENT;
        self.roots.forget_dropped();
        self.characters.clear();
        self.destroyed_keys.get_mut().forget_old();
        self.begin_native_marking();
        self.hold_back(&owner.begin(self));
        let defaults = self.schema.classes.iter().flatten().flat_map(|class| class.roots());
        let own_roots = defaults.chain([self.schema.globals]).chain(self.roots.words());
        let own_roots = own_roots.chain(self.loops().roots());
        let gray = &mut self.collector.gray.borrow_mut();
        for word in own_roots.chain(registers.iter().chain(&*self.collector.destroyed.borrow()).copied()) {
            // SAFETY: roots are references.
            unsafe { self.mark(gray, word) };
        }
    }

    /// Marks and sweeps until about `budget` bytes are done or the cycle ends.
    fn work(&mut self, mut budget: usize, owner: &mut dyn WeakOwner) {
        while budget > 0 && self.is_marking() {
            let mut gray = self.collector.gray.take();
            // SAFETY: the gray stack holds references, and nothing is freed while marking.
            budget = unsafe { self.scan_gray(&mut gray, budget, SLICE) };
            let has_marked_all = gray.is_empty();
            self.collector.gray.replace(gray);
            if has_marked_all && !self.collector.held_back.get_mut().is_empty() {
                match owner.step(self) {
                    Some(elements) => budget = budget.saturating_sub(elements * WEAK_ELEMENT_COST),
                    None => self.stop_holding_back(),
                }
            } else if has_marked_all {
                let epoch = self.collector.epoch;
                // SAFETY: it is given objects that have not been freed.
                self.end_native_marking(|word| unsafe { cell::header(word) }.color.get() & EPOCH == epoch);
                self.collector.phase = Phase::Sweeping;
                self.collector.unswept = self.allocator.take_regions();
            }
        }
        while budget > 0 && self.collector.phase == Phase::Sweeping {
            let Some(region) = self.collector.unswept.pop() else {
                self.collector.phase = Phase::Idle;
                return;
            };
            let epoch = self.collector.epoch;
            // SAFETY: marking is over, so a white cell is unreachable.
            let swept = unsafe { self.sweep(region, |header| header.color.get() & EPOCH != epoch) };
            budget = budget.saturating_sub(swept / SWEEP_DISCOUNT);
        }
    }

    /// # Safety
    /// As for [`Allocator::sweep`](super::allocator::Allocator::sweep).
    #[inline]
    unsafe fn sweep(&self, region: Region, is_dead: impl Fn(&Header) -> bool) -> usize {
        // SAFETY: the caller's promise; the allocator passes only cells.
        unsafe {
            self.allocator.sweep(region, |cell| {
                let dead = is_dead(cell.as_ref());
                if dead && cell.as_ref().has(flag::OWNS | flag::LOOPED | flag::PARKED) {
                    self.finalize(cell::word_of(cell));
                }
                dead
            })
        }
    }

    /// # Safety
    /// `word` is a dead cell.
    #[inline(never)]
    unsafe fn finalize(&self, word: u64) {
        // SAFETY: the caller's promise, and the header says what the cell is.
        unsafe {
            if cell::header(word).has_parked() {
                self.replace_parked(word, None);
            }
            match cell::header(word).kind {
                CellKind::Object if cell::header(word).state.get() == State::Released => {}
                CellKind::Object => self.release_body(word),
                CellKind::Array => Array::from_word(self, word).finalize(),
                CellKind::Map => self.allocator.count_freed(cell::cell::<MapCell>(word).entries.take().bytes()),
                CellKind::Boxed | CellKind::Function | CellKind::String | CellKind::Text | CellKind::Free => {}
            }
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        let unswept = std::mem::take(&mut self.collector.unswept);
        for region in self.allocator.take_regions().into_iter().chain(unswept) {
            // SAFETY: nothing borrows the heap, so every cell is dead.
            unsafe { self.sweep(region, |_| true) };
        }
    }
}
