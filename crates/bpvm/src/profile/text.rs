//! How a profile's names are written, in all of its forms.

use super::FunctionTime;

/// Stands for the calls that a stack has had to leave out.
pub const MORE_CALLS: &str = "(more calls)";

/// A function's name, and its place if it has one.
pub fn label(function: &FunctionTime) -> String {
    match &function.place {
        Some((path, line)) => printable(&format!("{} ({path}:{line})", function.name)),
        None => printable(&function.name),
    }
}

/// Writes as escapes, such as `\n`, the characters that would break a line, command a terminal or be illegal in XML.
pub fn printable(text: &str) -> String {
    let mut printed = String::with_capacity(text.len());
    for character in text.chars() {
        let is_odd_space = character.is_whitespace() && character != ' ';
        if character.is_control() || is_odd_space || matches!(character, '\u{fffe}' | '\u{ffff}') {
            printed.extend(character.escape_default());
        } else {
            printed.push(character);
        }
    }
    printed
}
