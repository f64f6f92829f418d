//! The one rule for which types go in which places. The compiler applies it to expressions, the heap to the values that
//! it stores, and a reload to the results that waiting calls expect. Only the [verifier](crate::verify) has its own, so
//! that it can catch a mistake here.
//!
//! `none` has no type. It goes wherever [`KindInfo::is_nullable`](crate::KindInfo::is_nullable) says.

/// A program's classes and interfaces, under whatever ids its user has for them.
pub trait Hierarchy {
    type Type: PartialEq;
    type Class;
    type Interface<'a>: PartialEq;

    /// Whether `class` is `ancestor` or a descendant of it.
    fn is_subclass(&self, class: Self::Class, ancestor: Self::Class) -> bool;
    fn is_implementation(&self, class: Self::Class, interface: Self::Interface<'_>) -> bool;
    /// Whether it is `Object`.
    fn is_object_class(&self, class: Self::Class) -> bool;

    /// Whether every value of one type is a value of the other.
    #[inline]
    fn is_subtype<'a>(&self, from: TypeForm<'a, Self>, to: TypeForm<'a, Self>) -> bool {
        match (from, to) {
            (_, TypeForm::Any) | (TypeForm::Int, TypeForm::Int) | (TypeForm::Float, TypeForm::Float) => true,
            (TypeForm::Object(from), TypeForm::Object(to)) | (TypeForm::Class(from), TypeForm::Class(to)) => {
                self.is_subclass(from, to)
            }
            (TypeForm::Object(class), TypeForm::Interface(interface)) => self.is_implementation(class, interface),
            (TypeForm::Interface(_), TypeForm::Object(class)) => self.is_object_class(class),
            (TypeForm::Interface(from), TypeForm::Interface(to)) => from == to,
            (TypeForm::Exact(from), TypeForm::Exact(to)) => from == to,
            _ => false,
        }
    }

    /// Whether a value of one type can be assigned to a place of the other, where an `int` becomes a `float`.
    fn is_assignable<'a>(&self, from: TypeForm<'a, Self>, to: TypeForm<'a, Self>) -> bool {
        matches!((&from, &to), (TypeForm::Int, TypeForm::Float)) || self.is_subtype(from, to)
    }
}

/// As much of a type as the rule looks at.
pub enum TypeForm<'a, H: Hierarchy + ?Sized> {
    Any,
    Int,
    Float,
    Object(H::Class),
    Interface(H::Interface<'a>),
    Class(H::Class),
    /// A type that is related to no other but `any`. An `[Orc]` is not an `[Enemy]`, or a `Bat` could be pushed on it.
    Exact(H::Type),
}
