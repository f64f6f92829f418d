//! The statements and the last expression of a REPL input. Each is checked as the body of a function that is no part
//! of the model, so an input that declares nothing leaves the model as it is.

use bpvm_grammar::ast::{self, Entry};

use super::BodyChecker;
use super::names::Operand;
use super::scope::Binding;
use crate::model::Variable;
use crate::tree::{Body, LocalKind, Stmt, StmtKind, Typed};
use crate::types::Ty;

impl<'a> BodyChecker<'a, '_> {
    /// Gives a body that runs some statements.
    pub(crate) fn input_statements(&mut self, run: &[Entry<'a>]) -> Body<'a> {
        let statements = run.iter().filter_map(|entry| match entry {
            Entry::Stmt(statement) => Some(*statement),
            Entry::Item(_) => None,
        });
        let statements = self.slice(&statements.collect::<Vec<_>>());
        let written = ast::Block { statements, span: statements[0].span.to(statements[statements.len() - 1].span) };
        let block = self.block(&written);
        self.finish_body(block, written.span)
    }

    /// Gives a body that returns the value of a global's initializer, and the type of that.
    pub(crate) fn initializer_again(&mut self, ty: Option<&ast::Type<'a>>, expr: &ast::Expr<'a>) -> (Body<'a>, Ty) {
        let value = match ty.map(|ty| self.written_type(ty)) {
            Some(ty) => self.check(expr, ty),
            None => self.infer(expr),
        };
        self.giving(value, expr)
    }

    /// The same for the last expression of an input.
    pub(crate) fn last_value(&mut self, expr: &ast::Expr<'a>) -> (Body<'a>, Ty) {
        let span = self.span(expr.span);
        let value = match expr.kind {
            ast::ExprKind::Postfix(..) | ast::ExprKind::Prefix(..) => match self.operand(expr, false) {
                Operand::Value(value) => value,
                operand => self.value_of(operand, span),
            },
            ast::ExprKind::Match(written) => self.match_to_show(written, span),
            _ => self.infer_loosely(expr),
        };
        let value = if value.ty == Ty::NONE { self.convert(value, Ty::ANY) } else { value };
        self.giving(value, expr)
    }

    /// Gives a body that runs an input in a debugger, and the type of its value. Each local is in a cell, so that the debugger
    /// can see what is assigned to it.
    pub(crate) fn evaluation(
        &mut self,
        input: ast::Input<'a>,
        locals: &[(&'a str, Ty)],
        constants: &'a [Variable],
        expected: Option<Ty>,
    ) -> (Body<'a>, Ty) {
        let nowhere = bpvm_grammar::Span::default();
        if let Some(ty) = self.scope.receiver {
            self.declare_local("self", self.span(nowhere), ty, LocalKind::Receiver { mutable: false });
        }
        for &(name, ty) in locals {
            let id = self.declare_local(name, self.span(nowhere), ty, LocalKind::Var);
            self.scope.local(id).is_shared = true;
        }
        for constant in constants {
            self.scope.bind(&constant.head.name, Binding::Const(constant));
        }
        let statements = if input.entries.is_empty() { &[] } else { self.input_statements(input.entries).block };
        let (body, ty) = match (input.value, expected) {
            (Some(value), None) => self.last_value(value),
            (Some(value), Some(ty)) => {
                let checked = self.check(value, ty);
                (self.giving(checked, value).0, ty)
            }
            (None, _) => (self.finish_body(&[], nowhere), Ty::VOID),
        };
        (Body { block: self.slice(&[statements, body.block].concat()), ..body }, ty)
    }

    fn giving(&mut self, value: Typed<'a>, written: &ast::Expr<'a>) -> (Body<'a>, Ty) {
        let span = self.span(written.span);
        let kind = if value.ty == Ty::VOID { StmtKind::Expr(value) } else { StmtKind::Return(Some(value)) };
        let block = self.slice(&[Stmt { kind, span }]);
        (Body { end: span, ..self.finish_body(block, written.span) }, value.ty)
    }
}
