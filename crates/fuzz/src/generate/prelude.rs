//! Calls of the part of the library that is written in the language: the methods of arrays, its classes and its structs.

use super::closures::Context;
use super::types::Bound;
use super::{Generator, Scope, Type, list, when};
use crate::random::one_of;

const QUAT: Type = Type::Spatial("Quat");
const TRANSFORM: Type = Type::Spatial("Transform");

impl Generator {
    pub(super) fn plan_prelude_structs(&mut self) {
        let names: &[_] = match self.random.within(0..12) {
            0 => &["Quat", "Transform"],
            1 => &["Vec2i"],
            2 => &["Vec3i"],
            _ => &[],
        };
        self.outline.types.extend(names.iter().copied().map(Type::Spatial));
    }

    pub(super) fn plan_prelude_classes(&mut self) {
        let set = self.type_where(|ty| self.outline.is_key(ty)).map(|key| Type::Collection("Set", key.into()));
        let queue = Type::Collection("PriorityQueue", self.some_type().into());
        self.outline.types.extend(set.into_iter().chain([queue]).filter(|_| self.random.percent(20)));
    }

    pub(super) fn prelude_operation(&self, scope: &Scope, ty: &Type) -> Option<String> {
        let (random, exact) = (&self.random, |ty: &Type| self.exact(scope, ty));
        one_of! { random;
            2 => {
                let element = self.some_element()?;
                let combine = self.function_value(scope, &Type::function(&[ty, &element], Some(ty)), Context::Untyped);
                format!("{}.fold({}, {combine})", exact(&element.array()), exact(ty))
            },
            when(matches!(ty, Type::Bool | Type::Int), 4) => {
                let (element, method) = (self.some_element()?, if *ty == Type::Int { "count" } else { random.word("any all") });
                format!("{}.{method}({})", exact(&element.array()), self.test_of(scope, &element))
            },
            when(ty.is_vector() || matches!(ty, Type::Int | Type::Float), 2) => format!("{}.sum()", self.mapped(scope, ty)?),
            when(self.style.has_world, 1) => format!("{}.pick()", exact(&self.type_where(|it| *it == ty.array())?)),
            4 => self.prelude_maths(scope, ty)?,
            6 => self.collection_query(scope, ty)?,
        }
    }

    /// An array that `map` makes.
    pub(super) fn mapped(&self, scope: &Scope, element: &Type) -> Option<String> {
        let source = self.some_element()?;
        let change = self.function_value(scope, &Type::function(&[&source], Some(element)), Context::OnlyParameters);
        Some(format!("{}.map({change})", self.exact(scope, &source.array())))
    }

    pub(super) fn test_of(&self, scope: &Scope, element: &Type) -> String {
        self.function_value(scope, &Type::function(&[element], Some(&Type::Bool)), Context::Typed)
    }

    /// An element of an array, or `none`.
    pub(super) fn chosen_element(&self, scope: &Scope, element: &Type) -> Option<String> {
        let call = one_of! { self.random;
            3 => self.random.word("first() first() last() last() pop_last()").into(),
            3 => format!("find({})", self.test_of(scope, element)),
            2 => format!("{}({})", self.random.word("min_by max_by"), self.key_of(scope, element)?),
            when(self.outline.is_within(element, Bound::Ordered), 2) => self.random.word("min() max()").into(),
        };
        self.type_where(|ty| *ty == element.array() || self.random.percent(1))?;
        Some(format!("{}.{}", self.exact(scope, &element.array()), call?))
    }

    /// What follows an array to change it.
    pub(super) fn prelude_change(&self, scope: &Scope, element: &Type) -> Option<String> {
        one_of! { self.random;
                    1 => format!(".retain({})", self.test_of(scope, element)),
        2 => format!(".sort_by_key({})", self.key_of(scope, element)?),
                    2 => format!(".swap({}, {})", self.index(scope), self.index(scope)),
                    2 => format!(".extend({})", self.value(scope, &element.array())),
                    1 => ".shuffle()".into(),
                }
    }

    /// A call that changes a `Set` or a `PriorityQueue`.
    pub(super) fn collection_change(&self, scope: &Scope) -> Option<String> {
        let ty = self.type_where(|ty| matches!(ty, Type::Collection(..)))?;
        let call = match &ty {
            _ if self.is_reckless() => "clear()".into(),
            Type::Collection("Set", key) => {
                format!("{}({})", self.random.word("add add remove"), self.value(scope, key))
            }
            Type::Collection(_, item) => {
                format!("push({}, {})", self.value(scope, item), self.value(scope, &Type::Float))
            }
            _ => return None,
        };
        Some(format!("{}.{call}", self.object(scope, &ty)))
    }

