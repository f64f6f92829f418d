//! Closures, and the wrappers of library functions that are used as values. Each becomes a function of the program.

use std::sync::Arc;

use bpvm_bytecode::{
    self as bytecode, Builtin, Capture, ClosureDef, ClosureSite, Enclosed, Instr, PlaceBase, Reg, Span, Symbol,
};

use super::emitter::Emitter;
use super::{Code, definitions};
use crate::check::wrapper;
use crate::model::{Function, Head, Parameter};
use crate::tree::{Arena, Body, Closure, Expr, LocalId};
use crate::types::{Ty, TyKind};

impl<'a> Emitter<'_, 'a> {
    pub(super) fn closure(&mut self, expr: &Expr<'a>, closure: &Closure<'a>, dst: Reg) {
        let Enclosed { function, captures } = self.enclose(expr, closure, None);
        self.emit(Instr::MakeClosure { dst, function, captures }, expr.span);
    }

    /// Compiles the function of a closure. `gives` is for [`Emitter::compile`].
    pub(super) fn enclose(&mut self, expr: &Expr<'a>, closure: &Closure<'a>, gives: Option<&[LocalId]>) -> Enclosed {
        let constant_number = self.unit.constant_closure_number(&self.symbol, expr.span);
        let symbol = self.symbol.closure(constant_number.unwrap_or(self.code.closures.len() + 1));
        let captures: Vec<Capture> = closure.captures.iter().map(|capture| self.capture(capture.outer)).collect();
        let inner: Vec<_> = closure.captures.iter().map(|capture| capture.inner).zip(&captures).collect();
        let function =
            self.function_of(symbol.clone(), &self.closure_signature(expr, closure), closure.body, &inner, gives);
        let (role, uses_self, is_constant) = (closure.role, closure.uses_self, constant_number.is_some());
        let definition = ClosureDef { maker: self.symbol.clone(), role, uses_self, is_constant, captures };
        self.unit.functions.borrow_mut().push(bytecode::Function { closure: Some(Arc::new(definition)), ..function });

        let (statement, span) = (self.statement.unwrap_or_default(), expr.span.relative_to(self.origin));
        self.code.closures.push(ClosureSite {
            function: symbol.clone(),
            statement,
            key: self.keys.join(".").into(),
            row: self.rows.join(".").into(),
            span,
        });
        let receiver = self.holds_self(closure).then(|| self.copy_of_self(expr.span));
        let variables = closure.captures.iter().map(|capture| self.register(capture.outer));
        Enclosed { function: symbol, captures: receiver.into_iter().chain(variables).collect() }
    }

    /// A register that has `self`, and not its cell.
    fn copy_of_self(&mut self, span: Span) -> Reg {
        let (own, register) = (self.local(LocalId::SELF), self.register(LocalId::SELF));
        if !own.is_shared {
            return register;
        }
        let dst = self.temporary(own.ty);
        self.emit(Instr::Load { dst, place: PlaceBase::Cell(register).into() }, span);
        dst
    }

    /// The function that stands for one of the library, as a value of a type.
    pub(super) fn wrapper(&mut self, builtin: Builtin, ty: Ty, span: Span) -> Symbol {
        let arena = Arena::default();
        let (function, body) = wrapper(&arena, self.model, builtin, self.ty(ty), span);
        let symbol = function.head.symbol();
        if self.unit.functions.borrow().iter().all(|other| other.symbol != symbol) {
            let function = self.function_of(symbol.clone(), &function, body, &[], None);
            self.unit.functions.borrow_mut().push(function);
        }
        symbol
    }

    fn function_of(
        &self,
        symbol: Symbol,
        function: &Function,
        body: Body<'_>,
        captures: &[(LocalId, &Capture)],
        gives: Option<&[LocalId]>,
    ) -> bytecode::Function {
        let bytecode =
            crate::with_stack(|| Emitter::compile(self.unit, symbol.clone(), function, body, captures, gives));
        let code = Some(Code { bytecode, origin: self.origin });
        definitions::function(self.model, symbol, function, self.unit.bindings, code)
    }

    fn closure_signature(&self, expr: &Expr<'a>, closure: &Closure<'a>) -> Function {
        let (types, result) = self.model.types.signature(expr.ty).expect("a closure has the type of a function");
        let (receiver, rest) = closure.body.locals.split_at(usize::from(closure.has_self));
        let parameters = rest[..types.len()].iter().map(|it| Parameter {
            name: it.name.into(),
            span: None,
            ty: it.ty,
            default: None,
        });
        Function {
            receiver: receiver.first().filter(|_| self.holds_self(closure)).map(|local| local.ty),
            is_async: matches!(self.model.types[expr.ty], TyKind::AsyncFunction(..)),
            ..Function::new(Head::written("<closure>", expr.span), parameters.collect(), result)
        }
    }

    /// One in a method does, so that an edit may start to use it, unless it is in a constant.
    fn holds_self(&self, closure: &Closure<'a>) -> bool {
        closure.has_self && self.unit.maker.is_none()
    }

    fn capture(&self, id: LocalId) -> Capture {
        let (local, declaration) = (self.local(id), &self.declarations[id.0 as usize]);
        Capture {
            name: local.name.into(),
            ty: self.code.registers[self.register(id).0 as usize].ty.clone(),
            is_cell: local.is_shared,
            initializer: declaration.initializer.clone(),
            statement: declaration.statement,
        }
    }
}
