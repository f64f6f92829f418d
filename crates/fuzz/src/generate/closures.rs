//! Closures and other function values, and their calls.

use super::outline::Function;
use super::types::Signature;
use super::{Generator, Scope, Type, list, when};
use crate::random::one_of;

/// Whether a closure's context tells it its types.
#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Typed,
    /// It has to work out the result, as `map` does.
    OnlyParameters,
    Untyped,
}

impl Generator {
    /// A closure, or a function of the outline.
    pub(super) fn function_value(&self, scope: &Scope, ty: &Type, context: Context) -> String {
        let named = self.random.percent(30).then(|| self.named_function(scope, ty, context)).flatten();
        named.unwrap_or_else(|| self.closure(scope, ty, context))
    }

    /// A function value that may be stored, and so be called from anywhere. It calls only early functions, so that it seldom
    /// comes to call itself.
    pub(super) fn stored_function(&self, scope: &Scope, ty: &Type, context: Context) -> String {
        let named = self.random.percent(35).then(|| self.named_function(scope, ty, context)).flatten();
        let inner = Scope { rank: scope.rank.min(self.random.within(0..=5)), is_stored: true, ..scope.clone() };
        named.unwrap_or_else(|| self.closure(&inner, ty, context))
    }

    /// A call of a function value whose type suits.
    pub(super) fn call_value(
        &self,
        scope: &Scope,
        suits: impl Fn(&Signature) -> bool,
    ) -> Option<(String, Option<Type>)> {
        let ty = self.type_where(|ty| matches!(ty, Type::Function(own) if suits(own)))?;
        let Type::Function(signature) = &ty else { return None };
        let locals = scope.variables.iter().filter(|it| it.ty == ty && it.name.starts_with(['v', 'a']));
        let function = one_of! { self.random;
            8 => self.random.pick(locals.clone())?.name.clone(),
            1 => self.function_value(scope, &ty, Context::Untyped),
            when(!scope.is_stored || self.is_reckless(), 4) => format!("({})", self.exact(scope, &ty)),
        }?;
        Some((format!("{function}({})", self.values(scope, &signature.params)), signature.result.as_deref().cloned()))
    }

    /// Makes a closure in each turn of a loop, and calls them all afterwards.
    pub(super) fn closures_in_a_loop(&self, scope: &Scope) -> String {
        let result = self.some_type();
        let (ty, all) = (Type::function(&[], Some(&result)), self.outline.name("all"));
        let (counter, local) = (self.outline.variable("i", Type::Int, false), self.outline.variable("v", result, true));
        let mut inner = Scope { is_in_loop: true, ..scope.clone() };
        inner.variables.push(counter.clone());
        let declaration = format!("var {}: {} = {};", local.name, local.ty, self.value(&inner, &local.ty));
        inner.variables.push(local.clone());
        let closure = self.stored_function(&inner, &ty, Context::Typed);
        let rest = self.statements(&mut inner, 2);
        format!(
            "let {all}: [{ty}] = [];\nfor {} in 0..3 {{\n{declaration}\n{all}.push({closure});\n{all}.push(|| {});\n{rest}}}\n\
             for each in {all} {{\nprint(each());\n}}",
            counter.name, local.name
        )
    }

    /// In a method, makes a closure that uses `self`, and calls it once that is destroyed. Other code calls it later.
    pub(super) fn closure_of_a_destroyed_object(&self, scope: &Scope) -> Option<String> {
        if !scope.receiver.as_ref().is_some_and(Type::is_object) {
            let call = if self.random.percent(15) { "last_closure()" } else { "last_closure?.()" };
            return self.random.percent(30).then(|| format!("print({call});"));
        }
        let inner = Scope { rank: 0, is_stored: true, ..self.closure_scope(scope, None, false) };
        let (name, text) = (self.outline.name("own"), self.exact(&inner, &Type::String));
        let destroy = if self.random.percent(60) { "destroy();\n" } else { "" };
        Some(format!("let {name} = || string(self) + {text};\nlast_closure = {name};\n{destroy}print({name}());"))
    }

    pub(super) fn values(&self, scope: &Scope, types: &[Type]) -> String {
        list(types.iter().map(|ty| self.value(scope, ty)))
    }

    fn named_function(&self, scope: &Scope, ty: &Type, context: Context) -> Option<String> {
        let suits = |it: &&Function| {
            it.can_be_value() && (context == Context::Typed || !it.is_inferred()) && it.value_type() == *ty
        };
        self.callee(scope, self.random.pick(self.callable(scope).filter(suits))?)
    }

    fn closure(&self, scope: &Scope, ty: &Type, context: Context) -> String {
        let Type::Function(Signature { params, result, is_async }) = ty else { unreachable!("it is a function") };
        let (random, result) = (&self.random, result.as_deref());
        let params: Vec<_> = params.iter().map(|ty| self.outline.variable("a", ty.clone(), false)).collect();
        let has_types = context == Context::Untyped || random.percent(20);
        let written =
            list(params.iter().map(|it| if has_types { format!("{}: {}", it.name, it.ty) } else { it.name.clone() }));
        let mut inner = self.closure_scope(scope, result, *is_async);
        inner.variables.extend(params);
        inner.can_return = context == Context::Typed && result.is_some();
        let has_block = scope.depth > 0 && random.percent(if *is_async { 80 } else { 35 });
        let body = match result {
            Some(result) if !has_block && scope.depth > 0 && random.percent(12) => self.returning_match(&inner, result),
            Some(result) if !has_block && context == Context::Typed => self.value(&inner, result),
            Some(result) if !has_block => self.exact(&inner, result),
            None if !has_block => format!("print({})", self.exact(&inner, &self.some_type())),
            _ => {
                inner.can_return = true;
                let arrow = result.filter(|_| context != Context::Typed || has_types).map(|ty| format!("-> {ty} "));
                let statements = self.statements(&mut inner, 2);
                format!("{}{{\n{statements}{}\n}}", arrow.unwrap_or_default(), self.return_statement(&inner))
            }
        };
        format!("({}|{written}| {body})", if *is_async { "async " } else { "" })
    }

    /// A closure's expression that gives its result in two ways. The result may have to be inferred from either.
    fn returning_match(&self, scope: &Scope, result: &Type) -> String {
        let [subject, returned, given] = [&Type::Bool, result, result].map(|ty| self.exact(scope, ty));
        let mut arms = [format!("true => {{\nreturn {returned};\n}}"), format!("false => {given},")];
        self.random.shuffle(&mut arms);
        format!("match {subject} {{\n{}\n}}", arms.join("\n"))
    }

    fn closure_scope(&self, outer: &Scope, result: Option<&Type>, is_async: bool) -> Scope {
        let mut inner =
            Scope { result: result.cloned(), is_async, can_return: false, is_in_loop: false, ..outer.shallower() };
        // It has a copy of a struct's `self`, which it cannot change.
        if let Some(own) = outer.receiver.as_ref().filter(|own| own.is_struct()) {
            let fields = self.outline.members(own);
            for variable in &mut inner.variables {
                variable.is_mutable &=
                    variable.name != "self" && fields.iter().all(|field| field.name != variable.name);
            }
        }
        inner
    }
}
