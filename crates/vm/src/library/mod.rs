//! The implementation of every library function: safe Rust on values, or a few instructions of IR. The declarations are in
//! [`bpvm_bytecode::builtin`], and each family of them has one `match` here.
//!
//! The compiler has checked every argument's type, so the functions that read one cannot fail.

mod collections;
mod general;
mod reflection;
mod retaining;
pub mod rotations;
mod searching;
mod sorting;
mod strings;
mod vectors;

use std::sync::Arc;

use bpvm_bytecode::Builtin;
use bpvm_bytecode::builtin::Family;
use bpvm_object::{Array, ClassId, Fault, Object, Root, TypeId, TypeInfo, Value};

use crate::ir::{Builder, Var};
use crate::runtime::on_values;
use crate::{Args, Call, Done, Error, NativeFunction};

/// How a library function is carried out.
pub enum Implementation {
    /// Linked code calls this Rust function. Unless it runs script, it must change nothing if it runs out of memory,
    /// because it is called again after a collection.
    Native(NativeFunction),
    /// The linker calls this, to write instructions in place of the call.
    Intrinsic(Box<WriteIntrinsic>),
    /// It does nothing, and is there to be overridden.
    Empty,
}

type WriteIntrinsic = dyn FnOnce(&mut Builder, Operands<'_>);

/// The operands of a call of an intrinsic.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    /// There is none if the result is dropped.
    pub dst: Option<Var>,
    /// The receiver is the first.
    pub arguments: &'a [Var],
    pub type_info: &'a dyn Fn(TypeId) -> &'a TypeInfo,
}

pub fn implementation(builtin: Builtin) -> Implementation {
    match builtin.family() {
        Family::General(function) => general::general(function),
        Family::World(function) => general::world(function),
        Family::Maths(function) => general::maths(function),
        Family::Vector(function) => vectors::vector_method(function),
        Family::String(function) => strings::string_method(function),
        Family::Array(function) => collections::array_method(function),
        Family::Map(function) => collections::map_method(function),
        Family::Object(function) => reflection::object_method(function),
        Family::Task(function) => reflection::task_method(function),
        Family::Class(function) => reflection::class_method(function),
    }
}

/// A function that changes nothing but the heap, and runs no script.
fn simple(function: impl for<'h> Fn(Args<'h>) -> Result<Value<'h>, Error> + Send + Sync + 'static) -> Implementation {
    Implementation::Native(on_values(function))
}

/// A function that changes the world, or calls script.
fn with_machine(
    function: impl for<'c> Fn(Call<'c>) -> Result<Done<'c>, Error> + Send + Sync + 'static,
) -> Implementation {
    Implementation::Native(Arc::new(function))
}

fn intrinsic(write: impl FnOnce(&mut Builder, Operands<'_>) + 'static) -> Implementation {
    Implementation::Intrinsic(Box::new(write))
}

/// An intrinsic that cannot fail and changes nothing, so that it is left out if its result is dropped. `write` is given the
/// result and the arguments.
fn query(write: impl FnOnce(&mut Builder, Var, &[Var]) + 'static) -> Implementation {
    intrinsic(|code, operands| {
        if let Some(dst) = operands.dst {
            write(code, dst, operands.arguments);
        }
    })
}

/// An argument, as a root that stays valid while script runs.
pub fn root(call: &Call<'_>, position: usize) -> Result<Root, Error> {
    Ok(call.args().heap().root(&call.args().get(position))?)
}

/// The result of a function that gives none.
#[inline]
pub fn nothing<'h>(result: Result<(), impl Into<Error>>) -> Result<Value<'h>, Error> {
    result.map(|()| Value::None).map_err(Into::into)
}

/// The result of a function that gives a new array.
#[inline]
fn array_of<'h>(args: Args<'h>, items: impl Iterator<Item = Result<Value<'h>, Fault>>) -> Result<Value<'h>, Error> {
    new_array(args, |ty| Array::collect(args.heap(), ty, items))
}

/// The same, where `make` builds the array from its type. It is not called if the result is dropped.
#[inline(always)]
fn new_array<'h, E: Into<Error>>(
    args: Args<'h>,
    make: impl FnOnce(TypeId) -> Result<Array<'h>, E>,
) -> Result<Value<'h>, Error> {
    let Some(ty) = args.result_type() else { return Ok(Value::None) };
    make(ty).map(Value::Array).map_err(Into::into)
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
