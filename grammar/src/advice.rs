//! What to write instead, for the mistakes that habits from other languages lead to. Each rule looks at the tokens
//! round the place where the parser stopped.

use crate::ast::BinaryOp;
use crate::explain::Expected;
use crate::roles::TokenRole;
use crate::site::{REACH, Site, opener_before};
use crate::token::TokenKind::{self, *};

const CLOSURE: &str = "a closure is written `|x| x + 1`, or `|x| { return x + 1; }`";
const INFERRED: &str = "type arguments are inferred here; where the arguments do not tell them, write the type of the \
                        result, as in `let all: [int] = f();`";
const CAST: &str = "after `is` and `as`, a type with `?` or `<` needs parentheses, as in `x as (Pool<int>)`";
const OPTIONAL_CAST: &str = "after `is` and `as`, an optional type needs parentheses, as in `x as (int?)`";
const CREATION: &str = "an object is made with `new`, as in `new Pool<int>()`; a struct's type arguments are inferred";
const MATCH: &str = "write `match x { 1 => { } 2 | 3 => { } _ => { } }`";
const UNWRAP: &str = "open an optional with `??`, `?.`, `if let` or `let ... else`";
const OPERATOR: &str = "a struct's operator is a method, as in `@operator(\"+\") fn plus(other: Cell) -> Cell`";
const FIELDS: &str = "a variant's fields have names and types, as in `Damage(amount: float)`";

