//! The typed id of a native class's folded property. It is a slot in the fold table, so a read looks up no name.

use std::fmt;
use std::marker::PhantomData;

use crate::convert::read;
use crate::{Context, Error, FromScript, Handle, IsA, Native, Result};

/// Identifies a folded property of type `F` in the native class `T`. The [derive](macro@Native) makes one for each.
///
/// ```
/// #[derive(Default, bpvm::Native)]
/// #[bpvm(fold(top_speed: f64 = 9.0))]
/// struct Car;
///
/// let mut vm = bpvm::Vm::builder().class::<Car>().build()?;
/// vm.load_source("van.bps", "class Van extends Car { default top_speed = 6.0; }")?;
/// let van = vm.create("Van")?.cast::<Car>(&vm)?;
/// assert_eq!(Car::TOP_SPEED.get(&vm, &van)?, 6.0);
/// # Ok::<(), bpvm::Error>(())
/// ```
pub struct Folded<T, F> {
    name: &'static str,
    slot: u32,
    types: PhantomData<fn(T) -> F>,
}

impl<T: Native, F: FromScript> Folded<T, F> {
    /// Its name in scripts.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Reads it from the object's class or, if that class makes it mutable, from the object.
    #[inline]
    pub fn get<U: Native + IsA<T>>(self, cx: &Context, object: &Handle<U>) -> Result<F> {
        let heap = cx.heap();
        let missing = || Error::not_found(format_args!("`{}` has no folded property `{}`", T::NAME, self.name));
        let value = object.object(heap)?.block()?.get_folded(self.slot).ok_or_else(missing)?;
        read(heap, value).map_err(|error| error.about(format_args!("cannot read `{}`", self.name)))
    }
}

impl<T, F> Clone for Folded<T, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, F> Copy for Folded<T, F> {}

impl<T: Native, F> fmt::Debug for Folded<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Folded({}.{})", T::NAME, self.name)
    }
}

/// A read checks the slot and the type, so a wrong one is only an error.
pub const fn folded<T, F>(name: &'static str, slot: usize) -> Folded<T, F> {
    Folded { name, slot: slot as u32, types: PhantomData }
}
