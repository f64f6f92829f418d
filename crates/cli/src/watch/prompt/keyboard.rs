//! The line editor's thread. It goes on editing while an input runs, so Ctrl-C is always a key here and never a signal.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};

use bpvm::Interrupt;
use rustyline::{
    Cmd, ConditionalEventHandler, Event, EventContext, EventHandler, ExternalPrinter, KeyEvent, RepeatCount,
};

use super::terminal::Terminal;
use crate::lock;
use crate::repl::editor::{Complete, LineEditor, Typed};
use crate::report::{self, Failure, Outcome};

/// What the editor asks of the frame loop.
pub enum Request {
    Run(String),
    /// With the text before the cursor, and where the completions are to be sent.
    Complete(String, Sender<(usize, Vec<String>)>),
    End,
}

pub struct Keyboard {
    editor: LineEditor<Box<dyn Complete + Send>>,
    requests: Sender<Request>,
    /// The key that has just ended the editing, if one did.
    pressed: Arc<Mutex<Option<Pressed>>>,
}

#[derive(Clone, Copy)]
enum Key {
    CtrlC,
    CtrlZ,
}

struct Pressed {
    key: Key,
    /// The text before the cursor, and after it.
    line: (String, String),
}

/// Ends the editing at a key, and notes what had been typed. The editor alone would not say.
struct EndAtKey {
    key: Key,
    pressed: Arc<Mutex<Option<Pressed>>>,
}

/// Lets Ctrl-C stop an input, and never a frame.
pub struct RunningInput {
    /// Its lock is held to interrupt, so that a late request cannot hit the next frame.
    is_running: Mutex<bool>,
    interrupt: Interrupt,
    /// See [`Shell::is_interrupted`](crate::repl::Shell::is_interrupted).
    is_interrupted: Arc<AtomicBool>,
}

impl Keyboard {
    pub fn new(requests: Sender<Request>) -> Result<Self, Failure> {
        let questions = requests.clone();
        let complete: Box<dyn Complete + Send> = Box::new(move |before: &str| {
            let (sender, answer) = mpsc::channel();
            _ = questions.send(Request::Complete(before.into(), sender));
            // There is no answer if the run has ended meanwhile.
            answer.recv().unwrap_or_default()
        });
        let (mut editor, pressed) = (LineEditor::new(complete)?, Arc::default());
        for (letter, key) in [('C', Key::CtrlC), ('Z', Key::CtrlZ)] {
            let handler = Box::new(EndAtKey { key, pressed: Arc::clone(&pressed) });
            editor.rustyline.bind_sequence(KeyEvent::ctrl(letter), EventHandler::Conditional(handler));
        }
        Ok(Self { editor, requests, pressed })
    }

    /// What shows text above the line that is being edited. A terminal that cannot move its cursor has none.
    pub fn printer(&mut self) -> Option<impl ExternalPrinter + Send + use<>> {
        self.editor.rustyline.create_external_printer().ok()
    }

    /// Runs until the user leaves or the prompt is closed. If the terminal fails, the game goes on without a prompt.
    pub fn run(mut self, terminal: &Terminal, running_input: &RunningInput) {
        if terminal.wait_for_foreground() {
            report::changes("Inputs run between frames. Type :help for the commands, and Ctrl-D to end the run.");
        }
        match self.read_inputs(terminal, running_input) {
            Ok(()) => _ = self.requests.send(Request::End),
            Err(failure) => _ = failure.show(),
        }
    }

    fn read_inputs(&mut self, terminal: &Terminal, running_input: &RunningInput) -> Outcome {
        let mut kept_line = <(String, String)>::default();
        while terminal.wait_for_foreground() {
            let (before, after) = std::mem::take(&mut kept_line);
            let typed = terminal.editing(|| self.editor.read((&before, &after)))?;
            match (typed, lock(&self.pressed).take()) {
                (Typed::Text(text), _) => _ = self.requests.send(Request::Run(text)),
                (Typed::End, _) => break,
                (Typed::Interrupt, Some(Pressed { key: Key::CtrlZ, line })) => {
                    kept_line = line;
                    terminal.suspend();
                }
                (Typed::Interrupt, Some(Pressed { key: Key::CtrlC, line }))
                    if running_input.stop() || line != Default::default() => {}
                // Ctrl-C had nothing to drop, or the editor has caught a real SIGINT.
                (Typed::Interrupt, _) => {
                    terminal.pass_on_interrupt();
                    break;
                }
            }
        }
        Ok(())
    }
}

impl ConditionalEventHandler for EndAtKey {
    fn handle(&self, _: &Event, _: RepeatCount, _: bool, context: &EventContext) -> Option<Cmd> {
        let (before, after) = context.line().split_at(context.pos());
        *lock(&self.pressed) = Some(Pressed { key: self.key, line: (before.into(), after.into()) });
        Some(Cmd::Interrupt)
    }
}

impl RunningInput {
    pub fn new(interrupt: Interrupt, is_interrupted: Arc<AtomicBool>) -> Self {
        Self { is_running: Mutex::new(false), interrupt, is_interrupted }
    }

    pub fn during<T>(&self, input: impl FnOnce() -> T) -> T {
        self.is_interrupted.store(false, Ordering::Relaxed);
        *lock(&self.is_running) = true;
        let result = input();
        *lock(&self.is_running) = false;
        self.interrupt.cancel();
        result
    }

    /// Says whether there was an input to stop.
    fn stop(&self) -> bool {
        let is_running = lock(&self.is_running);
        if *is_running {
            self.is_interrupted.store(true, Ordering::Relaxed);
            self.interrupt.request();
        }
        *is_running
    }
}
