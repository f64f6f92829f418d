//! Generic types and functions. Their bodies are written like any other, with a few more types in sight.
//!
//! The instances are chosen with the outline, and a call picks one as it would a plain function.

use super::outline::{Function, Generic, Variable, Variants};
use super::types::{Bound, Parameter, Sort};
use super::{Generator, Scope, Type, list};
use crate::random::one_of;

impl Generator {
    /// Plans or writes something that can see some more type parameters.
    pub(super) fn seeing<T>(&self, parameters: &[Parameter], write: impl FnOnce() -> T) -> T {
        let outer = self.in_sight.replace_with(|outer| [outer, parameters].concat());
        let written = write();
        self.in_sight.replace(outer);
        written
    }

    pub(super) fn is_in_sight(&self, ty: &Type) -> bool {
        !ty.mentions(&|part| matches!(part, Type::Parameter(own) if !self.in_sight.borrow().contains(own)))
    }

    /// The functions and instances that code in a scope may call.
    pub(super) fn callable(&self, scope: &Scope) -> impl Iterator<Item = &Function> {
        let all = self.outline.functions[..scope.rank].iter().flat_map(|it| std::iter::once(it).chain(&it.instances));
        all.filter(|function| function.params.iter().all(|param| self.is_in_sight(&param.ty)))
    }

    pub(super) fn plan_generic_type(&mut self) {
        let (id, parameters) = (self.outline.generics.len(), self.plan_parameters());
        let sort = self.random.pick([Sort::Struct, Sort::Enum, Sort::Class]).unwrap_or(Sort::Class);
        let fields = |_| {
            let samples = parameters.iter().map(|&parameter| Variable::sample(parameter, true));
            let others = self.seeing(&parameters, || self.plan_fields(self.random.within(0..=3)));
            let named = |it: Variable| match sort {
                Sort::Class => {
                    Variable { is_computed: self.random.percent(65), ..self.outline.variable("p", it.ty, true) }
                }
                Sort::Struct | Sort::Enum => it,
            };
            samples.chain(others.into_iter().map(named)).collect()
        };
        let mut variants: Variants =
            (0..if sort == Sort::Enum { self.random.within(1..=2) } else { 1 }).map(fields).collect();
        if sort == Sort::Enum {
            variants.insert(self.random.within(0..=variants.len()), Vec::new());
        }
        self.outline.generics.push(Generic { parameters: parameters.clone(), variants });
        for _ in 0..self.random.within(1..=3) {
            let Some(arguments) = self.choose_arguments(&parameters) else { continue };
            self.outline.add_type(Type::Instance(sort, id, arguments));
        }
        self.outline.add_type(Type::Instance(sort, id, parameters.into_iter().map(Type::Parameter).collect()));
    }

    /// Plans the methods of the generic types, and the functions that have type parameters of their own.
    pub(super) fn plan_generic_functions(&mut self) {
        if !self.style.has_generics {
            return;
        }
        let mut planned: Vec<Function> = Vec::new();
        for _ in 0..self.random.within(1..=3) {
            let function = self.plan_generic_function(&mut planned);
            planned.push(function);
        }
        for id in 0..self.outline.generics.len() {
            planned.extend((0..self.random.within(1..=2)).map(|_| self.plan_generic_method(id)));
        }
        // They keep their order, and come early enough to be called.
        for function in planned.into_iter().rev() {
            self.outline.functions.insert(2, function);
        }
    }

    /// The type of a generic type's values inside its declaration.
    pub(super) fn own_type(&self, id: usize) -> &Type {
        let own = self.outline.open_types.iter().find(|ty| matches!(ty, Type::Instance(_, own, _) if *own == id));
        own.expect("it was added with the declaration")
    }

    pub(super) fn generic_declaration(&self, id: usize) -> String {
        let (ty, parameters) = (self.own_type(id), &self.outline.generics[id].parameters);
        let head = format!("{}{}", ty.name(), declared(parameters));
        self.seeing(parameters, || match ty {
            Type::Instance(Sort::Struct, ..) => self.structure(&head, ty),
            Type::Instance(Sort::Enum, ..) => self.enumeration(&head, ty),
            _ => {
                let properties = self.outline.members(ty).into_iter().map(|property| self.property(ty, &property));
                format!("class {head} {{\n{}{}{}}}\n", properties.collect::<String>(), self.methods(ty), self.hooks(ty))
            }
        })
    }

