//! The library, in safe Rust on values. Its table is [`Builtin`]; what the linker turns into instructions is not here.
//!
//! The compiler has checked every argument's type, so the functions that read one cannot fail.

mod collections;
mod general;
mod interpolation;
mod reflection;
mod strings;

use std::sync::Arc;

use bpvm_bytecode::{Builtin, Shape};
use bpvm_object::{Array, ClassId, Fault, Object, TypeId, Value};
pub use general::admit;
pub use interpolation::interpolation;
pub use reflection::{assemble, is_empty_hook, native_code, parked, pinning};

use crate::{Args, Call, Done, Error, NativeFunction};

/// The code of a library function.
pub struct Code {
    pub function: NativeFunction,
    /// See [`Routine::can_retry`](crate::op::Routine::can_retry).
    pub can_retry: bool,
}

pub fn code(builtin: Builtin) -> Code {
    match builtin.info().receiver {
        Some(Shape::String) => strings::code(builtin),
        Some(Shape::Array | Shape::OrderedArray) => collections::array_code(builtin),
        Some(Shape::Map) => collections::map_code(builtin),
        Some(Shape::Object | Shape::Class) => reflection::code(builtin),
        _ => general::code(builtin),
    }
}

/// A function that works only on the heap, and changes nothing if it fails.
fn simple(function: impl for<'h> Fn(Args<'h>) -> Result<Value<'h>, Error> + Send + Sync + 'static) -> Code {
    Code { function: Arc::new(move |call| call.finish(&function)), can_retry: true }
}

/// A function that needs the machine, and changes nothing if it runs out of memory.
fn with_machine(function: impl for<'c> Fn(Call<'c>) -> Result<Done<'c>, Error> + Send + Sync + 'static) -> Code {
    Code { function: Arc::new(function), can_retry: true }
}

/// A function that calls script.
fn calling_back(function: impl for<'c> Fn(Call<'c>) -> Result<Done<'c>, Error> + Send + Sync + 'static) -> Code {
    Code { function: Arc::new(function), can_retry: false }
}

/// The result of a function that gives a new array.
fn array_of<'h>(args: Args<'h>, items: impl Iterator<Item = Result<Value<'h>, Fault>>) -> Result<Value<'h>, Error> {
    let Some(ty) = args.result_type() else { return Ok(Value::None) };
    Ok(Value::Array(Array::collect(args.heap(), ty, items)?))
}

macro_rules! arguments {
    ($($name:ident -> $ty:ty: |$args:ident, $position:ident| $value:expr;)*) => {$(
        #[inline(always)]
        pub fn $name<'h>($args: Args<'h>, $position: usize) -> $ty {
            $value.expect("the compiler checks the types of arguments")
        }
    )*};
}

arguments! {
    int -> i64: |args, at| args.word(at, TypeId::INT).map(u64::cast_signed);
    float -> f64: |args, at| args.word(at, TypeId::FLOAT).map(f64::from_bits);
    class -> ClassId: |args, at| if let Value::Class(value) = args.get(at) { Some(value) } else { None };
    string -> bpvm_object::Str<'h>: |args, at| args.reference(at).string();
    text -> &'h str: |args, at| args.reference(at).string().map(bpvm_object::Str::as_str);
    array -> Array<'h>: |args, at| args.reference(at).array();
    map -> bpvm_object::Map<'h>: |args, at| args.reference(at).map();
    object -> Object<'h>: |args, at| args.reference(at).object();
}
