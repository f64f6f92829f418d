//! Statements, each on its own lines so that a failing program can be cut down line by line.

use super::classes::{PRIVATE_METHOD, PRIVATE_PROPERTY};
use super::outline::{Function, Variable};
use super::places::Access;
use super::types::Bound;
use super::{Generator, Scope, Type, when};
use crate::random::one_of;

/// A statement, and the local that it declares.
pub type Statement = (String, Option<Variable>);

impl Generator {
    /// Up to `size` statements, with smaller blocks inside. The scope gains their locals.
    pub(super) fn statements(&self, scope: &mut Scope, size: usize) -> String {
        let mut text = String::new();
        for _ in 0..self.random.within(size.div_ceil(2)..=size) {
            let (statement, local) = self.statement(scope, size / 2).unwrap_or_default();
            text += &(statement + "\n");
            if let Some(local) = local {
                scope.variables.retain(|shadowed| shadowed.name != local.name);
                scope.variables.push(local);
            }
        }
        text
    }

    pub(super) fn return_statement(&self, scope: &Scope) -> String {
        scope.result.as_ref().map_or("return;".into(), |result| format!("return {};", self.value(scope, result)))
    }

    /// Prints some of a scope's variables, which keeps them live until here.
    pub(super) fn report(&self, scope: &Scope, percent: usize) -> String {
        let shown = scope.variables.iter().filter(|_| self.random.percent(percent));
        shown.map(|variable| format!("print({});\n", variable.name)).collect()
    }

    /// A statement that leaves, if there is anything to leave.
    pub(super) fn exit(&self, scope: &Scope) -> Option<String> {
        one_of! { self.random;
        when(scope.is_in_loop, 4) => self.random.word("break; continue;").into(),
        when(scope.can_return, 1) => self.return_statement(&scope.shallower()),
        }
    }

    fn statement(&self, scope: &Scope, size: usize) -> Option<Statement> {
        one_of! { self.random;
                    8 => self.declaration(scope),
                    when(scope.is_async, 16) => self.wait(scope)?,
                    when(scope.is_async && size > 0, 6) => (self.race(scope, size)?, None),
                    when(self.style.defers, 6) => (self.defer(scope, size), None),
                    12 => (self.assignment(scope)? + ";", None),
                    8 => (self.effect(scope)? + ";", None),
                    when(size > 0, 5) => (self.branches(scope, size)?, None),
                    when(size > 0, 5) => (self.repetition(scope, size)?, None),
                    4 => self.exit(scope).map(|exit| (format!("if {} {{\n{exit}\n}}", self.exact(scope, &Type::Bool)), None))?,
        2 => self.let_else(scope)?,
        when(size > 1, 1) => (self.closures_in_a_loop(scope), None),
            when(self.style.destroys, 3) => (self.closure_of_a_destroyed_object(scope)?, None),
                }
    }

    pub(super) fn block(&self, scope: &Scope, bound: &[Variable], size: usize) -> String {
        let mut inner = scope.with(bound);
        let body = self.statements(&mut inner, size.min(4));
        format!("{{\n{body}{}}}", self.report(&inner, if self.style.is_numeric { 2 } else { 8 }))
    }

    fn declaration(&self, scope: &Scope) -> Statement {
        let mut local = self.outline.variable("v", self.some_type(), self.random.percent(75));
        let earlier = self.random.pick(scope.variables.iter().filter(|variable| variable.name.starts_with('v')));
        if let Some(shadowed) = earlier.filter(|_| self.random.percent(5)) {
            local.name.clone_from(&shadowed.name);
        }
        let (keyword, Variable { name, ty, .. }) = (if local.is_mutable { "var" } else { "let" }, &local);
        let has_useful_start = !ty.is_nullable() && !matches!(ty, Type::Array(_) | Type::Map(..));
        let text = match self.random.within(0..10) {
            0 if local.is_mutable && (has_useful_start || self.is_reckless()) => format!("var {name}: {ty};"),
            0..5 => format!("{keyword} {name}: {ty} = {};", self.value(scope, ty)),
            _ => format!("{keyword} {name} = {};", self.exact(scope, ty)),
        };
        (text, Some(local))
    }

    fn assignment(&self, scope: &Scope) -> Option<String> {
        let local = self.random.pick(scope.variables.iter().filter(|variable| variable.is_mutable));
        let ty = &local.filter(|_| self.random.percent(50)).map_or_else(|| self.some_type(), |local| local.ty.clone());
        let (place, word) = (self.place(scope, ty, Access::Write)?, |words| self.random.word(words));
        let assigns = |it: &&Function| {
            it.operator.is_some() && it.params.len() == 1 && it.owner.as_ref() == Some(ty) && it.result == it.owner
        };
        let (operator, value) = match ty {
            _ if self.random.percent(45) => ("=", self.value(scope, ty)),
            Type::Int if self.random.percent(20) => (word("/= %= <<= >>="), word("1 2 3 7").into()),
            Type::Int => (word("+= += += -= *= &= |= ^="), self.value(scope, ty)),
            Type::Float => (word("+= += -= -= *= /= %="), self.value(scope, ty)),
            Type::String => ("+=", self.value(scope, ty)),
            Type::Vec2 | Type::Vec3 if self.random.percent(30) => (word("*= /="), self.value(scope, &Type::Float)),
            Type::Vec2 | Type::Vec3 => (word("+= -="), self.value(scope, ty)),
            Type::Array(_) if self.random.percent(30) => ("+=", self.exact(scope, ty)),
            Type::Struct(_) if let Some(method) = self.random.pick(self.callable(scope).filter(assigns)) => {
                return Some(format!("{place} {}= {}", method.operator?, self.exact(scope, &method.params[0].ty)));
            }
            _ => ("=", self.value(scope, ty)),
        };
        Some(format!("{place} {operator} {value}"))
    }

