//! When objects live and die: handles, references in native parts, destruction and drops.

use std::cell::RefCell;

use bpvm::{Context, ErrorKind, Handle, Ref, Result, Value, Vm, internal};

use crate::{fails, load, run};

thread_local! {
    /// Whether each `Tracked` that this test has built is still alive.
    static ALIVE: RefCell<Vec<bool>> = const { RefCell::new(Vec::new()) };
}

/// Notes its own birth and death.
#[derive(Debug)]
pub struct Tracked(pub usize);

impl Default for Tracked {
    fn default() -> Self {
        ALIVE.with_borrow_mut(|alive| {
            alive.push(true);
            Self(alive.len() - 1)
        })
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        // The VM would swallow a panic here.
        if !ALIVE.with_borrow_mut(|alive| std::mem::replace(&mut alive[self.0], false)) {
            std::process::abort();
        }
    }
}

pub fn alive() -> usize {
    ALIVE.with_borrow(|alive| alive.iter().filter(|&&is_alive| is_alive).count())
}

pub fn is_alive(id: usize) -> bool {
    ALIVE.with_borrow(|alive| alive[id])
}

#[derive(Default, bpvm::Native)]
struct Node {
    #[bpvm(property)]
    next: Option<Ref<Node>>,
    #[bpvm(property)]
    label: i64,
    hidden: Option<Ref<Node>>,
    _tracked: Tracked,
}

#[bpvm::methods]
impl Node {
    fn hide(&mut self) {
        self.hidden = self.next.take();
    }

    fn show(&mut self) {
        self.next = self.hidden;
    }

    fn take(&mut self) -> Option<Ref<Node>> {
        self.next.take()
    }

    fn explode(cx: &mut Context, this: &Handle<Self>) -> Result<i64> {
        cx.destroy(this)?;
        cx.collect_garbage();
        assert!(!this.is_alive(cx));
        this.borrow_mut(cx)?.label += 1;
        cx.get(this, "label")
    }
}

fn nodes(source: &str) -> Vm {
    load(Vm::builder().class::<Node>(), source)
}

#[test]
fn each_part_is_dropped_exactly_once() {
    let mut vm = nodes("class Sub extends Node { } var kept: Node; fn litter() { kept = new Sub(); new Sub(); }");
    let defaults = alive();
    let (held, doomed) = (vm.create("Sub").unwrap(), vm.create("Node").unwrap());
    run(&mut vm, "litter");
    assert_eq!(alive(), defaults + 4);
    vm.destroy(&doomed).unwrap();
    assert_eq!(alive(), defaults + 3);
    vm.collect_garbage();
    assert!(alive() <= defaults + 2 && held.is_alive(&vm));
    let before = alive();
    drop(held);
    vm.collect_garbage();
    assert_eq!(alive(), before - 1);
    drop(vm);
    assert_eq!(alive(), 0);
    drop(doomed);
}

#[test]
fn a_property_keeps_its_object_and_a_cycle_is_collected() {
    let mut vm = nodes("fn ring() -> Node { let a = new Node(); a.next = new Node(label: 2, next: a); return a; }");
    vm.collect_garbage();
    let defaults = alive();
    let first: Handle<Node> = vm.call_function("ring", ()).unwrap();
    vm.collect_garbage();
    let second = first.borrow(&vm).unwrap().next.unwrap();
    assert_eq!(second.get(&vm).unwrap().borrow(&vm).unwrap().label, 2);
    drop(first);
    vm.collect_garbage();
    assert_eq!((alive(), second.get(&vm)), (defaults, None));
}

#[test]
fn a_reference_that_was_hidden_from_the_collector_reads_as_none() {
    let source = "fn check() {
                      let node = new Node(next: new Node());
                      node.hide();
                      for i in 0..10 { new Node(label: i); }
                      node.show();
                      for i in 0..10 { new Node(label: i); }
                      assert(node.next == none);
                  }";
    run(&mut load(internal::with_gc_stress(Vm::builder().class::<Node>()), source), "check");
}

#[test]
fn references_that_rust_moves_during_marking_are_kept() {
    // The list is long enough that a cycle takes many steps, and each turn hangs all of it on another node.
    let source = "fn check() {
                      var head = new Node();
                      for i in 0..3000 { head = new Node(next: head); }
                      for i in 0..6000 { head = new Node(next: head.take()); \"x\".repeat(1000); }
                      var length = 0;
                      while head != none { head = head.next; length += 1; }
                      assert_eq(length, 3001);
                  }";
    run(&mut nodes(source), "check");
}

#[test]
fn a_native_method_finishes_on_the_object_that_it_destroys() {
    let source = "class Bomb extends Node { override fn on_destroyed() { label += 10; } }
                  fn check() { let bomb = new Bomb(); assert_eq(bomb.explode(), 11); assert(bomb == none); }";
    let mut vm = nodes(source);
    vm.collect_garbage();
    let defaults = alive();
    run(&mut vm, "check");
    let bomb = vm.create("Bomb").unwrap();
    assert_eq!(vm.call::<i64>(&bomb, "explode", ()).unwrap(), 11);
    assert_eq!(alive(), defaults);
}

#[test]
fn a_destroyed_handle_gives_errors() {
    let mut vm = nodes("fn take(node: Node) { }");
    let node = vm.find_class::<Node>("Node").unwrap().create(&mut vm).unwrap();
    let reference = node.to_ref(&vm).unwrap();
    vm.destroy(&node).unwrap();
    assert!(!node.is_alive(&vm) && reference.get(&vm).is_none());
    fails(node.borrow(&vm).map(drop), ErrorKind::Destroyed, "destroyed");
    fails(vm.get::<i64>(&node, "label"), ErrorKind::Destroyed, "destroyed");
    fails(vm.call::<()>(&node, "hide", ()), ErrorKind::Destroyed, "destroyed");
    fails(vm.call_function::<()>("take", (&node,)), ErrorKind::Destroyed, "destroyed");
}

#[test]
fn nothing_from_one_vm_works_in_another() {
    let source = "fn take(x: any) { } fn list() -> [int] { return [1]; }";
    let (mut home, mut away) = (nodes(source), nodes(source));
    let class = home.find_class::<Node>("Node").unwrap();
    let node = class.create(&mut home).unwrap();
    let list: Value = home.call_function("list", ()).unwrap();
    let function = home.function::<(), ()>("list").unwrap();
    let method = home.method::<(), ()>("Node", "hide").unwrap();
    let local = away.find_class::<Node>("Node").unwrap().create(&mut away).unwrap();
    local.to_ref(&away).unwrap();

    fails(node.borrow(&away).map(drop), ErrorKind::WrongVm, "another VM");
    fails(away.call::<()>(&node, "hide", ()), ErrorKind::WrongVm, "another VM");
    fails(away.destroy(&node), ErrorKind::WrongVm, "another VM");
    fails(away.call_function::<()>("take", (&node,)), ErrorKind::WrongVm, "another VM");
    fails(away.call_function::<()>("take", (&list,)), ErrorKind::WrongVm, "another VM");
    fails(function.call(&mut away, ()), ErrorKind::WrongVm, "another VM");
    fails(method.call(&mut away, &local, ()), ErrorKind::WrongVm, "another VM");
    fails(class.create(&mut away), ErrorKind::NotFound, "another VM");
    local.borrow_mut(&mut away).unwrap().next = Some(node.to_ref(&home).unwrap());
    assert_eq!(away.get::<Value>(&local, "next").unwrap(), Value::None);

    drop(home);
    assert!(!node.is_alive(&nodes(source)));
}
