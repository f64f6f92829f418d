//! Semantic tokens. They cover keywords, strings and comments as well as names, so that an editor with no grammar for
//! the language still highlights it.

use bpvm_bytecode::Span;
use bpvm_grammar::lexer::lex;
use bpvm_grammar::token::{Token, TokenKind};
use gen_lsp_types::{CompletionItemKind as Kind, Position, SemanticToken, SemanticTokens};

use crate::analysis::{Analysis, Overlay};
use crate::document::utf16_length;
use crate::workspace::Target;

pub const LEGEND: [&str; 16] = [
    "comment",
    "string",
    "number",
    "keyword",
    "decorator",
    "class",
    "struct",
    "enum",
    "enumMember",
    "interface",
    "function",
    "method",
    "property",
    "variable",
    "typeParameter",
    "namespace",
];

pub fn tokens(target: &Target) -> SemanticTokens {
    let document = &target.document;
    let analysis = Analysis::around(target, &Overlay::new());
    let file = analysis.file(&target.key).unwrap_or_default();
    let mentions = analysis.index(|span, _| span.file == file).mentions;
    let lexed = lex(&document.text);
    let mut coloured: Vec<_> = lexed.comments.iter().map(|comment| (comment.span, "comment")).collect();
    for (index, token) in lexed.tokens.iter().enumerate() {
        let mention = mentions.get(&Span { file, start: token.span.start, end: token.span.end });
        let follows_at = index > 0 && lexed.tokens[index - 1].kind == TokenKind::At;
        let colour = match (token.kind, mention) {
            (_, Some(entity)) => name_colour(analysis.kind(entity)),
            (kind, _) if kind == TokenKind::At || follows_at => "decorator",
            (kind, _) if kind.is_reserved_word() || is_used_as_keyword(&lexed.tokens, index) => "keyword",
            (TokenKind::StringStart | TokenKind::StringText | TokenKind::StringEnd, _) => "string",
            (TokenKind::Int | TokenKind::Float, _) => "number",
            _ => continue,
        };
        coloured.push((token.span, colour));
    }
    coloured.sort();

    let (mut data, mut last) = (Vec::new(), Position::default());
    for (span, colour) in coloured {
        let token_type = LEGEND.iter().take_while(|&&other| other != colour).count() as u32;
        // Not every editor takes a token that spans lines.
        let mut offset = span.start;
        for line in document.text[span.range()].split(['\r', '\n']) {
            if !line.is_empty() {
                let start = document.position(offset);
                let delta_line = start.line - last.line;
                let delta_start = start.character - if delta_line == 0 { last.character } else { 0 };
                data.push(SemanticToken {
                    delta_line,
                    delta_start,
                    length: utf16_length(line),
                    token_type,
                    token_modifiers_bitset: 0,
                });
                last = start;
            }
            offset += line.len() as u32 + 1;
        }
    }
    SemanticTokens { result_id: None, data }
}

/// Whether a word that may also be a name is a keyword. The checker does not meet every name, so the neighbours decide.
fn is_used_as_keyword(tokens: &[Token], index: usize) -> bool {
    use TokenKind::{Colon, Comma, Dot, Equal, QuestionDot, RightParen, Semicolon};
    let (before, after) = (tokens[..index].last().map(|it| it.kind), tokens.get(index + 1).map(|it| it.kind));
    tokens[index].kind.is_contextual_keyword()
        && !matches!(before, Some(Dot | QuestionDot))
        && !matches!(after, Some(Colon | Comma | Dot | Equal | QuestionDot | RightParen | Semicolon))
}

fn name_colour(kind: Kind) -> &'static str {
    match kind {
        Kind::Class => "class",
        Kind::Struct => "struct",
        Kind::Enum => "enum",
        Kind::EnumMember => "enumMember",
        Kind::Interface => "interface",
        Kind::Function => "function",
        Kind::Method => "method",
        Kind::Property | Kind::Event => "property",
        Kind::TypeParameter => "typeParameter",
        Kind::Module => "namespace",
        _ => "variable",
    }
}
