//! `while`, `for`, `break` and `continue`.

use bpvm_bytecode::{Constant, Span};
use bpvm_grammar::ast::{self, ForSource};

use super::{BodyChecker, Typed, error};
use crate::tree::{Block, Branch, ExprKind, Literal, LocalKind, StmtKind};
use crate::types::{Ty, TyKind};
use crate::{Code, Diagnostic};

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn while_loop(&mut self, written: &ast::Branch<'a>) -> StmtKind<'a> {
        let head = self.loop_head(|checker| checker.branch_head(written, "while"));
        let is_endless = matches!(head.condition.kind, ExprKind::Literal(Literal::Bool(true)));
        StmtKind::While(Branch { body: self.loop_body(&written.body, is_endless), ..head })
    }

    pub(super) fn for_loop(&mut self, for_loop: &ast::For<'a>) -> StmtKind<'a> {
        let &ast::For { first, second, source, ref body } = for_loop;
        let (source, problem) = match source {
            ForSource::Range { start, end, inclusive, step } => {
                let (start, end) = (self.check(start, Ty::INT), self.check(end, Ty::INT));
                let step = step.map(|step| self.check(step, Ty::INT));
                if second.is_none() {
                    for part in [start, end].into_iter().chain(step) {
                        self.note_initializer(part);
                    }
                    self.warn_if_empty([start, end], inclusive, step);
                    let counter = self.bind(first, Ty::INT, LocalKind::Bound);
                    let body = self.loop_body(body, false);
                    return StmtKind::ForRange { counter, start, end, inclusive, step, body };
                }
                (start, Some("a loop over a range takes one name".into()))
            }
            ForSource::Collection(source) => {
                let source = self.infer(source);
                self.note_initializer(source);
                let problem = match (self.model.types[source.ty], second) {
                    (TyKind::Array(element), _) => {
                        let position = second.map(|_| self.bind(first, Ty::INT, LocalKind::Bound));
                        let element = self.bind(second.unwrap_or(first), element, LocalKind::Element);
                        return StmtKind::ForArray {
                            position,
                            element,
                            array: source,
                            body: self.loop_body(body, false),
                        };
                    }
                    (TyKind::Map(key, value), Some(second)) => {
                        let (key, value) =
                            (self.bind(first, key, LocalKind::Bound), self.bind(second, value, LocalKind::MapValue));
                        return StmtKind::ForMap { key, value, map: source, body: self.loop_body(body, false) };
                    }
                    (TyKind::Error, _) => None,
                    (TyKind::Map(..), _) => {
                        Some("a loop over a map takes two names, as in `for key, value in map`".into())
                    }
                    _ => Some(format!("`for` needs a range, an array or a map, not {}", self.show(source.ty))),
                };
                (source, problem)
            }
        };
        if let Some(message) = problem {
            let mut refusal = error(Code::TypeMismatch, source.span, message);
            refusal.helps.extend(self.source_help(source.ty));
            self.report.add(refusal);
        }
        for name in [Some(first), second].into_iter().flatten() {
            self.bind(name, Ty::ERROR, LocalKind::Bound);
        }
        StmtKind::Block(self.loop_body(body, false))
    }

    pub(super) fn loop_jump(&mut self, jump: StmtKind<'a>, keyword: &str, span: Span) -> StmtKind<'a> {
        self.note_exit(span);
        let is_in_defer = self.is_in_defer();
        match self.scope.loops.last_mut() {
            Some(has_break) => *has_break |= matches!(jump, StmtKind::Break),
            None if is_in_defer => self.refuse_leaving_defer(keyword, span),
            None => {
                let mut refusal = error(Code::Misplaced, span, format!("`{keyword}` means something only in a loop"));
                if self.scope.outer.as_ref().is_some_and(|outer| !outer.loops.is_empty()) {
                    refusal = refusal.help("a closure cannot leave the loop round it: `return` ends the closure");
                }
                self.report.add(refusal);
            }
        }
        self.scope.is_unreachable = true;
        jump
    }

    /// The test of a `while` runs at each turn, so a jump in it would be unclear about its loop. It sees none.
    fn loop_head<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.scope.loops);
        let head = work(self);
        self.scope.loops = outer;
        head
    }

    fn loop_body(&mut self, body: &ast::Block<'a>, is_endless: bool) -> Block<'a> {
        self.scope.loops.push(false);
        let body = self.alternative(body, &mut false);
        let has_break = self.scope.loops.pop() == Some(true);
        self.scope.is_unreachable |= is_endless && !has_break;
        body
    }

    fn source_help(&self, ty: Ty) -> Option<String> {
        let has_values = |owner| self.model.member(owner, "values").is_some();
        match self.model.types[ty] {
            TyKind::String => Some("loop over its `chars()`".into()),
            TyKind::Optional(_) => Some("it may be `none`: open it first, as in `items ?? []`".into()),
            TyKind::Object(_) if self.model.owner_of(ty).is_some_and(has_values) => {
                Some("loop over its `values()`".into())
            }
            _ => None,
        }
    }

    fn warn_if_empty(&mut self, [start, end]: [Typed<'a>; 2], inclusive: bool, step: Option<Typed<'a>>) {
        let mut number = |value| match self.small_constant(value) {
            Some(Constant::Int(number)) => Some(number),
            _ => None,
        };
        let Some(last) = number(end) else { return };
        let (Some(first), Some(stride)) = (number(start), step.map_or(Some(1), number)) else { return };
        let is_backwards = if stride < 0 { first < last } else { first > last };
        if stride != 0 && (is_backwards || first == last && !inclusive) {
            let span = Span { end: step.unwrap_or(end).span.end, ..start.span };
            let warning = Diagnostic::warning(Code::EmptyRange, "this range is empty, so the loop never runs").at(span);
            self.report.add(match stride {
                1.. if is_backwards => warning.help("to count down, give it a negative step, as in `10..0 by -1`"),
                _ => warning,
            });
        }
    }
}
