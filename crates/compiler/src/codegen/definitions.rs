//! The entries of a model that has no errors, as a program holds them.

use std::sync::Arc;

use bpvm_bytecode::{
    self as bytecode, ClassDef, ConstDef, EnumDef, GlobalDef, Initializer, InterfaceDef, Param, PropertyDef, Receiver,
    StructDef, Symbol, VariantDef,
};

use super::{Code, checked};
use crate::model::{Enum, Function, Head, Holder, Interface, Model, Struct, Variable, VariableId, VariableKind};

type Methods = Vec<Arc<bytecode::Function>>;

pub(crate) fn enumeration(Enum { head, variants }: &Enum) -> EnumDef {
    let variant = |head: &Head| VariantDef { name: head.name.clone(), annotations: head.annotations.clone() };
    EnumDef {
        symbol: head.symbol(),
        variants: variants.iter().map(variant).collect(),
        annotations: head.annotations.clone(),
    }
}

pub(crate) fn structure(model: &Model, Struct { head, fields, .. }: &Struct, methods: Methods) -> StructDef {
    StructDef {
        symbol: head.symbol(),
        fields: properties(model, fields),
        methods,
        annotations: head.annotations.clone(),
    }
}

pub(crate) fn interface(Interface { head, .. }: &Interface, methods: Methods) -> InterfaceDef {
    InterfaceDef { symbol: head.symbol(), methods, annotations: head.annotations.clone() }
}

pub(crate) fn class(model: &Model, holder: Holder, methods: Methods) -> ClassDef {
    let (head, settings) = (model.holder_head(holder), model.settings(holder));
    let (interfaces, own_properties): (&[_], &[_]) = match holder {
        Holder::Class(id) => (&model[id].interfaces, &model[id].properties),
        Holder::Placement(_) => Default::default(),
    };
    let name = |id: VariableId| model[id].head.name.clone();
    ClassDef {
        interfaces: interfaces.iter().map(|&id| model[id].head.symbol()).collect(),
        properties: properties(model, own_properties),
        defaults: settings.defaults.clone(),
        unfolded: settings.unfolded.iter().map(|&(id, rule)| (name(id), rule)).collect(),
        components: settings.components.iter().map(|&(id, placed)| (name(id), model[placed].head.symbol())).collect(),
        methods,
        annotations: head.annotations.clone(),
        ..ClassDef::new(head.symbol(), model.parent_of(holder).map(|parent| model.holder_head(parent).symbol()))
    }
}

pub(crate) fn constant(model: &Model, variable: &Variable) -> ConstDef {
    ConstDef {
        symbol: variable.head.symbol(),
        ty: model.types.lower(variable.ty).clone(),
        value: checked(variable.value.clone()),
        annotations: variable.head.annotations.clone(),
    }
}

/// `code` is that of its initializer, unless that is constant.
pub(crate) fn global(model: &Model, variable: &Variable, code: Option<Code>) -> GlobalDef {
    let initializer = match code {
        None => Initializer::Constant(checked(variable.value.clone())),
        Some(_) => Initializer::Code(Arc::new(function(model, variable.head.symbol(), &variable.initializer(), code))),
    };
    GlobalDef {
        symbol: variable.head.symbol(),
        ty: model.types.lower(variable.ty).clone(),
        mutable: variable.kind == VariableKind::Global { mutable: true },
        start: checked(model.start_value(variable.ty)),
        initializer,
        flags: variable.flags,
        annotations: variable.head.annotations.clone(),
    }
}

pub(crate) fn function(model: &Model, symbol: Symbol, function: &Function, code: Option<Code>) -> bytecode::Function {
    let params = function.parameters.iter().map(|parameter| Param {
        name: parameter.name.clone(),
        ty: model.types.lower(parameter.ty).clone(),
        default: parameter.default.map(|id| checked(model[id].value.clone())),
    });
    bytecode::Function {
        symbol,
        receiver: function.receiver.map(|ty| Receiver { ty: model.types.lower(ty).clone(), mutable: function.is_mut }),
        params: params.collect(),
        result: model.types.lower_result(function.result),
        is_private: function.is_private,
        is_overridable: function.is_overridable,
        is_test: function.is_test,
        is_async: function.is_async,
        origin: code.as_ref().map(|code| code.origin).unwrap_or_default(),
        code: code.map(|code| code.bytecode),
        annotations: function.head.annotations.clone(),
    }
}

fn properties(model: &Model, ids: &[VariableId]) -> Vec<PropertyDef> {
    let property = |variable: &Variable| PropertyDef {
        name: variable.head.name.clone(),
        ty: model.types.lower(variable.ty).clone(),
        default: checked(variable.value.clone()),
        flags: variable.flags,
        getter: variable.getter.clone(),
        setter: variable.setter.clone(),
        annotations: variable.head.annotations.clone(),
    };
    ids.iter().map(|&id| property(&model[id])).collect()
}
