//! The typed trees of a whole program at once, for a tool that walks them. A [`Compiler`](crate::Compiler) keeps none.

use bpvm_bytecode::{Builtin, HostApi};
use hashbrown::HashMap;

use crate::check::{BodyChecker, Findings, Scope};
use crate::declare::{Declared, declare};
use crate::model::{Definition, FunctionId, Model};
use crate::tree::{Arena, Body};
use crate::types::Ty;
use crate::{Files, Report};

pub struct WholeProgram<'a> {
    pub model: Model,
    /// Those of functions, and of the globals whose initializers are not constant.
    pub bodies: HashMap<Definition, Body<'a>>,
    /// The function that stands for a library function which is used as a value of a type.
    pub wrappers: HashMap<(Builtin, Ty), FunctionId>,
}

pub fn check<'a>(arena: &'a Arena, files: &'a Files, api: &HostApi, report: &mut Report) -> WholeProgram<'a> {
    let mut findings = Findings::default();
    let Declared { mut model, bodies: written, generated, mut wrappers, .. } =
        declare(arena, files, None, api, report, &mut findings);
    let mut bodies: HashMap<_, _> = generated.into_iter().collect();
    for body in written {
        let scope = Scope::of_function(body.file, &model, body.function);
        let checked = BodyChecker::new(arena, &model, report, &mut findings, scope).function_body(body.syntax(files));
        bodies.insert(Definition::Function(body.function), checked);
    }
    for value in findings.take_library_values() {
        wrappers.entry((value.builtin, value.ty)).or_insert_with(|| {
            let (id, (function, body)) = (FunctionId(model.functions.len() as u32), value.wrapper(arena, &model));
            model.functions.push(function);
            bodies.insert(Definition::Function(id), body);
            id
        });
    }
    WholeProgram { model, bodies, wrappers }
}
