//! The source texts of one compilation.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use bpvm_compiler::{Loaded, is_table};
use hashbrown::{HashMap, HashSet};

use crate::Loader;
use crate::loader::{read_source, resolve};

/// Each path, with its text unless it could not be read.
pub type Files = BTreeMap<String, Option<Arc<str>>>;

/// By the loader's name for them.
pub type Texts = HashMap<String, Text>;

#[derive(Clone)]
pub struct Text {
    pub text: Arc<str>,
    pub is_file: bool,
}

/// Gives the compiler the texts that are kept, and asks the loader for the rest.
pub struct Reader<'a> {
    loader: &'a mut dyn Loader,
    kept: Texts,
    /// Every text that the compiler asked for.
    pub used: Texts,
    /// Those of them that are files, and the files that could not be read.
    pub files: Files,
    /// For the path of each file that is imported, that of a file which imports it.
    pub importers: HashMap<String, String>,
    /// The paths that were asked of the loader.
    pub fresh: HashSet<String>,
}

impl<'a> Reader<'a> {
    /// A reader that has read nothing yet.
    pub fn new(loader: &'a mut dyn Loader, kept: Texts) -> Self {
        Self { loader, kept, used: Texts::new(), files: Files::new(), importers: HashMap::new(), fresh: HashSet::new() }
    }

    fn text(&mut self, key: &str, path: &str, importer: Option<&str>) -> io::Result<Text> {
        let Some(known) = self.used.get(key).or_else(|| self.kept.get(key)) else {
            self.fresh.insert(path.into());
            return Ok(Text { text: read_source(self.loader, path, importer)?.into(), is_file: true });
        };
        // One file may import a table that another may not. A text that is kept still serves if its file has gone.
        if let Some(importer) = importer.filter(|_| known.is_file && is_table(path))
            && let Err(refusal) = self.loader.check_table(importer, path)
            && refusal.kind() != io::ErrorKind::NotFound
        {
            return Err(refusal);
        }
        Ok(known.clone())
    }
}

impl bpvm_compiler::Loader for Reader<'_> {
    fn load(&mut self, importer: Option<&str>, path: &str) -> Result<Loaded, String> {
        let path = importer.map_or_else(|| path.to_owned(), |importer| resolve(importer, path));
        let key = self.loader.identify(&path);
        let text = self.text(&key, &path, importer);
        // The watcher reads a file as this did, so it needs an importer that may read it, if there is one.
        if let Some(importer) = importer.filter(|_| text.is_ok() || !self.files.contains_key(&path)) {
            self.importers.insert(path.clone(), importer.into());
        }
        let text = text.map_err(|error| {
            self.files.entry(path.clone()).or_default();
            error.to_string()
        })?;
        self.files.extend(text.is_file.then(|| (path.clone(), Some(text.text.clone()))));
        self.used.insert(key.clone(), text.clone());
        Ok(Loaded { key, path, text: text.text.to_string() })
    }
}
