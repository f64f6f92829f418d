//! The programs of the model: their edits, their values and their source.

use std::fmt::Write;

pub const CLASSES: usize = 4;
pub const SLOTS: usize = 6;
pub const VARIANTS: [&str; 3] = ["A", "B", "C"];
const NATIVES: [&str; 3] = ["Object", "Actor", "Pawn"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ty {
    Int,
    Float,
    Text,
    Enum,
    Ints,
    Floats,
    MaybeInt,
    MaybeFloat,
    Class(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Val {
    None,
    Int(i64),
    Float(f64),
    Text(u8),
    Variant(&'static str),
    List(Vec<Val>),
    Object(usize),
}

#[derive(Clone)]
pub struct Property {
    pub name: String,
    pub was: Option<String>,
    pub owner: usize,
    pub ty: Ty,
    pub default: u8,
    pub is_present: bool,
}

#[derive(Clone)]
pub struct Program {
    /// An earlier class, or else a native one.
    pub parents: [Result<usize, &'static str>; CLASSES],
    pub is_present: [bool; CLASSES],
    pub properties: Vec<Property>,
    pub variants: Vec<&'static str>,
    /// Picks the fields of a struct that only the verifier and the cold start look at.
    pub shape: u8,
}

impl Program {
    pub fn edit(&mut self, [kind, target, choice]: [u8; 3]) {
        let (class, pick) = (usize::from(target) % CLASSES, usize::from(choice));
        let property = &mut self.properties[usize::from(target) % SLOTS];
        match kind % 12 {
            0 | 1 => property.is_present ^= true,
            2 => property.default = choice % 3,
            3 | 4 => property.ty = type_of(pick),
            5 => property.owner = pick % CLASSES,
            6 if property.was.is_none() => {
                property.was = Some(property.name.clone());
                property.name.push('r');
            }
            7 => self.properties.swap(usize::from(target) % SLOTS, pick % SLOTS),
            8 => self.parents[class] = if pick % 5 < class { Ok(pick % 5) } else { Err(NATIVES[pick % 3]) },
            9 => self.is_present[class] ^= true,
            10 => match self.variants.iter().position(|variant| *variant == VARIANTS[pick % 3]) {
                Some(position) if self.variants.len() > 1 => _ = self.variants.remove(position),
                Some(_) => {}
                None => self.variants.insert(0, VARIANTS[pick % 3]),
            },
            _ => self.shape = choice,
        }
    }

    /// A class and its ancestors, as far as they are present.
    pub fn chain(&self, class: Option<usize>) -> Vec<usize> {
        std::iter::successors(class, |&class| self.parents[class].ok())
            .filter(|&class| self.is_present[class])
            .collect()
    }

    pub fn parent(&self, class: usize) -> Option<usize> {
        self.chain(self.parents[class].ok()).first().copied()
    }

    pub fn properties_of(&self, class: Option<usize>) -> Vec<&Property> {
        let chain = self.chain(class);
        self.properties.iter().filter(|property| property.is_present && chain.contains(&property.owner)).collect()
    }

    pub fn class_name(&self, class: usize) -> String {
        self.chain(Some(class)).first().map_or("Object".into(), |class| format!("C{class}"))
    }

    pub fn value(&self, ty: Ty, n: u8) -> Val {
        match ty {
            Ty::Int => Val::Int(n.into()),
            Ty::Float => Val::Float(f64::from(n) / 2.0),
            Ty::Text => Val::Text(n),
            Ty::Enum => Val::Variant(self.variants[usize::from(n) % self.variants.len()]),
            Ty::Ints => Val::List((0..n).map(|n| self.value(Ty::Int, n)).collect()),
            Ty::Floats => Val::List((0..n).map(|n| self.value(Ty::Float, n)).collect()),
            Ty::MaybeInt if n > 0 => self.value(Ty::Int, n),
            Ty::MaybeFloat if n > 0 => self.value(Ty::Float, n),
            Ty::MaybeInt | Ty::MaybeFloat | Ty::Class(_) => Val::None,
        }
    }

    pub fn default(&self, property: &Property) -> Val {
        self.value(property.ty, property.default)
    }

    pub fn source(&self) -> String {
        let target = self.class_name(usize::from(self.shape) % CLASSES);
        let fields = [
            "var e: E;".into(),
            format!("var o: {target};"),
            "var held: any;".into(),
            "var kids: [S];".into(),
            "var f: fn();".into(),
        ];
        let fields: String = fields
            .iter()
            .enumerate()
            .filter(|(bit, _)| self.shape >> bit & 1 == 0)
            .map(|(_, field)| field.as_str())
            .collect();
        let mut source =
            format!("enum E {{ {} }}\nstruct S {{ {fields} }}\nlet all: [Object] = [];\n", self.variants.join(", "));
        source += &format!(
            "let loose: [any] = [];\nlet keyed: [E: S] = [:];\nlet typed: [{target}: class<{target}>] = [:];\n"
        );
        for class in (0..CLASSES).filter(|&class| self.is_present[class]) {
            let native = std::iter::successors(Some(self.parents[class]), |parent| Some(self.parents[parent.ok()?]))
                .find_map(Result::err);
            let parent = self.parent(class).map_or(native.unwrap().into(), |parent| format!("C{parent}"));
            _ = writeln!(source, "class C{class} extends {parent} {{ var s{class}: S; fn m{class}() {{ }}");
            for property in self.properties.iter().filter(|property| property.is_present && property.owner == class) {
                let ty = match property.ty {
                    Ty::Class(class) => self.class_name(class),
                    other => ["int", "float", "string", "E", "[int]", "[float]", "int?", "float?"]
                        [(0..8).position(|n| type_of(n) == other).unwrap()]
                    .into(),
                };
                let was = property.was.as_ref().map_or(String::new(), |was| format!("@was(\"{was}\") "));
                _ = writeln!(source, "    {was}var {}: {ty} = {};", property.name, spell(&self.default(property)));
            }
            source += "}\n";
        }
        source
    }
}

pub fn type_of(n: usize) -> Ty {
    [
        Ty::Int,
        Ty::Float,
        Ty::Text,
        Ty::Enum,
        Ty::Ints,
        Ty::Floats,
        Ty::MaybeInt,
        Ty::MaybeFloat,
        Ty::Class(0),
        Ty::Class(1),
        Ty::Class(3),
    ][n % 11]
}

pub fn spell(value: &Val) -> String {
    match value {
        Val::None | Val::Object(_) => "none".into(),
        Val::Int(int) => int.to_string(),
        Val::Float(float) => format!("{float:?}"),
        Val::Text(n) => format!("\"t{n}\""),
        Val::Variant(name) => format!("E.{name}"),
        Val::List(items) => format!("[{}]", items.iter().map(spell).collect::<Vec<_>>().join(", ")),
    }
}
