//! `await`, `async` and events, none of which needs an instruction of its own.
//!
//! An await that has to wait copies its locals into a record, hands that to a routine, and returns a blank result,
//! which nothing reads. In the form of the function that is resumed, a switch then leads to just after that return,
//! where the record is loaded again.
//!
//! A call whose await an edit has removed goes on between two statements. The resumed form gets an entry for each such
//! boundary that the last reload left a call at, and for no other.

use std::sync::Arc;

use bpvm_bytecode::{Awaited, Bytecode, Callee, Function, LoopPart, Name, Place, PlaceBase, Reg};
use bpvm_object::{Effort, FunctionId, Kind, Selector, TypeId, Value};

use super::Lowering;
use crate::link::ir::{Home, Var};
use crate::members::widen;
use crate::op::{Branch, In, Op, Out, Receiver, order};
use crate::tasks::{self, Due, Key, Suspension};
use crate::{Args, Call, Done, Error, Machine, library};

/// The arguments of the form that is resumed, and the label of each await in it.
pub(super) struct Resumption {
    record: Var,
    point: Var,
    given: Var,
    labels: Vec<u32>,
    /// The point and the label of each entry at a boundary, in the order of their instructions.
    boundaries: Vec<(u32, u32)>,
}

/// Says what an await waits for, from its operand and the time. An await of a call leaves that to the callee.
trait KeyMaker: Fn(Args<'_>, f64) -> Result<Option<Key>, Error> + Copy + Send + Sync + 'static {}

impl<F: Fn(Args<'_>, f64) -> Result<Option<Key>, Error> + Copy + Send + Sync + 'static> KeyMaker for F {}

impl Lowering<'_> {
    /// Lowers the form of an `async fn` that continues a waiting call.
    pub(super) fn resumed_form(&mut self, id: FunctionId, function: &Function) -> Result<(), Error> {
        let [record, point, given] = [TypeId::INT, TypeId::INT, TypeId::ANY].map(|ty| self.temporary(ty));
        self.ir.words.iter_mut().for_each(|word| word.home = Home::Fixed);
        self.ir.argument_words = 3;
        self.ir.result = function.result.as_ref().map(|ty| self.program.resolve(ty));
        let labels: Vec<u32> = body_of(function).awaits.points.iter().map(|_| self.ir.new_label()).collect();
        let wanted = self.program.boundaries(id).into_iter();
        let boundaries: Vec<(u32, u32)> = wanted.map(|boundary| (boundary, self.ir.new_label())).collect();
        for (position, &(boundary, label)) in boundaries.iter().enumerate() {
            let other = self.ir.new_label();
            if position + 1 < boundaries.len() || !labels.is_empty() {
                self.push(Op::JumpNotEqualConst { a: point.input(), b: boundary.into(), to: Branch::to_label(other) });
            }
            self.push(Op::Jump { to: Branch::to_label(label) });
            self.push(Op::Label { label: other });
        }
        match labels[..] {
            [] => {}
            [only] => self.push(Op::Jump { to: Branch::to_label(only) }),
            _ => {
                self.push(Op::Switch { value: point.input() });
                for label in &labels {
                    self.push(Op::Case { is_last: Some(label) == labels.last(), to: Branch::to_label(*label) });
                }
            }
        }
        self.resumption = Some(Resumption { record, point, given, labels, boundaries });
        self.body(id, Vec::new(), None, None)
    }

    pub(super) fn start(&mut self, dst: Var, callee: &Callee, arguments: &[Reg]) -> Result<(), Error> {
        self.call(None, callee, arguments)?;
        self.push_routine(Some(dst), &[], Arc::new(start_task), true);
        Ok(())
    }

    pub(super) fn wait(&mut self, dst: Option<Var>, on: &Awaited, function: &Function) -> Result<(), Error> {
        let (code, done) = (body_of(function), self.ir.new_label());
        let point = code.awaits.points.partition_point(|point| point.instr < self.body.site.instr);
        let loops =
            code.awaits.kept(point).iter().filter(|(name, _)| name.part == Some(LoopPart::Index)).count() as u32;
        let is_resumed = self.resumption.is_some();
        let at = Suspension { function: self.chain[0], point: point as u32, loops, is_resumed };
        let ty = self.program.record_type(code.kept_types(point));
        let kept: Vec<Reg> = code.awaits.kept(point).iter().map(|(_, local)| local.register).collect();
        match *on {
            Awaited::Delay(seconds) => self.suspend(at, ty, &kept, Some(seconds), end_of_delay),
            Awaited::Task(task) => {
                self.push(Op::CheckObject { object: self.receiver(task) });
                let condition = self.test(&[self.var(task)], |call| {
                    call.world().tasks.find(call.args().heap(), library::object(call.args(), 0)).is_some()
                });
                self.push(Op::JumpUnless { condition, to: Branch::to_label(done) });
                self.suspend(at, ty, &kept, Some(task), |args, _| Ok(Some(Key::end_of(library::object(args, 0)))));
            }
            Awaited::Event { object, ref name } => {
                self.refuse_plain_none(object);
                let event = self.program.selector(name);
                self.suspend(at, ty, &kept, Some(object), move |args, _| {
                    Ok(Some(Key::event(library::object(args, 0).word(), event)))
                });
            }
            Awaited::Call { ref callee, ref arguments } => {
                // `dst` may be a local that is kept, so it takes no blank.
                let (result, waits) = (dst.map(|dst| self.temporary(dst.ty)), self.ir.new_label());
                self.call(result, callee, arguments)?;
                let condition = self.test(&[], |call| call.world().tasks.is_unwinding());
                self.push(Op::JumpIf { condition, to: Branch::to_label(waits) });
                dst.into_iter().zip(result).for_each(|(dst, result)| self.copy(dst, result));
                self.push(Op::Jump { to: Branch::to_label(done) });
                self.push(Op::Label { label: waits });
                self.suspend(at, ty, &kept, None, |_, _| Ok(None));
            }
        }
        let blank = function.result.as_ref().map(|ty| self.var_of(ty));
        for word in blank.iter().flat_map(|blank| blank.first..blank.first + blank.words) {
            self.push(Op::Const { dst: Out(word), value: 0 });
        }
        self.leave(blank, function);
        if let Some(resumption) = &self.resumption {
            self.resume(resumption.labels[point], code, point, dst);
        }
        self.push(Op::Label { label: done });
        Ok(())
    }

    /// Adds the entries for the calls that go on just before the present instruction.
    pub(super) fn enter_at_boundaries(&mut self, code: &Bytecode) {
        let Some(resumption) = self.resumption.as_ref().filter(|_| self.body.exit.is_none()) else { return };
        let instr = |&(point, _): &(u32, u32)| code.awaits.boundary(point as usize).map(|boundary| boundary.instr);
        let (all, here) = (&resumption.boundaries, Some(self.body.site.instr));
        let first = all.partition_point(|entry| instr(entry) < here);
        let entries: Vec<_> = all[first..].iter().copied().take_while(|entry| instr(entry) == here).collect();
        for (point, label) in entries {
            let done = self.ir.new_label();
            self.push(Op::Jump { to: Branch::to_label(done) });
            self.resume(label, code, point as usize, None);
            // The call has been waiting, so the loops round it have their places in cursors, as they do at an await.
            self.last_move = self.ir.nodes.len();
            self.push(Op::Label { label: done });
        }
    }

    pub(super) fn change_handlers(&mut self, object: Reg, event: &Name, handler: Reg, binds: bool) {
        self.push(Op::CheckObject { object: self.receiver(object) });
        let (event, change) = (event.clone(), if binds { tasks::bind } else { tasks::unbind });
        self.routine(None, &[self.var(object), self.var(handler)], move |args| {
            change(library::object(args, 0), &event, &args.get(1)).map(|()| Value::None)
        });
    }

    /// Handlers are called from linked code, so that events nest as deeply as calls do.
    pub(super) fn emit(&mut self, object: Reg, event: &Name, arguments: &[Reg]) -> Result<(), Error> {
        let &Kind::Object(class) = self.kind(self.var(object)) else { unreachable!("only a class has events") };
        let property = self.program.property(class, event).expect("the event is declared");
        let handlers = self.temporary(property.ty);
        self.load(handlers, &Place::from(PlaceBase::Property { object, name: event.clone() }))?;
        let mark = self.temporary(TypeId::INT);
        self.push_routine(Some(mark), &[], Arc::new(mark_waits), true);

        let [body, call, next, done] = [(); 4].map(|()| self.ir.new_label());
        let (handler, is_none) = (self.temporary(self.element_type(handlers)), self.temporary(TypeId::BOOL));
        let skipped = self.temporary(TypeId::INT);
        self.push(Op::Const { dst: skipped.output(), value: 0 });
        // The outer cursor stays after the last handler that is bound now, whichever are unbound meanwhile. Either both
        // are opened or neither is, since the array does not change in between.
        for at_end in [true, false] {
            self.push(Op::OpenLoop { at_end, src: handlers.input(), if_empty: Branch::to_label(done) });
        }
        self.push(Op::Jump { to: Branch::to_label(next) });
        self.push(Op::Label { label: body });
        self.is_none(is_none, handler);
        self.push(Op::JumpUnless { condition: is_none.input(), to: Branch::to_label(call) });
        self.push(Op::AddIntConst { dst: skipped.output(), a: skipped.input(), b: 1 });
        self.push(Op::Jump { to: Branch::to_label(next) });
        self.push(Op::Label { label: call });
        let values: Vec<Var> = arguments.iter().map(|&argument| self.var(argument)).collect();
        self.call_value(None, handler, &values, true);
        self.push(Op::Label { label: next });
        self.push(Op::NextHandler { dst: handler.output(), to: Branch::to_label(body) });
        self.push(Op::CloseLoop {});
        self.push(Op::CloseLoop {});
        self.push(Op::JumpEqualConst { a: skipped.input(), b: 0, to: Branch::to_label(done) });
        self.routine(None, &[handlers, skipped], |args| {
            tasks::after_skipping(library::array(args, 0), library::int(args, 1) as usize);
            Ok(Value::None)
        });
        self.push(Op::Label { label: done });

        let event = self.program.selector(event);
        let operands: Vec<Var> = [self.var(object), mark].into_iter().chain(values.first().copied()).collect();
        self.native(None, &operands, Arc::new(move |call| resume_listeners(call, event)));
        Ok(())
    }

    /// Stores the locals and joins the unwinding. `key` is given the operand and the time.
    fn suspend(&mut self, at: Suspension, ty: TypeId, kept: &[Reg], operand: Option<Reg>, key: impl KeyMaker) {
        let (record, [elsewhere, done]) = (self.temporary(ty), [(); 2].map(|()| self.ir.new_label()));
        self.make_struct(record, kept);
        let receiver = self.body.has_self.then_some(Reg(0));
        let mut operands: Vec<Var> = operand.into_iter().chain(receiver).map(|register| self.var(register)).collect();
        let receiver = receiver.map(|_| operands.len() - 1);
        // A call that waits where it waited before, as in a loop, has a record of the right type to overwrite.
        if let Some(&Resumption { record: address, point, ref labels, ref boundaries, .. }) = self.resumption.as_ref() {
            if labels.len() + boundaries.len() > 1 {
                let to = Branch::to_label(elsewhere);
                self.push(Op::JumpNotEqualConst { a: point.input(), b: at.point.into(), to });
            }
            self.store_at(address.input(), 0, record);
            let suspend = routine(move |call| join_unwinding(call, at, receiver, None, key));
            self.push_routine(None, &operands, Arc::new(suspend), true);
            self.push(Op::Jump { to: Branch::to_label(done) });
        }
        self.push(Op::Label { label: elsewhere });
        let position = operands.len();
        operands.push(record);
        let suspend = routine(move |call| join_unwinding(call, at, receiver, Some(position), key));
        self.push_routine(None, &operands, Arc::new(suspend), true);
        self.push(Op::Label { label: done });
    }

    /// Where a resumed call goes on.
    fn resume(&mut self, label: u32, code: &Bytecode, point: usize, dst: Option<Var>) {
        let Some(&Resumption { record: address, given, .. }) = self.resumption.as_ref() else { return };
        self.push(Op::Label { label });
        let ty = self.program.record_type(code.kept_types(point));
        let structure = self.program.type_info(ty).structure().clone();
        let record = self.temporary(ty);
        if record.words > 0 {
            self.load_at(record, address.input(), 0);
        }
        for (field, (_, local)) in structure.own_properties().iter().zip(code.awaits.kept(point)) {
            self.load_part(self.var(local.register), record, std::slice::from_ref(&field.def.name));
        }
        if self.body.has_self {
            // Destroying it has cancelled the task. Were that ever missed, this is an error and not a wild read.
            self.push(Op::CheckObject { object: Receiver { is_self: false, ..self.receiver(Reg(0)) } });
        }
        if let Some(dst) = dst {
            self.routine(Some(dst), &[given], move |args| Ok(widen(args.get(0), dst.ty)));
        }
    }

    /// Fails on `none`, but lets a destroyed object through.
    fn refuse_plain_none(&mut self, object: Reg) {
        let (label, is_none) = (self.ir.new_label(), self.is_zero(self.input(object)));
        self.push(Op::JumpUnless { condition: is_none, to: Branch::to_label(label) });
        self.push(Op::CheckObject { object: self.receiver(object) });
        self.push(Op::Label { label });
    }

    fn is_zero(&mut self, a: In) -> In {
        let (result, b) = (self.temporary(TypeId::BOOL), self.word(0));
        self.push(Op::CompareInt { holds: order::EQUAL, dst: result.output(), a, b });
        result.input()
    }

    fn test(&mut self, arguments: &[Var], test: impl Fn(&Call<'_>) -> bool + Send + Sync + 'static) -> In {
        let result = self.temporary(TypeId::BOOL);
        let test = routine(move |call| {
            let holds = test(&call);
            call.finish(|_| Ok(Value::Bool(holds)))
        });
        self.push_routine(Some(result), arguments, Arc::new(test), true);
        result.input()
    }
}

/// `receiver` and `record` are positions among the arguments. There is no record if linked code has stored it already.
#[inline(always)]
fn join_unwinding(
    mut call: Call<'_>,
    at: Suspension,
    receiver: Option<usize>,
    record: Option<usize>,
    key: impl KeyMaker,
) -> Result<Done<'_>, Error> {
    let (args, world) = (call.args(), call.world());
    let key = key(args, world.time)?;
    if let Some(record) = record {
        if !at.is_resumed {
            // The scheduler's tables are counted after they grow, so this is where they meet the limit.
            args.heap().check_room(0)?;
        }
        args.store_record(record, world.tasks.records(args.heap()), world.tasks.position_for(at))?;
        call.machine().world.tasks.forget_record(at);
    }
    let args = call.args();
    let receiver = receiver.map(|position| library::object(args, position));
    let mut is_doomed = receiver.is_some_and(|receiver| receiver.is_destroyed());
    let receiver = receiver.map_or(0, |receiver| receiver.word());
    if key.is_some_and(|key| key.as_time().is_none()) {
        let awaited = library::object(args, 0);
        is_doomed |= awaited.is_destroyed();
        call.machine().world.tasks.awaited = Some(args.heap().root(&Value::Object(awaited))?);
    }
    let Machine { world, heap, .. } = call.machine();
    world.tasks.suspend(heap, at, receiver, is_doomed, key);
    call.finish_empty()
}

#[inline(always)]
fn end_of_delay(args: Args<'_>, now: f64) -> Result<Option<Key>, Error> {
    let seconds = library::float(args, 0);
    if !seconds.is_finite() {
        return Err(Error::script(format!("a delay must be finite, but this one is {seconds:?}")));
    }
    Ok(Some(Key::time(Due::of(now + seconds.max(0.0)))))
}

fn start_task(mut call: Call<'_>) -> Result<Done<'_>, Error> {
    let Machine { world, heap, .. } = call.machine();
    let handle = heap.root(&Value::Object(world.tasks.start(heap)?))?;
    call.finish(|args| Ok(args.heap().get(&handle)))
}

fn mark_waits(call: Call<'_>) -> Result<Done<'_>, Error> {
    let mark = call.world().tasks.mark();
    call.finish(|_| Ok(Value::Int(mark as i64)))
}

/// It is given the object, the mark, and the event's first argument if there is one.
fn resume_listeners(mut call: Call<'_>, event: Selector) -> Result<Done<'_>, Error> {
    let (owner, mark) = (library::object(call.args(), 0).word(), library::int(call.args(), 1) as u64);
    if call.machine().has_listeners(owner, event) {
        let root = |call: &Call<'_>| call.args().iter().nth(2).map(|first| call.args().heap().root(&first)).transpose();
        let first = root(&call).or_else(|_| {
            call.machine().collect(Effort::Full);
            root(&call)
        })?;
        call.machine().resume_listeners(owner, event, mark, first.as_ref())?;
    }
    call.finish_empty()
}

/// Gives a closure the signature of a routine.
fn routine<F: for<'c> Fn(Call<'c>) -> Result<Done<'c>, Error>>(function: F) -> F {
    function
}

fn body_of(function: &Function) -> &Bytecode {
    function.code.as_ref().expect("an `async fn` has a body")
}
