//! A snapshot for each kind of diagnostic, with the source above what is reported.

use bpvm_compiler::{Code, Compilation, Loaded, Loader, compile};

use crate::host::{api, compile_text, rendered};

#[test]
fn every_code_has_a_snapshot() {
    // The VM gives `Runtime`, and the end-to-end tests hold its snapshots.
    for &code in Code::ALL.iter().filter(|&&code| code != Code::Runtime) {
        let (source, compilation) = example(code);
        let report = rendered(&compilation);
        assert!(!report.is_empty() && compilation.diagnostics.iter().all(|it| it.code == code), "{code:?}\n{report}");
        insta::assert_snapshot!(code.name(), format!("{source}\n\n{report}"));
    }
}

#[test]
fn mistakes_have_no_echoes() {
    for source in [
        "fn f() -> int { let x = missing; x.a.b(1)[2] += x * 2; for a in x { print(a + 1); } return -x; }",
        "fn f(x: Missing) -> int { match x { 1 => { } } if let y = x { } return [x, 1][0]; }",
        "class A extends Missing { default hp = 1; override fn act() { super.act(); hp += 1; } } let a: Actor = new A();",
        "const A = 1 / 0; const B = [A; 2]; struct S { var b = B; } class C { var s: S; }",
        "struct S { var s: S; } const A = S(); var map: [S: int];",
        "fn f() -> int { let x = 1 +; return x; }",
        "fn f() -> int { return 1 +; }",
        "fn broken(a, b) { } fn f() { broken(1, 2); }",
        "class A { var hp: ; fn f() { hp = 1; } }",
        "import \"absent.bps\"; fn f(x: FromThere) { also_from_there(); }",
        "class A { event died(by: Missing); fn f() { died.emit(1); } }",
        "struct Cell { x: int; var y: int; } let cell = Cell(1, 2);",
        "fn f() { hero = new Actor(); print(hero.name); hero.destroy(); }",
        "fn f() { loop { break; } }",
        "fn f() { missing.map(|x| x.y).each(|a, b| { return a; }); }",
        "fn f() { print([1].map(|n| missing).map(|m| m + 1)); }",
        "fn id<T>(x: T) -> T { return x; } fn f() { let a = id(missing); print(a.b); }",
        "fn f<T: Missing>(x: T) { x.act(); let a: Actor = x; print(a); }",
        "struct P<T> { var x: T; } fn f(p: P<Missing>) { print(p.x + 1); let q: P<int> = p; print(q); }",
        "enum E { A(n: int) } fn f(e: E) -> int { return match e { E.B(n) => n + 1 }; }",
        "fn f() { let n = missing?.a ?? 1; let m = n else { return; }; print(m); }",
        "fn f() { let n: int = abs(\"a\"); print(n); }",
    ] {
        let compilation = compile_text(source);
        assert_eq!(compilation.diagnostics.len(), 1, "{source}\n{}", rendered(&compilation));
    }
}

#[test]
fn mistakes_in_the_newer_features_say_what_to_write() {
    for (name, source) in [
        (
            "closures",
            "fn f(items: [int]) {
    let _a = |x| x;
    items.filter(|a, b| true);
    items.map(|n| print(n));
    for _ in items { let _b = || { break; }; }
    let _c = |n: int| { if n > 0 { return n; } };
}
struct Count { var n: int; mut fn later() -> fn() { return || { n += 1; }; } }",
        ),
        (
            "optionals",
            "fn f(slot: int?, goal: Vec2?, unit: Actor) {
    let _a: int = slot;
    print(slot + 1);
    print(goal.x);
    print(3 ?? 4);
    unit?.name = \"orc\";
    let _b = slot else { print(1); };
    let _c: int = none;
}",
        ),
        (
            "variants",
            "enum Effect { Stun, Damage(amount: float), Heal(amount: float) }
fn f(effect: Effect) {
    print(Effect.Damage);
    print(effect.amount);
    match effect { Effect.Damage(a, b) => { } Effect.Heal(c) | Effect.Stun => { } }
    print(match effect { Effect.Stun => 1, _ => \"two\" });
    print(match effect { Effect.Stun if true => 1, Effect.Damage | Effect.Heal => 2 });
}",
        ),
        (
            "generic_bodies",
            "class Pool<T> { static var count = 0; static fn limit() -> int { return 8; } }
fn f<T>(a: T, b: T) {
    print(a < b);
    print(a.name);
    let _seen: [T: bool] = [:];
    new Pool();
    print(Pool.limit());
}",
        ),
        (
            "members_and_loops",
            "struct Cell { var x: int; }
class Enemy { static var count = 0; var hp = 1; static fn reset() { hp = 0; } }
fn f(enemy: Enemy, cells: [Cell]) {
    print(enemy.count);
    print(cells[0] + cells[1]);
    for cell in cells { cell.x = 1; }
}",
        ),
    ] {
        insta::assert_snapshot!(name, format!("{source}\n\n{}", rendered(&compile_text(source))));
    }
}

