//! Save files. One is written beside its place and then renamed, so a crash or a full disk never damages the last.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bpvm::{Context, Error, ErrorKind, Report};

use crate::report::{self, FAILED, Failure, MISUSED, Outcome};

/// The exit status that a shell gives to Ctrl-C.
const INTERRUPTED: i32 = 130;

pub fn write(cx: &Context, path: &Path) -> Outcome {
    replace(cx, path).map_err(|cause| fail(MISUSED, format!("cannot save to `{}`: {cause}", path.display())))
}

/// Makes Ctrl-C set a flag, so that a run can end with its frame and be saved. A second one ends the process.
pub fn catch_ctrl_c() -> Result<Arc<AtomicBool>, Error> {
    let pressed = Arc::new(AtomicBool::new(false));
    let flag = pressed.clone();
    let handle = move || {
        if flag.swap(true, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED);
        }
    };
    ctrlc::set_handler(handle).map_err(Error::new)?;
    Ok(pressed)
}

/// Opens a save and gives it to `restore`.
pub fn read(path: &Path, restore: impl FnOnce(&mut File) -> bpvm::Result<Report>) -> Result<Report, Failure> {
    let refuse =
        |status, cause: &dyn std::fmt::Display| fail(status, format!("cannot restore `{}`: {cause}", path.display()));
    let mut file = File::open(path).map_err(|cause| refuse(MISUSED, &cause))?;
    restore(&mut file)
        .map_err(|error| refuse(if matches!(error.kind(), ErrorKind::Io(_)) { MISUSED } else { FAILED }, &error))
}

fn replace(cx: &Context, path: &Path) -> Result<(), Box<dyn std::error::Error>> {
    // The file that a link leads to is replaced, and not the link.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let previous = fs::metadata(&path).ok();
    let folder = path.parent().filter(|_| previous.as_ref().is_none_or(fs::Metadata::is_file));
    let folder = folder.ok_or_else(|| io::Error::other("it is not a file"))?;
    // Made like any other file, since a temporary one would be private to its owner.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Some(previous) = previous {
        file.as_file().set_permissions(previous.permissions())?;
    }
    cx.save(&mut file)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}

fn fail(status: u8, message: String) -> Failure {
    report::show(&Error::new(message).render(true));
    Failure::Reported(status)
}
