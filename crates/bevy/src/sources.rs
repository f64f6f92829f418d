//! Scripts as assets: fetches each file that the program imports, and gathers their changes into edits.
//!
//! Imports are not loaded as Bevy's dependencies, because files may import each other, and Bevy would wait for ever for those.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bevy_asset::io::Reader;
use bevy_asset::{Asset, AssetLoader, AssetPath, AssetServer, Assets, Handle, LoadContext, LoadState};
use bevy_platform::time::Instant;
use bevy_reflect::TypePath;
use bevy_tasks::{IoTaskPool, block_on};

/// Bevy reads each saved file in a task of its own, so files that were saved together may arrive in different frames. An edit
/// waits until nothing has arrived for this long.
const QUIET: Duration = Duration::from_millis(100);
/// How long the scripts wait for an edit that was saved while a debugger had stopped them.
const LONGEST_HOLD: Duration = Duration::from_secs(1);
/// How often a file that could not be read is looked for.
const RETRY: Duration = Duration::from_secs(1);

/// The text of a script or a table.
#[derive(Asset, TypePath, Clone, Debug)]
pub struct ScriptSource {
    text: Arc<str>,
    imports: Vec<String>,
}

#[derive(TypePath)]
pub struct SourceLoader;

/// Each source's text, by its path.
type Texts = BTreeMap<String, Arc<str>>;

/// The files of the program.
pub struct Sources {
    roots: Vec<String>,
    handles: HashMap<String, Handle<ScriptSource>>,
    installed: Texts,
    /// What the assets last held, or why one could not be read.
    latest: Result<Texts, String>,
    /// When that changed, unless it has been offered since.
    changed_at: Option<Instant>,
    retried_at: Instant,
    /// Since when an edit has been on the disk that Bevy has yet to deliver, if the scripts are waiting for one.
    expected_since: Option<Instant>,
}

/// The sources that differ from the installed ones. One without a text is no longer imported.
pub type Edit = Vec<(String, Option<Arc<str>>)>;

impl AssetLoader for SourceLoader {
    type Asset = ScriptSource;
    type Settings = ();
    type Error = io::Error;

    async fn load(&self, reader: &mut dyn Reader, _: &(), context: &mut LoadContext<'_>) -> io::Result<ScriptSource> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        let text =
            String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8: save it in that encoding"))?;
        Ok(ScriptSource { imports: bpvm::imports(&context.path().to_string(), &text), text: text.into() })
    }

    /// Tables are loaded by type, so the game may have a loader of its own for `csv`.
    fn extensions(&self) -> &[&str] {
        &["bps"]
    }
}

impl Sources {
    pub fn new(roots: Vec<String>) -> Self {
        let (handles, installed, latest) = (HashMap::new(), Texts::new(), Ok(Texts::new()));
        Self { roots, handles, installed, latest, changed_at: None, retried_at: Instant::now(), expected_since: None }
    }

    /// Gives the next edit, or the reason why there can be none, once for each change to the assets.
    pub fn poll(&mut self, server: &AssetServer, assets: &Assets<ScriptSource>) -> Option<Result<Edit, String>> {
        let found = self.gather(server, assets).transpose()?;
        if found != self.latest {
            (self.latest, self.changed_at) = (found, Some(Instant::now()));
        }
        self.changed_at.take_if(|changed_at| self.installed.is_empty() || changed_at.elapsed() >= QUIET)?;
        self.expected_since = None;
        Some(self.latest.as_ref().map(|texts| self.edit_to(texts)).map_err(String::clone))
    }

    /// For after a debugger's stop. Bevy takes several frames to deliver a file that was saved meanwhile, and each of those
    /// would stop in the old code again.
    pub fn look_for_saves(&mut self, server: &AssetServer) {
        let is_saved = |(path, text): (&String, &Arc<str>)| {
            let on_disk = crate::assets::checked_path(path).ok().and_then(|path| block_on(read_text(server, &path)));
            on_disk.is_some_and(|on_disk| *on_disk != **text)
        };
        let is_coming = self.changed_at.is_some() || self.latest.iter().flatten().any(is_saved);
        self.expected_since = (server.watching_for_changes() && is_coming).then(Instant::now);
    }

