//! The parameters of the call that the cursor is in: a function's, a struct's fields, or the properties that `new`
//! can set.

use bpvm_compiler::index::{Entity, Subject};
use bpvm_compiler::model::Definition;
use bpvm_compiler::types::{Ty, TyKind};
use gen_lsp_types::{ParameterInformation, SignatureHelp, SignatureInformation};

use crate::cursor::{Cursor, OpenCall};
use crate::describe::{Parameter, Signature, markdown};
use crate::document::utf16_length;
use crate::workspace::Target;

pub fn help(target: &Target) -> Option<SignatureHelp> {
    let (cursor, _) = Cursor::in_text(target)?;
    let call = cursor.call()?;
    let signatures = signatures(&cursor, &call);
    let active = signatures.iter().position(|signature| call.position < signature.parameters.len()).unwrap_or(0);
    let parameters = &signatures.get(active)?.parameters;
    let parameter = match call.name {
        Some(name) => parameters.iter().position(|parameter| parameter.name.as_deref() == Some(name)),
        None => Some(call.position).filter(|_| !call.is_new),
    };
    Some(SignatureHelp {
        active_signature: Some(active as u32),
        // The protocol has no way to say "none" that every editor knows, but one past the end shows as none.
        active_parameter: Some((parameter.unwrap_or(parameters.len()) as u32).into()),
        signatures: signatures.iter().map(information).collect(),
    })
}

/// The ways to call what stands before an argument list.
pub fn signatures(cursor: &Cursor, call: &OpenCall) -> Vec<Signature> {
    let Some((analysis, answer)) = cursor.ask(Some(call.callee)) else { return Vec::new() };
    let model = analysis.model();
    let building = |name: String, definition: Option<Definition>, parameters| {
        let doc = definition.and_then(|definition| analysis.describe(&Entity::Declared(definition)).doc);
        vec![Signature { name, parameters, result: None, doc }]
    };
    match answer.subject {
        Some(Subject::Callable(entity)) => analysis.signatures(&entity),
        Some(Subject::Type(ty)) => {
            let parameters = match model.types[ty] {
                TyKind::Struct(id) => {
                    model[id].fields.iter().map(|&field| analysis.variable_parameter(&model[field])).collect()
                }
                _ => match model.types.lower(ty).axes() {
                    Some(axes) => axes.iter().map(|axis| analysis.parameter(Some(axis), Ty::FLOAT)).collect(),
                    None => vec![analysis.parameter(None, Ty::ANY)],
                },
            };
            building(analysis.type_name(ty), model.owner_of(ty), parameters)
        }
        Some(Subject::Value(ty)) => match model.types[ty] {
            TyKind::Class(class) if call.is_new => {
                let properties = answer.candidates.iter().filter_map(|entity| match *entity {
                    Entity::Declared(Definition::Variable(id)) if !model[id].flags.read_only => Some(id),
                    _ => None,
                });
                let parameters: Vec<Parameter> = properties.map(|id| analysis.variable_parameter(&model[id])).collect();
                building(format!("new {}", model[class].head.name), Some(Definition::Class(class)), parameters)
            }
            TyKind::Function(types, result) => {
                let parameters = model.types[types].iter().map(|&ty| analysis.parameter(None, ty)).collect();
                vec![Signature { name: "fn".into(), parameters, result: analysis.result_name(result), doc: None }]
            }
            _ => Vec::new(),
        },
        None => Vec::new(),
    }
}

fn information(signature: &Signature) -> SignatureInformation {
    let mut next = utf16_length(&signature.name) + utf16_length("(");
    let parameters = signature.parameters.iter().map(|parameter| {
        let (start, end) = (next, next + utf16_length(&parameter.code));
        next = end + utf16_length(", ");
        ParameterInformation::new((start, end).into(), None)
    });
    SignatureInformation {
        label: signature.code(),
        documentation: signature.doc.clone().map(|doc| markdown(doc).into()),
        parameters: Some(parameters.collect()),
        active_parameter: None,
    }
}
