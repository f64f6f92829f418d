//! The files that the server knows, and the programs that they make up.
//!
//! A program has one namespace, so a file may use a name that only its importer declares. A file is therefore checked
//! as part of a whole program, from a *root*: a file that leads to it by imports, and that nothing else imports.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;
use std::{env, fs};

use bpvm_bytecode::HostApi;
use bpvm_compiler::{FileCache, Loaded, OUTSIDE_FOLDERS, check_import, check_link, explain_unreadable, is_table};
use bpvm_grammar::ast::ItemKind;
use gen_lsp_types::{Position, Uri};
use walkdir::{DirEntry, WalkDir};

use crate::analysis::Compilers;
use crate::document::Document;
use crate::inbox::Cancellation;

/// An editor may be opened on a home folder, so the search for scripts ends after this many entries in each folder.
const MAX_ENTRIES: usize = 100_000;

/// Names a file: its canonical path, or its URI if it has no path yet.
pub type Key = String;

pub struct Workspace {
    folders: Vec<PathBuf>,
    open: BTreeMap<Key, Rc<Document>>,
    imports: BTreeMap<Key, Imports>,
    /// What [`Workspace::roots`] has found since the imports last changed.
    roots: RefCell<HashMap<Key, Rc<[Key]>>>,
    disk: RefCell<Disk>,
    pub parses: RefCell<FileCache>,
    pub compilers: RefCell<Compilers>,
    /// That of the request that is being answered.
    cancellation: Cancellation,
}

/// What the present request has seen of the disk. It may go through dozens of programs that have the same files.
#[derive(Default)]
struct Disk {
    documents: HashMap<Key, Rc<Document>>,
    /// Those of the last request. Most will not have changed, and need not be measured again.
    earlier: HashMap<Key, Rc<Document>>,
    /// By the path that an import leads to, before any link in it is followed.
    keys: HashMap<PathBuf, Key>,
}

/// What a request is about.
pub struct Target<'w> {
    pub workspace: &'w Workspace,
    pub key: Key,
    pub document: Rc<Document>,
    pub offset: u32,
}

struct Imports {
    files: Vec<Key>,
    /// When the file was written, if this comes from the disk.
    modified: Option<SystemTime>,
}

impl Workspace {
    pub fn new(folders: Vec<PathBuf>, api: HostApi) -> Workspace {
        let (open, imports, roots, disk, parses, cancellation) = Default::default();
        Workspace { folders, open, imports, roots, disk, parses, compilers: Compilers::new(api).into(), cancellation }
    }

    /// Starts on a request, or on the diagnostics. Files are read again from here on.
    pub fn begin(&mut self, cancellation: Cancellation) {
        let disk = self.disk.get_mut();
        let read = std::mem::take(&mut disk.documents);
        disk.earlier.extend(read);
        disk.keys.clear();
        self.cancellation = cancellation;
    }

    /// Fails if the editor no longer wants the answer.
    pub fn check_cancellation(&self) -> Result<(), String> {
        if self.cancellation.is_requested() { Err("the request was cancelled".into()) } else { Ok(()) }
    }

    /// Takes the editor's text for a file, in place of what is on the disk.
    pub fn edit(&mut self, document: Document) {
        let key = key_of(&document.uri);
        let files = self.imports_of(&key, &document);
        if !self.open.contains_key(&key) || self.imports.get(&key).is_none_or(|old| old.files != files) {
            self.roots.get_mut().clear();
        }
        self.imports.insert(key.clone(), Imports { files, modified: None });
        self.open.insert(key, Rc::new(document));
    }

    pub fn close(&mut self, uri: &Uri) {
        self.open.remove(&key_of(uri));
        self.roots.get_mut().clear();
    }

    pub fn open_files(&self) -> impl Iterator<Item = &Key> {
        self.open.keys()
    }

    /// The scripts that the last scan found, and the open ones.
    pub fn files(&self) -> impl Iterator<Item = &Key> {
        self.imports.keys().filter(|key| !is_table(key))
    }

    /// The unsaved text of a file, or else the saved. The error is the cause, in words.
    pub fn read(&self, key: &str) -> Result<Rc<Document>, String> {
        if let Some(document) = self.open.get(key) {
            return Ok(document.clone());
        }
        let mut disk = self.disk.borrow_mut();
        if let Some(document) = disk.documents.get(key) {
            return Ok(document.clone());
        }
        // Reading a pipe or a device could block for ever.
        if !fs::metadata(key).map_err(|error| error.to_string())?.is_file() {
            return Err("it is not a file".into());
        }
        let text = fs::read_to_string(key).map_err(|error| explain_unreadable(key, error).to_string())?;
        let document = match disk.earlier.remove(key).filter(|earlier| earlier.text == text) {
            Some(earlier) => earlier,
            None => {
                Rc::new(Document::new(Uri::from_file_path(key).map_err(|()| "its path is not absolute")?, &text, None))
            }
        };
        disk.documents.insert(key.into(), document.clone());
        Ok(document)
    }

    /// The file that an `import` in `importer` means. The error is the cause, in words.
    pub fn resolve(&self, importer: &str, path: &str) -> Result<Key, String> {
        if is_table(path) {
            return self.resolve_table(importer, path);
        }
        check_import(path)?;
        let (mut disk, file) = (self.disk.borrow_mut(), Path::new(importer).with_file_name(path));
        let key = disk.keys.entry(file).or_insert_with_key(|file| key_of_path(file));
        check_link(path, key)?;
        Ok(key.clone())
    }

