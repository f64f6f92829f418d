//! Gives the model the types and values of its variables, and the code that comes of them.

use std::mem::take;

use bpvm_bytecode::Builtin;
use hashbrown::{HashMap, HashSet};

use super::Declarer;
use crate::check::{self, Demands, Written};
use crate::model::{Definition, FunctionId, Variable, VariableId, VariableKind};
use crate::types::Ty;

impl<'a> Declarer<'a, '_> {
    pub(super) fn add_variable(&mut self, variable: Variable, written: Option<Written<'a>>) -> VariableId {
        self.model.variables.push(variable);
        self.pending.variables.push(written);
        VariableId(self.model.variables.len() as u32 - 1)
    }

    /// Works out every type, value and layout that the declarations leave open, and stores them in the model.
    pub(super) fn resolve_variables(&mut self) {
        let mut demands = Demands::new(&self.model, take(&mut self.pending.variables));
        self.checker().resolve_all(&mut demands);
        for (variable, resolved) in self.model.variables.iter_mut().zip(demands.variables) {
            variable.ty = resolved.ty;
            check::set_value(variable, resolved.value, &mut self.findings.meter);
        }
        for (structure, resolved) in self.model.structs.iter_mut().zip(demands.structs) {
            (structure.layout, structure.start) = (resolved.layout, resolved.start);
        }
        self.model.struct_order = demands.struct_order;
        self.generated.extend(demands.initializers.into_iter().map(|(id, body)| (Definition::Variable(id), body)));
    }

    /// Declares a function for each library function that an initializer or a connection uses as a value.
    pub(super) fn add_wrappers(&mut self) -> HashMap<(Builtin, Ty), FunctionId> {
        let mut wrappers = HashMap::new();
        for value in self.findings.take_library_values() {
            let (function, body) = value.wrapper(self.arena, &self.model);
            let id = self.add_function(function);
            self.generated.push((Definition::Function(id), body));
            wrappers.insert((value.builtin, value.ty), id);
        }
        wrappers
    }

    /// Of the versions of a global that share one storage, only the last is listed.
    pub(super) fn list_globals(&mut self) {
        let (model, mut seen) = (&self.model, HashSet::new());
        let globals = model.variable_ids().filter(|&id| matches!(model[id].kind, VariableKind::Global { .. }));
        let mut globals: Vec<_> = globals.rev().filter(|&id| seen.insert(model[id].head.symbol())).collect();
        globals.reverse();
        drop(seen);
        self.model.globals = globals;
    }
}
