//! The `initialize` request, and what comes before it.

use std::path::PathBuf;

use gen_lsp_types as lsp;
use lsp_server::{ErrorCode, Message, Response};
use serde_json::{Value, json};

use crate::client::Client;
use crate::colours;
use crate::inbox::Inbox;
use crate::transport::send;
use crate::workspace::path_of;

/// Waits for the request and answers it. It gives the editor and its folders, unless that leaves first.
pub fn initialize(inbox: &Inbox) -> Option<(Client, Vec<PathBuf>)> {
    loop {
        match inbox.next()? {
            Message::Request(request) => {
                inbox.note_answered(&request.id);
                if request.method == "initialize" {
                    let client = Client::new(&request.params["capabilities"]);
                    let about = json!({ "name": "bps", "version": env!("CARGO_PKG_VERSION") });
                    send(Response::new_ok(
                        request.id,
                        json!({ "capabilities": capabilities(client), "serverInfo": about }),
                    ));
                    return Some((client, folders(&request.params)));
                }
                let message = "the server is not initialized yet".into();
                send(Response::new_err(request.id, ErrorCode::ServerNotInitialized as i32, message));
            }
            Message::Notification(notification) if notification.method == "exit" => return None,
            Message::Notification(_) | Message::Response(_) => {}
        }
    }
}

/// The folders that the editor starts with. The protocol has had three ways to give them, and the newest counts.
fn folders(params: &Value) -> Vec<PathBuf> {
    let listed = listed_folders(&params["workspaceFolders"]);
    if !listed.is_empty() {
        return listed;
    }
    let root_path = params["rootPath"].as_str().map(PathBuf::from).filter(|path| path.is_absolute());
    Vec::from_iter(folder(&params["rootUri"]).or(root_path))
}

/// Those of a list of the protocol's `WorkspaceFolder`s that are on the disk.
pub fn listed_folders(list: &Value) -> Vec<PathBuf> {
    list.as_array().into_iter().flatten().filter_map(|entry| folder(&entry["uri"])).collect()
}

/// An editor that has no folder may send an empty URI in place of null.
fn folder(uri: &Value) -> Option<PathBuf> {
    path_of(&uri.as_str()?.parse().ok()?)
}

fn capabilities(client: Client) -> Value {
    let fixes = if client.has_code_actions { json!({ "codeActionKinds": ["quickfix"] }) } else { json!(false) };
    json!({
        "textDocumentSync": { "openClose": true, "change": lsp::TextDocumentSyncKind::Full, "save": true },
        "completionProvider": { "triggerCharacters": [".", "@"] },
        "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
        "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "documentSymbolProvider": true,
        "workspaceSymbolProvider": true,
        "documentFormattingProvider": true,
        "codeActionProvider": fixes,
        "renameProvider": { "prepareProvider": true },
        "semanticTokensProvider": { "legend": { "tokenTypes": colours::LEGEND, "tokenModifiers": [] }, "full": true },
    })
}
