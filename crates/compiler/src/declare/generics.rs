//! Declares type parameters, and resolves their bounds.

use std::mem::take;

use bpvm_bytecode::{FileId, Symbol};
use bpvm_grammar::ast::{self, ItemKind, MemberKind, TypeKind};
use hashbrown::HashMap;

use super::skeletons::can_be_hidden;
use super::{Declarer, error};
use crate::model::{Bound, Class, ClassId, Definition, Head, ParameterId, TypeParameter};
use crate::types::{Ty, TyKind};
use crate::{Code, with_stack};

/// A bound that waits for every type to have its name.
pub(super) struct WrittenBound<'a> {
    parameter: ParameterId,
    declaration: Definition,
    file: FileId,
    written: Option<&'a ast::Type<'a>>,
}

impl<'a> Declarer<'a, '_> {
    /// `signature` has the types that the declaration shows to its users. A parameter that is in a `class<T>` there needs no
    /// bound to say that it is a class.
    pub(super) fn declare_generics(
        &mut self,
        declaration: Definition,
        written: &[ast::TypeParameter<'a>],
        signature: impl FnOnce() -> Vec<&'a ast::Type<'a>>,
    ) -> Vec<ParameterId> {
        let signature = if written.is_empty() { return Vec::new() } else { signature() };
        let outer = self.model.generics(declaration).iter().map(|&id| &self.model[id].head);
        let mut seen: HashMap<_, _> = outer.map(|head| (head.name.clone(), head.span())).collect();
        let mut ids = Vec::new();
        for parameter in written {
            let (id, head) = (ParameterId(self.model.type_parameters.len() as u32), self.head(parameter.name));
            if let Some(first) = seen.insert(head.name.clone(), head.span()) {
                self.refuse_duplicate(parameter.name, first);
            }
            if !can_be_hidden(parameter.name.text) {
                let message =
                    format!("`{}` is built in, and cannot be the name of a type parameter", parameter.name.text);
                self.report.add(error(Code::Duplicate, self.span(parameter.name.span), message));
            }
            let is_class = signature.iter().any(|ty| has_class_of(ty, parameter.name.text));
            self.model.type_parameters.push(TypeParameter { head, bound: Bound::None, is_class });
            self.pending.bounds.push(WrittenBound {
                parameter: id,
                declaration,
                file: self.file,
                written: parameter.bound,
            });
            ids.push(id);
        }
        ids
    }

    /// Resolves the bounds of the type parameters that have been declared since the last call.
    pub(super) fn resolve_bounds(&mut self) {
        let (bounds, outer_file) = (take(&mut self.pending.bounds), self.file);
        // Whether a parameter can be `none` is fixed when its type is first named, and a bound may name any of them.
        for bound in &bounds {
            self.file = bound.file;
            let kind = self.kind_of_bound(bound);
            self.model.type_parameters[bound.parameter.0 as usize].bound = kind;
        }
        for WrittenBound { parameter, declaration, file, written } in bounds {
            self.file = file;
            let span = self.model[parameter].head.span().unwrap_or_default();
            self.checker().index_type_parameter(span, parameter);
            if let (Bound::Key | Bound::Ordered, Some(TypeKind::Named(name, _))) =
                (self.model[parameter].bound, written.map(|written| written.kind))
            {
                let span = self.span(name.span());
                self.checker().index_built_in_type(name.name.text, span);
            }
            let (Bound::Type(_), Some(written)) = (self.model[parameter].bound, written) else { continue };
            let mut ty = match declaration {
                Definition::Function(id) => self.checker_for(id).written_type(written),
                _ => self.checker_in(Some(declaration)).written_type(written),
            };
            if !matches!(self.model.types[ty], TyKind::Object(_) | TyKind::Interface(_) | TyKind::Error) {
                let refusal =
                    error(Code::TypeArguments, self.span(written.span), format!("{} cannot be a bound", self.show(ty)));
                self.report.add(refusal.help("a bound is a class, an interface, `Key` or `Ordered`"));
                ty = Ty::ERROR;
            }
            // Only an interface or `Object` takes interfaces too.
            let is_class = matches!(self.model.types[ty], TyKind::Object(class) if class != ClassId::OBJECT);
            let parameter = &mut self.model.type_parameters[parameter.0 as usize];
            (parameter.bound, parameter.is_class) = (Bound::Type(ty), parameter.is_class || is_class);
        }
        self.file = outer_file;
    }

    /// Declares `Component<T>`, which scripts reach by giving the host's `Component` a type argument.
    pub(super) fn declare_typed_component(&mut self) {
        let Some(root) = self.model.component_root else { return };
        let bound = Bound::Type(self.model.intern(TyKind::Object(ClassId::OBJECT)));
        let generics = vec![ParameterId(self.model.type_parameters.len() as u32)];
        self.model.type_parameters.push(TypeParameter { head: Head::unwritten("T".into()), bound, is_class: false });
        let (head, size) = (Head::unwritten(Symbol::component().name.clone()), self.model[root].size);
        self.model.typed_component = Some(ClassId(self.model.classes.len() as u32));
        self.model.classes.push(Class { generics, parent: Some(root), size, ..Class::new(head) });
    }

    /// A class or an interface is `Object` for now.
    fn kind_of_bound(&mut self, bound: &WrittenBound<'a>) -> Bound {
        let is_class = self.model[bound.parameter].is_class;
        match bound.written.map(|written| written.kind) {
            None if !is_class => Bound::None,
            Some(TypeKind::Named(name, []))
                if matches!(name.bare(), Some("Key" | "Ordered"))
                    && self.checker().type_named(name).is_none_or(|it| it.type_kind().is_none()) =>
            {
                // `class<T>` is then refused where it stands.
                self.model.type_parameters[bound.parameter.0 as usize].is_class = false;
                if name.bare() == Some("Key") { Bound::Key } else { Bound::Ordered }
            }
            _ => Bound::Type(self.model.intern(TyKind::Object(ClassId::OBJECT))),
        }
    }
}

