//! Expressions of a wanted type: the forms that any type has. Each can stand as an operand with no more brackets.

use super::closures::Context;
use super::outline::{Function, Role, Variable};
use super::places::Access;
use super::types::{OBJECT, Sort};
use super::{Generator, Scope, Type, list, when};
use crate::random::one_of;

impl Generator {
    /// An expression for a place that expects the type, so it may lean on a conversion.
    pub(super) fn value(&self, scope: &Scope, ty: &Type) -> String {
        let converted = one_of! { self.random;
                            8 => self.exact(scope, ty),
                            when(*ty == Type::Any, 16) => self.exact(scope, &self.some_type()),
                // The casts do nothing, except to keep a generic call from taking `float` for its type argument.
        when(*ty == Type::Float, 1) => format!("({} as int)", self.exact(scope, &Type::Int)),
                            when(ty.is_object(), 4) => self.exact(scope, &self.type_where(|other| self.outline.is_a(other, ty))?),
                when(matches!(ty, Type::Optional(_)), 6) => self.value(scope, ty.unwrapped()),
                when(*ty == Type::Float.optional(), 1) => format!("({} as (int?))", self.maybe(scope, &Type::Int)),
                when(matches!(ty, Type::Function(_)), 6) => self.stored_function(scope, ty, Context::Typed),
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
        let function = self.random.pick(self.callable(scope).filter(|it| it.is_async == is_async && suits(it)))?;
        self.call_of(scope, function)
    }

    pub(super) fn call_of(&self, scope: &Scope, function: &Function) -> Option<String> {
        if let (Some(operator), Some(owner)) = (function.operator, &function.owner)
            && self.random.percent(85)
        {
            let left = self.exact(scope, owner);
            return Some(match function.params.first() {
                Some(right) => format!("({left} {operator} {})", self.exact(scope, &right.ty)),
                None => format!("(-{left})"),
            });
        }
        let callee = self.callee(scope, function)?;
        Some(format!("{callee}({})", self.arguments(scope, &function.params, function.required)))
    }

    pub(super) fn new_object(&self, scope: &Scope, class: &Type) -> String {
        format!("new {class}({})", self.new_arguments(scope, class))
    }

    fn literal(&self, scope: &Scope, ty: &Type) -> Option<String> {
        match ty {
            _ if scope.receiver.as_ref() == Some(ty) && (ty.is_object() || self.random.percent(50)) => {
                Some("self".into())
            }
            Type::Parameter(parameter) => Some(parameter.sample()),
            Type::Array(_) | Type::Map(..) | Type::Optional(_) | Type::Instance(..) => None,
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
        3 => self.call_value(scope, |it| !it.is_async && it.result.as_deref() == Some(ty))?.0,
        2 => self.prelude_operation(scope, ty)?,
        2 => format!("({} ?? {})", self.maybe(scope, ty), exact(ty)),
        1 => self.match_expression(scope, ty)?,
        when(self.is_reckless() && !ty.may_be_none(), 2) => format!("({} as {})", self.maybe(scope, ty), ty.tested()),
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
                        format!("({held} as {})", ty.tested())
                    },
                    when(!ty.is_nullable(), 1) => {
                        let (Type::Object(class), name) = property()? else { return None };
                        format!("{}.{name}", exact(&Type::Class(class)))
                    },
                    when(reflects, 2) => {
                        let (owner, name) = property()?;
                        format!("({}.get_property(\"{name}\") as {})", self.object(scope, &owner), ty.tested())
                    },
                    when(reflects, 2) => {
                        let is_method = |it: &&Function| !it.is_async && it.owner.is_some() && it.can_be_value();
                        let methods = self.callable(scope).filter(is_method);
                        let method = random.pick(methods.filter(|method| method.result.as_ref() == Some(ty)))?;
                        let given = &method.params[..random.within(method.required..=method.params.len())];
                        let argument = |param: &Variable| format!("{} as any", exact(if self.is_reckless() { &Type::Any } else { &param.ty }));
                        let (object, arguments) = (self.object(scope, method.owner.as_ref()?), list(given.iter().map(argument)));
                        format!("({object}.call(\"{}\", [{arguments}]) as {})", method.name, ty.tested())
                    },
                }
    }

