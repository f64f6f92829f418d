//! After any edits, a compiler that has seen the earlier versions gives just what a new one does, and does less work.

mod equality;
mod work;

use std::collections::BTreeMap;

use bpvm_compiler::{Compilation, Compiler, FileCache, Files, Loaded, Loader, Report, load};

use crate::host::api;

/// The texts of a program whose root is `main.bps`.
#[derive(Clone)]
struct Texts(BTreeMap<&'static str, String>);

impl Loader for Texts {
    fn load(&mut self, _importer: Option<&str>, path: &str) -> Result<Loaded, String> {
        let text = self.0.get(path).ok_or("no such file")?.clone();
        Ok(Loaded { key: path.into(), path: path.into(), text })
    }
}

/// A compiler of each kind, and the parses that they keep.
struct Compilers {
    parses: FileCache,
    running: Compiler,
    editing: Compiler,
}

impl Compilers {
    fn new() -> Self {
        Self { parses: FileCache::default(), running: Compiler::new(api()), editing: Compiler::for_editor(api()) }
    }

    fn load(&mut self, texts: &Texts) -> (Files, Report) {
        let mut report = Report::default();
        (load(&["main.bps"], &mut texts.clone(), &mut self.parses, &mut report), report)
    }

    fn compile(&mut self, texts: &Texts) -> Compilation {
        let (files, report) = self.load(texts);
        self.running.compile(&files, report)
    }

    /// An editor's diagnostics, and each name with where it is declared.
    fn analyse(&mut self, texts: &Texts) -> Vec<String> {
        let (files, mut report) = self.load(texts);
        self.editing.declare(&files, None, &mut report);
        self.editing.check(|_| true, &mut report);
        let (model, index) = (self.editing.model(), self.editing.index(|_, _| true));
        let names =
            index.mentions.iter().map(|(span, it)| format!("{span:?} {} {:?}", it.name(model), it.declaration(model)));
        report.finish().iter().map(|diagnostic| format!("{diagnostic:?}")).chain(names).collect()
    }

    /// Compiles the texts, and says whether they are free of errors. It panics unless new compilers give the same.
    #[track_caller]
    fn agrees_on(&mut self, texts: &Texts) -> bool {
        let mut new = Self::new();
        let (warm, cold) = (self.compile(texts), new.compile(texts));
        assert_eq!(warm.diagnostics, cold.diagnostics, "{:#?}", texts.0);
        assert!(warm.program == cold.program, "{:#?}", texts.0);
        assert_eq!(self.analyse(texts), new.analyse(texts), "{:#?}", texts.0);
        !cold.has_errors()
    }
}
