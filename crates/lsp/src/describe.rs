//! How a declaration is shown. It is written from the model and not copied from the source, so that inferred types
//! appear and the host's declarations look like a script's.

use bpvm_bytecode::{Constant, Origin};
use bpvm_compiler::index::Entity;
use bpvm_compiler::model::{
    self, Bindings, Bound, ClassId, Definition, EnumId, FunctionId, ParameterId, Variable, VariableId, VariableKind,
};
use bpvm_compiler::tree::LocalKind;
use bpvm_compiler::types::{Ty, TyKind};
use gen_lsp_types::CompletionItemKind as Kind;

use crate::analysis::Analysis;

/// A longer value is left out.
const MAX_VALUE_BYTES: usize = 80;

pub struct Description {
    /// The declaration, without its body. Each overload has a line.
    pub code: String,
    /// What declares it, such as "the class `Enemy`".
    pub owner: Option<String>,
    pub doc: Option<String>,
}

pub struct Signature {
    /// With its type parameters.
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub result: Option<String>,
    pub doc: Option<String>,
}

pub struct Parameter {
    pub name: Option<String>,
    /// With its name, type and default.
    pub code: String,
}

impl Signature {
    pub fn code(&self) -> String {
        let parameters: Vec<&str> = self.parameters.iter().map(|parameter| parameter.code.as_str()).collect();
        let result = self.result.as_ref().map(|result| format!(" -> {result}")).unwrap_or_default();
        format!("{}({}){result}", self.name, parameters.join(", "))
    }
}

