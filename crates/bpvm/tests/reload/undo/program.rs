//! Generated programs, with every kind of declaration and of holder. Declarations refer to each other by position, so that
//! an edit can rename or remove one and the program still compiles.

use std::fmt::Write;

use fastrand::Rng;

pub const CLASSES: usize = 4;
/// The struct that can be a map's key. It is the first, and a struct holds only earlier ones inline.
pub const KEY: usize = 0;

#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    Int,
    Float,
    Text,
    Any,
    Enum(usize),
    Struct(usize),
    Object(usize),
    Class,
    Function,
    Array(Box<Ty>),
    Map(Box<Ty>, Box<Ty>),
}

#[derive(Clone)]
pub struct Declaration {
    pub name: String,
    pub was: Vec<String>,
    pub is_present: bool,
}

/// A property, a field, a global or a parameter.
#[derive(Clone)]
pub struct Variable {
    pub head: Declaration,
    pub ty: Ty,
    /// Chooses among the constants of its type.
    pub default: usize,
    pub is_state: bool,
}

#[derive(Clone)]
pub struct Record {
    pub head: Declaration,
    pub members: Vec<Variable>,
}

#[derive(Clone)]
pub struct Enum {
    pub head: Declaration,
    pub variants: Vec<Declaration>,
}

#[derive(Clone)]
pub struct Function {
    pub head: Declaration,
    /// With a parameter, it fits no event and no place of a function type.
    pub has_parameter: bool,
}

#[derive(Clone)]
pub struct Program {
    pub enums: Vec<Enum>,
    pub structs: Vec<Record>,
    /// The first has the event, the method and the components, and is never removed.
    pub classes: Vec<Record>,
    pub parents: [Option<usize>; CLASSES],
    pub part: Record,
    pub components: Vec<Declaration>,
    pub event: Declaration,
    /// The method of the first class, that of the components, and two top-level functions.
    pub functions: Vec<Function>,
    pub globals: Vec<Variable>,
    /// The parameters of the `async fn`.
    pub locals: Vec<Variable>,
    names: usize,
}

impl Declaration {
    fn new(name: String) -> Self {
        Self { name, was: Vec::new(), is_present: true }
    }

    fn marks(&self) -> String {
        let names: Vec<_> = self.was.iter().map(|name| format!("\"{name}\"")).collect();
        if names.is_empty() { String::new() } else { format!("@was({}) ", names.join(", ")) }
    }
}

impl Program {
    pub fn random(rng: &mut Rng) -> Self {
        let head = |name: &str| Declaration::new(name.into());
        let variables = |rng: &mut Rng, prefix: String, count: usize, ty: &dyn Fn(&mut Rng) -> Ty| -> Vec<Variable> {
            let variable = |at| Variable {
                head: head(&format!("{prefix}{at}")),
                ty: ty(rng),
                default: rng.usize(..3),
                is_state: rng.usize(..8) == 0,
            };
            (0..count).map(variable).collect()
        };
        let record = |rng: &mut Rng, name: &str, count, ty: &dyn Fn(&mut Rng) -> Ty| Record {
            head: head(name),
            members: variables(rng, format!("{}_", name.to_lowercase()), count, ty),
        };
        let any_type = |rng: &mut Rng| random_type(rng, 3, 2);
        let variants = || ["A", "B", "C", "D"].map(head).into();
        Self {
            enums: ["Tile", "Mood"].map(|name| Enum { head: head(name), variants: variants() }).into(),
            structs: vec![
                record(rng, "Key", 3, &key_field_type),
                record(rng, "Item", 4, &|rng| random_type(rng, 1, 1)),
                record(rng, "Gear", 3, &|rng| random_type(rng, 2, 1)),
            ],
            classes: ["Unit", "Foe", "Boss", "Prop"].map(|name| record(rng, name, 4, &any_type)).into(),
            parents: [None, Some(0), Some(1), None],
            part: record(rng, "Part", 2, &any_type),
            components: ["left", "right"].map(head).into(),
            event: head("rang"),
            functions: ["hear", "feel", "ping", "pong"]
                .map(|it| Function { head: head(it), has_parameter: false })
                .into(),
            globals: variables(rng, "global".into(), 8, &any_type),
            locals: variables(rng, "local".into(), 2, &any_type),
            names: 0,
        }
    }

