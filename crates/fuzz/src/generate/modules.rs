//! Spreads the declarations of a finished program over modules.
//!
//! The generator gives out each name once, and ends it in a number. So a word of the text that is such a name means that
//! declaration wherever it stands, and the rest of the generator need not know of modules.

use std::collections::HashMap;

use crate::mutate::tokens;
use crate::random::Random;

const MODULES: [&str; 2] = ["frost", "ember"];

/// Which module each declaration is in, in one version of a program.
#[derive(Clone, Copy)]
pub struct Layout {
    seed: u64,
    version: usize,
}

/// The module of each declaration that has one.
pub struct Homes(HashMap<String, &'static str>);

impl Layout {
    /// There is none for a program that has no modules.
    pub fn of(seed: u64, version: usize) -> Option<Self> {
        Random::new(!seed).percent(35).then_some(Self { seed, version })
    }

    /// Joins top-level items into a program. Most of those that have moved since the last version say so with a `@was`.
    pub fn apply(self, items: &[String]) -> (String, Homes) {
        let mut homes = HashMap::new();
        for name in items.iter().filter_map(|item| movable_name(item)) {
            // These helpers are in the item of their global.
            let names = [name.into(), format!("make_{name}"), format!("less_{name}")];
            homes.extend(self.home(name).into_iter().flat_map(|module| names.clone().map(|name| (name, module))));
        }
        let homes = Homes(homes);
        let place = |item: &String| {
            let name = movable_name(item);
            let module = name.and_then(|name| self.home(name));
            let marked = name.and_then(|name| self.mark(name)).unwrap_or_default() + &homes.qualify(item, module);
            module.map_or(marked.clone(), |module| format!("module {module} {{\n{marked}}}\n"))
        };
        (items.iter().map(place).collect(), homes)
    }

    /// A third of the declarations draw again at each version.
    fn home(self, name: &str) -> Option<&'static str> {
        let draw = (self.version + self.random(name, 0).within(0..3)) / 3;
        MODULES.get(self.random(name, draw + 1).within(0..=MODULES.len())).copied()
    }

    fn mark(self, name: &str) -> Option<String> {
        let before = Self { version: self.version.checked_sub(1)?, ..self }.home(name);
        let old = bpvm_bytecode::qualified_name(before, name);
        (before != self.home(name) && self.random(name, self.version + 100).percent(80))
            .then(|| format!("@was(\"{old}\") "))
    }

    /// Choices that depend on a name and not on its position, which differs from one version to the next.
    fn random(self, name: &str, purpose: usize) -> Random {
        Random::new(
            name.bytes().fold(self.seed ^ purpose as u64, |hash, byte| hash.wrapping_mul(257) ^ u64::from(byte)),
        )
    }
}

impl Homes {
    /// Writes the module before each name that needs it in the code of `viewer`. A string needs it everywhere, for `find_class`.
    pub fn qualify(&self, code: &str, viewer: Option<&str>) -> String {
        let (mut qualified, mut previous) = (String::new(), "");
        for token in tokens(code) {
            if let Some(module) = self.0.get(token).filter(|&&module| Some(module) != viewer || previous == "\"") {
                qualified += &format!("{module}.");
            }
            qualified += token;
            previous = token;
        }
        qualified
    }
}

/// What an item declares, unless the host or the generator's fixed text knows it by name.
fn movable_name(item: &str) -> Option<&str> {
    let is_keyword = |word| {
        matches!(word, " " | "abstract" | "async" | "class" | "const" | "enum" | "fn" | "interface" | "struct" | "var")
    };
    let name = tokens(item.lines().next()?).into_iter().find(|&word| !is_keyword(word))?;
    (name.ends_with(char::is_numeric) && !name.starts_with("case")).then_some(name)
}
