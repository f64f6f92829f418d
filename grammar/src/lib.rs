//! Text to syntax tree for the `.bps` language. This crate is internal to bpvm: its API may change in any release.
//!
//! Source goes through three steps: the [`lexer`] makes tokens, `brackets` balances their braces, and the parser
//! generated from `bps.lalrpop` builds an [`ast`] in an arena, while `nesting` bounds its depth. Every step goes on
//! after a mistake, so a parse always gives a tree of what could be read, and a list of [`SyntaxError`]s.

pub mod ast;
pub mod lexer;
pub mod roles;
pub mod token;

mod advice;
mod brackets;
mod builder;
mod completeness;
mod error;
mod explain;
mod literal;
mod modules;
mod nesting;
mod site;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all)]
    bps
);

use ast::{Entry, Input, Item, StmtKind, TableImport};
use builder::{Builder, Findings};
pub use bumpalo::Bump;
pub use completeness::is_complete;
pub use error::{SyntaxError, SyntaxErrorKind};
use lexer::{Lexed, StringLines};
use nesting::Nesting;
use roles::TokenRoles;
pub use token::Span;
use token::{Comment, Token, TokenKind};

/// The largest source file, in bytes.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;
/// How deep brackets, blocks, types, closures, `match`es, prefix operators and `?:` may nest.
pub const MAX_NESTING: usize = 200;
/// The most terms in one operator chain, call chain or `else if` chain.
pub const MAX_CHAIN_TERMS: usize = 2_000;
/// After this many errors in one source, parsing stops.
pub const MAX_ERRORS: usize = 100;

/// The result of a parse: what could be read, and what could not.
#[derive(Debug, Default)]
pub struct Parsed<'a, T> {
    pub tree: T,
    pub comments: Vec<Comment>,
    pub roles: TokenRoles,
    /// The tables that it imports, in source order. They may stand anywhere in the tree.
    pub tables: Vec<TableImport<'a>>,
    /// In source order.
    pub errors: Vec<SyntaxError>,
    /// The stretches that the errors spoiled, in source order. The tree leaves them out or guesses at them, so a
    /// later complaint about one is an echo of the syntax error.
    pub damaged: Vec<Span>,
    /// The names written in those stretches, any of which may have been declared there.
    pub damaged_names: Vec<&'a str>,
    /// Parsing stopped at a limit, and the tree is empty.
    pub abandoned: bool,
}

/// Parses a source file.
pub fn parse_file<'a>(arena: &'a Bump, source: &'a str) -> Parsed<'a, &'a [&'a Item<'a>]> {
    let parsed = parse(arena, source, TokenKind::FileStart);
    parsed.map(|entries| {
        let items = entries.iter().filter_map(|entry| match entry {
            Entry::Item(item) => Some(*item),
            Entry::Stmt(_) => None,
        });
        bumpalo::collections::Vec::from_iter_in(items, arena).into_bump_slice()
    })
}

/// Parses one REPL input: any mix of declarations and statements, whose last `;` is optional.
pub fn parse_input<'a>(arena: &'a Bump, source: &'a str) -> Parsed<'a, Input<'a>> {
    parse(arena, source, TokenKind::InputStart).map(|mut entries| {
        // The `;` that was supplied at the end is no statement, if nothing needed it.
        if let [before @ .., Entry::Stmt(last)] = entries
            && last.span.range().is_empty()
        {
            entries = before;
        }
        if let [entries @ .., Entry::Stmt(last)] = entries
            && let StmtKind::Expr(value) = last.kind
            && !source[last.span.range()].ends_with(';')
        {
            return Input { entries, value: Some(value) };
        }
        Input { entries, value: None }
    })
}

impl<'a, T> Parsed<'a, T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Parsed<'a, U> {
        let Parsed { tree, comments, roles, tables, errors, damaged, damaged_names, abandoned } = self;
        Parsed { tree: convert(tree), comments, roles, tables, errors, damaged, damaged_names, abandoned }
    }
}

type Entries<'a> = Parsed<'a, &'a [Entry<'a>]>;

fn parse<'a>(arena: &'a Bump, source: &'a str, start: TokenKind) -> Entries<'a> {
    let lexed = lexer::lex(source);
    let has_long_string = lexed.has_multiline_string;
    let parsed = parse_tokens(arena, source, lexed, start);
    if parsed.errors.is_empty() || !has_long_string {
        return parsed;
    }
    // A forgotten quote turns the rest of the file inside out. If ending strings at their line explains the
    // trouble as well, that is the likelier story.
    let retried = parse_tokens(arena, source, lexer::lex_with(source, StringLines::One), start);
    if retried.errors.len() <= parsed.errors.len() { retried } else { parsed }
}

fn parse_tokens<'a>(arena: &'a Bump, source: &'a str, lexed: Lexed, start: TokenKind) -> Entries<'a> {
    let Lexed { mut tokens, comments, mut errors, .. } = lexed;
    let abandon = |comments, mut errors: Vec<SyntaxError>| {
        errors.sort_by_key(|error| error.span.start);
        Parsed { comments, errors, abandoned: true, ..Parsed::default() }
    };
    if errors.len() >= MAX_ERRORS || errors.iter().any(|error| error.kind == SyntaxErrorKind::Limit) {
        return abandon(comments, errors);
    }
    let repairs = brackets::balance_braces(source, &mut tokens);
    if start == TokenKind::InputStart {
        supply_semicolon(&mut tokens);
    }
    let (tree, Findings { stumbles, errors: found, roles, tables }) =
        match run_parser(arena, source, &tokens, &comments, start) {
            Ok(outcome) => outcome,
            Err(too_deep) => {
                errors.push(too_deep);
                return abandon(comments, errors);
            }
        };
    let mut report = explain::Report::new(source, &tokens, &roles, errors);
    report.add(found, &stumbles, repairs);
    let (errors, damaged, damaged_names) = report.finish();
    Parsed {
        tree: tree.unwrap_or_default(),
        comments,
        roles,
        tables,
        errors,
        damaged,
        damaged_names,
        abandoned: tree.is_none(),
    }
}

/// The last `;` of a REPL input is optional.
fn supply_semicolon(tokens: &mut Vec<Token>) {
    if let Some(last) = tokens.last()
        && last.kind != TokenKind::Semicolon
    {
        tokens.push(Token { kind: TokenKind::Semicolon, span: Span::at(last.span.end) });
    }
}

/// Gives no tree if the parser gave up, and an error if the tokens are nested too deeply.
fn run_parser<'a>(
    arena: &'a Bump,
    source: &'a str,
    tokens: &[Token],
    comments: &[Comment],
    start: TokenKind,
) -> Result<(Option<&'a [Entry<'a>]>, Findings<'a>), SyntaxError> {
    let builder = Builder::new(arena, source, tokens, comments);
    let mut nesting = Nesting::new(tokens);
    // When the parser asks for a token, it has noted the roles of all before the one that it last took.
    let allowed =
        tokens.iter().enumerate().take_while(|(index, _)| nesting.allows(index.saturating_sub(1), &builder.roles()));
    let stream = allowed.map(|(_, token)| (token.span.start, token.kind, token.span.end));
    let result = bps::SourceParser::new().parse(&builder, std::iter::once((0, start, 0)).chain(stream));
    let tree = result.map_err(|error| builder.stumble(error, None)).ok();
    nesting.allows(tokens.len(), &builder.roles());
    match nesting.finish() {
        Some(too_deep) => Err(too_deep),
        None => Ok((tree, builder.finish())),
    }
}
