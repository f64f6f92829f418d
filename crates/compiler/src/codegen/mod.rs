//! Writes typed trees out as bytecode, and the model's entries as definitions. The bytecode is plain on purpose: a fresh
//! register for each value and no folding, because the linker, which knows the offsets, does all the optimising.

mod calls;
mod definitions;
mod emitter;
mod expressions;
mod pins;
mod places;
mod statements;
mod tasks;
mod waiting;

use std::sync::Arc;

use bpvm_bytecode::{self as bytecode, Bytecode, ConstDef, Constant, Span};
pub(crate) use definitions::{class, constant, enumeration, function, global, interface, structure};
use emitter::Emitter;
use hashbrown::HashMap;

use crate::check::Findings;
use crate::model::{Definition, Function, Model};
use crate::tree::{Arena, Body};

/// A function's bytecode, and what the spans in it are relative to.
pub(crate) struct Code {
    pub bytecode: Arc<Bytecode>,
    pub origin: Span,
}

/// All that one body adds to a program.
pub(crate) struct BodyCode {
    pub bytecode: Arc<Bytecode>,
    pub constants: Vec<ConstDef>,
    /// A function for each library function that it uses as a value.
    pub wrappers: Vec<bytecode::Function>,
}

/// The code of a body that has just been checked without errors, alone in its arena.
pub(crate) fn body_code<'a>(
    model: &Model,
    of: &Function,
    body: Body<'a>,
    origin: Span,
    arena: &'a Arena,
    findings: &mut Findings,
) -> BodyCode {
    let mut wrappers = Vec::new();
    for value in findings.take_library_values() {
        let (wrapper, body) = value.wrapper(arena, model);
        let bytecode = Emitter::compile(model, body, &wrapper, origin, &findings.initializers);
        wrappers.push(function(model, wrapper.head.symbol(), &wrapper, Some(Code { bytecode, origin })));
    }
    BodyCode {
        bytecode: Emitter::compile(model, body, of, origin, &findings.initializers),
        constants: arena.constants().map(|it| constant(model, it)).collect(),
        wrappers,
    }
}

/// The code of a global's initializer, or of a function that is made from declarations.
pub(crate) fn declared_code(model: &Model, of: Definition, body: Body<'_>) -> Arc<Bytecode> {
    let function = match of {
        Definition::Function(id) => &model[id],
        Definition::Variable(id) => &model[id].initializer(),
        _ => unreachable!("only functions and globals have code"),
    };
    Emitter::compile(model, body, function, Span::default(), &HashMap::new())
}

/// A value that the checker has worked out, or else reported an error for.
fn checked(value: Option<Constant>) -> Constant {
    value.expect("a model without errors has all its values")
}
