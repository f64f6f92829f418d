//! Arrays, against a `Vec`.

use bpvm_bytecode::Type;
use bpvm_object::{Array, Effort, Fault, Heap, Progress, Stress, TypeId, Value};
use fastrand::Rng;

use crate::{MIB, array_of, heap_of, int, text};

/// Changes an array and a `Vec` alike at random, with a step of the collector between any two changes.
fn agrees_with_a_vec(element: Type, write: fn(&Heap, i64) -> Value<'_>, read: fn(Value<'_>) -> i64) {
    for seed in 0..6 {
        let (mut random, mut heap) = (Rng::with_seed(seed), heap_of(""));
        heap.set_stress(Stress::Steps);
        let ty = array_of(&mut heap, element.clone());
        let root = heap.root(&Value::Array(Array::new(&heap, ty, 0).unwrap())).unwrap();
        let mut model: Vec<i64> = Vec::new();
        for _ in 0..500 {
            let (array, value) = (heap.array_in(&root), write(&heap, random.i64(10..100)));
            let (number, at) = (read(value.clone()), random.usize(0..=model.len()));
            match random.u32(0..100) {
                0..35 => {
                    array.push(&value).unwrap();
                    model.push(number);
                }
                35..55 => {
                    array.insert(at as i64, &value).unwrap();
                    model.insert(at, number);
                }
                _ if at == model.len() => {}
                55..65 => {
                    array.set(at as i64, &value).unwrap();
                    model[at] = number;
                }
                65..75 => assert_eq!(read(array.remove(at as i64).unwrap()), model.remove(at)),
                75..90 => assert_eq!(read(array.remove(0).unwrap()), model.remove(0)),
                90..94 => {
                    array.reverse().unwrap();
                    model.reverse();
                }
                94..98 => {
                    let slice = array.slice(at..model.len()).unwrap();
                    assert_eq!(slice.iter().map(read).collect::<Vec<_>>(), model[at..]);
                }
                _ => {
                    array.retain(|element| read(element.clone()) != number).unwrap();
                    model.retain(|&element| element != number);
                }
            }
            heap.collect(Effort::Paced);
            assert_eq!(heap.array_in(&root).iter().map(read).collect::<Vec<_>>(), model, "seed {seed}");
        }
    }
}

#[test]
fn ints_agree_with_a_vec() {
    agrees_with_a_vec(Type::Int, |_, number| Value::Int(number), int);
}

#[test]
fn bools_agree_with_a_vec() {
    agrees_with_a_vec(Type::Bool, |_, number| Value::Bool(number % 2 == 1), |it| it.is(&Value::Bool(true)).into());
}

#[test]
fn strings_agree_with_a_vec() {
    let read = |value: Value<'_>| text(value).parse().unwrap();
    agrees_with_a_vec(Type::String, |heap, number| heap.string(&number.to_string()).unwrap(), read);
}

#[test]
fn values_of_any_type_agree_with_a_vec() {
    agrees_with_a_vec(Type::Any, |_, number| Value::Int(number), int);
}

fn ints<'h>(heap: &'h Heap, ty: TypeId, numbers: &[i64]) -> Array<'h> {
    Array::collect(heap, ty, numbers.iter().map(|&number| Ok(Value::Int(number)))).unwrap()
}

fn numbers(array: Array<'_>) -> Vec<i64> {
    array.iter().map(int).collect()
}

#[test]
fn a_refused_change_changes_nothing() {
    let mut heap = heap_of("");
    let ty = array_of(&mut heap, Type::Int);
    let array = ints(&heap, ty, &[1, 2]);
    for index in [-1, 2, i64::MAX, i64::MIN] {
        assert_eq!(array.set(index, &Value::Int(0)), Err(Fault::Index { index, len: 2 }));
        assert_eq!(array.remove(index).err(), Some(Fault::Index { index, len: 2 }));
    }
    assert!(matches!(array.insert(3, &Value::Int(0)), Err(Fault::Index { index: 3, .. })));
    assert!(matches!(array.push(&Value::Bool(true)), Err(Fault::Mismatch { .. })));
    assert!(array.get(2).is_none());
    assert_eq!(numbers(array), [1, 2]);
}

#[test]
fn an_array_that_cannot_grow_keeps_its_elements() {
    let mut heap = heap_of("");
    heap.set_limit(MIB / 8);
    let ty = array_of(&mut heap, Type::Int);
    let array = ints(&heap, ty, &[]);
    let pushed = (0..MIB as i64).take_while(|&number| array.push(&Value::Int(number)).is_ok()).count();
    assert_eq!(array.push(&Value::Int(0)), Err(Fault::OutOfMemory));
    assert_eq!(numbers(array), (0..pushed as i64).collect::<Vec<_>>());
}

