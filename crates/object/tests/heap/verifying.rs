//! The heap verifier. No safe store is ill typed, so these stage a second program and leave the values unconverted.

use bpvm_bytecode::Symbol;
use bpvm_object::{Array, Continuity, Heap, Map, Natives, TypeId, Value};

use crate::{NODE, heap_of, new, node, program, set};

/// Stages a program in which these classes go on, and nothing else does.
fn stage(heap: &mut Heap, source: &str, classes: &[&str]) {
    let mut continuity = Continuity::default();
    for &class in classes {
        continuity.classes.insert(Symbol::script(class), heap.schema().find_class(class).unwrap());
    }
    heap.stage(&Natives::default(), program(source), continuity).unwrap();
}

#[test]
fn a_sound_heap_passes_even_if_it_holds_itself() {
    let heap = heap_of(NODE);
    let (holder, array) = (node(&heap, 0), Array::new(&heap, TypeId::ANY_ARRAY, 0).unwrap());
    array.push(&Value::Array(array)).unwrap();
    array.push(&Value::Object(holder)).unwrap();
    set(holder, "extra", &Value::Array(array));
    let _root = heap.root(&Value::Object(holder)).unwrap();
    assert_eq!(heap.verify(), Ok(()));
}

#[test]
fn a_value_of_an_earlier_program_is_found_in_any_holder() {
    let holders: [for<'h> fn(&'h Heap, Value<'h>) -> Value<'h>; 4] = [
        |_, value| value,
        |heap, value| Value::Array(Array::filled(heap, TypeId::ANY_ARRAY, &value, 1).unwrap()),
        |heap, value| {
            let map = Map::new(heap, TypeId::ANY_BY_NAME).unwrap();
            map.insert(&heap.string("key").unwrap(), &value).unwrap();
            Value::Map(map)
        },
        |heap, value| {
            let holder = node(heap, 0);
            set(holder, "extra", &value);
            Value::Object(holder)
        },
    ];
    for hold in holders {
        let mut heap = heap_of(&format!("{NODE} enum Mood {{ Calm }}"));
        let mood = Value::Variant(heap.schema().type_id(&Symbol::script("Mood")).unwrap(), 0);
        let root = heap.root(&hold(&heap, mood)).unwrap();
        stage(&mut heap, NODE, &["Node"]);
        let problem = heap.verify().unwrap_err();
        assert!(problem.ends_with("a `Mood` of an earlier program is still in use"), "{problem}");
        drop(root);
        assert_eq!(heap.verify(), Ok(()));
    }
}

#[test]
fn an_object_that_no_longer_fits_its_property_is_found() {
    let mut heap = heap_of(&format!("{NODE} class Leaf extends Node {{ }}"));
    let holder = node(&heap, 0);
    set(holder, "next", &Value::Object(new(&heap, "Leaf")));
    let _root = heap.root(&Value::Object(holder)).unwrap();
    assert_eq!(heap.verify(), Ok(()));
    stage(&mut heap, &format!("{NODE} class Leaf {{ }}"), &["Node", "Leaf"]);
    assert_eq!(heap.verify(), Err("Node.next: expected `Node`, found `Leaf`".into()));
}
