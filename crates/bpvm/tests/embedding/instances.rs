//! An instance of a generic declaration lasts while a value, a waiting call or a save needs it.

use bpvm::{ErrorKind, Function, Handle, Task, Value, Vm};

use crate::{fails, load};

const GENERICS: &str = "
    class Pool<T> { var free: [T]; fn size() -> int { return free.len(); } }
    struct Pair<A, B> { var first: A; var second: B; }
    class Shot { }
    fn constant<T>(value: T) -> fn() -> T { return || value; }
    async fn later<T>(value: T) { await delay(1.0); held = value; }
    var held: any;";

/// A VM in which `statement` has run, and has then been edited away.
fn after(statement: &str) -> Vm {
    let mut vm = load(Vm::builder(), &format!("{GENERICS} fn start() {{ {statement} }}"));
    vm.call_function::<()>("start", ()).unwrap();
    vm.load_source("test.bps", GENERICS).unwrap();
    vm
}

fn held(vm: &Vm) -> String {
    vm.global::<Value>("held").unwrap().to_text(vm).unwrap()
}

fn save(vm: &Vm) -> Vec<u8> {
    let mut save = Vec::new();
    vm.save(&mut save).unwrap();
    save
}

#[test]
fn a_value_keeps_its_type() {
    for (value, text) in [
        ("new Pool<Shot>()", "Pool<Shot>#1"),
        ("new Pool<Shot>().get_class()", "Pool<Shot>"),
        ("[Pair(1, \"a\")]", "[Pair(first: 1, second: \"a\")]"),
        ("new Set<int>()", "Set<int>#1"),
        ("Vec2i(1, 2)", "Vec2i(x: 1, y: 2)"),
    ] {
        let vm = after(&format!("held = {value};"));
        assert_eq!(held(&vm), text);
        let mut restored = load(Vm::builder(), GENERICS);
        restored.restore(save(&vm).as_slice()).unwrap();
        restored.load_source("other.bps", "fn other() { }").unwrap();
        assert_eq!(held(&restored), text);
    }
}

#[test]
fn an_instance_goes_at_the_first_reload_after_its_last_value() {
    let mut vm = after("held = new Pool<Shot>();");
    let pool: Handle = vm.global("held").unwrap();
    vm.set_global("held", ()).unwrap();
    vm.reload().unwrap();
    assert_eq!(vm.call::<i64>(&pool, "size", ()).unwrap(), 0);
    drop(pool);
    assert!(vm.reload().unwrap().is_empty());
    fails(vm.class("Pool<Shot>"), ErrorKind::NotFound, "no class");
}

#[test]
fn a_kept_instance_follows_edits_and_renames_and_their_undoing() {
    let mut vm = after("held = new Pool<Shot>();");
    let pool: Handle = vm.global("held").unwrap();
    let renamed = GENERICS.replace("class Shot", "@was(\"Shot\") class Bolt").replace("free.len()", "7");
    let removed = GENERICS.replace("class Pool<T>", "class Other<T>");
    for (source, name) in
        [(&*renamed, "Pool<Bolt>"), (GENERICS, "Pool<Shot>"), (&removed, "Object"), (GENERICS, "Pool<Shot>")]
    {
        vm.load_source("test.bps", source).unwrap();
        assert_eq!(pool.class(&vm).unwrap().name(), name);
        if source == renamed {
            assert_eq!(vm.call::<i64>(&pool, "size", ()).unwrap(), 7);
        }
    }
}

#[test]
fn a_closure_keeps_the_instance_that_made_it() {
    let vm = after("held = constant(4);");
    let mut restored = load(Vm::builder(), GENERICS);
    restored.restore(save(&vm).as_slice()).unwrap();
    for mut vm in [vm, restored] {
        assert_eq!(vm.global::<Function<(), i64>>("held").unwrap().call(&mut vm, ()).unwrap(), 4);
    }
}

#[test]
fn a_waiting_call_keeps_its_function() {
    let vm = after("held = async later(\"done\");");
    let mut restored = load(Vm::builder(), GENERICS);
    restored.restore(save(&vm).as_slice()).unwrap();
    for mut vm in [vm, restored] {
        assert!(vm.global::<Task>("held").unwrap().is_running(&vm));
        assert!(vm.step(1.0).is_empty());
        assert_eq!(held(&vm), "done");
    }
}

#[test]
fn a_failed_restore_adds_no_instance() {
    let large = save(&after("let pool = new Pool<int>(); pool.free = [7; 100000]; held = pool;"));
    let mut vm = load(Vm::builder().heap_limit(400_000), GENERICS);
    vm.set_global("held", 1).unwrap();
    fails(vm.restore(large.as_slice()), ErrorKind::Memory, "out of memory");
    assert_eq!(held(&vm), "1");
    fails(vm.class("Pool<int>"), ErrorKind::NotFound, "no class");
}

#[test]
fn listings_leave_out_the_library_and_the_instances_of_functions() {
    let vm = load(
        Vm::builder(),
        &format!("{GENERICS} let all: [any] = [new Set<int>(), new Pool<int>(), constant(1), [1].map(|n| n)];"),
    );
    let mut classes = Vec::from_iter(vm.classes().filter(|it| !it.is_native()).map(|it| it.name().to_owned()));
    classes.sort();
    assert_eq!(classes, ["Pool<int>", "Shot"]);
    assert_eq!(vm.functions().count(), 0);
}
