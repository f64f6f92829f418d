//! What code or a declaration needs that a program has only on demand: instances of generics, and parts of the prelude.

use bpvm_bytecode::{Constant, Type};
use hashbrown::DefaultHashBuilder;
use indexmap::IndexMap;

use crate::model::{Bindings, Definition, FunctionId, Holder, Model, VariableId};
use crate::types::{Ty, TyKind, TyList};
use crate::with_stack;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Need {
    /// A struct, an enum or a class.
    Type(Ty),
    /// With the arguments for all its generics.
    Function(FunctionId, TyList),
}

/// Each with the place that first needed it.
pub(crate) struct Needs<At>(pub IndexMap<Need, At, DefaultHashBuilder>);

impl<At> Default for Needs<At> {
    fn default() -> Self {
        Self(IndexMap::default())
    }
}

impl<At: Copy> Needs<At> {
    pub fn add(&mut self, need: Need, at: At) {
        self.0.entry(need).or_insert(at);
    }

    pub fn add_type(&mut self, model: &Model, ty: Ty, at: At) {
        if !model.types.traits(ty).is_on_demand {
            return;
        }
        match model.types[ty] {
            TyKind::Struct(_) | TyKind::Enum(_) | TyKind::Object(_) => self.add(Need::Type(ty), at),
            TyKind::Class(_) => self.add(Need::Type(model.object_type(ty)), at),
            _ => {
                for part in model.types.parts(ty) {
                    with_stack(|| self.add_type(model, part, at));
                }
            }
        }
    }

    /// Adds the types in a constant that the type of its holder does not show.
    pub fn add_constant(&mut self, model: &Model, value: &Constant, at: At) {
        if !model.types.has_any_on_demand() {
            return;
        }
        for named in value.named_types() {
            for part in named.walk() {
                if let Type::Struct(symbol) | Type::Enum(symbol) | Type::Object(symbol) | Type::Class(symbol) = part
                    && let Some(ty) = model.types.on_demand(symbol)
                {
                    self.add(Need::Type(ty), at);
                }
            }
        }
    }

    pub fn add_variable(&mut self, model: &Model, id: VariableId, bindings: &Bindings, at: At) {
        self.add_type(model, model.substitute(model[id].ty, bindings), at);
        if let Some(value) = &model[id].value {
            self.add_constant(model, value, at);
        }
    }

    /// Adds what the signature of a function needs.
    pub fn add_signature(&mut self, model: &Model, id: FunctionId, bindings: &Bindings, at: At) {
        let function = &model[id];
        for ty in function.parameters.iter().map(|it| it.ty).chain(function.receiver).chain([function.result]) {
            self.add_type(model, model.substitute(ty, bindings), at);
        }
        for default in function.parameters.iter().filter_map(|parameter| parameter.default) {
            self.add_variable(model, default, bindings, at);
        }
    }

    /// Adds what a class or a placement needs apart from its members, where `root` is the type of its root class.
    pub fn add_holder(&mut self, model: &Model, root: Ty, holder: Holder, at: At) {
        if let Some((parent, _)) = model.parent_instance(root, holder) {
            self.add_type(model, parent, at);
        }
        for default in &model.settings(holder).defaults {
            self.add_constant(model, &default.value, at);
        }
    }
}

impl Needs<Definition> {
    /// What the declarations that are always in a program need.
    pub fn of_declarations(model: &Model) -> Self {
        let (mut needs, none) = (Self::default(), Bindings::default());
        if !model.types.has_any_on_demand() {
            return needs;
        }
        for definition in model.definitions() {
            let is_on_demand =
                model.is_on_demand(definition) || model.declarer(definition).is_some_and(|it| model.is_on_demand(it));
            match definition {
                Definition::Variable(id) if model.is_always_there(id) => {
                    needs.add_variable(model, id, &none, definition);
                }
                _ if is_on_demand => {}
                Definition::Function(id) => needs.add_signature(model, id, &none, definition),
                Definition::Variable(id) if !model.types.has_parameters(model[id].ty) => {
                    needs.add_variable(model, id, &none, definition)
                }
                _ => {}
            }
            for (_, value) in &model.head(definition).annotations.meta {
                needs.add_constant(model, value, definition);
            }
        }
        for holder in model.class_ids().map(Holder::Class).chain(model.placement_ids().map(Holder::Placement)) {
            let class = model.root_class(holder);
            if !model.is_on_demand(Definition::Class(class)) {
                needs.add_holder(model, model.intern(TyKind::Object(class)), holder, Definition::Class(class));
            }
        }
        needs
    }
}
