//! Small changes to source text and to JSON, most of which leave it nearly right so that it gets deep before it fails.

use std::path::Path;
use std::sync::LazyLock;

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::random::Random;

/// The repository's scripts, and its REPL transcripts, without their comment lines.
pub static SCRIPTS: LazyLock<Vec<String>> = LazyLock::new(|| corpus("bps"));
pub static TRANSCRIPTS: LazyLock<Vec<String>> = LazyLock::new(|| corpus("repl"));

const ODD_WORDS: &str = "\" { } ( ) [ ] < > /* */ // /// \\ \\u{ @ : ; , . .. ? = => -> _ \r\n \t \0 \u{feff} \u{a0} “ é 😀 \
                         \u{301} 0x 1e999 9223372036854775808 -1 0 0.0 none self super any Object \"{ :99999} \
                         @was(\"x\") @fold @pin @state private override mut async await dynamic default new \
                         | || ?? ?. ..= <T> int? by static abstract module match else let @derived @operator(\"+\")";

pub fn sample<'c>(random: &Random, corpus: &'c [String]) -> &'c str {
    &corpus[random.within(0..corpus.len())]
}

/// Makes one change to source text, perhaps with a piece of `donor`.
pub fn source(random: &Random, text: &str, donor: &str) -> String {
    let by_lines = random.percent(30);
    let cut = |text| if by_lines { str::split_inclusive(text, '\n').collect() } else { tokens(text) };
    let (mut pieces, spare): (Vec<&str>, Vec<&str>) = (cut(text), cut(if random.percent(40) { donor } else { text }));
    if pieces.is_empty() || spare.is_empty() {
        return donor.into();
    }
    let run = |len: usize| {
        let start = random.within(0..len);
        start..len.min(start + random.pick([1, 1, 1, 2, 3, 8]).unwrap_or(1))
    };
    let (here, there) = (run(pieces.len()), &spare[run(spare.len())]);
    let kind = |piece: &str| piece.chars().next().map(|it| (it.is_uppercase(), it.is_alphabetic(), it.is_numeric()));
    match random.within(if by_lines { 0..4 } else { 0..12 }) {
        0 => _ = pieces.drain(here),
        1 => _ = pieces.splice(here.start..here.start, there.iter().copied()),
        2 => _ = pieces.splice(here, there.iter().copied()),
        3 => random.shuffle(&mut pieces[here]),
        4 => pieces.insert(here.start, random.word(ODD_WORDS)),
        5 => pieces[here.start] = random.word(ODD_WORDS),
        6 if random.percent(20) => pieces.truncate(here.start),
        6 if random.percent(20) => _ = pieces.splice(here.start..here.start, there.repeat(random.within(2..300))),
        // A name for a name, or a number for a number, keeps the syntax whole.
        _ => {
            let words = (0..pieces.len()).filter(|&at| pieces[at].starts_with(char::is_alphanumeric));
            let at = random.pick(words).unwrap_or(here.start);
            pieces[at] = random.pick(spare.iter().filter(|it| kind(it) == kind(pieces[at]))).map_or("x", |it| it);
        }
    }
    pieces.concat()
}

/// Makes one change somewhere in a JSON document.
pub fn json(random: &Random, document: &mut Value) {
    let mut pointers = Vec::new();
    list_pointers(document, String::new(), &mut pointers);
    let part = || document.pointer(sample(random, &pointers)).cloned().unwrap_or_default();
    let pointer = sample(random, &pointers);
    let kind = document.pointer(pointer).map(std::mem::discriminant);
    let alike = (0..30).map(|_| part()).find(|other| Some(std::mem::discriminant(other)) == kind).unwrap_or_default();
    let odd = [json!(null), json!(-1), json!(u64::MAX), json!(i64::MAX), json!(1e308), json!(""), json!([]), json!({})];
    let (other, odd) = (part(), random.pick(odd).unwrap_or_default());
    let Some(value) = document.pointer_mut(pointer) else { return };
    match (random.within(0..8), value) {
        (0, value) => *value = other,
        (1, value) => *value = odd,
        (2..5, Value::Number(number)) => *number = (number.as_i64().unwrap_or(0) ^ random.within(1..8) as i64).into(),
        (2 | 3, Value::Array(items)) if !items.is_empty() => _ = items.remove(random.within(0..items.len())),
        (4, Value::Array(items)) => items.extend(random.pick(items.clone())),
        (5, Value::Array(items)) => random.shuffle(items),
        (2..6, Value::Object(members)) => {
            let moved = random.pick(members.keys().cloned()).and_then(|key| members.remove(&key));
            let new_key = sample(random, &pointers).rsplit('/').next().filter(|_| random.percent(60));
            members.extend(new_key.map(String::from).zip(moved));
        }
        (_, value) => *value = alike,
    }
}

/// Words, and single other characters.
pub fn tokens(text: &str) -> Vec<&str> {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let pieces = text.split_inclusive(|character| !is_word(character));
    let halves =
        pieces.flat_map(|piece| <[&str; 2]>::from(piece.split_at(piece.trim_end_matches(|it| !is_word(it)).len())));
    halves.filter(|half| !half.is_empty()).collect()
}

fn list_pointers(value: &Value, pointer: String, all: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            items.iter().zip(0..).for_each(|(it, at)| list_pointers(it, format!("{pointer}/{at}"), all))
        }
        Value::Object(members) => {
            members.iter().for_each(|(key, it)| list_pointers(it, format!("{pointer}/{key}"), all))
        }
        _ => {}
    }
    all.push(pointer);
}

fn corpus(extension: &str) -> Vec<String> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let walk = |folder| WalkDir::new(repository.join(folder)).sort_by_file_name();
    let files = ["tests", "scripts"].into_iter().flat_map(walk).map(|entry| entry.expect("the corpus is readable"));
    let files = files.filter(|file| file.path().extension() == Some(extension.as_ref()));
    let code = |text: String| text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//")).collect();
    files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).map(code).collect()
}
