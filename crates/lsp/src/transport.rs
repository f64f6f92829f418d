//! Messages on standard input and output. One that is not valid gets the error that JSON-RPC has for it, and is skipped.
//!
//! `lsp_server` writes the messages. Its reader is not used, since it gives up at the first that it cannot parse.

use std::io::{self, BufRead, Read, Write};

use lsp_server::{ErrorCode, Message, Notification, Request};
use serde_json::{Value, json};

const LENGTH_HEADER: &str = "content-length:";

/// The length of an escape such as `\u00e9`.
const ESCAPE_BYTES: usize = 6;

pub fn send(message: impl Into<Message>) {
    // If the editor has gone, the server learns that from its input.
    _ = message.into().write(&mut io::stdout().lock());
}

/// Waits for the next valid message. There is none once the editor has gone.
pub fn receive() -> Option<Message> {
    loop {
        let content = read_content(&mut io::stdin().lock())?;
        match parse(&String::from_utf8_lossy(&content)) {
            Ok(value) => {
                if let Some(message) = classify(value) {
                    return Some(message);
                }
            }
            Err(error) => refuse(&Value::Null, ErrorCode::ParseError, &format!("the message is not JSON: {error}")),
        }
    }
}

/// Reads the headers of a message, and gives what follows them.
fn read_content(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length: Option<u64> = None;
    loop {
        let mut line = Vec::new();
        if input.read_until(b'\n', &mut line).ok()? == 0 {
            return None;
        }
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        // After a message whose length was wrong or missing, the rest of it stands in front of the next header.
        if let Some((_, number)) = line.rsplit_once(LENGTH_HEADER) {
            length = number.trim().parse().ok();
        } else if line.trim().is_empty() {
            let Some(length) = length else {
                refuse(&Value::Null, ErrorCode::ParseError, "the message has no valid `Content-Length`");
                continue;
            };
            // The buffer grows with what arrives, so an absurd length allocates nothing.
            let mut content = Vec::new();
            let read = input.take(length).read_to_end(&mut content).ok()?;
            return (read as u64 == length).then_some(content);
        }
    }
}

fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&without_lone_surrogates(text)))
}

/// An editor's text may hold half of a surrogate pair, which JSON allows and a Rust string does not. U+FFFD takes its
/// place. That is one UTF-16 code unit too, so no position moves.
fn without_lone_surrogates(json: &str) -> String {
    let (mut mended, mut rest) = (String::new(), json);
    while let Some(backslash) = rest.find('\\') {
        mended += &rest[..backslash];
        rest = &rest[backslash..];
        let (length, is_lone) = match escaped_unit(rest) {
            Some(0xD800..=0xDBFF) if matches!(escaped_unit(&rest[ESCAPE_BYTES..]), Some(0xDC00..=0xDFFF)) => {
                (2 * ESCAPE_BYTES, false)
            }
            Some(0xD800..=0xDFFF) => (ESCAPE_BYTES, true),
            // The second backslash of a pair begins no escape.
            _ if rest.starts_with(r"\\") => (2, false),
            _ => (1, false),
        };
        mended += if is_lone { "\u{fffd}" } else { &rest[..length] };
        rest = &rest[length..];
    }
    mended + rest
}

/// The code unit of the `\u` escape that a text starts with.
fn escaped_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.get(..ESCAPE_BYTES)?.strip_prefix(r"\u")?, 16).ok()
}

/// Gives a request or a notification. A response is dropped, whatever its id, since the server waits for none.
fn classify(mut value: Value) -> Option<Message> {
    let params = value.get_mut("params").map(Value::take).unwrap_or_default();
    match (value["method"].as_str(), value.get("id")) {
        (Some(method), None) => return Some(Notification { method: method.into(), params }.into()),
        (Some(method), Some(id)) if let Ok(id) = serde_json::from_value(id.clone()) => {
            return Some(Request { id, method: method.into(), params }.into());
        }
        (None, _) if value.get("result").is_some() || value.get("error").is_some() => return None,
        _ => {}
    }
    let id = value.get("id").filter(|id| id.is_string() || id.is_number()).unwrap_or(&Value::Null);
    refuse(
        id,
        ErrorCode::InvalidRequest,
        "a request needs a `method`, and an `id` that is a string or a 32-bit integer",
    );
    None
}

/// The id may be null, which that of an `lsp_server::Response` cannot be.
fn refuse(id: &Value, code: ErrorCode, message: &str) {
    let text = json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code as i32, "message": message } }).to_string();
    let mut output = io::stdout().lock();
    _ = write!(output, "Content-Length: {}\r\n\r\n{text}", text.len()).and_then(|()| output.flush());
}
