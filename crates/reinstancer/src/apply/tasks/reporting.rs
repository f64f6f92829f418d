//! What a reload reports about the tasks that it carries. It says only what this reload has changed, although every
//! reload pairs a call with the body that it last ran in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bpvm_bytecode::disasm::abridged;
use bpvm_bytecode::{Outline, Sources, Span, Symbol};
use bpvm_object::{FunctionId, Value};
use hashbrown::HashMap;

use super::defers::{DeferAbove, pending_in};
use super::destinations::{WaitEdit, is_same_body};
use super::fitting::NewCall;
use super::listing::{OldCall, OldTask};
use crate::report::{Effect, Tally};

#[derive(Default)]
pub(super) struct TaskReport {
    hints: BTreeSet<String>,
    /// How many tasks wait at each new place, by function, span and what became of their `await`.
    new_places: BTreeMap<(Symbol, Span, WaitEdit), usize>,
    /// Whether a new function differs from an installed one.
    is_edited: HashMap<(*const Outline, FunctionId), bool>,
}

impl TaskReport {
    /// `defers` is how many of its pending ones can still run.
    pub fn stalled(&mut self, tally: &mut Tally, task: &OldTask<'_>, function: &Symbol, reason: &str, defers: usize) {
        if task.stalled.as_deref() != Some(reason) {
            let (effect, what) = match task.racer {
                Some(_) => {
                    (Effect::ArmStalled, "a stalled arm can win once a reload makes it fit again, and the others go on")
                }
                None => (Effect::Stalled, "a stalled task goes on once a reload makes it fit again"),
            };
            let subject = tally.subject(function);
            tally.add(subject, effect, 1);
            self.hints.insert(format!("{reason}; {what}"));
            if task.calls.iter().flat_map(|call| &call.locals).filter(|local| local.is_pending_defer()).count() > defers
            {
                self.hints.insert(format!(
                    "cancelling what has stalled in `{function}` will not run the `defer`s that were removed or lack a value"
                ));
            }
        }
    }

    /// `racer` is the function that has the race, if the task is an arm.
    pub fn resumed(
        &mut self,
        tally: &mut Tally,
        task: &OldTask<'_>,
        calls: &[NewCall<'_, '_>],
        racer: Option<&Symbol>,
    ) {
        let (mut innermost_edited, mut places) = (None, BTreeSet::new());
        for call in calls {
            let old = &task.calls[call.depth];
            let is_edited = self.is_edited(old, call);
            // The closure of an arm is part of its racer's function, and is counted with that.
            let racer = racer.filter(|_| call.depth == 0);
            if is_edited && racer.is_none() {
                innermost_edited = Some(call);
                self.hints.extend(hint_at_rename(old, call));
                self.hints.extend(hints_at_defers(old, call));
            }
            for dropped in task.calls[call.depth + 1..].iter().take(call.dropped_calls.len()) {
                let is_news = is_edited || dropped.installed.is_some();
                if is_news && dropped.locals.iter().any(|local| local.is_pending_defer()) {
                    let function = &dropped.place.function;
                    self.hints.insert(format!("`{function}` was removed, so its pending `defer`s will not run"));
                }
            }
            if (is_edited || task.stalled.is_some()) && call.destination.wait != WaitEdit::Unchanged {
                let span = call.destination.span();
                places.insert((racer.unwrap_or(&call.function.outline.function).clone(), span, call.destination.wait));
            }
            if racer.is_none() {
                count_locals(tally, old, call);
            }
        }
        for place in places {
            *self.new_places.entry(place).or_default() += 1;
        }
        let (call, effect) = match task.stalled {
            Some(_) if racer.is_some() => (innermost_edited, Effect::Revived),
            Some(_) => (innermost_edited.or(calls.last()), Effect::Revived),
            None => (innermost_edited, Effect::Resumed),
        };
        if let Some(call) = call {
            let subject = tally.subject(&call.function.outline.function);
            tally.add(subject, effect, 1);
        }
    }