impl Analysis<'_> {
    pub fn describe(&self, entity: &Entity) -> Description {
        let (code, owner, doc) = match entity {
            &Entity::Declared(definition) | &Entity::Member(definition, _) => {
                let private = words(&[(self.model().head(definition).is_module_private, "private")]);
                let code = self.declaration_code(definition, entity);
                // Attributes come before modifiers.
                let attributes: usize =
                    code.split_inclusive(' ').take_while(|it| it.starts_with('@')).map(str::len).sum();
                let code = format!("{}{private}{}", &code[..attributes], &code[attributes..]);
                (code, self.owner(definition, entity), self.doc(definition))
            }
            Entity::LocalConst(constant) => {
                (format!("const {}", self.variable_parameter(constant, constant.ty).code), None, None)
            }
            Entity::Local { name, ty, kind, .. } => {
                let keyword = match kind {
                    LocalKind::Var => "var ",
                    LocalKind::Parameter => "",
                    _ => "let ",
                };
                (format!("{keyword}{}", self.parameter(Some(name), *ty).code), None, None)
            }
            Entity::Library(_) => {
                let mut signatures = self.signatures(entity);
                let lines: Vec<String> =
                    signatures.iter().map(|signature| format!("fn {}", signature.code())).collect();
                (lines.join("\n"), None, signatures.pop().and_then(|last| last.doc))
            }
            Entity::BuiltIn(name, ty) => (self.parameter(Some(name), *ty).code, None, None),
            Entity::BuiltInType(name) => (name.to_string(), None, None),
            Entity::Module(name) => {
                let doc = self.model().module(name).and_then(|module| module.doc.as_deref().map(String::from));
                (format!("module {name}"), None, doc)
            }
            Entity::TypeParameter(id, _) => (self.type_parameter(*id, &Bindings::default()), None, None),
        };
        Description { code, owner, doc }
    }

    pub fn kind(&self, entity: &Entity) -> Kind {
        let definition = match *entity {
            Entity::Declared(definition) | Entity::Member(definition, _) => definition,
            Entity::BuiltInType(_) => return Kind::Struct,
            Entity::TypeParameter(..) => return Kind::TypeParameter,
            Entity::Module(_) => return Kind::Module,
            Entity::Library(_) => return Kind::Function,
            Entity::LocalConst(_) => return Kind::Constant,
            Entity::Local { .. } | Entity::BuiltIn(..) => return Kind::Variable,
        };
        match definition {
            Definition::Class(_) => Kind::Class,
            Definition::Struct(_) => Kind::Struct,
            Definition::Enum(_) => Kind::Enum,
            Definition::Variant(..) => Kind::EnumMember,
            Definition::Interface(_) => Kind::Interface,
            Definition::Function(id) if self.model()[id].receiver.is_some() => Kind::Method,
            Definition::Function(_) => Kind::Function,
            Definition::Variable(id) if self.model()[id].event.is_some() => Kind::Event,
            Definition::Variable(id) => match self.model()[id].kind {
                VariableKind::Property(_) | VariableKind::Field(..) | VariableKind::VariantField(..) => Kind::Property,
                VariableKind::Const { .. } => Kind::Constant,
                VariableKind::Global { .. } | VariableKind::ParameterDefault => Kind::Variable,
            },
        }
    }

    /// The signature of a function or of a variant with fields, or one for each overload.
    pub fn signatures(&self, entity: &Entity) -> Vec<Signature> {
        let (model, bindings) = (self.model(), entity.bindings(self.model()));
        match (entity, entity.definition()) {
            (Entity::Library(overloads), _) => Vec::from_iter(overloads.iter().map(|overload| Signature {
                name: self.generic_name(&overload.name, &overload.generics, &bindings),
                parameters: self.parameters(&overload.parameters, &bindings),
                result: self.result_name(overload.result),
                doc: Some(overload.doc.to_string()).filter(|doc| !doc.is_empty()),
            })),
            (_, Some(Definition::Function(id))) => vec![self.function_signature(id, &bindings)],
            (_, Some(variant @ Definition::Variant(id, index))) if !model[id].fields[index as usize].is_empty() => {
                let (name, parameters) = (self.variant_name(id, index), self.fields(&model[id].fields[index as usize]));
                vec![Signature { name, parameters, result: None, doc: self.doc(variant) }]
            }
            _ => Vec::new(),
        }
    }

    pub fn function_signature(&self, id: FunctionId, bindings: &Bindings) -> Signature {
        let (model, function) = (self.model(), &self.model()[id]);
        Signature {
            name: self.generic_name(function.head.bare_name(), model.own_generics(id), bindings),
            parameters: self.parameters(&function.parameters, bindings),
            result: self.result_name(model.substitute(function.result, bindings)),
            doc: self.doc(Definition::Function(id)),
        }
    }

    /// Those of a struct or a variant, as the parameters of what builds it.
    pub fn fields(&self, fields: &[VariableId]) -> Vec<Parameter> {
        fields.iter().map(|&id| &self.model()[id]).map(|field| self.variable_parameter(field, field.ty)).collect()
    }

    pub fn parameter(&self, name: Option<&str>, ty: Ty) -> Parameter {
        let ty = self.type_name(ty);
        Parameter { code: name.map_or(ty.clone(), |name| format!("{name}: {ty}")), name: name.map(String::from) }
    }

    /// `ty` is the type that the variable has where it is used.
    pub fn variable_parameter(&self, variable: &Variable, ty: Ty) -> Parameter {
        let mut parameter = self.parameter(Some(variable.head.bare_name()), ty);
        // The model has only a placeholder for a value that is computed, or that depends on type arguments.
        let types = &self.model().types;
        let differs_by_instance = types.has_parameters(variable.ty)
            && matches!(types[variable.ty], TyKind::Parameter(_) | TyKind::Struct(_) | TyKind::Enum(_));
        let value = variable.value.as_ref().filter(|_| variable.initializer.is_none() && !differs_by_instance);
        if let Some(value) = value.map(Constant::to_string).filter(|text| text.len() <= MAX_VALUE_BYTES) {
            parameter.code += &format!(" = {value}");
        }
        parameter
    }

    pub fn type_name(&self, ty: Ty) -> String {
        if ty == Ty::ERROR { "?".into() } else { self.model().types.lower(ty).to_string() }
    }

    pub fn result_name(&self, ty: Ty) -> Option<String> {
        (ty != Ty::VOID).then(|| self.type_name(ty))
    }

    fn parameters(&self, parameters: &[model::Parameter], bindings: &Bindings) -> Vec<Parameter> {
        let describe = |parameter: &model::Parameter| {
            let ty = self.model().substitute(parameter.ty, bindings);
            match parameter.default {
                Some(default) => self.variable_parameter(&self.model()[default], ty),
                None => self.parameter(Some(&parameter.name), ty),
            }
        };
        parameters.iter().map(describe).collect()
    }

    /// `name<A, B: Bound>`, or with no type parameters just the name.
    fn generic_name(&self, name: &str, generics: &[ParameterId], bindings: &Bindings) -> String {
        let generics: Vec<String> = generics.iter().map(|&id| self.type_parameter(id, bindings)).collect();
        if generics.is_empty() { name.into() } else { format!("{name}<{}>", generics.join(", ")) }
    }

    fn type_parameter(&self, id: ParameterId, bindings: &Bindings) -> String {
        let (model, name) = (self.model(), &self.model()[id].head.name);
        match model[id].bound {
            Bound::None => name.to_string(),
            // This is what a `class<T>` implies, where no bound is written.
            Bound::Type(bound) if model[id].is_class && model.types[bound] == TyKind::Object(ClassId::OBJECT) => {
                name.to_string()
            }
            Bound::Key => format!("{name}: Key"),
            Bound::Ordered => format!("{name}: Ordered"),
            Bound::Type(bound) => format!("{name}: {}", self.type_name(model.substitute(bound, bindings))),
        }
    }

    /// With that of its enum before it.
    fn variant_name(&self, id: EnumId, index: u32) -> String {
        let enumeration = &self.model()[id];
        format!("{}.{}", enumeration.head.name, enumeration.variants[index as usize].name)
    }

    /// `entity` is the definition as it is used, which may settle type parameters.
    fn declaration_code(&self, definition: Definition, entity: &Entity) -> String {
        let (model, bindings) = (self.model(), entity.bindings(self.model()));
        let name = || self.generic_name(model.head(definition).bare_name(), model.generics(definition), &bindings);
        match definition {
            Definition::Class(id) => {
                let class = &model[id];
                let parent =
                    class.parent.map(|id| model.instance(TyKind::Object(id), &model.types[class.parent_arguments]));
                let parent = parent.map(|parent| format!(" extends {}", self.type_name(parent))).unwrap_or_default();
                let interfaces: Vec<&str> = class.interfaces.iter().map(|&id| &*model[id].head.name).collect();
                let interfaces = (!interfaces.is_empty()).then(|| format!(" implements {}", interfaces.join(", ")));
                let modifiers = words(&[(class.is_abstract, "abstract")]);
                format!("{modifiers}class {}{parent}{}", name(), interfaces.unwrap_or_default())
            }
            Definition::Struct(_) => format!("struct {}", name()),
            Definition::Enum(_) => format!("enum {}", name()),
            Definition::Interface(_) => format!("interface {}", name()),
            Definition::Variant(id, index) => {
                self.signatures(entity).first().map_or_else(|| self.variant_name(id, index), Signature::code)
            }
            Definition::Function(id) => self.function_code(id, &bindings),
            Definition::Variable(id) if let Some(signature) = model[id].event => {
                format!("event {}", self.function_signature(signature, &bindings).code())
            }
            Definition::Variable(id) => {
                self.variable_code(&model[id], entity.variable_type(model).unwrap_or(Ty::ERROR))
            }
        }
    }

    fn function_code(&self, id: FunctionId, bindings: &Bindings) -> String {
        let (model, function) = (self.model(), &self.model()[id]);
        let operators =
            if let Some(Definition::Struct(owner)) = function.owner { &model[owner].operators[..] } else { &[] };
        let served = operators.iter().filter(|&&(_, method)| method == id);
        let attributes: String = served.map(|(operator, _)| format!("@operator(\"{}\") ", operator.symbol())).collect();
        let modifiers = words(&[
            (function.is_private, "private"),
            (model.is_static(Definition::Function(id)), "static"),
            (function.is_abstract, "abstract"),
            (self.overridden(id).is_some(), "override"),
            (function.is_mut, "mut"),
            (function.is_async, "async"),
        ]);
        format!("{attributes}{modifiers}fn {}", self.function_signature(id, bindings).code())
    }

    fn variable_code(&self, variable: &Variable, ty: Ty) -> String {
        let flags = variable.flags;
        if flags.component {
            return format!("component {}", self.parameter(Some(&variable.head.name), ty).code);
        }
        let keyword = match variable.kind {
            VariableKind::Const { .. } => "const ",
            VariableKind::Global { mutable: false } => "let ",
            VariableKind::VariantField(..) => "",
            _ => "var ",
        };
        // Flags that only follow from something else are left out.
        let modifiers = words(&[
            (flags.fold, "@fold"),
            (flags.pin, "@pin"),
            (flags.derived, "@derived"),
            (flags.state && !flags.derived && variable.initializer.is_none(), "@state"),
            (flags.transient && !flags.derived, "@transient"),
            (flags.private, "private"),
            (variable.static_owner.is_some() && matches!(variable.kind, VariableKind::Global { .. }), "static"),
        ]);
        format!("{modifiers}{keyword}{}", self.variable_parameter(variable, ty).code)
    }

    fn owner(&self, member: Definition, entity: &Entity) -> Option<String> {
        let model = self.model();
        if let Some(&Variable { kind: VariableKind::VariantField(id, index), .. }) = entity.variable(model) {
            return Some(format!("the variant `{}`", self.variant_name(id, index)));
        }
        if let Some(module) = &model.head(member).module {
            return Some(format!("the module `{module}`"));
        }
        let owner = model.declarer(member)?;
        let (head, kind) = (model.head(owner), model.describe(owner).rsplit(' ').next()?);
        let name = match model.generics(owner) {
            [] => head.name.to_string(),
            _ => self.type_name(model.substitute(model.own_type(owner)?, &entity.bindings(model))),
        };
        Some(format!("the {}{kind} `{name}`", if head.origin == Origin::Native { "native " } else { "" }))
    }

    /// An override with no comment of its own has that of the method that it overrides.
    fn doc(&self, definition: Definition) -> Option<String> {
        let overridden = |&definition: &Definition| self.overridden(Entity::Declared(definition).function()?);
        let mut chain = std::iter::successors(Some(definition), overridden);
        chain.find_map(|definition| self.model().head(definition).annotations.doc.as_deref().map(String::from))
    }
}

/// The words that apply, each with a space after it.
fn words(words: &[(bool, &str)]) -> String {
    words.iter().filter(|(applies, _)| *applies).map(|(_, word)| format!("{word} ")).collect()
}
