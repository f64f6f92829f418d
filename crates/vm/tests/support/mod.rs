//! Builds a machine from the source of one file.

use std::sync::Arc;

use bpvm_bytecode::{HostApi, Symbol};
use bpvm_compiler::{Loaded, Loader, compile};
use bpvm_object::{FunctionId, Natives};
use bpvm_vm::{Config, Machine, NativeFunctions};

struct OneFile<'a>(&'a str);

impl Loader for OneFile<'_> {
    fn load(&mut self, _: Option<&str>, path: &str) -> Result<Loaded, String> {
        Ok(Loaded { key: path.into(), path: path.into(), text: self.0.into() })
    }
}

/// The machine, and the program's function `subject`.
pub fn load(source: &str, config: Config) -> (Machine, FunctionId) {
    let compiled = compile(&["test.bps"], &mut OneFile(source), &HostApi::default());
    assert!(!compiled.has_errors(), "{:?}", compiled.diagnostics);
    let program = Arc::new(compiled.program);
    let machine = Machine::new(config, Natives::default(), NativeFunctions::default(), program).unwrap();
    let subject = machine.heap().schema().find_function(&Symbol::script("subject")).unwrap();
    (machine, subject)
}
