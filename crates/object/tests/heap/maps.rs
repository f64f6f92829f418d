//! Maps, against a list of pairs in the order of insertion.

use bpvm_bytecode::{Symbol, Type};
use bpvm_object::{Effort, Fault, Heap, Map, Root, Stress, Value};
use fastrand::Rng;

use crate::{NODE, get, heap_of, int, node, object, text};

fn new_map(heap: &mut Heap, key: Type, value: Type) -> Root {
    let ty = heap.resolve(&Type::map(key, value));
    heap.root(&Value::Map(Map::new(heap, ty).unwrap())).unwrap()
}

fn map_in<'h>(heap: &'h Heap, root: &Root) -> Map<'h> {
    heap.reference(root).map().unwrap()
}

/// Changes a map and a list alike at random, with a step of the collector between any two changes.
fn agrees_with_a_list(key_type: Type, write: fn(&Heap, i64) -> Value<'_>, read: fn(Value<'_>) -> i64) {
    for seed in 0..6 {
        let (mut random, mut heap) = (Rng::with_seed(seed), heap_of(""));
        heap.set_stress(Stress::Steps);
        let root = new_map(&mut heap, key_type.clone(), Type::String);
        let mut model: Vec<(i64, String)> = Vec::new();
        for turn in 0..600 {
            let (map, number) = (map_in(&heap, &root), random.i64(-40..40));
            let (key, known) = (write(&heap, number), model.iter().position(|(key, _)| *key == number));
            assert_eq!(map.get(&key).unwrap().map(text), known.map(|at| model[at].1.clone()));
            // It grows and shrinks by turns, so that its storage is rebuilt both ways.
            let share_of_inserts = if turn / 150 % 2 == 0 { 80 } else { 15 };
            if random.u32(0..100) < share_of_inserts {
                let value = format!("turn {turn}");
                map.insert(&key, &heap.string(&value).unwrap()).unwrap();
                match known {
                    Some(at) => model[at].1 = value,
                    None => model.push((number, value)),
                }
            } else {
                assert_eq!(map.remove(&key), Ok(known.is_some()));
                model.retain(|(key, _)| *key != number);
            }
            heap.collect(Effort::Paced);
            let map = map_in(&heap, &root);
            let entries: Vec<_> = map.iter().map(|(key, value)| (read(key), text(value))).collect();
            assert_eq!((map.len(), &entries), (model.len(), &model), "seed {seed}");
        }
    }
}

#[test]
fn int_keys_agree_with_a_list() {
    agrees_with_a_list(Type::Int, |_, number| Value::Int(number), int);
}

#[test]
fn string_keys_agree_with_a_list() {
    let read = |value: Value<'_>| text(value).parse().unwrap();
    agrees_with_a_list(Type::String, |heap, number| heap.string(&number.to_string()).unwrap(), read);
}

/// Short ones are compared by the copy in their entry, and the others by their text.
#[test]
fn string_keys_of_many_lengths_agree_with_a_list() {
    fn write(heap: &Heap, number: i64) -> Value<'_> {
        heap.string(&"\0".repeat((number + 40) as usize)).unwrap()
    }
    agrees_with_a_list(Type::String, write, |value| text(value).len() as i64 - 40);
}

/// Only the first variants are found without hashing, and only in the first positions.
#[test]
fn variant_keys_are_found_wherever_their_entries_are() {
    const VARIANTS: u32 = 1500;
    let names = Vec::from_iter((0..VARIANTS).map(|index| format!("V{index}")));
    let mut heap = heap_of(&format!("enum Many {{ {} }}", names.join(", ")));
    let root = new_map(&mut heap, Type::Enum(Symbol::script("Many")), Type::Int);
    let map = map_in(&heap, &root);
    let key = |index| Value::Variant(map.entry_types().0, index);
    let found = |map: Map<'_>, index| map.get(&key(index)).unwrap().map(int);
    for index in (0..VARIANTS).rev() {
        assert_eq!(found(map, index), None);
        map.insert(&key(index), &Value::Int(index.into())).unwrap();
    }
    for removed in (1..VARIANTS).rev() {
        assert_eq!(map.remove(&key(removed)), Ok(true));
        assert_eq!([found(map, removed), found(map, removed - 1)], [None, Some(i64::from(removed) - 1)]);
        assert_eq!(found(map, 0), Some(0));
    }
    let copy = map.copy().unwrap();
    map.clear().unwrap();
    assert_eq!([found(map, 0), found(copy, 0)], [None, Some(0)]);
}

#[test]
fn an_entry_goes_when_its_key_is_destroyed() {
    let mut heap = heap_of(NODE);
    let root = new_map(&mut heap, Type::Object(Symbol::script("Node")), Type::Int);
    let (map, keys) = (map_in(&heap, &root), [1, 2, 3].map(|id| node(&heap, id)));
    keys.iter().for_each(|&key| map.insert(&Value::Object(key), &Value::Int(0)).unwrap());
    keys[1].destroy();
    assert!(map.get(&Value::Object(keys[1])).unwrap().is_none());
    assert_eq!(map.insert(&Value::Object(keys[1]), &Value::Int(0)), Err(Fault::NoneKey));
    assert_eq!(map.insert(&Value::None, &Value::Int(0)), Err(Fault::NoneKey));
    assert_eq!(map.len(), 2);
    heap.collect(Effort::Full);
    let ids: Vec<i64> = map_in(&heap, &root).iter().map(|(key, _)| int(get(object(key), "id"))).collect();
    assert_eq!(ids, [1, 3]);
}

#[test]
fn the_stamp_follows_the_keys_and_not_the_values() {
    let mut heap = heap_of("");
    let root = new_map(&mut heap, Type::Int, Type::Int);
    let (map, key) = (map_in(&heap, &root), Value::Int(1));
    let empty = map.stamp();
    map.insert(&key, &Value::Int(10)).unwrap();
    let filled = map.stamp();
    map.insert(&key, &Value::Int(20)).unwrap();
    assert!(filled != empty && map.stamp() == filled);
    map.remove(&key).unwrap();
    assert_ne!(map.stamp(), filled);
}

#[test]
fn a_copy_goes_its_own_way() {
    let mut heap = heap_of("");
    let root = new_map(&mut heap, Type::Int, Type::Int);
    let map = map_in(&heap, &root);
    map.insert(&Value::Int(1), &Value::Int(10)).unwrap();
    let copy = map.copy().unwrap();
    map.clear().unwrap();
    assert!(map.is_empty());
    assert_eq!(copy.get(&Value::Int(1)).unwrap().map(int), Some(10));
}

#[test]
fn a_key_or_value_of_the_wrong_type_is_refused() {
    let mut heap = heap_of("");
    let root = new_map(&mut heap, Type::Int, Type::Int);
    let map = map_in(&heap, &root);
    assert!(matches!(map.insert(&Value::Bool(true), &Value::Int(1)), Err(Fault::Mismatch { .. })));
    assert!(matches!(map.insert(&Value::Int(1), &Value::Bool(true)), Err(Fault::Mismatch { .. })));
    assert!(map.is_empty());
}
