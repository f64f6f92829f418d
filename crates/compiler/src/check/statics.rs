//! What is reached through the name of a type: its static members, its variants and the constants of vectors.

use bpvm_bytecode::Span;

use super::names::Operand;
use super::{BodyChecker, Typed, error};
use crate::Code;
use crate::model::{Definition, EnumId};
use crate::tree::{Argument, ExprKind, Literal};
use crate::types::{Ty, TyKind};

/// The constants of `Vec3`, and but for the last those of `Vec2`.
const VECTORS: [(&str, [f64; 3]); 5] =
    [("ZERO", [0.0; 3]), ("ONE", [1.0; 3]), ("X", [1.0, 0.0, 0.0]), ("Y", [0.0, 1.0, 0.0]), ("Z", [0.0, 0.0, 1.0])];

impl<'a> BodyChecker<'a, '_> {
    /// `Type.name`, for any type but a class whose name is a value.
    pub(super) fn member_of_type(
        &mut self,
        ty: Ty,
        name: &'a str,
        name_span: Span,
        span: Span,
        is_called: bool,
    ) -> Operand<'a> {
        match self.model.types[ty] {
            TyKind::Enum(id) if self.means_all_variants(id, name, is_called) => return Operand::Variants(id),
            TyKind::Vec2 | TyKind::Vec3 => return Operand::Value(self.vector_constant(ty, name, name_span, span)),
            TyKind::String if name == "from_code" => return Operand::Library(name),
            _ => {}
        }
        let Some(owner) = self.model.owner_of(ty).filter(|owner| !matches!(owner, Definition::Interface(_))) else {
            return Operand::Value(self.value_of(Operand::Type(ty), Span { end: name_span.start - 1, ..span }));
        };
        match self.find_member(owner, name, name_span) {
            Some(Definition::Variant(id, index)) => Operand::Variant(id, index),
            Some(member) if self.model.is_static(member) => self.definition(member, span),
            Some(member) => {
                let message = format!(
                    "`{name}` is {} of each `{}`, and this is the type",
                    self.model.describe(member),
                    self.name_of(owner)
                );
                Operand::Value(
                    self.refuse(
                        error(Code::WrongKind, span, message).help("use it on a value, or declare it `static`"),
                    ),
                )
            }
            None => Operand::Value(self.invalid(span)),
        }
    }

    /// A static member that is named through a plain class, which settles the type arguments of its generic ancestors.
    pub(super) fn static_member(&mut self, class: Ty, member: Definition, span: Span) -> Operand<'a> {
        match member {
            Definition::Function(id) if self.model[id].generics.len() > self.model.own_generics(id).len() => {
                Operand::InheritedStatic(class, id)
            }
            _ => self.definition(member, span),
        }
    }

    /// Refuses a static member that is reached through an object, a struct or a class value.
    pub(super) fn refuse_static_use(&mut self, member: Definition, span: Span) -> Typed<'a> {
        let (name, owner) = (self.name_of(member), self.model.declarer(member).map_or("", |owner| self.name_of(owner)));
        let refusal = error(Code::WrongKind, span, format!("`{name}` is static, so it is not reached through a value"));
        self.refuse(refusal.help(format!("write `{owner}.{name}`")))
    }

    /// Refuses a constant whose type has a type parameter in it, and says whether it has none.
    pub(super) fn is_the_same_in_all_instances(&mut self, name: &str, ty: Ty, span: Span) -> bool {
        if self.has_parameters(ty) {
            let message = format!("the constant `{name}` cannot depend on a type parameter");
            self.report.add(error(Code::NotConstant, span, message).help("use `let` in a function, or a `static fn`"));
        }
        !self.has_parameters(ty)
    }

    /// The names of the constants of a vector type.
    pub(super) fn vector_constants(&self, ty: Ty) -> impl Iterator<Item = &'static str> + Clone + use<> {
        VECTORS[..VECTORS.len() - usize::from(ty == Ty::VEC2)].iter().map(|(name, _)| *name)
    }

    /// A variant called `values` is still that unless it is called, and a member of that name hides the built-in one.
    pub(super) fn means_all_variants(&self, id: EnumId, name: &str, is_called: bool) -> bool {
        name == "values"
            && self.model.member(Definition::Enum(id), name).is_none_or(|member| match member {
                Definition::Variant(_, index) => is_called && self.model[id].fields[index as usize].is_empty(),
                member => !self.model.is_static(member),
            })
    }

    fn vector_constant(&mut self, ty: Ty, name: &str, name_span: Span, span: Span) -> Typed<'a> {
        let Some(position) = self.vector_constants(ty).position(|other| other == name) else {
            if self.report.excuses(name, name_span) {
                return self.invalid(span);
            }
            let unknown = error(Code::UnknownMember, name_span, format!("{} has no constant `{name}`", self.show(ty)));
            return self.refuse(unknown.suggest(name, self.vector_constants(ty)));
        };
        let axis =
            |(position, &value)| Argument { position, value: self.literal(Literal::Float(value), Ty::FLOAT, span) };
        let axes: Vec<_> = (0..if ty == Ty::VEC2 { 2 } else { 3 }).zip(&VECTORS[position].1).map(axis).collect();
        self.node(ExprKind::Struct(self.slice(&axes)), ty, span)
    }
}
