//! What is set by name is pinned, even to the value of its default.

use bpvm::{Handle, Property};

use crate::live::{Live, check};

fn program(n: i64) -> String {
    format!(
        "class Unit {{
             var a = {n}; var b = {n}; var c = {n};
             @setter(set_d) var d = {n};
             fn set_d(value: int) {{ assert(value >= 0); d = value; }}
         }}
         let unit = new Unit(); var gold = {n}; var gems = {n};"
    )
}

fn started() -> (Live, Handle) {
    let live = Live::new(&program(1));
    let unit = live.vm.global("unit").unwrap();
    (live, unit)
}

fn property(live: &Live, name: &str) -> Property {
    live.vm.class("Unit").unwrap().properties().find(|property| property.name() == name).unwrap()
}

fn after_new_defaults(mut live: Live) -> String {
    live.edit(&program(2));
    live.show(&["unit.a", "unit.b", "unit.c", "unit.d", "gold", "gems"])
}

#[test]
fn set_property_pins_and_an_assignment_in_a_script_does_not() {
    let setup = "let name = \"a\"; unit.set_property(name + \"\", 1); unit.b = 1;";
    check(&program(1), setup, &program(2), &["unit.a", "unit.b"], "1 2");
}

#[test]
fn every_setter_in_rust_pins() {
    let (mut live, unit) = started();
    live.vm.set(&unit, "a", 1).unwrap();
    property(&live, "b").set(&mut live.vm, &unit, 1).unwrap();
    live.vm.set(&unit, "d", 1).unwrap();
    live.vm.set_global("gold", 1).unwrap();
    assert_eq!(after_new_defaults(live), "1 1 2 1 1 2");
}

#[test]
fn a_set_that_fails_pins_nothing() {
    let (mut live, unit) = started();
    live.vm.set(&unit, "a", "text").unwrap_err();
    live.vm.set(&unit, "d", -1).unwrap_err();
    live.vm.set_global("gold", "text").unwrap_err();
    assert_eq!(after_new_defaults(live), "2 2 2 2 2 2");
}

#[test]
fn a_reset_unpins() {
    let (mut live, unit) = started();
    live.vm.set(&unit, "a", 5).unwrap();
    live.vm.set(&unit, "b", 1).unwrap();
    property(&live, "a").reset(&mut live.vm, &unit).unwrap();
    assert_eq!(after_new_defaults(live), "2 1 2 2 2 2");
}
