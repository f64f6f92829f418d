//! Calls, returns and `new`.
//!
//! A method call is direct when the receiver's exact class is known, or when no descendant of its declared class
//! overrides the method. That stays true because any change to the program drops all linked code. A direct call to
//! something small is inlined, and its sites remember the call, so traces and the depth limit still see it.

use std::sync::Arc;

use bpvm_bytecode::{Callee as Called, ClassOperand, Function, Name, NamedArgument, Reg, Shape, hooks};
use bpvm_object::{ClassId, FunctionId, Kind, Object, TypeId, Value};

use super::{Lowering, does_nothing};
use crate::link::ir::{Extra, Home, Var, Word};
use crate::link::{Callee, INLINED_LEVELS};
use crate::op::{Address, Branch, In, Op, Outs, Receiver, Top};
use crate::{Error, library};

/// The most bytecode instructions in a function that is inlined, and in all that one function inlines.
const INLINE_SIZE: usize = 48;
const INLINE_BUDGET: usize = 1_000;

impl Lowering<'_> {
    pub(super) fn call(&mut self, dst: Option<Var>, callee: &Called, registers: &[Reg]) -> Result<(), Error> {
        let arguments: Vec<Var> = registers.iter().map(|&register| self.var(register)).collect();
        let schema = self.heap().schema();
        match *callee {
            Called::Builtin(builtin) => {
                if builtin.info().receiver == Some(Shape::Object) {
                    self.push(Op::CheckObject { object: self.receiver(registers[0]) });
                }
                self.builtin(builtin, dst, &arguments);
            }
            Called::Function(ref symbol) => {
                let function = schema.find_function(symbol).expect("the function is declared");
                self.call_direct(dst, function, None, arguments)?;
            }
            Called::Struct(ref name) => {
                let function = schema.find_struct_method(arguments[0].ty, name).expect("the method is declared");
                self.call_direct(dst, function, None, arguments)?;
            }
            Called::Super { ref class, ref name } => {
                let class = schema.class_id(class).expect("the class is declared");
                let function = schema.find_method(class, name).expect("the method is declared");
                if self.machine.config.cache {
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
        let pins = self.machine.heap.pin_set(arguments.iter().map(|argument| argument.name.clone()).collect());
        let (declared, exact) = match *class {
            ClassOperand::Named(ref symbol) => {
                let class = self.heap().schema().class_id(symbol).expect("the class is declared");
                (class, Some(class))
            }
            ClassOperand::Value(class) => {
                let &Kind::Class(declared) = self.kind(self.var(class)) else { unreachable!("it is a class value") };
                (declared, None)
            }
        };
        let object = self.var_of(&bpvm_bytecode::Type::Object(self.heap().class(declared).def.symbol.clone()));
        match *class {
            ClassOperand::Named(_) if self.heap().class(declared).has_plain_instances() => {
                let class = Address::of(self.heap().class(declared));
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
        if exact.is_none_or(|class| self.heap().class(class).is_actor) {
            self.push_routine(None, &[object], Arc::new(library::admit), true);
        }
        let candidates = if exact.is_some() { 1 } else { usize::MAX };
        let is_owner = self.heap().schema().family(declared).take(candidates).any(|class| !class.components.is_empty());
        let done = is_owner.then(|| self.ir.new_label());
        if let Some(done) = done {
            self.native(None, &[object], Arc::new(library::assemble));
            // A component may have destroyed its owner, whose body is then no longer safe to use.
            self.push(Op::JumpGone { when: true, src: object.input(), to: Branch::to_label(done) });
        }
        let schema = self.heap().schema();
        let construct = exact.and_then(|class| schema.find_method(class, hooks::CONSTRUCT));
        if !construct.is_some_and(|construct| does_nothing(schema.function(construct))) {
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
            let code = library::native_code(&self.machine.functions, function);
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
        let class = exact.or(declared.filter(|&class| !self.is_overridden(class, name)));
        let function = class.and_then(|class| self.heap().schema().find_method(class, name));
        // A dispatch table leads to code for the very class, which a direct call cannot know.
        if let Some(function) = function.filter(|_| self.machine.config.cache)
            && (exact.is_some() || self.can_inline(function))
        {
            if !receiver.is_self {
                self.push(Op::CheckObject { object: receiver });
            }
            return self.call_direct(dst, function, exact, arguments);
        }
        let (dst, selector, levels) =
            (self.result_registers(dst, result), self.machine.heap.selector(name), self.levels());
        let ([_, second], passed) = self.pass(&arguments, 0);
        let op = Op::CallMethod { levels, dst, receiver, second, top: Top::default(), selector };
        self.push_with(op, Extra::Call { callee: None, passed });
        Ok(())
    }

    /// The class that a receiver is declared as, if it is not an interface, and the result type of its method.
    fn declared_method(&mut self, receiver: Var, name: &Name) -> (Option<ClassId>, Option<TypeId>) {
        let schema = self.heap().schema();
        let (class, method) = match self.kind(receiver) {
            &Kind::Object(class) => {
                (Some(class), schema.find_method(class, name).map(|method| schema.function(method)))
            }
            Kind::Interface(interface) => {
                let declared = schema.program().interfaces.iter().find(|def| def.name == *interface);
                let own = declared.and_then(|def| def.methods.iter().find(|method| method.name == *name));
                (None, own.or_else(|| Some(schema.function(schema.find_method(ClassId::OBJECT, name)?))))
            }
            _ => unreachable!("a receiver is an object"),
        };
        let result = method.expect("the method is declared").result.clone();
        (class, result.map(|ty| self.machine.heap.resolve(&ty)))
    }

    fn is_overridden(&mut self, class: ClassId, name: &Name) -> bool {
        let heap = &self.machine.heap;
        *self.machine.code.overridden.entry((class, name.clone())).or_insert_with(|| {
            heap.schema().family(class).skip(1).any(|descendant| descendant.own_function(name).is_some())
        })
    }

    fn can_inline(&self, id: FunctionId) -> bool {
        let size = self.heap().schema().function(id).code.as_ref().map_or(0, |code| code.instrs.len());
        let fits = size == 0 || size <= INLINE_SIZE && self.inlined + size <= INLINE_BUDGET;
        // A recursive function is inlined in itself once, which halves its calls.
        let is_shallow = self.chain.len() <= INLINED_LEVELS && !self.chain[1..].contains(&id);
        !self.heap().schema().function(id).is_async
            && self.machine.config.cache
            && !self.machine.code.is_linking_flat
            && fits
            && is_shallow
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
        let function = self.heap().schema().function(id).clone();
        self.inlined += function.code.as_ref().map_or(0, |code| code.instrs.len());
        if self.machine.fuel().is_some() {
            self.push(Op::Burn {});
        }
        // Parameters are never written, so they can be the caller's own registers, unless a `mut fn` changes those.
        for (position, ty) in function.argument_types().enumerate() {
            let argument = Var { ty: self.machine.heap.resolve(ty), ..arguments[position] };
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
        let function = self.heap().schema().function(id).clone();
        let result = function.result.as_ref().map(|ty| self.machine.heap.resolve(ty));
        let both = result.filter(|_| changes_self(&function)).map(|result| self.pair(arguments[0].ty, result));
        let returned = match both {
            Some((both, ..)) => both.outputs(),
            None if changes_self(&function) => arguments[0].outputs(),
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
