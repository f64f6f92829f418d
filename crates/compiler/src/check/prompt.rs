//! Checks a REPL input: see [`crate::prompt`]. Functions see the last version of a global. The input's own statements
//! and initializers see the version that was declared before them, as they would a local.

use bpvm_bytecode::{FileId, HostApi, Name, Span, Symbol, Type};
use bpvm_grammar::Bump;
use bpvm_grammar::ast::{self, Entry};
use hashbrown::HashMap;

use super::names::Operand;
use super::scope::Scope;
use super::written::type_declared_by;
use super::{Checker, run};
use crate::index::Index;
use crate::model::{Definition, Function, Head, Model, Variable, VariableId, VariableKind};
use crate::prompt::{Agenda, Prompt, Remembered, Step, Version, as_global};
use crate::tree::{Body, Stmt, StmtKind};
use crate::types::{Ty, TyKind};
use crate::{Declaration, Report};

/// As [`check`](super::check), with an input. The agenda means nothing if there is any error.
pub fn check_prompt<'a>(
    arena: &'a Bump,
    declarations: &[Declaration<'a>],
    prompt: Prompt<'a>,
    api: &'a HostApi,
    report: &mut Report,
) -> (Model<'a>, Agenda, Index<'a>) {
    let mut checker = run(arena, declarations, api, report, prompt.wants_index.then(Default::default), Some(prompt));
    let value = prompt.input.value.map(|value| checker.check_last_value(value, prompt.span.file));
    let index = if prompt.wants_index { checker.finish_index() } else { Index::default() };
    let agenda = if checker.report.has_errors() { Agenda::default() } else { Agenda { value, ..checker.agenda() } };
    (checker.model, agenda, index)
}

/// The parts of an input, once they are declared.
#[derive(Default)]
pub(super) struct Entered<'a> {
    /// The statements, initializers and last expression, in order.
    code: Vec<Span>,
    /// For each name that the input declares as a global, its versions, each with the offset where it comes in sight.
    versions: HashMap<&'a str, Vec<(u32, VariableId)>>,
    replaced: Vec<VariableId>,
    steps: Vec<Planned>,
    functions: usize,
}

enum Planned {
    Call(Name),
    Initialize(VariableId),
}

