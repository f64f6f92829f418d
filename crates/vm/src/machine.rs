//! The machine: a heap with a program installed in it, and all that it takes to run that program.

use std::any::Any;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use bpvm_bytecode::{Bytecode, Constant, Initializer, Name, Program, Sources, Span, Symbol, Type, limits};
use bpvm_object::{Effort, Heap, Natives, Root, Selector, Stress, TypeId};
use hashbrown::HashMap;

use crate::containment::ErrorLog;
use crate::debugging::Debugging;
use crate::exec::stack::Stack;
use crate::link::{CodeCache, Jit, Tiers};
use crate::meter::Meter;
use crate::profiler::Profiling;
use crate::turn_fuel::TurnFuel;
use crate::{Error, ErrorKind, Interrupt, NativeFunction, ReloadWork, Target, World};

#[derive(Clone, Debug)]
pub struct Config {
    /// How many calls and loop turns may run, in all.
    pub fuel: Option<u64>,
    /// How many may run in one turn of an actor or a task.
    pub turn_fuel: Option<u64>,
    pub heap_bytes: usize,
    pub call_depth: usize,
    /// Without it, every property access and call walks the class chain by name, and nothing is optimised.
    pub cache: bool,
    pub jit: Jit,
    /// How many times the interpreter passes a gate before that asks for machine code, if not as many as `jit` says. It is for tests.
    pub warm_up: Option<u32>,
    /// Whether it starts with [debugging](Machine::set_debugged) on.
    pub is_debugged: bool,
    /// Whether an actor or a task that fails is paused until the next reload.
    pub pauses_on_error: bool,
    pub stress: Stress,
    pub seed: u64,
    /// What `args()` gives.
    pub args: Vec<String>,
}

/// The Rust code behind each function and method that the host's API declares.
#[derive(Clone, Default)]
pub struct NativeFunctions {
    code: HashMap<(Option<Name>, Name), NativeFunction>,
    equivalents: HashMap<Symbol, Arc<Bytecode>>,
}

/// Where `print` writes.
pub enum Output {
    Stream(Box<dyn Write + Send>),
    /// It is given each text without a last newline, and the place of its `print`.
    Located(Box<Printer>),
}

type Printer = dyn FnMut(&str, Span, &Sources) + Send;

/// By a name that a type once had, the name that it has now.
pub type FormerNames = BTreeMap<Name, Name>;

/// Runs one program. A native that is lent it must not move it or put another in its place.
pub struct Machine {
    pub(crate) heap: Heap,
    pub(crate) stack: Stack,
    pub(crate) meter: Meter,
    pub(crate) turn_fuel: TurnFuel,
    pub(crate) profiling: Profiling,
    pub(crate) code: CodeCache,
    /// It comes after the code, so that the jobs of that are withdrawn before this waits for its thread.
    pub(crate) tiers: Tiers,
    pub(crate) config: Config,
    pub(crate) functions: NativeFunctions,
    /// Room to build a string in, kept to save an allocation each time.
    pub(crate) scratch: String,
    /// The errors of handlers and tasks that have failed during the present call from Rust, if there are any.
    pub(crate) error_log: Option<Box<ErrorLog>>,
    /// [`Machine::drop_linked_code`] was called while a script was running, so the next edit has to do it.
    pub(crate) has_code_to_drop: bool,
    pub(crate) debugging: Debugging,
    /// How many times a debugger has stopped it.
    pub debugger_stops: u64,
    pub reload_work: ReloadWork,
    /// Reloads keep these while anything is parked or stalled, as that may name an instance of a generic by them.
    pub former_names: FormerNames,
    pub world: World,
    pub output: Output,
    /// Whatever the embedding layer needs to reach from a native.
    pub host: Box<dyn Any + Send>,
    natives: Arc<Natives>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            fuel: None,
            turn_fuel: None,
            heap_bytes: usize::try_from(limits::HEAP_BYTES).unwrap_or(usize::MAX),
            call_depth: limits::CALL_DEPTH,
            cache: true,
            jit: Jit::Off,
            warm_up: None,
            is_debugged: false,
            pauses_on_error: false,
            stress: Stress::Off,
            seed: 0,
            args: Vec::new(),
        }
    }
}

impl NativeFunctions {
    /// Gives the code of a method of a native class, or of any other function. A method's receiver is argument 0.
    pub fn insert(&mut self, class: Option<Name>, name: Name, function: NativeFunction) {
        self.code.insert((class, name), function);
    }

    pub fn get(&self, class: Option<&Name>, name: &Name) -> Option<&NativeFunction> {
        self.code.get(&(class.cloned(), name.clone()))
    }

