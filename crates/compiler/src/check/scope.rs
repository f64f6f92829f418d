//! Where a piece of code stands: its file, class and function, the locals in sight and the loops around it.

use bpvm_bytecode::limits::LOCALS;
use bpvm_bytecode::{FileId, Span, Symbol};
use hashbrown::HashMap;

use super::tasks::Waiting;
use super::{BodyChecker, error};
use crate::Code;
use crate::model::{Definition, FunctionId, Model, PlacementId, Variable};
use crate::tree::{Local, LocalId, LocalKind};
use crate::types::Ty;

#[derive(Default)]
pub(crate) struct Scope<'a> {
    pub file: FileId,
    /// The class or struct whose private members are visible.
    pub owner: Option<Definition>,
    /// There is none for a default or a global's initializer.
    pub function: Option<FunctionId>,
    /// The type of `self`, where there is one.
    pub receiver: Option<Ty>,
    pub locals: Vec<Local<'a>>,
    /// For each loop around this point, whether a `break` leaves it.
    pub loops: Vec<bool>,
    /// No path leads to this point.
    pub is_unreachable: bool,
    /// The locals that took their type from a component, and so know what its placement makes `dynamic`.
    pub placements: HashMap<LocalId, PlacementId>,
    pub(super) waiting: Waiting,
    /// The function, if it is made from an input of the REPL and so is no part of the model.
    pub input: Option<Symbol>,
    /// How many constants of each name the body has declared.
    pub(super) constants: HashMap<&'a str, u32>,
    /// The bare name on the left of the `=` that is being checked.
    pub assigned: Option<&'a str>,
    visible: HashMap<&'a str, Binding<'a>>,
    /// Each name bound in an open block, with what it meant before.
    shadowed: Vec<(&'a str, Option<Binding<'a>>)>,
}

/// What a name declared in a body means.
#[derive(Clone, Copy)]
pub(super) enum Binding<'a> {
    Local(LocalId),
    Const(&'a Variable),
}

impl<'a> Scope<'a> {
    pub fn new(file: FileId, owner: Option<Definition>) -> Self {
        Self { file, owner, ..Self::default() }
    }

    /// That of a function's body.
    pub fn of_function(file: FileId, model: &Model, function: FunctionId) -> Self {
        Self { function: Some(function), receiver: model[function].receiver, ..Self::new(file, model[function].owner) }
    }

    /// That of a function which is made from an input of the REPL.
    pub fn of_input(file: FileId, function: Symbol) -> Self {
        Self { input: Some(function), ..Self::new(file, None) }
    }

    pub fn local(&mut self, id: LocalId) -> &mut Local<'a> {
        &mut self.locals[id.0 as usize]
    }

    pub(super) fn find(&self, name: &str) -> Option<Binding<'a>> {
        self.visible.get(name).copied()
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.visible.keys().copied()
    }

    /// How many names the open blocks have declared.
    pub fn names_bound(&self) -> usize {
        self.shadowed.len()
    }

    pub(super) fn bind(&mut self, name: &'a str, binding: Binding<'a>) {
        if name != "_" {
            self.shadowed.push((name, self.visible.insert(name, binding)));
        }
    }
}

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn declare_local(&mut self, name: &'a str, span: Span, ty: Ty, kind: LocalKind) -> LocalId {
        let id = LocalId(self.scope.locals.len() as u32);
        if self.scope.locals.len() == LOCALS + usize::from(self.scope.receiver.is_some()) {
            self.report.add(error(Code::Limit, span, format!("this function is past the limit of {LOCALS} locals")));
        }
        self.scope.locals.push(Local { name, span, ty, kind, is_used: false, has_mut_calls: false });
        self.scope.bind(name, Binding::Local(id));
        self.index_name(name, span);
        id
    }

    /// Runs `work`, then puts the names that it declared out of sight.
    pub(super) fn in_block<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.shadowed.len();
        let result = crate::with_stack(|| work(self));
        for (name, meaning) in self.scope.shadowed.drain(outer..).rev() {
            match meaning {
                Some(binding) => self.scope.visible.insert(name, binding),
                None => self.scope.visible.remove(name),
            };
        }
        result
    }
}
