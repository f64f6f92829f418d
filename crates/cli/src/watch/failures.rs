//! Which of a frame's errors are shown, and what is said to follow from them.

use std::collections::HashMap;

use bpvm::{Context, Error, ErrorKind, Task, TaskState};

/// An actor can start a task in every frame, and go on although each of them fails. Their error is shown once.
#[derive(Default)]
pub struct Repeats {
    /// For each fault that has been shown, the task that it paused.
    shown: HashMap<Fault, Task>,
}

/// What makes two errors the same. The message is no part of it, since that may have a value which differs each time.
#[derive(PartialEq, Eq, Hash)]
struct Fault {
    kind: ErrorKind,
    /// The function and the position of each call.
    trace: Vec<String>,
}

impl Fault {
    fn of(error: &Error) -> Self {
        Self { kind: error.kind(), trace: error.trace().map(|frame| frame.to_string()).collect() }
    }
}

impl Repeats {
    /// Drops each error that another task is already paused for.
    pub fn remove_from(&mut self, errors: &mut Vec<Error>, cx: &Context) {
        if errors.is_empty() {
            return;
        }
        self.shown.retain(|_, task| matches!(task.state(cx), Ok(TaskState::Stalled)));
        errors.retain(|error| match error.task().filter(|_| error.has_paused()) {
            Some(task) => *self.shown.entry(Fault::of(error)).or_insert_with(|| task.clone()) == task,
            None => true,
        });
    }
}

/// A line for each kind of thing that some errors have stopped.
pub fn consequences(errors: &[Error]) -> String {
    let consequence = |error: &Error| match (error.has_paused(), error.task()) {
        (true, Some(_)) => "a task that fails is paused until the next reload, and then tries that statement again",
        (true, None) => "an actor that fails is paused until the next reload",
        (false, _) => "what failed has ended, and the rest goes on",
    };
    let mut lines = Vec::from_iter(errors.iter().map(consequence));
    lines.sort_unstable();
    lines.dedup();
    lines.join("\n")
}
