//! `bps run --profile`: the report when a run ends, and the file that may go with it.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use bpvm::profile::Profile;
use bpvm::{Context, internal};
use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::replace;
use crate::report::{self, Failure, Outcome};

#[derive(clap::Args)]
pub struct Profiling {
    /// Report where the time went, and write a flame graph to FILE.svg or a profile for speedscope to FILE.json
    #[arg(long, value_name = "FILE", require_equals = true, value_parser = PathBufValueParser::new().try_map(Output::new))]
    profile: Option<Option<Output>>,
    /// The profile of the last VM that ran, and the paths of that VM's scripts.
    #[arg(skip)]
    kept: RefCell<Option<(Profile, Vec<String>)>>,
}

#[derive(Clone)]
struct Output {
    path: PathBuf,
    format: Format,
}

#[derive(Clone, Copy)]
enum Format {
    FlameGraph,
    Speedscope,
}

impl Profiling {
    pub fn is_wanted(&self) -> bool {
        self.profile.is_some()
    }

    /// Fails if the file could not be written now, so that a run need not end to find that out.
    pub fn check(&self, cx: &Context, saves: &[&Path]) -> Outcome {
        let Some(Some(output)) = &self.profile else { return Ok(()) };
        output.check_overwrites_nothing(internal::source_paths(cx), saves)?;
        replace::check(&output.path).map_err(|cause| output.refuse(cause))
    }

    /// Ends the profile of a VM that will run no more, and keeps it for [`finish`](Self::finish).
    pub fn keep(&self, cx: &mut Context) {
        if self.is_wanted()
            && let Some(profile) = cx.stop_profiling()
        {
            self.kept.replace(Some((profile, internal::source_paths(cx).map(String::from).collect())));
        }
    }

    /// Shows how the run ended and then the report, and writes the file.
    pub fn finish(&self, outcome: Outcome, saves: &[&Path]) -> Outcome {
        let Some((profile, scripts)) = self.kept.take() else { return outcome };
        let status = outcome.map_or_else(Failure::show, |()| 0);
        report::changes(&profile.to_string());
        if let Some(Some(output)) = &self.profile {
            // A reload may have brought in more scripts since the first check.
            output.check_overwrites_nothing(scripts.iter().map(String::as_str), saves)?;
            replace::replace(&output.path, |file| output.write(&profile, file))
                .map_err(|cause| output.refuse(cause))?;
        }
        if status == 0 { Ok(()) } else { Err(Failure::Reported(status)) }
    }
}

impl Output {
    fn new(path: PathBuf) -> Result<Self, &'static str> {
        let format = match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("svg") => Format::FlameGraph,
            Some(extension) if extension.eq_ignore_ascii_case("json") => Format::Speedscope,
            _ => return Err("expected a name that ends in .svg, for a flame graph, or in .json, for speedscope"),
        };
        Ok(Self { path, format })
    }

    fn check_overwrites_nothing<'a>(&self, mut scripts: impl Iterator<Item = &'a str>, saves: &[&Path]) -> Outcome {
        if let Some(script) = scripts.find(|script| replace::is_same_place(&self.path, Path::new(script))) {
            return Err(self.refuse(format_args!("it is the program's own script `{script}`")));
        }
        if let Some(save) = saves.iter().find(|save| replace::is_same_place(&self.path, save)) {
            return Err(self.refuse(format_args!("it is the save `{}`", save.display())));
        }
        Ok(())
    }

    fn write(&self, profile: &Profile, file: impl Write) -> io::Result<()> {
        let mut file = BufWriter::new(file);
        match self.format {
            Format::FlameGraph => profile.write_flame_graph(&mut file)?,
            Format::Speedscope => profile.write_speedscope(&mut file)?,
        }
        file.flush()
    }

    fn refuse(&self, cause: impl Display) -> Failure {
        Failure::misuse(format!("cannot write the profile to `{}`: {cause}", self.path.display()))
    }
}