    pub fn fresh_name(&mut self, like: &str) -> String {
        self.names += 1;
        format!("{}N{}", like.split('N').next().unwrap_or(like), self.names)
    }

    /// Makes sure that this program gives out no name that another version of it has given out.
    pub fn skip_names_of(&mut self, other: &Self) {
        self.names = self.names.max(other.names);
    }

    /// A class, or else its nearest ancestor that is present.
    pub fn surviving(&self, class: Option<usize>) -> Option<usize> {
        std::iter::successors(class, |&class| self.parents[class]).find(|&class| self.classes[class].head.is_present)
    }

    /// A class and its ancestors, as far as they are present.
    pub fn chain(&self, class: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.surviving(Some(class)), |&class| self.surviving(self.parents[class]))
    }

    /// A type with a stand-in for each declaration that is gone.
    pub fn resolve(&self, ty: &Ty) -> Ty {
        match ty {
            Ty::Enum(at) if !self.enums[*at].head.is_present => Ty::Int,
            Ty::Struct(at) if !self.structs[*at].head.is_present => Ty::Text,
            Ty::Array(element) => Ty::Array(self.resolve(element).into()),
            Ty::Map(key, value) => Ty::Map(self.resolve(key).into(), self.resolve(value).into()),
            other => other.clone(),
        }
    }

    pub fn spell(&self, ty: &Ty) -> String {
        match self.resolve(ty) {
            Ty::Int => "int".into(),
            Ty::Float => "float".into(),
            Ty::Text => "string".into(),
            Ty::Any => "any".into(),
            Ty::Enum(at) => self.enums[at].head.name.clone(),
            Ty::Struct(at) => self.structs[at].head.name.clone(),
            Ty::Object(at) => self.surviving(Some(at)).map_or("Object", |at| &self.classes[at].head.name).into(),
            Ty::Class => format!("class<{}>", self.classes[0].head.name),
            Ty::Function => "fn()".into(),
            Ty::Array(element) => format!("[{}]", self.spell(&element)),
            Ty::Map(key, value) => format!("[{}: {}]", self.spell(&key), self.spell(&value)),
        }
    }

    /// One of the constants of a type.
    pub fn constant(&self, ty: &Ty, choice: usize) -> String {
        match self.resolve(ty) {
            Ty::Int => choice.to_string(),
            Ty::Float => format!("{:?}", choice as f64 / 2.0),
            Ty::Text => format!("\"t{choice}\""),
            Ty::Any => ["none", "1", "1.0", "\"t1\""][choice % 4].into(),
            Ty::Enum(at) => {
                let variants: Vec<_> = self.enums[at].variants.iter().filter(|it| it.is_present).collect();
                format!("{}.{}", self.enums[at].head.name, variants[choice % variants.len()].name)
            }
            Ty::Struct(at) => {
                let field = present(&self.structs[at].members).next().filter(|_| choice > 0);
                let given = field.map(|field| format!("{}: {}", field.head.name, self.constant(&field.ty, choice)));
                format!("{}({})", self.structs[at].head.name, given.unwrap_or_default())
            }
            Ty::Class if choice > 0 => self.classes[0].head.name.clone(),
            Ty::Object(_) | Ty::Class | Ty::Function => "none".into(),
            Ty::Array(element) if choice > 0 => format!("[{}]", self.constant(&element, choice - 1)),
            Ty::Array(_) => "[]".into(),
            Ty::Map(key, value) if choice > 1 && !matches!(*key, Ty::Object(_)) => {
                format!("[{}: {}]", self.constant(&key, 1), self.constant(&value, 1))
            }
            Ty::Map(..) => "[:]".into(),
        }
    }

    pub fn source(&self) -> String {
        let mut out = String::new();
        for Enum { head, variants } in self.enums.iter().filter(|it| it.head.is_present) {
            let variants: Vec<_> = variants.iter().filter(|it| it.is_present).map(|it| it.marks() + &it.name).collect();
            writeln!(out, "{}enum {} {{ {} }}", head.marks(), head.name, variants.join(", ")).unwrap();
        }
        for Record { head, members } in self.structs.iter().filter(|it| it.head.is_present) {
            writeln!(out, "{}struct {} {{\n{}}}", head.marks(), head.name, self.variables(members)).unwrap();
        }
        for (at, Record { head, members }) in self.classes.iter().enumerate().filter(|(_, it)| it.head.is_present) {
            let parent = self.surviving(self.parents[at]).map_or("Object", |at| &self.classes[at].head.name);
            let own = if at == 0 { self.members_of_the_first_class() } else { String::new() };
            writeln!(
                out,
                "{}class {} extends {parent} {{\n{}{own}}}",
                head.marks(),
                head.name,
                self.variables(members)
            )
            .unwrap();
        }
        let Record { head, members } = &self.part;
        let members = self.variables(members) + &self.function(1);
        writeln!(out, "{}class {} extends Component {{\n{members}}}", head.marks(), head.name).unwrap();
        let locals: Vec<_> = present(&self.locals).collect();
        let parameters: Vec<_> = locals.iter().map(|it| format!("{}: {}", it.head.name, self.spell(&it.ty))).collect();
        let shown: String = locals.iter().map(|it| format!("shown.push({}); ", it.head.name)).collect();
        writeln!(out, "async fn hold({}) {{ while true {{ await next_frame(); {shown}}} }}", parameters.join(", "))
            .unwrap();
        out + "let everyone: [Object] = []; let shown: [any] = []; fn clear_shown() { shown.clear(); }\n"
            + &self.variables(&self.globals)
            + &self.function(2)
            + &self.function(3)
    }

    fn members_of_the_first_class(&self) -> String {
        let mut out = self.function(0);
        for component in self.components.iter().filter(|it| it.is_present) {
            writeln!(out, "  {}component {}: {};", component.marks(), component.name, self.part.head.name).unwrap();
        }
        if self.event.is_present {
            writeln!(out, "  {}event {}();", self.event.marks(), self.event.name).unwrap();
        }
        out
    }

    fn variables(&self, variables: &[Variable]) -> String {
        let line = |Variable { head, ty, default, is_state }: &Variable| {
            let (marks, state) = (head.marks(), if *is_state { "@state " } else { "" });
            format!("  {marks}{state}var {}: {} = {};\n", head.name, self.spell(ty), self.constant(ty, *default))
        };
        present(variables).map(line).collect()
    }

    fn function(&self, at: usize) -> String {
        let Function { head, has_parameter } = &self.functions[at];
        let parameter = if *has_parameter { "_count: int" } else { "" };
        if head.is_present { format!("  {}fn {}({parameter}) {{ }}\n", head.marks(), head.name) } else { String::new() }
    }
}

