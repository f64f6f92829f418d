//! Closures, and the starters that let an event hold an `async` handler.

use bpvm_bytecode::{LocalName, Origin};
use bpvm_object::{
    Array, ClosureShape, FunctionValue, Handlers, Heap, ParkedWithClosure, Reach, Root, Staging, StructValue,
    Succession, Value,
};

use crate::{bytes_kept, get, heap_of, new, text};

const SOURCE: &str = "
    fn greet(name: string) -> fn() -> string { return || name; }
    fn count(first: string, second: string) -> fn() -> string { return || first + second; }
    class Door {
        event opened();
        fn watch() -> fn() -> Door { return || self; }
        fn ignore() -> fn() -> int { return || 1; }
    }
    async fn ring() { }";

fn shape(heap: &mut Heap, maker: &str) -> ClosureShape {
    let id = heap.schema().function_named(Origin::Script, &format!("{maker}.<closure 1>")).unwrap();
    let function = heap.schema().function(id).clone();
    heap.closure_shape(&function)
}

fn closure<'h>(heap: &'h Heap, shape: ClosureShape, capture: Value<'h>) -> Value<'h> {
    let captures = StructValue::new(heap, shape.record, [capture]).unwrap();
    Value::Function(FunctionValue::closure(heap, shape, &captures).unwrap().unwrap())
}

fn greeter(heap: &mut Heap) -> Root {
    let shape = shape(heap, "greet");
    heap.root(&closure(heap, shape, heap.string("only here").unwrap())).unwrap()
}

fn captured(heap: &Heap, closure: &Root) -> Vec<String> {
    heap.get(closure).children().map(|child| text(child.value)).collect()
}

#[test]
fn a_closure_keeps_its_captures_and_goes_with_them() {
    let mut heap = heap_of(SOURCE);
    let empty = bytes_kept(&mut heap);
    let root = greeter(&mut heap);
    assert_eq!(bytes_kept(&mut heap) - empty, 40 + 32, "one cell, and the string");
    assert_eq!(captured(&heap, &root), ["only here"]);
    assert!(heap.names_in_use().contains("greet.<closure 1>"));
    assert_eq!(heap.verify(), Ok(()));
    drop(root);
    assert_eq!(bytes_kept(&mut heap), empty);
}

#[test]
fn a_closure_equals_only_itself() {
    let mut heap = heap_of(SOURCE);
    let (one, other) = (greeter(&mut heap), greeter(&mut heap));
    assert_eq!([&one, &other].map(|it| heap.get(&one).is_identical(&heap.get(it)).unwrap()), [true, false]);
}

#[test]
fn only_a_closure_that_uses_self_ends_with_it() {
    let mut heap = heap_of(SOURCE);
    let shapes = ["Door.watch", "Door.ignore"].map(|maker| shape(&mut heap, maker));
    let door = new(&heap, "Door");
    let closures = shapes.map(|shape| closure(&heap, shape, Value::Object(door)));
    door.destroy();
    assert_eq!(closures.map(|closure| closure.quote(&heap).unwrap()), ["none", "<closure>"]);
}

#[test]
fn a_closures_function_is_no_value_without_its_captures() {
    let mut heap = heap_of(SOURCE);
    let (greet, count) = (shape(&mut heap, "greet"), shape(&mut heap, "count"));
    assert!(FunctionValue::top_level(&heap, Origin::Script, greet.selector).unwrap().is_none());
    let captures = StructValue::new(&heap, greet.record, [heap.string("one").unwrap()]).unwrap();
    let mixed = ClosureShape { selector: count.selector, ..greet };
    assert!(FunctionValue::closure(&heap, mixed, &captures).unwrap().is_none());
}

#[test]
#[expect(unsafe_code, reason = "there is no safe way to begin and commit a change")]
fn a_change_gives_a_closure_other_captures_only_if_it_is_committed() {
    let mut heap = heap_of(SOURCE);
    let (empty, count) = (bytes_kept(&mut heap), shape(&mut heap, "count"));
    let root = greeter(&mut heap);
    for (commits, expected) in [(false, &["only here"][..]), (true, &["a", "b"])] {
        // SAFETY: the only change goes through the migration, and gives the closure the shape of a function of its type.
        let mut staging = unsafe { Staging::new(&mut heap, Reach::Everything) };
        let prepared = staging.prepare(Succession::default(), |migration| {
            let (heap, closure) = (migration.heap(), migration.closures().next().unwrap());
            let captures = StructValue::new(heap, count.record, [heap.string("a")?, heap.string("b")?])?;
            let variables = vec![(LocalName::parse("name"), closure.captures().unwrap().get(0))];
            migration.update_closure(closure, count, &captures, ParkedWithClosure { variables, origin: None })
        });
        assert_eq!(prepared, Ok(()));
        if commits {
            // SAFETY: as above.
            unsafe { staging.commit() };
        } else {
            drop(staging);
        }
        bytes_kept(&mut heap);
        assert_eq!(captured(&heap, &root), expected);
        assert_eq!(heap.has_parked_closures(), commits);
    }
    assert_eq!(text(heap.reference(&root).function().unwrap().parked().variables.remove(0).1), "only here");
    drop(root);
    assert_eq!(bytes_kept(&mut heap), empty);
    assert!(!heap.has_parked_closures());
}

#[test]
fn an_event_holds_an_async_handler_once_and_gives_it_up() {
    let mut heap = heap_of(&format!("{SOURCE} var held: async fn();"));
    let (ring, door) = (heap.selector("ring"), heap.root(&Value::Object(new(&heap, "Door"))).unwrap());
    fn handlers<'h>(heap: &'h Heap, door: &Root) -> Array<'h> {
        let Value::Array(array) = get(heap.object_in(door), "opened") else { panic!("it is not an array") };
        array
    }
    for _ in 0..2 {
        let handler = FunctionValue::top_level(&heap, Origin::Script, ring).unwrap().unwrap();
        Handlers(handlers(&heap, &door)).bind(&Value::Function(handler), false).unwrap();
        bytes_kept(&mut heap);
    }
    assert_eq!((handlers(&heap, &door).len(), heap.verify()), (1, Ok(())));
    let Some(Value::Function(starter)) = handlers(&heap, &door).get(0) else { panic!("it is not a function") };
    assert!(!starter.is_async() && starter.callee().is_async());
    Handlers(handlers(&heap, &door)).unbind(&Value::Function(starter.callee())).unwrap();
    assert!(handlers(&heap, &door).is_empty());
}
