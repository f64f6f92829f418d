//! The operators and library functions that give each type.

use super::classes::{PRIVATE_METHOD, PRIVATE_PROPERTY};
use super::types::{ACTOR, Bound, OBJECT};
use super::{Generator, Scope, Type, when};
use crate::random::one_of;

impl Generator {
    pub(super) fn operation(&self, scope: &Scope, ty: &Type) -> Option<String> {
        match ty {
            Type::Bool => self.test(scope),
            Type::Int => self.int_operation(scope),
            Type::Float => self.float_operation(scope),
            Type::String => self.string_operation(scope),
            Type::Vec2 | Type::Vec3 => self.vector_operation(scope, ty),
            Type::Array(element) => self.array_operation(scope, element),
            Type::Optional(held) => self.optional_operation(scope, held),
            Type::Spatial(_) => self.prelude_operation(scope, ty),
            Type::Map(..) => Some(format!("{}.copy()", self.exact(scope, ty))),
            Type::Class(OBJECT) => one_of! { self.random;
                3 => format!("{}.get_class()", self.some_object(scope)),
                1 => format!("find_class(\"{}\")", self.descendant(&Type::Object(OBJECT))),
                when(self.is_reckless(), 3) => format!("{}.super_class()", self.exact(scope, ty)),
            },
            _ => self.is_reckless().then(|| self.narrowed(scope, ty)).flatten(),
        }
    }

    /// A cast that may well give `none`.
    pub(super) fn narrowed(&self, scope: &Scope, ty: &Type) -> Option<String> {
        let wider = one_of! { self.random;
            when(ty.is_object() || matches!(ty, Type::Class(_)), 1) => Type::Any,
            when(ty.is_object(), 3) => self.type_where(|wider| self.outline.is_a(ty, wider))?,
            when(matches!(ty, Type::Class(_)), 3) => Type::Class(OBJECT),
        };
        Some(format!("({} as {})", self.exact(scope, &wider?), ty.tested()))
    }

    fn test(&self, scope: &Scope) -> Option<String> {
        let (random, exact, rich) = (&self.random, |ty: &Type| self.exact(scope, ty), !self.style.is_numeric);
        let (flag, text) = (|| exact(&Type::Bool), || exact(&Type::String));
        let compared = |ty: &Type, operators| format!("({} {} {})", exact(ty), random.word(operators), exact(ty));
        one_of! { random;
                    10 => compared(random.pick(&[Type::Int, Type::Float])?, "< <= > >= == !="),
                    1 => format!("({} {} {})", exact(&Type::Int), random.word("< >= =="), exact(&Type::Float)),
                    when(rich, 1) => compared(&Type::String, "< <= > >= == !="),
        1 => compared(&self.type_where(|ty| self.outline.is_within(ty, Bound::Ordered) && (ty.is_enum() || ty.has_parameters()))?, "< <= > >="),
        1 => {
        let ty = self.some_type();
        format!("({} {} {})", self.maybe(scope, &ty), random.word("== !="), exact(&ty))
        },
        1 => {
        let ty = self.type_where(|ty| matches!(ty, Type::Optional(_)) || matches!(ty, Type::Parameter(_)) && !ty.is_object())?;
        let tested = if random.percent(60) { ty.unwrapped().clone() } else { self.type_where(|ty| *ty != Type::Any)? };
        format!("({} is {})", exact(&ty), tested.tested())
        },
                    4 => compared(&self.some_type(), "== !="),
                    4 => format!("({} {} {})", flag(), random.word("&& ||"), flag()),
                    3 => format!("(!{})", flag()),
                    when(self.style.waits, 1) => format!("{}.is_running()", exact(&Type::Task)),
                    2 => format!("({} {} none)", exact(&self.type_where(Type::may_be_none)?), random.word("== !=")),
                    when(rich, 1) => format!("({} is {})", exact(&Type::Any), self.type_where(|ty| *ty != Type::Any)?.tested()),
                    1 => format!("({} is {})", exact(&Type::Object(OBJECT)), self.type_where(Type::is_object)?.tested()),
                    when(rich, 1) => format!("{}.{}({})", text(), random.word("contains starts_with ends_with"), text()),
                    1 => format!("{}.is_empty()", exact(&self.type_where(has_length)?)),
                    2 => self.search(scope, "contains contains remove", "has has has remove")?,
                    when(self.style.reflects, 1) => {
                        format!("{}.is_child_of({})", exact(&Type::Class(OBJECT)), exact(&Type::Class(OBJECT)))
                    },
                    when(self.style.reflects, 1) => format!("{}.has_property(\"name\")", self.some_object(scope)),
                }
    }

