//! Enters the host's declarations in the model, where the rest of the checker treats them like a script's.

use std::sync::Arc;

use bpvm_bytecode::{
    self as bytecode, Annotations, Constant, HostApi, Name, Origin, PropertyDef, StructConstant, Symbol, Type, hooks,
};

use super::Declarer;
use super::operators::operator_of;
use crate::model::{
    Class, ClassId, Definition, Enum, EnumId, Function, FunctionId, Head, Parameter, Struct, StructId, Variable,
    VariableId, VariableKind,
};
use crate::types::{Ty, TyKind};

impl Declarer<'_, '_> {
    pub(super) fn declare_natives(&mut self, api: &HostApi) {
        self.declare_native_types(api);
        for (id, native) in (0..).map(EnumId).zip(&api.enums) {
            for (index, variant) in (0..).zip(&native.variants) {
                let field = |field| self.native_variable(field, VariableKind::VariantField(id, index));
                let fields = variant.fields.iter().map(field).collect();
                self.model[id].fields.push(fields);
            }
        }
        for (id, native) in (0..).map(StructId).zip(&api.structs) {
            if api.library_structs.contains(&native.symbol) {
                self.pending.library_structs.insert(native.symbol.name.clone(), id);
                continue;
            }
            for (position, field) in (0..).zip(&native.fields) {
                let variable = self.native_variable(field, VariableKind::Field(id, position));
                self.model[id].fields.push(variable);
                let members = self.model.members.entry(Definition::Struct(id)).or_default();
                members.insert(field.name.clone(), Definition::Variable(variable));
            }
        }
        for (id, native) in (0..).map(ClassId).zip(&api.classes) {
            self.model[id].parent = native.parent.as_ref().and_then(|parent| self.native_class(parent));
            self.model[id].size = native.native_size;
            self.model[id].is_opaque = native.is_opaque;
            for property in native.properties.iter().chain(&native.accessors) {
                let variable = self.native_variable(property, VariableKind::Property(id));
                if property.flags.event {
                    self.model[variable].event = Some(self.native_event(id, property));
                }
                self.model[id].properties.push(variable);
            }
            for method in &native.methods {
                let function = self.native_function(method, Some(Definition::Class(id)));
                self.model[id].methods.push(function);
            }
            if native.symbol == Symbol::component() {
                self.model.component_root = Some(id);
            }
            if &*native.symbol.name == hooks::PROMISE {
                self.model.promise_class = Some(id);
            }
            if native.is_world_root {
                self.model.actor_root = Some(id);
            }
        }
        // Its members have been entered, and nothing else may mention it or offer it as a name.
        self.model.names.remove(hooks::PROMISE);
        // No function hides a type, so an owner is found whatever the order.
        for native in &api.functions {
            let owner = native.name().split_once('.').and_then(|(owner, _)| self.model.names.get(owner).copied());
            let function = self.native_function(native, owner);
            match owner {
                Some(owner) => self.add_native_member(owner, function),
                None => _ = self.model.names.insert(native.name().clone(), Definition::Function(function)),
            }
        }
    }

    /// A static function, or a method of a struct or an enum.
    fn add_native_member(&mut self, owner: Definition, id: FunctionId) {
        let Head { name, annotations, .. } = self.model[id].head.clone();
        match owner {
            // A class's members are entered later, with those that it inherits.
            Definition::Class(class) => return self.model[class].methods.push(id),
            Definition::Enum(enumeration) => self.model[enumeration].methods.push(id),
            Definition::Struct(structure) => {
                let operator = annotations.operator.as_deref().and_then(operator_of);
                self.model[structure].operators.extend(operator.map(|operator| (operator, id)));
                self.model[structure].methods.push(id);
            }
            _ => return,
        }
        self.model.members.entry(owner).or_default().insert(name, Definition::Function(id));
    }

    /// The function that holds an event's parameters.
    fn native_event(&mut self, class: ClassId, event: &PropertyDef) -> FunctionId {
        let types = event.ty.parts().into_iter().flat_map(Type::parts);
        let parameter = |(ty, name): (_, &str)| Parameter {
            name: name.into(),
            span: None,
            ty: self.native_type(ty),
            default: None,
        };
        let parameters = types.zip(event.event_parameters()).map(parameter).collect();
        let signature = Function::new(head(&event.name, &event.annotations), parameters, Ty::VOID);
        self.add_function(Function { owner: Some(Definition::Class(class)), ..signature })
    }

