//! What a session's program is made of: files, declarations that were typed, and globals. The latest declaration of
//! a name wins, so typing one hides a file's, and reading the file again brings that back.
//!
//! A source set is plain data and cheap to copy. A change is made to a copy, which is kept only if it compiles.

use std::mem::take;
use std::sync::Arc;

use bpvm::internal::{Reader, Texts};
use bpvm::{FileLoader, Loader};
use bpvm_bytecode::{FileId, Name, Program, Span, Symbol, qualified_name};
use bpvm_compiler::modules::{declared_name, module_of};
use bpvm_compiler::prompt::{Earlier, Prompt, Remembered, as_global};
use bpvm_compiler::{Code, Declaration, Diagnostic, FileCache, Files, ParsedFile, Report, check_import, refuse_import};
use bpvm_grammar::ast::{Entry, Item, ItemKind};
use bpvm_reinstancer::surviving_type;
use hashbrown::{HashMap, HashSet};

use crate::earlier::EarlierInput;
use crate::generics::Generics;
use crate::modules::{Marks, readings, written_was};
use crate::queries::declarations;
use crate::type_names::Successors;

#[derive(Clone, Default)]
pub(crate) struct SourceSet {
    /// The path of each file that was loaded or imported, in order, and the loader's names for them.
    roots: Vec<String>,
    root_keys: HashSet<String>,
    /// Each file as it was read, by the loader's name for it.
    texts: Texts,
    /// Those of the texts that come from a save and have yet to be compiled. They count as just read.
    saved: HashSet<String>,
    /// The files' declarations that were removed or replaced.
    hidden: HashSet<Name>,
    typed: Vec<TypedDeclaration>,
    pub globals: Vec<Global>,
    pub generics: Generics,
    pub marks: Marks,
}

/// A declaration in an earlier input.
#[derive(Clone)]
struct TypedDeclaration {
    /// An extension has the empty name, so nothing replaces it.
    name: Name,
    input: Arc<ParsedFile>,
    entry: usize,
}

#[derive(Clone)]
pub(crate) struct Global {
    pub declared: Remembered,
    /// The number of the input that declared it, which tells it from a later one of the same name.
    pub input: u64,
}

/// What a change brings beside the source set.
pub(crate) struct Request<'r> {
    pub input: Arc<ParsedFile>,
    /// It differs for each input of a session.
    pub number: u32,
    pub earlier: &'r [EarlierInput],
    pub installed: &'r Program,
    /// The globals whose types already have the new program's names, and so must not follow its renames. An undo has them.
    pub up_to_date: &'r HashSet<Name>,
}

/// All that the compiler is given.
pub(crate) struct Assembly {
    pub files: Files,
    input: FileId,
    number: u32,
    earlier: Vec<Earlier>,
    globals: Vec<Remembered>,
    /// The sources that are new, and so have warnings that the user has not seen.
    pub new_files: HashSet<FileId>,
}

impl Assembly {
    pub fn prompt(&self) -> Prompt<'_> {
        Prompt { file: self.input, globals: &self.globals, number: self.number, earlier: &self.earlier }
    }
}

impl SourceSet {
    /// The files of a program that has been compiled from these texts.
    pub fn of_files(roots: &[String], texts: Texts) -> Self {
        let mut source_set = Self { texts, ..Self::default() };
        for root in roots {
            source_set.add_root(root);
        }
        source_set
    }

    pub fn roots(&self) -> &[String] {
        &self.roots
    }

    pub fn texts(&self) -> &Texts {
        &self.texts
    }

    /// Gives the files the texts that they have after a save. Only those that differ count as read again.
    pub fn replace_texts(&mut self, texts: Texts) {
        let changed = texts.iter().filter(|&(key, new)| self.texts.get(key).is_none_or(|old| old.text != new.text));
        self.saved = changed.map(|(key, _)| key.clone()).collect();
        self.texts = texts;
    }

    /// Adds a file, or has it read again.
    pub fn load(&mut self, path: &str) {
        self.add_root(path);
        self.texts.remove(&FileLoader::new().identify(path));
    }

    pub fn has_files(&self) -> bool {
        !(self.roots.is_empty() && self.texts.is_empty())
    }

    /// Has every file read again.
    pub fn forget_texts(&mut self) {
        self.texts.clear();
    }

    pub fn remove(&mut self, names: &HashSet<Name>) {
        self.typed.retain(|typed| !names.contains(&*typed.name));
        self.globals.retain(|global| !names.contains(&*global.declared.name));
        self.hidden.extend(names.iter().cloned());
    }

    /// Removes the extensions that were typed in a module, or for a constant in one of these declarations.
    pub fn remove_extensions(&mut self, module: &str, names: &HashSet<Name>) {
        let is_removed = |path: &str| {
            let mut owners = path.match_indices('.').map(|(dot, _)| &path[..dot]);
            names.contains(path) || owners.any(|owner| names.contains(owner))
        };
        self.typed.retain(|TypedDeclaration { input, entry, .. }| {
            let Entry::Item(item) = input.parsed().tree.entries[*entry] else { return true };
            let ItemKind::Extension(extension) = item.kind else { return true };
            let (own, target) = (module_of(item), &input.source().text()[extension.target.span.range()]);
            !(own == Some(module) || is_removed(target) || is_removed(&qualified_name(own, target)))
        });
    }