    /// Finds the scripts in the workspace's folders and beside the open files, and learns what they import.
    pub fn scan(&mut self) {
        let beside: BTreeSet<&Path> = self.open.keys().filter_map(|key| Path::new(key).parent()).collect();
        let walks =
            self.folders.iter().map(WalkDir::new).chain(beside.iter().map(|path| WalkDir::new(path).max_depth(1)));
        let entries = walks.flat_map(|walk| walk.into_iter().filter_entry(is_searched).take(MAX_ENTRIES).flatten());
        let scripts = entries.filter(|entry| entry.path().extension() == Some("bps".as_ref()));
        // A link that is named as a script may lead to a file that is none.
        let keys = scripts.map(|entry| key_of_path(entry.path())).filter(|key| check_import(key).is_ok());
        let mut pending: Vec<Key> = keys.chain(self.open.keys().cloned()).collect();

        let mut known = std::mem::take(&mut self.imports);
        while let Some(key) = pending.pop() {
            if self.imports.contains_key(&key) {
                continue;
            }
            let modified = fs::metadata(&key).and_then(|metadata| metadata.modified()).ok();
            let is_current =
                |old: &Imports| self.open.contains_key(&key) || (modified.is_some() && old.modified == modified);
            let read = || Some(Imports { files: self.imports_of(&key, &*self.read(&key).ok()?), modified });
            if let Some(imports) = known.remove(&key).filter(is_current).or_else(read) {
                pending.extend(imports.files.iter().cloned());
                self.imports.insert(key, imports);
            }
        }
        self.roots.get_mut().clear();
        self.parses.get_mut().retain(|key| self.imports.contains_key(key));
        self.disk.get_mut().earlier.retain(|key, _| self.imports.contains_key(key));
    }

    /// The root of each program that holds a file, open ones first. There is always at least one.
    pub fn roots(&self, key: &str) -> Rc<[Key]> {
        self.roots.borrow_mut().entry(key.into()).or_insert_with(|| self.find_roots(key)).clone()
    }

    /// The rule is that of the default loader. A game may be run from any folder of the workspace, so each counts as the
    /// working directory.
    fn resolve_table(&self, importer: &str, path: &str) -> Result<Key, String> {
        let key = key_of_path(&Path::new(importer).with_file_name(path));
        let own = Path::new(importer).parent().map(PathBuf::from);
        let mut folders = own.into_iter().chain(self.folders.iter().cloned()).chain(env::current_dir());
        if !folders.any(|folder| Path::new(&key).starts_with(key_of_path(&folder))) {
            return Err(OUTSIDE_FOLDERS.into());
        }
        check_link(path, &key)?;
        Ok(key)
    }

    fn imports_of(&self, key: &str, document: &Document) -> Vec<Key> {
        let parsed =
            self.parses.borrow_mut().parse(Loaded { key: key.into(), path: key.into(), text: document.text.clone() });
        let paths = parsed.items().filter_map(|(_, item)| match item.kind {
            ItemKind::Import(path, _) => Some(path),
            _ => None,
        });
        let paths = paths.chain(parsed.parsed().tables.iter().map(|table| table.path));
        paths.filter_map(|path| self.resolve(key, path).ok()).collect()
    }

    fn find_roots(&self, key: &str) -> Rc<[Key]> {
        let mut importers: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (importer, imports) in &self.imports {
            for file in &imports.files {
                importers.entry(file).or_default().push(importer);
            }
        }
        let upward = |file: &str| importers.get(file).cloned().unwrap_or_default();
        let downward = |file: &str| {
            self.imports.get(file).into_iter().flat_map(|imports| &imports.files).map(String::as_str).collect()
        };

        // Files that import each other in a circle are one program, and any of them serves as its root.
        let mut candidates: Vec<&str> = reachable(vec![key], upward).into_iter().collect();
        candidates.sort_by_key(|file| importers.contains_key(file));
        let unimported = candidates.partition_point(|file| !importers.contains_key(file));
        let mut roots: Vec<&str> = candidates[..unimported].to_vec();
        let mut covered = reachable(roots.clone(), downward);
        for &file in &candidates[unimported..] {
            if !covered.contains(file) {
                let program = reachable(vec![file], downward);
                roots.retain(|root| !program.contains(root));
                roots.push(file);
                covered.extend(program);
            }
        }
        roots.sort_by_key(|root| !self.open.contains_key(*root));
        roots.into_iter().map(String::from).collect()
    }
}

impl<'w> Target<'w> {
    pub fn new(workspace: &'w Workspace, uri: &Uri, position: Position) -> Result<Self, String> {
        let key = key_of(uri);
        let document = workspace.read(&key).map_err(|cause| format!("cannot read `{uri}`: {cause}"))?;
        Ok(Target { workspace, key, offset: document.offset(position), document })
    }
}

pub fn key_of(uri: &Uri) -> Key {
    path_of(uri).map_or_else(|| uri.to_string(), |path| key_of_path(&path))
}

/// Only a `file:` URI has one. Others, such as the `git:` of an old version, may look as if they did.
pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file")
}

fn key_of_path(path: &Path) -> Key {
    // A file that was never saved has no canonical path, but its folder does.
    let unsaved = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(unsaved).as_deref().unwrap_or(path).to_string_lossy().into_owned()
}

fn is_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() == 0 || !(name.starts_with('.') || name == "target" || name == "node_modules")
}

fn reachable<'a>(mut pending: Vec<&'a str>, neighbours: impl Fn(&str) -> Vec<&'a str>) -> BTreeSet<&'a str> {
    let mut found = BTreeSet::new();
    while let Some(file) = pending.pop() {
        if found.insert(file) {
            pending.extend(neighbours(file));
        }
    }
    found
}
