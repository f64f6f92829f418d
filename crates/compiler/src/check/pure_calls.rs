//! The calls that a constant expression can make beyond plain maths: the methods of vectors, and the functions in the pure
//! files of the prelude.
//!
//! Those functions are run here from their trees, so a constant has the very bits that the same call gives at run time. They may
//! have constant expressions, `let`, `if`, `return` and `error(...)`, and no other statement.

use std::mem::replace;

use bpvm_bytecode::builtin::VectorFn;
use bpvm_bytecode::{Builtin, Constant, Span};

use super::evaluate::{Evaluated, Failure, axes, failure, vector};
use super::{BodyChecker, Findings, Scope, Typed};
use crate::model::{FunctionId, Model};
use crate::tree::{Argument, Block, Body, ExprKind, StmtKind};
use crate::{Report, prelude};

pub(super) fn is_pure(model: &Model, id: FunctionId) -> bool {
    model[id].generics.is_empty() && model[id].head.span().is_some_and(|span| prelude::is_pure(span.file))
}

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn evaluate_call(
        &mut self,
        id: FunctionId,
        receiver: Option<Typed<'a>>,
        arguments: &[Argument<'a>],
        span: Span,
    ) -> Evaluated {
        let mut locals =
            vec![receiver.map(|receiver| self.evaluate(receiver)).transpose()?; usize::from(receiver.is_some())];
        for parameter in &self.model[id].parameters {
            locals.push(parameter.default.and_then(|default| self.variable_value(default)));
        }
        for argument in arguments {
            locals[usize::from(receiver.is_some()) + argument.position as usize] = Some(self.evaluate(argument.value)?);
        }
        let body = self.prelude_body(id);
        locals.resize(body.locals.len(), None);
        let outer = replace(&mut self.evaluation.locals, locals);
        let result = self.run(body.block);
        self.evaluation.locals = outer;
        match result {
            Ok(value) => value.ok_or(Failure::Known),
            Err(Failure::New(mistake)) => Err(mistake.at(span).into()),
            Err(Failure::Known) => Err(Failure::Known),
        }
    }

    /// The operations are in the order in which the VM does them.
    pub(super) fn evaluate_vector_method(&mut self, method: VectorFn, arguments: &[Typed<'a>]) -> Evaluated {
        let values: Vec<[f64; 3]> =
            arguments.iter().map(|it| Ok(axes(&self.evaluate(it)?))).collect::<Evaluated<_>>()?;
        let (ty, a, b) = (arguments[0].ty, values[0], values[values.len().min(2) - 1]);
        let count = self.model.types.lower(ty).axes().map_or(0, <[_]>::len);
        let dot = |a: [f64; 3], b: [f64; 3]| (1..count).fold(a[0] * b[0], |sum, axis| sum + a[axis] * b[axis]);
        let each = |axis: &dyn Fn(usize) -> f64| [0, 1, 2].map(axis);
        let length = |a| dot(a, a).sqrt();
        Ok(match method {
            VectorFn::VectorLength => Constant::Float(length(a)),
            VectorFn::VectorLengthSquared => Constant::Float(dot(a, a)),
            VectorFn::VectorDot => Constant::Float(dot(a, b)),
            VectorFn::VectorDistance => Constant::Float(length(each(&|at| a[at] - b[at]))),
            VectorFn::VectorNormalized if length(a) <= 0.0 => vector(ty, [0.0; 3]),
            VectorFn::VectorNormalized => vector(ty, each(&|at| a[at] / length(a))),
            VectorFn::VectorLerp => vector(ty, each(&|at| a[at] + (b[at] - a[at]) * values[2][0])),
            VectorFn::VectorCross => {
                vector(ty, each(&|at| a[(at + 1) % 3] * b[(at + 2) % 3] - a[(at + 2) % 3] * b[(at + 1) % 3]))
            }
        })
    }

    /// Gives the result, if the block returns.
    fn run(&mut self, block: Block<'a>) -> Evaluated<Option<Constant>> {
        for statement in block {
            match statement.kind {
                StmtKind::Let(id, value) => self.evaluation.locals[id.0 as usize] = Some(self.evaluate(value)?),
                StmtKind::Return(Some(value)) => return self.evaluate(value).map(Some),
                StmtKind::If { branches, otherwise } => {
                    let mut chosen = otherwise;
                    for branch in branches {
                        if self.evaluate(branch.condition)? == Constant::Bool(true) {
                            chosen = Some(branch.body);
                            break;
                        }
                    }
                    if let Some(result) = self.run(chosen.unwrap_or_default())? {
                        return Ok(Some(result));
                    }
                }
                StmtKind::Expr(call) if let ExprKind::Library(Builtin::Error, [message]) = call.kind => {
                    let Constant::String(message) = self.evaluate(message)? else { return Err(Failure::Known) };
                    return Err(failure(call.span, message));
                }
                _ => return Err(failure(statement.span, "a function that cannot run before the program does")),
            }
        }
        Ok(None)
    }

    /// The prelude has no mistakes and no editor asks about it, so nothing that checking it finds is kept.
    fn prelude_body(&mut self, id: FunctionId) -> Body<'a> {
        let name = self.model[id].head.span().unwrap_or_default();
        let file = prelude::parsed(name.file);
        let (mut report, mut findings) = (Report::default(), Findings::default());
        let scope = Scope::of_function(name.file, self.model, id);
        let mut checker = BodyChecker::new(self.arena, self.model, &mut report, &mut findings, scope);
        checker.demands = self.demands.as_deref_mut();
        checker.function_body(file.function(file.position_of(name.start)).0)
    }
}
