//! The parser as its callers see it: the shape of trees, the wording of errors, and the limits.

use std::fmt::Write;

use bpvm_grammar::ast::{Entry, Expr, ExprKind, ItemKind, LinkKind, MemberKind, StmtKind, Type, TypeKind};
use bpvm_grammar::lexer::lex;
use bpvm_grammar::token::TokenKind;
use bpvm_grammar::{Bump, MAX_CHAIN_TERMS, MAX_NESTING, SyntaxErrorKind, is_complete, parse_file, parse_input};

/// Each has exactly one mistake.
const MISTAKES: &[&str] = &[
    "fn f() {\n    let x = 1\n    print(x);\n}",
    "fn f() { print(1) }",
    "fn f() { retrun x; }",
    "fn f() { let x = ; }",
    "fn f() { let class = 1; }",
    "fn f() { print(a b, c); }",
    "fn f() {\n    print(max(1, 2);\n    print(3);\n}",
    "fn f() { let a = [1, 2; }",
    "fn f() { let a = [1 2; 3]; }",
    "fn f() { g(1]; }",
    "fn f() { g(1)); }",
    "fn f() {\n    if a {\n        g();\n}\n\nfn g() {}",
    "class A {\n    fn f() {\n        g();\n\n    fn g() {}\n}",
    "fn f() {\ng();\nfn g() {}",
    "fn f() {\n    g();\n    }\n    g();\n}",
    "fn f() {\n    if a\n        g();\n    }\n    g();\n}",
    "fn f() { if a = 1 { g(); } else { g(); } }",
    "fn f() { if a { } elif b { } else { } }",
    "fn f() { i++; }",
    "fn f() { g([1].filter(fn(x: int) -> bool { return x > 1; })); }",
    "fn f() { let m = {\"a\": 1, \"b\": 2}; }",
    "fn f() { let x = if c { 1 } else { 2 }; }",
    "fn f() { let p = P { x: 1.0 }; }",
    "fn f() { loop { g(); } }",
    "fn f()\n    let a = [1];\n    a.push(2);\n    for x in a { g(x); }\n}",
    "class A { fn f(self) { } }",
    "class A { };",
    "fn f() { g(Team::Red); }",
    "fn f() { match x { 1 => return, } }",
    "fn f() { let x = a < b < c; }",
    "fn f() { a.; }",
    "fn f() { let x = 1.; }",
    "fn f() { let x = 12px; }",
    "fn f() { match x { 1 { } 2 => { } } }",
    "fn f() { fn g() { } }",
    "fn f(a, b) { var x = 1; }",
    "fn f(): int { return 1; }",
    "fn f() {\n    print(\"a);\n    print(\"b\");\n}",
    "fn f() {\n    print(\"a {x\");\n}",
    "fn f() { print(\"{}\"); }",
    "fn f() { print(\"{a ? 1 : 2}\"); }",
    "fn f() { print(\"\\q\"); }",
    "fn f() { print(\"\\u{D800}\"); }",
    "fn f() { print(“hello there”); }",
    "fn f() { print('a'); }",
    "fn f() { let\u{a0}x = 1; }",
    "fn f() { /* g(); }",
    "class A : B { var x = 1; fn f() { } }",
    "class A { x: int; }",
    "class A { var x: ; }",
    "enum E { A B, C }",
    "func f() { }",
    "print(1);",
    "import other;",
    "fn f() { defer close(); }",
    "fn f() { race { await a => { }; await b => { } } }",
    "fn f() { race { await a { } } }",
    "fn f() { race { await a => return, } }",
    "fn f() { race { await a => x = 1, } }",
    "fn f() { race { await a => g() await b => g() } }",
    "fn f() { race { var x = await a => { } } }",
    "fn f() { let x = race { await a => 1 }; }",
    "module frost { module ice { } }",
    "module frost; module ember;",
    "module frost.ice;",
    "private module frost { }",
    "async private fn f() { }",
    "namespace frost { }",
    "use frost;",
    "const A =",
    "class A { protected var x = 1; fn f() { } }",
    "class A { public fn f() { } }",
    "class A { virtual fn f() { } }",
    "class A { fn f(&self) { } }",
    "pub fn f() { }",
    "static var x = 1;",
    "abstract fn f();",
    "abstract struct S { }",
    "impl A { fn f() { } }",
    "trait T { fn f(); }",
    "struct S { fn +(other: S) -> S { return other; } }",
    "struct S { fn operator+(other: S) -> S { return other; } }",
    "fn f(x: int) => x;",
    "fn f(x?: int) { }",
    "fn <T> f(x: T) { }",
    "fn f[T](x: T) { }",
    "fn f<T extends A>(x: T) { }",
    "fn f<T: A + B>(x: T) { }",
    "fn f<T>(x: T) where T: A { }",
    "struct S<T = int> { }",
    "interface I<T> { fn f(); }",
    "class A implements I<int> { }",
    "enum E { A(int), B(float, int) }",
    "enum E { A { x: int }, B { y: int }, C }",
    "enum E { A = 1, B = 2 }",
    "enum E { A; B }",
    "enum E { A, B fn f() { } fn g() { } }",
    "enum E { A, B, static fn f() { } const C = 1; }",
    "enum E { A(x: ), B; fn f() { } }",
    "enum E { A; fn f() { let = 1; } fn g() { } }",
];

