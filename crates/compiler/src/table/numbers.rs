//! Numbers as people and spreadsheets write them. Where two readers could take one differently, it is refused.
//!
//! A spreadsheet separates cells with `;` exactly where its decimal mark is a comma, so the separator says how to read the marks.
//!
//! | Cell | Under `,` | Under `;` | Under a tab |
//! |---|---|---|---|
//! | `0.5`, `1,500.5`, `1 500`, `1,500,000` | as in English | the same | the same |
//! | `0,5`, `1.500,5` | refused | 0.5, 1500.5 | refused |
//! | `1.500` | 1.5 | ambiguous | 1.5, and ambiguous for an int |
//! | `1,500` | 1500, and ambiguous for a float | 1.5, and ambiguous for an int | ambiguous |

/// What may stand between groups of three digits, beside a point or a comma.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '\u{2019}'];
const MINUS_SIGNS: [char; 3] = ['-', '\u{2212}', '\u{2013}'];
/// Spreadsheets show a whole number of more digits than this with an exponent, and save only what they show.
const DIGITS_SHOWN: i32 = 11;

/// Why a cell is not the number that was wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Problem {
    NotANumber,
    /// Its one mark may be a decimal mark, or may group thousands.
    Ambiguous,
    /// It has a decimal comma, and the separator is not `;`.
    DecimalComma,
    Percent,
    Currency,
    NotWhole,
    OutOfRange,
    /// A spreadsheet has rounded it to fit its column.
    Rounded,
}

/// A number that has been taken apart, with no digit lost.
#[derive(Debug)]
struct Decimal {
    is_negative: bool,
    whole: String,
    fraction: String,
    exponent: i32,
}

pub(crate) fn int(text: &str, separator: u8) -> Result<i64, Problem> {
    if let Some(digits) = text.strip_prefix("0x").filter(|digits| is_made_of(digits, |it| it.is_ascii_hexdigit())) {
        return i64::from_str_radix(digits, 16).map_err(|_| Problem::OutOfRange);
    }
    let mark = match (lone_mark(text), separator) {
        (Some(','), b',') => None,
        (Some('.'), b',') => Some('.'),
        (Some(_), _) => return Err(Problem::Ambiguous),
        (None, _) => decimal_mark(text, separator)?,
    };
    let Decimal { is_negative, whole, fraction, exponent } = take_apart(text, mark)?;
    let zeros = exponent.saturating_sub(fraction.len() as i32);
    if text.contains("E+") && exponent >= DIGITS_SHOWN && zeros > 0 && !fraction.is_empty() {
        return Err(Problem::Rounded);
    }
    let all = whole + &fraction;
    let digits = all.trim_end_matches('0');
    if digits.is_empty() {
        return Ok(0);
    }
    let zeros =
        u32::try_from(zeros.saturating_add((all.len() - digits.len()) as i32)).map_err(|_| Problem::NotWhole)?;
    let magnitude = digits.parse::<i128>().ok().and_then(|digits| digits.checked_mul(10_i128.checked_pow(zeros)?));
    let value = magnitude.map(|magnitude| if is_negative { -magnitude } else { magnitude });
    value.and_then(|value| i64::try_from(value).ok()).ok_or(Problem::OutOfRange)
}

pub(crate) fn float(text: &str, separator: u8) -> Result<f64, Problem> {
    let own_mark = if separator == b';' { ',' } else { '.' };
    if lone_mark(text).is_some_and(|mark| mark != own_mark) {
        return Err(Problem::Ambiguous);
    }
    let Decimal { is_negative, whole, fraction, exponent } = take_apart(text, decimal_mark(text, separator)?)?;
    let magnitude: f64 = format!("0{whole}.{fraction}0e{exponent}").parse().map_err(|_| Problem::NotANumber)?;
    if magnitude.is_infinite() {
        return Err(Problem::OutOfRange);
    }
    Ok(if is_negative { -magnitude } else { magnitude })
}

/// The value of a cell that a column of floats or one of ints would take.
pub(crate) fn either(text: &str, separator: u8) -> Option<f64> {
    float(text, separator).or_else(|_| int(text, separator).map(|whole| whole as f64)).ok()
}

pub(crate) fn looks_like_one(text: &str) -> bool {
    float(text, b';') != Err(Problem::NotANumber)
}

/// The mark in a number such as `1.500` or `12,345`, which reads well both as a decimal mark and between thousands.
pub(crate) fn lone_mark(text: &str) -> Option<char> {
    let (before, after) = without_sign(text).1.split_once(['.', ','])?;
    let is_lone =
        is_digits(before) && before.len() <= 3 && !before.starts_with('0') && is_digits(after) && after.len() == 3;
    is_lone.then(|| if text.contains('.') { '.' } else { ',' })
}

/// Whether a number has a point for its decimal mark.
pub(crate) fn has_decimal_point(text: &str) -> bool {
    decimal_mark(text, b';') == Ok(Some('.'))
}

/// The last point or comma, unless there are several of it, which can then only group thousands.
fn decimal_mark(text: &str, separator: u8) -> Result<Option<char>, Problem> {
    let last = text.chars().rfind(|&it| it == '.' || it == ',');
    let mark = last.filter(|&mark| text.matches(mark).count() == 1);
    if mark == Some(',') && separator != b';' {
        take_apart(text, mark)?;
        return Err(Problem::DecimalComma);
    }
    Ok(mark)
}