    /// Gives bytecode that does exactly what a native does, and cannot fail. Optimised code has that in place of the call.
    pub fn insert_equivalent(&mut self, native: Symbol, code: Bytecode) {
        self.equivalents.insert(native, Arc::new(code));
    }

    pub(crate) fn equivalent(&self, native: &Symbol) -> Option<&Arc<Bytecode>> {
        self.equivalents.get(native)
    }
}

impl Machine {
    /// Installs a program, which may be empty. Its globals hold their start values until they are initialized.
    pub fn new(
        config: Config,
        natives: Natives,
        functions: NativeFunctions,
        program: Arc<Program>,
    ) -> Result<Self, Error> {
        let mut heap = Heap::new(config.heap_bytes);
        heap.set_stress(config.stress);
        heap.install_first(&natives, program)?;
        let mut machine = Self {
            world: World::new(&mut heap, config.seed)?,
            stack: Stack::new(config.call_depth),
            code: CodeCache::default(),
            tiers: Tiers::default(),
            scratch: String::new(),
            error_log: None,
            has_code_to_drop: false,
            debugging: Debugging::default(),
            debugger_stops: 0,
            reload_work: ReloadWork::default(),
            former_names: FormerNames::new(),
            output: Output::Stream(Box::new(io::stdout())),
            host: Box::new(()),
            natives: Arc::new(natives),
            heap,
            meter: Meter::default(),
            turn_fuel: TurnFuel::default(),
            profiling: Profiling::default(),
            config,
            functions,
        };
        machine.set_fuel(machine.config.fuel);
        machine.set_debugged(machine.config.is_debugged);
        Ok(machine)
    }

    #[inline]
    pub fn heap(&self) -> &Heap {
        &self.heap
    }

    pub fn world_and_heap(&mut self) -> (&mut World, &Heap) {
        (&mut self.world, &self.heap)
    }

    pub fn natives(&self) -> &Arc<Natives> {
        &self.natives
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Whether a script call is under way, so that the caller is a native.
    #[inline]
    pub fn is_running(&self) -> bool {
        self.stack.nesting > 0
    }

    /// Drops all linked code, or has the next edit do so if a script is running.
    pub fn drop_linked_code(&mut self) {
        self.has_code_to_drop = self.is_running();
        if !self.has_code_to_drop {
            self.code.clear(&self.heap);
        }
    }

    pub fn resolve(&mut self, ty: &Type) -> TypeId {
        self.heap.resolve(ty)
    }

    /// Builds a constant of a type, with arrays and maps of its own.
    pub fn constant(&mut self, ty: TypeId, constant: &Constant) -> Result<Root, Error> {
        self.with_room(|machine| Ok(machine.heap.constant(ty, constant, false)?))
    }

    pub fn selector(&mut self, name: &str) -> Selector {
        self.heap.selector(name)
    }

    pub fn interrupt(&self) -> &Interrupt {
        &self.meter.interrupt
    }

    /// Runs the initializer of every global, in order, and stops at the first that fails.
    pub fn initialize_globals(&mut self) -> Result<(), Error> {
        (0..self.heap.schema().program().globals.len()).try_for_each(|position| self.initialize_global(position))
    }

    /// Runs the initializer of the global at this position in the program.
    pub fn initialize_global(&mut self, position: usize) -> Result<(), Error> {
        let global = self.heap.schema().program().globals[position].clone();
        if let Initializer::Constant(value) = &global.initializer {
            return self.with_room(|machine| Ok(machine.heap.set_global(&global.symbol.name, value)?));
        }
        let function = self.heap.schema().find_initializer(&global.symbol.name).expect("the initializer is code");
        self.call(
            |_| Ok(Target::Function(function)),
            |_| Ok(()),
            |heap, value| {
                let globals = heap.globals().block()?;
                Ok(globals.set(&globals.structure().own_properties()[position], &value.get())?)
            },
        )
    }

    /// Does something that changes nothing if it fails. If the heap is full, it collects and tries once more.
    pub fn with_room<T>(&mut self, mut attempt: impl FnMut(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        self.collect_if_due();
        match attempt(self) {
            Err(error) if error.kind == ErrorKind::Memory => {
                self.collect(Effort::Full);
                attempt(self)
            }
            result => result,
        }
    }

    /// Does a little work that cannot stop to collect, and must not fail for want of room.
    pub(crate) fn past_the_limit<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let limit = self.heap.limit();
        self.heap.set_limit(usize::MAX);
        let result = work(self);
        self.heap.set_limit(limit);
        result
    }

    /// Takes the collector's next step if allocation has paid for one.
    #[inline(always)]
    pub fn collect_if_due(&mut self) {
        if self.heap.collection_is_due() {
            self.collect(Effort::Paced);
        }
    }
}
