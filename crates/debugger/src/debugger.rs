//! The machine's observer. It lasts while clients come and go.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use bpvm_compiler::ProgramInput;
use bpvm_vm::{Event, Machine, Observer};

use crate::Client;
use crate::listener::Listener;
use crate::session::Session;

pub struct Debugger {
    listener: Option<Listener>,
    session: Option<Session>,
    host: Host,
    /// Whether the next turn between frames is to wait for a client.
    waits_for_client: bool,
    /// For a client that has launched the program.
    on_leave: Option<Box<dyn FnOnce() + Send>>,
}

/// What the debugger needs of whoever loads the scripts.
#[derive(Clone)]
pub struct Host {
    /// What the installed program was compiled from.
    pub program_input: fn(&Machine) -> Option<ProgramInput>,
    /// Where the file with one of the program's paths is on the disk, if it is anywhere.
    pub locate: fn(&mut Machine, &str) -> PathBuf,
    /// The folder that relative paths start from, if the loader does not know it.
    pub source_folder: Option<PathBuf>,
    /// True while a script is stopped, or is running for the client.
    pub is_stopped: Arc<AtomicBool>,
}

/// How a program is launched.
pub struct Launch {
    pub stops_on_entry: bool,
    /// It runs at full speed, and the client only gets its output.
    pub never_stops: bool,
    /// It is called if the client leaves before the program ends.
    pub on_leave: Box<dyn FnOnce() + Send>,
}

impl Debugger {
    pub fn listen(port: u16, token: String, host: Host) -> io::Result<Self> {
        let listener = Some(Listener::new(port, token)?);
        Ok(Self { listener, session: None, host, waits_for_client: false, on_leave: None })
    }

    /// The client's `launch` is answered once the debugger has a machine. No script runs until it has set its breakpoints.
    pub fn launch(client: Client, launch: Launch, host: Host) -> Self {
        let session = Some(Session::new(client, host.clone(), launch.stops_on_entry, launch.never_stops));
        Self { listener: None, session, host, waits_for_client: true, on_leave: Some(launch.on_leave) }
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.listener.as_ref().map(|listener| listener.address)
    }

    pub fn host(&mut self) -> &mut Host {
        &mut self.host
    }

    pub fn is_stopped(&self) -> Arc<AtomicBool> {
        self.host.is_stopped.clone()
    }

    pub fn wait_for_client(&mut self) {
        self.waits_for_client = true;
    }

    /// For when a launched program has ended: tells the client, and waits until it leaves.
    pub fn finish(self, status: u8, reason: &str) {
        if let Some(session) = self.session {
            session.finish(status, reason);
        }
    }

    fn admit(&mut self) {
        let Some(listener) = &self.listener else { return };
        let client =
            if self.waits_for_client { listener.arrivals.recv().ok() } else { listener.arrivals.try_recv().ok() };
        self.session = client.map(|client| {
            let stops_on_entry = client.arguments()["stopOnEntry"] == true;
            Session::new(client, self.host.clone(), stops_on_entry, false)
        });
    }

    fn dismiss(&mut self) {
        self.session = None;
        if let Some(listener) = &self.listener {
            listener.note_departure();
        }
        if let Some(on_leave) = self.on_leave.take() {
            on_leave();
        }
    }
}

impl Observer for Debugger {
    fn notify(&mut self, machine: &mut Machine, event: Event<'_>) {
        let is_idle = matches!(event, Event::Idle);
        // A script that was stopped has to finish in the code that it is running, so this may come later than the client left.
        if is_idle && self.session.is_none() {
            machine.set_debugged(false);
            self.admit();
        }
        if let Some(session) = &mut self.session {
            let waits = is_idle && std::mem::take(&mut self.waits_for_client);
            let outcome = if waits { session.wait_until_configured(machine) } else { session.notify(machine, event) };
            if outcome.is_err() {
                self.dismiss();
            }
        }
    }
}
