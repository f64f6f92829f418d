//! The Rust side of a program: classes, their methods, and free functions. The registry turns them into the plain data
//! that the compiler checks scripts against, and into the code that the machine calls.

pub(crate) mod call;
#[allow(missing_docs, unsafe_code)]
pub(crate) mod class;
mod closure;
pub(crate) mod defaults;
#[allow(missing_docs)]
pub(crate) mod members;
#[allow(missing_docs)]
pub(crate) mod receiver;
#[allow(missing_docs)]
pub(crate) mod registry;
pub(crate) mod rules;
mod stand_in;

use std::error::Error as StdError;

pub use closure::NativeFunction;

use self::class::ClassBuilder;
use crate::{Error, Result, ToScript};

/// A Rust type that is a class. Implement it with [`#[derive(Native)]`](macro@crate::Native).
#[diagnostic::on_unimplemented(message = "`{Self}` is not a native class", note = "derive `bpvm::Native` for it")]
pub trait Native: Default + Send + 'static {
    /// The class that it extends.
    type Parent: Native;
    /// Its name in scripts.
    const NAME: &'static str;

    /// How many Rust parts an instance has, of which its own is the last. `Object` has none.
    #[doc(hidden)]
    const PARTS: usize = Self::Parent::PARTS + 1;

    /// How many folded properties it and its ancestors have.
    #[doc(hidden)]
    const FOLD_SLOTS: usize = 0;

    #[doc(hidden)]
    fn describe(class: &mut ClassBuilder<'_, Self>);
}

/// Says that a native class is `Ancestor` or extends it. The derive implements it.
#[diagnostic::on_unimplemented(message = "`{Ancestor}` is not an ancestor of this class")]
pub trait IsA<Ancestor> {}

/// What a native can return: nothing, a [`ToScript`] type, or a `Result` of either. An `Err` is a script error.
#[diagnostic::on_unimplemented(
    message = "a native cannot return `{Self}`",
    note = "it returns nothing, a script type, or a `Result` of either"
)]
pub trait NativeResult {
    #[doc(hidden)]
    type Value: ToScript;

    #[doc(hidden)]
    fn into_result(self) -> Result<Self::Value>;
}

#[diagnostic::do_not_recommend]
impl<T: ToScript> NativeResult for T {
    type Value = T;

    #[inline(always)]
    fn into_result(self) -> Result<T> {
        Ok(self)
    }
}

impl<T: ToScript, E: Into<Box<dyn StdError + Send + Sync>>> NativeResult for Result<T, E> {
    type Value = T;

    #[inline(always)]
    fn into_result(self) -> Result<T> {
        self.map_err(Error::new)
    }
}
