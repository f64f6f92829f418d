//! Generated statements that fill a program's holders with values, many of them shared.

use std::fmt::Write;

use fastrand::Rng;

use super::program::{CLASSES, Program, Ty, Variable, present, random_type};

struct Player<'p> {
    program: &'p Program,
    rng: &'p mut Rng,
    out: String,
    /// The locals that have been declared, each with its type, so that a later value can be one of them again.
    containers: Vec<(String, Ty)>,
    /// Whether a place that is about to be assigned could be holding a stand-in. One is dropped when its parked value
    /// returns, as is a container that equals it, so sharing those would not survive that and its reverse.
    may_meet_stand_ins: bool,
    /// The class of each object that has been made. The first is in `object0`.
    objects: Vec<usize>,
    /// How many closures are in the local `closures`.
    closures: usize,
}

/// The body of a function.
pub fn statements(program: &Program, rng: &mut Rng, is_first_round: bool) -> String {
    let mut player = Player {
        program,
        rng,
        out: String::new(),
        containers: Vec::new(),
        may_meet_stand_ins: false,
        objects: Vec::new(),
        closures: 0,
    };
    for class in (0..CLASSES).filter(|&class| program.classes[class].head.is_present) {
        let (at, name) = (player.objects.len(), &program.classes[class].head.name);
        // Naming a property in `new` pins it.
        let pinned = present(&program.classes[class].members).next().filter(|_| player.rng.bool());
        let argument = pinned.map(|it| format!("{}: {}", it.head.name, program.constant(&it.ty, it.default)));
        writeln!(
            player.out,
            "let object{at} = new {name}({}); everyone.push(object{at});",
            argument.unwrap_or_default()
        )
        .unwrap();
        player.objects.push(class);
    }
    let arguments: Vec<_> = present(&program.captured).map(|variable| player.value(&variable.ty, 0)).collect();
    writeln!(player.out, "let closures = object0.make({});", arguments.join(", ")).unwrap();
    player.closures = program.maker.sites.iter().filter(|site| site.is_present).count();
    for (at, class) in player.objects.clone().into_iter().enumerate() {
        for ancestor in program.chain(class) {
            player.assign(&format!("object{at}."), &program.classes[ancestor].members);
        }
        if program.chain(class).any(|ancestor| ancestor == 0) {
            player.use_the_first_class(&format!("object{at}"));
        }
        if program.reuses_private_name && program.chain(class).any(|ancestor| ancestor == 1) {
            writeln!(player.out, "object{at}.secret = {};", player.rng.usize(..4)).unwrap();
        }
    }
    player.may_meet_stand_ins = !is_first_round;
    player.assign("", &program.globals);
    player.assign(&format!("{}.", program.classes[0].head.name), &program.statics);
    let arguments: Vec<_> = present(&program.locals).map(|local| player.value(&local.ty, 0)).collect();
    player.out + &format!("async {}({});", program.hold.name, arguments.join(", "))
}

