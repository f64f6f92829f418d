//! What each program was compiled from. A debugger compiles its expressions with that of the installed one, since code that was
//! compiled against any other could be ill typed.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use bpvm_bytecode::Program;
use bpvm_compiler::ProgramInput;

#[derive(Default)]
pub(crate) struct ProgramInputs(RefCell<Vec<(Weak<Program>, ProgramInput)>>);

impl ProgramInputs {
    /// For a program that may be installed. It forgets those that have been replaced or refused.
    pub fn add(&self, program: &Arc<Program>, input: ProgramInput) {
        let mut all = self.0.borrow_mut();
        all.retain(|(program, _)| program.strong_count() > 0);
        all.push((Arc::downgrade(program), input));
    }

    #[cfg(feature = "debugger")]
    pub fn of(&self, program: &Arc<Program>) -> Option<ProgramInput> {
        self.0.borrow().iter().find(|(own, _)| own.as_ptr() == Arc::as_ptr(program)).map(|(_, input)| input.clone())
    }
}
