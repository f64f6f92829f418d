//! The REPL's questions that the public API cannot answer. None of them changes the program.

use bpvm::internal::{self, heap, machine};
use bpvm::{Context, ErrorKind, Handle, Result};
use bpvm_bytecode::{Annotations, Name, Origin, Program, SymbolKind, disasm, outermost_maker};
use bpvm_compiler::index::CURSOR;
use bpvm_compiler::{Compiler, Report};
use hashbrown::HashSet;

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
        let (input, up_to_date) = (parse(&format!("{before}{CURSOR}{after}"), 1), HashSet::new());
        let (request, mut report) = (self.request(cx, input, &up_to_date), Report::default());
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

/// The declaration of a static member such as `Enemy.count`, without its value or its parameters.
pub fn static_member(cx: &Context, class: &str, member: &str) -> Option<String> {
    let (program, name) = (heap(cx).schema().program(), format!("{class}.{member}"));
    let global = program.globals.iter().find(|def| *def.symbol.name == name).map(|def| ("static var", &def.ty));
    let constant = program.constants.iter().find(|def| *def.symbol.name == name).map(|def| ("const", &def.ty));
    let variable = global.or(constant).map(|(keyword, ty)| format!("{keyword} {member}: {ty}"));
    let function = heap(cx).schema().callable_named(Origin::Script, &name);
    variable.or(function.map(|_| format!("static fn {member}")))
}

/// The bytecode of a function, of `Class.method`, or of all the methods of a type. Their closures are listed too, and so
/// are the instances of what is generic.
pub fn disassemble_named(cx: &Context, name: &str) -> Result<String> {
    let (schema, program) = (heap(cx).schema(), heap(cx).schema().program());
    let inherited =
        name.rsplit_once('.').and_then(|(class, method)| schema.find_written_method(schema.find_class(class)?, method));
    let name = inherited.map_or_else(|| name.to_owned(), |method| schema.function(method).qualified_name());
    let mut functions = program.compiled_functions();
    functions.retain(|function| {
        let qualified = function.qualified_name();
        let maker = outermost_maker(&qualified);
        let is_asked_for = |own: &str| own == name || own.rsplit_once('.').is_some_and(|(owner, _)| owner == name);
        let is_named = qualified == name || is_asked_for(maker) || is_asked_for(&without_type_arguments(maker));
        is_named && !function.is_prelude()
    });
    if functions.is_empty() {
        return Err(not_found(format_args!("there is no bytecode for `{name}`")));
    }
    Ok(functions.iter().map(|function| disasm::function(function, &program.sources)).collect::<Vec<_>>().join("\n"))
}

/// `Pool.take` for `Pool<Shot>.take`.
fn without_type_arguments(name: &str) -> String {
    let (mut plain, mut depth) = (String::new(), 0usize);
    for character in name.replace("->", "").chars() {
        match character {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ if depth == 0 => plain.push(character),
            _ => {}
        }
    }
    plain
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
        .filter(|(_, annotations)| !annotations.is_prelude())
        .map(|(symbol, annotations)| (&symbol.name, annotations))
}
