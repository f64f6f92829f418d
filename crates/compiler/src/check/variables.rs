//! The types and values of properties, fields, globals, constants and parameter defaults. One may depend on any other,
//! so each is worked out when it is first demanded. A demand that meets itself is a cycle.
//!
//! That is all done before any body is checked. From then on, a demand only reads the model.

use std::mem::{replace, take};

use bpvm_bytecode::{Constant, FileId};
use bpvm_grammar::ast::{self, Binding};
use hashbrown::HashMap;

use super::initializers::Initializer;
use super::scope::Scope;
use super::{BodyChecker, Extensions, Meter, Site, error};
use crate::diagnostic::spell_cycle;
use crate::model::{Definition, InlineFacts, Model, Resolver, StructId, Variable, VariableId, VariableKind};
use crate::tree::{Body, ConstantMaker};
use crate::types::Ty;
use crate::{Code, with_stack};

/// Something that is worked out once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Demand {
    Type(VariableId),
    Value(VariableId),
    /// Of a struct, or of an enum with data.
    Layout(Definition),
    Start(Definition),
}

/// What a declaration says of a variable.
#[derive(Clone, Copy)]
pub(crate) struct Written<'a> {
    pub file: FileId,
    /// The type that it is in, whose static members it sees.
    pub owner: Option<Definition>,
    pub ty: Option<&'a ast::Type<'a>>,
    pub value: Option<&'a ast::Expr<'a>>,
}

/// What has been worked out so far.
pub(crate) struct Demands<'a> {
    /// By id.
    pub variables: Vec<ResolvedVariable<'a>>,
    pub shapes: HashMap<Definition, ResolvedShape>,
    /// Each struct after those that it holds inline.
    pub struct_order: Vec<StructId>,
    /// For each global whose initializer is not constant, a body that returns its value. For a property, one that stores it.
    pub initializers: Vec<(VariableId, Body<'a>)>,
    pub makers: Vec<ConstantMaker<'a>>,
    /// Those that are yet to be applied.
    pub extensions: Extensions<'a>,
    progress: HashMap<Demand, Progress>,
    stack: Vec<Demand>,
}

pub(crate) struct ResolvedVariable<'a> {
    pub ty: Ty,
    pub value: Option<Constant>,
    /// There is none for a variable that came complete.
    written: Option<Written<'a>>,
    /// Its initializer, if that was checked for the sake of its type.
    inferred: Option<Initializer<'a>>,
}

#[derive(Default)]
pub(crate) struct ResolvedShape {
    pub layout: Option<InlineFacts>,
    pub start: Option<Constant>,
}

#[derive(Clone, Copy)]
enum Progress {
    /// At this position in the stack.
    Running(usize),
    /// Finished, or found to be in a cycle.
    Settled,
}

impl<'a> Demands<'a> {
    pub fn new(model: &Model, written: Vec<Option<Written<'a>>>) -> Self {
        let variable = |(it, written): (&Variable, _)| ResolvedVariable {
            ty: it.ty,
            value: it.value.clone(),
            written,
            inferred: None,
        };
        Self {
            variables: model.variables.iter().zip(written).map(variable).collect(),
            shapes: HashMap::new(),
            struct_order: Vec::new(),
            initializers: Vec::new(),
            makers: Vec::new(),
            extensions: Extensions::new(),
            progress: HashMap::new(),
            stack: Vec::new(),
        }
    }
}

/// Gives a variable its value, which for a constant also decides whether it is shared.
pub(crate) fn set_value(variable: &mut Variable, value: Option<Constant>, meter: &mut Meter) {
    if let (Some(value), VariableKind::Const { shared }) = (&value, &mut variable.kind) {
        *shared = meter.measure(value).has_containers;
    }
    variable.value = value;
}

impl<'a, 'm> BodyChecker<'a, 'm> {
    /// Demands everything.
    pub(crate) fn resolve_all(mut self, demands: &'m mut Demands<'a>) {
        self.demands = Some(demands);
        let model = self.model;
        let enums = model.enum_ids().filter(|&id| model[id].has_data).map(Definition::Enum);
        for definition in model.struct_ids().map(Definition::Struct).chain(enums) {
            (&mut self).declared_facts(definition);
            (&mut self).declared_start(definition);
        }
        for id in self.model.variable_ids() {
            self.variable_value(id);
        }
    }

    pub(super) fn variable_type(&mut self, id: VariableId) -> Ty {
        if self.demands.is_none() {
            return self.model[id].ty;
        }
        if let ResolvedVariable { ty: Ty::ERROR, written: Some(written), .. } = *self.resolved(id)
            && self.model[id].kind != VariableKind::ParameterDefault
        {
            self.demand_of(Demand::Type(id), id, written, |checker| {
                checker.resolved(id).ty = match (written.ty, written.value) {
                    (Some(ty), _) => checker.written_type(ty),
                    (None, Some(value)) => {
                        let initializer = checker.initializer(id, value, None);
                        checker.resolved(id).inferred = Some(initializer);
                        initializer.value.ty
                    }
                    (None, None) => Ty::ERROR,
                };
            });
        }
        self.resolved(id).ty
    }

