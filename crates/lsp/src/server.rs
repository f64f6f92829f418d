//! The protocol: the loop, and which function answers which message.

use std::path::Path;

use bpvm_bytecode::HostApi;
use gen_lsp_types::{self as lsp, LspNotificationMethod as Notice, LspRequestMethod as Method};
use lsp_server::{ErrorCode, Message, Notification, Request, Response};

use crate::diagnostics::Published;
use crate::document::Document;
use crate::inbox::{Cancellation, Inbox};
use crate::transport::send;
use crate::workspace::{Target, Workspace, key_of};
use crate::{
    ApiSource, Error, colours, completion, fixes, handshake, navigation, outline, rename, signature, watching,
};

pub fn run(inbox: &Inbox, built_in: HostApi, api: ApiSource, api_file: Option<&Path>) -> Result<(), Error> {
    let (client, folders) = handshake::initialize(inbox).ok_or(Error::NoShutdown)?;
    let watch_request = client.can_watch.then(|| watching::request(client, api_file));
    let workspace = Workspace::new(client, folders, built_in);
    let mut server =
        Server { api, api_error: None, watch_request, workspace, published: Published::default(), is_stale: false };
    let mut is_shut_down = false;
    while let Some(message) = inbox.next() {
        match message {
            Message::Notification(notification) if notification.method == "exit" => break,
            Message::Request(request) if is_shut_down => {
                send(Response::new_err(request.id, ErrorCode::InvalidRequest as i32, "the server is shut down".into()));
            }
            _ if is_shut_down => {}
            Message::Request(request) if request.method == "shutdown" => {
                (is_shut_down, server.is_stale) = (true, false);
                send(Response::new_ok(request.id, ()));
            }
            Message::Request(request) => server.take_request(request, inbox),
            Message::Notification(notification) => {
                if let Err(error) = server.take_notice(notification) {
                    server.show_error(format!("the editor sent a notification that is not valid: {error}"));
                }
            }
            Message::Response(_) => {}
        }
        // A burst of typing is checked once, at its end.
        if inbox.is_empty() && std::mem::take(&mut server.is_stale) {
            server.workspace.begin(Cancellation::default());
            for params in server.published.update(&server.workspace) {
                server.notify::<lsp::PublishDiagnosticsNotification>(params);
            }
        }
    }
    if is_shut_down { Ok(()) } else { Err(Error::NoShutdown) }
}

struct Server<'a> {
    api: ApiSource<'a>,
    /// The last failure to read the API, which is shown only once.
    api_error: Option<String>,
    /// It may not be sent before the editor says that it is initialized.
    watch_request: Option<Request>,
    workspace: Workspace,
    published: Published,
    /// The published diagnostics may be out of date.
    is_stale: bool,
}

