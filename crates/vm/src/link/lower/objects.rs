//! `new`, from copying the default object to calling `construct()`.

use bpvm_bytecode::{ClassOperand, Name, NamedArgument, hooks};
use bpvm_object::{ClassId, FunctionId, Kind};

use super::{Lowering, does_nothing};
use crate::Error;
use crate::ir::{Label, Op, Receiver, RuntimeCall, Var};
use crate::link::assumption::{Assumption, Instances};

impl Lowering<'_> {
    pub(super) fn new_object(
        &mut self,
        dst: Var,
        class: &ClassOperand,
        arguments: &[NamedArgument],
    ) -> Result<(), Error> {
        let named: Box<[Name]> = arguments.iter().map(|argument| argument.name.clone()).collect();
        let pins = self.program.pin_set(named.iter().map(|name| name.clone().into()).collect());
        let (declared, exact, instances) = match *class {
            ClassOperand::Named(ref symbol) => {
                let class = self.program.class_id(symbol);
                (class, Some(class), self.program.instances(class))
            }
            ClassOperand::Value(class) => {
                let &Kind::Class(declared) = self.kind(self.var(class)) else { unreachable!("it is a class value") };
                // It may be any descendant, so the code has to do all that one of them could need.
                let need_assembly = self.program.holds(Assumption::AssemblyInFamily(declared));
                (declared, None, Instances { plain_bytes: None, join_the_world: true, need_assembly })
            }
        };
        let ty = self.program.instance_type(declared);
        let object = self.temporary(ty);
        if let Some(bytes) = instances.plain_bytes {
            self.code.push(Op::New { dst: object.output(), class: declared, pins, bytes });
        } else if let ClassOperand::Value(class) = *class {
            self.code.push(Op::CheckClass { class: self.input(class) });
            self.code.runtime(Some(object), RuntimeCall::NewObject(None, pins), &[self.var(class)]);
        } else {
            self.code.runtime(Some(object), RuntimeCall::NewObject(exact, pins), &[]);
        }
        let receiver = Receiver { register: object.first, is_self: true };
        for argument in arguments {
            self.store_property(object, receiver, &argument.name, &[], self.var(argument.value));
        }
        if instances.join_the_world {
            self.code.runtime(None, RuntimeCall::Admit, &[object]);
        }

        let done = self.code.new_label();
        if instances.need_assembly {
            self.code.runtime(None, RuntimeCall::Assemble(named), &[object]);
            self.jump_if_gone(object, done);
        } else if let Some(class) = exact {
            for (property, method) in self.program.initializers(class) {
                if !named.contains(&property) {
                    self.call_method(None, &method, receiver, exact, vec![object])?;
                    self.jump_if_gone(object, done);
                }
            }
        }
        if !exact.is_some_and(|class| self.constructs_nothing(class)) {
            self.call_method(None, &hooks::CONSTRUCT.into(), receiver, exact, vec![object])?;
        }
        self.code.place(done);
        self.code.copy(dst, object);
        Ok(())
    }

    /// A component or an initializer may have destroyed the new object, whose body is then no longer safe to use.
    fn jump_if_gone(&mut self, object: Var, label: Label) {
        let is_gone = self.code.bool();
        self.is_none(is_gone, object);
        self.code.jump_if(is_gone, true, label);
    }

    /// Whether `construct()` is empty. A longer body is not looked at, so an edit to it keeps this code.
    fn constructs_nothing(&mut self, class: ClassId) -> bool {
        let construct: FunctionId = self.program.method(class, &hooks::CONSTRUCT.into());
        self.program.size(construct) <= 1 && does_nothing(&self.program.body(construct))
    }
}
