//! Keeps the file that tells `bps check`, `bps test` and editors what the game has exposed.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use bevy_asset::AssetServer;

/// There is none outside development.
pub fn default_path(server: &AssetServer) -> Option<PathBuf> {
    let folder = env::var_os("CARGO_MANIFEST_DIR").filter(|_| server.watching_for_changes())?;
    Some(Path::new(&folder).join("api.bps"))
}

pub fn update(path: &Path, declarations: &str) {
    if let Err(error) = write_if_changed(path, declarations) {
        tracing::warn!("cannot write the API file {}: {error}", path.display());
    }
}

fn write_if_changed(path: &Path, declarations: &str) -> io::Result<()> {
    match fs::read_to_string(path) {
        Ok(old) if old == declarations => Ok(()),
        // The first line says that the file is generated.
        Ok(old) if !old.is_empty() && old.lines().next() != declarations.lines().next() => {
            Err(io::Error::other("another file has that name"))
        }
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => fs::write(path, declarations),
    }
}