/// The same, for the body of a function.
const MISTAKES_IN_A_BODY: &[&str] = &[
    "g(x => x + 1);",
    "let h = x => { return x; };",
    "g((a, b) => a + b, 2);",
    "g(() => { h(); });",
    "let h = (x: int) => x;",
    "g(x -> x);",
    "g(function(x) { return x; });",
    "let h = function(x) { return x; };",
    "g(lambda x: x);",
    "g(|x| => x);",
    "g(| | 1);",
    "g(|x = 1| x);",
    "g(|x y| x);",
    "g(|| clicks += 1);",
    "let h = || clicks = 1;",
    "g(|x| return x);",
    "g(|x| { x + 1 });",
    "g(|x| -> int x + 1);",
    "let h = a ?? || 1;",
    "g(a b, || { h(); }, c).k(|| { h(); });",
    "g(|| { let = 1; h(); }, c);",
    "g(|| { h(); }, c;",
    "g(|| { h(); } c);",
    "let h = || { g(); }\n    h();",
    "a\n        .map(|x| {\n            return x;\n        )\n        .len();\n    g();",
    "try { g(); } catch (e) { h(); } finally { k(); }",
    "try {\n        g();\n    }\n    catch e {\n        h();\n    }",
    "throw \"no\";",
    "do { g(); } while a;",
    "i--;",
    "++i;",
    "g(i--);",
    "g<int>(x);",
    "g<int>();",
    "let p = Pair<int, string>(1, \"a\");",
    "g<Set<int>>(x, y);",
    "let p = Pool<int>.make();",
    "g::<int>(x);",
    "let p = new Pool<>();",
    "let p = x as Pool<int>;",
    "if x is Pool<int> { g(); }",
    "let p = x as int?;",
    "g(|| { h(); );\n    g();",
    "let h = || { g(); ;\n    h();",
    "let h = || n += 1; };\n    h();\n    h();",
    "g(||\n        n += 1;\n    });\n    h();",
    "return match x\n        1 => 2,\n        _ => { return 3; }\n    };",
    "let p = x as [int]? else { return; };",
    "let y = match g(a b) { _ => 3 };",
    "match x = 1 { _ => { g(); } }",
    "let p: Pool<int = 1;",
    "for (i, x) in a { g(); }",
    "for (let i = 0; i < n; i++) { g(); }",
    "for x of a { g(); }",
    "foreach (x in a) { g(); }",
    "for i in 0..9 step 2 { g(); }",
    "for i in 0 to 9 { g(); }",
    "for i in 0...9 { g(); }",
    "for x in a by 2 { g(); }",
    "let x = a?[0];",
    "g(a?[0].b);",
    "let x = a?.[0];",
    "let x = a?.;",
    "let x = a!;",
    "g(a!.b);",
    "println!(\"a\");",
    "let x = g()?;",
    "let x = a ?: b;",
    "x ??= 1;",
    "let x = a ?? return;",
    "let x = c ?.5 : 1;",
    "let x: ?int = 1;",
    "let x: int | none = 1;",
    "if let Some(x) = a { g(); }",
    "if a && let x = b { g(); }",
    "if (let x = b) { g(); }",
    "if var x = b { g(); }",
    "guard let x = a else { return; }",
    "let x = a else return;",
    "let x = a else { return; }\n    g();",
    "switch x { case 1: g(); break; default: h(); }",
    "switch (x) {\n        case 1:\n            g();\n    }",
    "match x { case 1 => g(), _ => h() }",
    "match x { 1 => y = 2, _ => h() }",
    "match x { 1 => g(); _ => h() }",
    "match x { 1 => { g(); }; _ => h() }",
    "let y = match x { 1 => 2 _ => 3 };",
    "let y = match x { 1 => 2 -1 => 3 };",
    "let y = match x { 1 => g(,), 2 => { return; }, _ => 3 } + 1;",
    "let y = match x { 1, 2 => 3 };",
    "let y = match x { 1: 3 };",
    "let y = match x { 1..N * 2 => 3 };",
    "let y = match x { else => 3 };",
    "let y = match x { 1.. => 3 };",
    "let y = match x { < 1 => 3 };",
    "let y = match x { .Stun => 3 };",
    "let y = match x { _ when a => 3 };",
    "let y = match x { E.Hit(3) => 3 };",
    "let y = match x { E.Hit(amount: a) => 3 };",
    "let y = match x { E.Hit(..) => 3 };",
    "let y = match x y { _ => 3 }.len();",
    "print(\"{match x { 1 => , _ => 3 }}\");",
    "print(\"{{x}}\");",
    "let s = Stats(...base);",
    "let s = [..a, 1];",
    "let t = (1, 2);",
    "var (a, b) = t;",
    "let a: int[] = [];",
    "let h: (int) -> int = g;",
    "let h: (int, int) -> int = g;",
    "let x = a ** 2;",
    "let x = a === b;",
    "let x = >= 1;",
    "let mut x = 1;",
    "static var x = 1;",
    "g(x as Unit?.health);",
    "g(x is frost.Effect.Stun);",
    "module frost { }",
    "if let a = x, let b = y { }",
    "if let x { }",
    "g(|x| if x { 1 } else { 2 });",
    "async { g(); }",
    "let p = Pool<int>();",
    "g(Pool<int>);",
];

