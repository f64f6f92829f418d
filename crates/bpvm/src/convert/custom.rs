//! Conversions that a host writes by hand.

use std::fmt;

use super::{Built, FromScript, ScriptType, Source, Target, ToScript};
use crate::native::registry::Registry;
use crate::{Result, Type};

/// Says how a Rust type crosses, where no derive can: it is another crate's, or scripts should see it as something else.
///
/// Implement it for a marker type. A field then takes `#[bpvm(with = Marker)]`, and a signature [`With<Marker>`].
///
/// ```
/// use std::time::Duration;
/// use bpvm::define::{Built, Convert, Field, Source, Struct, Target, With};
/// use bpvm::{Error, Result, Type};
///
/// struct Seconds;
///
/// impl Convert for Seconds {
///     type Rust = Duration;
///
///     fn script_type() -> Type { Type::of::<f64>() }
///     fn read(source: Source<'_>) -> Result<Duration> { Duration::try_from_secs_f64(source.read()?).map_err(Error::new) }
///     fn write<'h>(value: &Duration, target: Target<'h>) -> Result<Built<'h>> { target.write(&value.as_secs_f64()) }
/// }
///
/// struct Span;
///
/// impl Convert for Span {
///     type Rust = std::ops::Range<i32>;
///
///     fn script_type() -> Type {
///         Struct::new("Span").field(Field::new("start", Type::of::<i32>())).field(Field::new("end", Type::of::<i32>())).into()
///     }
///
///     fn read(source: Source<'_>) -> Result<Self::Rust> {
///         let mut fields = source.structure("Span")?;
///         Ok(fields.read()?..fields.read()?)
///     }
///
///     fn write<'h>(span: &Self::Rust, target: Target<'h>) -> Result<Built<'h>> {
///         let mut fields = target.structure("Span")?;
///         fields.write(&span.start)?;
///         fields.write(&span.end)?;
///         fields.finish()
///     }
/// }
///
/// #[derive(Default, bpvm::ScriptType)]
/// struct Spell {
///     #[bpvm(with = Seconds)]
///     cooldown: Duration,
/// }
///
/// let mut vm = bpvm::Vm::builder().script_type::<Spell>().function("width", |span: With<Span>| span.0.len()).build()?;
/// vm.load_source("spell.bps", "let fire = Spell(cooldown: 0.25 * width(Span(2, 8)));")?;
/// assert_eq!(vm.global::<Spell>("fire")?.cooldown, Duration::from_millis(1500));
/// # Ok::<(), bpvm::Error>(())
/// ```
pub trait Convert: 'static {
    /// The type that crosses.
    type Rust: 'static;

    /// What scripts see it as. This may be a [new struct or enum](crate::define).
    fn script_type() -> Type;

    /// Makes the Rust value.
    fn read(source: Source<'_>) -> Result<Self::Rust>;

    /// Makes the script's value.
    fn write<'h>(value: &Self::Rust, target: Target<'h>) -> Result<Built<'h>>;
}

/// A value that crosses as `C` says.
#[repr(transparent)]
pub struct With<C: Convert>(pub C::Rust);

impl<C: Convert> ScriptType for With<C> {
    fn script_type() -> bpvm_bytecode::Type {
        C::script_type().ty
    }

    fn register(registry: &mut Registry) {
        if registry.is_first_sight::<Self>() {
            C::script_type().register(registry);
        }
    }
}

impl<C: Convert> FromScript for With<C> {
    #[inline]
    fn from_script(source: Source<'_>) -> Result<Self> {
        C::read(source).map(Self)
    }
}

impl<C: Convert> ToScript for With<C> {
    const HAS_FIELDS: bool = true;

    #[inline]
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        C::write(&self.0, target.narrowed::<Self>()?)
    }
}

impl<C: Convert<Rust: Clone>> Clone for With<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<C: Convert<Rust: fmt::Debug>> fmt::Debug for With<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
