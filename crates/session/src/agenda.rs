//! Runs an input's statements and initializers, in the order written. A global counts as declared once its initializer
//! has finished, so a failure leaves the earlier global of that name as it was.
//!
//! One input may need several *versions* of a global. In `let hp = float(hp);` the old `int` and the new `float` must
//! exist together, so the old one moves to a global of the REPL's own, its *storage*, until the input has run.

use bpvm::internal::{self, heap, machine};
use bpvm::{Context, Result, Value};
use bpvm_bytecode::{Name, Symbol};
use bpvm_compiler::prompt::{Agenda, Step, Version};
use bpvm_object::{Heap, Root, Value as Raw};
use bpvm_reinstancer::Options;
use bpvm_vm::{self as vm, Machine, Target};
use hashbrown::{HashMap, HashSet};

use crate::source_set::Global;
use crate::{Compiled, Session};

/// The part of an input that has yet to run.
#[must_use]
pub struct Pending {
    pub(crate) agenda: Agenda,
    /// The old values of globals that are changing their type, each with the storage that it moves to.
    displaced: Vec<(Symbol, Root)>,
    /// The globals that take over the value of another, or of a field, by `@was`, and so run no initializer.
    pub(crate) renamed: HashSet<Symbol>,
    /// The positions of the declared globals whose initializers the reload has left to the agenda.
    pub(crate) postponed: Vec<usize>,
    /// Whether the input was a reload. One with only statements, `let` and `var` is not.
    pub is_reload: bool,
}

/// The value of an input's last expression.
pub struct Evaluated(Root);

impl Session {
    /// Runs what [`enter`](Self::enter) left to do, up to the first failure.
    pub fn run(&mut self, cx: &mut Context, pending: Pending) -> Result<Option<Evaluated>> {
        let mut reached = Vec::new();
        let result = machine(cx).reporting(|machine| pending.run(machine, &mut reached));
        self.inputs += 1;
        self.record_globals(cx, &pending.agenda, &reached)?;
        Ok(result?.map(Evaluated))
    }

    /// Remembers the latest version that each global has reached, and takes the others out of the program.
    fn record_globals(&mut self, cx: &mut Context, agenda: &Agenda, reached: &[&Version]) -> Result<()> {
        let planned: Vec<&Version> = agenda.steps.iter().filter_map(Step::version).collect();
        let with = |versions: &[&Version]| {
            let mut source_set = self.source_set.clone();
            let latest = latest_versions(versions.iter().copied());
            source_set.globals.retain(|other| !latest.contains_key(&other.declared.name));
            let last_versions = versions.iter().filter(|&&version| std::ptr::eq(latest[&version.global.name], version));
            source_set
                .globals
                .extend(last_versions.map(|version| Global { declared: version.global.clone(), input: self.inputs }));
            source_set
        };
        let all = || agenda.replaced.iter().chain(planned.iter().copied());
        if reached.len() == planned.len() && all().all(|version| !version.storage.is_repl_item()) {
            self.source_set = with(reached);
            return Ok(());
        }
        // If the input's functions need a global that was not reached, it stays, with its type's start value.
        let (compiled, kept) = match self.compile(cx, with(reached), "", 1) {
            Ok(compiled) => (compiled, reached),
            Err(_) => (self.compile(cx, with(&planned), "", 1)?, &planned[..]),
        };
        let (mut moving, mut options) = (Vec::new(), Options { keeps_derived: true, ..Options::default() });
        let latest = latest_versions(agenda.replaced.iter().chain(kept.iter().copied()));
        for Version { global, storage } in all() {
            let last = latest.get(&global.name);
            // A version that is kept in a storage of the REPL's moves to the global itself.
            if let Some(last) = last.filter(|last| last.storage.is_repl_item()) {
                moving.push((global.name.clone(), load(heap(cx), &last.storage.name)?));
                options.fresh_globals.insert(global.name.clone());
            }
            // The REPL's storages go without being parked, and so does a global that was never reached.
            if storage.is_repl_item() || last.is_none() {
                options.fresh_globals.insert(storage.name.clone());
            }
        }
        bpvm_reinstancer::reload(machine(cx), compiled.program, &options)?;
        (self.source_set, self.kept_names) = (compiled.source_set, compiled.kept_names);
        for (name, value) in &moving {
            store(heap(cx), name, &heap(cx).get(value))?;
        }
        Ok(())
    }
}

