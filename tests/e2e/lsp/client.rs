//! An editor, as far as the tests need one: it starts `bps lsp` and speaks the protocol over its pipes.
//!
//! In a test's text, `§` marks the cursor.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::sandbox::{PROGRAM, Sandbox, TIMEOUT};

pub struct Editor {
    pub sandbox: Sandbox,
    server: Child,
    input: ChildStdin,
    output: Receiver<Value>,
    /// Numbers both requests and versions.
    counter: i32,
    /// The text of the open files, by name.
    texts: HashMap<String, String>,
    /// The file and position of the last `§`.
    cursor: Value,
    /// Those that the server has sent, oldest first.
    pub notifications: Vec<Notification>,
}

impl Editor {
    /// An editor on a folder with these files.
    pub fn on(files: &[(&str, &str)]) -> Editor {
        let sandbox = Sandbox::new();
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        Editor::start(sandbox, &[])
    }

    /// An editor with one unsaved file.
    pub fn with(text: &str) -> Editor {
        let mut editor = Editor::on(&[]);
        editor.edit(PROGRAM, text);
        editor
    }

    pub fn start(sandbox: Sandbox, flags: &[&str]) -> Editor {
        let mut editor = Editor::launch(sandbox, flags);
        editor.initialize(json!({ "capabilities": capabilities(), "rootUri": editor.uri("") }));
        editor
    }

