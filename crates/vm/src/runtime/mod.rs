//! The Rust code behind each [`RuntimeCall`] of the IR. It is safe code on values, as the library is.

mod format;
mod tasks;

use std::sync::Arc;

use bpvm_bytecode::{Name, Type};
use bpvm_object::{Array, FunctionId, FunctionValue, Kind, Map, Object, Root, TypeId, Value};

use crate::exec::outbound::function_maker;
use crate::ir::RuntimeCall;
use crate::library::{self, Implementation, array, class, int, nothing, object, root, text};
use crate::members::{property, property_or_event, widen};
use crate::tasks::{after_skipping, bind, unbind};
use crate::{Args, Call, Done, Error, Machine, NativeFunction};

const FIRST_ARRAY_BYTES: usize = 32;

/// `roots` is those of the function that makes the call.
pub fn native_function(call: RuntimeCall, roots: &[Root], machine: &Machine) -> NativeFunction {
    match call {
        RuntimeCall::Library(builtin) => match library::implementation(builtin) {
            Implementation::Native(function) => function,
            Implementation::Intrinsic(_) | Implementation::Empty => missing(builtin.info().name.into()),
        },
        RuntimeCall::Host(function) => host_function(machine, function),
        RuntimeCall::FailAssertion => on_values(fail_assertion),
        RuntimeCall::ForgetParked => on_values(|args| {
            let (object, path) = (object(args, 0), text(args, 1));
            Ok(if crate::is_task(object) { object.read_parked(path) } else { object.take_parked(path) }?)
        }),

        RuntimeCall::Constant(position) => {
            let value = roots[position].clone();
            on_values(move |args| Ok(args.heap().get(&value)))
        }
        RuntimeCall::CopyConstant(position) => {
            let value = roots[position].clone();
            on_values(move |args| Ok(args.heap().deep_copy(args.heap().get(&value))?))
        }
        RuntimeCall::Format(parts) => format::formatter(parts),
        RuntimeCall::CompareText(op) => {
            on_values(move |args| Ok(Value::Bool(op.holds(text(args, 0).partial_cmp(text(args, 1))))))
        }
        RuntimeCall::Equal => on_values(|args| Ok(Value::Bool(args.get(0).equals(&args.get(1), &args.budget())?))),
        RuntimeCall::IsNone => on_values(|args| Ok(Value::Bool(args.get(0).is_none()))),
        // Writing a value to a result of type `any` makes the box.
        RuntimeCall::ToAny => on_values(|args| Ok(args.get(0))),
        RuntimeCall::IsType(ty) => on_values(move |args| {
            if let Some(object) = args.reference(0).object() {
                return Ok(Value::Bool(is_instance(args, object, ty)));
            }
            let value = args.get(0);
            Ok(Value::Bool(!value.is_none() && args.heap().fits(&value, ty)))
        }),
        RuntimeCall::Cast { ty, or_none } => Arc::new(move |call| match call.args().reference(0).object() {
            // Objects have arms of their own, so that their result does not go through memory as a value of any kind.
            Some(own) if is_instance(call.args(), own, ty) => call.finish(|args| Ok(Value::Object(object(args, 0)))),
            Some(_) if or_none => call.finish(|_| Ok(Value::None)),
            _ => call.finish(|args| cast(args, ty, or_none)),
        }),

        RuntimeCall::NewArray { ty, capacity } => {
            let capacity = if capacity == 0 { first_capacity(machine, ty) } else { capacity as usize };
            on_values(move |args| Ok(Value::Array(Array::new(args.heap(), ty, capacity)?)))
        }
        RuntimeCall::NewMap(ty) => on_values(move |args| Ok(Value::Map(Map::new(args.heap(), ty)?))),
        RuntimeCall::NewFunction(origin, selector) => function_maker(origin, selector),
        RuntimeCall::NewObject(known, pins) => on_values(move |args| {
            Ok(Value::Object(Object::new(args.heap(), known.unwrap_or_else(|| class(args, 0)), pins)?))
        }),
        RuntimeCall::Admit => on_values(|args| nothing(args.world().admit(args.heap(), object(args, 0)))),
        RuntimeCall::Assemble(named) => Arc::new(move |call| assemble(call, &named)),

        RuntimeCall::LoadDefault(name, fields) => on_values(move |args| load_default(args, &name, &fields)),
        RuntimeCall::LoadByName(name, fields) => on_values(move |args| {
            let object = object(args, 0);
            Ok(object.block()?.get_path(property_or_event(args.heap(), object.class().id, &name)?, &fields)?)
        }),
        RuntimeCall::StoreByName(name, fields) => on_values(move |args| {
            let object = object(args, 0);
            let (block, property) = (object.block()?, property(args.heap(), object.class().id, &name)?);
            if fields.is_empty() {
                return nothing(block.set_from(property, args.get_ref(1)));
            }
            nothing(block.set_path(property, &fields, &args.get(1)))
        }),
        RuntimeCall::Pin(path) => Arc::new(move |mut call| {
            let object = call.args().iter().next().map(|object| call.args().heap().root(&object)).transpose()?;
            call.machine().pin(object.as_ref(), &path);
            call.finish_empty()
        }),

        RuntimeCall::Bind(event) => on_values(move |args| nothing(bind(object(args, 0), &event, &args.get(1)))),
        RuntimeCall::Unbind(event) => on_values(move |args| nothing(unbind(object(args, 0), &event, &args.get(1)))),
        RuntimeCall::Started => on_values(|args| {
            Ok(args.reference(0).function().and_then(FunctionValue::started).map_or(Value::None, Value::Function))
        }),
        RuntimeCall::DropDeadHandlers => on_values(|args| {
            after_skipping(array(args, 0), int(args, 1) as usize);
            Ok(Value::None)
        }),
        RuntimeCall::ResumeListeners(event) => Arc::new(move |call| tasks::resume_listeners(call, event)),

        RuntimeCall::StartTask => Arc::new(tasks::start_task),
        RuntimeCall::StartHandlerTask => Arc::new(tasks::start_handler_task),
        RuntimeCall::IsTaskPending => {
            on_values(|args| Ok(Value::Bool(args.world().tasks.find(args.heap(), object(args, 0)).is_some())))
        }
        RuntimeCall::IsUnwinding => on_values(|args| Ok(Value::Bool(args.world().tasks.is_unwinding()))),
        RuntimeCall::Suspend(suspend) => tasks::suspender(suspend),
        RuntimeCall::AwaitResult(ty) => on_values(move |args| Ok(widen(args.heap(), args.get(0), ty))),
        RuntimeCall::Receive(position) => on_values(move |args| args.world().tasks.received(args.heap(), position)),
        RuntimeCall::Give => Arc::new(tasks::give),
        RuntimeCall::NoteBeat => on_machine(|machine| machine.world.tasks.note_beat()),

        RuntimeCall::PushDefer => Arc::new(|mut call| {
            let closure = root(&call, 0)?;
            call.machine().push_defer(closure);
            call.finish_empty()
        }),
        RuntimeCall::LastDefer => on_values(|args| Ok(args.heap().get(args.world().tasks.defers.last()))),
        RuntimeCall::PopDefer => on_machine(|machine| machine.world.tasks.defers.pop()),

        RuntimeCall::Probe(probe) => Arc::new(move |call| crate::debugging::probe(call, &probe)),
    }
}

