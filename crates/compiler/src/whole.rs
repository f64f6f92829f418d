//! The typed trees of a whole program at once, for a tool that walks them. A [`Compiler`](crate::Compiler) keeps none.

use bpvm_bytecode::HostApi;
use hashbrown::HashMap;

pub use crate::check::wrapper;
use crate::check::{BodyChecker, Findings, Scope};
use crate::declare::{Declared, declare};
use crate::model::{Definition, FormerNames, FunctionId, Model, Spelled};
use crate::prelude::Selection;
use crate::tree::{Arena, Body, ConstantMaker};
use crate::types::TyList;
use crate::{Files, Report};

pub struct WholeProgram<'a> {
    pub model: Model,
    /// Those of functions, the prelude's included, and of the globals whose initializers are not constant.
    pub bodies: HashMap<Definition, Body<'a>>,
    /// Those of the declarations. Each body has its own too.
    pub constant_makers: Vec<ConstantMaker<'a>>,
}

impl WholeProgram<'_> {
    /// The function that bytecode knows by a name, and its type arguments.
    pub fn function_named(&self, name: &str) -> Option<(FunctionId, TyList)> {
        let Spelled::Function(id, arguments) = self.model.find_spelled(name, &FormerNames::default())? else {
            return None;
        };
        Some((id, self.model.types.list(&arguments)))
    }
}

pub fn check<'a>(arena: &'a Arena, files: &'a Files, api: &HostApi, report: &mut Report) -> WholeProgram<'a> {
    check_with(arena, files, files.prelude(), api, report)
}

/// The same, with some files of the prelude whether or not the program names them.
pub fn check_with<'a>(
    arena: &'a Arena,
    files: &'a Files,
    prelude: Selection,
    api: &HostApi,
    report: &mut Report,
) -> WholeProgram<'a> {
    let mut findings = Findings::default();
    let Declared { model, bodies: written, generated, makers: constant_makers, .. } =
        declare(arena, files, prelude.union(Selection::of_api(api)).complete(), None, api, report, &mut findings);
    let mut bodies: HashMap<_, _> = generated.into_iter().map(|it| (it.of, it.body)).collect();
    for body in written {
        let scope = Scope::of_function(body.file, &model, body.function);
        let checked = BodyChecker::new(arena, &model, report, &mut findings, scope).function_body(body.syntax(files));
        bodies.insert(Definition::Function(body.function), checked);
    }
    WholeProgram { model, bodies, constant_makers }
}
