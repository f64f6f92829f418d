//! Expressions of a wanted type: the forms that any type has. Each can stand as an operand with no more brackets.

use super::outline::{Function, Variable};
use super::places::Access;
use super::types::OBJECT;
use super::{Generator, Scope, Type, list, when};
use crate::random::one_of;

impl Generator {
    /// An expression for a place that expects the type, so it may lean on a conversion.
    pub(super) fn value(&self, scope: &Scope, ty: &Type) -> String {
        let converted = one_of! { self.random;
            8 => self.exact(scope, ty),
            when(*ty == Type::Any, 16) => self.exact(scope, &self.some_type()),
            when(*ty == Type::Float, 1) => self.exact(scope, &Type::Int),
            when(ty.is_object(), 4) => self.exact(scope, &self.type_where(|other| self.outline.is_a(other, ty))?),
            when(!ty.is_nullable() || self.is_reckless(), 1) => self.constant(ty),
            when(matches!(ty, Type::Array(_)) && self.is_reckless(), 4) => "[]".into(),
        };
        converted.expect("an exact expression always exists")
    }

    /// An expression that has this very type wherever it stands.
    pub(super) fn exact(&self, scope: &Scope, ty: &Type) -> String {
        let compound = scope.deeper().filter(|_| self.random.percent(75)).and_then(|inner| self.compound(&inner, ty));
        let simple = || {
            one_of! { self.random;
                5 => self.place(scope, ty, Access::Read)?,
                2 => self.literal(scope, ty)?,
            }
        };
        compound
            .or_else(simple)
            .unwrap_or_else(|| self.build(scope, ty).expect("a type that is not in use can be built"))
    }

    /// A call of a function that suits, if the scope may make one.
    pub(super) fn call(&self, scope: &Scope, is_async: bool, suits: impl Fn(&Function) -> bool) -> Option<String> {
        let function = self
            .random
            .pick(self.outline.functions[..scope.rank].iter().filter(|it| it.is_async == is_async && suits(it)))?;
        let callee = self.callee(scope, function)?;
        Some(format!("{callee}({})", self.arguments(scope, &function.params, function.required)))
    }

    /// A call of a function value with this result.
    pub(super) fn call_value(&self, scope: &Scope, result: Option<&Type>) -> Option<String> {
        let ty = self.type_where(|ty| matches!(ty, Type::Function(_, own) if own.as_deref() == result))?;
        let Type::Function(params, _) = &ty else { return None };
        self.function_value(scope, &ty)?;
        Some(format!("({})({})", self.exact(scope, &ty), list(params.iter().map(|param| self.value(scope, param)))))
    }

    pub(super) fn new_object(&self, scope: &Scope, class: &Type) -> String {
        format!("new {class}({})", self.new_arguments(scope, class))
    }

    pub(super) fn function_value(&self, scope: &Scope, ty: &Type) -> Option<String> {
        let suits =
            |it: &&Function| it.value_type() == *ty && !it.is_async && !matches!(it.owner, Some(Type::Struct(_)));
        self.callee(scope, self.random.pick(self.outline.functions[..scope.rank].iter().filter(suits))?)
    }

    fn literal(&self, scope: &Scope, ty: &Type) -> Option<String> {
        match ty {
            Type::Array(_) | Type::Map(..) => None,
            Type::Object(_) if scope.receiver.as_ref() == Some(ty) => Some("self".into()),
            Type::Class(class) => Some(Type::Object(*class).to_string()),
            _ => (!ty.is_nullable()).then(|| self.constant(ty)),
        }
    }

    fn compound(&self, scope: &Scope, ty: &Type) -> Option<String> {
        let (random, outline, reflects) = (&self.random, &self.outline, self.style.reflects);
        let exact = |ty: &Type| self.exact(scope, ty);
        let property = || {
            let owner = self.type_where(|owner| matches!(owner, Type::Object(_)))?;
            let property = random.pick(outline.members(&owner).into_iter().filter(|member| member.ty == *ty))?;
            Some((owner, property.name))
        };
        one_of! { random;
            16 => self.operation(scope, ty)?,
            6 => self.build(scope, ty)?,
            8 => self.call(scope, false, |function| function.result.as_ref() == Some(ty))?,
            2 => self.call_value(scope, Some(ty))?,
            2 => format!("({} ? {} : {})", exact(&Type::Bool), exact(ty), exact(ty)),
            1 => {
                let map = self.type_where(|map| matches!(map, Type::Map(_, value) if **value == *ty))?;
                let Type::Map(key, _) = &map else { return None };
                format!("{}.get({}, {})", exact(&map), self.value(scope, key), self.value(scope, ty))
            },
            when(random.percent(30), 1) => {
                let array = exact(&self.type_where(|array| *array == ty.array())?);
                if random.percent(60) { format!("{array}.pop()") } else { format!("{array}.remove_at({})", self.index(scope)) }
            },
            when(*ty != Type::Any && !self.style.is_numeric, 1) => {
                let held = if self.is_reckless() { exact(&Type::Any) } else { format!("({} as any)", exact(ty)) };
                format!("({held} as {ty})")
            },
            when(!ty.is_nullable(), 1) => {
                let (Type::Object(class), name) = property()? else { return None };
                format!("{}.{name}", exact(&Type::Class(class)))
            },
            when(reflects, 2) => {
                let (owner, name) = property()?;
                format!("({}.get_property(\"{name}\") as {ty})", self.object(scope, &owner))
            },
            when(reflects, 2) => {
                let is_method = |it: &&Function| !it.is_async && it.owner.as_ref().is_some_and(Type::is_object);
                let methods = outline.functions[..scope.rank].iter().filter(is_method);
                let method = random.pick(methods.filter(|method| method.result.as_ref() == Some(ty)))?;
                let given = &method.params[..random.within(method.required..=method.params.len())];
                let argument = |param: &Variable| exact(if self.is_reckless() { &Type::Any } else { &param.ty });
                let (object, arguments) = (self.object(scope, method.owner.as_ref()?), list(given.iter().map(argument)));
                format!("({object}.call(\"{}\", [{arguments}]) as {ty})", method.name)
            },
        }
    }