    /// A call that is made for what it does.
    fn effect(&self, scope: &Scope) -> Option<String> {
        let (random, style, exact) = (&self.random, &self.style, |ty: &Type| self.exact(scope, ty));
        let scope = &scope.shallower();
        one_of! { random;
                    8 => format!("print({})", exact(&self.some_type())),
                    12 => self.call(scope, false, |it| it.operator.is_none())?,
                    when(style.waits, 16) => self.signal(scope)?,
        3 => self.call_value(scope, |it| !it.is_async)?.0,
        1 => self.optional_call(scope, |_| true)?,
        4 => self.collection_change(scope)?,
        when(style.reflects, 2) => {
        let owner = self.type_where(|ty| matches!(*ty, Type::Object(class) if self.outline.classes[class].private.is_some()))?;
        let member = if random.percent(50) { format!("get_property(\"{PRIVATE_PROPERTY}\")") } else { format!("call(\"{PRIVATE_METHOD}\", [])") };
        format!("print({}.{member})", self.object(scope, &owner))
        },
        when(style.reflects, 1) => format!("print({}.subclasses())", self.type_where(|ty| matches!(ty, Type::Object(1..)))?),
                    if style.is_numeric { 3 } else { 8 } => self.container_change(scope)?,
                    when(style.destroys, 2) => format!("{}.destroy()", self.some_object(scope)),
                    when(style.destroys && scope.receiver.as_ref().is_some_and(Type::is_object), 3) => "destroy()".into(),
                    when(style.reflects, 2) => {
                        let owner = self.type_where(|ty| matches!(ty, Type::Object(_)))?;
                        let Variable { name, ty, .. } = random.pick(self.outline.members(&owner))?;
                        let value = exact(if self.is_reckless() { &Type::Any } else { &ty });
                        format!("{}.set_property(\"{name}\", {value})", self.object(scope, &owner))
                    },
                    when(style.reflects, 1) => {
                        let class @ Type::Object(_) = self.type_where(Type::is_object)? else { return None };
                        let name = random.pick(self.outline.members(&class))?.name;
                        format!("print(\"{{{class}.properties()}} {{{class}.get_default(\"{name}\")}}\")")
                    },
                    when((style.has_world || style.waits) && (scope.receiver.is_none() || self.is_reckless()), 2) => "step(0.25)".into(),
                    when(style.has_world, 1) => format!("seed_random({})", exact(&Type::Int)),
                    when(self.is_reckless(), 12) => one_of! { random;
                        2 => format!("assert({})", exact(&Type::Bool)),
                        2 => format!("assert({}, {})", exact(&Type::Bool), exact(&Type::String)),
                        2 => {
                            let ty = self.some_type();
                            format!("assert_eq({}, {})", exact(&ty), exact(&ty))
                        },
                        1 => format!("error({})", exact(&Type::String)),
                        when(style.has_world, 1) => "quit()".into(),
                    }?,
                }
    }

    fn container_change(&self, scope: &Scope) -> Option<String> {
        let ty = self.type_where(|ty| matches!(ty, Type::Array(_) | Type::Map(..)))?;
        let (container, value) = (self.place(scope, &ty, Access::Read)?, |ty| self.value(scope, ty));
        let change = match &ty {
            _ if self.is_reckless() => ".clear()".into(),
            Type::Map(key, _) if self.random.percent(20) => format!(".remove({})", value(key)),
            Type::Map(key, held) => format!("[{}] = {}", value(key), value(held)),
            Type::Array(element) => one_of! { self.random;
                            6 => format!(".push({})", value(element)),
                            2 => format!(".insert({}, {})", self.index(scope), value(element)),
                            1 => self.random.word(".pop() .reverse() .reverse()").into(),
                            4 => self.prelude_change(scope, element)?,
            1 => ".sort_by(|a, b| string(a) < string(b))".into(),
            when(self.outline.is_within(element, Bound::Ordered), 1) => ".sort()".into(),
                            1 => format!(".sort_by(less_{})", self.global(&ty)?),
                        }?,
            _ => return None,
        };
        Some(container + &change)
    }

