//! What each word does, and from that, which words have a space between them.

use bpvm_grammar::ast::BinaryOp;
use bpvm_grammar::roles::TokenRole;
use bpvm_grammar::token::TokenKind;

use crate::words::{Role, Word};

pub fn assign_roles(words: &mut [Word]) {
    use TokenKind::*;
    use TokenRole::*;
    // The open brackets, each `?` that still waits for its `:`, and each `match` that waits for its `{`.
    let mut open = Vec::new();
    let partner = |open: &mut Vec<usize>| open.pop().expect("the source has parsed, so its brackets balance");
    for index in 0..words.len() {
        let follows_operand = index > 0 && words[index - 1].ends_operand();
        words[index].role = match (words[index].kind, words[index].parsed_as) {
            (_, Some(Arms | ValueArms)) => {
                let keyword = partner(&mut open);
                if words[index].is_value_brace() {
                    words[keyword].role = Role::Match(index);
                }
                open.push(index);
                continue;
            }
            (LeftParen | LeftBracket | LeftBrace | Match, _) | (_, Some(OpenAngle | OpenBar)) => {
                open.push(index);
                continue;
            }
            (RightParen | RightBracket | RightBrace, _) => {
                let opener = partner(&mut open);
                words[opener].role = Role::Open(index);
                words[index].parsed_as = words[opener].parsed_as;
                Role::Close
            }
            (_, Some(CloseAngle | CloseBar)) => {
                words[partner(&mut open)].role = Role::Head(index);
                Role::Close
            }
            (_, Some(_)) => Role::Plain,
            (Question, _) => {
                open.push(index);
                Role::Conditional
            }
            (Colon, _) if open.pop_if(|last| words[*last].kind == Question).is_some() => Role::Conditional,
            (Minus, _) if follows_operand => Role::Infix(BinaryOp::Subtract),
            (Minus | Bang | Tilde | At, _) => Role::Prefix,
            (Less, _) => Role::Infix(BinaryOp::Less),
            (Greater, _) => Role::Infix(BinaryOp::Greater),
            (Pipe, _) => Role::Infix(BinaryOp::BitOr),
            (PipePipe, _) => Role::Infix(BinaryOp::Or),
            (QuestionQuestion, _) => Role::Infix(BinaryOp::Coalesce),
            (Operator(op), _) => Role::Infix(op),
            _ => Role::Plain,
        };
    }
}

pub fn is_spaced(left: &Word, right: &Word) -> bool {
    use TokenKind::*;
    use TokenRole::*;
    match (left.kind, right.kind) {
        _ if matches!(left.role, Role::Prefix | Role::Head(_)) => false,
        _ if matches!(right.parsed_as, Some(OpenAngle | CloseAngle | CloseBar | Optional)) => false,
        (Comma, _) => true,
        (LeftParen | LeftBracket | Dot | QuestionDot | DotDot | DotDotEqual, _) | (Fn, LeftParen) => false,
        (_, RightParen | RightBracket | Dot | QuestionDot | DotDot | DotDotEqual | Comma | Semicolon) => false,
        (_, Colon) => right.role == Role::Conditional,
        (_, LeftParen | LeftBracket) => !left.ends_operand(),
        _ => true,
    }
}