#[test]
fn one_mistake_gives_one_error() {
    let mut report = String::new();
    let mut miscounted = Vec::new();
    let bodies = MISTAKES_IN_A_BODY.iter().map(|body| format!("fn f() {{\n    {body}\n}}"));
    for source in MISTAKES.iter().map(|source| source.to_string()).chain(bodies) {
        let errors = parse_file(&Bump::new(), &source).errors;
        writeln!(report, "{source:?}").unwrap();
        for error in &errors {
            let line = source[..error.span.start as usize].matches('\n').count() + 1;
            writeln!(report, "    line {line} at {:?}: {}", &source[error.span.range()], error.message).unwrap();
            if let Some((_, label)) = &error.related {
                writeln!(report, "    note: {label}").unwrap();
            }
            if let Some(help) = &error.help {
                writeln!(report, "    help: {help}").unwrap();
            }
        }
        miscounted.extend((errors.len() != 1).then_some(source));
    }
    insta::assert_snapshot!(report);
    assert_eq!(miscounted, [""; 0]);
}

#[test]
fn independent_mistakes_are_all_reported() {
    let source = "class A { var = 1; fn f() { g(,); h(1 2); } }\nenum E { 1 }\nfn g() {\n  a()\n  b()\n}";
    let arena = Bump::new();
    let parsed = parse_file(&arena, source);
    assert_eq!((parsed.errors.len(), parsed.tree.len()), (6, 3), "{:#?}", parsed.errors);
}

