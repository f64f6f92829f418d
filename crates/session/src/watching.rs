//! A session for a game that is running already, whose files are reloaded when they are saved.

use bpvm::internal::{self, Reader, TakenSources, Texts, Watched, Watcher};
use bpvm::{Context, FileLoader, Result};
use bpvm_vm::profiler::Activity;
use hashbrown::HashSet;

use crate::source_set::SourceSet;
use crate::{Notice, Session, parse};

/// The files as they last were on the disk. That may differ from the program, after an undo or an edit that does not compile.
#[derive(Default)]
pub(crate) struct WatchedFiles {
    watcher: Watcher,
    /// The files whose imports were followed to find the others.
    roots: Vec<String>,
}

impl Session {
    /// Takes over the program that a VM has loaded from files. The VM must not load or reload anything afterwards.
    pub fn take_over(cx: &mut Context) -> Self {
        let TakenSources { roots, texts, kept_names, watcher, mut parses, compiler } = internal::take_sources(cx);
        let (mut source_set, watched) = (SourceSet::of_files(&roots, texts), WatchedFiles { watcher, roots });
        let session = Self { watched, kept_names, compiler: compiler.into(), ..Self::default() };
        // This is how a source set learns what its files declare. One that has gone meanwhile is for the next poll to report.
        source_set.assemble(&session.request(cx, parse("", 1), &HashSet::new()), &mut parses, &mut Default::default());
        Self { source_set, parses: parses.into(), ..session }
    }

    /// Reloads if a file has been saved, by the rule of [`Context::reload_if_changed`]. What was typed stays, unless a file
    /// that has changed declares the same name.
    pub fn reload_if_changed(&mut self, cx: &mut Context) -> Result<Option<Notice>> {
        if self.watched.roots != self.source_set.roots() {
            self.watch(self.source_set.texts().clone());
        }
        let Some(texts) = self.watched.watcher.poll_after_stops(&mut FileLoader::new(), cx.debugger_stops()) else {
            return Ok(None);
        };
        let start = internal::machine(cx).begin_activity();
        let mut source_set = self.source_set.clone();
        source_set.replace_texts(self.watch(texts));
        let compiled = self.compile(cx, source_set, "", 1);
        internal::machine(cx).end_activity(Activity::Compiler, start);
        self.change(cx, compiled?, true).map(Some)
    }

    /// Watches the files that a program with these texts reads, missing ones too, and gives the texts of all that are there.
    fn watch(&mut self, texts: Texts) -> Texts {
        let (roots, mut loader) = (self.source_set.roots(), FileLoader::new());
        let (paths, mut reader) = (Vec::from_iter(roots.iter().map(String::as_str)), Reader::new(&mut loader, texts));
        bpvm_compiler::load(&paths, &mut reader, self.parses.get_mut(), &mut Default::default());
        let Reader { files, importers, used, .. } = reader;
        self.watched.watcher.watch(Watched { roots: roots.to_vec(), strings: Texts::new(), files, importers });
        self.watched.roots = roots.to_vec();
        used
    }
}
