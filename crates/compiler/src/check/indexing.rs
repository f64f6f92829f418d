//! Fills in the editor's [`Index`]. The rest of the checker calls the `index_` methods as it meets names, and they do
//! nothing unless an index was asked for.

use std::collections::{BTreeMap, BTreeSet};

use bpvm_bytecode::{Builtin, Fact, Span};
use bpvm_grammar::ast;
use hashbrown::HashSet;

use super::BodyChecker;
use super::names::Operand;
use super::scope::Binding;
use super::tasks::{EVENT_METHODS, Event};
use super::written::BUILT_IN_TYPES;
use crate::index::{Answer, CURSOR, Entity, Overload, Subject};
use crate::model::{Definition, FunctionId, Parameter, ParameterId};
use crate::tree::{Local, LocalKind};
use crate::types::{Ty, TyKind};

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
            let candidates = self.names_in_sight();
            self.answer(candidates, None);
        } else if let Some(entity) = self.local_entity(name).or_else(|| self.built_in_entity(name)) {
            self.mention(span, entity);
        }
    }

    pub(super) fn index_member(&mut self, base: Operand<'a>, name: &'a str, span: Span) {
        if self.findings.index.is_none() {
            return;
        }
        if name == CURSOR {
            let (candidates, subject) = (self.members_of(base), self.subject(base));
            self.answer(candidates, subject);
        } else if let Operand::Value(value) = base
            && let Some(entity) = self.built_in_member(value.ty, name)
        {
            self.mention(span, entity);
        } else if let Operand::Event(event) = base
            && let Some(entity) = self.event_entity(event, name)
        {
            self.mention(span, entity);
        }
    }

    /// A use of a declared name. It takes the place of any built-in that it hides.
    pub(super) fn index_use(&mut self, span: Span, definition: Definition) {
        if let Some(index) = &mut self.findings.index {
            index.mentions.insert(span, Entity::Declared(definition));
        }
    }

    /// The name of an argument, which means a parameter.
    pub(super) fn index_argument(&mut self, span: Span, parameter: &Parameter) {
        let declared = parameter.span.filter(|span| !span.file.is_prelude());
        if let (Some(index), Some(declared)) = (&mut self.findings.index, declared) {
            let (name, ty) = (parameter.name.clone(), parameter.ty);
            index.mentions.insert(span, Entity::Local { name, span: declared, ty, kind: LocalKind::Parameter });
        }
    }

    pub(crate) fn index_type_parameter(&mut self, span: Span, id: ParameterId) {
        if self.findings.index.is_some() {
            let head = &self.model[id].head;
            self.mention(span, Entity::TypeParameter(head.name.clone(), head.span().unwrap_or(span)));
        }
    }

    pub(super) fn index_built_in_type(&mut self, name: &str, span: Span) {
        if let Some(index) = &mut self.findings.index {
            index.mentions.insert(span, Entity::BuiltInType(name.into()));
        }
    }

    fn mention(&mut self, span: Span, entity: Entity) {
        if let Some(index) = &mut self.findings.index {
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

    fn names_in_sight(&mut self) -> Vec<Entity> {
        let mut found: Vec<Entity> = sorted(self.scope.names()).filter_map(|name| self.local_entity(name)).collect();
        found.extend(self.scope.owner.into_iter().flat_map(|owner| self.visible_members(owner)));
        let declared: BTreeMap<&str, Definition> = self.model.top_level_names().collect();
        found.extend(declared.into_values().map(Entity::Declared));
        let functions = Builtin::ALL.iter().filter(|builtin| !builtin.is(Fact::Literal));
        let built_in = (functions.map(|builtin| builtin.info().name))
            .chain(Builtin::CONSTANTS.iter().map(|(name, _)| *name))
            .chain(BUILT_IN_TYPES.map(|(name, _)| name));
        found.extend(sorted(built_in).filter_map(|name| self.built_in_entity(name)));
        found
    }

    fn members_of(&mut self, base: Operand<'a>) -> Vec<Entity> {
        match base {
            Operand::Value(value) => {
                let mut found = match (self.model.owner_of(value.ty), self.model.types[value.ty]) {
                    (Some(owner), _) => self.visible_members(owner),
                    (_, TyKind::Class(class)) => {
                        let members = self.visible_members(Definition::Class(class)).into_iter();
                        members
                            .filter(|member| member.function().is_none() && member.event(self.model).is_none())
                            .collect()
                    }
                    _ => Vec::new(),
                };
                let axes = self.model.types.lower(value.ty).axes().unwrap_or_default().iter().copied();
                let names: Vec<&str> = axes.chain(sorted(self.library_methods(value.ty))).collect();
                found.extend(names.into_iter().filter_map(|name| self.built_in_member(value.ty, name)));
                let mut prelude: Vec<FunctionId> = self.prelude_methods(value.ty).collect();
                prelude.sort();
                found.extend(prelude.into_iter().map(|id| Entity::Declared(Definition::Function(id))));
                found
            }
            Operand::Type(ty) if let TyKind::Enum(id) = self.model.types[ty] => {
                let result = self.model.intern(TyKind::Array(ty));
                let values =
                    Overload { name: "values".into(), parameters: Vec::new(), result, doc: "Its variants, in order." };
                let variants = (0..self.model[id].variants.len() as u32).map(|index| Definition::Variant(id, index));
                variants.map(Entity::Declared).chain([Entity::Library([values].into())]).collect()
            }
            Operand::Super(parent) => {
                let members = self.model.owner_of(parent).into_iter().flat_map(|parent| self.visible_members(parent));
                members.filter(|member| member.function().is_some()).collect()
            }
            Operand::Event(event) => {
                EVENT_METHODS.into_iter().filter_map(|name| self.event_entity(event, name)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn subject(&mut self, base: Operand<'a>) -> Option<Subject> {
        match base {
            Operand::Value(value) => Some(Subject::Value(value.ty)),
            Operand::Type(ty) => Some(Subject::Type(ty)),
            Operand::Function(id)
            | Operand::Method(_, id)
            | Operand::SuperMethod(_, id)
            | Operand::PreludeMethod(_, id) => Some(Subject::Callable(Entity::Declared(Definition::Function(id)))),
            Operand::Library(name) => self.library_entity(None, name).map(Subject::Callable),
            Operand::LibraryMethod(value, name) => self.library_entity(Some(value.ty), name).map(Subject::Callable),
            Operand::EventMethod(event, name) => self.event_entity(event, name).map(Subject::Callable),
            _ => None,
        }
    }

    /// A subclass's come before its ancestors'.
    fn visible_members(&self, owner: Definition) -> Vec<Entity> {
        let model = &self.model;
        let is_visible = |&member: &Definition| !model.is_private(member) || model.declarer(member) == self.scope.owner;
        let members = sorted(model.member_names(owner)).filter_map(|name| model.member(owner, name));
        let mut members: Vec<Definition> = members.filter(is_visible).collect();
        members.sort_by_key(|&member| match model.declarer(member) {
            Some(Definition::Class(class)) => u32::MAX - model[class].family.start,
            _ => 0,
        });
        members.into_iter().map(Entity::Declared).collect()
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

    fn built_in_entity(&mut self, name: &'a str) -> Option<Entity> {
        let ty = BUILT_IN_TYPES.iter().find(|(other, _)| *other == name).map(|_| Entity::BuiltInType(name.into()));
        let constant = Builtin::constant(name);
        let found = ty
            .or(constant.map(|_| Entity::BuiltIn(name.into(), Ty::FLOAT)))
            .or_else(|| self.library_entity(None, name));
        found.or_else(|| self.library_entity(Some(self.scope.receiver?), name))
    }

    fn built_in_member(&mut self, receiver: Ty, name: &'a str) -> Option<Entity> {
        let is_axis = self.model.types.lower(receiver).axes().is_some_and(|axes| axes.contains(&name));
        if is_axis { Some(Entity::BuiltIn(name.into(), Ty::FLOAT)) } else { self.library_entity(Some(receiver), name) }
    }

    fn event_entity(&mut self, event: Event<'a>, name: &'a str) -> Option<Entity> {
        let handler = vec![("handler".into(), self.model.signature(event.signature))];
        let passed =
            self.model[event.signature].parameters.iter().map(|parameter| (parameter.name.clone(), parameter.ty));
        let (parameters, doc) = match name {
            "bind" => (handler, "Adds a handler, unless it is bound already."),
            "unbind" => (handler, "Removes a handler."),
            "emit" => (passed.collect(), "Calls the handlers in order, then resumes the tasks that await the event."),
            _ => return None,
        };
        Some(Entity::Library([Overload { name: name.into(), parameters, result: Ty::VOID, doc }].into()))
    }

    fn library_entity(&mut self, receiver: Option<Ty>, name: &str) -> Option<Entity> {
        let mut overloads = Vec::new();
        for info in self.overloads(receiver, name).map(Builtin::info).collect::<Vec<_>>() {
            let generic = receiver.unwrap_or(Ty::ANY);
            let parameters: Vec<_> =
                info.params.iter().map(|&(name, shape)| (name.into(), self.shape_type(shape, generic))).collect();
            let first = receiver.or(parameters.first().map(|&(_, ty)| ty)).unwrap_or(generic);
            let result = info.result.map_or(Ty::VOID, |shape| self.shape_type(shape, first));
            overloads.push(Overload { name: info.name.into(), parameters, result, doc: info.doc });
        }
        (!overloads.is_empty()).then(|| Entity::Library(overloads.into()))
    }
}

fn sorted<'n>(names: impl Iterator<Item = &'n str>) -> impl Iterator<Item = &'n str> {
    names.collect::<BTreeSet<_>>().into_iter()
}
