//! The entries of a model that has no errors, as a program holds them.

use std::sync::Arc;

use bpvm_bytecode::{
    self as bytecode, Annotations, ClassDef, ConstDef, Constant, DefaultOverride, EnumDef, GlobalDef, Initializer,
    InterfaceDef, Param, PropertyDef, Receiver, StructDef, Symbol, VariantDef,
};

use super::{Code, checked};
use crate::model::{
    Bindings, Definition, EnumId, Function, Head, Holder, Interface, Model, StructId, Variable, VariableId,
    VariableKind,
};
use crate::types::Ty;

type Methods = Vec<Arc<bytecode::Function>>;

pub(crate) fn enumeration(model: &Model, id: EnumId, ty: Ty) -> EnumDef {
    let bindings = model.bindings_of(ty);
    let variant = |(head, fields): (&Head, &Vec<_>)| VariantDef {
        name: head.name.clone(),
        fields: properties(model, fields, &bindings),
        annotations: head.annotations.clone(),
    };
    EnumDef {
        symbol: model.symbol_of(ty),
        variants: model[id].variants.iter().zip(&model[id].fields).map(variant).collect(),
        annotations: type_annotations(model, &model[id].head, ty),
    }
}

pub(crate) fn structure(model: &Model, id: StructId, ty: Ty, methods: Methods) -> StructDef {
    StructDef {
        symbol: model.symbol_of(ty),
        fields: properties(model, &model[id].fields, &model.bindings_of(ty)),
        methods,
        annotations: type_annotations(model, &model[id].head, ty),
    }
}

pub(crate) fn interface(Interface { head, .. }: &Interface, methods: Methods) -> InterfaceDef {
    InterfaceDef { symbol: head.symbol(), methods, annotations: head.annotations.clone() }
}

/// `root` is the type of the holder's [root class](Model::root_class).
pub(crate) fn class(model: &Model, root: Ty, holder: Holder, methods: Methods) -> ClassDef {
    let (settings, own) = (model.settings(holder), model.holder_type(root, holder));
    let (interfaces, own_properties): (&[_], &[_]) = match holder {
        Holder::Class(id) => (&model[id].interfaces, &model[id].properties),
        Holder::Placement(_) => Default::default(),
    };
    let mut annotations = model.holder_head(holder).annotations.clone();
    if !model.types.arguments(root).is_empty() {
        annotations.was = model.old_holder_names(root, holder);
    }
    let name = |id: VariableId| model[id].head.member_name();
    let component = |&(id, placed): &(_, _)| (name(id), model.holder_symbol(root, Holder::Placement(placed)));
    let parent = model.parent_instance(root, holder).map(|(root, parent)| model.holder_symbol(root, parent));
    ClassDef {
        interfaces: interfaces.iter().map(|&id| model[id].head.symbol()).collect(),
        properties: properties(model, own_properties, &model.bindings_of(own)),
        defaults: settings.defaults.iter().map(|default| default_override(model, own, default)).collect(),
        unfolded: settings.unfolded.iter().map(|&(id, rule)| (name(id), rule)).collect(),
        components: settings.components.iter().map(component).collect(),
        methods,
        is_abstract: model[model.class_of(holder)].is_abstract,
        annotations,
        ..ClassDef::new(model.holder_symbol(root, holder), parent)
    }
}

pub(crate) fn constant(model: &Model, variable: &Variable) -> ConstDef {
    ConstDef {
        symbol: variable.head.symbol(),
        ty: model.types.lower(variable.ty).clone(),
        value: checked(variable.value.clone()),
        annotations: variable_annotations(model, variable),
    }
}

