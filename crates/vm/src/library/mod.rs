//! The implementation of every library function, in safe Rust on values. The declarations are in
//! [`bpvm_bytecode::builtin`], and each family of them has one `match` here.
//!
//! The compiler has checked every argument's type, so the functions that read one cannot fail.

mod collections;
mod general;
mod interpolation;
mod reflection;
mod strings;

use std::sync::Arc;

use bpvm_bytecode::builtin::Family;
use bpvm_bytecode::{Builtin, Function, Type};
use bpvm_object::{Array, ClassId, Fault, Object, TypeId, Value};
pub use general::admit;
pub use interpolation::interpolation;
pub use reflection::{assemble, parked, pinning};

use crate::{Args, Call, Done, Error, NativeFunction, NativeFunctions};

/// How a library function is carried out.
pub enum Implementation {
    /// Linked code calls this Rust function. Unless it runs script, it must change nothing if it runs out of memory,
    /// because it is called again after a collection.
    Native(NativeFunction),
    /// The linker puts instructions in place of the call.
    Intrinsic,
    /// It does nothing, and is there to be overridden.
    Empty,
}

pub fn implementation(builtin: Builtin) -> Implementation {
    match builtin.family() {
        Family::General(function) => general::general(function),
        Family::World(function) => general::world(function),
        Family::Maths(_) | Family::Vector(_) => Implementation::Intrinsic,
        Family::String(function) => strings::string_method(function),
        Family::Array(function) => collections::array_method(function),
        Family::Map(function) => collections::map_method(function),
        Family::Object(function) => reflection::object_method(function),
        Family::Task(function) => reflection::task_method(function),
        Family::Class(function) => reflection::class_method(function),
    }
}

/// Whether it is one of the methods that `Object` has only so that they can be overridden.
pub fn is_empty_hook(function: &Function) -> bool {
    matches!(Builtin::declaring(function).map(implementation), Some(Implementation::Empty))
}

/// The Rust code of a function that has no bytecode.
pub fn native_code(host: &NativeFunctions, function: &Function) -> NativeFunction {
    if let Some(Implementation::Native(code)) = Builtin::declaring(function).map(implementation) {
        return code;
    }
    let class = match function.receiver.as_ref().map(|receiver| &receiver.ty) {
        Some(Type::Object(class)) => Some(&class.name),
        _ => None,
    };
    // A program may be checked against a host's declarations, with no host behind them.
    let (found, name) = (host.get(class, &function.name).cloned(), function.qualified_name());
    found.unwrap_or_else(|| Arc::new(move |_| Err(Error::script(format_args!("the host has no code for `{name}`")))))
}

/// A function that works only on its arguments and the heap.
fn simple(function: impl for<'h> Fn(Args<'h>) -> Result<Value<'h>, Error> + Send + Sync + 'static) -> Implementation {
    with_machine(move |call| call.finish(&function))
}

/// A function that needs the world, or calls script.
fn with_machine(
    function: impl for<'c> Fn(Call<'c>) -> Result<Done<'c>, Error> + Send + Sync + 'static,
) -> Implementation {
    Implementation::Native(Arc::new(function))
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
