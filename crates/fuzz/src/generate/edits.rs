//! Edits to an outline. Code is then written anew for the outline, so every version compiles.

use super::outline::{Role, Variable};
use super::types::NATIVE_CLASSES;
use super::{Generator, Type};
use crate::mutate::tokens;

impl Generator {
    pub(super) fn edit(&mut self) {
        let Self { random, outline, .. } = &*self;
        let classes = NATIVE_CLASSES.len()..outline.classes.len();
        let (class, other) = (random.within(classes.clone()), random.within(classes));
        match random.within(0..8) {
            0 => {
                let enumeration = random.within(0..outline.enums.len());
                self.outline.enums[enumeration] = random.within(1..=4);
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
                // A struct holds only the types before it, so it cannot come to hold itself.
                let id = random.within(0..outline.structs.len());
                let is_key = outline.is_key(&Type::Struct(id));
                let earlier = outline.types.iter().take_while(|ty| **ty != Type::Struct(id));
                let allowed: Vec<_> = earlier.filter(|ty| !is_key || outline.is_plain_key(ty)).cloned().collect();
                self.outline.structs[id] = self.edited(&outline.structs[id], "f", &allowed, 0);
            }
        }
    }

    /// Renames one declaration, and marks it with `@was`.
    pub(super) fn with_a_rename(&self, source: &str) -> String {
        let declared = |line: &str| match tokens(line)[..] {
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
        match random.within(0..4) {
            _ if at == variables.len() => variables.push(self.outline.variable(prefix, ty, true)),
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
            _ => variables[at].ty = ty,
        }
        variables
    }
}
