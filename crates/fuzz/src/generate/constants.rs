//! Literals and constant expressions. Values are few and small, so that keys and comparisons often match.

use super::{Generator, Type, list};

const INT_EDGES: &str = "9223372036854775807 (-9223372036854775807-1) 4611686018427387904 0 (-1) 63 64 4294967296 \
                         2147483647 (-2147483648) 9007199254740993 3037000500";
const FLOAT_EDGES: &str = "INF (-INF) (0.0/0.0) (-0.0) 0.0 1e308 5e-324 9223372036854775808.0 (-9223372036854775808.0)";
const STRINGS: [&str; 11] = ["", "a", "b", "ab", " héß ", "a,b,,c", "12", " 7 ", "-2.5", "inf", r#"\"\n\{😀"#];

impl Generator {
    /// A constant expression, for a place that expects the type.
    pub(super) fn constant(&self, ty: &Type) -> String {
        let random = &self.random;
        match ty {
            Type::Bool => random.word("true false").into(),
            Type::Int if self.is_reckless() => random.word(INT_EDGES).into(),
            Type::Int => random.word("0 1 1 2 2 3 4 5 7 10 0xFF 1_000 (-1) (-2) (-9) (6*7) 0b101").into(),
            Type::Float if self.is_reckless() || random.percent(4) => random.word(FLOAT_EDGES).into(),
            Type::Float => random.word("0.0 1.0 2.0 0.5 0.1 0.3 3.75 (-1.0) (-2.7) 1e3 PI sqrt(2.0)").into(),
            Type::String => format!("\"{}\"", STRINGS[random.within(0..STRINGS.len())]),
            Type::Vec2 | Type::Vec3 => format!("{ty}({})", list(ty.axes().iter().map(|_| self.constant(&Type::Float)))),
            Type::Enum(id) => format!("{ty}.V{}", random.within(0..self.outline.enums[*id])),
            Type::Struct(id) => {
                let given = self.outline.structs[*id].iter().filter(|_| random.percent(30));
                format!("{ty}({})", list(given.map(|field| format!("{}: {}", field.name, self.constant(&field.ty)))))
            }
            Type::Class(class) => self.descendant(&Type::Object(*class)).to_string(),
            Type::Array(element) => format!("[{}]", list((0..random.within(2..=3)).map(|_| self.constant(element)))),
            Type::Map(key, _) if key.is_object() => "[:]".into(),
            Type::Map(key, value) => format!("[{}: {}]", self.usual_key(key), self.constant(value)),
            Type::Any if random.percent(80) => {
                let held = self.type_where(|ty| matches!(ty, Type::Int | Type::Float | Type::String | Type::Enum(_)));
                self.constant(&held.unwrap_or(Type::Vec2))
            }
            Type::Any | Type::Task | Type::Object(_) | Type::Interface(_) | Type::Function(..) => "none".into(),
        }
    }

    /// The key that most maps with this key type have.
    pub(super) fn usual_key(&self, ty: &Type) -> String {
        match ty {
            Type::Bool => "true".into(),
            Type::Int => "1".into(),
            Type::String => "\"a\"".into(),
            Type::Enum(_) => format!("{ty}.V0"),
            Type::Struct(_) => format!("{ty}()"),
            Type::Class(class) => Type::Object(*class).to_string(),
            _ => self.global(ty).expect("a key type is in use"),
        }
    }

    pub(super) fn global(&self, ty: &Type) -> Option<String> {
        self.outline.globals.iter().find(|global| global.ty == *ty).map(|global| global.name.clone())
    }

    /// A class whose objects are of this class or interface.
    pub(super) fn descendant(&self, ty: &Type) -> Type {
        let classes = (0..self.outline.classes.len()).map(Type::Object);
        self.random.pick(classes.filter(|class| self.outline.is_a(class, ty))).expect("every interface has a class")
    }
}
