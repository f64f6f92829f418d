//! Writes a file beside its place and then renames it, so that a crash or a full disk never damages the last one.

use std::error::Error;
use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Creates or replaces a file. A link stays a link, and the permissions stay as they were.
pub fn replace<E: Error + 'static>(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<(), E>,
) -> Result<(), Box<dyn Error>> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let previous = fs::metadata(&path).ok();
    let folder = path.parent().filter(|_| previous.as_ref().is_none_or(fs::Metadata::is_file));
    let folder = folder.ok_or_else(|| io::Error::other("it is not a file"))?;
    // Made like any other file, since a temporary one would be private to its owner.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Some(previous) = previous {
        file.as_file().set_permissions(previous.permissions())?;
    }
    write(file.as_file_mut())?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}
