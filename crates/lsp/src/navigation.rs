//! From a name to what it means: hover, definition and references.

use bpvm_compiler::index::Entity;
use bpvm_grammar::ast::ItemKind;
use bpvm_grammar::{Bump, parse_file};
use gen_lsp_types::{Hover, Location};

use crate::analysis::{Analysis, Overlay};
use crate::client::Format;
use crate::occurrences::Occurrences;
use crate::workspace::Target;

pub fn hover(target: &Target) -> Option<Hover> {
    let analysis = Analysis::around(target, &Overlay::new());
    let (span, entity) = analysis.mention(&target.key, target.offset)?;
    let description = analysis.describe(&entity);
    let owner = description.owner.map(|owner| format!("Declared in {owner}."));
    let format = target.workspace.client.hover;
    let code = match format {
        Format::Plain => description.code,
        Format::Markdown => format!("```bps\n{}\n```", description.code),
    };
    let parts = [Some(code), owner, description.doc];
    let text = parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
    Some(Hover::new(format.content(text).into(), Some(target.document.range(span.range()))))
}

pub fn definition(target: &Target) -> Option<Location> {
    let analysis = Analysis::around(target, &Overlay::new());
    let Some((span, entity)) = analysis.mention(&target.key, target.offset) else {
        return imported_file(target, &analysis);
    };
    let declaration = entity.declaration(analysis.model())?;
    // From an override's own name, the place to go is the method that it overrides.
    let overridden = entity.function().filter(|_| declaration == span).and_then(|method| analysis.overridden(method));
    let overridden = overridden.and_then(|method| Entity::Declared(method).declaration(analysis.model()));
    Some(analysis.location(overridden.unwrap_or(declaration)))
}

pub fn references(target: &Target, with_declarations: bool) -> Result<Vec<Location>, String> {
    let found = Occurrences::at(target)?;
    let wanted = found.all.keys().filter(|site| with_declarations || !found.declarations.contains(site));
    Ok(wanted.map(|site| found.location(site)).collect())
}

fn imported_file(target: &Target, analysis: &Analysis) -> Option<Location> {
    let arena = Bump::new();
    let parsed = parse_file(&arena, &target.document.text);
    let scripts = parsed.tree.iter().filter_map(|item| match item.kind {
        ItemKind::Import(path, span) => Some((path, span)),
        _ => None,
    });
    let mut imports = scripts.chain(parsed.tables.iter().map(|table| (table.path, table.span)));
    let (path, _) = imports.find(|(_, span)| span.range().contains(&(target.offset as usize)))?;
    let (_, key) = target.workspace.resolve(analysis.path(&target.key)?, path).ok()?;
    Some(target.workspace.read(&key).ok()?.location(0..0))
}
