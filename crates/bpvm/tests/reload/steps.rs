//! What a reload promises about itself: what it leaves in place, what it does not touch, and what it gives back.

use std::sync::{Arc, Mutex};

use bpvm::internal::reinstancer::{self, Edit, Options, Plan, Report};
use bpvm::internal::{self, Program, Symbol, Type};
use bpvm::{ErrorKind, Vm};

use crate::live::{Live, PROGRAM};

const UNIT: &str = "class Unit { var hp = 1; fn power() -> int { return hp; } } let u = new Unit(hp: 7);";

/// The program that a VM would have for this source.
fn compile(source: &str) -> Arc<Program> {
    internal::machine(&mut Live::new(source).vm).heap().schema().program().clone()
}

fn plan(live: &mut Live, source: &str) -> Plan {
    Plan::new(internal::machine(&mut live.vm).heap().schema().program().clone(), compile(source), &Options::default())
}

/// The addresses of the class `Unit` and of the body of the first global.
fn addresses(live: &mut Live) -> (usize, usize) {
    let heap = internal::machine(&mut live.vm).heap();
    let globals = heap.globals().block().unwrap();
    let Ok(bpvm_object::Value::Object(unit)) = globals.get(&globals.structure().own_properties()[0]) else { panic!() };
    assert!(std::ptr::eq(unit.class(), heap.class(heap.schema().find_class("Unit").unwrap())));
    (std::ptr::from_ref(unit.class()).addr(), unit.block().unwrap().address().addr().get())
}

#[test]
fn class_keeps_its_address_and_only_a_layout_edit_moves_an_instance() {
    let mut live = Live::new(UNIT);
    let (class, body) = addresses(&mut live);
    live.edit(&UNIT.replace("return hp", "return hp * 2"));
    assert_eq!(addresses(&mut live), (class, body));
    live.edit(&UNIT.replace("hp = 1", "hp = 2"));
    assert_eq!(addresses(&mut live), (class, body));
    live.edit(&UNIT.replace("var hp", "var mana = 0; var hp"));
    assert_eq!(addresses(&mut live).0, class);
    assert_ne!(addresses(&mut live).1, body);
}

#[test]
fn only_an_edit_that_can_reach_objects_walks_the_heap() {
    let mut live = Live::new(UNIT);
    for (source, walks) in [
        (UNIT.to_owned(), false),
        (UNIT.replace("return hp", "return hp * 2"), false),
        (UNIT.replace("fn power", "fn strength"), false),
        (format!("{UNIT} var more = [1]; fn extra() {{ }} class Other {{ }} struct S {{ }}"), false),
        (UNIT.replace("var hp", "var mana = 0; var hp"), true),
        (UNIT.replace("hp = 1", "hp = 2"), true),
    ] {
        let plan = plan(&mut live, &source);
        let walked = reinstancer::prepare(internal::machine(&mut live.vm), &plan, |it| it.walked_the_heap());
        assert_eq!(walked.unwrap(), walks, "{source}");
    }
}

#[test]
fn steps_can_be_taken_one_at_a_time() {
    let mut live = Live::new(UNIT);
    let plan =
        plan(&mut live, &UNIT.replace("var hp", "override fn on_reloaded() { print(hp); } var mana = 3; var hp"));
    assert!(plan.changes().iter().all(|change| matches!(change.edit, Edit::Added(_))));
    assert_eq!(Report::of_plan(&plan).to_string(), "Unit.mana: property added\nUnit.on_reloaded: method added\n");

    let before = live.save();
    reinstancer::prepare(internal::machine(&mut live.vm), &plan, |prepared| drop(prepared)).unwrap();
    assert_eq!(live.save(), before);

    let applied = reinstancer::prepare(internal::machine(&mut live.vm), &plan, |prepared| prepared.apply()).unwrap();
    assert!(live.save().contains("mana") && live.take_printed().is_empty());
    let outcome = applied.notify(internal::machine(&mut live.vm));
    assert_eq!(outcome.report.count(reinstancer::Effect::Migrated), 1);
    assert_eq!(live.take_printed(), ["7"]);
}

#[test]
fn refused_reload_changes_nothing() {
    let mut live = Live::new(UNIT);
    let before = (live.save(), addresses(&mut live));
    assert_eq!(
        live.vm.load_source(PROGRAM, &UNIT.replace("var hp", "var health")).unwrap_err().kind(),
        ErrorKind::Compile
    );
    assert_eq!((live.save(), addresses(&mut live)), before);
    assert_eq!(live.show(&["u.power()"]), "7");
}

