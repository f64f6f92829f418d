//! `@operator`, which makes a method of a struct serve an arithmetic operator.

use bpvm_bytecode::Span;
use bpvm_grammar::ast::BinaryOp as Operator;

use super::{Declarer, error};
use crate::Code;
use crate::model::{FunctionId, StructId};
use crate::types::Ty;

const OPERATORS: [Operator; 5] =
    [Operator::Add, Operator::Subtract, Operator::Multiply, Operator::Divide, Operator::Remainder];

pub(super) fn operator_of(symbol: &str) -> Option<Operator> {
    OPERATORS.into_iter().find(|operator| operator.symbol() == symbol)
}

impl Declarer<'_, '_> {
    /// The method has its signature and its modifiers already.
    pub(super) fn declare_operator(&mut self, owner: StructId, id: FunctionId, symbol: &str, span: Span) {
        let refuse = |message: String| error(Code::BadAttribute, span, message);
        let Some(operator) = operator_of(symbol) else {
            let refusal = refuse(format!("a struct cannot have the operator `{symbol}`"));
            return self.report.add(refusal.help("it can have `+`, `-`, `*`, `/` and `%`, and has `==` already"));
        };
        let (model, method) = (&self.model, &self.model[id]);
        let takes = |id: FunctionId| model[id].parameters.first().map(|parameter| parameter.ty);
        let twin = model[owner].operators.iter().find(|&&(other, twin)| other == operator && takes(twin) == takes(id));
        let count = method.parameters.len();
        let refusal =
            if method.receiver.is_none() || method.is_mut || method.is_async || !model.own_generics(id).is_empty() {
                refuse("an operator cannot be `static`, `mut` or `async`, or have type parameters".into())
            } else if count != 1 && !(count == 0 && operator == Operator::Subtract) {
                let also = if operator == Operator::Subtract { ", or none for the prefix" } else { "" };
                refuse(format!("the method for `{symbol}` takes one parameter, which is the right side{also}"))
            } else if method.result == Ty::VOID {
                refuse(format!("the method for `{symbol}` needs a result"))
            } else if let Some(&(_, twin)) = twin.filter(|_| takes(id) != Some(Ty::ERROR)) {
                refuse(format!("`{}` has `{symbol}` for this right side already", model[owner].head.name))
                    .also_declared(model[twin].head.span(), "first declared here")
            } else {
                self.model[id].head.annotations.operator = Some(symbol.into());
                return self.model[owner].operators.push((operator, id));
            };
        self.report.add(refusal);
    }
}
