//! The collector. A cell that is freed too soon is poisoned, so reading it fails a self-check or a comparison.

use bpvm_object::{Array, Effort, Fault, Heap, Map, Root, Stress, TypeId, Value};
use fastrand::Rng;

use crate::{MIB, NODE, bytes_kept, get, heap_of, int, node, object, set, text};

const CONTENTS: &str = "only one place holds this";

/// The first node of a list that is linked through `next`.
fn chain(heap: &Heap, len: i64) -> Root {
    let mut first = Value::None;
    for id in (0..len).rev() {
        let node = node(heap, id);
        set(node, "next", &first);
        first = Value::Object(node);
    }
    heap.root(&first).unwrap()
}

#[test]
fn a_cycle_of_references_is_kept_by_a_root_and_by_nothing_less() {
    let mut heap = heap_of(NODE);
    let empty = bytes_kept(&mut heap);
    let (a, b) = (node(&heap, 1), node(&heap, 2));
    set(a, "next", &Value::Object(b));
    set(b, "extra", &Value::Object(a));
    let root = heap.root(&Value::Object(a)).unwrap();
    assert!(bytes_kept(&mut heap) > empty);
    let a = heap.object_in(&root);
    assert!(object(get(object(get(a, "next")), "extra")) == a);
    drop(root);
    assert_eq!(bytes_kept(&mut heap), empty);
}

#[test]
fn globals_and_defaults_are_roots() {
    let mut heap = heap_of("var motto = \"\"; class Sign { var words = \"keep out\"; }");
    set(heap.globals(), "motto", &heap.string(CONTENTS).unwrap());
    heap.collect(Effort::Full);
    assert_eq!(text(get(heap.globals(), "motto")), CONTENTS);
    assert_eq!(text(get(crate::new(&heap, "Sign"), "words")), "keep out");
}

#[test]
fn a_long_chain_is_marked_without_recursion() {
    let mut heap = heap_of(NODE);
    let _root = chain(&heap, 30_000);
    let before = heap.bytes_in_use();
    assert!(bytes_kept(&mut heap) > before - 4096);
}

#[test]
fn marking_takes_many_steps_even_for_one_array() {
    let mut heap = heap_of("");
    let array = Array::filled(&heap, TypeId::ANY_ARRAY, &heap.string(CONTENTS).unwrap(), 200_000).unwrap();
    let _root = heap.root(&Value::Array(array)).unwrap();
    heap.set_stress(Stress::Steps);
    for _ in 0..100 {
        heap.collect(Effort::Paced);
        assert!(heap.is_marking());
    }
}

#[test]
fn paced_steps_keep_up_with_garbage() {
    let (mut heap, garbage) = (heap_of(""), "x".repeat(400));
    for _ in 0..16 * MIB / garbage.len() {
        heap.string(&garbage).unwrap();
        if heap.collection_is_due() {
            heap.collect(Effort::Paced);
        }
        assert!(heap.bytes_in_use() < 2 * MIB);
    }
}

/// Gives a holder a string, and at each point of a cycle in turn moves that to a root which the cycle has not seen.
/// Only the barrier in `take_out` can then keep it.
fn barrier_keeps(
    hold: impl for<'h> Fn(&'h Heap, Value<'h>) -> Value<'h>,
    take_out: impl for<'h> Fn(Value<'h>) -> Value<'h>,
) {
    let mut heap = heap_of(NODE);
    heap.set_stress(Stress::Steps);
    for steps in 1..12 {
        heap.collect(Effort::Full);
        let holder = heap.root(&hold(&heap, heap.string(CONTENTS).unwrap())).unwrap();
        // Roots are scanned last first, so this keeps the collector from the holder for the first few steps.
        let _delay = chain(&heap, 3);
        (0..steps).for_each(|_| heap.collect(Effort::Paced));
        let taken = heap.root(&take_out(heap.get(&holder))).unwrap();
        heap.collect(Effort::Full);
        assert_eq!(text(heap.get(&taken)), CONTENTS, "after {steps} steps");
    }
}

#[test]
fn the_barrier_keeps_what_is_taken_from_a_property() {
    barrier_keeps(
        |heap, value| {
            let holder = node(heap, 0);
            set(holder, "extra", &value);
            Value::Object(holder)
        },
        |holder| {
            let value = get(object(holder.clone()), "extra");
            set(object(holder), "extra", &Value::None);
            value
        },
    );
}

