//! What the grammar's actions call: it allocates nodes, groups operators, attaches documentation and notes mistakes.

use std::cell::{Ref, RefCell};

use bumpalo::Bump;
use lalrpop_util::ErrorRecovery;

use crate::ast::*;
use crate::roles::{TokenRole, TokenRoles};
use crate::site::Site;
use crate::token::{Comment, CommentKind, Span, Token, TokenKind};
use crate::{MAX_CHAIN_TERMS, MAX_ERRORS, SyntaxError, SyntaxErrorKind, literal};

pub(crate) type List<'a, T> = bumpalo::collections::Vec<'a, T>;
type ParseError = lalrpop_util::ParseError<u32, TokenKind, TooManyErrors>;

/// Ends a parse that has met [`MAX_ERRORS`].
pub struct TooManyErrors;

/// A place where the parser met a token that it could not take.
pub(crate) struct Stumble {
    /// Where that token starts. `None` is the end of the source.
    pub at: Option<u32>,
    /// The quoted names of the terminals that it could have taken.
    pub expected: Vec<String>,
    /// What it left out of the tree, unless it only supplied something missing.
    pub skipped: Option<Span>,
}

/// What a parse learns besides the tree.
#[derive(Default)]
pub(crate) struct Findings<'a> {
    pub stumbles: Vec<Stumble>,
    pub errors: Vec<SyntaxError>,
    pub roles: TokenRoles,
    pub tables: Vec<TableImport<'a>>,
}

pub struct Builder<'a, 'b> {
    arena: &'a Bump,
    source: &'a str,
    tokens: &'b [Token],
    docs: Vec<Span>,
    findings: RefCell<Findings<'a>>,
}

impl<'a, 'b> Builder<'a, 'b> {
    pub(crate) fn new(arena: &'a Bump, source: &'a str, tokens: &'b [Token], comments: &[Comment]) -> Self {
        let docs = comments.iter().filter(|comment| comment.kind == CommentKind::Doc).map(|doc| doc.span).collect();
        Builder { arena, source, tokens, docs, findings: RefCell::default() }
    }

