//! Which files of a folder are its scripts. The `bps` commands that take a folder search it with these too.

use std::path::Path;

use walkdir::{DirEntry, WalkDir};

/// A path, and what is at most `depth` levels under it, in order. Hidden entries and `target` are left out, and a link to
/// a folder is followed only if it is the path itself.
pub fn walk(path: &Path, depth: usize) -> impl Iterator<Item = walkdir::Result<DirEntry>> + use<> {
    WalkDir::new(path).max_depth(depth).sort_by_file_name().into_iter().filter_entry(is_searched)
}

pub fn is_script(path: &Path) -> bool {
    path.extension() == Some("bps".as_ref()) && path.is_file()
}

fn is_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() == 0 || !(name.starts_with('.') || name == "target")
}
