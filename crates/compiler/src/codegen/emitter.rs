//! One function's registers, labels and instructions. Instructions that no path reaches are dropped as they come, so
//! the rest of code generation need not care what follows a `return`.

use std::ops::Range;
use std::sync::Arc;

use bpvm_bytecode::{Bytecode, Capture, Constant, Instr, Label, PlaceBase, Reg, Register, Span, Symbol, Type};

use super::defers::PendingDefer;
use super::waiting::Declaration;
use super::{Need, Unit, checked};
use crate::model::{Definition, Function, FunctionId, Model, Variable};
use crate::tree::{Body, Expr, ExprKind, Local, LocalId, LocalKind};
use crate::types::{Ty, TyList};

/// Most functions have fewer instructions, so their vectors never have to grow.
const USUAL_LENGTH: usize = 64;

pub(super) struct Emitter<'m, 'a> {
    pub unit: &'m Unit<'m>,
    pub model: &'m Model,
    pub symbol: Symbol,
    pub locals: &'a [Local<'a>],
    /// The register of each local.
    registers: Vec<Reg>,
    /// What a closure that captures a local needs to know of it. It is empty if the body makes none.
    pub declarations: Vec<Declaration>,
    /// What each `??` or `?.` that is under way has found, the innermost last.
    pub subjects: Vec<Reg>,
    /// The fields and parameters that the present expression stands under, if the body makes closures.
    pub keys: Vec<String>,
    /// The same for the [rows](bpvm_bytecode::ClosureSite::row) that it is in.
    pub rows: Vec<String>,
    pub loops: Vec<Loop>,
    /// The index of each loop over an array that the present statement is in, outermost first.
    pub array_loops: Vec<Reg>,
    /// The `defer`s above the present statement in the open blocks, in order.
    pub defers: Vec<PendingDefer>,
    /// Whether register 0 is the `self` of a `mut fn`, and the body works on a copy in a cell which `defer`s share.
    shares_self: bool,
    pub is_reachable: bool,
    result: Ty,
    /// What the spans in the code are relative to.
    pub origin: Span,
    pub code: Bytecode,
    pub is_async: bool,
    pub makes_closures: bool,
    /// How many expressions the present statement is inside. Only at 0 is no temporary in use between statements.
    pub open_expressions: usize,
    /// The position of the present statement among those that are recorded.
    pub statement: Option<u32>,
    /// The source of the present statement.
    pub at: Span,
    /// Whether the body is statements that were typed at the REPL.
    pub is_typed_in: bool,
    /// The last of the kept locals that are in scope.
    pub scope: Option<u32>,
    /// The positions in the debug info of the locals that are in scope.
    pub shown_locals: Vec<usize>,
    /// How many statements the next one is inside.
    pub depth: usize,
    /// Until the body is finished, a [`Label`] is a position here.
    labels: Vec<Target>,
}

/// Where an instruction comes from: a [`bpvm_bytecode::Site`], before it is made relative.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub span: Span,
    pub subject: Span,
}

/// Where `continue` and `break` go.
#[derive(Clone, Copy)]
pub(super) struct Loop {
    pub next: Label,
    pub exit: Label,
    /// How many `defer`s are pending outside it.
    pub defers: usize,
}

#[derive(Clone, Copy, Default)]
struct Target {
    position: u32,
    is_used: bool,
}