impl Pending {
    /// Takes a compiled program's agenda, and says how to install its program.
    pub(crate) fn new(cx: &Context, compiled: &mut Compiled) -> Result<(Self, Options)> {
        let mut pending = Self {
            agenda: std::mem::take(&mut compiled.agenda),
            displaced: Vec::new(),
            renamed: HashSet::new(),
            postponed: Vec::new(),
            is_reload: false,
        };
        let mut options = Options::default();
        for Version { storage, global } in pending.agenda.replaced.iter().filter(|it| it.storage.is_repl_item()) {
            pending.displaced.push((storage.clone(), load(heap(cx), &global.name)?));
            options.fresh_globals.insert(storage.name.clone());
        }
        let replaced = latest_versions(pending.agenda.replaced.iter());
        for version @ Version { storage, .. } in pending.agenda.steps.iter().filter_map(Step::version) {
            if takes_over(version, replaced.get(&version.global.name).copied(), heap(cx)) {
                pending.renamed.insert(storage.clone());
            } else if !keeps_old_value(storage, replaced.get(&storage.name).copied(), heap(cx)) {
                options.fresh_globals.insert(storage.name.clone());
            }
        }
        for step in &pending.agenda.steps {
            if let Step::Initialize(global) = step {
                options.postponed_globals.insert(global.name.clone());
            }
        }
        drop(replaced);
        Ok((pending, options))
    }

    /// The names of the globals that the input declares.
    pub(crate) fn entered(&self) -> HashSet<Name> {
        self.agenda.steps.iter().filter_map(Step::version).map(|version| version.global.name.clone()).collect()
    }

    fn run<'p>(&'p self, machine: &mut Machine, reached: &mut Vec<&'p Version>) -> Result<Option<Root>, vm::Error> {
        for (storage, value) in &self.displaced {
            store(machine.heap(), &storage.name, &machine.heap().get(value))?;
        }
        for step in &self.agenda.steps {
            match step {
                _ if step.version().is_some_and(|version| self.renamed.contains(&version.storage)) => {}
                Step::Call(function) => call(machine, function, |_, _| Ok(()))?,
                Step::Compute(Version { storage, .. }, function) => {
                    call(machine, function, |heap, value| store(heap, &storage.name, &value))?;
                }
                Step::Initialize(global) => {
                    let globals = &machine.heap().schema().program().globals;
                    if let Some(&position) =
                        self.postponed.iter().find(|&&position| globals[position].symbol == *global)
                    {
                        machine.initialize_global(position)?;
                    }
                }
                Step::Set(Version { storage, .. }, value) => {
                    machine.with_room(|machine| Ok(machine.edit()?.set_global(&storage.name, value)?))?;
                }
            }
            reached.extend(step.version());
        }
        let Some((function, ty)) = &self.agenda.value else { return Ok(None) };
        let value = call(machine, function, |heap, value| Ok(heap.root(&value)?))?;
        Ok(ty.is_some().then_some(value))
    }
}

impl Evaluated {
    /// As `print` shows it, but that a string is quoted.
    pub fn text(&self, cx: &Context) -> Result<String> {
        Ok(heap(cx).get(&self.0).quote(heap(cx))?)
    }

    /// As the public API has it.
    pub fn value(&self, cx: &Context) -> Result<Value> {
        internal::read(cx, &self.0)
    }
}

/// The last version of each global, by its name.
fn latest_versions<'v>(versions: impl Iterator<Item = &'v Version>) -> HashMap<&'v Name, &'v Version> {
    versions.map(|version| (&version.global.name, version)).collect()
}

/// Whether a global gets a value by a new name in its `@was`, and so not that of its initializer. The value is that of
/// an installed global, or a parked one if the `@was` comes late. `before` is the version that the input replaces.
fn takes_over(Version { global, storage }: &Version, before: Option<&Version>, heap: &Heap) -> bool {
    let is_claimed_now = |name: &&Name| before.is_none_or(|before| !before.global.was.contains(name));
    let has_value =
        |name: &Name| before.is_none() && is_installed(heap, name) || heap.globals().find_parked(name).is_some();
    !storage.is_repl_item() && global.was.iter().filter(is_claimed_now).any(has_value)
}

/// Whether the value that a storage has now is still needed: by the input, until it declares the global again, or by
/// another global whose `@was` takes it over.
fn keeps_old_value(storage: &Symbol, replaced: Option<&Version>, heap: &Heap) -> bool {
    match replaced {
        Some(old) => old.storage == *storage,
        None => is_installed(heap, &storage.name),
    }
}

fn is_installed(heap: &Heap, global: &Name) -> bool {
    heap.schema().globals_class().structure().own_property(global).is_some()
}

fn call<R>(
    machine: &mut Machine,
    function: &Symbol,
    read: impl for<'h> FnOnce(&'h Heap, Raw<'h>) -> Result<R, vm::Error>,
) -> Result<R, vm::Error> {
    let function = machine.heap().schema().find_function(function);
    machine.call(
        |_| Ok(Target::Function(function.expect("the agenda is for this program"))),
        |_| Ok(()),
        |heap, value| read(heap, value.get()),
    )
}

fn load(heap: &Heap, name: &str) -> Result<Root, vm::Error> {
    let globals = heap.globals().block()?;
    Ok(heap.root(&globals.get(globals.structure().own_property(name).expect("the global is installed"))?)?)
}

fn store(heap: &Heap, name: &str, value: &Raw<'_>) -> Result<(), vm::Error> {
    let globals = heap.globals().block()?;
    Ok(globals.set(globals.structure().own_property(name).expect("the global is installed"), value)?)
}
