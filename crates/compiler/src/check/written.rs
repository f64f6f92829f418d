//! Resolves the types that are written in the source.

use bpvm_grammar::ast::{self, TypeKind};

use super::{BodyChecker, Typed, error};
use crate::model::{ClassId, Definition};
use crate::types::{Ty, TyKind};
use crate::{Code, with_stack};

/// The types that have a name but no declaration.
pub(super) const BUILT_IN_TYPES: [(&str, Ty); 7] = [
    ("bool", Ty::BOOL),
    ("int", Ty::INT),
    ("float", Ty::FLOAT),
    ("string", Ty::STRING),
    ("any", Ty::ANY),
    ("Vec2", Ty::VEC2),
    ("Vec3", Ty::VEC3),
];

pub(crate) fn built_in_type(name: &str) -> Option<Ty> {
    BUILT_IN_TYPES.iter().find(|(other, _)| *other == name).map(|&(_, ty)| ty)
}

pub(crate) fn type_declared_by(definition: Definition) -> Option<TyKind> {
    match definition {
        Definition::Class(id) => Some(TyKind::Object(id)),
        Definition::Struct(id) => Some(TyKind::Struct(id)),
        Definition::Enum(id) => Some(TyKind::Enum(id)),
        Definition::Interface(id) => Some(TyKind::Interface(id)),
        Definition::Variant(..) | Definition::Function(_) | Definition::Variable(_) => None,
    }
}

impl<'a> BodyChecker<'a, '_> {
    pub(crate) fn written_type(&mut self, written: &ast::Type<'a>) -> Ty {
        let kind = match written.kind {
            TypeKind::Named(name, []) => return self.named_type(name),
            TypeKind::Named(..) | TypeKind::Optional(_) | TypeKind::Function { is_async: true, .. } => {
                return self.not_built(written.span).ty;
            }
            TypeKind::Class(class) => self.written_class(class).map_or(TyKind::Error, TyKind::Class),
            TypeKind::Array(element) => TyKind::Array(self.inner_type(element)),
            TypeKind::Map(written_key, value) => {
                let key = self.inner_type(written_key);
                self.findings.map_keys.push((key, self.span(written_key.span)));
                TyKind::Map(key, self.inner_type(value))
            }
            TypeKind::Function { parameters: params, result, is_async: false } => {
                let params: Vec<Ty> = params.iter().map(|param| self.inner_type(param)).collect();
                TyKind::Function(
                    self.model.types.list(&params),
                    result.map_or(Ty::VOID, |result| self.inner_type(result)),
                )
            }
        };
        self.model.intern(kind)
    }

    pub(crate) fn not_built(&mut self, span: bpvm_grammar::Span) -> Typed<'a> {
        self.refuse(error(Code::Misplaced, self.span(span), "not built yet"))
    }

    pub(crate) fn written_class(&mut self, written: &ast::Type<'a>) -> Option<ClassId> {
        if let TypeKind::Named(name, []) = written.kind {
            return self.named_class(name);
        }
        self.not_built(written.span);
        None
    }

    pub(crate) fn named_class(&mut self, name: ast::Name<'a>) -> Option<ClassId> {
        let ty = self.named_type(name);
        match self.model.types[ty] {
            TyKind::Object(id) => return Some(id),
            TyKind::Error => {}
            _ => self.refuse_kind_of_type(name, "a class"),
        }
        None
    }

    pub(crate) fn refuse_kind_of_type(&mut self, name: ast::Name<'a>, wanted: &str) {
        let found = self.model.top_level(name.text).map_or("a built-in type", |found| self.model.describe(found));
        let message = format!("`{}` is {found}, not {wanted}", name.text);
        self.report.add(error(Code::WrongKind, self.span(name.span), message));
    }

    pub(crate) fn named_type(&mut self, name: ast::Name<'a>) -> Ty {
        let span = self.span(name.span);
        let definition = self.model.top_level(name.text);
        if let Some(definition) = definition
            && let Some(kind) = type_declared_by(definition)
        {
            self.index_use(span, definition);
            return self.model.intern(kind);
        }
        if let Some(ty) = built_in_type(name.text) {
            self.index_built_in_type(name.text, span);
            return ty;
        }
        if definition.is_some() {
            self.refuse_kind_of_type(name, "a type");
        } else if !self.report.excuses(name.text, span) {
            let declared =
                self.model.top_level_names().filter(|&(_, definition)| type_declared_by(definition).is_some());
            let candidates = declared.map(|(name, _)| name).chain(BUILT_IN_TYPES.map(|(name, _)| name));
            let unknown = error(Code::UnknownType, span, format!("unknown type `{}`", name.text));
            self.report.add(unknown.suggest(name.text, candidates));
        }
        Ty::ERROR
    }

    fn inner_type(&mut self, written: &ast::Type<'a>) -> Ty {
        with_stack(|| self.written_type(written))
    }
}
