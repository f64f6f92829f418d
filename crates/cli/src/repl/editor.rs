//! The line editor. An input of several lines is edited, and recalled from the history, as one piece.

use std::borrow::Cow;
use std::path::PathBuf;
use std::{env, io};

use anstream::{AutoStream, ColorChoice};
use bpvm::Error;
use rustyline::completion::{Completer, FilenameCompleter};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::history::DefaultHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{ColorMode, CompletionType, Config, Context, Editor, Helper};

use super::unfinished::{Line, Unfinished};
use super::{completion, highlight};
use crate::report::{self, Failure};

const PROMPT: &str = "> ";
const HISTORY_ENTRIES: usize = 1000;

/// Gives what [`completion::complete`] does for the text before the cursor.
pub trait Complete: Fn(&str) -> (usize, Vec<String>) {}

impl<F: Fn(&str) -> (usize, Vec<String>)> Complete for F {}

pub struct LineEditor<C: Complete> {
    pub rustyline: Editor<EditorHelper<C>, DefaultHistory>,
    /// The file of the history, for as long as that can be written.
    history: Option<PathBuf>,
}

/// How the editing of an input has ended.
pub enum Typed {
    Text(String),
    /// By Ctrl-C, which drops the text.
    Interrupt,
    /// By Ctrl-D.
    End,
}

/// Gives the line editor completion, colours, and the test for a finished input.
pub struct EditorHelper<C>(C);

impl<C: Complete> LineEditor<C> {
    /// It leaves the terminal alone until it is asked to [read](Self::read).
    pub fn new(complete: C) -> Result<Self, Failure> {
        let mut rustyline = Editor::with_config(config().map_err(terminal_failure)?).map_err(terminal_failure)?;
        rustyline.set_helper(Some(EditorHelper(complete)));
        let history = history_path();
        if let Some(path) = &history {
            // Before the first session there is no file to load.
            _ = rustyline.load_history(path);
        }
        Ok(Self { rustyline, history })
    }

    /// Lets the user edit an input, which starts with some text before the cursor and some after it.
    pub fn read(&mut self, mut start: (&str, &str)) -> Result<Typed, Failure> {
        loop {
            match self.rustyline.readline_with_initial(PROMPT, std::mem::take(&mut start)) {
                Ok(text) => {
                    self.save_history();
                    return Ok(Typed::Text(text));
                }
                Err(ReadlineError::Interrupted) => return Ok(Typed::Interrupt),
                Err(ReadlineError::Eof) => return Ok(Typed::End),
                Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                    discard_pending_keys();
                    let message = "the terminal sent a byte that is not UTF-8 text, so this input was not run";
                    report::error(&Error::new(message));
                }
                Err(error) => return Err(terminal_failure(error)),
            }
        }
    }

    fn save_history(&mut self) {
        if let Some(path) = &self.history
            && let Err(error) = self.rustyline.append_history(path)
        {
            report::show(&format!("warning: the history is not being saved: {error}"));
            self.history = None;
        }
    }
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

pub fn terminal_failure(error: impl std::fmt::Display) -> Failure {
    Error::new(format!("cannot use the terminal: {error}")).into()
}

/// Whether a [`Shell`](super::Shell) would be left waiting for more after these lines.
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

impl<C: Complete> Helper for EditorHelper<C> {}

impl<C> Hinter for EditorHelper<C> {
    type Hint = String;
}

impl<C> Validator for EditorHelper<C> {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        Ok(if is_unfinished(context.input()) { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl<C> Highlighter for EditorHelper<C> {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        highlight::paint(line).into()
    }

    /// Any key can change the kind of the tokens round it.
    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}

impl<C: Complete> Completer for EditorHelper<C> {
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
        Ok(self.0(before))
    }
}
