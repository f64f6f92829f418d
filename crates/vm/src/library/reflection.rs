//! The methods of `Object`, of `Task` and of class values.

use bpvm_bytecode::Builtin;
use bpvm_bytecode::builtin::{ClassFn, ObjectFn, TaskFn};
use bpvm_object::{Property, Root, Value};

use super::{Implementation, array, array_of, class, intrinsic, object, root, simple, text, with_machine};
use crate::ir::RuntimeCall;
use crate::members::find_property;

pub fn class_method(function: ClassFn) -> Implementation {
    use ClassFn::*;
    match function {
        ClassName => simple(|args| Ok(args.heap().string(args.heap().class(class(args, 0)).name())?)),
        ClassSuper => {
            simple(|args| Ok(args.heap().class(class(args, 0)).super_class().map_or(Value::None, Value::Class)))
        }
        ClassIsChildOf => simple(|args| {
            let (heap, own) = (args.heap(), args.heap().class(class(args, 0)));
            Ok(Value::Bool(matches!(args.get(1), Value::Class(other) if own.is_child_of(heap.class(other)))))
        }),
        ClassSubclasses => simple(|args| {
            let classes = args.heap().schema().subclasses(class(args, 0));
            array_of(args, classes.into_iter().map(|class| Ok(Value::Class(class))))
        }),
        ClassProperties => simple(|args| {
            let structure = args.heap().class(class(args, 0)).structure();
            // A private property whose name a descendant reuses cannot be reached by that name.
            let is_nearest =
                |own: &Property| structure.find_written(own.written_name()).map(Property::name) == Some(own.name());
            let properties =
                structure.properties().filter(|property| !property.def.flags.event && is_nearest(property));
            array_of(args, properties.map(|property| Ok(args.heap().string(property.written_name())?)))
        }),
        ClassGetDefault => simple(|args| {
            let (heap, own) = (args.heap(), class(args, 0));
            Ok(heap.deep_copy(heap.defaults(own).get(find_property(heap, own, text(args, 1))?)?)?)
        }),
        ClassIsFolded => {
            simple(|args| Ok(Value::Bool(find_property(args.heap(), class(args, 0), text(args, 1))?.is_constant())))
        }
        ClassInstanceSize => simple(|args| Ok(Value::Int(args.heap().class(class(args, 0)).structure().size() as i64))),
    }
}

pub fn object_method(function: ObjectFn) -> Implementation {
    use ObjectFn::*;
    match function {
        Construct | OnDestroyed | OnReloaded | UpdatePins => Implementation::Empty,
        Destroy => with_machine(|mut call| {
            let own = root(&call, 0)?;
            call.machine().destroy(&own)?;
            call.finish_empty()
        }),
        GetClass => simple(|args| Ok(Value::Class(object(args, 0).class().id))),
        HasProperty => simple(|args| {
            Ok(Value::Bool(find_property(args.heap(), object(args, 0).class().id, text(args, 1)).is_ok()))
        }),
        GetProperty => with_machine(|mut call| {
            let (own, name) = (root(&call, 0)?, text(call.args(), 1).to_owned());
            let value = call.machine().get_property(&own, &name)?;
            call.finish(|args| Ok(args.heap().get(&value)))
        }),
        SetProperty => with_machine(|mut call| {
            let (own, name, value) = (root(&call, 0)?, text(call.args(), 1).to_owned(), root(&call, 2)?);
            call.machine().set_property(&own, &name, &value)?;
            call.finish_empty()
        }),
        CallByName => with_machine(|mut call| {
            let (own, name, heap) = (root(&call, 0)?, text(call.args(), 1).to_owned(), call.args().heap());
            let arguments: Vec<Root> =
                array(call.args(), 2).iter().map(|value| heap.root(&value)).collect::<Result<_, _>>()?;
            let result = call.machine().call_method(&own, &name, &arguments)?;
            call.finish(|args| Ok(args.heap().get(&result)))
        }),
        Parked => simple(|args| Ok(object(args, 0).read_parked(text(args, 1))?)),
        // Making the result an `any` can run out of memory, so the value is forgotten only after that.
        TakeParked => intrinsic(|code, operands| {
            if operands.dst.is_some() {
                code.runtime(operands.dst, RuntimeCall::Library(Builtin::Parked), operands.arguments);
            }
            code.runtime(None, RuntimeCall::ForgetParked, operands.arguments);
        }),
    }
}

pub fn task_method(function: TaskFn) -> Implementation {
    use TaskFn::*;
    match function {
        TaskCancel => with_machine(|mut call| {
            let own = root(&call, 0)?;
            call.machine().cancel_task(&own)?;
            call.finish_empty()
        }),
        TaskIsRunning => simple(|args| Ok(Value::Bool(args.world().tasks.is_running(args.heap(), object(args, 0))))),
    }
}
