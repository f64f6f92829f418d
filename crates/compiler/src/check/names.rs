//! What a bare name means, and the things other than values that a name or a member can be.

use bpvm_bytecode::{Builtin, Fact, Span};

use super::library;
use super::scope::Binding;
use super::tasks::Event;
use super::written::{BUILT_IN_TYPES, built_in_type};
use super::{BodyChecker, Typed, error};
use crate::model::{ClassId, Definition, EnumId, FunctionId, VariableId, VariableKind};
use crate::tree::{ExprKind, Literal, LocalId};
use crate::types::{Ty, TyKind};
use crate::{Code, Diagnostic};

/// The start of a chain of members and calls. Anything but a value still needs a call or a member after it.
#[derive(Clone, Copy)]
pub(super) enum Operand<'a> {
    Value(Typed<'a>),
    /// A type other than a plain class, whose name is a value. A generic one has its own parameters as its arguments.
    Type(Ty),
    Function(FunctionId),
    /// A `static fn` of a generic class, with the descendant that it is named through.
    InheritedStatic(Ty, FunctionId),
    Method(Typed<'a>, FunctionId),
    Library(&'a str),
    LibraryMethod(Typed<'a>, &'a str),
    PreludeMethod(Typed<'a>, FunctionId),
    /// `Enum.Variant`, which may need fields or type arguments.
    Variant(EnumId, u32),
    /// A variant with its fields, whose type has gaps for the type arguments that those do not show.
    OpenVariant(Typed<'a>),
    /// `Enum.values`.
    Variants(EnumId),
    /// With the type of the parent class.
    Super(Ty),
    SuperMethod(Ty, FunctionId),
    Event(Event<'a>),
    /// `bind`, `unbind` or `emit`.
    EventMethod(Event<'a>, &'a str),
}

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn name(&mut self, name: &'a str, span: Span) -> Operand<'a> {
        self.index_name(name, span);
        match self.scope.resolve(name) {
            Some(Binding::Local(id)) => return Operand::Value(self.read_local(id, span)),
            Some(Binding::Const(constant)) => {
                return Operand::Value(self.node(ExprKind::LocalConst(constant), constant.ty, span));
            }
            None => {}
        }
        if let Some(id) = self.type_parameter(name, span) {
            let (model, ty) = (self.model, self.model.intern(TyKind::Parameter(id)));
            let class = || Operand::Value(self.literal(Literal::Class, model.class_value_type(ty), span));
            return if model[id].is_class { class() } else { Operand::Type(ty) };
        }
        // A variant always has the name of its enum before it, so it hides nothing.
        let member = self.scope.owner.and_then(|owner| self.model.member(owner, name));
        let member = member.filter(|member| !matches!(member, Definition::Variant(..)));
        if let Some(member) = member.filter(|&member| self.model.is_static(member)) {
            self.index_use(span, member);
            self.check_visible(member, span);
            return self.definition(member, span);
        }
        if member.is_some() && self.scope.receiver.is_some() {
            let receiver = self.read_local(LocalId::SELF, span);
            return self.member_of_value(receiver, name, span, span, false);
        }
        if let Some(definition) = self.model.top_level_at(name, self.place_of(span)) {
            self.index_use(span, definition);
            return self.definition(definition, span);
        }
        if let Some(ty) = built_in_type(name) {
            return Operand::Type(ty);
        }
        if self.overloads(None, name).next().is_some() {
            return Operand::Library(name);
        }
        if self.scope.receiver.is_some_and(|own| self.has_library_method(own, name)) {
            return Operand::LibraryMethod(self.read_local(LocalId::SELF, span), name);
        }
        if let Some(Definition::Enum(id)) = self.scope.owner
            && self.means_all_variants(id, name, true)
        {
            return Operand::Variants(id);
        }
        Operand::Value(match Builtin::constant(name) {
            Some(value) => self.literal(Literal::Float(value), Ty::FLOAT, span),
            None if member.is_some() && self.is_in_static_code() => {
                let refusal =
                    error(Code::Misplaced, span, format!("`{name}` needs a `self`, and a static member has none"));
                self.refuse(refusal.help("use it on a value, or declare it `static` too"))
            }
            None if member.is_some() => self.refuse_variable_part(&format!("the member `{name}`"), span),
            None => self.refuse_unknown_name(name, span),
        })
    }

    pub(super) fn self_value(&mut self, span: Span) -> Typed<'a> {
        match self.scope.receiver {
            Some(_) => self.read_local(LocalId::SELF, span),
            None => self.refuse(error(Code::Misplaced, span, "`self` means something only in a method")),
        }
    }

    pub(super) fn super_operand(&mut self, span: Span) -> Operand<'a> {
        match self.scope.receiver.map(|ty| self.model.types[ty]) {
            Some(TyKind::Object(class)) if self.model[class].is_incomplete => Operand::Value(self.invalid(span)),
            Some(TyKind::Object(class)) => {
                let own = self.read_local(LocalId::SELF, span).ty;
                Operand::Super(self.model.as_ancestor(own, self.model[class].parent.unwrap_or(ClassId::OBJECT)))
            }
            _ => Operand::Value(self.refuse(error(
                Code::Misplaced,
                span,
                "`super` means something only in a method of a class",
            ))),
        }
    }

    /// An operand that stands where a value is needed.
    pub(super) fn value_of(&mut self, operand: Operand<'a>, span: Span) -> Typed<'a> {
        self.value_for(operand, Ty::UNKNOWN, span)
    }

    /// The same, with the type that its context [expects](super::literals).
    pub(super) fn value_for(&mut self, operand: Operand<'a>, expected: Ty, span: Span) -> Typed<'a> {
        let wrong_kind = |message: String| error(Code::WrongKind, span, message);
        let refusal = match operand {
            Operand::Value(value) if value.ty == Ty::VOID => {
                error(Code::TypeMismatch, span, "expected a value, but this call gives none")
            }
            Operand::Value(value) => return value,
            Operand::Library(name) if library::is_only_awaited(name) => {
                error(Code::Await, span, format!("`{name}` is not a value")).help("call it, after `await`")
            }
            Operand::Event(event) => {
                wrong_kind(format!("`{}` is an event, not a value", self.model[event.property].head.name))
                    .help("use `bind`, `unbind` or `emit` on it, or `await` it")
            }
            Operand::Function(id) | Operand::InheritedStatic(_, id) | Operand::Method(_, id)
                if self.model[id].gives_promise() =>
            {
                return self.refuse_promise_value(id, span);
            }
            Operand::Function(id) => return self.function_value(id, None, expected, span),
            Operand::InheritedStatic(class, id) => return self.function_value(id, Some(class), expected, span),
            Operand::OpenVariant(variant) => return self.settle_variant(variant, expected),
            Operand::Variant(id, index) => return self.plain_variant(id, index, expected, span),
            Operand::Method(_, id) if !self.model.own_generics(id).is_empty() => wrong_kind(format!(
                "`{}` has type parameters of its own, so it cannot be bound",
                self.model[id].head.name
            ))
            .help("call it in a closure"),
            Operand::Method(object, id) if self.model.types.is_object(object.ty) => {
                let ty = self.model.member_type(object.ty, self.model.signature(id));
                return self.node(ExprKind::BoundMethod(object, id), ty, span);
            }
            Operand::Library(name) => return self.library_value(name, None, span),
            Operand::Type(Ty::ERROR) => return self.invalid(span),
            Operand::Type(ty) if let TyKind::Object(id) = self.model.types[ty] => {
                let name = &self.model[id].head.name;
                wrong_kind(format!("`{name}` is generic, so it is no one class"))
                    .help(format!("`new {name}<...>()` makes an object, whose `get_class()` gives its class"))
            }
            Operand::Type(ty) => {
                let refusal = wrong_kind(format!("{} is a type, not a value", self.show(ty)));
                let name = self
                    .model
                    .owner_of(ty)
                    .map_or(self.model.types.lower(ty).to_string(), |it| self.name_of(it).into());
                match self.model.types[ty] {
                    TyKind::Struct(_) | TyKind::Vec2 | TyKind::Vec3 => {
                        refusal.help(format!("build one with `{name}(...)`"))
                    }
                    TyKind::Int | TyKind::Float | TyKind::String => {
                        refusal.help(format!("to pass the conversion, write `|x| {name}(x)`"))
                    }
                    TyKind::Enum(_) => refusal.help(format!("name one of its variants after `{name}.`")),
                    _ => refusal,
                }
            }
            Operand::Super(_) => {
                wrong_kind("`super` is not a value".into()).help("call a method on it, as in `super.tick(dt)`")
            }
            Operand::LibraryMethod(object, name) if self.model.types.is_object(object.ty) => {
                wrong_kind(format!("`{name}` is a method of the library, which is not a value"))
                    .help("call it, with `(...)`")
            }
            Operand::Method(..)
            | Operand::LibraryMethod(..)
            | Operand::PreludeMethod(..)
            | Operand::Variants(_)
            | Operand::SuperMethod(..)
            | Operand::EventMethod(..) => {
                wrong_kind("this method is not a value: only one of an object can be bound".into())
                    .help("call it, with `(...)`, which a closure can do later")
            }
        };
        self.refuse(refusal)
    }

    fn read_local(&mut self, id: LocalId, span: Span) -> Typed<'a> {
        let local = self.scope.local(id);
        local.is_used = true;
        let ty = local.ty;
        self.node(ExprKind::Local(id), ty, span)
    }

    /// A top-level declaration or a static member.
    pub(super) fn definition(&mut self, definition: Definition, span: Span) -> Operand<'a> {
        match definition {
            Definition::Function(id) => Operand::Function(id),
            Definition::Variable(id) => {
                let is_const = matches!(self.model[id].kind, VariableKind::Const { .. });
                let ty = self.variable_type(id);
                Operand::Value(self.node(if is_const { ExprKind::Const(id) } else { ExprKind::Global(id) }, ty, span))
            }
            Definition::Class(id) if self.model[id].generics.is_empty() => {
                Operand::Value(self.literal(Literal::Class, self.model.intern(TyKind::Class(id)), span))
            }
            _ => Operand::Type(self.model.own_type(definition).unwrap_or(Ty::ERROR)),
        }
    }

    fn is_in_static_code(&self) -> bool {
        let is_global = |id: VariableId| matches!(self.model[id].kind, VariableKind::Global { .. });
        self.scope.function.is_some() || self.scope.variable.is_some_and(is_global)
    }

    fn refuse_unknown_name(&mut self, name: &str, span: Span) -> Typed<'a> {
        if self.report.excuses(name, span) || self.scope.owner.is_some_and(|owner| self.is_incomplete(owner)) {
            return self.invalid(span);
        }
        let mut unknown = self.unknown_name(name, span);
        if self.scope.assigned == Some(name) && unknown.helps.is_empty() {
            // The uses that follow are no further mistakes.
            self.report.excuse_name(name);
            unknown = unknown.help("declare it with `let` or `var`");
        }
        self.refuse(unknown)
    }

    fn unknown_name(&self, name: &str, span: Span) -> Diagnostic {
        if name == "_" {
            return error(Code::UnknownName, span, "`_` cannot be read").help("give the value a name");
        }
        let members = self.scope.owner.into_iter().flat_map(|owner| self.model.member_names(owner));
        let top_level = self.model.own_top_level_names(self.place_of(span)).map(|(name, _)| name);
        let declared =
            self.scope.names().chain(members).chain(top_level).chain(self.model.module_names().map(|it| &**it));
        let functions = Builtin::ALL.iter().map(|builtin| builtin.info()).filter(|info| info.receiver.is_none());
        let functions = functions.filter(|info| !info.facts.contains(&Fact::PreludeOnly));
        let constants = Builtin::CONSTANTS.iter().map(|(name, _)| *name);
        let built_in = functions.map(|info| info.name).chain(constants).chain(BUILT_IN_TYPES.map(|(name, _)| name));
        let built_in = built_in.chain(crate::prelude::names());
        let unknown = error(Code::UnknownName, span, format!("unknown name `{name}`"));
        if let Some(local) = self.scope.locals.iter().rfind(|local| local.name == name) {
            unknown.also(local.span, "this one ends with its block")
        } else if let Some(explained) = self.explain_by_modules(&unknown, name, span, "a value", |_| true) {
            explained
        } else if matches!(name, "null" | "nil") {
            unknown.did_you_mean(Some(span), "none")
        } else if let Some(owner @ Definition::Enum(_)) = self.scope.owner
            && self.model.member(owner, name).is_some()
        {
            unknown.help(format!("a variant needs the name of its enum: write `{}.{name}`", self.name_of(owner)))
        } else if matches!(name, "Some" | "None") {
            unknown.help("a value becomes an optional by itself, `none` is the lack of one, and `if let` opens one")
        } else if let ("Self", Some(owner)) = (name, self.scope.owner) {
            unknown.help(format!("write the type's name, `{}`", self.name_of(owner)))
        } else if self.scope.outer.as_ref().is_some_and(|outer| outer.declaring == Some(name)) {
            unknown.help(format!(
                "a closure cannot see its own `let`: declare `var {name}: fn(...)` first, and then assign it"
            ))
        } else if name == "this" {
            unknown.did_you_mean(Some(span), "self")
        } else {
            unknown.suggest(name, declared.chain(built_in.map(|name| -> &str { name })))
        }
    }

    pub(super) fn is_incomplete(&self, owner: Definition) -> bool {
        matches!(owner, Definition::Class(class) if self.model[class].is_incomplete)
    }
}
