//! What the parser found a token to be, where its kind does not say. Whether a `<` compares or opens type arguments,
//! for example, takes a parser to tell, and the passes that work on tokens need to know.

use crate::token::Token;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenRole {
    /// The `<` of type arguments or type parameters.
    OpenAngle,
    CloseAngle,
    /// The `?` or `??` of a type.
    Optional,
    /// The `|` before a closure's parameters.
    OpenBar,
    CloseBar,
    /// The `||` of a closure with no parameters.
    EmptyBars,
    /// The `{` of a closure's block.
    ClosureBody,
    /// The `{` of a `match` statement.
    Arms,
    /// The `{` of a `match` expression.
    ValueArms,
    /// The `{` of a `race`.
    RaceArms,
    /// A contextual keyword before a type or an expression, where a name would be an operand.
    Keyword,
}

/// The roles in one source, each by the offset of its token.
#[derive(Debug, Default)]
pub struct TokenRoles(Vec<(u32, TokenRole)>);

impl TokenRoles {
    pub fn of(&self, token: Token) -> Option<TokenRole> {
        let index = self.0.binary_search_by_key(&token.span.start, |&(start, _)| start).ok()?;
        // A supplied `}` or `;` has no text, and may start where a token with a role does.
        (!token.span.range().is_empty()).then_some(self.0[index].1)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Tokens must be added in source order.
    pub(crate) fn add(&mut self, start: u32, role: TokenRole) {
        self.0.push((start, role));
    }
}
