//! A property test: programs, live heaps and sequences of edits, checked against a simple model of the rules.
//!
//! Each edit reaches the heap by a reload or, as the case says, through a save restored in a new VM. After each, the
//! verifier finds everything well typed, values agree with the model, and new objects equal those of a cold start.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::live::Live;

const CLASSES: usize = 4;
const SLOTS: usize = 6;
const VARIANTS: [&str; 3] = ["A", "B", "C"];
const NATIVES: [&str; 3] = ["Object", "Actor", "Pawn"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ty {
    Int,
    Float,
    Text,
    Enum,
    Ints,
    Floats,
    Class(usize),
}

#[derive(Clone, Debug, PartialEq)]
enum Val {
    None,
    Int(i64),
    Float(f64),
    Text(u8),
    Variant(&'static str),
    List(Vec<Val>),
    Object(usize),
}

#[derive(Clone)]
struct Property {
    name: String,
    was: Option<String>,
    owner: usize,
    ty: Ty,
    default: u8,
    is_present: bool,
}

#[derive(Clone)]
struct Program {
    /// An earlier class, or else a native one.
    parents: [Result<usize, &'static str>; CLASSES],
    is_present: [bool; CLASSES],
    properties: Vec<Property>,
    variants: Vec<&'static str>,
    /// Picks the fields of a struct that only the verifier and the cold start look at.
    shape: u8,
}

#[derive(Default)]
struct Object {
    class: Option<usize>,
    /// The class that it was made as.
    origin: usize,
    values: BTreeMap<String, Val>,
    pins: BTreeSet<String>,
    parked: BTreeMap<String, (Val, bool)>,
}

struct World {
    program: Program,
    /// The parent that each class had when it was last present.
    last_parents: [Option<usize>; CLASSES],
    objects: Vec<Object>,
    live: Live,
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn edits_agree_with_the_model(turns in prop::collection::vec((any::<[u8; 4]>(), prop::collection::vec(any::<[u8; 3]>(), 1..4), any::<bool>()), 8..20)) {
        let mut world = World::new();
        for (play, edits, through_save) in turns {
            world.play(play);
            let mut program = world.program.clone();
            program.properties.iter_mut().for_each(|property| property.was = None);
            edits.into_iter().for_each(|edit| program.edit(edit));
            world.change_to(program, through_save);
            world.check();
        }
    }
}

impl Program {
    fn edit(&mut self, [kind, target, choice]: [u8; 3]) {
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
    fn chain(&self, class: Option<usize>) -> Vec<usize> {
        std::iter::successors(class, |&class| self.parents[class].ok())
            .filter(|&class| self.is_present[class])
            .collect()
    }

    fn parent(&self, class: usize) -> Option<usize> {
        self.chain(self.parents[class].ok()).first().copied()
    }

    fn properties_of(&self, class: Option<usize>) -> Vec<&Property> {
        let chain = self.chain(class);
        self.properties.iter().filter(|property| property.is_present && chain.contains(&property.owner)).collect()
    }

    fn class_name(&self, class: usize) -> String {
        self.chain(Some(class)).first().map_or("Object".into(), |class| format!("C{class}"))
    }

    fn value(&self, ty: Ty, n: u8) -> Val {
        match ty {
            Ty::Int => Val::Int(n.into()),
            Ty::Float => Val::Float(f64::from(n) / 2.0),
            Ty::Text => Val::Text(n),
            Ty::Enum => Val::Variant(self.variants[usize::from(n) % self.variants.len()]),
            Ty::Ints => Val::List((0..n).map(|n| self.value(Ty::Int, n)).collect()),
            Ty::Floats => Val::List((0..n).map(|n| self.value(Ty::Float, n)).collect()),
            Ty::Class(_) => Val::None,
        }
    }

    fn default(&self, property: &Property) -> Val {
        self.value(property.ty, property.default)
    }

    fn source(&self) -> String {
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
                    other => ["int", "float", "string", "E", "[int]", "[float]"]
                        [(0..6).position(|n| type_of(n) == other).unwrap()]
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

impl World {
    fn new() -> Self {
        let property = |slot: usize| Property {
            name: format!("p{slot}"),
            was: None,
            owner: slot % 3,
            ty: type_of(slot + 1),
            default: 1,
            is_present: true,
        };
        let (parents, properties) = ([Err("Object"), Ok(0), Ok(1), Ok(0)], (0..SLOTS).map(property).collect());
        let program = Program { parents, is_present: [true; CLASSES], properties, variants: VARIANTS.into(), shape: 0 };
        Self { live: Live::new(&program.source()), program, last_parents: [None; CLASSES], objects: Vec::new() }
    }

    /// Makes an object, perhaps with a named argument, and assigns to some of every object's properties.
    fn play(&mut self, [class, named, mask, n]: [u8; 4]) {
        let (program, class, mut script) = (&self.program, usize::from(class) % CLASSES, String::new());
        if program.is_present[class] {
            let properties = program.properties_of(Some(class));
            let values = properties.iter().map(|property| (property.name.clone(), program.default(property))).collect();
            let named = properties.get(usize::from(named) % SLOTS);
            let argument = named
                .map_or(String::new(), |property| format!("{}: {}", property.name, spell(&program.default(property))));
            let pins = named.iter().map(|property| property.name.clone()).collect();
            self.objects.push(Object { class: Some(class), origin: class, values, pins, ..Object::default() });

            let (target, variant) =
                (program.class_name(usize::from(program.shape) % CLASSES), spell(&program.value(Ty::Enum, n)));
            let fields = [
                format!("s.e = {variant};"),
                format!("s.o = x as {target};"),
                "s.held = s;".into(),
                "s.kids = [s];".into(),
                format!("s.f = o.m{class};"),
            ];
            let fields: String = fields
                .iter()
                .enumerate()
                .filter(|(bit, _)| program.shape >> bit & 1 == 0)
                .map(|(_, field)| field.as_str())
                .collect();
            script += &format!(
                "let o = new C{class}({argument}); let x: Object = o; all.push(o); var s: S; {fields} o.s{class} = s; keyed[{variant}] = s;"
            );
            script += &format!(
                "loose.push(s); loose.push([o]); loose.push(C{class}); loose.push(o.m{class}); loose.push({variant});"
            );
            script += &format!("if let t = x as {target} {{ typed[t] = t.get_class() as class<{target}>; }}");
        }
        for index in 0..self.objects.len() {
            for (slot, property) in program.properties_of(self.objects[index].class).into_iter().enumerate() {
                let other = usize::from(n) % self.objects.len();
                let value = match property.ty {
                    _ if mask >> ((slot + index) % 8) & n >> slot & 1 == 0 => continue,
                    Ty::Class(_) => self.convert(&Val::Object(other), property.ty).unwrap_or(Val::None),
                    ty => program.value(ty, (n as usize + index) as u8 % 4),
                };
                let (class, cast) = (
                    self.objects[index].class.unwrap(),
                    match (property.ty, &value) {
                        (Ty::Class(class), Val::Object(_)) => format!("all[{other}] as {}", program.class_name(class)),
                        _ => spell(&value),
                    },
                );
                _ = write!(script, "(all[{index}] as C{class}).{} = {cast};", property.name);
                self.objects[index].values.insert(property.name.clone(), value);
            }
        }
        self.live.run(&script);
    }

    fn change_to(&mut self, program: Program, through_save: bool) {
        if through_save {
            let save = self.live.save();
            self.live = Live::new(&program.source());
            self.live.restore(&save);
        } else {
            self.live.edit(&program.source());
        }
        let old = std::mem::replace(&mut self.program, program);
        (0..CLASSES)
            .filter(|&class| old.is_present[class])
            .for_each(|class| self.last_parents[class] = old.parent(class));
        let old_classes: Vec<_> = self.objects.iter().map(|object| object.class).collect();
        for object in &mut self.objects {
            let mut lineage = std::iter::successors(Some(object.origin), |&class| self.last_parents[class]);
            object.class = lineage.find(|&class| self.program.is_present[class]);
        }
        for (index, old_class) in old_classes.into_iter().enumerate() {
            let mut object = Object { class: self.objects[index].class, ..Object::default() };
            std::mem::swap(&mut object, &mut self.objects[index]);
            self.carry(&mut object, &old, old_class);
            self.objects[index] = object;
        }
    }

    /// The rules, for one object.
    fn carry(&self, object: &mut Object, old: &Program, old_class: Option<usize>) {
        let (mut values, mut before) = (std::mem::take(&mut object.values), old.properties_of(old_class));
        let mut parked = BTreeMap::new();
        for new in self.program.properties_of(object.class) {
            let default = self.program.default(new);
            let Some(position) =
                before.iter().position(|old| old.name == new.name || Some(&old.name) == new.was.as_ref())
            else {
                object.values.insert(new.name.clone(), default);
                continue;
            };
            let source = before.remove(position);
            let (value, old_default) = (values.remove(&source.name).unwrap(), old.default(source));
            object.parked.remove(&source.name).map(|entry| object.parked.insert(new.name.clone(), entry));
            let was_pinned = object.pins.remove(&source.name);
            let (is_changed, is_untouched) =
                (!says_the_same(&old_default, &default), value == old_default && !was_pinned);
            let is_pinned = was_pinned || is_changed && !is_untouched;
            let kept = if is_untouched { Some(default.clone()) } else { self.convert(&value, new.ty) };
            match kept {
                Some(_) => object.pins.extend(is_pinned.then(|| new.name.clone())),
                None => _ = parked.insert(new.name.clone(), (value, is_pinned)),
            }
            object.values.insert(new.name.clone(), kept.unwrap_or(default));
        }
        for removed in before {
            let (value, is_pinned) = (values.remove(&removed.name).unwrap(), object.pins.remove(&removed.name));
            parked.extend(
                (is_pinned || value != old.default(removed)).then(|| (removed.name.clone(), (value, is_pinned))),
            );
        }
        for new in self.program.properties_of(object.class) {
            for name in [&new.name].into_iter().chain(&new.was) {
                let is_free = !object.pins.contains(&new.name) && !parked.contains_key(&new.name);
                let is_free = is_free && object.values[&new.name] == self.program.default(new);
                let entry = object.parked.get(name).filter(|_| is_free);
                if let Some((value, is_pinned)) =
                    entry.and_then(|(value, pin)| Some((self.convert(value, new.ty)?, *pin)))
                {
                    object.parked.remove(name);
                    object.values.insert(new.name.clone(), value);
                    object.pins.extend(is_pinned.then(|| new.name.clone()));
                }
            }
        }
        object.parked.extend(parked);
    }

    fn convert(&self, value: &Val, ty: Ty) -> Option<Val> {
        let all =
            |items: &[Val], ty| items.iter().map(|item| self.convert(item, ty)).collect::<Option<_>>().map(Val::List);
        let fits = match (value, ty) {
            (&Val::Int(int), Ty::Float) => return Some(Val::Float(int as f64)),
            (&Val::Float(float), Ty::Int) => return (float.fract() == 0.0).then_some(Val::Int(float as i64)),
            (Val::List(items), Ty::Ints) => return all(items, Ty::Int),
            (Val::List(items), Ty::Floats) => return all(items, Ty::Float),
            (Val::Variant(name), Ty::Enum) => self.program.variants.contains(name),
            (&Val::Object(index), Ty::Class(class)) => {
                let chain = self.program.chain(self.objects[index].class);
                self.program.chain(Some(class)).first().is_none_or(|class| chain.contains(class))
            }
            (Val::Int(_), Ty::Int)
            | (Val::Float(_), Ty::Float)
            | (Val::Text(_), Ty::Text)
            | (Val::None, Ty::Class(_)) => true,
            _ => false,
        };
        fits.then(|| value.clone())
    }

    fn check(&mut self) {
        let (mut questions, mut answers) = (Vec::new(), Vec::new());
        for (index, object) in self.objects.iter().enumerate() {
            let mut ask = |question: String, value: &Val| {
                let is_gone = matches!(value, Val::Variant(name) if !self.program.variants.contains(name));
                let (question, answer) = match value {
                    Val::Object(other) => {
                        (format!("(all[{index}].{question} as Object) == all[{other}]"), "true".into())
                    }
                    _ => (
                        format!("all[{index}].{question}"),
                        if is_gone { "none".into() } else { spell(value).replace('"', "") },
                    ),
                };
                questions.push(question);
                answers.push(answer);
            };
            object.values.iter().for_each(|(name, value)| ask(format!("get_property(\"{name}\")"), value));
            object.parked.iter().for_each(|(name, (value, _))| ask(format!("parked(\"{name}\")"), value));
            let unparked = self
                .program
                .properties
                .iter()
                .filter(|own| own.was.is_none() && !object.parked.contains_key(&own.name));
            unparked.for_each(|property| ask(format!("parked(\"{}\")", property.name), &Val::None));
            if let Some(class) = object.class {
                questions.push(format!("all[{index}].get_class()"));
                answers.push(format!("C{class}"));
            }
        }
        let questions: Vec<_> = questions.iter().map(String::as_str).collect();
        assert_eq!(self.live.show(&questions), answers.join(" "), "{questions:?} under\n{}", self.program.source());

        let fresh = |class| {
            format!(
                "let o{class} = new C{class}(); for name in C{class}.properties() {{ print(o{class}.get_property(name)); }} o{class}.destroy();"
            )
        };
        let script: String = (0..CLASSES).filter(|&class| self.program.is_present[class]).map(fresh).collect();
        let mut cold = Live::new(&self.program.source());
        cold.run(&script);
        self.live.run(&script);
        assert_eq!(self.live.take_printed(), cold.take_printed());
    }
}

fn type_of(n: usize) -> Ty {
    [Ty::Int, Ty::Float, Ty::Text, Ty::Enum, Ty::Ints, Ty::Floats, Ty::Class(0), Ty::Class(1), Ty::Class(3)][n % 9]
}

fn says_the_same(old: &Val, new: &Val) -> bool {
    match (old, new) {
        (&Val::Int(int), &Val::Float(float)) | (&Val::Float(float), &Val::Int(int)) => int as f64 == float,
        (Val::List(old), Val::List(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(a, b)| says_the_same(a, b))
        }
        _ => old == new,
    }
}

fn spell(value: &Val) -> String {
    match value {
        Val::None | Val::Object(_) => "none".into(),
        Val::Int(int) => int.to_string(),
        Val::Float(float) => format!("{float:?}"),
        Val::Text(n) => format!("\"t{n}\""),
        Val::Variant(name) => format!("E.{name}"),
        Val::List(items) => format!("[{}]", items.iter().map(spell).collect::<Vec<_>>().join(", ")),
    }
}
