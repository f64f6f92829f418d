//! Expressions that may well be `none`, and the statements that open them.

use super::outline::{Function, Variable};
use super::statements::Statement;
use super::{Generator, Scope, Type, when};
use crate::random::one_of;

impl Generator {
    /// An expression whose type is `held.optional()`.
    pub(super) fn maybe(&self, scope: &Scope, held: &Type) -> String {
        let chosen = self.random.percent(60).then(|| self.optional_operation(&scope.shallower(), held)).flatten();
        chosen.unwrap_or_else(|| self.exact(scope, &held.optional()))
    }

    /// The same, made by an operator or the library.
    pub(super) fn optional_operation(&self, scope: &Scope, held: &Type) -> Option<String> {
        let (random, ty) = (&self.random, &held.optional());
        let gives = |own: &Type| own.optional() == *ty;
        one_of! { random;
            4 => {
                let owners = self.types().filter(|owner| owner.is_struct() || owner.is_vector() || owner.is_object());
                let members = owners.flat_map(|owner| self.outline.members(owner).into_iter().map(move |it| (owner, it)));
                let (owner, member) = random.pick(members.filter(|(_, member)| gives(&member.ty)))?;
                format!("({}?.{})", self.link(scope, owner), member.name)
            },
            4 => self.optional_call(scope, |result| result.is_some_and(gives)).map(|call| format!("({call})"))?,
            3 => {
                let map = self.type_where(|map| matches!(map, Type::Map(_, value) if gives(value)))?;
                let Type::Map(key, _) = &map else { return None };
                let key = if random.percent(50) { self.usual_key(key) } else { self.value(scope, key) };
                format!("{}.get({key})", self.exact(scope, &map))
            },
            5 => self.chosen_element(scope, held)?,
            1 => {
                let queue = self.type_where(|it| matches!(it, Type::Collection("PriorityQueue", item) if gives(item)))?;
                format!("{}.pop()", self.exact(scope, &queue))
            },
            when(matches!(ty.unwrapped(), Type::Int | Type::Float), 1) => {
                format!("{}.to_{}()", self.exact(scope, &Type::String), ty.unwrapped())
            },
            when(matches!(ty, Type::Optional(_)), 1) => format!("({} as {})", self.exact(scope, &Type::Any), ty.tested()),
            2 => self.narrowed(scope, held)?,
        }
    }

    /// A call through `?.`, of a method or a function value.
    pub(super) fn optional_call(&self, scope: &Scope, suits: impl Fn(Option<&Type>) -> bool) -> Option<String> {
        one_of! { self.random;
            3 => {
                let is_method = |it: &&Function| it.owner.is_some() && !it.is_mut && !it.is_async;
                let method = self.random.pick(self.callable(scope).filter(is_method).filter(|it| suits(it.result.as_ref())))?;
                let arguments = self.arguments(scope, &method.params, method.required);
                format!("{}?.{}({arguments})", self.link(scope, method.owner.as_ref()?), method.name)
            },
            when(!scope.is_stored, 1) => {
                let ty = self.type_where(|ty| matches!(ty, Type::Function(own) if !own.is_async && suits(own.result.as_deref())))?;
                let Type::Function(signature) = &ty else { return None };
                format!("{}?.({})", self.exact(scope, &ty), self.values(scope, &signature.params))
            },
        }
    }

    /// The head of an `if let` or a `while let` after its first word, and the local that it declares.
    pub(super) fn binding_head(&self, scope: &Scope) -> (String, Variable) {
        let bound = self.outline.variable("v", self.some_type().unwrapped().clone(), false);
        let mut head = format!("let {} = {}", bound.name, self.maybe(scope, &bound.ty));
        if self.random.percent(30) {
            head += &format!(" && {}", self.exact(&scope.with(std::slice::from_ref(&bound)), &Type::Bool));
        }
        (head, bound)
    }

    pub(super) fn let_else(&self, scope: &Scope) -> Option<Statement> {
        let local = self.outline.variable("v", self.some_type().unwrapped().clone(), self.random.percent(40));
        let (keyword, value) = (if local.is_mutable { "var" } else { "let" }, self.maybe(scope, &local.ty));
        Some((format!("{keyword} {} = {value} else {{\n{}\n}};", local.name, self.exit(scope)?), Some(local)))
    }

    /// What stands before a `?.`.
    fn link(&self, scope: &Scope, owner: &Type) -> String {
        if scope.depth > 0 { self.maybe(scope, owner) } else { self.exact(scope, &owner.optional()) }
    }
}
