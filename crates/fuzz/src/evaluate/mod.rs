//! What a program means, worked out from its typed tree in the plainest way: tagged values, lookups by name, no
//! registers and no collector. It shares the checker and the scalar operators with the VM, and nothing else.
//!
//! It gives up on a program that runs long or grows large, so the generator need not prove that its programs end.

mod classes;
mod collections;
mod expressions;
mod library;
mod loops;
mod objects;
mod places;
mod statements;
mod tasks;
mod value;
mod world;

use std::collections::HashMap;

use bpvm_bytecode::{Name, Span};
use bpvm_compiler::model::{Definition, FunctionId, Model, Variable, VariableKind};
use bpvm_compiler::tree::{Arena, Body};
use bpvm_compiler::whole::WholeProgram;
use statements::Work;
use tasks::{Task, Wait};
use value::{Array, Map, Object, Value};
use world::World;

/// The work, counted in expressions and the values that they make, after which it gives up.
const STEPS: usize = 60_000;
/// How deep calls and values may nest. It is below each of the VM's limits.
const DEPTH: usize = 40;

pub struct Evaluator<'a> {
    /// What has been printed.
    pub output: String,
    program: &'a WholeProgram<'a>,
    model: &'a Model,
    /// With the constants, by their names in bytecode.
    globals: HashMap<Name, Value>,
    /// The constants that bodies declare.
    local_constants: Vec<&'a Variable>,
    arrays: Vec<Array>,
    maps: Vec<Map>,
    objects: Vec<Object>,
    frames: Vec<Frame<'a>>,
    tasks: Vec<Task<'a>>,
    /// The frames that a wait has left so far, innermost first.
    unwound: Vec<Frame<'a>>,
    world: World,
    /// The errors that the host has yet to be given.
    failures: Vec<Failure>,
    steps: usize,
}

/// Why evaluation ended early.
pub enum Stop {
    Failed(Failure),
    /// It goes no further than the `async` or the resumption that it began in.
    Waits(Wait),
    GaveUp,
}

/// A runtime error.
pub struct Failure {
    /// Words that the VM's message has to contain.
    pub phrase: String,
    /// The script functions that were running and where, innermost first.
    pub trace: Vec<(String, Span)>,
    /// The later errors of a script's `step`.
    pub others: Vec<Failure>,
}

pub type Outcome<T = ()> = Result<T, Stop>;

#[derive(Clone)]
struct Frame<'a> {
    name: String,
    is_method: bool,
    locals: Vec<Value>,
    /// What is left to do, innermost last.
    work: Vec<Work<'a>>,
    /// What a failure would point at.
    at: Span,
    /// The result of its last `await`.
    awaited: Value,
}

impl<'a> Evaluator<'a> {
    pub fn new(program: &'a WholeProgram<'a>, arena: &'a Arena) -> Self {
        let (output, globals, arrays, maps, objects, frames, tasks, unwound, world, steps) = Default::default();
        Self {
            output,
            program,
            model: &program.model,
            local_constants: arena.constants().collect(),
            globals,
            arrays,
            maps,
            objects,
            frames,
            tasks,
            unwound,
            world,
            failures: Vec::new(),
            steps,
        }
    }

    pub fn initialize_globals(&mut self) -> Outcome {
        let model = self.model;
        for variable in model.variables.iter().chain(self.local_constants.clone()) {
            let (ty, start) = (model.types.lower(variable.ty), model.start_value(variable.ty));
            let value = match variable.kind {
                VariableKind::Global { .. } => self.build(ty, &start.expect("the type is sound"), false),
                VariableKind::Const { .. } => self.build(ty, variable.value.as_ref().expect("it has a value"), true),
                _ => continue,
            };
            self.globals.insert(variable.head.symbol().name.clone(), value);
        }
        for &id in &model.globals {
            let value = match self.program.bodies.get(&Definition::Variable(id)) {
                Some(&body) => self.run(Frame::new(model[id].head.name.to_string(), false, body, Vec::new()))?.0,
                None => self.default_of(id),
            };
            self.globals.insert(model[id].head.symbol().name.clone(), value);
        }
        Ok(())
    }

    /// Calls a top-level function that takes nothing.
    pub fn call_by_name(&mut self, name: &str) -> Outcome {
        let Some(Definition::Function(function)) = self.model.top_level(name) else { return Err(Stop::GaveUp) };
        self.call(function, Vec::new()).map(drop)
    }

    /// Every error of something that the host has asked for, which ended as `outcome` says.
    pub fn take_failures(&mut self, outcome: Outcome) -> Vec<Failure> {
        self.contain(outcome);
        std::mem::take(&mut self.failures)
    }

    /// Keeps an error for the host. There is no need to keep giving up, since that fails every later step too.
    fn contain(&mut self, outcome: Outcome) {
        if let Err(Stop::Failed(mut failure)) = outcome {
            let others = std::mem::take(&mut failure.others);
            self.failures.extend(std::iter::once(failure).chain(others));
        }
    }

    /// Whether it has given up, even if an earlier error was all that it reported.
    pub fn is_spent(&self) -> bool {
        self.steps > STEPS
    }

    /// Runs this very function. A method's receiver is its first argument.
    fn call(&mut self, function: FunctionId, arguments: Vec<Value>) -> Outcome<Value> {
        match self.program.bodies.get(&Definition::Function(function)) {
            Some(_) => Ok(self.run(self.frame_for(function, arguments))?.0),
            None => self.call_native(function, &arguments),
        }
    }

    fn frame_for(&self, function: FunctionId, arguments: Vec<Value>) -> Frame<'a> {
        let (body, function) = (self.program.bodies[&Definition::Function(function)], &self.model[function]);
        let owner = function.owner.map(|owner| format!("{}.", self.model.head(owner).name));
        let name = owner.unwrap_or_default() + &function.head.name;
        Frame::new(name, function.receiver.is_some(), body, arguments)
    }

    /// Gives the result, and the frame as the call left it.
    fn run(&mut self, frame: Frame<'a>) -> Outcome<(Value, Frame<'a>)> {
        self.descend(self.frames.len())?;
        self.frames.push(frame);
        let result = self.work();
        let frame = self.frames.pop().expect("it was pushed");
        if let Err(Stop::Waits(_)) = result {
            self.unwound.push(frame.clone());
        }
        Ok((result?, frame))
    }

    fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("a function is running")
    }

    /// Notes the place of whatever is about to be tried.
    fn at(&mut self, span: Span) -> &mut Self {
        self.frame().at = span;
        self
    }

    fn fail<T>(&self, phrase: impl ToString) -> Outcome<T> {
        let trace = self.frames.iter().rev().map(|frame| (frame.name.clone(), frame.at)).collect();
        Err(Stop::Failed(Failure { phrase: phrase.to_string(), trace, others: Vec::new() }))
    }

    fn spend(&mut self, steps: usize) -> Outcome {
        self.steps = self.steps.saturating_add(steps);
        if self.is_spent() { Err(Stop::GaveUp) } else { Ok(()) }
    }

    /// Pays for going one level into a value.
    fn descend(&mut self, depth: usize) -> Outcome<usize> {
        self.spend(if depth < DEPTH { 1 } else { STEPS })?;
        Ok(depth + 1)
    }
}

impl<'a> Frame<'a> {
    fn new(name: String, is_method: bool, body: Body<'a>, mut locals: Vec<Value>) -> Self {
        locals.resize(body.locals.len(), Value::None);
        Self { name, is_method, locals, work: vec![Work::Block(body.block)], at: body.end, awaited: Value::None }
    }
}
