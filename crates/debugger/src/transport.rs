//! Messages on a stream. Each is a `Content-Length` header and then that much JSON.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;

use dapts::{OutputEvent, OutputEventCategory, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Result;

/// The most bytes in a request, and in all the headers of a message.
const REQUEST_BYTES: u64 = 1 << 20;
const HEADER_BYTES: u64 = 1 << 10;
/// How many requests may be read ahead. After that the client has to wait.
const QUEUED_REQUESTS: usize = 64;

/// The requests of a client, which a thread reads.
pub(crate) struct Inbox {
    requests: mpsc::Receiver<Request>,
    /// Set when there may be a request, or the client may have gone. Every statement tests it, and that is quicker than asking
    /// the channel.
    has_news: Arc<AtomicBool>,
}

/// The client has closed its connection, or has broken the protocol.
pub(crate) struct Gone;

/// Sends messages to a client, from any thread. Its clones share the stream.
#[derive(Clone)]
pub struct Outbox(Arc<Mutex<Writer>>);

struct Writer {
    /// There is none once a write has failed, since a part of its message may have gone out.
    stream: Option<Box<dyn Write + Send>>,
    sent: u64,
}

/// Where some output is shown.
#[derive(Clone, Copy)]
pub enum Stream {
    Printed,
    Errors,
    Console,
}

impl Inbox {
    pub fn new(input: impl Read + Send + 'static, outbox: &Outbox) -> Self {
        let ((sender, requests), has_news) = (mpsc::sync_channel(QUEUED_REQUESTS), Arc::new(AtomicBool::new(false)));
        // Dropping the last outbox closes a connection, so this thread must not count as one.
        let (announce, writer) = (has_news.clone(), Arc::downgrade(&outbox.0));
        thread::spawn(move || {
            let mut input = BufReader::new(input);
            while let Ok(content) = read_content(&mut input, REQUEST_BYTES) {
                match (serde_json::from_slice(&content), writer.upgrade()) {
                    (_, None) => return,
                    // It has no number that a response could name.
                    (Err(error), Some(writer)) => {
                        Outbox(writer).output(Stream::Errors, &format!("a message is not a request: {error}\n"))
                    }
                    (Ok(request), Some(writer)) => {
                        drop(writer);
                        _ = sender.send(request);
                        announce.store(true, Ordering::Release);
                    }
                }
            }
            drop(sender);
            announce.store(true, Ordering::Release);
        });
        Self { requests, has_news }
    }

    /// Whether [`Inbox::poll`] may have anything that it did not have when this was last asked.
    #[inline]
    pub fn take_news(&self) -> bool {
        self.has_news.load(Ordering::Relaxed) && self.has_news.swap(false, Ordering::Acquire)
    }

    pub fn poll(&self) -> Result<Option<Request>, Gone> {
        match self.requests.try_recv() {
            Ok(request) => Ok(Some(request)),
            Err(mpsc::TryRecvError::Empty) => Ok(None),
            Err(mpsc::TryRecvError::Disconnected) => Err(Gone),
        }
    }

    pub fn wait(&self) -> Result<Request, Gone> {
        self.requests.recv().map_err(|_| Gone)
    }

    pub fn wait_until(&self, deadline: std::time::Instant) -> Result<Request, Gone> {
        self.requests.recv_timeout(deadline.saturating_duration_since(std::time::Instant::now())).map_err(|_| Gone)
    }
}

impl Outbox {
    pub(crate) fn new(stream: impl Write + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(Writer { stream: Some(Box::new(stream)), sent: 0 })))
    }

    /// Whether the client can no longer be written to.
    pub(crate) fn is_broken(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).stream.is_none()
    }

    pub fn output(&self, stream: Stream, text: &str) {
        self.event("output", output_event(stream, text.into()));
    }

    /// Says that a program that was launched has ended.
    pub fn exited(&self, status: u8) {
        self.event("exited", json!({ "exitCode": status }));
        self.event("terminated", json!({}));
    }

    pub(crate) fn event(&self, event: &str, body: impl Serialize) {
        self.send(json!({ "type": "event", "event": event, "body": body }));
    }

    pub(crate) fn respond(&self, request: &Request, outcome: Result<Value>) {
        let mut response = json!({ "type": "response", "request_seq": request.seq, "command": request.command });
        response["success"] = outcome.is_ok().into();
        match outcome {
            // Helix refuses a body where the protocol has none.
            Ok(body) if body == json!({}) => {}
            Ok(body) => response["body"] = body,
            // A structured error is a format string, in which a script's own braces would not stay text.
            Err(message) => (response["message"], response["body"]) = (message.into(), json!({})),
        }
        self.send(response);
    }

    /// Numbers a message, which is a JSON object, and sends it.
    pub(crate) fn send(&self, mut message: Value) {
        let mut writer = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        writer.sent += 1;
        message["seq"] = writer.sent.into();
        writer.stream.take_if(|stream| write_message(stream, &message).is_err());
    }
}

pub(crate) fn output_event(stream: Stream, output: String) -> OutputEvent {
    let category = match stream {
        Stream::Printed => OutputEventCategory::Stdout,
        Stream::Errors => OutputEventCategory::Stderr,
        Stream::Console => OutputEventCategory::Console,
    };
    OutputEvent { category: Some(category), output, ..OutputEvent::default() }
}

pub(crate) fn arguments<T: DeserializeOwned>(request: &Request) -> Result<T> {
    T::deserialize(&request.arguments).map_err(|error| format!("`{}` has wrong arguments: {error}", request.command))
}

pub(crate) fn write_message(stream: &mut impl Write, message: &Value) -> io::Result<()> {
    let content = message.to_string();
    stream.write_all(format!("Content-Length: {}\r\n\r\n{content}", content.len()).as_bytes())?;
    stream.flush()
}

/// After a failure there is no telling where the next message begins.
pub(crate) fn read_content(input: &mut impl BufRead, most_bytes: u64) -> io::Result<Vec<u8>> {
    let mut length = None;
    for line in input.take(HEADER_BYTES).lines() {
        let line = line?;
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => length = value.trim().parse().ok(),
            Some(_) => {}
            None => break,
        }
    }
    let length: u64 = length.filter(|&length| length <= most_bytes).ok_or(io::ErrorKind::InvalidData)?;
    let mut content = Vec::new();
    let is_whole = input.take(length).read_to_end(&mut content)? as u64 == length;
    if is_whole { Ok(content) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
