//! Random edits to a generated program.

use fastrand::Rng;

use super::program::{Declaration, KEY, Program, Ty, Variable, in_another_module, key_field_type, random_type};

impl Program {
    pub fn edit(&mut self, rng: &mut Rng) {
        let toggle = |head: &mut Declaration| head.is_present = !head.is_present;
        let (scope, function) = (rng.usize(..self.scopes().len()), rng.usize(..self.functions.len()));
        let (enumeration, class) = (rng.usize(..self.enums.len()), rng.usize(1..self.classes.len()));
        let member = rng.usize(..self.scopes()[scope].len());
        match rng.usize(..30) {
            0..=2 => toggle(&mut self.scopes()[scope][member].head),
            3..=5 => self.scopes()[scope][member].ty = self.other_type(rng, scope, member),
            6 | 7 => self.scopes()[scope][member].default = rng.usize(..3),
            8 => rng.shuffle(self.scopes()[scope]),
            9 | 10 => {
                let variants = &mut self.enums[enumeration].variants;
                toggle(&mut variants[rng.usize(..4)]);
                variants[0].is_present |= variants.iter().all(|variant| !variant.is_present);
            }
            11 if rng.bool() => toggle(&mut self.enums[enumeration].head),
            11 => toggle(&mut self.structs[rng.usize(..3)].head),
            12 if rng.bool() => toggle(&mut self.classes[class].head),
            12 => self.parents[class] = Some(rng.usize(..class)).filter(|_| rng.usize(..3) > 0),
            13 if rng.bool() => toggle(&mut self.functions[function].head),
            13 => self.functions[function].has_parameter ^= true,
            14 if rng.usize(..3) == 0 => toggle(&mut self.event),
            14 => toggle(&mut self.components[rng.usize(..2)]),
            15 => self.reuse_name(rng, scope),
            16 if rng.bool() => rng.shuffle(&mut self.enums[enumeration].variants),
            16 => self.scopes()[scope][member].is_state ^= true,
            17 => self.scopes()[scope][member].is_computed ^= true,
            18 => self.reuses_private_name ^= true,
            19..=21 => self.maker.edit(rng),
            22 => self.captured[rng.usize(..2)].head.name = self.fresh_name("kept"),
            23 => match rng.usize(..4) {
                0 => toggle(&mut self.order),
                // The enum loses all its data.
                1 => self.orders.iter_mut().flat_map(|it| &mut it.members).for_each(|it| it.head.is_present = false),
                _ => toggle(&mut self.orders[rng.usize(1..3)].head),
            },
            24..=27 => {
                let is_marked = rng.usize(..4) > 0;
                self.move_one(rng, is_marked);
            }
            _ => {
                let position = rng.usize(..self.declarations().len());
                self.rename(position, rng.usize(..4) > 0);
            }
        }
    }

    /// Gives the declaration at a position a new name, and says what the old one was.
    pub fn rename(&mut self, position: usize, is_marked: bool) -> String {
        let old = self.declarations()[position].name.clone();
        let name = self.fresh_name(&old);
        let head = self.declarations().swap_remove(position);
        head.name = name;
        head.was = if is_marked { vec![old.clone()] } else { Vec::new() };
        old
    }

    /// Moves a top-level declaration into, out of or between modules. Gives its position among those, and its old name.
    pub fn move_one(&mut self, rng: &mut Rng, is_marked: bool) -> (usize, String) {
        let position = rng.usize(..self.top_level().len());
        let old = self.top_level()[position].name.clone();
        // Only a marked move may reuse a name. Otherwise it would meet what is parked under that, or a `@was` that claims it.
        let name =
            if is_marked && self.top_level()[position].was.is_empty() { old.clone() } else { self.fresh_name(&old) };
        let head = self.top_level().swap_remove(position);
        head.name = in_another_module(&name, rng);
        head.was = if is_marked { vec![old.clone()] } else { Vec::new() };
        (position, old)
    }

