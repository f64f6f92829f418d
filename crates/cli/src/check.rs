//! `bps check`: compiles a program and runs none of it.

use std::io::{self, Write};
use std::path::PathBuf;

use bpvm::internal;
use bpvm::{Diagnostic, Error, Location};
use bpvm_compiler::Code;
use serde_json::{Value, json};

use crate::api::Api;
use crate::report::{self, Failure, Outcome};

#[derive(clap::Args)]
pub struct Check {
    /// The program's first file
    file: PathBuf,
    #[command(flatten)]
    api: Api,
    /// How to report: for people on standard error, or as a JSON array on standard output
    #[arg(long, value_enum, default_value_t = Format::Human)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

impl Check {
    pub fn execute(self) -> Outcome {
        let checked = self.api.read().and_then(|api| internal::compile_file(&self.file, &api));
        if self.format == Format::Human {
            report::warn(&checked?.1);
            return Ok(());
        }
        let listed = match &checked {
            Ok((_, warnings)) => warnings.iter().map(diagnostic_json).collect(),
            Err(error) if error.diagnostics().is_empty() => vec![unreadable_json(error)],
            Err(error) => error.diagnostics().iter().map(diagnostic_json).collect(),
        };
        let written = writeln!(io::stdout(), "{:#}", Value::Array(listed));
        checked.map_err(|error| Failure::Reported(report::status_of(&error)))?;
        Ok(written?)
    }
}

/// An error that kept a file from reaching the compiler, in the form of a diagnostic.
fn unreadable_json(error: &Error) -> Value {
    json!({
        "severity": "error",
        "code": Code::UnreadableFile.name(),
        "message": error.message(),
        "location": null,
        "related": [],
        "help": [],
    })
}

fn diagnostic_json(diagnostic: &Diagnostic) -> Value {
    let related =
        diagnostic.related().map(|(place, message)| json!({ "message": message, "location": location_json(place) }));
    json!({
        "severity": if diagnostic.is_error() { "error" } else { "warning" },
        "code": diagnostic.code(),
        "message": diagnostic.message(),
        "location": diagnostic.location().map(location_json),
        "related": Value::from_iter(related),
        "help": Value::from_iter(diagnostic.help()),
    })
}

fn location_json(Location { file, line, column, end_line, end_column, .. }: Location) -> Value {
    json!({ "file": file, "line": line, "column": column, "end_line": end_line, "end_column": end_column })
}
