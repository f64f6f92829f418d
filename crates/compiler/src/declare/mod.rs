//! Builds the [`Model`] of a program's declarations, and looks at no function's body.
//!
//! It first gives every declaration a skeleton, so that their order never matters, and then fills in parents, members,
//! values and settings. For the types and expressions in a declaration it calls on a [`BodyChecker`].

mod abstracts;
mod attributes;
mod classes;
mod connections;
mod extensions;
mod generics;
mod hierarchy;
mod members;
mod modifiers;
mod modules;
mod natives;
mod old_names;
mod operators;
mod placements;
mod prelude;
mod prompt;
mod settings;
mod skeletons;
mod values;

pub use attributes::attribute_names;
use bpvm_bytecode::{FileId, HostApi, Name, Span};
use bpvm_grammar::ast;
use hashbrown::HashMap;
pub(crate) use prompt::EnteredGlobals;

use crate::check::{BodyChecker, Findings, Scope, Written};
use crate::diagnostic::{error, spell_cycle};
use crate::model::{ClassId, Definition, FunctionId, Holder, Model, StructId, VariableId};
use crate::prelude::Selection;
use crate::prompt::Prompt;
use crate::report::locate;
use crate::tree::{Arena, Body, ConstantMaker};
use crate::types::Ty;
use crate::{Files, Report};

/// A program's declarations, checked.
pub(crate) struct Declared<'a> {
    pub model: Model,
    /// The bodies that are still to be checked.
    pub bodies: Vec<WrittenBody>,
    pub generated: Vec<Generated<'a>>,
    pub makers: Vec<ConstantMaker<'a>>,
    pub entered: EnteredGlobals,
}

/// Code that is made from declarations: an initializer, or a method such as `update_pins`.
#[derive(Clone, Copy)]
pub(crate) struct Generated<'a> {
    /// A function, or a global.
    pub of: Definition,
    /// What a method is a member of.
    pub holder: Option<Holder>,
    pub body: Body<'a>,
}

/// Where a function's body is. It holds no offset, so it outlasts an edit to any body.
#[derive(Clone, Copy)]
pub(crate) struct WrittenBody {
    pub function: FunctionId,
    pub file: FileId,
    /// Among the bodies of that file.
    pub position: usize,
}

impl WrittenBody {
    pub fn syntax(self, files: &Files) -> &ast::Function<'_> {
        files.parsed(self.file).function(self.position).0
    }

    /// From the function's name to the end of its body.
    pub fn span(self, files: &Files) -> Span {
        let (function, body) = files.parsed(self.file).function(self.position);
        locate(self.file, function.name.span.to(body))
    }
}

/// Checks the declarations of some files as one program. Globals are initialized in the order given.
pub(crate) fn declare<'a>(
    arena: &'a Arena,
    files: &'a Files,
    prelude: Selection,
    prompt: Option<Prompt<'_>>,
    api: &HostApi,
    report: &mut Report,
    findings: &mut Findings,
) -> Declared<'a> {
    let mut declarer = Declarer {
        arena,
        files,
        mistakes_before: report.mistakes(),
        report,
        findings,
        model: Model::default(),
        file: FileId::default(),
        pending: Pending::default(),
        composer: placements::Composer::default(),
        bodies: Vec::new(),
        generated: Vec::new(),
        makers: Vec::new(),
    };
    declarer.model.tables.imports = files.tables.clone();
    declarer.declare_natives(api);
    declarer.declare_typed_component();
    let items = files.declarations.iter().map(|&at| (at.file, files.item(at)));
    declarer.declare_modules(items.clone());
    let mut named = declarer.declare_names(items);
    declarer.declare_prelude(prelude, &mut named);
    let entered = prompt.map(|prompt| declarer.declare_prompt(prompt, &mut named));
    declarer.check_module_names();
    declarer.resolve_bounds();
    declarer.resolve_parents();
    declarer.declare_contents(&named);
    declarer.declare_class_members();
    declarer.compose_classes();
    declarer.resolve_variables();
    declarer.check_classes();
    declarer.check_abstract_classes();
    declarer.check_settings();
    declarer.check_attributes();
    declarer.checker().check_type_uses();
    let entered = entered.map(|entered| declarer.finish_prompt(entered)).unwrap_or_default();
    declarer.list_globals();
    let Declarer { model, bodies, generated, makers, .. } = declarer;
    Declared { model, bodies, generated, makers, entered }
}

struct Declarer<'a, 'r> {
    arena: &'a Arena,
    files: &'a Files,
    report: &'r mut Report,
    /// What [`Report::mistakes`] was at the start.
    mistakes_before: usize,
    findings: &'r mut Findings,
    model: Model,
    /// The file of the declaration that is being checked.
    file: FileId,
    pending: Pending<'a>,
    composer: placements::Composer<'a>,
    bodies: Vec<WrittenBody>,
    generated: Vec<Generated<'a>>,
    makers: Vec<ConstantMaker<'a>>,
}

/// A top-level declaration, its file, and the skeleton that it has been given.
type Named<'a> = (FileId, &'a ast::Item<'a>, Definition);

/// What one pass leaves for a later one.
#[derive(Default)]
struct Pending<'a> {
    classes: HashMap<ClassId, (FileId, &'a ast::Class<'a>)>,
    /// For each variable, what is written, unless it came complete.
    variables: Vec<Option<Written<'a>>>,
    meta: Vec<(Definition, FileId, ast::Name<'a>, &'a ast::Expr<'a>)>,
    old_names: Vec<old_names::OldName>,
    accessors: Vec<(VariableId, attributes::Accessor, Span)>,
    bounds: Vec<generics::WrittenBound<'a>>,
    /// For each type that has a `static var`, how many variables were declared before it.
    statics: HashMap<Definition, u32>,
    /// The structs of the prelude that the host has declared, which are still without their members.
    library_structs: HashMap<Name, StructId>,
}

impl<'a> Declarer<'a, '_> {
    /// A checker for a type or an expression at the top level of the present file.
    fn checker(&mut self) -> BodyChecker<'a, '_> {
        self.checker_in(None)
    }

    /// A checker that sees the private members of a class or struct.
    fn checker_in(&mut self, owner: Option<Definition>) -> BodyChecker<'a, '_> {
        BodyChecker::new(self.arena, &self.model, self.report, self.findings, Scope::new(self.file, owner))
    }

    /// A checker for the signature of a function, which sees its type parameters.
    fn checker_for(&mut self, id: FunctionId) -> BodyChecker<'a, '_> {
        let owner = self.model[id].owner;
        let mut checker = self.checker_in(owner);
        checker.scope.function = Some(id);
        checker
    }

    /// A stretch of the present file.
    fn span(&self, span: bpvm_grammar::Span) -> Span {
        locate(self.file, span)
    }

    fn show(&self, ty: Ty) -> String {
        self.model.types.show(ty)
    }

    fn name_of(&self, definition: Definition) -> &str {
        &self.model.head(definition).name
    }

    /// Whether the declarations so far are wrong, or may be.
    fn has_mistakes(&self) -> bool {
        self.report.mistakes() != self.mistakes_before
    }
}
