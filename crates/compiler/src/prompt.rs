//! One input of the REPL, compiled with the program that it joins.
//!
//! Its statements and initializers become functions that no script can name, and an [`Agenda`] says in which order to
//! call them. Its globals differ from a file's in two ways. They outlive their initializers, as [`Remembered`] ones.
//! And a name can be declared again, as in `let hp = float(hp)`, so one program may need several versions of a global.

pub use bpvm_bytecode::is_scaffolding;
use bpvm_bytecode::{Constant, Name, Program, PropertyFlags, Span, Type};
use bpvm_grammar::ast;
use hashbrown::HashSet;

pub use crate::check::check_prompt;
use crate::model::Model;

/// An input, and the globals that earlier ones left.
#[derive(Clone, Copy)]
pub struct Prompt<'a> {
    /// The whole of the input's text.
    pub span: Span,
    /// Its declarations, but for the globals, are given with those of the program.
    pub input: ast::Input<'a>,
    pub globals: &'a [Remembered],
    /// Whether to record what an editor needs.
    pub wants_index: bool,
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
#[derive(Debug, Default)]
pub struct Agenda {
    /// The remembered globals that the input declares again.
    pub replaced: Vec<Version>,
    pub steps: Vec<Step>,
    /// The function that gives the last expression's value, and the type of that, unless there is none.
    pub value: Option<(Name, Option<Type>)>,
}

/// One declaration of a global.
#[derive(Clone, Debug)]
pub struct Version {
    pub global: Remembered,
    /// The program's global that holds it. That is the one of its own name, if its type is that of the last version.
    pub storage: Name,
}

#[derive(Debug)]
pub enum Step {
    Call(Name),
    /// Gives a global the result of a function.
    Compute(Version, Name),
    Set(Version, Constant),
}

/// The program of a model that [`check_prompt`] made without errors.
pub fn generate(model: &Model<'_>) -> Program {
    let mut program = crate::generate(model);
    let mut seen = HashSet::new();
    program.globals.reverse();
    program.globals.retain(|global| seen.insert(global.name.clone()));
    program.globals.reverse();
    program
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
