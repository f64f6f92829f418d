//! Puts a program together. Whatever equals its namesake in the previous program is the very same `Arc`, so that a
//! reload can pass over it with one comparison of pointers.

use std::sync::Arc;

use bpvm_bytecode::{self as bytecode, ConstDef, Origin, Program, Sources, Span, Symbol, SymbolKind};
use hashbrown::{HashMap, HashSet};

use super::bodies::CheckedBody;
use super::declarations::Declarations;
use super::input::InputFunction;
use super::instances::Instances;
use crate::codegen::{self, BodyCode, Code};
use crate::model::{Bindings, Definition, FunctionId, Head, Holder, Model, Shapes};
use crate::types::{Ty, TyKind};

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
    model: &'d Model,
    previous: &'d Program,
    instances: &'d Instances,
    /// The instances of each type that is there on demand, by name.
    types: HashMap<Definition, Vec<Ty>>,
}

impl Declarations {
    /// The program, which must have no errors.
    pub fn assemble(
        &mut self,
        previous: &Program,
        sources: Sources,
        instances: &Instances,
        input: &[InputFunction],
    ) -> Program {
        let (model, mut types) = (&self.model, HashMap::<_, Vec<_>>::new());
        for ty in instances.types() {
            types.entry(model.owner_of(ty).expect("it is a declared type")).or_default().push(ty);
        }
        for list in types.values_mut() {
            list.sort_by_cached_key(|&ty| model.symbol_of(ty));
        }
        let assembler = Assembler { declarations: self, model, previous, instances, types };
        let mut program = Program { sources, ..Program::default() };
        assembler.add_value_types(&mut program);
        assembler.add_classes(&mut program);
        assembler.add_top_level(&mut program, input);
        assembler.add_parts_of_bodies(&mut program, input);
        self.is_assembled = true;
        program
    }
}

