//! Spares a search the files that it has been through under another root.
//!
//! Forty test files that each import a game are forty programs. Call all that a root imports its *library*. If the root
//! declares no name that is written in the library, the library means the same under any such root, and is searched
//! once. Each further program then needs only its root, and those declarations of the library that the root leads to.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bpvm_bytecode::FileId;
use bpvm_compiler::{Declaration, Files, ParsedFile};
use bpvm_grammar::ast::{Item, ItemKind};

pub const ROOT: FileId = FileId(0);

/// Those that a search has met.
#[derive(Default)]
pub struct Libraries(Vec<Library>);

struct Library {
    files: Vec<Arc<ParsedFile>>,
    /// The roots under which it has been searched in full.
    roots: Vec<Arc<ParsedFile>>,
    /// Every word in its text. It is worked out when a second root has the library.
    words: Option<HashSet<String>>,
}

impl Libraries {
    /// Leaves out the declarations that the root does not need, if only the root has to be searched, and says so.
    pub fn prune(&mut self, program: &mut Files) -> bool {
        let mut files = (0..program.sources.files().len() as u32).map(|id| program.parsed(FileId(id)).clone());
        let Some(root) = files.next() else { return false };
        let files: Vec<_> = files.collect();
        let is_same = |known: &&mut Library| known.files.iter().map(Arc::as_ptr).eq(files.iter().map(Arc::as_ptr));
        let Some(library) = self.0.iter_mut().find(is_same) else {
            self.0.push(Library { files, roots: vec![root], words: None });
            return false;
        };
        let written = library.words.get_or_insert_with(|| {
            let distinct: HashSet<&str> = files.iter().flat_map(|file| words(file.source().text())).collect();
            distinct.into_iter().map(String::from).collect()
        });
        let stands_apart =
            |root: &Arc<ParsedFile>| root.items().filter_map(|(_, item)| name_of(item)).all(|it| !written.contains(it));
        if !(stands_apart(&root) && library.roots.iter().any(stands_apart)) {
            library.roots.push(root);
            return false;
        }
        let needed = needed_by_root(program);
        program.declarations.retain(|declaration| declaration.file == ROOT || needed.contains(declaration));
        true
    }
}

/// The declarations that the root names, and those that they name in turn outside their bodies.
fn needed_by_root(program: &Files) -> HashSet<Declaration> {
    let mut by_name: HashMap<&str, Vec<Declaration>> = HashMap::new();
    for &declaration in &program.declarations {
        if let Some(name) = name_of(program.item(declaration)) {
            by_name.entry(name).or_default().push(declaration);
        }
    }
    let (mut needed, mut pending): (_, Vec<&str>) = (HashSet::new(), words(program.sources[ROOT].text()).collect());
    while let Some(word) = pending.pop() {
        for declaration in by_name.remove(word).unwrap_or_default() {
            let text = program.parsed(declaration.file).text_outside_bodies(program.item(declaration).span);
            pending.extend(text.flat_map(words));
            needed.insert(declaration);
        }
    }
    needed
}

fn name_of<'a>(item: &Item<'a>) -> Option<&'a str> {
    if let ItemKind::Module(module) = item.kind { Some(module.name.text) } else { item.name().map(|name| name.text) }
}

/// Every name in a text is among these. So are the words of comments and strings, which does no harm.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(ends_word).filter(|word| !word.is_empty())
}

pub fn ends_word(character: char) -> bool {
    character.is_whitespace() || character.is_ascii_punctuation() && character != '_'
}
