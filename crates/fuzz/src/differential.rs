//! Runs one program in the evaluator and in each mode of the VM, and compares what they print and how they fail.

use std::sync::{Arc, Mutex};

use bpvm::internal::{self, Stress};
use bpvm::{Builder, Error, Vm};
use bpvm_bytecode::Sources;
use bpvm_compiler::{Files, Loaded, Loader, Report};
use bpvm_grammar::Bump;

use crate::evaluate::{Evaluator, Failure, Stop};
use crate::generate::CASES;

const FRAME_SECONDS: f64 = 0.5;

/// The VM's modes. A limit on fuel changes how code is linked, even if it is never reached.
const MODES: [(&str, fn(Builder) -> Builder); 5] = [
    ("the VM", |builder| builder),
    ("the VM with fuel", |builder| builder.fuel(1 << 40)),
    ("the VM without its cache", internal::without_cache),
    ("the VM that collects in full", |builder| internal::with_stress(builder, Stress::Full)),
    ("the VM that collects in steps", |builder| internal::with_stress(builder, Stress::Steps)),
];

/// What a check got through.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coverage {
    /// The calls from the host that the evaluator saw to their end.
    pub calls: usize,
    pub errors: usize,
    pub lines_printed: usize,
}

/// Describes the first disagreement, if there is one. The description's first line says only who disagreed.
pub fn check(source: &str) -> Result<Coverage, String> {
    let expected = evaluate(source)?;
    let actions = &actions()[..expected.len()];
    let mut first = None;
    for (mode, configure) in MODES {
        let found = execute(source, configure, actions, None)?;
        for ((action, expected), found) in actions.iter().zip(&expected).zip(&found) {
            expected.allows(found).map_err(|how| format!("{mode} disagrees with the evaluator\nin {action:?}: {how}"))?;
        }
        same(first.get_or_insert_with(|| found.clone()), &found, mode)?;
    }
    // Cut short at some point that the program itself picks, both ways of linking must have got equally far.
    let fuel = Some(source.len() as u64 % 40 + 1);
    let cached = execute(source, |builder| builder, actions, fuel)?;
    same(&cached, &execute(source, internal::without_cache, actions, fuel)?, "the VM without its cache, short of fuel,")?;
    Ok(Coverage {
        calls: expected.len(),
        errors: expected.iter().map(|record| record.errors.len()).sum(),
        lines_printed: expected.iter().map(|record| record.output.lines().count()).sum(),
    })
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
}

#[derive(Clone, Debug, PartialEq)]
struct Fault {
    message: String,
    /// The script's frames, as `function line:column`.
    trace: Vec<String>,
}

/// Serves one text under any path.
pub struct OneFile<'t>(pub &'t str);

fn actions() -> Vec<Action> {
    let case = |case| [Action::Call(format!("case{case}")), Action::Step, Action::Call("dump".into())];
    std::iter::once(Action::Load).chain((0..CASES).flat_map(case)).collect()
}

/// A record for each action, up to the one where the evaluator gave up.
fn evaluate(source: &str) -> Result<Vec<Record>, String> {
    let (arena, mut report) = (Bump::new(), Report::default());
    let host = Vm::builder().build().expect("the built-in classes are sound");
    let Files { sources, declarations } = bpvm_compiler::load(&arena, &["main.bps"], &mut OneFile(source), &mut report);
    let model = bpvm_compiler::check(&arena, &declarations, internal::host_api(&host), &mut report);
    if let Some(error) = report.finish().iter().find(|diagnostic| diagnostic.is_error()) {
        return Err(format!("the program does not compile\n{}", bpvm_compiler::render(error, &sources, false)));
    }
    let mut evaluator = Evaluator::new(&model);
    let perform = |action| {
        let outcome = match action {
            Action::Load => evaluator.initialize_globals().map(|()| Vec::new()),
            Action::Call(name) => evaluator.call_by_name(&name).map(|()| Vec::new()),
            Action::Step => evaluator.step(FRAME_SECONDS),
        };
        let failures = match outcome {
            Ok(failures) => failures,
            Err(Stop::Failed(failure)) => vec![failure],
            Err(Stop::GaveUp) => return None,
        };
        let errors = failures.into_iter().map(|failure| Fault::expected(failure, &sources)).collect();
        Some(Record { output: std::mem::take(&mut evaluator.output), errors })
    };
    Ok(actions().into_iter().map_while(perform).collect())
}

/// With `fuel`, each action has that much.
fn execute(
    source: &str,
    configure: fn(Builder) -> Builder,
    actions: &[Action],
    fuel: Option<u64>,
) -> Result<Vec<Record>, String> {
    let output = Arc::new(Mutex::new(String::new()));
    let printed = output.clone();
    let print = move |line: &str| printed.lock().expect("printing does not panic").extend([line, "\n"]);
    let mut vm = configure(Vm::builder().seed(0).on_print(print)).build().expect("the built-in classes are sound");
    let mut records = Vec::new();
    for action in actions {
        let errors = match action {
            Action::Load => Vec::from_iter(vm.load_source("main.bps", source).err()),
            Action::Call(name) => Vec::from_iter(vm.call_function::<()>(name, ()).err()),
            Action::Step => vm.step(FRAME_SECONDS),
        };
        let output = std::mem::take(&mut *output.lock().expect("printing does not panic"));
        records.push(Record { output, errors: errors.iter().map(Fault::found).collect() });
        if fuel.is_some() {
            vm.set_fuel(fuel);
        }
    }
    internal::verify_heap(&vm).map_err(|problem| format!("the heap is not well typed\n{problem}"))?;
    Ok(records)
}

fn same(first: &[Record], other: &[Record], mode: &str) -> Result<(), String> {
    let difference = first.iter().zip(other).zip(actions()).find(|((first, other), _)| first != other);
    difference.map_or(Ok(()), |((first, other), action)| {
        let how = first.allows(other).err().unwrap_or_else(|| format!("{:?}, not {:?}", other.errors, first.errors));
        Err(format!("{mode} disagrees with the VM\nin {action:?}: {how}"))
    })
}

impl Record {
    fn allows(&self, found: &Self) -> Result<(), String> {
        let fits = |(own, found): (&Fault, &Fault)| found.message.contains(&own.message) && found.trace == own.trace;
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
    fn expected(failure: Failure, sources: &Sources) -> Self {
        let frame = |(function, span): (String, bpvm_bytecode::Span)| {
            let at = sources[span.file].location(span.start);
            format!("{function} {}:{}", at.line, at.column)
        };
        Self { message: failure.phrase, trace: failure.trace.into_iter().map(frame).collect() }
    }

    fn found(error: &Error) -> Self {
        let frame = |frame: bpvm::Frame| frame.location.map(|at| format!("{} {}:{}", frame.function, at.line, at.column));
        Self { message: error.message().into(), trace: error.trace().filter_map(frame).collect() }
    }
}

impl Loader for OneFile<'_> {
    fn load(&mut self, _: Option<&str>, path: &str) -> Result<Loaded, String> {
        Ok(Loaded { key: String::new(), path: path.into(), text: self.0.into() })
    }
}
