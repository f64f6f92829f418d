//! Describes the names that a program can use and does not declare: the built-in ones, and the prelude's functions.

use bpvm_bytecode::Builtin;

use crate::check::BodyChecker;
use crate::check::tasks::Event;
use crate::check::written::BUILT_IN_TYPES;
use crate::index::{Entity, Overload};
use crate::model::{Bindings, Definition, EnumId, FunctionId, Parameter};
use crate::types::{Ty, TyKind};

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn built_in_entity(&mut self, name: &str) -> Option<Entity> {
        let ty = BUILT_IN_TYPES.iter().find(|(other, _)| *other == name).map(|_| Entity::BuiltInType(name.into()));
        let constant = Builtin::constant(name);
        let found = ty
            .or(constant.map(|_| Entity::BuiltIn(name.into(), Ty::FLOAT)))
            .or_else(|| self.library_entity(None, name));
        found.or_else(|| self.library_entity(Some(self.scope.receiver?), name))
    }

    pub(super) fn built_in_member(&mut self, receiver: Ty, name: &str) -> Option<Entity> {
        if self.model.types.lower(receiver).axes().is_some_and(|axes| axes.contains(&name)) {
            return Some(Entity::BuiltIn(name.into(), Ty::FLOAT));
        }
        let method = self.library_entity(Some(receiver), name);
        method.or_else(|| Some(self.prelude_method_entity(receiver, self.prelude_method(receiver, name)?)))
    }

    /// What can follow the name of a type, and has no declaration.
    pub(super) fn built_in_statics(&mut self, ty: Ty) -> Vec<Entity> {
        match self.model.types[ty] {
            TyKind::Enum(id) => Vec::from_iter(self.all_variants_entity(id)),
            TyKind::String => Vec::from_iter(self.library_entity(None, "from_code")),
            TyKind::Vec2 | TyKind::Vec3 => {
                self.vector_constants(ty).map(|name| Entity::BuiltIn(name.into(), ty)).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn all_variants_entity(&self, id: EnumId) -> Option<Entity> {
        let own = self.model.own_type(Definition::Enum(id)).filter(|_| !self.model[id].has_data)?;
        let values = Overload::plain("values", &[], self.model.intern(TyKind::Array(own)), "Its variants, in order.");
        Some(Entity::Library([values].into()))
    }

    pub(super) fn event_entity(&self, event: Event<'a>, name: &str) -> Option<Entity> {
        let model = self.model;
        let for_object = |ty| model.member_type(event.object.ty, ty);
        let handler = vec![("handler", for_object(model.signature(event.signature)))];
        let passed = model[event.signature].parameters.iter().map(|it| (&*it.name, for_object(it.ty)));
        let (parameters, doc) = match name {
            "bind" => (handler, "Adds a handler, unless it is bound already."),
            "unbind" => (handler, "Removes a handler."),
            "emit" => (passed.collect(), "Calls the handlers in order, then resumes the tasks that await the event."),
            _ => return None,
        };
        Some(Entity::Library([Overload::plain(name, &parameters, Ty::VOID, doc)].into()))
    }

    pub(super) fn library_entity(&mut self, receiver: Option<Ty>, name: &str) -> Option<Entity> {
        let mut overloads = Vec::new();
        for info in self.overloads(receiver, name).map(Builtin::info).collect::<Vec<_>>() {
            let generic = receiver.unwrap_or(Ty::ANY);
            let parameters: Vec<_> =
                info.params.iter().map(|&(name, shape)| (name, self.shape_type(shape, generic))).collect();
            let first = receiver.or(parameters.first().map(|&(_, ty)| ty)).unwrap_or(generic);
            let result = info.result.map_or(Ty::VOID, |shape| self.shape_type(shape, first));
            overloads.push(Overload::plain(info.name, &parameters, result, info.doc));
        }
        (!overloads.is_empty()).then(|| Entity::Library(overloads.into()))
    }

    pub(super) fn prelude_method_entity(&self, receiver: Ty, id: FunctionId) -> Entity {
        let settled = self.receiver_bindings(id, receiver);
        let mut bindings = Bindings::default();
        for &parameter in &self.model[id].generics {
            if let Some(ty) = settled.get(parameter).filter(|&ty| ty != Ty::UNKNOWN) {
                bindings.bind(parameter, ty);
            }
        }
        let mut overload = self.prelude_overload(id, &bindings);
        overload.parameters.remove(0);
        Entity::Library([overload].into())
    }

    /// The type arguments that a receiver gives a method of the prelude. The others are [`Ty::UNKNOWN`].
    pub(super) fn receiver_bindings(&self, id: FunctionId, receiver: Ty) -> Bindings {
        self.could_pass(Definition::Function(id), self.model[id].parameters[0].ty, receiver).unwrap_or_default()
    }

    pub(super) fn prelude_overload(&self, id: FunctionId, bindings: &Bindings) -> Overload {
        let (model, function) = (self.model, &self.model[id]);
        let filled_in = |it: &Parameter| Parameter { ty: model.substitute(it.ty, bindings), ..it.clone() };
        Overload {
            name: function.head.name.clone(),
            generics: function.generics.iter().copied().filter(|&id| bindings.get(id).is_none()).collect(),
            parameters: function.parameters.iter().map(filled_in).collect(),
            result: model.substitute(function.result, bindings),
            doc: function.head.annotations.doc.as_deref().unwrap_or_default().into(),
        }
    }
}
