//! What Tab offers. The input so far is closed off and given to the checker, which knows what is in sight there:
//! locals, members of any expression, and declarations that have not been entered yet.

use bpvm_grammar::lexer::lex;
use bpvm_grammar::token::TokenKind;

use super::Shell;
use super::commands::COMMANDS;

const KEYWORDS: &str = "abstract async await break class component connect const continue default dynamic else enum \
    event extends false implements import interface let match new none override private return self static struct super \
    true var while";

/// Whether the cursor is in the argument of a command that takes a file.
pub fn wants_file(before: &str) -> bool {
    let name = before.strip_prefix(':').and_then(|line| line.split_once(' ')).map(|(name, _)| name);
    COMMANDS.iter().any(|command| Some(command.name) == name && command.argument == "FILE")
}

/// Where the word before the cursor starts, and the words that could replace it.
pub fn complete(shell: &Shell, before: &str) -> (usize, Vec<String>) {
    let lead = before.trim_end_matches(|character: char| character.is_alphanumeric() || character == '_');
    let names = |code: &str| shell.session.names_between(&shell.vm, code, &closers(code));
    let mut words = match lead.strip_prefix(':').map(|line| line.split_once(char::is_whitespace)) {
        _ if lead.rsplit('\n').next() == Some(":") => COMMANDS.iter().map(|command| command.name.into()).collect(),
        Some(Some(("resolve" | "disasm", path))) if path.ends_with('.') => members(shell, path.trim_end_matches('.')),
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

fn members(shell: &Shell, class: &str) -> Vec<String> {
    let Ok(class) = shell.vm.class(class.trim()) else { return Vec::new() };
    let properties =
        class.properties().chain(bpvm::internal::events(&class)).map(|property| property.name().to_owned());
    properties.chain(class.functions().map(|function| function.name().to_owned())).collect()
}

/// The text that ends every bracket, string and statement that is open after `code`.
fn closers(code: &str) -> String {
    use TokenKind::*;
    // Each open bracket, with whether it is in the head of a statement that needs a block.
    let (mut open, mut needs_block) = (Vec::new(), false);
    // The lexer gives up on a string that is not closed, so it is shown one that is.
    let lexed = ["", "}\"", ")}\""].iter().map(|end| lex(&format!("{code}x{end}"))).find(|it| !it.ends_open);
    for token in lexed.iter().flat_map(|lexed| &lexed.tokens).filter(|token| token.span.range().start < code.len()) {
        let closer = match token.kind {
            LeftParen => ")",
            LeftBracket => "]",
            LeftBrace => ";}",
            StringStart => "\"",
            InterpolationStart => "}",
            If | While | For | Match => {
                needs_block = true;
                continue;
            }
            RightParen | RightBracket | RightBrace | StringEnd | InterpolationEnd => {
                needs_block = open.pop().is_some_and(|(_, needs_block)| needs_block);
                continue;
            }
            _ => continue,
        };
        open.push((closer, std::mem::take(&mut needs_block) && token.kind != LeftBrace));
    }
    let closers = open.into_iter().chain([("", needs_block)]).rev();
    closers.flat_map(|(closer, needs_block)| [closer, if needs_block { " {}" } else { "" }]).collect()
}

#[test]
fn names_and_members_are_offered() {
    let mut shell = Shell::new(None).ok().unwrap();
    for line in ["class Boss { var health = 1; fn heal() {} }", "let bosses = [new Boss()];", "enum Mood { Calm }"]
        .into_iter()
        .chain([
            "class Pool<T> { var free: [T]; var luck = random(); static fn empty() {} }",
            "class Camp { static var tents = 0; } let pool = new Pool<Boss>(); var slot: Vec2?;",
            "let first = || bosses.map(|boss| boss.health);",
        ])
    {
        assert!(shell.take_line(line).is_ok() && !shell.has_failed);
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
        ("class King exte", "extends"),
        (":ins", "inspect instances"),
        (":inspect bosses[0].healt", "health"),
        (":resolve Boss.hea", "heal health"),
        ("bosses.le", "len"),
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
        assert_eq!(complete(&shell, before).1.join(" "), offered, "{before}");
    }
}
