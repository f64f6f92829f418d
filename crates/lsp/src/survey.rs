//! Where the server looks for the scripts that may import a file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::search::{is_script, walk};

/// An editor may be opened on a home folder, so the search of each folder ends after this many entries.
pub const MAX_ENTRIES: usize = 100_000;

/// The paths of the scripts that one search found.
#[derive(Default)]
pub struct Survey {
    /// Those in the workspace's folders and beside the open files. Links come last, so a file goes by its own name.
    pub near: Vec<String>,
    /// Those in the folders above the open files. They matter only if they import one of the others.
    pub above: Vec<String>,
    /// A folder of the workspace that was too large to search to its end.
    pub unfinished: Option<PathBuf>,
}

impl Survey {
    pub fn new(folders: &[PathBuf], open_files: &[PathBuf]) -> Survey {
        let mut survey = Survey::default();
        for folder in folders {
            if !add_scripts(&mut survey.near, folder, usize::MAX) {
                survey.unfinished = Some(folder.clone());
            }
        }
        let beside: BTreeSet<&Path> = open_files.iter().filter_map(|file| file.parent()).collect();
        for folder in &beside {
            add_scripts(&mut survey.near, folder, 1);
        }
        survey.near.sort_by_cached_key(|path| Path::new(path).is_symlink());

        let above: BTreeSet<&Path> = beside.iter().flat_map(|folder| folders_above(folder)).collect();
        for folder in above {
            add_scripts(&mut survey.above, folder, 1);
        }
        survey
    }
}

/// Says whether it got to the end of the folder.
fn add_scripts(scripts: &mut Vec<String>, folder: &Path, depth: usize) -> bool {
    let mut entries = walk(folder, depth);
    for entry in entries.by_ref().take(MAX_ENTRIES).flatten() {
        if is_script(entry.path()) {
            scripts.extend(entry.path().to_str().map(String::from));
        }
    }
    entries.next().is_none()
}

/// They end at the root of a repository, since what is above that belongs to another project.
fn folders_above(folder: &Path) -> impl Iterator<Item = &Path> {
    folder.ancestors().take_while(|folder| !folder.join(".git").exists()).filter_map(Path::parent)
}
