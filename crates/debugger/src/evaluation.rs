//! Evaluates text in a call. The compiler makes a function of it, which the machine runs as a [guest](crate::guests). So it means
//! exactly what it would in the script.

use std::sync::Arc;

use bpvm_bytecode::{Function, Name, Span, Symbol, Type};
use bpvm_compiler::{Compiler, Diagnostic, Evaluation, ProgramInput};
use bpvm_object::{Array, FunctionId, Root, Value};
use bpvm_vm::{Error, ErrorKind, Machine, Target};
use hashbrown::HashMap;

use crate::calls::{Call, Local};
use crate::places::{Base, Place, root};
use crate::{Result, guests};

/// The calls and loop turns that one evaluation may make, so that an endless one gives the game back.
pub(crate) const FUEL: u64 = 10_000_000;

pub(crate) struct Evaluator {
    program_input: fn(&Machine) -> Option<ProgramInput>,
    /// The host's own compiler may have gone on to an edit that was refused, so the debugger has another.
    compiler: Option<Compiler>,
    /// A condition is evaluated at every hit, and a watch at every stop.
    compiled: HashMap<Key, Result<FunctionId>>,
    /// How many functions it has made.
    count: u64,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    text: String,
    /// The address of the call's function, and the instruction that it has got to.
    place: Option<(usize, u32)>,
    has_self: bool,
    expected: Option<Type>,
}

/// What some text can see of a call.
#[derive(Default)]
struct Scope {
    span: Option<Span>,
    receiver: Option<Local>,
    locals: Vec<Local>,
}

impl Evaluator {
    pub fn new(program_input: fn(&Machine) -> Option<ProgramInput>) -> Self {
        Self { program_input, compiler: None, compiled: HashMap::new(), count: 0 }
    }

    pub fn forget_program(&mut self) {
        self.compiled.clear();
    }

    /// Gives the value of the text, if it ends with an expression that has one. Without a call, it sees only the top level.
    pub fn evaluate(
        &mut self,
        machine: &mut Machine,
        call: Option<&Call>,
        text: &str,
        expected: Option<&Type>,
    ) -> Result<Option<Root>> {
        let (scope, place) = match call {
            Some(call @ Call::Live { function, instr, .. }) => {
                (Scope::of(machine, call, function, *instr, text), Some((Arc::as_ptr(function) as usize, *instr)))
            }
            Some(Call::Stalled(..)) | None => (Scope::default(), None),
        };
        let key = Key { text: text.into(), place, has_self: scope.receiver.is_some(), expected: expected.cloned() };
        let compiled = self.compiled.get(&key).cloned().unwrap_or_else(|| {
            let compiled = self.compile(machine, &scope, text, expected);
            self.compiled.insert(key, compiled.clone());
            compiled
        });
        run(machine, compiled?, &scope)
    }

    pub fn test(&mut self, machine: &mut Machine, call: Option<&Call>, condition: &str) -> Result<bool> {
        let value = self.evaluate(machine, call, condition, Some(&Type::Bool))?.ok_or("it is not an expression")?;
        Ok(matches!(machine.heap().get(&value), Value::Bool(true)))
    }

    /// Replaces each `{expression}` of a log message with its value, or with why it has none.
    pub fn interpolate(&mut self, machine: &mut Machine, call: Option<&Call>, message: &str) -> String {
        let (mut text, mut rest) = (String::new(), message);
        while let Some((before, expression, after)) = split_at_braces(rest) {
            text += before;
            // As a string of the language, it can have a format too.
            let value = self.evaluate(machine, call, &format!("\"{{{expression}}}\""), None);
            text += &match value.as_ref().map(|value| value.as_ref().map(|value| machine.heap().get(value))) {
                Ok(Some(Value::String(own))) => own.to_string(),
                Ok(_) => "<it is not an expression>".into(),
                Err(reason) => format!("<{reason}>"),
            };
            rest = after;
        }
        text + rest
    }

