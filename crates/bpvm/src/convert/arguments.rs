//! The arguments of a call from Rust. Each is converted straight into the callee's registers.

use bpvm_bytecode::Type;
use bpvm_object::{Heap, Root, TypeId};
use bpvm_vm as vm;

use super::{ToScript, build, build_in_place};
use crate::native::registry::Registry;
use crate::tasks::import;
use crate::{Result, Value};

/// The arguments of a call: a tuple of up to eight values, such as `()`, `(1,)` or `("ada", 2.5)`, or a slice of
/// [`Value`]s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of arguments",
    note = "arguments are a tuple of script types, such as `()`, `(1,)` or `(\"ada\", 2.5)`"
)]
pub trait Arguments {
    #[doc(hidden)]
    fn count(&self) -> usize;

    /// The type of each, where they are known in advance.
    #[doc(hidden)]
    fn types() -> Option<Vec<Type>>;

    #[doc(hidden)]
    fn register(_: &mut Registry) {}

    #[doc(hidden)]
    fn push(&self, list: &mut ArgumentList<'_, '_>) -> Result<()>;

    /// Converts each for its parameter, for a use other than one call.
    #[doc(hidden)]
    fn roots(&self, heap: &Heap, parameters: &[TypeId]) -> Result<Vec<Root>>;
}

/// Arguments that suit the parameters `P` of a typed handle, each as a value or a reference.
#[diagnostic::on_unimplemented(message = "the arguments `{Self}` do not suit the parameters `{P}`")]
pub trait ArgumentsFor<P>: Arguments {}

/// An argument that suits a parameter of type `T`: a `T`, a `&T`, a `&str` for a `String` or a slice for a `Vec`.
#[diagnostic::on_unimplemented(message = "the argument `{Self}` does not suit the parameter `{T}`")]
pub trait PassAs<T>: ToScript {}

pub struct ArgumentList<'a, 'h>(pub(crate) &'a mut vm::Arguments<'h>);

impl ArgumentList<'_, '_> {
    #[inline(always)]
    fn push<T: ToScript>(&mut self, value: &T) -> Result<()> {
        if T::HAS_FIELDS {
            return Ok(self.0.push_in_place(|room| Ok(build_in_place(room, value)?))?);
        }
        let value = build(self.0.heap(), self.0.expected().unwrap_or(TypeId::ANY), value)?;
        Ok(self.0.push(&value)?)
    }
}

impl<T: ToScript> PassAs<T> for T {}
impl<T: ToScript> PassAs<T> for &T {}
impl PassAs<String> for &str {}
impl<T: ToScript> PassAs<Vec<T>> for &[T] {}

impl Arguments for &[Value] {
    fn count(&self) -> usize {
        self.len()
    }

    fn types() -> Option<Vec<Type>> {
        None
    }

    fn push(&self, list: &mut ArgumentList<'_, '_>) -> Result<()> {
        self.iter().try_for_each(|value| list.push(value))
    }

    fn roots(&self, heap: &Heap, parameters: &[TypeId]) -> Result<Vec<Root>> {
        self.iter().zip(parameters).map(|(value, &ty)| import(heap, ty, value)).collect()
    }
}

macro_rules! tuples {
    ($(($($position:tt $argument:ident $param:ident),*))*) => {$(
        #[allow(unused_variables)]
        impl<$($argument: ToScript),*> Arguments for ($($argument,)*) {
            #[inline(always)]
            fn count(&self) -> usize {
                <[usize]>::len(&[$($position),*])
            }

            fn types() -> Option<Vec<Type>> {
                Some(vec![$($argument::script_type()),*])
            }

            fn register(registry: &mut Registry) {
                $($argument::register(registry);)*
            }

            #[inline(always)]
            fn push(&self, list: &mut ArgumentList<'_, '_>) -> Result<()> {
                $(list.push(&self.$position)?;)*
                Ok(())
            }

            fn roots(&self, heap: &Heap, parameters: &[TypeId]) -> Result<Vec<Root>> {
                Ok(vec![$(import(heap, parameters[$position], &self.$position)?),*])
            }
        }

        impl<$($param, $argument: PassAs<$param>),*> ArgumentsFor<($($param,)*)> for ($($argument,)*) {}
    )*};
}

tuples! {
    ()
    (0 A0 P0)
    (0 A0 P0, 1 A1 P1)
    (0 A0 P0, 1 A1 P1, 2 A2 P2)
    (0 A0 P0, 1 A1 P1, 2 A2 P2, 3 A3 P3)
    (0 A0 P0, 1 A1 P1, 2 A2 P2, 3 A3 P3, 4 A4 P4)
    (0 A0 P0, 1 A1 P1, 2 A2 P2, 3 A3 P3, 4 A4 P4, 5 A5 P5)
    (0 A0 P0, 1 A1 P1, 2 A2 P2, 3 A3 P3, 4 A4 P4, 5 A5 P5, 6 A6 P6)
    (0 A0 P0, 1 A1 P1, 2 A2 P2, 3 A3 P3, 4 A4 P4, 5 A5 P5, 6 A6 P6, 7 A7 P7)
}
