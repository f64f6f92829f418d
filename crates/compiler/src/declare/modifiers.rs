//! `private`, `override`, `mut`, `async`, `static` and `abstract`, and where each may stand.

use bpvm_bytecode::Span;
use bpvm_grammar::ast::{self, ModifierKind};

use super::{Declarer, error};
use crate::Code;
use crate::model::{ClassId, Definition, FunctionId};

impl<'a> Declarer<'a, '_> {
    pub(super) fn read_modifiers(
        &mut self,
        header: &ast::Header<'a>,
        definition: Definition,
        owner: Option<Definition>,
    ) {
        for (index, modifier) in header.modifiers.iter().enumerate() {
            let (span, keyword) = (self.span(modifier.span), modifier.kind.keyword());
            if header.modifiers[..index].iter().any(|earlier| earlier.kind == modifier.kind) {
                return self.report.add(error(Code::BadDeclaration, span, format!("`{keyword}` is written twice")));
            }
            match (modifier.kind, definition, owner) {
                (ModifierKind::Async, Definition::Function(id), _) => self.model[id].is_async = true,
                (ModifierKind::Override | ModifierKind::Mut | ModifierKind::Abstract, _, Some(_))
                    if self.model.is_static(definition) =>
                {
                    self.report.add(error(
                        Code::BadDeclaration,
                        span,
                        format!("a static member cannot be `{keyword}`"),
                    ));
                }
                (ModifierKind::Override, Definition::Function(id), Some(Definition::Class(_))) => {
                    self.model[id].is_override = true;
                }
                (ModifierKind::Static, ..) if self.model.is_static(definition) => {}
                (ModifierKind::Abstract, Definition::Class(id), _) => self.model[id].is_abstract = true,
                (ModifierKind::Abstract, Definition::Function(id), Some(Definition::Class(class))) => {
                    self.declare_abstract(id, class, header, span);
                }
                (ModifierKind::Mut, Definition::Function(id), Some(Definition::Struct(_) | Definition::Enum(_))) => {
                    self.model[id].is_mut = true
                }
                // The head of a top-level declaration has had it from the start, since it decides what names mean.
                (ModifierKind::Private, _, None) => {}
                (ModifierKind::Private, Definition::Variable(id), _)
                    if !matches!(owner, Some(Definition::Variant(..))) =>
                {
                    self.model[id].flags.private = true
                }
                (
                    ModifierKind::Private,
                    Definition::Function(id),
                    Some(Definition::Class(_) | Definition::Struct(_) | Definition::Enum(_)),
                ) => {
                    self.model[id].is_private = true;
                }
                (kind, ..) => {
                    let applies_to = match kind {
                        ModifierKind::Private => "a top-level declaration, or a member of a class, struct or enum,",
                        ModifierKind::Override => "a method or a component of a class",
                        ModifierKind::Mut => "a method of a struct or enum",
                        ModifierKind::Static => "a `fn` or a `var` of a class, struct or enum",
                        ModifierKind::Abstract => "a class, or a method of one,",
                        ModifierKind::Async => "a function",
                    };
                    self.report.add(error(Code::BadDeclaration, span, format!("only {applies_to} can be `{keyword}`")));
                }
            }
        }
    }

    fn declare_abstract(&mut self, id: FunctionId, class: ClassId, header: &ast::Header<'a>, span: Span) {
        let (name, owner) = (&self.model[id].head.name, &self.model[class].head.name);
        let refusal = if !self.model[class].is_abstract {
            error(Code::Abstract, span, format!("`{name}` is abstract, but `{owner}` is not"))
                .help(format!("write `abstract class {owner}`"))
        } else if header.modifier(ModifierKind::Private).is_some() || !self.model.own_generics(id).is_empty() {
            let message = format!("`{name}` cannot be abstract, since nothing could override it");
            error(Code::Abstract, span, message).help("an abstract method is not `private`, and has no type parameters")
        } else {
            self.model[id].is_abstract = true;
            return;
        };
        self.report.add(refusal);
    }
}