#[test]
fn files_are_planned_and_reloaded_and_a_failing_hook_undoes_nothing() {
    let file = Arc::new(Mutex::new(format!("{UNIT} let v = new Unit();")));
    let disk = file.clone();
    let mut vm = Vm::builder().loader(move |_: &str| Ok(disk.lock().unwrap().clone())).build().unwrap();
    vm.load_file(PROGRAM).unwrap();
    assert!(vm.reload().unwrap().is_empty());

    let edited =
        file.lock().unwrap().replace("var hp", "override fn on_reloaded() { error(\"no\"); } var mana = 3; var hp");
    *file.lock().unwrap() = edited;
    let (planned, unit) = (vm.plan_reload().unwrap(), vm.global::<bpvm::Handle>("u").unwrap());
    assert_eq!(vm.get::<i64>(&unit, "mana").unwrap_err().kind(), ErrorKind::NotFound);
    let report = vm.reload().unwrap();
    assert_eq!(report.to_string(), planned.to_string());
    assert_eq!(report.errors().iter().map(bpvm::Error::message).collect::<Vec<_>>(), ["no", "no"]);
    assert_eq!(vm.get::<i64>(&unit, "mana").unwrap(), 3);
}

#[test]
fn reverting_a_program_reverts_its_renames() {
    let before = "enum E { A, B } class Unit { var hp = 1; var e: E; } var u: Unit;";
    let mut live = Live::new(before);
    live.run("u = new Unit(hp: 7, e: E.B);");
    let after = "enum E { A, @was(\"B\") C } @was(\"Unit\") class Hero { @was(\"hp\") var health = 1; var e: E; } @was(\"u\") var h: Hero;";
    let machine = internal::machine(&mut live.vm);
    reinstancer::reload(machine, compile(after), &Options::default()).unwrap();
    reinstancer::reload(machine, compile(before), &Options::default()).unwrap();
    assert_eq!(live.show(&["u", "u.hp", "u.e"]), "Unit#1 7 E.B");
}

#[test]
fn fresh_global_forgets_its_value() {
    let mut live = Live::new("var a = 1; var b = 1;");
    live.run("a = 2; b = 2;");
    let options = Options { fresh_globals: ["a".into()].into(), ..Options::default() };
    reinstancer::reload(internal::machine(&mut live.vm), compile("var a = 1; var b = 1;"), &options).unwrap();
    assert_eq!(live.show(&["a", "b"]), "1 2");
}

#[test]
fn type_follows_renames_and_falls_back_to_an_ancestor() {
    let program = compile("class A { } class B extends A { } struct S { }");
    let new_name = |name: &Arc<str>| (&**name == "A").then(|| "Z".into());
    let parent = |class: &Symbol| program.classes.iter().find(|def| def.symbol == *class)?.parent.clone();
    let follow = |ty| reinstancer::surviving_type(&Type::array(ty), &parent, &new_name).map(|ty| ty.to_string());
    assert_eq!(follow(Type::Object(Symbol::script("B"))), Ok("[Z]".into()));
    assert_eq!(follow(Type::Struct(Symbol::script("S"))), Err("S".into()));
}

#[test]
fn edits_in_the_middle_of_a_collection_lose_nothing() {
    let program = |n| {
        let global = if n % 2 == 0 { "var name: string;" } else { "" };
        format!(
            "class Unit {{ var tag = \"t{n}\"; }} let all: [Unit] = []; var bag = \"b{n}\"; {global}
                 fn churn() {{ for i in 0..900 {{ all.push(new Unit(tag: \"{{i}}\")); }} }}"
        )
        .replace(&format!("t{n}"), "t")
    };
    let mut live = Live::new(&program(0));
    live.run("name = \"a{1}\";");
    let mut while_marking = 0;
    for n in 1..=120 {
        live.vm.call_function::<()>("churn", ()).unwrap();
        while_marking += usize::from(internal::machine(&mut live.vm).heap().is_marking());
        live.vm.load_source(PROGRAM, &program(n)).unwrap();
    }
    assert!(while_marking > 0);
    live.verify();
    assert_eq!(live.show(&["name", "bag", "all[107999].tag"]), "a1 b120 899");
}
