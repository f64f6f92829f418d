//! Runs one program in the evaluator and in each mode of the VM, and compares what they print and how they fail.

use std::sync::Arc;

use bpvm::internal::{self, Stress, reinstancer};
use bpvm::{Builder, Error, Jit};
use bpvm_bytecode::{Program, Sources};
use bpvm_compiler::tree::Arena;
use bpvm_compiler::{Compilation, FileCache, Report, whole};

use super::Tally;
use crate::evaluate::{Evaluator, Failure, Stop};
use crate::generate::CASES;
use crate::host::{FRAME_SECONDS, Finding, Host, OneFile, PATH};

type Configure = fn(Builder) -> Builder;

/// The VM's modes. A limit on fuel changes how code is linked, even if it is never reached.
const MODES: [(&str, Configure); 6] = [
    ("the VM", |builder| builder),
    ("the VM with fuel", |builder| builder.fuel(PLENTY)),
    ("the VM without its cache", internal::without_cache),
    ("the VM under a debugger", |builder| {
        internal::with_stress(internal::linked_for_debugging(builder), Stress::Steps)
    }),
    ("the VM that collects in full", |builder| internal::with_stress(builder, Stress::Full)),
    ("the VM that collects in steps", |builder| internal::with_stress(builder, Stress::Steps)),
];

/// The modes with machine code. Compiling is slow, so each program gets just one. Those that warm up first enter it in the middle of
/// calls, and mix it with the interpreter.
const COMPILED_MODES: [(&str, Configure); 4] = [
    ("machine code", |builder| builder.jit(Jit::Always)),
    ("machine code that warms up", |builder| internal::with_warm_up(builder.jit(Jit::Always), 1)),
    ("machine code that collects in full", |builder| internal::with_stress(builder.jit(Jit::Always), Stress::Full)),
    ("machine code that warms up and collects in steps", |builder| {
        internal::with_stress(internal::with_warm_up(builder.jit(Jit::Always), 2), Stress::Steps)
    }),
];

/// More fuel than any program uses.
const PLENTY: u64 = 1 << 40;

pub fn check(source: &str, tally: &mut Tally) -> Result<(), Finding> {
    let (program, expected) = compile_and_evaluate(source, tally)?;
    let actions = &actions()[..expected.len()];
    let mut first = None;
    for (mode, configure) in MODES {
        let found = execute(&program, configure, actions, None)?;
        for ((action, expected), found) in actions.iter().zip(&expected).zip(&found) {
            expected
                .allows(found)
                .map_err(|how| format!("{mode} disagrees with the evaluator\nin {action:?}: {how}"))?;
        }
        same(first.get_or_insert_with(|| found.clone()), &found, mode)?;
    }
    // Cut short at some point that the program itself picks, both ways of linking must have got equally far.
    let fuel = Some(source.len() as u64 % 40 + 1);
    let cached = execute(&program, |builder| builder, actions, fuel)?;
    same(
        &cached,
        &execute(&program, internal::without_cache, actions, fuel)?,
        "the VM without its cache, short of fuel,",
    )?;
    check_compiled(source, &program, actions, tally)?;
    // This takes longer than all of the above, so only some programs get it.
    if source.len().is_multiple_of(5) {
        super::pausing::check(source, tally)?;
    }
    tally.add("calls", expected.len());
    tally.add("errors", expected.iter().map(|record| record.errors.len()).sum());
    tally.add("lines printed", expected.iter().map(|record| record.output.lines().count()).sum());
    Ok(())
}

/// Only the part of [`check`] that has machine code.
pub fn check_machine_code(source: &str, tally: &mut Tally) -> Result<(), Finding> {
    let (program, expected) = compile_and_evaluate(source, tally)?;
    check_compiled(source, &program, &actions()[..expected.len()], tally)
}

/// Compares machine code with the interpreter, down to the fuel that is left. The program picks the mode and the limit.
fn check_compiled(source: &str, program: &Arc<Program>, actions: &[Action], tally: &mut Tally) -> Result<(), Finding> {
    let (mode, configure) = COMPILED_MODES[source.len() % COMPILED_MODES.len()];
    let fuel = [None, Some(PLENTY), Some(source.len() as u64 % 200 + 1)][source.len() % 3];
    let interpreted = execute(program, |builder| builder, actions, fuel)?;
    tally.add(mode, 1);
    same(&interpreted, &execute(program, configure, actions, fuel)?, mode)
}

/// Something that the host does.
#[derive(Debug)]
enum Action {
    Load,
    Call(String),
    Step,
}

