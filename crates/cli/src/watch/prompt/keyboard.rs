//! The line editor's thread. It goes on editing while an input runs, so Ctrl-C is always a key here and never a signal.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bpvm::{Interrupt, StopSignal};
use rustyline::history::History;
use rustyline::{
    Cmd, ConditionalEventHandler, Event, EventContext, EventHandler, ExternalPrinter, KeyCode, KeyEvent, Modifiers,
    RepeatCount,
};

use super::terminal::Terminal;
use crate::lock;
use crate::repl::control_c::ControlC;
use crate::repl::editor::{Complete, LineEditor, Typed};
use crate::report::{self, Failure, Outcome};

/// How long Tab waits for the frame loop, which cannot answer while an input runs or a debugger has stopped the game.
const COMPLETION_TIME: Duration = Duration::from_secs(1);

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
    editing: Arc<Mutex<Editing>>,
    debugger: Option<StopSignal>,
}

/// What the keys have shown of the editing of one input. The editor alone would not say.
#[derive(Default)]
struct Editing {
    /// Without a history, Ctrl-R does nothing.
    has_history: bool,
    is_searching: bool,
    /// The key that has ended it, if one has.
    pressed: Option<Pressed>,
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

/// Sees each key before the editor does, and ends the editing at a [`Key`].
struct KeyWatcher(Arc<Mutex<Editing>>);

/// Lets Ctrl-C stop an input, and never a frame.
pub struct RunningInput {
    /// Its lock is held to interrupt, so that a late request cannot hit the next frame.
    is_running: Mutex<bool>,
    interrupt: Interrupt,
    control_c: Arc<ControlC>,
}

impl Keyboard {
    pub fn new(requests: Sender<Request>, debugger: Option<StopSignal>) -> Result<Self, Failure> {
        let questions = requests.clone();
        let complete: Box<dyn Complete + Send> = Box::new(move |before: &str| {
            // Each question has its own channel, so a late answer cannot be taken for that of the next.
            let (sender, answer) = mpsc::channel();
            _ = questions.send(Request::Complete(before.into(), sender));
            answer.recv_timeout(COMPLETION_TIME).unwrap_or_default()
        });
        let (mut editor, editing) = (LineEditor::new(complete)?, Arc::default());
        let watcher = Box::new(KeyWatcher(Arc::clone(&editing)));
        editor.rustyline.bind_sequence(Event::Any, EventHandler::Conditional(watcher));
        Ok(Self { editor, requests, editing, debugger })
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
            Ok(()) => self.end_run(),
            Err(failure) => _ = failure.show(),
        }
    }

    fn end_run(&self) {
        // The run can end only between frames, so it would seem to hang.
        if self.debugger.as_ref().is_some_and(StopSignal::is_stopped) {
            report::changes("the debugger has stopped the game: the run ends once it continues or disconnects");
        }
        _ = self.requests.send(Request::End);
    }

    fn read_inputs(&mut self, terminal: &Terminal, running_input: &RunningInput) -> Outcome {
        let mut kept_line = <(String, String)>::default();
        while terminal.wait_for_foreground() {
            let (before, after) = std::mem::take(&mut kept_line);
            let has_history = !self.editor.rustyline.history().is_empty();
            *lock(&self.editing) = Editing { has_history, ..Editing::default() };
            let typed = terminal.editing(|| self.editor.read((&before, &after)))?;
            let pressed = lock(&self.editing).pressed.take();
            match (typed, pressed) {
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

impl ConditionalEventHandler for KeyWatcher {
    fn handle(&self, event: &Event, _: RepeatCount, _: bool, context: &EventContext) -> Option<Cmd> {
        let (event, mut editing) = (*event.get(0)?, lock(&self.0));
        let was_searching = editing.is_searching;
        editing.is_searching =
            if event == KeyEvent::ctrl('R') { editing.has_history } else { was_searching && continues_search(event) };
        let key = match event {
            KeyEvent(KeyCode::Char('C'), Modifiers::CTRL) if was_searching => return Some(Cmd::Abort),
            KeyEvent(KeyCode::Char('C'), Modifiers::CTRL) => Key::CtrlC,
            KeyEvent(KeyCode::Char('Z'), Modifiers::CTRL) => Key::CtrlZ,
            _ => return None,
        };
        let (before, after) = context.line().split_at(context.pos());
        editing.pressed = Some(Pressed { key, line: (before.into(), after.into()) });
        Some(Cmd::Interrupt)
    }
}

/// Whether the editor stays in a search of the history after a key other than Ctrl-R.
fn continues_search(key: KeyEvent) -> bool {
    matches!(key, KeyEvent(KeyCode::Char(_) | KeyCode::Backspace, Modifiers::NONE)) || key == KeyEvent::ctrl('S')
}

impl RunningInput {
    pub fn new(interrupt: Interrupt, control_c: Arc<ControlC>) -> Self {
        Self { is_running: Mutex::new(false), interrupt, control_c }
    }

    pub fn during<T>(&self, input: impl FnOnce() -> T) -> T {
        self.control_c.forget();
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
            self.control_c.press(&self.interrupt);
        }
        *is_running
    }
}
