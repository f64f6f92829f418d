//! Resolves the types that are written in the source.

use bpvm_bytecode::Span;
use bpvm_grammar::ast::{self, TypeKind};

use super::{BodyChecker, error};
use crate::diagnostic::counted;
use crate::model::{Bindings, ClassId, Definition, ParameterId};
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

impl<'a> BodyChecker<'a, '_> {
    pub(crate) fn written_type(&mut self, written: &ast::Type<'a>) -> Ty {
        let kind = match written.kind {
            TypeKind::Named(name, arguments) => return self.named_type(name, arguments),
            TypeKind::Class(class) => return self.class_value_type(class),
            TypeKind::Optional(value) => {
                let value = self.inner_type(value);
                return self.model.optional(value);
            }
            TypeKind::Array(element) => TyKind::Array(self.inner_type(element)),
            TypeKind::Map(written_key, value) => {
                let key = self.inner_type(written_key);
                self.findings.map_keys.push((key, self.span(written_key.span)));
                TyKind::Map(key, self.inner_type(value))
            }
            TypeKind::Function { parameters, result, is_async } => {
                let parameters: Vec<Ty> = parameters.iter().map(|parameter| self.inner_type(parameter)).collect();
                let result = result.map_or(Ty::VOID, |result| self.inner_type(result));
                return self.model.callable_type(&parameters, result, is_async);
            }
        };
        self.model.intern(kind)
    }

    /// A class, and its type.
    pub(crate) fn written_class(&mut self, written: &ast::Type<'a>) -> Option<(ClassId, Ty)> {
        let ty = self.inner_type(written);
        if let TyKind::Object(id) = self.model.types[ty] {
            return Some((id, ty));
        }
        self.refuse_as_class(written, ty);
        None
    }

    pub(crate) fn refuse_kind_of_type(&mut self, name: ast::TypeName<'a>, wanted: &str) {
        let span = self.span(name.span());
        let found = match self.type_named(name) {
            _ if name.bare().is_some_and(|name| self.type_parameter(name, span).is_some()) => "a type parameter",
            Some(found) => self.model.describe(found),
            None => "a built-in type",
        };
        self.report.add(error(Code::WrongKind, span, format!("`{name}` is {found}, not {wanted}")));
    }

    /// The declaration that the name of a type leads to, which may be no type. It reports nothing.
    pub(crate) fn type_named(&self, name: ast::TypeName<'a>) -> Option<Definition> {
        let (model, text, place) = (self.model, name.name.text, self.place_of(self.span(name.span())));
        match name.module {
            Some(module) => model.in_module(module.text, text),
            // A global of the REPL is no type, so the version that is in sight does not matter.
            None if !place.file.is_prelude() && model.module_at(place).is_none() => model.top_level(text),
            None => model.top_level_at(text, place),
        }
    }

    /// The type parameter that a name means here.
    pub(super) fn type_parameter(&mut self, name: &str, span: Span) -> Option<ParameterId> {
        let id = *self.scope.generics(self.model).iter().rfind(|&&id| &*self.model[id].head.name == name)?;
        self.index_type_parameter(span, id);
        self.scope.is_generic.set(true);
        Some(id)
    }

    pub(crate) fn named_type(&mut self, written: ast::TypeName<'a>, arguments: &[&ast::Type<'a>]) -> Ty {
        let (name, span) = (written.name, self.span(written.span()));
        let types: Vec<Ty> = arguments.iter().map(|argument| self.inner_type(argument)).collect();
        if let Some(&module) = written.module {
            match self.find_in_module(module, name) {
                Some(found) if found.type_kind().is_some() => {
                    return self.declared_type(found, written, arguments, &types);
                }
                Some(_) => self.refuse_kind_of_type(written, "a type"),
                None => {}
            }
            return Ty::ERROR;
        }
        if let Some(id) = self.type_parameter(name.text, span) {
            return self.without_arguments(self.model.intern(TyKind::Parameter(id)), &types, written);
        }
        let definition = self.type_named(written);
        if let Some(definition) = definition.filter(|definition| definition.type_kind().is_some()) {
            self.index_use(span, definition);
            return self.declared_type(definition, written, arguments, &types);
        }
        if let Some(ty) = built_in_type(name.text) {
            self.index_built_in_type(name.text, span);
            return self.without_arguments(ty, &types, written);
        }
        if definition.is_some() {
            self.refuse_kind_of_type(written, "a type");
        } else if !self.report.excuses(name.text, span) {
            let is_type = |definition: Definition| definition.type_kind().is_some();
            let declared = self.model.own_top_level_names(self.place_of(span)).filter(|&(_, it)| is_type(it));
            let prelude = crate::prelude::names().filter(|name| name.starts_with(char::is_uppercase));
            let built_in = BUILT_IN_TYPES.map(|(name, _)| name).into_iter().chain(prelude);
            let candidates = declared.map(|(name, _)| name).chain(built_in.map(|name| -> &str { name }));
            let unknown = error(Code::UnknownType, span, format!("unknown type `{}`", name.text));
            let explained = self.explain_by_modules(&unknown, name.text, span, "a type", is_type);
            self.report.add(match (name.text, types.len()) {
                _ if let Some(explained) = explained => explained,
                ("Key" | "Ordered", 0) => unknown.help(format!("it is a bound, as in `<T: {}>`", name.text)),
                ("Ord" | "PartialOrd" | "Comparable" | "IComparable", _) => {
                    unknown.help("the bound for `<` is `Ordered`")
                }
                ("Hash" | "Hashable", _) => unknown.help("the bound for a map's key is `Key`"),
                ("Eq" | "PartialEq" | "Equatable" | "Clone" | "Copy", _) => {
                    unknown.help("every type can be compared and copied, with no bound")
                }
                (text @ ("T" | "U" | "K" | "V"), 0) => {
                    unknown.help(format!("declare a type parameter after the name, as in `fn first<{text}>(...)`"))
                }
                ("Option" | "Optional" | "Nullable", 1) => unknown.help("an optional is written as `T?`"),
                ("Vec" | "List" | "Array", 1) => unknown.help("an array is written as `[T]`"),
                ("Map" | "HashMap" | "Dictionary", 2) => unknown.help("a map is written as `[K: V]`"),
                _ => unknown.suggest(name.text, candidates),
            });
        }
        Ty::ERROR
    }

    fn declared_type(
        &mut self,
        mut definition: Definition,
        name: ast::TypeName<'a>,
        written: &[&ast::Type<'a>],
        types: &[Ty],
    ) -> Ty {
        let (model, span) = (self.model, self.span(name.span()));
        if !types.is_empty() && model.component_root.map(Definition::Class) == Some(definition) {
            definition = model.typed_component.map_or(definition, Definition::Class);
        }
        let (generics, kind) = (model.generics(definition), definition.type_kind().unwrap_or(TyKind::Error));
        if generics.is_empty() {
            return self.without_arguments(model.intern(kind), types, name);
        }
        if generics.len() != types.len() {
            let wanted = counted(generics.len(), "type argument");
            let message = format!("`{name}` takes {wanted}, but is given {}", types.len());
            let own = model.own_type(definition).unwrap_or(Ty::ERROR);
            let refusal =
                error(Code::TypeArguments, span, message).help(format!("it is declared as {}", self.show(own)));
            return self.refuse(refusal).ty;
        }
        let bindings = Bindings::new(generics, types);
        for (&parameter, argument) in generics.iter().zip(written) {
            self.require_bound(definition, parameter, &bindings, self.span(argument.span));
        }
        let ty = model.instance(kind, types);
        self.report_overflow(Some(span));
        ty
    }

    fn without_arguments(&mut self, ty: Ty, arguments: &[Ty], name: ast::TypeName<'a>) -> Ty {
        if arguments.is_empty() {
            return ty;
        }
        self.refuse(error(Code::TypeArguments, self.span(name.span()), format!("`{name}` takes no type arguments"))).ty
    }

    /// `class<T>`.
    fn class_value_type(&mut self, written: &ast::Type<'a>) -> Ty {
        let ty = self.inner_type(written);
        match self.model.types[ty] {
            TyKind::Object(_) => {}
            TyKind::Parameter(id) if self.model[id].is_class => {}
            TyKind::Parameter(id) => {
                let name = &self.model[id].head.name;
                let refusal = error(Code::WrongKind, self.span(written.span), format!("`{name}` may not be a class"));
                return self
                    .refuse(
                        refusal
                            .help(format!("give it a class other than `Object` for a bound, as in `<{name}: Actor>`")),
                    )
                    .ty;
            }
            _ => self.refuse_as_class(written, ty),
        }
        self.model.class_value_type(ty)
    }

    fn refuse_as_class(&mut self, written: &ast::Type<'a>, ty: Ty) {
        match written.kind {
            _ if ty == Ty::ERROR => {}
            TypeKind::Named(name, _) => self.refuse_kind_of_type(name, "a class"),
            _ => self.report.add(error(
                Code::WrongKind,
                self.span(written.span),
                format!("{} is not a class", self.show(ty)),
            )),
        }
    }

    fn inner_type(&mut self, written: &ast::Type<'a>) -> Ty {
        with_stack(|| self.written_type(written))
    }
}
