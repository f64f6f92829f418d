//! `bps repl`. Lines come from a pipe or from the `editor`, and are gathered into inputs in the same way for both.
//! The program itself is kept by a [`Session`].

mod commands;
mod completion;
mod editor;
mod highlight;
mod inspect;
mod unfinished;

use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bpvm::{Error, ErrorKind, Vm};
use bpvm_grammar::lexer::lex;
use bpvm_session::{Evaluated, Notice, Session};

use self::unfinished::{Line, Unfinished, command};
use crate::report::{self, Failure, Outcome};

#[derive(clap::Args)]
pub struct Repl {
    /// A file to load first. Its `main` is not run
    file: Option<String>,
}

/// A running program, and the lines that do not make a whole input yet.
struct Shell {
    vm: Vm,
    session: Session,
    /// The file on the command line, for as long as it does not compile.
    unloaded: Option<String>,
    unfinished: Unfinished,
    /// Set if a line of `unfinished` is not text. The rest of that input is still gathered, and none of it is run.
    has_invalid_line: bool,
    /// The number of the next line, and that of the first line of `unfinished`.
    line: u32,
    first_line: u32,
    has_failed: bool,
    has_quit: bool,
    /// Set by Ctrl-C, for the loops that run no script and so would not see the VM's interrupt.
    is_interrupted: Arc<AtomicBool>,
}

impl Repl {
    pub fn execute(self) -> Outcome {
        let mut shell = Shell::new(self.file)?;
        if io::stdin().is_terminal() && io::stdout().is_terminal() {
            return editor::run_interactively(shell);
        }
        for line in io::stdin().lock().split(b'\n') {
            let line = line.map_err(|error| Error::new(format!("cannot read the input: {error}")))?;
            match String::from_utf8(line) {
                Ok(line) => shell.take_line(&line)?,
                Err(error) => shell.refuse_line(&String::from_utf8_lossy(error.as_bytes()))?,
            }
            if shell.has_quit {
                break;
            }
        }
        shell.finish()?;
        let has_failed = shell.has_failed;
        crate::leave_to_exit(shell);
        if has_failed { Err(Failure::Reported(report::FAILED)) } else { Ok(()) }
    }
}

impl Shell {
    fn new(file: Option<String>) -> Result<Self, Failure> {
        let mut shell = Self {
            vm: Vm::builder().build()?,
            session: Session::default(),
            unloaded: file,
            unfinished: Unfinished::default(),
            has_invalid_line: false,
            line: 1,
            first_line: 1,
            has_failed: false,
            has_quit: false,
            is_interrupted: Arc::default(),
        };
        if shell.unloaded.is_some() {
            match shell.reload("") {
                Err(Failure::Errors(errors)) if errors[0].kind() == ErrorKind::Unreadable => {
                    return Err(Failure::Errors(errors));
                }
                outcome => shell.recover(outcome)?,
            }
            shell.session.forget_history();
        }
        Ok(shell)
    }

    /// Runs the input that this line completes, if it does. It fails only if the session cannot go on.
    fn take_line(&mut self, line: &str) -> Outcome {
        let line = if self.line == 1 { line.trim_start_matches('\u{feff}') } else { line };
        if self.unfinished.is_empty() {
            self.first_line = self.line;
        }
        self.line = self.line.saturating_add(1);
        let outcome = match self.unfinished.add(line) {
            Line::Command(name, argument) => self.run_command(name, argument),
            Line::EndOfInput => self.take_input(),
            Line::PartOfInput => return Ok(()),
        };
        self.has_quit |= self.vm.has_quit();
        self.recover(outcome)
    }

    /// Drops a line that is not text, with the whole input that it is part of. `readable` is what can be made of it, which
    /// shows where that input ends.
    fn refuse_line(&mut self, readable: &str) -> Outcome {
        self.show_errors(&[Error::new(format!("line {} is not UTF-8 text, so its input was not run", self.line))]);
        if command(readable).is_some() && self.unfinished.is_between_inputs() {
            return self.take_line("");
        }
        self.has_invalid_line = true;
        self.take_line(readable)
    }

    /// Reports what the end of the lines has cut short.
    fn finish(&mut self) -> Outcome {
        let outcome = match self.unfinished.is_in_block {
            true => Err(Error::new("the input ended between `:begin` and `:end`, so those lines were not run").into()),
            false => self.take_input(),
        };
        self.recover(outcome)
    }

    fn take_input(&mut self) -> Outcome {
        let text = self.unfinished.take();
        if !std::mem::take(&mut self.has_invalid_line)
            && !lex(&text).is_blank()
            && let Some(value) = self.evaluate(&text)?
        {
            writeln!(io::stdout(), "{}", value.text(&self.vm)?)?;
        }
        Ok(())
    }

    fn evaluate(&mut self, text: &str) -> Result<Option<Evaluated>, Failure> {
        let (notice, pending) = self.session.enter(&mut self.vm, text, self.first_line)?;
        self.show_notice(notice);
        Ok(self.session.run(&mut self.vm, pending)?)
    }

    fn show_notice(&mut self, Notice { warnings, report, errors }: Notice) {
        report::warn(&warnings);
        report::changes(&report);
        self.show_errors(&errors);
    }

    fn show_errors(&mut self, errors: &[Error]) {
        self.has_failed |= !errors.is_empty();
        errors.iter().for_each(report::error);
    }

    /// Reports the errors of an input, unless they say that the output is gone.
    fn recover(&mut self, outcome: Outcome) -> Outcome {
        match outcome {
            Err(Failure::Errors(errors))
                if !errors.iter().any(|error| matches!(error.kind(), ErrorKind::Output(_))) =>
            {
                self.show_errors(&errors);
                Ok(())
            }
            Err(Failure::Reported(_)) => {
                self.has_failed = true;
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn forget_interrupt(&self) {
        self.is_interrupted.store(false, Ordering::Relaxed);
        self.vm.interrupt_handle().cancel();
    }
}
