//! What each kind of edit makes the compiler do again, and what the new program shares with the old.

use std::sync::Arc;

use bpvm_bytecode::{Constant, Instr, SourceFile};
use bpvm_compiler::prompt::Prompt;
use bpvm_compiler::{Compilation, ParsedFile};

use super::{Compilers, Texts};

const MAIN: &str = r#"import "units.bps";
fn attack(unit: Unit) { unit.hit(); }
fn heal(unit: Unit) { unit.health = FULL; }
fn main() { print(max(1, 2)); }
"#;
const UNITS: &str = "const FULL = 10;
class Unit {
    var health = 10;
    fn hit(amount: int = 1) { health -= amount; }
    fn show() { print(health); }
}
class Tree { fn hit() { } }
";

fn edited(old: &str, new: &str) -> Texts {
    assert!(MAIN.contains(old) || UNITS.contains(old));
    Texts([("main.bps", MAIN.replacen(old, new, 1)), ("units.bps", UNITS.replacen(old, new, 1))].into())
}

fn warm() -> Compilers {
    let mut compilers = Compilers::new();
    assert!(!compilers.compile(&edited("", "")).has_errors());
    compilers
}

/// How many models a compilation builds, and how many bodies it checks.
fn work_of(compilers: &mut Compilers, texts: &Texts) -> (usize, usize) {
    let before = compilers.running.work();
    compilers.compile(texts);
    let after = compilers.running.work();
    (after.models_built - before.models_built, after.bodies_checked - before.bodies_checked)
}

#[test]
fn an_edit_checks_only_the_bodies_that_depend_on_it() {
    for (old, new, work) in [
        ("", "", (0, 0)),
        ("health -= amount", "health -= 2 * amount", (0, 1)),
        ("class Unit {", "/// Documented.\nclass Unit {", (1, 0)),
        ("var health = 10;", "var health = 20;", (1, 0)),
        ("var health = 10;", "var armor = 0; var health = 10;", (1, 0)),
        ("fn show()", "fn hide() { } fn show()", (1, 1)),
        ("const FULL = 10;", "const FULL = 20;", (1, 1)),
        ("amount: int = 1", "amount: int = 2", (1, 2)),
        ("var health = 10;", "var health = 10.0;", (1, 3)),
        ("const FULL", "fn max(a: int, b: int) -> int { return a; } const FULL", (1, 2)),
    ] {
        assert_eq!(work_of(&mut warm(), &edited(old, new)), work, "{new}");
    }
}

#[test]
fn a_syntax_error_in_a_body_costs_only_its_file_and_its_mending_only_that_body() {
    let mut compilers = warm();
    assert_eq!(work_of(&mut compilers, &edited("unit.hit();", "unit.")), (0, 3));
    assert_eq!(work_of(&mut compilers, &edited("unit.hit();", "unit.show();")), (0, 1));
}

#[test]
fn a_model_with_a_mistake_is_built_once_for_each_text() {
    let (mut compilers, texts) = (warm(), edited("var health = 10;", "var health = 10; var foe: Foe;"));
    assert_eq!(work_of(&mut compilers, &texts).0, 1);
    assert_eq!(work_of(&mut compilers, &texts).0, 0);
    assert!(compilers.compile(&texts).has_errors());
}

#[test]
fn a_new_program_shares_all_that_is_the_same_with_the_old() {
    let mut compilers = warm();
    let old = compilers.compile(&edited("", "")).program;
    let new = compilers.compile(&edited("health -= amount", "health -= 2 * amount")).program;
    assert!(old.functions.iter().zip(&new.functions).all(|(old, new)| Arc::ptr_eq(old, new)));
    let [old_show, new_show] = [&old, &new].map(|program| &program.classes[0].methods[1]);
    assert_ne!(old_show.origin, new_show.origin);
    assert!(Arc::ptr_eq(old_show.code.as_ref().unwrap(), new_show.code.as_ref().unwrap()));

    let newer = compilers.compile(&edited("fn main()", "fn other() { } fn main()")).program;
    let newest = compilers.compile(&edited("fn main()", "fn another() { } fn main()")).program;
    assert!(newer.classes.iter().zip(&newest.classes).all(|(old, new)| Arc::ptr_eq(old, new)));
}

