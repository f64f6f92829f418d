//! Bodies and their statements. The same walk follows which points can be reached, to find a missing `return`.

use std::mem::{replace, take};

use bpvm_bytecode::{Fact, Span, SymbolKind};
use bpvm_grammar::ast::{self, ForSource};

use super::names::Operand;
use super::places::Change;
use super::scope::Binding;
use super::{BodyChecker, Typed, error, set_value};
use crate::model::{Head, Variable, VariableKind};
use crate::tree::{Block, Body, Branch, ExprKind, Literal, LocalId, LocalKind, Stmt, StmtKind};
use crate::types::{Ty, TyKind};
use crate::{Code, Diagnostic};

impl<'a> BodyChecker<'a, '_> {
    /// Checks the body of the function that the scope is for.
    pub(crate) fn function_body(&mut self, function: &ast::Function<'a>) -> Body<'a> {
        let (id, body) = self.scope.function.zip(function.body).expect("it is a function with a body");
        self.check_async_signature(id);
        if let Some(ty) = self.model[id].receiver {
            let kind = LocalKind::Receiver { mutable: self.model[id].is_mut };
            self.declare_local("self", self.span(function.name.span), ty, kind);
        }
        for (written, parameter) in function.parameters.iter().zip(&self.model[id].parameters) {
            self.bind(written.name, parameter.ty, LocalKind::Parameter);
        }
        let block = self.block(&body);
        let (checked, result) = (self.finish_body(block, &body), self.model[id].result);
        let lacks_return = !self.scope.is_unreachable && result != Ty::VOID && result != Ty::ERROR;
        if lacks_return && !self.report.ignores(self.span(body.span)) {
            let message = format!("`{}` must return {} on every path", function.name.text, self.show(result));
            let mut refusal = error(Code::MissingReturn, self.span(function.name.span), message)
                .also(checked.end, "it can end here without `return`");
            if matches!(block.last(), Some(Stmt { kind: StmtKind::Expr(last), .. }) if last.ty == result) {
                refusal = refusal.help("write `return` before the last value");
            }
            self.report.add(refusal);
        }
        checked
    }

    pub(super) fn block(&mut self, block: &ast::Block<'a>) -> Block<'a> {
        self.in_block(|checker| {
            let mut statements = bumpalo::collections::Vec::with_capacity_in(block.statements.len(), checker.arena);
            let mut may_warn = !checker.scope.is_unreachable;
            for statement in block.statements.iter().filter(|statement| !matches!(statement.kind, ast::StmtKind::Empty))
            {
                let span = checker.span(statement.span);
                let follows_jump = matches!(
                    statements.last(),
                    Some(Stmt { kind: StmtKind::Return(_) | StmtKind::Break | StmtKind::Continue, .. })
                );
                if follows_jump && take(&mut may_warn) {
                    checker.report.add(Diagnostic::warning(Code::Unreachable, "this code never runs").at(span));
                }
                statements.extend(checker.statement(statement, span).map(|kind| Stmt { kind, span }));
            }
            statements.into_bump_slice()
        })
    }

    /// Checks one of several blocks of which only one runs. `all_leave` stays set only if it too never ends normally.
    pub(super) fn alternative(&mut self, block: &ast::Block<'a>, all_leave: &mut bool) -> Block<'a> {
        let before = self.scope.is_unreachable;
        let block = self.block(block);
        *all_leave &= replace(&mut self.scope.is_unreachable, before);
        block
    }

    /// The checks that need the whole of a body.
    pub(super) fn finish_body(&mut self, block: Block<'a>, written: &ast::Block<'a>) -> Body<'a> {
        self.check_map_keys();
        for local in &self.scope.locals {
            if !local.is_used && matches!(local.kind, LocalKind::Let | LocalKind::Var) && !local.name.starts_with('_') {
                let unused =
                    Diagnostic::warning(Code::UnusedLocal, format!("`{}` is never used", local.name)).at(local.span);
                self.report.add(unused.help("remove it, or begin its name with `_`"));
            }
        }
        let whole = self.span(written.span);
        Body {
            locals: self.slice(&self.scope.locals),
            block,
            end: Span { start: whole.end.saturating_sub(1), ..whole },
        }
    }

    fn statement(&mut self, statement: &ast::Stmt<'a>, span: Span) -> Option<StmtKind<'a>> {
        self.allow_await(statement);
        Some(match statement.kind {
            ast::StmtKind::Variable(variable) => return self.local_variable(variable),
            ast::StmtKind::Assign { target, op, value } => self.assignment(target, op, value, span),
            ast::StmtKind::Expr(expr) => StmtKind::Expr(self.effect(expr)),
            ast::StmtKind::If { branches, otherwise } => {
                let mut all_leave = otherwise.is_some();
                let branches =
                    self.arena.alloc_slice_fill_iter(branches.iter().map(|branch| self.branch(branch, &mut all_leave)));
                let otherwise = otherwise.map(|block| self.alternative(block, &mut all_leave));
                self.scope.is_unreachable |= all_leave;
                StmtKind::If { branches, otherwise }
            }
            ast::StmtKind::LetElse { .. } | ast::StmtKind::While(ast::Branch { binding: Some(_), .. }) => {
                StmtKind::Expr(self.not_built(statement.span))
            }
            ast::StmtKind::While(&ast::Branch { condition, body, .. }) => {
                let condition = self.check(condition, Ty::BOOL);
                let is_endless = matches!(condition.kind, ExprKind::Literal(Literal::Bool(true)));
                StmtKind::While { condition, body: self.loop_body(&body, is_endless) }
            }
            ast::StmtKind::For(for_loop) => self.in_block(|checker| checker.for_loop(for_loop)),
            ast::StmtKind::Match(&ast::Match { subject, arms }) => self.match_statement(subject, arms, span),
            ast::StmtKind::Block(block) => StmtKind::Block(self.block(&block)),
            ast::StmtKind::Return(value) => self.return_statement(value, span),
            ast::StmtKind::Break => self.loop_jump(StmtKind::Break, "break", span),
            ast::StmtKind::Continue => self.loop_jump(StmtKind::Continue, "continue", span),
            ast::StmtKind::Empty => return None,
        })
    }

    fn bind(&mut self, name: ast::Name<'a>, ty: Ty, kind: LocalKind) -> LocalId {
        self.declare_local(name.text, self.span(name.span), ty, kind)
    }

    fn local_variable(&mut self, variable: &ast::Variable<'a>) -> Option<StmtKind<'a>> {
        self.require_value(variable);
        let written = variable.ty.map(|ty| self.written_type(ty));
        let value = match (written, variable.value) {
            (Some(ty), Some(value)) => self.check(value, ty),
            (None, Some(value)) => self.infer(value),
            (ty, None) => self.node(ExprKind::Start, ty.unwrap_or(Ty::ERROR), self.span(variable.name.span)),
        };
        let ty = written.unwrap_or(value.ty);
        let kind = match variable.binding {
            ast::Binding::Let => LocalKind::Let,
            ast::Binding::Var => LocalKind::Var,
            ast::Binding::Const => {
                self.local_constant(variable.name, ty, value);
                return None;
            }
        };
        self.note_initializer(value);
        let local = self.bind(variable.name, ty, kind);
        let placement = self.placement_of(value).filter(|_| written.is_none());
        self.scope.placements.extend(placement.map(|placement| (local, placement)));
        Some(StmtKind::Let(local, value))
    }

    /// A `const` in a body is a constant of the program, under a name such as `main.LIMIT`.
    fn local_constant(&mut self, name: ast::Name<'a>, ty: Ty, value: Typed<'a>) {
        let function = match (self.scope.function, self.scope.owner) {
            (Some(id), Some(owner)) => self.model.head(owner).method_symbol(&self.model[id].head),
            (Some(id), None) => self.model[id].head.symbol(),
            (None, _) => self.scope.input.clone().expect("a statement is in a function or in an input"),
        };
        let count = self.scope.constants.entry(name.text).or_default();
        *count += 1;
        let symbol = function.child(SymbolKind::LocalConstant(*count), name.text);
        let (span, kind) = (self.span(name.span), VariableKind::Const { shared: false });
        let mut constant = Variable { ty, ..Variable::new(Head::written(name.text, span).with_symbol(symbol), kind) };
        set_value(&mut constant, self.constant(value), &mut self.findings.meter);
        self.scope.bind(name.text, Binding::Const(self.arena.constant(constant)));
        self.index_name(name.text, span);
    }

    fn assignment(
        &mut self,
        target: &ast::Expr<'a>,
        op: Option<ast::BinaryOp>,
        value: &ast::Expr<'a>,
        span: Span,
    ) -> StmtKind<'a> {
        if let (ast::ExprKind::Name(name), None) = (target.kind, op) {
            self.scope.assigned = Some(name);
        }
        let target = self.infer_loosely(target);
        self.scope.assigned = None;
        let ty = if self.check_place(target, Change::Assignment) { target.ty } else { Ty::ERROR };
        let Some(op) = op else { return StmtKind::Assign { target, operation: None, value: self.check(value, ty) } };
        let value = self.draft(value);
        let value_type = self.own_type(&value);
        let chosen = self.arithmetic(op, ty, value_type, span);
        if let Some(chosen) = chosen.as_ref().filter(|chosen| chosen.result != ty) {
            let message = format!(
                "`{}=` gives {} here, which does not fit in {}",
                op.symbol(),
                self.show(chosen.result),
                self.show(ty)
            );
            self.report.add(error(Code::TypeMismatch, span, message));
        }
        let value = self.finish(value, chosen.as_ref().map_or(Ty::ERROR, |chosen| chosen.operands[1]));
        StmtKind::Assign { target, operation: chosen.map(|chosen| chosen.operation), value }
    }

    /// An expression whose value, if it has one, is dropped.
    fn effect(&mut self, expr: &ast::Expr<'a>) -> Typed<'a> {
        let span = self.span(expr.span);
        let value = match expr.kind {
            ast::ExprKind::Array(_) | ast::ExprKind::Map(_) | ast::ExprKind::Conditional { .. } => {
                self.infer_loosely(expr)
            }
            _ => match self.operand(expr, false) {
                Operand::Value(value) if value.ty == Ty::NONE => self.convert(value, Ty::ANY),
                Operand::Value(value) => value,
                operand => self.value_of(operand, span),
            },
        };
        match value.kind {
            ExprKind::Library(builtin, _) if builtin.is(Fact::NeverReturns) => self.scope.is_unreachable = true,
            ExprKind::Function(_) | ExprKind::LibraryFunction(_) | ExprKind::BoundMethod(..) => {
                self.report.add(
                    error(Code::Misplaced, span, "this names a function, but does not call it")
                        .help("call it, with `(...)`"),
                );
            }
            _ => {}
        }
        value
    }

    fn branch(&mut self, branch: &ast::Branch<'a>, all_leave: &mut bool) -> Branch<'a> {
        let Some(name) = branch.binding else {
            return Branch {
                binding: None,
                condition: self.check(branch.condition, Ty::BOOL),
                body: self.alternative(&branch.body, all_leave),
            };
        };
        if let Some(further) = branch.further {
            self.not_built(further.span);
        }
        let condition = self.infer(branch.condition);
        if !self.model.types.is_nullable(condition.ty) {
            let message =
                format!("`if let` needs a value that can be `none`, and {} never is", self.show(condition.ty));
            self.report
                .add(error(Code::TypeMismatch, condition.span, message).help("test the type of an `any` with `is`"));
        }
        self.in_block(|checker| {
            let binding = Some(checker.bind(name, condition.ty, LocalKind::Bound));
            Branch { binding, condition, body: checker.alternative(&branch.body, all_leave) }
        })
    }

    fn for_loop(&mut self, for_loop: &ast::For<'a>) -> StmtKind<'a> {
        let &ast::For { first, second, source, ref body } = for_loop;
        let (source, problem) = match source {
            ForSource::Range { start, end, inclusive, step } => {
                if let Some(step) = step {
                    self.not_built(step.span);
                }
                let (start, end) = (self.check(start, Ty::INT), self.check(end, Ty::INT));
                if second.is_none() {
                    self.note_initializer(start);
                    self.note_initializer(end);
                    let counter = self.bind(first, Ty::INT, LocalKind::Bound);
                    return StmtKind::ForRange { counter, start, end, inclusive, body: self.loop_body(body, false) };
                }
                (start, Some("a loop over a range takes one name".into()))
            }
            ForSource::Collection(source) => {
                let source = self.infer(source);
                self.note_initializer(source);
                let problem = match (self.model.types[source.ty], second) {
                    (TyKind::Array(element), None) => {
                        let element = self.bind(first, element, LocalKind::Bound);
                        return StmtKind::ForArray { element, array: source, body: self.loop_body(body, false) };
                    }
                    (TyKind::Map(key, value), Some(second)) => {
                        let (key, value) =
                            (self.bind(first, key, LocalKind::Bound), self.bind(second, value, LocalKind::Bound));
                        return StmtKind::ForMap { key, value, map: source, body: self.loop_body(body, false) };
                    }
                    (TyKind::Error, _) => None,
                    (TyKind::Array(_), _) => Some("a loop over an array takes one name".into()),
                    (TyKind::Map(..), _) => {
                        Some("a loop over a map takes two names, as in `for key, value in map`".into())
                    }
                    _ => Some(format!("`for` needs a range, an array or a map, not {}", self.show(source.ty))),
                };
                (source, problem)
            }
        };
        if let Some(message) = problem {
            self.report.add(error(Code::TypeMismatch, source.span, message));
        }
        for name in [Some(first), second].into_iter().flatten() {
            self.bind(name, Ty::ERROR, LocalKind::Bound);
        }
        StmtKind::Block(self.loop_body(body, false))
    }

    fn loop_body(&mut self, body: &ast::Block<'a>, is_endless: bool) -> Block<'a> {
        self.scope.loops.push(false);
        let body = self.alternative(body, &mut false);
        let has_break = self.scope.loops.pop() == Some(true);
        self.scope.is_unreachable |= is_endless && !has_break;
        body
    }

    fn loop_jump(&mut self, jump: StmtKind<'a>, keyword: &str, span: Span) -> StmtKind<'a> {
        match self.scope.loops.last_mut() {
            Some(has_break) => *has_break |= matches!(jump, StmtKind::Break),
            None => {
                self.report.add(error(Code::Misplaced, span, format!("`{keyword}` means something only in a loop")))
            }
        }
        self.scope.is_unreachable = true;
        jump
    }

    fn return_statement(&mut self, value: Option<&ast::Expr<'a>>, span: Span) -> StmtKind<'a> {
        let result = self.scope.function.map_or(Ty::VOID, |id| self.model[id].result);
        self.scope.is_unreachable = true;
        StmtKind::Return(match (value, result) {
            (None, Ty::VOID | Ty::ERROR) => None,
            (None, _) => Some(self.refuse(error(
                Code::TypeMismatch,
                span,
                format!("`return` needs a value of type {}", self.show(result)),
            ))),
            (Some(value), Ty::VOID) => {
                let value = self.infer_loosely(value);
                if value.ty != Ty::ERROR {
                    let refusal = error(
                        Code::TypeMismatch,
                        value.span,
                        "this function has no result, so it cannot return a value",
                    );
                    self.report.add(refusal.help(format!(
                        "to give it one, write `-> {}` before its body",
                        self.model.types.lower(value.ty)
                    )));
                }
                None
            }
            (Some(value), _) => Some(self.check(value, result)),
        })
    }
}
