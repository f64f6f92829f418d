//! Calls, struct literals and `new`. Arguments run in the order they were written, whatever order they are passed in.

use bpvm_bytecode::{
    self as bytecode, Builtin, ClassOperand, Constant, Fact, Instr, NamedArgument, Place, PlaceBase, Reg, Span,
};

use super::checked;
use super::emitter::{Emitter, Site, register};
use crate::model::{FunctionId, VariableId};
use crate::tree::{Argument, Callee, Expr, ExprKind, Literal, LocalId};
use crate::types::{Ty, TyKind};

/// A struct literal that leaves out more fields than this starts from the struct's start value, so that its code is
/// in proportion to its source.
const MAX_LISTED_DEFAULTS: usize = 16;

impl<'a> Emitter<'_, 'a> {
    pub(super) fn call(&mut self, call: &Expr<'a>, callee: Callee<'a>, given: &[Argument<'a>], dst: Option<Reg>) {
        if let Callee::Method(receiver, id) = callee
            && self.model[id].is_mut
        {
            return self.mut_call(call, receiver, id, given, dst);
        }
        let (callee, arguments, subject) = self.callee_and_arguments(callee, given, call.span);
        self.emit_at(Instr::Call { dst, callee, arguments }, Site { span: call.span, subject });
    }

    /// Evaluates all that a call needs. It also gives the span that a failure names.
    pub(super) fn callee_and_arguments(
        &mut self,
        callee: Callee<'a>,
        given: &[Argument<'a>],
        span: Span,
    ) -> (bytecode::Callee, Vec<Reg>, Span) {
        let model = self.model;
        let name = |id: FunctionId| model[id].head.name.clone();
        match callee {
            Callee::Function(id) => {
                (bytecode::Callee::Function(model[id].head.symbol()), self.arguments(None, id, given, span), span)
            }
            Callee::Method(receiver, id) => {
                let callee = if model.types.is_object(receiver.ty) {
                    bytecode::Callee::Method
                } else {
                    bytecode::Callee::Struct
                };
                let object = self.value(receiver);
                (callee(name(id)), self.arguments(Some(object), id, given, span), receiver.span)
            }
            Callee::Super(parent, id) => {
                let callee = bytecode::Callee::Super { class: model[parent].head.symbol(), name: name(id) };
                (callee, self.arguments(Some(register(LocalId::SELF)), id, given, span), span)
            }
            Callee::Value(function) => {
                let callee = bytecode::Callee::Value(self.value(function));
                (callee, given.iter().map(|argument| self.value(argument.value)).collect(), function.span)
            }
        }
    }

    pub(super) fn library_call(&mut self, builtin: Builtin, given: &[&'a Expr<'a>], dst: Option<Reg>, span: Span) {
        let subject = builtin.info().receiver.map_or(span, |_| given[0].span);
        let arguments = given.iter().map(|argument| self.value(argument)).collect();
        self.emit_at(
            Instr::Call { dst, callee: bytecode::Callee::Builtin(builtin), arguments },
            Site { span, subject },
        );
        if builtin.is(Fact::NeverReturns) {
            self.end_path(span);
        }
    }

    pub(super) fn new_object(
        &mut self,
        class: &'a Expr<'a>,
        given: &[(VariableId, &'a Expr<'a>)],
        dst: Reg,
        span: Span,
    ) {
        let site = Site { span, subject: class.span };
        let class = match class.kind {
            ExprKind::Literal(Literal::Class(id)) => ClassOperand::Named(self.model[id].head.symbol()),
            _ => ClassOperand::Value(self.value(class)),
        };
        let argument = |&(id, value): &(VariableId, _)| NamedArgument {
            name: self.model[id].head.name.clone(),
            value: self.value(value),
        };
        let arguments = given.iter().map(argument).collect();
        self.emit_at(Instr::New { dst, class, arguments }, site);
    }

    pub(super) fn struct_literal(&mut self, literal: &Expr<'a>, given: &[Argument<'a>], dst: Reg) {
        let (model, span) = (self.model, literal.span);
        let fields = match model.types[literal.ty] {
            TyKind::Struct(id) if model[id].fields.len() > given.len() + MAX_LISTED_DEFAULTS => {
                let src = self.constant(checked(model[id].start.clone()), literal.ty, span);
                for argument in given {
                    let name = model[model[id].fields[argument.position as usize]].head.name.clone();
                    let place = Place { base: PlaceBase::Register(src), fields: vec![name] };
                    let instr = Instr::Store { place, src: self.value(argument.value) };
                    self.emit(instr, span);
                }
                return self.emit(Instr::Move { dst, src }, span);
            }
            TyKind::Struct(id) => {
                let fields = &model[id].fields;
                self.in_order(fields.len(), given, |emitter, position| emitter.default(fields[position], span))
            }
            _ => {
                let axes = model.types.lower(literal.ty).axes().map_or(0, <[_]>::len);
                self.in_order(axes, given, |emitter, _| emitter.constant(Constant::Float(0.0), Ty::FLOAT, span))
            }
        };
        self.emit(Instr::MakeStruct { dst, fields }, span);
    }

    /// A `mut fn` works on a copy, which is stored back when it returns. The copy is taken after the arguments have
    /// run, or a change that one of them made to the receiver would be lost.
    fn mut_call(
        &mut self,
        call: &Expr<'a>,
        receiver: &'a Expr<'a>,
        id: FunctionId,
        given: &[Argument<'a>],
        dst: Option<Reg>,
    ) {
        let access = self.access(receiver);
        let copy = self.temporary(receiver.ty);
        let arguments = self.arguments(Some(copy), id, given, call.span);
        self.load(&access, copy);
        // `dst` may be the receiver's own variable, so it is written after the copy is stored.
        let result = dst.map(|_| self.temporary(call.ty));
        let callee = bytecode::Callee::Struct(self.model[id].head.name.clone());
        self.emit_at(Instr::Call { dst: result, callee, arguments }, Site { span: call.span, subject: receiver.span });
        self.store(access, copy, None);
        if let (Some(dst), Some(src)) = (dst, result) {
            self.emit(Instr::Move { dst, src }, call.span);
        }
    }

    pub(super) fn arguments(
        &mut self,
        receiver: Option<Reg>,
        id: FunctionId,
        given: &[Argument<'a>],
        span: Span,
    ) -> Vec<Reg> {
        let parameters = &self.model[id].parameters;
        let mut arguments = self.in_order(parameters.len(), given, |emitter, position| {
            emitter.default(parameters[position].default.expect("the checker refuses a missing argument"), span)
        });
        arguments.splice(..0, receiver);
        arguments
    }

    /// Evaluates arguments, and lists `count` registers by position, with `default` for those not given.
    fn in_order(
        &mut self,
        count: usize,
        given: &[Argument<'a>],
        default: impl Fn(&mut Self, usize) -> Reg,
    ) -> Vec<Reg> {
        let mut slots = vec![None; count];
        for argument in given {
            slots[argument.position as usize] = Some(self.value(argument.value));
        }
        slots.into_iter().enumerate().map(|(position, slot)| slot.unwrap_or_else(|| default(self, position))).collect()
    }

    fn default(&mut self, id: VariableId, span: Span) -> Reg {
        self.constant(checked(self.model[id].value.clone()), self.model[id].ty, span)
    }
}
