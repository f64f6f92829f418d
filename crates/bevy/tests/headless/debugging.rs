//! Seeing inside a game: an editor that attaches, a profile, and a task that is mended.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::thread;
use std::time::Duration;

use bevy_bpvm::with_scripts;
use bpvm::Debugger;
use serde_json::{Value, json};

use crate::game::{Game, plugin};

const SCRIPT: &str = "class Walker extends Behavior {
    var steps = 0;
    override fn tick(dt: float) {
        steps += 1;
    }
}";

struct Editor(BufReader<TcpStream>);

impl Editor {
    fn connect(address: SocketAddr) -> Self {
        let socket = TcpStream::connect(address).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Self(BufReader::new(socket))
    }

    fn ask(&mut self, command: &str, arguments: Value) -> Value {
        let content = json!({ "seq": 1, "type": "request", "command": command, "arguments": arguments }).to_string();
        write!(self.0.get_mut(), "Content-Length: {}\r\n\r\n{content}", content.len()).unwrap();
        let mut response = self.wait_for("command", command);
        assert_eq!(response["success"], true, "{response}");
        response["body"].take()
    }

    fn wait_for(&mut self, key: &str, value: &str) -> Value {
        loop {
            let headers = Vec::from_iter(self.0.by_ref().lines().take(2).map(Result::unwrap));
            let mut content = vec![0; headers[0].strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
            self.0.read_exact(&mut content).unwrap();
            let message: Value = serde_json::from_slice(&content).unwrap();
            if message[key] == value {
                return message;
            }
        }
    }

    /// Waits for a stop, and gives the innermost frame.
    fn stop(&mut self) -> Value {
        self.wait_for("event", "stopped");
        self.ask("stackTrace", json!({ "threadId": 1 }))["stackFrames"][0].take()
    }

    fn evaluate(&mut self, frame: &Value, expression: &str) -> Value {
        self.ask("evaluate", json!({ "expression": expression, "frameId": frame["id"] }))["result"].take()
    }
}

#[test]
fn an_editor_stops_a_behaviour_and_its_fix_runs_in_the_next_tick() {
    let debugger = Debugger::listen(0, "secret").unwrap();
    let address = debugger.address();
    let mut game = Game::new(plugin().debugger(debugger), SCRIPT);
    let (walker, path) = (game.spawn("Walker"), game.path("main.bps"));
    let editor = thread::spawn(move || {
        let mut editor = Editor::connect(address);
        editor.ask("initialize", json!({ "adapterID": "bps" }));
        editor.ask("attach", json!({ "token": "secret" }));
        editor.ask("setBreakpoints", json!({ "source": { "path": path }, "breakpoints": [{ "line": 4 }] }));
        let frame = editor.stop();
        assert_eq!((&frame["source"]["path"], &frame["line"]), (&json!(path), &json!(4)));
        // This reaches a native that needs the world.
        assert_eq!(editor.evaluate(&frame, "entity.parent == none"), "true");
        editor.evaluate(&frame, "steps = 0; transform.translation.x = 7.0");

        std::fs::write(&path, format!("\n{}", SCRIPT.replace("+= 1", "+= 100"))).unwrap();
        for steps in ["1", "101"] {
            editor.ask("continue", json!({ "threadId": 1 }));
            let frame = editor.stop();
            assert_eq!((&frame["line"], editor.evaluate(&frame, "steps")), (&json!(5), json!(steps)));
        }
    });
    game.until(|_| editor.is_finished());
    editor.join().unwrap();
    game.frames(2);
    assert!(game.get::<i64>(walker, "steps") > 300);
    assert_eq!(game.translation(walker).x, 7.0);
}

#[test]
fn a_profile_has_the_frames_and_what_their_scripts_allocate() {
    let mut game = Game::new(plugin(), &SCRIPT.replace("steps += 1;", r#"steps += "x".repeat(1000).len();"#));
    game.spawn("Walker");
    with_scripts(game.world(), |cx| cx.start_profiling()).unwrap();
    game.frames(5);
    let profile = with_scripts(game.world(), |cx| Ok(cx.stop_profiling())).unwrap().unwrap();
    let repeat = profile.functions().iter().find(|function| function.name == "string.repeat").unwrap();
    assert!((5000..6000).contains(&repeat.bytes), "{profile}");
    assert_eq!(profile.slowest_frames().len(), 5);
}

#[test]
fn a_task_that_fails_goes_on_from_there_once_it_is_mended() {
    let script = "class Quest extends Behavior {
        var log = \"\";
        override fn begin_play() { async run(); }
        async fn run() {
            defer { log += \"d\"; }
            log += \"a\";
            await next_frame();
            log += [\"b\"][1];
        }
    }";
    let mut game = Game::new(plugin(), script);
    let quest = game.spawn("Quest");
    game.frames(4);
    game.errors(&["out of range"]);
    assert_eq!(game.get::<String>(quest, "log"), "a");
    game.write("main.bps", &script.replace("[1]", "[0]"));
    game.reload();
    game.frames(1);
    assert_eq!(game.get::<String>(quest, "log"), "abd");
}
