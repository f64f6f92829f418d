//! Takes closures to the new program. Each is changed in place, so it keeps its identity wherever it is held.
//!
//! A closure that has no counterpart, or cannot be given its variables, is *parked*: it keeps its origin and all its
//! variables, and fits no place. So its holders park it as they do any value, and each later reload tries it again.

mod captures;
mod targets;

use std::collections::BTreeSet;
use std::sync::Arc;

use bpvm_bytecode::{ClosureOrigin, LocalName};
use bpvm_object::{ClosureShape, Fault, FunctionValue, ParkedWithClosure, Selector, StructValue, TypeId, Value};
use captures::{Shared, Variables};
use hashbrown::{HashMap, HashSet};
pub(crate) use targets::{ClosureTargets, Origins};

use super::Converter;
use crate::plan::declared_name;
use crate::report::Effect;
use crate::stack::recurse;

/// A closure in the terms of no program.
pub(crate) struct OldClosure<'h> {
    pub origin: Arc<ClosureOrigin>,
    /// Those that it uses, with `self`, and those that it has parked.
    pub variables: Variables<'h>,
    pub is_parked: bool,
    pub is_constant: bool,
}

#[derive(Default)]
pub(crate) struct Closures<'a, 'h> {
    /// There are none if the edit leaves every closure as it is.
    targets: Option<&'a ClosureTargets>,
    /// By word: the closures of a save that have yet to be converted. They have nothing in them.
    saved: HashMap<u64, OldClosure<'h>>,
    /// By word: whether a closure goes on. One that is being converted does not, so nothing can come to rely on it.
    goes_on: HashMap<u64, bool>,
    /// Whether every old closure has been converted.
    is_complete: bool,
    changes: Vec<Change<'h>>,
    shared: Shared<'h>,
    /// By word: the closures whose `self` is a parked component.
    suspended: HashSet<u64>,
    /// By word: the function of each closure that goes on as a constant one.
    constants: HashMap<u64, Selector>,
    /// By word: the constant closures that are parked, and are not in the report yet. The old program's defaults hold such
    /// closures too, so one is reported only when a live value turns out to hold it.
    unreported: HashMap<u64, (Arc<ClosureOrigin>, Option<String>)>,
    pub hints: BTreeSet<String>,
}

/// What a closure is going to be.
struct Change<'h> {
    closure: FunctionValue<'h>,
    shape: ClosureShape,
    captures: StructValue<'h>,
    parked: Variables<'h>,
    origin: Option<Arc<ClosureOrigin>>,
}

impl<'h> OldClosure<'h> {
    pub fn read(closure: FunctionValue<'h>, origin: Arc<ClosureOrigin>) -> Self {
        let ParkedWithClosure { mut variables, origin: parked_origin } = closure.parked();
        let captures = closure.captures().expect("it is a closure");
        for (field, value) in captures.structure().own_properties().iter().zip(captures.fields()) {
            let is_cell = origin.closure().captures.iter().any(|it| it.is_cell && it.name == *field.name());
            let name = LocalName::new(field.name().clone(), None).with_cell(is_cell);
            // What is parked under a capture's own name is the value that it stands in for.
            if !closure.has_parked() || variables.iter().all(|(other, _)| *other != name) {
                variables.push((name, value));
            }
        }
        Self { origin, variables, is_parked: parked_origin.is_some(), is_constant: closure.is_constant_closure() }
    }
}

impl<'a, 'h> Converter<'a, 'h> {
    /// Decides what becomes of every closure in the heap.
    pub fn convert_closures(&mut self, targets: &'a ClosureTargets) -> Result<(), Fault> {
        self.closures.targets = Some(targets);
        self.convert_innermost_first(self.migration.closures().collect())
    }