    fn declare_native_types(&mut self, api: &HostApi) {
        let model = &mut self.model;
        for (id, native) in (0..).map(EnumId).zip(&api.enums) {
            let variants = native.variants.iter().map(|variant| head(&variant.name, &variant.annotations)).collect();
            let (has_data, first) = (native.has_data(), &native.variants[0]);
            let start = has_data.then(|| Constant::Variant {
                enumeration: native.symbol.clone(),
                name: first.name.clone(),
                index: 0,
                fields: first.fields.iter().map(|field| (field.name.clone(), field.default.clone())).collect(),
            });
            let head = head(&native.symbol.name, &native.annotations);
            model.enums.push(Enum { variants, has_data, start, ..Enum::new(head) });
            model.names.insert(native.symbol.name.clone(), Definition::Enum(id));
            let names = native.variants.iter().map(|variant| variant.name.clone());
            let members = names.zip((0..).map(|index| Definition::Variant(id, index)));
            model.members.insert(Definition::Enum(id), members.collect());
        }
        for (id, native) in (0..).map(StructId).zip(&api.structs) {
            let fields = native.fields.iter().map(|field| (field.name.clone(), field.default.clone())).collect();
            let start = Some(Constant::Struct(Arc::new(StructConstant { symbol: native.symbol.clone(), fields })));
            let head = head(&native.symbol.name, &native.annotations);
            model.structs.push(Struct { start, ..Struct::new(head) });
            model.names.insert(native.symbol.name.clone(), Definition::Struct(id));
        }
        for (id, native) in (0..).map(ClassId).zip(&api.classes) {
            model.classes.push(Class::new(head(&native.symbol.name, &native.annotations)));
            model.names.insert(native.symbol.name.clone(), Definition::Class(id));
        }
    }

    fn native_variable(&mut self, native: &PropertyDef, kind: VariableKind) -> VariableId {
        let variable = Variable {
            ty: self.native_type(&native.ty),
            value: Some(native.default.clone()),
            flags: native.flags,
            getter: native.getter.clone(),
            setter: native.setter.clone(),
            ..Variable::new(head(&native.name, &native.annotations), kind)
        };
        self.add_variable(variable, None)
    }

    fn native_function(&mut self, native: &bytecode::Function, owner: Option<Definition>) -> FunctionId {
        let mut parameters = Vec::new();
        for param in &native.params {
            let ty = self.native_type(&param.ty);
            let default = param.default.clone().map(|value| {
                let variable =
                    Variable::new(head(&param.name, &Annotations::default()), VariableKind::ParameterDefault);
                self.add_variable(Variable { ty, value: Some(value), ..variable }, None)
            });
            parameters.push(Parameter { name: param.name.clone(), span: None, ty, default });
        }
        let result = native.promised.as_ref().map_or(&native.result, |promised| &promised.result);
        let result = result.as_ref().map_or(Ty::VOID, |result| self.native_type(result));
        let name = native.name().split_once('.').map_or(&**native.name(), |(_, member)| member);
        let head = head(&name.into(), &native.annotations).with_symbol(native.symbol.clone());
        let function = Function {
            owner,
            is_async: native.promised.is_some(),
            receiver: native.receiver.as_ref().map(|receiver| self.native_type(&receiver.ty)),
            is_mut: native.receiver.as_ref().is_some_and(|receiver| receiver.mutable),
            is_private: native.is_private,
            is_overridable: native.is_overridable,
            ..Function::new(head, parameters, result)
        };
        self.add_function(function)
    }

    fn native_class(&self, symbol: &Symbol) -> Option<ClassId> {
        match self.model.names.get(&*symbol.name) {
            Some(&Definition::Class(id)) => Some(id),
            _ => None,
        }
    }

    pub(super) fn native_type(&mut self, ty: &Type) -> Ty {
        let kind = match ty {
            Type::Bool => TyKind::Bool,
            Type::Int => TyKind::Int,
            Type::Float => TyKind::Float,
            Type::String => TyKind::String,
            Type::Vec2 => TyKind::Vec2,
            Type::Vec3 => TyKind::Vec3,
            Type::Any => TyKind::Any,
            Type::Struct(symbol) | Type::Enum(symbol) | Type::Object(symbol) | Type::Interface(symbol) => {
                let definition = self.model.names.get(&symbol.name).copied();
                definition.and_then(Definition::type_kind).unwrap_or(TyKind::Error)
            }
            Type::Class(symbol) => self.native_class(symbol).map_or(TyKind::Error, TyKind::Class),
            Type::Array(element) => TyKind::Array(self.native_type(element)),
            Type::Map(key, value) => TyKind::Map(self.native_type(key), self.native_type(value)),
            Type::Function(signature) => {
                let params: Vec<Ty> = signature.params.iter().map(|param| self.native_type(param)).collect();
                let result = signature.result.as_ref().map_or(Ty::VOID, |result| self.native_type(result));
                return self.model.callable_type(&params, result, signature.is_async);
            }
            Type::Optional(value) => TyKind::Optional(self.native_type(value)),
        };
        if kind == TyKind::Error {
            let message = format!("the host's API uses the type `{ty}`, but does not declare it");
            self.report.add(crate::Diagnostic::error(crate::Code::UnknownType, message));
        }
        self.model.intern(kind)
    }
}

fn head(name: &Name, annotations: &Annotations) -> Head {
    Head::new(name.clone(), Origin::Native, annotations.clone())
}
