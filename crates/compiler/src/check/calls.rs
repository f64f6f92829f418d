//! Everything that takes arguments, but the library: calls, conversions, struct literals and `new`.

use bpvm_bytecode::{FormatSpec, Span, UnaryOp};
use bpvm_grammar::ast;
use hashbrown::HashSet;

use super::arguments::{Arguments, Slots, wrong_count};
use super::library;
use super::literals::Undecided;
use super::names::Operand;
use super::places::Change;
use super::{BodyChecker, Typed, error};
use crate::model::{ClassId, Definition, VariableId};
use crate::tree::{Callee, ExprKind, Piece};
use crate::types::{Ty, TyKind};
use crate::{Code, Diagnostic};

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn call(
        &mut self,
        callee: Operand<'a>,
        callee_span: Span,
        arguments: Arguments<'_, 'a>,
        span: Span,
    ) -> Typed<'a> {
        let (callee, id) = match callee {
            Operand::Function(id) => (Callee::Function(id), id),
            Operand::SuperMethod(parent, id) => (Callee::Super(parent, id), id),
            Operand::Method(receiver, id) => {
                if self.model[id].is_mut {
                    self.check_place(receiver, Change::MutCall(id));
                }
                (Callee::Method(receiver, id), id)
            }
            Operand::EventMethod(event, name) => return self.event_call(event, name, arguments, span),
            Operand::Library(name) => {
                if library::is_only_awaited(name) {
                    self.check_launch(name, false, span);
                }
                return self.library_call(None, name, arguments, span);
            }
            Operand::LibraryMethod(receiver, name) => return self.library_call(Some(receiver), name, arguments, span),
            Operand::Type(ty) => return self.construct(ty, arguments, span),
            Operand::Variants(id) if arguments.is_empty() => {
                let element = self.model.intern(TyKind::Enum(id));
                let ty = self.model.intern(TyKind::Array(element));
                return self.node(ExprKind::Variants(id), ty, span);
            }
            Operand::Variants(_) => {
                return self.refuse_call(wrong_count("`values`", 0, 0, arguments.len(), span), arguments);
            }
            Operand::Value(_) | Operand::Super(_) | Operand::Event(_) => {
                let function = self.value_of(callee, callee_span);
                return self.call_value(function, arguments, span);
            }
        };
        if self.model[id].is_async {
            self.check_launch(&self.model[id].head.name, true, span);
        }
        let arguments = self.fill(Slots::Parameters(id), arguments, span);
        self.node(ExprKind::Call(callee, arguments), self.model[id].result, span)
    }

    pub(super) fn new_object(
        &mut self,
        written: &ast::Expr<'a>,
        arguments: Arguments<'_, 'a>,
        span: Span,
    ) -> Typed<'a> {
        let class_span = self.span(written.span);
        let class = match self.operand(written, false) {
            Operand::Type(ty) => {
                let refusal = error(
                    Code::WrongKind,
                    class_span,
                    format!("`new` needs a class, and {} is not one", self.show(ty)),
                );
                self.refuse(match self.model.types[ty] {
                    TyKind::Struct(_) | TyKind::Vec2 | TyKind::Vec3 => refusal.help("a struct is built without `new`"),
                    _ => refusal,
                })
            }
            operand => self.value_of(operand, class_span),
        };
        let id = match self.model.types[class.ty] {
            TyKind::Class(ClassId::TASK) => {
                let refusal = error(Code::WrongKind, class_span, "a `Task` is not made with `new`");
                return self.refuse_call(refusal.help("start one with `async`, as in `async patrol()`"), arguments);
            }
            TyKind::Class(id) => id,
            TyKind::Error => return self.skip_arguments(arguments, span),
            _ => {
                let message = format!("`new` needs a class, but this is a value of type {}", self.show(class.ty));
                return self.refuse_call(error(Code::TypeMismatch, class_span, message), arguments);
            }
        };
        let (mut given, mut seen) = (Vec::new(), HashSet::new());
        for argument in arguments {
            let property = self.property_argument(Definition::Class(id), argument, &mut seen);
            if let Some((property, name)) = property.zip(argument.name).filter(|&(id, _)| self.model[id].flags.fold) {
                self.check_dynamic(self.holder_of(class), property, self.span(name.span));
            }
            let ty = property.map_or(Ty::ERROR, |property| self.variable_type(property));
            let value = self.check(argument.value, ty);
            given.extend(property.map(|property| (property, value)));
        }
        let ty = self.model.intern(TyKind::Object(id));
        self.node(ExprKind::New { class, arguments: self.slice(&given) }, ty, span)
    }

    /// Refuses a call, and still finds the mistakes inside its arguments.
    pub(super) fn refuse_call(&mut self, refusal: Diagnostic, arguments: Arguments<'_, 'a>) -> Typed<'a> {
        let span = self.refuse(refusal).span;
        self.skip_arguments(arguments, span)
    }

    fn skip_arguments(&mut self, arguments: Arguments<'_, 'a>, span: Span) -> Typed<'a> {
        for argument in arguments {
            self.draft(argument.value);
        }
        self.invalid(span)
    }

    fn property_argument(
        &mut self,
        class: Definition,
        argument: &ast::Argument<'a>,
        seen: &mut HashSet<VariableId>,
    ) -> Option<VariableId> {
        let Some(&ast::Name { text: name, span }) = argument.name else {
            let refusal = error(Code::Arguments, self.span(argument.value.span), "the arguments of `new` need names");
            self.report.add(refusal.help("name the property, as in `new Boss(health: 9.0)`"));
            return None;
        };
        let span = self.span(span);
        let refusal = match self.find_member(class, name, span)? {
            Definition::Variable(id) if self.refuses_event(id, span) => return None,
            Definition::Variable(id) if self.model[id].flags.read_only => {
                error(Code::ReadOnly, span, format!("`{name}` is read-only"))
            }
            Definition::Variable(id) if seen.insert(id) => return Some(id),
            Definition::Variable(_) => error(Code::Arguments, span, format!("`{name}` is given twice")),
            _ => error(Code::WrongKind, span, format!("`{name}` is a method, not a property")),
        };
        self.report.add(refusal);
        None
    }

    fn call_value(&mut self, function: Typed<'a>, arguments: Arguments<'_, 'a>, span: Span) -> Typed<'a> {
        match self.model.types[function.ty] {
            TyKind::Function(parameters, result) => {
                let arguments = self.fill(Slots::Unnamed(parameters), arguments, span);
                self.node(ExprKind::Call(Callee::Value(function), arguments), result, span)
            }
            TyKind::Error => self.skip_arguments(arguments, span),
            kind => {
                let refusal = error(
                    Code::WrongKind,
                    function.span,
                    format!("a value of type {} cannot be called", self.show(function.ty)),
                );
                let name = match function.kind {
                    ExprKind::Local(id) => self.scope.local(id).name.to_string(),
                    ExprKind::Global(id) | ExprKind::Const(id) | ExprKind::Property { property: id, .. } => {
                        self.model[id].head.name.to_string()
                    }
                    _ => String::new(),
                };
                let refusal = match kind {
                    TyKind::Class(_) => refusal.help("write `new` before it to make an object"),
                    _ if library::has_function(&name) => {
                        refusal.help(format!("the program's own `{name}` hides the built-in function"))
                    }
                    _ => refusal,
                };
                self.refuse_call(refusal, arguments)
            }
        }
    }

    /// A type's name, called: a struct literal or a conversion.
    fn construct(&mut self, ty: Ty, arguments: Arguments<'_, 'a>, span: Span) -> Typed<'a> {
        let refusal = match (self.model.types[ty], arguments) {
            (TyKind::Struct(_) | TyKind::Vec2 | TyKind::Vec3, _) => {
                let fields = self.fill(Slots::Fields(ty), arguments, span);
                return self.node(ExprKind::Struct(fields), ty, span);
            }
            (TyKind::Int | TyKind::Float | TyKind::String, [ast::Argument { name: None, value, is_base: false }]) => {
                let value = self.draft(value);
                let value = self.finish_alone(value, Undecided::UseAny);
                return self.conversion(value, ty, span);
            }
            (TyKind::Int | TyKind::Float | TyKind::String, _) => {
                error(Code::Arguments, span, format!("{} takes one argument, with no name", self.show(ty)))
            }
            _ => error(Code::WrongKind, span, format!("the type {} cannot be called", self.show(ty))),
        };
        self.refuse_call(refusal, arguments)
    }

    fn conversion(&mut self, value: Typed<'a>, to: Ty, span: Span) -> Typed<'a> {
        let kind = match (self.model.types[value.ty], to) {
            (_, Ty::STRING) => ExprKind::Format(self.slice(&[Piece::Value(value, FormatSpec::default())])),
            _ if self.converts(value.ty, to) => return self.convert(value, to),
            (TyKind::Float, Ty::INT) => ExprKind::Unary(UnaryOp::FloatToInt, value),
            (TyKind::Enum(_), Ty::INT) => ExprKind::Unary(UnaryOp::EnumToInt, value),
            (TyKind::Bool, Ty::INT) => ExprKind::Unary(UnaryOp::BoolToInt, value),
            (from, _) => {
                let refusal =
                    error(Code::BadCast, span, format!("cannot convert {} to {}", self.show(value.ty), self.show(to)));
                let to = self.model.types.lower(to);
                return self.refuse(match from {
                    TyKind::String => refusal.help(format!("read a number from text with `to_{to}(fallback)`")),
                    TyKind::Any => refusal.help(format!("take the value out with `as {to}`")),
                    _ => refusal,
                });
            }
        };
        self.node(kind, to, span)
    }
}
