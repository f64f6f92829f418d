//! From bytecode to executable instructions. This is where names are looked up, by walking the class chain.
//!
//! It takes one instruction at a time and is generous with temporaries, which `optimize` then removes. What is rare or
//! slow anyway becomes a *routine*: a Rust closure on safe values.

mod builtins;
mod calls;
mod folded;
mod loops;
mod places;
mod tasks;
mod values;

use std::sync::Arc;

use bpvm_bytecode::limits::FRAME_BYTES;
use bpvm_bytecode::{Callee, Function, Instr, Label, Reg, Type};
use bpvm_object::{ClassId, FunctionId, Kind, TypeId, Value, WORD};
use hashbrown::HashMap;

use super::assumption::Assumption;
use super::cache::{Form, Version};
use super::ir::{Extra, Home, Ir, Node, Scope, Site, Var, Word};
use super::program_view::ProgramView;
use crate::op::{Address, Branch, In, InOut, Ins, Op, Out, Outs, Receiver, Top};
use crate::{Args, Error, NativeFunction, library};

struct Lowering<'m> {
    program: ProgramView<'m>,
    ir: Ir,
    body: Body,
    /// The functions that `body` is inlined in, outermost first, and its own.
    chain: Vec<FunctionId>,
    /// The bytecode instructions inlined so far.
    inlined: usize,
    /// The position of the last instruction that may move an array's elements, or 0.
    last_move: usize,
    /// It is there if the function is being linked to be resumed.
    resumption: Option<tasks::Resumption>,
}

/// The function whose bytecode is being lowered.
#[derive(Default)]
struct Body {
    site: Site,
    registers: Vec<Var>,
    /// For each instruction that is jumped to.
    labels: Vec<Option<u32>>,
    /// Whether register 0 is an object that needs no check.
    has_self: bool,
    /// The class of `self`, if it is known.
    exact: Option<ClassId>,
    /// If it is inlined: where its result goes, and the label after it.
    exit: Option<(Option<Var>, u32)>,
    /// By the index of a loop over an array.
    cursors: HashMap<Reg, loops::CursorLoop>,
}

/// Gives the assumptions that were made, even if it fails.
pub fn lower(mut program: ProgramView<'_>, version: Version) -> (Result<Ir, Error>, Vec<Assumption>) {
    let function = program.body(version.function);
    let mut lowering = Lowering::new(program, Ir::new(version, function.clone()));
    let lowered = match version.form {
        Form::Called(exact) => lowering.called_form(version.function, &function, exact),
        Form::WithoutInlining => lowering.called_form(version.function, &function, None),
        Form::Resumed => lowering.resumed_form(version.function, &function),
    };
    (lowered.map(|()| lowering.ir), lowering.program.into_assumptions())
}

fn has_self(function: &Function) -> bool {
    function.receiver.as_ref().is_some_and(|receiver| matches!(receiver.ty, Type::Object(_)))
}

fn does_nothing(function: &Function) -> bool {
    match &function.code {
        Some(code) => matches!(code.instrs.first(), Some(Instr::Return { value: None })),
        None => library::is_empty_hook(function),
    }
}

/// A `mut fn` works on a copy that is stored back. Nothing can see a local in between, so it can be its own copy.
/// The compiler uses such a copy for nothing else.
fn needless_receiver_copy(instrs: &[Instr]) -> Option<(Reg, Reg)> {
    let [Instr::Move { dst: copy, src: local }, Instr::Call { callee: Callee::Struct(_), arguments, dst }, back] =
        instrs
    else {
        return None;
    };
    let is_round_trip = arguments[0] == *copy && *back == Instr::Move { dst: *local, src: *copy };
    (is_round_trip && *dst != Some(*local)).then_some((*copy, *local))
}

impl<'m> Lowering<'m> {
    fn new(program: ProgramView<'m>, ir: Ir) -> Self {
        Self { program, ir, body: Body::default(), chain: Vec::new(), inlined: 0, last_move: 0, resumption: None }
    }

