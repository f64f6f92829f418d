//! One input of the REPL, compiled with the program that it joins.
//!
//! Its statements and initializers become functions that no script can name, and an [`Agenda`] says in which order to
//! call them. Its globals differ from a file's in two ways. They outlive their initializers, as [`Remembered`] ones.
//! And a name can be declared again, as in `let hp = float(hp)`, so one program may need several versions of a global.

use bpvm_bytecode::{Constant, FileId, Name, PropertyFlags, Symbol, Type};
use bpvm_grammar::ast::{self, Entry};

/// An input, and the globals that earlier ones left.
#[derive(Clone, Copy)]
pub struct Prompt<'a> {
    /// The input. Its declarations, but for the globals, are listed with those of the program.
    pub file: FileId,
    pub globals: &'a [Remembered],
}

/// A global whose initializer has run and is forgotten.
#[derive(Clone, Debug, PartialEq)]
pub struct Remembered {
    pub name: Name,
    pub ty: Type,
    pub mutable: bool,
    pub flags: PropertyFlags,
    /// The names in its `@was`.
    pub was: Vec<Name>,
}

/// What is left to do once the program is installed.
#[derive(Debug, Default, PartialEq)]
pub struct Agenda {
    /// The remembered globals that the input declares again.
    pub replaced: Vec<Version>,
    pub steps: Vec<Step>,
    /// The function that gives the last expression's value, and the type of that, unless there is none.
    pub value: Option<(Symbol, Option<Type>)>,
}

/// One declaration of a global.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub global: Remembered,
    /// The program's global that holds it. That is the one of its own name, if its type is that of the last version.
    pub storage: Symbol,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Call(Symbol),
    /// Gives a global the result of a function.
    Compute(Version, Symbol),
    Set(Version, Constant),
}

/// The statements of an input that follow each other with no declaration between. Each run becomes a function.
pub(crate) fn statement_runs<'a>(input: ast::Input<'a>) -> impl Iterator<Item = &'a [Entry<'a>]> {
    let runs = input.entries.split(|entry| matches!(entry, Entry::Item(_)));
    runs.filter(|run| !run.is_empty())
}

/// The symbol of one of an input's functions, which count from 1.
pub(crate) fn input_symbol(number: usize) -> Symbol {
    if number == 1 { Symbol::repl("<input>") } else { Symbol::repl(format!("<input, part {number}>")) }
}

/// The `let` or `var` that an item is, if it is one.
pub fn as_global<'a>(item: &ast::Item<'a>) -> Option<&'a ast::Variable<'a>> {
    match item.kind {
        ast::ItemKind::Variable(variable) if variable.binding != ast::Binding::Const => Some(variable),
        _ => None,
    }
}

impl Step {
    /// The global that it declares.
    pub fn version(&self) -> Option<&Version> {
        match self {
            Self::Call(_) => None,
            Self::Compute(version, _) | Self::Set(version, _) => Some(version),
        }
    }
}
