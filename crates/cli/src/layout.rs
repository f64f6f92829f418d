//! `bps layout`: where each property of a class lives, read through the same reflection that a host has.

use std::io::{self, Write};

use bpvm::{Class, Context, Property, Value, Vm, internal};

use crate::report::{self, Failure, Outcome};

const STORED: Table = Table { headings: &["offset", "size", "class", "property", "type", "default"], numbers: 2 };
const FOLDED: Table = Table { headings: &["saved", "@fold", "type", "default", "kept as", "rule"], numbers: 1 };

type Row = Vec<String>;

struct Table {
    headings: &'static [&'static str],
    /// How many of the first columns hold numbers, and are aligned to the right.
    numbers: usize,
}

#[derive(clap::Args)]
pub struct Layout {
    /// The program's first file
    file: String,
    /// The name of the class
    class: String,
}

impl Layout {
    pub fn execute(self) -> Outcome {
        // No initializer runs, and so no `construct()`.
        let mut vm = Vm::builder().build()?;
        drop(internal::load_without_running(&mut vm, self.file.as_ref())?);
        report::warn(vm.warnings());
        let class = vm.class(&self.class).map_err(|error| Failure::misuse(error.message().into()))?;
        Ok(io::stdout().write_all(describe(&vm, &class)?.as_bytes())?)
    }
}

/// The layout of a class, as lines of text.
pub fn describe(cx: &Context, class: &Class) -> bpvm::Result<String> {
    let name = |class: Class| format!("{}{}", class.name(), if class.is_native() { " (native)" } else { "" });
    let chain: Vec<_> = std::iter::successors(Some(class.clone()), Class::super_class).map(name).collect();
    let mut text = format!("{}\n{} bytes in each instance\n", chain.join(" -> "), class.size());
    let properties: Vec<_> = class.properties().filter(|property| !property.is_folded()).collect();
    let mut rows: Vec<_> = internal::events(class).map(|event| row(&event, "event".into(), String::new())).collect();
    for property in &properties {
        rows.push(row(property, property.ty().to_string(), default(cx, class, property)?));
    }
    rows.sort_by_key(|&(offset, _)| offset);
    text += &STORED.fill(rows.into_iter().map(|(_, row)| row).collect());

    let mut rows = Vec::new();
    let saved = add_folded(cx, class, "", &mut rows)?;
    if !rows.is_empty() {
        let has_components = properties.iter().any(|property| class.component_class(property.name()).is_some());
        let parts = if has_components { " and its components" } else { "" };
        text += &format!("{}\n{saved} bytes saved in each instance{parts}\n", FOLDED.fill(rows));
    }
    Ok(text)
}

/// A row of [`STORED`], behind its offset.
fn row(property: &Property, ty: String, default: String) -> (usize, Row) {
    let (offset, size, owner) = (property.offset(), property.size(), property.owner().name());
    (offset, vec![offset.to_string(), size.to_string(), owner.into(), property.name().into(), ty, default])
}

/// Lists the `@fold` properties of a class and of its components, and gives the bytes that they save.
fn add_folded(cx: &Context, class: &Class, prefix: &str, rows: &mut Vec<Row>) -> bpvm::Result<usize> {
    let mut total = 0;
    for property in class.properties() {
        let path = format!("{prefix}{}", property.name());
        if let Some(component) = class.component_class(property.name()) {
            total += add_folded(cx, &cx.class(component)?, &format!("{path}."), rows)?;
        } else if let Some(rule) = property.fold_rule() {
            let (saved, kept) = if rule.is_constant() { (property.size(), "constant") } else { (0, "mutable") };
            let (ty, default) = (property.ty().to_string(), default(cx, class, &property)?);
            rows.push(vec![saved.to_string(), path, ty, default, kept.into(), rule.reason().into()]);
            total += saved;
        }
    }
    Ok(total)
}

fn default(cx: &Context, class: &Class, property: &Property) -> bpvm::Result<String> {
    match class.component_class(property.name()) {
        Some(component) => Ok(format!("component {component}")),
        None if internal::runs_initializer(cx, class, property) => Ok("(computed)".into()),
        None => internal::abridged(cx, &property.get::<Value>(cx, class)?),
    }
}

impl Table {
    /// A blank line and the table, or nothing if there are no rows.
    fn fill(&self, mut rows: Vec<Row>) -> String {
        if rows.is_empty() {
            return String::new();
        }
        rows.insert(0, self.headings.iter().map(|&heading| heading.into()).collect());
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths: Vec<_> = (0..self.headings.len()).filter_map(width).collect();
        let line = |row: &Row| {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
                let padding = " ".repeat(width - cell.chars().count());
                if column < self.numbers { padding + cell } else { format!("{cell}{padding}") }
            });
            format!("{}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
        };
        format!("\n{}", rows.iter().map(line).collect::<String>())
    }
}
