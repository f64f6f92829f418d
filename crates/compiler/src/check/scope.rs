//! Where a piece of code stands: its file, class and function, the locals in sight and the loops around it.

use std::cell::Cell;

use bpvm_bytecode::limits::LOCALS;
use bpvm_bytecode::{ClosureRole, FileId, Span, Symbol};
use hashbrown::HashMap;

use super::defers::DeferCount;
use super::tasks::Waiting;
use super::{BodyChecker, error};
use crate::Code;
use crate::model::{Definition, FunctionId, Model, ParameterId, PlacementId, Variable, VariableId};
use crate::tree::{Capture, ConstantMaker, Local, LocalId, LocalKind, Typed};
use crate::types::Ty;

#[derive(Default)]
pub(crate) struct Scope<'a> {
    pub file: FileId,
    /// For code that is no part of a script's text, the place in one whose module it is in.
    pub stands_at: Option<Span>,
    /// It is that of a table's cell, where a variant needs no name of its enum.
    pub(super) is_cell: bool,
    /// The type whose private members are visible.
    pub owner: Option<Definition>,
    /// There is none for a default or a global's initializer.
    pub function: Option<FunctionId>,
    /// The variable whose initializer or default this is.
    pub variable: Option<VariableId>,
    /// What `return` takes. It is [`Ty::UNKNOWN`] in a closure until its first `return`, unless something else says.
    pub(super) result: Option<Ty>,
    /// In a closure whose `return` is to decide that, what its context expects of it.
    pub(super) result_hint: Option<Ty>,
    pub(super) is_async: bool,
    /// In a closure, the scope of the code round it.
    pub(super) outer: Option<Box<Scope<'a>>>,
    /// What the closure is for, if this is the scope of one.
    pub(super) role: Option<ClosureRole>,
    /// The locals of that code which the closure uses.
    pub(super) captures: Vec<Capture>,
    captured: HashMap<&'a str, LocalId>,
    pub makes_closures: bool,
    /// Whether a type parameter has come up so far, in a name or in the type of a node.
    pub(super) is_generic: Cell<bool>,
    pub(super) constant_makers: Vec<ConstantMaker<'a>>,
    /// The initializer of each local that has one.
    pub(super) initializers: Vec<(LocalId, Typed<'a>)>,
    /// How many `match` expressions this point is in.
    pub(super) match_expressions: usize,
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
    pub(super) defers: DeferCount,
    /// The function, if it is made from an input of the REPL and so is no part of the model.
    pub input: Option<Symbol>,
    /// The local whose initializer is being checked.
    pub(super) declaring: Option<&'a str>,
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

/// What a body has declared by the time that it gets to a place.
#[derive(Default)]
pub(crate) struct InSight {
    offset: u32,
    pub locals: Vec<String>,
    pub constants: Vec<Variable>,
}

impl InSight {
    pub fn at(place: Span) -> Self {
        Self { offset: place.start, ..Self::default() }
    }

    /// For each statement, before it is checked. The innermost one round the place comes last.
    pub(super) fn note(&mut self, scope: &Scope<'_>, statement: Span) {
        if !statement.range().contains(&(self.offset as usize)) {
            return;
        }
        (self.locals, self.constants) = Default::default();
        for name in scope.names() {
            match scope.find(name) {
                Some((Binding::Const(constant), _)) => self.constants.push(constant.clone()),
                _ => self.locals.push(name.into()),
            }
        }
    }
}

impl<'a> Scope<'a> {
    pub fn new(file: FileId, owner: Option<Definition>) -> Self {
        Self { file, owner, ..Self::default() }
    }

    /// That of a function's body.
    pub fn of_function(file: FileId, model: &Model, function: FunctionId) -> Self {
        let declared = &model[function];
        Self {
            function: Some(function),
            receiver: declared.receiver,
            result: Some(declared.result),
            is_async: declared.is_async,
            ..Self::new(file, declared.owner)
        }
    }

    /// That of a closure which stands here. It has no way back to this one yet.
    pub(super) fn of_closure(&self, role: ClosureRole, result: Ty, is_async: bool) -> Self {
        Self {
            function: self.function,
            variable: self.variable,
            receiver: self.receiver,
            input: self.input.clone(),
            stands_at: self.stands_at,
            role: Some(role),
            result: Some(result),
            is_async,
            ..Self::new(self.file, self.owner)
        }
    }

    /// The type parameters that are in sight.
    pub(super) fn generics<'m>(&self, model: &'m Model) -> &'m [ParameterId] {
        self.function.map(Definition::Function).or(self.owner).map_or(&[], |declaration| model.generics(declaration))
    }

    /// That of a function which is made from an input of the REPL.
    pub fn of_input(file: FileId, function: Symbol) -> Self {
        Self { input: Some(function), ..Self::new(file, None) }
    }

    pub fn local(&mut self, id: LocalId) -> &mut Local<'a> {
        &mut self.locals[id.0 as usize]
    }

    /// What a name means, and the scope that declares it. This captures nothing.
    pub(super) fn find(&self, name: &str) -> Option<(Binding<'a>, &Self)> {
        self.chain().find_map(|scope| Some((*scope.visible.get(name)?, scope)))
    }

    /// What a name means here. If that is a local of the code round a closure, each closure on the way captures it.
    pub(super) fn resolve(&mut self, name: &'a str) -> Option<Binding<'a>> {
        if let Some(&binding) = self.visible.get(name) {
            return Some(binding);
        }
        let outer = self.outer.as_mut()?;
        if let Some(&id) = self.captured.get(name) {
            return Some(Binding::Local(id));
        }
        let found = crate::with_stack(|| outer.resolve(name))?;
        let Binding::Local(id) = found else { return Some(found) };
        let local = outer.local(id);
        local.is_used = true;
        local.is_shared = local.kind == LocalKind::Var;
        let inner = LocalId(self.locals.len() as u32);
        self.locals.push(*local);
        self.placements.extend(outer.placements.get(&id).map(|&placement| (inner, placement)));
        self.captures.push(Capture { outer: id, inner });
        self.captured.insert(name, inner);
        Some(Binding::Local(inner))
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.chain().flat_map(|scope| scope.visible.keys().copied())
    }

    /// This scope, then those round it.
    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.outer.as_deref())
    }

    /// How many names the open blocks have declared.
    pub fn names_bound(&self) -> usize {
        self.shadowed.len() + self.captures.len() + self.defers.pending
    }

    pub(super) fn bind(&mut self, name: &'a str, binding: Binding<'a>) {
        if name != "_" {
            self.shadowed.push((name, self.visible.insert(name, binding)));
        }
    }
}

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn declare_local(&mut self, name: &'a str, span: Span, ty: Ty, kind: LocalKind) -> LocalId {
        let id = self.add_local(name, span, ty, kind);
        self.scope.bind(name, Binding::Local(id));
        self.index_name(name, span);
        id
    }

    /// Adds a local, without bringing its name into sight.
    pub(super) fn add_local(&mut self, name: &'a str, span: Span, ty: Ty, kind: LocalKind) -> LocalId {
        let id = LocalId(self.scope.locals.len() as u32);
        if self.scope.locals.len() == LOCALS + usize::from(self.scope.receiver.is_some()) {
            self.report.add(error(Code::Limit, span, format!("this function is past the limit of {LOCALS} locals")));
        }
        self.scope.locals.push(Local::new(name, span, ty, kind));
        id
    }

    pub(super) fn bind(&mut self, name: bpvm_grammar::ast::Name<'a>, ty: Ty, kind: LocalKind) -> LocalId {
        self.declare_local(name.text, self.span(name.span), ty, kind)
    }

    /// Runs `work`, then puts the names that it declared out of sight.
    pub(super) fn in_block<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, defers) = (self.scope.shadowed.len(), self.scope.defers.pending);
        let result = crate::with_stack(|| work(self));
        self.scope.defers.pending = defers;
        for (name, meaning) in self.scope.shadowed.drain(outer..).rev() {
            match meaning {
                Some(binding) => self.scope.visible.insert(name, binding),
                None => self.scope.visible.remove(name),
            };
        }
        result
    }
}