impl<'m, 'a> Emitter<'m, 'a> {
    /// A closure has `captures`, each with the local that stands for it. That of an arm `gives` some locals at its end.
    pub fn compile(
        unit: &'m Unit<'m>,
        symbol: Symbol,
        function: &Function,
        body: Body<'a>,
        captures: &[(LocalId, &Capture)],
        gives: Option<&[LocalId]>,
    ) -> Arc<Bytecode> {
        let code = Bytecode {
            registers: Vec::with_capacity(body.locals.len() + USUAL_LENGTH),
            instrs: Vec::with_capacity(USUAL_LENGTH),
            sites: Vec::with_capacity(USUAL_LENGTH),
            ..Bytecode::default()
        };
        let mut emitter = Self {
            unit,
            model: unit.model,
            // An input has no name in the source, and so no span. A closure in it has one.
            is_typed_in: symbol.is_repl_item() && function.head.span().is_none(),
            symbol,
            locals: body.locals,
            registers: Vec::new(),
            declarations: vec![Declaration::default(); if body.makes_closures { body.locals.len() } else { 0 }],
            subjects: Vec::new(),
            keys: Vec::new(),
            rows: Vec::new(),
            loops: Vec::new(),
            array_loops: Vec::new(),
            defers: Vec::new(),
            shares_self: function.receiver.is_some() && body.locals[0].is_shared,
            is_reachable: true,
            result: function.result,
            origin: unit.origin,
            is_async: function.is_async,
            makes_closures: body.makes_closures,
            open_expressions: 0,
            statement: None,
            at: body.end,
            scope: None,
            shown_locals: Vec::new(),
            depth: 0,
            code,
            labels: Vec::new(),
        };
        body.constant_makers.iter().for_each(|maker| unit.add_maker(maker));
        emitter.add_local_registers(emitter.passed_locals(function), captures);
        emitter.keep_parameters(function, captures);
        let arguments = emitter.passed_locals(function).map(|position| LocalId(position as u32));
        for id in arguments.chain(captures.iter().map(|&(id, _)| id)) {
            emitter.show_local(id);
        }
        emitter.block(body.block, |emitter| {
            if let Some(locals) = gives {
                let values = locals.iter().map(|&local| emitter.register(local)).collect();
                emitter.emit(Instr::Give { values }, body.end);
            }
            if emitter.is_async {
                emitter.note_boundary(body.end);
            }
        });
        emitter.end_path(body.end);
        emitter.hide_locals(0);
        let Self { mut code, labels, .. } = emitter;
        for label in code.instrs.iter_mut().flat_map(Instr::targets_mut) {
            label.0 = labels[label.0 as usize].position;
        }
        code.closures.sort_by_key(|site| site.span.at(unit.origin));
        code.registers.shrink_to_fit();
        code.instrs.shrink_to_fit();
        code.sites.shrink_to_fit();
        Arc::new(code)
    }

    /// The positions of the locals that are passed in. A closure in a constant expression may have been checked with a `self`,
    /// which it does not use and is not given.
    pub fn passed_locals(&self, function: &Function) -> Range<usize> {
        let has_self = self.locals.first().is_some_and(|local| matches!(local.kind, LocalKind::Receiver { .. }));
        usize::from(has_self && function.receiver.is_none())..usize::from(has_self) + function.parameters.len()
    }

    /// The arguments take the first registers, then a closure's captures, then the other locals.
    fn add_local_registers(&mut self, arguments: Range<usize>, captures: &[(LocalId, &Capture)]) {
        const UNPLACED: Reg = Reg(u32::MAX);
        self.registers = vec![UNPLACED; self.locals.len()];
        let captured = captures.iter().map(|(id, _)| id.0 as usize);
        for position in arguments.clone().chain(captured).chain(arguments.end..self.locals.len()) {
            if self.registers[position] == UNPLACED {
                let local = &self.locals[position];
                let ty = if local.is_shared { Type::array(self.lower(local.ty)) } else { self.lower(local.ty) };
                self.registers[position] = Reg(self.code.registers.len() as u32);
                self.code.registers.push(Register { ty, name: Some(local.name.into()) });
            }
        }
        if self.shares_self {
            let (cell, ty) = (Reg(self.code.registers.len() as u32), self.lower(self.locals[0].ty));
            let shared = std::mem::replace(&mut self.code.registers[0].ty, ty);
            self.code.registers.push(Register { ty: shared, name: Some("self".into()) });
            self.registers[0] = cell;
            self.emit(Instr::MakeCell { dst: cell, src: Reg(0) }, self.locals[0].span);
        }
    }

    /// For a shared local, this holds its cell.
    pub fn register(&self, local: LocalId) -> Reg {
        self.registers[local.0 as usize]
    }

    pub fn local(&self, id: LocalId) -> &'a Local<'a> {
        &self.locals[id.0 as usize]
    }

