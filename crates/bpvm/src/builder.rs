//! Making a VM: its native declarations, where its scripts come from and go to, and its limits.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::sync::Arc;

use bpvm_vm::{Config, Machine};

use crate::borrow::Lent;
use crate::context::Host;
use crate::load::Scripts;
use crate::native::registry::Registry;
use crate::{Component, Error, ErrorKind, FileLoader, Loader, Native, NativeFunction, Pawn, Result, ScriptType, Vm};

/// Sets up a [`Vm`]. Get one from [`Vm::builder`].
#[must_use]
pub struct Builder {
    pub(crate) config: Config,
    registry: Registry,
    loader: Box<dyn Loader>,
    output: Box<dyn Write + Send>,
}

/// Hands each whole line that is written to a closure.
struct Lines<F> {
    unfinished: Vec<u8>,
    receive: F,
}

impl Builder {
    /// Adds a native class, with its ancestors and every type that it mentions.
    pub fn class<T: Native>(mut self) -> Self {
        self.registry.class::<T>();
        self
    }

    /// Adds a derived struct or enum. One that a class or function mentions is added without this.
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
    pub fn function<Marker>(mut self, name: &str, function: impl NativeFunction<Marker>) -> Self {
        self.registry.function(name, function);
        self
    }

    /// Replaces the loader, which by default reads any file on the disk.
    pub fn loader(self, loader: impl Loader) -> Self {
        Self { loader: Box::new(loader), ..self }
    }

    /// Makes `print` write here instead of to standard output.
    pub fn output(self, output: impl Write + Send + 'static) -> Self {
        Self { output: Box::new(output), ..self }
    }

    /// Makes `print` call this with each line, without its newline, instead of writing to standard output.
    pub fn on_print(self, receive: impl FnMut(&str) + Send + 'static) -> Self {
        self.output(Lines { unfinished: Vec::new(), receive })
    }

    /// Limits the calls and loop turns that scripts may run, in all. [`set_fuel`](crate::Context::set_fuel) refills it.
    pub fn fuel(mut self, fuel: u64) -> Self {
        self.config.fuel = Some(fuel);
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
        let (natives, code) = self.registry.finish()?;
        let mut machine =
            Machine::new(self.config, natives, code, Arc::default()).map_err(|error| match Error(error) {
                error if error.kind() != ErrorKind::Script => error,
                error => Error::of_kind(ErrorKind::Definition, format_args!("a native default is too large: {error}")),
            })?;
        crate::actor_life::install(&mut machine);
        machine.output = self.output;
        let scripts = Scripts::new(self.loader);
        machine.host = Box::new(Host { scripts, lent: Lent::default() });
        Ok(Vm { machine })
    }

    pub(crate) fn new() -> Self {
        let config = Config { seed: RandomState::new().hash_one(()), ..Config::default() };
        let (loader, output) = (Box::new(FileLoader::new()), Box::new(io::stdout()));
        Self { config, registry: Registry::default(), loader, output }.class::<Pawn>().class::<Component>()
    }
}

impl<F: FnMut(&str)> Write for Lines<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished.extend(piece);
            if self.unfinished.pop_if(|last| *last == b'\n').is_some() {
                (self.receive)(&String::from_utf8_lossy(&std::mem::take(&mut self.unfinished)));
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
