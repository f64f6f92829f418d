//! Writes typed trees out as bytecode, and the model's entries as definitions. The bytecode is plain on purpose: a fresh
//! register for each value and no folding, because the linker, which knows the offsets, does all the optimising.
//!
//! Whatever is generic is written out once for each instance, with its type parameters filled in.

mod calls;
mod closure_places;
mod closures;
mod constant_makers;
mod debug_info;
mod defers;
mod definitions;
mod emitter;
mod expressions;
mod loops;
mod matches;
mod needs;
mod optionals;
mod pins;
mod places;
mod races;
mod statements;
mod tasks;
mod waiting;

use std::cell::RefCell;
use std::sync::Arc;

use bpvm_bytecode::{self as bytecode, Bytecode, ConstDef, Constant, Span, Symbol};
pub(crate) use definitions::{
    class, constant, default_override, default_value, enumeration, function, global, interface, structure,
};
use emitter::Emitter;
use hashbrown::HashMap;
pub(crate) use needs::{Need, Needs};

use crate::model::{Bindings, Function, Model, VariableKind};
use crate::tree::{Arena, Body};

/// A function's bytecode, and what the spans in it are relative to.
pub(crate) struct Code {
    pub bytecode: Arc<Bytecode>,
    pub origin: Span,
}

/// All that one body adds to a program.
#[derive(Default)]
pub(crate) struct BodyCode {
    pub bytecode: Arc<Bytecode>,
    pub constants: Vec<ConstDef>,
    /// Its closures, and a wrapper for each library function that it uses as a value.
    pub functions: Vec<bytecode::Function>,
    /// See [`Program::constant_makers`](bytecode::Program::constant_makers).
    pub constant_makers: Vec<bytecode::Function>,
}

/// What a body and the closures in it have in common while they are written out.
pub(crate) struct Unit<'m> {
    model: &'m Model,
    bindings: &'m Bindings,
    /// What the spans in the code are relative to.
    origin: Span,
    /// See [`Findings::initializers`](crate::check::Findings::initializers).
    initializers: &'m HashMap<Span, Constant>,
    functions: RefCell<Vec<bytecode::Function>>,
    constant_makers: RefCell<Vec<bytecode::Function>>,
    needs: RefCell<Needs<Span>>,
    /// It is there if the body is a constant expression.
    maker: Option<constant_makers::MakerUnit>,
}

impl<'m> Unit<'m> {
    pub fn new(
        model: &'m Model,
        bindings: &'m Bindings,
        origin: Span,
        initializers: &'m HashMap<Span, Constant>,
    ) -> Self {
        let (functions, constant_makers, needs, maker) = Default::default();
        Self { model, bindings, origin, initializers, functions, constant_makers, needs, maker }
    }

    /// The code of a body that has been checked without errors, without its constants, and the instances that it needs.
    pub fn compile(self, symbol: &Symbol, of: &Function, body: Body<'_>) -> (BodyCode, Needs<Span>) {
        let bytecode = Emitter::compile(&self, symbol.clone(), of, body, &[], None);
        self.finish(bytecode)
    }

    fn finish(self, bytecode: Arc<Bytecode>) -> (BodyCode, Needs<Span>) {
        let (functions, constant_makers) = (self.functions.into_inner(), self.constant_makers.into_inner());
        (BodyCode { bytecode, constants: Vec::new(), functions, constant_makers }, self.needs.into_inner())
    }
}

/// The constants that the trees in an arena declare.
pub(crate) fn local_constants(model: &Model, arena: &Arena, needs: &mut Needs<Span>) -> Vec<ConstDef> {
    let mut constants = Vec::new();
    for variable in
        arena.constants().filter(|it| !it.head.is_prelude() || it.kind == VariableKind::Const { shared: true })
    {
        let (definition, span) = (constant(model, variable), variable.head.span().unwrap_or_default());
        needs.add_type(model, variable.ty, span);
        needs.add_constant(model, &definition.value, span);
        constants.push(definition);
    }
    constants
}

/// A value that the checker has worked out, or else reported an error for. An instance may also have a type that is too
/// large to have one, and is then refused before its code is used.
fn checked(value: Option<Constant>) -> Constant {
    value.unwrap_or(Constant::None)
}
