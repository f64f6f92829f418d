//! Finds an instance by the name that [`symbols`](super::symbols) gave it, perhaps in an earlier version of the program. A
//! live value or a save may need an instance that no source mentions any more, and its name is all that they have.

use std::cell::OnceCell;

use bpvm_bytecode::{LIBRARY_PREFIX, Name, Origin, Symbol, Type};
use bpvm_grammar::MAX_NESTING;
use hashbrown::HashMap;

use super::symbols::HOST;
use super::{Definition, FunctionId, Head, Model};
use crate::check::built_in_type;
use crate::types::{Ty, TyKind};
use crate::with_stack;

/// What a name stands for. Its type arguments are right in number, but may be outside their bounds.
pub(crate) enum Spelled {
    Type(Ty),
    /// With the arguments for all its generics.
    Function(FunctionId, Vec<Ty>),
}

/// The top-level declaration that has each `@was` name. It is filled when first needed, and serves all the names that are looked up
/// in one model.
#[derive(Default)]
pub(crate) struct FormerNames(OnceCell<HashMap<Name, Definition>>);

struct Reader<'m, 't> {
    model: &'m Model,
    former_names: &'m FormerNames,
    rest: &'t str,
    depth: usize,
}

impl Model {
    /// A name that goes on to a component, a closure or a method of a class gives what that is in.
    pub(crate) fn find_spelled(&self, name: &str, former_names: &FormerNames) -> Option<Spelled> {
        let mut reader = Reader { model: self, former_names, rest: name, depth: 0 };
        if let Some(id) = reader.top_level_function() {
            return reader.instance_of(id, Vec::new());
        }
        let owner = reader.top_level().1?;
        let arguments = reader.arguments()?;
        let member = reader.eat(".").then(|| reader.name()).and_then(|name| reader.free_member(owner, name));
        match member {
            Some(id) => reader.instance_of(id, arguments),
            None => reader.declared_type(owner, &arguments).map(Spelled::Type),
        }
    }

    /// A type of bytecode as the model has it, or [`Ty::ERROR`]. `note_key` is given the key type of each map in it.
    pub(crate) fn find_type(&self, ty: &Type, note_key: &mut dyn FnMut(Ty)) -> Ty {
        let kind = match ty {
            Type::Bool => TyKind::Bool,
            Type::Int => TyKind::Int,
            Type::Float => TyKind::Float,
            Type::String => TyKind::String,
            Type::Vec2 => TyKind::Vec2,
            Type::Vec3 => TyKind::Vec3,
            Type::Any => TyKind::Any,
            Type::Struct(symbol) | Type::Enum(symbol) | Type::Object(symbol) | Type::Interface(symbol) => {
                return self.type_with_symbol(symbol);
            }
            Type::Class(symbol) => return self.class_value_type(self.type_with_symbol(symbol)),
            Type::Optional(value) => return self.optional(self.find_type(value, note_key)),
            Type::Array(element) => TyKind::Array(self.find_type(element, note_key)),
            Type::Map(key, value) => {
                let key = self.find_type(key, note_key);
                note_key(key);
                TyKind::Map(key, self.find_type(value, note_key))
            }
            Type::Function(signature) => {
                let params: Vec<Ty> = signature.params.iter().map(|param| self.find_type(param, note_key)).collect();
                let result = signature.result.as_ref().map_or(Ty::VOID, |result| self.find_type(result, note_key));
                return self.callable_type(&params, result, signature.is_async);
            }
        };
        self.intern(kind)
    }

    /// This finds a native type even where the program has hidden its name.
    fn type_with_symbol(&self, symbol: &Symbol) -> Ty {
        if symbol.is_instance() {
            let found = self.find_spelled(&symbol.name, &FormerNames::default());
            return if let Some(Spelled::Type(ty)) = found { ty } else { Ty::ERROR };
        }
        let found = (self.top_level(&symbol.name).into_iter())
            .chain(self.class_ids().map(Definition::Class))
            .chain(self.struct_ids().map(Definition::Struct))
            .chain(self.enum_ids().map(Definition::Enum))
            .find(|&definition| self.head(definition).symbol() == *symbol);
        found.filter(|&it| self.generics(it).is_empty()).and_then(|it| self.own_type(it)).unwrap_or(Ty::ERROR)
    }
}

impl FormerNames {
    fn find(&self, model: &Model, name: &str) -> Option<Definition> {
        let list_them = || {
            let mut found = HashMap::new();
            for definition in model.definitions().filter(|&it| model.declarer(it).is_none()) {
                for former in &model.head(definition).annotations.was {
                    found.entry(former.clone()).or_insert(definition);
                }
            }
            found
        };
        self.0.get_or_init(list_them).get(name).copied()
    }
}

