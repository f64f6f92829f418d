//! Arrays whose elements are kept only if their owner says so.

use bpvm_object::{Array, Effort, Heap, Root, TypeId, Value, WeakOwner};

use crate::{NODE, get, heap_of, int, node, object, set};

/// Holds nodes weakly: it keeps one once the collector has reached it by some other way.
struct Watcher {
    nodes: Root,
    reached: Vec<i64>,
}

impl WeakOwner for Watcher {
    fn begin(&mut self, _: &Heap) -> Vec<Root> {
        self.reached.clear();
        vec![self.nodes.clone()]
    }

    #[expect(unsafe_code, reason = "an owner has to bypass the barrier")]
    fn step(&mut self, heap: &mut Heap) -> Option<usize> {
        if let Some(node) = heap.take_reached() {
            self.reached.push(int(get(node, "id")));
            return Some(1);
        }
        let was_reached = |node: &Value<'_>| self.reached.contains(&int(get(object(node.clone()), "id")));
        // SAFETY: marking is over, and it has not reached these nodes.
        unsafe { heap.without_barrier(|heap| heap.array_in(&self.nodes).retain(was_reached).unwrap()) };
        None
    }
}

impl Watcher {
    /// It has nodes with the ids 0 to 3.
    fn new(heap: &Heap) -> Self {
        let nodes = (0..4).map(|id| node(heap, id)).inspect(|node| node.watch());
        let array = Array::collect(heap, TypeId::ANY_ARRAY, nodes.map(|node| Ok(Value::Object(node)))).unwrap();
        Self { nodes: heap.root(&Value::Array(array)).unwrap(), reached: Vec::new() }
    }

    fn ids(&self, heap: &Heap) -> Vec<i64> {
        heap.array_in(&self.nodes).iter().map(|node| int(get(object(node), "id"))).collect()
    }

    #[expect(unsafe_code, reason = "only the interpreter's entry to the collector takes an owner")]
    fn collect(&mut self, heap: &mut Heap) {
        // SAFETY: no reference is held outside the heap and its roots.
        unsafe { heap.collect_with(Effort::Full, Vec::new, self) }
    }
}

#[test]
fn an_element_is_freed_unless_something_else_reaches_it() {
    let mut heap = heap_of(NODE);
    let mut watcher = Watcher::new(&heap);
    let nodes: Vec<Value<'_>> = heap.array_in(&watcher.nodes).iter().collect();
    set(object(nodes[1].clone()), "next", &nodes[3]);
    set(object(nodes[0].clone()), "next", &nodes[2]);
    set(object(nodes[2].clone()), "extra", &heap.string(&"x".repeat(10_000)).unwrap());
    let root = heap.root(&nodes[1]).unwrap();
    let before = heap.bytes_in_use();

    watcher.collect(&mut heap);
    assert_eq!(watcher.ids(&heap), [1, 3]);
    assert!(heap.bytes_in_use() < before - 10_000);
    drop(root);
    watcher.collect(&mut heap);
    assert_eq!(watcher.ids(&heap), []);
}

#[test]
fn a_collection_without_the_owner_keeps_every_element() {
    let mut heap = heap_of(NODE);
    let watcher = Watcher::new(&heap);
    heap.collect(Effort::Full);
    assert_eq!(watcher.ids(&heap), [0, 1, 2, 3]);
    assert!(heap.take_reached().is_none());
}
