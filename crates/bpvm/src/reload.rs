//! Hot reload: compiles the program again, and hands it to the reinstancer.

use std::fmt;

use bpvm_reinstancer::{self as reinstancer, Applied, Options, Outcome};

use crate::load::Change;
use crate::{Context, Error, Result};

/// What a reload or a restore changed. It prints as a line for each change, and as nothing if there was none.
#[derive(Debug)]
pub struct Report {
    pub(crate) changes: reinstancer::Report,
    pub(crate) errors: Vec<Error>,
}

/// # Hot reload
impl Context {
    /// Reads every file of the program again, and applies what changed to the running world.
    ///
    /// Objects keep their identity and their values, so handles stay good. If the program does not compile, or the heap
    /// has no room for the change, nothing changes and the old code goes on running. To edit a source string, give it
    /// to [`load_source`](Self::load_source) again.
    ///
    /// ```
    /// # use std::sync::{Arc, Mutex};
    /// let file = Arc::new(Mutex::new("class Unit { var hp = 10; }"));
    /// let disk = file.clone();
    /// let mut vm = bpvm::Vm::builder().loader(move |_: &str| Ok(disk.lock().unwrap().to_string())).build()?;
    /// vm.load_file("unit.bps")?;
    /// let unit = vm.create("Unit")?;
    /// vm.set(&unit, "hp", 7)?;
    ///
    /// *file.lock().unwrap() = r#"class Unit { @was("hp") var health = 10.0; }"#;
    /// let report = vm.reload()?;
    /// assert_eq!(report.to_string(), "Unit: 1 instance migrated\nUnit.health: renamed from hp, type int -> float");
    /// assert_eq!(vm.get::<f64>(&unit, "health")?, 7.0);
    /// # Ok::<(), bpvm::Error>(())
    /// ```
    pub fn reload(&mut self) -> Result<Report> {
        self.install(Change::AllFiles)
    }

    /// [Reloads](Self::reload) if a file of the program has been saved, and otherwise gives `None`.
    ///
    /// It reads every file through the [`Loader`](crate::Loader), so a large program should call it a few times a
    /// second and not in every frame. To keep clear of a save that is half done, it waits until two calls in a row find
    /// the same text. A file that has become empty or unreadable gets two seconds to come back, if the program still
    /// imports it. An edit that does not compile fails only once. After a debugger has stopped a script, one call is
    /// enough, so that a fix takes effect in the very next frame.
    pub fn reload_if_changed(&mut self) -> Result<Option<Report>> {
        let debugger_stops = self.debugger_stops();
        let scripts = &mut self.host_mut().scripts;
        if !scripts.has_program() {
            return Ok(None);
        }
        scripts.poll(debugger_stops).map(|texts| self.install(Change::Saved(&texts))).transpose()
    }

    /// How many times a debugger has stopped the scripts. A host that finds saved files by itself should look again when this
    /// has changed, and one that times its frames should leave that frame out.
    pub fn debugger_stops(&self) -> u64 {
        self.machine.debugger_stops
    }

    /// The report that [`reload`](Self::reload) would give now. Nothing changes, and no script runs.
    pub fn plan_reload(&mut self) -> Result<Report> {
        let program = self.compile(Change::AllFiles).compiled?.program;
        let changes = reinstancer::preview(&mut self.machine, program, &Options::default())?;
        Ok(Report { changes, errors: Vec::new() })
    }

    /// Installs the program as it is after a change, and then runs its initializers and hooks.
    pub(crate) fn install(&mut self, change: Change<'_>) -> Result<Report> {
        let installed = self.apply(change).map(|applied| Report::of(applied.notify(&mut self.machine)));
        self.machine.observe_reload(|| match &installed {
            Ok(report) => format!("reloaded\n{report}").trim_end().into(),
            Err(error) => format!("{}\nnot reloaded: the old code keeps running", error.render(false)),
        });
        installed
    }

    /// Installs the program as it is after a change, and runs nothing.
    pub(crate) fn apply(&mut self, change: Change<'_>) -> Result<Applied> {
        let compiled = self.compile_and_watch(change)?;
        let applied = reinstancer::apply(&mut self.machine, compiled.program.clone(), &Options::default())?;
        self.host_mut().scripts.commit(compiled);
        Ok(applied)
    }
}

impl Report {
    /// Whether nothing changed.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// The failures of new globals' initializers and of `on_reloaded()`. The change stands in spite of them.
    pub fn errors(&self) -> &[Error] {
        &self.errors
    }

    pub(crate) fn of(outcome: Outcome) -> Self {
        Self { changes: outcome.report, errors: outcome.errors.into_iter().map(Error).collect() }
    }

    /// Fails with the first of its errors, if it has any, and attaches the others.
    pub(crate) fn without_errors(mut self) -> Result<Self> {
        Error::join(std::mem::take(&mut self.errors)).map(|()| self)
    }
}

/// The changes and hints, without the errors and without a last newline.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.changes.to_string().trim_end())
    }
}