    /// The local that a register is for, unless it is a temporary.
    pub fn local_in(&self, register: Reg) -> Option<&'a Local<'a>> {
        self.registers.iter().position(|&other| other == register).map(|position| &self.locals[position])
    }

    /// A type of the tree, as it is in this instance.
    pub fn ty(&self, ty: Ty) -> Ty {
        self.model.substitute(ty, self.unit.bindings)
    }

    /// The same as bytecode has it. The program then needs that type.
    pub fn lower(&self, ty: Ty) -> Type {
        self.model.types.lower(self.needed(ty)).clone()
    }

    pub fn needed(&self, ty: Ty) -> Ty {
        let ty = self.ty(ty);
        self.unit.needs.borrow_mut().add_type(self.model, ty, self.at);
        ty
    }

    /// The symbol of a function that is called by that, or is used as a value. The program then needs that instance.
    pub fn function_symbol(&self, id: FunctionId, arguments: TyList, span: Span) -> Symbol {
        let arguments = self.model.substitute_all(arguments, self.unit.bindings);
        if self.model.is_on_demand(Definition::Function(id)) {
            self.unit.needs.borrow_mut().add(Need::Function(id, arguments), span);
        }
        self.model.function_symbol(id, &self.model.types[arguments])
    }

    pub fn start_value(&self, ty: Ty) -> Constant {
        checked(self.model.start_value(self.ty(ty)))
    }

    /// The constant that an expression names, if it names one.
    pub fn named_constant<'e>(&self, expr: &Expr<'e>) -> Option<&'e Variable>
    where
        'm: 'e,
    {
        match expr.kind {
            ExprKind::Const(id) => Some(&self.model[id]),
            ExprKind::LocalConst(constant) => Some(constant),
            _ => None,
        }
    }

    pub fn temporary(&mut self, ty: Ty) -> Reg {
        self.code.registers.push(Register { ty: self.lower(ty), name: None });
        Reg(self.code.registers.len() as u32 - 1)
    }

    pub fn constant(&mut self, value: Constant, ty: Ty, span: Span) -> Reg {
        let dst = self.temporary(ty);
        self.emit(Instr::Const { dst, value }, span);
        dst
    }

    pub fn emit(&mut self, instr: Instr, span: Span) {
        self.emit_at(instr, Site { span, subject: span });
    }

    pub fn emit_at(&mut self, mut instr: Instr, site: Site) {
        if !self.is_reachable {
            return;
        }
        if let Instr::Const { value, .. } = &instr {
            self.unit.needs.borrow_mut().add_constant(self.model, value, site.span);
        }
        for label in instr.targets_mut() {
            self.labels[label.0 as usize].is_used = true;
        }
        self.is_reachable = !matches!(instr, Instr::Jump { .. } | Instr::Switch { .. } | Instr::Return { .. });
        self.code.instrs.push(instr);
        let [span, subject] = [site.span, site.subject].map(|span| span.relative_to(self.origin));
        self.code.sites.push(bpvm_bytecode::Site { span, subject });
    }

    /// Returns from the end of a body, or from after `error(...)`. A function with a result never really gets to
    /// either, but the linker follows every path and needs each to end.
    pub fn end_path(&mut self, span: Span) {
        if self.is_reachable {
            let result = Some(self.result).filter(|&ty| ty != Ty::VOID);
            let value = result.map(|ty| self.constant(self.start_value(ty), ty, span));
            self.leave(value, span);
        }
    }

    /// Returns, once the loops and the `defer`s have been ended.
    pub fn leave(&mut self, value: Option<Reg>, span: Span) {
        if self.shares_self {
            self.emit(Instr::Load { dst: Reg(0), place: PlaceBase::Cell(self.registers[0]).into() }, span);
        }
        self.emit(Instr::Return { value }, span);
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(Target::default());
        Label(self.labels.len() as u32 - 1)
    }

    /// Puts a label before the next instruction.
    pub fn bind(&mut self, label: Label) {
        let target = &mut self.labels[label.0 as usize];
        target.position = self.code.instrs.len() as u32;
        self.is_reachable |= target.is_used;
    }
}
