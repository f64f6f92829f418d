//! Arrays and maps.

use bpvm_bytecode::builtin::{ArrayFn, MapFn};
use bpvm_object::{Fault, Kind, ShortText, Str, TooLong, TypeId, Value};

use super::retaining::remove_rejected;
use super::sorting::{rearrange, sorted_positions};
use super::{
    Implementation, Operands, array, int, intrinsic, map, new_array, nothing, query, simple, string, text, with_machine,
};
use crate::ir::{Builder, Memory, Op};
use crate::{Args, Call, Done, Error};

pub fn array_method(function: ArrayFn) -> Implementation {
    use ArrayFn::*;
    match function {
        ArrayLen => query(|code, dst, vars| code.push(Op::ArrayLen { dst: dst.output(), array: vars[0].input() })),
        ArrayIsEmpty => query(|code, dst, vars| {
            let len = code.int();
            code.push(Op::ArrayLen { dst: len.output(), array: vars[0].input() });
            code.equals(dst.output(), len.input(), 0);
        }),
        ArrayPush => intrinsic(|code, operands @ Operands { arguments, .. }| {
            let (_, stride) = element_and_stride(operands);
            code.push(Op::Push { array: arguments[0].input(), src: arguments[1].inputs(), stride });
        }),
        ArrayPop => intrinsic(|code, operands| {
            let (address, (element, stride)) = (code.address(), element_and_stride(operands));
            code.push(Op::Pop { dst: address.output(), array: operands.arguments[0].input(), stride, element });
            if let Some(dst) = operands.dst {
                code.load(dst, Memory::Pointee(address.input()), 0);
            }
        }),
        ArrayInsert => simple(|args| nothing(array(args, 0).insert(int(args, 1), &args.get(2)))),
        ArrayRemoveAt => with_machine(|call| match call.args().result_type() {
            Some(_) => call.finish(|args| Ok(array(args, 0).remove(int(args, 1))?)),
            None => call.finish(|args| nothing(array(args, 0).discard(int(args, 1)))),
        }),
        ArrayRemove => simple(|args| {
            let own = array(args, 0);
            own.check_writable()?;
            let removed =
                own.position(&args.get(1), &args.budget())?.map(|index| own.discard(index as i64)).transpose()?;
            Ok(Value::Bool(removed.is_some()))
        }),
        ArrayClear => simple(|args| nothing(array(args, 0).clear())),
        ArrayContains => {
            simple(|args| Ok(Value::Bool(array(args, 0).position(&args.get(1), &args.budget())?.is_some())))
        }
        ArrayIndexOf => simple(|args| {
            Ok(Value::Int(array(args, 0).position(&args.get(1), &args.budget())?.map_or(-1, |index| index as i64)))
        }),
        ArraySlice => simple(|args| {
            let (own, from, to) = (array(args, 0), int(args, 1), int(args, 2));
            if !(0 <= from && from <= to && to <= own.len() as i64) {
                return Err(Fault::Range { from, to, len: own.len() }.into());
            }
            Ok(Value::Array(own.slice(from as usize..to as usize)?))
        }),
        ArrayCopy => simple(|args| Ok(Value::Array(array(args, 0).copy()?))),
        ArrayReverse => simple(|args| nothing(array(args, 0).reverse())),
        ArraySort => simple(|args| nothing(array(args, 0).sort())),
        ArrayConcat => simple(|args| Ok(Value::Array(array(args, 0).concat(array(args, 1))?))),
        ArraySwap => simple(|args| nothing(array(args, 0).swap(int(args, 1), int(args, 2)))),
        ArrayJoin => with_machine(join),
        ArrayCheckWritable => simple(|args| nothing(array(args, 0).check_writable())),
        ArraySortedPositions => simple(sorted_positions),
        ArrayRearrange => simple(rearrange),
        ArrayRemoveRejected => simple(remove_rejected),
    }
}

pub fn map_method(function: MapFn) -> Implementation {
    use MapFn::*;
    match function {
        MapLen => query(|code, dst, vars| code.push(Op::MapLen { dst: dst.output(), map: vars[0].input() })),
        MapIsEmpty => query(|code, dst, vars| {
            let len = code.int();
            code.push(Op::MapLen { dst: len.output(), map: vars[0].input() });
            code.equals(dst.output(), len.input(), 0);
        }),
        MapHas => query(|code, dst, vars| {
            code.push(Op::MapHas { dst: dst.output(), map: vars[0].input(), key: vars[1].inputs() })
        }),
        MapFind => intrinsic(find),
        MapGet => query(|code, dst, vars| {
            let (map, key, fallback) = (vars[0].input(), vars[1].inputs(), vars[2].inputs());
            code.push(Op::MapGet { dst: dst.outputs(), map, key, fallback });
        }),
        MapRemove => simple(|args| Ok(Value::Bool(map(args, 0).remove(&args.get(1))?))),
        MapClear => simple(|args| nothing(map(args, 0).clear())),
        MapKeys => simple(|args| new_array(args, |ty| map(args, 0).keys(ty))),
        MapValues => simple(|args| new_array(args, |ty| map(args, 0).values(ty))),
        MapCopy => simple(|args| Ok(Value::Map(map(args, 0).copy()?))),
    }
}

fn find(code: &mut Builder, Operands { dst, arguments, type_info }: Operands<'_>) {
    let Some(dst) = dst else { return };
    let (map, key) = (arguments[0].input(), arguments[1].inputs());
    if matches!(type_info(arguments[0].ty).kind, Kind::Map(_, value) if !type_info(value).kind.info().is_nullable) {
        return code.push(Op::MapFind { dst: dst.outputs(), map, key });
    }
    // The values can be `none` themselves, so that is an ordinary fallback.
    let none = code.temporary(dst.ty, type_info);
    code.clear(none);
    code.push(Op::MapGet { dst: dst.outputs(), map, key, fallback: none.inputs() });
}

/// The type of the receiver's elements, and their size.
fn element_and_stride(Operands { arguments, type_info, .. }: Operands<'_>) -> (TypeId, u32) {
    let Kind::Array(element) = type_info(arguments[0].ty).kind else { unreachable!("the receiver is an array") };
    (element, type_info(element).size as u32)
}

fn join(call: Call<'_>) -> Result<Done<'_>, Error> {
    call.try_finish_string(|args| ShortText::build(args.heap(), |text| join_short(args, text))).or_else(join_any)
}

fn join_short(args: Args<'_>, text: &mut ShortText) -> Result<(), TooLong> {
    let separator = string(args, 1);
    for (position, item) in array(args, 0).strings().ok_or(TooLong)?.enumerate() {
        if position > 0 {
            text.push(separator)?;
        }
        text.push(item)?;
    }
    Ok(())
}

fn join_any(mut call: Call<'_>) -> Result<Done<'_>, Error> {
    let mut out = call.take_scratch();
    let args = call.args();
    let (own, separator) = (array(args, 0), text(args, 1));
    for position in 0..own.len() {
        if position > 0 {
            out.push_str(separator);
        }
        if let Some(item) = own.get(position) {
            item.print(args.heap(), &mut out)?;
        }
    }
    call.finish_with_scratch(out, |args, out| Str::new(args.heap(), out))
}
