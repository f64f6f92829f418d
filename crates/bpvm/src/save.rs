//! Saving the world and restoring it.

use std::any::Any;
use std::io::{Read, Write};

use bpvm_object::Root;
use bpvm_reinstancer::{self as reinstancer, MissingGlobals, Save, SaveError, SavedOpaque};
use hashbrown::{HashMap, HashSet};

use crate::convert::opaque::Mapping;
use crate::instances::restore_with_instances;
use crate::{Context, Error, ErrorKind, Handle, Report, Result};

/// # Saves
impl Context {
    /// Writes the globals, the world and everything that they reach, as JSON.
    ///
    /// It leaves out `@transient` properties, the fields of native classes that are neither properties nor marked `save`, and
    /// objects that only the host holds, unless it has [named](Self::set_named) them. It fails if it meets an opaque value whose
    /// type is not marked `save`, and says where.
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
    pub fn restore(&mut self, reader: impl Read) -> Result<Report> {
        self.restore_mapping(reader, |_, _| Ok(()))
    }

    /// [`restore`](Self::restore), where `map` is first given each distinct opaque value of the save, to change as it needs to.
    /// That is how an entity or a handle of the saved game becomes one of this game. Two must not become equal.
    ///
    /// `map` runs before the rest of the save has been checked, so the restore may still be refused. The opaque values in hidden
    /// fields are among those that it is given, but no other part of such a field is.
    pub fn restore_mapping(
        &mut self,
        mut reader: impl Read,
        mut map: impl FnMut(&mut Context, &mut dyn Any) -> Result<()>,
    ) -> Result<Report> {
        let compile = |cx: &mut Context, names| cx.compile_with_instances(names).map(|it| (it.program.clone(), it));
        let (report, compiled) =
            restore_with_instances(self, &mut reader, MissingGlobals::Initialize, &mut map, compile)?;
        if let Some(compiled) = compiled {
            self.host_mut().scripts.commit(compiled);
        }
        Ok(report)
    }

    /// Gives an object a name, or with `None` takes the name away. A named object is kept alive and is in every save, and after
    /// a restore the name means the restored one.
    ///
    /// ```
    /// let mut vm = bpvm::Vm::builder().build()?;
    /// vm.load_source("camera.bps", "class Camera { var zoom = 1.0; }")?;
    /// let camera = vm.create("Camera")?;
    /// vm.set(&camera, "zoom", 2.0)?;
    /// vm.set_named("camera", Some(&camera))?;
    ///
    /// let mut save = Vec::new();
    /// vm.save(&mut save)?;
    /// vm.restore(save.as_slice())?;
    /// let camera = vm.named("camera").unwrap();
    /// assert_eq!(vm.get::<f64>(&camera, "zoom")?, 2.0);
    /// # Ok::<(), bpvm::Error>(())
    /// ```
    pub fn set_named(&mut self, name: &str, object: Option<&Handle>) -> Result<()> {
        match object {
            Some(object) => {
                object.object(self.heap())?;
                self.machine.world.named.insert(name.into(), object.root.clone())
            }
            None => self.machine.world.named.remove(name),
        };
        Ok(())
    }

    /// The object that has a [name](Self::set_named), unless it was destroyed.
    pub fn named(&self, name: &str) -> Option<Handle> {
        self.machine.world.named.get(name).cloned().map(Handle::from_root).filter(|object| object.is_alive(self))
    }
}

/// Makes the opaque values of a save, and gives them by their ids there.
pub(crate) fn restore_opaque_values(cx: &mut Context, save: &Save, map: Mapping<'_>) -> Result<HashMap<i64, Root>> {
    let (mut values, mut distinct) = (HashMap::new(), HashSet::new());
    for SavedOpaque { id, class, text } in save.opaque_values().map_err(refusal)? {
        let refuse =
            |cause: &str| Error::of_kind(ErrorKind::BadSave, format_args!("the save has a `{class}`, {cause}"));
        let codec = cx.host().codecs.get(class).copied().ok_or_else(|| refuse("which this host cannot restore"))?;
        let value = (codec.restore)(cx, text, map)?;
        // As keys of one map, one of the two would be lost.
        if !distinct.insert(value.clone()) {
            return Err(refuse("which has become equal to another that it differed from"));
        }
        values.insert(id, value);
    }
    Ok(values)
}

pub(crate) fn refusal(error: SaveError) -> Error {
    match error {
        SaveError::Machine(error) => Error(error),
        SaveError::Io(ref cause) => Error::of_kind(ErrorKind::Io(cause.kind()), error),
        SaveError::OutOfMemory => Error::of_kind(ErrorKind::Memory, error),
        SaveError::TooDeep | SaveError::Unsaveable { .. } => Error::of_kind(ErrorKind::Script, error),
        SaveError::Damaged(_) | SaveError::Newer(_) | SaveError::Unreadable { .. } => {
            Error::of_kind(ErrorKind::BadSave, error)
        }
    }
}
