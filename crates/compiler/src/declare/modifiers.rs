//! `private`, `override`, `mut` and `async`, and where each may stand.

use bpvm_grammar::ast::{self, ModifierKind};

use super::{Declarer, error};
use crate::Code;
use crate::model::Definition;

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
                (ModifierKind::Override, Definition::Function(_), Some(Definition::Class(_))) => {}
                (ModifierKind::Mut, Definition::Function(id), Some(Definition::Struct(_))) => {
                    self.model[id].is_mut = true
                }
                (ModifierKind::Private, Definition::Variable(id), _) => self.model[id].flags.private = true,
                (
                    ModifierKind::Private,
                    Definition::Function(id),
                    Some(Definition::Class(_) | Definition::Struct(_)),
                ) => {
                    self.model[id].is_private = true;
                }
                (kind, ..) => {
                    let applies_to = match kind {
                        ModifierKind::Private => "a member of a class or struct",
                        ModifierKind::Override => "a method or a component of a class",
                        ModifierKind::Mut => "a method of a struct",
                        ModifierKind::Async => "a function",
                        ModifierKind::Static | ModifierKind::Abstract => {
                            self.checker().not_built(modifier.span);
                            continue;
                        }
                    };
                    self.report.add(error(Code::BadDeclaration, span, format!("only {applies_to} can be `{keyword}`")));
                }
            }
        }
    }
}
