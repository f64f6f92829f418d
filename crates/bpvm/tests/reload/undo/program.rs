//! Generated programs, with every kind of declaration and of holder. Declarations refer to each other by position, so that
//! an edit can rename or remove one and the program still compiles.

use std::fmt::Write;

use fastrand::Rng;

use super::closures::Maker;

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
    Optional(Box<Ty>),
    /// The enum with data.
    Order,
    /// An instance of a generic struct.
    Pair(Box<Ty>),
}

#[derive(Clone)]
pub struct Declaration {
    /// That of a top-level one is qualified, and so says which module it is in.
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
    /// As a property of type `int`, it has an initializer that is not constant.
    pub is_computed: bool,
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
    /// The enum with data, and its variants. The first of those is never removed.
    pub order: Declaration,
    pub orders: Vec<Record>,
    /// The generic struct.
    pub pair: Declaration,
    pub structs: Vec<Record>,
    /// The first has the event, the method and the components, and is never removed.
    pub classes: Vec<Record>,
    pub parents: [Option<usize>; CLASSES],
    pub part: Record,
    pub components: Vec<Declaration>,
    pub event: Declaration,
    /// The method of the first class, that of the components, and two top-level functions.
    pub functions: Vec<Function>,
    /// The first class has these too, and a private property whose name the second may reuse.
    pub statics: Vec<Variable>,
    pub maker: Maker,
    pub captured: Vec<Variable>,
    pub reuses_private_name: bool,
    pub globals: Vec<Variable>,
    /// The `async fn`, and its parameters.
    pub hold: Declaration,
    pub locals: Vec<Variable>,
    names: usize,
}

impl Declaration {
    fn new(name: String) -> Self {
        Self { name, was: Vec::new(), is_present: true }
    }

