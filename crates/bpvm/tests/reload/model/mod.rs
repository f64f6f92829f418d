//! A property test: programs, live heaps and sequences of edits, checked against a simple model of the rules.
//!
//! Each edit reaches the heap by a reload or, as the case says, through a save restored in a new VM. After each, the
//! verifier finds everything well typed, values agree with the model, and new objects equal those of a cold start.

mod program;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use program::{CLASSES, Program, Property, SLOTS, Ty, VARIANTS, Val, spell, type_of};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::live::Live;

#[derive(Default)]
struct Object {
    class: Option<usize>,
    /// The class that it was made as.
    origin: usize,
    values: BTreeMap<String, Val>,
    pins: BTreeSet<String>,
    parked: BTreeMap<String, Parked>,
}

struct Parked {
    value: Val,
    is_pinned: bool,
    /// Whether its property has been given another value since, so that it returns only if that is removed and added again.
    is_replaced: bool,
    /// Whether its property is gone.
    is_orphan: bool,
    /// The earlier name of its property.
    was: Option<String>,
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
                // Whether a stand-in that is put back counts as a store depends on whether a reload has visited the
                // object meanwhile, which the model does not follow.
                let parked = self.objects[index].parked.get(&property.name);
                if parked.is_some_and(|parked| parked.is_replaced) && value == program.default(property) {
                    continue;
                }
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
        let (mut waiting, old_pins) = (std::mem::take(&mut object.parked), std::mem::take(&mut object.pins));
        for new in self.program.properties_of(object.class) {
            let default = self.program.default(new);
            let position = before.iter().position(|old| old.name == new.name || Some(&old.name) == new.was.as_ref());
            let source = position.map(|position| before.remove(position));
            let held =
                source.map(|it| (values.remove(&it.name).unwrap(), old.default(it), old_pins.contains(&it.name)));
            let is_untouched = held.as_ref().is_none_or(|(value, default, is_pinned)| value == default && !is_pinned);
            let names = source.map_or([Some(&new.name), new.was.as_ref()], |source| [Some(&source.name), None]);
            let mut earlier = names.into_iter().flatten().find_map(|name| waiting.remove(name));
            if earlier.is_none() && source.is_none() {
                let name = waiting.iter().find(|(_, it)| it.was.is_some() && it.was == new.was).map(|it| it.0.clone());
                earlier = name.and_then(|name| waiting.remove(&name));
            }
            if let Some(earlier) = &mut earlier {
                earlier.is_replaced = !earlier.is_orphan && (earlier.is_replaced || !is_untouched);
                earlier.is_orphan = false;
            }
            let returning =
                earlier.as_ref().filter(|it| !it.is_replaced).and_then(|it| self.convert(&it.value, new.ty));
            let (value, is_pinned) = match (returning, held) {
                (Some(value), _) => {
                    let is_pinned = earlier.take().unwrap().is_pinned || value == default;
                    (value, is_pinned)
                }
                (None, Some((value, old_default, is_pinned))) if !is_untouched => match self.convert(&value, new.ty) {
                    Some(kept) => (kept, is_pinned || !says_the_same(&old_default, &default)),
                    None => {
                        earlier = Some(Parked { value, is_pinned, is_replaced: false, is_orphan: false, was: None });
                        (default, false)
                    }
                },
                (None, _) => (default, false),
            };
            object.values.insert(new.name.clone(), value);
            object.pins.extend(is_pinned.then(|| new.name.clone()));
            object.parked.extend(earlier.map(|earlier| (new.name.clone(), earlier)));
        }
        for removed in before {
            let (value, is_pinned) = (values.remove(&removed.name).unwrap(), old_pins.contains(&removed.name));
            // One that its class renames in the same edit is parked under its new name.
            let mut declared = self.program.properties_of(Some(removed.owner)).into_iter();
            let renamed = declared.find(|new| new.owner == removed.owner && new.was.as_ref() == Some(&removed.name));
            let name = &renamed.unwrap_or(removed).name;
            if let Some(earlier) = waiting.remove(&removed.name) {
                waiting.insert(name.clone(), earlier);
            }
            if is_pinned || value != old.default(removed) {
                let parked = Parked { value, is_pinned, is_replaced: false, is_orphan: true, was: None };
                waiting.insert(name.clone(), parked);
            }
            if let Some(parked) = waiting.get_mut(name) {
                (parked.is_orphan, parked.was) = (true, removed.was.clone());
            }
        }
        object.parked.extend(waiting);
    }

    fn convert(&self, value: &Val, ty: Ty) -> Option<Val> {
        let all =
            |items: &[Val], ty| items.iter().map(|item| self.convert(item, ty)).collect::<Option<_>>().map(Val::List);
        let fits = match (value, ty) {
            (Val::None, Ty::MaybeInt | Ty::MaybeFloat) => true,
            (_, Ty::MaybeInt) => return self.convert(value, Ty::Int),
            (_, Ty::MaybeFloat) => return self.convert(value, Ty::Float),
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
                        spell(value).replace('"', "").replace("E.", if is_gone { "" } else { "E." }),
                    ),
                };
                questions.push(question);
                answers.push(answer);
            };
            object.values.iter().for_each(|(name, value)| ask(format!("get_property(\"{name}\")"), value));
            object.parked.iter().for_each(|(name, parked)| ask(format!("parked(\"{name}\")"), &parked.value));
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

fn says_the_same(old: &Val, new: &Val) -> bool {
    match (old, new) {
        (&Val::Int(int), &Val::Float(float)) | (&Val::Float(float), &Val::Int(int)) => int as f64 == float,
        (Val::List(old), Val::List(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(a, b)| says_the_same(a, b))
        }
        _ => old == new,
    }
}
