//! The parser as its callers see it: the shape of trees, the wording of errors, and the limits.

use std::fmt::Write;

use bpvm_grammar::ast::{Expr, ExprKind, ItemKind, LinkKind, MemberKind};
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
    "const A =",
];

#[test]
fn one_mistake_gives_one_error() {
    let mut report = String::new();
    for source in MISTAKES {
        let errors = parse_file(&Bump::new(), source).errors;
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
        assert_eq!(errors.len(), 1, "{source}\n{errors:#?}");
    }
    insta::assert_snapshot!(report);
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
fn limits_hold_on_both_sides() {
    type Source = fn(usize) -> String;
    let cases: [(usize, Source); 8] = [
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
    }
}