    /// The whole declaration, in a block of its module if it has one. `rest` follows its name.
    fn source(&self, keyword: &str, rest: &str) -> String {
        match self.name.split_once('.') {
            Some((module, name)) => format!("module {module} {{ {}{keyword} {name}{rest} }}\n", self.marks()),
            None => format!("{}{keyword} {}{rest}\n", self.marks(), self.name),
        }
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
                is_computed: rng.bool(),
            };
            (0..count).map(variable).collect()
        };
        let record = |rng: &mut Rng, name: &str, count, ty: &dyn Fn(&mut Rng) -> Ty| Record {
            head: head(name),
            members: variables(rng, format!("{}_", name.to_lowercase()), count, ty),
        };
        let any_type = |rng: &mut Rng| random_type(rng, 3, 2);
        let variants = || ["A", "B", "C", "D"].map(head).into();
        let mut program = Self {
            enums: ["Tile", "Mood"].map(|name| Enum { head: head(name), variants: variants() }).into(),
            order: head("Order"),
            orders: [("Go", 2), ("Stay", 0), ("Use", 1)]
                .map(|(name, count)| record(rng, name, count, &|rng| random_type(rng, 1, 1)))
                .into(),
            pair: head("Pair"),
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
            statics: variables(rng, "shared".into(), 2, &any_type),
            maker: Maker::random(rng),
            captured: variables(rng, "kept".into(), 2, &any_type),
            reuses_private_name: rng.bool(),
            globals: variables(rng, "global".into(), 8, &any_type),
            hold: head("hold"),
            locals: variables(rng, "local".into(), 2, &any_type),
            names: 0,
        };
        for head in program.top_level() {
            if rng.usize(..4) == 0 {
                head.name = in_another_module(&head.name, rng);
            }
        }
        program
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
            Ty::Order if !self.order.is_present => Ty::Float,
            Ty::Pair(first) => Ty::Pair(self.resolve(first).into()),
            Ty::Optional(value) => match self.resolve(value) {
                nullable @ (Ty::Any | Ty::Object(_) | Ty::Class | Ty::Function | Ty::Optional(_)) => nullable,
                value => Ty::Optional(value.into()),
            },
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
            Ty::Optional(value) => format!("{}?", self.spell(&value)),
            Ty::Order => self.order.name.clone(),
            Ty::Pair(first) => format!("{}<{}>", self.pair.name, self.spell(&first)),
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
            Ty::Optional(value) if choice > 0 => self.constant(&value, choice),
            Ty::Object(_) | Ty::Class | Ty::Function | Ty::Optional(_) => "none".into(),
            Ty::Order => self.variant(choice, |field| self.constant(&field.ty, choice)),
            Ty::Pair(first) => format!("{}(first: {})", self.pair.name, self.constant(&first, choice)),
            Ty::Array(element) if choice > 0 => format!("[{}]", self.constant(&element, choice - 1)),
            Ty::Array(_) => "[]".into(),
            Ty::Map(key, value) if choice > 1 && !matches!(*key, Ty::Object(_)) => {
                format!("[{}: {}]", self.constant(&key, 1), self.constant(&value, 1))
            }
            Ty::Map(..) => "[:]".into(),
        }
    }

    /// One of the variants of the enum with data.
    pub fn variant(&self, choice: usize, mut value: impl FnMut(&Variable) -> String) -> String {
        let variants: Vec<_> = self.orders.iter().filter(|it| it.head.is_present).collect();
        let Record { head, members } = variants[choice % variants.len()];
        let fields = present(members).map(|field| format!("{}: {}", field.head.name, value(field)));
        format!("{}.{}{}", self.order.name, head.name, parenthesized(fields))
    }

    pub fn source(&self) -> String {
        let mut out = self.pair.source("struct", "<T> { var first: T; var count = 1; }");
        if self.order.is_present {
            let field = |it: &Variable| {
                format!(
                    "{}{}: {} = {}",
                    it.head.marks(),
                    it.head.name,
                    self.spell(&it.ty),
                    self.constant(&it.ty, it.default)
                )
            };
            let variant =
                |it: &Record| it.head.marks() + &it.head.name + &parenthesized(present(&it.members).map(field));
            let variants: Vec<_> = self.orders.iter().filter(|it| it.head.is_present).map(variant).collect();
            out += &self.order.source("enum", &format!(" {{ {} }}", variants.join(", ")));
        }
        for Enum { head, variants } in self.enums.iter().filter(|it| it.head.is_present) {
            let variants: Vec<_> = variants.iter().filter(|it| it.is_present).map(|it| it.marks() + &it.name).collect();
            out += &head.source("enum", &format!(" {{ {} }}", variants.join(", ")));
        }
        for Record { head, members } in self.structs.iter().filter(|it| it.head.is_present) {
            out += &head.source("struct", &format!(" {{\n{}}}", self.variables(members)));
        }
        for (at, Record { head, members }) in self.classes.iter().enumerate().filter(|(_, it)| it.head.is_present) {
            let parent = self.surviving(self.parents[at]).map_or("Object", |at| &self.classes[at].head.name);
            let own = match at {
                0 => self.members_of_the_first_class(),
                1 if self.reuses_private_name => "  var secret = 1;\n".into(),
                _ => String::new(),
            };
            out +=
                &head.source("class", &format!(" extends {parent} {{\n{}{own}}}", self.declare(members, "var", true)));
        }
        let Record { head, members } = &self.part;
        let members = self.variables(members) + &self.function(1);
        out += &head.source("class", &format!(" extends Component {{\n{members}}}"));
        let locals: Vec<_> = present(&self.locals).collect();
        let parameters: Vec<_> = locals.iter().map(|it| format!("{}: {}", it.head.name, self.spell(&it.ty))).collect();
        let shown: String = locals.iter().map(|it| format!("shown.push({}); ", it.head.name)).collect();
        let rest = format!("({}) {{ while true {{ await next_frame(); {shown}}} }}", parameters.join(", "));
        out += &self.hold.source("async fn", &rest);
        out + "let everyone: [Object] = []; let shown: [any] = []; fn clear_shown() { shown.clear(); }\n"
            + "fn result_of<T>(compute: fn() -> T) -> T { return compute(); }\n"
            + &self.variables(&self.globals)
            + &self.function(2)
            + &self.function(3)
    }

    fn members_of_the_first_class(&self) -> String {
        let captured: Vec<_> = present(&self.captured).map(|it| (&*it.head.name, self.spell(&it.ty))).collect();
        let mut out =
            self.function(0) + &self.declare(&self.statics, "static var", false) + &self.maker.source(&captured);
        out += "  private var secret = 0; fn confide(news: int) { secret = news; }\n";
        for component in self.components.iter().filter(|it| it.is_present) {
            writeln!(out, "  {}component {}: {};", component.marks(), component.name, self.part.head.name).unwrap();
        }
        if self.event.is_present {
            writeln!(out, "  {}event {}();", self.event.marks(), self.event.name).unwrap();
        }
        out
    }

    fn variables(&self, variables: &[Variable]) -> String {
        self.declare(variables, "var", false)
    }

    fn declare(&self, variables: &[Variable], keyword: &str, may_compute: bool) -> String {
        let line = |Variable { head, ty, default, is_state, is_computed }: &Variable| {
            let state = if *is_state { "@state " } else { "" };
            let value = match self.constant(ty, *default) {
                value if may_compute && *is_computed && self.resolve(ty) == Ty::Int => format!("result_of(|| {value})"),
                value => value,
            };
            head.source(&format!("{state}{keyword}"), &format!(": {} = {value};", self.spell(ty)))
        };
        present(variables).map(line).collect()
    }

    fn function(&self, at: usize) -> String {
        let Function { head, has_parameter } = &self.functions[at];
        let parameter = if *has_parameter { "_count: int" } else { "" };
        if head.is_present { head.source("fn", &format!("({parameter}) {{ }}")) } else { String::new() }
    }
}

