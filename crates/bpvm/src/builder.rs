//! Making a VM: its native declarations, where its scripts come from and go to, and its limits.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::sync::Arc;

use bpvm_vm::{Config, Jit, Machine, Output};

use crate::borrow::Lent;
use crate::context::Host;
use crate::define::{self, Definition};
use crate::load::Scripts;
use crate::native::registry::Registry;
use crate::promise::PromiseObject;
use crate::{
    Component, Error, ErrorKind, FileLoader, Loader, Location, Native, NativeFunction, Pawn, Result, ScriptType, Vm,
};

/// Sets up a [`Vm`]. Get one from [`Vm::builder`].
#[must_use]
pub struct Builder {
    pub(crate) config: Config,
    pub(crate) registry: Registry,
    loader: Box<dyn Loader>,
    output: Output,
}

impl Builder {
    /// Adds a native class, with its ancestors and every type that it mentions.
    pub fn class<T: Native>(mut self) -> Self {
        self.registry.class::<T>();
        self
    }

    /// Adds a derived struct, enum or opaque type. One that a class or function mentions is added without this.
    pub fn script_type<T: ScriptType>(mut self) -> Self {
        T::register(&mut self.registry);
        self
    }

    /// Adds a top-level function.
    ///
    /// ```
    /// # use bpvm::{Context, Vm};
    /// # struct Game { score: i64 }
    /// let vm = Vm::builder()
    ///     .function("parse", |text: String| text.parse::<i64>())
    ///     .function("add_score", |game: &mut Game, points: i64| game.score += points)
    ///     .function("spawn", |cx: &mut Context, class: String| cx.create(&class))
    ///     .build()?;
    /// # Ok::<(), bpvm::Error>(())
    /// ```
    pub fn function<Marker>(self, name: &str, function: impl NativeFunction<Marker>) -> Self {
        self.define(define::Function::new(name, function))
    }

    /// Adds something that is [defined](crate::define) at run time, with every type that it mentions.
    pub fn define(mut self, definition: impl Definition) -> Self {
        definition.add_to(&mut self.registry);
        self
    }

    /// Replaces the loader, which by default reads any file on the disk.
    pub fn loader(self, loader: impl Loader) -> Self {
        Self { loader: Box::new(loader), ..self }
    }

    /// Makes `print` write here instead of to standard output.
    pub fn output(self, output: impl Write + Send + 'static) -> Self {
        Self { output: Output::Stream(Box::new(output)), ..self }
    }

    /// Makes `print` call this with each line, without its newline, instead of writing to standard output.
    pub fn on_print(self, mut receive: impl FnMut(&str) + Send + 'static) -> Self {
        let print = move |text: &str, _, _: &_| text.split('\n').for_each(&mut receive);
        Self { output: Output::Located(Box::new(print)), ..self }
    }

    /// Makes `print` call this with its whole text and its place in the source, instead of writing to standard output.
    pub fn on_print_at(self, mut receive: impl FnMut(&str, &Location) + Send + 'static) -> Self {
        let print = move |text: &str, span, sources: &_| receive(text, &Location::of(span, sources));
        Self { output: Output::Located(Box::new(print)), ..self }
    }

    /// Limits the calls and loop turns that scripts may run, in all. [`set_fuel`](crate::Context::set_fuel) refills it.
    pub fn fuel(mut self, fuel: u64) -> Self {
        self.config.fuel = Some(fuel);
        self
    }

    /// Limits the calls and loop turns of each actor's tick, each task that is resumed, and each handler that Rust
    /// [emits](crate::Context::emit) to. One that runs out fails alone, and the rest of the frame goes on.
    ///
    /// What they use also counts toward [`fuel`](Self::fuel), which is the only limit on other calls from Rust. A task that is
    /// resumed twice in one frame shares the second time with whatever resumed it, so that tasks cannot wake each other for ever.
    pub fn fuel_per_turn(mut self, fuel: u64) -> Self {
        self.config.turn_fuel = Some(fuel);
        self
    }

