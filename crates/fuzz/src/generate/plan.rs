//! Chooses a program's outline. A type holds only those that came before it, so none contains itself.

use super::outline::{Class, Function, Outline, Variable, Variants};
use super::types::{ACTOR, COMPONENT, NATIVE_CLASSES, OBJECT, Signature};
use super::{Generator, Type, when};
use crate::random::one_of;

impl Generator {
    pub(super) fn plan(&mut self) {
        self.outline.types = vec![Type::Bool, Type::Int, Type::Float, Type::String, Type::Vec2, Type::Vec3, Type::Any];
        for id in 0..self.random.within(1..=2) {
            self.outline.enums.push(vec![Vec::new(); self.random.within(1..=4)]);
            self.outline.add_type(Type::Enum(id));
        }
        self.plan_hierarchy();
        self.outline.types.extend(self.style.waits.then_some(Type::Task));
        self.plan_prelude_structs();
        for id in 0..self.random.within(1..=3) {
            (0..2).for_each(|_| self.add_compound_type());
            let count = self.random.pick([0, 1, 1, 2, 2, 3, 4, 5, 9]).unwrap_or_default();
            self.outline.structs.push(self.plan_fields(count));
            self.outline.add_type(Type::Struct(id));
            if self.random.percent(55) {
                self.plan_enum_with_data();
            }
            if self.style.has_generics && self.random.percent(70) {
                self.plan_generic_type();
            }
        }
        (0..5).for_each(|_| self.add_compound_type());
        self.plan_prelude_classes();
        (0..self.random.within(4..=10)).for_each(|_| self.plan_function());
        self.plan_operators();
        self.plan_generic_functions();
        (NATIVE_CLASSES.len()..self.outline.classes.len()).for_each(|class| self.plan_class(class));
        self.settle_classes();
        self.plan_events();
        self.plan_statics();
        let Outline { types, .. } = &self.outline;
        let globals = types.iter().map(|ty| self.outline.variable("g", ty.clone(), true)).collect();
        self.outline.constants = (0..3).map(|_| self.outline.variable("K", self.some_type(), false)).collect();
        self.outline.globals = globals;
    }

    /// One of the types in use.
    pub(super) fn some_type(&self) -> Type {
        let numbers = [Type::Int, Type::Int, Type::Float, Type::Float, Type::Bool, Type::Vec3];
        let chosen = one_of! { self.random;
            if self.style.is_numeric { 12 } else { 3 } => self.random.pick(&numbers)?.clone(),
            2 => self.type_where(Type::is_struct)?,
            1 => self.type_where(|ty| ty.is_enum() && !self.outline.is_plain_enum(ty))?,
            1 => self.type_where(|ty| matches!(ty, Type::Optional(_)))?,
            1 => self.type_where(|ty| matches!(ty, Type::Function(_)))?,
            6 => self.type_where(|_| true)?,
            when(!self.in_sight.borrow().is_empty(), 14) => self.type_where(Type::has_parameters)?,
        };
        chosen.unwrap_or(Type::Int)
    }

    pub(super) fn type_where(&self, suits: impl Fn(&Type) -> bool) -> Option<Type> {
        self.random.pick(self.types().filter(|ty| suits(ty))).cloned()
    }

    /// The types that the code which is being written can use.
    pub(super) fn types(&self) -> impl Iterator<Item = &Type> {
        let open = if self.in_sight.borrow().is_empty() { &[] } else { &self.outline.open_types[..] };
        self.outline.types.iter().chain(open.iter().filter(|ty| self.is_in_sight(ty)))
    }

    pub(super) fn plan_fields(&self, count: usize) -> Vec<Variable> {
        let has_flags = self.random.percent(40);
        let ty = || if has_flags && self.random.percent(55) { Type::Bool } else { self.some_type() };
        (0..count).map(|_| self.outline.variable("f", ty(), true)).collect()
    }

