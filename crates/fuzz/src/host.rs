//! A VM as the targets drive it, which keeps what it prints and treats a caught panic as a finding.

use std::sync::{Arc, Mutex};

use bpvm::{Builder, Error, ErrorKind, Jit, Vm, internal};
use bpvm_compiler::{Loaded, Loader};

use crate::generate::CASES;

pub const PATH: &str = "main.bps";
pub const FRAME_SECONDS: f64 = 0.5;
/// The limits for code that nothing has shown to end.
const FUEL: u64 = 3_000;
const HEAP_BYTES: usize = 2 << 20;

/// A fault in bpvm, in words. The first line says only what kind it is.
pub type Finding = String;

pub struct Host {
    pub vm: Vm,
    output: Arc<Mutex<String>>,
}

/// Serves one text under any path.
pub struct OneFile<'t>(pub &'t str);

impl Host {
    /// Its scripts can import nothing, and are only interpreted unless `configure` says otherwise.
    pub fn new(configure: impl FnOnce(Builder) -> Builder) -> Self {
        let output = Arc::new(Mutex::new(String::new()));
        let printed = output.clone();
        let print = move |line: &str| printed.lock().expect("printing does not panic").extend([line, "\n"]);
        let builder = Vm::builder()
            .jit(Jit::Off)
            .seed(0)
            .on_print(print)
            .loader(|_: &str| Err(std::io::ErrorKind::NotFound.into()));
        Self { vm: configure(builder).build().expect("the built-in classes are sound"), output }
    }

    pub fn limited(configure: impl FnOnce(Builder) -> Builder) -> Self {
        Self::new(|builder| configure(builder.fuel(FUEL).heap_limit(HEAP_BYTES).call_depth_limit(60)))
    }

    pub fn take_output(&mut self) -> String {
        std::mem::take(&mut *self.output.lock().expect("printing does not panic"))
    }

    /// Does something on a full tank. An error joins the output, and is a finding only if it was a panic.
    pub fn attempt<T>(&mut self, action: impl FnOnce(&mut Vm) -> bpvm::Result<T>) -> Result<Option<T>, Finding> {
        self.vm.set_fuel(FUEL);
        action(&mut self.vm).map(Some).or_else(|error| self.note(&[error]).map(|()| None))
    }

    pub fn note(&mut self, errors: &[Error]) -> Result<(), Finding> {
        errors.iter().try_for_each(|error| {
            let report = error.render(false);
            if error.kind() == ErrorKind::Panic {
                return Err(format!("the VM panicked\n{report}"));
            }
            self.output.lock().expect("printing does not panic").extend([&report, "\n"]);
            Ok(())
        })
    }

    pub fn call(&mut self, function: &str) -> Result<(), Finding> {
        self.attempt(|vm| vm.call_function::<()>(function, ())).map(drop)
    }

    pub fn step(&mut self) -> Result<(), Finding> {
        let errors = self.attempt(|vm| Ok(vm.step(FRAME_SECONDS)))?;
        self.note(&errors.unwrap_or_default())
    }

    /// Uses the state of a generated program, and changes it by one of its cases.
    pub fn play(&mut self, turn: usize) -> Result<(), Finding> {
        self.verify()?;
        self.call("dump")?;
        self.step()?;
        self.call(&format!("case{}", turn % CASES))?;
        self.call("main")
    }

    pub fn save(&mut self) -> Result<Option<String>, Finding> {
        let mut bytes = Vec::new();
        let saved = self.attempt(|vm| vm.save(&mut bytes))?;
        saved.map(|()| String::from_utf8(bytes).map_err(|_| "a save is not UTF-8".into())).transpose()
    }

    pub fn verify(&self) -> Result<(), Finding> {
        internal::verify_heap(&self.vm).map_err(|problem| format!("the heap is not well typed\n{problem}"))
    }
}

/// Fails with `what` and the first line that differs, unless two texts are the same.
pub fn same(what: &str, expected: &str, found: &str) -> Result<(), Finding> {
    let lines = |text| str::lines(text).chain(["the end"]);
    let difference = lines(expected).zip(lines(found)).find(|(expected, found)| expected != found);
    difference.map_or(Ok(()), |(expected, found)| Err(format!("{what}\nexpected: {expected}\n   found: {found}")))
}

impl Loader for OneFile<'_> {
    fn load(&mut self, _: Option<&str>, path: &str) -> Result<Loaded, String> {
        Ok(Loaded { key: String::new(), path: path.into(), text: self.0.into() })
    }
}
