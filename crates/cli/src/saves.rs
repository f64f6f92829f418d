//! Save files, and the Ctrl-C that ends a run in time to write one.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bpvm::{Context, Error, ErrorKind, Report};

use crate::replace::replace;
use crate::report::{FAILED, Failure, MISUSED, Outcome};

/// The exit status that a shell gives to Ctrl-C.
const INTERRUPTED: i32 = 130;

pub fn write(cx: &Context, path: &Path) -> Outcome {
    replace(path, |file| cx.save(file))
        .map_err(|cause| Failure::misuse(format!("cannot save to `{}`: {cause}", path.display())))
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
    let refuse = |status, cause: &dyn std::fmt::Display| {
        Failure::with_status(status, format!("cannot restore `{}`: {cause}", path.display()))
    };
    let mut file = File::open(path).map_err(|cause| refuse(MISUSED, &cause))?;
    restore(&mut file)
        .map_err(|error| refuse(if matches!(error.kind(), ErrorKind::Io(_)) { MISUSED } else { FAILED }, &error))
}
