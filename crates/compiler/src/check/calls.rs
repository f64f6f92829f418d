//! Calls of functions, methods and function values.

use bpvm_bytecode::Span;

use super::arguments::{Arguments, CallSite, Slots, wrong_count};
use super::inference::Inference;
use super::library;
use super::names::Operand;
use super::places::Change;
use super::{BodyChecker, Typed, error};
use crate::model::{Bindings, Definition, FunctionId};
use crate::tree::{Argument, Callee, ExprKind};
use crate::types::{Ty, TyKind, TyList};
use crate::{Code, Diagnostic};

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn call(&mut self, callee: Operand<'a>, callee_span: Span, site: CallSite<'_, 'a>) -> Typed<'a> {
        let CallSite { arguments, span, .. } = site;
        match callee {
            Operand::Function(id) if self.model[id].head.is_prelude() && self.model[id].owner.is_none() => {
                self.prelude_function_call(id, site)
            }
            Operand::Function(id) => self.call_declared(id, None, site, |types| Callee::Function(id, types)),
            Operand::InheritedStatic(class, id) => {
                self.call_declared(id, Some(class), site, |types| Callee::Function(id, types))
            }
            Operand::SuperMethod(parent, id) => {
                if self.model[id].is_abstract {
                    let message = format!("`{}` is abstract, so `super` has nothing to call", self.model[id].head.name);
                    self.report.add(error(Code::Abstract, callee_span, message));
                }
                self.call_declared(id, Some(parent), site, |types| Callee::Super(parent, id, types))
            }
            Operand::Method(receiver, id) => {
                if self.model[id].is_mut {
                    self.check_place(receiver, Change::MutCall(id));
                }
                self.call_declared(id, Some(receiver.ty), site, |types| Callee::Method(receiver, id, types))
            }
            Operand::EventMethod(event, name) => self.event_call(event, name, site),
            Operand::Library(name) => {
                if library::is_only_awaited(name) {
                    self.check_launch(name, false, span);
                }
                self.library_call(None, name, arguments, span)
            }
            Operand::LibraryMethod(receiver, name) => self.library_call(Some(receiver), name, arguments, span),
            Operand::PreludeMethod(receiver, id) => self.prelude_method_call(receiver, id, site),
            Operand::Type(ty) => self.construct(ty, site),
            Operand::Variant(id, index) => self.variant_literal(id, index, site),
            Operand::Variants(id) if arguments.is_empty() => self.all_variants(id, site),
            Operand::Variants(_) => self.refuse_call(wrong_count("`values`", 0, 0, arguments.len(), span), arguments),
            Operand::Value(_) | Operand::OpenVariant(_) | Operand::Super(_) | Operand::Event(_) => {
                let function = self.value_of(callee, callee_span);
                self.call_value(function, site)
            }
        }
    }

    /// The type parameters of a function, of which the type of a receiver settles those of its owner.
    pub(super) fn generics_of_call(&self, id: FunctionId, receiver: Option<Ty>) -> Inference {
        let (model, subject) = (self.model, Definition::Function(id));
        match receiver {
            _ if model[id].generics.is_empty() => Inference::default(),
            Some(ty) => Inference::new(subject, model.own_generics(id), model.bindings_of(ty)),
            None => Inference::new(subject, &model[id].generics, Bindings::default()),
        }
    }

    /// A call whose arguments have been checked. `callee` is given its type arguments.
    pub(super) fn finish_call(
        &mut self,
        id: FunctionId,
        inference: &Inference,
        arguments: &'a [Argument<'a>],
        span: Span,
        callee: impl FnOnce(TyList) -> Callee<'a>,
    ) -> Typed<'a> {
        let result = self.model.substitute(self.model[id].result, &inference.known);
        self.node(ExprKind::Call(callee(self.type_arguments(id, inference)), arguments), result, span)
    }

    pub(super) fn type_arguments(&self, id: FunctionId, inference: &Inference) -> TyList {
        match &self.model[id].generics[..] {
            [] => TyList::EMPTY,
            generics => self.model.types.list(&inference.arguments(generics)),
        }
    }

    pub(super) fn call_declared(
        &mut self,
        id: FunctionId,
        receiver: Option<Ty>,
        site: CallSite<'_, 'a>,
        callee: impl FnOnce(TyList) -> Callee<'a>,
    ) -> Typed<'a> {
        if self.model[id].is_async {
            self.check_launch(&self.model[id].head.name, true, site.span);
        }
        let mut inference = self.generics_of_call(id, receiver);
        self.expect(&mut inference, self.model[id].result, site.expected);
        let arguments = self.fill(Slots::Parameters(id), site, &mut inference);
        self.finish_call(id, &inference, arguments, site.span, callee)
    }

    /// A function as a value. A generic one takes its type arguments from the type that is expected, and from the class
    /// that it is named through.
    pub(super) fn function_value(&mut self, id: FunctionId, class: Option<Ty>, expected: Ty, span: Span) -> Typed<'a> {
        let (model, id) = (self.model, self.prelude_overload_for(id, expected));
        let mut inference = self.generics_of_call(id, class);
        if let Some((parameters, result)) = model.types.signature(expected) {
            for (parameter, &given) in model[id].parameters.iter().zip(parameters) {
                self.pass(&mut inference, parameter.ty, given);
            }
            self.expect(&mut inference, model[id].result, result);
        } else if expected == Ty::ERROR {
            inference.spoil();
        }
        self.settle_parameters(&mut inference, span);
        let ty = model.substitute(model.signature(id), &inference.known);
        self.node(ExprKind::Function(id, self.type_arguments(id, &inference)), ty, span)
    }

    /// Refuses a call, and still finds the mistakes inside its arguments.
    pub(super) fn refuse_call(&mut self, refusal: Diagnostic, arguments: Arguments<'_, 'a>) -> Typed<'a> {
        let span = self.refuse(refusal).span;
        self.skip_arguments(arguments, span)
    }

    pub(super) fn skip_arguments(&mut self, arguments: Arguments<'_, 'a>, span: Span) -> Typed<'a> {
        for argument in arguments {
            self.draft_for(argument.value, Ty::ERROR);
        }
        self.invalid(span)
    }

    fn call_value(&mut self, function: Typed<'a>, site: CallSite<'_, 'a>) -> Typed<'a> {
        let CallSite { arguments, span, .. } = site;
        match self.model.types[function.ty] {
            kind @ (TyKind::Function(parameters, result) | TyKind::AsyncFunction(parameters, result)) => {
                if matches!(kind, TyKind::AsyncFunction(..)) {
                    self.check_launch(&self.name_of_value(function).unwrap_or("this".into()), true, span);
                }
                let arguments = self.fill(Slots::Unnamed(parameters), site, &mut Inference::default());
                self.node(ExprKind::Call(Callee::Value(function), arguments), result, span)
            }
            TyKind::Error => self.skip_arguments(arguments, span),
            kind => {
                let refusal = error(
                    Code::WrongKind,
                    function.span,
                    format!("a value of type {} cannot be called", self.show(function.ty)),
                );
                let name = self.name_of_value(function).unwrap_or_default();
                let refusal = match kind {
                    TyKind::Class(_) => refusal.help("write `new` before it to make an object"),
                    _ if library::has_function(&name) || crate::prelude::names().any(|other| other == name) => {
                        refusal.help(format!("the program's own `{name}` hides the built-in function"))
                    }
                    _ => refusal,
                };
                self.refuse_call(refusal, arguments)
            }
        }
    }

    fn name_of_value(&self, value: Typed<'a>) -> Option<String> {
        match value.kind {
            ExprKind::Local(id) => Some(self.scope.locals[id.0 as usize].name.to_string()),
            ExprKind::Global(id) | ExprKind::Const(id) | ExprKind::Property { property: id, .. } => {
                Some(self.model[id].head.name.to_string())
            }
            _ => None,
        }
    }
}
