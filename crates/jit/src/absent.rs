//! Stands in for the compiler where that is not built, so that the VM needs no conditional code.

use crate::{Entry, Job, Refusal};

pub const IS_BUILT: bool = false;

pub enum Code {}

pub(crate) enum Compiler {}

pub fn is_available() -> bool {
    false
}

impl Code {
    pub fn entries(&self) -> [Entry; 2] {
        match *self {}
    }
}

impl Compiler {
    pub fn new() -> Result<Self, Refusal> {
        Err(Refusal::System("this build cannot make machine code".into()))
    }

    pub fn compile(&mut self, _: &Job) -> Result<Code, Refusal> {
        match *self {}
    }
}
