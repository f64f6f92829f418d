//! `await`, `async` and events, none of which needs an instruction of its own.
//!
//! An await that has to wait copies its locals into a record, hands that to the scheduler, and returns a blank result,
//! which nothing reads. In the form of the function that is resumed, a switch then leads to just after that return,
//! where the record is loaded again.
//!
//! A call whose await an edit has removed goes on between two statements. The resumed form gets an entry for each such
//! boundary that the last reload left a call at, and for no other.

use bpvm_bytecode::{Awaited, BinaryOp, Bytecode, Callee, Function, LoopPart, Name, Place, PlaceBase, Reg};
use bpvm_object::{FunctionId, Kind, TypeId};

use super::Lowering;
use crate::Error;
use crate::ir::{Label, Memory, Op, Probe, Receiver, RuntimeCall, Suspend, Suspension, Var, Wait};

/// The arguments of the form that is resumed, and the label of each await in it.
pub(super) struct Resumption {
    record: Var,
    point: Var,
    given: Var,
    labels: Vec<Label>,
    /// The point and the label of each entry at a boundary, in the order of their instructions.
    boundaries: Vec<(u32, Label)>,
}

impl Lowering<'_> {
    /// Lowers the form of an `async fn` that continues a waiting call.
    pub(super) fn resumed_form(&mut self, id: FunctionId, function: &Function) -> Result<(), Error> {
        let [record, point, given] = [self.code.address(), self.code.int(), self.temporary(TypeId::ANY)];
        self.code.ir.argument_words = 3;
        self.probe(Probe::Resumed, &[]);
        let awaits = &body_of(function).awaits;
        self.code.ir.record_types = vec![None; awaits.points.len() + awaits.boundaries.len()];
        let labels: Vec<Label> = awaits.points.iter().map(|_| self.code.new_label()).collect();
        let wanted = self.program.boundaries(id).into_iter();
        let boundaries: Vec<(u32, Label)> = wanted.map(|boundary| (boundary, self.code.new_label())).collect();
        for (position, &(boundary, label)) in boundaries.iter().enumerate() {
            let other = self.code.new_label();
            if position + 1 < boundaries.len() || !labels.is_empty() {
                self.code.jump_if_equal(point.input(), boundary.into(), false, other);
            }
            self.code.jump(label);
            self.code.place(other);
        }
        let edges: Box<[_]> = labels.iter().map(|label| label.edge()).collect();
        match *edges {
            [] => {}
            [to] => self.code.push(Op::Jump { to }),
            _ => self.code.push(Op::Switch { value: point.input(), to: edges }),
        }
        self.resumption = Some(Resumption { record, point, given, labels, boundaries });
        self.body(id, Vec::new(), None, None)
    }

    pub(super) fn start(&mut self, dst: Var, callee: &Callee, arguments: &[Reg]) -> Result<(), Error> {
        self.call(None, callee, arguments)?;
        self.code.runtime(Some(dst), RuntimeCall::StartTask, &[]);
        Ok(())
    }

    pub(super) fn wait(&mut self, dst: Option<Var>, on: &Awaited, function: &Function) -> Result<(), Error> {
        let (code, done) = (body_of(function), self.code.new_label());
        let point = code.awaits.points.partition_point(|point| point.instr < self.code.site.instr);
        let (awaited, on) = match *on {
            Awaited::Delay(seconds) => (Some(seconds), Wait::Delay),
            Awaited::Every(seconds) => (Some(seconds), Wait::Every),
            // The scheduler makes the closures of the arms, from the call's record.
            Awaited::Race(_) => (None, Wait::Race),
            Awaited::Task(task) => {
                self.code.push(Op::CheckObject { object: self.receiver(task) });
                let is_pending = self.code.bool();
                self.code.runtime(Some(is_pending), RuntimeCall::IsTaskPending, &[self.var(task)]);
                self.code.jump_if(is_pending, false, done);
                (Some(task), Wait::Task)
            }
            Awaited::Event { object, ref name } => {
                // This fails on `none`, but lets a destroyed object through, which cancels the task.
                let is_object = self.code.new_label();
                self.code.jump_if_equal(self.input(object), 0, false, is_object);
                self.code.push(Op::CheckObject { object: self.receiver(object) });
                self.code.place(is_object);
                (Some(object), Wait::Event(self.program.selector(name)))
            }
            Awaited::Call { ref callee, ref arguments } => {
                // A callee that waits returns a blank. That must not reach `dst`, which may be a local that is kept.
                let (result, waits) = (dst.map(|dst| self.temporary(dst.ty)), self.code.new_label());
                self.call(result, callee, arguments)?;
                let is_unwinding = self.code.bool();
                self.code.runtime(Some(is_unwinding), RuntimeCall::IsUnwinding, &[]);
                self.code.jump_if(is_unwinding, true, waits);
                if let Some((dst, result)) = dst.zip(result) {
                    self.code.copy(dst, result);
                }
                self.code.jump(done);
                self.code.place(waits);
                (None, Wait::Callee)
            }
        };
        self.suspend(code, point, on, awaited);
        let blank = function.result.as_ref().map(|ty| self.var_of(ty));
        if let Some(blank) = blank {
            self.code.clear(blank);
        }
        self.leave(blank, function);
        if let Some(resumption) = &self.resumption {
            self.resume(resumption.labels[point], code, point, dst);
            if on == Wait::Every {
                self.code.runtime(None, RuntimeCall::NoteBeat, &[]);
            }
        }
        self.code.place(done);
        Ok(())
    }

    /// Whether the code that is being lowered can be entered between two of its statements.
    pub(super) fn has_entries_at_boundaries(&self) -> bool {
        self.body.exit.is_none() && self.resumption.as_ref().is_some_and(|own| !own.boundaries.is_empty())
    }

    /// Adds the entries for the calls that go on just before the present instruction.
    pub(super) fn enter_at_boundaries(&mut self, code: &Bytecode) {
        let Some(resumption) = self.resumption.as_ref().filter(|_| self.body.exit.is_none()) else { return };
        let instr = |&(point, _): &(u32, Label)| code.awaits.boundary(point as usize).map(|boundary| boundary.instr);
        let (all, here) = (&resumption.boundaries, Some(self.code.site.instr));
        let first = all.partition_point(|entry| instr(entry) < here);
        let entries: Vec<_> = all[first..].iter().copied().take_while(|entry| instr(entry) == here).collect();
        for (point, label) in entries {
            let done = self.code.new_label();
            self.code.jump(done);
            self.resume(label, code, point as usize, None);
            self.last_entry = self.code.ir.nodes.len();
            self.code.place(done);
        }
    }

    pub(super) fn change_handlers(&mut self, change: RuntimeCall, object: Reg, handler: Reg) {
        self.code.push(Op::CheckObject { object: self.receiver(object) });
        self.code.runtime(None, change, &[self.var(object), self.var(handler)]);
    }

    /// Handlers are called from linked code, so that events nest as deeply as calls do.
    pub(super) fn emit(&mut self, object: Reg, event: &Name, arguments: &[Reg]) -> Result<(), Error> {
        let &Kind::Object(class) = self.kind(self.var(object)) else { unreachable!("only a class has events") };
        let property = self.program.property(class, event).expect("the event is declared");
        let (owner, handlers) = (self.steady(object), self.temporary(property.ty));
        let values: Vec<Var> = arguments.iter().map(|&argument| self.steady(argument)).collect();
        self.load(handlers, &Place::from(PlaceBase::Property { object, name: event.clone() }))?;
        let timestamp = self.code.int();
        self.code.push(Op::Timestamp { dst: timestamp.output() });

        let [body, start, call, next, done] = [(); 5].map(|()| self.code.new_label());
        let (handler, is_none) = (self.temporary(self.element_type(handlers)), self.code.bool());
        let skipped = self.code.int();
        self.code.clear(skipped);
        // The outer cursor stays after the last handler that is bound now, whichever are unbound meanwhile. Either both
        // are opened or neither is, since the array does not change in between.
        for at_end in [true, false] {
            self.code.push(Op::OpenCursor { array: handlers.input(), at_end, if_empty: done.edge() });
        }
        self.code.jump(next);
        self.code.place(body);
        self.code.push(Op::JumpIfPlain { handler: handler.input(), to: call.edge() });
        self.is_none(is_none, handler);
        self.code.jump_if(is_none, false, start);
        self.code.push(Op::BinaryConst { dst: skipped.output(), op: BinaryOp::AddInt, a: skipped.input(), b: 1 });
        self.code.jump(next);
        self.code.place(start);
        self.start_handler(handler, &values);
        self.code.jump(next);
        self.code.place(call);
        self.call_indirect(None, handler, &values, true);
        self.code.place(next);
        self.code.push(Op::NextHandler { dst: handler.output(), to: body.edge() });
        self.code.push(Op::CloseCursor {});
        self.code.push(Op::CloseCursor {});
        self.code.jump_if_equal(skipped.input(), 0, true, done);
        self.code.runtime(None, RuntimeCall::DropDeadHandlers, &[handlers, skipped]);
        self.code.place(done);

        let (event, listeners, end) = (self.program.selector(event), self.code.int(), self.code.new_label());
        self.code.push(Op::Listeners { dst: listeners.output() });
        self.code.jump_if_equal(listeners.input(), 0, true, end);
        let operands: Vec<Var> = [owner, timestamp].into_iter().chain(values).collect();
        self.code.runtime(None, RuntimeCall::ResumeListeners(event), &operands);
        self.code.place(end);
        Ok(())
    }

    /// An `async` function is bound to an event inside a value of the event's own type, which says what to start.
    fn start_handler(&mut self, handler: Var, arguments: &[Var]) {
        let started = self.temporary(TypeId::ANY);
        self.code.runtime(Some(started), RuntimeCall::Started, &[handler]);
        self.call_indirect(None, Var { ty: handler.ty, ..started }, arguments, true);
        self.code.runtime(None, RuntimeCall::StartHandlerTask, &[]);
    }

    /// Stores the locals that are kept at an await, and hands the call to the scheduler.
    fn suspend(&mut self, code: &Bytecode, point: usize, on: Wait, awaited: Option<Reg>) {
        let ty = self.program.record_type(code.kept_types(point));
        let kept: Vec<Reg> = code.awaits.kept(point).iter().map(|(_, local)| local.register).collect();
        let (record, [new_record, done]) = (self.temporary(ty), [(); 2].map(|()| self.code.new_label()));
        self.make_struct(record, &kept);
        let receiver = self.body.has_self.then_some(Reg(0));
        let mut arguments: Vec<Var> = awaited.into_iter().chain(receiver).map(|register| self.var(register)).collect();
        let loops =
            code.awaits.kept(point).iter().filter(|(name, _)| name.part == Some(LoopPart::Index)).count() as u32;
        let is_resumed = self.resumption.is_some();
        let at = Suspension {
            function: self.inline_stack[0],
            point: point as u32,
            loops,
            is_resumed,
            has_defers: code.awaits.has_defers,
            receives: code.receives_at(point),
        };
        let mut suspend = Suspend { on, at, receiver: receiver.map(|_| arguments.len() - 1), record: None };
        // A call that waits where it waited before, as in a loop, has a record of the right type to overwrite.
        if let Some(resumption) = &self.resumption {
            if resumption.labels.len() + resumption.boundaries.len() > 1 {
                self.code.jump_if_equal(resumption.point.input(), point as u64, false, new_record);
            }
            self.store_to(Memory::Pointee(resumption.record.input()), 0, record);
            self.code.runtime(None, RuntimeCall::Suspend(suspend), &arguments);
            self.code.jump(done);
        }
        self.code.place(new_record);
        suspend.record = Some(arguments.len());
        arguments.push(record);
        self.code.runtime(None, RuntimeCall::Suspend(suspend), &arguments);
        self.code.place(done);
    }

    /// Where a resumed call goes on.
    fn resume(&mut self, label: Label, code: &Bytecode, point: usize, dst: Option<Var>) {
        let Some(&Resumption { record: address, given, .. }) = self.resumption.as_ref() else { return };
        self.code.place(label);
        let ty = self.program.record_type(code.kept_types(point));
        self.code.ir.record_types[point] = Some(ty);
        let structure = self.program.type_info(ty).structure().clone();
        let record = self.temporary(ty);
        if record.words > 0 {
            self.code.load(record, Memory::Pointee(address.input()), 0);
        }
        for (field, (_, local)) in structure.own_properties().iter().zip(code.awaits.kept(point)) {
            self.load_part(self.var(local.register), record, std::slice::from_ref(&field.def.name));
        }
        if self.body.has_self {
            // Destroying `self` cancels the task, so this never fails. It is here so that a bug in that would be an error
            // and not a read of freed memory.
            self.code.push(Op::CheckObject { object: Receiver { is_self: false, ..self.receiver(Reg(0)) } });
        }
        self.restore_defers(code, point);
        if let Some(dst) = dst {
            self.code.runtime(Some(dst), RuntimeCall::AwaitResult(dst.ty), &[given]);
        }
    }
}

fn body_of(function: &Function) -> &Bytecode {
    function.code.as_ref().expect("an `async fn` has a body")
}