impl<'a> Checker<'a, '_> {
    /// Declares the globals and the statements, after the names of the program.
    pub(super) fn declare_prompt(&mut self, prompt: Prompt<'a>) -> Vec<(Declaration<'a>, Definition)> {
        let file = prompt.span.file;
        self.scope.file = file;
        let remembered: HashMap<&str, VariableId> =
            prompt.globals.iter().map(|global| (&*global.name, self.remember(global, prompt.span))).collect();
        let mut named = Vec::new();
        for group in prompt.input.entries.chunk_by(|a, b| matches!((a, b), (Entry::Stmt(_), Entry::Stmt(_)))) {
            let Entry::Item(item) = group[0] else {
                self.declare_statements(group, file);
                continue;
            };
            let Some(name) = as_global(item).map(|global| global.name.text) else { continue };
            if !self.entered.versions.contains_key(name) {
                self.entered.replaced.extend(remembered.get(name));
                self.entered.versions.insert(name, Vec::from_iter(remembered.get(name).map(|&id| (0, id))));
            }
            if !self.entered.versions[name].is_empty() {
                self.model.names.remove(name);
            }
            named.extend(self.declare_names(&[(file, item)]));
            if let Some(&(_, Definition::Variable(id))) = named.last() {
                self.entered.versions.entry(name).or_default().push((item.span.end, id));
                self.entered.code.push(self.span(item.span));
                self.entered.steps.push(Planned::Initialize(id));
            }
        }
        let value = prompt.input.value.map(|value| self.span(value.span));
        self.entered.code.extend(value);
        named
    }

    /// What a top-level name means at a place.
    pub(super) fn top_level(&self, name: &str, span: Span) -> Option<Definition> {
        let is_in_code = || {
            let begun = &self.entered.code[..self.entered.code.partition_point(|code| code.start <= span.start)];
            begun.last().is_some_and(|code| code.file == span.file && span.start < code.end)
        };
        match self.entered.versions.get(name) {
            Some(versions) if is_in_code() => {
                let in_sight = &versions[..versions.partition_point(|&(from, _)| from <= span.start)];
                in_sight.last().map(|&(_, id)| Definition::Variable(id))
            }
            _ => self.model.names.get(name).copied(),
        }
    }

    fn remember(&mut self, global: &'a Remembered, span: Span) -> VariableId {
        let ty = self.remembered_type(&global.ty, span);
        let mut head = Head::unwritten(global.name.clone());
        head.annotations.was.clone_from(&global.was);
        let variable = Variable::new(head, VariableKind::Global { mutable: global.mutable });
        let id = self.add_variable(Variable { ty, flags: global.flags, ..variable }, None);
        self.model.names.insert(&global.name, Definition::Variable(id));
        id
    }

    fn remembered_type(&mut self, ty: &Type, span: Span) -> Ty {
        let kind = match ty {
            Type::Struct(symbol) | Type::Enum(symbol) | Type::Object(symbol) => self.declared_type(symbol),
            Type::Interface(name) => self.declared_type(&Symbol::script(name.clone())),
            Type::Class(symbol) => match self.declared_type(symbol) {
                TyKind::Object(class) => TyKind::Class(class),
                _ => TyKind::Error,
            },
            Type::Array(element) => TyKind::Array(self.remembered_type(element, span)),
            Type::Map(key, value) => {
                let key = self.remembered_type(key, span);
                self.pending.map_keys.push((key, span));
                TyKind::Map(key, self.remembered_type(value, span))
            }
            Type::Function(signature) => {
                let params: Vec<Ty> = signature.params.iter().map(|param| self.remembered_type(param, span)).collect();
                let result = signature.result.as_ref().map_or(Ty::VOID, |result| self.remembered_type(result, span));
                TyKind::Function(self.slice(&params), result)
            }
            simple => return self.native_type(simple),
        };
        self.model.intern(kind)
    }

    /// A type by its symbol, which finds a native one even where the program has hidden its name.
    fn declared_type(&self, symbol: &Symbol) -> TyKind<'a> {
        let model = &self.model;
        let found = (model.names.get(&*symbol.name).copied().into_iter())
            .chain(model.class_ids().map(Definition::Class))
            .chain(model.struct_ids().map(Definition::Struct))
            .chain(model.enum_ids().map(Definition::Enum))
            .find(|&definition| model.head(definition).symbol() == *symbol);
        found.and_then(type_declared_by).unwrap_or(TyKind::Error)
    }

    fn declare_statements(&mut self, entries: &[Entry<'a>], file: FileId) {
        let statements = entries.iter().filter_map(|entry| match entry {
            Entry::Stmt(statement) => Some(*statement),
            Entry::Item(_) => None,
        });
        let statements = self.slice(&statements.collect::<Vec<_>>());
        let span = statements[0].span.to(statements[statements.len() - 1].span);
        let name = self.next_function_name();
        let function = self.arena.alloc(ast::Function {
            name: ast::Name { text: self.arena.alloc_str(&name), span },
            parameters: &[],
            result: None,
            body: Some(ast::Block { statements, span }),
        });
        let id = self.add_function(Function::new(Head::unwritten(name.clone()), Vec::new(), Ty::VOID));
        self.pending.bodies.push((id, file, function));
        self.entered.code.push(self.span(span));
        self.entered.steps.push(Planned::Call(name));
    }

    fn check_last_value(&mut self, expr: &ast::Expr<'a>, file: FileId) -> (Name, Option<Type>) {
        self.scope = Scope::new(file, None);
        let span = self.span(expr.span);
        let value = match expr.kind {
            ast::ExprKind::Postfix(..) | ast::ExprKind::Prefix(..) => match self.operand(expr, false) {
                Operand::Value(value) => value,
                operand => self.value_of(operand, span),
            },
            _ => self.infer_loosely(expr),
        };
        let value = if value.ty == Ty::NONE { self.convert(value, Ty::ANY) } else { value };
        self.check_map_keys();
        let kind = if value.ty == Ty::VOID { StmtKind::Expr(value) } else { StmtKind::Return(Some(value)) };
        let body =
            Body { locals: self.slice(&self.scope.locals), block: self.slice(&[Stmt { kind, span }]), end: span };
        let ty = (!matches!(value.ty, Ty::VOID | Ty::ERROR)).then(|| self.model.types.lower(value.ty).clone());
        (self.add_step_function(body, value.ty), ty)
    }

    /// Takes the initializers out of the globals, so that installing the program runs none of them.
    fn agenda(&mut self) -> Agenda {
        let replaced = std::mem::take(&mut self.entered.replaced).into_iter().map(|id| self.version(id)).collect();
        let mut steps = Vec::new();
        for step in std::mem::take(&mut self.entered.steps) {
            steps.push(match step {
                Planned::Call(function) => Step::Call(function),
                Planned::Initialize(id) => match (self.model[id].body.take(), self.model[id].value.take()) {
                    (Some(body), _) => Step::Compute(self.version(id), self.add_step_function(body, self.model[id].ty)),
                    (None, value) => Step::Set(self.version(id), value.expect("a global has a body or a value")),
                },
            });
        }
        for id in self.model.variable_ids() {
            if let Variable { kind: VariableKind::Global { .. }, value: None, body: None, ty, .. } = self.model[id] {
                self.model[id].value = self.start_value(ty);
                // It has no default to follow.
                self.model[id].flags.state = true;
            }
        }
        Agenda { replaced, steps, value: None }
    }

    /// Describes a version, and gives it a name of its own if it cannot share the storage of the last one.
    fn version(&mut self, id: VariableId) -> Version {
        let Variable { head, kind, ty, flags, .. } = &self.model[id];
        let (name, mutable) = (head.name.clone(), *kind == VariableKind::Global { mutable: true });
        let is_shared = self.entered.versions[&*name].last().is_some_and(|&(_, last)| self.model[last].ty == *ty);
        let storage = if is_shared { name.clone() } else { format!("<{name} {}>", id.0).into() };
        let was = head.annotations.was.clone();
        let global = Remembered { name, ty: self.model.types.lower(*ty).clone(), mutable, flags: *flags, was };
        self.model[id].head.name = storage.clone();
        Version { global, storage }
    }

    fn add_step_function(&mut self, body: Body<'a>, result: Ty) -> Name {
        let name = self.next_function_name();
        self.add_function(Function {
            body: Some(body),
            ..Function::new(Head::unwritten(name.clone()), Vec::new(), result)
        });
        name
    }

    fn next_function_name(&mut self) -> Name {
        self.entered.functions += 1;
        match self.entered.functions {
            1 => "<input>".into(),
            count => format!("<input, part {count}>").into(),
        }
    }
}