    /// Moves the elements of the array that a loop is in, and keeps it about as long as it was.
    fn change_under_loop(&self, array: &str, item: &str) -> String {
        let change = |_| match self.random.within(0..7) {
            5 => format!(
                "if {array}.len() > 0 {{ {array}.swap({}, {array}.len() - 1); }}\n",
                self.random.word("0 0 0 1")
            ),
            0 => format!("{array}.reverse();\n"),
            1 => format!("{array}.insert({array}.len() / 2, {item});\n"),
            2 => format!("{array}.insert(0, {item});\n"),
            3 => format!("if {array}.len() > 2 {{ {array}.pop(); }}\n"),
            _ => format!("if {array}.len() > 2 {{ {array}.remove_at({}); }}\n", self.random.within(0..3)),
        };
        let changes: String = (0..self.random.within(1..=2)).map(change).collect();
        if self.style.defers && self.random.percent(40) { format!("defer {{\n{changes}}}\n") } else { changes }
    }

    fn branches(&self, scope: &Scope, size: usize) -> Option<String> {
        let (random, block) = (&self.random, || self.block(scope, &[], size));
        let branch = |_| {
            one_of! { random;
                            5 => format!("if {} {}", self.exact(scope, &Type::Bool), block()),
            2 => {
            let (head, bound) = self.binding_head(scope);
            format!("if {head} {}", self.block(scope, &[bound], size))
            },
                        }
        };
        if random.percent(60) {
            let branches = (0..random.within(1..=2)).filter_map(branch).chain(random.percent(50).then(block));
            return Some(branches.collect::<Vec<_>>().join(" else "));
        }
        self.match_statement(scope, size)
    }

    fn repetition(&self, scope: &Scope, size: usize) -> Option<String> {
        let (random, inside) = (&self.random, &Scope { is_in_loop: true, ..scope.clone() });
        // The head of a `while` can leave no loop.
        let head_scope = &Scope { is_in_loop: false, ..scope.clone() };
        let bound = |ty: &Type| self.outline.variable("i", ty.clone(), false);
        let turns = |bound: &[Variable], over: String| {
            let names = super::list(bound.iter().map(|variable| variable.name.clone()));
            format!("for {names} in {over} {}", self.block(inside, bound, size))
        };
        let small =
            || if random.percent(60) { random.word("0 1 3 4").into() } else { self.exact(scope, &Type::Int) + " % 4" };
        let Variable { name: count, .. } = bound(&Type::Int);
        one_of! { random;
                    5 => turns(&[bound(&Type::Int)], format!("{}{}{}", random.word("0 0 1 (-1)"), random.word(".. ..="), small())),
                    1 => turns(&[bound(&Type::Int)], format!("{}..{}", small(), small())),
        2 => {
        let step = if self.is_reckless() { self.exact(scope, &Type::Int) } else { random.word("1 2 3 -1 -2 (budget|1)").into() };
        let (low, high) = (random.word("0 1 (-2)").to_owned(), small());
        let (start, end) = if step.starts_with('-') { (high, low) } else { (low, high) };
        turns(&[bound(&Type::Int)], format!("{start}{}{end} by {step}", random.word(".. ..=")))
        },
        when(self.is_reckless(), 3) => {
        let edges = ["9223372036854775800..=9223372036854775807 by 5", "(-9223372036854775800)..(-9223372036854775807-1) by -7"];
        turns(&[bound(&Type::Int)], random.pick(edges)?.into())
        },
        2 => {
        let (head, local) = self.binding_head(head_scope);
        let limit = format!("{count} += 1; if {count} > 2 {{ break; }}");
        format!("var {count} = 0;\nwhile {head} {{ {limit}{}", &self.block(inside, &[local], size)[1..])
        },
                    when(self.is_reckless(), 3) => turns(&[bound(&Type::Int)], "9223372036854775806..=9223372036854775807".into()),
                    5 => match &self.type_where(|ty| matches!(ty, Type::Array(_) | Type::Map(..)))? {
                        ty @ Type::Map(key, value) => turns(&[bound(key), bound(value)], self.exact(scope, ty)),
                        // The body may well push to the array.
                        ty @ Type::Array(element) => {
                            let (array, item) = (bound(ty).name, bound(element));
                            let change = if random.percent(50) { self.change_under_loop(&array, &item.name) } else { "".into() };
                            let names: Vec<_> = random.percent(40).then(|| bound(&Type::Int)).into_iter().chain([item]).collect();
        let text = turns(&names, array.clone());
                            let limit = format!("{{\n{count} += 1; if {count} > 5 {{ break; }}\n{change}");
                            let source = self.exact(scope, ty);
                            format!("var {count} = 0;\nlet {array} = {source};\n{}", text.replacen("{\n", &limit, 1))
                        }
                        _ => return None,
                    },
                    3 => {
                        let counter = Variable::new(count.clone(), Type::Int, false);
                        let (condition, step) = match random.within(0..3) {
                            0 => ("true".into(), format!("{count} += 1; if {count} > 3 {{ break; }}")),
                            1 => (format!("{count} < 3"), format!("{count} += 1;")),
                            _ => (format!("{count} < 3 && {}", self.exact(head_scope, &Type::Bool)), format!("{count} += 1;")),
                        };
                        format!("var {count} = 0;\nwhile {condition} {{ {step}{}", &self.block(inside, &[counter], size)[1..])
                    },
                }
    }
}
