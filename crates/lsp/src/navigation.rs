//! From a name to what it means: hover, definition and references.

use std::collections::{BTreeMap, BTreeSet};

use bpvm_compiler::index::Entity;
use bpvm_grammar::ast::ItemKind;
use bpvm_grammar::{Bump, parse_file};
use gen_lsp_types::{Hover, Location};

use crate::analysis::{Analysis, Overlay};
use crate::describe::markdown;
use crate::workspace::{Key, Place, Workspace, resolve};

/// Where a name starts. Unlike a span, it means the same in every program that holds the file.
pub type Site = (Key, u32);

/// Everywhere that one name is written with one meaning.
#[derive(Default)]
pub struct Occurrences {
    pub name: String,
    /// Declarations included.
    pub all: BTreeMap<Site, Location>,
    pub declarations: BTreeSet<Site>,
    /// The roots of the programs that were searched.
    pub roots: BTreeSet<Key>,
    /// The host or the library declares it, or a method that it overrides.
    pub is_built_in: bool,
}

pub fn hover(place: &Place) -> Option<Hover> {
    let arena = Bump::new();
    let analysis = Analysis::around(&arena, place, &Overlay::new());
    let (span, entity) = analysis.mention(&place.key, place.offset)?;
    let description = analysis.describe(entity);
    let owner = description.owner.map(|owner| format!("Declared in {owner}."));
    let parts = [Some(format!("```bps\n{}\n```", description.code)), owner, description.doc];
    let text = parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
    Some(Hover::new(markdown(text).into(), Some(place.document.range(span.range()))))
}

pub fn definition(place: &Place) -> Option<Location> {
    let arena = Bump::new();
    let analysis = Analysis::around(&arena, place, &Overlay::new());
    let Some((span, entity)) = analysis.mention(&place.key, place.offset) else { return imported_file(place) };
    let declaration = analysis.declaration(entity)?;
    // From an override's own name, the place to go is the method that it overrides.
    let overridden = entity.function().filter(|_| declaration == span).and_then(|method| analysis.overridden(method));
    Some(analysis.location(overridden.and_then(|method| analysis.model.head(method).span()).unwrap_or(declaration)))
}

pub fn references(place: &Place, with_declarations: bool) -> Vec<Location> {
    let found = occurrences(place.workspace, (place.key.clone(), place.offset), &Overlay::new());
    let wanted = found.all.into_iter().filter(|(site, _)| with_declarations || !found.declarations.contains(site));
    wanted.map(|(_, location)| location).collect()
}

/// Finds the name at `start` in every program that shares its declaration. An override found in one program may be in
/// a file that leads to further programs.
pub fn occurrences(workspace: &Workspace, start: Site, overlay: &Overlay) -> Occurrences {
    let mut found = Occurrences::default();
    let mut pending = vec![start];
    while let Some((key, offset)) = pending.pop() {
        for root in workspace.roots(&key) {
            if !found.roots.contains(&root) {
                pending.extend(found.search(&Analysis::new(&Bump::new(), workspace, &root, overlay), &key, offset));
                found.roots.insert(root);
            }
        }
    }
    found
}

impl Occurrences {
    /// Adds those of one program, and gives the declarations that are new.
    fn search(&mut self, analysis: &Analysis, key: &str, offset: u32) -> Vec<Site> {
        let Some((span, entity)) = analysis.mention(key, offset) else { return Vec::new() };
        let family: Vec<Entity> = analysis.family(entity);
        self.name = analysis.text(span).to_string();
        self.is_built_in |= family.iter().any(|&member| analysis.declaration(member).is_none());
        let mut declared = Vec::new();
        for (&span, &entity) in analysis.index.mentions.iter().filter(|(_, entity)| family.contains(entity)) {
            let site = (analysis.key(span.file).clone(), span.start);
            if analysis.declaration(entity) == Some(span) && self.declarations.insert(site.clone()) {
                declared.push(site.clone());
            }
            self.all.insert(site, analysis.location(span));
        }
        declared
    }
}

fn imported_file(place: &Place) -> Option<Location> {
    parse_file(&Bump::new(), &place.document.text).tree.iter().find_map(|item| match item.kind {
        ItemKind::Import(path, span) if span.range().contains(&(place.offset as usize)) => {
            Some(place.workspace.read(&resolve(&place.key, path).ok()?).ok()?.location(0..0))
        }
        _ => None,
    })
}