    /// Starts the server, and says nothing to it yet.
    pub fn launch(sandbox: Sandbox, flags: &[&str]) -> Editor {
        let mut command = sandbox.command(&[&["lsp"], flags].concat());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, mut pipe) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let (sender, output) = mpsc::channel();
        thread::spawn(move || std::iter::from_fn(|| read_message(&mut pipe)).try_for_each(|it| sender.send(it)));
        let (counter, texts, cursor, notifications) = Default::default();
        Editor { sandbox, server, input, output, counter, texts, cursor, notifications }
    }

    /// Goes through the handshake, and gives the server's capabilities.
    pub fn initialize(&mut self, params: Value) -> Value {
        let mut result = self.request("initialize", params).unwrap();
        self.notify("initialized", json!({}));
        result["capabilities"].take()
    }

    /// Sends bytes as they are.
    pub fn send_bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.input.write_all(bytes.as_ref()).unwrap();
    }

    /// Sends any text as a message.
    pub fn send_text(&mut self, text: &str) {
        self.send_bytes(format!("Content-Length: {}\r\n\r\n{text}", text.len()));
    }

    /// Waits for the next message of any kind.
    pub fn receive(&mut self) -> Value {
        self.output.recv_timeout(TIMEOUT).expect("the server should send something")
    }

    fn receive_message(&mut self) -> Message {
        serde_json::from_value(self.receive()).unwrap()
    }

    pub fn uri(&self, name: &str) -> String {
        url::Url::from_file_path(self.sandbox.path().canonicalize().unwrap().join(name)).unwrap().into()
    }

    /// The file that a URI names.
    pub fn name(&self, uri: &str) -> String {
        let path = url::Url::parse(uri).unwrap().to_file_path().unwrap();
        path.strip_prefix(self.sandbox.path().canonicalize().unwrap()).unwrap().to_str().unwrap().replace('\\', "/")
    }

    /// Opens a file with this text, or changes it to that. It is not saved.
    pub fn edit(&mut self, name: &str, marked: &str) {
        let (uri, text) = (self.uri(name), marked.replace('§', ""));
        let before = marked.split_once('§').map_or("", |(before, _)| before);
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        self.cursor = json!({ "textDocument": { "uri": uri }, "position": { "line": before.matches('\n').count(), "character": character } });
        self.counter += 1;
        let file = json!({ "uri": uri, "version": self.counter, "languageId": "bps", "text": text });
        match self.texts.insert(name.into(), text.clone()) {
            None => self.notify("textDocument/didOpen", json!({ "textDocument": file })),
            Some(_) => self.notify(
                "textDocument/didChange",
                json!({ "textDocument": file, "contentChanges": [{ "text": text }] }),
            ),
        }
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(&mut self.input).unwrap();
    }

    /// The result, or the error's message.
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.send_request(method, params);
        self.response()
    }

    /// Gives the id, and does not wait for the answer.
    pub fn send_request(&mut self, method: &str, params: Value) -> i32 {
        self.counter += 1;
        Message::from(Request::new(self.counter.into(), method.into(), params)).write(&mut self.input).unwrap();
        self.counter
    }

    /// Waits for the next answer.
    pub fn response(&mut self) -> Result<Value, String> {
        loop {
            match self.receive_message() {
                Message::Response(response) => return response.response_result.map_err(|error| error.message),
                Message::Notification(notification) => self.notifications.push(notification),
                Message::Request(request) => {
                    panic!("this editor offered nothing that the server could ask for: {request:?}")
                }
            }
        }
    }

    /// Sends a `textDocument/` request about the cursor, with any further parameters.
    pub fn ask(&mut self, method: &str, mut params: Value) -> Result<Value, String> {
        params.as_object_mut().unwrap().extend(self.cursor.as_object().unwrap().clone());
        self.request(&format!("textDocument/{method}"), params)
    }

    /// Waits for the next diagnostics for a file.
    pub fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        loop {
            let Message::Notification(sent) = self.receive_message() else { continue };
            if sent.params["uri"] == self.uri(name) {
                return sent.params["diagnostics"].as_array().unwrap().clone();
            }
            self.notifications.push(sent);
        }
    }

    /// The text of a file as the editor has it.
    pub fn text(&self, name: &str) -> String {
        self.texts.get(name).cloned().unwrap_or_else(|| self.sandbox.read(name))
    }

    /// A file's text after a list of the protocol's edits.
    pub fn edited(&self, name: &str, edits: &Value) -> String {
        let text = self.text(name);
        let mut units: Vec<u16> = text.encode_utf16().collect();
        let offset = |position: &Value| {
            let lines = text.split_inclusive('\n').take(position["line"].as_u64().unwrap() as usize);
            lines.map(|line| line.encode_utf16().count()).sum::<usize>()
                + position["character"].as_u64().unwrap() as usize
        };
        for edit in edits.as_array().unwrap().iter().rev() {
            let range = offset(&edit["range"]["start"])..offset(&edit["range"]["end"]);
            units.splice(range, edit["newText"].as_str().unwrap().encode_utf16());
        }
        String::from_utf16(&units).unwrap()
    }

    /// A location as `file:line:character`, counted from 0.
    pub fn place(&self, location: &Value) -> String {
        let start = &location["range"]["start"];
        format!("{}:{}:{}", self.name(location["uri"].as_str().unwrap()), start["line"], start["character"])
    }

    /// Tells the server to exit, and gives its exit status.
    pub fn exit(mut self) -> Option<i32> {
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

/// Those of an editor that can show all that the server has.
pub fn capabilities() -> Value {
    let formats = json!(["markdown", "plaintext"]);
    let signature = json!({ "documentationFormat": formats, "parameterInformation": { "labelOffsetSupport": true } });
    json!({ "textDocument": {
        "hover": { "contentFormat": formats },
        "completion": { "completionItem": { "documentationFormat": formats } },
        "signatureHelp": { "signatureInformation": signature },
        "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
        "codeAction": { "codeActionLiteralSupport": { "codeActionKind": { "valueSet": ["quickfix"] } } },
    } })
}

/// `Message::read` would refuse an error whose id is null.
fn read_message(pipe: &mut impl BufRead) -> Option<Value> {
    let mut header = String::new();
    pipe.read_line(&mut header).ok()?;
    pipe.read_line(&mut header).ok()?;
    let mut content = vec![0; header.strip_prefix("Content-Length: ")?.trim().parse().ok()?];
    pipe.read_exact(&mut content).ok()?;
    serde_json::from_slice(&content).ok()
}
