//! Follows imports. The caller's [`Loader`] does all reading and knows what a path means.

/// Where source text comes from.
pub trait Loader {
    /// Reads `path`, which is relative to the file `importer` if there is one. The error is the cause, in words.
    fn load(&mut self, importer: Option<&str>, path: &str) -> Result<Loaded, String>;
}

/// A file that a [`Loader`] has read.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// The same for every path that leads to this file.
    pub key: String,
    /// Shown in messages, and passed back as the importer of this file's imports.
    pub path: String,
    pub text: String,
}
