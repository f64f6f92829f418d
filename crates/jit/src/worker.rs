//! The thread that compiles. A running script never waits for it, unless its VM compiles every function before its first call.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, JoinHandle};

use bpvm_object::catch_panic;

use crate::backend::Compiler;
use crate::{Code, Job, Refusal};

/// After a function with more instructions than this, the compiler is dropped, since its buffers have grown to megabytes.
const LARGE: usize = 1_000;

type Outcome = OnceLock<Result<Code, Refusal>>;

/// Dropping it waits for the jobs that are still wanted, so their [`Pending`]s should be dropped first.
pub struct Worker {
    /// Both are there until it is dropped.
    jobs: Option<Sender<(Job, Weak<Outcome>)>>,
    thread: Option<JoinHandle<()>>,
}

/// Machine code that has been asked for. Dropping it frees the code, or else withdraws the job.
pub struct Pending(Arc<Outcome>);

impl Worker {
    pub fn start() -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let thread = thread::Builder::new().name("bpvm-jit".into()).spawn(move || work(&receiver))?;
        Ok(Self { jobs: Some(sender), thread: Some(thread) })
    }

    /// Asks the system to run the next jobs on another core than the calling thread's.
    pub fn keep_off_this_core(&self) {
        #[cfg(all(feature = "cranelift", target_os = "linux"))]
        crate::affinity::keep_off_this_core(self.thread.as_ref().expect("it has not been dropped"));
    }

    pub fn submit(&self, job: Job) -> Pending {
        let outcome = Arc::new(Outcome::new());
        let jobs = self.jobs.as_ref().expect("it has not been dropped");
        jobs.send((job, Arc::downgrade(&outcome))).expect("the thread outlives its sender");
        Pending(outcome)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // The thread ends when it has no sender. It catches its own panics, so there is none to pass on.
        self.jobs = None;
        if let Some(thread) = self.thread.take() {
            _ = thread.join();
        }
    }
}

impl Pending {
    /// There is none while the job is waiting or under way.
    pub fn outcome(&self) -> Option<&Result<Code, Refusal>> {
        self.0.get()
    }

    pub fn wait(&self) {
        self.0.wait();
    }
}

fn work(jobs: &Receiver<(Job, Weak<Outcome>)>) {
    let mut kept: Option<Compiler> = None;
    for (job, outcome) in jobs {
        let Some(outcome) = outcome.upgrade() else { continue };
        // A compiler that has failed may be in any state, so only one that succeeds is kept for the next job.
        let compile = || {
            let mut compiler = kept.take().map_or_else(Compiler::new, Ok)?;
            let code = compiler.compile(&job)?;
            kept = (job.source.nodes.len() <= LARGE).then_some(compiler);
            Ok(code)
        };
        let compiled = catch_panic(compile).unwrap_or_else(|message| Err(Refusal::Fault(message)));
        outcome.get_or_init(|| compiled);
    }
}
