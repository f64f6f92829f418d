//! What a class says about its members and its descendants.

use bpvm_object::{Fault, Object, PinSet};

use crate::heap_of;

#[test]
fn an_abstract_class_has_no_instances_and_is_no_subclass() {
    let heap = heap_of(
        "class Wolf extends Beast { } abstract class Beast extends Unit { } class Unit { } class Orc extends Unit { }",
    );
    let class = |name| heap.schema().find_class(name).unwrap();
    assert_eq!(Object::new(&heap, class("Beast"), PinSet::default()).err(), Some(Fault::Abstract("Beast".into())));
    assert!(!heap.class(class("Beast")).has_plain_instances());
    assert_eq!(heap.schema().subclasses(class("Unit")), [class("Wolf"), class("Orc")]);
}

#[test]
fn a_default_takes_the_place_of_an_inherited_initializer() {
    let heap = heap_of(
        "fn roll() -> int { return 4; }
         class Unit { var luck = roll(); var speed = roll(); }
         class Orc extends Unit { default luck = 1; var rage = roll(); }
         class Chief extends Orc { }",
    );
    let initialized = |name| {
        let class = heap.class(heap.schema().find_class(name).unwrap());
        Vec::from_iter(class.initializers().iter().map(|it| &*it.property))
    };
    assert_eq!(["Unit", "Orc", "Chief"].map(initialized), [["luck", "speed"], ["speed", "rage"], ["speed", "rage"]]);
}

#[test]
fn a_written_name_means_the_nearest_member() {
    let heap = heap_of(
        "class Turret { private var ammo = 1; private fn fire() { } var aim = random(); }
         class Cannon extends Turret { var ammo = 2; fn fire() { } }",
    );
    let schema = heap.schema();
    for (class, ammo, fire) in [("Turret", "ammo@Turret", "fire@Turret"), ("Cannon", "ammo", "fire")] {
        let class = schema.find_class(class).unwrap();
        let structure = heap.class(class).structure();
        assert_eq!(&**structure.find_written("ammo").unwrap().name(), ammo);
        assert_eq!(&**schema.function(schema.find_written_method(class, "fire").unwrap()).name(), fire);
        assert!(structure.find_written("ammo@Turret").is_none());
        assert!(schema.find_written_method(class, "<initializer of aim>").is_none());
    }
}