    /// A function of the types in sight. It is a method if it has an owner.
    pub(super) fn plan_signature(&self, owner: Option<Type>) -> Function {
        // A method that takes or gives its own type is where a receiver can alias an argument or a result.
        let ty = || owner.clone().filter(|_| self.random.percent(25)).unwrap_or_else(|| self.some_type());
        let samples: Vec<_> = self.in_sight.borrow().iter().map(|&it| Variable::sample(it, false)).collect();
        let others =
            (0..self.random.within(0..=3 - samples.len().min(2))).map(|_| self.outline.variable("a", ty(), false));
        let params: Vec<_> = samples.into_iter().chain(others).collect();
        let least = params.iter().rposition(|param| param.ty.has_parameters()).map_or(0, |last| last + 1);
        Function {
            name: self.outline.name("m"),
            required: if self.random.percent(30) { self.random.within(least..=params.len()) } else { params.len() },
            params,
            result: self.random.percent(80).then(ty),
            is_mut: owner.as_ref().is_some_and(Type::is_struct) && self.random.percent(65),
            is_async: self.style.waits && owner.as_ref().is_none_or(Type::is_object) && self.random.percent(45),
            is_abstract: self.random.percent(50),
            owner,
            ..Function::default()
        }
    }

    fn plan_hierarchy(&mut self) {
        let native = |parent, properties: &[(&str, Type)]| Class {
            parent: Some(parent),
            properties: properties
                .iter()
                .map(|(name, ty)| Variable::new(*name, ty.clone(), *name != "owner"))
                .collect(),
            ..Class::default()
        };
        self.outline.classes = vec![
            Class::default(),
            native(OBJECT, &[("name", Type::String), ("position", Type::Vec3)]),
            native(ACTOR, &[("velocity", Type::Vec3)]),
            native(OBJECT, &[("owner", Type::Object(OBJECT))]),
        ];
        self.outline.add_type(Type::Object(OBJECT));
        self.outline.add_type(Type::Class(OBJECT));
        let first = NATIVE_CLASSES.len();
        for id in first..first + self.random.within(1..=5) {
            let parent = one_of! { self.random;
                2 => OBJECT,
                when(self.style.folds, if id == first { 20 } else { 2 }) => COMPONENT,
                when(self.style.has_world, 3) => self.random.within(ACTOR..=ACTOR + 1),
                4 => self.random.pick(first..id)?,
            };
            self.outline.classes.push(Class { parent, ..Class::default() });
            self.outline.add_type(Type::Object(id));
        }
        let classes = first..self.outline.classes.len();
        self.outline.add_type(Type::Class(self.random.within(classes.clone())));
        for id in 0..self.random.within(0..=2) {
            self.outline.interfaces.push(self.random.within(classes.clone()));
            self.outline.add_type(Type::Interface(id));
        }
    }

    fn plan_class(&mut self, class: usize) {
        let random = &self.random;
        let base = self.type_where(|ty| ty.is_object() && matches!(ty, Type::Instance(..)));
        let own = &mut self.outline.classes[class];
        (own.base, own.is_abstract) = (base.filter(|_| random.percent(70)), random.percent(40));
        let owner = random.pick(class + 1..self.outline.classes.len());
        self.outline.classes[class].owner = owner.filter(|_| random.percent(60));
        self.outline.classes[class].private = random.percent(60).then(|| self.some_type());
        self.outline.classes[class].properties = (0..random.within(0..=5)).map(|_| self.plan_property(class)).collect();
    }

    fn plan_enum_with_data(&mut self) {
        let (random, ty) = (&self.random, Type::Enum(self.outline.enums.len()));
        let mut variants: Variants =
            (0..random.within(0..=3)).map(|_| self.plan_fields(random.within(0..=3))).collect();
        let mut fields = self.plan_fields(1);
        fields.extend(random.percent(15).then(|| self.outline.variable("f", ty.array(), true)));
        variants.insert(random.within(0..=variants.len()), fields);
        let is_key = random.percent(35);
        for field in variants.iter_mut().flatten().filter(|_| is_key) {
            field.ty = self.type_where(|ty| self.outline.is_plain_key(ty)).unwrap_or(Type::Int);
        }
        let map = Type::Map(ty.clone().into(), self.some_type().into());
        self.outline.enums.push(variants);
        self.outline.add_type(ty);
        self.outline.types.extend(is_key.then_some(map));
    }

