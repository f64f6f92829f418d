//! A parsed source that owns its text and its tree, so that it can be kept from one compilation to the next.

use std::sync::Arc;

use bpvm_bytecode::SourceFile;
use bpvm_grammar::ast::{self, Entry, Input, ItemKind, MemberKind};
use bpvm_grammar::{Bump, Parsed, Span, parse_file, parse_input};
use self_cell::{MutBorrow, self_cell};

use crate::prelude::Selection;

/// A file, or an input of the REPL.
pub struct ParsedFile(Cell);

struct Owner {
    source: Arc<SourceFile>,
    arena: MutBorrow<Bump>,
}

struct Syntax<'a> {
    parsed: Parsed<'a, Input<'a>>,
    /// The functions and methods that have a body, in source order, each with the span of that.
    functions: Vec<(&'a ast::Function<'a>, Span)>,
    /// How many declarations and members it has.
    declarations: usize,
    prelude: Selection,
}

self_cell!(
    struct Cell {
        owner: Owner,
        #[covariant]
        dependent: Syntax,
    }
);

/// How far an edit to some bodies has moved the text between them.
pub(crate) struct Shift {
    /// Where each body ended, and where it ends now.
    ends: Vec<(u32, u32)>,
}

impl ParsedFile {
    pub fn of_file(source: Arc<SourceFile>) -> Self {
        Self::new(source, |arena, text| {
            parse_file(arena, text).map(|items| Input {
                entries: arena.alloc_slice_fill_iter(items.iter().map(|&item| Entry::Item(item))),
                value: None,
            })
        })
    }

    pub fn of_input(source: Arc<SourceFile>) -> Self {
        Self::new(source, |arena, text| parse_input(arena, text).map(|input| with_last_match_as_value(arena, input)))
    }

    /// A table has no syntax. It is among a program's files so that messages can point into it.
    pub(crate) fn of_table(source: Arc<SourceFile>) -> Self {
        // Its cells may name what the prelude declares.
        Self::new(source, |_, _| Parsed::default())
    }

    pub fn source(&self) -> &Arc<SourceFile> {
        &self.0.borrow_owner().source
    }

    pub fn parsed(&self) -> &Parsed<'_, Input<'_>> {
        &self.0.borrow_dependent().parsed
    }

    /// Its top-level declarations and imports, each with its position among the entries.
    pub fn items(&self) -> impl DoubleEndedIterator<Item = (usize, &ast::Item<'_>)> {
        self.parsed().tree.entries.iter().enumerate().filter_map(|(position, entry)| match *entry {
            Entry::Item(item) => Some((position, item)),
            Entry::Stmt(_) => None,
        })
    }

    /// The text of a stretch, without the bodies in it.
    pub fn text_outside_bodies(&self, span: Span) -> impl Iterator<Item = &str> {
        let inside = &self.functions()[self.functions().partition_point(|(_, body)| body.start < span.start)..];
        let bodies = inside.iter().map(|&(_, body)| body).take_while(move |body| body.end <= span.end);
        let starts = std::iter::once(span.start).chain(bodies.clone().map(|body| body.end));
        let ends = bodies.map(|body| body.start).chain([span.end]);
        starts.zip(ends).map(|(start, end)| self.source().text().get(start as usize..end as usize).unwrap_or_default())
    }

    /// The files of the prelude that it names.
    pub(crate) fn prelude(&self) -> Selection {
        self.0.borrow_dependent().prelude
    }

    pub(crate) fn has_errors(&self) -> bool {
        !self.parsed().errors.is_empty()
    }

    /// The function at a position among those that have a body, and the span of that body.
    pub(crate) fn function(&self, position: usize) -> (&ast::Function<'_>, Span) {
        self.functions()[position]
    }

    /// The position of the function whose name starts at an offset.
    pub(crate) fn position_of(&self, name: u32) -> usize {
        self.functions().partition_point(|(_, body)| body.end <= name)
    }

