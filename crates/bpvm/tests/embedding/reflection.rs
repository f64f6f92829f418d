//! Describing classes, and working on their properties.

use bpvm::{Class, ErrorKind, Type, Value, Vm};

use crate::{fails, load};

const SOURCE: &str = r#"
struct Stats { var armor = 1; var tags = ["new"]; }
interface Named { fn title() -> string; }

/// A foe.
@meta(icon: "orc.png", sizes: [1, 2])
class Orc extends Pawn implements Named {
    /// Never negative.
    @setter(set_hp) @transient private var hp = 10;
    var stats: Stats;
    var bag = [1];
    fn set_hp(value: int) { hp = max(value, 0); }
    fn title() -> string { return "orc"; }
    override fn tick(dt: float) { }
}
class Chief extends Orc { default bag = [7]; var crown: bool; }
"#;

#[test]
fn a_class_describes_its_chain() {
    let mut vm = load(Vm::builder(), SOURCE);
    let (chief, orc) = (vm.class("Chief").unwrap(), vm.class("Orc").unwrap());
    let chain: Vec<_> = std::iter::successors(Some(chief.clone()), Class::super_class).collect();
    assert_eq!(chain.iter().map(|class| class.name()).collect::<Vec<_>>(), ["Chief", "Orc", "Pawn", "Actor", "Object"]);
    assert!(chain.iter().all(|class| vm.classes().any(|listed| listed == *class)));
    assert!(chief.is_child_of(&orc) && !orc.is_child_of(&chief) && chain[2].is_native());
    assert_eq!((orc.doc(), chief.interfaces().collect::<Vec<_>>()), (Some("A foe."), vec!["Named"]));
    assert_eq!(orc.meta(&mut vm, "icon").unwrap(), Some("orc.png".into()));
    assert_eq!(orc.meta(&mut vm, "sizes").unwrap().unwrap().to::<Vec<u8>>(&vm).unwrap(), [1, 2]);

    assert_eq!(chief.own_properties().map(|found| format!("{found:?}")).collect::<Vec<_>>(), ["Chief.crown: bool"]);
    let ends = chief.properties().map(|property| property.offset() + property.size());
    assert_eq!(ends.max().unwrap().next_multiple_of(8), chief.size());
    assert_eq!((chief.own_functions().count(), chief.functions().filter(|f| f.name() == "tick").count()), (0, 1));
    let set_hp = chief.function("set_hp").unwrap();
    assert_eq!((set_hp.params().collect::<Vec<_>>(), set_hp.result()), (vec![("value", Type::of::<i64>())], None));
    assert!(chief.function("begin_play").unwrap().is_native() && !chief.function("tick").unwrap().is_native());
    fails(chief.property("mana"), ErrorKind::NotFound, "`Chief` has no property `mana`");
}

#[test]
fn names_go_through_accessors_and_properties_do_not() {
    let mut vm = load(Vm::builder(), SOURCE);
    let chief = vm.create("Chief").unwrap();
    let hp = chief.class(&vm).unwrap().property("hp").unwrap();
    assert!(hp.is_private() && hp.is_transient() && !hp.is_state());
    assert_eq!((hp.owner().name(), hp.setter(), hp.doc()), ("Orc", Some("set_hp"), Some("Never negative.")));
    vm.set(&chief, "hp", -5).unwrap();
    assert_eq!(hp.get::<i64>(&vm, &chief).unwrap(), 0);
    hp.set(&mut vm, &chief, -5).unwrap();
    assert_eq!(vm.get::<i64>(&chief, "hp").unwrap(), -5);
    fails(hp.set(&mut vm, &chief, true), ErrorKind::Type, "cannot write `hp`: expected `int`, found `bool`");
}

#[test]
fn properties_reset_copy_and_compare() {
    let mut vm = load(Vm::builder(), SOURCE);
    let (class, orc, chief) = (vm.class("Chief").unwrap(), vm.create("Orc").unwrap(), vm.create("Chief").unwrap());
    let bag = class.property("bag").unwrap();
    assert!(bag.is_identical(&vm, &chief, &class).unwrap() && !bag.is_identical(&vm, &chief, &orc).unwrap());
    bag.copy(&mut vm, &orc, &chief).unwrap();
    assert_eq!(bag.get::<Vec<i64>>(&vm, &chief).unwrap(), [1]);

    // Neither a reset value nor one that is read from the class shares its array with the default object.
    bag.reset(&mut vm, &chief).unwrap();
    for array in [bag.get::<bpvm::Array>(&vm, &chief), bag.get(&vm, &class)] {
        array.unwrap().push(&mut vm, 8).unwrap();
    }
    assert_eq!([bag.get::<Vec<i64>>(&vm, &chief).unwrap(), bag.get(&vm, &class).unwrap()], [vec![7, 8], vec![7]]);
}

#[test]
fn fields_of_a_struct_value_work_alike() {
    let mut vm = load(Vm::builder(), SOURCE);
    let structure = vm.structure("Stats").unwrap();
    let (armor, default) = (structure.property("armor").unwrap(), structure.default_value(&mut vm).unwrap());
    let mut stats = default.clone();
    armor.set(&mut vm, &mut stats, 4).unwrap();
    assert!(!armor.is_identical(&vm, &stats, &default).unwrap());
    fails(armor.set(&mut vm, &mut stats, "x"), ErrorKind::Type, "expected `int`");
    armor.reset(&mut vm, &mut stats).unwrap();
    assert_eq!(Value::from(stats).to_text(&vm).unwrap(), "Stats(armor: 1, tags: [\"new\"])");
}

#[test]
fn a_property_describes_its_marks_and_an_event_is_no_property() {
    let source = "enum Mode { Idle }
                  struct Pose { var mode: Mode; }
                  class Blend extends Component {
                      @fold @pin var alpha = 0.5;
                      @getter(current) var pose: Pose;
                      event ended();
                      fn current() -> Pose { return pose; }
                  }";
    let mut vm = load(Vm::builder(), source);
    let (class, blend) = (vm.class("Blend").unwrap(), vm.create("Blend").unwrap());
    let marks = |it: bpvm::Property| format!("{} {} {} {:?}", it.name(), it.is_read_only(), it.is_pin(), it.getter());
    let expected = ["owner true false None", "alpha false true None", r#"pose false false Some("current")"#];
    assert_eq!(class.properties().map(marks).collect::<Vec<_>>(), expected);
    assert_eq!(class.super_struct().unwrap().name(), "Component");

    let Value::Struct(pose) = vm.get(&blend, "pose").unwrap() else { panic!() };
    let fields: Vec<_> = pose.fields().collect();
    assert!(matches!(fields[..], [("mode", Value::Variant(mode))] if mode.enum_name() == "Mode"));
}
