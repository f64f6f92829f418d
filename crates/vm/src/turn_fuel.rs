//! Fuel for each turn, so that one endless loop starves nothing else.
//!
//! A *turn* is an actor's part of a frame, a task's run from one wait to the next, or a handler that Rust emits to. While it
//! lasts, the meter holds only its allowance, and the rest of the host's fuel is withheld. Turns nest, as when a tick emits an
//! event that a task awaits.
//!
//! Tasks that wake each other for ever must run out too. So a task gets a turn of its own only if it was waiting before the
//! present part of the frame began, and otherwise runs on the fuel of whatever woke it.

use crate::{Error, ErrorKind, Machine};

#[derive(Default)]
pub(crate) struct TurnFuel {
    /// The host's fuel that the present turn may not use.
    withheld: u64,
    /// What is left of the present turn's allowance that the host's fuel does not cover. There is none outside a turn.
    unfunded: Option<u64>,
    /// Tasks that began to wait before this [timestamp](crate::Tasks::timestamp) get turns of their own.
    waiting_before: u64,
}

/// What a turn goes back to when it ends.
#[derive(Clone, Copy)]
#[must_use]
pub(crate) enum OuterFuel {
    /// The turn has no fuel of its own.
    Shared,
    /// All of the host's fuel.
    Host,
    /// What the turn round it had left.
    Turn(u64),
}

impl Machine {
    /// The fuel that is left, if the host has set a limit.
    pub fn fuel(&self) -> Option<u64> {
        self.config.fuel.and(self.meter.fuel()).map(|fuel| fuel.saturating_add(self.turn_fuel.withheld))
    }

    pub fn set_fuel(&mut self, fuel: Option<u64>) {
        // A turn's fuel is taken out of the host's, so that needs an amount even if it has no limit.
        let metered = fuel.or(self.config.turn_fuel.map(|_| u64::MAX));
        // Inlined calls pay only in code that was linked under a limit. Running code has to stay as it is.
        if metered.is_some() && self.meter.fuel().is_none() {
            self.drop_linked_code();
        }
        self.config.fuel = fuel;
        match metered.zip(self.allowance_left()) {
            Some((total, allowance)) => self.share_out(total, Some(allowance)),
            None => self.meter.set_fuel(metered),
        }
    }

    /// Lets each task that is waiting now have a turn of its own.
    pub(crate) fn renew_turns(&mut self) {
        self.turn_fuel.waiting_before = self.world.tasks.timestamp();
    }

    #[inline(always)]
    pub(crate) fn begin_turn(&mut self) -> OuterFuel {
        let Some(allowance) = self.config.turn_fuel else { return OuterFuel::Shared };
        let outer = self.allowance_left().map_or(OuterFuel::Host, OuterFuel::Turn);
        self.switch_fuel(Some(allowance));
        outer
    }

    /// Ends one turn and begins the next, without going back to the fuel of the code round them, and pays for its call.
    #[inline(always)]
    pub(crate) fn pay_for_next_turn(&mut self) -> Result<(), Error> {
        let Some(allowance) = self.config.turn_fuel else { return self.meter.burn() };
        // Without a limit of the host's, there is no total to keep up to date.
        if self.config.fuel.is_none() {
            self.meter.set_fuel(Some(allowance));
        } else {
            self.switch_fuel(Some(allowance));
        }
        // The meter's slice is empty now, so this pays for the call as it starts another.
        self.meter.start_slice()
    }

    /// For a task that is about to be resumed.
    #[inline(always)]
    pub(crate) fn begin_turn_of(&mut self, task: u32) -> OuterFuel {
        let has_turn =
            self.config.turn_fuel.is_some() && self.world.tasks.waiting_since(task) < self.turn_fuel.waiting_before;
        if has_turn { self.begin_turn() } else { OuterFuel::Shared }
    }

    /// Gives back the turn's result. If it has only used up its own fuel, that error stops nothing else.
    #[inline(always)]
    pub(crate) fn end_turn<T>(&mut self, outer: OuterFuel, result: Result<T, Error>) -> Result<T, Error> {
        let outer = match outer {
            OuterFuel::Shared => return result,
            OuterFuel::Host => None,
            OuterFuel::Turn(allowance) => Some(allowance),
        };
        let has_more = self.turn_fuel.withheld > 0;
        self.switch_fuel(outer);
        result.map_err(|mut error| {
            if has_more {
                note_end_of_turn(&mut error);
            }
            error
        })
    }

    /// What the present turn may still use if the host's fuel allows. There is none outside a turn.
    #[inline]
    fn allowance_left(&self) -> Option<u64> {
        Some(self.meter.fuel()?.saturating_add(self.turn_fuel.unfunded?))
    }

    /// Puts a turn's allowance in the meter, or without one all of the host's fuel.
    #[inline]
    fn switch_fuel(&mut self, allowance: Option<u64>) {
        let left = self.meter.fuel().unwrap_or(u64::MAX);
        self.share_out(left.saturating_add(self.turn_fuel.withheld), allowance);
    }

    #[inline]
    fn share_out(&mut self, total: u64, allowance: Option<u64>) {
        let own = allowance.map_or(total, |allowance| allowance.min(total));
        self.meter.set_fuel(Some(own));
        self.turn_fuel.withheld = total - own;
        self.turn_fuel.unfunded = allowance.map(|allowance| allowance - own);
    }
}

#[cold]
fn note_end_of_turn(error: &mut Error) {
    error.is_past |= error.kind == ErrorKind::Fuel;
    error.others.iter_mut().for_each(note_end_of_turn);
}