/// Wraps a function from arguments to a result.
#[allow(clippy::redundant_closure)]
pub fn on_values(
    function: impl for<'h> Fn(Args<'h>) -> Result<Value<'h>, Error> + Send + Sync + 'static,
) -> NativeFunction {
    // Passing `&function` itself would leave a call between the two, and then the result would go through memory.
    Arc::new(move |call| {
        call.finish(
            #[inline(always)]
            |args| function(args),
        )
    })
}

/// Wraps a function that takes and gives no values, and cannot fail.
fn on_machine(function: fn(&mut Machine)) -> NativeFunction {
    Arc::new(move |mut call| {
        function(call.machine());
        call.finish_empty()
    })
}

/// An empty array that a statement makes is nearly always added to, so it starts with a little room.
fn first_capacity(machine: &Machine, ty: TypeId) -> usize {
    let Kind::Array(element) = machine.heap.type_info(ty).kind else { unreachable!("an array has an array type") };
    FIRST_ARRAY_BYTES / machine.heap.type_info(element).size.max(1)
}

fn host_function(machine: &Machine, id: FunctionId) -> NativeFunction {
    let function = machine.heap.schema().function(id);
    let class = match function.receiver.as_ref().map(|receiver| &receiver.ty) {
        Some(Type::Object(class)) => Some(&class.name),
        _ => None,
    };
    // A program may be checked against a host's declarations, with no host behind them.
    machine.functions.get(class, function.name()).cloned().unwrap_or_else(|| missing(function.qualified_name()))
}

fn missing(name: String) -> NativeFunction {
    Arc::new(move |_| Err(Error::script(format_args!("the host has no code for `{name}`"))))
}

fn fail_assertion(args: Args<'_>) -> Result<Value<'_>, Error> {
    Err(match args.iter().next().map_or("", |_| text(args, 0)) {
        "" => Error::script("assertion failed"),
        message => Error::script(format_args!("assertion failed: {message}")),
    })
}

#[inline]
fn is_instance(args: Args<'_>, object: Object<'_>, ty: TypeId) -> bool {
    !object.is_destroyed() && args.heap().instances_fit(object.class().id, ty)
}

#[inline]
fn cast(args: Args<'_>, ty: TypeId, or_none: bool) -> Result<Value<'_>, Error> {
    // A destroyed object is cast as `none` is.
    let (heap, value) = (args.heap(), Some(args.get(0)).filter(|value| !value.is_none()).unwrap_or(Value::None));
    match heap.fits(&value, ty) {
        true => Ok(value),
        false if or_none => Ok(Value::None),
        false => Err(Error::script(format_args!("this cast fails: {}", heap.typing().mismatch(ty, &value)))),
    }
}

fn assemble<'c>(mut call: Call<'c>, named: &[Name]) -> Result<Done<'c>, Error> {
    let owner = root(&call, 0)?;
    call.machine().assemble(&owner, named)?;
    call.finish_empty()
}

fn load_default<'h>(args: Args<'h>, name: &Name, fields: &[Name]) -> Result<Value<'h>, Error> {
    let (heap, class) = (args.heap(), class(args, 0));
    if let Some(component) = heap.class(class).component(name) {
        return Ok(Value::Class(component));
    }
    Ok(heap.deep_copy(heap.defaults(class).get_path(property(heap, class, name)?, fields)?)?)
}
