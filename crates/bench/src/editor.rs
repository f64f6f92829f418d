//! How long an editor waits for `bps lsp` in a large project, against compiling that project from cold.

use std::fs;
use std::io::{self, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use url::Url;

use crate::error::Error;
use crate::measure::{self, median, median_ratio};
use crate::project::Project;
use crate::table::Table;
use crate::{Settings, Suite};

pub const SUITE: Suite = Suite {
    title: "The language server, on 50,000 lines in 200 files and 40 test files that import them",
    benchmarks: |_| Ok(ACTIONS.iter().map(|action| action.name.into()).collect()),
    run,
};

const TEST_FILES: usize = 40;
/// The one that is open.
const FILE: &str = "zone100.bps";

/// One of the test files, with `#` for its number. They have a name in common, so each is a program of its own, and no
/// two declare quite the same.
const TEST: &str = r#"import "main.bps";

fn fresh() -> Unit { return new Kind#(); }

@test
fn kind#_starts_alive() {
    assert(fresh().is_alive());
}
"#;

/// A replacement in the open file, in which `§` is the cursor, and then a request there.
struct Action {
    name: &'static str,
    from: &'static str,
    to: &'static str,
    method: &'static str,
    /// A part of the right answer.
    expected: &'static str,
}

const ACTIONS: [Action; 5] = [
    Action { name: "editor_member", from: "ammo -= 1;", to: "target.§", method: "completion", expected: "is_alive" },
    Action { name: "editor_name", from: "ammo -= 1;", to: "d§", method: "completion", expected: "damage400" },
    Action { name: "editor_hover", from: "ammo -= 1;", to: "§ammo -= 2;", method: "hover", expected: "var ammo: int" },
    Action {
        name: "editor_declaration",
        from: "var speed = 1.5;",
        to: "var speed = 1.5; var foe: U§",
        method: "completion",
        expected: "Unit",
    },
    Action { name: "editor_rename", from: "is_alive", to: "§is_alive", method: "rename", expected: "test39.bps" },
];

/// Each round runs a cold `bps check`, makes the change, waits for the answer and the diagnostics, and takes it back.
fn run(settings: &Settings, names: &[String]) -> Result<Table, Error> {
    let folder = tempfile::tempdir()?;
    let project = Project::write(folder.path())?;
    for number in 0..TEST_FILES {
        fs::write(project.path(&format!("test{number}.bps")), TEST.replace('#', &number.to_string()))?;
    }
    let mut check = Command::new(&settings.bps);
    check.arg("check").arg(project.path("main.bps"));
    let original = fs::read_to_string(project.path(FILE))?;
    let mut editor = Editor::open(&settings.bps, folder.path(), &original)?;

    let mut rows = Vec::new();
    for action in ACTIONS.iter().filter(|action| names.iter().any(|name| name == action.name)) {
        eprintln!("Running {}", action.name);
        let (mut checks, mut waits) = (Vec::new(), Vec::new());
        for _ in 0..settings.runs.get() {
            checks.push(measure::time(&mut check, "")?);
            waits.push(editor.time(action, &original)?);
            editor.change(&original)?;
            editor.wait(false)?;
        }
        let milliseconds = |seconds: &[f64]| format!("{:.1} ms", median(seconds) * 1e3);
        let ratio = format!("{:.3}", median_ratio(&waits, &checks));
        rows.push(vec![action.name.into(), milliseconds(&waits), milliseconds(&checks), ratio]);
    }
    let header = ["Action", "Answer and diagnostics", "Cold `bps check`", "Ratio"];
    Ok(Table { header: header.map(String::from).into(), rows })
}

struct Editor {
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    uri: String,
    /// Numbers both requests and versions.
    counter: i32,
    version: i32,
}

impl Editor {
    fn open(bps: &Path, folder: &Path, text: &str) -> Result<Self, Error> {
        let uri = |path: &Path| match Url::from_file_path(path.canonicalize()?) {
            Ok(url) => Ok(String::from(url)),
            Err(()) => Err(io::Error::other("the temporary folder has no URI")),
        };
        let mut server = Command::new(bps).arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = server.stdin.take().zip(server.stdout.take()).expect("both are piped");
        let output = BufReader::new(output);
        let mut editor = Self { server, input, output, uri: uri(&folder.join(FILE))?, counter: 0, version: 0 };
        editor.request("initialize", json!({ "capabilities": {}, "rootUri": uri(folder)? }))?;
        editor.notify("initialized", json!({}))?;
        let file = json!({ "uri": editor.uri, "version": 0, "languageId": "bps", "text": text });
        editor.notify("textDocument/didOpen", json!({ "textDocument": file }))?;
        editor.wait(true)?;
        Ok(editor)
    }

    fn time(&mut self, action: &Action, original: &str) -> Result<f64, Error> {
        let marked = original.replacen(action.from, action.to, 1);
        let (before, after) = marked.split_once('§').expect("each action has a cursor");
        let character = before.rsplit('\n').next().map_or(0, str::len);
        let position = json!({ "line": before.matches('\n').count(), "character": character });
        let params = json!({ "textDocument": { "uri": self.uri }, "position": position, "newName": "is_living" });

        let start = Instant::now();
        self.change(&[before, after].concat())?;
        self.request(&format!("textDocument/{}", action.method), params)?;
        let answer = self.wait(true)?;
        let (seconds, printed) = (start.elapsed().as_secs_f64(), answer.to_string());
        if !printed.contains(action.expected) {
            return Err(Error::WrongChecksum {
                command: action.name.into(),
                printed,
                expected: action.expected.into(),
            });
        }
        Ok(seconds)
    }

    fn change(&mut self, text: &str) -> io::Result<()> {
        self.counter += 1;
        self.version = self.counter;
        let file = json!({ "uri": self.uri, "version": self.version });
        self.notify("textDocument/didChange", json!({ "textDocument": file, "contentChanges": [{ "text": text }] }))
    }

    /// Waits for the diagnostics of the last change, and perhaps for an answer, which it gives.
    fn wait(&mut self, mut needs_answer: bool) -> io::Result<Value> {
        let (mut needs_diagnostics, mut answer) = (true, Value::Null);
        while needs_diagnostics || needs_answer {
            match Message::read(&mut self.output)?.ok_or(io::ErrorKind::UnexpectedEof)? {
                Message::Response(response) => {
                    answer = response.response_result.map_err(|error| io::Error::other(error.message))?;
                    needs_answer = false;
                }
                Message::Notification(sent) => needs_diagnostics &= sent.params["version"] != self.version,
                Message::Request(_) => {}
            }
        }
        Ok(answer)
    }

    fn request(&mut self, method: &str, params: Value) -> io::Result<()> {
        self.counter += 1;
        Message::from(Request::new(self.counter.into(), method.into(), params)).write(&mut self.input)
    }

    fn notify(&mut self, method: &str, params: Value) -> io::Result<()> {
        Message::from(Notification::new(method.into(), params)).write(&mut self.input)
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        // It has nothing to save, and may have ended already.
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
