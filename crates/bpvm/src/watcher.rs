//! Notices when a program's files have been saved. It is the one rule for `reload_if_changed` and `bps run --watch`.
//!
//! It compares texts, and asks the system for no events. So it works with any loader and on any file system, and it
//! does not matter whether a file was written, renamed over, or reached through a link or a folder that has changed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::Loader;
use crate::loader::read_source;
use crate::reader::{Files, Reader, Text, Texts};

/// How long a file that has become empty or unreadable gets to come back. An editor is most likely half way through
/// saving it.
const BLANK_FILE_GRACE: Duration = Duration::from_secs(2);

/// Compares the files with those that were last compiled.
#[derive(Default)]
pub struct Watcher {
    compiled: Watched,
    edit: Option<Edit>,
    /// How many times a debugger had stopped the program at the last poll.
    debugger_stops: u64,
}

/// What a compilation was given and what it read, whether or not it succeeded. So a missing import is watched too.
#[derive(Default)]
pub struct Watched {
    /// The paths that the compilation started from.
    pub roots: Vec<String>,
    /// The source strings of the program, which no save changes.
    pub strings: Texts,
    /// Each file that it asked for.
    pub files: Files,
    /// See [`Reader::importers`].
    pub importers: hashbrown::HashMap<String, String>,
}

/// The files as the last poll found them, where that differs from what was compiled.
struct Edit {
    files: Files,
    /// When it counts as saved, if it is still the same.
    due: Instant,
}

impl Watcher {
    /// From now on a save is a difference from this.
    pub fn watch(&mut self, compiled: Watched) {
        self.compiled = compiled;
    }

    /// Gives the program's texts if a file has been saved: it has changed, and two polls in a row have found the same.
    ///
    /// These are the texts to compile. To read the files again would risk finding the next save half done.
    pub fn poll(&mut self, loader: &mut dyn Loader, now: Instant) -> Option<Texts> {
        let files = self.read_files(loader);
        if files == self.compiled.files {
            self.edit = None;
            return None;
        }
        match &self.edit {
            Some(edit) if edit.files == files => (now >= edit.due).then(|| self.texts(loader, &files)),
            _ => {
                let due = if self.needs_blank_file(loader, &files) { now + BLANK_FILE_GRACE } else { now };
                self.edit = Some(Edit { files, due });
                None
            }
        }
    }

    /// [`Watcher::poll`], which after a debugger's stop does not wait for a second call. Whoever let the script go on has finished
    /// saving, and expects the next frame to run the new code.
    pub fn poll_after_stops(&mut self, loader: &mut dyn Loader, debugger_stops: u64) -> Option<Texts> {
        let has_stopped = std::mem::replace(&mut self.debugger_stops, debugger_stops) != debugger_stops;
        let texts = self.poll(loader, Instant::now());
        if texts.is_none() && has_stopped { self.poll(loader, Instant::now()) } else { texts }
    }

    fn read_files(&self, loader: &mut dyn Loader) -> Files {
        let read = |path: &String| {
            let importer = self.compiled.importers.get(path).filter(|_| !self.compiled.roots.contains(path));
            (path.clone(), read_source(loader, path, importer.map(String::as_str)).ok().map(Arc::from))
        };
        self.compiled.files.keys().map(read).collect()
    }

    /// Whether a file has become empty or unreadable, and the edited program still has it. One that was renamed or
    /// deleted along with its `import` is not coming back.
    fn needs_blank_file(&self, loader: &mut dyn Loader, files: &Files) -> bool {
        let has_become_blank = |path: &String, text: &Option<Arc<str>>| {
            text.as_deref().is_none_or(str::is_empty) && self.compiled.files.get(path).is_some_and(|old| old != text)
        };
        let blank: Vec<&String> =
            files.iter().filter(|(path, text)| has_become_blank(path, text)).map(|(path, _)| path).collect();
        if blank.is_empty() {
            return false;
        }
        let roots: Vec<&str> = self.compiled.roots.iter().map(String::as_str).collect();
        let texts = self.texts(loader, files);
        let mut reader = Reader::new(loader, texts);
        bpvm_compiler::load(&roots, &mut reader, &mut Default::default(), &mut Default::default());
        blank.into_iter().any(|path| reader.files.contains_key(path))
    }

    /// The source strings, and those of the files that could be read.
    fn texts(&self, loader: &mut dyn Loader, files: &Files) -> Texts {
        let mut texts = self.compiled.strings.clone();
        for (path, text) in files {
            if let Some(text) = text {
                texts.entry(loader.identify(path)).or_insert(Text { text: text.clone(), is_file: true });
            }
        }
        texts
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    const MAIN: (&str, &str) = ("main.bps", "import \"part.bps\";");
    const PART: (&str, &str) = ("part.bps", "var a = 1;");

    fn watcher() -> Watcher {
        let files = [MAIN, PART].map(|(path, text)| (path.into(), Some(text.into()))).into();
        Watcher { compiled: Watched { roots: vec![MAIN.0.into()], files, ..Watched::default() }, ..Watcher::default() }
    }

    /// Whether a poll at this time finds a save on a disk that holds these files.
    fn finds_save(watcher: &mut Watcher, disk: &[(&'static str, &'static str)], now: Instant) -> bool {
        let disk = disk.to_vec();
        let mut loader = move |path: &str| match disk.iter().find(|(name, _)| *name == path) {
            Some((_, text)) => Ok(text.to_string()),
            None => Err(io::ErrorKind::NotFound.into()),
        };
        watcher.poll(&mut loader, now).is_some()
    }

    #[test]
    fn a_file_that_is_still_changing_is_not_saved() {
        let (mut watcher, now) = (watcher(), Instant::now());
        let found = ["var", "var a", "var a = 2;", "var a = 2;"]
            .map(|text| finds_save(&mut watcher, &[MAIN, (PART.0, text)], now));
        assert_eq!(found, [false, false, false, true]);
    }

    #[test]
    fn a_file_that_stays_empty_or_gone_is_saved_after_its_grace() {
        for disk in [&[MAIN][..], &[MAIN, (PART.0, "")], &[PART], &[(MAIN.0, ""), PART], &[]] {
            let (mut watcher, start) = (watcher(), Instant::now());
            let found = [Duration::ZERO, BLANK_FILE_GRACE / 2, BLANK_FILE_GRACE]
                .map(|later| finds_save(&mut watcher, disk, start + later));
            assert_eq!(found, [false, false, true], "{disk:?}");
        }
    }

    #[test]
    fn a_file_that_comes_back_gets_a_new_grace() {
        let (mut watcher, start) = (watcher(), Instant::now());
        assert!(!finds_save(&mut watcher, &[MAIN], start));
        for disk in [&[MAIN, PART][..], &[MAIN, PART], &[MAIN], &[MAIN]] {
            assert!(!finds_save(&mut watcher, disk, start + BLANK_FILE_GRACE));
        }
    }

    #[test]
    fn a_blank_file_holds_up_another_edit_only_while_it_is_imported() {
        for (main, is_saved) in [("import \"part.bps\"; var b = 1;", false), ("var b = 1;", true)] {
            let (mut watcher, now) = (watcher(), Instant::now());
            let found = [(); 2].map(|()| finds_save(&mut watcher, &[(MAIN.0, main)], now));
            assert_eq!(found, [false, is_saved], "{main}");
        }
    }
}
