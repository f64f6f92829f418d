//! The crate's modules depend one way.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Each may use only those before it.
const ORDER: [&str; 6] = ["stack", "plan", "report", "convert", "apply", "save"];

fn files_in(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files_in(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

#[test]
fn a_module_uses_only_those_before_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in files_in(source.clone()).into_iter().filter(|file| !file.ends_with("lib.rs")) {
        let module = file.strip_prefix(&source).unwrap().with_extension("");
        let own = ORDER.iter().position(|name| module.starts_with(name)).expect("every module is in the order");
        for path in fs::read_to_string(&file).unwrap().split("crate::").skip(1) {
            let used = path.split("::").next().unwrap();
            assert!(ORDER[..=own].contains(&used), "{} uses `crate::{}`", file.display(), path.lines().next().unwrap());
        }
    }
}

#[test]
fn the_files_of_a_folder_do_not_use_each_other_in_a_circle() {
    let files = files_in(Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let siblings_used_by = |file: &PathBuf| -> Vec<PathBuf> {
        let text = fs::read_to_string(file).unwrap();
        let modules = text.lines().filter_map(|line| line.strip_prefix("use super::")?.split("::").next());
        modules.map(|module| file.with_file_name(format!("{module}.rs"))).collect()
    };
    let mut left: BTreeMap<_, _> = files.iter().map(|file| (file, siblings_used_by(file))).collect();
    while let Some(&leaf) = left.keys().find(|&file| !left[file].iter().any(|used| left.contains_key(used))) {
        left.remove(leaf);
    }
    assert!(left.is_empty(), "there is a circle among {:#?}", left.keys());
}
