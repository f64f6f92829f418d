//! One program as it is now, on the incremental compiler. A request asks it only for the part that it needs: the
//! diagnostics, or the meanings of the names in some stretch.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::take;
use std::rc::Rc;

use bpvm_bytecode::{FileId, HostApi, Span, qualified_name};
use bpvm_compiler::index::{Answer, Entity, Index};
use bpvm_compiler::model::{Definition, FunctionId, Model};
use bpvm_compiler::{BodyVersion, Compiler, Diagnostic, Files, Loaded, Loader, Report, load};
use gen_lsp_types::Location;

use crate::client::Client;
use crate::document::Document;
use crate::workspace::{Key, Target, Workspace};

/// Text to check in place of the workspace's, to learn what an edit would do.
pub type Overlay = BTreeMap<Key, Rc<Document>>;

/// The compilers that are not in use.
pub struct Compilers {
    api: HostApi,
    /// One for each program that is being edited, by its root.
    kept: BTreeMap<Key, Compiler>,
    /// It serves all other programs, one after another. To it each is an edit of the last, so the files that they have
    /// in common are checked once.
    spare: Option<Compiler>,
}

/// The files of a program, parsed.
pub struct Parsed {
    pub files: Files,
    report: Report,
    /// In the order of their ids.
    documents: Vec<(Key, Rc<Document>)>,
    paths: HashMap<Key, String>,
}

/// Which compiler an analysis takes, and gives back at its end.
pub enum Use {
    /// The one that is kept for this root.
    Kept(Key),
    Spare,
    /// A new one, for a program that is too small to gain from the work of others.
    Once,
}

pub struct Analysis<'w> {
    workspace: &'w Workspace,
    compiler: Option<Compiler>,
    usage: Use,
    report: Report,
    /// In the order of their ids.
    files: Vec<(Key, Rc<Document>)>,
    paths: HashMap<Key, String>,
}

impl Compilers {
    pub fn new(api: HostApi) -> Self {
        Self { api, kept: BTreeMap::new(), spare: None }
    }

    /// A new API spoils all that has been worked out.
    pub fn set_api(&mut self, api: HostApi) {
        if api != self.api {
            *self = Self::new(api);
        }
    }

    pub fn keep_only(&mut self, roots: &BTreeSet<Key>) {
        self.kept.retain(|root, _| roots.contains(root));
    }

    /// Takes out a compiler, and has it declare a program.
    fn declare(&mut self, usage: &Use, files: &Files, report: &mut Report) -> Compiler {
        let used = match usage {
            Use::Kept(root) => self.kept.remove(root),
            Use::Spare => self.spare.take(),
            Use::Once => Some(Compiler::for_editor(self.api.clone())),
        };
        let is_new = used.is_none();
        let mut compiler = used.unwrap_or_else(|| Compiler::for_editor(self.api.clone()));
        compiler.declare(files, None, report);
        if is_new {
            for other in self.kept.values().chain(&self.spare) {
                compiler.share_work_of(other);
            }
        }
        compiler
    }
}

impl Parsed {
    /// The root is the first file.
    pub fn load(workspace: &Workspace, root: &str, overlay: &Overlay) -> Self {
        let mut report = Report::default();
        let mut reader = Reader { workspace, overlay, read: HashMap::new(), paths: HashMap::new() };
        let files = load(&[root], &mut reader, &mut workspace.parses.borrow_mut(), &mut report);
        let documents = files.sources.files().iter().filter_map(|file| reader.read.remove_entry(file.path())).collect();
        Self { files, report, documents, paths: reader.paths }
    }
}

impl<'w> Analysis<'w> {
    pub fn new(workspace: &'w Workspace, Parsed { files, mut report, documents, paths }: Parsed, usage: Use) -> Self {
        let compiler = Some(workspace.compilers.borrow_mut().declare(&usage, &files, &mut report));
        Analysis { workspace, compiler, usage, report, files: documents, paths }
    }

    /// A program that has an open file.
    pub fn of_edited(workspace: &'w Workspace, root: &str, overlay: &Overlay) -> Self {
        Self::new(workspace, Parsed::load(workspace, root, overlay), Use::Kept(root.into()))
    }

    /// The program that a request's file is part of.
    pub fn around(target: &Target<'w>, overlay: &Overlay) -> Self {
        Self::of_edited(target.workspace, &target.workspace.roots(&target.key)[0], overlay)
    }

