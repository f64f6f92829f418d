//! The threads and stack frames of one stop. What is running is the first thread, and each waiting task is another.

use std::ops::Range;
use std::sync::Arc;

use bpvm_bytecode::{Function, LocalScope, Name, Reg, Span, Type, disasm};
use bpvm_object::{Root, Value};
use bpvm_vm::{self as vm, CallId, Machine, RunningCall, SuspendedAt, WaitingTask};
use dapts::{StackFrame, StackFramePresentationHint, Thread};
use hashbrown::HashMap;

use crate::Result;
use crate::sources::{Described, Sources};

pub(crate) const MAIN_THREAD: u64 = 1;
/// The thread that stands for the tasks which are not listed.
const OTHER_TASKS: u64 = 2;
/// An editor asks for the threads at every stop, and a game can have any number of tasks.
const LISTED_TASKS: usize = 1000;

pub(crate) struct Calls {
    /// A frame's id is its position, plus one.
    frames: Vec<Frame>,
    /// The positions of each thread's frames, once the client has asked for them.
    by_thread: HashMap<u64, Range<usize>>,
    /// The tasks that are listed, by their thread, and how many others there are.
    tasks: Option<(Vec<(u64, WaitingTask)>, usize)>,
}

struct Frame {
    name: String,
    span: Option<Span>,
    call: Option<Call>,
}

/// A call whose locals can be looked at.
#[derive(Clone)]
pub(crate) enum Call {
    /// `instr` is the instruction of bytecode that it has got to.
    Live { function: Arc<Function>, instr: u32, locals: Locals },
    /// It has no place in the program. Its locals are parked with the handle of its task, under its depth there.
    Stalled(Root, u32),
}

/// Where the locals of a call are.
#[derive(Clone)]
pub(crate) enum Locals {
    Running(CallId),
    Waiting(Waiting),
}

/// A waiting call. What the user evaluates may end it, and another may then get its number, so it is found anew each time.
#[derive(Clone)]
pub(crate) struct Waiting {
    task: Root,
    depth: usize,
    at: SuspendedAt,
}

#[derive(Clone)]
pub(crate) struct Local {
    pub name: Name,
    /// That of the variable, even if it is in a cell.
    pub ty: Type,
    pub register: Reg,
    pub is_cell: bool,
    pub is_shadowed: bool,
    pub home: Locals,
}

pub(crate) fn main_thread() -> Thread {
    Thread { id: MAIN_THREAD, name: "Game".into() }
}

impl Calls {
    /// `statement` is what the innermost call is about to run, if it is at the start of a statement.
    pub fn new(machine: &Machine, statement: Option<Span>) -> Self {
        let mut frames = Vec::new();
        for running in machine.running_calls() {
            frames.extend(Frame::running(machine, running));
            let awaiting = running.resumed.map(|call| machine.calls_awaiting(call)).unwrap_or_default();
            frames.extend(
                awaiting
                    .into_iter()
                    .filter_map(|(at, task, depth)| Frame::waiting(machine, Waiting { task, depth, at })),
            );
        }
        match frames.first_mut() {
            Some(innermost) => innermost.span = statement.or(innermost.span),
            None => frames.push(Frame { name: "(between frames)".into(), span: None, call: None }),
        }
        Self { by_thread: HashMap::from([(MAIN_THREAD, 0..frames.len())]), frames, tasks: None }
    }

    /// For when a script has run, which may have started, resumed or ended any task.
    pub fn forget_tasks(&mut self) {
        self.tasks = None;
        self.by_thread.retain(|&thread, _| thread == MAIN_THREAD);
    }

    pub fn threads(&mut self, machine: &Machine) -> Vec<Thread> {
        let (tasks, others) = self.tasks(machine);
        let mut threads = vec![main_thread()];
        threads.extend(tasks.iter().map(|(id, task)| Thread { id: *id, name: name_of(machine, task) }));
        threads.extend(
            (*others > 0).then(|| Thread { id: OTHER_TASKS, name: format!("({others} newer waits are not listed)") }),
        );
        threads
    }

    pub fn task(&mut self, machine: &Machine, thread: u64) -> Result<&WaitingTask> {
        let found = self.tasks(machine).0.iter().find(|(id, _)| *id == thread);
        found.map(|(_, task)| task).ok_or_else(|| format!("there is no thread {thread}"))
    }

    /// The positions of a thread's frames, innermost first.
    pub fn frames_of(&mut self, machine: &Machine, thread: u64) -> Result<Range<usize>> {
        if thread == OTHER_TASKS {
            return Ok(0..0);
        }
        if !self.by_thread.contains_key(&thread) {
            let frames = frames_of_task(machine, self.task(machine, thread)?);
            self.by_thread.insert(thread, self.frames.len()..self.frames.len() + frames.len());
            self.frames.extend(frames);
        }
        Ok(self.by_thread[&thread].clone())
    }

    pub fn describe(&self, positions: Range<usize>, sources: &Sources) -> Vec<StackFrame> {
        let frames = &self.frames[positions.clone()];
        let places = sources.describe_as_saved(frames.iter().map(|frame| frame.span));
        let describe = |((frame, place), position): ((&Frame, Option<Described>), usize)| StackFrame {
            id: position as u64 + 1,
            name: frame.name.clone(),
            line: place.as_ref().map_or(0, |place| place.line),
            column: place.as_ref().map_or(0, |place| place.column),
            presentation_hint: place.is_none().then_some(StackFramePresentationHint::Subtle),
            source: place.map(|place| place.source),
            end_line: None,
            end_column: None,
            can_restart: None,
            instruction_pointer_reference: None,
            module_id: None,
        };
        frames.iter().zip(places).zip(positions).map(describe).collect()
    }

