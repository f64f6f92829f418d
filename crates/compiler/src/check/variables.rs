//! The types and values of properties, fields, globals, constants and parameter defaults. One may depend on any other,
//! so each is worked out when it is first demanded. A demand that meets itself is a cycle.

use std::mem::replace;

use bpvm_bytecode::{Constant, FileId};
use bpvm_grammar::ast;
use hashbrown::HashMap;

use super::scope::Scope;
use super::{Checker, Typed, error, spell_cycle};
use crate::model::{Definition, StructId, Variable, VariableId, VariableKind};
use crate::tree::{Body, Stmt, StmtKind};
use crate::types::Ty;
use crate::{Code, with_stack};

/// Something that is worked out once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Demand {
    Type(VariableId),
    Value(VariableId),
    Layout(StructId),
    Start(StructId),
}

/// What a declaration says of a variable.
#[derive(Clone, Copy)]
pub(super) struct Written<'a> {
    pub file: FileId,
    pub ty: Option<&'a ast::Type<'a>>,
    pub value: Option<&'a ast::Expr<'a>>,
}

#[derive(Default)]
pub(super) struct Demands<'a> {
    /// For each variable, what is written, unless it came complete.
    written: Vec<Option<Written<'a>>>,
    /// Initializers that were checked for the sake of their types.
    inferred: HashMap<VariableId, Typed<'a>>,
    progress: HashMap<Demand, Progress>,
    stack: Vec<Demand>,
}

#[derive(Clone, Copy)]
enum Progress {
    /// At this position in the stack.
    Running(usize),
    /// Finished, or found to be in a cycle.
    Settled,
}

impl<'a> Checker<'a, '_> {
    pub(super) fn add_variable(&mut self, variable: Variable<'a>, written: Option<Written<'a>>) -> VariableId {
        self.model.variables.push(variable);
        self.demands.written.push(written);
        VariableId(self.model.variables.len() as u32 - 1)
    }

    pub(super) fn check_variables(&mut self) {
        for id in self.model.variable_ids() {
            self.variable_value(id);
        }
    }

    pub(super) fn variable_type(&mut self, id: VariableId) -> Ty {
        if let Variable { ty: Ty::ERROR, kind, .. } = self.model[id]
            && kind != VariableKind::ParameterDefault
            && let Some(written) = self.demands.written[id.0 as usize]
        {
            self.demand_of(Demand::Type(id), id, written, |checker| {
                checker.model[id].ty = match (written.ty, written.value) {
                    (Some(ty), _) => checker.written_type(ty),
                    (None, Some(value)) => {
                        let value = checker.infer(value);
                        checker.demands.inferred.insert(id, value);
                        value.ty
                    }
                    (None, None) => Ty::ERROR,
                };
            });
        }
        self.model[id].ty
    }

    /// Its constant value or default, unless a mistake has been reported.
    pub(super) fn variable_value(&mut self, id: VariableId) -> Option<Constant> {
        if self.model[id].value.is_none()
            && let Some(written) = self.demands.written[id.0 as usize]
        {
            let ty = self.variable_type(id);
            // Without a type it may be in a cycle that is still running, and has nothing more to check.
            if ty == Ty::ERROR && written.ty.is_none() {
                return None;
            }
            self.demand_of(Demand::Value(id), id, written, |checker| match written.value {
                None => checker.model[id].value = checker.start_value(ty),
                Some(value) => {
                    let value = checker.demands.inferred.remove(&id).unwrap_or_else(|| checker.check(value, ty));
                    checker.initialize(id, value);
                }
            });
        }
        self.model[id].value.clone()
    }

    pub(super) fn initialize(&mut self, id: VariableId, initializer: Typed<'a>) {
        let kind = self.model[id].kind;
        let is_global = matches!(kind, VariableKind::Global { .. });
        let value = if is_global { self.constant_if_possible(initializer) } else { self.constant(initializer) };
        match (&value, kind) {
            (None, VariableKind::Global { .. }) => {
                let span = initializer.span;
                let block = self.slice(&[Stmt { kind: StmtKind::Return(Some(initializer)), span }]);
                self.model[id].body = Some(Body { locals: &[], block, end: span });
            }
            (Some(value), VariableKind::Const { .. }) => {
                self.model[id].kind = VariableKind::Const { shared: self.meter.measure(value).has_containers };
            }
            _ => {}
        }
        self.model[id].value = value;
    }

    /// Runs `work`, unless it has run or is running.
    pub(super) fn demand(&mut self, demand: Demand, work: impl FnOnce(&mut Self)) {
        match self.demands.progress.get(&demand) {
            Some(Progress::Settled) => return,
            Some(&Progress::Running(position)) => self.refuse_cycle(position),
            None => {
                self.demands.progress.insert(demand, Progress::Running(self.demands.stack.len()));
                self.demands.stack.push(demand);
                with_stack(|| work(self));
                self.demands.stack.pop();
            }
        }
        self.demands.progress.insert(demand, Progress::Settled);
    }

    /// Makes a demand whose work runs in the scope of a variable's declaration.
    fn demand_of(&mut self, demand: Demand, id: VariableId, written: Written<'a>, work: impl FnOnce(&mut Self)) {
        self.demand(demand, |checker| {
            let scope = Scope::new(written.file, checker.model.declarer(Definition::Variable(id)));
            let outer = replace(&mut checker.scope, scope);
            work(checker);
            checker.scope = outer;
        });
    }

    fn refuse_cycle(&mut self, position: usize) {
        let subject = |demand: &Demand| match *demand {
            Demand::Type(id) | Demand::Value(id) => self.model.head(Definition::Variable(id)),
            Demand::Layout(id) | Demand::Start(id) => self.model.head(Definition::Struct(id)),
        };
        let cycle = &self.demands.stack[position..];
        let (name, span) = (&subject(&cycle[0]).name, subject(&cycle[0]).span().unwrap_or_default());
        if self.report.ignores(span) {
            return;
        }
        let path = spell_cycle(&cycle.iter().map(|demand| &*subject(demand).name).collect::<Vec<_>>());
        let refuse = |problem| error(Code::Cycle, span, format!("`{name}` {problem}, in the cycle {path}"));
        self.report.add(match cycle[0] {
            Demand::Layout(_) => refuse("contains itself")
                .help("a struct is stored inline: hold the inner one in an array, or use a class"),
            Demand::Type(id) if matches!(self.model[id].kind, VariableKind::Global { .. }) => {
                refuse("takes its type from itself").help("write its type")
            }
            _ => refuse("depends on itself"),
        });
    }
}
