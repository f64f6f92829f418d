//! From bytecode to the IR. This is where names are looked up, by walking the class chain.
//!
//! It takes one instruction at a time and is generous with temporaries, which `optimize` then removes. What is rare or
//! slow anyway becomes a [`RuntimeCall`].

mod calls;
mod closures;
mod debugging;
mod defers;
mod inlining;
mod loops;
mod objects;
mod places;
mod tasks;
mod values;
mod variants;

use std::sync::Arc;

use bpvm_bytecode::limits::FRAME_BYTES;
use bpvm_bytecode::{self as bytecode, Builtin, Bytecode, Callee, ClosureRole, Function, Instr, Reg, Type};
use bpvm_object::{ClassId, FunctionId, Kind, TypeId, WORD};
use hashbrown::HashMap;
use variants::Arrivals;

use super::BackEnd;
use super::assumption::Assumption;
use super::cache::{Form, Version};
use super::program_view::ProgramView;
use crate::Error;
use crate::ir::{Builder, Edge, In, InOut, Ir, Label, Op, Out, Receiver, RuntimeCall, Scope, Site, Var};
use crate::library::{self, Implementation};

struct Lowering<'m> {
    program: ProgramView<'m>,
    form: Form,
    back_end: BackEnd,
    code: Builder,
    body: Body,
    /// The functions that `body` is inlined in, outermost first, and its own.
    inline_stack: Vec<FunctionId>,
    spent: inlining::Spent,
    /// By their word, the function values that are certain.
    known: HashMap<u32, closures::Known>,
    /// The words of all the arguments of calls so far, which count toward the limit on a frame.
    passed_words: usize,
    /// The position of the last entry for a call that goes on between two statements, or 0.
    last_entry: usize,
    /// Only [`Form::Resumed`] has it.
    resumption: Option<tasks::Resumption>,
}

/// The function whose bytecode is being lowered.
#[derive(Default)]
struct Body {
    /// A native has none.
    code: Option<Arc<Bytecode>>,
    registers: Vec<Var>,
    /// For each register, once anything has asked.
    write_counts: Option<Vec<u32>>,
    /// For each instruction that is jumped to.
    labels: Vec<Option<Label>>,
    /// For each instruction.
    arrivals: Vec<Arrivals>,
    /// For each instruction, whether it is in a loop, here or in a function that this is inlined in. It is filled only for machine code.
    is_in_loop: Vec<bool>,
    /// Whether register 0 is an object that needs no check.
    has_self: bool,
    /// The class of `self`, if it is known.
    exact: Option<ClassId>,
    /// If it is inlined: where its result goes, and the label after it.
    exit: Option<(Option<Var>, Label)>,
    /// By the index of a loop over an array.
    cursors: HashMap<Reg, loops::CursorLoop>,
    /// By the position of a jump that [passes a stop point](bpvm_bytecode::StopPoint::passed_by), the label after that.
    past_stops: HashMap<u32, Label>,
}

/// Gives the assumptions that were made, even if it fails.
pub(super) fn lower(
    mut program: ProgramView<'_>,
    version: Version,
    back_end: BackEnd,
) -> (Result<Ir, Error>, Vec<Assumption>) {
    let (function, keeps_locals) = (program.body(version.function), program.keeps_locals(version.function));
    let mut lowering = Lowering {
        program,
        form: version.form,
        back_end,
        code: Builder::new(function.clone()),
        body: Body::default(),
        inline_stack: Vec::new(),
        spent: inlining::Spent::default(),
        known: HashMap::new(),
        passed_words: 0,
        last_entry: 0,
        resumption: None,
    };
    lowering.code.ir.result = function.result.as_ref().map(|ty| lowering.program.resolve(ty));
    lowering.code.ir.pinned = keeps_locals.then(Vec::new);
    let lowered = match version.form {
        Form::Called(exact) => lowering.called_form(version.function, &function, exact),
        Form::WithoutInlining => lowering.called_form(version.function, &function, None),
        Form::Resumed => lowering.resumed_form(version.function, &function),
    };
    lowering.clear_pinned_locals();
    (lowered.map(|()| lowering.code.ir), lowering.program.into_assumptions())
}

fn changes_self(function: &Function) -> bool {
    function.receiver.as_ref().is_some_and(|receiver| receiver.mutable)
}

fn is_defer(function: &Function) -> bool {
    function.closure.as_ref().is_some_and(|closure| closure.role == ClosureRole::Defer)
}

/// Whether a call of it can be left out.
pub fn does_nothing(function: &Function) -> bool {
    match &function.code {
        Some(code) => matches!(code.instrs.first(), Some(Instr::Return { value: None })) && !is_defer(function),
        None => matches!(Builtin::declaring(function).map(library::implementation), Some(Implementation::Empty)),
    }
}

