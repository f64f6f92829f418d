//! The outlines of the functions that a save's tasks wait in, or that made its closures.
//!
//! Version 1 has only the text of each statement. A call from such a save keeps that outline until it runs, so a later
//! save may hold both forms.

use bpvm_bytecode::{
    AwaitKind, AwaitOutline, Case, LocalName, LoopPart, Origin, Outline, Statement, StatementKind, Symbol,
};

use super::json::{Json, kind_for, name, names, word_for};
use super::spelling::IN_MODULE;
use super::writer::Writer;
use super::{Result, damaged};

/// More than the parser allows, with two levels for each `match` or `race`. It bounds the work of pairing.
const MAX_DEPTH: usize = 512;

const AWAIT_KINDS: [(AwaitKind, &str); 5] = [
    (AwaitKind::Delay, "delay"),
    (AwaitKind::Task, "task"),
    (AwaitKind::Event, "event"),
    (AwaitKind::Call, "call"),
    (AwaitKind::Race, "race"),
];

/// A statement with an `await` gets its kind from the list of awaits, and one with no kind is simple.
const STATEMENT_KINDS: [(StatementKind, &str); 16] = [
    (StatementKind::Variable, "variable"),
    (StatementKind::Jump, "jump"),
    (StatementKind::Block, "block"),
    (StatementKind::If, "if"),
    (StatementKind::ElseIf, "else if"),
    (StatementKind::Else, "else"),
    (StatementKind::LetElse, "let else"),
    (StatementKind::While, "while"),
    (StatementKind::For, "for"),
    (StatementKind::Match, "match"),
    (StatementKind::Arm, "arm"),
    (StatementKind::Defer, "defer"),
    (StatementKind::RaceArm(AwaitKind::Delay), "delay arm"),
    (StatementKind::RaceArm(AwaitKind::Task), "task arm"),
    (StatementKind::RaceArm(AwaitKind::Event), "event arm"),
    (StatementKind::RaceArm(AwaitKind::Call), "call arm"),
];

pub fn write(out: &mut Writer<'_>, outline: &Outline) -> Result<()> {
    out.begin_record()?;
    write_owner(out, outline.function.owner.as_ref())?;
    out.entry("name", &outline.function.identifier)?;
    out.optional_entry("parameters", &outline.parameters[..])?;
    out.key("statements")?;
    out.list(&outline.statements, |out, statement| {
        if outline.has_blocks { write_statement(out, statement) } else { out.put(&*statement.text) }
    })?;
    out.key("awaits")?;
    out.list(&outline.awaits, |out, point| {
        out.begin_record()?;
        out.entry("statement", point.statement)?;
        out.entry("text", &*point.text)?;
        out.entry("kind", word_for(&AWAIT_KINDS, point.kind))?;
        out.optional_entry("callee", unless_empty(&point.callee))?;
        out.end()
    })?;
    out.end()
}

fn write_statement(out: &mut Writer<'_>, statement: &Statement) -> Result<()> {
    out.begin_record()?;
    out.optional_entry("text", unless_empty(&statement.text))?;
    out.optional_entry("kind", word_for(&STATEMENT_KINDS, statement.kind))?;
    out.optional_entry("depth", Some(statement.depth).filter(|&depth| depth > 0))?;
    out.optional_entry("declares", &statement.declares[..])?;
    out.optional_key("matches")?;
    out.list(&statement.cases, write_case)?;
    out.end()
}

fn write_case(out: &mut Writer<'_>, case: &Case) -> Result<()> {
    out.begin_record()?;
    match case {
        Case::Rest => out.entry("rest", true)?,
        Case::None => out.entry("none", true)?,
        Case::Variant { enumeration, name } => {
            out.entry("enum", enumeration)?;
            out.entry("variant", name)?;
        }
        Case::Ints(first, last) => {
            out.entry("first", *first)?;
            out.entry("last", *last)?;
        }
        Case::Text(text) => out.entry("text", text)?,
    }
    out.end()
}