    fn add_compound_type(&mut self) {
        let Self { random, style, .. } = &*self;
        let compound = one_of! { random;
            4 => self.some_type().array(),
            2 => {
                let is_wanted = |ty: &Type| self.outline.is_key(ty) && (ty.is_enum() || random.percent(50));
                Type::Map(self.type_where(is_wanted)?.into(), self.some_type().into())
            },
            3 => Some(self.some_type()).filter(|ty| !ty.may_be_none())?.optional(),
            2 => Type::Function(Signature {
                params: (0..random.within(0..=2)).map(|_| self.some_type()).collect(),
                result: random.percent(75).then(|| self.some_type().into()),
                is_async: style.waits && random.percent(50),
            }),
        };
        compound.into_iter().for_each(|ty| self.outline.add_type(ty));
    }

    fn plan_function(&mut self) {
        let is_script = |ty: &Type| matches!(ty, Type::Interface(_) | Type::Object(1..));
        let owner = one_of! { self.random;
            4 => None,
            3 => Some(self.type_where(|ty| matches!(ty, Type::Struct(_)))?),
            1 => Some(self.type_where(|ty| matches!(ty, Type::Enum(_)))?),
            4 => Some(self.type_where(is_script)?),
        };
        let mut function = self.plan_signature(owner.flatten());
        if let Some(Type::Array(element)) = self.type_where(|ty| matches!(ty, Type::Array(_)))
            && self.random.percent(10)
        {
            (function.params, function.required) = (vec![self.outline.variable("a", *element, false)], 1);
            function.result = Some(Type::Bool);
        }
        function.home = self.some_home().filter(|_| function.owner.is_none() && self.random.percent(40));
        if function.can_be_value() && self.random.percent(25) {
            self.outline.add_type(function.value_type());
        }
        self.outline.functions.push(function);
    }

    /// Gives one struct some operators. They come early, so that most code may use them.
    fn plan_operators(&mut self) {
        let Some(owner) = self.type_where(|ty| matches!(ty, Type::Struct(_))) else { return };
        let rights = [("+", Some(owner.clone())), ("-", None), ("-", Some(self.some_type()))];
        let others = [("*", Some(Type::Float)), ("*", Some(owner.clone())), (self.random.word("/ %"), Some(Type::Int))];
        for (operator, right) in rights.into_iter().chain(others).filter(|_| self.random.percent(20)) {
            let params: Vec<_> = right.into_iter().map(|ty| self.outline.variable("a", ty, false)).collect();
            let function = Function {
                name: self.outline.name("m"),
                owner: Some(owner.clone()),
                required: params.len(),
                params,
                result: Some(if self.random.percent(80) { owner.clone() } else { self.some_type() }),
                operator: Some(operator),
                ..Function::default()
            };
            self.outline.functions.insert(self.random.within(0..3), function);
        }
    }

    fn plan_statics(&mut self) {
        for _ in 0..self.random.within(0..=4) {
            let is_mutable = self.random.percent(65);
            let variable = self.outline.variable(if is_mutable { "s" } else { "K" }, self.some_type(), is_mutable);
            let home = self.some_home().filter(|_| !variable.ty.is_nullable());
            self.outline.statics.extend(home.map(|home| (home, variable)));
        }
    }

    /// A type that can have static members.
    fn some_home(&self) -> Option<Type> {
        self.type_where(|ty| matches!(ty, Type::Struct(_) | Type::Enum(_) | Type::Object(1..)))
    }
}
