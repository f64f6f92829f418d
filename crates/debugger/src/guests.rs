//! The functions that an evaluation adds to the running program: its own, its closures, and the instances that only it calls.
//!
//! The program cannot be reloaded while a script is running, so these *guests* join it without that, and leave at its next edit.
//! Nothing may still need one then. So an evaluation can add no type, and cannot leave a closure or a waiting call behind.

use std::sync::Arc;

use bpvm_bytecode::{Bytecode, Callee, FileId, Function, Instr, Param, Program, Reg, RelativeSpan, Span, Symbol, Type};
use bpvm_object::Schema;

use crate::Result;

/// The functions of `extended` that the installed program lacks, ready to be run. `own` is that of the evaluation.
pub(crate) fn find(schema: &Schema, extended: &Program, own: &Symbol) -> Result<Vec<Arc<Function>>> {
    let types = (extended.structs.iter().map(|def| &def.symbol)).chain(extended.enums.iter().map(|def| &def.symbol));
    let mut missing = (types.filter(|symbol| schema.type_id(symbol).is_none()))
        .chain(extended.classes.iter().map(|def| &def.symbol).filter(|symbol| schema.class_id(symbol).is_none()))
        .chain(
            extended.constants.iter().map(|def| &def.symbol).filter(|symbol| schema.find_constant(symbol).is_none()),
        );
    if let Some(symbol) = missing.next() {
        return Err(format!("the program does not use `{symbol}`, and the debugger cannot add it"));
    }
    let mut guests = Vec::new();
    for function in extended.functions.iter().filter(|function| schema.find_function(&function.symbol).is_none()) {
        if function.is_async {
            return Err(format!(
                "the program does not use `{}`, and the debugger cannot add what waits",
                function.symbol
            ));
        }
        if function.code.as_ref().is_some_and(|code| !function.is_prelude() && may_keep_guest(schema, extended, code)) {
            return Err(
                "in the debugger, a closure can only be passed straight to a function of the library, such as `filter`"
                    .into(),
            );
        }
        let is_typed_in = function.origin == Span::default();
        guests.push(if is_typed_in { Arc::new(without_source(function, own)) } else { function.clone() });
    }
    Ok(guests)
}

/// Whether some code makes a value of a guest that may outlast the call.
fn may_keep_guest(schema: &Schema, extended: &Program, code: &Bytecode) -> bool {
    code.instrs.iter().any(|instr| match instr {
        Instr::MakeFunction { function, .. } if schema.find_function(function).is_some() => false,
        Instr::MakeFunction { dst, .. } | Instr::MakeClosure { dst, .. } => !is_only_lent(extended, code, *dst),
        Instr::Const { value, .. } => value.has_functions(),
        _ => false,
    })
}

/// Whether a function value goes straight to a function of the prelude that cannot keep it. The prelude has no globals, so it
/// could keep one only in its result or inside another argument. A temporary has just one use.
fn is_only_lent(extended: &Program, code: &Bytecode, value: Reg) -> bool {
    let has_function = |ty: &Type| ty.walk().any(|part| matches!(part, Type::Function(_)));
    let only_calls = |callee: &Function| {
        let others = callee.argument_types().filter(|ty| !matches!(ty, Type::Function(_)));
        callee.is_prelude() && !others.chain(&callee.result).any(has_function)
    };
    let lends = |instr: &Instr| match instr {
        Instr::Call { callee: Callee::Function(symbol), arguments, .. } if arguments.contains(&value) => {
            extended.functions.iter().any(|callee| callee.symbol == *symbol && only_calls(callee))
        }
        _ => false,
    };
    code.registers[value.0 as usize].name.is_none() && code.instrs.iter().any(lends)
}

/// The text of an evaluation is no file of the program. So its functions pass for the prelude's, which traces leave out and
/// errors do not quote.
fn without_source(function: &Function, own: &Symbol) -> Function {
    let mut function = Function { origin: Span { file: FileId::of_prelude(0), start: 0, end: 0 }, ..function.clone() };
    function.annotations.span = None;
    for span in function.code.iter_mut().flat_map(|code| Arc::make_mut(code).spans_mut()) {
        *span = RelativeSpan::default();
    }
    // Rust can call a method only on an object, so any other `self` becomes a parameter.
    if function.symbol == *own
        && !function.runs_on_object()
        && let Some(receiver) = function.receiver.take()
    {
        function.params.insert(0, Param { name: "self".into(), ty: receiver.ty, default: None });
    }
    function
}
