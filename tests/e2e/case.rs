//! A script, and what its comments say must happen when it runs.
//!
//! | Mark | Meaning |
//! |---|---|
//! | `// expect: TEXT` | The next line of standard output. Every line must be listed. |
//! | `// error: WORD` | Exit status 1, and WORD on standard error. After code, that line must be named too. |
//! | `// report: WORD` | WORD on standard error |
//! | `// args: FLAGS` | More flags for `bps run` |
//!
//! Marks are removed before the script runs, or a word would match its own comment in a source excerpt. A script
//! imports from the `support` folder beside it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

use crate::sandbox::{Outcome, PROGRAM, Sandbox, repository};

/// The name of the folders whose files are only imported.
pub const SUPPORT: &str = "support";

/// What went wrong with a case, if anything did.
pub type Verdict = Result<(), String>;

#[derive(Default)]
pub struct Case {
    /// Where the case is, from the root of the repository.
    pub name: String,
    source: String,
    support: Option<PathBuf>,
    /// More files to put beside it, each with its name.
    pub files: Vec<(String, String)>,
    output: Vec<String>,
    words: Vec<String>,
    error_lines: Vec<usize>,
    fails: bool,
    flags: Vec<String>,
}

impl Case {
    pub fn load(path: &Path) -> Self {
        let support = Some(path.with_file_name(SUPPORT)).filter(|folder| folder.is_dir());
        Self { support, ..Self::parse(display_path(path), &fs::read_to_string(path).unwrap()) }
    }

    pub fn parse(name: String, text: &str) -> Self {
        let mut case = Self { name, ..Self::default() };
        for (number, line) in (1..).zip(text.lines()) {
            let (code, mark) = split_mark(line);
            case.source.extend([code, "\n"]);
            match mark {
                Some((Mark::Expect, text)) => case.output.push(text.into()),
                Some((Mark::Report, word)) => case.words.push(word.into()),
                Some((Mark::Args, flags)) => case.flags.extend(flags.split_whitespace().map(String::from)),
                Some((Mark::Error, word)) => {
                    case.fails = true;
                    case.words.push(word.into());
                    case.error_lines.extend((!code.trim().is_empty()).then_some(number));
                }
                None => {}
            }
        }
        case
    }

    /// Judges `bps run`, with the flags of `mode` before the case's own.
    pub fn run(&self, mode: &[&str]) -> Verdict {
        self.run_as(mode, Sandbox::command)
    }

    pub fn run_on_a_small_stack(&self, mode: &[&str]) -> Verdict {
        self.run_as(mode, Sandbox::command_on_a_small_stack)
    }

    fn run_as(&self, mode: &[&str], command: fn(&Sandbox, &[&str]) -> Command) -> Verdict {
        let (sandbox, flags) = (self.sandbox(), Vec::from_iter(self.flags.iter().map(String::as_str)));
        let outcome = Outcome::of(command(&sandbox, &[&["run", PROGRAM], mode, &flags].concat()), "");
        self.judge(&outcome)?;
        self.judge_error_lines(&outcome)
    }

    /// Judges `bps repl`, with the case as its input.
    pub fn type_into_repl(&self, mode: &[&str]) -> Verdict {
        let sandbox = self.sandbox();
        self.judge(&Outcome::of(sandbox.command(&[&["repl"], mode].concat()), &self.source))
    }

    /// Judges the exit status of `bps check`.
    pub fn check(&self, status: i32) -> Verdict {
        judge_status(&self.sandbox().bps(&["check", PROGRAM]), status)
    }

    fn sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::with_program(&self.source);
        self.files.iter().for_each(|(name, text)| sandbox.write(name, text));
        if let Some(folder) = &self.support {
            for file in WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
                let path = Path::new(SUPPORT).join(file.path().strip_prefix(folder).unwrap());
                sandbox.write(path, fs::read(file.path()).unwrap());
            }
        }
        sandbox
    }

    fn judge(&self, outcome: &Outcome) -> Verdict {
        judge_status(outcome, i32::from(self.fails))?;
        let printed: Vec<&str> = outcome.stdout.lines().collect();
        for index in 0..printed.len().max(self.output.len()) {
            let (found, expected) = (printed.get(index).copied(), self.output.get(index).map(String::as_str));
            if found != expected {
                let [found, expected] = [found, expected].map(|line| line.unwrap_or("(the end of the output)"));
                return Err(format!("output line {}\n    expected: {expected}\n       found: {found}", index + 1));
            }
        }
        self.words.iter().try_for_each(|word| judge_word(outcome, word))
    }

    fn judge_error_lines(&self, outcome: &Outcome) -> Verdict {
        self.error_lines.iter().try_for_each(|line| judge_word(outcome, &format!("{PROGRAM}:{line}:")))
    }
}

/// `path` from the root of the repository, with forward slashes on every system.
pub fn display_path(path: &Path) -> String {
    path.strip_prefix(repository()).unwrap().to_string_lossy().replace('\\', "/")
}

#[derive(Clone, Copy)]
enum Mark {
    Expect,
    Error,
    Report,
    Args,
}

/// Splits a line into its code and its first mark.
fn split_mark(line: &str) -> (&str, Option<(Mark, &str)>) {
    const MARKS: [(&str, Mark); 4] = [
        ("// expect:", Mark::Expect),
        ("// error:", Mark::Error),
        ("// report:", Mark::Report),
        ("// args:", Mark::Args),
    ];
    let found = MARKS.iter().filter_map(|&(opening, mark)| Some((line.split_once(opening)?, mark)));
    match found.min_by_key(|((code, _), _)| code.len()) {
        Some(((code, text), mark)) => (code, Some((mark, text.strip_prefix(' ').unwrap_or(text)))),
        None => (line, None),
    }
}

fn judge_status(outcome: &Outcome, status: i32) -> Verdict {
    if outcome.status == Some(status) {
        return Ok(());
    }
    Err(format!("expected exit status {status}, but: {}", outcome.summary()))
}

fn judge_word(outcome: &Outcome, word: &str) -> Verdict {
    if outcome.mentions(word) {
        return Ok(());
    }
    Err(format!("{word:?} is not on standard error: {}", outcome.summary()))
}

#[test]
fn a_wrong_expectation_fails() {
    let verdict = |text| Case::parse(String::new(), text).run(&[]);
    assert_eq!(verdict("fn main() { print(1); } // expect: 1"), Ok(()));
    assert_eq!(verdict("fn main() { error(\"b\" + \"ang\"); } // error: BANG"), Ok(()));
    for text in [
        "fn main() { print(1); } // expect: 2",
        "fn main() { print(1); }",
        "fn main() { } // expect: 1",
        "fn main() { } // error:",
        "fn main() { } // report: whisper",
        "fn main() { error(\"bang\"); }",
        "fn main() { error(\"bang\"); } // error: whisper",
        "fn main() { error(\"bang\"); }\nfn other() { } // error: bang",
    ] {
        assert!(verdict(text).is_err(), "{text}");
    }
}
