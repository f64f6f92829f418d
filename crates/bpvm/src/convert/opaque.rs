//! The conversions of a type that is `#[bpvm(opaque)]`.

use std::any::{Any, TypeId, type_name};
use std::fmt::Debug;
use std::hash::Hash;

use bpvm_bytecode::Symbol;
use bpvm_object::{Encode, Kind, OpaqueType, Piece, Root, Value as Raw};

use super::source::is_native;
use super::{Built, ScriptType, Source, Target, ToScript, build};
use crate::{Context, Error, ErrorKind, Result};

/// What an opaque type has to be.
#[diagnostic::on_unimplemented(message = "the opaque type `{Self}` must be `Clone`, `Debug`, `Eq`, `Hash` and `Send`")]
pub trait Opaque: ScriptType + Clone + Debug + Eq + Hash + Send + 'static {}

impl<T: ScriptType + Clone + Debug + Eq + Hash + Send + 'static> Opaque for T {}

/// What a host does to each opaque value that is being restored.
pub(crate) type Mapping<'a> = &'a mut dyn FnMut(&mut Context, &mut dyn Any) -> Result<()>;

/// How the values of one opaque type are saved and restored.
#[derive(Clone, Copy)]
pub struct OpaqueCodec {
    pub(crate) encode: Encode,
    pub(crate) restore: fn(&mut Context, &str, Mapping<'_>) -> Result<Root>,
}

/// A type that a save can hold as text.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be saved",
    note = "`#[bpvm(save)]` needs the `serde` feature of `bpvm`, and a type that is `Serialize` and `Deserialize`"
)]
pub trait Saved: Sized + 'static {
    fn encode(&self) -> Result<String, String>;
    /// The same text, cut round each value of these types in it.
    fn encode_in_pieces(&self, types: &[OpaqueType]) -> Result<Vec<Piece>, String>;
    fn decode(text: &str) -> Result<Self, String>;
}

/// RON, because JSON has no form for NaN, for `Some(None)` or for a map whose keys are not strings.
#[cfg(feature = "serde")]
impl<T: serde_core::Serialize + serde_core::de::DeserializeOwned + 'static> Saved for T {
    fn encode(&self) -> Result<String, String> {
        ron::to_string(self).map_err(|error| error.to_string())
    }

    fn encode_in_pieces(&self, types: &[OpaqueType]) -> Result<Vec<Piece>, String> {
        super::finder::pieces_of(self, types)
    }

    fn decode(text: &str) -> Result<Self, String> {
        ron::from_str(text).map_err(|error| error.to_string())
    }
}

impl OpaqueCodec {
    pub fn of<T: Opaque + Saved + ToScript>() -> Self {
        Self {
            encode: |value| value.downcast_ref::<T>().ok_or("it is another type")?.encode(),
            restore: |cx, text, map| {
                let unreadable = |cause| format!("the save has a `{}` that cannot be read: {cause}", T::script_type());
                let mut value =
                    T::decode(text).map_err(|cause| Error::of_kind(ErrorKind::BadSave, unreadable(cause)))?;
                map(cx, &mut value)?;
                cx.retrying(|heap| Ok(heap.root(&build(heap, bpvm_object::TypeId::ANY, &value)?)?))
            },
        }
    }
}

#[inline]
pub fn read_opaque<T: Opaque>(source: Source<'_>) -> Result<T> {
    let found = if let Raw::Object(object) = source.value() { object.opaque_as::<T>() } else { None };
    found.cloned().ok_or_else(|| source.mismatch::<T>())
}

#[inline]
pub fn write_opaque<'h, T: Opaque>(value: &T, name: &str, target: Target<'h>) -> Result<Built<'h>> {
    let heap = target.heap;
    let class = match heap.type_info(target.ty).kind {
        Kind::Object(class) if is_native(&heap.class(class).def.symbol, name) => Some(class),
        _ => heap.schema().class_id(&Symbol::native(name)),
    };
    let class = class.filter(|&class| heap.class(class).def.is_opaque).ok_or_else(|| Error::unregistered(name))?;
    if heap.class(class).opaque_type != Some(TypeId::of::<T>()) {
        return Err(namesake(name, type_name::<T>()));
    }
    Ok(Built::of(Raw::Object(heap.opaque(class, value)?)))
}

#[cold]
fn namesake(name: &str, rust_name: &str) -> Error {
    Error::of_kind(ErrorKind::Type, format_args!("this VM's `{name}` is another Rust type than `{rust_name}`"))
}
