//! Statements, each on its own lines so that a failing program can be cut down line by line.

use super::outline::Variable;
use super::places::Access;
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

    fn statement(&self, scope: &Scope, size: usize) -> Option<Statement> {
        let leaves = || {
            if scope.is_in_loop && self.random.percent(80) {
                self.random.word("break; continue;").into()
            } else {
                self.return_statement(scope)
            }
        };
        // A case that returned early would test little.
        let may_leave = scope.is_in_loop || scope.rank < self.outline.functions.len();
        one_of! { self.random;
            8 => self.declaration(scope),
            when(scope.is_async, 16) => self.wait(scope)?,
            12 => (self.assignment(scope)? + ";", None),
            8 => (self.effect(scope)? + ";", None),
            when(size > 0, 5) => (self.branches(scope, size)?, None),
            when(size > 0, 5) => (self.repetition(scope, size)?, None),
            when(may_leave, 4) => (format!("if {} {{\n{}\n}}", self.exact(scope, &Type::Bool), leaves()), None),
        }
    }

    fn block(&self, scope: &Scope, bound: &[Variable], size: usize) -> String {
        let mut inner = scope.clone();
        inner.variables.extend_from_slice(bound);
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
        let (operator, value) = match ty {
            _ if self.random.percent(45) => ("=", self.value(scope, ty)),
            Type::Int if self.random.percent(20) => (word("/= %= <<= >>="), word("1 2 3 7").into()),
            Type::Int => (word("+= += += -= *= &= |= ^="), self.value(scope, ty)),
            Type::Float => (word("+= += -= -= *= /= %="), self.value(scope, ty)),
            Type::String => ("+=", self.value(scope, ty)),
            Type::Vec2 | Type::Vec3 if self.random.percent(30) => (word("*= /="), self.value(scope, &Type::Float)),
            Type::Vec2 | Type::Vec3 => (word("+= -="), self.value(scope, ty)),
            _ => ("=", self.value(scope, ty)),
        };
        Some(format!("{place} {operator} {value}"))
    }

    /// A call that is made for what it does.
    fn effect(&self, scope: &Scope) -> Option<String> {
        let (random, style, exact) = (&self.random, &self.style, |ty: &Type| self.exact(scope, ty));
        let scope = &scope.deeper().unwrap_or_else(|| scope.clone());
        one_of! { random;
            8 => format!("print({})", exact(&self.some_type())),
            12 => self.call(scope, false, |_| true)?,
            when(style.waits, 16) => self.signal(scope)?,
            1 => self.call_value(scope, None)?,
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
                when(matches!(**element, Type::Int | Type::Float | Type::String), 1) => ".sort()".into(),
                1 => format!(".sort_by(less_{})", self.global(&ty)?),
            }?,
            _ => return None,
        };
        Some(container + &change)
    }

    /// Moves the elements of the array that a loop is in, and keeps it about as long as it was.
    fn change_under_loop(&self, array: &str, item: &str) -> String {
        let change = |_| match self.random.within(0..5) {
            0 => format!("{array}.reverse();\n"),
            1 => format!("{array}.insert({array}.len() / 2, {item});\n"),
            2 => format!("{array}.insert(0, {item});\n"),
            3 => format!("if {array}.len() > 2 {{ {array}.pop(); }}\n"),
            _ => format!("if {array}.len() > 2 {{ {array}.remove_at({}); }}\n", self.random.within(0..3)),
        };
        (0..self.random.within(1..=2)).map(change).collect()
    }

    fn branches(&self, scope: &Scope, size: usize) -> Option<String> {
        let (random, block) = (&self.random, || self.block(scope, &[], size));
        let branch = |_| {
            one_of! { random;
                5 => format!("if {} {}", self.exact(scope, &Type::Bool), block()),
                1 => {
                    let bound = self.outline.variable("v", self.type_where(Type::is_nullable)?, false);
                    let value = self.narrowed(scope, &bound.ty).unwrap_or_else(|| self.exact(scope, &bound.ty));
                    format!("if let {} = {value} {}", bound.name.clone(), self.block(scope, &[bound], size))
                },
            }
        };
        if random.percent(70) {
            let branches = (0..random.within(1..=2)).filter_map(branch).chain(random.percent(50).then(block));
            return Some(branches.collect::<Vec<_>>().join(" else "));
        }
        let ty = self.type_where(|ty| matches!(ty, Type::Bool | Type::Int | Type::String | Type::Enum(_)))?;
        let mut patterns: Vec<String> = match ty {
            Type::Enum(id) => (0..self.outline.enums[id]).map(|variant| format!("{ty}.V{variant}")).collect(),
            Type::Bool => ["true", "false"].map(Into::into).into(),
            Type::Int => ["0", "1", "2", "-1"].map(Into::into).into(),
            _ => ["\"\"", "\"a\"", "\"ab\""].map(Into::into).into(),
        };
        random.shuffle(&mut patterns);
        let has_rest = matches!(ty, Type::Int | Type::String) || random.percent(40);
        let listed = patterns[usize::from(has_rest)..].chunks(random.within(1..=2)).map(|arm| arm.join(" | "));
        let arms = listed.chain(has_rest.then(|| "_".into())).map(|arm| format!("{arm} => {}\n", block()));
        Some(format!("match {} {{\n{}}}", self.exact(scope, &ty), arms.collect::<String>()))
    }

    fn repetition(&self, scope: &Scope, size: usize) -> Option<String> {
        let (random, inside) = (&self.random, &Scope { is_in_loop: true, ..scope.clone() });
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
            when(self.is_reckless(), 3) => turns(&[bound(&Type::Int)], "9223372036854775806..=9223372036854775807".into()),
            5 => match &self.type_where(|ty| matches!(ty, Type::Array(_) | Type::Map(..)))? {
                ty @ Type::Map(key, value) => turns(&[bound(key), bound(value)], self.exact(scope, ty)),
                // The body may well push to the array.
                ty @ Type::Array(element) => {
                    let (array, item) = (bound(ty).name, bound(element));
                    let change = if random.percent(50) { self.change_under_loop(&array, &item.name) } else { "".into() };
                    let text = turns(&[item], array.clone());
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
                    _ => (format!("{count} < 3 && {}", self.exact(scope, &Type::Bool)), format!("{count} += 1;")),
                };
                format!("var {count} = 0;\nwhile {condition} {{ {step}{}", &self.block(inside, &[counter], size)[1..])
            },
        }
    }
}
