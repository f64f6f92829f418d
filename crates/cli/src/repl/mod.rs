//! `bps repl`. Lines come from a pipe or from the `editor`, and are gathered into inputs in the same way for both.
//! The program itself is kept by a [`Session`]. The prompt of `bps run --watch` has the same [`Shell`] and editor.

mod commands;
pub mod completion;
pub mod control_c;
pub mod editor;
mod highlight;
mod inspect;
mod unfinished;

use std::cell::RefCell;
use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::Arc;

use bpvm::{Error, ErrorKind, Vm};
use bpvm_grammar::lexer::lex;
use bpvm_session::{Evaluated, Notice, Session};

use self::control_c::ControlC;
use self::editor::{LineEditor, Typed};
use self::unfinished::{Line, Unfinished, command};
use crate::jit::JitFlag;
use crate::report::{self, Failure, Outcome};
use crate::screen;
use crate::watch::watchdog::{self, Watchdog};

#[derive(clap::Args)]
pub struct Repl {
    /// A file to load first. Its `main` is not run
    file: Option<String>,
    #[command(flatten)]
    jit: JitFlag,
}

/// The source of a running program, and the lines that do not make a whole input yet. It is always given the same VM.
pub struct Shell {
    pub session: Session,
    /// The file on the command line, for as long as it does not compile.
    unloaded: Option<String>,
    unfinished: Unfinished,
    /// Set if a line of `unfinished` is not text. The rest of that input is still gathered, and none of it is run.
    has_invalid_line: bool,
    /// The number of the next line, and that of the first line of `unfinished`.
    line: u32,
    first_line: u32,
    has_failed: bool,
    pub has_quit: bool,
    pub control_c: Arc<ControlC>,
    /// What guards the inputs, under `--watch`.
    pub watchdog: Option<Watchdog>,
    /// Set by each reload that an input makes, to whether the reload's own scripts failed.
    pub has_reload_failed: Option<bool>,
}

impl Repl {
    pub fn execute(self) -> Outcome {
        let (mut shell, mut vm) = (Shell::new(Session::default()), self.jit.apply(Vm::builder()).build()?);
        if let Some(file) = self.file {
            shell.load_first(&mut vm, file)?;
        }
        if io::stdin().is_terminal() && io::stdout().is_terminal() {
            return run_interactively(shell, vm);
        }
        for line in io::stdin().lock().split(b'\n') {
            let line = line.map_err(|error| Error::new(format!("cannot read the input: {error}")))?;
            match String::from_utf8(line) {
                Ok(line) => shell.take_line(&mut vm, &line)?,
                Err(error) => shell.refuse_line(&mut vm, &String::from_utf8_lossy(error.as_bytes()))?,
            }
            if shell.has_quit {
                break;
            }
        }
        shell.finish(&mut vm)?;
        let has_failed = shell.has_failed;
        crate::leave_to_exit((shell, vm));
        if has_failed { Err(Failure::Reported(report::FAILED)) } else { Ok(()) }
    }
}

/// Reads and runs inputs until the user leaves. An error at a terminal has been seen, so it does not set the status.
fn run_interactively(shell: Shell, vm: Vm) -> Outcome {
    let (interrupt, control_c) = (vm.interrupt_handle(), shell.control_c.clone());
    ctrlc::set_handler(move || control_c.press(&interrupt)).map_err(editor::terminal_failure)?;

    let (shell, vm) = (RefCell::new(shell), RefCell::new(vm));
    let mut editor = LineEditor::new(|before: &str| completion::complete(&shell.borrow(), &vm.borrow(), before))?;
    writeln!(io::stdout(), "bps {}. Type :help for the commands, and Ctrl-D to leave.", env!("CARGO_PKG_VERSION"))?;
    while !shell.borrow().has_quit {
        match editor.read(("", ""))? {
            Typed::Text(text) => {
                let (mut shell, mut vm) = (shell.borrow_mut(), vm.borrow_mut());
                shell.control_c.forget();
                vm.interrupt_handle().cancel();
                shell.take_text(&mut vm, &text)?;
            }
            Typed::Interrupt => {}
            Typed::End => break,
        }
    }
    Ok(())
}