    /// The same, for those of a save.
    pub fn convert_saved_closures(
        &mut self,
        targets: &'a ClosureTargets,
        saved: Vec<(FunctionValue<'h>, OldClosure<'h>)>,
    ) -> Result<(), Fault> {
        let closures = saved.iter().map(|&(closure, _)| closure).collect();
        self.closures.targets = Some(targets);
        self.closures.saved = saved.into_iter().map(|(closure, old)| (closure.word(), old)).collect();
        self.convert_innermost_first(closures)
    }

    /// Has the commit change the closures. It comes after the tasks, which may have replaced a cell that is parked here.
    pub fn update_closures(&mut self) -> Result<(), Fault> {
        for Change { closure, shape, captures, parked, origin } in std::mem::take(&mut self.closures.changes) {
            let mut variables = Vec::new();
            for (name, value) in parked {
                let value = if name.is_cell { self.refreshed_cell(&value)? } else { self.refreshed(&value)? };
                variables.push((name, value));
            }
            self.migration.update_closure(closure, shape, &captures, ParkedWithClosure { variables, origin })?;
        }
        Ok(())
    }

    /// Whether the new program has a function for a closure, and the closure all that this needs.
    pub(super) fn closure_goes_on(&mut self, closure: FunctionValue<'h>) -> Result<bool, Fault> {
        let Some(targets) = self.closures.targets else {
            return Ok(!closure.has_parked() || closure.parked().origin.is_none());
        };
        if let Some(&known) = self.closures.goes_on.get(&closure.word()) {
            return Ok(known);
        }
        // One that was not among the old closures has been built for a default of the new program.
        if self.closures.is_complete && closure.is_constant_closure() {
            return Ok(true);
        }
        self.closures.goes_on.insert(closure.word(), false);
        let saved = self.closures.saved.remove(&closure.word());
        let Some(old) = saved.or_else(|| Some(OldClosure::read(closure, targets.origins.of(closure)?))) else {
            return Ok(false);
        };
        // It may be reached in the middle of another conversion, which is not to count what happens here.
        let outer = (std::mem::take(&mut self.effects), self.lost_variants, self.is_inside_kept_original);
        self.is_inside_kept_original = false;
        let goes_on = recurse(|| self.convert_closure(closure, old, targets))?;
        (self.effects, self.lost_variants, self.is_inside_kept_original) = outer;
        self.closures.goes_on.insert(closure.word(), goes_on);
        Ok(goes_on)
    }

    /// Reports a constant closure that does not go on, now that a live value has had to park it.
    pub(super) fn note_parked_closure(&mut self, closure: FunctionValue<'h>) {
        if !self.is_inside_default
            && let Some((origin, problem)) = self.closures.unreported.remove(&closure.word())
        {
            self.report_parked(&origin, problem);
        }
    }

    /// Whether a default has a closure in it that does not go on.
    pub(super) fn holds_lost_constant(&self, default: &Value<'h>) -> bool {
        if let Value::Function(function) = default {
            return self.closures.goes_on.get(&function.word()) == Some(&false);
        }
        default.children().any(|child| recurse(|| self.holds_lost_constant(&child.value)))
    }

    /// Whether an old closure becomes the one that a constant of the new program has.
    pub(super) fn closure_matches(&self, old: FunctionValue<'h>, new: FunctionValue<'h>) -> bool {
        match self.closures.targets {
            Some(_) => self.closures.constants.get(&old.word()) == Some(&new.selector()),
            None => old == new,
        }
    }

    /// Whether a handler belongs to a parked component, and so must not run.
    pub(super) fn is_suspended(&self, handler: FunctionValue<'h>) -> bool {
        match self.closures.targets {
            Some(_) if handler.is_closure() => self.closures.suspended.contains(&handler.word()),
            _ => handler.receiver().is_some_and(|own| self.is_parked_component(own)),
        }
    }

