//! Finding one text in another.
//!
//! The standard search takes linear time, but in a short text it takes longer to prepare than a plain search takes in all.

use memchr::memchr;

/// A text of up to this many bytes is searched by trying each place that has the right first byte.
const SHORT_SEARCH: usize = 128;
/// In up to this many bytes, a loop finds one sooner than a call does.
const FEW_BYTES: usize = 16;

/// The byte at which the first match starts.
#[inline(always)]
pub fn search(own: &str, wanted: &str) -> Option<usize> {
    let last_start = own.len().checked_sub(wanted.len())?;
    let Some((&first, rest)) = wanted.as_bytes().split_first() else { return Some(0) };
    if !rest.is_empty() && own.len() > SHORT_SEARCH {
        return own.find(wanted);
    }
    let (bytes, mut start) = (own.as_bytes(), 0);
    loop {
        start += find_byte(first, &bytes[start..=last_start])?;
        if rest.iter().zip(&bytes[start + 1..]).all(|(a, b)| a == b) {
            return Some(start);
        }
        start += 1;
    }
}

/// The parts of a text before, between and after the matches of a separator, which is not empty.
#[inline(always)]
pub fn pieces<'a>(own: &'a str, separator: &str) -> impl Iterator<Item = &'a str> {
    let mut rest = Some(own);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let text = rest?;
            let end = search(text, separator);
            rest = end.map(|end| &text[end + separator.len()..]);
            Some(&text[..end.unwrap_or(text.len())])
        },
    )
}

#[inline(always)]
fn find_byte(wanted: u8, bytes: &[u8]) -> Option<usize> {
    if bytes.len() <= FEW_BYTES { bytes.iter().position(|&byte| byte == wanted) } else { memchr(wanted, bytes) }
}

#[test]
fn it_agrees_with_the_standard_library() {
    let long = "aéb, ".repeat(SHORT_SEARCH);
    for own in ["", "a", "aaa", "aab", "é, è, ", "a text of over sixteen bytes, aaab", &long] {
        assert_eq!(search(own, ""), Some(0));
        for wanted in ["a", "b", "aa", "ab", "aab", "è", ", ", "aaaa", &long] {
            assert_eq!(search(own, wanted), own.find(wanted));
            assert!(pieces(own, wanted).eq(own.split(wanted)), "{own:?} at {wanted:?}");
        }
    }
}
