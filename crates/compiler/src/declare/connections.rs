//! Compiles `connect` lines into an override of `update_pins`, so that they run, link and inline like any method.
//!
//! A class that changes its connections gets a whole new body, made of the typed statements of the inherited ones and
//! its own. A line that connects a pin again takes the place of the earlier one.

use bpvm_bytecode::{Span, hooks};
use bpvm_grammar::ast;
use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexMap;

use super::placements::Applied;
use super::settings::LineKind;
use super::{Declarer, Generated};
use crate::model::{ClassId, Definition, FunctionId, Head, Holder, VariableId};
use crate::tree::{Body, Branch, Callee, ExprKind, Local, LocalId, LocalKind, Stmt, StmtKind, Typed};
use crate::types::{Ty, TyList};

#[derive(Default)]
pub(super) struct Connections<'a> {
    /// By the position of the line.
    statements: HashMap<usize, Stmt<'a>>,
    /// Only for holders that have something to update.
    updates: HashMap<Holder, Updates<'a>>,
    functions: HashMap<Holder, FunctionId>,
    /// A `self`, then the locals that the patterns of all lines declare.
    longest_locals: &'a [Local<'a>],
    /// Which of those a line declares, by its position. A line that declares none is here only if it makes a closure.
    own_locals: HashMap<usize, std::ops::Range<usize>>,
}

/// What a holder's `update_pins` does.
#[derive(Clone, Default)]
struct Updates<'a> {
    /// The position of the line that sets each pin, by the pin's path.
    lines: IndexMap<Vec<&'a str>, usize, DefaultHashBuilder>,
    /// The components that have something to update themselves.
    components: Vec<VariableId>,
}

