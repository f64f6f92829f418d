//! A Markdown table whose columns also line up as plain text.

use std::fmt;

/// The first column holds names, and the others figures.
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| self.rows.iter().chain([&self.header]).map(|row| row[column].chars().count()).max();
        let widths: Vec<usize> = (0..self.header.len()).filter_map(width).collect();
        let rule = |(column, &width): (usize, &usize)| format!("{:->width$}", if column == 0 { "" } else { ":" });
        let rules: Vec<String> = widths.iter().enumerate().map(rule).collect();

        for row in [&self.header, &rules].into_iter().chain(&self.rows) {
            for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
                match column {
                    0 => write!(f, "| {cell:<width$} ")?,
                    _ => write!(f, "| {cell:>width$} ")?,
                }
            }
            writeln!(f, "|")?;
        }
        Ok(())
    }
}

#[test]
fn columns_line_up() {
    let table = Table { header: vec!["Name".into(), "Time".into()], rows: vec![vec!["sieve".into(), "7".into()]] };
    assert_eq!(table.to_string(), "| Name  | Time |\n| ----- | ---: |\n| sieve |    7 |\n");
}