#[test]
fn the_barrier_keeps_what_is_taken_from_an_array() {
    let changes: [fn(Array<'_>) -> Result<(), Fault>; 4] = [
        |array| array.set(0, &Value::None),
        |array| array.remove(0).map(drop),
        |array| array.retain(|_| false),
        |array| array.clear(),
    ];
    for change in changes {
        barrier_keeps(
            |heap, value| Value::Array(Array::filled(heap, TypeId::ANY_ARRAY, &value, 1).unwrap()),
            |holder| {
                let Value::Array(array) = holder else { panic!("it is not an array") };
                let value = array.get(0).unwrap();
                change(array).unwrap();
                value
            },
        );
    }
}

#[test]
fn the_barrier_keeps_what_is_taken_from_a_map() {
    type ChangeAtKey = fn(Map<'_>, &Value<'_>) -> Result<(), Fault>;
    let changes: [ChangeAtKey; 3] =
        [|map, key| map.insert(key, &Value::None), |map, key| map.remove(key).map(drop), |map, _| map.clear()];
    for change in changes {
        barrier_keeps(
            |heap, value| {
                let map = Map::new(heap, TypeId::ANY_BY_NAME).unwrap();
                map.insert(&heap.string("key").unwrap(), &value).unwrap();
                Value::Map(map)
            },
            |holder| {
                let Value::Map(map) = holder else { panic!("it is not a map") };
                let (key, value) = map.iter().next().unwrap();
                change(map, &key).unwrap();
                value
            },
        );
    }
}

#[test]
fn elements_that_move_while_their_array_is_half_scanned_are_kept() {
    let changes: [fn(Array<'_>) -> Result<(), Fault>; 3] =
        [|array| array.reverse(), |array| array.remove(0).map(drop), |array| array.insert(0, &array.get(0).unwrap())];
    let mut heap = heap_of("");
    heap.set_stress(Stress::Steps);
    for (change, steps) in changes.into_iter().flat_map(|change| (1..8).map(move |steps| (change, steps))) {
        heap.collect(Effort::Full);
        let strings = (0..1000).map(|number| Ok(heap.string(&format!("number {number}"))?));
        let root = heap.root(&Value::Array(Array::collect(&heap, TypeId::ANY_ARRAY, strings).unwrap())).unwrap();
        (0..steps).for_each(|_| heap.collect(Effort::Paced));
        change(heap.array_in(&root)).unwrap();
        let expected: Vec<String> = heap.array_in(&root).iter().map(text).collect();
        heap.collect(Effort::Full);
        assert_eq!(heap.array_in(&root).iter().map(text).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_queue_that_slides_back_while_it_is_half_scanned_keeps_its_elements() {
    let mut heap = heap_of(NODE);
    heap.set_stress(Stress::Steps);
    // The second queue is shorter than the collector's stack, which holds the other roots.
    for (others, steps) in [0, 2000].into_iter().flat_map(|others| [1, 10, 300, 600].map(|steps| (others, steps))) {
        let _others: Vec<Root> = (0..others).map(|_| chain(&heap, 1)).collect();
        let strings = (0..4000).map(|number| Ok(heap.string(&format!("number {number}"))?));
        let full = Array::collect(&heap, TypeId::ANY_ARRAY, strings).unwrap().copy().unwrap();
        (0..3000).for_each(|_| full.discard(0).unwrap());
        let root = heap.root(&Value::Array(full)).unwrap();
        heap.collect(Effort::Full);

        (0..steps).for_each(|_| heap.collect(Effort::Paced));
        heap.array_in(&root).push(&heap.string("number 4000").unwrap()).unwrap();
        heap.collect(Effort::Full);
        let expected: Vec<String> = (3000..=4000).map(|number| format!("number {number}")).collect();
        assert_eq!(heap.array_in(&root).iter().map(text).collect::<Vec<_>>(), expected, "after {steps} steps");
    }
}

#[test]
fn a_destroyed_object_lets_go_of_what_it_held() {
    let mut heap = heap_of(NODE);
    let empty = bytes_kept(&mut heap);
    let root = chain(&heap, 1000);
    heap.object_in(&root).destroy();
    assert!(heap.get(&root).is_none());
    assert_eq!(int(get(heap.object_in(&root), "id")), 0);
    assert!(bytes_kept(&mut heap) < empty + 200);
    assert_eq!(heap.object_in(&root).block().err(), Some(Fault::Destroyed));
}

/// Relinks lists at random between the steps of many cycles, and compares them with a table of each node's successor.
#[test]
fn a_changing_graph_agrees_with_a_model() {
    for seed in 0..8 {
        let (mut random, mut heap) = (Rng::with_seed(seed), heap_of(NODE));
        heap.set_stress(Stress::Steps);
        let empty = bytes_kept(&mut heap);
        let mut roots: Vec<Root> = (0..6).map(|id| heap.root(&Value::Object(node(&heap, id))).unwrap()).collect();
        let mut successors: Vec<Option<i64>> = vec![None; roots.len()];
        for _ in 0..1500 {
            let (chosen, other) = (random.usize(0..roots.len()), heap.object_in(&roots[random.usize(0..roots.len())]));
            let current = heap.object_in(&roots[chosen]);
            let (id, next) = (int(get(current, "id")), get(current, "next"));
            let next_id = (!next.is_none()).then(|| int(get(object(next.clone()), "id")));
            assert_eq!(next_id, successors[id as usize], "seed {seed}");
            match random.u32(0..4) {
                0 => {
                    let fresh = node(&heap, successors.len() as i64);
                    set(fresh, "next", &Value::Object(current));
                    successors.push(Some(id));
                    roots[chosen] = heap.root(&Value::Object(fresh)).unwrap();
                }
                1 => {
                    set(current, "next", &Value::Object(other));
                    successors[id as usize] = Some(int(get(other, "id")));
                }
                _ if next.is_none() => {}
                2 => roots[chosen] = heap.root(&next).unwrap(),
                _ => {
                    set(current, "next", &Value::None);
                    successors[id as usize] = None;
                    roots[chosen] = heap.root(&next).unwrap();
                }
            }
            heap.collect(Effort::Paced);
        }
        assert_eq!(heap.verify(), Ok(()));
        drop(roots);
        assert_eq!(bytes_kept(&mut heap), empty);
    }
}
