//! Literals and constant expressions. Values are few and small, so that keys and comparisons often match.

use super::outline::{Role, Variable};
use super::types::{Signature, Sort};
use super::{Generator, Type, list};

const INT_EDGES: &str = "9223372036854775807 (-9223372036854775807-1) 4611686018427387904 0 (-1) 63 64 4294967296 \
                         2147483647 (-2147483648) 9007199254740993 3037000500";
const FLOAT_EDGES: &str = "INF (-INF) (0.0/0.0) (-0.0) 0.0 1e308 5e-324 9223372036854775808.0 (-9223372036854775808.0)";
const STRINGS: [&str; 11] = ["", "a", "b", "ab", " héß ", "a,b,,c", "12", " 7 ", "-2.5", "inf", r#"\"\n\{😀"#];

impl Generator {
    /// A constant expression, for a place that expects the type. Where that has a type parameter, it is merely simple.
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
            Type::Enum(_) | Type::Instance(Sort::Enum, ..) => {
                self.variant(ty, |_| true, |fields| self.constant_fields(fields)).expect("an enum has a variant")
            }
            Type::Struct(_) | Type::Instance(Sort::Struct, ..) => {
                format!("{}({})", ty.name(), self.constant_fields(&self.outline.members(ty)))
            }
            Type::Optional(held) if random.percent(70) => self.constant(held),
            Type::Parameter(parameter) => parameter.sample(),
            Type::Spatial(name) => self.spatial(name, |part| self.constant(part)),
            Type::Class(class) => self.descendant(&Type::Object(*class)).to_string(),
            Type::Array(element) => format!("[{}]", list((0..random.within(2..=3)).map(|_| self.constant(element)))),
            Type::Map(key, _) if key.is_object() => "[:]".into(),
            Type::Map(key, value) => format!("[{}: {}]", self.usual_key(key), self.constant(value)),
            Type::Any if random.percent(80) => {
                let held = self.type_where(|ty| {
                    matches!(ty, Type::Int | Type::Float | Type::String) || self.outline.is_plain_enum(ty)
                });
                self.constant(&held.unwrap_or(Type::Vec2))
            }
            Type::Function(signature) if !ty.has_parameters() && random.percent(60) => {
                self.constant_function(ty, signature)
            }
            Type::Any | Type::Task | Type::Object(_) | Type::Interface(_) | Type::Function(_) | Type::Optional(_) => {
                "none".into()
            }
            Type::Instance(Sort::Class, ..) | Type::Collection(..) => "none".into(),
        }
    }

    /// The same for a global or a `const`. No default depends on those, so an `any` can hold a struct or any variant.
    pub(super) fn top_level_constant(&self, ty: &Type) -> String {
        let held = self.type_where(|held| *ty == Type::Any && matches!(held, Type::Struct(_) | Type::Enum(_)));
        self.constant(held.as_ref().filter(|_| self.random.percent(50)).unwrap_or(ty))
    }

    /// A `const`, and for an array or a map perhaps some extensions of it. They may end up in any order.
    pub(super) fn constant_declarations(&self, Variable { name, ty, .. }: &Variable) -> Vec<String> {
        let mut items = vec![format!("const {name}: {ty} = {};\n", self.top_level_constant(ty))];
        let count = if matches!(ty, Type::Array(_) | Type::Map(..)) { self.random.within(0..=2) } else { 0 };
        for _ in 0..count {
            let added = match ty {
                Type::Array(_) if self.random.percent(25) => format!("[{name}[1]]"),
                _ if self.random.percent(10) => name.clone(),
                _ => self.constant(ty),
            };
            items.push(format!("extend const {name} = {added};\n"));
        }
        items
    }

    /// A function or a closure that calls nothing, since a default may be called from anywhere.
    fn constant_function(&self, ty: &Type, Signature { params, result, is_async }: &Signature) -> String {
        if *ty == Type::function(&[], Some(&Type::Bool)) && self.random.percent(50) {
            return "spend".into();
        }
        let names: Vec<String> = params.iter().map(|_| self.outline.name("a")).collect();
        let shown: String = names.iter().map(|name| format!(" {{{name}}}")).collect();
        let body = match result.as_deref() {
            None => format!("print(\"constant{shown}\")"),
            Some(result) => match params.iter().position(|param| param == result) {
                Some(position) => names[position].clone(),
                None => self.constant(result),
            },
        };
        let written = list(names.iter().zip(params).map(|(name, ty)| format!("{name}: {ty}")));
        let body = result.as_ref().map_or(body.clone(), |result| format!("-> {result} {{ return {body}; }}"));
        format!("({}|{written}| {body})", if *is_async { "async " } else { "" })
    }

    /// A variant whose fields suit. `arguments` writes what goes in its parentheses.
    pub(super) fn variant(
        &self,
        ty: &Type,
        suits: impl Fn(&[Variable]) -> bool,
        arguments: impl Fn(&[Variable]) -> String,
    ) -> Option<String> {
        let variants = self.outline.variants(ty).into_iter().enumerate();
        let (position, fields) = self.random.pick(variants.filter(|(_, fields)| suits(fields)))?;
        let path = format!("{}.V{position}", ty.name());
        Some(if fields.is_empty() { path } else { format!("{path}({})", arguments(&fields)) })
    }

    fn constant_fields(&self, fields: &[Variable]) -> String {
        let given = fields.iter().filter(|field| self.random.percent(if field.role == Role::Sample { 80 } else { 30 }));
        list(given.map(|field| format!("{}: {}", field.name, self.constant(&field.ty))))
    }

    /// The key that most maps with this key type have.
    pub(super) fn usual_key(&self, ty: &Type) -> String {
        let samples = |fields: &[Variable]| {
            list(fields.iter().filter(|field| field.role == Role::Sample).map(|field| self.usual_key(&field.ty)))
        };
        match ty {
            Type::Bool => "true".into(),
            Type::Int => "1".into(),
            Type::String => "\"a\"".into(),
            _ if ty.is_struct() => format!("{}({})", ty.name(), samples(&self.outline.members(ty))),
            _ if ty.is_enum() => {
                match self.outline.variants(ty).iter().enumerate().find(|(_, fields)| !fields.is_empty()) {
                    Some((position, fields)) => format!("{}.V{position}({})", ty.name(), samples(fields)),
                    None => format!("{ty}.V0"),
                }
            }
            Type::Spatial(name) => format!("{name}()"),
            Type::Parameter(parameter) => parameter.sample(),
            Type::Class(class) => Type::Object(*class).to_string(),
            // An instance that only generic code has, has no global.
            _ => self.global(ty).unwrap_or_else(|| format!("(new {ty}())")),
        }
    }

    pub(super) fn global(&self, ty: &Type) -> Option<String> {
        self.outline.globals.iter().find(|global| global.ty == *ty).map(|global| global.name.clone())
    }

    /// A class that can be created, whose objects are of this class or interface.
    pub(super) fn descendant(&self, ty: &Type) -> Type {
        let concrete = (0..self.outline.classes.len()).filter(|&class| !self.outline.classes[class].is_abstract);
        let classes = concrete.map(Type::Object).chain(matches!(ty, Type::Instance(..)).then(|| ty.clone()));
        self.random.pick(classes.filter(|class| self.outline.is_a(class, ty))).expect("every type has a class")
    }
}
