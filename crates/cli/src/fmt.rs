//! `bps fmt`: formats files in place, or standard input to standard output.

use std::io::{self, Write};
use std::path::Path;

use bpvm::{FileLoader, Loader};
use bpvm_bytecode::{SourceFile, Sources};
use bpvm_compiler::{Report, render};
use bpvm_grammar::{Bump, parse_file};

use crate::replace::replace;
use crate::report::{self, FAILED, Failure, Outcome};
use crate::scripts;

#[derive(clap::Args)]
pub struct Fmt {
    /// Files, folders to search for .bps files, or `-` for standard input
    #[arg(required = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<String>,
    /// Change nothing: list the files that are not formatted, and fail if there are any
    #[arg(long)]
    check: bool,
}

impl Fmt {
    pub fn execute(self) -> Outcome {
        if self.paths == ["-"] {
            return self.format_input();
        }
        // One bad file does not hold up the others.
        let failures =
            scripts::find(&self.paths)?.into_iter().filter_map(|script| self.format_file(&script.path).err());
        failures.map(Failure::show).max().map_or(Ok(()), |status| Err(Failure::Reported(status)))
    }

    fn format_file(&self, path: &str) -> Outcome {
        let source =
            FileLoader::new().read(path).map_err(|error| Failure::misuse(format!("cannot read `{path}`: {error}")))?;
        let formatted = format(path, &source)?;
        if self.check || formatted == source {
            return compare(path, &source, &formatted);
        }
        replace(Path::new(path), |file| file.write_all(formatted.as_bytes()))
            .map_err(|cause| Failure::misuse(format!("cannot write `{path}`: {cause}")))
    }

    fn format_input(&self) -> Outcome {
        const NAME: &str = "<stdin>";
        let source = io::read_to_string(io::stdin())
            .map_err(|error| Failure::misuse(format!("cannot read the input: {error}")))?;
        let formatted = format(NAME, &source)?;
        if self.check { compare(NAME, &source, &formatted) } else { Ok(io::stdout().write_all(formatted.as_bytes())?) }
    }
}

fn format(path: &str, source: &str) -> Result<String, Failure> {
    bpvm_formatter::format(source).map_err(|_| {
        let mut sources = Sources::default();
        let file = sources.add(SourceFile::new(path.into(), source.into()).into());
        let mut errors = Report::default();
        errors.add_syntax_errors(file, &parse_file(&Bump::new(), sources[file].text()));
        for error in errors.finish().iter() {
            report::show(&render(error, &sources, true));
        }
        Failure::Reported(FAILED)
    })
}

fn compare(path: &str, source: &str, formatted: &str) -> Outcome {
    if source == formatted {
        return Ok(());
    }
    // The exit status is the answer, whether or not anyone reads the list.
    _ = writeln!(io::stdout(), "{path} is not formatted");
    Err(Failure::Reported(FAILED))
}
