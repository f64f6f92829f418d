//! Turns the paths on a command line into a list of scripts.

use std::path::Path;

use bpvm_lsp::search::{is_script, walk};

use crate::report::Failure;

/// A file to work on.
pub struct Script {
    pub path: String,
    /// It was named itself, and not found in a folder.
    pub is_named: bool,
}

/// The files that are named, and the `.bps` files under the folders that are, in order. Hidden folders and `target`
/// are left out.
pub fn find(paths: &[String]) -> Result<Vec<Script>, Failure> {
    let mut scripts = Vec::new();
    for path in paths {
        for entry in walk(Path::new(path), usize::MAX) {
            let entry = entry.map_err(|error| {
                let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                Failure::misuse(format!("cannot read `{}`: {cause}", error.path().unwrap_or(Path::new(path)).display()))
            })?;
            let (found, is_named) = (entry.path(), entry.depth() == 0);
            if is_script(found) || (is_named && !found.is_dir()) {
                let not_text = || Failure::misuse(format!("the path `{}` is not UTF-8", found.display()));
                scripts.push(Script { path: found.to_str().ok_or_else(not_text)?.into(), is_named });
            }
        }
    }
    Ok(scripts)
}
