//! Static members, abstract classes, initializers, and private members whose names a descendant uses too.

use bpvm::{ErrorKind, Value, Vm};

use crate::{fails, load};

const TURRET: &str = "class Turret { private var ammo = 1; private fn fire() -> int { return ammo; } }";
const CANNON: &str = "class Cannon extends Turret { var ammo = 2.5; fn fire() -> int { return 20; } }";

#[test]
fn static_members_go_by_their_class_or_a_descendant() {
    let mut vm = load(
        Vm::builder(),
        "class Enemy { static var count = 0; static fn add(n: int = 1) -> int { count += n; return count; } }
         class Boss extends Enemy { }",
    );
    vm.set_global("Boss.count", 5).unwrap();
    assert_eq!(vm.call_function::<i64>("Enemy.add", ()).unwrap(), 6);
    assert_eq!(vm.function::<(i64,), i64>("Boss.add").unwrap().call(&mut vm, (4,)).unwrap(), 10);
    assert_eq!(vm.global::<i64>("Enemy.count").unwrap(), 10);
    fails(vm.global::<i64>("count"), ErrorKind::NotFound, "no global `count`");
}

#[test]
fn an_abstract_class_cannot_be_created() {
    let mut vm = load(
        Vm::builder(),
        "abstract class Shape { abstract fn area() -> float; } class Dot extends Shape { override fn area() -> float { return 0; } }",
    );
    assert_eq!(["Shape", "Dot"].map(|name| vm.class(name).unwrap().is_abstract()), [true, false]);
    fails(vm.create("Shape"), ErrorKind::Script, "`Shape` is an abstract class");
    let (area, dot) = (vm.method::<(), f64>("Shape", "area").unwrap(), vm.create("Dot").unwrap());
    assert_eq!(area.call(&mut vm, &dot, ()).unwrap(), 0.0);
}

#[test]
fn an_initializer_runs_unless_rust_names_its_property() {
    let mut vm = load(Vm::builder(), "class Orc { var level = 2; var hp = level * 10; @derived var rank = hp / 5; }");
    let class = vm.class("Orc").unwrap();
    for (named, hp) in [("level", 30), ("hp", 3)] {
        let orc = class.to_ref().create_with(&mut vm, [(named, Value::Int(3))]).unwrap();
        assert_eq!(vm.get::<i64>(&orc, "hp").unwrap(), hp);
    }
    let flags = Vec::from_iter(class.properties().map(|it| (it.has_initializer(), it.is_derived())));
    assert_eq!(flags, [(false, false), (true, false), (true, true)]);
    assert_eq!(class.own_functions().count(), 0);
}

#[test]
fn a_name_finds_the_nearest_member() {
    let mut vm = load(Vm::builder(), &format!("{TURRET} {CANNON}"));
    let [turret, cannon] = ["Turret", "Cannon"].map(|class| vm.create(class).unwrap());
    vm.set(&turret, "ammo", 7).unwrap();
    assert_eq!([&turret, &cannon].map(|it| vm.get::<f64>(it, "ammo").unwrap()), [7.0, 2.5]);
    assert_eq!([&turret, &cannon].map(|it| vm.call::<i64>(it, "fire", ()).unwrap()), [7, 20]);
    assert_eq!(vm.bound_method::<(), i64>(&turret, "fire").unwrap().call(&mut vm, ()).unwrap(), 7);
    fails(vm.get::<i64>(&cannon, "ammo@Turret"), ErrorKind::NotFound, "no property");
}

#[test]
fn a_description_reaches_the_property_that_it_describes() {
    let mut vm = load(Vm::builder(), &format!("{TURRET} {CANNON}"));
    let (cannon, class) = (vm.create("Cannon").unwrap(), vm.class("Cannon").unwrap());
    let properties = Vec::from_iter(class.properties());
    assert_eq!(format!("{properties:?}"), "[Turret.ammo: int, Cannon.ammo: float]");
    assert_eq!(class.property("ammo").unwrap().owner().name(), "Cannon");
    properties[0].set(&mut vm, &cannon, 9).unwrap();
    assert_eq!([0, 1].map(|at| properties[at].get::<f64>(&vm, &cannon).unwrap()), [9.0, 2.5]);
    properties[0].reset(&mut vm, &cannon).unwrap();
    assert_eq!(properties[0].get::<i64>(&vm, &cannon).unwrap(), 1);
}

#[test]
fn a_method_handle_stays_good_as_a_descendant_takes_its_name_and_gives_it_up() {
    let mut vm = load(Vm::builder(), TURRET);
    let (fire, turret) = (vm.method::<(), i64>("Turret", "fire").unwrap(), vm.create("Turret").unwrap());
    for source in [format!("{TURRET} {CANNON}"), TURRET.into()] {
        vm.load_source("test.bps", &source).unwrap();
        assert_eq!(fire.call(&mut vm, &turret, ()).unwrap(), 1);
    }
}
