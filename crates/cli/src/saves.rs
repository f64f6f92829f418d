//! Save files: where one may be written, and writing and reading it.

use std::error::Error;
use std::fmt::Display;
use std::fs::File;
use std::path::{Path, PathBuf};

use bpvm::{Context, ErrorKind, Report, internal};

use crate::replace;
use crate::report::{self, FAILED, Failure, MISUSED, Outcome};

/// Fails if [`write`] would be refused now, so that a run need not end to find that out.
pub fn check(cx: &Context, path: &Path) -> Outcome {
    check_is_no_script(path, internal::source_paths(cx))?;
    replace::check(path).map_err(|cause| refuse(path, cause))
}

/// Fails if a save would take the place of one of these scripts, by whatever link or spelling.
pub fn check_is_no_script<'a>(path: &Path, scripts: impl IntoIterator<Item = &'a str>) -> Outcome {
    for script in scripts {
        // The comparison opens both files, which would block on a pipe.
        let are_files = path.is_file() && Path::new(script).is_file();
        if are_files && same_file::is_same_file(path, script).unwrap_or(false) {
            return Err(refuse(path, format_args!("it is the program's own script `{script}`")));
        }
    }
    Ok(())
}

pub fn write(cx: &Context, path: &Path) -> Outcome {
    check_is_no_script(path, internal::source_paths(cx))?;
    replace::replace(path, |file| cx.save(file)).map_err(|cause| refuse(path, cause))
}

/// Writes the save of a run that is ending. There will be no second try, so if its place has become unusable since the
/// check, it goes to the system's folder for temporary files.
pub fn write_last(cx: &Context, path: &Path) -> Outcome {
    write(cx, path).inspect_err(|_| {
        // If this fails too, the user already has the error that matters.
        if let Ok(spare) = write_spare(cx) {
            report::show(&format!("the run is saved in `{}` instead", spare.display()));
        }
    })
}

fn write_spare(cx: &Context) -> Result<PathBuf, Box<dyn Error>> {
    let mut file = tempfile::Builder::new().prefix("bps-save-").suffix(".json").tempfile()?;
    cx.save(&mut file)?;
    file.as_file().sync_all()?;
    Ok(file.into_temp_path().keep()?)
}

fn refuse(path: &Path, cause: impl Display) -> Failure {
    Failure::misuse(format!("cannot save to `{}`: {cause}", path.display()))
}

/// Opens a save and gives it to `restore`.
pub fn read(path: &Path, restore: impl FnOnce(&mut File) -> bpvm::Result<Report>) -> Result<Report, Failure> {
    let refuse = |status, cause: &dyn Display| {
        Failure::with_status(status, format!("cannot restore `{}`: {cause}", path.display()))
    };
    let mut file = File::open(path).map_err(|cause| refuse(MISUSED, &cause))?;
    restore(&mut file)
        .map_err(|error| refuse(if matches!(error.kind(), ErrorKind::Io(_)) { MISUSED } else { FAILED }, &error))
}
