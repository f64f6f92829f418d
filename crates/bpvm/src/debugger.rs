//! Letting a debugger attach to a game.

use std::any::Any;
use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bpvm_debugger::{self as debugger, Host};
use bpvm_vm::Observer;

use crate::{Context, Error, Result};

/// Listens for an editor that speaks the Debug Adapter Protocol. Give it to a VM with [`Context::set_debugger`].
///
/// Scripts run at full speed until an editor attaches. While one is stopped, the call that runs it does not return.
///
/// ```
/// let token = bpvm::Debugger::random_token()?;
/// let debugger = bpvm::Debugger::listen(0, &token)?;
/// assert!(debugger.address().ip().is_loopback());
/// println!("attach to port {} with the token {token}", debugger.address().port());
///
/// let mut vm = bpvm::Vm::builder().build()?;
/// vm.set_debugger(Some(debugger))?;
/// # Ok::<(), bpvm::Error>(())
/// ```
pub struct Debugger(pub(crate) Box<debugger::Debugger>);

/// Tells any thread whether a debugger has stopped a script, so that a watchdog does not count that time.
#[derive(Clone, Debug)]
pub struct StopSignal(Arc<AtomicBool>);

impl Debugger {
    /// Listens on a port of the loopback interface, or with 0 on any that is free. An editor has to give the token, since it can
    /// then run any script code. Only one is attached at a time.
    pub fn listen(port: u16, token: &str) -> Result<Self> {
        if token.trim().is_empty() {
            return Err(Error::new("a debugger needs a token, and this one is empty"));
        }
        let listening = debugger::Debugger::listen(port, token.into(), host());
        let failure = |cause| Error::new(format!("cannot listen for a debugger on port {port}: {cause}"));
        Ok(Self(Box::new(listening.map_err(failure)?)))
    }

    /// A token that cannot be guessed.
    pub fn random_token() -> Result<String> {
        debugger::random_token().map_err(|cause| Error::new(format!("cannot make a token: {cause}")))
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.0.address().expect("only `bps dap` has a debugger that does not listen")
    }

    /// Says where on the disk the program's relative paths start, if the [`Loader`](crate::Loader) does not
    /// [identify](crate::Loader::identify) a file by its real path, or the sources are given as text.
    #[must_use]
    pub fn source_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.0.host().source_folder = Some(folder.into());
        self
    }

    /// Makes [`Context::set_debugger`] wait until an editor has attached and set its breakpoints.
    #[must_use]
    pub fn wait_for_client(mut self) -> Self {
        self.0.wait_for_client();
        self
    }

    /// A handle that says when it has stopped a script.
    pub fn stop_signal(&self) -> StopSignal {
        StopSignal(self.0.is_stopped())
    }
}

impl StopSignal {
    /// Whether a script is stopped now.
    pub fn is_stopped(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// # Debugging
impl Context {
    /// Gives the VM a debugger or takes it away, and returns the one that it had. That keeps its editor, and can go to another
    /// VM. It fails while a script is running.
    pub fn set_debugger(&mut self, debugger: Option<Debugger>) -> Result<Option<Debugger>> {
        let old = self.machine.set_observer(debugger.map(|debugger| debugger.0 as Box<dyn Observer>))?;
        self.serve_debugger();
        Ok(old.and_then(|old| (old as Box<dyn Any>).downcast().ok()).map(Debugger))
    }

    /// Lets an editor attach, and answers it. [`step`](Self::step) and [`advance_clock`](Self::advance_clock) do this, so only a
    /// host that calls neither for a while has to, as in a menu.
    pub fn serve_debugger(&mut self) {
        self.machine.serve_observer();
    }
}

impl fmt::Debug for Debugger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Debugger").field("address", &self.0.address()).finish_non_exhaustive()
    }
}

pub(crate) fn host() -> Host {
    Host {
        program_input: |machine| {
            Context::of(machine).host().scripts.program_inputs.of(machine.heap().schema().program())
        },
        locate: |machine, path| Context::of_mut(machine).host_mut().scripts.loader.identify(path).into(),
        source_folder: None,
        is_stopped: Arc::default(),
    }
}