    fn int_operation(&self, scope: &Scope) -> Option<String> {
        let (random, exact, rich) = (&self.random, |ty: &Type| self.exact(scope, ty), !self.style.is_numeric);
        let (int, text) = (|| exact(&Type::Int), || exact(&Type::String));
        let careful = |safe: &'static str| if self.is_reckless() { int() } else { random.word(safe).into() };
        one_of! { random;
            12 => format!("({} {} {})", int(), random.word("+ + + - - * & | ^"), int()),
            3 => format!("({} {} {})", int(), random.word("/ %"), careful("1 2 3 4 7 8 1000 (-1) (-3) 4294967297")),
            1 => format!("({} {} ({} | 1))", int(), random.word("/ %"), int()),
            2 => format!("({} {} {})", int(), random.word("<< >> >>"), careful("0 1 2 5 31 63")),
            2 => format!("({}{})", random.word("- ~"), int()),
            1 => format!("{}({})", random.word("abs sign"), int()),
            2 => format!("{}({}, {})", random.word("min max wrapping_add wrapping_mul"), int(), int()),
            1 => format!("clamp({}, {}, {})", int(), careful("0 (-4)"), careful("0 9")),
            1 => format!("int({})", exact(&self.type_where(|ty| *ty == Type::Float || self.outline.is_plain_enum(ty))?)),
            2 => format!("{}.len()", exact(&self.type_where(has_length)?)),
            when(rich, 1) => format!("{}.find({})", text(), text()),
            when(rich, 1) => format!("{}.to_int({})", text(), int()),
            1 => {
                let Type::Array(element) = self.type_where(|ty| matches!(ty, Type::Array(_)))? else { return None };
                format!("{}.index_of({})", exact(&element.array()), self.value(scope, &element))
            },
            when(self.style.has_world, 1) => format!("random_int({}, {})", careful("0 (-5)"), careful("1 100")),
            when(self.style.has_world, 1) => random.word("frame() actors().len() args().len()").into(),
        }
    }

    fn float_operation(&self, scope: &Scope) -> Option<String> {
        let (random, exact) = (&self.random, |ty: &Type| self.exact(scope, ty));
        let (float, vector) = (|| exact(&Type::Float), self.type_where(Type::is_vector)?);
        let actor = || Some(self.object(scope, &self.type_where(|ty| self.outline.is_a(ty, &Type::Object(ACTOR)))?));
        one_of! { random;
            12 => format!("({} {} {})", float(), random.word("+ + - - * * / %"), float()),
            2 => format!("({} * {} {} {})", float(), float(), random.word("+ -"), float()),
            2 => format!("({} {} {} * {})", float(), random.word("+ -"), float(), float()),
            1 => format!("({} * {} + {} * {})", float(), float(), float(), float()),
            2 => format!("({} {} {})", exact(&Type::Int), random.word("+ - * /"), float()),
            2 => format!("(-{})", float()),
            1 => format!("float({})", exact(&Type::Int)),
            2 => format!("{}({})", random.word("abs sign sqrt exp log sin cos tan asin acos floor ceil round"), float()),
            2 => format!("{}({}, {})", random.word("min max min max pow atan2"), float(), float()),
            1 => format!("lerp({}, {}, {})", float(), float(), float()),
            1 => format!("clamp({}, -1.0, {})", float(), if self.is_reckless() { float() } else { "2.5".into() }),
            1 => format!("{}.{}()", exact(&vector), random.word("length length_squared")),
            2 => format!("{}.{}({})", exact(&vector), random.word("dot distance"), exact(&vector)),
            when(!self.style.is_numeric, 1) => format!("{}.to_float({})", exact(&Type::String), float()),
            when(self.style.has_world, 1) => random.word("random() time()").into(),
            1 => format!("{}.distance_to({})", actor()?, actor()?),
        }
    }