    pub fn top_level(&mut self) -> Vec<&mut Declaration> {
        let records = self.structs.iter_mut().chain(&mut self.classes).chain([&mut self.part]);
        let mut heads = vec![&mut self.order, &mut self.pair, &mut self.hold];
        heads.extend(records.map(|record| &mut record.head).chain(self.enums.iter_mut().map(|it| &mut it.head)));
        heads.extend(self.functions[2..].iter_mut().map(|it| &mut it.head));
        heads.extend(self.globals.iter_mut().map(|global| &mut global.head));
        heads
    }

    /// Every declaration that can have a `@was`.
    pub fn declarations(&mut self) -> Vec<&mut Declaration> {
        let mut heads = vec![&mut self.event, &mut self.order, &mut self.pair];
        heads.extend(self.components.iter_mut().chain(self.functions.iter_mut().map(|function| &mut function.head)));
        for enumeration in &mut self.enums {
            heads.extend(enumeration.variants.iter_mut().chain([&mut enumeration.head]));
        }
        for record in self.structs.iter_mut().chain(&mut self.orders).chain(&mut self.classes).chain([&mut self.part]) {
            heads.extend(record.members.iter_mut().map(|member| &mut member.head).chain([&mut record.head]));
        }
        heads.extend(self.globals.iter_mut().chain(&mut self.statics).map(|global| &mut global.head));
        heads
    }

    /// The lists of variables. The structs come first, then the two variants that have fields, and the two lists of locals last.
    fn scopes(&mut self) -> Vec<&mut Vec<Variable>> {
        let records = self.structs.iter_mut().chain(&mut self.orders).chain(&mut self.classes).chain([&mut self.part]);
        let members = records.map(|record| &mut record.members).filter(|members| !members.is_empty());
        members.chain([&mut self.statics, &mut self.globals, &mut self.captured, &mut self.locals]).collect()
    }

    /// Often one that the variable's values convert to.
    fn other_type(&mut self, rng: &mut Rng, scope: usize, member: usize) -> Ty {
        if scope == KEY {
            return key_field_type(rng);
        }
        let is_variant = (self.structs.len()..self.structs.len() + 2).contains(&scope);
        let structs = if is_variant { 1 } else { scope.min(self.structs.len()) };
        if rng.usize(..3) == 0 {
            random_type(rng, structs, 1)
        } else {
            near(rng, &self.scopes()[scope][member].ty, structs)
        }
    }

    /// Renames one variable, and gives its name to another.
    fn reuse_name(&mut self, rng: &mut Rng, scope: usize) {
        let is_locals = scope >= self.scopes().len() - 2;
        let (first, name) = (rng.usize(..self.scopes()[scope].len()), self.fresh_name("reused"));
        let variables = self.scopes().swap_remove(scope);
        let second = (first + 1) % variables.len();
        let is_plain = |at: usize| variables[at].head.is_present && variables[at].head.was.is_empty();
        if !is_locals && first != second && is_plain(first) && is_plain(second) {
            let old = std::mem::replace(&mut variables[first].head.name, name);
            variables[first].head.was = vec![old.clone()];
            variables[second].head.was = vec![std::mem::replace(&mut variables[second].head.name, old)];
        }
    }
}

fn near(rng: &mut Rng, ty: &Ty, structs: usize) -> Ty {
    match ty {
        Ty::Any => random_type(rng, structs, 1),
        _ if rng.usize(..4) == 0 => Ty::Any,
        Ty::Optional(value) if rng.bool() => (**value).clone(),
        Ty::Optional(value) => Ty::Optional(near(rng, value, structs).into()),
        _ if rng.usize(..4) == 0 => Ty::Optional(ty.clone().into()),
        Ty::Pair(first) => Ty::Pair(near(rng, first, structs).into()),
        Ty::Int => Ty::Float,
        Ty::Float => Ty::Int,
        Ty::Object(_) => Ty::Object(rng.usize(..super::program::CLASSES)),
        Ty::Array(element) => Ty::Array(near(rng, element, structs).into()),
        Ty::Map(key, value) => Ty::Map(key.clone(), near(rng, value, structs).into()),
        _ => Ty::Any,
    }
}
