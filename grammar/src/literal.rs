//! The values of number and string literals.

use crate::{Span, SyntaxError, SyntaxErrorKind};

/// The magnitude of an integer. One too large for 64 bits saturates, and the checker reports the overflow.
pub(crate) fn int(text: &str, span: Span) -> Result<u64, SyntaxError> {
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, text),
    };
    let mut value = None;
    for digit in digits.chars().filter(|&digit| digit != '_') {
        let digit = digit.to_digit(radix).ok_or_else(|| bad_number(span))?;
        value = Some(value.unwrap_or(0_u64).saturating_mul(radix.into()).saturating_add(digit.into()));
    }
    value.ok_or_else(|| bad_number(span))
}

pub(crate) fn float(text: &str, span: Span) -> Result<f64, SyntaxError> {
    match text.replace('_', "").parse::<f64>() {
        Ok(value) if value.is_finite() => Ok(value),
        Ok(_) => Err(SyntaxError::new(SyntaxErrorKind::BadLiteral, span, "overflow: too large for a `float`")
            .help("infinity is written `INF`")),
        Err(_) => Err(bad_number(span)),
    }
}

/// Resolves the escapes in a run of string text that starts at `start`, and turns CRLF into a line feed.
pub(crate) fn unescape(text: &str, start: u32) -> Result<String, SyntaxError> {
    let mut value = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(index) = rest.find(['\\', '\r']) {
        value.push_str(&rest[..index]);
        rest = &rest[index..];
        let (character, length) = match rest.as_bytes() {
            [b'\r', b'\n', ..] => (Some('\n'), 2),
            [b'\r', ..] => (Some('\r'), 1),
            [_, b'n', ..] => (Some('\n'), 2),
            [_, b'r', ..] => (Some('\r'), 2),
            [_, b't', ..] => (Some('\t'), 2),
            [_, same @ (b'\\' | b'"' | b'{' | b'}'), ..] => (Some(char::from(*same)), 2),
            [_, b'u', b'{', digits @ ..] => {
                let end = 3 + digits.iter().take_while(|digit| digit.is_ascii_hexdigit()).count();
                let is_closed = rest[end..].starts_with('}');
                let scalar = u32::from_str_radix(&rest[3..end], 16).ok().and_then(char::from_u32);
                (scalar.filter(|_| is_closed), end + usize::from(is_closed))
            }
            _ => (None, 1 + rest[1..].chars().next().filter(|next| !next.is_control()).map_or(0, char::len_utf8)),
        };
        let offset = start + (text.len() - rest.len()) as u32;
        value.push(character.ok_or_else(|| bad_escape(&rest[..length], offset))?);
        rest = &rest[length..];
    }
    Ok(value + rest)
}

fn bad_number(span: Span) -> SyntaxError {
    SyntaxError::new(SyntaxErrorKind::BadLiteral, span, "invalid number")
        .help("numbers look like `42`, `1_000`, `0xFF`, `0b101`, `1.5` or `2e-3`")
}

fn bad_escape(escape: &str, start: u32) -> SyntaxError {
    let span = Span::new(start, start + escape.len() as u32);
    if escape.starts_with("\\u") {
        return SyntaxError::new(SyntaxErrorKind::BadLiteral, span, "invalid Unicode escape")
            .help("write a Unicode scalar value in hexadecimal, such as `\\u{1F600}`");
    }
    SyntaxError::new(SyntaxErrorKind::BadLiteral, span, format!("unknown escape `{escape}`"))
        .help(r#"the escapes are `\n`, `\r`, `\t`, `\\`, `\"`, `\{`, `\}` and `\u{1F600}`"#)
}
