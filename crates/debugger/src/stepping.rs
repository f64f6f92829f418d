//! Stepping. A step follows one call, through its waits and then into its caller, until a statement begins at the right depth.

use bpvm_object::Root;
use bpvm_vm::{CallId, Event, Machine};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    In,
    Over,
    Out,
}

pub(crate) struct Step {
    direction: Direction,
    call: Followed,
}

enum Followed {
    /// The call has returned to Rust or has failed, so the step ends at whatever runs next.
    Ended,
    Running(CallId),
    /// It has just begun to wait, and may belong to no task yet.
    Suspended(u32),
    /// The handle of its task, and how many calls await it. Unlike a call's number, these last through a reload.
    Waiting(Root, usize),
}

impl Step {
    pub fn from_here(machine: &Machine, direction: Direction, has_failed: bool) -> Self {
        let call = machine.running_calls().next().filter(|_| !has_failed);
        Self { direction, call: call.map_or(Followed::Ended, |call| Followed::Running(call.id)) }
    }

    /// From the innermost call of a task that is waiting.
    pub fn in_task(machine: &Machine, direction: Direction, handle: Root) -> Self {
        let calls = machine.calls_of_task(&handle).unwrap_or_default();
        Self { direction, call: Followed::Waiting(handle, calls.len().saturating_sub(1)) }
    }

    /// Whether it ends at the statement that is about to run.
    pub fn is_over(&self, machine: &Machine) -> bool {
        match (&self.call, self.direction) {
            (Followed::Ended, _) | (Followed::Running(_), Direction::In) => true,
            (Followed::Running(call), Direction::Over) => machine.innermost_call() <= *call,
            (Followed::Running(_), Direction::Out) | (Followed::Suspended(_) | Followed::Waiting(..), _) => false,
        }
    }

    /// Keeps up with the call. It gives nothing if the call's task has been cancelled or has failed.
    pub fn follow(self, machine: &Machine, event: &Event<'_>) -> Option<Self> {
        let call = match (self.call, event) {
            (Followed::Running(call), Event::Returning) if call == machine.innermost_call() => {
                let direction = if self.direction == Direction::Out { Direction::Over } else { self.direction };
                return Some(Self { direction, call: caller(machine) });
            }
            (Followed::Running(call), &Event::Suspended(waiting)) if call == machine.innermost_call() => {
                Followed::Suspended(waiting)
            }
            (Followed::Running(call), Event::Failed(_)) if machine.innermost_call() <= call => Followed::Ended,
            // The error of a callee has ended it too.
            (Followed::Running(_), Event::Idle) => Followed::Ended,
            // Its callers begin to wait too, and only then does it join a task.
            (Followed::Suspended(call), Event::Suspended(_)) => Followed::Suspended(call),
            (Followed::Suspended(call), _) => {
                let (handle, depth) = machine.place_in_task(call)?;
                return Self { call: Followed::Waiting(handle, depth), ..self }.follow(machine, event);
            }
            (Followed::Waiting(handle, depth), &Event::Resumed(resumed)) => {
                let calls = machine.calls_of_task(&handle)?;
                // An edit may have removed the call, and then the one that awaited it goes on.
                let is_own = calls.get(depth).or(calls.last()) == Some(&resumed);
                if is_own { Followed::Running(machine.innermost_call()) } else { Followed::Waiting(handle, depth) }
            }
            (Followed::Waiting(handle, _), Event::Idle) if machine.calls_of_task(&handle).is_none() => return None,
            (call, _) => call,
        };
        Some(Self { call, ..self })
    }
}

/// The call that goes on when the innermost one has returned.
fn caller(machine: &Machine) -> Followed {
    let mut calls = machine.running_calls();
    match calls.next().and_then(|call| machine.place_in_task(call.resumed?)) {
        Some((handle, depth)) if depth > 0 => Followed::Waiting(handle, depth - 1),
        _ => calls.next().map_or(Followed::Ended, |caller| Followed::Running(caller.id)),
    }
}