impl Assembler<'_> {
    fn add_value_types(&self, program: &mut Program) {
        let (model, previous) = (self.model, self.previous);
        let enums = Previous::new(&previous.enums, |def| &def.symbol);
        for id in model.enum_ids() {
            for ty in self.types_of(Definition::Enum(id)) {
                let build = || codegen::enumeration(model, id, ty);
                program.enums.push(enums.keep_or(&model.symbol_of(ty), self.is_current(&model[id].head), build));
            }
        }
        let instances = model
            .struct_order
            .iter()
            .flat_map(|&id| self.types_of(Definition::Struct(id)).into_iter().map(move |ty| (id, ty)));
        let mut ordered: Vec<_> = instances.collect();
        // An instance can hold its type arguments inline, so the order of the declarations is not enough.
        if self.types.keys().any(|definition| matches!(definition, Definition::Struct(_) | Definition::Enum(_))) {
            let mut shapes = Shapes::new(model);
            ordered.sort_by_cached_key(|&(_, ty)| (shapes.facts(ty).map(|facts| facts.depth), model.symbol_of(ty)));
        }
        let structs = Previous::new(&previous.structs, |def| &def.symbol);
        for (id, ty) in ordered {
            let symbol = model.symbol_of(ty);
            let old_methods = structs.get(&symbol).map(|def| &def.methods[..]);
            let build =
                || codegen::structure(model, id, ty, self.methods(&symbol, ty, &model[id].methods, old_methods));
            program.structs.push(structs.keep_or(&symbol, self.is_current(&model[id].head), build));
        }
    }

    fn add_classes(&self, program: &mut Program) {
        let (model, previous) = (self.model, self.previous);
        let interfaces = Previous::new(&previous.interfaces, |def| &def.symbol);
        for it in &model.interfaces {
            let symbol = it.head.symbol();
            let old_methods = interfaces.get(&symbol).map(|def| &def.methods[..]);
            let build = || codegen::interface(it, self.methods(&symbol, Ty::VOID, &it.methods, old_methods));
            program.interfaces.push(interfaces.keep_or(&symbol, self.is_current(&it.head), build));
        }
        let classes = Previous::new(&previous.classes, |def| &def.symbol);
        for holder in
            model.class_order.iter().copied().map(Holder::Class).chain(model.placement_ids().map(Holder::Placement))
        {
            for root in self.types_of(Definition::Class(model.root_class(holder))) {
                let (symbol, update_pins) = (model.holder_symbol(root, holder), model.settings(holder).update_pins);
                let old_methods = classes.get(&symbol).map(|def| &def.methods[..]);
                // The lines of `update_pins` may be in other files, and have moved there.
                let has_same_pins = update_pins.is_none_or(|id| {
                    let old = old_methods.and_then(|methods| methods.last()?.code.as_ref());
                    let new = self
                        .declarations
                        .generated
                        .get(&symbol.child(SymbolKind::Declared, model[id].head.member_name()));
                    old == new.map(|code| &code.bytecode)
                });
                let build = || {
                    let own = if let Holder::Class(id) = holder { &model[id].methods[..] } else { &[] };
                    let ids = [own, update_pins.as_slice()].concat();
                    codegen::class(
                        model,
                        root,
                        holder,
                        self.methods(&symbol, model.holder_type(root, holder), &ids, old_methods),
                    )
                };
                program.classes.push(classes.keep_or(
                    &symbol,
                    self.is_current(model.holder_head(holder)) && has_same_pins,
                    build,
                ));
            }
        }
        let declared = model.class_ids().filter(|&id| Some(id) != model.typed_component);
        program.declared_classes =
            declared.flat_map(|id| self.types_of(Definition::Class(id))).map(|ty| model.symbol_of(ty)).collect();
    }

    fn add_top_level(&self, program: &mut Program, input: &[InputFunction]) {
        let (model, previous, none) = (self.model, self.previous, Bindings::default());
        let constants = Previous::new(&previous.constants, |def| &def.symbol);
        for it in model.variable_ids().filter(|&id| model.is_always_there(id)).map(|id| &model[id]) {
            let build = || codegen::constant(model, it);
            program.constants.push(constants.keep_or(&it.head.symbol(), self.is_current(&it.head), build));
        }
        let globals = Previous::new(&previous.globals, |def| &def.symbol);
        for it in model.globals.iter().map(|&id| &model[id]) {
            let symbol = it.head.symbol();
            let build = || codegen::global(model, it, self.generated(&symbol));
            program.globals.push(globals.keep_or(&symbol, self.is_current(&it.head), build));
        }
        let functions = Previous::new(&previous.functions, |def| &def.symbol);
        // The function that holds an event's parameters has no `self`, and is no function of the program.
        let events: HashSet<FunctionId> = model.variables.iter().filter_map(|variable| variable.event).collect();
        let is_listed = |&id: &FunctionId| {
            model.is_free(id)
                && is_script(&model[id].head)
                && !model.is_on_demand(Definition::Function(id))
                && !events.contains(&id)
        };
        let plain = model.function_ids().filter(is_listed).map(|id| (model.function_symbol(id, &[]), id, &[][..]));
        let instances = self.instances.functions.iter().filter(|&&(_, id, _)| model.is_free(id));
        for (symbol, id, arguments) in
            plain.chain(instances.map(|(symbol, id, list)| (symbol.clone(), *id, &model.types[*list])))
        {
            let build = || {
                let mut function = self.function(symbol.clone(), id, &Bindings::new(&model[id].generics, arguments));
                function.annotations.was = model.old_function_names(id, arguments);
                function
            };
            program.functions.push(functions.keep_or(&symbol, self.is_current(&model[id].head), build));
        }
        for InputFunction { function, code, .. } in input {
            let (symbol, code) =
                (function.head.symbol(), Code { bytecode: code.bytecode.clone(), origin: Span::default() });
            program.functions.push(
                functions
                    .keep_or(&symbol, false, || codegen::function(model, symbol.clone(), function, &none, Some(code))),
            );
        }
    }

    /// A body adds its local constants to the program, its closures, and a wrapper for each library function that it uses as a
    /// value. Their spans date from when the body was checked, so they are moved to where it is now. Where several bodies have
    /// the same wrapper or constant, the first provides it.
    fn add_parts_of_bodies(&self, program: &mut Program, input: &[InputFunction]) {
        let Declarations { written, checked, on_demand, instances, generated, files, .. } = self.declarations;
        let constants = Previous::new(&self.previous.constants, |def| &def.symbol);
        let functions = Previous::new(&self.previous.functions, |def| &def.symbol);
        let plain = written.iter().filter(|body| !on_demand.contains_key(&body.function));
        let bodies = (plain.map(|body| (body, checked[body.function.0 as usize].as_ref())))
            .chain(self.instances.functions.iter().map(|(symbol, id, _)| (&on_demand[id], instances.get(symbol))));
        let bodies = bodies.filter_map(|(body, checked)| {
            let (code, then) = code_of(checked)?;
            let adds_any = !(code.constants.is_empty() && code.functions.is_empty());
            adds_any.then(|| (code, then, body.span(files)))
        });
        let declared = generated.fixed.iter().map(|(symbol, _)| symbol).chain(&self.instances.generated);
        let unmoved = declared.filter_map(|symbol| generated.get(symbol)).chain(input.iter().map(|it| &it.code));
        let unmoved = unmoved.chain([&generated.of_constants]);

        let makers = Previous::new(&self.previous.constant_makers, |def| &def.symbol);
        let (mut seen, mut seen_makers) = (HashSet::new(), HashSet::new());
        for constant in generated.constants.iter().filter(|it| seen.insert(it.symbol.clone())) {
            program.constants.push(constants.keep_or(&constant.symbol, false, || constant.clone()));
        }
        for (code, then, now) in bodies.chain(unmoved.map(|code| (code, Span::default(), Span::default()))) {
            let moved = |span: Option<Span>| span.map(|span| span.relative_to(then).at(now));
            for constant in code.constants.iter().filter(|it| seen.insert(it.symbol.clone())) {
                program.constants.push(constants.keep_or(&constant.symbol, false, || {
                    let mut constant: ConstDef = constant.clone();
                    constant.annotations.span = moved(constant.annotations.span);
                    constant
                }));
            }
            let moved_function = |function: &bytecode::Function| {
                let mut function = bytecode::Function { origin: origin_at(now), ..function.clone() };
                function.annotations.span = moved(function.annotations.span);
                function
            };
            for function in code.functions.iter().filter(|it| seen.insert(it.symbol.clone())) {
                program.functions.push(functions.keep_or(&function.symbol, false, || moved_function(function)));
            }
            for maker in code.constant_makers.iter().filter(|it| seen_makers.insert(it.symbol.clone())) {
                program.constant_makers.push(makers.keep_or(&maker.symbol, false, || moved_function(maker)));
            }
        }
    }

    /// The types that a declaration gives the program: its own, its instances, or for one of the host's none.
    fn types_of(&self, definition: Definition) -> Vec<Ty> {
        match self.model.head(definition).origin {
            Origin::Native => Vec::new(),
            Origin::Script if self.model.is_on_demand(definition) => {
                self.types.get(&definition).cloned().unwrap_or_default()
            }
            Origin::Script => vec![self.model.intern(definition.type_kind().unwrap_or(TyKind::Error))],
        }
    }

    /// Those of `ids` that are members at run time, in an owner whose values have a type.
    fn methods(
        &self,
        owner: &Symbol,
        ty: Ty,
        ids: &[FunctionId],
        old: Option<&[Arc<bytecode::Function>]>,
    ) -> Vec<Arc<bytecode::Function>> {
        let (model, old) = (self.model, Previous::new(old.unwrap_or_default(), |def| &def.symbol));
        let bindings = model.bindings_of(ty);
        let method = |&id: &FunctionId| {
            let symbol = owner.child(SymbolKind::Declared, model[id].head.member_name());
            old.keep_or(&symbol, false, || self.function(symbol.clone(), id, &bindings))
        };
        ids.iter().filter(|&&id| !model.is_free(id)).map(method).collect()
    }

    fn function(&self, symbol: Symbol, id: FunctionId, bindings: &Bindings) -> bytecode::Function {
        let Declarations { checked, on_demand, instances, .. } = self.declarations;
        let checked =
            if on_demand.contains_key(&id) { instances.get(&symbol) } else { checked[id.0 as usize].as_ref() };
        let written = code_of(checked).filter(|_| !self.model[id].is_abstract).zip(self.model[id].head.span());
        let written =
            written.map(|((code, _), name)| Code { bytecode: code.bytecode.clone(), origin: origin_at(name) });
        let code = written.or_else(|| self.generated(&symbol));
        codegen::function(self.model, symbol, &self.model[id], bindings, code)
    }

    fn generated(&self, symbol: &Symbol) -> Option<Code> {
        self.declarations
            .generated
            .get(symbol)
            .map(|code| Code { bytecode: code.bytecode.clone(), origin: Span::default() })
    }

    /// Whether the previous program was made from the same model, and the same text of this declaration's file.
    fn is_current(&self, head: &Head) -> bool {
        let (old, new) = (self.previous.sources.files(), &self.declarations.files.sources);
        let is_same = |span: Span| span.file.is_prelude() || Arc::ptr_eq(&old[span.file.0 as usize], &new[span.file]);
        self.declarations.is_assembled && head.span().is_some_and(is_same)
    }
}

/// The code of a written body, and where its function was when that was made.
fn code_of(checked: Option<&CheckedBody>) -> Option<(&BodyCode, Span)> {
    let outcome = &checked?.outcome;
    Some((outcome.code.as_ref()?, outcome.origin))
}

fn is_script(head: &Head) -> bool {
    head.origin == Origin::Script
}

/// The empty span at the start of a function's name.
fn origin_at(name: Span) -> Span {
    Span { end: name.start, ..name }
}
