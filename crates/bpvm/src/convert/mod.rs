//! Conversions between Rust values and script values. Reading is led by the Rust type. Writing is led by the type of
//! the place, so one `Vec<i64>` can become an `[int]`, a `[float]` or an `[any]`.
//!
//! [`Source`] and [`Target`] hide the heap, because the traits are implemented in other crates, by the derive.

mod arguments;
mod containers;
#[allow(missing_docs)]
pub(crate) mod derived;
#[allow(unsafe_code)]
pub(crate) mod field;
mod scalars;

use std::cell::Cell;

pub(crate) use arguments::ArgumentList;
pub use arguments::{Arguments, ArgumentsFor, PassAs};
use bpvm_bytecode::Type;
use bpvm_object::{Fault, Heap, TypeId, Value as Raw};
pub use field::FieldType;

use crate::native::registry::Registry;
use crate::{Error, ErrorKind, Result};

/// A Rust type that stands for a script type.
///
/// | Rust | Script |
/// |---|---|
/// | `bool` | `bool` |
/// | `i8` to `i64`, `u8` to `u64`, `isize`, `usize` | `int`. One that does not fit is an error. |
/// | `f32`, `f64` | `float`. An `f32` rounds. |
/// | `String`, `&str` | `string` |
/// | glam's `Vec2`, `DVec2`, `Vec3`, `Vec3A`, `DVec3` | `Vec2`, `Vec3` |
/// | [`Handle<T>`](crate::Handle), [`Ref<T>`](crate::Ref) | `T`, but never `none` |
/// | [`ClassRef<T>`](crate::ClassRef) | `class<T>`, but never `none` |
/// | [`Function<A, R>`](crate::Function) | `fn(A) -> R`, but never `none` |
/// | `Option<T>` | A `T?`. In the signature of a native it is `T` where that can be `none`, and otherwise `any`. |
/// | `Vec<T>`, `&[T]`, `HashMap<K, V>`, `BTreeMap<K, V>` | `[T]` and `[K: V]`, copied |
/// | A type with [`#[derive(ScriptType)]`](macro@crate::ScriptType) | The struct or enum of that name |
/// | [`Value`](crate::Value) | Anything; `any` in a signature |
/// | `()` | No result |
///
/// Only the derive can implement this trait and those that extend it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a type that scripts know",
    note = "a struct or enum can derive `bpvm::ScriptType`; an object is passed as a `bpvm::Handle`"
)]
pub trait ScriptType {
    #[doc(hidden)]
    fn script_type() -> Type;

    #[doc(hidden)]
    fn result_type() -> Option<Type> {
        Some(Self::script_type())
    }

    /// Adds the declarations that the type mentions.
    #[doc(hidden)]
    fn register(_: &mut Registry) {}
}

/// A type that Rust can receive from a script. See [`ScriptType`].
#[diagnostic::on_unimplemented(
    message = "a script cannot pass `{Self}` to Rust",
    note = "a struct or enum can derive `bpvm::ScriptType`; an object is passed as a `bpvm::Handle`"
)]
pub trait FromScript: ScriptType + Sized {
    #[doc(hidden)]
    fn from_script(source: Source<'_>) -> Result<Self>;
}

/// A type that Rust can give to a script. See [`ScriptType`].
#[diagnostic::on_unimplemented(
    message = "Rust cannot pass `{Self}` to a script",
    note = "a struct or enum can derive `bpvm::ScriptType`; an object is passed as a `bpvm::Handle`"
)]
pub trait ToScript: ScriptType {
    /// Whoever stores the result checks that it fits.
    #[doc(hidden)]
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>>;
}

/// A script value on its way to Rust.
pub struct Source<'h> {
    pub(crate) heap: &'h Heap,
    pub(crate) value: Raw<'h>,
    /// The bytes that the whole conversion has copied. A small array can hold one long string many times over.
    copied: &'h Cell<usize>,
}

/// The place that a Rust value is on its way to.
#[derive(Clone, Copy)]
pub struct Target<'h> {
    pub(crate) heap: &'h Heap,
    pub(crate) ty: TypeId,
}

/// A script value made from a Rust one.
pub struct Built<'h>(pub(crate) Raw<'h>);

#[inline(always)]
pub(crate) fn read<T: FromScript>(heap: &Heap, value: Raw<'_>) -> Result<T> {
    T::from_script(Source { heap, value, copied: &Cell::new(0) })
}

#[inline(always)]
pub(crate) fn build<'h>(heap: &'h Heap, ty: TypeId, value: &(impl ToScript + ?Sized)) -> Result<Raw<'h>> {
    value.to_script(Target { heap, ty }).map(|built| built.0)
}

#[cold]
pub(crate) fn mismatch<T: ScriptType + ?Sized>(heap: &Heap, found: &Raw<'_>) -> Error {
    Fault::Mismatch { expected: T::script_type().into(), found: heap.typing().type_name_of(found).into() }.into()
}

impl<'h> Source<'h> {
    /// An element or a field of this value.
    #[inline]
    pub(crate) fn part(&self, value: Raw<'h>) -> Self {
        Self { value, heap: self.heap, copied: self.copied }
    }

    /// Fails if the copy that Rust is making would grow larger than the heap may.
    #[inline]
    pub(crate) fn reserve(&self, bytes: usize) -> Result<()> {
        self.copied.set(self.copied.get().saturating_add(bytes));
        if self.copied.get() > self.heap.limit() {
            return Err(Error::of_kind(
                ErrorKind::Memory,
                "out of memory: a copy for Rust would pass the heap's limit",
            ));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn mismatch<T: ScriptType + ?Sized>(self) -> Error {
        mismatch::<T>(self.heap, &self.value)
    }
}

impl Target<'_> {
    /// The type to build: that of the place without its `?`, or in an `any`, the value's own.
    pub(crate) fn concrete<T: ScriptType + ?Sized>(self) -> Result<TypeId> {
        if self.ty != TypeId::ANY {
            return Ok(self.heap.required(self.ty));
        }
        let own = T::script_type();
        self.heap.typing().find_type(&own).ok_or_else(|| Error::unknown_type(own))
    }

    #[cold]
    pub(crate) fn mismatch(self, found: impl ToString) -> Error {
        Fault::Mismatch { expected: self.heap.typing().describe(self.ty).into(), found: found.to_string().into() }
            .into()
    }
}

impl<T: ScriptType + ?Sized> ScriptType for &T {
    fn script_type() -> Type {
        T::script_type()
    }

    fn register(registry: &mut Registry) {
        T::register(registry);
    }
}

impl<T: ToScript + ?Sized> ToScript for &T {
    #[inline(always)]
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        T::to_script(self, target)
    }
}
