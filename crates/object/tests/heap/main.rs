//! The heap through its public API, with no interpreter. The compiler only supplies the declarations.

mod allocation;
mod arrays;
mod classes;
mod closures;
mod collection;
mod layout;
mod maps;
mod optionals;
mod roots;
mod strings;
mod variants;
mod verifying;
mod weak;

use std::sync::Arc;

use bpvm_bytecode::{HostApi, Program, Type};
use bpvm_compiler::{Loaded, Loader, compile};
use bpvm_object::{Effort, Heap, Natives, Object, PinSet, Property, TypeId, Value};

const MIB: usize = 1 << 20;
const NODE: &str = "class Node { var id = 0; var next: Node; var children: [Node]; var extra: any; }";

struct OneFile<'a>(&'a str);

impl Loader for OneFile<'_> {
    fn load(&mut self, _: Option<&str>, path: &str) -> Result<Loaded, String> {
        Ok(Loaded { key: path.into(), path: path.into(), text: self.0.into() })
    }
}

fn program(source: &str) -> Arc<Program> {
    let compiled = compile(&["test.bps"], &mut OneFile(source), &HostApi::default());
    assert!(!compiled.has_errors(), "{:?}", compiled.diagnostics);
    Arc::new(compiled.program)
}

/// A heap with the declarations of `source` installed.
fn heap_of(source: &str) -> Heap {
    let mut heap = Heap::new(64 * MIB);
    heap.install_first(&Natives::default(), program(source)).unwrap();
    heap
}

/// The id of the type of one of a program's globals.
fn type_of(heap: &Heap, global: &str) -> TypeId {
    property(heap.globals(), global).ty
}

fn bytes_kept(heap: &mut Heap) -> usize {
    heap.collect(Effort::Full);
    heap.bytes_in_use()
}

fn array_of(heap: &mut Heap, element: Type) -> TypeId {
    heap.resolve(&Type::array(element))
}

fn new<'h>(heap: &'h Heap, class: &str) -> Object<'h> {
    Object::new(heap, heap.schema().find_class(class).unwrap(), PinSet::default()).unwrap()
}

/// An instance of [`NODE`].
fn node(heap: &Heap, id: i64) -> Object<'_> {
    let node = new(heap, "Node");
    set(node, "id", &Value::Int(id));
    node
}

fn property<'h>(object: Object<'h>, name: &str) -> &'h Property {
    object.class().structure().find_property(name).unwrap()
}

fn get<'h>(object: Object<'h>, name: &str) -> Value<'h> {
    object.block().unwrap().get(property(object, name)).unwrap()
}

fn set(object: Object<'_>, name: &str, value: &Value<'_>) {
    object.block().unwrap().set(property(object, name), value).unwrap();
}

#[track_caller]
fn int(value: Value<'_>) -> i64 {
    let Value::Int(number) = value else { panic!("it is not an int") };
    number
}

#[track_caller]
fn text(value: Value<'_>) -> String {
    let Value::String(text) = value else { panic!("it is not a string") };
    text.as_str().into()
}

#[track_caller]
fn object(value: Value<'_>) -> Object<'_> {
    let Value::Object(object) = value else { panic!("it is not an object") };
    object
}
