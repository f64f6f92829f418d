//! Saves: the world as JSON, keyed by name. `docs/saves.md` gives the format.
//!
//! `write` streams a save out, `parsed` reads one whole, and `restore` makes it the world.
//!
//! A save has no conversions of its own. Its types are declared in the heap as if an earlier program had left them
//! there, its values are read into those types, and from there on a restore is a reload from the saved program to the
//! running one.

mod checksum;
mod closures;
mod collections;
mod decode;
mod describe;
mod document;
mod encode;
mod former_names;
mod functions;
mod host_values;
mod json;
mod keys;
mod opaque_texts;
mod origins;
mod outlines;
mod parked;
mod parsed;
mod reach;
mod restore;
mod schema;
mod spelling;
mod tables;
mod tasks;
mod transient;
mod whereabouts;
mod write;
mod writer;

use std::fmt::Display;
use std::io;

use bpvm_object::{Fault, OutOfMemory};
pub use host_values::SavedOpaque;
pub use parsed::Save;
pub use restore::MissingGlobals;
pub use write::save;

const FORMAT: &str = "bpvm save";
/// The key in a struct's record for what is parked inside it. No field can have this name.
const PARKED_FIELDS: &str = "$parked";
/// The key in a variant's record for its name.
const VARIANT: &str = "$variant";
const VERSION: i64 = 2;

/// Why a save could not be written or restored. Nothing has changed.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the save is damaged: {0}")]
    Damaged(String),
    #[error("the save has format version {0}, which is newer than the version {VERSION} that this build reads")]
    Newer(i64),
    #[error("out of memory: the system has no room for the working tables of this save")]
    OutOfMemory,
    #[error("a type or a default is nested too deeply for a save, which has at most {} levels", document::MAX_DEPTH)]
    TooDeep,
    #[error("cannot save {place}: {cause}")]
    Unsaveable { place: String, cause: String },
    #[error("the save has a value for `{field}` that cannot be read: {cause}")]
    Unreadable { field: String, cause: String },
    #[error("{}", .0.message)]
    Machine(bpvm_vm::Error),
}

type Result<T, E = SaveError> = std::result::Result<T, E>;

trait Within {
    /// Says where in the save the damage is, if there is any.
    fn within(self, place: impl Display) -> Self;
}

impl<T> Within for Result<T> {
    #[inline]
    fn within(self, place: impl Display) -> Self {
        match self {
            Err(SaveError::Damaged(cause)) => Err(damaged(format_args!("{place}: {cause}"))),
            other => other,
        }
    }
}

fn damaged(cause: impl Display) -> SaveError {
    SaveError::Damaged(cause.to_string())
}

impl From<Fault> for SaveError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Mismatch { .. } | Fault::NoneKey | Fault::Opaque(_) => damaged(fault),
            other => Self::Machine(other.into()),
        }
    }
}

impl From<OutOfMemory> for SaveError {
    fn from(fault: OutOfMemory) -> Self {
        Fault::from(fault).into()
    }
}