    fn called_form(&mut self, id: FunctionId, function: &Function, exact: Option<ClassId>) -> Result<(), Error> {
        if let Some(class) = exact {
            self.program.depend_on_class(class);
        }
        let arguments: Vec<Var> = function.argument_types().map(|ty| self.var_of(ty)).collect();
        self.ir.words.iter_mut().for_each(|word| word.home = Home::Fixed);
        self.ir.argument_words = arguments.iter().map(|argument| argument.words).sum();
        self.ir.params = arguments[arguments.len() - function.params.len()..].iter().map(|param| param.ty).collect();
        self.ir.result = function.result.as_ref().map(|ty| self.program.resolve(ty));
        self.ir.does_nothing = does_nothing(function);
        self.ir.has_self = has_self(function);
        self.body(id, arguments, exact, None)?;
        self.ir.inlining = (self.ir.scopes.len() > 1).then_some(id);
        Ok(())
    }

    /// Lowers a function whose arguments are in these registers. With an `exit`, it is inlined at the present site.
    fn body(
        &mut self,
        id: FunctionId,
        mut registers: Vec<Var>,
        exact: Option<ClassId>,
        exit: Option<(Option<Var>, u32)>,
    ) -> Result<(), Error> {
        let function = self.program.body(id);
        let site = Site { scope: self.ir.scopes.len() as u32, instr: 0 };
        self.ir.scopes.push(Scope { function: id, caller: exit.map(|_| self.body.site) });
        let mut labels = Vec::new();
        if let Some(code) = &function.code {
            for local in &code.registers[registers.len()..] {
                registers.push(self.var_of(&local.ty));
                self.check_frame_size()?;
            }
            for (copy, local) in code.instrs.windows(3).filter_map(needless_receiver_copy) {
                if copy.0 as usize >= function.argument_types().count()
                    && code.registers[copy.0 as usize].name.is_none()
                {
                    registers[copy.0 as usize] = registers[local.0 as usize];
                }
            }
            labels.resize(code.instrs.len(), None);
            for target in code.instrs.iter().flat_map(Instr::targets) {
                labels[target.0 as usize].get_or_insert_with(|| self.ir.new_label());
            }
        }
        let has_self = has_self(&function);
        let body = Body { site, registers, labels, has_self, exact, exit, cursors: HashMap::new() };
        let outer = std::mem::replace(&mut self.body, body);
        self.chain.push(id);
        match &function.code {
            None => self.native_body(&function),
            Some(code) => {
                for (instr, position) in code.instrs.iter().zip(0..) {
                    self.body.site.instr = position;
                    if let Some(label) = self.body.labels[position as usize] {
                        self.push(Op::Label { label });
                    }
                    self.enter_at_boundaries(code);
                    self.instr(instr, &function)?;
                    self.check_frame_size()?;
                }
            }
        }
        self.chain.pop();
        self.body = outer;
        Ok(())
    }

    fn check_frame_size(&self) -> Result<(), Error> {
        if self.ir.words.len() <= FRAME_BYTES / WORD {
            return Ok(());
        }
        let (name, limit) = (self.ir.function.qualified_name(), FRAME_BYTES >> 20);
        Err(Error::script(format_args!(
            "the locals and temporary values of `{name}` are past the limit of {limit} MiB"
        )))
    }