    /// A struct of the prelude, whose numbers `number` writes.
    pub(super) fn spatial(&self, name: &str, number: impl Fn(&Type) -> String) -> String {
        let numbers = |ty, count| list((0..count).map(|_| number(ty)));
        match name {
            "Vec2i" => format!("Vec2i({})", numbers(&Type::Int, 2)),
            "Vec3i" => format!("Vec3i({})", numbers(&Type::Int, 3)),
            "Quat" if self.random.percent(20) => "Quat.IDENTITY".into(),
            "Quat" => format!("Quat.from_euler({})", numbers(&Type::Float, 3)),
            _ => format!("Transform(translation: {}, rotation: {})", number(&Type::Vec3), number(&QUAT)),
        }
    }

    fn some_element(&self) -> Option<Type> {
        let Type::Array(element) = self.type_where(|ty| matches!(ty, Type::Array(_)))? else { return None };
        Some(*element)
    }

    fn key_of(&self, scope: &Scope, element: &Type) -> Option<String> {
        let key = self.type_where(|key| self.outline.is_within(key, Bound::Ordered))?;
        Some(self.function_value(scope, &Type::function(&[element], Some(&key)), Context::OnlyParameters))
    }

    fn collection_query(&self, scope: &Scope, ty: &Type) -> Option<String> {
        let collection = self.type_where(|ty| matches!(ty, Type::Collection(..)))?;
        let call = match (ty, &collection) {
            (Type::Int, _) => "len()".into(),
            (Type::Bool, Type::Collection("Set", key)) => {
                format!("{}({})", self.random.word("has add"), self.value(scope, key))
            }
            (Type::Bool, _) => "is_empty()".into(),
            (Type::Array(element), Type::Collection("Set", key)) if element == key => "values()".into(),
            _ => return None,
        };
        Some(format!("{}.{call}", self.object(scope, &collection)))
    }

    fn prelude_maths(&self, scope: &Scope, ty: &Type) -> Option<String> {
        let (random, exact) = (&self.random, |ty: &Type| self.exact(scope, ty));
        let (own, float, rotates) = (|| exact(ty), || exact(&Type::Float), self.outline.types.contains(&QUAT));
        match ty {
            Type::Bool => Some(format!("is_nan({})", float())),
            Type::Int => one_of! { random;
                1 => format!("({} + \"é\").code_at(0)", exact(&Type::String)),
                1 => format!("{}.find({}, 0)", exact(&Type::String), exact(&Type::String)),
            },
            Type::String => one_of! { random;
                1 => format!("{}.{}()", own(), random.word("trim_start trim_end")),
                1 => format!("from_code({})", if self.is_reckless() { exact(&Type::Int) } else { "233".into() }),
            },
            Type::Float => one_of! { random;
                2 => format!("{}({})", random.word("atan radians degrees"), own()),
                2 => format!("{}({}, {}, {})", random.word("smoothstep inverse_lerp move_toward"), own(), own(), own()),
                1 => format!("{}.angle()", exact(&Type::Vec2)),
                1 => self.type_where(|it| it.is_vector() || *it == QUAT).map(|it| format!("{}.angle_to({})", exact(&it), exact(&it)))?,
                when(self.style.has_world, 1) => "random_range(-1.0, 2.5)".into(),
            },
            Type::Vec2 | Type::Vec3 => one_of! { random;
                1 => format!("{ty}.{}", random.word("ZERO ONE X Y")),
                1 => format!("({} * {})", own(), own()),
                1 => format!("{}.move_toward({}, {})", own(), own(), float()),
                when(*ty == Type::Vec2, 1) => format!("{}.rotated({})", own(), float()),
                when(*ty == Type::Vec3 && rotates, 3) => format!("({} * {})", exact(random.pick(&[QUAT, TRANSFORM])?), own()),
                when(*ty == Type::Vec3 && rotates, 2) => format!("{}.{}", exact(&TRANSFORM), random.word("forward() up() scale")),
            },
            Type::Spatial("Quat") => one_of! { random;
                2 => format!("({} * {})", own(), own()),
                1 => format!("{}.{}()", own(), random.word("inverse normalized")),
                1 => format!("{}.slerp({}, {})", own(), own(), float()),
                1 => format!("Quat.from_axis_angle({}, {})", exact(&Type::Vec3), float()),
            },
            Type::Spatial("Transform") => one_of! { random;
                2 => format!("({} * {})", own(), own()),
                1 => format!("{}.looking_at({}, Vec3.Y)", own(), exact(&Type::Vec3)),
            },
            Type::Spatial(_) => one_of! { random;
                2 => format!("({} {} {})", own(), random.word("+ -"), own()),
                1 => format!("({} * {})", own(), exact(&Type::Int)),
            },
            _ => None,
        }
    }
}
