//! Finds the opaque values in a hidden field as it is written, so that a restore can map them as it does those in properties.
//!
//! serde hands each field, element and key to its serializer through a generic method, where the name of its type can be read.
//! So a serializer that only passes everything on can note where the text of each opaque value begins and ends.

use std::any::type_name;
use std::cell::RefCell;
use std::fmt;

use bpvm_bytecode::Name;
use bpvm_object::{OpaqueType, Piece};
use serde_core::ser::{self, Error as _, Serialize, Serializer};

/// The types of the standard library that are written just as the value in them is.
const WRAPPERS: [&str; 8] = ["Box", "Rc", "Arc", "Cell", "RefCell", "Mutex", "RwLock", "Reverse"];

/// Takes in the text of one field.
struct Finder<'a> {
    types: &'a [OpaqueType],
    pieces: RefCell<Vec<Piece>>,
    /// What has been written since the last piece.
    text: RefCell<String>,
}

/// A value, a serializer or the serializer of a compound, with the finder that looks at all that goes through it.
struct Watched<'a, T> {
    inner: T,
    finder: &'a Finder<'a>,
    /// The name of the Rust type that is being written.
    rust_name: &'static str,
}

/// A value as RON, cut round the values of these types in it.
pub(super) fn pieces_of<T: Serialize>(value: &T, types: &[OpaqueType]) -> Result<Vec<Piece>, String> {
    let finder = Finder { types, pieces: RefCell::default(), text: RefCell::default() };
    ron::ser::to_writer(&finder, &finder.watch(value)).map_err(|error| error.to_string())?;
    finder.end_piece(None);
    Ok(finder.pieces.take())
}

impl Finder<'_> {
    fn watch<'a, T: ?Sized>(&'a self, value: &'a T) -> Watched<'a, &'a T> {
        Watched { inner: value, finder: self, rust_name: unwrapped(type_name::<T>()) }
    }

    fn end_piece(&self, opaque_class: Option<Name>) {
        let text = self.text.take();
        if !text.is_empty() {
            self.pieces.borrow_mut().push(Piece { text, opaque_class });
        }
    }
}

impl fmt::Write for &Finder<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text.borrow_mut().write_str(text)
    }
}

/// `game::Entity` for `&alloc::boxed::Box<game::Entity>`.
fn unwrapped(rust_name: &str) -> &str {
    let name = rust_name.trim_start_matches("&mut ").trim_start_matches('&');
    let is_standard = || ["core::", "alloc::", "std::"].iter().any(|library| name.starts_with(library));
    match name.strip_suffix('>').and_then(|name| name.split_once('<')) {
        Some((outer, inner)) if is_standard() && WRAPPERS.contains(&last_name(outer)) => unwrapped(inner),
        _ => name,
    }
}

/// `Slot` for `game::Slot<game::Gun>`.
fn last_name(rust_name: &str) -> &str {
    let path = rust_name.split_once('<').map_or(rust_name, |(path, _)| path);
    path.rsplit_once(':').map_or(path, |(_, last)| last)
}

impl<T: Serialize + ?Sized> Serialize for Watched<'_, &T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { inner: value, finder, rust_name } = *self;
        let Some(opaque) = finder.types.iter().find(|opaque| opaque.rust_name == rust_name) else {
            return value.serialize(Watched { inner: serializer, finder, rust_name });
        };
        finder.end_piece(None);
        let written = value.serialize(serializer)?;
        finder.end_piece(Some(opaque.class.clone()));
        Ok(written)
    }
}

impl<S: Serializer> Watched<'_, S> {
    /// A type that is `transparent` or `untagged` writes what is in it without handing that over. Then only the name that serde
    /// has for it shows an opaque value, which is enough to refuse it, and too little to change it.
    fn refuse_opaque(&self, serde_name: &str) -> Result<(), S::Error> {
        match self.finder.types.iter().find(|opaque| last_name(opaque.rust_name) == serde_name) {
            Some(opaque) if last_name(self.rust_name) != serde_name => Err(S::Error::custom(format_args!(
                "`{}` writes a `{}` as if it were itself, so a restore could not map it; write it as a field",
                last_name(self.rust_name),
                opaque.class
            ))),
            _ => Ok(()),
        }
    }
}

