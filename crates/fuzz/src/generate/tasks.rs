//! Events, and the statements that wait or end a wait.

use super::closures::Context;
use super::outline::{Event, Function, Variable};
use super::statements::Statement;
use super::types::{OBJECT, Signature};
use super::{Generator, Scope, Type, list, when};
use crate::random::one_of;

impl Event {
    fn handler(&self, is_async: bool) -> Type {
        Type::Function(Signature {
            params: self.params.iter().map(|param| param.ty.clone()).collect(),
            result: None,
            is_async,
        })
    }

    pub fn declaration(&self) -> String {
        format!("event {}({});\n", self.name, list(self.params.iter().map(|it| format!("{}: {}", it.name, it.ty))))
    }
}

impl Generator {
    /// Each event gets two functions that can handle it.
    pub(super) fn plan_events(&mut self) {
        for _ in 0..when(self.style.waits, self.random.within(1..=2)) {
            let class = || self.type_where(|ty| matches!(ty, Type::Object(class) if *class != OBJECT));
            let (Some(owner), listener) = (class(), class()) else { return };
            let params: Vec<_> =
                (0..self.random.within(0..=2)).map(|_| self.outline.variable("a", self.some_type(), false)).collect();
            for owner in [None, listener] {
                let (name, required, params) = (self.outline.name("m"), params.len(), params.clone());
                let handler = Function {
                    name,
                    owner,
                    params,
                    required,
                    is_async: self.random.percent(25),
                    ..Function::default()
                };
                self.outline.functions.insert(self.random.within(0..4), handler);
            }
            let event = Event { name: self.outline.name("e"), owner, params };
            // A handler has to be kept somewhere to be unbound.
            self.outline.add_type(event.handler(self.random.percent(40)));
            self.outline.events.push(event);
        }
    }

    /// Something to await, and the type of what it gives.
    pub(super) fn awaited(&self, scope: &Scope) -> Option<(String, Option<Type>)> {
        let random = &self.random;
        let seconds = || {
            if self.is_reckless() {
                self.exact(scope, &Type::Float)
            } else {
                random.word("0.25 0.5 0.5 1.0 -1.0").into()
            }
        };
        let condition = Type::function(&[], Some(&Type::Bool));
        one_of! { random;
            3 => (format!("delay({})", seconds()), None),
            2 => ("next_frame()".into(), None),
            2 => (format!("every({})", seconds()), None),
            1 => (format!("until({})", self.stored_function(scope, &condition, Context::Typed)), None),
            2 => (self.exact(scope, &Type::Task), None),
            3 => {
                let (path, event) = self.event(scope)?;
                (path, event.params.first().map(|first| first.ty.clone()))
            },
            5 => {
                let function = random.pick(self.callable(scope).filter(|it| it.is_async))?;
                (self.call_of(scope, function)?, function.result.clone())
            },
            3 => self.call_value(scope, |it| it.is_async)?,
        }
    }

    /// `let (a, _) = await event`, and the locals that it declares.
    pub(super) fn wait_for_all_arguments(&self, scope: &Scope) -> Option<(String, Vec<Variable>)> {
        let (path, event) = self.event(scope).filter(|(_, event)| event.params.len() > 1)?;
        let take = |it: &Variable| self.random.percent(80).then(|| self.outline.variable("v", it.ty.clone(), false));
        let locals: Vec<_> = event.params.iter().map(take).collect();
        let names = list(locals.iter().map(|local| local.as_ref().map_or("_".into(), |it| it.name.clone())));
        Some((format!("let ({names}) = await {path}"), locals.into_iter().flatten().collect()))
    }

    pub(super) fn wait(&self, scope: &Scope) -> Option<Statement> {
        let (random, (awaited, result)) = (&self.random, self.awaited(scope)?);
        let is_local = |name: &str| name.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
        let targets =
            scope.variables.iter().filter(|it| it.is_mutable && is_local(&it.name) && Some(&it.ty) == result.as_ref());
        one_of! { random;
            3 => (format!("await {awaited};"), None),
            1 => {
                let (wait, mut locals) = self.wait_for_all_arguments(scope)?;
                let shown: String = locals.iter().map(|local| format!("\nprint({});", local.name)).collect();
                (format!("{wait};{shown}"), locals.pop())
            },
            9 => (format!("{} = await {awaited};", random.pick(targets.clone())?.name), None),
            9 => {
                let ty = result.clone().map(|ty| match random.within(0..8) { 0 => Type::Any, 1 => ty.optional(), _ => ty })?;
                let local = self.outline.variable("v", ty, true);
                (format!("var {}: {} = await {awaited};", local.name, local.ty), Some(local))
            },
            when(scope.can_return && result.is_some() && result == scope.result, 6) => (format!("return await {awaited};"), None),
        }
    }

    /// Starts or cancels a task, or does something to an event.
    pub(super) fn signal(&self, scope: &Scope) -> Option<String> {
        let (path, event) = self.event(scope)?;
        let ty = event.handler(self.random.percent(35));
        let handler = || match self.global(&ty).filter(|_| self.random.percent(50)) {
            Some(kept) => kept,
            None => self.stored_function(scope, &ty, Context::Untyped),
        };
        let emit = || format!("{path}.emit({})", self.arguments(scope, &event.params, event.params.len()));
        one_of! { self.random;
                    6 => format!("async {}", self.call(scope, true, |_| true)?),
        3 => format!("async {}", self.call_value(scope, |it| it.is_async)?.0),
                    1 => format!("print({}.state())", self.exact(scope, &Type::Task)),
                    2 => format!("{}.cancel()", self.exact(scope, &Type::Task)),
                    3 => format!("{path}.{}({})", self.random.word("bind bind bind unbind"), handler()),
                    // The handlers come early in the outline, and would emit the event again without end.
                    when(scope.rank > 6, 4) => emit(),
            when(scope.rank > 6, 3) => format!("{path}.bind({});\n{}", handler(), emit()),
                }
    }

    fn event(&self, scope: &Scope) -> Option<(String, &Event)> {
        let event = self.random.pick(&self.outline.events)?;
        Some((format!("{}.{}", self.object(scope, &event.owner), event.name), event))
    }
}
