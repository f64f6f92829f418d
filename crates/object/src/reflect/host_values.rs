//! The host's Rust values that scripts cannot look inside: opaque values, and the hidden fields that a save holds.

use std::any::{self, Any};

use bpvm_bytecode::Name;

/// The Rust type whose values an opaque class holds.
#[derive(Clone, Debug)]
pub struct OpaqueType {
    pub class: Name,
    pub id: any::TypeId,
    /// As [`any::type_name`] gives it.
    pub rust_name: &'static str,
}

/// A field of a native class that is no property, and that a save holds as text. Both functions are given the whole native part.
#[derive(Clone, Debug)]
pub struct SavedField {
    pub name: Name,
    pub encode: EncodeField,
    pub decode: fn(&mut dyn Any, &str) -> Result<(), String>,
}

/// Gives a field's text, cut round each value of these types in it, or says why it cannot.
pub type EncodeField = fn(&dyn Any, &[OpaqueType]) -> Result<Vec<Piece>, String>;

/// A part of the text of a [`SavedField`].
#[derive(Clone, Debug)]
pub struct Piece {
    pub text: String,
    /// If the text is that of an opaque value, which a restore may change: its class.
    pub opaque_class: Option<Name>,
}