/// The types that are written in a function's signature.
pub(super) fn signature_of<'a>(function: &ast::Function<'a>) -> Vec<&'a ast::Type<'a>> {
    function.parameters.iter().map(|parameter| parameter.ty).chain(function.result).collect()
}

/// The same for the members of a class, a struct or an enum.
pub(super) fn member_signatures<'a>(item: ItemKind<'a>) -> Vec<&'a ast::Type<'a>> {
    let mut types = Vec::new();
    if let ItemKind::Enum(written) = item {
        types.extend(written.variants.iter().flat_map(|variant| variant.fields).map(|field| field.ty));
    }
    for member in super::members::members_of(item) {
        match member.kind {
            MemberKind::Variable(variable) => types.extend(variable.ty),
            MemberKind::Function(function) => types.extend(signature_of(function)),
            MemberKind::Event { parameters, .. } => types.extend(parameters.iter().map(|parameter| parameter.ty)),
            _ => {}
        }
    }
    types
}

/// Whether `class<name>` is anywhere in a type.
fn has_class_of(ty: &ast::Type<'_>, name: &str) -> bool {
    let inner = |ty: &ast::Type<'_>| with_stack(|| has_class_of(ty, name));
    match ty.kind {
        TypeKind::Class(class) => {
            matches!(class.kind, TypeKind::Named(named, []) if named.bare() == Some(name)) || inner(class)
        }
        TypeKind::Named(_, arguments) => arguments.iter().any(|argument| inner(argument)),
        TypeKind::Optional(value) | TypeKind::Array(value) => inner(value),
        TypeKind::Map(key, value) => inner(key) || inner(value),
        TypeKind::Function { parameters, result, .. } => parameters.iter().copied().chain(result).any(inner),
    }
}