    pub fn client(&self) -> Client {
        self.workspace.client
    }

    pub fn model(&self) -> &Model {
        self.compiler().model()
    }

    /// The diagnostics of all declarations, and of the bodies in some files. It is called at most once.
    pub fn check(&mut self, is_wanted: impl Fn(FileId) -> bool) -> Vec<Diagnostic> {
        let mut report = take(&mut self.report);
        self.compiler.as_mut().expect("it is lent until the end").check(is_wanted, &mut report);
        report.finish()
    }

    /// See [`Compiler::index`].
    pub fn index(&self, is_wanted: impl FnMut(Span, Option<BodyVersion>) -> bool) -> Index {
        self.compiler().index(is_wanted)
    }

    /// See [`Compiler::ask`]. `owner` is the name of a class, struct, enum or interface in the module of `place`.
    pub fn ask(&self, place: Span, owner: Option<&str>, question: &str) -> Option<Answer> {
        let (model, module) = (self.model(), self.model().module_at(place).map(|module| &**module));
        self.compiler().ask(place, owner.and_then(|name| model.top_level(&qualified_name(module, name))), question)
    }

    pub fn file(&self, key: &str) -> Option<FileId> {
        self.files.iter().position(|(other, _)| other == key).map(|position| FileId(position as u32))
    }

    pub fn key(&self, file: FileId) -> &Key {
        &self.files[file.0 as usize].0
    }

    /// The path by which this program reaches a file, and from which the imports of that start.
    pub fn path(&self, key: &str) -> Option<&str> {
        self.paths.get(key).map(String::as_str)
    }

    pub fn document(&self, file: FileId) -> &Rc<Document> {
        &self.files[file.0 as usize].1
    }

    pub fn text(&self, span: Span) -> &str {
        &self.document(span.file).text[span.range()]
    }

    pub fn location(&self, span: Span) -> Location {
        self.document(span.file).location(span.range())
    }

    /// The name that touches an offset.
    pub fn mention(&self, key: &str, offset: u32) -> Option<(Span, Entity)> {
        let file = self.file(key)?;
        let touches = |span: Span| span.file == file && span.start <= offset && offset <= span.end;
        self.index(|span, _| touches(span)).mentions.into_iter().rfind(|&(span, _)| touches(span))
    }

    /// The method that this one overrides. One that only has the name of a private one does not.
    pub fn overridden(&self, method: FunctionId) -> Option<Definition> {
        let model = self.model();
        let Some(Definition::Class(class)) = model[method].owner else { return None };
        let inherited = model.member(Definition::Class(model[class].parent?), &model[method].head.name)?;
        (model[method].is_override || !model.is_private(inherited)).then_some(inherited)
    }

    fn compiler(&self) -> &Compiler {
        self.compiler.as_ref().expect("it is lent until the end")
    }
}

impl Drop for Analysis<'_> {
    fn drop(&mut self) {
        let mut compilers = self.workspace.compilers.borrow_mut();
        match &self.usage {
            Use::Kept(root) => compilers.kept.extend(self.compiler.take().map(|compiler| (root.clone(), compiler))),
            Use::Spare => compilers.spare = self.compiler.take(),
            Use::Once => {}
        }
    }
}

/// Gives the compiler the workspace's files, and remembers what it gave.
struct Reader<'a> {
    workspace: &'a Workspace,
    overlay: &'a Overlay,
    read: HashMap<Key, Rc<Document>>,
    /// The first path that led to each file. The compiler is given keys in their place, so that programs which reach a
    /// file by different paths still share its parse.
    paths: HashMap<Key, String>,
}

impl Loader for Reader<'_> {
    fn load(&mut self, importer: Option<&str>, path: &str) -> Result<Loaded, String> {
        let (path, key) = match importer {
            Some(importer) => {
                self.workspace.resolve(self.paths.get(importer).map_or(importer, String::as_str), path)?
            }
            None => (self.workspace.path(path).to_string(), path.to_string()),
        };
        self.paths.entry(key.clone()).or_insert(path);
        let document = match self.overlay.get(&key) {
            Some(document) => document.clone(),
            None => self.workspace.read(&key)?,
        };
        let text = document.text.clone();
        self.read.insert(key.clone(), document);
        Ok(Loaded { path: key.clone(), key, text })
    }
}
