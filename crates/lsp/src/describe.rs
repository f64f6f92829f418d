//! How a declaration is shown. It is written from the model and not copied from the source, so that inferred types
//! appear and the host's declarations look like a script's.

use bpvm_bytecode::{Constant, Origin};
use bpvm_compiler::index::Entity;
use bpvm_compiler::model::{Definition, FunctionId, Variable, VariableKind};
use bpvm_compiler::tree::LocalKind;
use bpvm_compiler::types::Ty;
use gen_lsp_types::{CompletionItemKind as Kind, MarkupContent, MarkupKind};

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

pub fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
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
            &Entity::Declared(definition) => {
                (self.declaration_code(definition), self.owner(definition), self.doc(definition))
            }
            Entity::LocalConst(constant) => (format!("const {}", self.variable_parameter(constant).code), None, None),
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
            Entity::BuiltInType(name) | Entity::TypeParameter(name, _) => (name.to_string(), None, None),
        };
        Description { code, owner, doc }
    }

    pub fn kind(&self, entity: &Entity) -> Kind {
        match *entity {
            _ if entity.event(self.model()).is_some() => Kind::Event,
            Entity::Declared(Definition::Class(_)) => Kind::Class,
            Entity::Declared(Definition::Struct(_)) | Entity::BuiltInType(_) | Entity::TypeParameter(..) => {
                Kind::Struct
            }
            Entity::Declared(Definition::Enum(_)) => Kind::Enum,
            Entity::Declared(Definition::Variant(..)) => Kind::EnumMember,
            Entity::Declared(Definition::Interface(_)) => Kind::Interface,
            Entity::Declared(Definition::Function(id)) if self.model()[id].owner.is_some() => Kind::Method,
            Entity::Declared(Definition::Function(_)) | Entity::Library(_) => Kind::Function,
            Entity::Declared(Definition::Variable(id)) => match self.model()[id].kind {
                VariableKind::Property(_) | VariableKind::Field(..) => Kind::Property,
                VariableKind::Const { .. } => Kind::Constant,
                _ => Kind::Variable,
            },
            Entity::LocalConst(_) => Kind::Constant,
            Entity::Local { .. } | Entity::BuiltIn(..) => Kind::Variable,
        }
    }

    /// A function's signature, or one for each overload.
    pub fn signatures(&self, entity: &Entity) -> Vec<Signature> {
        let Entity::Library(overloads) = entity else {
            return Vec::from_iter(entity.function().map(|id| self.function_signature(id)));
        };
        let signatures = overloads.iter().map(|overload| Signature {
            name: overload.name.to_string(),
            parameters: overload.parameters.iter().map(|(name, ty)| self.parameter(Some(name), *ty)).collect(),
            result: self.result_name(overload.result),
            doc: Some(overload.doc.into()),
        });
        signatures.collect()
    }

    pub fn function_signature(&self, id: FunctionId) -> Signature {
        let function = &self.model()[id];
        let parameters = function.parameters.iter().map(|parameter| match parameter.default {
            Some(default) => self.variable_parameter(&self.model()[default]),
            None => self.parameter(Some(&parameter.name), parameter.ty),
        });
        Signature {
            name: function.head.name.to_string(),
            parameters: parameters.collect(),
            result: self.result_name(function.result),
            doc: self.doc(Definition::Function(id)),
        }
    }

    pub fn parameter(&self, name: Option<&str>, ty: Ty) -> Parameter {
        let ty = self.type_name(ty);
        Parameter { code: name.map_or(ty.clone(), |name| format!("{name}: {ty}")), name: name.map(String::from) }
    }

    pub fn variable_parameter(&self, variable: &Variable) -> Parameter {
        let mut parameter = self.parameter(Some(&variable.head.name), variable.ty);
        if let Some(value) =
            variable.value.as_ref().map(Constant::to_string).filter(|text| text.len() <= MAX_VALUE_BYTES)
        {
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

    fn declaration_code(&self, definition: Definition) -> String {
        let model = self.model();
        let name = &model.head(definition).name;
        let words = |words: &[(bool, &str)]| -> String {
            words.iter().filter(|(is, _)| *is).map(|(_, word)| format!("{word} ")).collect()
        };
        match definition {
            Definition::Class(id) => {
                let parent = model[id].parent.map(|parent| format!(" extends {}", model[parent].head.name));
                let interfaces: Vec<&str> = model[id].interfaces.iter().map(|&id| &*model[id].head.name).collect();
                let interfaces = (!interfaces.is_empty()).then(|| format!(" implements {}", interfaces.join(", ")));
                format!("class {name}{}{}", parent.unwrap_or_default(), interfaces.unwrap_or_default())
            }
            Definition::Struct(_) => format!("struct {name}"),
            Definition::Enum(_) => format!("enum {name}"),
            Definition::Interface(_) => format!("interface {name}"),
            Definition::Variant(id, _) => format!("{}.{name}", model[id].head.name),
            Definition::Function(id) => {
                let function = &model[id];
                let modifiers = [
                    (function.is_private, "private"),
                    (self.overridden(id).is_some(), "override"),
                    (function.is_mut, "mut"),
                    (function.is_async, "async"),
                ];
                format!("{}fn {}", words(&modifiers), self.function_signature(id).code())
            }
            Definition::Variable(id) if let Some(signature) = model[id].event => {
                format!("event {}", self.function_signature(signature).code())
            }
            Definition::Variable(id) if model[id].flags.component => {
                format!("component {}", self.parameter(Some(name), model[id].ty).code)
            }
            Definition::Variable(id) => {
                let keyword = match model[id].kind {
                    VariableKind::Const { .. } => "const",
                    VariableKind::Global { mutable: false } => "let",
                    _ => "var",
                };
                let flags = model[id].flags;
                let modifiers = [
                    (flags.fold, "@fold"),
                    (flags.pin, "@pin"),
                    (flags.state, "@state"),
                    (flags.transient, "@transient"),
                    (flags.private, "private"),
                ];
                format!("{}{keyword} {}", words(&modifiers), self.variable_parameter(&model[id]).code)
            }
        }
    }

    fn owner(&self, member: Definition) -> Option<String> {
        let owner = self.model().declarer(member)?;
        let head = self.model().head(owner);
        let kind = self.model().describe(owner).rsplit(' ').next()?;
        Some(format!("the {}{kind} `{}`", if head.origin == Origin::Native { "native " } else { "" }, head.name))
    }

    /// An override with no comment of its own has that of the method that it overrides.
    fn doc(&self, definition: Definition) -> Option<String> {
        let overridden = |&definition: &Definition| self.overridden(Entity::Declared(definition).function()?);
        let mut chain = std::iter::successors(Some(definition), overridden);
        chain.find_map(|definition| self.model().head(definition).annotations.doc.as_deref().map(String::from))
    }
}