impl Shell {
    pub fn new(session: Session) -> Self {
        Self {
            session,
            unloaded: None,
            unfinished: Unfinished::default(),
            has_invalid_line: false,
            line: 1,
            first_line: 1,
            has_failed: false,
            has_quit: false,
            control_c: Arc::default(),
            watchdog: None,
            has_reload_failed: None,
        }
    }

    /// Loads the file on the command line. The session begins even if that does not compile, but not if it is unreadable.
    fn load_first(&mut self, vm: &mut Vm, file: String) -> Outcome {
        self.unloaded = Some(file);
        match self.reload(vm, "") {
            Err(Failure::Errors(errors)) if errors[0].kind() == ErrorKind::Unreadable => {
                return Err(Failure::Errors(errors));
            }
            outcome => self.recover(outcome)?,
        }
        self.session.forget_history();
        Ok(())
    }

    /// Runs the lines that the editor has given, up to a `:quit` or a Ctrl-C.
    pub fn take_text(&mut self, vm: &mut Vm, text: &str) -> Outcome {
        for line in text.lines() {
            if !self.has_quit && !self.control_c.is_pressed() {
                self.take_line(vm, line)?;
            }
        }
        Ok(())
    }

    /// Runs the input that this line completes, if it does. It fails only if the session cannot go on.
    fn take_line(&mut self, vm: &mut Vm, line: &str) -> Outcome {
        let line = if self.line == 1 { line.trim_start_matches('\u{feff}') } else { line };
        if self.unfinished.is_empty() {
            self.first_line = self.line;
        }
        self.line = self.line.saturating_add(1);
        let outcome = match self.unfinished.add(line) {
            Line::Command(name, argument) => self.run_command(vm, name, argument),
            Line::EndOfInput => self.take_input(vm),
            Line::PartOfInput => return Ok(()),
        };
        self.has_quit |= vm.has_quit();
        self.recover(outcome)
    }

    /// Drops a line that is not text, with the whole input that it is part of. `readable` is what can be made of it, which
    /// shows where that input ends.
    fn refuse_line(&mut self, vm: &mut Vm, readable: &str) -> Outcome {
        self.show_errors(&[Error::new(format!("line {} is not UTF-8 text, so its input was not run", self.line))]);
        if command(readable).is_some() && self.unfinished.is_between_inputs() {
            return self.take_line(vm, "");
        }
        self.has_invalid_line = true;
        self.take_line(vm, readable)
    }

    /// Reports what the end of the lines has cut short.
    fn finish(&mut self, vm: &mut Vm) -> Outcome {
        let outcome = match self.unfinished.is_in_block {
            true => Err(Error::new("the input ended between `:begin` and `:end`, so those lines were not run").into()),
            false => self.take_input(vm),
        };
        self.recover(outcome)
    }

    fn take_input(&mut self, vm: &mut Vm) -> Outcome {
        let text = self.unfinished.take();
        if !std::mem::take(&mut self.has_invalid_line)
            && !lex(&text).is_blank()
            && let Some(value) = self.evaluate(vm, &text)?
        {
            writeln!(screen::Stdout, "{}", value.text(vm)?)?;
        }
        Ok(())
    }

    fn evaluate(&mut self, vm: &mut Vm, text: &str) -> Result<Option<Evaluated>, Failure> {
        let (notice, pending) = self.session.enter(vm, text, self.first_line)?;
        if pending.is_reload {
            self.note_reload(&notice);
        }
        self.show_notice(notice);
        Ok(self.session.run(vm, pending)?)
    }

    fn note_reload(&mut self, notice: &Notice) {
        self.has_reload_failed = Some(!notice.errors.is_empty());
    }

    fn show_notice(&mut self, Notice { warnings, report, errors }: Notice) {
        report::warn(&warnings);
        report::changes(&report);
        self.show_errors(&errors);
    }

    fn show_errors(&mut self, errors: &[Error]) {
        self.has_failed |= !errors.is_empty();
        for error in errors {
            report::error(error);
            if error.kind() == ErrorKind::Interrupted && self.watchdog.as_ref().is_some_and(Watchdog::has_interrupted) {
                watchdog::explain_interrupt();
            }
        }
        if errors.iter().any(Error::has_paused) {
            report::changes("what failed is paused until the next reload");
        }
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
}
