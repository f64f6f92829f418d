//! Asks the editor to tell of changes to the files that programs are made from.

use std::path::Path;

use gen_lsp_types::{LspNotificationMethod as Notice, LspRequestMethod as Method, Uri};
use lsp_server::Request;
use serde_json::{Value, json};

use crate::client::Client;

const SCRIPTS: &str = "**/*.bps";

/// The files that end in `.csv` or `.tsv`, in any case.
const TABLES: &str = "**/*.[cCtT][sS][vV]";

pub fn request(client: Client, api_file: Option<&Path>) -> Request {
    let patterns = [json!(SCRIPTS), json!(TABLES)].into_iter().chain(api_file.and_then(|file| pattern(client, file)));
    let watchers: Value = patterns.map(|pattern| json!({ "globPattern": pattern })).collect();
    let registration = json!({
        "id": "scripts",
        "method": Notice::WorkspaceDidChangeWatchedFiles.as_str(),
        "registerOptions": { "watchers": watchers },
    });
    Request::new(0.into(), Method::ClientRegisterCapability.into(), json!({ "registrations": [registration] }))
}

/// One that matches a file, and perhaps others too.
fn pattern(client: Client, file: &Path) -> Option<Value> {
    // The protocol's patterns have no escapes, but `?` matches any character.
    let name = file.file_name()?.to_str()?.replace(['*', '[', ']', '{', '}'], "?");
    if !client.has_relative_patterns {
        return Some(json!(format!("**/{name}")));
    }
    let folder = Uri::from_file_path(std::path::absolute(file).ok()?.parent()?).ok()?;
    // Parsing works out any `..` in it.
    let folder: Uri = folder.as_str().parse().ok()?;
    Some(json!({ "baseUri": folder, "pattern": name }))
}