impl Site<'_> {
    /// Advice for a token that the parser could not take.
    pub fn advice(&self, expected: &Expected) -> Option<String> {
        let advice = (!expected.is_type())
            .then(|| self.on_type_arguments())
            .flatten()
            .or_else(|| self.on_races(expected))
            .or_else(|| self.on_arms(expected))
            .or_else(|| self.on_variants())
            .or_else(|| self.on_closures(expected))
            .or_else(|| self.on_optionals(expected))
            .or_else(|| self.on_types(expected))
            .or_else(|| self.on_statements(expected))
            .or_else(|| self.on_expressions(expected))
            .or_else(|| self.on_declarations(expected));
        if advice.is_none() && self.found().is_reserved_word() && expected.has("name") && !expected.has("new") {
            return Some(format!("`{}` is a reserved word, and cannot be a name", self.word(0)));
        }
        let lacks_brace = expected.has("{") && (expected.has("op") || expected.has("if")) && !expected.has("while");
        advice.or(lacks_brace.then_some("braces are always required")).map(String::from)
    }

    /// Advice for a `;` that is missing before this token.
    pub fn on_missing_semicolon(&self) -> Option<&'static str> {
        let is_result = self.found() == RightBrace && self.opener_role() == Some(TokenRole::ClosureBody);
        (is_result && !matches!(self.tokens[self.statement_start()].kind, Return | Let | Var))
            .then_some("a block gives its value with `return`; a closure without braces needs none, as in `|x| x + 1`")
    }

    /// Advice for type arguments that were read as comparisons, as in `f<int>(x)`, at or before this token.
    pub fn on_type_arguments(&self) -> Option<&'static str> {
        if self.found() == Colon && self.kind(1) == Colon && self.kind(2) == Less
            || self.kind(-1) == Colon && self.found() == Colon && self.kind(1) == Less
            || self.kind(-1) == Dot && self.found() == Less
        {
            return Some(INFERRED);
        }
        (self.statement_start() + 1..=self.index).find_map(|open| {
            let [name, less] = *self.tokens.get(open - 1..=open)? else { return Option::None };
            let is_attached = name.kind.is_name() && less.kind == Less && name.span.end == less.span.start;
            let close = (is_attached && self.roles.of(less).is_none()).then(|| self.closing_angle(open))??;
            let after = self.kind_at(close + 1);
            if open >= 2 && matches!(self.kind_at(open - 2), As | Is) {
                return (self.index <= close + 2).then_some(CAST);
            }
            let is_here = self.index <= close + 1 || self.opener == Some(close + 1);
            let names_type = self.word_at(open - 1).starts_with(char::is_uppercase);
            let advice = match after {
                LeftParen if names_type => CREATION,
                RightParen if names_type => {
                    "a class with type arguments is not a value; an object of it has `get_class()`"
                }
                LeftParen | Dot => INFERRED,
                _ => return Option::None,
            };
            is_here.then_some(advice)
        })
    }

    /// Whether the statement begins with another language's word, and is followed by a block that means nothing here.
    pub fn is_in_foreign_statement(&self) -> bool {
        matches!(self.first_word(), "switch" | "when" | "try" | "do" | "foreach" | "guard")
            || (self.kind(-1), self.found()) == (For, LeftParen)
    }

    /// Whether the statement so far has a closure that no `{` has followed.
    pub fn is_in_bare_closure(&self) -> bool {
        self.closure_head().is_some()
    }

    /// Whether this is between a `match` and its arms.
    pub fn is_in_subject(&self) -> bool {
        self.follows(Match)
    }

    fn on_races(&self, expected: &Expected) -> Option<&'static str> {
        if (self.kind(-2), self.kind(-1), self.found()) == (Equal, Race, LeftBrace) {
            return Some("a `race` is a statement: assign to a `var` in its blocks");
        }
        if self.role_at(self.opener?) != Some(TokenRole::RaceArms) {
            return Option::None;
        }
        Some(match (self.kind(-1), self.found()) {
            (FatArrow, Return | Break | Continue | Let | Var | If | For | While) => {
                "an arm that is a statement needs a block, as in `await died => { return; }`"
            }
            (RightBrace, Semicolon) => "no `;` follows an arm's block",
            (_, Var | Equal) if expected.has("=>") || expected.has("let") => {
                "an arm takes what its wait gives with `let`, as in `let index = await chose => { }`"
            }
            _ if expected.has("=>") => "`=>` and a block follow the wait of an arm, as in `await delay(1.0) => { }`",
            (_, Equal | CompoundAssign(_)) => "an arm that assigns needs a block, as in `await died => { x = 2; }`",
            _ if expected.has(",") => "an arm without braces ends with a comma",
            _ => return Option::None,
        })
    }

    fn on_arms(&self, expected: &Expected) -> Option<&'static str> {
        let is_arms = |opener: usize| matches!(self.role_at(opener), Some(TokenRole::Arms | TokenRole::ValueArms));
        let opener = self.opener?;
        if !is_arms(opener) {
            // Only among a pattern's fields can an arm's parentheses not take an expression.
            let is_in_pattern = !expected.has("new")
                && !expected.has("op")
                && self.kind_at(opener) == LeftParen
                && opener_before(self.tokens, opener).is_some_and(is_arms)
                && self.closer().is_some_and(|close| matches!(self.kind_at(close + 1), FatArrow | If | Pipe));
            return is_in_pattern.then_some(
                "a pattern gives each field a name or `_`, in order; test a value with a guard, as in \
                 `Effect.Damage(amount, _) if amount > 3 =>`",
            );
        }
        let is_in_pattern = expected.has("=>") || (expected.has("true") && !expected.has("new"));
        Some(match (self.kind(-1), self.found()) {
            (FatArrow, Return | Break | Continue | Let | Var | If | For | While) => {
                "an arm that is a statement needs a block, as in `1 => { return; }`"
            }
            (_, Equal | CompoundAssign(_) | ShiftRightAssignStart) if !is_in_pattern => {
                "an arm that assigns needs a block, as in `1 => { x = 2; }`"
            }
            (RightBrace, Semicolon) if is_in_pattern => "no `;` follows an arm's block",
            (_, Semicolon | FatArrow) if !is_in_pattern => "an arm without braces ends with a comma",
            _ if !is_in_pattern => return Option::None,
            _ if self.word(-1) == "case" => "an arm has no `case`, as in `1 => { }`",
            (_, Else) => "the pattern for everything else is `_`",
            (_, Comma) if expected.has("=>") => "patterns are joined with `|`",
            (_, PipePipe) => "patterns are joined with `|`",
            (DotDot | DotDotEqual, _) | (_, DotDot | DotDotEqual) => {
                "a range in a pattern has both its ends, as in `1..10` or `1..=9`"
            }
            (_, Dot) => "a variant needs the name of its enum, as in `Effect.Stun`",
            (_, Colon) if self.kind(1) != Colon => "`=>` follows a pattern",
            (_, Arrow) => "`=>` follows a pattern",
            _ if matches!(self.word(0), "when" | "where") => "a guard starts with `if`",
            (_, Operator(_) | Minus) if matches!(self.kind(-2), DotDot | DotDotEqual) => {
                "an end of a range is a number or a name: work it out in a `const`"
            }
            (_, Less | Greater | GreaterEqualStart | Operator(_) | Is) => {
                "a condition goes in a guard, as in `_ if x < 3 =>`"
            }
            _ => return Option::None,
        })
    }

    fn on_variants(&self) -> Option<&'static str> {
        let is_enum = |brace: usize| {
            let mut head = self.tokens[..brace].iter().rev().take(REACH).take_while(|token| !token.kind.is_boundary());
            self.kind_at(brace) == LeftBrace && head.any(|token| token.kind == Enum)
        };
        let opener = self.opener?;
        let has_members = self.tokens[opener..self.index].iter().any(|token| token.kind == Semicolon);
        if !is_enum(opener) {
            let brace = opener_before(self.tokens, opener).filter(|&brace| is_enum(brace))?;
            let is_variant = self.tokens[brace..opener].iter().all(|token| token.kind != Semicolon);
            let lacks_name = self.kind(-1) == LeftParen || matches!(self.kind(-2), LeftParen | Comma);
            return (is_variant && lacks_name && self.kind_at(opener - 2) != At).then_some(FIELDS);
        }
        Some(match self.found() {
            Identifier if has_members && matches!(self.kind(1), Semicolon | Comma | RightBrace) => {
                "variants are separated by commas, and a `;` begins the members"
            }
            _ if has_members => return Option::None,
            LeftBrace => FIELDS,
            Equal => "a variant has no number of its own; `int(x)` gives its position",
            Fn | Var | Const | Async | Static | Private => "put a `;` after the last variant, before the members",
            _ if self.word(-1) == "case" => "a variant is just its name, as in `enum Team { Red, Blue }`",
            _ => return Option::None,
        })
    }

    fn on_closures(&self, expected: &Expected) -> Option<&'static str> {
        let wants_value = expected.has("new") && !expected.has("while");
        let head = self.closure_head();
        let follows_head = wants_value && expected.has("->");
        let is_keyword = |word| matches!(word, "function" | "func" | "lambda" | "fun");
        // In `(a, b) => a + b` the parser stops before the arrow.
        let is_in_parameters = expected.has("op") || expected.has("new") || expected.has(")");
        let is_before_arrow =
            self.is_in_grouping() && self.closer().is_some_and(|close| self.kind_at(close + 1) == FatArrow);
        let is_after_call = self.kind(-1) == RightParen
            && opener_before(self.tokens, self.index - 1)
                .is_some_and(|open| is_keyword(self.word_at(open.wrapping_sub(1))));
        Some(match (self.kind(-1), self.found()) {
            (_, Fn) if wants_value || (expected.has("new") && self.kind(1) == LeftParen) => CLOSURE,
            (_, FatArrow) if follows_head => "no arrow follows a closure's parameters, as in `|x| x + 1`",
            (_, FatArrow) if expected.has("{") && self.first_word() == "fn" => return Option::None,
            (_, FatArrow) => CLOSURE,
            (Identifier, Arrow) if matches!(self.kind(-2), LeftParen | Comma | Equal) => CLOSURE,
            _ if is_before_arrow && is_in_parameters => CLOSURE,
            (_, LeftBrace | Arrow) if is_after_call => CLOSURE,
            _ if self.word(-1) == "lambda" => CLOSURE,
            (Async, LeftBrace) => {
                "`async` starts a call, as in `async patrol();`, or begins a closure, as in `async || { }`"
            }
            (_, If) if follows_head => "`if` gives no value; write `condition ? a : b`, or give the closure a block",
            (_, Return | For | While | Let | Var) if follows_head => {
                "a closure that is a statement needs a block, as in `|| { return 1; }`"
            }
            (_, Equal | CompoundAssign(_) | ShiftRightAssignStart) if head.is_some() => {
                "a closure that assigns needs a block, as in `|| { count += 1; }`"
            }
            _ if head.is_some_and(|head| self.kind_at(head + 1) == Arrow) && expected.has("{") => {
                "a closure with a result type has a block, as in `|x: int| -> int { return x; }`"
            }
            (Pipe, Pipe) if !expected.has("new") => "a closure with no parameters starts with `||`",
            (_, Equal) if expected.has("|") && expected.has(",") && !expected.has("op") => {
                "a closure's parameter has no default"
            }
            (_, Pipe | PipePipe) if wants_value => "after an operator, a closure needs parentheses",
            (_, Fn) if expected.has("while") => {
                "a function is declared outside other functions; here, write a closure, as in `let f = |x: int| x + 1;`"
            }
            _ => return Option::None,
        })
    }

    fn on_optionals(&self, expected: &Expected) -> Option<&'static str> {
        let indexes_optional = (self.statement_start()..self.index).any(|index| {
            let [before, question, bracket] = [index.wrapping_sub(1), index, index + 1].map(|index| self.token(index));
            (question.kind, bracket.kind) == (Question, LeftBracket) && before.span.end + 1 == bracket.span.start
        });
        const INDEX: &str = "there is no `?[`; open the optional first, as in `if let items = a { print(items[0]); }`";
        Some(match (self.kind(-1), self.found()) {
            (QuestionDot, LeftBracket) => INDEX,
            _ if indexes_optional && expected.has(":") => INDEX,
            (QuestionQuestion, Equal) => "there is no `??=`; write `x = x ?? value`",
            (QuestionQuestion, Return | Break | Continue | LeftBrace) => {
                "to leave if there is no value, write `let x = value else { return; };`"
            }
            (Question, Colon) if expected.has("new") => "write `a ?? b` for a value or else another",
            (Question, _) if expected.has("new") && (self.follows(As) || self.follows(Is)) => OPTIONAL_CAST,
            (Identifier, Dot | QuestionDot) if self.kind(-2) == As || self.kind(-2) == Dot && self.kind(-4) == As => {
                "a cast needs parentheses before a member, as in `(x as Unit)?.health`"
            }
            (Identifier, Dot) if self.kind(-2) == Dot && self.kind(-4) == Is => {
                "`is` takes a type; test for a variant with `match`"
            }
            (Question, Semicolon | RightParen | Comma | Operator(_)) if expected.has("new") => UNWRAP,
            (before, Bang) if before.ends_operand() && self.kind(1) == LeftParen => "a call has no `!`",
            (before, Bang) if before.ends_operand() && !self.kind(1).is_name() && self.kind(1) != Is => UNWRAP,
            (_, Question) if expected.is_type() || self.kind(1) == Colon => "`?` follows the type, as in `slot: int?`",
            (_, Pipe) if matches!(self.word(1), "none" | "null" | "None" | "undefined") => {
                "a type that may be `none` is written `int?`"
            }
            (Operator(BinaryOp::And), Let) => "`let` comes first in a condition, and only once; nest a second `if let`",
            (_, Comma) if expected.has("{") && self.follows(Let) && (self.follows(If) || self.follows(While)) => {
                "further conditions follow `&&`; for a second `let`, nest another `if let`"
            }
            (_, LeftBrace) if self.kind(-2) == Let && matches!(self.kind(-3), If | While) => {
                "`let` needs a value here too, as in `if let slot = slot`"
            }
            (LeftParen, Let) if matches!(self.kind(-2), If | While) => "`if let` and `while let` have no parentheses",
            (If | While, Var | Const) => "an optional is opened with `let`",
            (_, LeftParen | Dot) if self.kind(-2) == Let => {
                "`let` takes one name, as in `if let x = optional`; take a variant apart with `match`"
            }
            (Else, _) if matches!(self.first_word(), "let" | "var") => {
                "`else` takes a block, as in `let x = value else { return; };`"
            }
            _ if self.first_word() == "guard" => "write `let x = value else { return; };`",
            _ => return Option::None,
        })
    }

    fn on_types(&self, expected: &Expected) -> Option<&'static str> {
        let is_in_angles = expected.has(">") && !expected.has("op");
        let ends_type = expected.has("?") && !expected.has("op");
        const FUNCTION_TYPE: &str = "a function's type is written `fn(int) -> bool`";
        let is_signature = self.is_in_grouping() && self.closer().is_some_and(|close| self.kind_at(close + 1) == Arrow);
        Some(match (self.kind(-1), self.found()) {
            (_, Less) if self.kind(-2) == Interface || self.follows(Implements) => {
                "an interface has no type parameters"
            }
            (Fn, Less) => "type parameters follow the name, as in `fn first<T>(items: [T])`",
            (_, LeftBracket) if self.kind(-2) == Fn || matches!(self.kind(-2), Class | Struct | Enum) => {
                "type parameters are written `<T>`"
            }
            (Less, Greater) if expected.is_type() => "write the type arguments, as in `new Pool<Shot>()`",
            (_, Extends | Implements) if is_in_angles => "a bound follows a colon, as in `<T: Actor>`",
            _ if self.word(0) == "where" => "a bound follows a colon, as in `<T: Actor>`",
            (_, Operator(BinaryOp::Add | BinaryOp::BitAnd)) if is_in_angles => "a type parameter has one bound",
            (_, Equal) if is_in_angles && self.kind(1).is_name() && self.kind(2).is_greater_sign() => {
                "a type parameter has no default"
            }
            (_, LeftBracket) if ends_type => "an array's type is written `[int]`, and a map's `[string: int]`",
            (_, LeftParen) if ends_type && matches!(self.word(-1), "Fn" | "FnMut" | "func" | "function") => {
                FUNCTION_TYPE
            }
            (RightParen, Arrow) if ends_type => FUNCTION_TYPE,
            _ if is_signature && !expected.has("op") => FUNCTION_TYPE,
            (_, Comma) if self.is_in_grouping() => "there are no tuples; use a struct or an array",
            (Let | Var, LeftParen | LeftBracket) => "a declaration takes one name",
            _ => return Option::None,
        })
    }

    fn on_statements(&self, expected: &Expected) -> Option<&'static str> {
        let first = self.first_word();
        Some(match (self.kind(-1), self.found()) {
            _ if matches!(first, "try" | "catch" | "throw" | "raise") => {
                "there are no exceptions; return an optional for what may fail, or stop with `error(\"message\")`"
            }
            _ if matches!(first, "switch" | "when" | "case") => MATCH,
            (_, LeftBrace) if matches!(self.word(-1), "loop" | "do") => "write `while true { }`",
            (For, LeftParen) if self.kind(2) == Comma => {
                "the names have no parentheses, as in `for index, item in array`"
            }
            (For, LeftParen) => "a loop is written `for i in 0..n { }` or `for item in array { }`",
            _ if first == "foreach" || (first == "for" && expected.has("in")) => {
                "a loop is written `for item in array { }`"
            }
            _ if first == "for" && self.word(0) == "step" => "a step follows `by`, as in `for i in 0..10 by 2`",
            _ if first == "for" && matches!(self.word(0), "to" | "until" | "downTo" | "downto") => {
                "a range is written `0..n`, `0..=n` or `n..0 by -1`"
            }
            (_, By) if first == "for" => "only a range takes a step, as in `for i in 0..array.len() by 2`",
            (_, Equal) if expected.has("{") && matches!(first, "if" | "while" | "else") => "compare with `==`",
            _ if matches!(self.word(-1), "elif" | "elseif") => "write `else if`",
            (Mut, _) if first != "mut" || expected.has("op") => "a local that can be reassigned is declared with `var`",
            _ => return Option::None,
        })
    }

    fn on_expressions(&self, expected: &Expected) -> Option<&'static str> {
        const PLUS: TokenKind = Operator(BinaryOp::Add);
        const STAR: TokenKind = Operator(BinaryOp::Multiply);
        Some(match (self.kind(-1), self.found()) {
            (PLUS, PLUS) => "there is no `++`; write `+= 1`",
            (_, PLUS) if self.kind(1) == PLUS => "there is no `++`; write `+= 1`",
            (Minus, _) if self.kind(-2) == Minus => "there is no `--`; write `-= 1`",
            (STAR, STAR) => "there is no `**`; write `pow(x, y)`",
            (Operator(BinaryOp::Equal | BinaryOp::NotEqual), Equal) => "compare with `==` or `!=`",
            (_, Format) if expected.has(":") => "a `?:` inside a string needs parentheses, as `:` starts the format",
            (InterpolationStart, _) => "`{` in a string inserts an expression; write `\\{` for a brace itself",
            (Dot, _) if self.kind(-2) == Int => "a float has digits after its point",
            (DotDot, Dot) if matches!(self.kind(-2), LeftParen | Comma) => {
                "a struct is copied with two dots, as in `Stats(..base, armor: 3)`"
            }
            (DotDot, Dot | Less) => "a range is written `0..n`, or `0..=n` to include its end",
            (_, Dot) if self.kind(1) == Int => "a float has digits before its point, as in `0.5`",
            (LeftBracket | Comma, DotDot) if expected.has("new") => "arrays are joined with `+`",
            (_, DotDot | DotDotEqual) => "a range can only follow `in` in a `for` loop, or be a pattern of a `match`",
            (_, If) if expected.has("new") => "`if` gives no value; write `condition ? a : b`, or a `match`",
            (_, LeftBrace) if expected.has("new") && !expected.has("while") => "a map is written `[\"a\": 1]`",
            (Identifier, LeftBrace) if self.kind(2) == Colon || self.kind(1) == DotDot => {
                "a struct is built like a call, as in `Stats(armor: 2)`"
            }
            (before, Colon) if before == Colon || self.kind(1) == Colon => "members and variants follow a `.`",
            _ if matches!(self.word(0), "and" | "or") || self.word(-1) == "not" => {
                "the logical operators are `&&`, `||` and `!`"
            }
            _ => return Option::None,
        })
    }

    fn on_declarations(&self, expected: &Expected) -> Option<&'static str> {
        let is_top_level = expected.has("interface") && !expected.has("while");
        let first = self.first_word();
        Some(match (self.kind(-1), self.found()) {
            (LeftParen, SelfValue) if expected.has("name") => "a method has `self` without naming it",
            (LeftParen, Operator(BinaryOp::BitAnd)) if self.kind(-3) == Fn => "a method has `self` without naming it",
            (RightBrace, Semicolon) => "no `;` follows a declaration's `}`",
            _ if self.word(0) == "protected" => "there is no `protected`: a member is public unless it is `private`",
            _ if matches!(self.word(0), "public" | "pub" | "export")
                || matches!(first, "public" | "pub" | "export") =>
            {
                "everything is public, but for what is `private`"
            }
            _ if self.word(0) == "virtual" => "any method can be overridden, so there is no `virtual`",
            _ if matches!(self.word(0), "func" | "function" | "def" | "void") => "a function starts with `fn`",
            _ if first == "impl" => "methods go inside the class, struct or enum",
            _ if matches!(first, "trait" | "protocol") => "write `interface`",
            (Fn, Operator(_) | Minus) => OPERATOR,
            _ if self.word(0) == "operator" || self.word(-1) == "operator" => OPERATOR,
            _ if first == "static" && (is_top_level || !expected.has("var")) => {
                "`static` is for a member of a class, struct or enum; a top-level `var` is a global"
            }
            (Async | Abstract, Private) if expected.has("fn") || expected.has("class") => "`private` comes first",
            (Private, Module) => "a module cannot be `private`, but each of its declarations can",
            (_, Dot) if first == "module" => "modules do not nest, so the name of one has no dot",
            (Module, name) if name.is_name() && !is_top_level => "a module belongs at the top level of a file",
            _ if matches!(first, "mod" | "namespace" | "package") && is_top_level => {
                "a module is written `module name;` or `module name { }`"
            }
            _ if matches!(first, "use" | "using") && is_top_level => {
                "`import \"file.bps\";` adds a file, and a module's names are written in full, as in `frost.Idle`"
            }
            _ if first == "abstract" && !expected.has("var") => "only a class and its methods can be `abstract`",
            (_, Class | Struct | Enum | Interface | Import) if expected.has("var") => {
                "this declaration belongs at the top level of a file"
            }
            _ if first == "extend" && self.word(-1) == "extend" => {
                "`extend const NAME = ...;` adds to a constant, at the top level of a file"
            }
            (_, Colon) if expected.has("extends") && !expected.has("name") => "name the parent class with `extends`",
            (_, Colon) if expected.has("->") => "a result type follows `->`",
            (_, FatArrow | Equal) if expected.has("{") && first == "fn" => {
                "a function's body is a block, with `return`"
            }
            (_, Comma | RightParen) if expected.0.len() == 1 && expected.has(":") => {
                "a parameter needs a type, as in `amount: float`"
            }
            _ if is_top_level => "a file holds only declarations; statements go in a function such as `fn main() { }`",
            _ => return Option::None,
        })
    }
}
