//! Closures as top-level functions. A marker type tells apart the three things that one may take first.

use std::any::Any;

use super::call::Call;
use super::members::Params;
use crate::borrow::State;
use crate::{Context, FromScript, NativeResult, Result};

/// A closure or function that scripts can call. `Marker` is inferred.
///
/// It takes up to eight [`FromScript`] values, and returns a [`NativeResult`]. Before them it may take either
/// `&mut Context`, to call back into scripts, or `&mut State`, for state that the host has [lent](Context::lend).
#[diagnostic::on_unimplemented(
    message = "scripts cannot call `{Self}`",
    note = "a native function is `Send + Sync + 'static`, and its parameters need their types written out",
    note = "it takes `&mut Context`, `&mut State` or neither, then up to eight owned script types such as `String`"
)]
pub trait NativeFunction<Marker>: Send + Sync + 'static {
    #[doc(hidden)]
    type Output: NativeResult;

    #[doc(hidden)]
    fn declare(params: &mut Params<'_>);

    #[doc(hidden)]
    fn call(&self, call: &mut Call<'_, '_>) -> Result<Self::Output>;
}

pub struct Plain;
pub struct WithContext;

macro_rules! functions {
    ($($arity:tt)*) => {$(
        function!([] Plain, [] |call| [] $arity);
        function!([] WithContext, [&mut Context,] |call| [call.context(),] $arity);
        function!([S: Any,] State<S>, [&mut S,] |call| [call.borrow::<(State<S>, ())>()?.0,] $arity);
    )*};
}

macro_rules! function {
    (
        [$($generics:tt)*] $marker:ty, [$($first_type:tt)*] |$call:ident| [$($first:tt)*]
        ($($position:tt $name:ident $param:ident),*)
    ) => {
        #[allow(unused_variables)]
        impl<F, R, $($generics)* $($param),*> NativeFunction<($marker, R, $($param),*)> for F
        where
            F: Fn($($first_type)* $($param),*) -> R + Send + Sync + 'static,
            R: NativeResult,
            $($param: FromScript,)*
        {
            type Output = R;

            fn declare(params: &mut Params<'_>) {
                $(params.add::<$param>(stringify!($name));)*
            }

            #[inline(always)]
            fn call(&self, $call: &mut Call<'_, '_>) -> Result<R> {
                $(let $name = $call.argument::<$param>($position)?;)*
                Ok(self($($first)* $($name),*))
            }
        }
    };
}

functions! {
    ()
    (0 a A0)
    (0 a A0, 1 b A1)
    (0 a A0, 1 b A1, 2 c A2)
    (0 a A0, 1 b A1, 2 c A2, 3 d A3)
    (0 a A0, 1 b A1, 2 c A2, 3 d A3, 4 e A4)
    (0 a A0, 1 b A1, 2 c A2, 3 d A3, 4 e A4, 5 f A5)
    (0 a A0, 1 b A1, 2 c A2, 3 d A3, 4 e A4, 5 f A5, 6 g A6)
    (0 a A0, 1 b A1, 2 c A2, 3 d A3, 4 e A4, 5 f A5, 6 g A6, 7 h A7)
}