#[test]
fn a_statement_at_the_prompt_builds_no_model_and_checks_no_function() {
    let mut compilers = warm();
    let before = compilers.running.work();
    let (mut files, report) = compilers.load(&edited("", ""));
    let input = SourceFile::new("<repl>".into(), "attack(new Unit()); FULL".into());
    let file = files.add(Arc::new(ParsedFile::of_input(Arc::new(input))));
    let (compilation, agenda) =
        compilers.running.compile_input(&files, Prompt { file, globals: &[], number: 1, earlier: &[] }, report);
    assert!(!compilation.has_errors());
    assert_eq!((agenda.steps.len(), agenda.value.is_some()), (1, true));
    assert_eq!(compilers.running.work(), before);
}

#[test]
fn an_instance_is_compiled_again_only_with_its_generic_body() {
    let program = |first: &str, main: &str, extra: &str| {
        let generics = format!(
            "fn first<T>(items: [T]) -> T {{ {first} return items[0]; }} fn same<T>(x: T) -> T {{ return x; }}"
        );
        let text = format!(
            "{generics} fn main() {{ print(first([1])); print(first([true])); print(same(1)); {main} }} {extra}"
        );
        Texts([("main.bps", text)].into())
    };
    let mut compilers = Compilers::new();
    assert_eq!(work_of(&mut compilers, &program("", "", "")), (1, 3 + 3));
    assert_eq!(work_of(&mut compilers, &program("", "print(same(2.0));", "")), (0, 1 + 1));
    assert_eq!(work_of(&mut compilers, &program("print(1);", "print(same(2.0));", "")), (0, 1 + 2));
    assert_eq!(work_of(&mut compilers, &program("print(1);", "print(same(2.0));", "class Unit { }")), (1, 0));
}

#[test]
fn an_edit_to_a_body_reads_no_table_again() {
    const SCRIPT: &str = "struct Row { var n: int; }
fn main() { print(1); let rows: [Row] = import \"rows.csv\"; print(rows); }
const ROWS: [Row] = import \"rows.csv\";
const ACTS = [|| 1];";
    let texts =
        |number, table: &str| Texts([("main.bps", SCRIPT.replace("(1)", number)), ("rows.csv", table.into())].into());
    // The rows of the constant, and those of the import in `main`.
    let rows = |compilation: Compilation| {
        let code = compilation.program.functions[0].code.clone().unwrap();
        let literals =
            code.instrs.iter().filter_map(|it| if let Instr::Const { value, .. } = it { Some(value) } else { None });
        let values = [&compilation.program.constants[0].value].into_iter().chain(literals);
        Vec::from_iter(values.filter_map(|it| if let Constant::Array(rows) = it { Some(rows.clone()) } else { None }))
    };
    let (mut compilers, table) = (Compilers::new(), "n,notes\n1,one\n");
    let before = rows(compilers.compile(&texts("(1)", table)));
    let after = rows(compilers.compile(&texts("(1000)", table)));
    assert!(before.len() == 2 && before.iter().zip(&after).all(|(before, after)| Arc::ptr_eq(before, after)));

    assert_eq!(work_of(&mut compilers, &texts("(1000)", "n\n2\n")), (1, 1));
    for (number, table, is_sound) in
        [("(2)", table, true), ("(20)", table, true), ("(20)", "n\nx", false), ("(2)", "n", true)]
    {
        assert_eq!(compilers.agrees_on(&texts(number, table)), is_sound);
    }
}

#[test]
fn a_name_of_a_module_concerns_only_the_bodies_that_it_hides_another_from() {
    let program = |body: &str, extra: &str| {
        let text = format!(
            "fn luck() -> int {{ return 1; }} fn main() {{ print(luck()); }}
             module frost {{ fn first() {{ {body} }} fn roll() {{ print(luck()); }} {extra} }} fn last() {{ luck(); }}"
        );
        Texts([("main.bps", text)].into())
    };
    let mut compilers = Compilers::new();
    assert_eq!(work_of(&mut compilers, &program("", "")), (1, 5));
    assert_eq!(work_of(&mut compilers, &program("print(\"a long line that moves what follows\");", "")), (0, 1));
    assert_eq!(work_of(&mut compilers, &program("", "")), (0, 1));
    assert_eq!(work_of(&mut compilers, &program("", "fn luck() -> int { return 2; }")), (1, 2));
    assert_eq!(work_of(&mut compilers, &program("", "")), (1, 1));
}