    fn compile(
        &mut self,
        machine: &mut Machine,
        scope: &Scope,
        text: &str,
        expected: Option<&Type>,
    ) -> Result<FunctionId> {
        self.count += 1;
        let symbol = Symbol::repl(format!("<evaluation {}>", self.count));
        let locals: Vec<(Name, Type)> =
            scope.locals.iter().map(|local| (local.name.clone(), local.ty.clone())).collect();
        let receiver = scope.receiver.as_ref().map(|own| &own.ty);
        let evaluation = Evaluation { text, symbol: &symbol, place: scope.span, receiver, locals: &locals, expected };
        let compiler = self.compiler.get_or_insert_with(|| Compiler::new(machine.natives().api.clone()));
        let input = (self.program_input)(machine).ok_or("no program is loaded")?;
        let compilation = compiler.compile_evaluation(&input, evaluation);
        if let Some(mistake) = compilation.diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
            return Err(describe(mistake));
        }
        let guests = guests::find(machine.heap().schema(), &compilation.program, &symbol)?;
        machine.add_guest_functions(guests);
        machine.heap().schema().find_function(&symbol).ok_or_else(|| "there is nothing to evaluate".into())
    }
}

impl Scope {
    fn of(machine: &Machine, call: &Call, function: &Function, instr: u32, text: &str) -> Self {
        let site = function.code.as_ref().and_then(|code| code.sites.get(instr as usize));
        let mut locals = call.locals();
        let receiver = locals.extract_if(.., |local| &*local.name == "self").next();
        // A closure may hold a `self` that it does not use, and whose body is gone.
        let has_body = |own: &Local| !matches!(own.held(machine), Ok(Value::Object(object)) if object.block().is_err());
        let names = Evaluation::names_in(text);
        locals.retain(|local| !local.is_shadowed && names.contains(&&*local.name));
        Self { span: site.map(|site| function.span(site.span)), receiver: receiver.filter(has_body), locals }
    }
}

/// Calls the function of an evaluation, and gives the call's locals what it has assigned to them.
fn run(machine: &mut Machine, function: FunctionId, scope: &Scope) -> Result<Option<Root>> {
    let place = |local: &Local| Place::from(Base::Local(local.clone()));
    let mut arguments = Vec::new();
    let mut receiver =
        scope.receiver.as_ref().map(|own| root(machine.heap(), &place(own).read(machine)?)).transpose()?;
    arguments.extend(receiver.take_if(|_| !machine.heap().schema().function(function).runs_on_object()));
    let mut copies = Vec::new();
    for local in &scope.locals {
        let (ty, heap) = (machine.resolve(&Type::array(local.ty.clone())), machine.heap());
        let mut cell = local.held(machine)?;
        if !local.is_cell {
            copies.push((local, arguments.len(), root(heap, &cell)?));
            let copy = heap.past_the_limit(|| Array::of_one(heap, ty, &cell));
            cell = Value::Array(copy.map_err(|_| format!("`{}` has no value yet", local.name))?);
        }
        arguments.push(root(heap, &cell)?);
    }
    let has_result = machine.heap().schema().function(function).result.is_some();
    let result = machine.on_own_fuel(FUEL, |machine| {
        machine.call(
            |machine| match receiver.as_ref().map(|object| machine.heap().get(object)) {
                Some(Value::Object(object)) => Ok(Target::Free(object, function)),
                Some(_) => Err(Error::script("`self` is none")),
                None => Ok(Target::Function(function)),
            },
            |list| arguments.iter().try_for_each(|argument| list.push(&list.heap().get(argument))),
            |heap, value| Ok(heap.past_the_limit(|| heap.root(&value.get()))?),
        )
    });
    for (local, position, before) in copies {
        let Some(now) = machine.heap().array_in(&arguments[position]).get(0) else { continue };
        // The local itself may have changed too, if the evaluation has resumed its task.
        if !now.is(&machine.heap().get(&before)) {
            let value = root(machine.heap(), &now)?;
            drop(now);
            place(local).write(machine, &value).map_err(|reason| format!("cannot set `{}`: {reason}", local.name))?;
        }
    }
    Ok(Some(result.map_err(explain)?).filter(|_| has_result))
}

fn explain(error: Error) -> String {
    match error.kind {
        ErrorKind::Fuel => format!("it was stopped after {FUEL} calls and loop turns"),
        _ => error.message.clone(),
    }
}

fn describe(mistake: &Diagnostic) -> String {
    Vec::from_iter([&mistake.message].into_iter().chain(&mistake.helps).cloned()).join("; ")
}

/// What comes before the first pair of braces, what is between them, and the rest.
fn split_at_braces(text: &str) -> Option<(&str, &str, &str)> {
    let ((before, inside), mut depth) = (text.split_once('{')?, 1);
    for (offset, brace) in inside.match_indices(['{', '}']) {
        depth += if brace == "{" { 1 } else { -1 };
        if depth == 0 {
            return Some((before, &inside[..offset], &inside[offset + 1..]));
        }
    }
    None
}
