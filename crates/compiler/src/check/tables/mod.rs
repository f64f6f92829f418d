//! `import "items.csv"`: makes a constant of a [table](crate::table), by the type that its context expects.
//!
//! `fields` says which field a name in the header means, and `columns` what becomes of each column. `cells` and `source` turn
//! a cell into a value. `doubts`, `strays` and `totals` find rows that can be read, but were probably not meant as they stand.

mod cells;
mod columns;
mod doubts;
mod fields;
mod source;
mod strays;
mod totals;

use std::ops::Range;

use bpvm_bytecode::disasm::abridged;
use bpvm_bytecode::limits::TABLE_ROWS;
use bpvm_bytecode::{Constant, FileId, Span};
use bpvm_grammar::ast::TableImport;
use columns::Columns;
use fields::Fields;
use hashbrown::HashMap;

use super::constants::check_size;
use super::evaluate::{Evaluated, Failure, identity};
use super::{BodyChecker, Typed, error};
use crate::diagnostic::counted;
use crate::model::EnumId;
use crate::table::header::{self, Header, SEARCHED_ROWS};
use crate::table::rows::{Cell, QuoteFault, Row, Rows};
use crate::table::{NOT_UTF8, ReadTable, TableFile};
use crate::tree::ExprKind;
use crate::types::{Ty, TyKind};
use crate::{Code, Diagnostic, Severity};

/// `[S]` or `[K: S]`.
#[derive(Clone, Copy)]
struct TableType {
    key: Option<Ty>,
    row: Ty,
}

/// A table whose header has been found, and whose rows are being read.
struct Sheet<'t, 'a> {
    file: FileId,
    text: &'t str,
    /// The `import`, where the names in its cells are looked up.
    import: Span,
    header: Header<'t>,
    /// The cells that name [functions which need code](super::constant_functions).
    functions: Vec<Typed<'a>>,
    /// The variant that each spelling has been found to name. A column has few spellings, and an enum may have many variants.
    variants: HashMap<(EnumId, String), Option<u32>>,
}