impl Player<'_> {
    fn use_the_first_class(&mut self, object: &str) {
        let program = self.program;
        writeln!(self.out, "{object}.confide({});", self.rng.usize(..4)).unwrap();
        for component in program.components.iter().filter(|it| it.is_present) {
            self.assign(&format!("{object}.{}.", component.name), &program.part.members);
        }
        for _ in 0..if program.event.is_present { 4 } else { 0 } {
            if let Some(handler) = self.function() {
                writeln!(self.out, "{object}.{}.bind({handler});", program.event.name).unwrap();
            }
        }
    }

    fn assign(&mut self, prefix: &str, variables: &[Variable]) {
        for Variable { head, ty, default, .. } in present(variables) {
            let (place, ty) = (format!("{prefix}{}", head.name), self.program.resolve(ty));
            match (self.rng.usize(..8), &ty) {
                (0 | 1, _) => {}
                (_, Ty::Array(_) | Ty::Map(..) | Ty::Optional(_)) if self.may_meet_stand_ins => {}
                // Its default, which something else may then share.
                (2, Ty::Array(_) | Ty::Map(..)) => self.containers.push((place, ty)),
                (2, _) => writeln!(self.out, "{place} = {};", self.program.constant(&ty, *default)).unwrap(),
                (3, &Ty::Struct(at)) => self.assign(&format!("{place}."), &self.program.structs[at].members),
                _ => {
                    let value = self.value(&ty, 0);
                    writeln!(self.out, "{place} = {value};").unwrap();
                    self.containers.retain(|(name, _)| !name.starts_with(&place));
                }
            }
        }
    }

    fn value(&mut self, ty: &Ty, depth: usize) -> String {
        let (program, ty) = (self.program, self.program.resolve(ty));
        match &ty {
            Ty::Any if depth < 3 => match self.rng.choice(&self.containers).filter(|_| self.rng.usize(..3) == 0) {
                Some((name, _)) => name.clone(),
                None => {
                    let held = random_type(self.rng, program.structs.len(), 1);
                    self.value(&held, depth + 1)
                }
            },
            &Ty::Struct(at) => {
                let fields = present(&program.structs[at].members);
                let given: Vec<_> =
                    fields.map(|it| format!("{}: {}", it.head.name, self.value(&it.ty, depth + 1))).collect();
                format!("{}({})", program.structs[at].head.name, given.join(", "))
            }
            &Ty::Object(class) => self.object(program.surviving(Some(class))).unwrap_or_else(|| "none".into()),
            Ty::Class => {
                let classes = self.objects.iter().filter(|&&class| program.chain(class).any(|other| other == 0));
                program.classes[*self.rng.choice(Vec::from_iter(classes)).unwrap()].head.name.clone()
            }
            Ty::Function => self.function().unwrap_or_else(|| "none".into()),
            Ty::Array(_) | Ty::Map(..) => self.container(ty, depth),
            Ty::Optional(value) if self.rng.usize(..3) > 0 => self.value(value, depth),
            Ty::Optional(_) => "none".into(),
            Ty::Order => program.variant(self.rng.usize(..6), |field| self.value(&field.ty, depth + 1)),
            Ty::Pair(first) => {
                // The local says which instance it is.
                let (first, name) = (self.value(first, depth + 1), format!("pair{}", self.out.len()));
                writeln!(self.out, "let {name}: {} = {}({first}, 2);", program.spell(&ty), program.pair.name).unwrap();
                name
            }
            Ty::Float if self.rng.usize(..8) == 0 => "-0.0".into(),
            _ => program.constant(&ty, self.rng.usize(..4)),
        }
    }

    fn container(&mut self, ty: Ty, depth: usize) -> String {
        let like: Vec<_> = self.containers.iter().filter(|(_, other)| *other == ty).collect();
        if let Some((name, _)) = self.rng.choice(like).filter(|_| self.rng.bool()) {
            return name.clone();
        }
        let name = format!("container{}", self.out.len());
        let empty = self.program.constant(&ty, 0);
        writeln!(self.out, "let {name}: {} = {empty};", self.program.spell(&ty)).unwrap();
        for _ in 0..self.rng.usize(..if depth < 2 { 5 } else { 2 }) {
            let line = match &ty {
                Ty::Array(element) => format!("{name}.push({});", self.value(element, depth + 1)),
                Ty::Map(key, value) => match self.value(key, depth + 1) {
                    key if key == "none" => continue,
                    key => format!("{name}[{key}] = {};", self.value(value, depth + 1)),
                },
                _ => unreachable!("it is a container"),
            };
            writeln!(self.out, "{line}").unwrap();
        }
        self.containers.push((name.clone(), ty));
        name
    }

    /// An object of a class, or of any.
    fn object(&mut self, class: Option<usize>) -> Option<String> {
        let fits = |&at: &usize| class.is_none_or(|class| self.program.chain(self.objects[at]).any(|it| it == class));
        let fitting: Vec<_> = (0..self.objects.len()).filter(fits).collect();
        self.rng.choice(fitting).map(|at| format!("object{at}"))
    }

    fn function(&mut self) -> Option<String> {
        if self.closures > 0 && self.rng.bool() {
            return Some(format!("closures[{}]", self.rng.usize(..self.closures)));
        }
        let (program, at) = (self.program, self.rng.usize(..self.program.functions.len()));
        let function = Some(&program.functions[at]).filter(|it| it.head.is_present && !it.has_parameter)?;
        let receiver = match at {
            0 => format!("{}.", self.object(Some(0))?),
            1 => {
                let component = self.rng.choice(&program.components).filter(|it| it.is_present)?;
                format!("{}.{}.", self.object(Some(0))?, component.name)
            }
            _ => String::new(),
        };
        Some(receiver + &function.head.name)
    }
}
