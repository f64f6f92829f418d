//! Hot reload as a host sees it: handles and Rust values go on.

use bpvm::{Actor, ErrorKind, Ref, Value, Vm};

use crate::lifetimes::{Tracked, alive, is_alive};
use crate::{fails, load};

#[derive(Default, bpvm::Native)]
#[bpvm(extends = Actor)]
struct Prop {
    #[bpvm(property)]
    door: Option<Ref<Door>>,
    notes: Vec<String>,
    tracked: Tracked,
}

#[derive(Default, bpvm::Native)]
#[bpvm(extends = Prop)]
struct Door {
    #[bpvm(property)]
    width: f32,
    tracked: Tracked,
}

#[derive(Default, bpvm::Native)]
#[bpvm(extends = Prop)]
struct Window {
    #[bpvm(property)]
    width: f64,
    tracked: Tracked,
}

fn house(source: &str) -> Vm {
    load(Vm::builder().class::<Door>().class::<Window>(), source)
}

#[test]
fn hidden_fields_move_untouched() {
    let mut vm = house("class Gate extends Door { var a = 1; }");
    let gate = vm.find_class::<Prop>("Gate").unwrap().create(&mut vm).unwrap();
    gate.borrow_mut(&mut vm).unwrap().notes.push("oiled".into());
    let state =
        |vm: &Vm| gate.borrow(vm).map(|prop| (prop.tracked.0, prop.notes.as_ptr(), prop.notes.clone())).unwrap();
    let before = state(&vm);
    vm.load_source("test.bps", "class Gate extends Door { var b: Vec3; var a = 1.0; }").unwrap();
    vm.collect_garbage();
    assert_eq!((state(&vm), vm.get::<f64>(&gate, "a").unwrap()), (before, 1.0));
}

#[test]
fn a_new_native_parent_drops_and_builds_only_the_parts_that_differ() {
    let mut vm = house("class Hole extends Door { }");
    let hole = vm.find_class::<Door>("Hole").unwrap().create_with(&mut vm, [("width", 2.5.into())]).unwrap();
    let frame = vm.find_class::<Prop>("Prop").unwrap().create_with(&mut vm, [("door", hole.clone().into())]).unwrap();
    let (prop, door) = (hole.upcast::<Prop>().borrow(&vm).unwrap().tracked.0, hole.borrow(&vm).unwrap().tracked.0);
    vm.collect_garbage();
    let before = alive();

    vm.load_source("test.bps", "class Hole extends Window { }").unwrap();
    vm.collect_garbage();
    let window = hole.cast::<Window>(&vm).unwrap().borrow(&vm).unwrap();
    assert_eq!((window.width, is_alive(window.tracked.0), is_alive(door)), (2.5, true, false));
    assert_eq!((hole.upcast::<Prop>().borrow(&vm).unwrap().tracked.0, is_alive(prop), alive()), (prop, true, before));
    fails(hole.borrow(&vm).map(drop), ErrorKind::Type, "`Door`");
    assert_eq!(vm.get::<Value>(&frame, "door").unwrap(), Value::None);
    drop(vm);
    assert_eq!(alive(), 0);
}

#[test]
fn typed_handles_run_the_new_code() {
    let source =
        |n: &str| format!("class A {{ fn get() -> int {{ return {n}; }} }} fn get() -> int {{ return -{n}; }}");
    let mut vm = house(&source("1"));
    let (function, method) = (vm.function::<(), i64>("get").unwrap(), vm.method::<(), i64>("A", "get").unwrap());
    let (class, a) = (vm.find_class::<bpvm::Object>("A").unwrap(), vm.create("A").unwrap());
    let both = |vm: &mut Vm| (function.call(vm, ()).unwrap(), method.call(vm, &a, ()).unwrap());
    assert_eq!(both(&mut vm), (-1, 1));
    vm.load_source("test.bps", &format!("fn first() {{ }} {}", source("2"))).unwrap();
    assert_eq!(both(&mut vm), (-2, 2));
    assert_eq!(class.create(&mut vm).unwrap().class(&vm).unwrap(), a.class(&vm).unwrap());

    vm.load_source("test.bps", "fn get(extra: int) -> int { return extra; }").unwrap();
    fails(function.call(&mut vm, ()), ErrorKind::Type, "takes 1 argument");
    fails(class.create(&mut vm), ErrorKind::NotFound, "removed");
    vm.load_source("test.bps", "").unwrap();
    fails(function.call(&mut vm, ()), ErrorKind::NotFound, "`get`");
    vm.load_source("test.bps", &source("3")).unwrap();
    assert_eq!(both(&mut vm), (-3, 3));
}

