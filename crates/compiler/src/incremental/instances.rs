//! Finds the instances of generics, and the parts of the prelude, that a program needs.
//!
//! It starts from what the declarations and the plain bodies need, and goes on to what those instances need in turn. That can
//! fail to end only if type arguments keep growing, as when `f<T>` calls `f<[T]>`, so the limit on the size of a type stops it.
//! The search is depth first, which gets there quickly.

use bpvm_bytecode::disasm::abridged;
use bpvm_bytecode::limits::{INSTANCES, TYPE_PARTS};
use bpvm_bytecode::{LayoutBuilder, Name, Span, Symbol};
use bpvm_grammar::MAX_NESTING;
use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use indexmap::IndexSet;

use super::Work;
use super::declarations::Declarations;
use super::input::InputFunction;
use crate::check::{Meter, is_within_bounds, refuse_size};
use crate::codegen::{self, Need, Needs};
use crate::diagnostic::error;
use crate::model::{
    Bindings, ClassId, Definition, FormerNames, FunctionId, Holder, Model, Shapes, Spelled, VariableId,
};
use crate::prompt::Step;
use crate::types::{Ty, TyKind, TyList};
use crate::{Code, Diagnostic, with_stack};

type Refusal = Box<Diagnostic>;

/// All that a program has on demand.
#[derive(Default)]
pub(super) struct Instances {
    found: IndexSet<Need, DefaultHashBuilder>,
    /// Those that have written bodies, the methods of classes among them.
    pub functions: Vec<(Symbol, FunctionId, TyList)>,
    /// The generated methods of the classes.
    pub generated: Vec<Symbol>,
    /// Measures the defaults that depend on type arguments.
    meter: Meter,
    /// The bytes in an object of each class that has type arguments, or an ancestor with some.
    sizes: HashMap<Ty, usize>,
}

impl Instances {
    pub fn types(&self) -> impl Iterator<Item = Ty> {
        self.found.iter().filter_map(|need| if let Need::Type(ty) = need { Some(*ty) } else { None })
    }

    fn measure_defaults(
        &mut self,
        model: &Model,
        variables: &[VariableId],
        bindings: &Bindings,
        span: Span,
    ) -> Result<(), Refusal> {
        for &id in variables.iter().filter(|&&id| model.types.has_parameters(model[id].ty)) {
            self.meter.declare_instance_of(&codegen::default_value(model, id, bindings), span)?;
        }
        Ok(())
    }

    /// Checks the limits on a class, which its declaration could measure only with a word for each type parameter.
    fn measure_class(
        &mut self,
        model: &Model,
        ty: Ty,
        holders: impl Iterator<Item = Holder>,
        span: Span,
    ) -> Result<(), Refusal> {
        check_size(model, ty, self.class_size(model, ty), 0, span)?;
        for holder in holders {
            for default in &model.settings(holder).defaults {
                let default = codegen::default_override(model, model.holder_type(ty, holder), default);
                self.meter.declare_instance_of(&default.value, span)?;
            }
        }
        Ok(())
    }

    fn class_size(&mut self, model: &Model, ty: Ty) -> usize {
        let TyKind::Object(id) = model.types[ty] else { return 0 };
        let Some(parent) = model[id].parent.filter(|_| model[id].has_generic_chain) else { return model[id].size };
        if !self.sizes.contains_key(&ty) {
            let mut layout = LayoutBuilder::after(with_stack(|| self.class_size(model, model.as_ancestor(ty, parent))));
            Shapes::new(model).append(&mut layout, &model[id].properties, ty);
            self.sizes.insert(ty, layout.end());
        }
        self.sizes[&ty]
    }
}

impl Declarations {
    /// The program must have no errors. Of the `kept` names, those that cannot be had are left out.
    pub fn instantiate(
        &mut self,
        input: &[InputFunction],
        kept: &[Name],
        work: &mut Work,
    ) -> Result<Instances, Refusal> {
        let mut instances = Instances::default();
        self.add_all(self.first_needs(input), &mut instances, work)?;
        if !instances.found.is_empty() {
            self.measure_heirs_of_instances(&mut instances)?;
        }
        let former_names = FormerNames::default();
        for name in kept {
            let Some(need) = kept_need(&self.model, name, &former_names) else { continue };
            let before = (instances.found.len(), instances.functions.len(), instances.generated.len());
            if self.add_all(vec![(need, Span::default())], &mut instances, work).is_err() {
                instances.found.truncate(before.0);
                instances.functions.truncate(before.1);
                instances.generated.truncate(before.2);
            }
        }
        // A name may have spelled a type that is too large, which is no mistake of the program's.
        self.model.types.take_overflow();
        // The order in which they were found depends on ids, and a program must not.
        instances.functions.sort_by(|a, b| a.0.cmp(&b.0));
        instances.generated.sort();
        let used: HashSet<&Symbol> = instances.functions.iter().map(|(symbol, ..)| symbol).collect();
        self.instances.retain(|symbol, _| used.contains(symbol));
        drop(used);
        Ok(instances)
    }

