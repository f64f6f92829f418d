//! Errors and warnings for every program that has an open file, in whichever of its files they are.

use std::collections::{BTreeMap, BTreeSet};

use bpvm_compiler::{Code, Diagnostic};
use gen_lsp_types::{self as lsp, DiagnosticSeverity, DiagnosticTag, PublishDiagnosticsParams, Uri};

use crate::analysis::{Analysis, Overlay};
use crate::workspace::{Key, Workspace};

/// The files for which the editor shows diagnostics. It goes on showing them until it is told not to.
#[derive(Default)]
pub struct Published(BTreeSet<Uri>);

impl Published {
    /// What to send: a list for each file that is open, has diagnostics or had some.
    pub fn update(&mut self, workspace: &Workspace) -> Vec<PublishDiagnosticsParams> {
        let empty = |uri: &Uri, version| PublishDiagnosticsParams::new(uri.clone(), version, Vec::new());
        let mut lists: BTreeMap<Uri, _> = self.0.iter().map(|uri| (uri.clone(), empty(uri, None))).collect();
        for document in workspace.open_files().filter_map(|key| workspace.read(key).ok()) {
            lists.insert(document.uri.clone(), empty(&document.uri, document.version));
        }
        let roots: BTreeSet<Key> = workspace.open_files().map(|key| workspace.roots(key)[0].clone()).collect();
        for root in &roots {
            let mut analysis = Analysis::of_edited(workspace, root, &Overlay::new());
            if analysis.file(root).is_none() {
                continue;
            }
            for diagnostic in &analysis.check(|_| true) {
                // One with no place in the program goes at the start of the root.
                let span = diagnostic.span().filter(|span| !span.file.is_prelude());
                let location = analysis.location(span.unwrap_or_default());
                let list = &mut lists.entry(location.uri).or_insert_with_key(|uri| empty(uri, None)).diagnostics;
                let converted = convert(&analysis, diagnostic, location.range);
                // Two programs may share a file.
                if !list.contains(&converted) {
                    list.push(converted);
                }
            }
        }
        workspace.compilers.borrow_mut().keep_only(&roots);
        self.0 = lists.values().filter(|list| !list.diagnostics.is_empty()).map(|list| list.uri.clone()).collect();
        lists.into_values().collect()
    }
}

pub fn convert(analysis: &Analysis, diagnostic: &Diagnostic, range: lsp::Range) -> lsp::Diagnostic {
    let helps: String = diagnostic.helps.iter().map(|help| format!("\nhelp: {help}")).collect();
    let related = diagnostic.secondary.iter().filter(|label| !label.span.file.is_prelude());
    let related = related
        .map(|label| lsp::DiagnosticRelatedInformation::new(analysis.location(label.span), label.message.clone()));
    lsp::Diagnostic {
        range,
        severity: Some(if diagnostic.is_error() { DiagnosticSeverity::Error } else { DiagnosticSeverity::Warning }),
        code: Some(diagnostic.code.name().to_string().into()),
        source: Some("bps".into()),
        message: format!("{}{helps}", diagnostic.message).into(),
        tags: matches!(diagnostic.code, Code::UnusedLocal | Code::Unreachable)
            .then(|| vec![DiagnosticTag::Unnecessary]),
        related_information: Some(related.collect()),
        ..lsp::Diagnostic::default()
    }
}
