//! Compiles a benchmark's Rust twin, which is one file that needs only the standard library.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::error::Error;
use crate::measure;

/// Gives the path of the program, which is in a folder beside this one's own binary, and so under `target`.
pub fn compile(source: &Path) -> Result<PathBuf, Error> {
    let folder = env::current_exe()?.with_file_name("twins");
    fs::create_dir_all(&folder)?;
    let program = folder.join(source.file_name().unwrap_or_default()).with_extension(env::consts::EXE_EXTENSION);
    let flags = ["--edition=2024", "-Copt-level=3"];
    measure::output(Command::new("rustc").args(flags).arg(source).arg("-o").arg(&program))?;
    Ok(program)
}
