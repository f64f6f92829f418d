//! The outlines of the functions that a save's tasks wait in.
//!
//! Version 1 has only the text of each statement. A call from such a save keeps that outline until it runs, so a later
//! save may hold both forms.

use std::sync::Arc;

use bpvm_bytecode::{AwaitKind, AwaitOutline, Name, Outline, Statement, StatementKind};

use super::json::Json;
use super::{Result, damaged};

/// More than the parser allows, with two levels for each `match`. It bounds the work of pairing.
const MAX_DEPTH: usize = 512;

const AWAIT_KINDS: [(AwaitKind, &str); 4] =
    [(AwaitKind::Delay, "delay"), (AwaitKind::Task, "task"), (AwaitKind::Event, "event"), (AwaitKind::Call, "call")];

/// A statement with an `await` gets its kind from the list of awaits, and one with no kind is simple.
const STATEMENT_KINDS: [(StatementKind, &str); 10] = [
    (StatementKind::Variable, "variable"),
    (StatementKind::Jump, "jump"),
    (StatementKind::Block, "block"),
    (StatementKind::If, "if"),
    (StatementKind::ElseIf, "else if"),
    (StatementKind::Else, "else"),
    (StatementKind::While, "while"),
    (StatementKind::For, "for"),
    (StatementKind::Match, "match"),
    (StatementKind::Arm, "arm"),
];

pub fn write<'h>(outline: &Outline) -> Json<'h> {
    let names = |names: &[Name]| names.iter().map(|name| text(name)).collect();
    let statements = outline.statements.iter().map(|statement| {
        if !outline.has_blocks {
            return Json::text(statement.text.clone());
        }
        Json::sparse([
            ("text", text(&statement.text)),
            ("kind", text(word_for(&STATEMENT_KINDS, statement.kind))),
            ("depth", if statement.depth == 0 { Json::Null } else { Json::Int(statement.depth as i64) }),
            ("declares", names(&statement.declares)),
        ])
    });
    let awaits = outline.awaits.iter().map(|point| {
        Json::sparse([
            ("statement", Json::Int(point.statement as i64)),
            ("text", text(&point.text)),
            ("kind", text(word_for(&AWAIT_KINDS, point.kind))),
            ("callee", text(&point.callee)),
        ])
    });
    Json::sparse([
        ("owner", text(outline.owner.as_deref().unwrap_or_default())),
        ("name", text(&outline.name)),
        ("parameters", names(&outline.parameters)),
        ("statements", statements.collect()),
        ("awaits", awaits.collect()),
    ])
}

pub fn read(json: &Json<'_>) -> Result<Arc<Outline>> {
    let has_blocks = json.get("statements", Json::list)?.first().is_none_or(|first| first.str().is_err());
    let read_one = |json: &Json<'_>| if has_blocks { read_statement(json) } else { json.str().map(statement_of_text) };
    let mut statements: Vec<Statement> = json.get("statements", |list| list.list()?.iter().map(read_one).collect())?;
    let point = |json: &Json<'_>| {
        Ok(AwaitOutline {
            statement: json.get("statement", |number| position(number, statements.len()))?,
            text: json.get("text", Json::str)?.into(),
            kind: json.get("kind", |word| kind_for(&AWAIT_KINDS, word, "a kind of await"))?,
            callee: json.get_or_default("callee", name)?,
        })
    };
    let awaits: Vec<AwaitOutline> = json.get("awaits", |list| list.list()?.iter().map(point).collect())?;
    if !awaits.is_sorted_by(|a, b| a.statement < b.statement) {
        return Err(damaged("the awaits of a function must be in order, each in a statement of its own"));
    }
    for point in &awaits {
        statements[point.statement].kind = StatementKind::Await(point.kind);
    }
    check_nesting(&statements)?;
    Ok(Arc::new(Outline {
        owner: json.get_or_default("owner", |owner| name(owner).map(Some))?,
        name: json.get("name", name)?,
        parameters: json.get_or_default("parameters", names)?,
        statements,
        awaits,
        has_blocks,
    }))
}

pub fn position(json: &Json<'_>, len: usize) -> Result<usize> {
    let position = usize::try_from(json.int()?).ok().filter(|&position| position < len);
    position.ok_or_else(|| json.unexpected(&format!("a position in a list of {len}")))
}

fn read_statement(json: &Json<'_>) -> Result<Statement> {
    json.record()?;
    let kind = json.get_or_default("kind", |word| kind_for(&STATEMENT_KINDS, word, "a kind of statement").map(Some))?;
    let depth = json.get_or_default("depth", |depth| {
        let found = usize::try_from(depth.int()?).ok().filter(|&depth| depth <= MAX_DEPTH);
        found.ok_or_else(|| depth.unexpected(&format!("a depth up to {MAX_DEPTH}")))
    })?;
    Ok(Statement {
        kind: kind.unwrap_or(StatementKind::Simple),
        text: json.get_or_default("text", Json::str)?.into(),
        depth,
        declares: json.get_or_default("declares", names)?,
    })
}

fn check_nesting(statements: &[Statement]) -> Result<()> {
    let mut deepest = 0;
    for (position, statement) in statements.iter().enumerate() {
        if statement.depth > deepest {
            return Err(damaged(format_args!("statement {position} of a function is deeper than the blocks round it")));
        }
        deepest = statement.depth + usize::from(statement.kind.has_block());
    }
    Ok(())
}

/// A statement of a version 1 save. Its first words say what it is and what it declares.
fn statement_of_text(text: &str) -> Statement {
    let words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).take(4).collect();
    let (kind, declared): (_, &[(&str, &str)]) = match words[..] {
        ["let" | "var", "_", ..] => (StatementKind::Variable, &[]),
        ["let" | "var", name, ..] => (StatementKind::Variable, &[(name, "")]),
        ["if", "let", name, ..] => (StatementKind::If, &[(name, "")]),
        ["for", key, value, "in"] => {
            (StatementKind::For, &[(key, ":map"), (key, ":position"), (key, ":changed"), (key, ""), (value, "")])
        }
        ["for", name, ..] if text.contains("..") => (StatementKind::For, &[(name, ":end"), (name, "")]),
        ["for", name, ..] => (StatementKind::For, &[(name, ":array"), (name, ":index"), (name, "")]),
        ["if", ..] => (StatementKind::If, &[]),
        ["while", ..] => (StatementKind::While, &[]),
        ["match", ..] => (StatementKind::Match, &[]),
        ["return" | "break" | "continue", ..] => (StatementKind::Jump, &[]),
        _ => (StatementKind::Simple, &[]),
    };
    let declares = declared.iter().map(|(name, part)| format!("{name}{part}").into()).collect();
    Statement { kind, text: text.into(), depth: 0, declares }
}

fn text<'h>(text: &str) -> Json<'h> {
    if text.is_empty() { Json::Null } else { Json::text(text.to_owned()) }
}

fn name(json: &Json<'_>) -> Result<Name> {
    json.str().map(Name::from)
}

fn names(json: &Json<'_>) -> Result<Vec<Name>> {
    json.list()?.iter().map(name).collect()
}

fn word_for<K: PartialEq>(table: &[(K, &'static str)], kind: K) -> &'static str {
    table.iter().find(|(other, _)| *other == kind).map_or("", |(_, word)| word)
}

fn kind_for<K: Copy>(table: &[(K, &str)], word: &Json<'_>, expected: &str) -> Result<K> {
    let found = table.iter().find(|(_, known)| word.str().is_ok_and(|word| word == *known));
    found.map(|&(kind, _)| kind).ok_or_else(|| word.unexpected(expected))
}
