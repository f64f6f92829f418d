//! Notices when a program's files are saved.
//!
//! The files are those that the last compilation tried to read, whether or not it succeeded, so a missing import is
//! watched too. It is their folders that are watched, since editors replace files. An event is only a reason to look:
//! a save is a text that differs from the one that was compiled, once the events have stopped.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, mem};

use bpvm::{Error, FileLoader, Loader};
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

use super::watchdog::lock;

/// How long the files must be left alone, so that a save of several, or in several writes, is one reload.
const QUIET: Duration = Duration::from_millis(60);
/// The same for a file that has become empty or is gone, which is most likely half way through a save.
const QUIET_IF_BLANK: Duration = Duration::from_secs(2);

/// Each path, with its text unless it could not be read.
type Texts = BTreeMap<String, Option<String>>;

#[derive(Default)]
pub struct Files {
    compiled: Texts,
    /// What the compilation that is under way has read.
    reading: Arc<Mutex<Texts>>,
    /// The time of the last event that has not been looked into.
    stirred: Arc<Mutex<Option<Instant>>>,
    watcher: Option<RecommendedWatcher>,
}

struct RecordingLoader(Arc<Mutex<Texts>>);

impl Files {
    pub fn loader(&self) -> impl Loader + use<> {
        RecordingLoader(self.reading.clone())
    }

    /// Runs a compilation, and from then on watches what it read.
    pub fn record<T>(&mut self, compile: impl FnOnce() -> T) -> Result<T, Error> {
        let result = compile();
        self.compiled = mem::take(&mut lock(&self.reading));
        self.watch()?;
        // A file may have changed between being read and being watched.
        *lock(&self.stirred) = Some(Instant::now());
        Ok(result)
    }

    /// Whether the program should be compiled again. It does not wait.
    pub fn were_saved(&mut self) -> Result<bool, Error> {
        let Some(stirred) = lock(&self.stirred).take_if(|stirred| stirred.elapsed() >= QUIET) else { return Ok(false) };
        let changed = self.changed();
        if changed.is_empty() {
            // The event may have made or replaced a folder, and a file may have come into it before it was watched.
            self.watch()?;
            if !self.changed().is_empty() {
                *lock(&self.stirred) = Some(Instant::now());
            }
            return Ok(false);
        }
        if changed.iter().any(|text| text.as_ref().is_none_or(String::is_empty)) && stirred.elapsed() < QUIET_IF_BLANK {
            lock(&self.stirred).get_or_insert(stirred);
            return Ok(false);
        }
        Ok(lock(&self.stirred).is_none())
    }

    /// The texts that are no longer those that were compiled.
    fn changed(&self) -> Vec<Option<String>> {
        let texts = self.compiled.iter().map(|(path, before)| (FileLoader::new().read(path).ok(), before));
        texts.filter(|(now, before)| now != *before).map(|(now, _)| now).collect()
    }

    fn watch(&mut self) -> Result<(), Error> {
        let paths: BTreeSet<PathBuf> = self.compiled.keys().flat_map(|path| places(Path::new(path))).collect();
        let folders: BTreeSet<PathBuf> = paths.iter().filter_map(|path| path.parent().map(Path::to_owned)).collect();
        let stirred = self.stirred.clone();
        let on_event = move |event: notify::Result<Event>| {
            let is_ours = |path: &PathBuf| paths.iter().any(|ours| ours.starts_with(path));
            let matters =
                |event: Event| event.need_rescan() || !event.kind.is_access() && event.paths.iter().any(is_ours);
            if event.map_or(true, matters) {
                *lock(&stirred) = Some(Instant::now());
            }
        };
        let refuse = |error| Error::new(format!("cannot watch the program's files: {error}"));
        let mut watcher = notify::recommended_watcher(on_event).map_err(refuse)?;
        for folder in folders {
            match watcher.watch(&folder, RecursiveMode::NonRecursive) {
                // It has just gone, so the files need another look.
                Err(_) if !folder.is_dir() => *lock(&self.stirred) = Some(Instant::now()),
                watched => watched.map_err(refuse)?,
            }
        }
        self.watcher = Some(watcher);
        Ok(())
    }
}

impl Loader for RecordingLoader {
    fn read(&mut self, path: &str) -> std::io::Result<String> {
        let text = FileLoader::new().read(path);
        lock(&self.0).insert(path.into(), text.as_ref().ok().cloned());
        text
    }

    fn identify(&mut self, path: &str) -> String {
        FileLoader::new().identify(path)
    }
}

/// The entries of existing folders whose change would change a file: the file or else the first missing folder on the
/// way to it, and what it is a link to.
fn places(file: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let absolute = path::absolute(file).unwrap_or_default();
    let entry =
        absolute.ancestors().find_map(|entry| Some(fs::canonicalize(entry.parent()?).ok()?.join(entry.file_name()?)));
    entry.into_iter().chain(fs::canonicalize(file).ok())
}
