//! Finds the names of types inside a longer name, such as the two in `Pool<[frost.Idle]>.take`. A parked value, a save or a global
//! of the REPL has only such text for a type that is gone, and has to follow the renames of what is in it.

use crate::LIBRARY_PREFIX;

/// Replaces each name of a type in `text` for which `other` gives one.
///
/// Only `other` knows which types there are, so at `a.b` it is asked about `a.b`, which may be a type in a module, and then
/// about `a`, which may be a type with a member. It is never asked about a name that follows a dot.
pub fn replace_type_names<'t, 'o>(text: &'t str, mut other: impl FnMut(&'t str) -> Option<&'o str>) -> String {
    let (mut replaced, mut rest, mut follows_dot) = (String::with_capacity(text.len()), text, false);
    while let Some(first) = rest.chars().next() {
        let bare = name_length(rest);
        let qualified = rest[bare..].strip_prefix('.').map(name_length).filter(|&length| length > 0);
        let lengths = qualified.map(|length| bare + 1 + length).into_iter().chain([bare]);
        let found = lengths.filter(|_| bare > 0 && !follows_dot).find_map(|it| Some((it, other(&rest[..it])?)));
        let passed = bare.max(first.len_utf8());
        let (length, piece) = found.unwrap_or((passed, &rest[..passed]));
        replaced.push_str(piece);
        (rest, follows_dot) = (&rest[length..], first == '.');
    }
    replaced
}

/// The length of the identifier that a text begins with, counting the mark of a hidden type of the prelude.
fn name_length(text: &str) -> usize {
    let unmarked = text.strip_prefix(LIBRARY_PREFIX).unwrap_or(text);
    text.len() - unmarked.trim_start_matches(|it: char| it.is_alphanumeric() || it == '_').len()
}

#[test]
fn a_qualified_name_is_one_name_and_a_member_is_none() {
    let other = |name| match name {
        "Idle" => Some("frost.Idle"),
        "frost.Pool" => Some("Pool"),
        _ => None,
    };
    assert_eq!(replace_type_names("frost.Pool<[Idle: ember.Idle]>.Idle", other), "Pool<[frost.Idle: ember.Idle]>.Idle");
    assert_eq!(replace_type_names("Idle.count", other), "frost.Idle.count");
    assert_eq!(replace_type_names("fn(<library>Idle) -> é.", other), "fn(<library>Idle) -> é.");
}
