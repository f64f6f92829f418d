//! The format after the `:` of an interpolation. It is Rust's, but known only at run time, so `format!` cannot do it.

use std::fmt::{self, Write};
use std::iter::repeat_n;

use crate::Type;

/// `[[fill]align][+][#][0][width][.precision][notation]`. The default prints a value as `print` does.
///
/// A number takes every part. Any other value is printed first, then padded. A precision cuts a string short, and in
/// any other value that is not a number it applies to each float inside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormatSpec {
    pub fill: Option<char>,
    pub align: Option<Align>,
    pub plus: bool,
    pub alternate: bool,
    pub zero: bool,
    pub width: u16,
    pub precision: Option<u16>,
    pub notation: Option<Notation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Center,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    Hex,
    UpperHex,
    Binary,
    Octal,
    Exponent,
    /// Quotes a string.
    Debug,
}

const ALIGNS: [(char, Align); 3] = [('<', Align::Left), ('^', Align::Center), ('>', Align::Right)];
const NOTATIONS: [(char, Notation); 6] = [
    ('x', Notation::Hex),
    ('X', Notation::UpperHex),
    ('b', Notation::Binary),
    ('o', Notation::Octal),
    ('e', Notation::Exponent),
    ('?', Notation::Debug),
];

impl FormatSpec {
    /// Reads a format. The error says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut spec = Self::default();
        let mut rest = text;
        let mut characters = text.chars();
        if let (Some(fill), Some(align)) = (characters.next(), take(&mut characters.as_str(), &ALIGNS)) {
            (spec.fill, spec.align, rest) = (Some(fill), Some(align), &characters.as_str()[1..]);
        } else {
            spec.align = take(&mut rest, &ALIGNS);
        }
        [spec.plus, spec.alternate, spec.zero] = ['+', '#', '0'].map(|flag| take(&mut rest, &[(flag, ())]).is_some());
        spec.width = take_number(&mut rest)?.unwrap_or(0);
        if take(&mut rest, &[('.', ())]).is_some() {
            spec.precision = Some(take_number(&mut rest)?.ok_or("expected a number of digits after `.`")?);
        }
        spec.notation = take(&mut rest, &NOTATIONS);
        match rest.chars().next() {
            None => Ok(spec),
            Some(extra) => Err(format!("unexpected `{extra}` in this format")),
        }
    }

    /// Says why the format cannot apply to a type, if it cannot.
    pub fn misfit(&self, ty: &Type) -> Option<String> {
        let value = if let Type::Optional(value) = ty { value } else { ty };
        let fits = match self.notation {
            None | Some(Notation::Debug) => true,
            Some(Notation::Exponent) => matches!(value, Type::Int | Type::Float | Type::Any),
            Some(_) => matches!(value, Type::Int | Type::Any),
        };
        (!fits).then(|| format!("the format `{self}` does not apply to `{ty}`"))
    }

    pub fn write_int(&self, out: &mut String, value: i64) {
        let (prefix, digits) = match self.notation {
            Some(Notation::Hex) => ("0x", format!("{value:x}")),
            Some(Notation::UpperHex) => ("0x", format!("{value:X}")),
            Some(Notation::Binary) => ("0b", format!("{value:b}")),
            Some(Notation::Octal) => ("0o", format!("{value:o}")),
            Some(Notation::Exponent) => ("", self.with_exponent(value)),
            _ => ("", value.to_string()),
        };
        self.write_number(out, if self.alternate { prefix } else { "" }, &digits);
    }

    pub fn write_float(&self, out: &mut String, value: f64) {
        // The usual format has only a precision, and needs no text in between.
        if let Self { precision: Some(digits), width: 0, plus: false, notation: None, .. } = *self {
            return write!(out, "{value:.*}", digits.into()).expect("a string takes any text");
        }
        let digits = match (self.notation, self.precision.map(usize::from)) {
            (Some(Notation::Exponent), _) => self.with_exponent(value),
            (_, Some(digits)) => format!("{value:.digits$}"),
            (_, None) => format!("{value:?}"),
        };
        Self { plus: self.plus && !value.is_nan(), ..*self }.write_number(out, "", &digits);
    }

    pub fn write_string(&self, out: &mut String, text: &str) {
        let end = self.precision.and_then(|length| text.char_indices().nth(length.into()));
        let text = end.map_or(text, |(end, _)| &text[..end]);
        match self.notation {
            Some(Notation::Debug) => self.write_padded(out, &crate::Quoted(text).to_string()),
            _ => self.write_padded(out, text),
        }
    }

    /// Writes the printed form of a value that is neither a number nor a string.
    pub fn write_padded(&self, out: &mut String, text: &str) {
        self.pad(out, text, Align::Left);
    }

    fn with_exponent(&self, value: impl fmt::LowerExp) -> String {
        match self.precision {
            // The standard library counts the leading digit against its own limit on precision.
            Some(digits) => format!("{value:.*e}", digits.min(u16::MAX - 1).into()),
            None => format!("{value:e}"),
        }
    }

    fn write_number(&self, out: &mut String, prefix: &str, digits: &str) {
        let (sign, digits) = match digits.strip_prefix('-') {
            Some(magnitude) => ("-", magnitude),
            None => (if self.plus { "+" } else { "" }, digits),
        };
        let missing = usize::from(self.width).saturating_sub(sign.len() + prefix.len() + digits.len());
        let zeros = "0".repeat(if self.zero { missing } else { 0 });
        self.pad(out, &[sign, prefix, &zeros, digits].concat(), Align::Right);
    }

    fn pad(&self, out: &mut String, text: &str, usual: Align) {
        let missing = usize::from(self.width) - text.chars().take(self.width.into()).count();
        let before = match self.align.unwrap_or(usual) {
            Align::Left => 0,
            Align::Center => missing / 2,
            Align::Right => missing,
        };
        let fill = self.fill.unwrap_or(' ');
        out.extend(repeat_n(fill, before));
        out.push_str(text);
        out.extend(repeat_n(fill, missing - before));
    }
}

