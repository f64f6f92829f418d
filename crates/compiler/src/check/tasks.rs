//! Events, `async` and `await`.
//!
//! An event is a read-only property that holds its handlers, which gives it renames, reloads and saves. Where an `await`
//! or the call of an `async fn` may stand is decided from outside: a statement or a prefix notes the span of the one
//! expression that it allows.

use bpvm_bytecode::limits::KEPT_LOCALS;
use bpvm_bytecode::{Builtin, Span};
use bpvm_grammar::ast;
use hashbrown::HashMap;

use super::arguments::{CallSite, Slots};
use super::inference::Inference;
use super::names::Operand;
use super::{BodyChecker, Typed, error};
use crate::diagnostic::counted;
use crate::model::{ClassId, FunctionId, Variable, VariableId};
use crate::tree::{Awaited, Callee, EventAction, ExprKind, Literal, LocalId, LocalKind};
use crate::types::{Ty, TyKind};
use crate::{Code, with_stack};

pub(super) const EVENT_METHODS: [&str; 3] = ["bind", "unbind", "emit"];

/// What the statement or prefix round an expression allows.
#[derive(Default)]
pub(super) struct Waiting {
    /// The expression that may be an `await`.
    await_at: Option<Span>,
    /// The expression that may call an `async fn` or `delay`.
    launch_at: Option<Span>,
    /// The locals in scope at each await so far, added up.
    pub kept: usize,
}

/// An event of an object.
#[derive(Clone, Copy)]
pub(super) struct Event<'a> {
    pub object: Typed<'a>,
    pub property: VariableId,
    /// What it passes, as a function with no body.
    pub signature: FunctionId,
}

