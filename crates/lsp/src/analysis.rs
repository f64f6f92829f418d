//! One checked program, and every name in it with what it means.

use std::collections::BTreeMap;
use std::rc::Rc;

use bpvm_bytecode::{FileId, Span};
use bpvm_compiler::index::{Entity, Index};
use bpvm_compiler::model::{Definition, FunctionId, Model};
use bpvm_compiler::{Diagnostic, Loaded, Loader, Report, check_with_index, load};
use bpvm_grammar::Bump;
use gen_lsp_types::Location;

use crate::document::Document;
use crate::workspace::{Key, Place, Workspace, resolve};

/// Text to check in place of the workspace's, to learn what an edit would do.
pub type Overlay = BTreeMap<Key, String>;

pub struct Analysis<'a> {
    pub model: Model<'a>,
    pub index: Index<'a>,
    pub diagnostics: Vec<Diagnostic>,
    /// In the order of their ids.
    files: Vec<(Key, Rc<Document>)>,
}

impl<'a> Analysis<'a> {
    pub fn new(arena: &'a Bump, workspace: &'a Workspace, root: &str, overlay: &Overlay) -> Self {
        let mut report = Report::default();
        let mut reader = Reader { workspace, overlay, read: BTreeMap::new() };
        let loaded = load(arena, &[root], &mut reader, &mut report);
        let (model, index) = check_with_index(arena, &loaded.declarations, &workspace.api, &mut report);
        let files = loaded.sources.files().iter().filter_map(|file| reader.read.remove_entry(file.path())).collect();
        Analysis { model, index, diagnostics: report.finish(), files }
    }

    /// The program that a place is part of.
    pub fn around(arena: &'a Bump, place: &Place<'a>, overlay: &Overlay) -> Self {
        Self::new(arena, place.workspace, &place.workspace.roots(&place.key)[0], overlay)
    }

    pub fn file(&self, key: &str) -> Option<FileId> {
        self.files.iter().position(|(other, _)| other == key).map(|position| FileId(position as u32))
    }

    pub fn key(&self, file: FileId) -> &Key {
        &self.files[file.0 as usize].0
    }

    pub fn document(&self, file: FileId) -> &Document {
        &self.files[file.0 as usize].1
    }

    pub fn text(&self, span: Span) -> &str {
        &self.document(span.file).text[span.range()]
    }

    pub fn location(&self, span: Span) -> Location {
        self.document(span.file).location(span.range())
    }

    /// The name that touches an offset.
    pub fn mention(&self, key: &str, offset: u32) -> Option<(Span, Entity<'a>)> {
        let file = self.file(key)?;
        let (&span, &entity) = self.index.mentions.range(..=Span { file, start: offset, end: u32::MAX }).next_back()?;
        (span.file == file && offset <= span.end).then_some((span, entity))
    }

    /// Where a script declares it.
    pub fn declaration(&self, entity: Entity) -> Option<Span> {
        match entity {
            Entity::Declared(definition) => self.model.head(definition).span(),
            Entity::Local(local) => Some(local.span),
            Entity::Library(_) | Entity::BuiltIn(..) | Entity::BuiltInType(_) => None,
        }
    }

    /// An entity, and all that must keep the same name: the methods that override or implement each other.
    pub fn family(&self, entity: Entity<'a>) -> Vec<Entity<'a>> {
        let Entity::Declared(first) = entity else { return vec![entity] };
        let model = &self.model;
        let member = |owner| model.member(owner, &model.head(first).name);
        let mut links = Vec::new();
        for class in model.class_ids() {
            let Some(own) = member(Definition::Class(class)) else { continue };
            let interfaces = model.interface_ids();
            let implemented = interfaces.filter(|&id| model.implements(class, id)).map(Definition::Interface);
            let above = implemented.chain(model[class].parent.map(Definition::Class)).filter_map(member);
            links.extend(above.filter(|&other| other != own).flat_map(|other| [(own, other), (other, own)]));
        }
        let mut family = vec![first];
        while let Some(&(_, next)) = links.iter().find(|(from, to)| family.contains(from) && !family.contains(to)) {
            family.push(next);
        }
        family.into_iter().map(Entity::Declared).collect()
    }

    /// The method that this one overrides.
    pub fn overridden(&self, method: FunctionId) -> Option<Definition> {
        let Some(Definition::Class(class)) = self.model[method].owner else { return None };
        self.model.member(Definition::Class(self.model[class].parent?), &self.model[method].head.name)
    }
}

/// Gives the compiler the workspace's files, and remembers what it gave.
struct Reader<'a> {
    workspace: &'a Workspace,
    overlay: &'a Overlay,
    read: BTreeMap<Key, Rc<Document>>,
}

impl Loader for Reader<'_> {
    fn load(&mut self, importer: Option<&str>, path: &str) -> Result<Loaded, String> {
        let key = match importer {
            Some(importer) => resolve(importer, path)?,
            None => path.to_string(),
        };
        let mut document = self.workspace.read(&key)?;
        if let Some(text) = self.overlay.get(&key) {
            document = Rc::new(Document::new(document.uri.clone(), text, None));
        }
        let text = self.read.entry(key.clone()).or_insert(document).text.clone();
        Ok(Loaded { path: key.clone(), key, text })
    }
}