    /// Whether any syntax errors are all inside bodies, where they spoil no declaration.
    pub(crate) fn has_sound_declarations(&self) -> bool {
        let (parsed, functions) = (self.parsed(), self.functions());
        let is_in_a_body = |span: Span| {
            let first = functions.partition_point(|(_, body)| body.end < span.end);
            functions.get(first).is_some_and(|(_, body)| body.start <= span.start)
        };
        !parsed.abandoned
            && parsed.errors.iter().all(|error| is_in_a_body(error.span))
            && parsed.damaged.iter().all(|&span| is_in_a_body(span))
    }

    /// If `new` differs from this file only inside bodies, how that has moved its declarations.
    pub(crate) fn shift_to(&self, new: &Self) -> Option<Shift> {
        let is_same = new.has_sound_declarations()
            && self.0.borrow_dependent().declarations == new.0.borrow_dependent().declarations
            && self.functions().len() == new.functions().len()
            && self.text_outside_bodies(self.whole()).eq(new.text_outside_bodies(new.whole()));
        let ends = self.functions().iter().zip(new.functions()).map(|((_, old), (_, new))| (old.end, new.end));
        is_same.then(|| Shift { ends: ends.collect() })
    }

    fn new(source: Arc<SourceFile>, parse: impl for<'a> FnOnce(&'a Bump, &'a str) -> Parsed<'a, Input<'a>>) -> Self {
        Self(Cell::new(Owner { source, arena: MutBorrow::new(Bump::new()) }, |owner| {
            let parsed = parse(owner.arena.borrow_mut(), owner.source.text());
            let prelude = Selection::named_in(owner.source.text());
            let mut syntax = Syntax { parsed, functions: Vec::new(), declarations: 0, prelude };
            for entry in syntax.parsed.tree.entries {
                if let Entry::Item(item) = entry {
                    syntax.add(item);
                }
            }
            syntax
        }))
    }

    fn functions(&self) -> &[(&ast::Function<'_>, Span)] {
        &self.0.borrow_dependent().functions
    }

    fn whole(&self) -> Span {
        Span::new(0, self.source().text().len() as u32)
    }
}

/// A `match` that begins a statement has no value. But one at the end of an input, with no block for an arm, is there to be shown.
fn with_last_match_as_value<'a>(arena: &'a Bump, input: Input<'a>) -> Input<'a> {
    if let (Some((Entry::Stmt(last), entries)), None) = (input.entries.split_last(), input.value)
        && let ast::StmtKind::Match(written) = last.kind
        && written.arms.iter().all(|arm| matches!(arm.body, ast::Body::Expr(_)))
    {
        return Input {
            entries,
            value: Some(arena.alloc(ast::Expr { kind: ast::ExprKind::Match(written), span: last.span })),
        };
    }
    input
}

impl<'a> Syntax<'a> {
    fn add(&mut self, item: &ast::Item<'a>) {
        self.declarations += 1;
        let members = match item.kind {
            ItemKind::Class(class) => class.members,
            ItemKind::Struct(structure) => structure.members,
            ItemKind::Enum(enumeration) => enumeration.members,
            ItemKind::Interface(_, members) => members,
            ItemKind::Function(function) => return self.add_function(function),
            ItemKind::Import(..) | ItemKind::Module(_) | ItemKind::Variable(_) | ItemKind::Extension(_) => return,
        };
        self.declarations += members.len();
        for member in members {
            if let MemberKind::Function(function) = member.kind {
                self.add_function(function);
            }
        }
    }

    fn add_function(&mut self, function: &'a ast::Function<'a>) {
        self.functions.extend(function.body.map(|body| (function, body.span)));
    }
}

impl Shift {
    /// Where an offset that is in no body is now.
    pub fn apply(&self, offset: u32) -> u32 {
        match self.ends[..self.ends.partition_point(|&(old, _)| old <= offset)].last() {
            Some(&(old, new)) => offset - old + new,
            None => offset,
        }
    }
}