/// Where a cell is.
#[derive(Clone, Copy)]
struct Place<'r> {
    row: usize,
    column: usize,
    cell: &'r Cell<'r>,
}

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn table(&mut self, import: &TableImport<'a>, expected: Ty, span: Span) -> Typed<'a> {
        self.findings.imports_tables = true;
        let (model, path) = (self.model, import.path);
        let file = match model.tables.imports.get(&(self.scope.file, path.into())) {
            Some(Ok(file)) => file,
            Some(Err(cause)) => {
                return self.refuse(error(
                    Code::Import,
                    self.span(import.span),
                    format!("cannot import `{path}`: {cause}"),
                ));
            }
            // An editor's question is in no file.
            None => return self.invalid(span),
        };
        let ty = model.types.unwrapped(expected);
        let Some(table_type) = self.table_type(ty, span) else { return self.invalid(span) };

        // An editor's index needs the names in the cells, which only reading them gives.
        let key = self.scope.function.filter(|_| self.findings.index.is_none()).map(|function| (function, file.id, ty));
        let known = key.and_then(|key| model.tables.in_bodies.borrow().get(&key).cloned());
        let (table, functions) = match known {
            Some(table) => {
                table.warnings.iter().for_each(|warning| self.report.add(warning.clone()));
                (table, Vec::new())
            }
            None => {
                let read = self.read_table(file, table_type, span);
                let Some(read) = self.settle(read) else { return self.invalid(span) };
                read
            }
        };
        if let Some(key) = key.filter(|_| functions.is_empty()) {
            model.tables.in_bodies.borrow_mut().insert(key, table.clone());
        }
        let charged = self.findings.meter.spend(table.bytes, span);
        if self.settle(charged).is_none() {
            return self.invalid(span);
        }
        self.node(ExprKind::Table { value: self.arena.value(table.value), functions: self.slice(&functions) }, ty, span)
    }

    fn table_type(&mut self, ty: Ty, span: Span) -> Option<TableType> {
        let types = &self.model.types;
        let table_type = match types[ty] {
            TyKind::Error => return None,
            TyKind::Array(row) => Some(TableType { key: None, row }),
            TyKind::Map(key, row) => Some(TableType { key: Some(key), row }),
            _ => None,
        };
        let refusal = match table_type {
            _ if types.traits(ty).has_unknown => {
                error(Code::CannotInfer, span, "nothing here says what type this table is")
            }
            _ if types.has_parameters(ty) => {
                error(Code::NotConstant, span, "a table cannot depend on a type parameter")
            }
            Some(table_type) if matches!(types[table_type.row], TyKind::Struct(_)) => return Some(table_type),
            _ => {
                let message = format!("expected {}, but a table is an array or a map of structs", self.show(ty));
                error(Code::TypeMismatch, span, message)
            }
        };
        self.report.add(refusal.help("write a struct for its rows, as in `const ITEMS: [string: Item] = import ...`"));
        None
    }

    /// Gives the table, and its [`functions`](Sheet::functions).
    fn read_table(&mut self, file: &TableFile, ty: TableType, span: Span) -> Evaluated<(ReadTable, Vec<Typed<'a>>)> {
        let (mistakes, warnings) = (self.report.mistakes(), self.report.warnings().len());
        self.require_layout(ty.row, span)?;
        let blank = self.start_value(ty.row).ok_or(Failure::Known)?;
        let fields = Fields::of(self, ty.row);
        let header = self.find_header(file, &fields, ty, span)?;
        let mut sheet = Sheet {
            file: file.id,
            text: file.source.text(),
            import: span,
            header,
            functions: Vec::new(),
            variants: HashMap::new(),
        };
        sheet.check_quotes(&sheet.header.row)?;

        let count = sheet.rows().take(TABLE_ROWS + 1).count();
        if count > TABLE_ROWS {
            return Err(error(Code::Limit, span, format!("this table is past the limit of {TABLE_ROWS} rows")).into());
        }
        check_size(count.saturating_mul(self.findings.meter.measure(&blank).bytes), span)?;
        let columns = self.columns(&sheet, &fields, ty)?;
        let value = self.read_rows(&mut sheet, &columns, &blank);
        if self.report.mistakes() != mistakes {
            return Err(Failure::Known);
        }
        let value = self.findings.meter.admit(value, span)?;
        let (bytes, warnings) =
            (self.findings.meter.measure(&value).bytes, self.report.warnings()[warnings..].to_vec());
        Ok((ReadTable { value, bytes, warnings }, sheet.functions))
    }

    fn find_header<'t>(
        &self,
        file: &'t TableFile,
        fields: &Fields,
        ty: TableType,
        span: Span,
    ) -> Evaluated<Header<'t>> {
        let (path, text) = (file.source.path(), file.source.text());
        // UTF-16 without a byte order mark passes for UTF-8, and so can the start of a workbook.
        if text.contains('\0') {
            let refusal = error(Code::Import, span, format!("cannot import `{path}`: {NOT_UTF8}"));
            return Err(refusal.help("it has a NUL character, as UTF-16 and workbooks do").into());
        }
        let separators = header::separators(path, text);
        if let Some(header) = header::find(text, &separators, |name| columns::likeness(fields, ty, name)) {
            return Ok(header);
        }
        let mut rows = Rows::new(text, separators[0]).take(SEARCHED_ROWS).peekable();
        let start = span_in(file.id, rows.peek().map_or(0..0, Row::range));
        let message = format!("`{path}` has no header: no row names the fields of {}", self.show(ty.row));
        let mut refusal = error(Code::Table, start, message).also(span, "imported here");
        if let Some(row) = rows.find(|row| row.fault == Some(QuoteFault::Unclosed)) {
            refusal =
                refusal.help(format!("a quote in row {} is not closed, and may have taken the header in", row.number));
        }
        let names = abridged(fields.names(ty.row).join(",")).to_string();
        Err(refusal
            .help(format!("begin with a row such as `{names}`, with `,`, `;` or a tab between its cells"))
            .into())
    }

    /// Reports every mistake that it finds. The value is complete only if there is none.
    fn read_rows(&mut self, sheet: &mut Sheet<'_, 'a>, columns: &Columns, blank: &Constant) -> Constant {
        let (mut keys, mut values, mut rows_by_key) = (Vec::new(), Vec::new(), HashMap::new());
        let mut doubts = doubts::Doubts::new(columns);
        for row in sheet.rows() {
            if let Err(refusal) = sheet.check_quotes(&row).and_then(|()| sheet.check_width(&row)) {
                self.settle::<()>(Err(refusal));
                // After a quote that is not closed, there is no telling where the rows begin.
                if row.fault == Some(QuoteFault::Unclosed) {
                    break;
                }
            } else if doubts.admits(sheet, &row, self.report) {
                if let Some((column, ty)) = columns.key {
                    let key = self.key_of(sheet, &row, column, ty, &mut rows_by_key);
                    keys.extend(self.settle(key));
                }
                values.push(self.row_value(sheet, &row, columns, blank));
            }
            if self.report.is_full() {
                break;
            }
        }
        doubts.finish(self.report);
        match columns.key {
            Some(_) => Constant::Map(keys.into_iter().zip(values).collect()),
            None => Constant::Array(values.into()),
        }
    }

    /// `earlier` has the row and the span of each key so far.
    fn key_of(
        &mut self,
        sheet: &mut Sheet<'_, 'a>,
        row: &Row<'_>,
        column: usize,
        ty: Ty,
        earlier: &mut HashMap<String, (usize, Span)>,
    ) -> Evaluated {
        let Some(cell) = row.get(column) else {
            let message = format!("{}: expected a key, but the cell is empty", sheet.describe(row.number, column));
            return Err(error(Code::Table, sheet.span(row.range()), message).into());
        };
        let place = Place { row: row.number, column, cell };
        let key = self.cell_value(sheet, place, ty)?;
        if key == Constant::None {
            return Err(sheet.error(place, "expected a key, found `none`").into());
        }
        match earlier.try_insert(identity(&key), (row.number, sheet.span(cell.range.clone()))) {
            Ok(_) => Ok(key),
            Err(occupied) => {
                let &(first, span) = occupied.entry.get();
                let problem = format!("expected a new key, but row {first} has `{}` too", abridged(&cell.text));
                Err(sheet.error(place, problem).also(span, "first used here").into())
            }
        }
    }

    fn row_value(&mut self, sheet: &mut Sheet<'_, 'a>, row: &Row<'_>, columns: &Columns, blank: &Constant) -> Constant {
        let mut value = blank.clone();
        for (column, target) in &columns.fields {
            let Some(cell) = row.get(*column) else { continue };
            let field = self.cell_value(sheet, Place { row: row.number, column: *column, cell }, target.ty);
            if let Some(field) = self.settle(field) {
                target.store(&mut value, field);
            }
        }
        value
    }
}

