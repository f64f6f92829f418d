//! Where properties lie in an instance, and what a new one holds.

use bpvm_bytecode::Symbol;
use bpvm_object::{Fault, Heap, Struct, Value};

use crate::{get, heap_of, int, new, property, set, text};

fn structure<'h>(heap: &'h Heap, class: &str) -> &'h Struct {
    heap.class(heap.schema().find_class(class).unwrap()).structure()
}

fn offsets(structure: &Struct) -> Vec<(&str, usize)> {
    structure.stored_properties().map(|property| (&**property.name(), property.offset)).collect()
}

#[test]
fn properties_lie_in_order_each_at_its_alignment() {
    let heap = heap_of("class A { var a = true; var b = true; var c = 0; var d: Vec3; var e = true; }");
    assert_eq!(offsets(structure(&heap, "A")), [("a", 0), ("b", 1), ("c", 8), ("d", 16), ("e", 40)]);
    assert_eq!(structure(&heap, "A").size(), 48);
}

#[test]
fn a_class_holds_only_its_own_properties_after_its_parents() {
    let heap = heap_of("class A { var a = true; } class B extends A { var b = true; var c = 0; }");
    assert_eq!(offsets(structure(&heap, "B")), [("a", 0), ("b", 1), ("c", 8)]);
    assert!(structure(&heap, "B").own_property("a").is_none());
    assert!(structure(&heap, "A").find_property("b").is_none());
}

#[test]
fn a_struct_lists_the_words_that_are_references() {
    let heap = heap_of("struct In { var n = 0; var s = \"\"; } struct Out { var a: [int]; var f = 0.0; var i: In; }");
    let info = heap.type_info(heap.schema().type_id(&Symbol::script("Out")).unwrap());
    assert_eq!((info.words(), &*info.references), (4, &[0, 3][..]));
}

#[test]
fn a_write_leaves_the_neighbouring_bytes_alone() {
    let heap = heap_of("class A { var a = true; var b = true; var c = true; }");
    let object = new(&heap, "A");
    set(object, "b", &Value::Bool(false));
    assert_eq!(["a", "b", "c"].map(|name| get(object, name).is(&Value::Bool(true))), [true, false, true]);
}

#[test]
fn an_instance_starts_with_its_own_copy_of_the_defaults() {
    let heap = heap_of("class A { var name = \"a\"; var items = [1]; } class B extends A { default name = \"b\"; }");
    let (first, second) = (new(&heap, "B"), new(&heap, "B"));
    let (Value::Array(changed), Value::Array(other)) = (get(first, "items"), get(second, "items")) else {
        panic!("they are not arrays")
    };
    changed.push(&Value::Int(2)).unwrap();
    assert_eq!((changed.len(), other.len()), (2, 1));
    assert_eq!([first, new(&heap, "A")].map(|object| text(get(object, "name"))), ["b", "a"]);
}

#[test]
fn a_folded_property_takes_room_only_where_it_is_dynamic() {
    let heap = heap_of("class A { @fold var n = 4; var own = 0; } class B extends A { dynamic n; }");
    assert_eq!((structure(&heap, "A").size(), structure(&heap, "B").size()), (8, 16));
    let (constant, dynamic) = (new(&heap, "A"), new(&heap, "B"));
    assert_eq!(constant.block().unwrap().set(property(constant, "n"), &Value::Int(5)), Err(Fault::Folded));
    set(dynamic, "n", &Value::Int(5));
    assert_eq!([constant, dynamic, new(&heap, "B")].map(|object| int(get(object, "n"))), [4, 5, 4]);
}

#[test]
fn a_property_takes_a_descendant_and_not_an_ancestor() {
    let heap = heap_of("class A { var held: B; } class B extends A { } class C extends B { }");
    let holder = new(&heap, "A");
    let store = |class| holder.block().unwrap().set(property(holder, "held"), &Value::Object(new(&heap, class)));
    assert_eq!(store("C"), Ok(()));
    assert!(matches!(store("A"), Err(Fault::Mismatch { .. })));
}
