//! The methods of `Object`, of `Task` and of class values.

use std::sync::Arc;

use bpvm_bytecode::{Builtin, Function, Name, Symbol, Type, hooks};
use bpvm_object::{Field, Root, Value};

use super::{Code, array, array_of, calling_back, class, object, simple, text, with_machine};
use crate::members::property;
use crate::{Args, Call, Done, Error, NativeFunction, NativeFunctions};

/// Whether it is one of the methods that `Object` has only so that they can be overridden.
pub fn is_empty_hook(function: &Function) -> bool {
    let is_hook = function.is_overridable || &*function.name == hooks::UPDATE_PINS;
    is_hook && function.code.is_none() && owner(function) == Some(&Symbol::object())
}

/// The Rust code of a function that has no bytecode.
pub fn native_code(host: &NativeFunctions, function: &Function) -> NativeFunction {
    let is_built_in = owner(function).is_some_and(|class| [Symbol::object(), Symbol::task()].contains(class));
    let own = is_built_in.then(|| object_code(&function.name)).flatten();
    let found = own
        .map(|code| code.function)
        .or_else(|| host.get(owner(function).map(|class| &class.name), &function.name).cloned());
    // A program may be checked against a host's declarations, with no host behind them.
    let name = function.qualified_name();
    found.unwrap_or_else(|| Arc::new(move |_| Err(Error::script(format_args!("the host has no code for `{name}`")))))
}

/// The part of `new` that builds the components.
pub fn assemble(mut call: Call<'_>) -> Result<Done<'_>, Error> {
    let owner = root(&call, 0)?;
    call.machine().assemble(&owner)?;
    call.finish_empty()
}

/// Pins a path in the object that is its argument, or in the globals if it has no argument.
pub fn pinning(path: Name) -> NativeFunction {
    Arc::new(move |mut call| {
        let object = call.args().iter().next().map(|object| call.args().heap().root(&object)).transpose()?;
        call.machine().pin(object.as_ref(), &path);
        call.finish_empty()
    })
}

pub fn parked(args: Args<'_>) -> Result<Value<'_>, Error> {
    Ok(args.heap().parked(object(args, 0), text(args, 1))?)
}

pub fn code(builtin: Builtin) -> Code {
    match builtin {
        Builtin::TakeParked => simple(|args| Ok(args.heap().take_parked(object(args, 0), text(args, 1))?)),
        Builtin::ClassName => simple(|args| Ok(args.heap().string(args.heap().class(class(args, 0)).name())?)),
        Builtin::ClassSuper => {
            simple(|args| Ok(args.heap().class(class(args, 0)).super_class().map_or(Value::None, Value::Class)))
        }
        Builtin::ClassIsChildOf => simple(|args| {
            let (heap, own) = (args.heap(), args.heap().class(class(args, 0)));
            Ok(Value::Bool(matches!(args.get(1), Value::Class(other) if own.is_child_of(heap.class(other)))))
        }),
        Builtin::ClassProperties => simple(|args| {
            let properties = args.heap().class(class(args, 0)).structure().properties();
            let properties = properties.filter(|property| !property.def.flags.event);
            array_of(args, properties.map(|property| Ok(args.heap().string(property.name())?)))
        }),
        Builtin::ClassGetDefault => simple(|args| {
            let (heap, own) = (args.heap(), class(args, 0));
            Ok(heap.deep_copy(heap.defaults(own).get(property(heap, own, text(args, 1))?)?)?)
        }),
        Builtin::ClassIsFolded => {
            simple(|args| Ok(Value::Bool(property(args.heap(), class(args, 0), text(args, 1))?.is_constant())))
        }
        Builtin::ClassInstanceSize => {
            simple(|args| Ok(Value::Int(args.heap().class(class(args, 0)).structure().size() as i64)))
        }
        _ => unreachable!("{builtin:?} is not a method of objects or class values"),
    }
}

fn object_code(name: &str) -> Option<Code> {
    Some(match name {
        "destroy" => calling_back(|mut call| {
            let own = root(&call, 0)?;
            call.machine().destroy(&own)?;
            call.finish_empty()
        }),
        "cancel" => calling_back(|mut call| {
            let own = root(&call, 0)?;
            call.machine().cancel_task(&own)?;
            call.finish_empty()
        }),
        "is_running" => with_machine(|call| {
            let is_running = call.world().tasks.is_running(call.args().heap(), object(call.args(), 0));
            call.finish(|_| Ok(Value::Bool(is_running)))
        }),
        "get_class" => simple(|args| Ok(Value::Class(object(args, 0).class().id))),
        "has_property" => {
            simple(|args| Ok(Value::Bool(property(args.heap(), object(args, 0).class().id, text(args, 1)).is_ok())))
        }
        "get_property" => calling_back(|mut call| {
            let (own, name) = (root(&call, 0)?, text(call.args(), 1).to_owned());
            let value = call.machine().get_property(&own, &name)?;
            call.finish(|args| Ok(args.heap().get(&value)))
        }),
        "set_property" => calling_back(|mut call| {
            let (own, name, value) = (root(&call, 0)?, text(call.args(), 1).to_owned(), root(&call, 2)?);
            call.machine().set_property(&own, &name, &value)?;
            call.finish_empty()
        }),
        "call" => calling_back(|mut call| {
            let (own, name, heap) = (root(&call, 0)?, text(call.args(), 1).to_owned(), call.args().heap());
            let arguments: Vec<Root> =
                array(call.args(), 2).iter().map(|value| heap.root(&value)).collect::<Result<_, _>>()?;
            let result = call.machine().call_method(&own, &name, &arguments)?;
            call.finish(|args| Ok(args.heap().get(&result)))
        }),
        "parked" => simple(parked),
        _ => return None,
    })
}

fn owner(function: &Function) -> Option<&Symbol> {
    if let Type::Object(class) = &function.receiver.as_ref()?.ty { Some(class) } else { None }
}

fn root(call: &Call<'_>, position: usize) -> Result<Root, Error> {
    Ok(call.args().heap().root(&call.args().get(position))?)
}