impl<'a> BodyChecker<'a, '_> {
    /// `event.name`.
    pub(super) fn event_method(&mut self, event: Event<'a>, name: &'a str, span: Span) -> Operand<'a> {
        if EVENT_METHODS.contains(&name) {
            return Operand::EventMethod(event, name);
        }
        let unknown = error(Code::UnknownMember, span, format!("an event has no member `{name}`"));
        Operand::Value(self.refuse(unknown.help("it has `bind`, `unbind` and `emit`").suggest(name, EVENT_METHODS)))
    }

    pub(super) fn event_call(&mut self, event: Event<'a>, method: &str, site: CallSite<'_, 'a>) -> Typed<'a> {
        let CallSite { arguments, span, .. } = site;
        let action = match (method, arguments) {
            ("emit", _) => {
                let mut inference = Inference::settled(self.model.bindings_of(event.object.ty));
                EventAction::Emit(event.signature, self.fill(Slots::Parameters(event.signature), site, &mut inference))
            }
            (_, [ast::Argument { name: None, value, is_base: false }]) => {
                let handler = self.handler(event, value);
                if method == "bind" { EventAction::Bind(handler) } else { EventAction::Unbind(handler) }
            }
            _ => {
                let message = format!("`{method}` takes one argument, the handler, with no name");
                return self.refuse_call(error(Code::Arguments, span, message), arguments);
            }
        };
        self.node(ExprKind::Event { object: event.object, event: event.property, action }, Ty::VOID, span)
    }

    /// A function that takes what an event passes. It may be `async`.
    fn handler(&mut self, event: Event<'a>, written: &ast::Expr<'a>) -> Typed<'a> {
        let (model, types) = (self.model, &self.model.types);
        let wanted = model.member_type(event.object.ty, model.signature(event.signature));
        let handler = self.draft_for(written, wanted);
        let own = self.own_type(&handler);
        let wanted = match (types[wanted], types[own]) {
            (TyKind::Function(parameters, result), TyKind::AsyncFunction(..)) => {
                model.intern(TyKind::AsyncFunction(parameters, result))
            }
            _ => wanted,
        };
        self.finish(handler, wanted)
    }

    /// Refuses an event or an accessor where only a stored property will do, and says whether it did.
    pub(crate) fn refuses_unstored(&mut self, id: VariableId, span: Span) -> bool {
        let Variable { head, event, flags, .. } = &self.model[id];
        let what = match (event, flags.accessor) {
            (Some(_), _) => "an event, not a property",
            (None, true) => "computed by the host, so it has no default and no first value",
            (None, false) => return false,
        };
        self.report.add(error(Code::WrongKind, span, format!("`{}` is {what}", head.name)));
        true
    }

    /// Refuses a native `async fn` as a value, since it is no function that can wait.
    pub(super) fn refuse_promise_value(&mut self, id: FunctionId, span: Span) -> Typed<'a> {
        let name = &self.model[id].head.name;
        let refusal =
            error(Code::WrongKind, span, format!("`{name}` is an `async fn` of the host, so it is not a value"));
        self.refuse(refusal.help(format!("call it in a closure, as in `async |x| await {name}(x)`")))
    }

    /// Lets a statement's expression be an `await`.
    pub(super) fn allow_await(&mut self, statement: &ast::Stmt<'a>) {
        let value = match statement.kind {
            ast::StmtKind::Expr(value) | ast::StmtKind::Return(Some(value)) | ast::StmtKind::LetAll { value, .. } => {
                Some(value)
            }
            ast::StmtKind::Variable(variable) | ast::StmtKind::LetElse { variable, .. } => variable.value,
            ast::StmtKind::Assign { target, value, .. } => match unwrapped(target).kind {
                ast::ExprKind::Name(name) if self.scope.find(name).is_some() => Some(value),
                _ => None,
            },
            _ => None,
        };
        self.scope.waiting.await_at = value.map(|value| self.span(unwrapped(value).span));
    }

    /// The same for the expression that is a closure's body.
    pub(super) fn allow_await_at(&mut self, value: &ast::Expr<'a>) {
        self.scope.waiting.await_at = Some(self.span(unwrapped(value).span));
    }

    /// Refuses the call of an `async fn` or of `delay`, unless a prefix has allowed it.
    pub(super) fn check_launch(&mut self, name: &str, can_start: bool, span: Span) {
        if self.scope.waiting.launch_at == Some(span) {
            return;
        }
        self.report.add(if can_start {
            error(Code::Await, span, format!("`{name}` is an `async fn`, so a call needs `await` or `async`"))
                .help("`await` waits for it to end, and `async` starts it as a task")
        } else {
            error(Code::Await, span, format!("`{name}` does nothing without `await`"))
                .help("write `await` before it, in an `async fn`")
        });
    }

    pub(super) fn start_task(&mut self, operand: &ast::Expr<'a>, span: Span) -> Typed<'a> {
        let call = match self.launched(operand, Ty::UNKNOWN) {
            Operand::Value(call) => call,
            other => self.value_of(other, self.span(operand.span)),
        };
        if self.is_async_call(call) {
            let ty = self.model.intern(TyKind::Object(ClassId::TASK));
            return self.node(ExprKind::StartTask(call), ty, span);
        }
        if call.ty == Ty::ERROR {
            return self.invalid(span);
        }
        let refusal = error(Code::Await, call.span, "`async` starts a call of an `async fn`, and this is not one");
        self.refuse(refusal.help("declare the function with `async fn`, or leave `async` out"))
    }

    pub(super) fn await_expression(&mut self, operand: &ast::Expr<'a>, expected: Ty, span: Span) -> Typed<'a> {
        self.check_await_place(span);
        let (awaited, ty) = match self.launched(operand, expected) {
            Operand::Event(event) => {
                let first = self.model[event.signature].parameters.first();
                (
                    Awaited::Event(event.object, event.property),
                    self.model.member_type(event.object.ty, first.map_or(Ty::VOID, |first| first.ty)),
                )
            }
            Operand::Value(call) if self.is_async_call(call) => (Awaited::Call(call), call.ty),
            Operand::Value(value) => match value.kind {
                ExprKind::Library(Builtin::Delay, &[seconds]) => (Awaited::Delay(seconds), Ty::VOID),
                ExprKind::Library(Builtin::Every, &[seconds]) => (Awaited::Every(seconds), Ty::VOID),
                ExprKind::Library(Builtin::NextFrame, _) => {
                    (Awaited::Delay(self.literal(Literal::Float(0.0), Ty::FLOAT, value.span)), Ty::VOID)
                }
                _ if self.model.types[value.ty] == TyKind::Object(ClassId::TASK) => (Awaited::Task(value), Ty::VOID),
                _ if value.ty == Ty::ERROR => return self.invalid(span),
                _ => return self.refuse_awaited(value.span),
            },
            _ => return self.refuse_awaited(self.span(operand.span)),
        };
        self.node(ExprKind::Await(awaited), ty, span)
    }

    /// The right side of `let (first, second) =`, and a type for each name.
    pub(super) fn all_arguments(&mut self, names: &[ast::Name<'a>], written: &ast::Expr<'a>) -> (Typed<'a>, Vec<Ty>) {
        let (value, unknown) = (self.effect(written), vec![Ty::ERROR; names.len()]);
        let ExprKind::Await(Awaited::Event(object, event)) = value.kind else {
            if value.ty != Ty::ERROR {
                let refusal = error(Code::Await, value.span, "names in parentheses take the arguments of an event");
                self.report.add(refusal.help("await one, as in `let (victim, killer) = await died;`"));
            }
            return (value, unknown);
        };
        let model = self.model;
        let parameters = &model[model[event].event.expect("it is an event")].parameters;
        if parameters.len() != names.len() {
            let (event, passed) = (&model[event].head.name, counted(parameters.len(), "argument"));
            let message = format!("`{event}` has {passed}, but this has {}", counted(names.len(), "name"));
            let span = self.span(names[0].span.to(names[names.len() - 1].span));
            self.report.add(error(Code::Arguments, span, message).help("name each in order, with `_` to skip one"));
            return (value, unknown);
        }
        (value, parameters.iter().map(|parameter| model.member_type(object.ty, parameter.ty)).collect())
    }

    /// Declares the locals of one `let`.
    pub(super) fn bind_all(&mut self, names: &[ast::Name<'a>], types: &[Ty]) -> Vec<LocalId> {
        let mut seen = HashMap::new();
        for name in names.iter().filter(|name| name.text != "_") {
            let span = self.span(name.span);
            if let Some(first) = seen.insert(name.text, span) {
                let twice = error(Code::Duplicate, span, format!("`{}` is declared twice", name.text));
                self.report.add(twice.also(first, "first declared here"));
            }
        }
        names.iter().zip(types).map(|(&name, &ty)| self.bind(name, ty, LocalKind::Let)).collect()
    }

    /// Notes the value of a local's initializer or a loop's source, which a reload may give to a waiting call.
    pub(super) fn note_initializer(&mut self, value: Typed<'a>) {
        if self.scope.is_async {
            self.note_constant(value);
        }
    }

    pub(super) fn note_constant(&mut self, value: Typed<'a>) {
        if let Some(constant) = self.small_constant(value) {
            self.findings.initializers.insert(value.span, constant);
        }
    }

    /// Refuses a `mut fn` that is `async`.
    pub(super) fn check_async_signature(&mut self, id: FunctionId) {
        let function = &self.model[id];
        if let (true, Some(span)) = (function.is_async && function.is_mut, function.head.span()) {
            let refusal =
                error(Code::Await, span, format!("`{}` cannot be both `mut` and `async`", function.head.name));
            self.report.add(refusal.help("its copy of `self` is stored back when it returns, so it cannot wait"));
        }
    }

    fn launched(&mut self, operand: &ast::Expr<'a>, expected: Ty) -> Operand<'a> {
        let span = self.span(unwrapped(operand).span);
        if let ast::ExprKind::Postfix(_, suffixes) = unwrapped(operand).kind
            && let Some(optional) = suffixes.iter().find(|suffix| matches!(suffix.kind, ast::SuffixKind::Optional))
        {
            let refusal = error(Code::Await, self.span(optional.span), "`?.` cannot be used with `await` or `async`");
            return Operand::Value(self.refuse(refusal.help("open the value with `if let` first")));
        }
        let outer = self.scope.waiting.launch_at.replace(span);
        let operand = with_stack(|| self.operand_for(operand, false, expected));
        self.scope.waiting.launch_at = outer;
        operand
    }

    fn check_await_place(&mut self, span: Span) {
        if self.check_may_wait("await", span) && self.scope.waiting.await_at != Some(span) {
            let message = "`await` must be a whole statement, or the whole right side of a `let`, a `var`, a `return` \
                           or an assignment to a local";
            self.report
                .add(error(Code::Await, span, message).help("give the result a name first: `let value = await ...;`"));
        }
    }

    /// Refuses an `await` or a `race` where the code cannot wait, and says whether it can.
    pub(super) fn check_may_wait(&mut self, keyword: &str, span: Span) -> bool {
        let before = self.scope.waiting.kept;
        self.scope.waiting.kept += self.scope.names_bound();
        let refusal = if self.is_in_defer() {
            error(Code::Await, span, "a `defer` cannot wait")
                .help("move the waiting into an `async fn`, and start that with `async`")
        } else if !self.scope.is_async && self.scope.outer.is_some() {
            error(Code::Await, span, format!("`{keyword}` means something only in an `async` closure"))
                .help("write `async` before the closure, as in `async || { ... }`")
        } else if !self.scope.is_async {
            error(Code::Await, span, format!("`{keyword}` means something only in an `async fn`"))
                .help("declare this function with `async fn`, or move the waiting into one and start it with `async`")
        } else if self.scope.match_expressions > 0 {
            error(Code::Await, span, "a `match` that is an expression cannot wait")
                .help("begin a statement with the `match`, and assign to a `var` in its arms")
        } else if (before..self.scope.waiting.kept).contains(&KEPT_LOCALS) {
            error(
                Code::Limit,
                span,
                format!("this function's awaits are past the limit of {KEPT_LOCALS} locals in all"),
            )
        } else {
            return true;
        };
        self.report.add(refusal);
        false
    }

    fn refuse_awaited(&mut self, span: Span) -> Typed<'a> {
        let help = "`await` takes `delay(seconds)`, `next_frame()`, a call of an `async fn`, a `Task` or an event";
        self.refuse(error(Code::Await, span, "this cannot be awaited").help(help))
    }

    fn is_async_call(&self, value: Typed<'a>) -> bool {
        match value.kind {
            ExprKind::Call(Callee::Function(id, _) | Callee::Method(_, id, _) | Callee::Super(_, id, _), _) => {
                self.model[id].is_async
            }
            ExprKind::Call(Callee::Value(function), _) => {
                matches!(self.model.types[function.ty], TyKind::AsyncFunction(..))
            }
            _ => false,
        }
    }
}

pub(super) fn unwrapped<'e, 'a>(mut expr: &'e ast::Expr<'a>) -> &'e ast::Expr<'a> {
    while let ast::ExprKind::Parenthesized(inner) = expr.kind {
        expr = inner;
    }
    expr
}
