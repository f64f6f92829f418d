//! Attaching to a game that listens, and what happens to the game when a client misbehaves.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Stdio};
use std::rc::Rc;

use serde_json::json;

use super::client::Editor;
use crate::sandbox::{PROGRAM, Sandbox, TIMEOUT};

const GAME: &str = "
var frames = 0;
class Clock extends Actor {
    override fn tick(dt: float) {
        frames += 1; // tick
        print(frames);
    }
}
fn main() {
    new Clock(); // main
}";

struct Game {
    sandbox: Rc<Sandbox>,
    process: Child,
    printed: Lines<BufReader<ChildStdout>>,
    frames_seen: u64,
    port: u16,
    token: String,
}

impl Game {
    fn start(flags: &[&str]) -> Game {
        let sandbox = Rc::new(Sandbox::with_program(GAME));
        let mut command = sandbox.command(&[&["run", PROGRAM, "--debug"], flags].concat());
        let mut process =
            command.env_remove("BPS_DEBUG_TOKEN").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut notice = String::new();
        BufReader::new(process.stderr.as_mut().unwrap()).read_line(&mut notice).unwrap();
        let (port, token) = notice.trim().split_once("port ").unwrap().1.split_once(" with the token ").unwrap();
        let printed = BufReader::new(process.stdout.take().unwrap()).lines();
        Game { sandbox, process, printed, frames_seen: 0, port: port.parse().unwrap(), token: token.into() }
    }

    /// Through `bps dap`.
    fn attach(&self) -> Editor {
        let mut editor = Editor::adapter(self.sandbox.clone());
        editor.ask("attach", json!({ "port": self.port, "token": self.token }));
        editor
    }

