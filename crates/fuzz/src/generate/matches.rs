//! `match`, as a statement and as an expression.

use super::outline::Variable;
use super::{Generator, Scope, Type, list};

impl Generator {
    pub(super) fn match_statement(&self, scope: &Scope, size: usize) -> Option<String> {
        self.matching(scope, |inner| {
            match self
                .random
                .percent(20)
                .then(|| self.call(&inner.shallower(), false, |it| it.operator.is_none()))
                .flatten()
            {
                Some(call) => call + ",",
                None => self.block(inner, &[], size),
            }
        })
    }

    pub(super) fn match_expression(&self, scope: &Scope, ty: &Type) -> Option<String> {
        // The first arm always gives a value, and so the type.
        let mut is_first = true;
        let text = self.matching(scope, |inner| {
            let leaves = !std::mem::take(&mut is_first) && self.random.percent(8);
            match leaves.then(|| self.exit(inner)).flatten() {
                Some(exit) => format!("{{\n{exit}\n}}"),
                None => self.exact(inner, ty) + ",",
            }
        })?;
        Some(format!("({text})"))
    }

    /// `body` writes an arm, in a scope that has the locals of its pattern.
    fn matching(&self, scope: &Scope, mut body: impl FnMut(&Scope) -> String) -> Option<String> {
        let (random, likes_data) = (&self.random, self.random.percent(50));
        let has_patterns = |ty: &Type| ty.is_enum() || matches!(ty, Type::Bool | Type::Int | Type::String);
        let ty = self.type_where(|ty| likes_data && ty.is_enum() && !self.outline.is_plain_enum(ty));
        let ty = ty.or_else(|| self.type_where(|ty| has_patterns(ty) || random.percent(5)))?;
        let is_optional = !has_patterns(&ty) || random.percent(25);
        let subject = if is_optional { self.maybe(scope, &ty) } else { self.exact(scope, &ty) };
        let patterns = || {
            let mut patterns = self.patterns(ty.unwrapped());
            patterns.extend(is_optional.then(|| ("none".into(), Vec::new())));
            random.shuffle(&mut patterns);
            patterns
        };
        let mut text = String::new();
        for (pattern, bound) in patterns().into_iter().take(random.pick([0, 0, 1, 2]).unwrap_or_default()) {
            let (pattern, inner) =
                (if bound.is_empty() && random.percent(20) { "_" } else { &pattern }, scope.with(&bound));
            text += &format!("{pattern} if {} => {}\n", self.exact(&inner, &Type::Bool), body(&inner));
        }
        let constants =
            self.outline.constants.iter().filter(|it| it.ty == ty && has_patterns(&ty) && random.percent(50));
        let mut arms: Vec<_> = constants.map(|constant| (constant.name.clone(), Vec::new())).collect();
        let has_rest = !(ty.unwrapped().is_enum() || *ty.unwrapped() == Type::Bool) || random.percent(30);
        for (pattern, bound) in patterns().into_iter().filter(|_| !has_rest || random.percent(45)) {
            match arms.last_mut() {
                Some((last, names)) if names.is_empty() && bound.is_empty() && random.percent(40) => {
                    *last += &format!(" | {pattern}");
                }
                _ => arms.push((pattern, bound)),
            }
        }
        for (pattern, bound) in arms.into_iter().chain(has_rest.then(|| ("_".into(), Vec::new()))) {
            text += &format!("{pattern} => {}\n", body(&scope.with(&bound)));
        }
        Some(format!("match {subject} {{\n{text}}}"))
    }

    /// Some patterns for a type, with the locals that each declares. They cover a bool or an enum.
    fn patterns(&self, ty: &Type) -> Vec<(String, Vec<Variable>)> {
        let literals: &[&str] = match ty {
            Type::Bool => &["true", "false"],
            Type::Int => &["0", "1", "-1", "2..5", "1..=7", "-9..0"],
            Type::String => &["\"\"", "\"a\"", "\"ab\""],
            _ => &[],
        };
        let variant = |(position, fields): (usize, Vec<Variable>)| {
            let path = format!("{}.V{position}", ty.name());
            if fields.is_empty() || self.random.percent(20) {
                return (path, Vec::new());
            }
            let bind = |field: Variable| self.random.percent(80).then(|| self.outline.variable("v", field.ty, false));
            let bound: Vec<_> = fields.into_iter().map(bind).collect();
            let names = list(bound.iter().map(|it| it.as_ref().map_or("_".into(), |it| it.name.clone())));
            (format!("{path}({names})"), bound.into_iter().flatten().collect())
        };
        let variants = if ty.is_enum() { self.outline.variants(ty) } else { Vec::new() };
        literals
            .iter()
            .map(|&it| (it.into(), Vec::new()))
            .chain(variants.into_iter().enumerate().map(variant))
            .collect()
    }
}
