//! Strings. Anything whose result can be far larger than its arguments asks the heap for room before it builds it.

use bpvm_bytecode::builtin::StringFn;
use bpvm_object::{Array, Fault, Str, Value};

use super::searching::{pieces, search};
use super::{Implementation, float, int, new_array, query, simple, string, text, with_machine};
use crate::exec::outbound::SCRATCH_BYTES;
use crate::ir::Op;
use crate::{Args, Call, Done, Error};

/// The room that the result of `split` starts with.
const FEW_PIECES: usize = 4;

pub fn string_method(function: StringFn) -> Implementation {
    use StringFn::*;
    match function {
        StringLen => query(|code, dst, vars| code.push(Op::StringLen { dst: dst.output(), string: vars[0].input() })),
        // The empty string is the word 0.
        StringIsEmpty => query(|code, dst, vars| code.equals(dst.output(), vars[0].input(), 0)),
        StringContains => simple(|args| Ok(Value::Bool(search(text(args, 0), text(args, 1)).is_some()))),
        StringStartsWith => simple(|args| Ok(Value::Bool(text(args, 0).starts_with(text(args, 1))))),
        StringEndsWith => simple(|args| Ok(Value::Bool(text(args, 0).ends_with(text(args, 1))))),
        StringFind => simple(|args| Ok(find(args, 0))),
        StringFindFrom => simple(|args| Ok(find(args, byte_at(string(args, 0), int(args, 2))?))),
        StringCodeAt => simple(|args| {
            let (own, index) = (string(args, 0), int(args, 1));
            let character = own[byte_at(own, index)?..].chars().next();
            Ok(Value::Int(character.ok_or_else(|| Fault::Index { index, len: own.char_count() })? as i64))
        }),
        StringSlice => simple(|args| {
            let (own, from, to) = (string(args, 0), int(args, 1), int(args, 2));
            let byte = |position: i64| own.byte_of_char(usize::try_from(position).ok()?);
            match (byte(from), byte(to)) {
                (Some(start), Some(end)) if start <= end => Ok(Value::String(own.part(start..end)?)),
                _ => Err(Fault::Range { from, to, len: own.char_count() }.into()),
            }
        }),
        StringSplit => simple(|args| match text(args, 1) {
            "" => characters(args),
            separator => {
                new_array(args, |ty| Array::of_texts(args.heap(), ty, FEW_PIECES, pieces(text(args, 0), separator)))
            }
        }),
        StringChars => simple(characters),
        StringTrim => simple(|args| {
            let own = string(args, 0);
            let start = own.len() - own.trim_start().len();
            Ok(Value::String(own.part(start..start + own[start..].trim_end().len())?))
        }),
        StringTrimStart => simple(|args| {
            let own = string(args, 0);
            Ok(Value::String(own.part(own.len() - own.trim_start().len()..own.len())?))
        }),
        StringTrimEnd => simple(|args| Ok(Value::String(string(args, 0).part(0..text(args, 0).trim_end().len())?))),
        StringToUpper => simple(|args| change_case(args, str::to_uppercase, char::to_uppercase)),
        StringToLower => simple(|args| change_case(args, str::to_lowercase, char::to_lowercase)),
        StringReplace => with_machine(replace),
        StringRepeat => simple(|args| {
            let (own, count) = (text(args, 0), int(args, 1));
            let count = usize::try_from(count)
                .map_err(|_| Error::script(format_args!("`repeat` got a negative count, {count}")))?;
            let bytes = u32::try_from(own.len().saturating_mul(count)).map_err(|_| Fault::OutOfMemory)?;
            let (bytes, mut out) = (bytes as usize, String::new());
            args.heap().reserve_text(&mut out, bytes)?;
            out.push_str(if count == 0 { "" } else { own });
            while out.len() < bytes {
                out.extend_from_within(..out.len().min(bytes - out.len()));
            }
            Ok(args.heap().string(&out)?)
        }),
        StringParseInt => simple(|args| Ok(parse_int(text(args, 0)).map_or(Value::None, Value::Int))),
        StringToInt => simple(|args| Ok(Value::Int(parse_int(text(args, 0)).unwrap_or(int(args, 1))))),
        StringParseFloat => simple(|args| Ok(parse_float(text(args, 0)).map_or(Value::None, Value::Float))),
        StringToFloat => simple(|args| Ok(Value::Float(parse_float(text(args, 0)).unwrap_or(float(args, 1))))),
    }
}

/// The byte at which a character starts. The position may be the length.
fn byte_at(own: Str<'_>, index: i64) -> Result<usize, Fault> {
    let byte = usize::try_from(index).ok().and_then(|position| own.byte_of_char(position));
    byte.ok_or_else(|| Fault::Index { index, len: own.char_count() })
}

/// Looks for the argument in the receiver, from a byte on.
fn find(args: Args<'_>, start: usize) -> Value<'_> {
    let (own, wanted) = (string(args, 0), text(args, 1));
    Value::Int(search(&own[start..], wanted).map_or(-1, |byte| own.chars_before(start + byte) as i64))
}

fn replace(mut call: Call<'_>) -> Result<Done<'_>, Error> {
    let mut out = call.take_scratch();
    let args = call.args();
    let (own, from, to) = (text(args, 0), text(args, 1), text(args, 2));
    // A result that may be large is measured first, so that one which cannot fit fails at once.
    if (own.len() + 1).saturating_mul(to.len()) > SCRATCH_BYTES {
        let count = own.matches(from).count();
        let bytes = (own.len() - count * from.len()).saturating_add(count.saturating_mul(to.len()));
        args.heap().reserve_text(&mut out, bytes)?;
    }
    let mut add = |piece: &str| args.heap().reserve_text(&mut out, piece.len()).map(|()| out.push_str(piece));
    let mut add_piece = |(position, piece)| add(if position == 0 { "" } else { to }).and_then(|()| add(piece));
    if from.is_empty() {
        own.split(from).enumerate().try_for_each(&mut add_piece)?;
    } else {
        pieces(own, from).enumerate().try_for_each(&mut add_piece)?;
    }
    call.finish_with_scratch(out, |args, out| Str::new(args.heap(), out))
}

fn parse_int(text: &str) -> Option<i64> {
    text.parse().or_else(|_| text.trim().parse()).ok()
}

/// Rust reads "nan", "inf" and "1e999" as floats, but a player who types one has not given a number.
fn parse_float(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

/// A character may become several, so `change_one` is used to measure the result before it is built.
fn change_case<Changed: Iterator<Item = char>>(
    args: Args<'_>,
    change: fn(&str) -> String,
    change_one: fn(char) -> Changed,
) -> Result<Value<'_>, Error> {
    let own = text(args, 0);
    let bytes = if own.is_ascii() { own.len() } else { own.chars().flat_map(change_one).map(char::len_utf8).sum() };
    args.heap().check_room(bytes)?;
    Ok(args.heap().string(&change(own))?)
}

fn characters(args: Args<'_>) -> Result<Value<'_>, Error> {
    let own = string(args, 0);
    let characters = own.char_indices().map(|(byte, character)| &own[byte..byte + character.len_utf8()]);
    new_array(args, |ty| Array::of_texts(args.heap(), ty, own.char_count(), characters))
}
