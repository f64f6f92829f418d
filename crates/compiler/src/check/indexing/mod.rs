//! Fills in the editor's [`Index`]. The rest of the checker calls the `index_` methods as it meets names, and they do
//! nothing unless an index was asked for.

mod library;

use std::collections::{BTreeMap, BTreeSet};

use bpvm_bytecode::{Builtin, Fact, Span};
use bpvm_grammar::ast;
use hashbrown::HashSet;

use super::BodyChecker;
use super::bounds::is_within_bound;
use super::names::Operand;
use super::scope::Binding;
use super::tasks::EVENT_METHODS;
use super::written::BUILT_IN_TYPES;
use crate::index::{Answer, CURSOR, Entity, Subject, visible_members};
use crate::model::{Bindings, Definition, Parameter, ParameterId};
use crate::tree::{Expr, ExprKind, Local, LocalKind, Typed};
use crate::types::{Ty, TyKind};

/// The types that the prelude declares only for its own use.
const PRELUDE_INTERNALS: [&str; 1] = ["PriorityQueueEntry"];

impl<'a> BodyChecker<'a, '_> {
    /// Checks an expression only for the answer that it asks for.
    pub(crate) fn question(&mut self, question: &ast::Expr<'a>) {
        if let Some(ty) = self.scope.receiver {
            self.declare_local("self", Span::default(), ty, LocalKind::Receiver { mutable: false });
        }
        self.infer_loosely(question);
    }

    /// A bare name, where it is used or where it is declared as a local.
    pub(super) fn index_name(&mut self, name: &'a str, span: Span) {
        if self.findings.index.is_none() {
            return;
        }
        if name == CURSOR {
            let candidates = self.names_in_sight(span);
            self.answer(candidates, None);
            return;
        }
        let member = self.scope.receiver.and_then(|own| self.declared_member(own, name));
        if let Some(entity) = self.local_entity(name).or(member).or_else(|| self.built_in_entity(name)) {
            self.mention(span, entity);
        }
    }

    pub(super) fn index_member(&mut self, base: Operand<'a>, name: &'a str, span: Span) {
        if self.findings.index.is_none() {
            return;
        }
        if name == CURSOR {
            let (candidates, subject) = (self.members_of(base), self.subject(base));
            return self.answer(candidates, subject);
        }
        let entity = match base {
            Operand::Value(value) => {
                let receiver = self.model.upper_bound(value.ty);
                self.built_in_member(receiver, name).or_else(|| self.declared_member(receiver, name))
            }
            Operand::Super(parent) => self.declared_member(parent, name),
            Operand::Type(ty) => self.built_in_statics(ty).into_iter().find(|entity| entity.name(self.model) == name),
            Operand::Event(event) => self.event_entity(event, name),
            _ => None,
        };
        if let Some(entity) = entity {
            self.mention(span, entity);
        }
    }

    /// A use of a declared name. It takes the place of what the name seemed to mean, but keeps the receiver of that.
    pub(super) fn index_use(&mut self, span: Span, definition: Definition) {
        let Some(index) = &self.findings.index else { return };
        let entity = match index.mentions.get(&span) {
            Some(&Entity::Member(_, receiver)) => Entity::Member(definition, receiver),
            _ => self.declared_entity(definition),
        };
        self.mention(span, entity);
    }

    pub(super) fn index_module(&mut self, name: &str, span: Span) {
        if self.findings.index.is_some() {
            self.mention(span, Entity::Module(name.into()));
        }
    }

    /// Answers a question that follows the name of a module, and is asked in `viewer`.
    pub(super) fn index_names_of_module(&mut self, module: &str, viewer: Option<&str>) {
        self.answer(self.top_level_entities(Some(module), viewer), None);
    }

    /// The name of an argument, which means a parameter.
    pub(super) fn index_argument(&mut self, span: Span, parameter: &Parameter) {
        let Some(declared) = parameter.span.filter(|_| self.findings.index.is_some()) else { return };
        let (name, ty) = (parameter.name.clone(), parameter.ty);
        let entity = if declared.file.is_prelude() {
            Entity::BuiltIn(name, ty)
        } else {
            Entity::Local { name, span: declared, ty, kind: LocalKind::Parameter }
        };
        self.mention(span, entity);
    }

    pub(crate) fn index_type_parameter(&mut self, span: Span, id: ParameterId) {
        if self.findings.index.is_some() {
            self.mention(span, self.type_parameter_entity(id));
        }
    }

    /// A type or a bound that has no declaration.
    pub(crate) fn index_built_in_type(&mut self, name: &str, span: Span) {
        if self.findings.index.is_some() {
            self.mention(span, Entity::BuiltInType(name.into()));
        }
    }

    fn mention(&mut self, span: Span, entity: Entity) {
        if let Some(index) = self.findings.index.as_mut().filter(|_| !span.file.is_prelude()) {
            index.mentions.insert(span, entity);
        }
    }

    /// Keeps the first of each name, which hides the others.
    fn answer(&mut self, candidates: Vec<Entity>, subject: Option<Subject>) {
        let mut seen: HashSet<&str> = HashSet::from([CURSOR]);
        let is_first: Vec<bool> = candidates.iter().map(|entity| seen.insert(entity.name(self.model))).collect();
        drop(seen);
        let candidates = candidates.into_iter().zip(is_first).filter_map(|(it, is_first)| is_first.then_some(it));
        if let Some(index) = &mut self.findings.index {
            index.answer = Some(Answer { candidates: candidates.collect(), subject, owner: self.scope.owner });
        }
    }

    fn names_in_sight(&mut self, span: Span) -> Vec<Entity> {
        let model = self.model;
        let mut found: Vec<Entity> = sorted(self.scope.names()).filter_map(|name| self.local_entity(name)).collect();
        found.extend(self.scope.generics(model).iter().rev().map(|&id| self.type_parameter_entity(id)));
        found.extend(self.scope.receiver.into_iter().flat_map(|own| self.instance_members(own)));
        let statics = self.scope.owner.into_iter().flat_map(|owner| self.static_members(owner));
        found.extend(statics.filter(|member| !matches!(member, Entity::Declared(Definition::Variant(..)))));
        let viewer = self.module_at(span);
        found.extend(viewer.into_iter().flat_map(|module| self.top_level_entities(Some(module), viewer)));
        found.extend(sorted(model.module_names().map(|name| &**name)).map(|name| Entity::Module(name.into())));
        found.extend(self.top_level_entities(None, viewer));
        let functions = Builtin::ALL.iter().filter(|builtin| !builtin.is(Fact::Literal));
        let built_in = (functions.map(|builtin| builtin.info().name))
            .chain(Builtin::CONSTANTS.iter().map(|(name, _)| *name))
            .chain(BUILT_IN_TYPES.map(|(name, _)| name));
        found.extend(sorted(built_in).filter_map(|name| self.built_in_entity(name)));
        found
    }

    /// See [`Model::visible_names`](crate::model::Model::visible_names). The program's names come before the prelude's.
    fn top_level_entities(&self, module: Option<&str>, viewer: Option<&str>) -> Vec<Entity> {
        let (model, names) = (self.model, self.model.visible_names(module, viewer).into_iter());
        let mut declared: BTreeMap<(bool, &str), Definition> =
            names.map(|(name, it)| ((model.head(it).is_prelude(), name), it)).collect();
        declared.retain(|(is_prelude, name), _| !(*is_prelude && PRELUDE_INTERNALS.contains(name)));
        declared.into_values().map(|definition| self.declared_entity(definition)).collect()
    }

    fn members_of(&mut self, base: Operand<'a>) -> Vec<Entity> {
        let model = self.model;
        match base {
            Operand::Value(value) => self.members_of_value(value),
            Operand::Type(ty) => {
                let declared = model.owner_of(ty).map(|owner| self.static_members(owner));
                [declared.unwrap_or_default(), self.built_in_statics(ty)].concat()
            }
            Operand::Super(parent) => {
                let has_body = |member: &Entity| member.function().is_some_and(|id| !model[id].is_abstract);
                self.instance_members(parent).into_iter().filter(has_body).collect()
            }
            Operand::Event(event) => {
                EVENT_METHODS.into_iter().filter_map(|name| self.event_entity(event, name)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn members_of_value(&mut self, value: Typed<'a>) -> Vec<Entity> {
        let (model, receiver) = (self.model, self.model.upper_bound(value.ty));
        let mut found = self.instance_members(receiver);
        if let TyKind::Class(class) = model.types[receiver] {
            // A class value has the defaults of the properties. Only the name of a class leads to its static members too.
            found.retain(|member| member.variable(model).is_some_and(|property| property.event.is_none()));
            if matches!(value.kind, ExprKind::Literal(_)) && receiver == value.ty {
                found.splice(..0, self.static_members(Definition::Class(class)));
            }
        }
        let prelude = self.prelude_methods(receiver).filter(|&id| {
            let bindings = self.receiver_bindings(id, receiver);
            model[id].generics.iter().all(|&parameter| is_within_bound(model, parameter, &bindings))
        });
        let library = self.library_methods(receiver).map(|name| -> &str { name });
        let methods = sorted(prelude.map(|id| &*model[id].head.name).chain(library));
        let axes = model.types.lower(receiver).axes().unwrap_or_default().iter().map(|axis| -> &str { axis });
        let names: Vec<&str> = axes.chain(methods).collect();
        found.extend(names.into_iter().filter_map(|name| self.built_in_member(receiver, name)));
        found
    }

    fn subject(&mut self, base: Operand<'a>) -> Option<Subject> {
        let callable = match base {
            Operand::Value(&Expr { ty, .. }) | Operand::OpenVariant(&Expr { ty, .. }) | Operand::Super(ty) => {
                return Some(Subject::Value(ty));
            }
            Operand::Type(ty) => return Some(Subject::Type(ty)),
            Operand::Function(id) | Operand::InheritedStatic(_, id) => self.declared_entity(Definition::Function(id)),
            Operand::Method(&Expr { ty, .. }, id) | Operand::SuperMethod(ty, id) => {
                Entity::Member(Definition::Function(id), ty)
            }
            Operand::PreludeMethod(value, id) => self.prelude_method_entity(value.ty, id),
            Operand::Variant(id, index) => Entity::Declared(Definition::Variant(id, index)),
            Operand::Variants(id) => self.all_variants_entity(id)?,
            Operand::Library(name) => self.library_entity(None, name)?,
            Operand::LibraryMethod(value, name) => self.library_entity(Some(value.ty), name)?,
            Operand::EventMethod(event, name) => self.event_entity(event, name)?,
            Operand::Event(_) => return None,
        };
        Some(Subject::Callable(callable))
    }

    /// The declaration that has the members of a value, which may be a class value.
    fn declaration_of(&self, receiver: Ty) -> Option<Definition> {
        match self.model.types[receiver] {
            TyKind::Class(class) => Some(Definition::Class(class)),
            _ => self.model.owner_of(receiver),
        }
    }

    fn declared_member(&self, receiver: Ty, name: &str) -> Option<Entity> {
        let member = self.model.member(self.declaration_of(receiver)?, name)?;
        (!self.belongs_to_type(member)).then_some(Entity::Member(member, receiver))
    }

    fn instance_members(&self, receiver: Ty) -> Vec<Entity> {
        let owner = self.declaration_of(receiver).into_iter();
        let members = owner.flat_map(|owner| visible_members(self.model, owner, self.scope.owner));
        members.filter(|&member| !self.belongs_to_type(member)).map(|member| Entity::Member(member, receiver)).collect()
    }

    /// Variants count, and come first in the order of their declaration.
    fn static_members(&self, owner: Definition) -> Vec<Entity> {
        let mut members = visible_members(self.model, owner, self.scope.owner);
        members.retain(|&member| self.belongs_to_type(member));
        members.sort_by_key(|&member| if let Definition::Variant(_, index) = member { index } else { u32::MAX });
        members.into_iter().map(Entity::Declared).collect()
    }

    fn belongs_to_type(&self, member: Definition) -> bool {
        self.model.is_static(member) || matches!(member, Definition::Variant(..))
    }

    /// A top-level function of the prelude is described as one of the library, with all that share its name.
    fn declared_entity(&self, definition: Definition) -> Entity {
        let model = self.model;
        if let Definition::Function(id) = definition
            && let Some(all) = model.prelude.functions.get(&model[id].head.name).filter(|all| all.contains(&id))
        {
            return Entity::Library(all.iter().map(|&id| self.prelude_overload(id, &Bindings::default())).collect());
        }
        Entity::Declared(definition)
    }

    fn type_parameter_entity(&self, id: ParameterId) -> Entity {
        Entity::TypeParameter(id, self.model[id].head.span().unwrap_or_default())
    }

    fn local_entity(&self, name: &str) -> Option<Entity> {
        let (binding, scope) = self.scope.find(name).filter(|_| name != "self")?;
        match binding {
            Binding::Local(id) => {
                let Local { name, span, ty, kind, .. } = scope.locals[id.0 as usize];
                Some(Entity::Local { name: name.into(), span, ty, kind })
            }
            Binding::Const(constant) => Some(Entity::LocalConst(constant.clone().into())),
        }
    }
}

fn sorted<'n>(names: impl Iterator<Item = &'n str>) -> impl Iterator<Item = &'n str> {
    names.collect::<BTreeSet<_>>().into_iter()
}