    pub fn into_hints(self, sources: &Sources) -> BTreeSet<String> {
        let mut hints = self.hints;
        for ((function, span, edit), count) in self.new_places {
            let (tasks, wait, their) = if count == 1 { ("task", "waits", "its") } else { ("tasks", "wait", "their") };
            let (file, verb) = (&sources[span.file], if edit == WaitEdit::Removed { "removed" } else { "edited" });
            let place = format!("line {} of {}", file.line_of(span.start), file.path());
            hints.insert(if edit == WaitEdit::Failed {
                format!("{count} {tasks} that failed in `{function}` will go on at {place}")
            } else {
                format!("{count} {tasks} in `{function}` now {wait} at {place}, as {their} `await` was {verb}")
            });
        }
        hints
    }

    fn is_edited(&mut self, old: &OldCall<'_>, call: &NewCall<'_, '_>) -> bool {
        let Some(installed) = &old.installed else { return !call.function.is_unedited };
        let key = (Arc::as_ptr(installed), call.function.id);
        *self.is_edited.entry(key).or_insert_with(|| !is_same_body(installed, &call.function.outline))
    }
}

/// Counts the variables that are parked by this reload or return in it, and what converting them has done.
fn count_locals(tally: &mut Tally, old: &OldCall<'_>, call: &NewCall<'_, '_>) {
    let mut effects = call.record.effects.clone();
    for (position, (local, new_position)) in old.locals.iter().zip(&call.record.new_positions).enumerate() {
        let was_parked = local.is_parked || local.name.is_removed;
        let is_variable = local.name.is_removed || local.name.part.is_none();
        let lives_on = call.record.superseded.contains(&position) || call.record.opened_cells.contains(&position);
        if is_variable && !lives_on && was_parked == new_position.is_some() {
            effects.push(if was_parked { Effect::Restored } else { Effect::Parked });
        }
    }
    if !effects.is_empty() {
        let subject = tally.subject(&call.function.outline.function);
        tally.add_all(subject, effects);
    }
}

/// Points out where a local went and another came, since no `@was` can carry a local's value.
fn hint_at_rename(old: &OldCall<'_>, call: &NewCall<'_, '_>) -> Option<String> {
    let came = call.record.initialized.iter().find(|name| name.is_plain())?;
    let mut locals = old.locals.iter().zip(&call.record.new_positions).enumerate();
    let has_gone = |position: usize| !call.record.opened_cells.contains(&position);
    let (_, (went, _)) = locals.find(|(at, (local, new))| new.is_none() && local.name.is_plain() && has_gone(*at))?;
    Some(format!(
        "waiting calls of `{}` parked `{}`, and `{}` starts from its initializer: a renamed local keeps its value \
         if nothing else changes in its declaration and in another statement",
        call.function.outline.function, went.name.variable, came.variable
    ))
}

/// Names the `defer`s that were pending and are gone, and those that are new and are not going to run.
fn hints_at_defers(old: &OldCall<'_>, call: &NewCall<'_, '_>) -> Vec<String> {
    let (function, mut hints) = (&call.function.outline.function, Vec::new());
    for (defer, position) in pending_in(&call.function.defers[&old.place.point].all, old) {
        if !old.locals[position].is_parked && call.record.new_positions[position].is_none() {
            let text = abridged(&old.place.outline.statements[defer.statement].text);
            let fate =
                if defer.counterpart.is_some() { "has moved to a block that they are not in" } else { "was removed" };
            hints.push(format!("waiting calls of `{function}` will not run `{text}`, which {fate}"));
        }
    }
    let is_skipped =
        |defer: &DeferAbove| defer.is_new && matches!(call.record.fields.get(defer.flag), Value::Bool(false));
    if call.destination.defers.iter().any(is_skipped) {
        hints
            .push(format!("waiting calls of `{function}` will not run a new `defer`, as the work before it never ran"));
    }
    hints
}
