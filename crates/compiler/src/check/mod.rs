//! Checks one body, or one expression of a declaration, and gives its typed [tree](crate::tree). It only reads the
//! model, so bodies can be checked in any order, and each apart from the rest.
//!
//! Checking never stops at a mistake: the expression gets [`Ty::ERROR`], which fits everywhere.

mod access;
mod arguments;
mod bounds;
mod calls;
mod closures;
mod components;
mod constant_functions;
mod constants;
mod construction;
mod convert;
mod defers;
mod evaluate;
mod expressions;
mod extensions;
mod indexing;
mod inference;
mod initializers;
mod layout;
mod library;
mod literals;
mod loops;
mod matches;
mod modules;
mod names;
mod operators;
mod optionals;
mod patterns;
mod places;
mod prelude_calls;
mod prompt;
mod pure_calls;
mod races;
mod scope;
mod statements;
mod statics;
mod tables;
mod tasks;
mod variables;
mod written;

pub(crate) use bounds::is_within_bounds;
use bpvm_bytecode::{Constant, Name, Span, Symbol};
pub(crate) use constant_functions::Site;
pub(crate) use constants::{Charges, Meter};
pub(crate) use extensions::Extensions;
use hashbrown::HashMap;
pub(crate) use layout::refuse_size;
pub use library::wrapper;
pub(crate) use scope::{InSight, Scope};
pub(crate) use variables::{Demands, Written, set_value};
pub(crate) use written::built_in_type;

use crate::diagnostic::error;
use crate::index::Index;
use crate::model::{Definition, Model};
use crate::report::locate;
use crate::tree::{Arena, ExprKind, Literal, Typed};
use crate::types::Ty;
use crate::{Diagnostic, Report};

pub(crate) struct BodyChecker<'a, 'm> {
    arena: &'a Arena,
    model: &'m Model,
    report: &'m mut Report,
    findings: &'m mut Findings,
    /// Where the code that is being checked stands.
    pub scope: Scope<'a>,
    /// While the model's variables are being worked out, they are found here and not there.
    demands: Option<&'m mut Demands<'a>>,
    evaluation: evaluate::Evaluation<'a>,
}

/// What checking gives beside trees and diagnostics.
#[derive(Default)]
pub(crate) struct Findings {
    pub meter: Meter,
    /// The key type of each map type that was met. A struct may not be complete yet, so they are checked last.
    pub map_keys: Vec<(Ty, Span)>,
    /// The type arguments that were met. A class may not have its ancestors yet, so they are checked last too.
    bounded: Vec<bounds::Bounded>,
    /// By span: the initializers and loop sources that are constant, where a reload may have a use for them.
    pub initializers: HashMap<Span, Constant>,
    /// How many constants of each name each body has declared.
    constants: HashMap<(Symbol, Name), u32>,
    /// Whether the body imports a table.
    pub imports_tables: bool,
    /// What a debugger needs, if one has asked.
    pub in_sight: Option<InSight>,
    /// What an editor needs, if one has asked.
    pub index: Option<Index>,
}

impl Findings {
    /// For an editor. Checking adds to this index.
    pub fn with_index(index: Index) -> Self {
        Self { index: Some(index), ..Self::default() }
    }

    /// Forgets what belongs to the last body.
    pub fn begin_body(&mut self) {
        (self.initializers, self.constants, self.imports_tables) = Default::default();
    }
}

impl<'a, 'm> BodyChecker<'a, 'm> {
    pub fn new(
        arena: &'a Arena,
        model: &'m Model,
        report: &'m mut Report,
        findings: &'m mut Findings,
        scope: Scope<'a>,
    ) -> Self {
        Self { arena, model, report, findings, scope, demands: None, evaluation: Default::default() }
    }

    /// A stretch of the file that is being checked.
    fn span(&self, span: bpvm_grammar::Span) -> Span {
        locate(self.scope.file, span)
    }

    fn node(&self, kind: ExprKind<'a>, ty: Ty, span: Span) -> Typed<'a> {
        self.scope.is_generic.update(|is_generic| is_generic || self.has_parameters(ty));
        self.arena.node(kind, ty, span)
    }

    fn literal(&self, literal: Literal<'a>, ty: Ty, span: Span) -> Typed<'a> {
        self.node(ExprKind::Literal(literal), ty, span)
    }

    fn slice<T: Copy>(&self, items: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(items)
    }

    /// Stands for an expression whose mistake has been reported.
    fn invalid(&self, span: Span) -> Typed<'a> {
        self.node(ExprKind::Error, Ty::ERROR, span)
    }

    /// Reports a mistake, and gives an expression to go on with.
    fn refuse(&mut self, diagnostic: Diagnostic) -> Typed<'a> {
        let span = diagnostic.span().unwrap_or_default();
        self.report.add(diagnostic);
        self.invalid(span)
    }

    fn has_parameters(&self, ty: Ty) -> bool {
        self.model.types.has_parameters(ty)
    }

    fn show(&self, ty: Ty) -> String {
        self.model.types.show(ty)
    }

    fn name_of(&self, definition: Definition) -> &'m str {
        &self.model.head(definition).name
    }
}
