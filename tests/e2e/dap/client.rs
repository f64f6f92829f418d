//! An editor, as far as the tests need one. It checks every message that it gets against the protocol's schema.
//!
//! A test names a line by a comment on it, such as `// here`.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::{Child, Stdio};
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use super::schema;
use crate::sandbox::{PROGRAM, Sandbox, TIMEOUT};

pub struct Editor {
    pub sandbox: Rc<Sandbox>,
    pub adapter: Option<Child>,
    socket: Option<TcpStream>,
    input: Box<dyn Write>,
    messages: Receiver<Value>,
    sent: u64,
    received: u64,
    /// Those that have come and have not been asked for.
    events: VecDeque<Value>,
    /// The text of all `output` events so far.
    pub output: String,
}

impl Editor {
    /// Launches a program, with a breakpoint on each line that has one of these comments.
    pub fn launch(source: &str, options: Value, marks: &[&str]) -> Editor {
        let mut editor = Editor::adapter(Rc::new(Sandbox::with_program(source)));
        editor.start(options);
        editor.break_at(marks);
        editor.ask("configurationDone", json!({}));
        editor
    }

    /// The same, up to its first stop.
    pub fn stopped_at(source: &str, mark: &str) -> Editor {
        let mut editor = Editor::launch(source, json!({}), &[mark]);
        assert_eq!(editor.stop(), ("breakpoint".into(), mark.into()));
        editor
    }

