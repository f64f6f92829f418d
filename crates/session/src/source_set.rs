//! What a session's program is made of: files, declarations that were typed, and globals. The latest word on a name
//! wins, so typing a declaration hides a file's, and reading the file again takes the name back.
//!
//! A source set is plain data and cheap to copy. A change is made to a copy, which is kept only if it compiles.

use std::mem::take;
use std::sync::Arc;

use bpvm::internal::{Reader, Texts};
use bpvm::{FileLoader, Loader};
use bpvm_bytecode::{Annotations, FileId, Name, Program, SourceFile, Sources, Span, Symbol};
use bpvm_compiler::prompt::{Prompt, Remembered, as_global};
use bpvm_compiler::{Code, Declaration, Diagnostic, Report, check_import, refuse_import};
use bpvm_grammar::ast::{Entry, ExprKind, Input, Item, ItemKind};
use bpvm_grammar::{Bump, parse_input};
use bpvm_reinstancer::{Names, pair, surviving_type};
use hashbrown::{HashMap, HashSet};

use crate::queries::declarations;

#[derive(Clone, Default)]
pub(crate) struct SourceSet {
    /// The path of each file that was loaded or imported, in order, and the loader's names for them.
    roots: Vec<String>,
    root_keys: HashSet<String>,
    /// Each file as it was read, by the loader's name for it.
    texts: Texts,
    /// The files' declarations that were removed or replaced.
    hidden: HashSet<Name>,
    typed: Vec<TypedDeclaration>,
    pub globals: Vec<Global>,
}

/// A declaration in an earlier input.
#[derive(Clone)]
struct TypedDeclaration {
    name: Name,
    input: Arc<SourceFile>,
    entry: usize,
}

#[derive(Clone)]
pub(crate) struct Global {
    pub shape: Remembered,
    /// The number of the input that declared it, which tells it from a later one of the same name.
    pub input: u64,
}

/// What a change brings beside the source set.
pub(crate) struct Request<'r> {
    pub input: Arc<SourceFile>,
    pub installed: &'r Program,
    /// The globals whose types are already spelled for the new program.
    pub settled: &'r HashSet<Name>,
}

/// All that the checker is given.
pub(crate) struct Assembly<'a> {
    pub sources: Sources,
    pub declarations: Vec<Declaration<'a>>,
    pub prompt: Prompt<'a>,
    /// The sources that are new, and so have warnings that the user has not seen.
    pub new_files: HashSet<FileId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TypeKind {
    Class,
    Struct,
    Enum,
    Interface,
}

impl SourceSet {
    /// Adds a file, or has it read again.
    pub fn load(&mut self, path: &str) {
        self.add_root(path);
        self.texts.remove(&FileLoader::new().identify(path));
    }

    pub fn has_files(&self) -> bool {
        !self.roots.is_empty()
    }

    /// Has every file read again.
    pub fn forget_texts(&mut self) {
        self.texts.clear();
    }

    pub fn remove(&mut self, names: &HashSet<&str>) {
        self.typed.retain(|typed| !names.contains(&*typed.name));
        self.globals.retain(|global| !names.contains(&*global.shape.name));
        self.hidden.extend(names.iter().map(|&name| Name::from(name)));
    }