/// The methods for values with no other value in them.
macro_rules! leaves {
    ($($method:ident($($param:ident: $ty:ty),*) $(named $name:ident)?;)*) => {$(
        fn $method(self, $($param: $ty),*) -> Result<S::Ok, S::Error> {
            $(self.refuse_opaque($name)?;)?
            self.inner.$method($($param),*)
        }
    )*};
}

/// The methods for values with one other in them.
macro_rules! holders {
    ($($method:ident($($param:ident: $ty:ty),*) $(named $name:ident)?;)*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $($param: $ty,)* value: &T) -> Result<S::Ok, S::Error> {
            $(self.refuse_opaque($name)?;)?
            self.inner.$method($($param,)* &self.finder.watch(value))
        }
    )*};
}

/// The methods that begin a value with several others in it.
macro_rules! beginnings {
    ($($method:ident($($param:ident: $ty:ty),*) $(named $name:ident)? -> $compound:ident;)*) => {$(
        type $compound = Watched<'a, S::$compound>;

        fn $method(self, $($param: $ty),*) -> Result<Self::$compound, S::Error> {
            $(self.refuse_opaque($name)?;)?
            Ok(Watched { inner: self.inner.$method($($param),*)?, finder: self.finder, rust_name: self.rust_name })
        }
    )*};
}

impl<'a, S: Serializer> Serializer for Watched<'a, S> {
    type Ok = S::Ok;
    type Error = S::Error;

    leaves! {
        serialize_bool(value: bool);
        serialize_i8(value: i8);
        serialize_i16(value: i16);
        serialize_i32(value: i32);
        serialize_i64(value: i64);
        serialize_i128(value: i128);
        serialize_u8(value: u8);
        serialize_u16(value: u16);
        serialize_u32(value: u32);
        serialize_u64(value: u64);
        serialize_u128(value: u128);
        serialize_f32(value: f32);
        serialize_f64(value: f64);
        serialize_char(value: char);
        serialize_str(value: &str);
        serialize_bytes(value: &[u8]);
        serialize_none();
        serialize_unit();
        serialize_unit_struct(name: &'static str) named name;
        serialize_unit_variant(name: &'static str, index: u32, variant: &'static str) named name;
    }

    holders! {
        serialize_some();
        serialize_newtype_struct(name: &'static str) named name;
        serialize_newtype_variant(name: &'static str, index: u32, variant: &'static str) named name;
    }

    beginnings! {
        serialize_seq(len: Option<usize>) -> SerializeSeq;
        serialize_tuple(len: usize) -> SerializeTuple;
        serialize_map(len: Option<usize>) -> SerializeMap;
        serialize_struct(name: &'static str, len: usize) named name -> SerializeStruct;
        serialize_tuple_struct(name: &'static str, len: usize) named name -> SerializeTupleStruct;
        serialize_struct_variant(name: &'static str, index: u32, variant: &'static str, len: usize) named name
            -> SerializeStructVariant;
        serialize_tuple_variant(name: &'static str, index: u32, variant: &'static str, len: usize) named name
            -> SerializeTupleVariant;
    }

    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

/// The serializers of values with several others in them.
macro_rules! compounds {
    ($($compound:ident: $($method:ident($($key:ident)?)),*;)*) => {$(
        impl<C: ser::$compound> ser::$compound for Watched<'_, C> {
            type Ok = C::Ok;
            type Error = C::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Result<(), C::Error> {
                self.inner.$method($($key,)? &self.finder.watch(value))
            })*

            fn end(self) -> Result<C::Ok, C::Error> {
                self.inner.end()
            }
        }
    )*};
}

compounds! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(key);
    SerializeTupleStruct: serialize_field();
    SerializeStructVariant: serialize_field(key);
    SerializeTupleVariant: serialize_field();
}