    /// Starts `bps dap`, and initializes it.
    pub fn adapter(sandbox: Rc<Sandbox>) -> Editor {
        let mut adapter = sandbox.command(&["dap"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (adapter.stdin.take().unwrap(), adapter.stdout.take().unwrap());
        let mut editor = Editor::over(sandbox, input, output);
        editor.adapter = Some(adapter);
        editor
    }

    /// Connects straight to a game, and initializes.
    pub fn connect(sandbox: Rc<Sandbox>, port: u16) -> Editor {
        let socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
        let mut editor = Editor::over(sandbox, socket.try_clone().unwrap(), socket.try_clone().unwrap());
        editor.socket = Some(socket);
        editor
    }

    fn over(sandbox: Rc<Sandbox>, input: impl Write + 'static, output: impl Read + Send + 'static) -> Editor {
        let ((sender, messages), mut output) = (mpsc::channel(), BufReader::new(output));
        thread::spawn(move || std::iter::from_fn(|| read_message(&mut output)).try_for_each(|it| sender.send(it)));
        let (adapter, socket, sent, received, events, output) = Default::default();
        let mut editor =
            Editor { sandbox, adapter, socket, input: Box::new(input), messages, sent, received, events, output };
        editor.ask("initialize", json!({ "adapterID": "bps" }));
        editor.event("initialized");
        editor
    }

    pub fn start(&mut self, mut options: Value) {
        options["program"] = PROGRAM.into();
        self.ask("launch", options);
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.input.write_all(bytes).and_then(|()| self.input.flush()).unwrap();
    }

    /// Gives the body of the response, or its message if it is a failure.
    pub fn request(&mut self, command: &str, arguments: Value) -> Result<Value, String> {
        self.sent += 1;
        let content =
            json!({ "seq": self.sent, "type": "request", "command": command, "arguments": arguments }).to_string();
        self.send_bytes(format!("Content-Length: {}\r\n\r\n{content}", content.len()).as_bytes());
        loop {
            if let Some(mut response) = self.receive() {
                assert_eq!((&response["request_seq"], &response["command"]), (&json!(self.sent), &json!(command)));
                let failure = response["message"].as_str().map(String::from);
                return if response["success"] == true { Ok(response["body"].take()) } else { Err(failure.unwrap()) };
            }
        }
    }

    #[track_caller]
    pub fn ask(&mut self, command: &str, arguments: Value) -> Value {
        self.request(command, arguments).unwrap()
    }

    /// The body of the next event with a name.
    #[track_caller]
    pub fn event(&mut self, name: &str) -> Value {
        loop {
            if let Some(position) = self.events.iter().position(|event| event["event"] == name) {
                return self.events.remove(position).unwrap()["body"].take();
            }
            let is_stuck =
                self.events.iter().any(|event| event["event"] == "terminated" || event["event"] == "stopped");
            assert!(!is_stuck, "no `{name}` event came, but {:?}\n{}", self.events, self.output);
            assert_eq!(self.receive(), None);
        }
    }

    pub fn wait_for_output(&mut self, text: &str) {
        while !self.output.contains(text) {
            self.event("output");
        }
    }

    /// Gives a response, and keeps an event.
    fn receive(&mut self) -> Option<Value> {
        let message =
            self.messages.recv_timeout(TIMEOUT).unwrap_or_else(|_| panic!("no message came\n{}", self.output));
        assert_eq!(schema::violation(&message), None, "{message}");
        self.received += 1;
        assert_eq!(message["seq"], self.received);
        if message["type"] == "response" {
            return Some(message);
        }
        self.output += message["body"]["output"].as_str().unwrap_or_default();
        self.events.push_back(message);
        None
    }

    pub fn line_of(&self, mark: &str) -> usize {
        1 + self.sandbox.read(PROGRAM).lines().position(|line| line.ends_with(&format!("// {mark}"))).unwrap()
    }

    pub fn break_at(&mut self, marks: &[&str]) -> Value {
        self.set_breakpoints(marks.iter().map(|mark| json!({ "line": self.line_of(mark) })).collect())
    }

    pub fn set_breakpoints(&mut self, breakpoints: Value) -> Value {
        let source = json!({ "path": self.sandbox.path().join(PROGRAM) });
        self.ask("setBreakpoints", json!({ "source": source, "breakpoints": breakpoints }))["breakpoints"].take()
    }

    /// Waits for a stop, and gives its reason and the comment on its line, or else that line.
    #[track_caller]
    pub fn stop(&mut self) -> (String, String) {
        let reason = text(&self.event("stopped")["reason"]);
        let number = self.frames(1)[0]["line"].as_u64().unwrap() as usize;
        let source = self.sandbox.read(PROGRAM);
        let line = number.checked_sub(1).and_then(|index| source.lines().nth(index)).unwrap_or_default();
        (reason, line.rsplit("// ").next().unwrap().trim().into())
    }

    /// Sends each of some commands such as `next`, and says where each stops.
    #[track_caller]
    pub fn walk(&mut self, commands: &str) -> String {
        let mut places = Vec::new();
        for command in commands.split(' ') {
            self.ask(command, json!({ "threadId": 1 }));
            places.push(self.stop().1);
        }
        places.join(" ")
    }

    /// Lets the program run to its end, and gives its exit status.
    #[track_caller]
    pub fn finish(&mut self) -> Value {
        self.ask("continue", json!({ "threadId": 1 }));
        self.exit_status()
    }

    #[track_caller]
    pub fn exit_status(&mut self) -> Value {
        let status = self.event("exited")["exitCode"].take();
        self.event("terminated");
        status
    }

    pub fn frames(&mut self, thread: u64) -> Vec<Value> {
        list(self.ask("stackTrace", json!({ "threadId": thread }))["stackFrames"].take())
    }

    pub fn threads(&mut self) -> Vec<Value> {
        list(self.ask("threads", json!({}))["threads"].take())
    }

    pub fn evaluate_in(&mut self, frame: &Value, expression: &str) -> Result<String, String> {
        let arguments = json!({ "expression": expression, "frameId": frame["id"], "context": "repl" });
        self.request("evaluate", arguments).map(|body| text(&body["result"]))
    }

    /// In the innermost frame.
    pub fn evaluate(&mut self, expression: &str) -> Result<String, String> {
        let frame = self.frames(1).remove(0);
        self.evaluate_in(&frame, expression)
    }

    /// The reference of a scope or a variable, by a path such as `Locals/self`.
    pub fn reference(&mut self, frame: &Value, path: &str) -> Value {
        let mut level = list(self.ask("scopes", json!({ "frameId": frame["id"] }))["scopes"].take());
        let mut reference = Value::Null;
        for name in path.split('/') {
            let found = level.iter().find(|it| it["name"] == name).unwrap_or_else(|| panic!("no {name} in {level:?}"));
            reference = found["variablesReference"].clone();
            level = list(self.ask("variables", json!({ "variablesReference": reference }))["variables"].take());
        }
        reference
    }

    /// What is under a path, as `name = value; ...`.
    pub fn show_in(&mut self, frame: &Value, path: &str) -> String {
        let reference = self.reference(frame, path);
        let variables = list(self.ask("variables", json!({ "variablesReference": reference }))["variables"].take());
        Vec::from_iter(variables.iter().map(|it| format!("{} = {}", text(&it["name"]), text(&it["value"])))).join("; ")
    }

    pub fn show(&mut self, path: &str) -> String {
        let frame = self.frames(1).remove(0);
        self.show_in(&frame, path)
    }

    pub fn set_in(&mut self, frame: &Value, path: &str, value: &str) -> Result<String, String> {
        let (parent, name) = path.rsplit_once('/').unwrap();
        let arguments = json!({ "variablesReference": self.reference(frame, parent), "name": name, "value": value });
        self.request("setVariable", arguments).map(|body| text(&body["value"]))
    }

    pub fn set(&mut self, path: &str, value: &str) -> Result<String, String> {
        let frame = self.frames(1).remove(0);
        self.set_in(&frame, path, value)
    }
}

/// The editor vanishes, without a word to the adapter.
impl Drop for Editor {
    fn drop(&mut self) {
        if let Some(socket) = &self.socket {
            _ = socket.shutdown(Shutdown::Both);
        }
        if let Some(adapter) = &mut self.adapter {
            _ = adapter.kill().and_then(|()| adapter.wait());
        }
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

fn list(value: Value) -> Vec<Value> {
    serde_json::from_value(value).unwrap()
}

fn read_message(pipe: &mut impl BufRead) -> Option<Value> {
    let mut lines = pipe.by_ref().lines();
    let length = lines.next()?.ok()?.strip_prefix("Content-Length: ").unwrap().parse().unwrap();
    assert_eq!(lines.next()?.ok()?, "");
    let mut content = vec![0; length];
    pipe.read_exact(&mut content).ok()?;
    Some(serde_json::from_slice(&content).unwrap())
}