    pub fn is_edit_expected(&self) -> bool {
        self.expected_since.is_some_and(|since| since.elapsed() < LONGEST_HOLD)
    }

    /// Notes that the last edit has been applied.
    pub fn commit(&mut self) {
        if let Ok(texts) = &self.latest {
            self.installed = texts.clone();
            self.handles.retain(|path, _| texts.contains_key(path));
        }
    }

    fn edit_to(&self, texts: &Texts) -> Edit {
        let is_changed = |(path, text): &(&String, &Arc<str>)| self.installed.get(*path) != Some(text);
        let set = texts.iter().filter(is_changed).map(|(path, text)| (path.clone(), Some(text.clone())));
        let removed = self.installed.keys().filter(|path| !texts.contains_key(*path)).map(|path| (path.clone(), None));
        let mut edit: Edit = set.chain(removed).collect();
        // Globals are initialized in the order of loading, which must begin with the scripts that the game named.
        edit.sort_by_key(|(path, _)| self.roots.iter().position(|root| root == path).unwrap_or(usize::MAX));
        edit
    }

    /// Follows the imports from the roots, and begins to load any that is new. It gives `None` while one is loading.
    fn gather(&mut self, server: &AssetServer, assets: &Assets<ScriptSource>) -> Result<Option<Texts>, String> {
        let (mut texts, mut is_loading) = (Texts::new(), false);
        let mut wanted: Vec<(String, Option<String>)> = self.roots.iter().map(|root| (root.clone(), None)).collect();
        while let Some((path, importer)) = wanted.pop() {
            if texts.contains_key(&path) {
                continue;
            }
            match (self.fetch(&path, server, assets), importer) {
                (Ok(Some(source)), _) => {
                    wanted.extend(source.imports.iter().map(|import| (import.clone(), Some(path.clone()))));
                    texts.insert(path, source.text.clone());
                }
                (Ok(None), _) => is_loading = true,
                (Err(cause), Some(importer)) => {
                    return Err(format!("cannot read `{path}`, which `{importer}` imports: {cause}"));
                }
                (Err(cause), None) => return Err(format!("cannot read `{path}`: {cause}")),
            }
        }
        Ok((!is_loading).then_some(texts))
    }

    fn fetch<'a>(
        &mut self,
        path: &str,
        server: &AssetServer,
        assets: &'a Assets<ScriptSource>,
    ) -> Result<Option<&'a ScriptSource>, String> {
        if !self.handles.contains_key(path) {
            self.handles.insert(path.into(), server.load(crate::assets::checked_path(path)?));
        }
        let handle = &self.handles[path];
        match server.load_state(handle) {
            LoadState::Failed(cause) => {
                if server.watching_for_changes() && self.retried_at.elapsed() >= RETRY && !assets.contains(handle) {
                    self.retried_at = Instant::now();
                    reload_if_text(server.clone(), crate::assets::checked_path(path)?);
                }
                Err(cause.to_string())
            }
            // Bevy keeps the old text while it reads the new.
            LoadState::Loading => Ok(None),
            LoadState::Loaded | LoadState::NotLoaded => Ok(assets.get(handle)),
        }
    }
}

/// Bevy's watcher ignores a file that is renamed into place, so a missing one has to be looked for. Reloading it without looking
/// would log an error each time.
fn reload_if_text(server: AssetServer, path: AssetPath<'static>) {
    let look = async move {
        if read_text(&server, &path).await.is_some() {
            server.reload(path.clone());
        }
    };
    IoTaskPool::get().spawn(look).detach();
}

async fn read_text(server: &AssetServer, path: &AssetPath<'_>) -> Option<String> {
    let mut reader = server.get_source(path.source()).ok()?.reader().read(path.path()).await.ok()?;
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).await.ok()?;
    String::from_utf8(bytes).ok()
}
