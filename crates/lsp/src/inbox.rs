//! The editor's messages that have not been dealt with yet. A thread takes each in as it arrives, so the server can see
//! that a change is already out of date, or that a request is no longer wanted.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use gen_lsp_types::LspNotificationMethod as Notice;
use lsp_server::{Message, RequestId};
use serde_json::Value;

#[derive(Default)]
pub struct Inbox {
    queue: Mutex<Queue>,
    arrival: Condvar,
}

#[derive(Default)]
struct Queue {
    messages: VecDeque<Message>,
    /// The requests that have not been answered.
    unanswered: HashMap<RequestId, Cancellation>,
    is_closed: bool,
}

/// Whether the editor has cancelled a request.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Inbox {
    /// Takes in messages until there are no more.
    pub fn fill(&self, messages: impl IntoIterator<Item = Message>) {
        for message in messages {
            self.lock().add(message);
            self.arrival.notify_one();
        }
        self.lock().is_closed = true;
        self.arrival.notify_one();
    }

    /// Waits for a message. There is none once the editor has gone.
    pub fn next(&self) -> Option<Message> {
        let queue = self.arrival.wait_while(self.lock(), |queue| queue.messages.is_empty() && !queue.is_closed);
        queue.unwrap_or_else(PoisonError::into_inner).messages.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.lock().messages.is_empty()
    }

    pub fn cancellation(&self, request: &RequestId) -> Cancellation {
        self.lock().unanswered.get(request).cloned().unwrap_or_default()
    }

    pub fn note_answered(&self, request: &RequestId) {
        self.lock().unanswered.remove(request);
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Queue {
    fn add(&mut self, message: Message) {
        match &message {
            Message::Request(request) => _ = self.unanswered.insert(request.id.clone(), Cancellation::default()),
            Message::Notification(notice) if Notice::from(notice.method.as_str()) == Notice::CancelRequest => {
                let id = serde_json::from_value::<RequestId>(notice.params["id"].clone());
                if let Some(cancellation) = id.ok().and_then(|id| self.unanswered.get(&id)) {
                    cancellation.0.store(true, Ordering::Relaxed);
                }
                return;
            }
            Message::Notification(_) | Message::Response(_) => {}
        }
        // A change has the whole text, so it replaces an earlier one that no request stands behind.
        if let Some(file) = changed_file(&message) {
            let changes = self.messages.iter().rev().map_while(changed_file);
            let distance = changes.into_iter().position(|other| other == file);
            if let Some(distance) = distance {
                self.messages.remove(self.messages.len() - 1 - distance);
            }
        }
        self.messages.push_back(message);
    }
}

/// The URI in a `didChange` that brings a new text.
fn changed_file(message: &Message) -> Option<&Value> {
    let Message::Notification(notice) = message else { return None };
    let is_change = Notice::from(notice.method.as_str()) == Notice::TextDocumentDidChange;
    (is_change && notice.params["contentChanges"][0]["text"].is_string()).then(|| &notice.params["textDocument"]["uri"])
}

#[cfg(test)]
mod tests {
    use lsp_server::{Notification, Request};
    use serde_json::json;

    use super::*;

    fn change(file: &str, text: &str) -> Message {
        let params = json!({ "textDocument": { "uri": file }, "contentChanges": [{ "text": text }] });
        Notification::new("textDocument/didChange".into(), params).into()
    }

    fn request(id: i32) -> Message {
        Request::new(id.into(), "textDocument/hover".into(), json!({})).into()
    }

    fn cancel(id: i32) -> Message {
        Notification::new("$/cancelRequest".into(), json!({ "id": id })).into()
    }

    #[test]
    fn changes_to_a_file_are_merged_but_never_across_a_request() {
        let inbox = Inbox::default();
        inbox.fill([
            change("a", "1"),
            change("b", "2"),
            change("a", "3"),
            request(1),
            change("a", "4"),
            change("a", "5"),
        ]);
        let left = std::iter::from_fn(|| inbox.next()).map(|message| match message {
            Message::Notification(notice) => notice.params["contentChanges"][0]["text"].as_str().unwrap().to_owned(),
            _ => "request".into(),
        });
        assert_eq!(left.collect::<Vec<_>>(), ["2", "3", "request", "5"]);
    }

    #[test]
    fn a_cancellation_reaches_only_its_own_request_even_while_that_runs() {
        let inbox = Inbox::default();
        inbox.fill([cancel(1), request(1), request(2), cancel(2)]);
        let [first, second] = [1, 2].map(|id| inbox.cancellation(&id.into()));
        assert_eq!((first.is_requested(), second.is_requested()), (false, true));
        inbox.fill([cancel(1)]);
        assert!(first.is_requested());
    }
}
