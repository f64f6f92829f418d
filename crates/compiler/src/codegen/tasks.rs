//! Events, `async` and `await`, and the record of what is in scope at each await.

use bpvm_bytecode::{self as bytecode, AwaitPoint, Constant, Instr, KeptLocal, Reg, Role, Site, Span};

use super::emitter::{Emitter, register};
use crate::model::{Function, VariableId};
use crate::tree::{Awaited, EventAction, Expr, ExprKind, LocalId, Stmt, StmtKind};

impl<'a> Emitter<'_, 'a> {
    pub(super) fn await_value(&mut self, awaited: Awaited<'a>, dst: Option<Reg>, span: Span) {
        let (on, subject) = match awaited {
            Awaited::Delay(seconds) => (bytecode::Awaited::Delay(self.value(seconds)), seconds.span),
            Awaited::Task(task) => (bytecode::Awaited::Task(self.value(task)), task.span),
            Awaited::Event(object, event) => {
                let name = self.model[event].head.name.clone();
                (bytecode::Awaited::Event { object: self.value(object), name }, object.span)
            }
            Awaited::Call(call) => {
                let (callee, arguments, subject) = self.async_call(call);
                (bytecode::Awaited::Call { callee, arguments }, subject)
            }
        };
        if self.is_reachable {
            let (instr, statement) = (self.code.instrs.len() as u32, self.code.awaits.statements.len() as u32 - 1);
            self.code.awaits.points.push(AwaitPoint { instr, statement, scope: self.scope });
        }
        self.emit_at(Instr::Await { dst, on }, Site { span, subject });
    }

    pub(super) fn start_task(&mut self, call: &Expr<'a>, dst: Reg, span: Span) {
        let (callee, arguments, subject) = self.async_call(call);
        self.emit_at(Instr::Start { dst, callee, arguments }, Site { span, subject });
    }

    pub(super) fn event(&mut self, object: &'a Expr<'a>, event: VariableId, action: EventAction<'a>, span: Span) {
        let site = Site { span, subject: object.span };
        let (object, event) = (self.value(object), self.model[event].head.name.clone());
        let instr = match action {
            EventAction::Bind(handler) => Instr::Bind { object, event, handler: self.value(handler) },
            EventAction::Unbind(handler) => Instr::Unbind { object, event, handler: self.value(handler) },
            EventAction::Emit(signature, given) => {
                Instr::Emit { object, event, arguments: self.arguments(None, signature, given, span) }
            }
        };
        self.emit_at(instr, site);
    }

    pub(super) fn keep_parameters(&mut self, function: &Function<'a>) {
        let defaults = function.parameters.iter().map(|parameter| self.model[parameter.default?].value.clone());
        let defaults: Vec<_> = function.receiver.iter().map(|_| None).chain(defaults).collect();
        for (default, id) in defaults.into_iter().zip((0..).map(LocalId)) {
            self.keep(register(id), id, "", Role::Variable, default);
        }
    }

    /// Brings a local into scope.
    pub(super) fn keep_local(&mut self, id: LocalId, initializer: Option<&Expr<'a>>) {
        self.keep(register(id), id, "", Role::Variable, initializer.and_then(|value| self.noted(value)));
    }

    /// Brings the array, map or bound of a variable's loop into scope.
    pub(super) fn keep_source(&mut self, register: Reg, variable: LocalId, part: &str, value: &Expr<'a>) {
        self.keep(register, variable, part, Role::Source, self.noted(value));
    }

    pub(super) fn keep(&mut self, register: Reg, id: LocalId, part: &str, role: Role, initializer: Option<Constant>) {
        if self.is_async {
            let name = format!("{}{part}", self.locals[id.0 as usize].name).into();
            let outer = self.scope.replace(self.code.awaits.locals.len() as u32);
            let statement = (self.code.awaits.statements.len() as u32).checked_sub(1);
            self.code.awaits.locals.push(KeptLocal { register, name, role, initializer, statement, outer });
        }
    }

    pub(super) fn note_statement(&mut self, statement: &Stmt<'a>) {
        let end = match statement.kind {
            _ if !self.is_async => return,
            StmtKind::Block(_) | StmtKind::If { branches: [], .. } => return,
            StmtKind::If { branches: [first, ..], .. } => first.condition.span.end,
            StmtKind::While { condition: last, .. }
            | StmtKind::ForRange { end: last, .. }
            | StmtKind::ForArray { array: last, .. }
            | StmtKind::ForMap { map: last, .. }
            | StmtKind::Match { subject: last, .. } => last.span.end,
            _ => statement.span.end,
        };
        self.code.awaits.statements.push(Span { end, ..statement.span });
    }

    fn noted(&self, value: &Expr<'a>) -> Option<Constant> {
        self.is_async.then(|| self.model.initializers.get(&value.span).cloned())?
    }

    fn async_call(&mut self, call: &Expr<'a>) -> (bytecode::Callee, Vec<Reg>, Span) {
        let ExprKind::Call(callee, given) = call.kind else { unreachable!("the checker lets only a call through") };
        self.callee_and_arguments(callee, given, call.span)
    }
}