    fn instr(&mut self, instr: &Instr, function: &Function) -> Result<(), Error> {
        match *instr {
            Instr::Const { dst, ref value } => self.constant(self.var(dst), value)?,
            Instr::Move { dst, src } => self.copy(self.var(dst), self.var(src)),
            Instr::Load { dst, ref place } => self.load(self.var(dst), place)?,
            Instr::Store { ref place, src } => self.store(place, self.var(src)),
            Instr::Pin { object, ref path } => self.pin(object.map(|object| self.var(object)), path),
            Instr::Unary { op, dst, src } => self.unary(op, self.output(dst), self.input(src)),
            Instr::Binary { op, dst, left, right } => {
                self.push(Op::Binary { op, dst: self.output(dst), a: self.input(left), b: self.input(right) });
            }
            Instr::Vector { op, dst, left, right } => self.vector(op, self.var(dst), self.var(left), self.var(right)),
            Instr::Compare { op, dst, left, right } => self.compare(op, self.var(dst), self.var(left), self.var(right)),
            Instr::IsNone { dst, src } => self.is_none(self.var(dst), self.var(src)),
            Instr::ToAny { dst, src } => self.convert_to_any(self.var(dst), self.var(src)),
            Instr::Is { dst, src, ref ty } => self.test_type(self.var(dst), self.var(src), ty),
            Instr::Cast { dst, src } => self.cast(self.var(dst), self.var(src)),
            Instr::MakeStruct { dst, ref fields } => self.make_struct(self.var(dst), fields),
            Instr::MakeArray { dst, capacity } => self.make_array(self.var(dst), capacity),
            Instr::MakeMap { dst } => self.make_map(self.var(dst)),
            Instr::MakeFunction { dst, ref function } => self.make_function(self.var(dst), function),
            Instr::BindMethod { dst, object, ref method } => self.bind_method(self.var(dst), object, method),
            Instr::Format { dst, ref pieces } => self.format(self.var(dst), pieces),
            Instr::New { dst, ref class, ref arguments } => self.new_object(self.var(dst), class, arguments)?,
            Instr::Call { dst, ref callee, ref arguments } => {
                self.call(dst.map(|dst| self.var(dst)), callee, arguments)?
            }
            Instr::Start { dst, ref callee, ref arguments } => self.start(self.var(dst), callee, arguments)?,
            Instr::Await { dst, ref on } => self.wait(dst.map(|dst| self.var(dst)), on, function)?,
            Instr::Bind { object, ref event, handler } => self.change_handlers(object, event, handler, true),
            Instr::Unbind { object, ref event, handler } => self.change_handlers(object, event, handler, false),
            Instr::Emit { object, ref event, ref arguments } => self.emit(object, event, arguments)?,
            Instr::Return { value } => self.leave(value.map(|value| self.var(value)), function),
            Instr::Jump { target } => self.push(Op::Jump { to: self.branch(target) }),
            Instr::JumpIf { condition, target } => {
                self.push(Op::JumpIf { condition: self.input(condition), to: self.branch(target) });
            }
            Instr::JumpUnless { condition, target } => {
                self.push(Op::JumpUnless { condition: self.input(condition), to: self.branch(target) });
            }
            Instr::Switch { value, ref targets } => {
                self.push(Op::Switch { value: self.input(value) });
                for (position, &target) in targets.iter().enumerate() {
                    self.push(Op::Case { is_last: position + 1 == targets.len(), to: self.branch(target) });
                }
            }
            Instr::NextInt { counter, end, body } => {
                self.push(Op::NextInt { counter: self.updated(counter), end: self.input(end), to: self.branch(body) });
            }
            Instr::NextIntInclusive { counter, last, body } => {
                let (counter, last) = (self.updated(counter), self.input(last));
                self.push(Op::NextIntInclusive { counter, last, to: self.branch(body) });
            }
            Instr::BeginElements { index, array } => self.begin_elements(index, array),
            Instr::NextElement { dst, array, index, body } => self.next_element(dst, array, index, body),
            Instr::EndElements { index } => self.end_elements(index),
            Instr::BeginEntries { cursor, stamp, map } => {
                self.push(Op::MapStamp { dst: self.output(stamp), map: self.input(map) });
                self.push(Op::Const { dst: self.output(cursor), value: 0 });
            }
            Instr::NextEntry { key, value, map, cursor, stamp, body } => {
                let (entry, key_copy, value_copy) = self.pair(self.var(key).ty, self.var(value).ty);
                let (found, done) = (self.temporary(TypeId::BOOL), self.ir.new_label());
                let (map, cursor, stamp) = (self.input(map), self.updated(cursor), self.input(stamp));
                self.push(Op::NextEntry { found: found.output(), dst: entry.outputs(), map, cursor, stamp });
                self.push(Op::JumpUnless { condition: found.input(), to: Branch::to_label(done) });
                self.copy(self.var(key), key_copy);
                self.copy(self.var(value), value_copy);
                self.push(Op::Jump { to: self.branch(body) });
                self.push(Op::Label { label: done });
            }
        }
        Ok(())
    }

    fn kind(&self, var: Var) -> &Kind {
        &self.program.type_info(var.ty).kind
    }

    /// The bytes in an array's element.
    fn stride(&self, array: Var) -> u32 {
        self.program.type_info(self.element_type(array)).size as u32
    }

    /// The type of an array's elements, or of a map's values.
    fn element_type(&self, container: Var) -> TypeId {
        let (&Kind::Array(element) | &Kind::Map(_, element)) = self.kind(container) else {
            unreachable!("the operand is a container")
        };
        element
    }

