//! Members and indexing: `a.b` and `a[i]`.

use bpvm_bytecode::Span;
use bpvm_grammar::ast;

use super::names::Operand;
use super::tasks::Event;
use super::{BodyChecker, Typed, error};
use crate::Code;
use crate::model::{ClassId, Definition, Interface, VariableId, VariableKind};
use crate::tree::ExprKind;
use crate::types::{Ty, TyKind};

impl<'a> BodyChecker<'a, '_> {
    /// `base.name`, where `base` stands at `base_span`.
    pub(super) fn member(
        &mut self,
        base: Operand<'a>,
        base_span: Span,
        name: ast::Name<'a>,
        is_called: bool,
    ) -> Operand<'a> {
        let name_span = self.span(name.span);
        self.index_member(base, name.text, name_span);
        let span = Span { end: name_span.end, ..base_span };
        match base {
            Operand::Type(ty) => self.member_of_type(ty, name.text, name_span, span, is_called),
            Operand::Event(event) => self.event_method(event, name.text, name_span),
            Operand::Super(parent) => match self
                .model
                .owner_of(parent)
                .and_then(|it| self.find_member(it, name.text, name_span))
            {
                Some(member) if self.model.is_static(member) => Operand::Value(self.refuse_static_use(member, span)),
                Some(Definition::Function(method)) => Operand::SuperMethod(parent, method),
                Some(_) => {
                    let refusal = error(
                        Code::WrongKind,
                        span,
                        format!("`super` reaches only methods, and `{}` is a property", name.text),
                    );
                    Operand::Value(self.refuse(refusal.help("an object has one of each property: leave `super.` out")))
                }
                None => Operand::Value(self.invalid(span)),
            },
            _ => {
                let value = self.value_of(base, base_span);
                self.member_of_value(value, name.text, name_span, span, is_called)
            }
        }
    }

    pub(super) fn member_of_value(
        &mut self,
        value: Typed<'a>,
        name: &'a str,
        name_span: Span,
        span: Span,
        is_called: bool,
    ) -> Operand<'a> {
        let is_named_class =
            matches!((value.kind, self.model.types[value.ty]), (ExprKind::Literal(_), TyKind::Class(_)));
        let (given, value) = (value, self.as_bound(value));
        let is_library_method = |owner| {
            let has_it = || self.has_library_method(value.ty, name) || self.prelude_method(value.ty, name).is_some();
            self.model.member(owner, name).is_none_or(|member| matches!(member, Definition::Variant(..))) && has_it()
        };
        let member = if let Some(owner) = self.model.owner_of(value.ty).filter(|&owner| !is_library_method(owner)) {
            self.find_member(owner, name, name_span).map(|member| match member {
                _ if self.model.is_static(member) => Operand::Value(self.refuse_static_use(member, span)),
                Definition::Function(method) => Operand::Method(value, method),
                Definition::Variable(property) if let Some(signature) = self.model[property].event => {
                    Operand::Event(Event { object: value, property, signature })
                }
                Definition::Variable(variable) => Operand::Value(self.stored_member(value, variable, span)),
                _ => {
                    let refusal =
                        error(Code::WrongKind, span, format!("`{name}` is a variant, not a member of this value"));
                    Operand::Value(self.refuse(refusal.help("test for it with `match` or `==`")))
                }
            })
        } else if let TyKind::Class(class) = self.model.types[value.ty] {
            match self.model.member(Definition::Class(class), name).filter(|&member| self.model.is_static(member)) {
                Some(member) if is_named_class => {
                    self.find_member(Definition::Class(class), name, name_span);
                    Some(self.static_member(self.model.object_type(value.ty), member, span))
                }
                Some(member) => Some(Operand::Value(self.refuse_static_use(member, span))),
                // The subclasses of a `class<T>` are of that type too, and not only of its bound's.
                None if self.is_class_method(class, name, is_called) => Some(Operand::LibraryMethod(given, name)),
                None => self.member_of_class(value, class, name, name_span, span, is_called),
            }
        } else if self.has_library_method(value.ty, name) {
            Some(Operand::LibraryMethod(value, name))
        } else if let Some(id) = self.prelude_method(value.ty, name) {
            Some(Operand::PreludeMethod(value, id))
        } else {
            self.field(value.ty, name, name_span)
                .map(|(axis, ty)| Operand::Value(self.node(ExprKind::Field(value, axis), ty, span)))
        };
        member.unwrap_or_else(|| Operand::Value(self.invalid(span)))
    }

    /// Looks a member up, and reports it if it is unknown or private.
    pub(crate) fn find_member(&mut self, owner: Definition, name: &str, span: Span) -> Option<Definition> {
        let Some(member) = self.reachable_member(owner, name) else {
            if !self.is_incomplete(owner) && !self.report.excuses(name, span) {
                let is_variant = matches!(owner, Definition::Enum(_)) && !name.starts_with(char::is_lowercase);
                let what = if is_variant { "variant" } else { "member" };
                let unknown =
                    error(Code::UnknownMember, span, format!("`{}` has no {what} `{name}`", self.name_of(owner)));
                let own_type = self.model.own_type(owner);
                let library: Vec<&str> = own_type.into_iter().flat_map(|ty| self.library_methods(ty)).collect();
                let has_it =
                    |interface: &&Interface| interface.methods.iter().any(|&id| &*self.model[id].head.name == name);
                let interface = self.model.interfaces.iter().find(has_it).map(|interface| &interface.head.name);
                self.report.add(match interface.filter(|_| owner == Definition::Class(ClassId::OBJECT)) {
                    Some(other) => unknown
                        .help(format!("`{other}` has one: give the value that type, or cast it with `as {other}`")),
                    None if self.has_variant_field(owner, name) => {
                        unknown.help("it is a field of a variant: name it in a pattern of a `match`")
                    }
                    None => unknown.suggest(name, self.model.member_names(owner).chain(library)),
                });
            }
            return None;
        };
        self.index_use(span, member);
        self.check_visible(member, span);
        Some(member)
    }

    /// The nearest member of a name. If that is private to another class, a class's code still reaches one of its own.
    fn reachable_member(&self, owner: Definition, name: &str) -> Option<Definition> {
        let nearest = self.model.member(owner, name)?;
        if let (Definition::Class(class), Some(own @ Definition::Class(ancestor))) = (owner, self.scope.owner)
            && self.model.is_private(nearest)
            && self.model.descends(class, ancestor)
            && let Some(member) = self.model.member(own, name)
            && self.model.head(member).hidden_name.is_some()
            && self.model.declarer(member) == Some(own)
        {
            return Some(member);
        }
        Some(nearest)
    }

    fn has_variant_field(&self, owner: Definition, name: &str) -> bool {
        let Definition::Enum(id) = owner else { return false };
        self.model[id].fields.iter().flatten().any(|&field| &*self.model[field].head.name == name)
    }

    pub(super) fn check_visible(&mut self, member: Definition, span: Span) {
        if self.model.is_private(member)
            && let Some(declarer) = self.model.declarer(member).filter(|&declarer| Some(declarer) != self.scope.owner)
        {
            let refusal = error(
                Code::Private,
                span,
                format!("`{}` is private to `{}`", self.name_of(member), self.name_of(declarer)),
            );
            self.report.add(refusal.also_declared(self.model.head(member).span(), "declared here"));
        }
    }

    /// The position and type of a field of a struct or vector.
    pub(crate) fn field(&mut self, ty: Ty, name: &str, span: Span) -> Option<(u32, Ty)> {
        if let TyKind::Struct(id) = self.model.types[ty] {
            if let Definition::Variable(field) = self.find_member(Definition::Struct(id), name, span)?
                && let VariableKind::Field(_, position) = self.model[field].kind
            {
                let declared = self.variable_type(field);
                return Some((position, self.model.member_type(ty, declared)));
            }
            let found =
                self.model.member(Definition::Struct(id), name).map_or("", |member| self.model.describe(member));
            self.report.add(error(Code::WrongKind, span, format!("`{name}` is {found}, not a field")));
            return None;
        }
        let axes = self.model.types.lower(ty).axes().unwrap_or_default();
        if let Some(axis) = axes.iter().position(|axis| *axis == name) {
            return Some((axis as u32, Ty::FLOAT));
        }
        if ty != Ty::ERROR && !self.report.ignores(span) {
            let unknown = error(Code::UnknownMember, span, format!("{} has no member `{name}`", self.show(ty)));
            let is_built_in = matches!(self.model.types[ty], TyKind::Array(_) | TyKind::Vec2 | TyKind::Vec3);
            let prelude = crate::prelude::methods().filter(|_| is_built_in);
            let known: Vec<&str> = self.library_methods(ty).chain(axes.iter().copied()).chain(prelude).collect();
            let unknown = if name == "count" { unknown } else { unknown.suggest(name, known) };
            self.report.add(match self.model.types[ty] {
                TyKind::Any => unknown.help("take the value out with `as` first"),
                TyKind::Optional(_) => {
                    unknown.help("it may be `none`: read it with `?.`, or open it first with `??` or `if let`")
                }
                TyKind::Array(_) if matches!(name, "enumerate" | "enumerated" | "iter" | "each" | "for_each") => {
                    unknown.help("loop over it, as in `for item in items` or `for index, item in items`")
                }
                TyKind::Parameter(id) => {
                    let name = &self.model[id].head.name;
                    unknown.help(format!("a type parameter has the members of its bound, as in `<{name}: Actor>`"))
                }
                TyKind::Array(_) if name == "sort" => {
                    unknown.help("only numbers, strings and plain enums have an order of their own: use `sort_by_key`")
                }
                TyKind::Array(_) if name == "sum" => {
                    unknown.help("only ints, floats, `Vec2` and `Vec3` have a sum: use `map` first, or `fold`")
                }
                TyKind::Array(_) | TyKind::Map(..) | TyKind::String if matches!(name, "length" | "size" | "count") => {
                    unknown.help("did you mean `len()`?")
                }
                TyKind::Array(_) if name == "reduce" => unknown.help("did you mean `fold`?"),
                TyKind::Array(_) if matches!(name, "append" | "add") => unknown.did_you_mean(Some(span), "push"),
                _ => unknown,
            });
        }
        None
    }

    pub(super) fn index(&mut self, base: Typed<'a>, index: &ast::Expr<'a>, span: Span) -> Typed<'a> {
        let (kind, ty) = match self.model.types[base.ty] {
            TyKind::Array(element) => (ExprKind::Element(base, self.check(index, Ty::INT)), element),
            TyKind::Map(key, value) => (ExprKind::Entry(base, self.check(index, key)), value),
            TyKind::Error => return self.check(index, Ty::ERROR),
            kind => {
                self.check(index, Ty::ERROR);
                let refusal = error(Code::BadOperands, base.span, format!("{} cannot be indexed", self.show(base.ty)));
                return self.refuse(match kind {
                    TyKind::String => refusal.help("a string is immutable: read parts of it with `slice` or `chars`"),
                    TyKind::Optional(_) => refusal.help("it may be `none`: open it first with `??` or `if let`"),
                    _ => refusal,
                });
            }
        };
        self.node(kind, ty, span)
    }

    /// A property of an object, or a field of a struct.
    fn stored_member(&mut self, base: Typed<'a>, id: VariableId, span: Span) -> Typed<'a> {
        let declared = self.variable_type(id);
        let ty = self.model.member_type(base.ty, declared);
        let kind = match self.model[id].kind {
            VariableKind::Field(_, position) => ExprKind::Field(base, position),
            _ if self.model[id].flags.component => return self.component(base, id, span),
            _ => ExprKind::Property { object: base, property: id, stored: self.is_used_directly(id) },
        };
        self.narrow_owner(self.node(kind, ty, span))
    }

    /// Whether a property has no accessors, or this is the body of one of them or of an override of one.
    fn is_used_directly(&self, id: VariableId) -> bool {
        let property = &self.model[id];
        if property.getter.is_none() && property.setter.is_none() {
            return true;
        }
        let (Some(function), Some(Definition::Class(class)), VariableKind::Property(declarer)) =
            (self.scope.function, self.scope.owner, property.kind)
        else {
            return false;
        };
        [property.getter.as_ref(), property.setter.as_ref()].contains(&Some(&self.model[function].head.member_name()))
            && self.model.descends(class, declarer)
    }

    /// `kind.name()` is the library's method, but `kind.name` is the default of a property.
    fn member_of_class(
        &mut self,
        value: Typed<'a>,
        class: ClassId,
        name: &'a str,
        name_span: Span,
        span: Span,
        is_called: bool,
    ) -> Option<Operand<'a>> {
        let owner = Definition::Class(class);
        let is_declared = self.model.member(owner, name).is_some();
        if is_called && !is_declared {
            self.field(value.ty, name, name_span);
            return None;
        }
        let Definition::Variable(property) = self.find_member(owner, name, name_span)? else {
            let message =
                format!("the method `{name}` needs an object, and this is the class `{}`", self.name_of(owner));
            self.report.add(error(Code::WrongKind, span, message).help("make one with `new`"));
            return None;
        };
        if self.model[property].flags.component {
            return Some(Operand::Value(self.component_class(value, property, span)));
        }
        if self.refuses_unstored(property, span) {
            return None;
        }
        let declared = self.variable_type(property);
        let ty = self.model.member_type(value.ty, declared);
        Some(Operand::Value(self.node(ExprKind::Default { class: value, property }, ty, span)))
    }

    /// Whether a name after a class value means a method of the library. A property of that name wins unless it is called.
    fn is_class_method(&self, class: ClassId, name: &str, is_called: bool) -> bool {
        (is_called || self.model.member(Definition::Class(class), name).is_none())
            && self.has_library_method(self.model.intern(TyKind::Class(ClassId::OBJECT)), name)
    }
}
