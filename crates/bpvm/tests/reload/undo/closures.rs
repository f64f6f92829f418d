//! The method of a generated program that makes closures, and edits to it.

use std::fmt::Write;

use fastrand::Rng;

/// It takes a parameter for each variable, and gives the closures that are present.
#[derive(Clone)]
pub struct Maker {
    pub sites: Vec<Site>,
    pub is_var: [bool; 2],
}

#[derive(Clone)]
pub struct Site {
    /// What tells it from the others.
    mark: usize,
    pub is_present: bool,
    /// Whether it uses each variable, and then `self`.
    uses: [bool; 3],
    assigns: bool,
    /// It is made by a closure of its own.
    is_nested: bool,
}

impl Maker {
    pub fn random(rng: &mut Rng) -> Self {
        let site = |mark| Site {
            mark,
            is_present: true,
            uses: [rng.bool(), rng.bool(), rng.bool()],
            assigns: rng.bool(),
            is_nested: rng.usize(..4) == 0,
        };
        Self { sites: (0..4).map(site).collect(), is_var: [true, rng.bool()] }
    }

    pub fn edit(&mut self, rng: &mut Rng) {
        let site = &mut self.sites[rng.usize(..4)];
        match rng.usize(..9) {
            0 | 1 => site.is_present ^= true,
            2 | 3 => site.uses[rng.usize(..3)] ^= true,
            4 => site.assigns ^= true,
            5 => site.mark += 10,
            6 => site.is_nested ^= true,
            7 => self.is_var[rng.usize(..2)] ^= true,
            _ => rng.shuffle(&mut self.sites),
        }
    }

    /// `variables` has the name and the type of each that is present.
    pub fn source(&self, variables: &[(&str, String)]) -> String {
        let parameters: Vec<_> = variables.iter().enumerate().map(|(at, (_, ty))| format!("given{at}: {ty}")).collect();
        let mut out = format!("  fn make({}) -> [fn()] {{\n    let made: [fn()] = [];\n", parameters.join(", "));
        for (at, (name, _)) in variables.iter().enumerate() {
            writeln!(out, "    {} {name} = given{at};", if self.is_var[at] { "var" } else { "let" }).unwrap();
        }
        for site in self.sites.iter().filter(|site| site.is_present) {
            let mut body = format!("shown.push({});", site.mark);
            for (at, (name, _)) in variables.iter().enumerate().filter(|&(at, _)| site.uses[at]) {
                let assignment =
                    if site.assigns && self.is_var[at] { format!(" {name} = [{name}][0];") } else { String::new() };
                write!(body, " shown.push({name});{assignment}").unwrap();
            }
            body += if site.uses[2] { " shown.push(self);" } else { "" };
            let closure = format!("|| {{ {body} }}");
            let made = if site.is_nested { format!("result_of(|| -> fn() {{ return {closure}; }})") } else { closure };
            writeln!(out, "    made.push({made});").unwrap();
        }
        out + "    return made;\n  }\n"
    }
}