    /// Takes in the request's input and the files that are due, and lists all that is then part of the program.
    pub fn assemble(&mut self, request: &Request<'_>, parses: &mut FileCache, report: &mut Report) -> Assembly {
        let parsed = request.input.parsed();
        let mut refused = Vec::new();
        for (_, item) in request.input.items() {
            if let ItemKind::Import(path, span) = item.kind
                && let Err(cause) = self.add_import(path)
            {
                refused.push((path, cause, span));
            }
        }
        let earlier_texts = self.texts.clone();
        let (mut files, mut new_files) = self.read_files(request.installed, parses, report);
        let file = files.add(request.input.clone());
        report.add_syntax_errors(file, parsed);
        for (path, cause, span) in refused {
            refuse_import(report, path, &cause, Span { file, start: span.start, end: span.end });
        }
        new_files.insert(file);

        let entered = self.take_input(request);
        self.leave_out_replaced(&mut files);
        let mut added: HashMap<_, _> = [(Arc::as_ptr(&request.input), file)].into();
        let mut file_of = |files: &mut Files, input: &Arc<ParsedFile>| {
            *added.entry(Arc::as_ptr(input)).or_insert_with(|| files.add(input.clone()))
        };
        for typed in &self.typed {
            let file = file_of(&mut files, &typed.input);
            files.declarations.push(Declaration { file, entry: typed.entry });
        }
        // The head of a module is listed only this once, so that the compiler sees any mistake in it.
        let heads = request.input.items().filter(|(_, item)| matches!(item.kind, ItemKind::Module(_)));
        files.declarations.extend(heads.map(|(entry, _)| Declaration { file, entry }));
        let earlier = |it: &EarlierInput| Earlier { file: file_of(&mut files, &it.input), number: it.number };
        let earlier = request.earlier.iter().map(earlier).collect();
        new_files.extend(self.read_tables(&mut files, file, earlier_texts, parses));
        (self.generics, self.marks) = (Generics::of(&files), Marks::of(&files));
        self.follow_types(&files, &entered, request, report);
        let globals = self.globals.iter().map(|global| global.declared.clone()).collect();
        Assembly { files, input: file, number: request.number, earlier, globals, new_files }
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

    fn read_files(
        &mut self,
        installed: &Program,
        parses: &mut FileCache,
        report: &mut Report,
    ) -> (Files, HashSet<FileId>) {
        let mut loader = FileLoader::new();
        let mut reader = Reader::new(&mut loader, take(&mut self.texts));
        let roots: Vec<&str> = self.roots.iter().map(String::as_str).collect();
        let files = bpvm_compiler::load(&roots, &mut reader, parses, report);
        let ids = (0..files.sources.files().len() as u32).map(FileId);
        let saved = take(&mut self.saved);
        let is_saved = |path: &str| !saved.is_empty() && saved.contains(&FileLoader::new().identify(path));
        let is_read = |path: &str| reader.fresh.contains(path) || is_saved(path);
        let read: HashSet<_> = ids.filter(|&id| is_read(files.sources[id].path())).collect();
        let declared = || files.declarations.iter().filter(|at| read.contains(&at.file)).map(|&at| files.item(at));
        // A file that has just been read has the latest declarations, so those win over any that were typed or removed.
        let mut names = self.newly_claimed(declared(), installed);
        names.extend(declared().filter_map(declared_name));
        self.remove(&names);
        self.hidden.retain(|name| !names.contains(&**name));
        self.texts = reader.used;
        (files, read)
    }

    /// Reads the tables that the inputs import, which are the files from `input` on, and gives those that were read afresh.
    /// A path counts from the working directory. The new input reads its tables again, and the others keep their texts.
    fn read_tables(
        &mut self,
        files: &mut Files,
        input: FileId,
        mut kept: Texts,
        parses: &mut FileCache,
    ) -> Vec<FileId> {
        let mut loader = FileLoader::new();
        for import in &files.parsed(input).parsed().tables {
            kept.remove(&loader.identify(import.path));
        }
        // A file's table has been read already, and a program has one text for each.
        kept.extend(self.texts.clone());
        let (mut reader, first_table) = (Reader::new(&mut loader, kept), files.sources.files().len() as u32);
        for file in input.0..first_table {
            files.load_tables(FileId(file), &mut reader, parses);
        }
        self.texts.extend(reader.used);
        parses.retain(|key| self.texts.contains_key(key));
        let tables = (first_table..files.sources.files().len() as u32).map(FileId);
        tables.filter(|&id| reader.fresh.contains(files.sources[id].path())).collect()
    }

    /// Lets an input's declarations replace those of their names, and gives the names of its globals.
    fn take_input(&mut self, request: &Request<'_>) -> HashSet<Name> {
        let claimed = self.newly_claimed(request.input.items().map(|(_, item)| item), request.installed);
        // The position of the last declaration of each name.
        let last: HashMap<Name, usize> =
            request.input.items().filter_map(|(entry, item)| Some((declared_name(item)?, entry))).collect();
        self.remove(&last.keys().chain(&claimed).cloned().collect());

        let installed: HashMap<&str, _> =
            request.installed.globals.iter().map(|def| (&*def.symbol.name, def)).collect();
        let mut entered = HashSet::new();
        for (entry, item) in request.input.items() {
            if let ItemKind::Extension(_) = item.kind {
                self.typed.push(TypedDeclaration { name: Name::default(), input: request.input.clone(), entry });
            }
            let Some(name) = declared_name(item) else { continue };
            if as_global(item).is_none() {
                self.typed.push(TypedDeclaration { name, input: request.input.clone(), entry });
                continue;
            }
            entered.insert(name.clone());
            // The old value of a global is in sight until the new one is worked out, even if a file declared it.
            if last[&name] == entry
                && !claimed.contains(&name)
                && let Some(old) = installed.get(&*name)
            {
                let (ty, was) = (old.ty.clone(), old.annotations.was.clone());
                let declared = Remembered { name, ty, mutable: old.mutable, is_private: false, flags: old.flags, was };
                self.globals.push(Global { declared, input: 0 });
            }
        }
        entered
    }

    fn leave_out_replaced(&mut self, files: &mut Files) {
        let declarations = take(&mut files.declarations);
        let names: Vec<Option<Name>> = declarations.iter().map(|&at| declared_name(files.item(at))).collect();
        let declared: HashSet<&Name> = names.iter().flatten().collect();
        self.hidden.retain(|name| declared.contains(name));
        let replaced = self.globals.iter().map(|global| &global.declared.name).chain(&self.hidden);
        let replaced: HashSet<&str> = replaced.chain(self.typed.iter().map(|it| &it.name)).map(|it| &**it).collect();
        let stays = |(_, name): &(Declaration, &Option<Name>)| name.as_deref().is_none_or(|it| !replaced.contains(it));
        files.declarations = declarations.into_iter().zip(&names).filter(stays).map(|(at, _)| at).collect();
    }

    /// Renames the types in each global's type as the new program does, and reports a global whose type is gone.
    fn follow_types(&mut self, files: &Files, entered: &HashSet<Name>, request: &Request<'_>, report: &mut Report) {
        let successors = Successors::new(request.installed, files);
        let new_name = |old: &Name| successors.of(old);
        let parents: HashMap<_, _> = request.installed.classes.iter().map(|def| (&def.symbol, &def.parent)).collect();
        let parent = |class: &Symbol| Option::clone(parents.get(class)?);
        // A syntax error may have hidden the type's declaration.
        let is_sure = !report.has_errors();
        self.globals.retain_mut(|Global { declared, .. }| {
            if request.up_to_date.contains(&declared.name) {
                return true;
            }
            let followed = surviving_type(&declared.ty, &parent, &new_name).map(|ty| declared.ty = ty);
            if let Err(lost) = &followed
                && is_sure
                && !entered.contains(&*declared.name)
            {
                let message =
                    format!("`{lost}` cannot go, as the global `{}` has the type {}", declared.name, declared.ty);
                report.add(
                    Diagnostic::error(Code::UnknownType, message).help(format!("`:remove {}` first", declared.name)),
                );
            }
            followed.is_ok()
        });
    }

    /// The old names that some declarations take over now. One that a declaration's installed version had too was taken over
    /// then, and whatever has that name today is another declaration.
    ///
    /// A file gives up a name by no longer declaring it, but an input cannot say that. So a `@was` in a module takes the root's
    /// declaration, unless the module has one of that name.
    fn newly_claimed<'a: 'i, 'i>(
        &self,
        items: impl Iterator<Item = &'i Item<'a>>,
        installed: &Program,
    ) -> HashSet<Name> {
        let declared = declarations(installed).map(|(name, annotations)| (name, &annotations.was));
        let declared: HashMap<&Name, &Vec<Name>> =
            declared.chain(self.generics.iter().map(|generic| (&generic.name, &generic.was))).collect();
        let mut claimed = HashSet::new();
        for item in items.filter(|item| !item.header.attributes.is_empty()) {
            let Some(name) = declared_name(item) else { continue };
            for written in written_was(item).filter(|written| !self.marks.has_was(&name, written)) {
                let mut candidates = readings(item, written, |_| false);
                candidates.retain(|old| declared.get(&name).is_none_or(|earlier| !earlier.contains(old)));
                claimed
                    .extend(candidates.iter().find(|&old| declared.contains_key(old)).or(candidates.first()).cloned());
            }
        }
        claimed
    }
}
