//! Optionals, which are a word and then the value, and read as the value or as `none`.

use bpvm_object::{Array, Fault, TypeId, Value};

use crate::{bytes_kept, get, heap_of, int, set, text, type_of};

#[test]
fn an_optional_is_a_word_more_than_its_value() {
    let heap = heap_of("var flag: bool?; var place: Vec3?; var title: string?;");
    let layout = |global| heap.type_info(type_of(&heap, global));
    assert_eq!(["flag", "place", "title"].map(|global| layout(global).size), [16, 32, 16]);
    assert_eq!(*layout("title").references, [1]);
    assert_eq!(heap.required(type_of(&heap, "place")), TypeId::VEC3);
}

#[test]
fn a_blank_value_is_not_none() {
    let heap = heap_of("var count: int?; var title: string?; var flag: bool?;");
    let blanks = [("count", Value::Int(0)), ("title", heap.string("").unwrap()), ("flag", Value::Bool(false))];
    for (global, blank) in blanks {
        assert!(get(heap.globals(), global).is_none());
        set(heap.globals(), global, &blank);
        assert!(get(heap.globals(), global).is(&blank));
        set(heap.globals(), global, &Value::None);
        assert!(get(heap.globals(), global).is_none());
    }
}

#[test]
fn it_takes_only_its_own_type_and_allocates_nothing() {
    let heap = heap_of("var count: int?;");
    let (ty, before) = (type_of(&heap, "count"), heap.bytes_in_use());
    assert_eq!(*heap.encode(ty, &Value::Int(7)).unwrap(), [1, 7]);
    assert_eq!(*heap.encode(ty, &Value::None).unwrap(), [0, 0]);
    assert!(matches!(heap.encode(ty, &Value::Float(7.0)), Err(Fault::Mismatch { .. })));
    assert_eq!(heap.bytes_in_use(), before);
}

#[test]
fn a_struct_can_have_an_array_of_its_own_optionals() {
    let mut heap = heap_of("struct Tree { var name = \"oak\"; var age = 3; var branches: [Tree?]; } var tree: Tree;");
    let Value::Struct(tree) = get(heap.globals(), "tree") else { panic!("it is not a struct") };
    let branches = Array::new(&heap, tree.get(2).own_type().unwrap(), 0).unwrap();
    let mut branch = tree.clone();
    branch.set(0, &heap.string("twig").unwrap()).unwrap();
    branches.push(&Value::None).unwrap();
    branches.push(&Value::Struct(branch)).unwrap();
    let root = heap.root(&Value::Array(branches)).unwrap();
    drop(tree);
    bytes_kept(&mut heap);
    let branch = heap.array_in(&root).get(1).unwrap();
    let fields = branch.fields().unwrap();
    assert_eq!((text(fields.get(0)), int(fields.get(1))), ("twig".into(), 3));
    assert_eq!(heap.verify(), Ok(()));
}