    pub(crate) fn finish(self) -> Findings<'a> {
        self.findings.into_inner()
    }

    pub(crate) fn note(&self, start: u32, role: TokenRole) {
        self.findings.borrow_mut().roles.add(start, role);
    }

    pub(crate) fn roles(&self) -> Ref<'_, TokenRoles> {
        Ref::map(self.findings.borrow(), |findings| &findings.roles)
    }

    /// The offset of the end of the source.
    pub(crate) fn end(&self) -> u32 {
        self.source.len() as u32
    }

    pub(crate) fn alloc<T>(&self, node: T) -> &'a T {
        self.arena.alloc(node)
    }

    pub(crate) fn empty_list<T>(&self) -> List<'a, T> {
        List::new_in(self.arena)
    }

    pub(crate) fn list<T>(&self, first: T) -> List<'a, T> {
        self.push(List::with_capacity_in(2, self.arena), first)
    }

    pub(crate) fn push<T>(&self, mut list: List<'a, T>, next: T) -> List<'a, T> {
        list.push(next);
        list
    }

    pub(crate) fn finish_list<T>(&self, mut list: List<'a, T>, last: Option<T>) -> &'a [T] {
        list.extend(last);
        list.into_bump_slice()
    }

    pub(crate) fn name(&self, start: u32, end: u32) -> Name<'a> {
        let span = Span::new(start, end);
        Name { text: &self.source[span.range()], span }
    }

    pub(crate) fn item(
        &self,
        attributes: Option<List<'a, Attribute<'a>>>,
        modifiers: [Option<Modifier>; 2],
        kind: ItemKind<'a>,
        span: Span,
    ) -> &'a Item<'a> {
        let modifiers = List::from_iter_in(modifiers.into_iter().flatten(), self.arena).into_bump_slice();
        self.alloc(Item { header: self.header(span.start, attributes, modifiers), kind, span, module: None })
    }

    pub(crate) fn header(
        &self,
        start: u32,
        attributes: Option<List<'a, Attribute<'a>>>,
        modifiers: &'a [Modifier],
    ) -> Header<'a> {
        let attributes = attributes.map_or(&[][..], List::into_bump_slice);
        let doc = self.doc(start, attributes.last().map_or(start, |last| last.span.end));
        Header { doc, attributes, modifiers }
    }

    /// The documentation before a declaration's first token, or among its attributes.
    fn doc(&self, start: u32, attributes_end: u32) -> Option<&'a str> {
        if self.docs.is_empty() {
            return None;
        }
        let token_at = |offset| self.tokens.partition_point(|token| token.span.start < offset);
        let from = self.tokens[..token_at(start)].last().map_or(0, |token| token.span.end);
        let to = self.tokens.get(token_at(attributes_end))?.span.start;
        let docs = &self.docs[self.docs.partition_point(|doc| doc.start < from)..];
        let lines = docs.iter().take_while(|doc| doc.start < to).map(|doc| &self.source[doc.range()]["///".len()..]);
        let lines: Vec<&str> = lines.map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end()).collect();
        (!lines.is_empty()).then(|| &*self.arena.alloc_str(&lines.join("\n")))
    }

    pub(crate) fn import(&self, path: &Expr<'a>) -> ItemKind<'a> {
        ItemKind::Import(self.import_path(path).unwrap_or_default(), path.span)
    }

    pub(crate) fn table(&self, path: &Expr<'a>) -> ExprKind<'a> {
        let Some(text) = self.import_path(path) else { return ExprKind::Error };
        let import = TableImport { path: text, span: path.span };
        self.findings.borrow_mut().tables.push(import);
        ExprKind::Table(self.alloc(import))
    }

    fn import_path(&self, path: &Expr<'a>) -> Option<&'a str> {
        if let ExprKind::String(text) = path.kind {
            return Some(text);
        }
        let error = SyntaxError::new(SyntaxErrorKind::Unexpected, path.span, "an import's path cannot insert values");
        self.report(error.help("write `\\{` for a brace itself"));
        None
    }

    pub(crate) fn if_chain(&self, branches: List<'a, &'a Branch<'a>>, otherwise: Option<Block<'a>>) -> StmtKind<'a> {
        if let Some(excess) = branches.get(MAX_CHAIN_TERMS) {
            self.chain_too_long("`else if`", excess.condition.span);
        }
        StmtKind::If { branches: branches.into_bump_slice(), otherwise: otherwise.map(|block| self.alloc(block)) }
    }

    /// What follows the first `&&` of an `if let` or a `while let` is a further condition.
    pub(crate) fn branch(&self, binding: Option<Name<'a>>, whole: &'a Expr<'a>, body: Block<'a>) -> &'a Branch<'a> {
        if binding.is_some()
            && let ExprKind::Chain(condition, [first, rest @ ..]) = whole.kind
            && let LinkKind::Binary(BinaryOp::And, next) = first.kind
        {
            let further = if rest.is_empty() {
                next
            } else {
                self.expr(next.span.start, ExprKind::Chain(next, rest), whole.span.end)
            };
            return self.alloc(Branch { binding, condition, further: Some(further), body });
        }
        self.alloc(Branch { binding, condition: whole, further: None, body })
    }

    pub(crate) fn ty(&self, start: u32, kind: TypeKind<'a>, end: u32) -> &'a Type<'a> {
        self.alloc(Type { kind, span: Span::new(start, end) })
    }

    /// The type `inner?`, which ends at `end`.
    pub(crate) fn optional(&self, inner: &'a Type<'a>, end: u32) -> &'a Type<'a> {
        self.ty(inner.span.start, TypeKind::Optional(inner), end)
    }

    pub(crate) fn closure(&self, start: u32, closure: Closure<'a>) -> &'a Expr<'a> {
        self.expr(start, ExprKind::Closure(self.alloc(closure)), closure.body.span().end)
    }

    pub(crate) fn expr(&self, start: u32, kind: ExprKind<'a>, end: u32) -> &'a Expr<'a> {
        self.alloc(Expr { kind, span: Span::new(start, end) })
    }

    pub(crate) fn int(&self, span: Span) -> &'a Expr<'a> {
        let kind = literal::int(&self.source[span.range()], span).map(ExprKind::Int);
        self.alloc(Expr { kind: kind.unwrap_or_else(|error| self.report(error)), span })
    }

    pub(crate) fn float(&self, span: Span) -> &'a Expr<'a> {
        let kind = literal::float(&self.source[span.range()], span).map(ExprKind::Float);
        self.alloc(Expr { kind: kind.unwrap_or_else(|error| self.report(error)), span })
    }

    pub(crate) fn text(&self, span: Span) -> &'a str {
        let text = &self.source[span.range()];
        if text.contains(['\\', '\r']) {
            match literal::unescape(text, span.start) {
                Ok(value) => return self.arena.alloc_str(&value),
                Err(error) => self.report(error),
            };
        }
        text
    }

    pub(crate) fn string(&self, start: u32, parts: Option<List<'a, StringPart<'a>>>, end: u32) -> &'a Expr<'a> {
        let kind = match parts.map_or(&[][..], List::into_bump_slice) {
            [] => ExprKind::String(""),
            [StringPart::Text(text)] => ExprKind::String(text),
            parts => ExprKind::Interpolation(parts),
        };
        self.expr(start, kind, end)
    }

    pub(crate) fn postfix(&self, operand: &'a Expr<'a>, suffixes: Option<List<'a, Suffix<'a>>>) -> &'a Expr<'a> {
        let suffixes = suffixes.map_or(&[][..], List::into_bump_slice);
        let Some(last) = suffixes.last() else { return operand };
        // A method's name and its arguments are one term, as are a `?.` and what follows it.
        let mut terms = suffixes.windows(2).filter(|pair| {
            !matches!(
                (pair[0].kind, pair[1].kind),
                (SuffixKind::Member(_), SuffixKind::Call(_)) | (SuffixKind::Optional, _)
            )
        });
        let kind = match terms.nth(MAX_CHAIN_TERMS - 1) {
            Some(excess) => self.chain_too_long("call", excess[1].span),
            None => ExprKind::Postfix(operand, suffixes),
        };
        self.expr(operand.span.start, kind, last.span.end)
    }

    /// Groups a flat list of operators into chains of one precedence each.
    pub(crate) fn chain(&self, first: &'a Expr<'a>, links: Option<List<'a, Link<'a>>>) -> &'a Expr<'a> {
        match links.map(List::into_bump_slice) {
            None => first,
            Some(links @ [only]) => self.expr(first.span.start, ExprKind::Chain(first, links), only.operand_span().end),
            Some(mut links) => self.climb(first, &mut links, 0),
        }
    }

    /// Takes from `rest` the operators that bind tighter than `floor`.
    fn climb(&self, mut left: &'a Expr<'a>, rest: &mut &[Link<'a>], floor: u8) -> &'a Expr<'a> {
        while let Some(precedence) = rest.first().map(Link::precedence).filter(|&next| next > floor) {
            let mut links = self.empty_list();
            while let [link, after @ ..] = *rest
                && link.precedence() == precedence
            {
                *rest = after;
                let kind = match link.kind {
                    LinkKind::Binary(op, right) => LinkKind::Binary(op, self.climb(right, rest, precedence)),
                    other => other,
                };
                links.push(Link { kind, ..*link });
            }
            let links = links.into_bump_slice();
            let kind = match (links, rest.first()) {
                ([_, Link { kind: LinkKind::Binary(op, _), span }, ..], _) if op.is_comparison() => {
                    self.chained_comparison(*span)
                }
                // Only a type can leave a tighter operator unread.
                (_, Some(next)) if next.precedence() > precedence => {
                    let message = "this operator cannot follow an `is` test without parentheses";
                    let error = SyntaxError::new(SyntaxErrorKind::Unexpected, next.span, message);
                    *rest = &[];
                    self.report(error)
                }
                _ if links.len() >= MAX_CHAIN_TERMS => self.chain_too_long("operator", links[MAX_CHAIN_TERMS - 1].span),
                _ => ExprKind::Chain(left, links),
            };
            left = self.expr(left.span.start, kind, links[links.len() - 1].operand_span().end);
        }
        left
    }

    fn chained_comparison(&self, second: Span) -> ExprKind<'a> {
        // Advice takes a search through the tokens, which is wasted on an error that will not be kept.
        if self.findings.borrow().errors.len() >= MAX_ERRORS {
            return ExprKind::Error;
        }
        let index = self.tokens.partition_point(|token| token.span.start < second.start);
        let advice = Site::new(self.source, self.tokens, &self.roles(), index).on_type_arguments();
        let (message, help) = match advice {
            Some(help) => ("type arguments cannot be written here", help),
            None => ("comparisons cannot be chained", "join two comparisons with `&&`, as in `a < b && b < c`"),
        };
        self.report(SyntaxError::new(SyntaxErrorKind::Unexpected, second, message).help(help))
    }

    fn chain_too_long(&self, kind: &str, span: Span) -> ExprKind<'a> {
        let message = format!("this {kind} chain is too long: the limit is {MAX_CHAIN_TERMS} terms");
        self.report(SyntaxError::new(SyntaxErrorKind::Limit, span, message).help("split it into several statements"))
    }

    pub(crate) fn report(&self, error: SyntaxError) -> ExprKind<'a> {
        let errors = &mut self.findings.borrow_mut().errors;
        if errors.len() < MAX_ERRORS {
            errors.push(error);
        }
        ExprKind::Error
    }

    /// Notes a mistake that the grammar has a rule for. `skipped_from` is the start of what it throws away.
    pub(crate) fn recover(
        &self,
        mistake: ErrorRecovery<u32, TokenKind, TooManyErrors>,
        skipped_from: Option<u32>,
    ) -> Result<(), ParseError> {
        self.stumble(mistake.error, skipped_from);
        if self.findings.borrow().stumbles.len() < MAX_ERRORS { Ok(()) } else { Err(TooManyErrors.into()) }
    }

    pub(crate) fn stumble(&self, error: ParseError, skipped_from: Option<u32>) {
        let (at, expected) = match error {
            ParseError::UnrecognizedToken { token: (start, ..), expected } => (Some(start), expected),
            ParseError::ExtraToken { token: (start, ..) } | ParseError::InvalidToken { location: start } => {
                (Some(start), Vec::new())
            }
            ParseError::UnrecognizedEof { expected, .. } => (None, expected),
            ParseError::User { error: TooManyErrors } => return,
        };
        let end = at.unwrap_or(self.source.len() as u32);
        let skipped = skipped_from.map(|start| Span::new(start.min(end), end));
        self.findings.borrow_mut().stumbles.push(Stumble { at, expected, skipped });
    }

    /// Widens what the latest mistake threw away.
    pub(crate) fn extend_damage(&self, end: u32) {
        if let Some(Stumble { skipped: Some(skipped), .. }) = self.findings.borrow_mut().stumbles.last_mut() {
            skipped.end = end;
        }
    }
}
