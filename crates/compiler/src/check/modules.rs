//! Qualified names such as `frost.Idle`, and the mistakes that only modules make possible.
//!
//! A module is neither a value nor a type, so its name means the module only before a dot. A call of `random()` therefore
//! still reaches the library in a program that has a module of that name.

use bpvm_bytecode::Span;
use bpvm_grammar::ast::{self, Suffix, SuffixKind};

use super::names::Operand;
use super::{BodyChecker, built_in_type, error};
use crate::index::CURSOR;
use crate::model::Definition;
use crate::{Code, Diagnostic};

impl<'a, 'm> BodyChecker<'a, 'm> {
    /// The qualified name that a chain of members and calls begins with, if it does: its module, and the name after that.
    pub(super) fn qualified_start(
        &self,
        first: &ast::Expr<'a>,
        suffixes: &[Suffix<'a>],
    ) -> Option<(ast::Name<'a>, Option<ast::Name<'a>>)> {
        let ast::ExprKind::Name(text) = first.kind else { return None };
        self.model.module(text)?;
        let name = match suffixes.first()?.kind {
            SuffixKind::Member(name) => Some(name),
            SuffixKind::MissingMember => None,
            _ => return None,
        };
        (!self.hides_module(text, self.span(first.span))).then_some((ast::Name { text, span: first.span }, name))
    }

    /// If `ember.Imp` has failed because `ember` is something nearer than the module that has an `Imp`, says so in that error.
    /// It comes after the first `known_errors`.
    pub(super) fn explain_hidden_module(
        &mut self,
        first: &ast::Expr<'a>,
        suffixes: &[Suffix<'a>],
        known_errors: usize,
    ) {
        if self.report.errors().len() <= known_errors {
            return;
        }
        let ast::ExprKind::Name(module) = first.kind else { return };
        let Some(SuffixKind::Member(name)) = suffixes.first().map(|suffix| suffix.kind) else { return };
        if self.model.in_module(module, name.text).is_none() {
            return;
        }
        let span = self.span(name.span);
        if let Some(error) = self.report.errors_mut()[known_errors..].iter_mut().find(|it| it.span() == Some(span)) {
            error.helps.push(format!("a nearer `{module}` hides the module of that name: rename one of them"));
        }
    }

    /// `module.name` in an expression. The name is missing only after a syntax error.
    pub(super) fn qualified_operand(
        &mut self,
        module: ast::Name<'a>,
        name: Option<ast::Name<'a>>,
        span: Span,
    ) -> Operand<'a> {
        match name.and_then(|name| self.find_in_module(module, name)) {
            Some(definition) => self.definition(definition, span),
            None => Operand::Value(self.invalid(span)),
        }
    }

    /// Looks a qualified name up, and reports it if it is unknown or private.
    pub(super) fn find_in_module(&mut self, module: ast::Name<'a>, name: ast::Name<'a>) -> Option<Definition> {
        let (model, module_span, span) = (self.model, self.span(module.span), self.span(name.span));
        if model.module(module.text).is_none() {
            if !self.report.excuses(module.text, module_span) {
                self.report.add(self.unknown_module(module.text, module_span));
            }
            return None;
        }
        let viewer = self.module_at(span);
        self.index_module(module.text, module_span);
        if name.text == CURSOR {
            self.index_names_of_module(module.text, viewer);
        }
        let Some(definition) = model.in_module(module.text, name.text) else {
            if !self.report.excuses(name.text, span) {
                self.report.add(self.unknown_in_module(module.text, name.text, span));
            }
            return None;
        };
        self.index_use(span, definition);
        if !model.head(definition).is_visible_in(viewer) {
            self.report.add(self.private_name(definition, span));
        }
        Some(definition)
    }

    /// Why a bare name means nothing here, if modules are the cause. `wanted` is "a value" or "a type", and `fits` says which
    /// declarations would have done.
    pub(super) fn explain_by_modules(
        &self,
        unknown: &Diagnostic,
        name: &str,
        span: Span,
        wanted: &str,
        fits: impl Fn(Definition) -> bool,
    ) -> Option<Diagnostic> {
        let model = self.model;
        if let Some(module) = model.module(name) {
            let refusal = error(Code::WrongKind, span, format!("`{name}` is a module, not {wanted}"));
            let refusal = refusal.also(module.heads[0], "declared here");
            let inside = model.visible_names(Some(name), self.module_at(span)).into_iter().filter(|&(_, it)| fits(it));
            return Some(match inside.min() {
                Some((example, _)) => refusal.help(format!("name one of its declarations, as in `{name}.{example}`")),
                None => refusal,
            });
        }
        let in_root = model.top_level(name).filter(|&it| model.head(it).is_module_private);
        let mut elsewhere = Vec::from_iter(model.module_names().filter_map(|module| model.in_module(module, name)));
        elsewhere.extend(in_root);
        elsewhere.retain(|&definition| fits(definition));
        elsewhere.sort_by_key(|&definition| self.name_of(definition));
        let public = elsewhere.iter().filter(|&&definition| !model.head(definition).is_module_private);
        let public = Vec::from_iter(public.map(|&definition| format!("`{}`", self.name_of(definition))));
        if public.is_empty() {
            return elsewhere.first().map(|&definition| self.private_name(definition, span));
        }
        Some(unknown.clone().help(format!("a name from another module is written in full: {}", public.join(" or "))))
    }

    /// The place whose module decides what a name at `span` means.
    pub(super) fn place_of(&self, span: Span) -> Span {
        self.scope.stands_at.unwrap_or(span)
    }

    pub(super) fn module_at(&self, span: Span) -> Option<&'m str> {
        self.model.module_at(self.place_of(span)).map(|module| &**module)
    }