    /// With `true`, an actor or a task that fails is paused until the next reload, for use while scripts are being edited.
    ///
    /// The actor gets no frames meanwhile. The task runs no `defer`, and afterwards goes on from the statement that failed. The
    /// host gets the error as usual, and [`Error::has_paused`] says what came of it. The code of `async fn`s is not optimised.
    ///
    /// ```
    /// let mut vm = bpvm::Vm::builder().pause_on_error(true).build()?;
    /// let script = "var gold = 0; async fn earn() { gold += 1; await next_frame(); gold += 10 / [0][0]; gold += 100; }";
    /// vm.load_source("game.bps", script)?;
    /// vm.call_function::<bpvm::Task>("earn", ())?;
    /// assert!(vm.step(0.1)[0].has_paused());
    ///
    /// vm.load_source("game.bps", &script.replace("[0][0]", "1"))?;
    /// assert!(vm.step(0.1).is_empty());
    /// assert_eq!(vm.global::<i64>("gold")?, 111);
    /// # Ok::<(), bpvm::Error>(())
    /// ```
    pub fn pause_on_error(mut self, pauses: bool) -> Self {
        self.config.pauses_on_error = pauses;
        self
    }

    /// Chooses which functions are compiled to machine code. The default is [`Jit::On`]. Where the processor or the system does not
    /// allow machine code, the interpreter runs everything.
    ///
    /// ```
    /// let mut vm = bpvm::Vm::builder().jit(bpvm::Jit::Always).build()?;
    /// vm.load_source("game.bps", "fn square(n: int) -> int { return n * n; }")?;
    /// assert_eq!(vm.call_function::<i64>("square", (12,))?, 144);
    /// # Ok::<(), bpvm::Error>(())
    /// ```
    #[cfg(feature = "jit")]
    pub fn jit(mut self, jit: Jit) -> Self {
        self.config.jit = jit;
        self
    }

    /// Limits the heap, in bytes. The default is 4 GiB.
    pub fn heap_limit(mut self, bytes: usize) -> Self {
        self.config.heap_bytes = bytes;
        self
    }

    /// Limits how deeply script calls nest. The default is 10,000.
    pub fn call_depth_limit(mut self, depth: usize) -> Self {
        self.config.call_depth = depth;
        self
    }

    /// Seeds `random`. By default each VM differs.
    pub fn seed(mut self, seed: u64) -> Self {
        self.config.seed = seed;
        self
    }

    /// Sets what `args()` gives.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.config.args = args.into_iter().map(Into::into).collect();
        self
    }

    /// Makes the VM, with no script loaded. It fails if the native declarations break a rule of the language.
    pub fn build(self) -> Result<Vm> {
        let (natives, mut code, codecs) = self.registry.finish()?;
        crate::actor_life::describe_pawn_tick(&mut code);
        let mut machine =
            Machine::new(self.config, natives, code, Arc::default()).map_err(|error| match Error(error) {
                error if error.kind() != ErrorKind::Script => error,
                error => Error::of_kind(
                    ErrorKind::Definition,
                    format_args!("a native property cannot take its default: {error}; one that starts as `none` needs an `Option`"),
                ),
            })?;
        crate::actor_life::install(&mut machine);
        machine.output = self.output;
        let scripts = Scripts::new(self.loader);
        machine.host = Box::new(Host { scripts, lent: Lent::default(), codecs });
        Ok(Vm { machine })
    }

    pub(crate) fn new() -> Self {
        let jit = if cfg!(feature = "jit") { Jit::On } else { Jit::Off };
        let config = Config { jit, seed: RandomState::new().hash_one(()), ..Config::default() };
        #[cfg(feature = "self-checks")]
        let config = crate::test_mode::apply(config);
        let (loader, output) = (Box::new(FileLoader::new()), Output::Stream(Box::new(io::stdout())));
        let builder = Self { config, registry: Registry::default(), loader, output };
        builder.class::<PromiseObject>().class::<Pawn>().class::<Component>()
    }
}