    pub fn of_frame(&self, id: u64) -> Result<Option<Call>> {
        let frame = id.checked_sub(1).and_then(|position| self.frames.get(position as usize));
        frame.map(|frame| frame.call.clone()).ok_or_else(|| format!("there is no stack frame {id}"))
    }

    fn tasks(&mut self, machine: &Machine) -> &(Vec<(u64, WaitingTask)>, usize) {
        self.tasks.get_or_insert_with(|| {
            let ids = machine.task_ids().unwrap_or_default();
            let tasks = ids.iter().take(LISTED_TASKS).map(|&id| machine.describe_task(id));
            // An object's number lasts, so the client can keep a task open from one stop to the next.
            let thread =
                |task: &WaitingTask| OTHER_TASKS + 1 + machine.heap().object_in(&task.handle).serial() % (1 << 30);
            (tasks.map(|task| (thread(&task), task)).collect(), ids.len().saturating_sub(LISTED_TASKS))
        })
    }
}

impl Frame {
    /// There is none for a native or a function of the prelude.
    fn running(machine: &Machine, running: RunningCall) -> Option<Self> {
        let (function, span) = (machine.heap().schema().function(running.function).clone(), Some(running.span?));
        let name = function.qualified_name();
        Some(Self {
            name,
            span,
            call: Some(Call::Live { function, instr: running.instr, locals: Locals::Running(running.id) }),
        })
    }

    fn waiting(machine: &Machine, call: Waiting) -> Option<Self> {
        let (function, point) = (machine.heap().schema().function(call.at.function).clone(), call.at.point);
        let awaits = &function.code.as_ref().filter(|_| !function.is_prelude())?.awaits;
        let instr = awaits.boundary(point).map_or_else(|| awaits.points[point].instr, |boundary| boundary.instr);
        let (name, span) = (function.qualified_name(), function.point_span(point));
        Some(Self { name, span, call: Some(Call::Live { function, instr, locals: Locals::Waiting(call) }) })
    }
}

impl Call {
    pub fn innermost(machine: &Machine) -> Option<Self> {
        machine.running_calls().find_map(|running| Frame::running(machine, running))?.call
    }

    /// Those that are in scope, outermost first.
    pub fn locals(&self) -> Vec<Local> {
        let Self::Live { function, instr, locals } = self else { return Vec::new() };
        let Some(code) = &function.code else { return Vec::new() };
        let local = |&LocalScope { register, is_cell, .. }: &LocalScope| {
            let declared = &code.registers[register.0 as usize];
            let ty = if is_cell { declared.ty.parts()[0] } else { &declared.ty };
            let name = declared.name.clone().unwrap_or_default();
            Local { name, ty: ty.clone(), register, is_cell, is_shadowed: false, home: locals.clone() }
        };
        let (mut all, mut seen) = (Vec::from_iter(code.debug.locals_at(*instr).map(local)), hashbrown::HashSet::new());
        for local in all.iter_mut().rev() {
            local.is_shadowed = !seen.insert(local.name.clone());
        }
        all
    }
}

impl Waiting {
    pub fn number(&self, machine: &Machine) -> Result<u32> {
        let now = machine.calls_of_task(&self.task).and_then(|calls| machine.suspended_at(*calls.get(self.depth)?));
        let same = now.filter(|now| (now.function, now.point) == (self.at.function, self.at.point));
        same.map(|now| now.call).ok_or_else(|| "the call no longer waits there".into())
    }
}

impl Local {
    /// What its register holds, which may be its cell.
    pub fn held<'m>(&self, machine: &'m Machine) -> Result<Value<'m>> {
        let held = match &self.home {
            Locals::Running(call) => machine.local(*call, self.register),
            Locals::Waiting(call) => machine.waiting_local(call.number(machine)?, self.register),
        };
        held.ok_or_else(|| format!("the call no longer has `{}`", self.name))
    }
}

fn name_of(machine: &Machine, task: &WaitingTask) -> String {
    let (heap, schema) = (machine.heap(), machine.heap().schema());
    let handle = crate::variables::summary(heap, &heap.get(&task.handle));
    match &task.calls {
        vm::Calls::Live(calls) => {
            let function =
                calls.first().map(|call| schema.function(call.function).qualified_name()).unwrap_or_default();
            format!("{function}: waits for {} ({handle})", task.awaiting.describe(heap, machine.world.time))
        }
        vm::Calls::Stalled(stall) => format!("{handle} is stalled: {}", stall.reason),
    }
}

fn frames_of_task(machine: &Machine, task: &WaitingTask) -> Vec<Frame> {
    let mut frames: Vec<Frame> = match &task.calls {
        vm::Calls::Live(calls) => {
            let frame = |(depth, call): (usize, &vm::WaitingCall)| {
                let at = machine.suspended_at(call.record as u32)?;
                Frame::waiting(machine, Waiting { task: task.handle.clone(), depth, at })
            };
            calls.iter().enumerate().filter_map(frame).collect()
        }
        vm::Calls::Stalled(stall) => {
            let frame = |(place, depth): (&vm::AwaitSite, u32)| Frame {
                name: format!("{}: {}", place.function, disasm::abridged(&place.outline.awaits[place.point].text)),
                span: None,
                call: Some(Call::Stalled(task.handle.clone(), depth)),
            };
            stall.places.iter().zip(0..).map(frame).collect()
        }
    };
    frames.reverse();
    frames
}
