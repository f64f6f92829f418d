//! The initializers of variables. One is a constant where it can be, and for a global or a property is otherwise code.

use bpvm_bytecode::{Builtin, Constant, Span};
use bpvm_grammar::ast::{self, ExprKind, LinkKind, StringPart, SuffixKind};

use super::written::built_in_type;
use super::{BodyChecker, Typed, error};
use crate::model::{Definition, VariableId, VariableKind};
use crate::tree::{self, Body, LocalId, LocalKind, Stmt, StmtKind};
use crate::types::Ty;
use crate::{Code, prelude, with_stack};

/// An initializer that has been checked, with the locals of its scope.
#[derive(Clone, Copy)]
pub(super) struct Initializer<'a> {
    pub value: Typed<'a>,
    /// It has no statements yet.
    frame: Body<'a>,
}

impl<'a> BodyChecker<'a, '_> {
    /// Checks an initializer against the variable's type, or with none for its own.
    ///
    /// That of a property is constant if it is so when the object's members are ignored, and so in `var speed = speed * 2;`
    /// the second `speed` may be a constant. Only one that is not sees `self`.
    pub(super) fn initializer(&mut self, id: VariableId, written: &ast::Expr<'a>, ty: Option<Ty>) -> Initializer<'a> {
        let check = |checker: &mut Self| match ty {
            Some(ty) => checker.check(written, ty),
            None => checker.infer(written),
        };
        let value = match self.model[id].kind {
            VariableKind::Property(class) => {
                let without_self = self.may_be_constant(written, false).then(|| check(self));
                without_self.filter(|&value| !self.needs_code(value)).unwrap_or_else(|| {
                    let own = self.model.own_type(Definition::Class(class)).unwrap_or(Ty::ERROR);
                    self.scope.receiver = Some(own);
                    self.declare_local("self", self.span(written.span), own, LocalKind::Receiver { mutable: false });
                    check(self)
                })
            }
            _ => check(self),
        };
        Initializer { value, frame: self.finish_locals(&[], written.span) }
    }

    /// The value that a variable has in the model. An initializer that becomes code is added to the demands.
    pub(super) fn initial_value(
        &mut self,
        id: VariableId,
        Initializer { value, frame }: Initializer<'a>,
    ) -> Option<Constant> {
        let (variable, span) = (&self.model[id], value.span);
        let (kind, start) = match variable.kind {
            VariableKind::Global { .. } => match self.constant_if_possible(value) {
                Some(constant) => return Some(constant),
                None => (StmtKind::Return(Some(value)), None),
            },
            VariableKind::Property(_) if variable.flags.fold && self.needs_code(value) => {
                let message = format!("`{}` is `@fold`, so its default must be constant", variable.head.name);
                self.report
                    .add(error(Code::NotConstant, span, message).help("remove `@fold` to compute it for each object"));
                return None;
            }
            // It has `self`, so it was not constant without.
            VariableKind::Property(_) if let Some(receiver) = frame.locals.first() => {
                let object = self.node(tree::ExprKind::Local(LocalId::SELF), receiver.ty, span);
                if !self.needs_code(value) {
                    return self.constant(value);
                }
                let target = self.node(tree::ExprKind::Property { object, property: id, stored: true }, value.ty, span);
                (StmtKind::Assign { target, operation: None, value }, self.start_value(value.ty))
            }
            VariableKind::Const { .. } => {
                let constant = self.constant(value)?;
                let at = variable.head.span().unwrap_or(span);
                return self.is_the_same_in_all_instances(&variable.head.name, value.ty, at).then_some(constant);
            }
            _ => return self.constant(value),
        };
        let body = Body { block: self.slice(&[Stmt { kind, span }]), end: span, ..frame };
        self.demands().initializers.push((id, body));
        start
    }

    /// Whether an expression could be constant, to judge by its form and by what its names mean outside an object. It is
    /// true of every one that is. `is_base` says that a member, an index or a call follows it.
    fn may_be_constant(&self, expr: &ast::Expr<'a>, is_base: bool) -> bool {
        let inner = |expr| with_stack(|| self.may_be_constant(expr, false));
        match expr.kind {
            ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Bool(_) | ExprKind::None | ExprKind::String(_) => true,
            ExprKind::Error | ExprKind::Table(_) => true,
            ExprKind::SelfValue
            | ExprKind::Super
            | ExprKind::New { .. }
            | ExprKind::Closure(_)
            | ExprKind::Match(_) => false,
            ExprKind::Name(name) => self.may_name_a_constant(name, self.span(expr.span), is_base),
            ExprKind::Parenthesized(operand) => with_stack(|| self.may_be_constant(operand, is_base)),
            ExprKind::Prefix(_, operand) => inner(operand),
            ExprKind::Interpolation(parts) => parts.iter().all(|part| match part {
                StringPart::Text(_) => true,
                StringPart::Value { value, .. } => inner(value),
            }),
            ExprKind::Array(items) => items.iter().all(|item| inner(item)),
            ExprKind::Repeat { value, count } => inner(value) && inner(count),
            ExprKind::Map(entries) => entries.iter().all(|(key, value)| inner(key) && inner(value)),
            ExprKind::Conditional { condition, then, otherwise } => inner(condition) && inner(then) && inner(otherwise),
            ExprKind::Chain(first, links) => {
                inner(first)
                    && links.iter().all(|link| !matches!(link.kind, LinkKind::Binary(_, right) if !inner(right)))
            }
            ExprKind::Postfix(first, suffixes) => {
                let may_begin = match self.qualified_start(first, suffixes) {
                    Some((module, name)) => name
                        .and_then(|name| self.model.in_module(module.text, name.text))
                        .is_none_or(|found| self.may_be_a_constant(found, is_base || suffixes.len() > 1)),
                    None => with_stack(|| self.may_be_constant(first, true)),
                };
                may_begin
                    && suffixes.iter().all(|suffix| match suffix.kind {
                        SuffixKind::Call(arguments) => arguments.iter().all(|argument| inner(argument.value)),
                        SuffixKind::Index(index) => inner(index),
                        SuffixKind::Member(_) | SuffixKind::Optional | SuffixKind::MissingMember => true,
                    })
            }
        }
    }

    fn may_name_a_constant(&self, name: &str, span: Span, is_base: bool) -> bool {
        let model = self.model;
        let member =
            self.scope.owner.and_then(|owner| model.member(owner, name)).filter(|&member| model.is_static(member));
        let is_member = || self.scope.owner.is_some_and(|owner| model.member(owner, name).is_some());
        match member.or_else(|| model.top_level_at(name, self.place_of(span))) {
            // Whoever writes `var hp = max_hp;` beside a property `max_hp` does not mean a function of that name.
            Some(Definition::Function(_)) if !is_base && member.is_none() && is_member() => false,
            Some(definition) => self.may_be_a_constant(definition, is_base),
            None => {
                let is_maths = || self.overloads(None, name).any(|builtin| builtin.maths().is_some());
                Builtin::constant(name).is_some() || is_base && (built_in_type(name).is_some() || is_maths())
            }
        }
    }

    fn may_be_a_constant(&self, definition: Definition, is_base: bool) -> bool {
        let model = self.model;
        match definition {
            Definition::Variable(id) => matches!(model[id].kind, VariableKind::Const { .. }),
            Definition::Function(id) => {
                !is_base || model[id].head.span().is_some_and(|span| prelude::is_pure(span.file))
            }
            Definition::Class(_) => true,
            _ => is_base,
        }
    }
}
