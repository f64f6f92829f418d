//! The statements and the last expression of a REPL input. Each is checked as the body of a function that is no part
//! of the model, so an input that declares nothing leaves the model as it is.

use bpvm_grammar::ast::{self, Entry};

use super::BodyChecker;
use super::names::Operand;
use crate::tree::{Body, Stmt, StmtKind, Typed};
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

    fn giving(&mut self, value: Typed<'a>, written: &ast::Expr<'a>) -> (Body<'a>, Ty) {
        let span = self.span(written.span);
        let kind = if value.ty == Ty::VOID { StmtKind::Expr(value) } else { StmtKind::Return(Some(value)) };
        let block = self.slice(&[Stmt { kind, span }]);
        (Body { end: span, ..self.finish_body(block, written.span) }, value.ty)
    }
}
