//! Events, `async` and `await`.

use bpvm_bytecode::{self as bytecode, AwaitPoint, Instr, Reg, Span, hooks};

use super::emitter::{Emitter, Site};
use crate::model::{Definition, FunctionId, VariableId};
use crate::prelude;
use crate::tree::{Awaited, Callee, EventAction, Expr, ExprKind, LocalId};
use crate::types::{Ty, TyKind, TyList};

impl<'a> Emitter<'_, 'a> {
    pub(super) fn await_value(&mut self, awaited: Awaited<'a>, dst: Option<Reg>, span: Span) {
        let (on, subject) = match awaited {
            Awaited::Delay(seconds) => (bytecode::Awaited::Delay(self.value(seconds)), seconds.span),
            Awaited::Every(seconds) => (bytecode::Awaited::Every(self.value(seconds)), seconds.span),
            Awaited::Task(task) => (bytecode::Awaited::Task(self.value(task)), task.span),
            Awaited::Event(object, event) => {
                let name = self.model[event].head.member_name();
                (bytecode::Awaited::Event { object: self.value(object), name }, object.span)
            }
            Awaited::Call(call) => {
                let (callee, arguments, subject) = self.async_call(call);
                (bytecode::Awaited::Call { callee, arguments }, subject)
            }
        };
        self.wait(dst, on, Site { span, subject });
    }

    pub(super) fn wait(&mut self, dst: Option<Reg>, on: bytecode::Awaited, site: Site) {
        if self.is_reachable {
            let (instr, statement) = (self.code.instrs.len() as u32, self.statement.unwrap_or_default());
            self.code.awaits.points.push(AwaitPoint { instr, statement, scope: self.scope });
        }
        self.emit_at(Instr::Await { dst, on }, site);
    }

    pub(super) fn let_all(&mut self, locals: &[LocalId], wait: &'a Expr<'a>) {
        let ExprKind::Await(awaited) = wait.kind else { unreachable!("the checker lets only an `await` through") };
        let first = Some(locals[0]).filter(|&first| self.local(first).name != "_");
        self.await_value(awaited, first.map(|first| self.register(first)), wait.span);
        self.receive(locals, 1, wait.span);
    }

    /// Declares locals for the values that a wait has just given. Those before `first` have theirs already.
    pub(super) fn receive(&mut self, locals: &[LocalId], first: u32, span: Span) {
        for (&local, position) in locals.iter().zip(0..) {
            if position >= first && self.local(local).name != "_" {
                self.emit(Instr::Receive { dst: self.register(local), position }, span);
            }
            self.declare(local, None);
        }
    }

    pub(super) fn start_task(&mut self, call: &Expr<'a>, dst: Reg, span: Span) {
        let (callee, arguments, subject) = self.async_call(call);
        self.emit_at(Instr::Start { dst, callee, arguments }, Site { span, subject });
    }

    pub(super) fn event(&mut self, object: &'a Expr<'a>, event: VariableId, action: EventAction<'a>, span: Span) {
        let site = Site { span, subject: object.span };
        let bindings = self.model.bindings_of(self.ty(object.ty));
        let (object, event) = (self.value(object), self.model[event].head.member_name());
        let instr = match action {
            EventAction::Bind(handler) => Instr::Bind { object, event, handler: self.value(handler) },
            EventAction::Unbind(handler) => Instr::Unbind { object, event, handler: self.value(handler) },
            EventAction::Emit(signature, given) => {
                Instr::Emit { object, event, arguments: self.arguments(None, signature, &bindings, given, span) }
            }
        };
        self.emit_at(instr, site);
    }

    fn async_call(&mut self, call: &Expr<'a>) -> (bytecode::Callee, Vec<Reg>, Span) {
        let ExprKind::Call(callee, given) = call.kind else { unreachable!("the checker lets only a call through") };
        let (called, arguments, subject) = self.callee_and_arguments(callee, given, call.span);
        match callee {
            Callee::Function(id, _) | Callee::Method(_, id, _) | Callee::Super(_, id, _)
                if self.model[id].gives_promise() =>
            {
                self.wait_for_promise(id, called, arguments, Site { span: call.span, subject })
            }
            _ => (called, arguments, subject),
        }
    }

    /// Calls a native `async fn`, and gives the call of the prelude that waits for its promise. So a task, an edit and a save
    /// see only an ordinary waiting call.
    fn wait_for_promise(
        &mut self,
        native: FunctionId,
        callee: bytecode::Callee,
        arguments: Vec<Reg>,
        site: Site,
    ) -> (bytecode::Callee, Vec<Reg>, Span) {
        let model = self.model;
        let class = model.promise_class.expect("a host with an `async fn` has promises");
        let promise = self.temporary(model.intern(TyKind::Object(class)));
        self.emit_at(Instr::Call { dst: Some(promise), callee, arguments }, site);
        let mut bind = |method: &str, result: Ty| {
            let dst = self.temporary(model.function_type(&[], result));
            self.emit_at(Instr::BindMethod { dst, object: promise, method: method.into() }, site);
            dst
        };
        let mut arguments = vec![bind(hooks::IS_SETTLED, Ty::BOOL)];
        let (waiter, types) = match model[native].result {
            Ty::VOID => (model.prelude.functions[prelude::UNTIL][0], TyList::EMPTY),
            result => {
                arguments.push(bind(hooks::PROMISED_VALUE, Ty::ANY));
                (model.prelude.methods[prelude::UNTIL_PROMISED][0], model.types.list(&[result]))
            }
        };
        // An edit may give the prelude's declarations other ids, so this counts as a read of them.
        model.head(Definition::Function(waiter));
        (bytecode::Callee::Function(self.function_symbol(waiter, types, site.span)), arguments, site.subject)
    }
}