    /// Takes in the request's input and the files that are due, and parses all that is then part of the program.
    /// `globals` is room for the list that the checker borrows.
    pub fn assemble<'a>(
        &mut self,
        arena: &'a Bump,
        globals: &'a mut Vec<Remembered>,
        request: &Request<'_>,
        report: &mut Report,
    ) -> Assembly<'a> {
        let parsed = parse_input(arena, arena.alloc_str(request.input.text()));
        let mut refused = Vec::new();
        for (_, item) in items(parsed.tree) {
            if let ItemKind::Import(path, span) = item.kind
                && let Err(cause) = self.add_import(path)
            {
                refused.push((path, cause, span));
            }
        }
        let (mut sources, mut declarations, mut new_files) = self.read_files(arena, request.installed, report);
        let file = sources.add(request.input.clone());
        report.add_syntax_errors(file, &parsed);
        for (path, cause, span) in refused {
            refuse_import(report, path, &cause, Span { file, start: span.start, end: span.end });
        }
        new_files.insert(file);

        let entered = self.take_input(parsed.tree, request);
        self.leave_out_replaced(&mut declarations);
        for typed in self.typed.chunk_by(|a, b| Arc::ptr_eq(&a.input, &b.input)) {
            let (file, input) = match &typed[0].input {
                input if Arc::ptr_eq(input, &request.input) => (file, parsed.tree),
                input => (sources.add(input.clone()), parse_input(arena, arena.alloc_str(input.text())).tree),
            };
            declarations.extend(typed.iter().filter_map(|typed| match input.entries[typed.entry] {
                Entry::Item(item) => Some((file, item)),
                Entry::Stmt(_) => None,
            }));
        }
        self.follow_types(&declarations, &entered, request, report);
        globals.extend(self.globals.iter().map(|global| global.shape.clone()));
        let span = Span { file, start: 0, end: request.input.text().trim_end().len() as u32 };
        Assembly {
            sources,
            declarations,
            prompt: Prompt { span, input: parsed.tree, globals, wants_index: false },
            new_files,
        }
    }

    /// Adds the file of an `import` that was typed, by the rules for one in a file.
    fn add_import(&mut self, path: &str) -> Result<(), String> {
        check_import(path)?;
        FileLoader::new().check_import(path).map_err(|error| error.to_string())?;
        self.add_root(path);
        Ok(())
    }

    fn add_root(&mut self, path: &str) {
        if self.root_keys.insert(FileLoader::new().identify(path)) {
            self.roots.push(path.into());
        }
    }

    fn read_files<'a>(
        &mut self,
        arena: &'a Bump,
        installed: &Program,
        report: &mut Report,
    ) -> (Sources, Vec<Declaration<'a>>, HashSet<FileId>) {
        let mut loader = FileLoader::new();
        let mut reader = Reader::new(&mut loader, take(&mut self.texts));
        let roots: Vec<&str> = self.roots.iter().map(String::as_str).collect();
        let files = bpvm_compiler::load(arena, &roots, &mut reader, report);
        let ids = (0..files.sources.files().len() as u32).map(FileId);
        let read: HashSet<_> = ids.filter(|&id| reader.fresh.contains(files.sources[id].path())).collect();
        let declared = || files.declarations.iter().filter(|(file, _)| read.contains(file)).map(|&(_, item)| item);
        let mut names = newly_claimed(declared(), installed);
        names.extend(declared().filter_map(name_of));
        self.typed.retain(|typed| !names.contains(&*typed.name));
        self.globals.retain(|global| !names.contains(&*global.shape.name));
        self.hidden.retain(|name| !names.contains(&**name));
        self.texts = reader.used;
        (files.sources, files.declarations, read)
    }

    /// Lets an input's declarations replace those of their names, and gives the names of its globals.
    fn take_input<'a>(&mut self, input: Input<'a>, request: &Request<'_>) -> HashSet<&'a str> {
        let claimed = newly_claimed(items(input).map(|(_, item)| item), request.installed);
        // The position of the last declaration of each name.
        let last: HashMap<&str, usize> =
            items(input).filter_map(|(entry, item)| Some((name_of(item)?, entry))).collect();
        self.remove(&last.keys().chain(&claimed).copied().collect());

        let installed: HashMap<&str, _> = request.installed.globals.iter().map(|def| (&*def.name, def)).collect();
        let mut entered = HashSet::new();
        for (entry, item) in items(input) {
            let Some(name) = name_of(item) else { continue };
            if as_global(item).is_none() {
                self.typed.push(TypedDeclaration { name: name.into(), input: request.input.clone(), entry });
                continue;
            }
            entered.insert(name);
            // The old value of a global is in sight until the new one is worked out, even if a file declared it.
            if let Some(old) = installed.get(name).filter(|_| last[name] == entry && !claimed.contains(name)) {
                let (ty, was) = (old.ty.clone(), old.annotations.was.clone());
                let shape = Remembered { name: name.into(), ty, mutable: old.mutable, flags: old.flags, was };
                self.globals.push(Global { shape, input: 0 });
            }
        }
        entered
    }

    fn leave_out_replaced(&mut self, in_files: &mut Vec<Declaration<'_>>) {
        let declared: HashSet<&str> = in_files.iter().filter_map(|(_, item)| name_of(item)).collect();
        self.hidden.retain(|name| declared.contains(&**name));
        let replaced = self.globals.iter().map(|global| &global.shape.name).chain(&self.hidden);
        let replaced: HashSet<&str> = replaced.chain(self.typed.iter().map(|it| &it.name)).map(|it| &**it).collect();
        in_files.retain(|(_, item)| name_of(item).is_none_or(|name| !replaced.contains(name)));
    }

    /// Spells each global's type for the new program.
    fn follow_types(
        &mut self,
        declarations: &[Declaration<'_>],
        entered: &HashSet<&str>,
        request: &Request<'_>,
        report: &mut Report,
    ) {
        let successors = successors(declarations, request);
        let new_name = |old: &Name| successors.get(&**old).map(|&new| Name::from(new));
        let parents: HashMap<_, _> = request.installed.classes.iter().map(|def| (&def.symbol, &def.parent)).collect();
        let parent = |class: &Symbol| Option::clone(parents.get(class)?);
        // A syntax error may have hidden the type's declaration.
        let is_sure = !report.has_errors();
        self.globals.retain_mut(|Global { shape, .. }| {
            if request.settled.contains(&shape.name) {
                return true;
            }
            let followed = surviving_type(&shape.ty, &parent, &new_name).map(|ty| shape.ty = ty);
            if let Err(lost) = &followed
                && is_sure
                && !entered.contains(&*shape.name)
            {
                let message = format!("`{lost}` cannot go, as the global `{}` has the type {}", shape.name, shape.ty);
                report
                    .add(Diagnostic::error(Code::UnknownType, message).help(format!("`:remove {}` first", shape.name)));
            }
            followed.is_ok()
        });
    }
}

