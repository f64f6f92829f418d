//! The REPL on a terminal. An input of several lines is edited, and recalled from the history, as one piece.

use std::borrow::Cow;
use std::cell::RefCell;
use std::env;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use anstream::{AutoStream, ColorChoice};
use bpvm::Error;
use rustyline::completion::{Completer, FilenameCompleter};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{ColorMode, CompletionType, Config, Context, Editor, Helper};

use super::unfinished::{Line, Unfinished};
use super::{Shell, completion, highlight};
use crate::report::{self, Failure, Outcome};

const PROMPT: &str = "> ";
const HISTORY_ENTRIES: usize = 1000;

/// Gives the line editor completion, colours, and the test for a finished input.
struct EditorHelper<'s>(&'s RefCell<Shell>);

/// Reads and runs inputs until the user leaves. An error at a terminal has been seen, so it does not set the status.
pub fn run_interactively(shell: Shell) -> Outcome {
    let (interrupt, is_interrupted) = (shell.vm.interrupt_handle(), shell.is_interrupted.clone());
    ctrlc::set_handler(move || {
        is_interrupted.store(true, Ordering::Relaxed);
        interrupt.request();
    })
    .map_err(terminal_failure)?;

    let shell = RefCell::new(shell);
    let mut editor = Editor::with_config(config().map_err(terminal_failure)?).map_err(terminal_failure)?;
    editor.set_helper(Some(EditorHelper(&shell)));
    let mut history = history_path();
    if let Some(path) = &history {
        // Before the first session there is no file to load.
        _ = editor.load_history(path);
    }
    writeln!(io::stdout(), "bps {}. Type :help for the commands, and Ctrl-D to leave.", env!("CARGO_PKG_VERSION"))?;

    while !shell.borrow().has_quit {
        let text = match editor.readline(PROMPT) {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                discard_pending_keys();
                let message = "the terminal sent a byte that is not UTF-8 text, so this input was not run";
                report::error(&Error::new(message));
                continue;
            }
            Err(error) => return Err(terminal_failure(error)),
        };
        if let Some(path) = &history
            && let Err(error) = editor.append_history(path)
        {
            report::show(&format!("warning: the history is not being saved: {error}"));
            history = None;
        }
        let mut shell = shell.borrow_mut();
        shell.forget_interrupt();
        for line in text.lines() {
            if !shell.has_quit && !shell.is_interrupted.load(Ordering::Relaxed) {
                shell.take_line(line)?;
            }
        }
    }
    Ok(())
}

/// Drops what is left of a paste that the editor has given up on, which would otherwise run as inputs of its own.
#[cfg(unix)]
fn discard_pending_keys() {
    use std::os::fd::AsFd;

    use nix::poll::{PollFd, PollFlags, poll};
    use nix::sys::termios::{FlushArg, tcflush};

    /// A terminal sends a long paste in pieces, with less than this between two.
    const QUIET_MILLISECONDS: u8 = 50;

    let keyboard = io::stdin();
    loop {
        let ready = poll(&mut [PollFd::new(keyboard.as_fd(), PollFlags::POLLIN)], QUIET_MILLISECONDS);
        if tcflush(&keyboard, FlushArg::TCIFLUSH).is_err() || ready != Ok(1) {
            return;
        }
    }
}

/// Elsewhere a console sends whole characters.
#[cfg(not(unix))]
fn discard_pending_keys() {}

fn config() -> rustyline::Result<Config> {
    let is_plain = AutoStream::choice(&io::stdout()) == ColorChoice::Never;
    let config = Config::builder().max_history_size(HISTORY_ENTRIES)?.auto_add_history(true);
    let config = config.color_mode(if is_plain { ColorMode::Disabled } else { ColorMode::Enabled });
    Ok(config.completion_type(CompletionType::List).build())
}

fn history_path() -> Option<PathBuf> {
    match env::var_os("BPS_HISTORY") {
        Some(path) => (!path.is_empty()).then(|| path.into()),
        None => Some(env::home_dir()?.join(".bps_history")),
    }
}

fn terminal_failure(error: impl std::fmt::Display) -> Failure {
    Error::new(format!("cannot use the terminal: {error}")).into()
}

/// Whether [`Shell::take_line`] would be left waiting for more after these lines.
fn is_unfinished(text: &str) -> bool {
    let mut unfinished = Unfinished::default();
    for line in text.lines() {
        match unfinished.add(line) {
            Line::Command("begin", "") => unfinished.is_in_block = true,
            Line::EndOfInput => _ = unfinished.take(),
            Line::Command(..) | Line::PartOfInput => {}
        }
    }
    !unfinished.is_between_inputs()
}

impl Helper for EditorHelper<'_> {}

impl Hinter for EditorHelper<'_> {
    type Hint = String;
}

impl Validator for EditorHelper<'_> {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        Ok(if is_unfinished(context.input()) { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl Highlighter for EditorHelper<'_> {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        highlight::paint(line).into()
    }

    /// Any key can change the kind of the tokens round it.
    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}

impl Completer for EditorHelper<'_> {
    type Candidate = String;

    fn complete(&self, text: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        let before = &text[..cursor];
        if completion::wants_file(before) {
            let (start, paths) = FilenameCompleter::new().complete_path(text, cursor)?;
            return Ok((start, paths.into_iter().map(|path| path.replacement).collect()));
        }
        // At the start of a line, Tab indents.
        if before.contains('\n') && before.trim_end_matches(' ').ends_with('\n') {
            return Ok((cursor, vec!["    ".into()]));
        }
        Ok(completion::complete(&self.0.borrow(), before))
    }
}