/// What came of an action.
#[derive(Clone, Debug, PartialEq)]
struct Record {
    output: String,
    errors: Vec<Fault>,
    /// It is there if the action had fuel of its own.
    fuel_left: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
struct Fault {
    message: String,
    /// The script's frames, as `function line:column`.
    trace: Vec<String>,
    /// Whether any frames may follow those.
    is_trace_partial: bool,
}

fn actions() -> Vec<Action> {
    let case = |case| [Action::Call(format!("case{case}")), Action::Step, Action::Call("dump".into())];
    std::iter::once(Action::Load).chain((0..CASES).flat_map(case)).collect()
}

/// A record for each action, up to the one where the evaluator gave up.
fn compile_and_evaluate(source: &str, tally: &mut Tally) -> Result<(Arc<Program>, Vec<Record>), Finding> {
    let (arena, mut report, host) = (Arena::default(), Report::default(), Host::new(|builder| builder));
    let api = internal::host_api(&host.vm);
    let Compilation { program, diagnostics } = bpvm_compiler::compile(&[PATH], &mut OneFile(source), api);
    let sources = program.sources.clone();
    if let Some(error) = diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
        return Err(format!("the program does not compile\n{}", bpvm_compiler::render(error, &sources, false)));
    }
    bpvm_bytecode::verify(&program, api).map_err(|violation| format!("the bytecode is invalid\n{violation}"))?;
    let files = bpvm_compiler::load(&[PATH], &mut OneFile(source), &mut FileCache::default(), &mut report);
    let trees = whole::check(&arena, &files, api, &mut report);
    let mut evaluator = Evaluator::new(&trees, &arena);
    let perform = |action| {
        let outcome = match action {
            Action::Load => evaluator.initialize_globals(),
            Action::Call(name) => evaluator.call_by_name(&name),
            Action::Step => evaluator.step(FRAME_SECONDS),
        };
        if evaluator.is_spent() || matches!(outcome, Err(Stop::GaveUp | Stop::Waits(_))) {
            return None;
        }
        let failures = evaluator.take_failures(outcome);
        let errors = failures.into_iter().map(|failure| Fault::expected(failure, &sources)).collect();
        Some(Record { output: std::mem::take(&mut evaluator.output), errors, fuel_left: None })
    };
    let records = actions().into_iter().map_while(perform).collect();
    evaluator.features.iter().for_each(|feature| tally.add(feature, 1));
    Ok((Arc::new(program), records))
}

/// With `fuel`, each action has that much.
fn execute(
    program: &Arc<Program>,
    configure: Configure,
    actions: &[Action],
    fuel: Option<u64>,
) -> Result<Vec<Record>, Finding> {
    let mut host = Host::new(configure);
    let perform = |action: &Action| {
        let errors = match action {
            Action::Load => {
                let loaded = reinstancer::reload(internal::machine(&mut host.vm), program.clone(), &Default::default());
                loaded.map_or_else(|error| vec![error], |outcome| outcome.errors).into_iter().map(Error::from).collect()
            }
            Action::Call(name) => {
                host.vm.call_function::<()>(name, ()).err().map_or_else(Vec::new, internal::split_error)
            }
            Action::Step => host.vm.step(FRAME_SECONDS),
        };
        let fuel_left = fuel.and(host.vm.fuel());
        if fuel.is_some() {
            host.vm.set_fuel(fuel);
        }
        Record { output: host.take_output(), errors: errors.iter().map(Fault::found).collect(), fuel_left }
    };
    let records = actions.iter().map(perform).collect();
    host.verify().map(|()| records)
}

fn same(first: &[Record], other: &[Record], mode: &str) -> Result<(), Finding> {
    let difference = first.iter().zip(other).zip(actions()).find(|((first, other), _)| first != other);
    difference.map_or(Ok(()), |((first, other), action)| {
        let how = first.allows(other).err().unwrap_or_else(|| {
            format!("{:?}, not {:?}", (&other.errors, other.fuel_left), (&first.errors, first.fuel_left))
        });
        Err(format!("{mode} disagrees with the VM\nin {action:?}: {how}"))
    })
}

impl Record {
    fn allows(&self, found: &Self) -> Result<(), Finding> {
        let fits = |(own, found): (&Fault, &Fault)| found.message.contains(&own.message) && own.allows_trace(found);
        if let Some((own, found)) = self.output.lines().zip(found.output.lines()).find(|(own, found)| own != found) {
            Err(format!("it printed `{found}`, not `{own}`"))
        } else if self.errors.len() != found.errors.len() || !self.errors.iter().zip(&found.errors).all(fits) {
            Err(format!("it failed with {:?}, not {:?}", found.errors, self.errors))
        } else if self.output != found.output {
            Err(format!("it printed {} lines, not {}", found.output.lines().count(), self.output.lines().count()))
        } else {
            Ok(())
        }
    }
}

impl Fault {
    fn allows_trace(&self, found: &Self) -> bool {
        if self.is_trace_partial { found.trace.starts_with(&self.trace) } else { found.trace == self.trace }
    }

    fn expected(failure: Failure, sources: &Sources) -> Self {
        let frame = |(function, span): (String, bpvm_bytecode::Span)| {
            let at = sources[span.file].location(span.start);
            format!("{function} {}:{}", at.line, at.column)
        };
        Self {
            message: failure.phrase,
            trace: failure.trace.into_iter().map(frame).collect(),
            is_trace_partial: failure.is_trace_partial,
        }
    }

    fn found(error: &Error) -> Self {
        let frame = |frame: bpvm::Frame| {
            let at = frame.location?;
            Some(format!("{} {}:{}", without_closure_numbers(&frame.function), at.line, at.column))
        };
        Self {
            message: error.message().into(),
            trace: error.trace().filter_map(frame).collect(),
            is_trace_partial: false,
        }
    }
}

/// Turns each `<closure 3>` into `<closure>`.
fn without_closure_numbers(name: &str) -> String {
    let parts = name.split("<closure ").map(|part| part.trim_start_matches(|it: char| it.is_ascii_digit()));
    parts.collect::<Vec<_>>().join("<closure")
}
