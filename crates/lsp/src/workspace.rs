//! The files that the server knows, and the programs that they make up.
//!
//! A program has one namespace, so a file may use a name that only its importer declares. A file is therefore checked
//! as part of a whole program, from a *root*: a file that leads to it by imports, and that nothing else imports.
//!
//! Links give a file several paths. As in `bps check`, its [`Key`] says which file it is, and its imports start from the
//! path by which it was reached.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;
use std::{fs, io};

use bpvm::internal::{check_table_folder, resolve_import};
use bpvm::{FileLoader, Loader};
use bpvm_bytecode::HostApi;
use bpvm_compiler::{FileCache, Loaded, check_import, check_link, explain_unreadable, is_table};
use bpvm_grammar::ast::ItemKind;
use gen_lsp_types::{Position, Uri};

use crate::analysis::Compilers;
use crate::client::Client;
use crate::document::Document;
use crate::inbox::Cancellation;
use crate::survey::{MAX_ENTRIES, Survey};

/// A link to a folder above itself gives a file paths without end, so imports are followed from only this many.
const MAX_PATHS: usize = 8;

/// Names a file: its canonical path, or its URI if it has no path yet.
pub type Key = String;

pub struct Workspace {
    pub client: Client,
    folders: Vec<PathBuf>,
    /// A file is open more than once if the editor has it under several URIs. The last that was edited is last, and counts.
    open: BTreeMap<Key, Vec<Rc<Document>>>,
    survey: Survey,
    known: BTreeMap<Key, KnownFile>,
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
    keys: HashMap<String, Key>,
}

/// What a request is about.
pub struct Target<'w> {
    pub workspace: &'w Workspace,
    pub key: Key,
    pub document: Rc<Document>,
    pub offset: u32,
}

struct KnownFile {
    /// Those by which it has been reached. The editor is shown the first.
    paths: Vec<String>,
    /// Its imports, as they are written.
    written: Vec<String>,
    /// What those lead to from any of its paths.
    imports: BTreeSet<Key>,
    /// When the file was written, if this comes from the disk.
    modified: Option<SystemTime>,
}

impl Workspace {
    pub fn new(client: Client, folders: Vec<PathBuf>, api: HostApi) -> Workspace {
        let (open, survey, known, roots, disk, parses, cancellation) = Default::default();
        let compilers = Compilers::new(api).into();
        Workspace { client, folders, open, survey, known, roots, disk, parses, compilers, cancellation }
    }

