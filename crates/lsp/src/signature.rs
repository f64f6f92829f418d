//! The parameters of the call that the cursor is in: a function's, the fields of a struct or a variant, or the properties that `new`
//! can set.

use bpvm_compiler::index::{Entity, Subject, visible_members};
use bpvm_compiler::model::Definition;
use bpvm_compiler::types::{Ty, TyKind};
use gen_lsp_types::{ParameterInformation, SignatureHelp, SignatureInformation};

use crate::analysis::Analysis;
use crate::client::Client;
use crate::cursor::{Cursor, OpenCall};
use crate::describe::{Parameter, Signature};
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
        None => Some(call.position).filter(|_| !call.needs_names),
    };
    Some(SignatureHelp {
        active_signature: Some(active as u32),
        // The protocol has no way to say "none" that every editor knows, but one past the end shows as none.
        active_parameter: Some((parameter.unwrap_or(parameters.len()) as u32).into()),
        signatures: signatures.iter().map(|signature| information(target.workspace.client, signature)).collect(),
    })
}

/// The ways to call what stands before an argument list.
pub fn signatures(cursor: &Cursor, call: &OpenCall) -> Vec<Signature> {
    let Some((analysis, answer)) = cursor.ask_about_callee(call) else { return Vec::new() };
    let model = analysis.model();
    let building = |name: String, ty: Ty, parameters| {
        let doc = model.owner_of(ty).and_then(|definition| analysis.describe(&Entity::Declared(definition)).doc);
        vec![Signature { name, parameters, result: None, doc }]
    };
    match answer.subject {
        Some(Subject::Callable(entity)) => analysis.signatures(&entity),
        Some(Subject::Type(ty) | Subject::Value(ty)) if call.is_new => {
            let ty = model.upper_bound(ty);
            let object = if matches!(model.types[ty], TyKind::Class(_)) { model.object_type(ty) } else { ty };
            let TyKind::Object(class) = model.types[object] else { return Vec::new() };
            let members = visible_members(model, Definition::Class(class), answer.owner).into_iter();
            let properties = members.filter_map(|member| settable(&analysis, &Entity::Member(member, object)));
            building(format!("new {}", analysis.type_name(object)), object, properties.collect())
        }
        Some(Subject::Type(ty)) => {
            let parameters = match (model.types[ty], model.types.lower(ty).axes()) {
                (TyKind::Struct(id), _) => analysis.fields(&model[id].fields),
                (TyKind::Int | TyKind::Float | TyKind::String, _) => vec![analysis.parameter(None, Ty::ANY)],
                (_, Some(axes)) => axes.iter().map(|axis| analysis.parameter(Some(axis), Ty::FLOAT)).collect(),
                (_, None) => return Vec::new(),
            };
            building(analysis.type_name(ty), ty, parameters)
        }
        Some(Subject::Value(ty)) if let Some((types, result)) = model.types.signature(ty) => {
            let name = if matches!(model.types[ty], TyKind::AsyncFunction(..)) { "async fn" } else { "fn" };
            let parameters = types.iter().map(|&ty| analysis.parameter(None, ty)).collect();
            vec![Signature { name: name.into(), parameters, result: analysis.result_name(result), doc: None }]
        }
        Some(Subject::Value(_)) | None => Vec::new(),
    }
}

/// A member as an argument of `new`, if it can be one.
fn settable(analysis: &Analysis, member: &Entity) -> Option<Parameter> {
    let model = analysis.model();
    let property = member.variable(model).filter(|it| !it.flags.read_only && it.static_owner.is_none())?;
    Some(analysis.variable_parameter(property, member.variable_type(model)?))
}

fn information(client: Client, signature: &Signature) -> SignatureInformation {
    let mut next = utf16_length(&signature.name) + utf16_length("(");
    let parameters = signature.parameters.iter().map(|parameter| {
        let (start, end) = (next, next + utf16_length(&parameter.code));
        next = end + utf16_length(", ");
        let label = if client.has_label_offsets { (start, end).into() } else { parameter.code.clone().into() };
        ParameterInformation::new(label, None)
    });
    SignatureInformation {
        label: signature.code(),
        documentation: signature.doc.clone().map(|doc| client.signature.documentation(doc)),
        parameters: Some(parameters.collect()),
        active_parameter: None,
    }
}