    /// Its constant value or default, unless a mistake has been reported.
    pub(super) fn variable_value(&mut self, id: VariableId) -> Option<Constant> {
        if self.demands.is_none() {
            return self.model[id].value.clone();
        }
        if let ResolvedVariable { value: None, written: Some(written), .. } = *self.resolved(id) {
            let ty = self.variable_type(id);
            // Without a type it may be in a cycle that is still running, and has nothing more to check.
            if ty == Ty::ERROR && written.ty.is_none() {
                return None;
            }
            if self.evaluation.is_optional
                && !matches!(self.demands().progress.get(&Demand::Value(id)), Some(Progress::Settled))
            {
                return None;
            }
            self.demand_of(Demand::Value(id), id, written, |checker| {
                checker.resolved(id).value = match written.value {
                    None => checker.start_value(ty),
                    Some(value) => {
                        let inferred = checker.resolved(id).inferred.take();
                        let initializer = inferred.unwrap_or_else(|| checker.initializer(id, value, Some(ty)));
                        checker.whole_value(id, ty, initializer)
                    }
                };
            });
        }
        self.resolved(id).value.clone()
    }

    /// The value that an initializer gives, with any extensions.
    fn whole_value(&mut self, id: VariableId, ty: Ty, initializer: Initializer<'a>) -> Option<Constant> {
        // The program forgets the initializer of a global that is typed at the REPL, so its closures are made by the input.
        let versions = self.model.input.versions.get(&self.model[id].head.name);
        if versions.is_some_and(|versions| versions.iter().any(|&(_, version)| version == id)) {
            return self.initial_value(id, initializer);
        }
        let (value, maker) = self.at_site(Site::Variable(id), |checker| {
            let base = checker.initial_value(id, initializer);
            checker.extended(id, ty, base)
        });
        self.demands().makers.extend(maker);
        value
    }

    /// Refuses a declaration that has too little to give it a type and a value.
    pub(crate) fn require_value(&mut self, variable: &ast::Variable<'a>) {
        let (name, span) = (variable.name.text, self.span(variable.name.span));
        if variable.value.is_some() {
            return;
        }
        if variable.binding != Binding::Var {
            let missing = error(Code::BadDeclaration, span, format!("`{name}` needs a value"));
            self.report.add(missing.help("only a `var` can begin with its type's start value"));
        } else if variable.ty.is_none() {
            self.report.add(error(Code::CannotInfer, span, format!("`{name}` needs a type or a value")));
        }
    }

    /// Runs `work`, unless it has run or is running.
    pub(super) fn demand(&mut self, demand: Demand, work: impl FnOnce(&mut Self)) {
        let demands = self.demands();
        match demands.progress.get(&demand) {
            Some(Progress::Settled) => return,
            Some(&Progress::Running(position)) => self.refuse_cycle(position),
            None => {
                demands.progress.insert(demand, Progress::Running(demands.stack.len()));
                demands.stack.push(demand);
                with_stack(|| work(self));
                self.demands().stack.pop();
            }
        }
        self.demands().progress.insert(demand, Progress::Settled);
    }

    pub(super) fn demands(&mut self) -> &mut Demands<'a> {
        self.demands.as_mut().expect("nothing is worked out once the model is complete")
    }

    fn resolved(&mut self, id: VariableId) -> &mut ResolvedVariable<'a> {
        &mut self.demands().variables[id.0 as usize]
    }

    /// Makes a demand whose work runs in the scope of a variable's declaration.
    fn demand_of(&mut self, demand: Demand, id: VariableId, written: Written<'a>, work: impl FnOnce(&mut Self)) {
        self.demand(demand, |checker| {
            let mut scope = Scope::new(written.file, written.owner);
            scope.variable = Some(id);
            let outer = (replace(&mut checker.scope, scope), take(&mut checker.evaluation));
            work(checker);
            (checker.scope, checker.evaluation) = outer;
        });
    }

    fn refuse_cycle(&mut self, position: usize) {
        let model = self.model;
        let subject = |demand: &Demand| match *demand {
            Demand::Type(id) | Demand::Value(id) => &model[id].head,
            Demand::Layout(definition) | Demand::Start(definition) => model.head(definition),
        };
        // A closure may use the constant that it is in, and needs only the type of that.
        let is_in_closure = self.scope.outer.is_some();
        let first = self.demands().stack[position];
        let (name, span) = (&subject(&first).name, subject(&first).span().unwrap_or_default());
        if self.report.ignores(span) {
            return;
        }
        let names: Vec<&str> = self.demands().stack[position..].iter().map(|demand| &*subject(demand).name).collect();
        let path = spell_cycle(&names);
        let refuse = |problem| error(Code::Cycle, span, format!("`{name}` {problem}, in the cycle {path}"));
        self.report.add(match first {
            Demand::Layout(Definition::Enum(_)) => refuse("contains itself")
                .help("a variant's fields are stored inline: hold the inner one in an array, or in an object"),
            Demand::Layout(_) => refuse("contains itself")
                .help("a struct is stored inline: hold the inner one in an array, or use a class"),
            Demand::Type(id)
                if is_in_closure
                    || matches!(model[id].kind, VariableKind::Global { .. } | VariableKind::Property(_)) =>
            {
                refuse("takes its type from itself").help("write its type")
            }
            _ => refuse("depends on itself"),
        });
    }
}
