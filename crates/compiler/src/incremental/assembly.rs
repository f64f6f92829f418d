//! Puts a program together. Whatever equals its namesake in the previous program is the very same `Arc`, so that a
//! reload can pass over it with one comparison of pointers.

use std::sync::Arc;

use bpvm_bytecode::{self as bytecode, ConstDef, Origin, Program, Span, Symbol};
use hashbrown::{HashMap, HashSet};

use super::declarations::Declarations;
use super::input::InputFunction;
use crate::codegen::{self, BodyCode, Code};
use crate::model::{Definition, FunctionId, Head, Holder, VariableKind};

/// The previous program's declarations of one kind.
struct Previous<'p, T>(HashMap<&'p Symbol, &'p Arc<T>>);

impl<'p, T: Eq> Previous<'p, T> {
    fn new(all: &'p [Arc<T>], symbol: impl Fn(&'p T) -> &'p Symbol) -> Self {
        Self(all.iter().map(|it| (symbol(it), it)).collect())
    }

    fn get(&self, symbol: &Symbol) -> Option<&'p Arc<T>> {
        self.0.get(symbol).copied()
    }

    /// The previous one of this symbol, if it is known to be current or proves equal to the one that `build` gives.
    fn keep_or(&self, symbol: &Symbol, is_current: bool, build: impl FnOnce() -> T) -> Arc<T> {
        match self.get(symbol) {
            Some(old) if is_current => old.clone(),
            old => {
                let new = build();
                old.filter(|&old| **old == new).cloned().unwrap_or_else(|| Arc::new(new))
            }
        }
    }
}

struct Assembler<'d> {
    declarations: &'d Declarations,
    previous: &'d Program,
}

impl Declarations {
    /// The program, which must have no errors.
    pub fn assemble(&mut self, previous: &Program, input: &[InputFunction]) -> Program {
        let assembler = Assembler { declarations: self, previous };
        let mut program = Program { sources: self.files.sources.clone(), ..Program::default() };
        assembler.add_types(&mut program);
        assembler.add_top_level(&mut program, input);
        self.is_assembled = true;
        program
    }
}