    /// One or two type parameters, and the types that are made from them.
    fn plan_parameters(&mut self) -> Vec<Parameter> {
        let parameter = |_| {
            let bound = one_of! { self.random;
                6 => Bound::None,
                1 => Bound::Key,
                1 => Bound::Ordered,
                1 => self.some_class().map(Bound::Class)?,
            };
            Parameter { number: self.outline.number(), bound: bound.unwrap_or(Bound::None) }
        };
        let parameters: Vec<_> = (0..if self.random.percent(25) { 2 } else { 1 }).map(parameter).collect();
        for &parameter in &parameters {
            let (own, first) = (Type::Parameter(parameter), Type::Parameter(parameters[0]));
            let key = if self.outline.is_key(&own) { own.clone() } else { Type::Int };
            let others = [
                own.optional().array(),
                Type::Map(key.into(), first.clone().into()),
                Type::function(&[&first], Some(&own)),
            ];
            let others = others.into_iter().filter(|_| self.random.percent(40));
            [own.clone(), own.optional(), own.array()]
                .into_iter()
                .chain(others)
                .for_each(|ty| self.outline.add_type(ty));
        }
        parameters
    }

    /// Every sort of type in sight is as likely as any other, and those with `none` are a little more so.
    fn choose_arguments(&mut self, parameters: &[Parameter]) -> Option<Vec<Type>> {
        let choose = |parameter: &Parameter| {
            let suits = |ty: &Type| self.outline.is_within(ty, parameter.bound);
            let chosen = one_of! { self.random;
                2 => self.type_where(|ty| suits(ty) && matches!(ty, Type::Optional(_)))?,
                1 => self.type_where(|ty| suits(ty) && ty.is_nullable())?,
                5 => self.type_where(suits)?,
                40 => self.type_where(|ty| suits(ty) && ty.has_parameters())?,
            };
            chosen.map(|ty| (ty, parameter.bound))
        };
        let chosen: Vec<_> = parameters.iter().map(choose).collect::<Option<_>>()?;
        self.outline.bounded.extend(chosen.clone());
        Some(chosen.into_iter().map(|(ty, _)| ty).collect())
    }

    /// It may use the generic types, and the `earlier` functions, with its own type parameters. No generic type does that with
    /// a function, so no instance needs a larger one of itself.
    fn plan_generic_function(&mut self, earlier: &mut [Function]) -> Function {
        let generics = self.plan_parameters();
        self.in_sight.replace(generics.clone());
        if let Some(id) = self.random.pick(0..self.outline.generics.len())
            && let parameters = self.outline.generics[id].parameters.clone()
            && let Some(arguments) =
                self.choose_arguments(&parameters).filter(|all| all.iter().any(Type::has_parameters))
        {
            self.outline.add_type(self.own_type(id).substitute(&parameters, &arguments));
        }
        for callee in earlier {
            self.add_instance(callee);
        }
        let owner = self.type_where(|ty| matches!(ty, Type::Struct(_) | Type::Enum(_) | Type::Object(1..)));
        let signature = self.plan_signature(owner.filter(|_| self.random.percent(35)));
        let mut function = Function { generics, is_abstract: false, ..signature };
        self.in_sight.take();
        (0..self.random.within(2..=3)).for_each(|_| self.add_instance(&mut function));
        function
    }

    fn add_instance(&mut self, function: &mut Function) {
        let arguments = self.choose_arguments(&function.generics);
        let instance = arguments.map(|arguments| function.substitute(&function.generics, &arguments));
        function.instances.extend(instance);
    }

    /// A method or a `static fn`, with an instance for each of its type's.
    fn plan_generic_method(&self, id: usize) -> Function {
        let (own, parameters) = (self.own_type(id), &self.outline.generics[id].parameters);
        let is_static = self.random.percent(20);
        let signature = self.seeing(parameters, || self.plan_signature((!is_static).then(|| own.clone())));
        let method = Function { home: is_static.then(|| own.clone()), is_abstract: false, ..signature };
        let instance = |ty: &Type| match ty {
            Type::Instance(_, of, arguments) if *of == id && ty != own => {
                Some(method.substitute(parameters, arguments))
            }
            _ => None,
        };
        let instances = self.outline.types.iter().chain(&self.outline.open_types).filter_map(instance).collect();
        Function { instances, ..method }
    }

    fn some_class(&self) -> Option<usize> {
        let Type::Object(class) = self.type_where(|ty| matches!(ty, Type::Object(_)))? else { return None };
        Some(class)
    }
}

/// Type parameters as they follow the name of their declaration.
pub fn declared(parameters: &[Parameter]) -> String {
    let with_bound = |&parameter: &Parameter| match (Type::Parameter(parameter), parameter.bound) {
        (name, Bound::None) => name.to_string(),
        (name, Bound::Key) => format!("{name}: Key"),
        (name, Bound::Ordered) => format!("{name}: Ordered"),
        (name, Bound::Class(class)) => format!("{name}: {}", Type::Object(class)),
    };
    if parameters.is_empty() { String::new() } else { format!("<{}>", list(parameters.iter().map(with_bound))) }
}
