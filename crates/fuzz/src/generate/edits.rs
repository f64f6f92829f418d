//! Edits to an outline. Code is then written anew for the outline, so every version compiles.

use super::outline::{Role, Variable};
use super::types::{NATIVE_CLASSES, Sort};
use super::{Generator, Type};
use crate::mutate::tokens;

impl Generator {
    /// An edit is taken back if it leaves a type that is no longer a key, or is outside a bound.
    pub(super) fn edit(&mut self) {
        let before = self.outline.clone();
        self.change_outline();
        let outline = &self.outline;
        let is_bad = |ty: &Type| matches!(ty, Type::Map(key, _) | Type::Collection("Set", key) if !outline.is_key(key));
        if outline.types.iter().any(is_bad) || outline.bounded.iter().any(|(ty, bound)| !outline.is_within(ty, *bound))
        {
            self.outline = before;
        }
    }

    fn change_outline(&mut self) {
        let Self { random, outline, .. } = &*self;
        let classes = NATIVE_CLASSES.len()..outline.classes.len();
        let (class, other) = (random.within(classes.clone()), random.within(classes));
        match random.within(0..14) {
            0 | 6 | 7 => self.edit_enum(),
            8 => self.outline.classes[class].is_abstract ^= true,
            9 => self.outline.classes[class].private = random.percent(60).then(|| self.some_type()),
            10 if let Some(id) = random.pick(0..outline.generics.len()) => self.edit_generic(id),
            11 if let Some(position) = random.pick(0..outline.statics.len()) => {
                self.outline.statics[position].0 = Type::Object(class)
            }
            1 => self.outline.classes[class].parent = Some(random.within(0..class)),
            2 => {
                let moved = self.outline.classes[class].properties.pop();
                self.outline.classes[other].properties.extend(moved);
            }
            3 if outline.interfaces.is_empty() => {}
            3 => self.outline.interfaces[0] = class,
            4 => self.outline.globals = self.edited(&outline.globals, "g", &outline.types, outline.types.len()),
            5 => {
                let properties = self.edited(&outline.classes[class].properties, "p", &outline.types, 0);
                self.outline.classes[class].properties = properties;
            }
            _ => {
                let id = random.within(0..outline.structs.len());
                self.outline.structs[id] =
                    self.edited(&outline.structs[id], "f", &self.field_types(&Type::Struct(id)), 0);
            }
        }
    }

    /// It may gain its first field, or lose its last.
    fn edit_enum(&mut self) {
        let (random, id) = (&self.random, self.random.within(0..self.outline.enums.len()));
        let mut variants = self.outline.enums[id].clone();
        let chosen = random.within(0..variants.len());
        match random.within(0..4) {
            0 => variants.resize(random.within(1..=4), Vec::new()),
            1 => random.shuffle(&mut variants),
            _ => variants[chosen] = self.edited(&variants[chosen], "f", &self.field_types(&Type::Enum(id)), 0),
        }
        self.outline.enums[id] = variants;
    }

    fn edit_generic(&mut self, id: usize) {
        let (generic, own) = (&self.outline.generics[id], self.own_type(id));
        let chosen = self.random.within(0..generic.variants.len());
        let Some((samples, others)) = generic.variants[chosen].split_at_checked(generic.parameters.len()) else {
            return;
        };
        let parameters = generic.parameters.iter().copied().map(Type::Parameter);
        let types: Vec<_> =
            parameters.flat_map(|ty| [ty.array(), ty.optional(), ty]).chain([Type::Int, Type::String]).collect();
        let prefix = if matches!(own, Type::Instance(Sort::Class, ..)) { "p" } else { "f" };
        let others = self.edited(others, prefix, &types, 0).into_iter().map(|it| Variable { role: Role::Plain, ..it });
        self.outline.generics[id].variants[chosen] = samples.iter().cloned().chain(others).collect();
    }

    /// A struct or an enum holds only the types before it, so it cannot come to hold itself.
    fn field_types(&self, owner: &Type) -> Vec<Type> {
        let earlier = self.outline.types.iter().take_while(|ty| *ty != owner);
        let stays_key = self.outline.is_key(owner) && self.random.percent(70);
        earlier.filter(|ty| !stays_key || self.outline.is_plain_key(ty)).cloned().collect()
    }

    /// Renames one declaration, and marks it with `@was`.
    pub(super) fn with_a_rename(&self, source: &str) -> String {
        let declared = |line: &str| match tokens(line.trim_start_matches("static ").trim_start_matches("abstract "))[..]
        {
            ["class" | "struct" | "enum" | "fn", " ", name, ..] | ["var", " ", name, ":", ..] => Some(name.to_owned()),
            _ => None,
        };
        let is_free = |name: &String| name.len() < 5 && name.ends_with(char::is_numeric) && !name.starts_with('v');
        let Some(old) = self.random.pick(source.lines().filter_map(declared).filter(is_free)) else {
            return source.into();
        };
        let rename = |line: &str| {
            let mark =
                (declared(line).as_ref() == Some(&old) && !line.ends_with(");\n")).then(|| format!("@was(\"{old}\") "));
            let words = tokens(line).into_iter().map(|word| if word == old { format!("{old}x") } else { word.into() });
            mark.into_iter().chain(words).collect::<String>()
        };
        source.split_inclusive('\n').map(rename).collect()
    }

    /// Adds, removes, retypes or reorders some variables. The first `kept` only trade types, so each type keeps one.
    fn edited(&self, variables: &[Variable], prefix: &str, types: &[Type], kept: usize) -> Vec<Variable> {
        let (random, mut variables) = (&self.random, variables.to_vec());
        let (ty, at) = (types[random.within(0..types.len())].clone(), random.within(0..=variables.len()));
        match random.within(0..5) {
            _ if at == variables.len() => {
                variables.push(Variable { is_computed: random.percent(40), ..self.outline.variable(prefix, ty, true) })
            }
            _ if at < kept => {
                let other = random.within(0..kept);
                (variables[at].name, variables[other].name) =
                    (variables[other].name.clone(), variables[at].name.clone());
            }
            0 => _ = variables.remove(at),
            2 if prefix == "p" => {
                variables[at].role = random.pick([Role::Plain, Role::Folded, Role::Pin]).unwrap_or(Role::Plain)
            }
            1 => random.shuffle(&mut variables[kept..]),
            4 => {
                let old = &variables[at].ty;
                variables[at].ty =
                    if matches!(old, Type::Optional(_)) { old.unwrapped().clone() } else { old.optional() };
            }
            _ => variables[at].ty = ty,
        }
        variables
    }
}