    /// A class that is generic or in the prelude, and each placement in it.
    pub fn holders_in(&self, class: ClassId) -> impl Iterator<Item = Holder> {
        let placements = self.generic_placements.get(&class).into_iter().flatten().copied();
        std::iter::once(Holder::Class(class)).chain(placements.map(Holder::Placement))
    }

    /// The classes that are not generic, but extend an instance.
    fn measure_heirs_of_instances(&self, instances: &mut Instances) -> Result<(), Refusal> {
        let model = &self.model;
        for id in model.class_ids().filter(|&id| model[id].has_generic_chain && model[id].generics.is_empty()) {
            let (ty, span) = (model.intern(TyKind::Object(id)), model[id].head.span().unwrap_or_default());
            check_size(model, ty, instances.class_size(model, ty), 0, span)?;
        }
        Ok(())
    }

    fn first_needs(&self, input: &[InputFunction]) -> Vec<(Need, Span)> {
        let span_of = |definition| self.model.head(definition).span().unwrap_or_default();
        let mut needs: Vec<_> = self.needs.0.iter().map(|(&need, &definition)| (need, span_of(definition))).collect();
        for (symbol, of) in &self.generated.fixed {
            let span = span_of(self.model.declarer(*of).unwrap_or(*of));
            needs.extend(self.generated.needs(symbol).iter().map(|&need| (need, span)));
        }
        needs.extend(self.generated.constant_needs.iter().map(|&need| (need, Span::default())));
        for body in self.written.iter().filter(|body| !self.on_demand.contains_key(&body.function)) {
            let checked = self.checked[body.function.0 as usize].iter().flat_map(|checked| &checked.needs);
            needs.extend(checked.map(|&(need, span)| (need, span.at(body.span(&self.files)))));
        }
        needs.extend(input.iter().flat_map(|function| function.needs.iter().copied()));
        let mut entered = Needs::default();
        for (_, step) in &self.entered.steps {
            if let Step::Set(_, value) = step {
                entered.add_constant(&self.model, value, Span::default());
            }
        }
        needs.extend(entered.0);
        needs
    }

    fn add_all(
        &mut self,
        mut pending: Vec<(Need, Span)>,
        instances: &mut Instances,
        work: &mut Work,
    ) -> Result<(), Refusal> {
        self.model.types.take_overflow();
        pending.reverse();
        while let Some((need, span)) = pending.pop() {
            if !instances.found.insert(need) {
                continue;
            }
            if instances.found.len() > INSTANCES {
                let message =
                    format!("the program is past the limit of {INSTANCES} instances of generic types and functions");
                return Err(error(Code::Limit, span, message).into());
            }
            let mut more = Needs::default();
            match need {
                Need::Type(ty) => self.add_type(ty, span, &mut more, instances)?,
                Need::Function(id, arguments) => self.add_function(id, arguments, span, &mut more, instances, work)?,
            }
            // A mistake is always shown in the program's own source.
            pending.extend(
                more.0.into_iter().rev().map(|(need, at)| (need, if at.file.is_prelude() { span } else { at })),
            );
        }
        Ok(())
    }

    fn add_function(
        &mut self,
        id: FunctionId,
        list: TyList,
        span: Span,
        more: &mut Needs<Span>,
        instances: &mut Instances,
        work: &mut Work,
    ) -> Result<(), Refusal> {
        let arguments = self.model.types[list].to_vec();
        let bindings = Bindings::new(&self.model[id].generics, &arguments);
        more.add_signature(&self.model, id, &bindings, span);
        let defaults: Vec<_> = self.model[id].parameters.iter().filter_map(|parameter| parameter.default).collect();
        instances.measure_defaults(&self.model, &defaults, &bindings, span)?;
        for &argument in &arguments {
            more.add_type(&self.model, argument, span);
        }
        if self.model.types.take_overflow() {
            return Err(endless(&self.model, Definition::Function(id), span));
        }
        let Some(&body) = self.on_demand.get(&id) else { return Ok(()) };
        let symbol = self.model.function_symbol(id, &arguments);
        self.instantiate_body(body, &arguments, &symbol, work);
        let checked =
            self.instances.get(&symbol).ok_or_else(|| endless(&self.model, Definition::Function(id), span))?;
        for &(need, at) in &checked.needs {
            more.add(need, at.at(body.span(&self.files)));
        }
        instances.functions.push((symbol, id, list));
        Ok(())
    }