#[test]
fn every_construct_parses() {
    let source = r#"#!/usr/bin/env bps
        import "a.bps";
        @was("Side") enum Team { Red, @was("B") Blue, }
        interface I { fn f(x: int,); async fn g() -> [string: fn(int) -> bool]; }
        struct S { var a = 1; mut fn f() { } }
        class A extends B implements I, J, {
            @fold @pin private var kind: class<A>= A;
            default a.b = [1: 2,]; dynamic c; dynamic c.d = [:]; connect e = 1 / 2e-3;
            component walk: Blend { default curve = 3.0; }
            override component idle: Blend;
            event died(killer: Actor);
            override async fn f(default: int = 0xFF) { let event = await self.died; async super.f(); }
        }
        fn main() {
            for größe, _ in m { if let e = x as E { break; } else if a { continue; } else { return; } }
            for i in 0..=n { m[i].x <<= new (k[0])(a: c ? 1 : 2).y + new a.k().z; }
            match x { T.A | -1 | "s" => { }, _ => { while true { print("{f("{[0; 2]}"):>8}\u{1F600}"); } } }
        }
        struct Pair<A: Key, B: Pool<A>> { const N = 1; static var by: [Set<int>?]?= none; }
        abstract class Pool<T> extends Base<Set<T>> { abstract fn f<U>(g: async fn(T) -> U?); component c: C<T>; }
        enum Effect<T> { Stun, Hit(@was("n") amount: T, crit: bool = false,); static fn f() { } }
        enum Bare { A,; }
        fn newer(static: (fn() -> int)?, abstract: int??) {
            var all: Pool<Set<Set<int>>>= new Pool<Set<int>>(..base, a: 1);
            let unit = target as (Unit?) else { return; };
            let f = async |x, y: fn() -> class<T>| -> int { return || || x?.a?.(1)[0] ?? y; };
            while let a = b && c >= d >> 1 { n >>= x is int ? 1 : 2; }
            for i in by..by by by { print("{match i { 1..=9 => c ? 1 : 2, _ => g(|| { }) }:>4}"); }
            match x { E.A(a, _) if a > 1 => f(), -1..N | none => { } _ => 1 + match y { _ => 2 } }
        } /* a /* nested */ comment */"#;
    assert_eq!(parse_file(&Bump::new(), source).errors, []);
}

#[test]
fn operators_group_by_precedence() {
    fn show(source: &str, expr: &Expr) -> String {
        let ExprKind::Chain(first, links) = expr.kind else { return source[expr.span.range()].into() };
        let links = links.iter().map(|link| match link.kind {
            LinkKind::Binary(op, right) => format!(" {} {}", op.symbol(), show(source, right)),
            _ => format!(" {}", &source[link.span.to(link.operand_span()).range()]),
        });
        format!("({}{})", show(source, first), links.collect::<String>())
    }
    for (source, grouped) in [
        ("a - b * c + d", "(a - (b * c) + d)"),
        ("-a as int + 1 << 2", "(((-a as int) + 1) << 2)"),
        ("a | b ^ c & d == e", "((a | (b ^ (c & d))) == e)"),
        ("a | b ?? c >> 1 ?? d is T", "(((a | b) ?? (c >> 1) ?? d) is T)"),
        ("a >= b as (T?) ?? c", "(a >= ((b as (T?)) ?? c))"),
        ("a || b is T == c && d", "(a || (((b is T) == c) && d))"),
    ] {
        assert_eq!(show(source, parse_input(&Bump::new(), source).tree.value.unwrap()), grouped);
    }
}

#[test]
fn documentation_and_strings_ignore_how_the_file_was_saved() {
    let source = "\u{feff}/// One.\r\n/// Two.\r\nclass A {\r\n\t@state\r\n\t/// Text.\r\n\tvar a = \"x\r\ny\";\r\n}";
    let arena = Bump::new();
    let item = parse_file(&arena, source).tree[0];
    let ItemKind::Class(class) = item.kind else { panic!("{item:?}") };
    let MemberKind::Variable(property) = class.members[0].kind else { panic!("{item:?}") };
    assert_eq!((item.header.doc, class.members[0].header.doc), (Some("One.\nTwo."), Some("Text.")));
    assert!(matches!(property.value.unwrap().kind, ExprKind::String("x\ny")));
}

#[test]
fn an_input_has_a_value_only_without_its_last_semicolon() {
    for (source, entries, has_value) in [
        ("let a = 1", 1, false),
        ("fn f() { } f(); a + 1", 2, true),
        ("a;", 1, false),
        ("async f()", 0, true),
        ("fn f() { }", 1, false),
        ("let f = || { }", 1, false),
        ("|| { }", 0, true),
    ] {
        let arena = Bump::new();
        let parsed = parse_input(&arena, source);
        assert_eq!(parsed.errors, []);
        assert_eq!((parsed.tree.entries.len(), parsed.tree.value.is_some()), (entries, has_value), "{source}");
    }
}

#[test]
fn an_input_is_complete_unless_more_must_follow() {
    for source in ["", "1 + 2", "class A { }", "f(1]", "var k: class<A>", "if a { } else { }", "}", "f(1;"] {
        assert!(is_complete(source), "{source}");
    }
    for source in ["f(", "class A {", "class A", "@was(\"A\")", "1 +", "let a =", "\"a", "/* a", "if a { } else"] {
        assert!(!is_complete(source), "{source}");
    }
}

