//! Calls and returns.
//!
//! A method call takes one of four forms:
//!
//! - It is inlined if the method is small and certain: the receiver's *exact* class is known, or no descendant of its
//!   declared class overrides the method. An edit that adds an override drops the code that relied on there being none.
//! - Otherwise it is a direct `Call` if the exact class is known, as that of `self` is in code that is linked for one class.
//! - Otherwise, in a loop that will be machine code, a small method is inlined once for each class that the receiver can have, if those are
//!   few. The processor predicts the tests of the class better than it does a jump through a table.
//! - Otherwise it is a `CallMethod`, which goes through the dispatch table.

use bpvm_bytecode::{Builtin, Callee, Fact, Function, Name, Reg, Shape};
use bpvm_object::{ClassId, FunctionId, Kind, TypeId};

use super::{Lowering, changes_self};
use crate::Error;
use crate::ir::{CallTarget, In, Ins, Op, Outs, Probe, Receiver, RuntimeCall, Var};
use crate::library::rotations::RotationFn;
use crate::library::{self, Implementation, Operands};
use crate::link::BackEnd;
use crate::link::assumption::Assumption;
use crate::link::program_view::Declaration;

impl Lowering<'_> {
    pub(super) fn call(&mut self, dst: Option<Var>, callee: &Callee, registers: &[Reg]) -> Result<(), Error> {
        let arguments: Vec<Var> = registers.iter().map(|&register| self.var(register)).collect();
        match *callee {
            Callee::Builtin(builtin) => {
                match builtin.info().receiver {
                    Some(Shape::Object) => self.code.push(Op::CheckObject { object: self.receiver(registers[0]) }),
                    Some(Shape::Class) => self.code.push(Op::CheckClass { class: arguments[0].input() }),
                    _ => {}
                }
                self.call_library(dst, builtin, &arguments);
            }
            Callee::Function(ref symbol) => {
                let function = self.program.function(Assumption::Function(symbol.clone()));
                let receiver = self.program.declaration(function).runs_on_object.then(|| self.receiver(registers[0]));
                if let Some(object) = receiver.filter(|receiver| !receiver.is_self) {
                    self.code.push(Op::CheckObject { object });
                }
                let exact = self.body.exact.filter(|_| receiver.is_some_and(|receiver| receiver.is_self));
                self.call_direct(dst, function, exact, arguments)?;
            }
            Callee::Struct(ref name) => {
                let function = self.program.function(Assumption::StructMethod(arguments[0].ty, name.clone()));
                self.call_direct(dst, function, None, arguments)?;
            }
            Callee::Super { ref class, ref name } => {
                let class = self.program.class_id(class);
                let function = self.program.method(class, name);
                if self.program.optimizes() {
                    self.call_direct(dst, function, self.body.exact, arguments)?;
                } else {
                    self.call_out(dst, function, CallTarget::Inherited { class, name: name.clone() }, &arguments);
                }
            }
            Callee::Method(ref name) => {
                let receiver = self.receiver(registers[0]);
                self.call_method(dst, name, receiver, self.body.exact.filter(|_| receiver.is_self), arguments)?;
            }
            Callee::Value(function) => self.call_value(dst, self.var(function), arguments)?,
        }
        Ok(())
    }

    fn call_library(&mut self, dst: Option<Var>, builtin: Builtin, arguments: &[Var]) {
        // A new array takes its type from the destination, so one that is dropped is not made.
        if dst.is_none() && matches!(builtin.info().result, Some(Shape::ArrayOf(_))) {
            return;
        }
        match library::implementation(builtin) {
            Implementation::Native(_) => self.code.runtime(dst, RuntimeCall::Library(builtin), arguments),
            Implementation::Intrinsic(write) => {
                write(&mut self.code, Operands { dst, arguments, type_info: &|ty| self.program.type_info(ty) })
            }
            Implementation::Empty => {}
        }
        if builtin.is(Fact::NeverReturns) {
            self.code.push(Op::Unreachable {});
        }
    }

    /// Returns, or leaves an inlined body. A `mut fn` returns its `self` and then its result.
    pub(super) fn leave(&mut self, value: Option<Var>, function: &Function) {
        if let Some((dst, label)) = self.body.exit {
            if let Some((dst, value)) = dst.zip(value) {
                self.code.copy(dst, value);
            }
            return self.code.jump(label);
        }
        self.probe(Probe::Leaving, &[]);
        let returned = match value {
            Some(value) if changes_self(function) => {
                let (both, own, result) = self.pair(self.var(Reg(0)).ty, value.ty);
                self.code.copy(own, self.var(Reg(0)));
                self.code.copy(result, value);
                Some(both)
            }
            None if changes_self(function) => Some(self.var(Reg(0))),
            _ => value,
        };
        self.code.push(Op::Return { src: returned.map_or(Ins::NONE, Var::inputs) });
    }

    /// The one instruction that does all the work of a function of the prelude, if there is one, and its result.
    pub(super) fn instruction_for(&mut self, function: &Function, arguments: &[Var]) -> Option<(Op, Var)> {
        let rotation = RotationFn::of(function).filter(|_| self.program.optimizes())?;
        let result = self.var_of(function.result.as_ref()?);
        Some((rotation.instruction(result, arguments[0], arguments[1])?, result))
    }

    pub(super) fn native_body(&mut self, id: FunctionId, function: &Function) {
        let result = function.result.as_ref().map(|ty| self.var_of(ty));
        let arguments = self.body.registers.clone();
        match Builtin::declaring(function) {
            Some(builtin) => self.call_library(result, builtin, &arguments),
            None if changes_self(function) => self.call_changing_native(id, function, result),
            None => self.code.runtime(result, RuntimeCall::Host(id), &arguments),
        }
        self.leave(result, function);
    }

    /// A native cannot write its arguments. So a `mut fn` gives a record of its new `self` and, if it has one, its result.
    fn call_changing_native(&mut self, id: FunctionId, function: &Function, result: Option<Var>) {
        let (arguments, names) = (self.body.registers.clone(), [Name::from("self"), Name::from("result")]);
        let types = function.argument_types().take(1).chain(&function.result);
        let ty = self.program.record_type(names.iter().cloned().zip(types));
        let both = self.temporary(ty);
        self.code.runtime(Some(both), RuntimeCall::Host(id), &arguments);
        for (dst, name) in [arguments[0]].into_iter().chain(result).zip(&names) {
            self.load_part(dst, both, std::slice::from_ref(name));
        }
    }

    pub(super) fn call_method(
        &mut self,
        dst: Option<Var>,
        name: &Name,
        receiver: Receiver,
        exact: Option<ClassId>,
        arguments: Vec<Var>,
    ) -> Result<(), Error> {
        let (declared, result) = self.declared_method(arguments[0], name);
        let has_no_override = |&class: &ClassId| !self.program.holds(Assumption::Overridden(class, name.clone()));
        let class = exact.or_else(|| declared.filter(has_no_override));
        let function = class.map(|class| self.program.method(class, name));
        // A call that is not inlined goes through the dispatch table unless the exact class is known, because the table
        // leads to code that was linked for that very class.
        if let Some(function) = function.filter(|_| self.program.optimizes())
            && (exact.is_some() || self.reason_to_inline(function, &arguments).is_some())
        {
            if !receiver.is_self {
                self.code.push(Op::CheckObject { object: receiver });
            }
            return self.call_direct(dst, function, exact, arguments);
        }
        if let Some(cases) = declared.and_then(|class| self.cases_to_inline(class, name, &arguments)) {
            return self.call_by_class(dst, receiver, &cases, &arguments);
        }
        let (dst, selector, levels) = (self.result_registers(dst, result), self.program.selector(name), self.levels());
        let arguments = self.pass(&arguments[1..]);
        self.code.push(Op::CallMethod { dst, receiver, selector, arguments, levels, running: self.code.running() });
        Ok(())
    }

    /// Each class that a receiver can have, with its method, if the call should be inlined for all of them.
    fn cases_to_inline(
        &mut self,
        class: ClassId,
        name: &Name,
        arguments: &[Var],
    ) -> Option<Vec<(ClassId, FunctionId)>> {
        if self.back_end != BackEnd::MachineCode || !self.is_in_loop() {
            return None;
        }
        let classes = self.program.few_classes(class)?;
        let cases = Vec::from_iter(classes.into_iter().map(|class| (class, self.program.method(class, name))));
        cases.iter().all(|&(_, function)| self.reason_to_inline(function, arguments).is_some()).then_some(cases)
    }

    fn call_by_class(
        &mut self,
        dst: Option<Var>,
        receiver: Receiver,
        cases: &[(ClassId, FunctionId)],
        arguments: &[Var],
    ) -> Result<(), Error> {
        if !receiver.is_self {
            self.code.push(Op::CheckObject { object: receiver });
        }
        let done = self.code.new_label();
        for (position, &(class, function)) in cases.iter().enumerate() {
            let other = self.code.new_label();
            // The code has the class's address, so it has to go when the class does.
            let ty = self.program.instance_type(class);
            if position + 1 < cases.len() {
                let has_it = self.code.bool();
                self.code.push(Op::HasClass { dst: has_it.output(), object: In(receiver.register), class });
                self.code.jump_if(has_it, false, other);
            }
            let narrowed = self.temporary(ty);
            self.code.push(Op::Narrow { dst: narrowed.output(), object: In(receiver.register) });
            self.call_direct(dst, function, Some(class), [&[narrowed], &arguments[1..]].concat())?;
            self.code.jump(done);
            self.code.place(other);
        }
        self.code.place(done);
        Ok(())
    }

    /// The class that a receiver is declared as, if it is not an interface, and the result type of its method.
    fn declared_method(&mut self, receiver: Var, name: &Name) -> (Option<ClassId>, Option<TypeId>) {
        match self.kind(receiver).clone() {
            Kind::Object(class) => {
                let method = self.program.method(class, name);
                (Some(class), self.program.declaration(method).result)
            }
            Kind::Interface(interface) => (None, self.program.interface_result(&interface, name)),
            _ => unreachable!("a receiver is an object"),
        }
    }

    /// Calls a function that is known now. It is inlined if it can be. `exact` is the class of its `self`, if that is known.
    pub(super) fn call_direct(
        &mut self,
        dst: Option<Var>,
        id: FunctionId,
        exact: Option<ClassId>,
        arguments: Vec<Var>,
    ) -> Result<(), Error> {
        if let Some(reason) = self.reason_to_inline(id, &arguments) {
            return self.inline(dst, id, exact, arguments, reason);
        }
        self.call_out(dst, id, CallTarget::Known { function: id, exact }, &arguments);
        Ok(())
    }

    /// Makes a direct call that is not inlined.
    fn call_out(&mut self, dst: Option<Var>, id: FunctionId, target: CallTarget, arguments: &[Var]) {
        let Declaration { result, changes_self, .. } = self.program.declaration(id);
        let both = result.filter(|_| changes_self).map(|result| self.pair(arguments[0].ty, result));
        let returned = match both {
            Some((both, ..)) => both.outputs(),
            None if changes_self => arguments[0].outputs(),
            None => self.result_registers(dst, result),
        };
        let (passed, running) = (self.pass(arguments), self.code.running());
        self.code.push(Op::Call { dst: returned, target, arguments: passed, levels: self.levels(), running });
        if let Some((_, own, result)) = both {
            self.code.copy(arguments[0], own);
            if let Some(dst) = dst {
                self.code.copy(dst, result);
            }
        }
    }

    /// Where a callee writes its result, which it does even if the caller drops it.
    pub(super) fn result_registers(&mut self, dst: Option<Var>, result: Option<TypeId>) -> Outs {
        dst.or_else(|| result.map(|ty| self.temporary(ty))).map_or(Outs::NONE, Var::outputs)
    }

    /// How much of the depth limit a call from here uses: one level for itself, and one for each inlined call round it.
    pub(super) fn levels(&self) -> u8 {
        self.inline_stack.len() as u8
    }

    /// The words of some arguments, in order. Those of a small value are listed singly, so that each can be replaced by
    /// the word that it is a copy of.
    pub(super) fn pass(&mut self, arguments: &[Var]) -> Box<[Ins]> {
        let mut runs = Vec::with_capacity(arguments.len());
        for argument in arguments {
            if argument.words <= Var::SMALL_WORDS {
                runs.extend((argument.first..argument.first + argument.words).map(|word| Ins(word, 1)));
            } else {
                runs.push(argument.inputs());
            }
            self.passed_words += argument.words as usize;
        }
        runs.into()
    }
}
