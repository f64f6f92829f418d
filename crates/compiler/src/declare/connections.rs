//! Compiles `connect` lines into an override of `update_pins`, so that they run, link and inline like any method.
//!
//! A class that changes its connections gets a whole new body, made of the typed statements of the inherited ones and
//! its own. A line that connects a pin again takes the place of the earlier one.

use bpvm_bytecode::{Span, hooks};
use bpvm_grammar::ast;
use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexMap;

use super::Declarer;
use super::placements::Applied;
use super::settings::LineKind;
use crate::model::{ClassId, Definition, Function, FunctionId, Head, Holder, VariableId};
use crate::tree::{Body, Branch, Callee, ExprKind, Local, LocalId, LocalKind, Stmt, StmtKind, Typed};
use crate::types::{Ty, TyKind};

#[derive(Default)]
pub(super) struct Connections<'a> {
    /// By the position of the line.
    statements: HashMap<usize, Stmt<'a>>,
    /// Only for holders that have something to update.
    updates: HashMap<Holder, Updates<'a>>,
    functions: HashMap<Holder, FunctionId>,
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
        pin: Option<VariableId>,
        value: &'a ast::Expr<'a>,
    ) {
        let line = self.composer.lines[position];
        let (function, span) = (self.update_pins_of(connections, Holder::Class(line.class)), line.span());
        let (local, mut object) = self.receiver(line.class, span);
        let ty = pin.map_or(Ty::ERROR, |pin| self.model[pin].ty);
        let mut checker = self.checker_in(Some(Definition::Class(line.class)));
        (checker.scope.function, checker.scope.receiver) = (Some(function), Some(local.ty));
        checker.scope.locals.push(local);
        let value = checker.check(value, ty);
        let Some(pin) = pin else { return };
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
            self.generated.push((Definition::Function(function), body));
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
                let call = self.arena.node(ExprKind::Call(Callee::Method(component, method), &[]), Ty::VOID, span);
                block.push(self.unless_destroyed(component, Stmt { kind: StmtKind::Expr(call), span }));
            }
        }
        Body { locals: self.arena.alloc_slice_copy(&[local]), block: self.arena.alloc_slice_copy(&block), end }
    }

    /// The generated method, which has no name in the source and so no span.
    fn update_pins_of(&mut self, connections: &mut Connections<'a>, holder: Holder) -> FunctionId {
        *connections.functions.entry(holder).or_insert_with(|| {
            let class = self.model.class_of(holder);
            let head = Head::unwritten(hooks::UPDATE_PINS.into());
            let (owner, receiver) = (Some(Definition::Class(class)), Some(self.model.intern(TyKind::Object(class))));
            self.add_function(Function { owner, receiver, ..Function::new(head, Vec::new(), Ty::VOID) })
        })
    }

    fn receiver(&mut self, class: ClassId, span: Span) -> (Local<'a>, Typed<'a>) {
        let (ty, kind) = (self.model.intern(TyKind::Object(class)), LocalKind::Receiver { mutable: false });
        let local = Local { name: "self", span, ty, kind, is_used: true, has_mut_calls: false };
        (local, self.arena.node(ExprKind::Local(LocalId::SELF), ty, span))
    }

    fn unless_destroyed(&self, component: Typed<'a>, statement: Stmt<'a>) -> Stmt<'a> {
        let condition = self.arena.node(ExprKind::IsNone(component), Ty::BOOL, statement.span);
        let branches = self.arena.alloc_slice_copy(&[Branch { binding: None, condition, body: &[] }]);
        Stmt {
            kind: StmtKind::If { branches, otherwise: Some(self.arena.alloc_slice_copy(&[statement])) },
            ..statement
        }
    }
}
