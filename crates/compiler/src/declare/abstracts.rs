//! Abstract classes and methods.
//!
//! An edit can make the class of a live object abstract, so an abstract method can still be called. It is given a body that fails.

use bpvm_bytecode::{Builtin, Span};
use bpvm_grammar::ast::{self, MemberKind};
use hashbrown::HashMap;

use super::{Declarer, Generated, error};
use crate::fix::UNWRITTEN;
use crate::model::{ClassId, Definition, FunctionId, Holder};
use crate::tree::{Body, ExprKind, Literal, Local, LocalKind, Stmt, StmtKind};
use crate::types::Ty;
use crate::{Change, Code};

impl<'a> Declarer<'a, '_> {
    pub(super) fn check_abstract_classes(&mut self) {
        // For each abstract class, the methods that its descendants still have to override.
        let mut missing: HashMap<ClassId, Vec<FunctionId>> = HashMap::new();
        for class in self.model.class_order.clone() {
            let model = &self.model;
            let (owner, span) = (Definition::Class(class), model[class].head.span().unwrap_or_default());
            let own: Vec<FunctionId> =
                model[class].methods.iter().copied().filter(|&id| model[id].is_abstract).collect();
            let inherited = model[class].parent.and_then(|parent| missing.get(&parent)).into_iter().flatten().copied();
            let is_left =
                |&id: &FunctionId| model.member(owner, &model[id].head.name) == Some(Definition::Function(id));
            let left: Vec<FunctionId> = inherited.filter(is_left).collect();
            if model[class].is_abstract {
                missing.insert(class, [&left[..], &own].concat());
            } else {
                self.refuse_missing_overrides(class, left, span);
                self.check_components_are_concrete(class, span);
            }
            for method in own {
                self.declare_failing_body(class, method);
            }
        }
    }

    /// Each method gets an error, and each error a fix that adds them all.
    fn refuse_missing_overrides(&mut self, class: ClassId, mut methods: Vec<FunctionId>, span: Span) {
        methods.retain(|&method| !self.report.excuses(&self.model[method].head.name, span));
        let lines: Vec<String> = methods.iter().map(|&method| self.write_override(class, method)).collect();
        for method in methods {
            if self.report.is_full() {
                return;
            }
            let (class, method) = (&self.model[class].head.name, &self.model[method].head);
            let refusal =
                error(Code::Abstract, span, format!("`{class}` must override the abstract method `{}`", method.name));
            let help = format!("write `override fn {}`, or make `{class}` `abstract` too", method.name);
            let change = Change::Append { lines: lines.clone(), needs_comma: false };
            let refusal = refusal.also_declared(method.span(), "declared here").help(help);
            self.report.add(refusal.with_fix("Add the missing methods", span, change));
        }
    }

    /// The source of an override, with the type arguments that `class` gives its ancestors.
    fn write_override(&self, class: ClassId, id: FunctionId) -> String {
        let (model, method) = (&self.model, &self.model[id]);
        let own = model.own_type(Definition::Class(class)).unwrap_or(Ty::ERROR);
        let spell = |ty| model.types.lower(model.member_type(own, ty));
        // Finding them takes a search of the class, which few methods need.
        let has_defaults = method.parameters.iter().any(|parameter| parameter.default.is_some());
        let defaults = if has_defaults { self.written_defaults(id).unwrap_or_default() } else { Vec::new() };
        let mut parameters = Vec::new();
        for (position, parameter) in method.parameters.iter().enumerate() {
            let default = defaults.get(position).copied().flatten().map(|text| format!(" = {text}"));
            parameters.push(format!("{}: {}{}", parameter.name, spell(parameter.ty), default.unwrap_or_default()));
        }
        let keyword = if method.is_async { "async fn" } else { "fn" };
        let result = if method.result == Ty::VOID { String::new() } else { format!(" -> {}", spell(method.result)) };
        format!("override {keyword} {}({}){result} {{ {UNWRITTEN}; }}", method.head.name, parameters.join(", "))
    }

    /// The source of each parameter's default, if a script declares the method. A value would not do, as not all have a literal.
    fn written_defaults(&self, id: FunctionId) -> Option<Vec<Option<&'a str>>> {
        let Some(Definition::Class(owner)) = self.model[id].owner else { return None };
        let (&(file, class), name) = (self.pending.classes.get(&owner)?, self.model[id].head.span()?);
        let function = class.members.iter().find_map(|member| match member.kind {
            MemberKind::Function(function) if function.name.span.start == name.start => Some(function),
            _ => None,
        })?;
        let text = self.files.parsed(file).source().text();
        let default = |parameter: &&ast::Parameter| text.get(parameter.default?.span.range());
        Some(function.parameters.iter().map(default).collect())
    }

    /// A component is created with its owner, so only an abstract class can leave the choice of one to its descendants.
    fn check_components_are_concrete(&mut self, class: ClassId, span: Span) {
        let model = &self.model;
        let parent = model[class].parent.filter(|&parent| !model[parent].is_abstract).map(Holder::Class);
        for (property, placed) in model.placements_in(Holder::Class(class)) {
            let is_reported = parent.is_some_and(|parent| model.placement_in(parent, property) == Some(placed));
            if model[model[placed].class].is_abstract && !is_reported {
                let (component, owner) = (&model[property].head, &model[class].head.name);
                let placed = &model[model[placed].class].head.name;
                let is_own = model.declarer(Definition::Variable(property)) == Some(Definition::Class(class));
                let message = format!(
                    "the component `{}` of `{owner}` has the class `{placed}`, which is abstract",
                    component.name
                );
                let refusal = error(Code::Abstract, component.span().filter(|_| is_own).unwrap_or(span), message);
                self.report
                    .add(refusal.help(format!("place a descendant of `{placed}` there, or make `{owner}` `abstract`")));
            }
        }
    }

    fn declare_failing_body(&mut self, class: ClassId, id: FunctionId) {
        let (arena, method) = (self.arena, &self.model[id]);
        let span = method.head.span().unwrap_or_default();
        let receiver = method.receiver.map(|ty| Local::new("self", span, ty, LocalKind::Receiver { mutable: false }));
        let parameters =
            method.parameters.iter().map(|it| Local::new(arena.alloc_str(&it.name), span, it.ty, LocalKind::Parameter));
        let locals = arena.alloc_slice_copy(&receiver.into_iter().chain(parameters).collect::<Vec<_>>());
        let (owner, name) = (&self.model[class].head.name, &method.head.name);
        let text =
            arena.alloc_str(&format!("`{owner}.{name}` is abstract, and this object's class does not override it"));
        let message = arena.node(ExprKind::Literal(Literal::String(text)), Ty::STRING, span);
        let call = arena.node(ExprKind::Library(Builtin::Error, arena.alloc_slice_copy(&[message])), Ty::VOID, span);
        let block = arena.alloc_slice_copy(&[Stmt { kind: StmtKind::Expr(call), span }]);
        let body = Body { locals, block, end: span, makes_closures: false, constant_makers: &[] };
        self.generated.push(Generated { of: Definition::Function(id), holder: Some(Holder::Class(class)), body });
    }
}
