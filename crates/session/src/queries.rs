//! The REPL's questions that the public API cannot answer. None of them changes the program.

use bpvm::internal::{self, heap, machine};
use bpvm::{Context, ErrorKind, Handle, Result};
use bpvm_bytecode::{Annotations, Name, Program, SymbolKind, disasm};
use bpvm_compiler::index::CURSOR;
use bpvm_compiler::{Compiler, Report};
use hashbrown::HashSet;

use crate::source_set::Request;
use crate::{Session, not_found, parse};

impl Session {
    /// The type of an expression, which is not run.
    pub fn type_of(&self, cx: &Context, text: &str, line: u32) -> Result<String> {
        match self.compile(cx, self.source_set.clone(), text, line)?.agenda.value {
            Some((_, Some(ty))) => Ok(ty.to_string()),
            Some((_, None)) => Ok("no value".into()),
            None => Err(internal::error(ErrorKind::Compile, format_args!("`{text}` is not an expression"))),
        }
    }

    /// The names that could stand between two pieces of an input.
    pub fn names_between(&self, cx: &Context, before: &str, after: &str) -> Vec<String> {
        let (input, installed) = (parse(&format!("{before}{CURSOR}{after}"), 1), heap(cx).schema().program());
        let (request, mut report) = (Request { input, installed, up_to_date: &HashSet::new() }, Report::default());
        let assembly = self.source_set.clone().assemble(&request, &mut self.parses.borrow_mut(), &mut report);
        let mut compiler = Compiler::for_editor(internal::host_api(cx).clone());
        compiler.declare(&assembly.files, Some(assembly.prompt()), &mut report);
        let candidates = compiler.index_input(assembly.prompt().file).answer.into_iter().flat_map(|it| it.candidates);
        candidates.map(|entity| entity.name(compiler.model()).to_owned()).collect()
    }
}

/// The living objects of a class and its descendants, in creation order.
pub fn instances(cx: &mut Context, class: &str) -> Result<Vec<Handle>> {
    let missing = || not_found(format_args!("there is no class `{class}`"));
    let class = heap(cx).schema().find_class(class).ok_or_else(missing)?;
    machine(cx).drop_garbage_tasks();
    let objects = machine(cx).edit()?.instances(class)?;
    objects.iter().map(|object| internal::read(cx, object)).collect()
}

/// The name and the text of each value that is parked with an object.
pub fn parked(cx: &Context, object: &Handle) -> Result<Vec<(String, String)>> {
    let heap = heap(cx);
    let text = |value: bpvm_object::Value<'_>| {
        Ok::<_, bpvm_object::Fault>(value.readable(heap)?.quote_start(heap.typing(), disasm::SHOWN_CHARACTERS))
    };
    internal::object(cx, object)?.list_parked().into_iter().map(|(path, value)| Ok((path, text(value)?))).collect()
}

/// The bytecode of a function, of `Class.method`, or of all the methods of a class or struct.
pub fn disassemble_named(cx: &Context, name: &str) -> Result<String> {
    let (schema, program) = (heap(cx).schema(), heap(cx).schema().program());
    let inherited =
        name.rsplit_once('.').and_then(|(class, method)| schema.find_method(schema.find_class(class)?, method));
    let name = inherited.map_or_else(|| name.to_owned(), |method| schema.function(method).qualified_name());
    let mut functions = program.compiled_functions();
    functions.retain(|function| {
        let is_of_owner = function.receiver.as_ref().is_some_and(|receiver| receiver.ty.to_string() == name);
        is_of_owner || function.qualified_name() == name
    });
    if functions.is_empty() {
        return Err(not_found(format_args!("there is no bytecode for `{name}`")));
    }
    Ok(functions.iter().map(|function| disasm::function(function, &program.sources)).collect::<Vec<_>>().join("\n"))
}

/// The name and the annotations of each top-level declaration that a file or an input has made.
pub(crate) fn declarations(program: &Program) -> impl Iterator<Item = (&Name, &Annotations)> {
    (program.classes.iter().map(|def| (&def.symbol, &def.annotations)))
        .chain(program.structs.iter().map(|def| (&def.symbol, &def.annotations)))
        .chain(program.enums.iter().map(|def| (&def.symbol, &def.annotations)))
        .chain(program.interfaces.iter().map(|def| (&def.symbol, &def.annotations)))
        .chain(program.constants.iter().map(|def| (&def.symbol, &def.annotations)))
        .chain(program.globals.iter().map(|def| (&def.symbol, &def.annotations)))
        .chain(program.functions.iter().map(|def| (&def.symbol, &def.annotations)))
        .filter(|(symbol, _)| matches!(symbol.kind, SymbolKind::Declared | SymbolKind::Placement))
        .map(|(symbol, annotations)| (&symbol.name, annotations))
}