impl<'t> Reader<'_, 't> {
    fn top_level_function(&mut self) -> Option<FunctionId> {
        let (model, whole) = (self.model, self.rest);
        let prelude = model.prelude.functions.values().chain(model.prelude.methods.values()).flatten();
        for &id in prelude {
            let rest = whole.strip_prefix(&*model[id].head.symbol().name);
            if let Some(rest) = rest.filter(|rest| rest.is_empty() || rest.starts_with(['<', '.'])) {
                self.rest = rest;
                return Some(id);
            }
        }
        if let (_, Some(Definition::Function(id))) = self.top_level() {
            return Some(id);
        }
        self.rest = whole;
        None
    }

    fn instance_of(&mut self, id: FunctionId, mut arguments: Vec<Ty>) -> Option<Spelled> {
        arguments.extend(self.arguments()?);
        (arguments.len() == self.model[id].generics.len()).then_some(Spelled::Function(id, arguments))
    }

    fn free_member(&self, owner: Definition, name: &str) -> Option<FunctionId> {
        let model = self.model;
        let methods = match owner {
            Definition::Class(id) => &model[id].methods,
            Definition::Struct(id) => &model[id].methods,
            Definition::Enum(id) => &model[id].methods,
            _ => return None,
        };
        let mut free = methods.iter().copied().filter(|&id| model.is_free(id));
        free.clone().find(|&id| &*model[id].head.name == name).or_else(|| free.find(|&id| was(&model[id].head, name)))
    }

    fn ty(&mut self) -> Option<Ty> {
        self.depth += 1;
        let ty = (self.depth <= MAX_NESTING).then(|| with_stack(|| self.plain_type()))??;
        self.depth -= 1;
        Some(if self.eat("?") { self.model.optional(ty) } else { ty }).filter(|&ty| ty != Ty::ERROR)
    }

    fn plain_type(&mut self) -> Option<Ty> {
        let model = self.model;
        if self.eat("[") {
            let first = self.ty()?;
            let kind = if self.eat(": ") { TyKind::Map(first, self.ty()?) } else { TyKind::Array(first) };
            return self.eat("]").then(|| model.intern(kind));
        }
        if self.eat("class<") {
            let object = self.ty()?;
            return self.eat(">").then(|| model.class_value_type(object));
        }
        let is_async = self.eat("async ");
        if self.eat("fn(") {
            let parameters = self.list(")")?;
            let result = if self.eat(" -> ") { self.ty()? } else { Ty::VOID };
            return Some(model.callable_type(&parameters, result, is_async));
        }
        let (name, definition) = if self.eat(HOST) {
            let name = self.name();
            (name, self.native(name))
        } else {
            self.top_level()
        };
        let Some(definition) = definition.filter(|it| it.type_kind().is_some()) else { return built_in_type(name) };
        let arguments = self.arguments()?;
        self.declared_type(definition, &arguments)
    }

    fn declared_type(&self, mut definition: Definition, arguments: &[Ty]) -> Option<Ty> {
        let model = self.model;
        if !arguments.is_empty() && model.component_root.map(Definition::Class) == Some(definition) {
            definition = Definition::Class(model.typed_component?);
        }
        let kind = definition.type_kind().filter(|_| model.generics(definition).len() == arguments.len())?;
        Some(model.instance(kind, arguments)).filter(|&ty| ty != Ty::ERROR)
    }

    /// Reads the name of a top-level declaration, and finds that. Its module may be gone by now, so a dot is taken to follow
    /// the name of one whenever that leads to a declaration.
    fn top_level(&mut self) -> (&'t str, Option<Definition>) {
        let whole = self.rest;
        let first = self.name();
        if self.eat(".") {
            self.name();
            let qualified = &whole[..whole.len() - self.rest.len()];
            if let Some(definition) = self.declaration(qualified) {
                return (qualified, Some(definition));
            }
            self.rest = &whole[first.len()..];
        }
        (first, self.declaration(first))
    }

    fn declaration(&self, name: &str) -> Option<Definition> {
        let model = self.model;
        if let Some(name) = name.strip_prefix(LIBRARY_PREFIX) {
            return model.prelude.names.get(name).copied();
        }
        model.names.get(name).copied().or_else(|| self.former_names.find(model, name))
    }

    fn native(&self, name: &str) -> Option<Definition> {
        let is_it = |head: &Head| head.origin == Origin::Native && &*head.name == name;
        self.model.definitions().find(|&it| it.type_kind().is_some() && is_it(self.model.head(it)))
    }

    fn arguments(&mut self) -> Option<Vec<Ty>> {
        if self.eat("<") { self.list(">") } else { Some(Vec::new()) }
    }

    fn list(&mut self, close: &str) -> Option<Vec<Ty>> {
        let mut types = Vec::new();
        while !self.eat(close) {
            (types.is_empty() || self.eat(", ")).then_some(())?;
            types.push(self.ty()?);
        }
        Some(types)
    }

    fn name(&mut self) -> &'t str {
        let start = if self.rest.starts_with(LIBRARY_PREFIX) { LIBRARY_PREFIX.len() } else { 0 };
        let length = self.rest[start..].find(['<', '>', ']', ')', ':', ',', '.', '?']);
        let (name, rest) = self.rest.split_at(length.map_or(self.rest.len(), |length| start + length));
        self.rest = rest;
        name
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }
}

fn was(head: &Head, name: &str) -> bool {
    head.annotations.was.iter().any(|old| &**old == name)
}
