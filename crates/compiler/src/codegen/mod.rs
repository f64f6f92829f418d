//! Writes a checked model out as a program. The bytecode is plain on purpose: a fresh register for each value and no
//! folding, because the linker, which knows the offsets, does all the optimising.

mod calls;
mod emitter;
mod expressions;
mod pins;
mod places;
mod statements;
mod tasks;
mod waiting;

use std::sync::Arc;

use bpvm_bytecode::{
    self as bytecode, ClassDef, ConstDef, Constant, EnumDef, GlobalDef, Initializer, InterfaceDef, Origin, Param,
    Program, PropertyDef, Receiver, StructDef, VariantDef,
};
use emitter::Emitter;

use crate::model::{
    Enum, Function, FunctionId, Head, Holder, Interface, Model, Struct, Variable, VariableId, VariableKind,
};

/// The program of a model that was checked without errors. Its sources are left empty.
pub fn generate(model: &Model<'_>) -> Program {
    let is_script = |head: &Head| head.origin == Origin::Script;
    let structs = model.struct_order.iter().map(|&id| &model[id]).filter(|it| is_script(&it.head));
    let classes = model.class_order.iter().copied().filter(|&id| is_script(&model[id].head));
    let placements = model.placement_ids().map(Holder::Placement);
    let functions = model.functions.iter().filter(|it| it.owner.is_none() && is_script(&it.head));
    Program {
        sources: Default::default(),
        enums: model.enums.iter().filter(|it| is_script(&it.head)).map(enumeration).collect(),
        structs: structs.map(|it| structure(model, it)).collect(),
        interfaces: model.interfaces.iter().map(|it| interface(model, it)).collect(),
        classes: classes.map(Holder::Class).chain(placements).map(|it| class(model, it)).collect(),
        constants: model.variables.iter().filter_map(|it| constant(model, it)).collect(),
        globals: model.variables.iter().filter_map(|it| global(model, it)).collect(),
        functions: functions.map(|it| function(model, it)).collect(),
    }
}

/// A value that the checker has worked out, or else reported an error for.
fn checked(value: Option<Constant>) -> Constant {
    value.expect("a model without errors has all its values")
}

fn enumeration(enumeration: &Enum) -> Arc<EnumDef> {
    let Enum { head, variants } = enumeration;
    let variant = |head: &Head| VariantDef { name: head.name.clone(), annotations: head.annotations.clone() };
    Arc::new(EnumDef {
        symbol: head.symbol(),
        variants: variants.iter().map(variant).collect(),
        annotations: head.annotations.clone(),
    })
}

fn structure(model: &Model<'_>, structure: &Struct) -> Arc<StructDef> {
    Arc::new(StructDef {
        symbol: structure.head.symbol(),
        fields: properties(model, &structure.fields),
        methods: methods(model, &structure.methods),
        annotations: structure.head.annotations.clone(),
    })
}

fn interface(model: &Model<'_>, interface: &Interface) -> Arc<InterfaceDef> {
    let head = &interface.head;
    Arc::new(InterfaceDef {
        name: head.name.clone(),
        methods: methods(model, &interface.methods),
        annotations: head.annotations.clone(),
    })
}

fn class(model: &Model<'_>, holder: Holder) -> Arc<ClassDef> {
    let (head, settings) = (model.holder_head(holder), model.settings(holder));
    let (interfaces, own_properties, own_methods): (&[_], &[_], &[_]) = match holder {
        Holder::Class(id) => (&model[id].interfaces, &model[id].properties, &model[id].methods),
        Holder::Placement(_) => Default::default(),
    };
    let name = |id: VariableId| model[id].head.name.clone();
    Arc::new(ClassDef {
        symbol: head.symbol(),
        parent: model.parent_of(holder).map(|parent| model.holder_head(parent).symbol()),
        interfaces: interfaces.iter().map(|&id| model[id].head.name.clone()).collect(),
        properties: properties(model, own_properties),
        defaults: settings.defaults.clone(),
        unfolded: settings.unfolded.iter().map(|&(id, rule)| (name(id), rule)).collect(),
        components: settings.components.iter().map(|&(id, placed)| (name(id), model[placed].head.symbol())).collect(),
        methods: methods(model, &[own_methods, settings.update_pins.as_slice()].concat()),
        is_actor_root: false,
        native_size: 0,
        annotations: head.annotations.clone(),
    })
}

fn properties(model: &Model<'_>, ids: &[VariableId]) -> Vec<PropertyDef> {
    let property = |variable: &Variable<'_>| PropertyDef {
        flags: variable.flags,
        getter: variable.getter.map(Into::into),
        setter: variable.setter.map(Into::into),
        annotations: variable.head.annotations.clone(),
        ..PropertyDef::new(
            variable.head.name.clone(),
            model.types.lower(variable.ty).clone(),
            checked(variable.value.clone()),
        )
    };
    ids.iter().map(|&id| property(&model[id])).collect()
}

fn constant(model: &Model<'_>, variable: &Variable<'_>) -> Option<Arc<ConstDef>> {
    let VariableKind::Const { .. } = variable.kind else { return None };
    Some(Arc::new(ConstDef {
        name: variable.head.name.clone(),
        ty: model.types.lower(variable.ty).clone(),
        value: checked(variable.value.clone()),
        annotations: variable.head.annotations.clone(),
    }))
}

fn global(model: &Model<'_>, variable: &Variable<'_>) -> Option<Arc<GlobalDef>> {
    let VariableKind::Global { mutable } = variable.kind else { return None };
    let initializer = match variable.body {
        None => Initializer::Constant(checked(variable.value.clone())),
        body => Initializer::Code(function(
            model,
            &Function { body, ..Function::new(variable.head.clone(), Vec::new(), variable.ty) },
        )),
    };
    Some(Arc::new(GlobalDef {
        name: variable.head.name.clone(),
        ty: model.types.lower(variable.ty).clone(),
        mutable,
        start: checked(model.start_value(variable.ty)),
        initializer,
        flags: variable.flags,
        annotations: variable.head.annotations.clone(),
    }))
}

fn methods(model: &Model<'_>, ids: &[FunctionId]) -> Vec<Arc<bytecode::Function>> {
    ids.iter().map(|&id| function(model, &model[id])).collect()
}

fn function<'a>(model: &Model<'a>, function: &Function<'a>) -> Arc<bytecode::Function> {
    let params = function.parameters.iter().map(|parameter| Param {
        name: parameter.name.into(),
        ty: model.types.lower(parameter.ty).clone(),
        default: parameter.default.map(|id| checked(model[id].value.clone())),
    });
    Arc::new(bytecode::Function {
        name: function.head.name.clone(),
        receiver: function.receiver.map(|ty| Receiver { ty: model.types.lower(ty).clone(), mutable: function.is_mut }),
        params: params.collect(),
        result: model.types.lower_result(function.result),
        is_private: function.is_private,
        is_overridable: function.is_overridable,
        is_test: function.is_test,
        is_async: function.is_async,
        code: function.body.map(|body| Arc::new(Emitter::compile(model, body, function))),
        origin: function.head.span().unwrap_or_default(),
        annotations: function.head.annotations.clone(),
    })
}