    /// Makes a value from its parts.
    fn build(&self, scope: &Scope, ty: &Type) -> Option<String> {
        let (random, exact) = (&self.random, |ty: &Type| self.exact(scope, ty));
        match ty {
            _ if ty.is_struct() && scope.depth > 0 && random.percent(30) => {
                let changed = self.outline.members(ty).into_iter().filter(|_| random.percent(40));
                let changed = changed.map(|field| format!(", {}: {}", field.name, self.value(scope, &field.ty)));
                Some(format!("{}(..{}{})", ty.name(), exact(ty), changed.collect::<String>()))
            }
            _ if ty.is_struct() || ty.is_vector() => {
                Some(format!("{}({})", ty.name(), self.arguments(scope, &self.outline.members(ty), 0)))
            }
            // Only the fields of a variant can say what its type arguments are.
            Type::Enum(_) | Type::Instance(Sort::Enum, ..) => {
                let says_type = |fields: &[Variable]| matches!(ty, Type::Enum(_)) || !fields.is_empty();
                self.variant(ty, says_type, |fields| self.arguments(scope, fields, 0))
            }
            Type::Optional(held) => {
                Some(format!("({} as ({ty}))", if random.percent(25) { "none".into() } else { exact(held) }))
            }
            Type::Spatial(name) => Some(self.spatial(name, exact)),
            Type::Collection(..) => Some(format!("(new {ty}())")),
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
                // The compiler would refuse an abstract class that it can see.
                let (value, concrete) = (exact(&Type::Class(class)), self.descendant(ty));
                let value = if self.outline.classes[class].is_abstract || value.contains(" as ") {
                    format!("budget < 9 ? {value} : {concrete}")
                } else {
                    value
                };
                Some(format!("(new ({value})({}))", self.new_arguments(scope, ty)))
            }
            Type::Object(_) | Type::Interface(_) | Type::Instance(Sort::Class, ..) => {
                let class = self.descendant(ty);
                let object = self.new_object(scope, &class);
                Some(if class == *ty { format!("({object})") } else { format!("({object} as {})", ty.tested()) })
            }
            &Type::Class(class) => Some(format!("({} as {ty})", self.descendant(&Type::Object(class)))),
            Type::Any => Some(format!("({} as any)", exact(&self.some_type()))),
            Type::Function(_) => Some(self.stored_function(scope, ty, Context::Untyped)),
            Type::Task => {
                Some(format!("(async {})", self.call(scope, true, |_| true).unwrap_or_else(|| "idle()".into())))
            }
            _ => self.literal(scope, ty),
        }
    }

    pub(super) fn callee(&self, scope: &Scope, function: &Function) -> Option<String> {
        let Some(owner) = &function.owner else {
            let is_inside = |home: &&Type| scope.receiver.as_ref().is_some_and(|own| self.outline.is_a(own, home));
            let home = function.home.as_ref().filter(|home| !is_inside(home) || self.random.percent(30));
            return Some(home.map(|home| home.name() + ".").unwrap_or_default() + &function.name);
        };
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
        let samples = params.iter().take_while(|param| param.role == Role::Sample).count();
        let in_order = if self.random.percent(70) { params.len() } else { self.random.within(samples..=params.len()) };
        let is_given = |&(position, _): &(usize, _)| position < required || self.random.percent(60);
        let mut named: Vec<_> = params.iter().enumerate().skip(in_order).filter(is_given).collect();
        self.random.shuffle(&mut named);
        let named = named.into_iter().map(|(_, param)| format!("{}: {}", param.name, self.value(scope, &param.ty)));
        let first = params[..samples].iter().map(|param| self.exact(scope, &param.ty));
        list(first.chain(params[samples..in_order].iter().map(|param| self.value(scope, &param.ty))).chain(named))
    }

    fn new_arguments(&self, scope: &Scope, class: &Type) -> String {
        let scope = &scope.shallower();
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