    fn var(&self, register: Reg) -> Var {
        self.body.registers[register.0 as usize]
    }

    fn input(&self, register: Reg) -> In {
        self.var(register).input()
    }

    fn output(&self, register: Reg) -> Out {
        self.var(register).output()
    }

    fn updated(&self, register: Reg) -> InOut {
        InOut(self.var(register).first)
    }

    fn receiver(&self, register: Reg) -> Receiver {
        Receiver { register: self.var(register).first, is_self: self.body.has_self && register == Reg(0) }
    }

    fn branch(&self, target: Label) -> Branch {
        let label = self.body.labels[target.0 as usize].expect("every target has a label");
        Branch { to: label as i32, fuel: u32::from(target.0 <= self.body.site.instr) }
    }

    fn var_of(&mut self, ty: &Type) -> Var {
        let ty = self.program.resolve(ty);
        self.temporary(ty)
    }

    fn temporary(&mut self, ty: TypeId) -> Var {
        let (first, info) = (self.ir.words.len() as u32, self.program.type_info(ty));
        let words = info.words() as u32;
        self.ir.words.extend((0..words).map(|_| Word { group: first, is_reference: false, home: Home::Anywhere }));
        info.references.iter().for_each(|word| self.ir.words[(first + word) as usize].is_reference = true);
        Var { first: if words == 0 { 0 } else { first }, words, ty }
    }

    /// Two values in a row: both together, which has no type of its own, and then each.
    fn pair(&mut self, left: TypeId, right: TypeId) -> (Var, Var, Var) {
        let first = self.ir.words.len() as u32;
        let (left, right) = (self.temporary(left), self.temporary(right));
        self.ir.words[first as usize..].iter_mut().for_each(|word| word.group = first);
        let words = left.words + right.words;
        (Var { first: if words == 0 { 0 } else { first }, words, ty: left.ty }, left, right)
    }

    /// A register that holds a word which is not a reference.
    fn word(&mut self, value: u64) -> In {
        let temporary = self.temporary(TypeId::INT);
        self.push(Op::Const { dst: temporary.output(), value });
        temporary.input()
    }

    fn copy(&mut self, dst: Var, src: Var) {
        match dst.words {
            0 => {}
            _ if dst.first == src.first => {}
            1 => self.push(Op::Move { dst: dst.output(), src: src.input() }),
            _ => self.push(Op::MoveMany { dst: dst.outputs(), src: src.inputs() }),
        }
    }

    fn push(&mut self, op: Op) {
        if loops::may_move_elements(&op) {
            self.last_move = self.ir.nodes.len();
        }
        self.ir.nodes.push(Node::new(op, self.body.site));
    }

    fn push_with(&mut self, op: Op, extra: Extra) {
        let position = self.ir.nodes.len();
        self.push(op);
        self.ir.nodes[position].extra = Some(Box::new(extra));
    }

    /// Runs Rust code that may call back into script.
    fn native(&mut self, result: Option<Var>, arguments: &[Var], function: NativeFunction) {
        self.push_routine(result, arguments, function, false);
    }

    /// Runs Rust code that works only on the heap, and changes nothing if it fails.
    fn routine(
        &mut self,
        result: Option<Var>,
        arguments: &[Var],
        function: impl for<'h> Fn(Args<'h>) -> Result<Value<'h>, Error> + Send + Sync + 'static,
    ) {
        self.push_routine(result, arguments, Arc::new(move |call| call.finish(&function)), true);
    }

    fn push_routine(&mut self, result: Option<Var>, arguments: &[Var], function: NativeFunction, can_retry: bool) {
        let op = Op::Native { top: Top::default(), routine: Address::NULL };
        self.push_with(op, Extra::Routine { function, arguments: arguments.to_vec(), result, can_retry });
    }
}

impl Var {
    fn input(self) -> In {
        In(self.first)
    }

    fn output(self) -> Out {
        Out(self.first)
    }

    fn inputs(self) -> Ins {
        Ins(self.first, self.words)
    }

    fn outputs(self) -> Outs {
        Outs(self.first, self.words)
    }

    /// One float of a vector.
    fn axis(self, axis: u32) -> Var {
        Var { first: self.first + axis, words: 1, ty: TypeId::FLOAT }
    }
}