#[test]
fn errors_are_capped() {
    let diagnostics = compile_text(&format!("fn main() {{ {} }}", "missing();".repeat(5_000))).diagnostics;
    assert_eq!(diagnostics.len(), 101);
    assert_eq!(diagnostics[100].message, "too many errors: only the first 100 are shown");
}

struct NoFiles;

impl Loader for NoFiles {
    fn load(&mut self, _: Option<&str>, _: &str) -> Result<Loaded, String> {
        Err("no such file".into())
    }
}

/// The match has no wildcard, so a new code needs an example before the tests build.
fn example(code: Code) -> (&'static str, Compilation) {
    let source = match code {
        Code::Runtime => unreachable!(),
        Code::UnreadableFile => return ("", compile(&["absent.bps"], &mut NoFiles, &api())),
        Code::Table => {
            let table = "id,title,price\naxe,Axe,cheap\naxe,Rope,2\n";
            return (table, crate::tables::compile_with_table(crate::tables::ITEMS, table));
        }
        Code::Import => "import \"absent.bps\";",
        Code::Syntax => "fn main() {\n    let x = 1\n    print(x +);\n}",
        Code::Unclosed => "fn main() {\n    print(max(1, 2);\n}",
        Code::StrayCharacter => "const PRICE = 3 $ 4;",
        Code::BadLiteral => "const BIG = 9223372036854775808;\nconst TEXT = \"\\q\";",
        Code::Limit => "const ZEROS = [0; 10_000_000];",
        Code::Await => {
            "async fn count() -> int { return 1; }
fn plain() {
    count();
    await next_frame();
    async plain();
    let _later = || { await next_frame(); };
}
async fn main() {
    delay(1.0);
    print(await count());
    await 3;
}
struct Timer { async mut fn run() { } }"
        }
        Code::Component => "class Sword { }\nclass Hero { component sword: Sword; }",
        Code::Duplicate => {
            "class Base { var hp = 1; }\nclass Boss extends Base { var hp = 2; }\nfn Base() { }\nenum int { A }"
        }
        Code::BadDeclaration => {
            "enum Nothing { }\nclass A { let n = 1; mut fn f() { } }\nfn main(n: int) { }\nconst C: int;"
        }
        Code::BadAttribute => {
            "@was(\"B\") class A {\n    @transeint var a = 1;\n    @getter(f) var b = 1;\n    @state fn f() { }\n}\n@meta(1) @was(\"A\") class B { }"
        }
        Code::Cycle => {
            "class Egg extends Hen { }\nclass Hen extends Egg { }\nstruct Node { var next: Node; }\nconst A = B;\nconst B = A;"
        }
        Code::Override => {
            "class A extends Actor {\n    fn begin_play() { }\n    override fn tick(dt: int) { }\n    override fn constrct() { }\n    override fn destroy() { }\n}"
        }
        Code::Interface => {
            "interface Named { fn title() -> string; fn id() -> int; }\nclass Rock implements Named {\n    fn id() -> float { return 1.0; }\n}"
        }
        Code::Abstract => {
            "abstract class Enemy { abstract fn cry(); }
class Wolf extends Enemy { }
class Bat extends Enemy { override fn cry() { super.cry(); } abstract fn fly(); }
fn spawn() { new Enemy(); }"
        }
        Code::TypeArguments => {
            "class Pool<T: Actor> { }
fn larger<T: Ordered>(a: T, b: T) -> T { return a < b ? b : a; }
fn f<U>(a: Pool, b: Pool<int>, c: int<U>, u: U) {
    larger(Vec2(), Vec2());
    larger(u, u);
}"
        }
        Code::EmptyRange => "fn f() {\n    for _ in 10..0 { }\n    for _ in 0..10 by -1 { }\n}",
        Code::Default => {
            "class A extends Actor {\n    var hp = 1;\n    default hp = 2;\n    default name.x = 1;\n    default position.x = 1;\n    default position.x = 2;\n}"
        }
        Code::UnknownName => "fn main() {\n    { let inner = 1; }\n    prnt(inner);\n    print(null);\n}",
        Code::UnknownType => "var target: Acter;\nvar title: String;",
        Code::UnknownMember => {
            "enum Team { Red }\nfn f(pawn: Pawn) {\n    print(pawn.positon);\n    print(Team.red);\n    [1].psh(2);\n    [pawn].sort();\n}"
        }
        Code::WrongKind => {
            "struct Stats { }\nclass A extends Stats { }\nfn f() {\n    print(Stats);\n    new Stats();\n    Pawn();\n    print([1].len);\n}"
        }
        Code::Private => "class Safe { private var code = 7; }\nfn f(safe: Safe) { print(safe.code); }",
        Code::ReadOnly => {
            "struct Count { var n: int; mut fn bump() { } fn reset() { n = 0; } }\nfn f(limit: int) {\n    let count = Count();\n    count.bump();\n    limit = 1;\n    Pawn.name = \"\";\n}"
        }
        Code::TypeMismatch => {
            "fn f(actor: Actor, pawns: [Pawn], x: any) {\n    let n: int = 1.5;\n    let pawn: Pawn = actor;\n    let all: [Actor] = pawns;\n    if x { }\n    print(n > 0 ? 1 : \"none\");\n}"
        }
        Code::CannotInfer => "var items = [];\nvar target = none;\nvar nothing;",
        Code::BadOperands => {
            "fn f(x: any) {\n    print(\"hp \" + 1);\n    print(x * 2);\n    print(1 == \"1\");\n    print(!3);\n    print(\"abc\"[0]);\n}"
        }
        Code::BadCast => "fn f() {\n    print(1.5 as int);\n    print(1 is int);\n    print(int(\"1\"));\n}",
        Code::BadMapKey => "struct Spot { var x: float; }\nvar names: [Spot: string];",
        Code::BadFormat => "fn f() {\n    print(\"{1:zz}\");\n    print(\"{1.5:x}\");\n}",
        Code::Arguments => {
            "fn add(a: int, b: int = 0) { }\nfn f() {\n    add();\n    add(1, 2, 3);\n    add(1, a: 2);\n    sqrt();\n    new Pawn(1);\n}"
        }
        Code::NotConstant => {
            "var level = 1;\nconst ROLL = random();\nstruct A {\n    var a = level;\n    var b: int = a;\n}\nclass B { @fold var c = level; }"
        }
        Code::Arithmetic => "const A = 1 / 0;\nconst B = 1 << 62 << 64;\nconst C = [1][1];",
        Code::Misplaced => "fn f() {\n    print(self);\n    f;\n    break;\n}",
        Code::MissingReturn => "fn double(n: int) -> int {\n    n * 2;\n}",
        Code::BadPattern => {
            "enum Team { Red }\nfn f(team: Team, other: Team) {\n    match team { Red => { } other => { } }\n}"
        }
        Code::NotExhaustive => {
            "enum Team { Red, Blue, Green }\nfn f(team: Team, n: int) {\n    match team { Team.Red => { } }\n    match n { 0 => { } }\n}"
        }
        Code::Unreachable => {
            "fn f(n: int) {\n    match n { 1 => { } 1 => { } _ => { } }\n    return;\n    print(n);\n}"
        }
        Code::UnusedLocal => "fn f() {\n    let forgotten = 1;\n    let _meant = 2;\n}",
    };
    (source, compile_text(source))
}