impl<'t> Sheet<'t, '_> {
    /// The rows below the header. Each call reads the text again, which takes less than keeping them would.
    fn rows(&self) -> impl Iterator<Item = Row<'t>> + use<'t> {
        let header = self.header.row.number;
        Rows::new(self.text, self.header.separator).skip_while(move |row| row.number <= header)
    }

    fn span(&self, range: Range<usize>) -> Span {
        span_in(self.file, range)
    }

    /// A cell, as messages name it. A column goes by its name in the header, or else by its number.
    fn describe(&self, row: usize, column: usize) -> String {
        match self.header.row.get(column).filter(|_| row != self.header.row.number) {
            Some(name) => format!("row {row}, column `{}`", abridged(&name.text)),
            None => format!("row {row}, column {}", column + 1),
        }
    }

    fn error(&self, place: Place<'_>, problem: impl std::fmt::Display) -> Diagnostic {
        let message = format!("{}: {problem}", self.describe(place.row, place.column));
        error(Code::Table, self.span(place.cell.range.clone()), message)
    }

    fn warning(&self, place: Place<'_>, doubt: impl std::fmt::Display) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..self.error(place, doubt) }
    }

    fn check_quotes(&self, row: &Row<'_>) -> Evaluated<()> {
        let (Some(fault), Some(cell)) = (row.fault, row.cells.last()) else { return Ok(()) };
        let (problem, help) = match fault {
            QuoteFault::Unclosed => (
                "this cell begins with a quote, so it was expected to end with one",
                "close the quote; for a quote in the text itself, double it and put the whole cell in quotes",
            ),
            QuoteFault::AfterSpace => (
                "expected the opening quote right after the separator, found a space",
                "remove the space, or the quotes do not hold the cell together",
            ),
        };
        Err(self.error(Place { row: row.number, column: row.cells.len() - 1, cell }, problem).help(help).into())
    }

    /// A cell too many most likely means that one was split, and that those after it are in the wrong columns. A line with no
    /// separator may be a note, or a row that was saved with another separator, as well as a row of defaults.
    fn check_width(&self, row: &Row<'_>) -> Evaluated<()> {
        let (width, separator) = (self.header.row.cells.len(), char::from(self.header.separator));
        if let [cell] = &row.cells[..]
            && self.header.row.filled().count() > 1
        {
            let separator = separator.escape_default();
            let problem = format!("expected cells with `{separator}` between them, found a line that has none");
            let help = format!(
                "if it is a note, remove it or move it above the header; if it is data, end it with `{separator}`"
            );
            return Err(self.error(Place { row: row.number, column: 0, cell }, problem).help(help).into());
        }
        let Some((column, cell)) = row.filled().find(|&(column, _)| column >= width) else { return Ok(()) };
        let problem = format!("expected the row to end with the header, after {}", counted(width, "cell"));
        let help =
            format!("put a cell that has a `{}` in it in quotes, or name this column", separator.escape_default());
        Err(self.error(Place { row: row.number, column, cell }, problem).help(help).into())
    }
}

fn span_in(file: FileId, range: Range<usize>) -> Span {
    Span { file, start: range.start as u32, end: range.end as u32 }
}
