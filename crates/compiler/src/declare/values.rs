//! Gives the model the types and values of its variables, and the code that comes of them.

use std::mem::take;

use hashbrown::HashSet;

use super::{Declarer, Generated};
use crate::check::{self, Demands, Written};
use crate::model::{ClassId, Definition, Function, FunctionId, Head, Holder, Variable, VariableId, VariableKind};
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
        demands.extensions = self.find_extensions();
        self.checker().resolve_all(&mut demands);
        self.makers = demands.makers;
        for (variable, resolved) in self.model.variables.iter_mut().zip(demands.variables) {
            variable.ty = resolved.ty;
            check::set_value(variable, resolved.value, &mut self.findings.meter);
        }
        for (definition, shape) in demands.shapes {
            match definition {
                Definition::Struct(id) => {
                    // The host has given its own structs and enums their start values.
                    let structure = &mut self.model[id];
                    (structure.layout, structure.start) = (shape.layout, shape.start.or(structure.start.take()));
                }
                Definition::Enum(id) => {
                    let enumeration = &mut self.model[id];
                    (enumeration.layout, enumeration.start) = (shape.layout, shape.start.or(enumeration.start.take()));
                }
                _ => {}
            }
        }
        self.model.struct_order = demands.struct_order;
        demands.initializers.sort_by_key(|&(id, _)| id);
        for (id, body) in demands.initializers {
            let generated = match self.model[id].kind {
                VariableKind::Property(class) => {
                    let of = Definition::Function(self.add_initializer(class, id));
                    Generated { of, holder: Some(Holder::Class(class)), body }
                }
                _ => Generated { of: Definition::Variable(id), holder: None, body },
            };
            self.generated.push(generated);
        }
    }

    /// A method with no parameters and no result, which is in no source and so has no span.
    pub(super) fn add_generated_method(&mut self, class: ClassId, head: Head) -> FunctionId {
        let (owner, generics) = (Definition::Class(class), self.model[class].generics.clone());
        let receiver = self.model.own_type(owner);
        self.add_function(Function {
            owner: Some(owner),
            generics,
            receiver,
            ..Function::new(head, Vec::new(), Ty::VOID)
        })
    }

    /// The method that stores the first value of a property. It is renamed with that, and so are the closures in it.
    fn add_initializer(&mut self, class: ClassId, property: VariableId) -> FunctionId {
        let (name, head) = (|name: &str| format!("<initializer of {name}>").into(), &self.model[property].head);
        let mut own = Head::unwritten(name(&head.member_name()));
        own.annotations.was =
            head.annotations.was.iter().filter(|old| !old.contains('.')).map(|old| name(old)).collect();
        let id = self.add_generated_method(class, own);
        self.model[id].is_private = true;
        self.model[class].methods.push(id);
        self.model[property].initializer = Some(id);
        self.model[property].flags.state = true;
        id
    }

    /// Of the versions of a global that share one storage, only the last is listed.
    pub(super) fn list_globals(&mut self) {
        let (model, mut seen) = (&self.model, HashSet::new());
        let globals = model.variable_ids().filter(|&id| matches!(model[id].kind, VariableKind::Global { .. }));
        let mut globals: Vec<_> = globals.rev().filter(|&id| seen.insert(model[id].head.symbol())).collect();
        globals.reverse();
        // A `static var` takes its turn where its type is declared.
        globals.sort_by_key(|&id| {
            model[id].static_owner.map_or((id.0, true), |owner| (self.pending.statics[&owner], false))
        });
        drop(seen);
        self.model.globals = globals;
    }
}
