//! Passes a client on to a game that is listening, for editors that start an adapter and do not connect by themselves.

use std::io::BufReader;
use std::net::{Ipv4Addr, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use dapts::Request;
use serde_json::{Value, json};

use crate::handshake::answer_without_program;
use crate::transport::{Outbox, read_content, write_message};
use crate::{Client, Result};

impl Client {
    /// Serves a client that wants to attach, until it leaves.
    pub fn relay(self) {
        let (mut to_game, from_game) = match self.connect() {
            Ok(streams) => streams,
            Err(reason) => {
                self.refuse(&reason);
                return self.see_off();
            }
        };
        let has_ended = Arc::new(AtomicBool::new(false));
        // The client has had its answers to the earlier requests, so the game's are not passed on.
        let unanswered = Arc::new(Mutex::new(vec![self.start.clone()]));
        let (outbox, pending, ended) = (self.outbox(), unanswered.clone(), has_ended.clone());
        let reader = thread::spawn(move || pass_back(from_game, &outbox, &pending, &ended));
        for request in self.earlier.iter().chain([&self.start]) {
            forward(request, &mut to_game);
        }
        while let Ok(request) = self.inbox.wait() {
            let mut unanswered = unanswered.lock().unwrap_or_else(PoisonError::into_inner);
            if has_ended.load(Ordering::Relaxed) {
                answer_without_program(&request, &self.outbox);
            } else {
                unanswered.push(request.clone());
                drop(unanswered);
                forward(&request, &mut to_game);
            }
            if request.command == "disconnect" {
                _ = reader.join();
                return;
            }
        }
    }

    fn connect(&self) -> Result<(TcpStream, TcpStream)> {
        let port = &self.arguments()["port"];
        // An editor's prompt gives text.
        let port = port.as_str().map_or_else(|| port.to_string(), |text| text.trim().into()).parse::<u16>();
        let port = port.map_err(|_| "`attach` needs the `port` that the game listens on, and its `token`")?;
        let connect = || {
            let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
            stream.set_nodelay(true)?;
            std::io::Result::Ok((stream.try_clone()?, stream))
        };
        connect().map_err(|error| format!("no game is listening on port {port}: {error}"))
    }
}

fn forward(request: &Request, to_game: &mut TcpStream) {
    let mut message = json!(request);
    message["type"] = "request".into();
    // If the game has gone, the thread that reads from it finds that out.
    _ = write_message(to_game, &message);
}

fn pass_back(game: TcpStream, outbox: &Outbox, unanswered: &Mutex<Vec<Request>>, has_ended: &AtomicBool) {
    let (mut game, mut has_terminated) = (BufReader::new(game), false);
    while let Ok(content) = read_content(&mut game, u64::MAX) {
        let Ok(message @ Value::Object(_)) = serde_json::from_slice(&content) else { break };
        let is_news = if message["type"] == "response" {
            let mut unanswered = unanswered.lock().unwrap_or_else(PoisonError::into_inner);
            unanswered.extract_if(.., |request| message["request_seq"] == request.seq).count() > 0
        } else {
            message["event"] != "initialized"
        };
        has_terminated |= message["event"] == "terminated";
        if is_news {
            outbox.send(message);
        }
    }
    let mut unanswered = unanswered.lock().unwrap_or_else(PoisonError::into_inner);
    has_ended.store(true, Ordering::Relaxed);
    for request in unanswered.drain(..) {
        answer_without_program(&request, outbox);
    }
    if !has_terminated {
        outbox.event("terminated", json!({}));
    }
}
