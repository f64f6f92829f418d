//! Types and functions that are put together at run time.

use std::fs;

use bpvm::define::{Accessor, Class, Definition, Enum, Field, Function, Struct, Variant};
use bpvm::{Actor, Builder, Context, ErrorKind, Handle, Type, Value, Vm, internal};

use crate::{fails, load, run};

/// Asserts whether each script compiles, and that it does the same against the declarations as against the host.
#[track_caller]
pub(crate) fn agrees(host: Builder, scripts: &[(&str, bool)]) {
    let mut vm = host.build().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let [api, script] = ["api.bps", "script.bps"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    fs::write(&api, vm.declarations()).unwrap();
    let api = internal::read_declarations(&api).unwrap();
    for &(source, compiles) in scripts {
        fs::write(&script, source).unwrap();
        let [against_file, against_host] = [&api, internal::host_api(&vm)]
            .map(|api| internal::compile_file(&script, api).map(|(program, _)| internal::disassemble(&program)));
        assert_eq!(against_host.is_ok(), compiles, "{source}: {against_host:?}");
        assert_eq!(format!("{against_file:?}"), format!("{against_host:?}"), "{source}");
        assert_eq!(vm.load_file(&script).is_ok(), compiles, "{source}");
    }
}

/// Asserts that the declarations have each of these pieces.
#[track_caller]
pub(crate) fn declares(vm: &Vm, pieces: &[&str]) {
    let declarations = vm.declarations();
    for piece in pieces {
        assert!(declarations.contains(piece), "no `{piece}` in:\n{declarations}");
    }
}

fn int(name: &str) -> Field {
    Field::new(name, Type::of::<i64>())
}

fn host() -> Builder {
    let loot: Type = Struct::new("Loot").doc("What is found.").field(int("gold").default(10).doc("In coins.")).into();
    let lock: Type = Enum::new("Lock")
        .variant(Variant::new("Open").doc("Anyone may."))
        .variant(Variant::new("Code").field(int("digits").default(4)))
        .variant(Variant::new("Bribe").field(int("least").default(7)).field(Field::new("loot", loot.clone())))
        .into();
    let chest: Type = Class::new("Chest")
        .doc("It holds loot.")
        .extends(Type::of::<Handle<Actor>>())
        .property(Field::new("loot", loot.clone()))
        .property(Field::new("lock", lock))
        .property(int("serial").default(3).read_only())
        .property(int("knocks").transient())
        .property(Field::new("tags", Type::of::<Vec<String>>()).default(vec!["wood"]))
        .event("opened", [int("gold").doc("How much was in it.")])
        .into();
    let open = |cx: &mut Context, chest: Handle| cx.emit(&chest, "opened", (5,));
    let noise = |cx: &mut Context, chest: Handle| cx.get::<i64>(&chest, "knocks").map(|knocks| knocks * 10);
    let set_noise = |cx: &mut Context, chest: Handle, noise: i64| cx.set(&chest, "knocks", noise / 10);
    let first = |_: &mut Context, arguments: &[Value]| Ok(arguments[0].clone());
    let second = |_: &mut Context, arguments: &[Value]| Ok(arguments[1].clone());
    Vm::builder()
        .define(Class::new("Safe").extends(chest.clone()).property(int("walls").default(2)))
        .define(Function::new("open", open).method_of(chest.clone()))
        .define(Function::new("weight", |_: Handle| 20).method_of(chest.clone()).overridable())
        .define(Function::new("limit", || 99).static_of(chest.clone()))
        .define(Accessor::new(chest, "noise", noise).setter(set_noise).doc("In decibels."))
        .define(Function::dynamic("same", [loot.clone()], Some(loot.clone()), first).method_of(loot.clone()))
        .define(
            Function::dynamic("last", [loot.clone(), loot.clone()], Some(loot.clone()), second)
                .method_of(loot)
                .operator("+"),
        )
        .define(
            Function::new("heal", |points: i64, times: i64| points * 10 + times)
                .doc("Gives health back.")
                .param("points", "How many.")
                .param("times", ""),
        )
}

#[track_caller]
fn refused(definition: impl Definition, words: &str) {
    fails(Vm::builder().define(definition).build(), ErrorKind::Definition, words);
}

#[test]
fn structs_and_enums_have_their_defaults_and_methods() {
    let source = "fn check() {
        assert_eq(Loot().gold, 10); assert_eq(Loot(3).same().gold, 3); assert_eq((Loot(1) + Loot(2)).gold, 2);
        var lock: Lock; assert_eq(lock, Lock.Open);
        assert_eq(Lock.Code(), Lock.Code(4)); assert_eq(Lock.Bribe(), Lock.Bribe(7, Loot(10)));
        assert_eq(heal(times: 2, points: 1), 12);
    }";
    run(&mut load(host(), source), "check");
}

