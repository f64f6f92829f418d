//! Reloads over native classes: a Rust value is moved and never rebuilt, and is built and dropped exactly once.

use std::cell::Cell;

use bpvm::{Actor, Ref, Vm};

use crate::live::{Live, PROGRAM};

thread_local! {
    /// How many values of `Hinge` this test has built and not dropped.
    static HINGES: Cell<i64> = const { Cell::new(0) };
}

struct Hinge(Box<u32>);

#[derive(Default, bpvm::Native)]
#[bpvm(extends = Actor)]
struct Door {
    #[bpvm(property)]
    width: u8,
    #[bpvm(property)]
    key: Option<Ref<Actor>>,
    hinge: Hinge,
}

impl Default for Hinge {
    fn default() -> Self {
        HINGES.set(HINGES.get() + 1);
        Self(Box::new(0))
    }
}

impl Drop for Hinge {
    fn drop(&mut self) {
        HINGES.set(HINGES.get() - 1);
    }
}

fn start(source: &str) -> Live {
    Live::with(Vm::builder().class::<Door>(), source)
}

#[test]
fn native_parts_move_with_their_hidden_state() {
    let mut live = start("class Vault extends Door { var gold = 0; }");
    let vault = live.vm.create("Vault").unwrap().cast::<Door>(&live.vm).unwrap();
    *vault.borrow_mut(&mut live.vm).unwrap().hinge.0 = 42;
    live.vm.set(&vault, "name", "bank").unwrap();
    let hinges = HINGES.get();
    live.edit("class Vault extends Door { var locked = true; var gold = 0; default width = 9; }");
    assert_eq!(HINGES.get(), hinges);
    let door = vault.borrow(&live.vm).unwrap();
    assert_eq!((*door.hinge.0, door.width), (42, 9));
    assert_eq!(live.vm.get::<String>(&vault, "name").unwrap(), "bank");
    drop(live);
    assert_eq!(HINGES.get(), 0);
}

#[test]
fn change_of_native_parent_builds_and_drops_only_what_differs() {
    let program = |parent, members| {
        format!("class Gate extends {parent} {{ {members} }} let a = new Gate(); let b = new Gate();")
    };
    let mut live = start(&program("Pawn", "var width = 0;"));
    live.run("a.name = \"north\"; a.velocity.x = 2.0; a.width = 7; b.width = 1000;");
    // `Door`'s own default object has one.
    assert_eq!(HINGES.get(), 1);
    live.edit(&program("Door", ""));
    assert_eq!(HINGES.get(), 4);
    let shown = ["a.name", "a.width", "b.width", "b.parked(\"width\")", "a.parked(\"velocity\")"];
    assert_eq!(live.show(&shown), "north 7 0 1000 (2.0, 0.0, 0.0)");
    live.edit(&program("Pawn", "var width = 0;"));
    assert_eq!(HINGES.get(), 1);
    assert_eq!(live.show(&["a.name", "a.width", "b.width", "a.velocity"]), "north 7 1000 (2.0, 0.0, 0.0)");
}

#[test]
fn native_reference_is_cleared_and_parked_like_any_other() {
    let program = |parent| format!("class Key {parent} {{ }} let key = new Key(); let door = new Door();");
    let mut live = start(&program("extends Actor"));
    live.run("door.key = key;");
    live.edit(&program(""));
    assert_eq!(live.show(&["door.key", "door.parked(\"key\")"]), "none Key#1");
    live.edit(&program("extends Actor"));
    assert_eq!(live.show(&["door.key"]), "Key#1");
}

#[test]
fn reload_that_runs_out_of_memory_changes_nothing() {
    let program = |parent, members| {
        format!(
            "enum E {{ A }} struct S {{ var n = {}; }} class Gate {parent} {{ {members} }} let all: [Gate] = [];",
            str::len(members)
        )
    };
    let mut live = Live::with(Vm::builder().class::<Door>().heap_limit(4 << 20), &program("", ""));
    live.run("for i in 0..1000 { all.push(new Gate()); }");
    live.verify();
    let before = (live.save(), live.vm.heap_bytes(), HINGES.get());
    let error = live.vm.load_source(PROGRAM, &program("extends Door", "var big = [0; 1000];")).unwrap_err();
    assert_eq!(error.kind(), bpvm::ErrorKind::Memory);
    live.verify();
    assert_eq!((live.save(), live.vm.heap_bytes(), HINGES.get()), before);
    assert_eq!(live.show(&["all[999].get_class().properties()", "S()", "actors()"]), "[] S(n: 0) []");
}

#[test]
fn restore_drops_the_old_world_and_keeps_exposed_fields() {
    let mut live = start("let door = new Door(width: 3); let other = new Door(key: door);");
    let (old, hinges) = (live.vm.actors().remove(0), HINGES.get());
    let save = live.save();
    live.restore(&save);
    assert_eq!(HINGES.get(), hinges);
    assert_eq!(live.vm.get::<i64>(&old, "width").unwrap_err().kind(), bpvm::ErrorKind::Destroyed);
    assert_eq!(live.show(&["other.key == door", "door.width"]), "true 3");
}
