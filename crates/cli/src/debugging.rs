//! The debugger of a run: one that listens because of `--debug`, or that of the editor which has launched it.

use std::sync::{Mutex, OnceLock};

use bpvm::{Debugger, Error, StopSignal, Vm};

use crate::lock;
use crate::report::{self, Failure, Outcome};

/// Arguments are visible to every user of a machine, so a token of one's own choice comes from here.
const TOKEN_VARIABLE: &str = "BPS_DEBUG_TOKEN";

#[derive(clap::Args)]
pub struct Debugging {
    /// Listen for a debugger on a loopback port. The token is that in BPS_DEBUG_TOKEN, or else a new one
    #[arg(long, value_name = "PORT", num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    debug: Option<u16>,
    /// Run nothing until a debugger has attached
    #[arg(long, requires = "debug")]
    wait_for_debugger: bool,
    /// The debugger, while no VM has it.
    #[arg(skip)]
    idle: Mutex<Option<Debugger>>,
    #[arg(skip)]
    signal: OnceLock<StopSignal>,
}

impl Debugging {
    /// Does what the flags ask for.
    pub fn listen(&self) -> Outcome {
        let Some(port) = self.debug else { return Ok(()) };
        let chosen = std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.is_empty());
        let token = chosen.clone().map_or_else(Debugger::random_token, Ok)?;
        let debugger = Debugger::listen(port, &token).map_err(|error: Error| Failure::misuse(error.to_string()))?;
        let token = if chosen.is_some() { format!("in {TOKEN_VARIABLE}") } else { token };
        report::changes(&format!("a debugger can attach to port {} with the token {token}", debugger.address().port()));
        self.set(if self.wait_for_debugger { debugger.wait_for_client() } else { debugger });
        Ok(())
    }

    pub fn set(&self, debugger: Debugger) {
        self.signal.get_or_init(|| debugger.stop_signal());
        *lock(&self.idle) = Some(debugger);
    }

    /// Gives the debugger to a VM, unless one has it.
    pub fn lend(&self, vm: &mut Vm) -> Outcome {
        let debugger = lock(&self.idle).take();
        if debugger.is_some() {
            vm.set_debugger(debugger)?;
        }
        Ok(())
    }

    /// Takes the debugger back from a VM that will run no more.
    pub fn take_back(&self, vm: &mut Vm) {
        if let Ok(Some(debugger)) = vm.set_debugger(None) {
            self.set(debugger);
        }
    }

    pub fn take(&self) -> Option<Debugger> {
        lock(&self.idle).take()
    }

    pub fn stop_signal(&self) -> Option<StopSignal> {
        self.signal.get().cloned()
    }
}