impl<'a> Declarer<'a, '_> {
    /// Checks a line's expression as part of a method of its class. There is no pin if the path was refused.
    pub(super) fn check_connection(
        &mut self,
        connections: &mut Connections<'a>,
        position: usize,
        pin: Option<(VariableId, Ty)>,
        value: &'a ast::Expr<'a>,
    ) {
        let line = self.composer.lines[position];
        let (function, span) = (self.update_pins_of(connections, Holder::Class(line.class)), line.span());
        let (local, mut object) = self.receiver(line.class, span);
        let ty = pin.map_or(Ty::ERROR, |(_, ty)| ty);
        let mut checker = self.checker_in(Some(Definition::Class(line.class)));
        (checker.scope.function, checker.scope.receiver) = (Some(function), Some(local.ty));
        // A body may have any of the lines of its chain, so each line's locals come after those of all the lines before.
        checker.scope.locals.push(local);
        checker.scope.locals.extend(connections.longest_locals.iter().skip(1));
        let earlier = checker.scope.locals.len();
        let value = checker.check(value, ty);
        if checker.scope.locals.len() > earlier || checker.scope.makes_closures {
            let locals = std::mem::take(&mut checker.scope.locals);
            connections.longest_locals = self.arena.alloc_slice_copy(&locals);
            connections.own_locals.insert(position, earlier..locals.len());
        }
        let Some((pin, _)) = pin else { return };
        let mut passed = Vec::new();
        for name in &line.path[..line.path.len() - 1] {
            let holder = self.checker().holder_of(object);
            let Some(property) = self.property_named(holder, name.text) else { return };
            object = self.checker().component(object, property, span);
            passed.push(object);
        }
        let stored = self.model[pin].setter.is_none();
        let target = self.arena.node(ExprKind::Property { object, property: pin, stored }, ty, span);
        let store = Stmt { kind: StmtKind::Assign { target, operation: None, value }, span };
        let guarded = passed.into_iter().rev().fold(store, |inner, component| self.unless_destroyed(component, inner));
        connections.statements.insert(position, guarded);
    }

    /// Gives a holder its own `update_pins`, if its lines or its components make the inherited one wrong.
    pub(super) fn generate_update_pins(
        &mut self,
        connections: &mut Connections<'a>,
        holder: Holder,
        lines: &[Applied],
    ) {
        let inherited = self.model.parent_of(holder).and_then(|parent| connections.updates.get(&parent));
        let mut updates = inherited.cloned().unwrap_or_default();
        let mut is_changed = false;
        for &applied in lines.iter().filter(|it| matches!(self.composer.lines[it.line].kind, LineKind::Connect(_))) {
            let path: Vec<_> = self.path_of(applied).iter().map(|name| name.text).collect();
            if matches!(holder, Holder::Class(_)) {
                updates.lines.insert(path, applied.line);
                is_changed = true;
            } else {
                // The owner has taken this pin over.
                is_changed |= updates.lines.shift_remove(&path).is_some();
            }
        }
        let active = self
            .model
            .placements_in(holder)
            .filter(|&(_, id)| connections.updates.contains_key(&Holder::Placement(id)));
        let components: Vec<_> = active.map(|(property, _)| property).collect();
        is_changed |= components != updates.components;
        updates.components = components;
        if is_changed {
            let function = self.update_pins_of(connections, holder);
            let body = self.update_pins_body(connections, holder, &updates);
            self.generated.push(Generated { of: Definition::Function(function), holder: Some(holder), body });
            self.model.settings_mut(holder).update_pins = Some(function);
        }
        if !(updates.lines.is_empty() && updates.components.is_empty()) {
            connections.updates.insert(holder, updates);
        }
    }

    fn update_pins_body(&mut self, connections: &Connections<'a>, holder: Holder, updates: &Updates<'a>) -> Body<'a> {
        let end = self.model.holder_head(holder).span().unwrap_or_default();
        let (local, receiver) = self.receiver(self.model.class_of(holder), end);
        let mut block: Vec<_> =
            updates.lines.values().filter_map(|line| connections.statements.get(line)).copied().collect();
        if let Some(Definition::Function(method)) =
            self.model.member(Definition::Class(ClassId::OBJECT), hooks::UPDATE_PINS)
        {
            for &property in &updates.components {
                let span = self.model[property].head.span().unwrap_or(end);
                let component = self.checker().component(receiver, property, span);
                let call = self.arena.node(
                    ExprKind::Call(Callee::Method(component, method, TyList::EMPTY), &[]),
                    Ty::VOID,
                    span,
                );
                block.push(self.unless_destroyed(component, Stmt { kind: StmtKind::Expr(call), span }));
            }
        }
        let (mut locals, mut makes_closures) = (vec![local], false);
        for own in updates.lines.values().filter_map(|line| connections.own_locals.get(line)) {
            // The places of other lines' locals are filled with one that is never used.
            locals.resize(locals.len().max(own.end), Local::new("_", end, Ty::BOOL, LocalKind::Bound));
            locals[own.clone()].copy_from_slice(&connections.longest_locals[own.clone()]);
            makes_closures = true;
        }
        Body {
            constant_makers: &[],
            locals: self.arena.alloc_slice_copy(&locals),
            block: self.arena.alloc_slice_copy(&block),
            end,
            makes_closures,
        }
    }

    /// The generated method, which has no name in the source and so no span.
    fn update_pins_of(&mut self, connections: &mut Connections<'a>, holder: Holder) -> FunctionId {
        *connections.functions.entry(holder).or_insert_with(|| {
            let class = self.model.class_of(holder);
            let head = Head::unwritten(hooks::UPDATE_PINS.into());
            self.add_generated_method(class, head)
        })
    }

    fn receiver(&mut self, class: ClassId, span: Span) -> (Local<'a>, Typed<'a>) {
        let (ty, kind) = (
            self.model.own_type(Definition::Class(class)).unwrap_or(Ty::ERROR),
            LocalKind::Receiver { mutable: false },
        );
        let local = Local::new("self", span, ty, kind);
        (local, self.arena.node(ExprKind::Local(LocalId::SELF), ty, span))
    }

    fn unless_destroyed(&self, component: Typed<'a>, statement: Stmt<'a>) -> Stmt<'a> {
        let condition = self.arena.node(ExprKind::IsNone(component), Ty::BOOL, statement.span);
        let branches = self.arena.alloc_slice_copy(&[Branch::plain(condition, &[])]);
        Stmt {
            kind: StmtKind::If { branches, otherwise: Some(self.arena.alloc_slice_copy(&[statement])) },
            ..statement
        }
    }
}