    /// Closures may hold each other in a chain of any length, which this keeps off the stack.
    fn convert_innermost_first(&mut self, closures: Vec<FunctionValue<'h>>) -> Result<(), Fault> {
        // Each with whether the closures that it holds have been added.
        let mut waiting: Vec<_> = closures.into_iter().rev().map(|closure| (closure, false)).collect();
        let mut seen = HashSet::new();
        while let Some((closure, is_looked_into)) = waiting.pop() {
            if is_looked_into {
                self.closure_goes_on(closure)?;
            } else if !Value::Function(closure).is_none() && seen.insert(closure.word()) {
                waiting.push((closure, true));
                let held: Vec<Value<'h>> = match self.closures.saved.get(&closure.word()) {
                    Some(old) => old.variables.iter().map(|(_, value)| value.clone()).collect(),
                    None => {
                        let parked = closure.parked().variables.into_iter().map(|(_, value)| value);
                        Value::Function(closure).children().map(|child| child.value).chain(parked).collect()
                    }
                };
                for value in held {
                    if let Value::Function(inner) = value
                        && inner.is_closure()
                    {
                        waiting.push((inner, false));
                    }
                }
            }
        }
        self.closures.is_complete = true;
        Ok(())
    }

    fn convert_closure(
        &mut self,
        closure: FunctionValue<'h>,
        old: OldClosure<'h>,
        targets: &ClosureTargets,
    ) -> Result<bool, Fault> {
        let (targets, mut problem) = (targets.of(&old.origin), None);
        let own = old.variables.iter().find(|(name, _)| name.is_self());
        if matches!(own, Some(&(_, Value::Object(own))) if self.is_parked_component(own)) {
            self.closures.suspended.insert(closure.word());
        }
        for target in &targets.candidates {
            self.effects.clear();
            let (captures, parked) = match captures::build(self, &old.variables, target)? {
                Ok(built) => built,
                Err(why) => {
                    problem.get_or_insert(why);
                    continue;
                }
            };
            self.effects.extend(old.is_parked.then_some(Effect::ClosureRestored));
            if !self.effects.is_empty() {
                let subject = self.tally.subject(self.plan.maker_name(&targets.origin.function));
                self.tally.add_all(subject, self.effects.drain(..));
            }
            let is_same = closure.shape() == Some(target.shape)
                && closure.captures().is_some_and(|old| old.words() == captures.words())
                && !closure.has_parked()
                && parked.is_empty();
            if target.shape.is_constant {
                self.closures.constants.insert(closure.word(), target.shape.selector);
            }
            if !is_same {
                self.migration.retype_closure(closure, target.shape.ty);
                self.closures.changes.push(Change { closure, shape: target.shape, captures, parked, origin: None });
            }
            return Ok(true);
        }
        if old.is_constant {
            self.closures.unreported.insert(closure.word(), (targets.origin.clone(), problem));
        } else if !old.is_parked {
            self.report_parked(&targets.origin, problem);
        }
        let (ty, selector) = (closure.ty(), closure.selector());
        let shape = ClosureShape { ty, selector, record: TypeId::EMPTY_RECORD, uses_object: false, is_constant: false };
        let (captures, origin) = (self.typing.new_struct(shape.record, [])?, Some(targets.origin.clone()));
        self.closures.changes.push(Change { closure, shape, captures, parked: old.variables, origin });
        Ok(false)
    }

    fn report_parked(&mut self, origin: &ClosureOrigin, problem: Option<String>) {
        let maker = declared_name(&self.plan.maker_name(&origin.function));
        let subject = self.tally.subject(&maker);
        self.tally.add(subject, Effect::ClosureParked, 1);
        let text = bpvm_bytecode::disasm::abridged(&origin.closure().text);
        let problem = problem.unwrap_or_else(|| match self.plan.may_be_renamed(&origin.function) {
            Some(name) => format!("has lost its function, which needs `@was(\"{name}\")` if it was renamed"),
            None => "has no match".into(),
        });
        self.closures.hints.insert(format!(
            "`{text}` in `{maker}` {problem}; a parked closure returns once a reload makes it fit again"
        ));
    }
}