#[test]
fn an_input_may_end_with_a_type_but_not_in_a_closure_or_a_match() {
    let complete = [
        "var p: Pool<int>",
        "var p: Pool<Set<int>>",
        "var x: int?",
        "var x: int??",
        "let f = || 1",
        "let f = |x: int| -> int { return x; }",
        "g(|| { h(); })",
        "let y = match x { _ => 1 }",
        "let y = x else { return; }",
        "a < b",
        "\"{match x { _ => 1 }}\"",
        // No further line can mend these.
        "var p: Pool<int 5",
        "let f = |x y",
        "new Pool<int>",
    ];
    for source in complete {
        assert!(is_complete(source), "{source}");
    }
    let unfinished = [
        "a >",
        "a >>",
        "a >=",
        "a >>=",
        "a ?",
        "a ??",
        "a?.",
        "a ||",
        "var p: Pair<",
        "var p: Pair<int,",
        "var p: Pair<int, Set<int>",
        "var p: Pool<int>=",
        "let f = ||",
        "let f = |x,",
        "let f = |x: int",
        "let f = |x: int?|",
        "let f = |x| ->",
        "let f = |x| -> int?",
        "g(|| { h();",
        "g(|| { $",
        "let y = match",
        "let y = match x",
        "let y = match x { _ => 1 } +",
        "if match x { _ => true }",
        "let y = x else",
        "abstract class A",
        "struct Pair<A, B>",
        "\"{match x {",
    ];
    for source in unfinished {
        assert!(!is_complete(source), "{source}");
    }
}

#[test]
fn a_condition_after_a_binding_is_split_off() {
    for (source, condition, further) in [
        ("if let x = a && b && c { }", "a", Some("b && c")),
        ("while let x = a ?? b && c > 1 { }", "a ?? b", Some("c > 1")),
        ("if let x = (a && b) { }", "(a && b)", None),
        ("if let x = a && b || c { }", "a && b || c", None),
        ("if a && b { }", "a && b", None),
    ] {
        let arena = Bump::new();
        let [Entry::Stmt(statement)] = parse_input(&arena, source).tree.entries else { panic!("{source}") };
        let (StmtKind::If { branches: &[branch], .. } | StmtKind::While(branch)) = statement.kind else {
            panic!("{source}")
        };
        let text = |expr: &Expr| &source[expr.span.range()];
        assert_eq!((text(branch.condition), branch.further.map(text)), (condition, further));
    }
}

#[test]
fn a_question_mark_belongs_to_the_nearest_type() {
    fn show(ty: &Type) -> String {
        let list = |types: &[&Type]| types.iter().map(|ty| show(ty)).collect::<Vec<_>>().join(" ");
        match ty.kind {
            TypeKind::Named(name, []) => name.to_string(),
            TypeKind::Named(name, arguments) => format!("{name}({})", list(arguments)),
            TypeKind::Optional(inner) => format!("optional({})", show(inner)),
            TypeKind::Function { result, .. } => format!("giving({})", list(result.as_slice())),
            _ => panic!("{ty:?}"),
        }
    }
    for (written, shape) in [
        ("fn() -> int?", "giving(optional(int))"),
        ("(fn() -> int)?", "optional(giving(int))"),
        ("fn()?", "optional(giving())"),
        ("int??", "optional(optional(int))"),
        ("A<B<C<int?>>, D<E>>", "A(B(C(optional(int))) D(E))"),
    ] {
        let (arena, source) = (Bump::new(), format!("var x: {written}= 1;"));
        let ItemKind::Variable(variable) = parse_file(&arena, &source).tree[0].kind else { panic!("{source}") };
        assert_eq!(show(variable.ty.unwrap()), shape);
    }
}

#[test]
fn stray_brackets_do_not_hide_depth() {
    let source =
        format!("{} a {};", "{".repeat(MAX_NESTING), ")".repeat(MAX_NESTING)).repeat(2) + &"}".repeat(2 * MAX_NESTING);
    assert!(parse_input(&Bump::new(), &source).abandoned);
}