#[test]
fn dynamic_values_go_on() {
    let mut vm = house("enum E { A, B } struct S { var e: E; } let list = [S(E.B)];");
    let list: Value = vm.global("list").unwrap();
    let item = list.to::<Vec<Value>>(&vm).unwrap().remove(0);
    vm.load_source("test.bps", "enum E { New, B, A } struct S { var e: E; } let list = [S(E.B)];").unwrap();
    assert_eq!([list.to_text(&vm).unwrap(), item.to_text(&vm).unwrap()], ["[S(e: E.B)]", "S(e: E.B)"]);
}

#[test]
fn state_can_be_lent_to_a_reload() {
    let source =
        |n: i64| format!("class A {{ var v{n} = 0; override fn on_reloaded() {{ note({n}); }} }} let a = new A();");
    let mut vm = load(Vm::builder().function("note", |notes: &mut Vec<i64>, n: i64| notes.push(n)), &source(1));
    let mut notes: Vec<i64> = Vec::new();
    vm.lend(&mut notes, |vm| vm.load_source("test.bps", &source(2))).unwrap();
    assert_eq!(notes, [2]);
}

#[test]
fn a_save_is_reloaded_once_it_has_settled() {
    let folder = tempfile::TempDir::new().unwrap();
    let save = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let mut vm = Vm::builder().loader(bpvm::FileLoader::confined_to(folder.path())).build().unwrap();
    let polls = |vm: &mut Vm| [(); 3].map(|()| vm.reload_if_changed().map(|report| report.is_some()).map_err(drop));
    let (quiet, reloaded, refused) =
        ([Ok(false); 3], [Ok(false), Ok(true), Ok(false)], [Ok(false), Err(()), Ok(false)]);
    save("main.bps", "var speed = 1;");
    vm.load_file("main.bps").unwrap();
    vm.load_source("extra.bps", "var extra = 0;").unwrap();
    assert_eq!(polls(&mut vm), quiet);

    save("main.bps", "");
    assert_eq!(polls(&mut vm), quiet);
    save("main.bps", "var speed = 2;");
    vm.plan_reload().unwrap();
    assert_eq!(polls(&mut vm), reloaded);

    save("main.bps", r#"import "tuning.bps"; var speed = FAST;"#);
    assert_eq!(polls(&mut vm), refused);
    assert_eq!(vm.global::<i64>("speed").unwrap(), 2);
    save("tuning.bps", "const FAST = 3;");
    assert_eq!(polls(&mut vm), reloaded);
    assert_eq!(vm.global::<i64>("speed").unwrap(), 3);

    std::fs::rename(folder.path().join("tuning.bps"), folder.path().join("balance.bps")).unwrap();
    assert_eq!(polls(&mut vm), quiet);
    save("main.bps", r#"import "balance.bps"; var speed = FAST + 1;"#);
    assert_eq!(polls(&mut vm), reloaded);
    assert_eq!(vm.global::<i64>("speed").unwrap(), 4);

    vm.load_file("absent.bps").unwrap_err();
    save("balance.bps", "const FAST = 4;");
    assert_eq!(polls(&mut vm), reloaded);
    assert_eq!((vm.global::<i64>("speed").unwrap(), vm.global::<i64>("extra").unwrap()), (5, 0));
}

#[test]
fn the_text_that_settled_is_the_one_that_is_reloaded() {
    // The editor empties the file for its next save just after the second poll has read it.
    let mut reads = ["var speed = 1;", "var speed = 2;", "var speed = 2;"].into_iter();
    let mut vm = Vm::builder().loader(move |_: &str| Ok(reads.next().unwrap_or("").to_owned())).build().unwrap();
    vm.load_file("main.bps").unwrap();
    assert_eq!([(); 2].map(|()| vm.reload_if_changed().unwrap().is_some()), [false, true]);
    assert_eq!(vm.global::<i64>("speed").unwrap(), 2);
}

#[derive(Default, bpvm::Native)]
struct Body {
    #[bpvm(property)]
    velocity: bpvm::glam::Vec3A,
}

/// It ends 8 bytes short of the alignment that it inherits, and its child starts there.
#[derive(Default, bpvm::Native)]
#[bpvm(extends = Body)]
struct Unit {
    #[bpvm(property)]
    hp: i64,
}

#[derive(Default, bpvm::Native)]
#[bpvm(extends = Unit)]
struct Hero {
    mesh: std::sync::Arc<String>,
}

#[test]
fn a_native_part_may_lie_in_the_padding_of_its_parent() {
    let mut vm = load(Vm::builder().class::<Hero>(), "class Knight extends Unit { var level = 3; }");
    let knight = vm.create("Knight").unwrap();
    vm.set(&knight, "hp", 9).unwrap();
    vm.load_source("test.bps", "class Knight extends Hero { var level = 3; }").unwrap();
    for hero in [knight.clone(), vm.create("Knight").unwrap()] {
        assert_eq!(*hero.cast::<Hero>(&vm).unwrap().borrow(&vm).unwrap().mesh, "");
    }
    assert_eq!([vm.get::<i64>(&knight, "hp").unwrap(), vm.get(&knight, "level").unwrap()], [9, 3]);
}