pub fn present(variables: &[Variable]) -> impl Iterator<Item = &Variable> {
    variables.iter().filter(|variable| variable.head.is_present)
}

/// A type that names only structs before the position `structs`, with containers nested at most `depth` deep.
pub fn random_type(rng: &mut Rng, structs: usize, depth: usize) -> Ty {
    let inner = |rng: &mut Rng| Box::new(random_type(rng, structs, depth - 1));
    match rng.usize(..if depth == 0 { 11 } else { 18 }) {
        0 => Ty::Int,
        1 => Ty::Float,
        2 => Ty::Text,
        3 | 4 => Ty::Any,
        5 => Ty::Enum(rng.usize(..2)),
        6 | 7 => Ty::Struct(rng.usize(..structs)),
        8 => Ty::Object(rng.usize(..CLASSES)),
        9 => Ty::Class,
        10 => Ty::Function,
        11..=15 => Ty::Array(inner(rng)),
        _ => {
            let keys = [Ty::Int, Ty::Enum(0), Ty::Struct(KEY), Ty::Struct(KEY), Ty::Object(1)];
            Ty::Map(keys[rng.usize(..keys.len())].clone().into(), inner(rng))
        }
    }
}

pub fn key_field_type(rng: &mut Rng) -> Ty {
    [Ty::Int, Ty::Text, Ty::Enum(0), Ty::Enum(1)][rng.usize(..4)].clone()
}
