//! The heap verifier. No safe store is ill typed, so these stage a second program and leave the values unconverted.

use bpvm_bytecode::Symbol;
use bpvm_object::{Array, Continuity, Heap, Map, Natives, ParkedKey, Reach, Staging, Succession, TypeId, Value};

use crate::{NODE, heap_of, new, node, program, set};

/// Stages a program in which these classes go on, and nothing else does.
#[expect(unsafe_code, reason = "there is no safe way to a heap that is not well typed")]
fn stage<'h>(heap: &'h mut Heap, source: &str, classes: &[&str]) -> Staging<'h> {
    let mut continuity = Continuity::default();
    let installed = heap.schema().program();
    let ended = installed.classes.iter().filter(|def| !classes.contains(&&*def.symbol.name));
    continuity.classes.extend(ended.map(|def| (def.symbol.clone(), None)));
    continuity.changed_types.extend(installed.structs.iter().map(|def| def.symbol.clone()));
    continuity.changed_types.extend(installed.enums.iter().map(|def| def.symbol.clone()));
    // SAFETY: nothing is made or stored through it, and no struct or enum goes on.
    let mut staging = unsafe { Staging::new(heap, Reach::Globals) };
    staging.stage(&Natives::default(), program(source), &continuity).unwrap();
    staging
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
        let staging = stage(&mut heap, NODE, &["Node"]);
        let problem = staging.typing().verify().unwrap_err();
        assert!(problem.ends_with("a `Mood` of an earlier program is still in use"), "{problem}");
        drop(root);
        assert_eq!(staging.typing().verify(), Ok(()));
    }
}

#[test]
fn an_object_that_no_longer_fits_its_property_is_found() {
    let mut heap = heap_of(&format!("{NODE} class Leaf extends Node {{ }}"));
    let holder = node(&heap, 0);
    set(holder, "next", &Value::Object(new(&heap, "Leaf")));
    let _root = heap.root(&Value::Object(holder)).unwrap();
    assert_eq!(heap.verify(), Ok(()));
    let staging = stage(&mut heap, &format!("{NODE} class Leaf {{ }}"), &["Node", "Leaf"]);
    assert_eq!(staging.typing().verify(), Err("Node.next: expected `Node`, found `Leaf`".into()));
}

#[test]
#[should_panic = "each instance of `Node` needs one new body"]
#[expect(unsafe_code, reason = "the promise is broken on purpose, in a way that is checked before anything changes")]
fn a_commit_that_leaves_an_instance_in_its_old_layout_is_refused() {
    let mut heap = heap_of(NODE);
    let _root = heap.root(&Value::Object(node(&heap, 0))).unwrap();
    // SAFETY: nothing is made or stored through it.
    let mut staging = unsafe { Staging::new(&mut heap, Reach::Everything) };
    staging.stage(&Natives::default(), program("class Node { var id = 0; }"), &Continuity::default()).unwrap();
    // SAFETY: it panics first.
    unsafe { staging.commit() };
}

#[test]
#[should_panic = "no such variant"]
fn a_variant_of_a_type_that_is_no_enum_cannot_be_parked() {
    let heap = heap_of(NODE);
    node(&heap, 0).park(ParkedKey::EventArgument(0), Value::Variant(TypeId::STRING, 8));
}

#[test]
fn a_route_copies_no_bytes_for_a_constant_of_the_class() {
    let mut heap = heap_of("class A { @fold var n = 4; }");
    let mut staging = stage(&mut heap, "class A { var n = 4; }", &["A"]);
    let carries = staging.prepare(Succession::default(), |migration| {
        let heap = migration.heap();
        let class = heap.class(heap.schema().find_class("A").unwrap());
        Ok::<_, ()>(migration.route(class, class.id, &[class.structure().find_property("n")]).carries(0))
    });
    assert_eq!(carries, Ok(false));
}

#[test]
#[should_panic = "a value of another heap"]
fn a_value_of_another_heap_is_not_copied() {
    let (heap, other) = (heap_of(NODE), heap_of(NODE));
    _ = heap.deep_copy(Value::Array(Array::new(&other, TypeId::ANY_ARRAY, 0).unwrap()));
}
