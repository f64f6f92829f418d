//! Conversions between Rust values and script values. Reading is led by the Rust type. Writing is led by the type of
//! the place, so one `Vec<i64>` can become an `[int]`, a `[float]` or an `[any]`.
//!
//! [`Source`] and [`Target`] hide the heap, because other crates convert with them: through the derive, or by [`Convert`].

mod arguments;
mod containers;
mod custom;
#[allow(unsafe_code)]
pub(crate) mod field;
#[cfg(feature = "serde")]
mod finder;
pub(crate) mod floats;
#[allow(missing_docs)]
pub(crate) mod opaque;
mod scalars;
mod source;
#[allow(unsafe_code)]
pub(crate) mod space;
mod target;

pub(crate) use arguments::ArgumentList;
pub use arguments::{Arguments, ArgumentsFor, PassAs};
use bpvm_bytecode::{Promised, Type};
pub use custom::{Convert, With};
pub use field::FieldType;
pub use source::{FieldReader, Source, other_members};
pub(crate) use source::{mismatch, read, read_in_place, read_property};
pub use target::{Built, FieldWriter, Target};
pub(crate) use target::{build, build_in_place};

use crate::Result;
use crate::native::registry::Registry;

/// A Rust type that stands for a script type.
///
/// | Rust | Script |
/// |---|---|
/// | `bool` | `bool` |
/// | `i8` to `i64`, `u8` to `u64`, `isize`, `usize` | `int`. One that does not fit is an error. |
/// | `f32`, `f64` | `float`. An `f32` rounds. |
/// | `String`, `&str` | `string` |
/// | glam's `Vec2`, `DVec2`, `Vec3`, `Vec3A`, `DVec3` | `Vec2`, `Vec3` |
/// | glam's `IVec2`, `IVec3`, `Quat`, `DQuat`, and [`Transform`](crate::Transform) | `Vec2i`, `Vec3i`, `Quat`, `Transform` |
/// | [`Handle<T>`](crate::Handle), [`Ref<T>`](crate::Ref) | `T`, but never `none` |
/// | [`ClassRef<T>`](crate::ClassRef) | `class<T>`, but never `none` |
/// | [`Function<A, R>`](crate::Function) | `fn(A) -> R`, but never `none` |
/// | `Option<T>` | `T?` |
/// | `Vec<T>`, `&[T]`, `HashMap<K, V>`, `BTreeMap<K, V>` | `[T]` and `[K: V]`, copied |
/// | A type with [`#[derive(ScriptType)]`](macro@crate::ScriptType) | The struct, enum or opaque type of that name |
/// | [`With<C>`] | Whatever the [`Convert`] says |
/// | [`ArrayOf<T>`](crate::ArrayOf), [`MapOf<K, V>`](crate::MapOf) | `[T]` and `[K: V]`, shared |
/// | [`Value`](crate::Value) | Anything; `any` in a signature |
/// | `()` | No result |
/// | [`Pending<T>`](crate::Pending) | The result of an `async fn` |
///
/// Only the derive can implement this trait and those that extend it. For any other type, implement [`Convert`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a type that scripts know",
    note = "a struct or enum can derive `bpvm::ScriptType`; an object is passed as a `bpvm::Handle`"
)]
pub trait ScriptType {
    /// How many floats a value is, if it is nothing else, and otherwise 0. See `convert::floats`.
    #[doc(hidden)]
    const FLOATS: usize = 0;

    #[doc(hidden)]
    fn script_type() -> Type;

    #[doc(hidden)]
    fn result_type() -> Option<Type> {
        Some(Self::script_type())
    }

    /// If a function with this result is `async`, what it gives in the end.
    #[doc(hidden)]
    fn promised() -> Option<Promised> {
        None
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

    #[doc(hidden)]
    fn from_floats(_floats: &[f64]) -> Option<Self> {
        None
    }
}

/// A type that Rust can give to a script. See [`ScriptType`].
#[diagnostic::on_unimplemented(
    message = "Rust cannot pass `{Self}` to a script",
    note = "a struct or enum can derive `bpvm::ScriptType`; an object is passed as a `bpvm::Handle`"
)]
pub trait ToScript: ScriptType {
    /// Whether its values may be structs or variants, which are best built where they are wanted.
    #[doc(hidden)]
    const HAS_FIELDS: bool = false;

    /// Whoever stores the result checks that it fits.
    #[doc(hidden)]
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>>;

    #[doc(hidden)]
    fn to_floats(&self, _floats: &mut [f64]) {}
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
    const HAS_FIELDS: bool = T::HAS_FIELDS;

    #[inline(always)]
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        T::to_script(self, target)
    }
}
