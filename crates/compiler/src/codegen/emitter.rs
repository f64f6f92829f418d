//! One function's registers, labels and instructions. Instructions that no path reaches are dropped as they come, so
//! the rest of code generation need not care what follows a `return`.

use std::sync::Arc;

use bpvm_bytecode::{Bytecode, Constant, Instr, Label, Reg, Register, Span};
use hashbrown::HashMap;

use super::checked;
use crate::model::{Function, Model, Variable};
use crate::tree::{Body, Expr, ExprKind, Local, LocalId};
use crate::types::Ty;

/// Most functions have fewer instructions, so their vectors never have to grow.
const USUAL_LENGTH: usize = 64;

pub(super) struct Emitter<'m, 'a> {
    pub model: &'m Model,
    pub locals: &'a [Local<'a>],
    pub loops: Vec<Loop>,
    /// The index of each loop over an array that the present statement is in, outermost first.
    pub array_loops: Vec<Reg>,
    pub is_reachable: bool,
    result: Ty,
    /// What the spans in the code are relative to.
    pub origin: Span,
    /// See [`Findings::initializers`](crate::check::Findings::initializers).
    pub initializers: &'m HashMap<Span, Constant>,
    pub code: Bytecode,
    pub is_async: bool,
    /// Whether the body is statements that were typed at the REPL.
    pub is_typed_in: bool,
    /// The last of the kept locals that are in scope.
    pub scope: Option<u32>,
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
}

#[derive(Clone, Copy, Default)]
struct Target {
    position: u32,
    is_used: bool,
}

impl<'m, 'a> Emitter<'m, 'a> {
    pub fn compile(
        model: &'m Model,
        body: Body<'a>,
        function: &Function,
        origin: Span,
        initializers: &'m HashMap<Span, Constant>,
    ) -> Arc<Bytecode> {
        let register =
            |local: &Local<'_>| Register { ty: model.types.lower(local.ty).clone(), name: Some(local.name.into()) };
        let mut code = Bytecode {
            registers: Vec::with_capacity(body.locals.len() + USUAL_LENGTH),
            instrs: Vec::with_capacity(USUAL_LENGTH),
            sites: Vec::with_capacity(USUAL_LENGTH),
            awaits: Default::default(),
        };
        code.registers.extend(body.locals.iter().map(register));
        let mut emitter = Self {
            model,
            locals: body.locals,
            loops: Vec::new(),
            array_loops: Vec::new(),
            is_reachable: true,
            result: function.result,
            origin,
            initializers,
            is_async: function.is_async,
            is_typed_in: function.owner.is_none() && function.head.symbol().is_repl_item(),
            scope: None,
            depth: 0,
            code,
            labels: Vec::new(),
        };
        emitter.keep_parameters(function);
        emitter.block(body.block);
        if emitter.is_async {
            emitter.note_boundary(body.end);
        }
        emitter.end_path(body.end);
        let Self { mut code, labels, .. } = emitter;
        for label in code.instrs.iter_mut().flat_map(Instr::targets_mut) {
            label.0 = labels[label.0 as usize].position;
        }
        code.registers.shrink_to_fit();
        code.instrs.shrink_to_fit();
        code.sites.shrink_to_fit();
        Arc::new(code)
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
        self.code.registers.push(Register { ty: self.model.types.lower(ty).clone(), name: None });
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
            let value = result.map(|ty| self.constant(checked(self.model.start_value(ty)), ty, span));
            self.emit(Instr::Return { value }, span);
        }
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

/// Locals take the first registers, in order.
pub(super) fn register(local: LocalId) -> Reg {
    Reg(local.0)
}
