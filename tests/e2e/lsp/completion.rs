//! Completion and signature help, in code that does not parse.

use serde_json::{Value, json};

use super::client::Editor;
use crate::sandbox::PROGRAM;

const PRELUDE: &str = "
enum Team { Red, Blue }
struct Stats { var armor = 1; var crit: float; }
class Blend extends Component { @fold var curve = 1.0; @pin var alpha = 0.5; var elapsed = 0.0; }
class Enemy extends Pawn {
    var health = 100.0;
    var stats: Stats;
    private var secret = 1;
    component walk: Blend;
    event died(killer: Actor);
    /// Hurts it.
    fn hit(amount: float, times: int = 1) -> bool { return true; }
}
";

/// Code, the labels that it must be offered, and those that it must not.
const CASES: &[(&str, &str, &str)] = &[
    ("fn f(e: Enemy) { e.§ }", "health hit velocity position destroy take_parked", "secret print e"),
    ("class Boss extends Enemy { fn f() { § } }", "parked take_parked", "push"),
    ("fn f(e: Enemy) { e.hea§lth = 1.0; }", "health", "print"),
    ("fn f(e: Enemy) {\n    if e.stats.§\n}", "armor crit", "health"),
    ("fn f(e: Enemy) {\n    if true { } else if (1 + e.§", "health", "armor"),
    ("fn f(all: [Enemy]) { print(max(1, all[0].position.§\n}", "x z cross length", "health"),
    ("fn f(e: Enemy) { print(\"hp {e.§}\"); }", "health", "print"),
    ("fn f(e: Enemy) {\n    print(\"hp {e.§\n}", "health", "print"),
    ("fn f() {\n    let e = new Enemy()\n    e.§\n}", "health", "print"),
    ("fn f(x: any) { (x as Enemy).§ }", "health", "print"),
    ("fn f() { new Enemy(health: 1.0).§ }", "health hit", "super_class"),
    ("fn f() { Enemy.§ }", "health super_class", "hit"),
    ("fn f() { for e in actors(Enemy) { e.§ } }", "health", "print"),
    ("fn f() { \"a\".§ }", "len to_upper", "push"),
    ("fn f() { let a = [1]; let b = [0; a.§ }", "push sort", "keys"),
    ("fn f(t: Team) { match t { Team.Red => { } Team.§ } }", "Red Blue values", "print"),
    ("fn f(a: int) { { let b = 1; } let c = 2; §\n let d = 3; }", "a c f Enemy print PI while", "b d health"),
    ("let x = §", "Enemy sqrt true", "while"),
    ("class Boss extends Enemy { fn f() { § } }", "health hit position print", "secret"),
    ("class Boss extends Enemy { fn f() { super.§ } }", "hit tick", "health f"),
    ("class Boss extends Enemy { default § }", "health velocity", "hit print"),
    ("class Boss extends Enemy { default stats.§ }", "armor", "health"),
    ("class Boss extends Enemy { override fn tick(dt: float) { } override fn § }", "hit construct", "tick destroy"),
    ("class Boss extends Enemy { § }", "var override default", "health"),
    ("class Boss extends §", "Enemy Pawn", "print"),
    ("class Boss { var team: [§ }", "Team int", "print"),
    ("fn f(a: int = 1, b: §) { }", "Stats float", "print"),
    ("fn f() { let s: § }", "Stats", "print"),
    ("fn f(a: int) { let s = Stats(armor: § }", "a", "crit:"),
    ("fn f() { new Enemy(health: 1.0, § }", "stats: velocity:", "secret: hit: print"),
    ("fn f(e: Enemy) { e.hit(§ }", "e amount: times:", "health"),
    ("class Boss extends Enemy { dynamic walk.§ }", "curve", "elapsed"),
    ("class Boss extends Enemy { component run: Blend { connect § } }", "alpha", "curve health"),
    ("class Boss extends Enemy { component run: Blend { connect alpha = stats.§ } }", "crit", "alpha"),
    ("class Boss extends Enemy { component run: Blend { § } }", "default connect", "var"),
    ("fn f(e: Enemy) { e.walk.§ }", "curve owner", "health"),
    ("fn f(e: Enemy) { e.died.§ }", "bind unbind emit", "push"),
    ("async fn f(e: Enemy) { let killer = await e.died; killer.§ }", "position", "health"),
    ("async fn f() { let task = async f(); task.§ }", "cancel is_running", "print"),
    ("async fn f() { await § }", "delay next_frame f", "while"),
    ("@§", "was test", "class"),
    ("§", "class fn import", "print"),
    ("fn f() { let § }", "", "print"),
    ("fn f(e: Enemy) { // e.§\n}", "", "health"),
    ("fn f(e: Enemy) { print(\"e.§\"); }", "", "health e"),
];

fn complete(editor: &mut Editor, code: &str) -> Vec<Value> {
    editor.edit(PROGRAM, &format!("{PRELUDE}{code}"));
    editor.ask("completion", json!({})).unwrap().as_array().cloned().unwrap_or_default()
}

#[test]
fn offers_what_is_in_sight() {
    let mut editor = Editor::on(&[]);
    let mut wrong = Vec::new();
    for (code, wanted, unwanted) in CASES {
        let items = complete(&mut editor, code);
        let is_offered = |label: &&str| items.iter().any(|item| item["label"] == *label);
        wrong.extend(
            wanted.split_whitespace().filter(|label| !is_offered(label)).map(|label| format!("{code:?} lacks {label}")),
        );
        wrong.extend(unwanted.split_whitespace().filter(is_offered).map(|label| format!("{code:?} offers {label}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_override_is_written_out() {
    let items = complete(&mut Editor::on(&[]), "class Boss extends Enemy { override § }");
    assert_eq!(items[0]["insertText"], "fn hit(amount: float, times: int = 1) -> bool");
    assert_eq!(items[0]["documentation"]["value"], "Hurts it.");
}

#[test]
fn signature_help_marks_the_parameter() {
    let mut editor = Editor::on(&[]);
    for (code, expected) in [
        ("e.hit(§", "hit(«amount: float», times: int = 1) -> bool"),
        ("e.hit(max(1, 2), §);", "hit(amount: float, «times: int = 1») -> bool"),
        ("e.hit(times: [1, §", "hit(amount: float, «times: int = 1») -> bool"),
        ("e.hit(12§", "hit(«amount: float», times: int = 1) -> bool"),
        ("e.hit(sqrt(§", "sqrt(«x: float») -> float"),
        ("assert(true, \"a, §", "assert(condition: bool, «message: string»)"),
        ("[e].insert(0, §", "insert(index: int, «value: Enemy»)"),
        ("e.died.emit(§", "emit(«killer: Actor»)"),
        ("e.died.bind(§", "bind(«handler: fn(Actor)»)"),
        ("Stats(1, §", "Stats(armor: int = 1, «crit: float = 0.0»)"),
        ("let g = e.hit; g(§", "fn(«float», int) -> bool"),
    ] {
        editor.edit(PROGRAM, &format!("{PRELUDE}fn f(e: Enemy) {{\n    {code}\n}}"));
        let help = editor.ask("signatureHelp", json!({})).unwrap();
        let number = |value: &Value| value.as_u64().expect(code) as usize;
        let signature = &help["signatures"][number(&help["activeSignature"])];
        let range = &signature["parameters"][number(&help["activeParameter"])]["label"];
        let mut label = signature["label"].as_str().unwrap().to_string();
        label.insert(number(&range[1]), '»');
        label.insert(number(&range[0]), '«');
        assert_eq!(label, expected);
    }
}
