//! One input of the REPL, compiled with the program that it joins.
//!
//! Its statements and initializers become functions that no script can name, and an [`Agenda`] says in which order to
//! call them. Its globals differ from a file's in two ways. They outlive their initializers, as [`Remembered`] ones.
//! And a name can be declared again, as in `let hp = float(hp)`, so one program may need several versions of a global.

use bpvm_bytecode::{Constant, FileId, Name, PropertyFlags, Symbol, Type};
use bpvm_grammar::ast::{self, Entry};

use crate::ParsedFile;

/// An input, and the globals that earlier ones left.
#[derive(Clone, Copy)]
pub struct Prompt<'a> {
    /// The input. Its declarations, but for the globals, are listed with those of the program.
    pub file: FileId,
    pub globals: &'a [Remembered],
    /// No other input of the session has it.
    pub number: u32,
    pub earlier: &'a [Earlier],
}

/// An input that has run, and made closures. Those go on in its functions, so these stay in the program for as long as they compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Earlier {
    pub file: FileId,
    pub number: u32,
}

/// A global whose initializer has run and is forgotten.
#[derive(Clone, Debug, PartialEq)]
pub struct Remembered {
    pub name: Name,
    pub ty: Type,
    pub mutable: bool,
    pub is_private: bool,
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
    /// Whether later inputs have to list this one as [`Earlier`].
    pub makes_closures: bool,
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
    /// Runs the initializer of a `static var` or a `@derived` global, if it needs a value. It comes after one of the input's own
    /// globals and may read that, so it has to wait its turn.
    Initialize(Symbol),
}

/// The statements of an input that follow each other with no declaration between, with the position of the first among its
/// entries. Each run becomes a function.
pub(crate) fn statement_runs<'a>(input: ast::Input<'a>) -> impl Iterator<Item = (usize, &'a [Entry<'a>])> {
    let runs = input.entries.split(|entry| matches!(entry, Entry::Item(_)));
    let numbered = runs.scan(0, |next, run| Some((std::mem::replace(next, *next + run.len() + 1), run)));
    numbered.filter(|(_, run)| !run.is_empty())
}

/// The symbol of one of an input's functions. `count` says which it is, from 1, and `entry` where its code begins.
///
/// A function that may make closures has to be told from those of other inputs, and to be found again when only some are compiled.
pub(crate) fn input_symbol(input: &ParsedFile, number: u32, count: usize, entry: usize) -> Symbol {
    // The block of a `defer` is a closure too. So is an arm of a `race`, but in an input that can only be inside another.
    let text = input.source().text();
    let (label, part) = if text.contains('|') || text.contains("defer") {
        (format!("input {number}"), entry + 1)
    } else {
        ("input".into(), count)
    };
    Symbol::repl(if part == 1 { format!("<{label}>") } else { format!("<{label}, part {part}>") })
}

/// The `let` or `var` that an item is, if it is one. A `@derived` one needs its initializer again, so it is a declaration like
/// any other. So is one in a module, whose block is like a file.
pub fn as_global<'a>(item: &ast::Item<'a>) -> Option<&'a ast::Variable<'a>> {
    let is_derived = item.header.attributes.iter().any(|attribute| attribute.name.text == "derived");
    match item.kind {
        ast::ItemKind::Variable(variable) if variable.binding != ast::Binding::Const && !is_derived => {
            item.module.is_none().then_some(variable)
        }
        _ => None,
    }
}

impl Step {
    /// The global that it declares.
    pub fn version(&self) -> Option<&Version> {
        match self {
            Self::Call(_) | Self::Initialize(_) => None,
            Self::Compute(version, _) | Self::Set(version, _) => Some(version),
        }
    }
}
