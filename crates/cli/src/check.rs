//! `bps check`: compiles a program and runs none of it.

use std::io::{self, Write};

use bpvm::internal;
use bpvm::{Diagnostic, Location};
use serde_json::{Value, json};

use crate::api::Api;
use crate::report::{self, Failure, Outcome};

/// Report every error and warning without running
#[derive(clap::Args)]
pub struct Check {
    /// The program's first file
    file: String,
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
        let compiled = internal::compile_file(&self.file, &self.api.read()?);
        if self.format == Format::Human {
            report::warn(&compiled?.1);
            return Ok(());
        }
        let diagnostics = compiled.as_ref().map_or_else(|error| error.diagnostics(), |(_, warnings)| warnings);
        let written = writeln!(io::stdout(), "{:#}", Value::from_iter(diagnostics.iter().map(diagnostic_json)));
        compiled.map_err(|error| Failure::Reported(report::status_of(&error)))?;
        Ok(written?)
    }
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