    /// Whether a name means something nearer than the module of that name, in the order in which [`Self::name`] looks.
    fn hides_module(&self, name: &str, span: Span) -> bool {
        let (model, scope) = (self.model, &self.scope);
        let member = scope.owner.and_then(|owner| model.member(owner, name));
        let is_in_reach = |member| match member {
            Definition::Variant(..) => false,
            _ => model.is_static(member) || scope.receiver.is_some(),
        };
        span.file.is_prelude()
            || scope.find(name).is_some()
            || scope.generics(model).iter().any(|&id| &*model[id].head.name == name)
            || member.is_some_and(is_in_reach)
            || self.module_at(span).is_some_and(|module| model.in_module(module, name).is_some())
    }

    fn private_name(&self, definition: Definition, span: Span) -> Diagnostic {
        let head = self.model.head(definition);
        let home = head.module.as_ref().map_or("the root".into(), |module| format!("the module `{module}`"));
        let refusal = error(Code::Private, span, format!("`{}` is private to {home}", head.bare_name()));
        refusal.also_declared(head.span(), "declared here").help("remove `private` to use it from outside")
    }

    fn unknown_module(&self, name: &str, span: Span) -> Diagnostic {
        let model = self.model;
        match model.top_level_at(name, self.place_of(span)) {
            Some(other) => {
                let refusal =
                    error(Code::WrongKind, span, format!("`{name}` is {}, not a module", model.describe(other)));
                refusal.help(match other {
                    Definition::Enum(_) => "a variant is no type: test for it with `match`".into(),
                    _ if other.type_kind().is_some() => {
                        format!("a cast needs parentheses before a member, as in `(x as {name})?.member`")
                    }
                    _ => "in a type, only the name of a module stands before a dot".into(),
                })
            }
            None if let Some(ty) = built_in_type(name) => {
                error(Code::WrongKind, span, format!("{} is a type, not a module", self.show(ty)))
                    .help(format!("a cast needs parentheses before a member, as in `(x as {name}).member`"))
            }
            None => error(Code::UnknownName, span, format!("unknown module `{name}`"))
                .suggest(name, model.module_names().map(|module| &**module)),
        }
    }

    fn unknown_in_module(&self, module: &str, name: &str, span: Span) -> Diagnostic {
        let unknown = error(Code::UnknownMember, span, format!("the module `{module}` has no `{name}`"));
        if self.model.declares(name) {
            return unknown.help(format!("`{name}` is in the root, so it is written with no module"));
        }
        let known = self.model.visible_names(Some(module), self.module_at(span));
        unknown.suggest(name, known.into_iter().map(|(name, _)| name))
    }
}
