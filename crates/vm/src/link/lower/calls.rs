//! Calls, returns and `new`.
//!
//! A method call is direct when the receiver's exact class is known, or when no descendant of its declared class
//! overrides the method. An edit that adds an override drops the code that made such a call. A direct call to
//! something small is inlined, and its sites remember the call, so traces and the depth limit still see it.

use std::sync::Arc;

use bpvm_bytecode::{Callee as Called, ClassOperand, Function, Name, NamedArgument, Reg, Shape, hooks};
use bpvm_object::{ClassId, FunctionId, Kind, Object, TypeId, Value};

use super::{Lowering, does_nothing};
use crate::link::cache::Form;
use crate::link::ir::{Extra, Home, Var, Word};
use crate::link::program_view::Declaration;
use crate::link::{Callee, INLINED_LEVELS};
use crate::op::{Address, Branch, In, Op, Outs, Receiver, Top};
use crate::{Error, library};

/// The most bytecode instructions in a function that is inlined, and in all that one function inlines.
const INLINE_SIZE: usize = 48;
const INLINE_BUDGET: usize = 1_000;

impl Lowering<'_> {
    pub(super) fn call(&mut self, dst: Option<Var>, callee: &Called, registers: &[Reg]) -> Result<(), Error> {
        let arguments: Vec<Var> = registers.iter().map(|&register| self.var(register)).collect();
        match *callee {
            Called::Builtin(builtin) => {
                if builtin.info().receiver == Some(Shape::Object) {
                    self.push(Op::CheckObject { object: self.receiver(registers[0]) });
                }
                self.builtin(builtin, dst, &arguments);
            }
            Called::Function(ref symbol) => {
                let function = self.program.function(symbol);
                self.call_direct(dst, function, None, arguments)?;
            }
            Called::Struct(ref name) => {
                let function = self.program.struct_method(arguments[0].ty, name);
                self.call_direct(dst, function, None, arguments)?;
            }
            Called::Super { ref class, ref name } => {
                let class = self.program.class_id(class);
                let function = self.program.method(class, name);
                if self.program.optimizes() {
                    self.call_direct(dst, function, self.body.exact, arguments)?;
                } else {
                    self.call_out(dst, function, Callee::Inherited { class, name: name.clone() }, &arguments);
                }
            }
            Called::Method(ref name) => {
                let receiver = self.receiver(registers[0]);
                self.call_method(dst, name, receiver, self.body.exact.filter(|_| receiver.is_self), arguments)?;
            }
            Called::Value(function) => self.call_value(dst, self.var(function), &arguments, false),
        }
        Ok(())
    }

    pub(super) fn call_value(&mut self, dst: Option<Var>, function: Var, arguments: &[Var], is_handler: bool) {
        let &Kind::Function(_, result) = self.kind(function) else { unreachable!("it is called") };
        let (dst, function, levels) = (self.result_registers(dst, result), function.input(), self.levels());
        let ([first, second], passed) = self.pass(arguments, 1);
        let op = Op::CallValue { levels, is_handler, dst, function, first, second, top: Top::default() };
        self.push_with(op, Extra::Call { callee: None, passed });
    }

    pub(super) fn new_object(
        &mut self,
        dst: Var,
        class: &ClassOperand,
        arguments: &[NamedArgument],
    ) -> Result<(), Error> {
        let pins = self.program.pin_set(arguments.iter().map(|argument| argument.name.clone().into()).collect());
        let (declared, exact) = match *class {
            ClassOperand::Named(ref symbol) => {
                let class = self.program.class_id(symbol);
                (class, Some(class))
            }
            ClassOperand::Value(class) => {
                let &Kind::Class(declared) = self.kind(self.var(class)) else { unreachable!("it is a class value") };
                (declared, None)
            }
        };
        let ty = self.program.instance_type(declared);
        let (object, instances) = (self.temporary(ty), exact.map(|class| self.program.instances(class)));
        match *class {
            ClassOperand::Named(_) if instances.is_some_and(|instances| instances.are_plain) => {
                let class = self.program.class_address(declared);
                self.push(Op::New { dst: object.output(), pins, class });
            }
            ClassOperand::Named(_) => {
                self.routine(Some(object), &[], move |args| {
                    Ok(Value::Object(Object::new(args.heap(), declared, pins)?))
                });
            }
            ClassOperand::Value(class) => {
                self.push(Op::CheckClass { class: self.input(class) });
                self.routine(Some(object), &[self.var(class)], move |args| {
                    Ok(Value::Object(Object::new(args.heap(), library::class(args, 0), pins)?))
                });
            }
        }
        let receiver = Receiver { register: object.first, is_self: true };
        for argument in arguments {
            self.store_property(object, receiver, &argument.name, &[], self.var(argument.value));
        }
        if instances.is_none_or(|instances| instances.are_actors) {
            self.push_routine(None, &[object], Arc::new(library::admit), true);
        }
        let is_owner = match instances {
            Some(instances) => instances.have_components,
            None => self.program.has_components_in_family(declared),
        };
        let done = is_owner.then(|| self.ir.new_label());
        if let Some(done) = done {
            self.native(None, &[object], Arc::new(library::assemble));
            // A component may have destroyed its owner, whose body is then no longer safe to use.
            self.push(Op::JumpGone { when: true, src: object.input(), to: Branch::to_label(done) });
        }
        let construct = exact.map(|class| self.program.method(class, &hooks::CONSTRUCT.into()));
        // A body of more than one instruction is not read, so that an edit to it leaves this code alone.
        let is_tiny = |construct: &FunctionId| self.program.size(*construct) <= 1;
        if !construct.filter(is_tiny).is_some_and(|construct| does_nothing(&self.program.body(construct))) {
            self.call_method(None, &hooks::CONSTRUCT.into(), receiver, exact, vec![object])?;
        }
        done.into_iter().for_each(|label| self.push(Op::Label { label }));
        self.copy(dst, object);
        Ok(())
    }

    /// Returns, or leaves an inlined body. A `mut fn` returns its `self` and then its result.
    pub(super) fn leave(&mut self, value: Option<Var>, function: &Function) {
        if let Some((dst, label)) = self.body.exit {
            if let Some((dst, value)) = dst.zip(value) {
                self.copy(dst, value);
            }
            return self.push(Op::Jump { to: Branch::to_label(label) });
        }
        let returned = match value {
            Some(value) if changes_self(function) => {
                let (both, own, result) = self.pair(self.var(Reg(0)).ty, value.ty);
                self.copy(own, self.var(Reg(0)));
                self.copy(result, value);
                Some(both)
            }
            None if changes_self(function) => Some(self.var(Reg(0))),
            _ => value,
        };
        self.push(match returned {
            None => Op::ReturnNothing {},
            Some(value) if value.words == 1 => Op::Return { src: value.input() },
            Some(value) => Op::ReturnMany { src: value.inputs() },
        });
    }

    pub(super) fn native_body(&mut self, function: &Function) {
        let result = function.result.as_ref().map(|ty| self.var_of(ty));
        if !does_nothing(function) {
            let code = self.program.native_code(function);
            self.native(result, &self.body.registers.clone(), code);
        }
        self.leave(result, function);
    }

    fn call_method(
        &mut self,
        dst: Option<Var>,
        name: &Name,
        receiver: Receiver,
        exact: Option<ClassId>,
        arguments: Vec<Var>,
    ) -> Result<(), Error> {
        let (declared, result) = self.declared_method(arguments[0], name);
        let class = exact.or_else(|| declared.filter(|&class| !self.program.is_overridden(class, name)));
        let function = class.map(|class| self.program.method(class, name));
        // A dispatch table leads to code for the very class, which a direct call cannot know.
        if let Some(function) = function.filter(|_| self.program.optimizes())
            && (exact.is_some() || self.can_inline(function))
        {
            if !receiver.is_self {
                self.push(Op::CheckObject { object: receiver });
            }
            return self.call_direct(dst, function, exact, arguments);
        }
        let (dst, selector, levels) = (self.result_registers(dst, result), self.program.selector(name), self.levels());
        let ([_, second], passed) = self.pass(&arguments, 0);
        let op = Op::CallMethod { levels, dst, receiver, second, top: Top::default(), selector };
        self.push_with(op, Extra::Call { callee: None, passed });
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

    fn can_inline(&mut self, id: FunctionId) -> bool {
        let size = self.program.size(id);
        let fits = size == 0 || size <= INLINE_SIZE && self.inlined + size <= INLINE_BUDGET;
        // A recursive function is inlined in itself once, which halves its calls.
        let is_shallow = self.chain.len() <= INLINED_LEVELS && !self.chain[1..].contains(&id);
        self.program.optimizes()
            && self.ir.version.form != Form::WithoutInlining
            && fits
            && is_shallow
            && !self.program.declaration(id).is_async
    }

    fn call_direct(
        &mut self,
        dst: Option<Var>,
        id: FunctionId,
        exact: Option<ClassId>,
        mut arguments: Vec<Var>,
    ) -> Result<(), Error> {
        if !self.can_inline(id) {
            self.call_out(dst, id, Callee::Known { function: id, exact }, &arguments);
            return Ok(());
        }
        let function = self.program.body(id);
        self.inlined += self.program.size(id);
        if self.program.is_metered() {
            self.push(Op::Burn {});
        }
        // Parameters are never written, so they can be the caller's own registers, unless a `mut fn` changes those.
        for (position, ty) in function.argument_types().enumerate() {
            let argument = Var { ty: self.program.resolve(ty), ..arguments[position] };
            arguments[position] = argument;
            if position > 0 && changes_self(&function) && argument.first == arguments[0].first {
                arguments[position] = self.temporary(argument.ty);
                self.copy(arguments[position], argument);
            }
        }
        let label = self.ir.new_label();
        self.body(id, arguments, exact, Some((dst, label)))?;
        self.push(Op::Label { label });
        Ok(())
    }

    fn call_out(&mut self, dst: Option<Var>, id: FunctionId, callee: Callee, arguments: &[Var]) {
        let Declaration { result, changes_self, .. } = self.program.declaration(id);
        let both = result.filter(|_| changes_self).map(|result| self.pair(arguments[0].ty, result));
        let returned = match both {
            Some((both, ..)) => both.outputs(),
            None if changes_self => arguments[0].outputs(),
            None => self.result_registers(dst, result),
        };
        let ([first, second], passed) = self.pass(arguments, 0);
        let op =
            Op::Call { levels: self.levels(), dst: returned, first, second, top: Top::default(), entry: Address::NULL };
        self.push_with(op, Extra::Call { callee: Some(callee), passed });
        if let Some((_, own, result)) = both {
            self.copy(arguments[0], own);
            dst.into_iter().for_each(|dst| self.copy(dst, result));
        }
    }

    /// Where a callee writes its result, which it does even if the caller drops it.
    fn result_registers(&mut self, dst: Option<Var>, result: Option<TypeId>) -> Outs {
        dst.or_else(|| result.map(|ty| self.temporary(ty))).map_or(Outs(0, 0), Var::outputs)
    }

    fn levels(&self) -> u8 {
        self.chain.len() as u8
    }

    /// Gives the first two words of the arguments, and copies the rest into the callee's frame, `skipped` words in.
    fn pass(&mut self, arguments: &[Var], skipped: u32) -> ([In; 2], Option<Var>) {
        let mut carried = [In::UNUSED; 2];
        let (group, mut position) = (self.ir.words.len() as u32, 0);
        for &Var { mut first, mut words, ty } in arguments {
            while words > 0 && position < 2 {
                carried[position as usize] = In(first);
                (first, words, position) = (first + 1, words - 1, position + 1);
            }
            let dst = Var { first: self.ir.words.len() as u32, words, ty };
            let passed = |offset: u32| Word { group, is_reference: false, home: Home::Passed(skipped + offset) };
            self.ir.words.extend((position..position + words).map(passed));
            self.copy(dst, Var { first, words, ty });
            position += words;
        }
        (carried, (position > 2).then(|| Var { first: group, words: position - 2, ty: TypeId::INT }))
    }
}

fn changes_self(function: &Function) -> bool {
    function.receiver.as_ref().is_some_and(|receiver| receiver.mutable)
}