    /// Makes a value from its parts.
    fn build(&self, scope: &Scope, ty: &Type) -> Option<String> {
        let (random, exact) = (&self.random, |ty: &Type| self.exact(scope, ty));
        match ty {
            Type::Struct(_) | Type::Vec2 | Type::Vec3 => {
                Some(format!("{ty}({})", self.arguments(scope, &self.outline.members(ty), 0)))
            }
            Type::Array(element) if random.percent(25) => {
                let count = if self.is_reckless() { format!("{} % 5", exact(&Type::Int)) } else { "3".into() };
                Some(format!("[{}; {count}]", exact(element)))
            }
            Type::Array(element) => Some(format!("[{}]", list((0..random.within(2..=4)).map(|_| exact(element))))),
            Type::Map(key, value) => {
                let keys = (0..random.within(0..=2)).map(|_| exact(key)).chain([self.usual_key(key)]);
                Some(format!("[{}]", list(keys.map(|key| format!("{key}: {}", exact(value))))))
            }
            &Type::Object(class) if random.percent(20) => {
                Some(format!("(new ({})({}))", exact(&Type::Class(class)), self.new_arguments(scope, ty)))
            }
            Type::Object(_) | Type::Interface(_) => {
                let class = self.descendant(ty);
                let object = self.new_object(scope, &class);
                Some(if class == *ty { format!("({object})") } else { format!("({object} as {ty})") })
            }
            &Type::Class(class) => Some(format!("({} as {ty})", self.descendant(&Type::Object(class)))),
            Type::Any => Some(format!("({} as any)", exact(&self.some_type()))),
            Type::Function(..) => self.function_value(scope, ty),
            Type::Task => {
                Some(format!("(async {})", self.call(scope, true, |_| true).unwrap_or_else(|| "idle()".into())))
            }
            _ => self.literal(scope, ty),
        }
    }

    fn callee(&self, scope: &Scope, function: &Function) -> Option<String> {
        let Some(owner) = &function.owner else { return Some(function.name.clone()) };
        let own = scope.variables.iter().find(|variable| variable.name == "self");
        let suits = |own: &Variable| self.outline.is_a(&own.ty, owner) && (own.is_mutable || !function.is_mut);
        let receiver = one_of! { self.random;
            when(own.is_some_and(suits), 2) => String::new(),
            when(function.is_mut, 2) => self.place(scope, owner, Access::Write)? + ".",
            when(!function.is_mut && !owner.is_object(), 2) => self.exact(scope, owner) + ".",
            when(owner.is_object(), 2) => self.object(scope, &self.type_where(|ty| self.outline.is_a(ty, owner))?) + ".",
        };
        Some(receiver? + &function.name)
    }

    /// Some by position, then some by name in any order.
    pub(super) fn arguments(&self, scope: &Scope, params: &[Variable], required: usize) -> String {
        let in_order = if self.random.percent(70) { params.len() } else { self.random.within(0..=params.len()) };
        let is_given = |&(position, _): &(usize, _)| position < required || self.random.percent(60);
        let mut named: Vec<_> = params.iter().enumerate().skip(in_order).filter(is_given).collect();
        self.random.shuffle(&mut named);
        let named = named.into_iter().map(|(_, param)| format!("{}: {}", param.name, self.value(scope, &param.ty)));
        list(params[..in_order].iter().map(|param| self.value(scope, &param.ty)).chain(named))
    }

    fn new_arguments(&self, scope: &Scope, class: &Type) -> String {
        let scope = &Scope { depth: scope.depth.saturating_sub(1), ..scope.clone() };
        // Only an argument keeps a reference from starting as `none`.
        let is_given = |it: &Variable| it.is_mutable && self.random.percent(if it.ty.is_nullable() { 75 } else { 20 });
        let mut given: Vec<_> = self.outline.members(class).into_iter().filter(is_given).collect();
        self.random.shuffle(&mut given);
        list(given.iter().map(|property| format!("{}: {}", property.name, self.value(scope, &property.ty))))
    }

    /// An object of any class.
    pub(super) fn some_object(&self, scope: &Scope) -> String {
        self.object(scope, &self.type_where(Type::is_object).unwrap_or(Type::Object(OBJECT)))
    }
}
