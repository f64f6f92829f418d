//! What can stop a benchmark run.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no benchmark named `{name}`; choose from {}", known.join(", "))]
    UnknownBenchmark { name: String, known: Vec<String> },
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} has no `// expect:` line to check its result against", path.display())]
    NoChecksum { path: PathBuf },
    #[error("cannot start {command}: {cause}")]
    NotStarted { command: String, cause: io::Error },
    #[error("{command} failed ({status})\n{stderr}")]
    Failed { command: String, status: ExitStatus, stderr: String },
    #[error("{command} printed {printed:?}, but the checksum is {expected:?}")]
    WrongChecksum { command: String, printed: String, expected: String },
    #[error(transparent)]
    Script(#[from] bpvm::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}