impl fmt::Display for FormatSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flags = [(self.plus, '+'), (self.alternate, '#'), (self.zero, '0')].map(|(set, flag)| set.then_some(flag));
        let align = self.align.map(|align| ALIGNS[align as usize].0);
        [self.fill, align].into_iter().chain(flags).flatten().try_for_each(|symbol| f.write_char(symbol))?;
        if self.width > 0 {
            write!(f, "{}", self.width)?;
        }
        if let Some(digits) = self.precision {
            write!(f, ".{digits}")?;
        }
        match self.notation {
            Some(notation) => f.write_char(NOTATIONS[notation as usize].0),
            None => Ok(()),
        }
    }
}

fn take<T: Copy>(rest: &mut &str, choices: &[(char, T)]) -> Option<T> {
    let &(symbol, meaning) = choices.iter().find(|(symbol, _)| rest.starts_with(*symbol))?;
    *rest = &rest[symbol.len_utf8()..];
    Some(meaning)
}

fn take_number(rest: &mut &str) -> Result<Option<u16>, String> {
    let digits;
    (digits, *rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let number = (!digits.is_empty()).then(|| digits.parse()).transpose();
    number.map_err(|_| format!("a width or precision is past the limit of {}", u16::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    macro_rules! same_as_rust {
        ($write:ident($value:expr): $($spec:literal)*) => {$(
            let spec = FormatSpec::parse($spec).unwrap();
            let mut out = String::new();
            spec.$write(&mut out, $value);
            assert_eq!(out, format!(concat!("{:", $spec, "}"), $value));
            assert_eq!(spec.to_string(), $spec);
        )*};
    }

    #[test]
    fn formats_agree_with_rust() {
        same_as_rust!(write_int(-42_i64): "" "06" "<6" "é^7" "+" "x" ">06");
        same_as_rust!(write_int(255): "+05" "#06x" "X" "#b" "o" "0>5");
        same_as_rust!(write_float(-2.345): ".2" "08.1" "+.0" "^9.1" "e" ".1e");
        same_as_rust!(write_string("héllo"): ">8" "*<7" ".2" "^8.3" "?");
    }

    #[test]
    fn bad_formats_are_refused() {
        for text in [".", "q", "5.2.1", "70000"] {
            assert!(FormatSpec::parse(text).is_err(), "{text}");
        }
    }
}
