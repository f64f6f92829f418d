//! Conversions in signatures, and dynamic values.

use std::collections::BTreeMap;

use bpvm::glam::Vec3;
use bpvm::{Actor, Array, ErrorKind, Handle, Map, StructValue, Value, Variant, Vm};

use crate::{fails, load, run};

#[derive(Clone, Debug, Default, PartialEq, bpvm::ScriptType)]
struct Hit {
    damage: u8,
    at: Vec3,
}

#[test]
fn signatures_convert_in_both_directions() {
    let builder = Vm::builder()
        .function("strongest", |hits: Vec<Hit>| hits.into_iter().max_by_key(|hit| hit.damage))
        .function("evens", |below: u32| Some(Vec::from_iter((0..below).step_by(2).map(|n| vec![n]))))
        .function("is_there", |actor: Option<Handle<Actor>>| actor.is_some())
        .function("invert", |map: BTreeMap<String, i64>| BTreeMap::from_iter(map.into_iter().map(|(k, v)| (v, k))))
        .function("same", |value: Value| value)
        .function("byte", |n: u8| n);
    let source = r#"struct Own { var n = 1; var list = [2]; }
                    fn check() {
                        assert_eq((strongest([Hit(1), Hit(5, Vec3(1.0, 0.0, 0.0))]) as Hit).at.x, 1.0);
                        assert(strongest([]) == none);
                        assert_eq(string(evens(5)), "[[0], [2], [4]]");
                        let gone = new Actor();
                        gone.destroy();
                        assert_eq([is_there(new Pawn()), is_there(none), is_there(gone)], [true, false, false]);
                        assert_eq(invert(["a": 2, "b": 1]), [1: "b", 2: "a"]);
                        let own = Own();
                        (same(own) as Own).list.push(3);
                        assert_eq(own.list, [2, 3]);
                    }
                    fn overflow() { byte(256); }"#;
    let mut vm = load(builder, source);
    run(&mut vm, "check");
    fails(vm.call_function::<()>("overflow", ()), ErrorKind::Type, "256 does not fit in `u8`");
}

#[test]
fn a_collection_takes_the_type_of_its_place() {
    let source = "fn floats(all: [float]) -> string { return string(all); }
                  fn show(x: any) -> string { return string(x); }
                  fn is_ints(x: any) -> bool { return x is [int]; }";
    let mut vm = load(Vm::builder(), source);
    assert_eq!(vm.call_function::<String>("floats", ([1, 2],)).unwrap(), "[1.0, 2.0]");
    assert_eq!(vm.call_function::<String>("show", (vec![vec!["a"]],)).unwrap(), "[[\"a\"]]");
    assert!(vm.call_function::<bool>("is_ints", (vec![1_u8],)).unwrap());
    fails(vm.call_function::<()>("floats", (["a"],)), ErrorKind::Type, "expected `float`, found `string`");
    fails(vm.call_function::<()>("show", (vec![Hit::default()],)), ErrorKind::Type, "not built with");
    fails(vm.call_function::<()>("show", (u64::MAX,)), ErrorKind::Type, "does not fit");
}

#[test]
fn arrays_and_maps_are_shared_with_the_script() {
    let source = r#"let list = [1, 2]; let map = ["a": 1.0]; const FIXED = [1]; fn fixed() -> [int] { return FIXED; }
                    fn check() { assert_eq(list, [5, 3]); assert_eq(map, ["b": 2.0]); }"#;
    let mut vm = load(Vm::builder(), source);
    let (list, map): (Array, Map) = (vm.global("list").unwrap(), vm.global("map").unwrap());
    list.push(&mut vm, 3).unwrap();
    list.set(&mut vm, 1, 5).unwrap();
    assert_eq!(list.remove(&mut vm, 0).unwrap(), Value::Int(1));
    map.insert(&mut vm, "b", 2).unwrap();
    assert!(map.remove(&mut vm, "a").unwrap());
    run(&mut vm, "check");
    assert_eq!((list.len(&vm).unwrap(), list.get::<i64>(&vm, 1).unwrap()), (2, 3));
    assert_eq!((map.get::<f64>(&vm, "a").unwrap(), map.entries(&vm).unwrap()), (None, vec![("b".to_owned(), 2.0)]));
    fails(list.push(&mut vm, "x"), ErrorKind::Type, "expected `int`");
    fails(list.get::<i64>(&vm, 2), ErrorKind::Script, "index 2");
    fails(map.get::<f64>(&vm, 1), ErrorKind::Type, "expected `string`");
    fails(vm.call_function::<Array>("fixed", ()).unwrap().push(&mut vm, 2), ErrorKind::Script, "read-only");
}

#[test]
fn script_structs_and_enums_are_reached_by_name() {
    let source = "enum Team { Red, Blue } struct Unit { var hp = 3; var team: Team; } var unit: Unit;";
    let mut vm = load(Vm::builder(), source);
    let mut unit: StructValue = vm.global("unit").unwrap();
    assert_eq!(unit.get("team").unwrap(), &Value::Variant(Variant::new("Team", "Red")));
    unit.set("team", Variant::new("Team", "Blue")).unwrap();
    vm.set_global("unit", &unit).unwrap();
    assert_eq!(vm.global::<Value>("unit").unwrap().to_text(&vm).unwrap(), "Unit(hp: 3, team: Team.Blue)");
    fails(unit.set("mana", 1), ErrorKind::NotFound, "`mana`");
    unit.set("team", Variant::new("Team", "Green")).unwrap();
    fails(vm.set_global("unit", &unit), ErrorKind::NotFound, "`Green`");
}