#[test]
fn a_copy_goes_its_own_way() {
    let mut heap = heap_of("");
    let ty = array_of(&mut heap, Type::Int);
    let array = ints(&heap, ty, &[3, -1, 2]);
    let copy = array.copy().unwrap();
    copy.sort().unwrap();
    assert_eq!(numbers(array), [3, -1, 2]);
    array.clear().unwrap();
    assert_eq!((numbers(array), numbers(copy)), (vec![], vec![-1, 2, 3]));
}

#[test]
fn sorting_puts_nan_last() {
    let mut heap = heap_of("");
    let ty = array_of(&mut heap, Type::Float);
    let array = Array::collect(&heap, ty, [f64::NAN, 2.0, -1.0].into_iter().map(|it| Ok(Value::Float(it)))).unwrap();
    array.sort().unwrap();
    assert!(array.iter().zip([-1.0, 2.0, f64::NAN]).all(|(found, expected)| found.is(&Value::Float(expected))));
}

#[test]
fn an_array_of_one_is_one_allocation_and_can_grow() {
    let mut heap = heap_of("");
    let ty = array_of(&mut heap, Type::String);
    let before = crate::bytes_kept(&mut heap);
    let word = heap.string("first").unwrap();
    let with_string = heap.bytes_in_use();
    let cell = Array::of_one(&heap, ty, &word).unwrap();
    assert_eq!(heap.bytes_in_use() - with_string, size_of::<bpvm_object::raw::ArrayCell>() + 8);
    let root = heap.root(&Value::Array(cell)).unwrap();
    crate::bytes_kept(&mut heap);
    heap.array_in(&root).insert(0, &heap.string("second").unwrap()).unwrap();
    assert_eq!(Vec::from_iter(heap.array_in(&root).iter().map(text)), ["second", "first"]);
    drop(root);
    assert_eq!(crate::bytes_kept(&mut heap), before);
}

#[test]
fn a_small_array_outgrows_its_cell_after_its_front_has_moved() {
    let mut heap = heap_of("");
    let ty = array_of(&mut heap, Type::Int);
    let before = crate::bytes_kept(&mut heap);
    let array = ints(&heap, ty, &[1, 2, 3, 4]);
    assert_eq!(heap.bytes_in_use() - before, size_of::<bpvm_object::raw::ArrayCell>() + 4 * 8);
    array.discard(0).unwrap();
    array.push(&Value::Int(5)).unwrap();
    array.insert(0, &Value::Int(0)).unwrap();
    assert_eq!(numbers(array), [0, 2, 3, 4, 5]);
    assert_eq!(crate::bytes_kept(&mut heap), before);
}

#[test]
fn what_is_parked_follows_a_swap_and_a_concatenation() {
    let mut heap = heap_of("");
    let ty = array_of(&mut heap, Type::Int);
    let array = ints(&heap, ty, &[1, 2, 3]);
    array.park_at(0, &Value::Float(1.5)).unwrap();
    array.swap(0, 2).unwrap();
    assert_eq!(array.swap(0, 3), Err(Fault::Index { index: 3, len: 3 }));
    let twice = array.concat(array).unwrap();
    assert_eq!(numbers(twice), [3, 2, 1, 3, 2, 1]);
    assert_eq!(Vec::from_iter((0..6).filter(|&index| twice.parked_at(index).is_some())), [2, 5]);
}

#[test]
fn a_loop_follows_a_swap_as_it_does_any_other_order() {
    let mut heap = heap_of("");
    let ty = array_of(&mut heap, Type::Int);
    let mut rng = fastrand::Rng::with_seed(16);
    for _ in 0..50 {
        let arrays = [(); 2].map(|()| ints(&heap, ty, &[0; 8]));
        let start = Progress { index: rng.usize(..=8), ..Progress::default() };
        let loops = heap.loops().open_suspended(arrays.map(|array| (array, start.clone())).into()).unwrap();
        for _ in 0..20 {
            let (a, b, mut order) = (rng.usize(..8), rng.usize(..8), Vec::from_iter(0..8));
            order.swap(a, b);
            arrays[0].swap(a as i64, b as i64).unwrap();
            arrays[1].assign_from(arrays[1].copy().unwrap(), &order).unwrap();
            let progress = heap.loops().progress(&loops);
            assert_eq!(progress[0], progress[1]);
        }
        heap.loops().close_suspended(loops);
    }
}
