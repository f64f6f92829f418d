//! Values that are kept alive from outside the heap.

use std::thread;

use bpvm_object::{Effort, Value};

use crate::{NODE, heap_of, node, text};

#[test]
fn a_root_gives_back_a_value_of_any_kind() {
    let mut heap = heap_of("");
    let values = [Value::None, Value::Bool(true), Value::Int(i64::MIN), Value::Float(-0.0)];
    let roots = values.clone().map(|value| heap.root(&value).unwrap());
    heap.collect(Effort::Full);
    assert!(roots.iter().zip(&values).all(|(root, value)| heap.get(root).is(value)));
}

#[test]
fn a_value_lasts_until_the_last_clone_is_dropped_on_any_thread() {
    let mut heap = heap_of("");
    heap.collect(Effort::Full);
    let empty = heap.bytes_in_use();
    let root = heap.root(&heap.string("held twice").unwrap()).unwrap();
    let clone = root.clone();
    drop(root);
    heap.collect(Effort::Full);
    assert_eq!((text(heap.get(&clone)).as_str(), heap.roots().len()), ("held twice", 1));
    thread::spawn(move || drop(clone)).join().unwrap();
    heap.collect(Effort::Full);
    assert_eq!((heap.bytes_in_use(), heap.roots().len()), (empty, 0));
}

#[test]
fn roots_are_equal_if_they_hold_the_same_object() {
    let heap = heap_of(NODE);
    let (one, twin) = (node(&heap, 1), node(&heap, 1));
    let root = |object| heap.root(&Value::Object(object)).unwrap();
    assert_eq!(root(one), root(one));
    assert_ne!(root(one), root(twin));
}

#[test]
#[should_panic(expected = "a root of another heap")]
fn a_root_that_outlives_its_heap_is_refused_by_another() {
    let root = {
        let heap = heap_of("");
        heap.root(&heap.string("gone with its heap").unwrap()).unwrap()
    };
    heap_of("").get(&root);
}
