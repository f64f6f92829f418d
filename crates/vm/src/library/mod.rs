//! The library, in safe Rust on values. Its table is [`Builtin`]; what the linker turns into instructions is not here.
//!
//! The compiler has checked every argument's type, so the functions that read one cannot fail.

mod collections;
mod general;
mod reflection;
mod strings;

use std::sync::Arc;

use bpvm_bytecode::{Builtin, Shape};
use bpvm_object::{Array, ClassId, Fault, Object, Value};
pub use general::admit;
pub use reflection::{assemble, is_empty_hook, native_code};
pub use strings::format;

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
        Some(Shape::Class) => reflection::class_code(builtin),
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
    ($($name:ident -> $ty:ty: $pattern:pat => $value:expr;)*) => {$(
        #[inline]
        pub fn $name<'h>(args: Args<'h>, position: usize) -> $ty {
            let $pattern = args.get(position) else { unreachable!("the compiler checks the types of arguments") };
            $value
        }
    )*};
}

arguments! {
    int -> i64: Value::Int(value) => value;
    float -> f64: Value::Float(value) => value;
    string -> bpvm_object::Str<'h>: Value::String(value) => value;
    text -> &'h str: Value::String(value) => value.as_str();
    array -> Array<'h>: Value::Array(value) => value;
    map -> bpvm_object::Map<'h>: Value::Map(value) => value;
    object -> Object<'h>: Value::Object(value) => value;
    class -> ClassId: Value::Class(value) => value;
}
