//! `bps layout`: where each property of a class lives, read through the same reflection that a host has.

use std::io::{self, Write};

use bpvm::{Class, Context, Property, Value, Vm, internal};

use crate::report::{self, Failure, Outcome};

const HEADINGS: [&str; 6] = ["offset", "size", "class", "property", "type", "default"];
/// The first columns, which hold numbers and are aligned to the right.
const NUMBER_COLUMNS: usize = 2;

type Row = [String; HEADINGS.len()];

/// Print a class's chain, and the offset, size and default of each property
#[derive(clap::Args)]
pub struct Layout {
    /// The program's first file
    file: String,
    /// The name of the class
    class: String,
}

impl Layout {
    pub fn execute(self) -> Outcome {
        let vm = internal::inspect_file(Vm::builder(), &self.file)?;
        report::warn(vm.warnings());
        let class = vm.class(&self.class).map_err(|error| {
            report::show(&error.render(true));
            Failure::Reported(report::MISUSED)
        })?;
        Ok(io::stdout().write_all(describe(&vm, &class)?.as_bytes())?)
    }
}

/// The layout of a class, as lines of text.
pub fn describe(cx: &Context, class: &Class) -> bpvm::Result<String> {
    let name = |class: Class| format!("{}{}", class.name(), if class.is_native() { " (native)" } else { "" });
    let chain: Vec<_> = std::iter::successors(Some(class.clone()), Class::super_class).map(name).collect();
    let mut text = format!("{}\n{} bytes in each instance\n", chain.join(" -> "), class.size());
    let mut properties: Vec<_> = class.properties().collect();
    properties.sort_by_key(Property::offset);
    let rows: Vec<_> = properties.iter().map(|property| row(cx, class, property)).collect::<Result<_, _>>()?;
    if !rows.is_empty() {
        text += "\n";
        text += &table(&[vec![HEADINGS.map(String::from)], rows].concat());
    }
    Ok(text)
}

fn row(cx: &Context, class: &Class, property: &Property) -> bpvm::Result<Row> {
    Ok([
        property.offset().to_string(),
        property.size().to_string(),
        property.owner().name().into(),
        property.name().into(),
        property.ty().to_string(),
        internal::abridged(cx, &property.get::<Value>(cx, class)?)?,
    ])
}

fn table(rows: &[Row]) -> String {
    let widths: [usize; HEADINGS.len()] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &Row| {
        let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
            let padding = " ".repeat(width - cell.chars().count());
            if column < NUMBER_COLUMNS { padding + cell } else { format!("{cell}{padding}") }
        });
        format!("{}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}