    /// Checks that it gets past a frame, with none left out or repeated.
    fn runs_past(&mut self, frame: u64) {
        while self.frames_seen <= frame {
            self.frames_seen += 1;
            assert_eq!(self.printed.next().unwrap().unwrap(), self.frames_seen.to_string());
        }
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn stop_in_tick(editor: &mut Editor) -> u64 {
    editor.break_at(&["tick"]);
    assert_eq!(editor.stop().1, "tick");
    editor.evaluate("frames").unwrap().parse().unwrap()
}

#[test]
fn an_editor_attaches_and_detaches_and_the_game_goes_on() {
    let mut game = Game::start(&[]);
    game.runs_past(2);
    for _ in 0..2 {
        let mut editor = game.attach();
        let frame = stop_in_tick(&mut editor);
        editor.walk("continue");
        assert!(editor.output.ends_with(&format!("{}\n", frame + 1)));
        editor.ask("disconnect", json!({}));
        game.runs_past(frame + 3);
    }
}

#[test]
fn a_game_can_wait_for_its_debugger() {
    let game = Game::start(&["--wait-for-debugger", "--frames=1"]);
    let mut editor = Editor::adapter(game.sandbox.clone());
    editor.break_at(&["main"]);
    editor.ask("attach", json!({ "port": game.port.to_string(), "token": game.token }));
    editor.ask("configurationDone", json!({}));
    assert_eq!(editor.stop().1, "main");
    editor.ask("continue", json!({ "threadId": 1 }));
    editor.event("terminated");
}

#[test]
fn without_the_token_nothing_reaches_the_game() {
    let mut game = Game::start(&[]);
    assert!(game.token.len() == 32 && game.token != Game::start(&[]).token);
    for arguments in [json!({}), json!({ "token": "" }), json!({ "token": game.token[1..] }), json!({ "token": 0 })] {
        let mut editor = Editor::connect(game.sandbox.clone(), game.port);
        editor.break_at(&["tick"]);
        assert!(editor.request("evaluate", json!({ "expression": "quit()" })).is_err());
        assert_eq!(editor.request("attach", arguments).unwrap_err(), "the token is wrong");
    }
    let mut editor = Editor::adapter(game.sandbox.clone());
    assert_eq!(
        editor.request("attach", json!({ "port": game.port, "token": "guess" })).unwrap_err(),
        "the token is wrong"
    );
    let mut editor = Editor::connect(game.sandbox.clone(), game.port);
    assert!(editor.request("launch", json!({ "token": game.token })).unwrap_err().contains("attach"));
    let frame = stop_in_tick(&mut game.attach());
    game.runs_past(frame + 3);
}

#[test]
fn what_is_not_the_protocol_is_hung_up_on() {
    let mut game = Game::start(&[]);
    let _silent = TcpStream::connect(("127.0.0.1", game.port)).unwrap();
    for junk in ["GET / HTTP/1.1\r\n\r\n", "Content-Length: 99999999999\r\n\r\n"] {
        let mut socket = TcpStream::connect(("127.0.0.1", game.port)).unwrap();
        socket.set_read_timeout(Some(TIMEOUT)).and_then(|()| socket.write_all(junk.as_bytes())).unwrap();
        assert_eq!(socket.read(&mut [0]).unwrap(), 0);
    }
    let frame = stop_in_tick(&mut game.attach());
    game.runs_past(frame + 3);
}

#[test]
fn a_second_editor_is_turned_away_and_the_first_keeps_the_game() {
    let game = Game::start(&[]);
    let mut first = game.attach();
    let frame = stop_in_tick(&mut first);
    let refusal = Editor::connect(game.sandbox.clone(), game.port).request("attach", json!({ "token": game.token }));
    assert!(refusal.unwrap_err().contains("another debugger"));
    first.walk("continue");
    assert_eq!(first.evaluate("frames").unwrap(), (frame + 1).to_string());
}

#[test]
fn an_editor_that_vanishes_while_stopped_lets_the_game_go() {
    let mut game = Game::start(&["--watch"]);
    let mut editor = Editor::connect(game.sandbox.clone(), game.port);
    editor.ask("attach", json!({ "token": game.token }));
    let frame = stop_in_tick(&mut editor);
    // This is longer than `--watch` lets a frame run.
    std::thread::sleep(std::time::Duration::from_millis(2300));
    drop(editor);
    game.runs_past(frame + 3);
    assert!(stop_in_tick(&mut game.attach()) > frame);
}

#[test]
fn an_editor_learns_that_the_game_has_gone() {
    let game = Game::start(&[]);
    let mut editor = game.attach();
    stop_in_tick(&mut editor);
    drop(game);
    editor.event("terminated");
    assert!(editor.request("next", json!({ "threadId": 1 })).is_err());
    editor.ask("disconnect", json!({}));
}

#[test]
fn an_editor_that_takes_over_at_once_runs_its_own_expressions() {
    let game = Game::start(&[]);
    let mut editor = game.attach();
    for round in 0..6 {
        editor.break_at(&["tick"]);
        editor.stop();
        assert_eq!(editor.evaluate(&format!("{round} * 2")).unwrap(), (round * 2).to_string());
        let mut next = Editor::connect(game.sandbox.clone(), game.port);
        drop(editor);
        next.ask("attach", json!({ "token": game.token }));
        editor = next;
    }
}

#[test]
fn an_editor_is_told_of_reloads_and_may_leave_by_terminating() {
    let mut game = Game::start(&[]);
    let mut editor = game.attach();
    let frame = stop_in_tick(&mut editor);
    game.sandbox.write(PROGRAM, GAME.replace("print(frames)", "oops()"));
    editor.walk("continue");
    assert!(editor.output.contains("`oops`") && editor.output.contains("not reloaded"), "{}", editor.output);
    editor.ask("terminate", json!({}));
    editor.event("terminated");
    game.runs_past(frame + 3);
}

#[cfg(unix)]
#[test]
fn the_prompt_stays_usable_during_a_stop_and_says_what_the_end_waits_for() {
    let sandbox = Rc::new(Sandbox::with_program(GAME.replace("print(frames);", "")));
    let args = ["run", PROGRAM, "--watch", "--debug", "--save", "world.json"];
    let mut run = crate::live::Live::start(&sandbox, &args, &[("NO_COLOR", "1"), ("BPS_DEBUG_TOKEN", "secret")]);
    run.expect("port ");
    let mut editor = Editor::connect(sandbox.clone(), run.expect(" ").parse().unwrap());
    run.expect("> ");
    editor.ask("attach", json!({ "token": "secret" }));
    stop_in_tick(&mut editor);

    run.press("fra\tZ");
    run.expect("Z");
    run.press("\x15\x03");
    run.expect("the debugger has stopped the game");
    editor.ask("disconnect", json!({}));
    assert_eq!(run.status(), 0);
    assert!(sandbox.read("world.json").contains("frames"));
}