pub fn read(json: Json<'_>) -> Result<Outline> {
    let has_blocks = json.get("statements", Json::list)?.next().is_none_or(|first| first.str().is_err());
    let read_one = |json: Json<'_>| if has_blocks { read_statement(json) } else { json.str().map(statement_of_text) };
    let mut statements: Vec<Statement> = json.get("statements", |list| list.list()?.map(read_one).collect())?;
    let point = |json: Json<'_>| {
        Ok(AwaitOutline {
            statement: json.get("statement", |number| position(number, statements.len()))?,
            text: json.get("text", Json::str)?.into(),
            kind: json.get("kind", |word| kind_for(&AWAIT_KINDS, word, "a kind of await"))?,
            callee: json.get_or_default("callee", name)?,
        })
    };
    let awaits: Vec<AwaitOutline> = json.get("awaits", |list| list.list()?.map(point).collect())?;
    if !awaits.is_sorted_by(|a, b| a.statement < b.statement) {
        return Err(damaged("the awaits of a function must be in order, each in a statement of its own"));
    }
    for point in &awaits {
        statements[point.statement].kind = StatementKind::Await(point.kind);
    }
    check_nesting(&statements)?;
    Ok(Outline {
        function: Symbol::function(owner(json)?.as_ref(), json.get("name", name)?),
        parameters: json.get_or_default("parameters", names)?,
        statements,
        awaits,
        has_blocks,
    })
}

pub fn write_owner(out: &mut Writer<'_>, owner: Option<&Symbol>) -> Result<()> {
    out.optional_entry("owner", owner)?;
    out.optional_entry(IN_MODULE, owner.is_some_and(Symbol::is_in_module))
}

/// The class or struct that a record has under `owner`.
pub fn owner(record: Json<'_>) -> Result<Option<Symbol>> {
    let is_in_module = record.get_or_default(IN_MODULE, Json::bool)?;
    record.get_or_default("owner", |owner| Ok(Some(Symbol::parse_type(Origin::Script, owner.str()?, is_in_module))))
}

pub fn position(json: Json<'_>, len: usize) -> Result<usize> {
    let position = usize::try_from(json.int()?).ok().filter(|&position| position < len);
    position.ok_or_else(|| json.unexpected(&format!("a position in a list of {len}")))
}

fn read_statement(json: Json<'_>) -> Result<Statement> {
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
        declares: json.get_or_default("declares", names)?.iter().map(|name| LocalName::parse(name)).collect(),
        cases: json.get_or_default("matches", |list| list.list()?.map(read_case).collect())?,
    })
}

fn read_case(json: Json<'_>) -> Result<Case> {
    Ok(if json.get_or_default("rest", Json::bool)? {
        Case::Rest
    } else if json.get_or_default("none", Json::bool)? {
        Case::None
    } else if json.find("variant").is_some() {
        Case::Variant { enumeration: json.get("enum", name)?, name: json.get("variant", name)? }
    } else if json.find("text").is_some() {
        Case::Text(json.get("text", Json::str)?.into())
    } else {
        Case::Ints(json.get("first", Json::int)?, json.get("last", Json::int)?)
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
    let (kind, declared): (_, &[(&str, Option<LoopPart>)]) = match words[..] {
        ["let" | "var", "_", ..] => (StatementKind::Variable, &[]),
        ["let" | "var", name, ..] => (StatementKind::Variable, &[(name, None)]),
        ["if", "let", name, ..] => (StatementKind::If, &[(name, None)]),
        ["for", key, value, "in"] => (
            StatementKind::For,
            &[
                (key, Some(LoopPart::Map)),
                (key, Some(LoopPart::Position)),
                (key, Some(LoopPart::Changed)),
                (key, None),
                (value, None),
            ],
        ),
        ["for", name, ..] if text.contains("..") => (StatementKind::For, &[(name, Some(LoopPart::End)), (name, None)]),
        ["for", name, ..] => {
            (StatementKind::For, &[(name, Some(LoopPart::Array)), (name, Some(LoopPart::Index)), (name, None)])
        }
        ["if", ..] => (StatementKind::If, &[]),
        ["while", ..] => (StatementKind::While, &[]),
        ["match", ..] => (StatementKind::Match, &[]),
        ["return" | "break" | "continue", ..] => (StatementKind::Jump, &[]),
        _ => (StatementKind::Simple, &[]),
    };
    let declares = declared.iter().map(|&(name, part)| LocalName::new(name, part)).collect();
    Statement { kind, text: text.into(), depth: 0, declares, cases: Vec::new() }
}

pub fn unless_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}
