//! Runs `bps` in a temporary folder, so that the paths in its messages are short and the same on every machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::process;
use std::time::Duration;

use tempfile::TempDir;

/// The file name of the program under test. It is neutral, so that no expected word can match it.
pub const PROGRAM: &str = "case.bps";

/// Only a guard against hangs: generous, because debug builds on a busy machine are slow.
pub const TIMEOUT: Duration = Duration::from_secs(120);

/// The root of the repository.
pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Runs `source` with `bps run` and `flags`.
pub fn run(source: &str, flags: &[&str]) -> Outcome {
    Sandbox::with_program(source).bps(&[&["run", PROGRAM], flags].concat())
}

/// A temporary working folder for `bps`.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder that holds `source` as [`PROGRAM`].
    pub fn with_program(source: impl AsRef<[u8]>) -> Self {
        let sandbox = Self::new();
        sandbox.write(PROGRAM, source);
        sandbox
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.0.path().join(path)).unwrap()
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Runs `bps` to its end, with no input.
    pub fn bps(&self, args: &[&str]) -> Outcome {
        Outcome::of(self.command(args), "")
    }

    /// A `bps` command whose colours do not depend on the environment of the tests.
    pub fn command(&self, args: &[&str]) -> process::Command {
        self.prepare(process::Command::new(env!("CARGO_BIN_EXE_bps")), args)
    }

    /// The same with a stack of 2 MiB, which is the least that the VM promises to work with. Only Unix has a way to ask for it.
    pub fn command_on_a_small_stack(&self, args: &[&str]) -> process::Command {
        if !cfg!(unix) {
            return self.command(args);
        }
        let mut shell = process::Command::new("sh");
        shell.args(["-c", r#"ulimit -s 2048 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_bps")]);
        self.prepare(shell, args)
    }

    fn prepare(&self, mut command: process::Command, args: &[&str]) -> process::Command {
        command.args(args).current_dir(self.0.path());
        command.env_remove("NO_COLOR").env_remove("CLICOLOR").env_remove("CLICOLOR_FORCE");
        command
    }
}

/// What a finished `bps` left behind.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    /// `None` if it was ended by a signal, which includes running out of time.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: process::Command, input: impl AsRef<[u8]>) -> Self {
        let output =
            assert_cmd::Command::from_std(command).write_stdin(input.as_ref()).timeout(TIMEOUT).output().unwrap();
        Self {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Whether `word` is on standard error, in any case.
    pub fn mentions(&self, word: &str) -> bool {
        self.stderr.to_lowercase().contains(&word.to_lowercase())
    }

    /// The exit status and the start of standard error, for a failure message.
    pub fn summary(&self) -> String {
        let status = match self.status {
            Some(status) => format!("exit status {status}"),
            None => format!("ended by a signal, or still running after {TIMEOUT:?}"),
        };
        let stderr: String = self.stderr.lines().take(12).map(|line| format!("\n    {line:.200}")).collect();
        status + &stderr
    }

    /// Asserts that the run succeeded, and gives its standard output.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.summary());
        self.stdout
    }

    /// Asserts that the run ended with `status` and mentioned `word`.
    #[track_caller]
    pub fn failure(self, status: i32, word: &str) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.summary());
        assert!(self.mentions(word), "{word:?} is not on standard error: {}", self.summary());
        self
    }
}
