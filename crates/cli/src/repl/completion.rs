//! What Tab offers. The input so far is closed off and given to the checker, which knows what is in sight there:
//! locals, members of any expression, and declarations that have not been entered yet.

use std::mem::replace;

use bpvm::Context;
use bpvm_grammar::lexer::lex;
use bpvm_grammar::token::TokenKind;

use super::Shell;
use super::commands::COMMANDS;

const KEYWORDS: &str = "abstract async await break class component connect const continue default defer dynamic else enum \
    event extend extends false implements import interface let match module new none override private race return self static struct super \
    true var while";

/// Whether the cursor is in the argument of a command that takes a file.
pub fn wants_file(before: &str) -> bool {
    let name = before.strip_prefix(':').and_then(|line| line.split_once(' ')).map(|(name, _)| name);
    COMMANDS.iter().any(|command| Some(command.name) == name && command.argument == "FILE")
}

/// Where the word before the cursor starts, and the words that could replace it.
pub fn complete(shell: &Shell, cx: &Context, before: &str) -> (usize, Vec<String>) {
    let lead = before.trim_end_matches(|character: char| character.is_alphanumeric() || character == '_');
    let names = |code: &str| shell.session.names_between(cx, code, &closers(code));
    let mut words = match lead.strip_prefix(':').map(|line| line.split_once(char::is_whitespace)) {
        _ if lead.rsplit('\n').next() == Some(":") => COMMANDS.iter().map(|command| command.name.into()).collect(),
        Some(Some(("resolve" | "disasm", path))) if let Some(class) = class_before_dot(cx, path) => members(&class),
        command => {
            let code = command.flatten().map_or(lead, |(_, argument)| argument);
            let mut words = names(code);
            if !code.ends_with('.') || code.ends_with("..") {
                // The checker does not answer where a type is wanted.
                words = if words.is_empty() { names("") } else { words };
                words.extend(KEYWORDS.split_whitespace().map(String::from));
            }
            words
        }
    };
    words.retain(|word| word.starts_with(&before[lead.len()..]));
    words.sort();
    words.dedup();
    (lead.len(), words)
}

fn class_before_dot(cx: &Context, path: &str) -> Option<bpvm::Class> {
    cx.class(path.strip_suffix('.')?.trim()).ok()
}

fn members(class: &bpvm::Class) -> Vec<String> {
    let properties = class.properties().chain(bpvm::internal::events(class)).map(|property| property.name().to_owned());
    properties.chain(class.functions().map(|function| function.name().to_owned())).collect()
}

/// A bracket, brace or string that is open, or the input as a whole.
#[derive(Default)]
struct Open {
    closer: &'static str,
    /// The keyword of a statement or expression in it that has no braces yet.
    head: Option<TokenKind>,
    /// If it holds the arms of a `match` or a `race`, whether the last one is past its `=>`.
    is_in_arm_body: Option<bool>,
    /// It is between the bars of a closure, where a comma ends nothing.
    is_in_bars: bool,
}

/// The text that ends every bracket, string, arm and statement that is open after `code`.
fn closers(code: &str) -> String {
    use TokenKind::*;
    let (mut outer, mut open, mut last) = (Vec::new(), Open::default(), Semicolon);
    // The lexer gives up on a string that is not closed, so it is shown one that is.
    let lexed = ["", "}\"", ")}\"", "))}\""].iter().map(|end| lex(&format!("{code}x{end}"))).find(|it| !it.ends_open);
    for token in lexed.iter().flat_map(|lexed| &lexed.tokens).filter(|token| token.span.range().start < code.len()) {
        let mut enter = |open: &mut Open, closer| outer.push(replace(open, Open { closer, ..Open::default() }));
        match token.kind {
            LeftParen => enter(&mut open, ")"),
            LeftBracket => enter(&mut open, "]"),
            StringStart => enter(&mut open, "\""),
            InterpolationStart => enter(&mut open, "}"),
            LeftBrace if open.head.take().map_or(last == Race, |head| head == Match) => {
                enter(&mut open, "}");
                open.is_in_arm_body = Some(false);
            }
            LeftBrace => {
                // An arm ends with its block.
                open.is_in_arm_body = open.is_in_arm_body.map(|_| last != FatArrow);
                enter(&mut open, ";}");
            }
            RightParen | RightBracket | RightBrace | StringEnd | InterpolationEnd => {
                open = outer.pop().unwrap_or_default()
            }
            // A guard has no braces.
            If if open.is_in_arm_body.is_some() => {}
            If | While | For | Match => open.head = Some(token.kind),
            Pipe => open.is_in_bars = !open.is_in_bars && !last.ends_operand(),
            FatArrow | Comma if !open.is_in_bars => {
                open.is_in_arm_body = open.is_in_arm_body.map(|_| token.kind == FatArrow);
            }
            _ => {}
        }
        last = token.kind;
    }
    let mut closers = String::new();
    // What has just been closed may be the block of an arm, which then needs nothing more.
    let mut is_after_block = false;
    for open in outer.into_iter().chain([open]).rev() {
        closers += if open.head.is_some() { " {}" } else { "" };
        closers += if open.is_in_arm_body == Some(false) && !is_after_block { " => 0" } else { "" };
        closers += open.closer;
        is_after_block = open.closer == ";}";
    }
    closers
}