#[test]
fn the_editor_grammar_knows_every_keyword() {
    let words = |text: &'static str| text.split(|next: char| !next.is_ascii_lowercase());
    let is_keyword = |word: &&str| lex(word).tokens.iter().any(|token| token.kind != TokenKind::Identifier);
    // A pattern has each keyword after a `|`, a `(`, a `(?:` or a `\b`.
    let editor = include_str!("../vscode/bps.tmLanguage.json").replace(r"\\b", "|");
    let patterns: Vec<_> = editor.lines().filter(|line| line.contains(r#""match": "#)).collect();
    let keywords: Vec<_> = words(include_str!("../src/token.rs")).filter(is_keyword).collect();
    assert!(keywords.contains(&"by") && keywords.contains(&"while"));
    for keyword in keywords {
        assert!(patterns.iter().any(|line| line.split(['|', '(', ':', ')']).any(|word| word == keyword)), "{keyword}");
    }
}

#[test]
fn what_is_only_long_is_not_deep() {
    for item in ["a < b", "|x| x", "|| { }", "-match a { _ => -1 }", "new A<B?>()", "|a: A<B>?| a ? b : c"] {
        let source = format!("[{}]", vec![item; 2 * MAX_NESTING].join(", "));
        assert_eq!(parse_input(&Bump::new(), &source).errors, [], "{item}");
    }
    for operator in [" - ", " ?? ", " || ", " | ", " >> "] {
        let source = format!("({})", vec!["-match a { _ => 1 }"; 2 * MAX_NESTING].join(operator));
        assert_eq!(parse_input(&Bump::new(), &source).errors, [], "{operator}");
    }
    let source = "fn f<T>() -> T? { match a { -1 => { } } } ".repeat(2 * MAX_NESTING);
    assert_eq!(parse_file(&Bump::new(), &source).errors, []);
}

#[test]
fn limits_hold_on_both_sides() {
    type Source = fn(usize) -> String;
    let cases: [(usize, Source); 22] = [
        (MAX_NESTING, |n| "|| ".repeat(n) + "1"),
        (MAX_NESTING, |n| "|a, b: int| ".repeat(n) + "1"),
        (MAX_NESTING, |n| "|| a >= b ? c : ".repeat(n / 2) + &"|| ".repeat(n % 2) + "1"),
        (MAX_NESTING / 2, |n| "|| -> int { return ".repeat(n) + "1" + &"; }".repeat(n)),
        (MAX_NESTING, |n| format!("x = {}1{}", "match a { _ => ".repeat(n), " }".repeat(n))),
        (MAX_NESTING, |n| format!("x = {}a{}", "match ".repeat(n), " { _ => 1 }".repeat(n))),
        (MAX_NESTING / 4, |n| format!("x = {}1{}", "---match a { _ if ".repeat(n), " => 1 }".repeat(n))),
        (MAX_NESTING / 2, |n| format!("x = {}1{}", "match a { \"{".repeat(n), "}\" => 1 }".repeat(n))),
        (MAX_NESTING, |n| format!("var x: {}int{}", "A<B, ".repeat(n), ">".repeat(n))),
        (MAX_NESTING, |n| format!("var x: {}A{}", "class<".repeat(n), ">".repeat(n))),
        (MAX_NESTING, |n| format!("var x: int{}", "?".repeat(n))),
        (MAX_NESTING / 4, |n| format!("var x: {}int{}", "[".repeat(n), "]???".repeat(n))),
        (MAX_NESTING / 4, |n| format!("{}1{}", "---new A<B>(".repeat(n), ")".repeat(n))),
        (MAX_CHAIN_TERMS, |n| "a".to_string() + &"?.f()".repeat(n)),
        (MAX_NESTING, |n| format!("{}1{}", "(".repeat(n), ")".repeat(n))),
        (MAX_NESTING, |n| "{".repeat(n) + &"}".repeat(n)),
        (MAX_NESTING, |n| "-".repeat(n) + "1"),
        (MAX_NESTING, |n| "a ? b : ".repeat(n) + "c"),
        (MAX_NESTING, |n| format!("{}1{}", "\"{".repeat(n), "}\"".repeat(n))),
        (MAX_CHAIN_TERMS, |n| vec!["-1"; n].join(" - ")),
        (MAX_CHAIN_TERMS, |n| "a".to_string() + &".f()".repeat(n)),
        (MAX_CHAIN_TERMS, |n| vec!["if a { }"; n].join(" else ")),
    ];
    for (limit, source) in cases {
        let kinds = |n| parse_input(&Bump::new(), &source(n)).errors.iter().map(|error| error.kind).collect::<Vec<_>>();
        assert_eq!((kinds(limit), kinds(limit + 1)), (vec![], vec![SyntaxErrorKind::Limit]), "{}", source(2));
        // A test's thread has a stack of 2 MiB, which would not hold a recursion this deep.
        assert_eq!(kinds(30_000), [SyntaxErrorKind::Limit], "{}", source(2));
    }
}
