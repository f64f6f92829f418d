//! Builds a string from pieces, for interpolation and for `+`.
//!
//! A short result of strings and ints is put together a word at a time. Otherwise the pieces are written to a scratch
//! buffer, but for the longest string if that is long. The others are then put round it,
//! so that `log += line` costs only the line.

use std::sync::Arc;

use bpvm_object::{Literal, ShortText, Str, TooLong};

use crate::ir::FormatPart;
use crate::library::{int, string, text};
use crate::{Args, Call, Done, Error, NativeFunction};

/// The string that is not copied to the scratch buffer.
#[derive(Clone, Copy)]
struct Longest {
    argument: usize,
    /// Where in the scratch buffer it belongs.
    byte: usize,
}

/// A part that can go in a [`ShortText`].
enum ShortPart {
    Literal(Literal),
    Int(usize),
    String(usize),
}

pub fn formatter(parts: Box<[FormatPart]>) -> NativeFunction {
    let Some(short_parts) = parts.iter().map(short_part).collect::<Option<Box<[_]>>>() else {
        return Arc::new(move |call| format(call, &parts));
    };
    Arc::new(move |call| {
        call.try_finish_string(|args| ShortText::build(args.heap(), |text| write_short(args, &short_parts, text)))
            .or_else(|call| format(call, &parts))
    })
}

fn short_part(part: &FormatPart) -> Option<ShortPart> {
    match *part {
        FormatPart::Text(ref text) => Some(ShortPart::Literal(Literal::new(text))),
        FormatPart::Int(argument) => Some(ShortPart::Int(argument)),
        FormatPart::String(argument) => Some(ShortPart::String(argument)),
        FormatPart::Printed(_) | FormatPart::Formatted(..) => None,
    }
}

#[inline(always)]
fn write_short(args: Args<'_>, parts: &[ShortPart], text: &mut ShortText) -> Result<(), TooLong> {
    for part in parts {
        match *part {
            ShortPart::Literal(ref literal) => text.push_literal(literal)?,
            ShortPart::Int(argument) => text.push_int(int(args, argument))?,
            ShortPart::String(argument) => text.push(string(args, argument))?,
        }
    }
    Ok(())
}

#[inline(never)]
fn format<'c>(mut call: Call<'c>, parts: &[FormatPart]) -> Result<Done<'c>, Error> {
    let mut out = call.take_scratch();
    let (args, mut longest) = (call.args(), None);
    for part in parts {
        match *part {
            FormatPart::Text(ref text) => out.push_str(text),
            FormatPart::Int(argument) => out.push_str(itoa::Buffer::new().format(int(args, argument))),
            FormatPart::String(argument) => match string(args, argument) {
                short if !short.is_long() => out.push_str(&short),
                _ => add_long(args, &mut out, &mut longest, argument)?,
            },
            // An `any` may hold a string.
            FormatPart::Printed(argument) if args.reference(argument).string().is_some_and(Str::is_long) => {
                add_long(args, &mut out, &mut longest, argument)?;
            }
            FormatPart::Printed(argument) => args.get(argument).print(args.heap(), &mut out)?,
            FormatPart::Formatted(argument, ref spec) => args.get(argument).format(args.heap(), &mut out, spec)?,
        }
    }
    call.finish_with_scratch(out, |args, out| match longest {
        Some(Longest { argument, byte }) => string(args, argument).surround(&out[..byte], &out[byte..]),
        None => Str::new(args.heap(), out),
    })
}

/// Leaves a long string out of the scratch buffer. If one was left out already, the shorter of the two is copied in.
#[inline(never)]
fn add_long(args: Args<'_>, out: &mut String, longest: &mut Option<Longest>, argument: usize) -> Result<(), Error> {
    if let Some(earlier) = *longest {
        let (earlier_text, new_text) = (text(args, earlier.argument), text(args, argument));
        args.heap().reserve_text(out, earlier_text.len().min(new_text.len()))?;
        if new_text.len() <= earlier_text.len() {
            out.push_str(new_text);
            return Ok(());
        }
        out.insert_str(earlier.byte, earlier_text);
    }
    *longest = Some(Longest { argument, byte: out.len() });
    Ok(())
}