impl Assembler<'_> {
    fn add_types(&self, program: &mut Program) {
        let (model, previous) = (&self.declarations.model, self.previous);
        let enums = Previous::new(&previous.enums, |def| &def.symbol);
        for it in model.enums.iter().filter(|it| is_script(&it.head)) {
            let build = || codegen::enumeration(it);
            program.enums.push(enums.keep_or(&it.head.symbol(), self.is_current(&it.head), build));
        }
        let structs = Previous::new(&previous.structs, |def| &def.symbol);
        for it in model.struct_order.iter().map(|&id| &model[id]).filter(|it| is_script(&it.head)) {
            let old_methods = structs.get(&it.head.symbol()).map(|def| &def.methods[..]);
            let build = || codegen::structure(model, it, self.methods(&it.head, &it.methods, old_methods));
            program.structs.push(structs.keep_or(&it.head.symbol(), self.is_current(&it.head), build));
        }
        let interfaces = Previous::new(&previous.interfaces, |def| &def.symbol);
        for it in &model.interfaces {
            let old_methods = interfaces.get(&it.head.symbol()).map(|def| &def.methods[..]);
            let build = || codegen::interface(it, self.methods(&it.head, &it.methods, old_methods));
            program.interfaces.push(interfaces.keep_or(&it.head.symbol(), self.is_current(&it.head), build));
        }
        let classes = Previous::new(&previous.classes, |def| &def.symbol);
        let declared = model.class_order.iter().copied().filter(|&id| is_script(&model[id].head));
        for holder in declared.map(Holder::Class).chain(model.placement_ids().map(Holder::Placement)) {
            let (head, update_pins) = (model.holder_head(holder), model.settings(holder).update_pins);
            let old_methods = classes.get(&head.symbol()).map(|def| &def.methods[..]);
            // The lines of `update_pins` may be in other files, and have moved there.
            let has_same_pins = update_pins.is_none_or(|id| {
                let old = old_methods.and_then(|methods| methods.last()?.code.as_ref());
                old == self.declarations.generated.get(&Definition::Function(id))
            });
            let build = || {
                let own = if let Holder::Class(id) = holder { &model[id].methods[..] } else { &[] };
                codegen::class(model, holder, self.methods(head, &[own, update_pins.as_slice()].concat(), old_methods))
            };
            program.classes.push(classes.keep_or(&head.symbol(), self.is_current(head) && has_same_pins, build));
        }
    }

    fn add_top_level(&self, program: &mut Program, input: &[InputFunction]) {
        let (model, previous) = (&self.declarations.model, self.previous);
        let constants = Previous::new(&previous.constants, |def| &def.symbol);
        for it in model.variables.iter().filter(|it| matches!(it.kind, VariableKind::Const { .. })) {
            let build = || codegen::constant(model, it);
            program.constants.push(constants.keep_or(&it.head.symbol(), self.is_current(&it.head), build));
        }
        let globals = Previous::new(&previous.globals, |def| &def.symbol);
        for &id in &model.globals {
            let build = || codegen::global(model, &model[id], self.generated(Definition::Variable(id)));
            program.globals.push(globals.keep_or(&model[id].head.symbol(), self.is_current(&model[id].head), build));
        }
        let (functions, mut wrappers) = (Previous::new(&previous.functions, |def| &def.symbol), HashSet::new());
        for id in model.function_ids().filter(|&id| model[id].owner.is_none() && is_script(&model[id].head)) {
            let head = &model[id].head;
            let build = || self.function(head.symbol(), id);
            program.functions.push(functions.keep_or(&head.symbol(), self.is_current(head), build));
            if head.span().is_none() {
                wrappers.insert(head.symbol());
            }
        }
        for InputFunction { function, code } in input {
            let code = Code { bytecode: code.bytecode.clone(), origin: Span::default() };
            program.functions.push(Arc::new(codegen::function(model, function.head.symbol(), function, Some(code))));
        }

        // A body adds its local constants to the program, and a wrapper for each library function that it uses as a value.
        // Their spans date from when the body was checked, so they are moved to where it is now. Where several bodies need
        // the same wrapper, the first provides it.
        let written = self.declarations.written.iter().filter_map(|&body| {
            let (code, then) = self.body_code(body.function)?;
            let adds_any = !(code.constants.is_empty() && code.wrappers.is_empty());
            adds_any.then(|| (code, then, body.span(&self.declarations.files)))
        });
        for (code, then, now) in written.chain(input.iter().map(|it| (&it.code, Span::default(), Span::default()))) {
            for constant in &code.constants {
                program.constants.push(constants.keep_or(&constant.symbol, false, || {
                    let mut moved: ConstDef = constant.clone();
                    moved.annotations.span = moved.annotations.span.map(|span| span.relative_to(then).at(now));
                    moved
                }));
            }
            for wrapper in code.wrappers.iter().filter(|wrapper| wrappers.insert(wrapper.symbol.clone())) {
                let moved = || bytecode::Function { origin: origin_at(now), ..wrapper.clone() };
                program.functions.push(functions.keep_or(&wrapper.symbol, false, moved));
            }
        }
    }

    fn methods(
        &self,
        owner: &Head,
        ids: &[FunctionId],
        old: Option<&[Arc<bytecode::Function>]>,
    ) -> Vec<Arc<bytecode::Function>> {
        let (model, old) = (&self.declarations.model, Previous::new(old.unwrap_or_default(), |def| &def.symbol));
        let method = |&id: &FunctionId| {
            let symbol = owner.method_symbol(&model[id].head);
            old.keep_or(&symbol, false, || self.function(symbol.clone(), id))
        };
        ids.iter().map(method).collect()
    }

    fn function(&self, symbol: Symbol, id: FunctionId) -> bytecode::Function {
        let model = &self.declarations.model;
        let written = self.body_code(id).zip(model[id].head.span());
        let written =
            written.map(|((code, _), name)| Code { bytecode: code.bytecode.clone(), origin: origin_at(name) });
        codegen::function(model, symbol, &model[id], written.or_else(|| self.generated(Definition::Function(id))))
    }

    /// The code of a written body, and where its function was when that was made.
    fn body_code(&self, id: FunctionId) -> Option<(&BodyCode, Span)> {
        let outcome = &self.declarations.checked[id.0 as usize].as_ref()?.outcome;
        Some((outcome.code.as_ref()?, outcome.origin))
    }

    fn generated(&self, of: Definition) -> Option<Code> {
        self.declarations.generated.get(&of).map(|code| Code { bytecode: code.clone(), origin: Span::default() })
    }

    /// Whether the previous program was made from the same model, and the same text of this declaration's file.
    fn is_current(&self, head: &Head) -> bool {
        let (old, new) = (self.previous.sources.files(), &self.declarations.files.sources);
        self.declarations.is_assembled
            && head.span().is_some_and(|span| Arc::ptr_eq(&old[span.file.0 as usize], &new[span.file]))
    }
}

fn is_script(head: &Head) -> bool {
    head.origin == Origin::Script
}

/// The empty span at the start of a function's name.
fn origin_at(name: Span) -> Span {
    Span { end: name.start, ..name }
}
