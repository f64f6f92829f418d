//! What makes a value of a named type: `new`, struct literals, variants and conversions.

use bpvm_bytecode::{FormatSpec, Span, UnaryOp};
use bpvm_grammar::ast;
use hashbrown::HashSet;

use super::arguments::{CallSite, Slots};
use super::inference::Inference;
use super::literals::Undecided;
use super::names::Operand;
use super::{BodyChecker, Typed, error};
use crate::Code;
use crate::model::{Bindings, ClassId, Definition, EnumId, Holder, VariableId};
use crate::tree::{ExprKind, Literal, Piece};
use crate::types::{Ty, TyKind};

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn new_object(
        &mut self,
        written: &ast::Expr<'a>,
        type_arguments: &[&ast::Type<'a>],
        site: CallSite<'_, 'a>,
    ) -> Typed<'a> {
        let CallSite { arguments, span, .. } = site;
        let class_span = self.span(written.span);
        let (class, is_inferred) = self.class_to_create(written, type_arguments);
        let bound = self.model.upper_bound(class.ty);
        let id = match self.model.types[bound] {
            TyKind::Class(ClassId::TASK) => {
                let refusal = error(Code::WrongKind, class_span, "a `Task` is not made with `new`");
                return self.refuse_call(refusal.help("start one with `async`, as in `async patrol()`"), arguments);
            }
            TyKind::Class(id) if self.model[id].is_opaque => {
                let message = format!("`{}` is opaque, so only the host can make one", self.model[id].head.name);
                return self.refuse_call(error(Code::WrongKind, class_span, message), arguments);
            }
            TyKind::Class(id) => id,
            TyKind::Error => return self.skip_arguments(arguments, span),
            _ => {
                let message = format!("`new` needs a class, but this is a value of type {}", self.show(class.ty));
                return self.refuse_call(error(Code::TypeMismatch, class_span, message), arguments);
            }
        };
        if self.model[id].is_abstract && bound == class.ty && matches!(class.kind, ExprKind::Literal(Literal::Class)) {
            let message = format!("`{}` is abstract, so it cannot be created", self.model[id].head.name);
            let refusal =
                error(Code::Abstract, class_span, message).also_declared(self.model[id].head.span(), "declared here");
            self.report.add(refusal.help("create one of its descendants"));
        }
        let holder = if bound == class.ty { self.holder_of(class) } else { Holder::Class(id) };
        let (mut properties, mut values, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for argument in arguments {
            let property = self.property_argument(Definition::Class(id), argument, &mut seen);
            if let Some((property, name)) = property.zip(argument.name).filter(|&(id, _)| self.model[id].flags.fold) {
                self.check_dynamic(holder, property, self.span(name.span));
            }
            let declared = property.map_or(Ty::ERROR, |property| self.variable_type(property));
            properties.push(property);
            values.push((argument.value, self.model.member_type(bound, declared)));
        }
        let object = self.model.object_type(class.ty);
        let mut inference =
            if is_inferred { self.generics_of_literal(object, site.expected) } else { Inference::default() };
        let values = self.infer_arguments(&mut inference, &values, span);
        let given: Vec<_> = properties.into_iter().zip(values).filter_map(|(id, value)| Some((id?, value))).collect();
        let class = self.node(class.kind, self.model.substitute(class.ty, &inference.known), class.span);
        self.node(ExprKind::New { class, arguments: self.slice(&given) }, self.model.object_type(class.ty), span)
    }

    /// A type's name, called: a struct literal or a conversion.
    pub(super) fn construct(&mut self, ty: Ty, site: CallSite<'_, 'a>) -> Typed<'a> {
        let CallSite { arguments, span, .. } = site;
        let refusal = match (self.model.types[ty], arguments) {
            (TyKind::Struct(_) | TyKind::Vec2 | TyKind::Vec3, [base, changes @ ..]) if base.is_base => {
                return self.changed_copy(ty, base.value, CallSite { arguments: changes, ..site });
            }
            (TyKind::Struct(_) | TyKind::Vec2 | TyKind::Vec3, _) => {
                let mut inference = self.generics_of_literal(ty, site.expected);
                let fields = self.fill(Slots::Fields(ty), site, &mut inference);
                return self.node(ExprKind::Struct(fields), self.model.substitute(ty, &inference.known), span);
            }
            (TyKind::Int | TyKind::Float | TyKind::String, [ast::Argument { name: None, value, is_base: false }]) => {
                let value = self.draft(value);
                let value = self.finish_alone(value, Undecided::UseAny);
                return self.conversion(value, ty, span);
            }
            (TyKind::Int | TyKind::Float | TyKind::String, _) => {
                error(Code::Arguments, span, format!("{} takes one argument, with no name", self.show(ty)))
            }
            (TyKind::Enum(id), _) if !self.model[id].has_data => {
                error(Code::WrongKind, span, format!("the type {} cannot be called", self.show(ty)))
                    .help(format!("the variant at a position is `{}.values()[position]`", self.model[id].head.name))
            }
            (TyKind::Object(id), _) => {
                let name = &self.model[id].head.name;
                error(Code::WrongKind, span, format!("the class `{name}` cannot be called"))
                    .help(format!("write `new` before it to make an object, as in `new {name}<...>()`"))
            }
            _ => error(Code::WrongKind, span, format!("the type {} cannot be called", self.show(ty))),
        };
        self.refuse_call(refusal, arguments)
    }

    /// `Enum.Variant(...)`. Its type has a gap for each type argument that only other variants use, unless one is expected.
    pub(super) fn variant_literal(&mut self, id: EnumId, index: u32, site: CallSite<'_, 'a>) -> Typed<'a> {
        if self.model[id].fields[index as usize].is_empty() {
            let refusal = error(Code::Arguments, site.span, format!("{} has no fields", self.show_variant(id, index)));
            return self.refuse_call(refusal.help("leave out the parentheses"), site.arguments);
        }
        let ty = self.model.own_type(Definition::Enum(id)).unwrap_or(Ty::ERROR);
        let mut inference = self.generics_of_literal(ty, site.expected);
        let declared = Vec::from_iter(self.model[id].fields[index as usize].iter().map(|&it| self.variable_type(it)));
        self.leave_unused_open(&mut inference, &declared);
        let fields = self.fill(Slots::Variant(id, index), site, &mut inference);
        self.node(ExprKind::Variant(index, fields), self.model.substitute(ty, &inference.known), site.span)
    }

    /// A variant with no fields of a generic enum, with gaps for all its type arguments.
    pub(super) fn open_variant(&mut self, id: EnumId, index: u32, span: Span) -> Typed<'a> {
        let ty = self.model.instance(TyKind::Enum(id), &vec![Ty::UNKNOWN; self.model[id].generics.len()]);
        self.literal(Literal::Variant(id, index), ty, span)
    }

    /// Fills the gaps in the type of a variant.
    pub(super) fn settle_variant(&mut self, variant: Typed<'a>, expected: Ty) -> Typed<'a> {
        let ty = self.model.owner_of(variant.ty).and_then(|owner| self.model.own_type(owner)).unwrap_or(Ty::ERROR);
        let mut inference = self.generics_of_literal(ty, expected);
        self.pass(&mut inference, ty, variant.ty);
        self.settle_parameters(&mut inference, variant.span);
        self.node(variant.kind, self.model.substitute(ty, &inference.known), variant.span)
    }

    /// `Enum.Variant`, with nothing after it.
    pub(super) fn plain_variant(&mut self, id: EnumId, index: u32, expected: Ty, span: Span) -> Typed<'a> {
        if !self.model[id].fields[index as usize].is_empty() {
            let refusal = error(Code::WrongKind, span, format!("{} has fields", self.show_variant(id, index)));
            return self.refuse(refusal.help("give them in parentheses to make one, or test for it with `match`"));
        }
        let ty = self.enum_type(id, expected, span);
        self.literal(Literal::Variant(id, index), ty, span)
    }

    /// `Enum.values()`.
    pub(super) fn all_variants(&mut self, id: EnumId, site: CallSite<'_, 'a>) -> Typed<'a> {
        if self.model[id].has_data {
            let message = format!("`{}` has data, so it has no `values()`", self.model[id].head.name);
            return self.refuse(error(Code::UnknownMember, site.span, message));
        }
        let expected = if let TyKind::Array(element) = self.model.types[site.expected] { element } else { Ty::UNKNOWN };
        let element = self.enum_type(id, expected, site.span);
        self.node(ExprKind::Variants, self.model.intern(TyKind::Array(element)), site.span)
    }

    fn enum_type(&mut self, id: EnumId, expected: Ty, span: Span) -> Ty {
        let ty = self.model.own_type(Definition::Enum(id)).unwrap_or(Ty::ERROR);
        let mut inference = self.generics_of_literal(ty, expected);
        self.settle_parameters(&mut inference, span);
        self.model.substitute(ty, &inference.known)
    }

    /// The type parameters of a type that is named without its arguments.
    fn generics_of_literal(&self, ty: Ty, expected: Ty) -> Inference {
        let Some(owner) = self.model.owner_of(ty).filter(|_| self.has_parameters(ty)) else {
            return Inference::default();
        };
        let mut inference = Inference::new(owner, self.model.generics(owner), Bindings::default());
        self.expect(&mut inference, ty, expected);
        inference
    }

    /// `Stats(..base, armor: 3)`.
    fn changed_copy(&mut self, ty: Ty, base: &ast::Expr<'a>, site: CallSite<'_, 'a>) -> Typed<'a> {
        let mut inference = self.generics_of_literal(ty, site.expected);
        let base = self.infer_arguments(&mut inference, &[(base, ty)], site.span)[0];
        if let Some(unnamed) = site.arguments.iter().find(|argument| argument.name.is_none() && !argument.is_base) {
            let refusal =
                error(Code::Arguments, self.span(unnamed.value.span), "after `..`, each field needs its name");
            return self.refuse_call(refusal.help("write it as in `Stats(..base, armor: 3)`"), site.arguments);
        }
        let changes = self.fill(Slots::Fields(ty), site, &mut inference);
        self.node(ExprKind::Changed(base, changes), base.ty, site.span)
    }

    /// The class after `new`, and whether its type arguments are yet to be inferred.
    fn class_to_create(&mut self, written: &ast::Expr<'a>, type_arguments: &[&ast::Type<'a>]) -> (Typed<'a>, bool) {
        let span = self.span(written.span);
        let operand = match (written.kind, type_arguments) {
            (_, []) => self.operand(written, false),
            (ast::ExprKind::Name(text), _) => {
                let name = ast::TypeName { module: None, name: ast::Name { text, span: written.span } };
                Operand::Type(self.named_type(name, type_arguments))
            }
            (ast::ExprKind::Postfix(first, suffixes @ [_]), _)
                if let Some((module, Some(name))) = self.qualified_start(first, suffixes) =>
            {
                let name = ast::TypeName { module: Some(self.arena.alloc(module)), name };
                Operand::Type(self.named_type(name, type_arguments))
            }
            _ => {
                let refusal = error(Code::TypeArguments, span, "a class value has its type arguments already");
                Operand::Value(self.refuse(refusal))
            }
        };
        let Operand::Type(ty) = operand else { return (self.value_of(operand, span), false) };
        let refusal = error(Code::WrongKind, span, format!("`new` needs a class, and {} is not one", self.show(ty)));
        let refusal = match self.model.types[ty] {
            TyKind::Error => return (self.invalid(span), false),
            TyKind::Object(_) => {
                return (
                    self.literal(Literal::Class, self.model.class_value_type(ty), span),
                    type_arguments.is_empty(),
                );
            }
            TyKind::Struct(_) | TyKind::Vec2 | TyKind::Vec3 => refusal.help("a struct is built without `new`"),
            TyKind::Parameter(_) => refusal
                .help("give it a class other than `Object` for a bound, or take a `class<T>` and make one of that"),
            _ => refusal,
        };
        (self.refuse(refusal), false)
    }

    fn property_argument(
        &mut self,
        class: Definition,
        argument: &ast::Argument<'a>,
        seen: &mut HashSet<VariableId>,
    ) -> Option<VariableId> {
        if self.refuses_base(argument) {
            return None;
        }
        let Some(&ast::Name { text: name, span }) = argument.name else {
            let refusal = error(Code::Arguments, self.span(argument.value.span), "the arguments of `new` need names");
            self.report.add(refusal.help("name the property, as in `new Boss(health: 9.0)`"));
            return None;
        };
        let span = self.span(span);
        let refusal = match self.find_member(class, name, span)? {
            member if self.model.is_static(member) => {
                error(Code::WrongKind, span, format!("`{name}` is static, so no object has it"))
            }
            Definition::Variable(id) if self.refuses_unstored(id, span) => return None,
            Definition::Variable(id) if self.model[id].flags.read_only => {
                error(Code::ReadOnly, span, format!("`{name}` is read-only"))
            }
            Definition::Variable(id) if seen.insert(id) => return Some(id),
            Definition::Variable(_) => error(Code::Arguments, span, format!("`{name}` is given twice")),
            _ => error(Code::WrongKind, span, format!("`{name}` is a method, not a property")),
        };
        self.report.add(refusal);
        None
    }

    fn conversion(&mut self, value: Typed<'a>, to: Ty, span: Span) -> Typed<'a> {
        let kind = match (self.model.types[value.ty], to) {
            (_, Ty::STRING) => ExprKind::Format(self.slice(&[Piece::Value(value, FormatSpec::default())])),
            _ if self.converts(value.ty, to) => return self.convert(value, to),
            (TyKind::Float, Ty::INT) => ExprKind::Unary(UnaryOp::FloatToInt, value),
            (TyKind::Enum(id), Ty::INT) if !self.model[id].has_data => ExprKind::Unary(UnaryOp::EnumToInt, value),
            (TyKind::Bool, Ty::INT) => ExprKind::Unary(UnaryOp::BoolToInt, value),
            (from, _) => {
                let refusal =
                    error(Code::BadCast, span, format!("cannot convert {} to {}", self.show(value.ty), self.show(to)));
                let to = self.model.types.lower(to);
                return self.refuse(match from {
                    TyKind::String => refusal.help(format!("read a number from text with `to_{to}(fallback)`")),
                    TyKind::Optional(_) => refusal.help("it may be `none`: give it a fallback with `??` first"),
                    TyKind::Enum(id) if self.model[id].has_data => {
                        refusal.help("only an enum without data has numbers")
                    }
                    TyKind::Any => refusal.help(format!("take the value out with `as {to}`")),
                    _ => refusal,
                });
            }
        };
        self.node(kind, to, span)
    }
}