/// The same name in another module, or in the root.
pub fn in_another_module(name: &str, rng: &mut Rng) -> String {
    let bare = name.rsplit('.').next().unwrap();
    let others = ["", "frost.", "ember."].map(|module| format!("{module}{bare}")).into_iter().filter(|it| it != name);
    rng.choice(Vec::from_iter(others)).unwrap()
}

/// A list in parentheses, or nothing if it is empty.
fn parenthesized(items: impl Iterator<Item = String>) -> String {
    let items = items.collect::<Vec<_>>().join(", ");
    if items.is_empty() { items } else { format!("({items})") }
}

pub fn present(variables: &[Variable]) -> impl Iterator<Item = &Variable> {
    variables.iter().filter(|variable| variable.head.is_present)
}

/// A type that names only structs before the position `structs`, with containers nested at most `depth` deep.
pub fn random_type(rng: &mut Rng, structs: usize, depth: usize) -> Ty {
    let inner = |rng: &mut Rng| Box::new(random_type(rng, structs, depth - 1));
    match rng.usize(..if depth == 0 { 12 } else { 23 }) {
        0 => Ty::Int,
        1 => Ty::Float,
        2 => Ty::Text,
        3 | 4 => Ty::Any,
        5 => Ty::Enum(rng.usize(..2)),
        6 | 7 => Ty::Struct(rng.usize(..structs)),
        8 => Ty::Object(rng.usize(..CLASSES)),
        9 => Ty::Class,
        10 => Ty::Function,
        // Its variants hold the first struct, and may be held by those after the second.
        11 => {
            if structs > 1 {
                Ty::Order
            } else {
                Ty::Int
            }
        }
        12..=16 => Ty::Array(inner(rng)),
        17 | 18 => Ty::Optional(inner(rng)),
        19 | 20 => Ty::Pair(inner(rng)),
        _ => {
            let keys = [Ty::Int, Ty::Enum(0), Ty::Struct(KEY), Ty::Struct(KEY), Ty::Object(1)];
            Ty::Map(keys[rng.usize(..keys.len())].clone().into(), inner(rng))
        }
    }
}

pub fn key_field_type(rng: &mut Rng) -> Ty {
    [Ty::Int, Ty::Text, Ty::Enum(0), Ty::Enum(1)][rng.usize(..4)].clone()
}