/// The new name of each installed type that goes on, by the rule that a plan uses.
fn successors<'a, 'r>(declarations: &[Declaration<'a>], request: &Request<'r>) -> HashMap<&'r str, &'a str> {
    let installed = request.installed;
    let old: Vec<(TypeKind, &'r Name, &'r Annotations)> = (installed.classes.iter())
        .map(|def| (TypeKind::Class, &def.symbol.name, &def.annotations))
        .chain(installed.structs.iter().map(|def| (TypeKind::Struct, &def.symbol.name, &def.annotations)))
        .chain(installed.enums.iter().map(|def| (TypeKind::Enum, &def.symbol.name, &def.annotations)))
        .chain(installed.interfaces.iter().map(|def| (TypeKind::Interface, &def.name, &def.annotations)))
        .collect();
    let new: Vec<_> = declarations.iter().filter_map(|&(_, item)| Some((type_name(item)?, item))).collect();
    let old_marks: Vec<Vec<_>> =
        old.iter().map(|&(kind, _, marks)| marks.was.iter().map(|name| (kind, &**name)).collect()).collect();
    let new_marks: Vec<Vec<_>> =
        new.iter().map(|&((kind, _), item)| was(item).map(|name| (kind, name)).collect()).collect();
    let old_names: Vec<_> =
        old.iter().zip(&old_marks).map(|(&(kind, name, _), was)| Names { name: (kind, &**name), was }).collect();
    let new_names: Vec<_> = new.iter().zip(&new_marks).map(|(&(name, _), was)| Names { name, was }).collect();
    let sources = pair(&old_names, &new_names);
    new.iter().zip(sources).filter_map(|(&((_, name), _), source)| Some((&**old[source?].1, name))).collect()
}

fn type_name<'a>(item: &Item<'a>) -> Option<(TypeKind, &'a str)> {
    match item.kind {
        ItemKind::Class(class) => Some((TypeKind::Class, class.name.text)),
        ItemKind::Struct(name, _) => Some((TypeKind::Struct, name.text)),
        ItemKind::Enum(name, _) => Some((TypeKind::Enum, name.text)),
        ItemKind::Interface(name, _) => Some((TypeKind::Interface, name.text)),
        _ => None,
    }
}

fn items<'a>(input: Input<'a>) -> impl Iterator<Item = (usize, &'a Item<'a>)> {
    input.entries.iter().enumerate().filter_map(|(position, entry)| match entry {
        Entry::Item(item) => Some((position, *item)),
        Entry::Stmt(_) => None,
    })
}

fn name_of<'a>(item: &Item<'a>) -> Option<&'a str> {
    item.name().map(|name| name.text)
}

/// The old names that some declarations take over now. One that a declaration's installed version had too was taken over
/// then, and whatever has that name today is another declaration.
fn newly_claimed<'a: 'i, 'i>(items: impl Iterator<Item = &'i Item<'a>>, installed: &Program) -> HashSet<&'a str> {
    let mut taken_earlier: HashSet<(&str, &str)> = HashSet::new();
    for (name, annotations) in declarations(installed) {
        taken_earlier.extend(annotations.was.iter().map(|old| (&**name, &**old)));
    }
    let mut claimed = HashSet::new();
    for item in items {
        claimed.extend(was(item).filter(|old| name_of(item).is_none_or(|name| !taken_earlier.contains(&(name, *old)))));
    }
    claimed
}

/// The names in a declaration's `@was`.
fn was<'a>(item: &Item<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let marks = item.header.attributes.iter().filter(|attribute| attribute.name.text == "was");
    marks.flat_map(|mark| mark.arguments).filter_map(|argument| match argument.value.kind {
        ExprKind::String(name) => Some(name),
        _ => None,
    })
}
