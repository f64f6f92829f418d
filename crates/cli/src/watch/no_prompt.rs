//! Takes the place of `prompt` on systems other than Unix, which give no way to end a line editor that is waiting for a key.

use bpvm::Vm;
use bpvm_session::Notice;

use super::watchdog::Watchdog;
use crate::report::Failure;
use crate::run::Run;

/// It has no values.
pub enum Prompt {}

impl Prompt {
    pub fn open(_: &mut Vm, _: &Run, _: &Watchdog) -> Result<Option<Self>, Failure> {
        Ok(None)
    }

    pub fn serve(&mut self, _: &mut Vm, _: &Watchdog) -> Result<Option<bool>, Failure> {
        match *self {}
    }

    pub fn has_quit(&self) -> bool {
        match *self {}
    }

    pub fn reload_if_changed(&mut self, _: &mut Vm) -> bpvm::Result<Option<Notice>> {
        match *self {}
    }
}