fn take_apart(text: &str, mark: Option<char>) -> Result<Decimal, Problem> {
    if text.contains('%') {
        return Err(Problem::Percent);
    }
    if text.contains(|it| matches!(it, '$' | '¢'..='¥' | '\u{20a0}'..='\u{20cf}')) {
        return Err(Problem::Currency);
    }
    let (is_negative, unsigned) = without_sign(text);
    let (digits, exponent) = match unsigned.split_once(['e', 'E']) {
        Some((digits, exponent)) => (digits, read_exponent(exponent)?),
        None => (unsigned, 0),
    };
    let (whole, fraction) = mark.and_then(|mark| digits.split_once(mark)).unwrap_or((digits, ""));
    let is_sound = if fraction.is_empty() { !whole.is_empty() } else { is_digits(fraction) };
    let whole = without_group_marks(whole).filter(|_| is_sound).ok_or(Problem::NotANumber)?;
    Ok(Decimal { is_negative, whole, fraction: fraction.into(), exponent })
}

fn read_exponent(text: &str) -> Result<i32, Problem> {
    let (is_negative, digits) = without_sign(text);
    if !is_digits(digits) {
        return Err(Problem::NotANumber);
    }
    let magnitude: i32 = digits.parse().map_err(|_| Problem::OutOfRange)?;
    Ok(if is_negative { -magnitude } else { magnitude })
}

/// The digits before the decimal mark. They may be in groups of three with one kind of mark between, or have `_` as in source.
fn without_group_marks(text: &str) -> Option<String> {
    let Some(mark) = text.chars().find(|it| !it.is_ascii_digit()) else { return Some(text.into()) };
    let groups: Vec<&str> = text.split(mark).collect();
    let is_in_thousands = (mark == '.' || mark == ',' || GROUP_MARKS.contains(&mark))
        && groups[0].len() <= 3
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    ((is_in_thousands || mark == '_') && groups.iter().all(|group| is_digits(group))).then(|| groups.concat())
}

/// Whether it is negative, and the rest.
fn without_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix(MINUS_SIGNS) {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

pub(crate) fn is_digits(text: &str) -> bool {
    is_made_of(text, |it| it.is_ascii_digit())
}

fn is_made_of(text: &str, is_allowed: impl Fn(char) -> bool) -> bool {
    !text.is_empty() && text.chars().all(is_allowed)
}

#[cfg(test)]
mod tests {
    use super::Problem::*;
    use super::*;

    const SEPARATORS: [u8; 3] = [b',', b';', b'\t'];

    #[test]
    fn most_numbers_mean_the_same_under_every_separator() {
        let ints = [
            ("12", Ok(12)),
            ("+12.0", Ok(12)),
            ("007", Ok(7)),
            ("\u{2212}3", Ok(-3)),
            ("1e3", Ok(1000)),
            ("1.5E+03", Ok(1500)),
            ("2500e-2", Ok(25)),
            ("0e999", Ok(0)),
            ("0xFF", Ok(255)),
            ("1_000", Ok(1000)),
            ("1\u{a0}500", Ok(1500)),
            ("1'500", Ok(1500)),
            ("1,500,000", Ok(1_500_000)),
            ("1.500.000", Ok(1_500_000)),
            ("1,500.00", Ok(1500)),
            ("9007199254740993.0", Ok(9_007_199_254_740_993)),
            ("-9223372036854775808", Ok(i64::MIN)),
            ("9223372036854775808", Err(OutOfRange)),
            ("1e40", Err(OutOfRange)),
            ("1e99999999999", Err(OutOfRange)),
            ("1.23457E+15", Err(Rounded)),
            ("2.5", Err(NotWhole)),
            ("50%", Err(Percent)),
            ("5 €", Err(Currency)),
            ("1 2", Err(NotANumber)),
            ("1.2.3", Err(NotANumber)),
            ("--1", Err(NotANumber)),
        ];
        let floats = [("0.125", Ok(0.125)), (".5", Ok(0.5)), ("5.", Ok(5.0)), ("1,500.25", Ok(1500.25))];
        for separator in SEPARATORS {
            for (text, expected) in ints {
                assert_eq!(int(text, separator), expected, "{text}");
            }
            for (text, expected) in floats.into_iter().chain([("1e999", Err(OutOfRange))]) {
                assert_eq!(float(text, separator), expected, "{text}");
            }
            for text in ["NaN", "inf", "-", ".", "e5", "1e", "#N/A", "(5)", "3-Mar", "1/2", "a,b"] {
                assert_eq!(float(text, separator), Err(NotANumber), "{text}");
            }
        }
    }

    #[test]
    fn the_separator_says_what_a_point_or_a_comma_means() {
        let floats = |text| SEPARATORS.map(|separator| float(text, separator));
        assert_eq!(floats("0,5"), [Err(DecimalComma), Ok(0.5), Err(DecimalComma)]);
        assert_eq!(floats("1.500,5"), [Err(DecimalComma), Ok(1500.5), Err(DecimalComma)]);
        assert_eq!(floats("1.500"), [Ok(1.5), Err(Ambiguous), Ok(1.5)]);
        assert_eq!(floats("-1,500"), [Err(Ambiguous), Ok(-1.5), Err(Ambiguous)]);
        let ints = |text| SEPARATORS.map(|separator| int(text, separator));
        assert_eq!(ints("12,0"), [Err(DecimalComma), Ok(12), Err(DecimalComma)]);
        assert_eq!(ints("1.000"), [Ok(1), Err(Ambiguous), Err(Ambiguous)]);
        assert_eq!(ints("1,000"), [Ok(1000), Err(Ambiguous), Err(Ambiguous)]);
    }
}
