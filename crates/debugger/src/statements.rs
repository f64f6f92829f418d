//! The statements of a program that can be stopped at, and how to find one: by its line, or as what became of an earlier one.

use std::collections::BTreeMap;

use bpvm_bytecode::{FileId, Name, SourceFile, Sources, Span};
use bpvm_object::{FunctionId, Schema};
use hashbrown::HashMap;
use similar::{DiffOp, TextDiff};

use crate::sources::position_of;

pub(crate) struct Statements<'s> {
    sources: &'s Sources,
    /// By where each starts, with the end left at zero.
    by_start: BTreeMap<Span, Statement>,
    /// Where each function starts, by its name and by the names in its `@was`.
    functions: HashMap<Name, Span>,
    names: HashMap<Span, Name>,
}

pub(crate) struct Statement {
    pub span: Span,
    /// Where its function starts, or for one in a closure the function round that. An initializer counts as a function.
    function: Span,
    /// The instances of a generic function share their statements, and a loop has two stop points.
    pub stops: Vec<(FunctionId, u32)>,
}

/// A statement as text, which outlasts its program.
#[derive(Clone)]
pub(crate) struct Remembered {
    function: Name,
    /// All the statements of that function, and its position among those.
    texts: Vec<String>,
    position: usize,
}

impl<'s> Statements<'s> {
    pub fn new(schema: &'s Schema) -> Self {
        let (by_start, functions, names) = Default::default();
        let mut all = Self { sources: &schema.program().sources, by_start, functions, names };
        for (id, function) in schema.functions().filter(|(_, function)| !function.is_prelude()) {
            let Some(code) = &function.code else { continue };
            // The code that the compiler writes for declarations has no start of its own.
            let start = Some(function.origin).filter(|&origin| origin != Span::default());
            for (stop, position) in code.debug.stops.iter().zip(0..) {
                let span = function.span(stop.span);
                let new = || Statement { span, function: start.unwrap_or(span), stops: Vec::new() };
                all.by_start.entry(Span { end: 0, ..span }).or_insert_with(new).stops.push((id, position));
            }
            if function.closure.is_none() && start.is_some() {
                let name = function.qualified_name();
                let owner = name.rsplit_once('.').map_or(String::new(), |(owner, _)| format!("{owner}."));
                for old in &function.annotations.was {
                    all.functions.entry(format!("{owner}{old}").into()).or_insert(function.origin);
                }
                all.functions.insert(name.as_str().into(), function.origin);
                all.names.insert(function.origin, name.into());
            }
        }
        all
    }

    /// The first statement of a line, from a column on. For a line where none starts, it is the one that goes on there, or else
    /// the next of the same function.
    pub fn on_line(&self, file: FileId, line: u32, column: u32) -> Option<&Statement> {
        let text = &self.sources[file];
        let (mut around, mut on_line, mut next) = (None, Vec::new(), None);
        for statement in self.from(Span { file, start: 0, end: 0 }) {
            let first_line = text.line_of(statement.span.start);
            if first_line > line {
                next = Some(statement);
                break;
            } else if first_line == line {
                on_line.push(statement);
            } else if text.line_of(statement.span.end) >= line {
                around = Some(statement);
            }
        }
        let from_column = on_line.iter().find(|statement| position_of(text, statement.span.start).1 >= column);
        let next = next.filter(|next| text.line_of(next.function.start) <= line);
        // A statement that has a closure in it reaches round that one's statements.
        let around = around.filter(|around| next.is_none_or(|next| next.span.start >= around.span.end));
        from_column.or(on_line.last()).copied().or(around).or(next)
    }

    pub fn remember(&self, statement: &Statement) -> Option<Remembered> {
        let position = self.in_function(statement.function).position(|other| other.span == statement.span)?;
        Some(Remembered {
            function: self.names.get(&statement.function)?.clone(),
            texts: self.texts_of(statement.function),
            position,
        })
    }

    /// What a statement of an earlier program has become. It pairs them by the rule that waiting calls follow.
    pub fn counterpart(&self, old: &Remembered) -> Option<&Statement> {
        let &function = self.functions.get(&old.function)?;
        let position = bpvm_reinstancer::pair_statements(&old.texts, &self.texts_of(function))[old.position]?;
        self.in_function(function).nth(position)
    }

    pub fn is_in_function_of(&self, statement: &Statement, old: &Remembered) -> bool {
        self.functions.get(&old.function) == Some(&statement.function)
    }

    /// Those from a place to the end of its file.
    fn from(&self, place: Span) -> impl Iterator<Item = &Statement> {
        let later = self.by_start.range(Span { end: 0, ..place }..).map(|(_, statement)| statement);
        later.take_while(move |statement| statement.span.file == place.file)
    }

    fn in_function(&self, function: Span) -> impl Iterator<Item = &Statement> {
        self.from(function).take_while(move |statement| statement.function == function)
    }

    fn texts_of(&self, function: Span) -> Vec<String> {
        let text =
            |statement: &Statement| Vec::from_iter(self.sources.text(statement.span).split_whitespace()).join(" ");
        self.in_function(function).map(text).collect()
    }
}

/// The line that stands where one of an old text stood, and whether the two are the same.
pub(crate) fn follow_line(old: &SourceFile, line: u32, new: &SourceFile) -> (u32, bool) {
    let [old_lines, new_lines] = [old, new].map(|file| Vec::from_iter(file.text().lines().map(str::trim)));
    let index = line.saturating_sub(1) as usize;
    let diff = TextDiff::from_slices(&old_lines, &new_lines);
    let Some(change) = diff.ops().iter().find(|change| change.old_range().contains(&index)) else {
        return (line, false);
    };
    let into = (index - change.old_range().start).min(change.new_range().len().saturating_sub(1));
    ((change.new_range().start + into + 1) as u32, matches!(change, DiffOp::Equal { .. }))
}