/// Finds `move copy, local; call copy.method(); move local, copy`, which is how a `mut fn` is called, and gives the copy and
/// the local. Nothing can read the local during the call, and the copy has no other use, so the two can share their words.
fn needless_receiver_copy(instrs: &[Instr]) -> Option<(Reg, Reg)> {
    let [Instr::Move { dst: copy, src: local }, Instr::Call { callee, arguments, dst }, back] = instrs else {
        return None;
    };
    let is_receiver = matches!(callee, Callee::Struct(_) | Callee::Function(_)) && arguments.first() == Some(copy);
    let is_round_trip = is_receiver && *back == Instr::Move { dst: *local, src: *copy };
    (is_round_trip && *dst != Some(*local)).then_some((*copy, *local))
}

/// For each instruction, whether a jump goes back over it, or else `is_all`.
fn loop_bodies(code: &Bytecode, is_all: bool) -> Vec<bool> {
    let (mut is_in_loop, mut earliest_head) = (vec![is_all; code.instrs.len()], usize::MAX);
    for (position, instr) in code.instrs.iter().enumerate().rev() {
        earliest_head = instr.targets().iter().map(|label| label.0 as usize).fold(earliest_head, usize::min);
        is_in_loop[position] |= earliest_head <= position;
    }
    is_in_loop
}

