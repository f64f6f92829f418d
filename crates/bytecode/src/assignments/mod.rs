//! Which properties and globals a program's code assigns, field by field. A restore lets a saved value follow a changed
//! default only if no code assigns it, because otherwise the value may equal the old default by chance.
//!
//! It is worked out on demand, from bytecode alone, so compiling pays nothing for it. Each function is scanned by
//! itself, and the answer errs toward "assigned", which keeps the saved value.

mod scan;
mod variables;

use std::collections::{HashMap, HashSet};

use variables::Variables;

use crate::{HostApi, Name, Program, Symbol};

/// The properties, globals and fields that any code of a program assigns.
///
/// An array or a map counts as assigned by any use that could change it or give it a second holder. The arguments of
/// `new`, `default` lines, initializers and what is typed at the REPL do not count.
#[derive(Debug, Default)]
pub struct Assignments {
    writes: HashMap<Variable, HashSet<Write>>,
}

/// What a path of fields starts from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Variable {
    Global(Name),
    /// By the class that declares it.
    Property(Symbol, Name),
    /// An argument of a function, by position: the `self` of a struct's method, or a parameter of the prelude.
    Argument(Symbol, usize),
}

/// An assignment to a part of a variable.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Write {
    fields: Vec<Name>,
    /// If there is one, the part is passed as this argument, and only what the callee assigns of that is assigned.
    through: Option<Variable>,
}

impl Assignments {
    /// Scans every function of a program, which was compiled against `api`.
    pub fn of(program: &Program, api: &HostApi) -> Self {
        let variables = Variables::new(program, api);
        let mut assignments = Self::default();
        for function in program.compiled_functions().into_iter().filter(|function| !function.symbol.is_repl_item()) {
            for (variable, write) in scan::writes_of(function, &variables) {
                assignments.writes.entry(variable).or_default().insert(write);
            }
        }
        assignments
    }

    /// Whether code assigns a path, something that holds it, or a field inside it.
    ///
    /// `owner` is the class that declares the property, or `None` for a global.
    pub fn assigns(&self, owner: Option<&Symbol>, path: &[Name]) -> bool {
        let Some((name, fields)) = path.split_first() else { return false };
        let variable = match owner {
            Some(class) => Variable::Property(class.clone(), name.clone()),
            None => Variable::Global(name.clone()),
        };
        let (mut pending, mut seen) = (vec![(&variable, fields)], HashSet::new());
        while let Some((variable, fields)) = pending.pop() {
            let overlaps = |write: &&Write| write.fields.iter().zip(fields).all(|(own, asked)| own == asked);
            for write in self.writes.get(variable).into_iter().flatten().filter(overlaps) {
                let Some(argument) = &write.through else { return true };
                let inner = (argument, fields.get(write.fields.len()..).unwrap_or_default());
                if seen.insert(inner) {
                    pending.push(inner);
                }
            }
        }
        false
    }
}
