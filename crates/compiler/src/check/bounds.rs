//! What types are required to be: a type argument within its bound, and the key of a map one that can be.
//!
//! A declaration may name a type before that has its ancestors or its fields, so these are noted as they are met and checked
//! last.

use std::mem::take;

use bpvm_bytecode::limits::TYPE_PARTS;
use bpvm_bytecode::{KeyUse, Span};
use bpvm_grammar::MAX_NESTING;

use super::{BodyChecker, error};
use crate::model::{Bindings, Bound, ClassId, Definition, Model, ParameterId, Shapes};
use crate::types::{Ty, TyKind};
use crate::{Code, Diagnostic};

/// A type argument, with the others of its list.
pub(super) struct Bounded {
    subject: Definition,
    parameter: ParameterId,
    bindings: Bindings,
    span: Span,
}

impl BodyChecker<'_, '_> {
    pub(super) fn require_bound(
        &mut self,
        subject: Definition,
        parameter: ParameterId,
        bindings: &Bindings,
        span: Span,
    ) {
        self.findings.bounded.push(Bounded { subject, parameter, bindings: bindings.clone(), span });
    }

    pub(crate) fn check_type_uses(&mut self) {
        let model = self.model;
        for (ty, span) in take(&mut self.findings.map_keys) {
            if !can_be_key(model, ty) {
                let refusal = error(Code::BadMapKey, span, format!("{} cannot be the key of a map", self.show(ty)));
                self.report.add_once(refusal.help(bound_help(model, ty, "Key").unwrap_or(key_help(model, ty).into())));
            }
        }
        for Bounded { subject, parameter, bindings, span } in take(&mut self.findings.bounded) {
            if !is_within_bound(model, parameter, &bindings) {
                self.report.add_once(outside_bound(model, subject, parameter, &bindings, span));
            }
        }
        self.report_overflow(None);
    }

    /// Reports a type that has become too large, and so has been taken for a mistake.
    pub(super) fn report_overflow(&mut self, span: Option<Span>) {
        if self.model.types.take_overflow() {
            let message = format!("a type is past the limit of {TYPE_PARTS} parts, or of {MAX_NESTING} nested ones");
            let refusal = Diagnostic::error(Code::Limit, message);
            self.report.add(span.into_iter().fold(refusal, Diagnostic::at));
        }
    }
}

/// Whether its values have `<`.
pub(super) fn is_ordered(model: &Model, ty: Ty) -> bool {
    match model.types[ty] {
        TyKind::Int | TyKind::Float | TyKind::String | TyKind::Error => true,
        TyKind::Enum(id) => !model[id].has_data,
        TyKind::Parameter(id) => model[id].bound == Bound::Ordered,
        _ => false,
    }
}

/// Whether these are fit type arguments for a declaration, as are all those inside them, and the keys of their maps.
pub(crate) fn is_within_bounds(model: &Model, generics: &[ParameterId], arguments: &[Ty]) -> bool {
    let bindings = Bindings::new(generics, arguments);
    let is_sound = |ty: Ty| {
        let has_fit_key = if let TyKind::Map(key, _) = model.types[ty] { can_be_key(model, key) } else { true };
        let object = if matches!(model.types[ty], TyKind::Class(_)) { model.object_type(ty) } else { ty };
        let generics = model.owner_of(object).map_or(&[][..], |owner| model.generics(owner));
        has_fit_key && crate::with_stack(|| is_within_bounds(model, generics, &model.types.parts(ty)))
    };
    generics.iter().all(|&id| is_within_bound(model, id, &bindings)) && arguments.iter().copied().all(is_sound)
}

pub(super) fn is_within_bound(model: &Model, parameter: ParameterId, bindings: &Bindings) -> bool {
    let ty = bindings.get(parameter).unwrap_or(Ty::ERROR);
    match model[parameter].bound {
        _ if matches!(ty, Ty::ERROR | Ty::UNKNOWN) => true,
        Bound::None => true,
        Bound::Key => can_be_key(model, ty),
        Bound::Ordered => is_ordered(model, ty),
        Bound::Type(bound) => {
            let is_class = match model.types[ty] {
                TyKind::Parameter(id) => model[id].is_class,
                kind => matches!(kind, TyKind::Object(_)),
            };
            (is_class || !model[parameter].is_class) && model.converts(ty, model.substitute(bound, bindings))
        }
    }
}

/// A type with a mistake in it can.
fn can_be_key(model: &Model, ty: Ty) -> bool {
    match model.types[ty] {
        TyKind::Parameter(id) => matches!(model[id].bound, Bound::Key | Bound::Type(_)),
        _ if model.types.lower(ty).kind_info().key == KeyUse::Alone => true,
        _ => Shapes::new(model).facts(ty).is_none_or(|facts| facts.can_be_in_key),
    }
}

fn key_help(model: &Model, ty: Ty) -> &'static str {
    if model.types.has_parameters(ty) && model.owner_of(ty).is_some() {
        "even a `Key` may be an object, which cannot be a part of a key: use a map of maps, or make the whole key a type parameter"
    } else {
        "a key is a bool, int or string, an enum or a struct that holds only those, a class or an object"
    }
}

/// How to give a type parameter a bound, if the type is one.
pub(super) fn bound_help(model: &Model, ty: Ty, bound: &str) -> Option<String> {
    let TyKind::Parameter(id) = model.types[ty] else { return None };
    Some(format!("give it a bound, as in `<{}: {bound}>`", model[id].head.name))
}

fn outside_bound(
    model: &Model,
    subject: Definition,
    parameter: ParameterId,
    bindings: &Bindings,
    span: Span,
) -> Diagnostic {
    let (ty, head) = (bindings.get(parameter).unwrap_or(Ty::ERROR), &model[parameter].head);
    let (need, bound, help) = match model[parameter].bound {
        Bound::Type(bound) => {
            let bound = model.substitute(bound, bindings);
            let need = match model.types[bound] {
                TyKind::Object(ClassId::OBJECT) => "a class".into(),
                TyKind::Interface(_) => format!("a class that implements {}", model.types.show(bound)),
                _ => format!("{} or a descendant", model.types.show(bound)),
            };
            (need, model.types.lower(bound).to_string(), None)
        }
        Bound::Ordered => (
            "a type that has `<`".into(),
            "Ordered".into(),
            Some("numbers, strings and enums without data have an order"),
        ),
        Bound::Key | Bound::None => ("a type that can be a map's key".into(), "Key".into(), Some(key_help(model, ty))),
    };
    let (subject, found) = (&model.head(subject).name, model.types.show(ty));
    let message = format!("`{subject}` needs {need} for `{}`, and {found} is not one", head.name);
    let mut refusal = error(Code::TypeArguments, span, message).also_declared(head.span(), "declared here");
    refusal.helps.extend(bound_help(model, ty, &bound).or(help.map(String::from)));
    refusal
}