impl Server<'_> {
    fn take_request(&mut self, request: Request, inbox: &Inbox) {
        let (id, cancellation) = (request.id.clone(), inbox.cancellation(&request.id));
        self.workspace.begin(cancellation.clone());
        // A long search looks for a cancellation between one program and the next, and then gives up.
        let answer = (!cancellation.is_requested()).then(|| self.answer(request));
        inbox.note_answered(&id);
        let cancelled = || Response::new_err(id, ErrorCode::RequestCanceled as i32, "the request was cancelled".into());
        send(answer.filter(|_| !cancellation.is_requested()).unwrap_or_else(cancelled));
    }

    fn answer(&self, request: Request) -> Response {
        let workspace = &self.workspace;
        let read = |file: lsp::TextDocumentIdentifier| workspace.read(&key_of(&file.uri));
        let target = |at: lsp::TextDocumentPositionParams| Target::new(workspace, &at.text_document.uri, at.position);
        match Method::from(request.method.as_str()) {
            Method::Initialize => Response::new_err(
                request.id,
                ErrorCode::InvalidRequest as i32,
                "the server is initialized already".into(),
            ),
            Method::TextDocumentCompletion => reply::<lsp::CompletionRequest>(request, |params| {
                Ok(completion::complete(&target(params.text_document_position_params)?))
            }),
            Method::TextDocumentSignatureHelp => reply::<lsp::SignatureHelpRequest>(request, |params| {
                Ok(signature::help(&target(params.text_document_position_params)?))
            }),
            Method::TextDocumentHover => reply::<lsp::HoverRequest>(request, |params| {
                Ok(navigation::hover(&target(params.text_document_position_params)?))
            }),
            Method::TextDocumentDefinition => reply::<lsp::DefinitionRequest>(request, |params| {
                let location = navigation::definition(&target(params.text_document_position_params)?);
                Ok(location.map(|location| lsp::Definition::from(location).into()))
            }),
            Method::TextDocumentReferences => reply::<lsp::ReferencesRequest>(request, |params| {
                let target = target(params.text_document_position_params)?;
                navigation::references(&target, params.context.include_declaration).map(Some)
            }),
            Method::TextDocumentPrepareRename => reply::<lsp::PrepareRenameRequest>(request, |params| {
                Ok(Some(rename::prepare(&target(params.text_document_position_params)?)?.into()))
            }),
            Method::TextDocumentRename => reply::<lsp::RenameRequest>(request, |params| {
                rename::rename(&target(params.text_document_position_params)?, &params.new_name).map(Some)
            }),
            Method::TextDocumentCodeAction => reply::<lsp::CodeActionRequest>(request, |params| {
                let target = Target::new(workspace, &params.text_document.uri, params.range.start)?;
                Ok(Some(fixes::actions(&target, params.range.end, params.context.only.as_deref())))
            }),
            Method::TextDocumentDocumentSymbol => reply::<lsp::DocumentSymbolRequest>(request, |params| {
                Ok(Some(outline::document_symbols(workspace.client, &*read(params.text_document)?)))
            }),
            Method::WorkspaceSymbol => reply::<lsp::WorkspaceSymbolRequest>(request, |params| {
                Ok(Some(outline::workspace_symbols(workspace, &params.query).into()))
            }),
            Method::TextDocumentFormatting => {
                reply::<lsp::DocumentFormattingRequest>(request, |params| Ok(format(&*read(params.text_document)?)))
            }
            Method::TextDocumentSemanticTokensFull => reply::<lsp::SemanticTokensRequest>(request, |params| {
                Ok(Some(colours::tokens(&Target::new(workspace, &params.text_document.uri, lsp::Position::default())?)))
            }),
            unknown => {
                Response::new_err(request.id, ErrorCode::MethodNotFound as i32, format!("unknown method `{unknown}`"))
            }
        }
    }

    fn take_notice(&mut self, Notification { method, params }: Notification) -> serde_json::Result<()> {
        self.workspace.begin(Cancellation::default());
        match Notice::from(method.as_str()) {
            Notice::Initialized => {
                if let Some(request) = self.watch_request.take() {
                    send(request);
                }
                self.read_disk();
            }
            Notice::TextDocumentDidOpen => {
                let file = serde_json::from_value::<lsp::DidOpenTextDocumentParams>(params)?.text_document;
                self.workspace.edit(Document::new(file.uri, &file.text, Some(file.version)));
                self.read_disk();
            }
            Notice::TextDocumentDidChange => {
                let lsp::DidChangeTextDocumentParams { text_document: file, content_changes } =
                    serde_json::from_value(params)?;
                if let Some(lsp::TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument(whole)) =
                    content_changes.last()
                {
                    self.workspace.edit(Document::new(
                        file.text_document_identifier.uri,
                        &whole.text,
                        Some(file.version),
                    ));
                    self.is_stale = true;
                }
            }
            Notice::TextDocumentDidClose => {
                self.workspace
                    .close(&serde_json::from_value::<lsp::DidCloseTextDocumentParams>(params)?.text_document.uri);
                self.read_disk();
            }
            Notice::WorkspaceDidChangeWorkspaceFolders => {
                let [added, removed] =
                    ["added", "removed"].map(|list| handshake::listed_folders(&params["event"][list]));
                self.workspace.change_folders(added, &removed);
                self.read_disk();
            }
            Notice::TextDocumentDidSave | Notice::WorkspaceDidChangeWatchedFiles => self.read_disk(),
            _ => {}
        }
        Ok(())
    }

    /// Catches up with the scripts on the disk, and with the host's API.
    fn read_disk(&mut self) {
        self.workspace.scan();
        self.is_stale = true;
        match (self.api)() {
            Ok(api) => {
                self.workspace.compilers.get_mut().set_api(api);
                self.api_error = None;
            }
            Err(error) if self.api_error.as_ref() == Some(&error) => {}
            Err(error) => {
                self.show_error(error.clone());
                self.api_error = Some(error);
            }
        }
    }

    fn show_error(&self, message: String) {
        self.notify::<lsp::ShowMessageNotification>(lsp::ShowMessageParams::new(lsp::MessageType::Error, message));
    }

    fn notify<N: lsp::Notification>(&self, params: N::Params) {
        send(Notification::new(N::METHOD.into(), params));
    }
}

/// Runs a handler, whose error is a sentence for the user.
fn reply<R: lsp::Request>(request: Request, handle: impl FnOnce(R::Params) -> Result<R::Result, String>) -> Response {
    match serde_json::from_value(request.params).map(handle) {
        Ok(Ok(result)) => Response::new_ok(request.id, result),
        Ok(Err(refusal)) => Response::new_err(request.id, ErrorCode::RequestFailed as i32, refusal),
        Err(error) => Response::new_err(request.id, ErrorCode::InvalidParams as i32, error.to_string()),
    }
}

/// A file with syntax errors gets no edits. Its diagnostics already say why.
fn format(document: &Document) -> Option<Vec<lsp::TextEdit>> {
    let formatted = bpvm_formatter::format(&document.text).ok()?;
    Some(Vec::from_iter((formatted != document.text).then(|| document.edit(0..document.text.len(), formatted))))
}
