//! Function values: making them, and calling them.
//!
//! Every value is made as the bytecode says, but lowering also remembers which function is in each register that is written
//! only once. A call of such a *known* value is a direct call, which can be inlined. An inlined callee has its caller's own
//! registers for its parameters, so it knows the closures that it was given. If that leaves nothing to read the value, the
//! optimiser removes it, and then the cells that it alone held.

use bpvm_bytecode::{Function, Name, Origin, Reg, Symbol};
use bpvm_object::{ClassId, FunctionId, Kind, TypeId};

use super::{Form, Lowering};
use crate::Error;
use crate::ir::{Op, Receiver, RuntimeCall, Var};
use crate::link::assumption::Assumption;

/// What a function value is certain to be.
#[derive(Clone)]
pub(super) enum Known {
    Function(Symbol),
    Method(Var, Name),
    Closure {
        function: FunctionId,
        receiver: Option<Var>,
        /// The class of the receiver, if that is known.
        exact: Option<ClassId>,
        captures: Vec<Var>,
    },
}

impl Lowering<'_> {
    pub(super) fn make_function(&mut self, dst: Reg, function: &Symbol) {
        let selector = self.program.selector(&function.name);
        self.code.runtime(Some(self.var(dst)), RuntimeCall::NewFunction(function.origin, selector), &[]);
        self.remember(dst, Known::Function(function.clone()));
    }

    pub(super) fn bind_method(&mut self, dst: Reg, object: Reg, method: &Name) {
        let selector = self.program.selector(method);
        self.code.push(Op::CheckObject { object: self.receiver(object) });
        let object = self.snapshot(object);
        self.code.runtime(Some(self.var(dst)), RuntimeCall::NewFunction(Origin::Script, selector), &[object]);
        self.remember(dst, Known::Method(object, method.clone()));
    }

    pub(super) fn make_closure(&mut self, dst: Reg, symbol: &Symbol, operands: &[Reg]) {
        let known = self.new_closure(self.var(dst), symbol, operands);
        self.remember(dst, known);
    }

    pub(super) fn new_closure(&mut self, dst: Var, symbol: &Symbol, operands: &[Reg]) -> Known {
        let function = self.program.function(Assumption::Function(symbol.clone()));
        let (shape, def) = self.program.closure(function);
        let (receiver, variables) = operands.split_at(operands.len() - def.captures.len());
        let exact = self.body.exact.filter(|_| receiver == [Reg(0)]);
        // A method's `self` never changes, and a cell's register changes only where its variable is declared anew.
        let receiver =
            receiver.first().map(|&own| if self.receiver(own).is_self { self.var(own) } else { self.snapshot(own) });
        let captures: Vec<Var> = (variables.iter().zip(&def.captures))
            .map(|(&variable, capture)| if capture.is_cell { self.var(variable) } else { self.snapshot(variable) })
            .collect();

        let record = self.temporary(shape.record);
        self.fill_struct(record, receiver.into_iter().chain(captures.iter().copied()));
        self.code.push(Op::NewClosure { dst: dst.output(), shape, captures: record.inputs() });
        Known::Closure { function, receiver, exact, captures }
    }

    pub(super) fn make_cell(&mut self, dst: Var, src: Var) {
        self.code.push(Op::NewCell { dst: dst.output(), ty: dst.ty, src: src.inputs(), stride: self.stride(dst) });
    }

    /// Copies a register, along with what is known of it.
    pub(super) fn move_register(&mut self, dst: Reg, src: Reg) {
        self.code.copy(self.var(dst), self.var(src));
        if let Some(known) = self.known(self.var(src)) {
            self.remember(dst, known.clone());
        }
    }

    pub(super) fn known(&self, value: Var) -> Option<&Known> {
        self.known.get(&value.first)
    }

    /// A closure's code is passed the closure itself in place of a receiver. This reads `self` and the captures out of
    /// that, and gives the registers that the body starts with.
    pub(super) fn open_closure(&mut self, id: FunctionId, function: &Function, params: &[Var]) -> Vec<Var> {
        let record = self.program.closure(id).0.record;
        let (record, structure) = (self.temporary(record), self.program.type_info(record).structure().clone());
        if record.words > 0 {
            self.code.push(Op::LoadCaptures { dst: record.outputs() });
        }
        let mut registers = Vec::new();
        for field in structure.own_properties() {
            let mut variable = self.part(record, field.offset as u32, field.ty).0;
            if field.ty == TypeId::BOOL {
                variable = self.code.bool();
                self.read_field(variable, record, field.offset as u32);
            }
            registers.push(variable);
        }
        let after_self = function.receiver.iter().len();
        registers.splice(after_self..after_self, params.iter().copied());
        registers
    }

    pub(super) fn call_value(&mut self, dst: Option<Var>, value: Var, arguments: Vec<Var>) -> Result<(), Error> {
        match self.known(value).cloned() {
            Some(Known::Function(symbol)) => {
                let function = self.program.function(Assumption::Function(symbol));
                return self.call_direct(dst, function, None, arguments);
            }
            Some(Known::Method(object, name)) => {
                let receiver = Receiver { register: object.first, is_self: false };
                return self.call_method(dst, &name, receiver, None, [vec![object], arguments].concat());
            }
            // The method that made it is still running, so it may be called even if its object has been destroyed.
            Some(Known::Closure { function, receiver, exact, captures }) => {
                if let Some(reason) = self.reason_to_inline(function, &arguments) {
                    let registers = [Vec::from_iter(receiver), arguments, captures].concat();
                    return self.inline(dst, function, exact, registers, reason);
                }
            }
            None => {}
        }
        self.call_indirect(dst, value, &arguments, false);
        Ok(())
    }

    /// Calls whatever function a value has when the code runs.
    pub(super) fn call_indirect(&mut self, dst: Option<Var>, function: Var, arguments: &[Var], is_handler: bool) {
        let &Kind::Function(_, result, _) = self.kind(function) else { unreachable!("it is called") };
        let (dst, function, levels) = (self.result_registers(dst, result), function.input(), self.levels());
        let (arguments, running) = (self.pass(arguments), self.code.running());
        self.code.push(Op::CallValue { dst, function, arguments, levels, is_handler, running });
    }

    /// A copy of a register as it is now.
    pub(super) fn snapshot(&mut self, register: Reg) -> Var {
        let (original, copy) = (self.var(register), self.temporary(self.var(register).ty));
        self.code.copy(copy, original);
        if let Some(known) = self.known(original) {
            self.known.insert(copy.first, known.clone());
        }
        copy
    }

    /// Notes what a register has just been given, if it is never given anything else.
    fn remember(&mut self, register: Reg, known: Known) {
        let (Some(code), true) = (&self.body.code, self.trusts_locals()) else { return };
        // A call that is resumed gets its locals from its record too.
        let is_resumed = self.form == Form::Resumed && self.body.exit.is_none();
        let writes = self.body.write_counts.get_or_insert_with(|| {
            let mut writes = code.write_counts();
            for local in code.awaits.locals.iter().filter(|_| is_resumed) {
                writes[local.register.0 as usize] += 1;
            }
            writes
        });
        if writes[register.0 as usize] == 1 {
            self.known.insert(self.var(register).first, known);
        }
    }
}