#[test]
fn names_and_members_are_offered() {
    let (mut shell, mut vm) = (Shell::new(Default::default()), bpvm::Vm::builder().build().unwrap());
    for line in [
        "class Boss { var health = 1; fn heal() {} }",
        "let bosses = [new Boss()];",
        "enum Mood { Calm }",
        "enum Order { Wait, Hunt(prey: Boss); static fn first() -> Order { return Order.Wait; } }",
        "let order = Order.Wait;",
        "class Pool<T> { var free: [T]; var luck = random(); static fn empty() {} }",
        "class Camp { static var tents = 0; } let pool = new Pool<Boss>(); var slot: Vec2?;",
        "module frost { class Idle { var naps = 0; } var gold = 0; private var glow = 0; }",
        "let first = || bosses.map(|boss| boss.health);",
    ] {
        assert!(shell.take_line(&mut vm, line).is_ok() && !shell.has_failed);
    }
    for (before, offered) in [
        ("bos", "bosses"),
        ("bosses[0].he", "heal health"),
        ("print(bosses.pu", "push"),
        ("Mood.C", "Calm"),
        ("print(\"{bosses[0].healt", "health"),
        ("for one in bosses { if one.healt", "health"),
        ("fn f(target: Boss) {\n  while max(1, targ", "target"),
        (":begin\nclass King extends Boss { fn f() { he", "heal health"),
        ("class King extends Bo", "Boss"),
        ("class King exte", "extend extends"),
        (":ins", "inspect instances"),
        (":inspect bosses[0].healt", "health"),
        (":resolve Boss.hea", "heal health"),
        ("fros", "frost"),
        ("frost.g", "gold"),
        ("module frost { fn f() { gl", "glow"),
        ("var idle: frost.I", "Idle"),
        (":layout frost.I", "Idle"),
        (":disasm frost.I", "Idle"),
        (":resolve frost.Idle.nap", "naps"),
        ("bosses.le", "len"),
        ("print(\"{max(1, bosses.map(|one| one.healt", "health"),
        ("let hurt = bosses.filter(|one| { return one.healt", "health"),
        ("if let one = bosses[0] && one.healt", "health"),
        ("Order.", "Hunt Wait first"),
        ("order.", "name"),
        ("Vec2.Z", "ZERO"),
        ("new Priority", "PriorityQueue"),
        ("match order { Order.H", "Hunt"),
        ("match order { Order.Wait => { } Order.Hunt(prey) if prey.healt", "health"),
        ("match order { Order.Hunt(prey) => { prey.healt", "health"),
        ("print(match order { Order.Wait => 0, Order.Hunt(prey) => prey.healt", "health"),
        ("match order { _ => |a: Boss, b: Boss| b.healt", "health"),
        ("nothing.x", ""),
        ("Po", "Pool"),
        ("fir", "first"),
        ("pool.free[0].healt", "health"),
        ("Camp.te", "tents"),
        ("slot?.leng", "length length_squared"),
        ("bosses.fil", "filter"),
        ("bosses.map(|one| one.healt", "health"),
        ("bosses.filter(|one| { return on", "one"),
    ] {
        assert_eq!(complete(&shell, &vm, before).1.join(" "), offered, "{before}");
    }
}
