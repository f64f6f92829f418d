//! Saving the world and restoring it.

use std::io::{Read, Write};

use bpvm_reinstancer::{self as reinstancer, MissingGlobals, SaveError};

use crate::instances::restore_with_instances;
use crate::{Context, Error, ErrorKind, Report, Result};

/// # Saves
impl Context {
    /// Writes the globals, the world and everything that they reach, as JSON.
    ///
    /// It leaves out `@transient` properties, the fields of native classes that are not properties, and objects that
    /// only the host holds.
    ///
    /// It writes as it goes, through a buffer of its own, so a failure may leave part of a save in the writer. To keep
    /// the previous save whole, write to a temporary file and rename it.
    ///
    /// ```
    /// let mut vm = bpvm::Vm::builder().build()?;
    /// vm.load_source("game.bps", "var gold = 0;")?;
    /// vm.set_global("gold", 25)?;
    /// let mut save = Vec::new();
    /// vm.save(&mut save)?;
    ///
    /// let mut later = bpvm::Vm::builder().build()?;
    /// later.load_source("game.bps", r#"@was("gold") var coins = 0.0;"#)?;
    /// later.restore(save.as_slice())?;
    /// assert_eq!(later.global::<f64>("coins")?, 25.0);
    /// # Ok::<(), bpvm::Error>(())
    /// ```
    pub fn save(&self, mut writer: impl Write) -> Result<()> {
        reinstancer::save(&self.machine, &mut writer).map_err(refusal)
    }

    /// Replaces the globals and the world with those of a save, by the rules of a reload if the program has changed.
    ///
    /// The old world's objects count as destroyed, with no hook run, so handles to them give errors. Each restored
    /// object gets `on_reloaded()`. If the save is refused, nothing changes.
    pub fn restore(&mut self, mut reader: impl Read) -> Result<Report> {
        let (report, compiled) = restore_with_instances(self, &mut reader, MissingGlobals::Initialize, |cx, names| {
            cx.compile_with_instances(names).map(|compiled| (compiled.program.clone(), compiled))
        })?;
        if let Some(compiled) = compiled {
            self.host_mut().scripts.commit(compiled);
        }
        Ok(report)
    }
}

pub(crate) fn refusal(error: SaveError) -> Error {
    match error {
        SaveError::Machine(error) => Error(error),
        SaveError::Io(ref cause) => Error::of_kind(ErrorKind::Io(cause.kind()), error),
        SaveError::OutOfMemory => Error::of_kind(ErrorKind::Memory, error),
        SaveError::TooDeep => Error::of_kind(ErrorKind::Script, error),
        SaveError::Damaged(_) | SaveError::Newer(_) => Error::of_kind(ErrorKind::BadSave, error),
    }
}
