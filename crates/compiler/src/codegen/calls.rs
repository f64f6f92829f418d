//! Calls, struct literals and `new`. Arguments run in the order they were written, whatever order they are passed in.

use bpvm_bytecode::{
    self as bytecode, Builtin, ClassOperand, Constant, Fact, Instr, NamedArgument, Place, PlaceBase, Reg, Span,
};

use super::definitions::default_value;
use super::emitter::{Emitter, Site};
use crate::model::{Bindings, FunctionId, VariableId};
use crate::tree::{Argument, Callee, Expr, ExprKind, Literal, LocalId};
use crate::types::{Ty, TyKind, TyList};

/// A struct literal that leaves out more fields than this starts from the struct's start value, so that its code is
/// in proportion to its source.
const MAX_LISTED_DEFAULTS: usize = 16;

impl<'a> Emitter<'_, 'a> {
    pub(super) fn call(&mut self, call: &Expr<'a>, callee: Callee<'a>, given: &[Argument<'a>], dst: Option<Reg>) {
        if let Callee::Method(receiver, id, types) = callee
            && self.model[id].is_mut
        {
            return self.mut_call(call, receiver, (id, types), given, dst);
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
        match callee {
            Callee::Function(id, types) => {
                let callee = bytecode::Callee::Function(self.function_symbol(id, types, span));
                (callee, self.arguments(None, id, &self.bindings_of_call(id, types), given, span), span)
            }
            Callee::Method(receiver, id, types) => {
                let (callee, object) = (self.method_callee(receiver.ty, id, types, span), self.value(receiver));
                (
                    callee,
                    self.arguments(Some(object), id, &self.bindings_of_call(id, types), given, span),
                    receiver.span,
                )
            }
            Callee::Super(parent, id, types) => {
                let callee = match self.method_callee(parent, id, types, span) {
                    bytecode::Callee::Method(name) => {
                        bytecode::Callee::Super { class: self.model.symbol_of(self.ty(parent)), name }
                    }
                    callee => callee,
                };
                let own = Some(self.register(LocalId::SELF));
                (callee, self.arguments(own, id, &self.bindings_of_call(id, types), given, span), span)
            }
            Callee::Value(function) => {
                let callee = bytecode::Callee::Value(self.value(function));
                (callee, given.iter().map(|argument| self.value(argument.value)).collect(), function.span)
            }
        }
    }

    pub(super) fn method_callee(&self, receiver: Ty, id: FunctionId, types: TyList, span: Span) -> bytecode::Callee {
        let name = self.model[id].head.member_name();
        if self.model.is_free(id) {
            bytecode::Callee::Function(self.function_symbol(id, types, span))
        } else if self.model.types.is_object(receiver) {
            bytecode::Callee::Method(name)
        } else {
            bytecode::Callee::Struct(name)
        }
    }

    pub(super) fn library_call(&mut self, builtin: Builtin, given: &[&'a Expr<'a>], dst: Option<Reg>, span: Span) {
        let subject = builtin.info().receiver.map_or(span, |_| given[0].span);
        let arguments = given.iter().map(|argument| self.value(argument)).collect();
        // A call that never returns may stand for a value of any type.
        let dst = dst.filter(|_| !builtin.is(Fact::NeverReturns));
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
            ExprKind::Literal(Literal::Class) => ClassOperand::Named(self.model.symbol_of(self.needed(class.ty))),
            _ => ClassOperand::Value(self.value(class)),
        };
        let row = |emitter: &Self| emitter.row_name(given.iter().map(|&(_, value)| value));
        let arguments = self.in_row(row, |emitter| {
            let argument = |&(id, value): &(VariableId, _)| NamedArgument {
                name: emitter.model[id].head.member_name(),
                value: emitter.value_under(|emitter| emitter.model[id].head.name.to_string(), value),
            };
            given.iter().map(argument).collect()
        });
        self.emit_at(Instr::New { dst, class, arguments }, site);
    }

    pub(super) fn struct_literal(&mut self, literal: &Expr<'a>, given: &[Argument<'a>], dst: Reg) {
        let (model, span) = (self.model, literal.span);
        let fields = match model.types[literal.ty] {
            TyKind::Struct(id) if model[id].fields.len() > given.len() + MAX_LISTED_DEFAULTS => {
                let start = self.constant(self.start_value(literal.ty), literal.ty, span);
                return self.change_fields(literal, start, given, dst);
            }
            TyKind::Struct(id) => self.fields(literal, &model[id].fields, given),
            _ => {
                let axes = model.types.lower(literal.ty).axes().map_or(0, <[_]>::len);
                self.in_order(
                    axes,
                    given,
                    |_| String::new(),
                    |emitter, _| emitter.constant(Constant::Float(0.0), Ty::FLOAT, span),
                )
            }
        };
        self.emit(Instr::MakeStruct { dst, fields }, span);
    }

    pub(super) fn variant_literal(&mut self, literal: &Expr<'a>, variant: u32, given: &[Argument<'a>], dst: Reg) {
        let TyKind::Enum(id) = self.model.types[literal.ty] else { unreachable!("a variant is of an enum") };
        let fields = self.fields(literal, &self.model[id].fields[variant as usize], given);
        self.emit(Instr::MakeVariant { dst, variant, fields }, literal.span);
    }

    /// Stores some fields in a temporary that holds a whole struct, and moves that to `dst`.
    pub(super) fn change_fields(&mut self, literal: &Expr<'a>, whole: Reg, given: &[Argument<'a>], dst: Reg) {
        self.in_row_of(given, |emitter| {
            for argument in given {
                let name = emitter.field_name(literal.ty, argument.position as usize);
                let src = emitter.value_under(|_| name.to_string(), argument.value);
                let place = Place { base: PlaceBase::Register(whole), fields: vec![name] };
                emitter.emit(Instr::Store { place, src }, literal.span);
            }
        });
        self.emit(Instr::Move { dst, src: whole }, literal.span);
    }

    fn fields(&mut self, literal: &Expr<'a>, fields: &[VariableId], given: &[Argument<'a>]) -> Vec<Reg> {
        let (model, bindings) = (self.model, self.model.bindings_of(self.ty(literal.ty)));
        let name = |position: usize| model[fields[position]].head.name.to_string();
        self.in_order(fields.len(), given, name, |emitter, position| {
            emitter.default(fields[position], &bindings, literal.span)
        })
    }

    /// What the type parameters of a callee stand for.
    fn bindings_of_call(&self, id: FunctionId, types: TyList) -> Bindings {
        Bindings::new(&self.model[id].generics, &self.model.types[self.model.substitute_all(types, self.unit.bindings)])
    }

    /// A `mut fn` works on a copy, which is stored back when it returns. The copy is taken after the arguments have
    /// run, or a change that one of them made to the receiver would be lost.
    fn mut_call(
        &mut self,
        call: &Expr<'a>,
        receiver: &'a Expr<'a>,
        (id, types): (FunctionId, TyList),
        given: &[Argument<'a>],
        dst: Option<Reg>,
    ) {
        let access = self.access(receiver);
        let copy = self.temporary(receiver.ty);
        let arguments = self.arguments(Some(copy), id, &self.bindings_of_call(id, types), given, call.span);
        self.load(&access, copy);
        // `dst` may be the receiver's own variable, so it is written after the copy is stored.
        let result = dst.map(|_| self.temporary(call.ty));
        let callee = self.method_callee(receiver.ty, id, types, call.span);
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
        bindings: &Bindings,
        given: &[Argument<'a>],
        span: Span,
    ) -> Vec<Reg> {
        let parameters = &self.model[id].parameters;
        let name = |position: usize| parameters[position].name.to_string();
        let mut arguments = self.in_order(parameters.len(), given, name, |emitter, position| {
            emitter.default(
                parameters[position].default.expect("the checker refuses a missing argument"),
                bindings,
                span,
            )
        });
        arguments.splice(..0, receiver);
        arguments
    }

    /// Evaluates arguments, and lists `count` registers by position, with `default` for those not given.
    fn in_order(
        &mut self,
        count: usize,
        given: &[Argument<'a>],
        name: impl Fn(usize) -> String,
        default: impl Fn(&mut Self, usize) -> Reg,
    ) -> Vec<Reg> {
        let mut slots = vec![None; count];
        self.in_row_of(given, |emitter| {
            for argument in given {
                let position = argument.position as usize;
                slots[position] = Some(emitter.value_under(|_| name(position), argument.value));
            }
        });
        slots.into_iter().enumerate().map(|(position, slot)| slot.unwrap_or_else(|| default(self, position))).collect()
    }

    fn default(&mut self, id: VariableId, bindings: &Bindings, span: Span) -> Reg {
        self.constant(default_value(self.model, id, bindings), self.model.substitute(self.model[id].ty, bindings), span)
    }
}
