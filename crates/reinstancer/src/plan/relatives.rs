//! A generic method is a function of the program, with its class in its name, as in `Ui.show<int>`. So is a static function.
//! One that moves along the class chain therefore gets another name, and this says which names those can be.

use bpvm_bytecode::{Name, Program};
use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;

/// The parents and children that classes have in any of several versions of a program.
#[derive(Default)]
pub struct Relatives {
    parents: HashMap<Name, Vec<Name>>,
    children: HashMap<Name, Vec<Name>>,
}

impl Relatives {
    pub fn add_program(&mut self, program: &Program) {
        for def in &program.classes {
            if let Some(parent) = &def.parent {
                self.add(&def.symbol.name, &parent.name);
            }
        }
    }

    pub(crate) fn add(&mut self, class: &Name, parent: &Name) {
        self.parents.entry(class.clone()).or_default().push(parent.clone());
        self.children.entry(parent.clone()).or_default().push(class.clone());
    }

    /// The names that a function would have in each other class that shares a chain with its own.
    pub fn namesakes(&self, function: &str) -> Vec<Name> {
        let Some((class, member)) = split_member(function) else { return Vec::new() };
        let mut family: IndexSet<&str, DefaultHashBuilder> = IndexSet::from_iter([class]);
        for links in [&self.children, &self.parents] {
            let mut done = 0;
            while let Some(&class) = family.get_index(done) {
                family.extend(links.get(class).into_iter().flatten().map(|name| &**name));
                done += 1;
            }
        }
        family.iter().skip(1).map(|class| format!("{class}.{member}").into()).collect()
    }
}

/// The type and the rest of a function's name, if it is a member: `Box<A.b>.map<int>` gives `Box<A.b>` and `map<int>`.
/// For a function of a module it gives that module, which is the name of no class.
pub fn split_member(function: &str) -> Option<(&str, &str)> {
    let (mut depth, mut last_dot) = (0usize, None);
    for (position, character) in function.char_indices() {
        match character {
            '<' => depth += 1,
            '>' if !function[..position].ends_with('-') => depth = depth.saturating_sub(1),
            // A label such as `<closure 1>` is no member.
            '.' if depth == 0 && function[position + 1..].starts_with('<') => break,
            '.' if depth == 0 => last_dot = Some(position),
            _ => {}
        }
    }
    last_dot.map(|dot| (&function[..dot], &function[dot + 1..]))
}

#[test]
fn the_type_of_a_member_has_its_module() {
    assert_eq!(split_member("frost.Ui.show<ember.Imp>.<closure 1>"), Some(("frost.Ui", "show<ember.Imp>.<closure 1>")));
    assert_eq!(split_member("show<ember.Imp>.<closure 1>"), None);
}
