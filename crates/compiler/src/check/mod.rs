//! The checker. It first gives every declaration a skeleton, so that their order never matters, and then fills in
//! parents, members, values and bodies. Inferred types and constant values depend on each other in any order, so they
//! are worked out on demand (see `variables`).
//!
//! Checking never stops at a mistake: the expression gets [`Ty::ERROR`], which fits everywhere.

mod access;
mod arguments;
mod attributes;
mod calls;
mod classes;
mod components;
mod connections;
mod constants;
mod convert;
mod declare;
mod evaluate;
mod expressions;
mod hierarchy;
mod indexing;
mod layout;
mod library;
mod literals;
mod modifiers;
mod names;
mod natives;
mod old_names;
mod operators;
mod patterns;
mod placements;
mod places;
mod prompt;
mod scope;
mod settings;
mod statements;
mod tasks;
mod variables;
mod written;

pub use attributes::attribute_names;
use bpvm_bytecode::{FileId, HostApi, Span};
use bpvm_grammar::{Bump, ast};
use hashbrown::HashMap;
pub use prompt::check_prompt;

use crate::index::Index;
use crate::model::{ClassId, Definition, FunctionId, Model, StructId, VariableId};
use crate::report::locate;
use crate::tree::{Expr, ExprKind, Literal};
use crate::types::Ty;
use crate::{Code, Declaration, Diagnostic, Report};

/// Checks declarations as one program. Globals are initialized in the order given, and imports are ignored.
pub fn check<'a>(
    arena: &'a Bump,
    declarations: &[Declaration<'a>],
    api: &'a HostApi,
    report: &mut Report,
) -> Model<'a> {
    run(arena, declarations, api, report, None, None).model
}

/// As [`check`], and also records what an editor needs.
pub fn check_with_index<'a>(
    arena: &'a Bump,
    declarations: &[Declaration<'a>],
    api: &'a HostApi,
    report: &mut Report,
) -> (Model<'a>, Index<'a>) {
    let mut checker = run(arena, declarations, api, report, Some(indexing::Indexer::default()), None);
    let index = checker.finish_index();
    (checker.model, index)
}

fn run<'a, 'r>(
    arena: &'a Bump,
    declarations: &[Declaration<'a>],
    api: &'a HostApi,
    report: &'r mut Report,
    indexer: Option<indexing::Indexer<'a>>,
    prompt: Option<crate::prompt::Prompt<'a>>,
) -> Checker<'a, 'r> {
    let mut checker = Checker {
        arena,
        report,
        indexer,
        entered: prompt::Entered::default(),
        model: Model::default(),
        scope: scope::Scope::default(),
        pending: Pending::default(),
        demands: variables::Demands::default(),
        meter: constants::Meter::default(),
        library: library::Library::new(),
        actor_root: None,
        composer: placements::Composer::default(),
    };
    checker.declare_natives(api);
    let mut named = checker.declare_names(declarations);
    named.extend(prompt.into_iter().flat_map(|prompt| checker.declare_prompt(prompt)));
    checker.resolve_parents();
    checker.declare_contents(&named);
    checker.declare_class_members();
    checker.compose_classes();
    checker.check_structs();
    checker.check_variables();
    checker.check_classes();
    checker.check_settings();
    checker.check_attributes();
    checker.check_bodies();
    checker.check_map_keys();
    checker
}

struct Checker<'a, 'r> {
    arena: &'a Bump,
    report: &'r mut Report,
    indexer: Option<indexing::Indexer<'a>>,
    entered: prompt::Entered<'a>,
    model: Model<'a>,
    /// Where the code that is being checked stands.
    scope: scope::Scope<'a>,
    pending: Pending<'a>,
    demands: variables::Demands<'a>,
    meter: constants::Meter,
    library: library::Library,
    /// The class whose instances live in the world, if the host has one.
    actor_root: Option<ClassId>,
    composer: placements::Composer<'a>,
}

/// What one pass leaves for a later one.
#[derive(Default)]
struct Pending<'a> {
    classes: HashMap<ClassId, (FileId, &'a ast::Class<'a>)>,
    bodies: Vec<(FunctionId, FileId, &'a ast::Function<'a>)>,
    meta: Vec<(Definition, FileId, ast::Name<'a>, &'a ast::Expr<'a>)>,
    old_names: Vec<old_names::OldName<'a>>,
    accessors: Vec<(VariableId, attributes::Accessor, Span)>,
    map_keys: Vec<(Ty, Span)>,
    layouts: HashMap<StructId, Option<layout::Layout>>,
    /// How many constants of each name the bodies have declared.
    local_constants: HashMap<String, usize>,
}

type Typed<'a> = &'a Expr<'a>;

impl<'a> Checker<'a, '_> {
    /// A stretch of the file that is being checked.
    fn span(&self, span: bpvm_grammar::Span) -> Span {
        locate(self.scope.file, span)
    }

    fn node(&self, kind: ExprKind<'a>, ty: Ty, span: Span) -> Typed<'a> {
        self.arena.alloc(Expr { kind, ty, span })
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

    fn show(&self, ty: Ty) -> String {
        self.model.types.show(ty)
    }

    fn name_of(&self, definition: Definition) -> &str {
        &self.model.head(definition).name
    }
}

fn error(code: Code, span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(code, message).at(span)
}

/// `1 argument`, `2 arguments`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `A -> B -> A`, from `A` and `B`.
fn spell_cycle(names: &[&str]) -> String {
    format!("{} -> {}", names.join(" -> "), names[0])
}
