//! Gives many members their turns within one call from Rust. They share its frame, so a turn costs little more than a call
//! from script does. See [`exec`](super) for the invariants.

use bpvm_object::raw;
use bpvm_object::{Object, Selector};

use super::registers::{array, dispatch, header, owner_of};
use crate::frame::Round;
use crate::link::INLINED_LEVELS;
use crate::op::{Entry, HEADER, In, Out};
use crate::{Error, Machine, World};

/// `self` and `dt`.
const ARGUMENT_WORDS: u32 = 2;

#[derive(Clone, Copy)]
struct PlainTurn {
    member: u64,
    entry: Entry,
    trampoline: usize,
    does_nothing: bool,
}

impl Machine {
    /// Whether a member's turn is nothing but a call of a method that is linked, and that does not wait.
    pub(crate) fn has_plain_turn(&self, member: Object<'_>, method: Selector) -> bool {
        self.plain_turn(member, method).is_some()
    }

    /// Gives turns, from the member that the round gave last, for as long as each [has a plain one](Self::has_plain_turn).
    /// It stops early when a collection is due, and at a failure, which is that of the member that the round then gave last.
    #[inline(never)]
    pub(crate) fn give_plain_turns(&mut self, round: &mut Round, method: Selector, dt: f64) -> Result<(), Error> {
        let (frame, members) = (self.stack.next_frame(ARGUMENT_WORDS)?, self.world.list(&self.heap).word());
        self.check_entry()?;
        let outer = self.stack.stop;
        let give_all = |machine: &mut Self| {
            // The caller has taken the first member, so that a failure to begin is that member's. The loop takes it again.
            round.put_back();
            // SAFETY: the world keeps its array while a call runs, and the elements are objects or `none`. Nothing
            // collects between finding a member and entering its method, which takes `self` and a float. A call leaves
            // the header of its frame as it found it.
            unsafe {
                let (members, levels_left) = (array(members), frame.int(In(header::LEVELS_LEFT)));
                let mut upcoming: Option<PlainTurn> = None;
                loop {
                    let member_at = |position: usize| {
                        let is_there = position < members.len.get();
                        let word = if is_there { members.data.get().cast::<u64>().add(position).read() } else { 0 };
                        (!raw::is_gone(word)).then(|| Object::from_word(&machine.heap, word))
                    };
                    let Some(member) = round.next(machine, member_at) else { return Ok(()) };
                    let known = upcoming.filter(|turn| turn.member == member.word());
                    let Some(turn) = known.or_else(|| machine.plain_turn(member, method)) else {
                        round.put_back();
                        return Ok(());
                    };
                    // The processor seldom guesses whose code is next, and loses less by that if the answer is at hand. What is
                    // found now is still good after this turn, since no code is dropped while a call runs.
                    upcoming = member_at(round.position() + 1).and_then(|next| machine.plain_turn(next, method));
                    if turn.does_nothing {
                        continue;
                    }
                    frame.set(Out(HEADER), turn.member);
                    frame.set_float(Out(HEADER + 1), dt);
                    machine.pay_for_next_turn()?;
                    if levels_left < INLINED_LEVELS as i64 {
                        let entry = machine.within_depth(turn.entry, levels_left)?;
                        machine.run(entry, frame)?;
                    } else {
                        machine.run_from(turn.entry, turn.trampoline, frame)?;
                    }
                    // The call is over, so no trace or collection may find it on the stack.
                    machine.stack.stop = outer;
                    if machine.heap.collection_is_due() {
                        return Ok(());
                    }
                }
            }
        };
        // SAFETY: the frame is the stack's next, and each call that is made in it has its arguments.
        unsafe { self.run_in(frame, give_all) }
    }

    #[inline(always)]
    fn plain_turn(&self, member: Object<'_>, method: Selector) -> Option<PlainTurn> {
        if !member.has_flag(World::HAD_TURN) || member.class().has_connections {
            return None;
        }
        // SAFETY: the word is an object, and what a dispatch table holds is linked.
        unsafe {
            let entry = dispatch(member.word(), method)?;
            let linked = owner_of(entry).get();
            let (trampoline, does_nothing) = (self.trampoline_of(linked), linked.does_nothing);
            linked.takes_only_dt.then_some(PlainTurn { member: member.word(), entry, trampoline, does_nothing })
        }
    }
}