    fn string_operation(&self, scope: &Scope) -> Option<String> {
        let (random, exact) = (&self.random, |ty: &Type| self.exact(scope, ty));
        let text = || exact(&Type::String);
        let piece = |_| {
            let ty = self.some_type();
            let format = match ty.unwrapped() {
                _ if random.percent(70) => "",
                Type::Int => random.word(":04 :+ :x :#b :>6"),
                Type::Float => random.word(":.2 :+08.1 :e :.0"),
                _ => random.word(":>9 :*^7 :.1 :?"),
            };
            format!("{{{}{format}}}{}", exact(&ty).replace('\n', " "), random.word(" | é"))
        };
        one_of! { random;
                    4 => format!("({} + {})", text(), text()),
                    6 => format!("\"{}\"", (0..random.within(1..=3)).map(piece).collect::<String>()),
                    2 => format!("string({})", exact(&self.some_type())),
                    1 => format!("{}.{}()", text(), random.word("trim to_upper to_lower")),
                    1 => format!("{}.replace({}, {})", text(), text(), text()),
                    1 => format!("{}.repeat({})", text(), self.index(scope)),
                    1 => format!("({} + \"é\").slice({}, 1)", text(), self.index(scope)),
                    1 => format!("{}.join({})", exact(&self.type_where(|ty| matches!(ty, Type::Array(_)))?), text()),
                    1 => format!("{}.{}.join(\"/\")", text(), random.word("chars() split(\",\") split(\"\")")),
        1 => format!("{}.name()", exact(&self.type_where(Type::is_enum)?)),
        when(scope.variables.iter().any(|it| it.name == PRIVATE_PROPERTY), 5) => format!("{PRIVATE_METHOD}()"),
                    when(self.style.reflects, 1) => format!("{}.name()", exact(&Type::Class(OBJECT))),
                }
    }

    fn vector_operation(&self, scope: &Scope, ty: &Type) -> Option<String> {
        let (random, vector, float) = (&self.random, || self.exact(scope, ty), || self.exact(scope, &Type::Float));
        one_of! { random;
            5 => format!("({} {} {})", vector(), random.word("+ -"), vector()),
            3 => format!("({} {} {})", vector(), random.word("* * /"), self.value(scope, &Type::Float)),
            1 => format!("({} * {})", float(), vector()),
            2 => format!("({} + {} * {})", vector(), vector(), float()),
            1 => format!("(-{})", vector()),
            1 => format!("{}.normalized()", vector()),
            1 => format!("{}.lerp({}, {})", vector(), vector(), float()),
            when(*ty == Type::Vec3, 1) => format!("{}.cross({})", vector(), vector()),
        }
    }

    fn array_operation(&self, scope: &Scope, element: &Type) -> Option<String> {
        let array = || self.exact(scope, &element.array());
        let map = |suits: &dyn Fn(&Type, &Type) -> bool| {
            Some(self.exact(scope, &self.type_where(|ty| matches!(ty, Type::Map(key, value) if suits(key, value)))?))
        };
        one_of! { self.random;
                    2 => format!("{}.copy()", array()),
                    1 => format!("{}.slice({}, 2)", array(), if self.is_reckless() { self.index(scope) } else { "0".into() }),
                    3 => format!("{}.filter({})", array(), self.test_of(scope, element)),
        3 => self.mapped(scope, element)?,
        1 => format!("({} + {})", array(), array()),
                    1 => format!("{}.keys()", map(&|key, _| key == element)?),
                    1 => format!("{}.values()", map(&|_, value| value == element)?),
                    when(self.outline.is_plain_enum(element), 1) => format!("{element}.values()"),
                    when(matches!(element, Type::Object(_)) && self.outline.is_a(element, &Type::Object(ACTOR)), 1) => format!("actors({element})"),
                }
    }

    /// Calls one of these methods of an array with an element, or of a map with a key.
    pub(super) fn search(&self, scope: &Scope, of_arrays: &'static str, of_maps: &'static str) -> Option<String> {
        let container = self.type_where(|ty| matches!(ty, Type::Array(_) | Type::Map(..)))?;
        let (methods, wanted) = match &container {
            Type::Array(element) => (of_arrays, element),
            Type::Map(key, _) => (of_maps, key),
            _ => return None,
        };
        Some(format!("{}.{}({})", self.exact(scope, &container), self.random.word(methods), self.value(scope, wanted)))
    }
}

fn has_length(ty: &Type) -> bool {
    matches!(ty, Type::String | Type::Array(_) | Type::Map(..))
}
