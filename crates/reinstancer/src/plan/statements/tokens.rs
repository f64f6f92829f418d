//! Splits the text of a statement into tokens, so that two statements can be compared. A save keeps only the text, and
//! no more of the syntax matters here than where a name, a number, an operator or a string ends.

const OPERATORS: &str = "+-*/%=<>!&|^~?";

/// A run of text in a string is one token, which begins with the `"` or `}` before it. What is interpolated is code.
pub(crate) fn split(text: &str) -> Vec<&str> {
    let (mut tokens, mut rest, mut interpolations) = (Vec::new(), text.trim_start(), 0usize);
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        let mut skipped = 0;
        if first == '"' || (first == '}' && interpolations > 0) {
            interpolations -= usize::from(first == '}');
            length += string_length(&rest[1..]);
            interpolations += usize::from(rest[length..].starts_with('{'));
            skipped = usize::from(length < rest.len());
        } else if is_word_character(first) {
            length = word_length(rest);
        } else if OPERATORS.contains(first) {
            length = rest.find(|next| !OPERATORS.contains(next)).unwrap_or(rest.len());
        }
        tokens.push(&rest[..length]);
        rest = rest[length + skipped..].trim_start();
    }
    tokens
}

/// Brackets, separators and quotes are in nearly every statement, so they say nothing about how alike two are.
pub(super) fn is_punctuation(token: &str) -> bool {
    matches!(token, "(" | ")" | "[" | "]" | "{" | "}" | "," | ";" | ":" | "." | "\"")
}

pub(super) fn is_number(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_digit())
}

/// The function that a statement calls last, leaving aside those in its arguments.
pub(super) fn callee<'t>(tokens: &[&'t str]) -> Option<&'t str> {
    let (mut callee, mut depth, mut previous) = (None, 0usize, "");
    for &token in tokens {
        let is_name = previous.starts_with(is_word_character) && !matches!(previous, "await" | "return" | "in");
        if token == "(" && depth == 0 && is_name {
            callee = Some(previous);
        }
        match token {
            "(" | "[" => depth += 1,
            ")" | "]" => depth = depth.saturating_sub(1),
            _ => {}
        }
        previous = token;
    }
    callee
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The length of a name, or of a number with its fraction.
fn word_length(text: &str) -> usize {
    let run = |text: &str| text.find(|next| !is_word_character(next)).unwrap_or(text.len());
    let length = run(text);
    match text[length..].strip_prefix('.') {
        Some(fraction) if is_number(text) && is_number(fraction) => length + 1 + run(fraction),
        _ => length,
    }
}

/// The length of a string's text, up to its closing quote or its next interpolation.
fn string_length(text: &str) -> usize {
    let mut characters = text.char_indices();
    while let Some((position, character)) = characters.next() {
        match character {
            '"' | '{' => return position,
            '\\' => _ = characters.next(),
            _ => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_makes_no_difference() {
        assert_eq!(split("a.b+=1.5*é[0..2];"), split(" a . b += 1.5 * é [ 0 .. 2 ] ;"));
        assert_eq!(split("x+=1.5;"), ["x", "+=", "1.5", ";"]);
    }

    #[test]
    fn interpolations_are_code() {
        assert_eq!(split(r#""a \" {f("b")} c" + d"#), [r#""a \" "#, "f", "(", "\"b", ")", "} c", "+", "d"]);
        assert_eq!(split("\"never closed \\"), ["\"never closed \\"]);
    }

    #[test]
    fn the_callee_is_the_outermost_call() {
        assert_eq!(callee(&split("let x = a.first(1).then(inner(2));")), Some("then"));
        assert_eq!(callee(&split("return (1 + inner(2));")), None);
    }
}
