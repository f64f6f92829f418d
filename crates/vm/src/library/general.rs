//! The top-level functions: output, assertions, maths, random numbers and the world.

use std::io::Write;

use bpvm_bytecode::builtin::{GeneralFn, MathsFn, WorldFn};
use bpvm_bytecode::{Builtin, Shape};
use bpvm_object::{Array, ClassId, Value};

use super::{Implementation, array_of, float, int, intrinsic, query, simple, text, with_machine};
use crate::ir::{Op, RuntimeCall};
use crate::{Args, Call, Done, Error, Output};

/// How much of each value a failed `assert_eq` shows. It is a lot, since the difference may be anywhere.
const COMPARED_BYTES: usize = 4096;

pub fn general(function: GeneralFn) -> Implementation {
    match function {
        GeneralFn::Print => with_machine(print),
        GeneralFn::Assert | GeneralFn::AssertMessage => intrinsic(|code, operands| {
            let (condition, message, holds) = (operands.arguments[0], &operands.arguments[1..], code.new_label());
            code.jump_if(condition, true, holds);
            code.runtime(None, RuntimeCall::FailAssertion, message);
            code.push(Op::Unreachable {});
            code.place(holds);
        }),
        GeneralFn::AssertEq => simple(assert_equal),
        GeneralFn::Error => simple(|args| Err(Error::script(text(args, 0)))),
        GeneralFn::Args => with_machine(|mut call| {
            let words = call.machine().config.args.clone();
            call.finish(|args| array_of(args, words.iter().map(|word| Ok(args.heap().string(word)?))))
        }),
        GeneralFn::FindClass => {
            simple(|args| Ok(args.heap().schema().find_class(text(args, 0)).map_or(Value::None, Value::Class)))
        }
        GeneralFn::EnumName => simple(|args| {
            let (ty, variant) = args.get(0).variant().expect("the receiver is a variant");
            Ok(args.heap().string(&args.heap().type_info(ty).enumeration().variants[variant as usize].name)?)
        }),
        GeneralFn::FromCode => simple(|args| {
            let code = int(args, 0);
            let character = u32::try_from(code).ok().and_then(char::from_u32);
            let character = character.ok_or_else(|| Error::script(format_args!("no character has the code {code}")))?;
            Ok(args.heap().string(character.encode_utf8(&mut [0; 4]))?)
        }),
        GeneralFn::ArrayRepeat => simple(repeat),
    }
}

/// Each is one instruction, which runs [`MathsFn::apply`].
pub fn maths(function: MathsFn) -> Implementation {
    intrinsic(move |code, operands| {
        // Some can fail, so they run even if the result is dropped.
        let gives_float = Builtin::from(function).info().result == Some(Shape::Float);
        let dst = operands.dst.unwrap_or_else(|| if gives_float { code.float() } else { code.int() });
        code.maths(function, dst, operands.arguments);
    })
}

pub fn world(function: WorldFn) -> Implementation {
    use WorldFn::*;
    match function {
        Random => with_machine(|mut call| {
            let value = call.machine().world.random.float();
            call.finish(|_| Ok(Value::Float(value)))
        }),
        RandomInt => with_machine(|mut call| {
            let (low, high) = (int(call.args(), 0), int(call.args(), 1));
            if low >= high {
                return Err(Error::script(format_args!("`random_int` got the empty range {low}..{high}")));
            }
            let offset = call.machine().world.random.below(high.abs_diff(low));
            call.finish(|_| Ok(Value::Int(low.wrapping_add_unsigned(offset))))
        }),
        SeedRandom => with_machine(|mut call| {
            call.machine().world.random = crate::Random(int(call.args(), 0) as u64);
            call.finish_empty()
        }),
        Step => with_machine(|mut call| {
            let dt = float(call.args(), 0);
            call.machine().step_from_script(dt)?;
            call.finish_empty()
        }),
        Actors => simple(actors),
        Quit => with_machine(|mut call| {
            call.machine().world.has_quit = true;
            call.finish_empty()
        }),
        Time => query(|code, dst, _| code.push(Op::Time { dst: dst.output() })),
        Frame => query(|code, dst, _| code.push(Op::FrameNumber { dst: dst.output() })),
        // `await` compiles these to an instruction of its own.
        TaskState => simple(|args| {
            let Value::Object(handle) = args.get(0) else { return Err(Error::script("the task is `none`")) };
            Ok(Value::Int(args.world().tasks.state(args.heap(), handle)? as i64))
        }),
        Delay | Every | NextFrame => simple(|_| Err(Error::script("this function can only be awaited"))),
    }
}

fn print(mut call: Call<'_>) -> Result<Done<'_>, Error> {
    let mut line = String::new();
    call.args().get(0).print(call.args().heap(), &mut line)?;
    call.args().heap().reserve_text(&mut line, 1)?;
    let machine = call.machine();
    machine.observe_print(&line);
    if let Output::Stream(stream) = &mut machine.output {
        line.push('\n');
        stream.write_all(line.as_bytes())?;
        return call.finish_empty();
    }
    let span = machine.stack_trace().find_map(|frame| frame.span).unwrap_or_default();
    if let Output::Located(print) = &mut machine.output {
        print(&line, span, &machine.heap.schema().program().sources);
    }
    call.finish_empty()
}

fn assert_equal(args: Args<'_>) -> Result<Value<'_>, Error> {
    if args.get(0).equals(&args.get(1), &args.budget())? {
        return Ok(Value::None);
    }
    let [left, right] = [0, 1].map(|position| args.get(position).quote_start(args.heap().typing(), COMPARED_BYTES));
    Err(Error::script(format_args!("assertion failed: {left} is not equal to {right}")))
}

fn repeat(args: Args<'_>) -> Result<Value<'_>, Error> {
    let (heap, value, count) = (args.heap(), args.get(0), int(args, 1));
    let count = usize::try_from(count)
        .map_err(|_| Error::script(format_args!("an array cannot have a negative length, {count}")))?;
    let Some(ty) = args.result_type() else { return Ok(Value::None) };
    let array = Array::filled(heap, ty, &value, count)?;
    let has_parts =
        value.as_container().is_some() || value.own_type().is_some_and(|own| heap.type_info(own).is_inline());
    if has_parts && heap.type_info(array.element_type()).has_containers {
        for index in 0..count {
            let before = heap.bytes_in_use();
            array.set(index as i64, &heap.deep_copy(value.clone())?)?;
            // The rest will take as much, so there is no need to fill the heap to find that they do not fit.
            heap.check_room(heap.bytes_in_use().saturating_sub(before).saturating_mul(count - index - 1))?;
        }
    }
    Ok(Value::Array(array))
}

fn actors(args: Args<'_>) -> Result<Value<'_>, Error> {
    let class = match args.iter().next() {
        Some(Value::Class(class)) => class,
        Some(_) => return Err(Error::script("`actors` needs a class, but got none")),
        None => ClassId::OBJECT,
    };
    let Some(ty) = args.result_type() else { return Ok(Value::None) };
    Ok(Value::Array(args.world().members_of(args.heap(), class, ty)?))
}
