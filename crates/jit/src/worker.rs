//! The thread that compiles. Nothing ever waits for it, except a VM that has asked for every function to be compiled before it runs.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock, Weak};
use std::{io, thread};

use bpvm_object::catch_panic;

use crate::backend::Compiler;
use crate::{Code, Job, Refusal};

type Outcome = OnceLock<Result<Code, Refusal>>;

/// The thread ends once this has been dropped and it has passed over the jobs that are left.
pub struct Worker(Sender<(Job, Weak<Outcome>)>);

/// Machine code that has been asked for. Dropping it frees the code, or else withdraws the job.
pub struct Pending(Arc<Outcome>);

impl Worker {
    pub fn start() -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().name("bpvm-jit".into()).spawn(move || work(&receiver))?;
        Ok(Self(sender))
    }

    pub fn submit(&self, job: Job) -> Pending {
        let outcome = Arc::new(Outcome::new());
        self.0.send((job, Arc::downgrade(&outcome))).expect("the thread outlives its sender");
        Pending(outcome)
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
            kept = Some(compiler);
            Ok(code)
        };
        let compiled = catch_panic(compile).unwrap_or_else(|message| Err(Refusal::Fault(message)));
        outcome.get_or_init(|| compiled);
    }
}