    /// It takes effect at the next [scan](Self::scan).
    pub fn change_folders(&mut self, added: Vec<PathBuf>, removed: &[PathBuf]) {
        self.folders.retain(|folder| !removed.contains(folder) && !added.contains(folder));
        self.folders.extend(added);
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

    /// Fails if a file that imports this one could well be where the server has not looked.
    pub fn check_importers_are_known(&self, key: &str) -> Result<(), String> {
        if let Some(folder) = &self.survey.unfinished {
            let folder = folder.display();
            return Err(format!("`{folder}` has more than {MAX_ENTRIES} entries to search: open a smaller folder"));
        }
        let paths = self.known.get(key).into_iter().flat_map(|file| &file.paths);
        let holds_it = |folder: &PathBuf| {
            Path::new(key).starts_with(key_of_path(folder)) || paths.clone().any(|it| Path::new(it).starts_with(folder))
        };
        // Nothing imports a file that has no path, and with no folders the user is editing single files.
        if !Path::new(key).is_absolute() || self.folders.is_empty() || self.folders.iter().any(holds_it) {
            return Ok(());
        }
        Err(format!("`{}` is outside the workspace: add the folder of its program", self.path(key)))
    }

    /// Takes the editor's text for a file, in place of what is on the disk.
    pub fn edit(&mut self, document: Document) {
        let key = key_of(&document.uri);
        let written = self.written_imports(&key, document.text.clone());
        let had_same_uri = self.open_document(&key).is_some_and(|old| old.uri == document.uri);
        let has_same_imports = self.known.get(&key).is_some_and(|old| old.written == written);
        self.close(&document.uri);
        self.open.entry(key).or_default().push(Rc::new(document));
        if !(had_same_uri && has_same_imports) {
            self.follow_imports();
        }
    }

    /// It goes by the URI, since a link may lead elsewhere than when the file was opened.
    pub fn close(&mut self, uri: &Uri) {
        self.open.retain(|_, documents| {
            documents.retain(|document| document.uri != *uri);
            !documents.is_empty()
        });
    }

    pub fn open_files(&self) -> impl Iterator<Item = &Key> {
        self.open.keys()
    }

    /// The scripts of the workspace, and of the programs that have an open file.
    pub fn files(&self) -> Vec<&str> {
        let mut first: Vec<Key> = self.survey.near.iter().map(|path| key_of_path(Path::new(path))).collect();
        first.extend(self.open.keys().flat_map(|key| self.roots(key).to_vec()));
        let first = first.iter().filter_map(|key| self.known.get_key_value(key)).map(|(key, _)| key.as_str());
        reachable(first.collect(), |file| self.imports_of(file)).into_iter().filter(|key| !is_table(key)).collect()
    }

    /// The path by which the editor knows a file.
    pub fn path<'a>(&'a self, key: &'a str) -> &'a str {
        self.known.get(key).and_then(|file| file.paths.first()).map_or(key, String::as_str)
    }

    /// The unsaved text of a file, or else the saved. The error is the cause, in words.
    pub fn read(&self, key: &str) -> Result<Rc<Document>, String> {
        if let Some(document) = self.open_document(key) {
            return Ok(document.clone());
        }
        let mut disk = self.disk.borrow_mut();
        if let Some(document) = disk.documents.get(key) {
            return Ok(document.clone());
        }
        let text = read_file(key)?;
        let uri = Uri::from_file_path(self.path(key)).map_err(|()| "its path is not absolute")?;
        let earlier = disk.earlier.remove(key).filter(|earlier| earlier.text == text && earlier.uri == uri);
        let document = earlier.unwrap_or_else(|| Rc::new(Document::new(uri, &text, None)));
        disk.documents.insert(key.into(), document.clone());
        Ok(document)
    }

    /// The path and the file that an `import` means, by the rules of the default loader. `importer` is a path too. The error
    /// is the cause, in words.
    pub fn resolve(&self, importer: &str, import: &str) -> Result<(String, Key), String> {
        let path = resolve_import(importer, import);
        if is_table(import) {
            // A game may be run from any folder of the workspace, so each counts as the working folder.
            let mut folders = vec![Path::new(importer).parent().unwrap_or(Path::new("")), Path::new("")];
            folders.extend(self.folders.iter().map(PathBuf::as_path));
            self.excuse_unsaved(&path, check_table_folder(Path::new(&path), &folders))?;
        } else {
            check_import(import)?;
        }
        let mut disk = self.disk.borrow_mut();
        let key = disk.keys.entry(path.clone()).or_insert_with(|| key_of_path(Path::new(&path)));
        // The loader also checks that it is a file. Here that waits until it is read, which saves a look at the disk.
        check_link(&path, key)?;
        Ok((path, key.clone()))
    }

    /// Searches the disk for scripts, and learns what they import.
    pub fn scan(&mut self) {
        let open: Vec<PathBuf> = self.open.values().flatten().filter_map(|document| path_of(&document.uri)).collect();
        self.survey = Survey::new(&self.folders, &open);
        self.follow_imports();
        self.parses.get_mut().retain(|key| self.known.contains_key(key));
        self.disk.get_mut().earlier.retain(|key, _| self.known.contains_key(key));
    }

    /// The root of each program that holds a file, open ones first. There is always at least one.
    pub fn roots(&self, key: &str) -> Rc<[Key]> {
        self.roots.borrow_mut().entry(key.into()).or_insert_with(|| self.find_roots(key)).clone()
    }

    fn open_document(&self, key: &str) -> Option<&Rc<Document>> {
        self.open.get(key)?.last()
    }

    /// The outcome of a check of the disk, where a file that is only in the editor counts as being there.
    fn excuse_unsaved(&self, path: &str, outcome: io::Result<()>) -> Result<(), String> {
        let is_unsaved = || self.open.contains_key(&key_of_path(Path::new(path)));
        match outcome {
            Err(error) if error.kind() == io::ErrorKind::NotFound && is_unsaved() => Ok(()),
            _ => outcome.map_err(|error| error.to_string()),
        }
    }

    /// Gets to know the open files, those of the survey, and all that they import.
    fn follow_imports(&mut self) {
        let mut pending: VecDeque<(String, Key)> = VecDeque::new();
        for (key, documents) in &self.open {
            for document in documents.iter().rev() {
                let path = path_of(&document.uri).map(|path| path.to_string_lossy().into_owned());
                pending.push_back((path.unwrap_or_else(|| key.clone()), key.clone()));
            }
        }
        let found = self.survey.near.iter().chain(&self.survey.above);
        let found = found.map(|path| (path.clone(), key_of_path(Path::new(path))));
        // A link that is named as a script may lead to a file that is none.
        pending.extend(found.filter(|(_, key)| check_import(key).is_ok()));

        let (mut earlier, mut known) = (std::mem::take(&mut self.known), BTreeMap::<Key, KnownFile>::new());
        while let Some((path, key)) = pending.pop_front() {
            if !known.contains_key(&key) {
                known.extend(self.get_to_know(&key, earlier.remove(&key)).map(|file| (key.clone(), file)));
            }
            let Some(file) = known.get_mut(&key) else { continue };
            if file.paths.len() < MAX_PATHS && !file.paths.contains(&path) {
                for imported in file.written.iter().filter_map(|import| self.resolve(&path, import).ok()) {
                    file.imports.insert(imported.1.clone());
                    pending.push_back(imported);
                }
                file.paths.push(path);
            }
        }
        self.known = known;
        self.roots.get_mut().clear();
    }

    /// A file with its written imports, and no paths yet. It is not read again if it is as it was.
    fn get_to_know(&self, key: &str, earlier: Option<KnownFile>) -> Option<KnownFile> {
        let (written, modified) = if let Some(document) = self.open_document(key) {
            (self.written_imports(key, document.text.clone()), None)
        } else {
            let modified = fs::metadata(key).and_then(|metadata| metadata.modified()).ok();
            match earlier.filter(|earlier| modified.is_some() && earlier.modified == modified) {
                Some(earlier) => (earlier.written, modified),
                None => (self.written_imports(key, read_file(key).ok()?), modified),
            }
        };
        Some(KnownFile { paths: Vec::new(), written, imports: BTreeSet::new(), modified })
    }

    fn written_imports(&self, key: &str, text: String) -> Vec<String> {
        let parsed = self.parses.borrow_mut().parse(Loaded { key: key.into(), path: key.into(), text });
        let paths = parsed.items().filter_map(|(_, item)| match item.kind {
            ItemKind::Import(path, _) => Some(path),
            _ => None,
        });
        paths.chain(parsed.parsed().tables.iter().map(|table| table.path)).map(String::from).collect()
    }

    fn imports_of(&self, key: &str) -> Vec<&str> {
        self.known.get(key).into_iter().flat_map(|file| &file.imports).map(String::as_str).collect()
    }

    fn find_roots(&self, key: &str) -> Rc<[Key]> {
        let mut importers: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (importer, known) in &self.known {
            for file in &known.imports {
                importers.entry(file).or_default().push(importer);
            }
        }
        let upward = |file: &str| importers.get(file).cloned().unwrap_or_default();
        let downward = |file: &str| self.imports_of(file);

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

fn read_file(key: &str) -> Result<String, String> {
    // Reading a pipe or a device could block for ever.
    if !fs::metadata(key).map_err(|error| error.to_string())?.is_file() {
        return Err("it is not a file".into());
    }
    FileLoader::new().read(key).map_err(|error| explain_unreadable(key, error).to_string())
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
