//! Declares the globals of the REPL: see [`crate::prompt`]. Functions see the last version of a global. The input's own
//! statements and initializers see the version that was declared before them, as they would a local.

use bpvm_bytecode::{Span, Symbol};
use bpvm_grammar::ast::Entry;
use hashbrown::HashMap;

use super::{Declarer, Named, error};
use crate::Code;
use crate::check::is_within_bounds;
use crate::model::{Definition, Function, Head, Variable, VariableId, VariableKind};
use crate::prompt::{Prompt, Remembered, Step, Version, as_global, input_symbol, statement_runs};
use crate::types::Ty;

/// What the globals that an input declares add to its agenda.
#[derive(Default)]
pub(crate) struct EnteredGlobals {
    pub replaced: Vec<Version>,
    /// Each with the offset of its declaration.
    pub steps: Vec<(u32, Step)>,
}

/// The globals of an input, before they have their types.
#[derive(Default)]
pub(super) struct Entered {
    replaced: Vec<VariableId>,
    remembered: Vec<VariableId>,
    /// Each with the offset of its declaration, and the position of that among the entries.
    declared: Vec<(u32, usize, VariableId)>,
    /// The whole input, and its number.
    span: Span,
    number: u32,
    /// How many functions the input needs so far.
    functions: usize,
}

impl<'a> Declarer<'a, '_> {
    /// Declares the globals, after the names of the program.
    pub(super) fn declare_prompt(&mut self, prompt: Prompt<'_>, named: &mut Vec<Named<'a>>) -> Entered {
        let (file, input) = (prompt.file, self.files.parsed(prompt.file));
        self.file = file;
        let whole = Span { file, start: 0, end: input.source().text().trim_end().len() as u32 };
        let remembered: HashMap<&str, VariableId> =
            prompt.globals.iter().map(|global| (&*global.name, self.remember(global, whole))).collect();
        let input = input.parsed().tree;
        let functions = statement_runs(input).count() + usize::from(input.value.is_some());
        let mut entered = Entered { functions, span: whole, number: prompt.number, ..Entered::default() };
        entered.remembered.extend(prompt.globals.iter().map(|global| remembered[&*global.name]));
        for (position, &entry) in input.entries.iter().enumerate() {
            let item = match entry {
                Entry::Item(item) => item,
                Entry::Stmt(statement) => {
                    self.model.input.code.push(self.span(statement.span));
                    continue;
                }
            };
            let Some(name) = as_global(item).map(|global| global.name.text) else { continue };
            let versions = self.model.input.versions.entry(name.into()).or_insert_with(|| {
                entered.replaced.extend(remembered.get(name));
                Vec::from_iter(remembered.get(name).map(|&id| (0, id)))
            });
            if !versions.is_empty() {
                self.model.names.remove(name);
            }
            named.extend(self.declare_names([(file, item)].into_iter()));
            if let Some(&(.., Definition::Variable(id))) = named.last() {
                self.model.input.versions.entry(name.into()).or_default().push((item.span.end, id));
                self.model.input.code.push(self.span(item.span));
                entered.declared.push((item.span.start, position, id));
            }
        }
        let value = input.value.map(|value| self.span(value.span));
        self.model.input.code.extend(value);
        entered
    }

    /// Takes the initializers out of the input's globals, so that installing the program runs none of them.
    pub(super) fn finish_prompt(&mut self, mut entered: Entered) -> EnteredGlobals {
        self.check_remembered_types(&entered);
        if self.has_mistakes() {
            return EnteredGlobals::default();
        }
        let replaced = entered.replaced.into_iter().map(|id| self.version(id)).collect();
        let mut initializers: HashMap<Definition, usize> = self.generated.iter().map(|it| it.of).zip(0..).collect();
        let mut steps = Vec::new();
        for (offset, entry, id) in entered.declared {
            let version = self.version(id);
            let step = match initializers.remove(&Definition::Variable(id)) {
                Some(position) => {
                    entered.functions += 1;
                    let symbol =
                        input_symbol(self.files.parsed(entered.span.file), entered.number, entered.functions, entry);
                    let function = Function::new(Head::of_input(&symbol), Vec::new(), self.model[id].ty);
                    self.generated[position].of = Definition::Function(self.add_function(function));
                    Step::Compute(version, symbol)
                }
                None => match self.model[id].value.take() {
                    Some(value) => Step::Set(version, value),
                    // A syntax error has spoiled it, and the agenda will not be used.
                    None => continue,
                },
            };
            steps.push((offset, step));
        }
        let first_global = steps.first().map(|&(offset, _)| offset);
        for id in self.model.variable_ids() {
            let Variable { kind: VariableKind::Global { .. }, value: None, ty, ref head, .. } = self.model[id] else {
                continue;
            };
            if initializers.contains_key(&Definition::Variable(id)) {
                let comes_later = |span: &Span| {
                    span.file == entered.span.file && first_global.is_some_and(|first| first < span.start)
                };
                steps.extend(head.span().filter(comes_later).map(|span| (span.start, Step::Initialize(head.symbol()))));
            } else {
                self.model[id].value = self.model.start_value(ty);
                // It has no default to follow.
                self.model[id].flags.state = true;
            }
        }
        EnteredGlobals { replaced, steps }
    }

    /// An edit to a generic declaration can rule out an instance that a global has for its type.
    fn check_remembered_types(&mut self, entered: &Entered) {
        if self.has_mistakes() {
            return;
        }
        for &id in &entered.remembered {
            let Variable { head, ty, .. } = &self.model[id];
            if *ty == Ty::ERROR || !is_within_bounds(&self.model, &[], &[*ty]) {
                let message = format!("the global `{}` has a type that this change rules out", head.name);
                let help = format!("first give `{}` a value of another type, with `let`", head.name);
                self.report.add(error(Code::TypeArguments, entered.span, message).help(help));
            }
        }
    }

    fn remember(&mut self, global: &Remembered, span: Span) -> VariableId {
        let ty = self.model.find_type(&global.ty, &mut |key| self.findings.map_keys.push((key, span)));
        let mut head = Head::unwritten(global.name.clone());
        head.annotations.was.clone_from(&global.was);
        head.is_module_private = global.is_private;
        let variable = Variable::new(head, VariableKind::Global { mutable: global.mutable });
        let id = self.add_variable(Variable { ty, flags: global.flags, ..variable }, None);
        self.enter_top_level(Definition::Variable(id));
        id
    }

    /// Describes a version, and gives it storage of its own if it cannot share that of the last one.
    fn version(&mut self, id: VariableId) -> Version {
        let Variable { head, kind, ty, flags, .. } = &self.model[id];
        let (name, mutable) = (head.name.clone(), *kind == VariableKind::Global { mutable: true });
        let is_shared = self.model.input.versions[&name].last().is_some_and(|&(_, last)| self.model[last].ty == *ty);
        let storage = if is_shared { head.symbol() } else { Symbol::repl(format!("<{name} {}>", id.0)) };
        let (was, is_private) = (head.annotations.was.clone(), head.is_module_private);
        let global =
            Remembered { name, ty: self.model.types.lower(*ty).clone(), mutable, is_private, flags: *flags, was };
        self.model[id].head = head.clone().with_symbol(storage.clone());
        Version { global, storage }
    }
}
