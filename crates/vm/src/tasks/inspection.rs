//! Shows a debugger which waiting call belongs to which task, and lets it change a waiting call's locals.

use bpvm_bytecode::Reg;
use bpvm_bytecode::disasm::SHOWN_CHARACTERS;
use bpvm_object::{FunctionId, Heap, Root, StructValue, Value};

use super::{Awaiting, SuspendedCall, Tasks};
use crate::op::Address;
use crate::{Error, Machine};

/// A waiting call. Its number is good until a script next runs or the program changes.
#[derive(Clone, Copy)]
pub struct SuspendedAt {
    pub call: u32,
    pub function: FunctionId,
    pub point: usize,
}

impl Tasks {
    pub(crate) fn last_resumed(&self) -> u32 {
        self.resumed
    }

    /// The call that has just begun to wait, if one has.
    pub(crate) fn last_suspended(&self) -> Option<u32> {
        self.unwinding.map(|unwinding| unwinding.outermost)
    }

    /// It looks through all tasks.
    fn owner_of(&self, call: u32) -> Option<u32> {
        let mut tasks = self.tasks.iter();
        tasks.find(|(_, task)| self.chain_from(task.innermost).any(|own| own == call)).map(|(position, _)| position)
    }
}

impl Machine {
    /// The handle of the task that has a waiting call, and how many calls of that task await the call. Unlike the call's
    /// number, those last through reloads.
    pub fn place_in_task(&self, call: u32) -> Option<(Root, usize)> {
        let tasks = &self.world.tasks;
        let handle = self.heap.root(&Value::Object(tasks.handle(&self.heap, tasks.owner_of(call)?))).ok()?;
        Some((handle, tasks.chain_from(Some(call)).count() - 1))
    }

    /// The calls of a task, outermost first, or nothing if it has ended or been cancelled.
    pub fn calls_of_task(&self, handle: &Root) -> Option<Vec<u32>> {
        let (tasks, Value::Object(handle)) = (&self.world.tasks, self.heap.get(handle)) else { return None };
        let mut calls = Vec::from_iter(tasks.chain_from(tasks.tasks[tasks.find(&self.heap, handle)?].innermost));
        calls.reverse();
        Some(calls)
    }

    /// The calls that await a call, innermost first, each with its [place](Self::place_in_task). For one in an arm, they go on
    /// with those that wait in the race.
    pub fn calls_awaiting(&self, call: u32) -> Vec<(SuspendedAt, Root, usize)> {
        let (tasks, mut awaiting) = (&self.world.tasks, Vec::new());
        let Some(own) = tasks.owner_of(call) else { return awaiting };
        for task in [own].into_iter().chain(tasks.racers_above(own)) {
            let first = if task == own { tasks.calls[call].caller } else { tasks.tasks[task].innermost };
            let calls = Vec::from_iter(tasks.chain_from(first).filter_map(|call| self.suspended_at(call)));
            let Ok(handle) = self.heap.root(&Value::Object(tasks.handle(&self.heap, task))) else { break };
            awaiting
                .extend(calls.into_iter().rev().enumerate().rev().map(|(depth, call)| (call, handle.clone(), depth)));
        }
        awaiting
    }

    pub fn suspended_at(&self, call: u32) -> Option<SuspendedAt> {
        let &SuspendedCall { function, point, .. } = self.world.tasks.calls.get(call)?;
        Some(SuspendedAt { call, function, point: point as usize })
    }

    /// What a waiting call keeps for a register.
    pub fn waiting_local(&self, call: u32, local: Reg) -> Option<Value<'_>> {
        self.find_waiting_local(call, local).map(|(record, position)| record.get(position))
    }

    /// The call must not be running.
    pub fn set_waiting_local(&mut self, call: u32, local: Reg, value: &Root) -> Result<(), Error> {
        let missing = || Error::script("the call has no such local");
        let function = self.suspended_at(call).ok_or_else(missing)?.function;
        if let Some(reason) = self.reason_to_keep_local(function, local) {
            return Err(Error::script(reason));
        }
        if self.running_calls().any(|running| running.resumed == Some(call)) {
            return Err(Error::script("the call is running"));
        }
        let (mut record, position) = self.find_waiting_local(call, local).ok_or_else(missing)?;
        record.set(position, &self.heap.get(value))?;
        self.world.tasks.records(&self.heap).set(call.into(), &Value::Struct(record))?;
        *self.world.tasks.known_record(call) = Address::NULL;
        Ok(())
    }

    fn find_waiting_local(&self, call: u32, local: Reg) -> Option<(StructValue<'_>, usize)> {
        let SuspendedAt { function, point, .. } = self.suspended_at(call)?;
        let kept = self.heap.schema().function(function).code.as_ref()?.awaits.kept(point);
        let Value::Struct(record) = self.world.tasks.records(&self.heap).get(call as usize)? else { return None };
        Some((record, kept.iter().position(|(_, own)| own.register == local)?))
    }
}

impl Awaiting {
    /// What a task waits for, as the end of a sentence. `now` is the world's time.
    pub fn describe(&self, heap: &Heap, now: f64) -> String {
        let quote = |root: &Root| heap.get(root).quote_start(heap.typing(), SHOWN_CHARACTERS);
        match self {
            Self::Until(time) => format!("{:?} s more", (((time - now) * 1e6).round() / 1e6).max(0.0).abs()),
            Self::Event(object, event) => format!("{}.{event}", quote(object)),
            Self::Task(other) => quote(other),
            Self::Emitted(event, _) => format!("the next frame, as `{event}` was emitted"),
            Self::Race => "the first of its arms".into(),
            Self::Nothing => "nothing, as its object was destroyed".into(),
        }
    }
}