    fn add_type(
        &mut self,
        ty: Ty,
        span: Span,
        more: &mut Needs<Span>,
        instances: &mut Instances,
    ) -> Result<(), Refusal> {
        let model = &self.model;
        let (bindings, arguments) = (model.bindings_of(ty), model.types.arguments(ty));
        let Some(definition) = model.owner_of(ty) else { return Ok(()) };
        for &argument in arguments {
            more.add_type(model, argument, span);
        }
        let (variables, mut generated) = (variables_of(model, definition), Vec::new());
        for &id in &variables {
            more.add_variable(model, id, &bindings, model[id].head.span().unwrap_or(span));
        }
        let measured = if let Definition::Class(class) = definition {
            // A method is found at run time, so a class has all of its own.
            for &id in model[class].methods.iter().filter(|&&id| !model.is_free(id)) {
                more.add(Need::Function(id, model.types.list(arguments)), span);
            }
            for holder in self.holders_in(class) {
                more.add_holder(model, ty, holder, span);
            }
            generated = self.generated.instantiate(model, definition, ty, &self.files);
            for &need in generated.iter().flat_map(|symbol| self.generated.needs(symbol)) {
                more.add(need, span);
            }
            instances.measure_class(model, ty, self.holders_in(class), span)
        } else {
            Shapes::new(model)
                .facts(ty)
                .map_or(Ok(()), |facts| check_size(model, ty, facts.layout.size, facts.depth, span))
        };
        let measured = measured.and_then(|()| instances.measure_defaults(model, &variables, &bindings, span));
        if model.types.take_overflow() {
            self.generated.forget(&generated);
            return Err(endless(model, definition, span));
        }
        instances.generated.extend(generated);
        measured
    }
}

fn check_size(model: &Model, ty: Ty, size: usize, depth: usize, span: Span) -> Result<(), Refusal> {
    let name = abridged(&model.symbol_of(ty).name).to_string();
    refuse_size(&name, size, depth, span).map_or(Ok(()), |refusal| Err(refusal.into()))
}

/// The properties or fields that a type declares.
fn variables_of(model: &Model, definition: Definition) -> Vec<VariableId> {
    match definition {
        Definition::Class(id) => model[id].properties.clone(),
        Definition::Struct(id) => model[id].fields.clone(),
        Definition::Enum(id) => model[id].fields.concat(),
        _ => Vec::new(),
    }
}

/// What has to be in the program for a name to be there, unless it is there anyway or cannot be.
fn kept_need(model: &Model, name: &str, former_names: &FormerNames) -> Option<Need> {
    match model.find_spelled(name, former_names)? {
        Spelled::Type(ty) => {
            (model.types.traits(ty).is_on_demand && is_within_bounds(model, &[], &[ty])).then_some(Need::Type(ty))
        }
        Spelled::Function(id, arguments) => {
            let is_fit = model.is_on_demand(Definition::Function(id))
                && is_within_bounds(model, &model[id].generics, &arguments);
            is_fit.then(|| Need::Function(id, model.types.list(&arguments)))
        }
    }
}

fn endless(model: &Model, definition: Definition, span: Span) -> Refusal {
    let name = &model.head(definition).name;
    let message = format!(
        "the instances of `{name}` never end, or need a type past the limit of {MAX_NESTING} nested types or {TYPE_PARTS} parts"
    );
    let help = "each instance is compiled for its types, so one must not need another with ever larger ones, as when `f<T>` calls `f<[T]>`";
    let mut refusal = error(Code::Limit, span, message).help(help);
    if matches!(model.declarer(definition).unwrap_or(definition), Definition::Class(_)) {
        refusal = refusal
            .help("a class has all its methods, called or not, but a `static fn` or a function only where it is used");
    }
    refusal.into()
}