impl Lowering<'_> {
    fn called_form(&mut self, id: FunctionId, function: &Function, exact: Option<ClassId>) -> Result<(), Error> {
        if let Some(class) = exact {
            // The code is for this class alone, so it has to go when the class does.
            self.program.instance_type(class);
        }
        // A closure is passed its own value where a method has its receiver.
        let first = match function.closure {
            Some(_) => Some(self.temporary(TypeId::ANY)),
            None => function.receiver.as_ref().map(|receiver| self.var_of(&receiver.ty)),
        };
        let params: Vec<Var> = function.params.iter().map(|param| self.var_of(&param.ty)).collect();
        self.code.ir.argument_words = first.iter().chain(&params).map(|argument| argument.words).sum();
        self.code.ir.params = params.iter().map(|param| param.ty).collect();
        let registers = match function.closure {
            Some(_) => self.open_closure(id, function, &params),
            None => first.into_iter().chain(params).collect(),
        };
        self.code.ir.own_object = function.runs_on_object().then(|| registers[0].first);
        self.body(id, registers, exact, None)
    }

    /// Lowers a function whose arguments are in these registers. With an `exit`, it is inlined at the present site.
    fn body(
        &mut self,
        id: FunctionId,
        mut registers: Vec<Var>,
        exact: Option<ClassId>,
        exit: Option<(Option<Var>, Label)>,
    ) -> Result<(), Error> {
        let mut function = self.program.body(id);
        if function.code.is_none()
            && self.trusts_locals()
            && let Some(equivalent) = self.program.equivalent(&function)
        {
            Arc::make_mut(&mut function).code = Some(equivalent);
        }
        let site = Site { scope: self.code.ir.scopes.len() as u32, instr: 0 };
        self.code.ir.scopes.push(Scope { function: id, caller: exit.map(|_| self.code.site) });
        let (mut labels, mut arrivals) = (Vec::new(), Vec::new());
        let instruction = self.instruction_for(&function, &registers);
        if let Some(code) = function.code.as_ref().filter(|_| instruction.is_none()) {
            for local in &code.registers[registers.len()..] {
                registers.push(self.var_of(&local.ty));
                self.check_frame_size()?;
            }
            for (copy, local) in code.instrs.windows(3).filter_map(needless_receiver_copy) {
                if copy.0 as usize >= function.input_types().count() && code.registers[copy.0 as usize].name.is_none() {
                    registers[copy.0 as usize] = registers[local.0 as usize];
                }
            }
            labels.resize(code.instrs.len(), None);
            arrivals.resize(code.instrs.len(), Arrivals::None);
            for (instr, position) in code.instrs.iter().zip(0..) {
                for target in instr.targets().iter().map(|label| label.0 as usize) {
                    arrivals[target] = if labels[target].is_none() { Arrivals::One(position) } else { Arrivals::Many };
                    labels[target].get_or_insert_with(|| self.code.new_label());
                }
            }
        }
        let (has_self, code, outer_selves) = (function.runs_on_object(), function.code.clone(), self.code.selves.len());
        if has_self && code.is_some() {
            self.code.selves.push(registers[0].input());
        }
        let is_in_loop = match &code {
            Some(code) if self.back_end == BackEnd::MachineCode => loop_bodies(code, self.is_in_loop()),
            _ => Vec::new(),
        };
        let body = Body { code, registers, is_in_loop, labels, arrivals, has_self, exact, exit, ..Body::default() };
        let outer = (std::mem::replace(&mut self.body, body), std::mem::replace(&mut self.code.site, site));
        self.inline_stack.push(id);
        match (instruction, &function.code) {
            (Some((op, result)), _) => {
                self.code.push(op);
                self.leave(Some(result), &function);
            }
            (None, None) => self.native_body(id, &function),
            (None, Some(code)) => {
                self.prepare_for_debugger(code);
                if is_defer(&function) {
                    self.code.runtime(None, RuntimeCall::PopDefer, &[]);
                }
                for (instr, position) in code.instrs.iter().zip(0..) {
                    self.code.site.instr = position;
                    if let Some(label) = self.body.labels[position as usize] {
                        self.code.place(label);
                    }
                    self.enter_at_boundaries(code);
                    self.probe_statements(id, &function, code);
                    self.instr(instr, &function)?;
                    self.check_frame_size()?;
                }
            }
        }
        self.inline_stack.pop();
        self.code.selves.truncate(outer_selves);
        (self.body, self.code.site) = outer;
        Ok(())
    }

    fn check_frame_size(&self) -> Result<(), Error> {
        if self.code.ir.words.len() + self.passed_words <= FRAME_BYTES / WORD {
            return Ok(());
        }
        let (name, limit) = (self.code.ir.function.qualified_name(), FRAME_BYTES >> 20);
        Err(Error::script(format_args!(
            "the locals and temporary values of `{name}` are past the limit of {limit} MiB"
        )))
    }

    fn instr(&mut self, instr: &Instr, function: &Function) -> Result<(), Error> {
        match *instr {
            Instr::Const { dst, ref value } => self.constant(self.var(dst), value)?,
            Instr::Move { dst, src } => self.move_register(dst, src),
            Instr::Load { dst, ref place } => self.load(self.var(dst), place)?,
            Instr::Store { ref place, src } => {
                self.store(place, self.var(src));
                self.probe_store(place);
            }
            Instr::Pin { object, ref path } => {
                let object = object.map(|object| self.var(object));
                self.code.runtime(None, RuntimeCall::Pin(path.clone()), object.as_slice());
            }
            Instr::Unary { op, dst, src } => self.unary(op, self.var(dst), self.var(src)),
            Instr::Binary { op, dst, left, right } => {
                self.code.binary(op, self.var(dst), self.var(left), self.var(right))
            }
            Instr::Vector { op, dst, left, right } => {
                self.code.vector(op, self.var(dst), self.var(left), self.var(right))
            }
            Instr::Compare { op, dst, left, right } => self.compare(op, self.var(dst), self.var(left), self.var(right)),
            Instr::IsNone { dst, src } => self.is_none(self.var(dst), self.var(src)),
            Instr::Wrap { dst, src } => self.wrap(self.var(dst), self.var(src)),
            Instr::Unwrap { dst, src } => self.unwrap(self.var(dst), src),
            Instr::ToAny { dst, src } => self.convert_to_any(self.var(dst), self.var(src)),
            Instr::Is { dst, src, ref ty } => self.test_type(self.var(dst), self.var(src), ty),
            Instr::Cast { dst, src } => self.cast(self.var(dst), self.var(src)),
            Instr::MakeStruct { dst, ref fields } => self.make_struct(self.var(dst), fields),
            Instr::MakeVariant { dst, variant, ref fields } => self.make_variant(self.var(dst), variant, fields),
            Instr::VariantField { dst, src, variant, ref field } => {
                self.variant_field(self.var(dst), src, variant, field)
            }
            Instr::MakeArray { dst, capacity } => {
                let dst = self.var(dst);
                self.code.runtime(Some(dst), RuntimeCall::NewArray { ty: dst.ty, capacity }, &[]);
            }
            Instr::MakeMap { dst } => {
                self.code.runtime(Some(self.var(dst)), RuntimeCall::NewMap(self.var(dst).ty), &[])
            }
            Instr::MakeFunction { dst, ref function } => self.make_function(dst, function),
            Instr::MakeClosure { dst, ref function, ref captures } => self.make_closure(dst, function, captures),
            Instr::MakeCell { dst, src } => self.make_cell(self.var(dst), self.var(src)),
            Instr::BindMethod { dst, object, ref method } => self.bind_method(dst, object, method),
            Instr::Format { dst, ref pieces } => self.format(self.var(dst), pieces),
            Instr::New { dst, ref class, ref arguments } => self.new_object(self.var(dst), class, arguments)?,
            Instr::Call { dst, ref callee, ref arguments } => {
                self.call(dst.map(|dst| self.var(dst)), callee, arguments)?
            }
            Instr::Start { dst, ref callee, ref arguments } => self.start(self.var(dst), callee, arguments)?,
            Instr::Await { dst, ref on } => self.wait(dst.map(|dst| self.var(dst)), on, function)?,
            Instr::Receive { dst, position } => {
                self.code.runtime(Some(self.var(dst)), RuntimeCall::Receive(position), &[])
            }
            Instr::Give { ref values } => {
                self.code.runtime(None, RuntimeCall::Give, &Vec::from_iter(values.iter().map(|&value| self.var(value))))
            }
            Instr::Defer { ref block } => self.defer(block),
            Instr::EndDefer { ref block } => self.end_defer(block)?,
            Instr::Bind { object, ref event, handler } => {
                self.change_handlers(RuntimeCall::Bind(event.clone()), object, handler)
            }
            Instr::Unbind { object, ref event, handler } => {
                self.change_handlers(RuntimeCall::Unbind(event.clone()), object, handler)
            }
            Instr::Emit { object, ref event, ref arguments } => self.emit(object, event, arguments)?,
            Instr::Return { value } => self.leave(value.map(|value| self.var(value)), function),
            Instr::Jump { target } => self.code.push(Op::Jump { to: self.edge(target) }),
            Instr::JumpIf { condition, target } => {
                self.code.push(Op::Branch { condition: self.input(condition), when: true, to: self.edge(target) });
            }
            Instr::JumpUnless { condition, target } => {
                self.code.push(Op::Branch { condition: self.input(condition), when: false, to: self.edge(target) });
            }
            Instr::Switch { value, ref targets } => {
                let to = targets.iter().map(|&target| self.edge(target)).collect();
                self.code.push(Op::Switch { value: self.input(value), to });
            }
            Instr::NextInt { counter, end, body } => {
                self.code.push(Op::NextInt {
                    counter: self.updated(counter),
                    end: self.input(end),
                    to: self.edge(body),
                });
            }
            Instr::NextIntInclusive { counter, last, body } => {
                let (counter, last) = (self.updated(counter), self.input(last));
                self.code.push(Op::NextIntInclusive { counter, last, to: self.edge(body) });
            }
            Instr::NextStep { counter, end, step, inclusive, body } => {
                let (counter, end, step) = (self.updated(counter), self.input(end), self.input(step));
                self.code.push(Op::NextStep { counter, end, step, inclusive, to: self.edge(body) });
            }
            Instr::BeginElements { index, array } => self.begin_elements(index, array),
            Instr::NextElement { dst, position, array, index, body } => {
                self.next_element(dst, position, array, index, body)
            }
            Instr::EndElements { index } => self.end_elements(index),
            Instr::BeginEntries { cursor, stamp, map } => {
                self.code.push(Op::MapStamp { dst: self.output(stamp), map: self.input(map) });
                self.code.push(Op::Const { dst: self.output(cursor), value: 0 });
            }
            Instr::NextEntry { key, value, map, cursor, stamp, body } => {
                let (entry, key_copy, value_copy) = self.pair(self.var(key).ty, self.var(value).ty);
                let (found, done) = (self.code.bool(), self.code.new_label());
                let (map, cursor, stamp) = (self.input(map), self.updated(cursor), self.input(stamp));
                self.code.push(Op::NextEntry { found: found.output(), dst: entry.outputs(), map, cursor, stamp });
                self.code.jump_if(found, false, done);
                self.code.copy(self.var(key), key_copy);
                self.code.copy(self.var(value), value_copy);
                self.code.push(Op::Jump { to: self.edge(body) });
                self.code.place(done);
            }
        }
        Ok(())
    }

    fn is_in_loop(&self) -> bool {
        self.body.is_in_loop.get(self.code.site.instr as usize) == Some(&true)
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

    /// A jump backward ends a turn of a loop.
    fn edge(&self, target: bytecode::Label) -> Edge {
        let label = self.body.past_stops.get(&self.code.site.instr).copied().or(self.body.labels[target.0 as usize]);
        let label = label.expect("every target has a label");
        Edge { label, costs_fuel: target.0 <= self.code.site.instr }
    }

    fn var_of(&mut self, ty: &Type) -> Var {
        let ty = self.program.resolve(ty);
        self.temporary(ty)
    }

    fn temporary(&mut self, ty: TypeId) -> Var {
        self.code.temporary(ty, |ty| self.program.type_info(ty))
    }

    /// Two values in a row: both together, which has no type of its own, and then each.
    fn pair(&mut self, left: TypeId, right: TypeId) -> (Var, Var, Var) {
        let first = self.code.ir.words.len() as u32;
        let (left, right) = (self.temporary(left), self.temporary(right));
        for word in &mut self.code.ir.words[first as usize..] {
            word.group = first;
        }
        let words = left.words + right.words;
        (Var { first: if words == 0 { 0 } else { first }, words, ty: left.ty }, left, right)
    }
}
