//! The allocator: its count of bytes, its limit, and cells of every size.

use bpvm_bytecode::Type;
use bpvm_object::{Array, Effort, Fault, OutOfMemory, Root, Value};

use crate::{MIB, array_of, heap_of, text};

#[test]
fn cells_of_every_size_keep_their_contents_while_their_neighbours_are_reused() {
    let mut heap = heap_of("");
    let sizes = || (2..700).chain([4_000, 16_384, 100_000]);
    let mut kept: Vec<(Root, String)> = Vec::new();
    for letter in ["a", "b", "c"] {
        for size in sizes() {
            let contents = letter.repeat(size);
            heap.string(&"-".repeat(size)).unwrap();
            kept.push((heap.root(&heap.string(&contents).unwrap()).unwrap(), contents));
        }
        heap.collect(Effort::Full);
    }
    for (root, contents) in &kept {
        assert_eq!(text(heap.get(root)), *contents);
    }
}

#[test]
fn each_byte_that_is_counted_is_given_back() {
    let mut heap = heap_of("");
    let ints = array_of(&mut heap, Type::Int);
    heap.collect(Effort::Full);
    let empty = heap.bytes_in_use();
    for len in [10, 64, 65, 5_000] {
        let array = Array::new(&heap, ints, 0).unwrap();
        (0..len).for_each(|number| array.push(&Value::Int(number as i64)).unwrap());
        heap.string(&"x".repeat(len)).unwrap();
        assert!(heap.bytes_in_use() >= empty + 9 * len);
        heap.collect(Effort::Full);
        assert_eq!(heap.bytes_in_use(), empty);
    }
}

#[test]
fn the_limit_refuses_an_allocation_until_a_collection_makes_room() {
    let mut heap = heap_of("");
    heap.set_limit(MIB);
    let large = "x".repeat(600_000);
    heap.string(&large).unwrap();
    let in_use = heap.bytes_in_use();
    assert_eq!(heap.string(&large).err(), Some(OutOfMemory));
    assert_eq!(heap.bytes_in_use(), in_use);
    heap.collect(Effort::Full);
    assert!(heap.string(&large).is_ok());
}

#[test]
fn small_cells_stop_within_a_page_of_the_limit() {
    let mut heap = heap_of("");
    heap.set_limit(MIB);
    let made = (0..MIB).take_while(|_| heap.string("a small one").is_ok()).count();
    assert!(made < MIB && heap.bytes_in_use().abs_diff(MIB) <= 16 << 10, "{}", heap.bytes_in_use());
}

#[test]
fn a_size_that_overflows_is_out_of_memory() {
    let mut heap = heap_of("");
    let ints = array_of(&mut heap, Type::Int);
    for count in [usize::MAX, usize::MAX / 8 + 1, usize::MAX / 8, isize::MAX as usize / 8] {
        assert_eq!(Array::new(&heap, ints, count).err(), Some(OutOfMemory));
        assert_eq!(Array::filled(&heap, ints, &Value::Int(1), count).err(), Some(Fault::OutOfMemory));
        assert_eq!(heap.check_room(count), Err(OutOfMemory));
    }
}

#[test]
fn work_past_the_limit_puts_the_limit_back() {
    let mut heap = heap_of("");
    heap.set_limit(MIB);
    let large = "x".repeat(2 * MIB);
    assert!(heap.past_the_limit(|| heap.string(&large).is_ok()));
    assert!(heap.string(&large).is_err());
}
