//! What a program means, worked out from its typed tree in the plainest way: tagged values, lookups by name, no
//! registers and no collector. It shares the checker, the text of the prelude and the scalar operators with the VM, and
//! nothing else. A generic body has one tree, whose type parameters are filled in as it runs.
//!
//! It gives up on a program that runs long or grows large, so the generator need not prove that its programs end.

mod calls;
mod cancelling;
mod classes;
mod collections;
mod constants;
mod defers;
mod expressions;
mod features;
mod frames;
mod library;
mod loops;
mod matches;
mod objects;
mod places;
mod races;
mod statements;
mod tasks;
mod value;
mod world;

use std::collections::{BTreeSet, HashMap};

use bpvm_bytecode::{Name, Span, Symbol};
use bpvm_compiler::model::{Bindings, Definition, Model, VariableKind};
use bpvm_compiler::tree::Arena;
use bpvm_compiler::types::{Ty, TyList};
use bpvm_compiler::whole::WholeProgram;
use calls::{Closure, Function};
use frames::Frame;
use statements::Exit;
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
    /// What it has run, in the words of a tally.
    pub features: BTreeSet<&'static str>,
    program: &'a WholeProgram<'a>,
    model: &'a Model,
    arena: &'a Arena,
    /// With the constants, by their names in bytecode.
    globals: HashMap<Name, Value>,
    named_types: HashMap<Symbol, Ty>,
    arrays: Vec<Array>,
    maps: Vec<Map>,
    objects: Vec<Object>,
    closures: Vec<Closure<'a>>,
    /// The functions that constants have named so far. A constant closure is made only once, so that it equals itself.
    constant_functions: HashMap<Symbol, Function>,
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
    /// It goes no further than the loop or the call that it is in.
    Leaves(Exit),
    GaveUp,
}

/// A runtime error.
pub struct Failure {
    /// Words that the VM's message has to contain.
    pub phrase: String,
    /// The script functions that were running and where, innermost first.
    pub trace: Vec<(String, Span)>,
    /// Whether the trace goes on with calls that are left open. That is so under a `defer` whose own call is over, since the
    /// language does not say how many of the calls round that one have gone too.
    pub is_trace_partial: bool,
    /// The errors of the `defer`s that it made run, and the later errors of a script's `step`.
    pub others: Vec<Failure>,
}

impl Failure {
    fn attach(&mut self, mut later: Self) {
        let others = std::mem::take(&mut later.others);
        self.others.extend(std::iter::once(later).chain(others));
    }
}

pub type Outcome<T = ()> = Result<T, Stop>;

impl<'a> Evaluator<'a> {
    pub fn new(program: &'a WholeProgram<'a>, arena: &'a Arena) -> Self {
        let (output, globals, arrays, maps, objects, frames, tasks, unwound, world, steps) = Default::default();
        Self {
            output,
            features: BTreeSet::new(),
            program,
            model: &program.model,
            arena,
            named_types: constants::named_types(&program.model),
            globals,
            arrays,
            maps,
            objects,
            closures: Vec::new(),
            constant_functions: HashMap::new(),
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
        for variable in model.variables.iter().chain(self.arena.constants()) {
            let value = match variable.kind {
                VariableKind::Global { .. } => self.start_value(variable.ty),
                VariableKind::Const { .. } => {
                    self.build(variable.ty, variable.value.as_ref().expect("it has a value"), true)
                }
                _ => continue,
            };
            self.globals.insert(variable.head.symbol().name.clone(), value);
        }
        for &id in &model.globals {
            let value = match self.program.bodies.get(&Definition::Variable(id)) {
                Some(&body) => self.run(Frame::new(&model[id].head.symbol().name, body, Vec::new()))?.0,
                None => self.default_of(id, &Bindings::default()),
            };
            self.globals.insert(model[id].head.symbol().name.clone(), value);
        }
        Ok(())
    }

    /// Calls a top-level function that takes nothing.
    pub fn call_by_name(&mut self, name: &str) -> Outcome {
        let Some(Definition::Function(function)) = self.model.top_level(name) else { return Err(Stop::GaveUp) };
        self.call(Function::Declared(function, TyList::EMPTY), Vec::new()).map(drop)
    }

    /// Every error of something that the host has asked for, which ended as `outcome` says.
    pub fn take_failures(&mut self, outcome: Outcome) -> Vec<Failure> {
        self.contain(outcome);
        std::mem::take(&mut self.failures)
    }

    /// Keeps an error for the host. Giving up is kept as steps that are spent, which fails every later step too.
    fn contain(&mut self, outcome: Outcome) {
        match outcome {
            Err(Stop::Failed(mut failure)) => {
                let others = std::mem::take(&mut failure.others);
                self.failures.extend(std::iter::once(failure).chain(others));
            }
            Err(Stop::GaveUp) => self.give_up(),
            _ => {}
        }
    }

    fn give_up(&mut self) {
        self.steps = self.steps.max(STEPS + 1);
    }

    /// Whether it has given up, even if an earlier error was all that it reported.
    pub fn is_spent(&self) -> bool {
        self.steps > STEPS
    }

    fn fail<T>(&self, phrase: impl ToString) -> Outcome<T> {
        let shown =
            self.frames.iter().rev().take_while(|frame| !frame.is_over).filter(|frame| !frame.at.file.is_prelude());
        let trace = shown.map(|frame| (frame.name.to_string(), frame.at)).collect();
        let is_trace_partial = self.frames.iter().any(|frame| frame.is_over);
        Err(Stop::Failed(Failure { phrase: phrase.to_string(), trace, is_trace_partial, others: Vec::new() }))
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