#[test]
fn a_class_has_its_members_and_can_be_extended() {
    let source = r#"class Vault extends Safe { default loot.gold = 50; override fn weight() -> int { return super.weight() + walls; } }
        var found = 0;
        fn check() {
            let chest: Chest = new Vault();
            assert_eq([chest.loot.gold, chest.serial, chest.weight(), Chest.limit()], [50, 3, 22, 99]);
            chest.noise = 30; chest.noise += 10; assert_eq([chest.knocks, chest.noise], [4, 40]);
            chest.opened.bind(|gold: int| { found += gold; }); chest.open(); assert_eq(found, 5);
            chest.tags.push("iron"); assert_eq(new Chest().tags, ["wood"]);
        }"#;
    run(&mut load(host(), source), "check");
}

#[test]
fn an_object_keeps_its_properties_through_a_reload_and_a_save() {
    let source = "var safe = new Safe(loot: Loot(8), lock: Lock.Code(6), knocks: 2, walls: 5);
                  fn show() -> string { return \"{safe.loot.gold} {safe.lock == Lock.Code(6)} {safe.knocks} {safe.walls}\"; }";
    let mut vm = load(host(), source);
    vm.load_source("test.bps", &format!("class Other extends Safe {{ }} {source}")).unwrap();
    vm.collect_garbage();
    assert_eq!(vm.call_function::<String>("show", ()).unwrap(), "8 true 2 5");
    let mut save = Vec::new();
    vm.save(&mut save).unwrap();
    let mut vm = load(host(), source);
    vm.restore(&save[..]).unwrap();
    assert_eq!(vm.call_function::<String>("show", ()).unwrap(), "8 true 0 5");
}

#[test]
fn the_declarations_have_the_names_and_docs() {
    declares(
        &host().build().unwrap(),
        &[
            "/// What is found.\nstruct Loot {\n    /// In coins.\n    var gold: int = 10;",
            "/// Anyone may.\n    Open",
            "/// It holds loot.",
            "class Safe extends Chest",
            "/// - `gold`: How much was in it.",
            "/// In decibels.",
            "/// Gives health back.\n///\n/// - `points`: How many.\nfn heal(points: int, times: int) -> int",
        ],
    );
    agrees(
        host(),
        &[
            (
                "fn f(c: Safe) -> Loot { c.noise += heal(points: 1, times: Chest.limit()); return c.loot + c.loot.same(); }",
                true,
            ),
            ("fn f(c: Chest) { c.lock = Lock.Bribe(); c.opened.bind(|gold: int| { print(gold); }); }", true),
            ("class Box extends Safe { default walls = 1; override fn weight() -> int { return 1; } }", true),
            ("class Box extends Chest { override fn open() { } }", false),
            ("fn f(c: Chest) { c.serial = 1; }", false),
        ],
    );
}

#[test]
fn the_unnamed_parameters_of_a_method_count_from_the_one_after_its_receiver() {
    let (crate_type, int): (Type, _) = (Class::new("Crate").into(), Type::of::<i64>());
    let dynamic =
        |name| Function::dynamic(name, [crate_type.clone(), int.clone(), int.clone()], None, |cx, _| cx.value(0));
    let host = Vm::builder()
        .define(dynamic("push").method_of(crate_type.clone()))
        .define(dynamic("pull").method_of(crate_type.clone()).param("force", ""))
        .define(Function::new("lift", |_: Handle, _: i64| ()).method_of(crate_type.clone()));
    let methods = ["fn push(arg1: int, arg2: int)", "fn pull(force: int, arg2: int)", "fn lift(a: int)"];
    declares(&host.build().unwrap(), &methods);
}

#[test]
fn a_dynamic_result_of_another_type_is_an_error() {
    let lie = Function::dynamic("lie", [], Some(Type::of::<i64>()), |cx, _| cx.value("seven"));
    let quiet = Function::dynamic("quiet", [], None, |cx, _| cx.value("dropped"));
    let mut vm = load(Vm::builder().define(lie).define(quiet), "fn f() -> int { return lie(); } fn g() { quiet(); }");
    fails(vm.call_function::<i64>("f", ()), ErrorKind::Script, "expected `int`, found `string`");
    run(&mut vm, "g");
}

#[test]
fn a_bad_type_is_refused() {
    refused(Struct::new("my::Loot"), "`my::Loot` is not a name that scripts can write");
    refused(Struct::new(""), "is not a name that scripts can write");
    refused(Struct::new("Loot").field(int("gold")).field(int("gold")), "`Loot.gold` is already taken");
    refused(Struct::new("Loot").field(int("gold").default("ten")), "the default of `Loot.gold` is refused");
    refused(Struct::new("Loot").field(Field::new("gem", Type::struct_named("Gem"))), "`Gem`, which the host does not");
    refused(Enum::new("Lock"), "`Lock` needs a variant");
    refused(Class::new("Chest").extends(Type::of::<i64>()), "`int`, which is not a class");
    refused(Class::new("Chest").extends(Type::class_named("Chest")), "`Chest` is its own ancestor");
    refused(Class::new("Chest").property(int("shut")).event("shut", []), "`Chest.shut` is already taken");
    let other = Struct::new("Loot").field(int("gems"));
    fails(host().define(other).build(), ErrorKind::Definition, "`Loot` is already taken");
}

#[test]
fn a_type_that_holds_itself_is_refused() {
    refused(Struct::new("Nest").field(Field::new("inner", Type::struct_named("Nest"))), "Nest");
    let link = Variant::new("Link").field(Field::new("next", Type::enum_named("Chain")));
    refused(Enum::new("Chain").variant(link), "Chain");
}

#[test]
fn a_bad_parameter_name_is_refused() {
    let add = || Function::new("add", |a: i64, b: i64| a + b);
    refused(add().param("a", "").param("b", "").param("c", ""), "`add` has more names than parameters");
    refused(add().param("a", "").param("a", ""), "`add` has two parameters of one name");
    refused(add().param("two words", ""), "`add` has a parameter whose name scripts cannot write");
    refused(Class::new("Chest").event("shut", [int("by"), int("by")]), "`Chest.shut.by` is already taken");
}

#[test]
fn a_bad_member_is_refused() {
    let (loot, chest) = (Type::from(Struct::new("Loot")), Type::from(Class::new("Chest")));
    refused(Function::new("size", || 1).method_of(loot.clone()), "has to take a `Loot` first");
    refused(Function::new("twice", |n: i64| n).method_of(Type::of::<i64>()), "`int` is not a type of the host's");
    refused(Accessor::new(loot.clone(), "size", |_: Value| 1), "the accessor `Loot.size` needs an owner");
    refused(Accessor::new(chest.clone(), "size", |_: Handle| 1).setter(|_: Handle, _: String| ()), "Chest.size");
    refused(Function::new("mix", |a: Value, _: Value| a).method_of(loot.clone()).operator("^"), "mix");
    refused(Function::new("negate", |a: Value| a).method_of(loot.clone()).operator("*"), "negate");
    refused(Function::new("size", |_: Value| 1).method_of(loot).overridable(), "size");
    refused(Function::new("limit", || 1).static_of(chest).overridable(), "limit");
}

#[test]
fn an_option_of_methods_is_refused_on_a_free_function() {
    refused(Function::new("add", |a: i64, b: i64| a + b).operator("+"), "add");
    refused(Function::new("one", || 1).overridable(), "one");
}

#[test]
fn any_text_is_a_doc_that_loads_back() {
    let text = "One.\r\nfn two() { }\rfn three() { }\n\n*/ \"é\" {";
    let host = Vm::builder().define(Struct::new("Loot").doc(text).field(int("gold").doc(text)));
    agrees(
        host,
        &[("fn f() -> Loot { return Loot(1); }", true), ("fn f() { two(); }", false), ("fn f() { three(); }", false)],
    );
}

#[test]
fn a_read_only_field_of_a_struct_is_the_same_in_the_declarations() {
    let host = Vm::builder().define(Struct::new("Loot").field(int("gold").read_only()).field(int("gems").transient()));
    agrees(
        host,
        &[
            ("fn f() { var loot = Loot(1); loot.gems = 2; }", true),
            ("fn f() { var loot = Loot(1); loot.gold = 2; }", false),
        ],
    );
}
