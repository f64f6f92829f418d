//! The source texts of one compilation.

use std::collections::BTreeMap;
use std::sync::Arc;

use bpvm_compiler::Loaded;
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
    /// The paths that were asked of the loader.
    pub fresh: HashSet<String>,
}

impl<'a> Reader<'a> {
    /// A reader that has read nothing yet.
    pub fn new(loader: &'a mut dyn Loader, kept: Texts) -> Self {
        Self { loader, kept, used: Texts::new(), files: Files::new(), fresh: HashSet::new() }
    }
}

impl bpvm_compiler::Loader for Reader<'_> {
    fn load(&mut self, importer: Option<&str>, path: &str) -> Result<Loaded, String> {
        let path = importer.map_or_else(|| path.to_owned(), |importer| resolve(importer, path));
        let key = self.loader.identify(&path);
        let text = match self.used.get(&key).or_else(|| self.kept.get(&key)) {
            Some(text) => text.clone(),
            None => {
                self.fresh.insert(path.clone());
                self.files.insert(path.clone(), None);
                let text = read_source(self.loader, &path, importer.is_some()).map_err(|error| error.to_string())?;
                Text { text: text.into(), is_file: true }
            }
        };
        self.files.extend(text.is_file.then(|| (path.clone(), Some(text.text.clone()))));
        self.used.insert(key.clone(), text.clone());
        Ok(Loaded { key, path, text: text.text.to_string() })
    }
}
