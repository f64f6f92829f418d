//! Bodies and their statements. The same walk follows which points can be reached, to find a missing `return`.

use std::mem::{replace, take};

use bpvm_bytecode::{Fact, Span, Symbol, SymbolKind};
use bpvm_grammar::ast;

use super::literals::Draft;
use super::names::Operand;
use super::places::Change;
use super::scope::Binding;
use super::{BodyChecker, Typed, error, set_value};
use crate::model::{Definition, Head, Variable, VariableKind};
use crate::tree::{Block, Body, Branch, ExprKind, LocalKind, Stmt, StmtKind};
use crate::types::Ty;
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
        let checked = self.finish_body(block, body.span);
        let name = function.name;
        self.check_returns(format_args!("`{}`", name.text), self.span(name.span), self.span(body.span), checked);
        checked
    }

    /// Refuses a function or a closure that has just been checked, if it can end without the result that it owes.
    pub(super) fn check_returns(&mut self, what: impl std::fmt::Display, at: Span, whole: Span, body: Body<'a>) {
        let result = self.scope.result.unwrap_or(Ty::VOID);
        let lacks_return = !self.scope.is_unreachable && !matches!(result, Ty::VOID | Ty::ERROR | Ty::UNKNOWN);
        if lacks_return && !self.report.ignores(whole) {
            let message = format!("{what} must return {} on every path", self.show(result));
            let mut refusal =
                error(Code::MissingReturn, at, message).also(body.end, "it can end here without `return`");
            match body.block.last().map(|last| last.kind) {
                Some(StmtKind::Expr(last)) if last.ty == result => {
                    refusal = refusal.help("write `return` before the last value");
                }
                Some(StmtKind::Match(last)) if last.arms.iter().all(|arm| gives(arm.body, result)) => {
                    refusal = refusal.help("write `return match ... { ... };` to give its value");
                }
                _ => {}
            }
            self.report.add(refusal);
        }
    }

    pub(super) fn block(&mut self, block: &ast::Block<'a>) -> Block<'a> {
        self.in_block(|checker| {
            let mut statements = bumpalo::collections::Vec::with_capacity_in(block.statements.len(), checker.arena);
            let mut may_warn = !checker.scope.is_unreachable;
            for statement in block.statements.iter().filter(|statement| !matches!(statement.kind, ast::StmtKind::Empty))
            {
                let span = checker.span(statement.span);
                if let Some(in_sight) = &mut checker.findings.in_sight {
                    in_sight.note(&checker.scope, span);
                }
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
    pub(super) fn finish_body(&mut self, block: Block<'a>, written: bpvm_grammar::Span) -> Body<'a> {
        self.check_type_uses();
        self.finish_locals(block, written)
    }

    /// Those of them that a closure needs too.
    pub(super) fn finish_locals(&mut self, block: Block<'a>, written: bpvm_grammar::Span) -> Body<'a> {
        for local in &self.scope.locals {
            if !local.is_used && matches!(local.kind, LocalKind::Let | LocalKind::Var) && !local.name.starts_with('_') {
                let unused =
                    Diagnostic::warning(Code::UnusedLocal, format!("`{}` is never used", local.name)).at(local.span);
                self.report.add(unused.help("remove it, or begin its name with `_`"));
            }
        }
        let whole = self.span(written);
        Body {
            locals: self.slice(&self.scope.locals),
            block,
            end: Span { start: whole.end.saturating_sub(1), ..whole },
            makes_closures: self.scope.makes_closures,
            constant_makers: self.slice(&self.scope.constant_makers),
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
            ast::StmtKind::LetElse { variable, otherwise } => self.let_else(variable, &otherwise),
            ast::StmtKind::LetAll { names, value } => {
                let (value, types) = self.all_arguments(names, value);
                let locals = self.bind_all(names, &types);
                StmtKind::LetAll(self.slice(&locals), value)
            }
            ast::StmtKind::While(branch) => self.in_block(|checker| checker.while_loop(branch)),
            ast::StmtKind::For(for_loop) => self.in_block(|checker| checker.for_loop(for_loop)),
            ast::StmtKind::Match(written) => self.match_statement(written, span),
            ast::StmtKind::Block(block) => StmtKind::Block(self.block(&block)),
            ast::StmtKind::Defer(block) => self.defer(&block),
            ast::StmtKind::Race(arms) => self.race(arms, span),
            ast::StmtKind::Return(value) => self.return_statement(value, span),
            ast::StmtKind::Break => self.loop_jump(StmtKind::Break, "break", span),
            ast::StmtKind::Continue => self.loop_jump(StmtKind::Continue, "continue", span),
            ast::StmtKind::Empty => return None,
        })
    }

    fn local_variable(&mut self, variable: &ast::Variable<'a>) -> Option<StmtKind<'a>> {
        self.require_value(variable);
        let written = variable.ty.map(|ty| self.written_type(ty));
        let outer = self.scope.declaring.replace(variable.name.text);
        let value = match (written, variable.value) {
            (Some(ty), Some(value)) => self.check(value, ty),
            (None, Some(value)) => self.infer(value),
            (ty, None) => self.node(ExprKind::Start, ty.unwrap_or(Ty::ERROR), self.span(variable.name.span)),
        };
        self.scope.declaring = outer;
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
        self.scope.initializers.push((local, value));
        let placement = self.placement_of(value).filter(|_| written.is_none());
        self.scope.placements.extend(placement.map(|placement| (local, placement)));
        Some(StmtKind::Let(local, value))
    }

    /// A `const` in a body is a constant of the program, under a name such as `main.LIMIT`.
    fn local_constant(&mut self, name: ast::Name<'a>, ty: Ty, value: Typed<'a>) {
        let function = self.body_symbol();
        let count = self.findings.constants.entry((function.clone(), name.text.into())).or_default();
        *count += 1;
        let symbol = function.child(SymbolKind::LocalConstant(*count), name.text);
        let (span, kind) = (self.span(name.span), VariableKind::Const { shared: false });
        let mut constant = Variable { ty, ..Variable::new(Head::written(name.text, span).with_symbol(symbol), kind) };
        let (value, maker) = self.at_site(super::Site::Local(constant.head.clone()), |checker| checker.constant(value));
        self.scope.constant_makers.extend(maker);
        let value = value.filter(|_| self.is_the_same_in_all_instances(name.text, ty, span));
        set_value(&mut constant, value, &mut self.findings.meter);
        self.scope.bind(name.text, Binding::Const(self.arena.constant(constant)));
        self.index_name(name.text, span);
    }

    /// That of the function, the variable or the input of the REPL that is being checked.
    fn body_symbol(&self) -> Symbol {
        let model = self.model;
        let declaration =
            self.scope.function.map(Definition::Function).or(self.scope.variable.map(Definition::Variable));
        match (declaration, self.scope.owner) {
            (Some(member), Some(owner)) => model.head(owner).method_symbol(model.head(member)),
            (Some(declaration), None) => model.head(declaration).symbol(),
            (None, _) => self.scope.input.clone().unwrap_or_else(|| Symbol::script("<constant>")),
        }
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
        let value = self.draft_for(value, self.right_side_hint(op, ty));
        let chosen = self.arithmetic(op, ty, &value, span);
        if let Some(chosen) = chosen.as_ref().filter(|chosen| chosen.result != ty && chosen.result != Ty::ERROR) {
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
    pub(super) fn effect(&mut self, expr: &ast::Expr<'a>) -> Typed<'a> {
        let span = self.span(expr.span);
        let value = match expr.kind {
            ast::ExprKind::Array(_) | ast::ExprKind::Map(_) | ast::ExprKind::Conditional { .. } => {
                self.infer_loosely(expr)
            }
            ast::ExprKind::Match(written) => self.match_without_value(written, span),
            _ => match self.operand(expr, false) {
                Operand::Value(value) if value.ty == Ty::NONE => self.convert(value, Ty::ANY),
                Operand::Value(value) => value,
                operand => self.value_of(operand, span),
            },
        };
        match value.kind {
            ExprKind::Library(builtin, _) if builtin.is(Fact::NeverReturns) => self.scope.is_unreachable = true,
            ExprKind::Closure(_) => {
                let refusal = error(Code::Misplaced, span, "this makes a closure, but does nothing with it");
                self.report.add(refusal.help("give it a name with `let`, or pass it to something"));
            }
            ExprKind::Function(..) | ExprKind::LibraryFunction(_) | ExprKind::BoundMethod(..) => {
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
        self.in_block(|checker| {
            let head = checker.branch_head(branch, "if");
            Branch { body: checker.alternative(&branch.body, all_leave), ..head }
        })
    }

    fn return_statement(&mut self, value: Option<&ast::Expr<'a>>, span: Span) -> StmtKind<'a> {
        self.note_exit(span);
        if self.is_in_defer() {
            self.refuse_leaving_defer("return", span);
            self.scope.result = Some(Ty::ERROR);
        } else if self.scope.result.is_none() && self.scope.input.is_none() {
            self.report.add(error(Code::Misplaced, span, "`return` means something only in a function"));
            self.scope.result = Some(Ty::ERROR);
        }
        let value = match (value, self.scope.result.unwrap_or(Ty::VOID)) {
            (value, Ty::UNKNOWN) => self.first_result(value),
            (None, Ty::VOID | Ty::ERROR) => None,
            (None, result) => Some(self.refuse(error(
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
                    self.report.add(match self.scope.outer {
                        Some(_) => refusal.help("this `return` ends only the closure, from which no value is expected"),
                        None => refusal.help(format!(
                            "to give it one, write `-> {}` before its body",
                            self.model.types.lower(value.ty)
                        )),
                    });
                }
                None
            }
            (Some(value), result) => {
                let value = self.draft_for(value, result);
                Some(self.finish_result(value, result))
            }
        };
        self.scope.is_unreachable = true;
        StmtKind::Return(value)
    }

    /// The first `return` of a closure decides its result, if nothing else has.
    fn first_result(&mut self, value: Option<&ast::Expr<'a>>) -> Option<Typed<'a>> {
        let Some(value) = value else {
            self.scope.result = Some(Ty::VOID);
            return None;
        };
        let hint = self.scope.result_hint.unwrap_or(Ty::UNKNOWN);
        let mut value = self.draft_for(value, hint);
        if self.own_type(&value) == Ty::NONE {
            let refusal = error(Code::CannotInfer, value.span(), "nothing here says what this closure gives");
            let help = "write its result, as in `|n: int| -> int? { ... }`";
            value = Draft::Done(self.refuse(refusal.help(help)));
        }
        let value = self.finish_as_hinted(value, hint);
        // A `return` inside the value may have got there first.
        let result = self.scope.result.filter(|&ty| ty != Ty::UNKNOWN).unwrap_or(value.ty);
        self.scope.result = Some(result);
        Some(self.convert(value, result))
    }
}

/// Whether a block is one expression of a type.
fn gives(block: Block<'_>, ty: Ty) -> bool {
    matches!(block, [Stmt { kind: StmtKind::Expr(value), .. }] if value.ty == ty)
}