/// `code` is that of its initializer, unless that is constant.
pub(crate) fn global(model: &Model, variable: &Variable, code: Option<Code>) -> GlobalDef {
    let (symbol, annotations) = (variable.head.symbol(), variable_annotations(model, variable));
    let initializer = match code {
        None => Initializer::Constant(checked(variable.value.clone())),
        Some(_) => {
            let function =
                function(model, symbol.clone(), &variable.initializing_function(), &Bindings::default(), code);
            Initializer::Code(Arc::new(bytecode::Function { annotations: annotations.clone(), ..function }))
        }
    };
    GlobalDef {
        symbol,
        ty: model.types.lower(variable.ty).clone(),
        mutable: variable.kind == VariableKind::Global { mutable: true },
        start: checked(model.start_value(variable.ty)),
        initializer,
        flags: variable.flags,
        annotations,
    }
}

pub(crate) fn function(
    model: &Model,
    symbol: Symbol,
    function: &Function,
    bindings: &Bindings,
    code: Option<Code>,
) -> bytecode::Function {
    let lower = |ty| model.types.lower(model.substitute(ty, bindings)).clone();
    let params = function.parameters.iter().map(|parameter| Param {
        name: parameter.name.clone(),
        ty: lower(parameter.ty),
        default: parameter.default.map(|id| default_value(model, id, bindings)),
    });
    bytecode::Function {
        symbol,
        receiver: function.receiver.map(|ty| Receiver { ty: lower(ty), mutable: function.is_mut }),
        params: params.collect(),
        result: (function.result != Ty::VOID).then(|| lower(function.result)),
        is_private: function.is_private,
        is_overridable: function.is_overridable,
        is_test: function.is_test,
        is_async: function.is_async,
        promised: None,
        closure: None,
        origin: code.as_ref().map(|code| code.origin).unwrap_or_default(),
        code: code.map(|code| code.bytecode),
        annotations: function.head.annotations.clone(),
    }
}

/// The default of a property, a field or a parameter, in an instance of what declares it.
pub(crate) fn default_value(model: &Model, id: VariableId, bindings: &Bindings) -> Constant {
    let Variable { ty, value, .. } = &model[id];
    match value {
        Some(value) if model.types.has_parameters(*ty) => {
            checked(model.specialize(value, model.substitute(*ty, bindings)))
        }
        value => checked(value.clone()),
    }
}

/// A `default` line in a class whose objects have a type.
pub(crate) fn default_override(model: &Model, own: Ty, default: &DefaultOverride) -> DefaultOverride {
    let step = |ty: Ty, name: &bpvm_bytecode::Name| match model.member(model.owner_of(ty)?, name)? {
        Definition::Variable(id) => Some(model.member_type(ty, model[id].ty)),
        _ => None,
    };
    let is_generic = matches!(model.owner_of(own), Some(Definition::Class(class)) if model[class].has_generic_chain);
    let ty = is_generic.then(|| default.path.iter().try_fold(own, step)).flatten();
    let value = ty.and_then(|ty| model.specialize(&default.value, ty)).unwrap_or_else(|| default.value.clone());
    DefaultOverride { path: default.path.clone(), value }
}

fn type_annotations(model: &Model, head: &Head, ty: Ty) -> Annotations {
    let mut annotations = head.annotations.clone();
    if !model.types.arguments(ty).is_empty() {
        annotations.was = model.old_type_names(ty);
    }
    annotations
}

fn variable_annotations(model: &Model, variable: &Variable) -> Annotations {
    let mut annotations = variable.head.annotations.clone();
    if let Some(owner) = variable.static_owner {
        annotations.was = model.old_static_names(owner, &variable.head);
    }
    annotations
}

fn properties(model: &Model, ids: &[VariableId], bindings: &Bindings) -> Vec<PropertyDef> {
    let property = |&id: &VariableId| {
        let variable = &model[id];
        PropertyDef {
            name: variable.head.member_name(),
            ty: model.types.lower(model.substitute(variable.ty, bindings)).clone(),
            default: default_value(model, id, bindings),
            flags: variable.flags,
            getter: variable.getter.clone(),
            setter: variable.setter.clone(),
            initializer: variable.initializer.map(|method| model[method].head.member_name()),
            annotations: variable.head.annotations.clone(),
        }
    };
    ids.iter().map(property).collect()
}
