//! Properties of a native class that have no Rust field, and are stored as a script's are. So they can hold arrays and maps,
//! which the collector traces, and a script changes the very ones that Rust sees.

use std::fmt;
use std::marker::PhantomData;

use crate::{Context, FromScript, Handle, IsA, Native, Result, ToScript};

/// Identifies a property of type `F` that the native class `T` declares in `#[bpvm(shared(...))]`.
///
/// ```
/// use bpvm::ArrayOf;
///
/// #[derive(Default, bpvm::Native)]
/// #[bpvm(shared(stops: ArrayOf<String>))]
/// struct Bus;
///
/// let mut vm = bpvm::Vm::builder().class::<Bus>().build()?;
/// vm.load_source("bus.bps", r#"class Night extends Bus { fn extend() { stops.push("Depot"); } }"#)?;
/// let bus = vm.find_class::<Bus>("Night")?.create(&mut vm)?;
///
/// let stops = Bus::STOPS.get(&mut vm, &bus)?;
/// stops.push(&mut vm, "Market")?;
/// vm.call::<()>(&bus, "extend", ())?;
/// assert_eq!(stops.to_vec(&vm)?, ["Market", "Depot"]);
/// # Ok::<(), bpvm::Error>(())
/// ```
pub struct Shared<T, F> {
    name: &'static str,
    types: PhantomData<fn(T) -> F>,
}

impl<T: Native, F: FromScript + ToScript> Shared<T, F> {
    /// Its name in scripts.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Reads it, as [`Context::get`] does.
    pub fn get<U: Native + IsA<T>>(self, cx: &mut Context, object: &Handle<U>) -> Result<F> {
        cx.get(object, self.name)
    }
}

impl<T, F> Clone for Shared<T, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, F> Copy for Shared<T, F> {}

impl<T: Native, F> fmt::Debug for Shared<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Shared({}.{})", T::NAME, self.name)
    }
}

/// The key that the derive of `Native` makes for a shared property.
pub const fn shared<T, F>(name: &'static str) -> Shared<T, F> {
    Shared { name, types: PhantomData }
}
