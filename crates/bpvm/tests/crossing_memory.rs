//! Structs and vectors cross between Rust and scripts with no allocation, in the VM's heap or in Rust's.
//!
//! It counts what the whole process has allocated, so it is the only test in its binary.

use std::alloc::System;

use bpvm::glam::{Quat, Vec2, Vec3};
use bpvm::{Handle, Native, ScriptType, Vm};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// A struct of only floats has a way of its own across.
#[derive(Clone, Copy, Debug, Default, PartialEq, ScriptType)]
struct Ray {
    from: Vec3,
    length: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, ScriptType)]
struct Hit {
    ray: Ray,
    damage: i32,
    is_critical: bool,
}

#[derive(Default, Native)]
struct Target {
    #[bpvm(property)]
    last_hit: Hit,
    #[bpvm(property)]
    aim: Vec3,
}

const SCRIPT: &str = "
    class Dummy extends Target { var own_hit: Hit; var own_aim: Vec2; }
    fn through_natives(dummy: Dummy) -> int {
        for _ in 0..100 {
            dummy.last_hit = harden(dummy.last_hit);
            dummy.own_hit = Hit(ray: lengthen(dummy.last_hit.ray), damage: dummy.last_hit.damage);
            dummy.aim = turn(Quat(), dummy.aim + Vec3(1.0, 0.0, 0.0));
            dummy.own_aim = flatten(dummy.aim);
        }
        return dummy.own_hit.damage;
    }
    let first_hit = Hit(damage: 7);
    fn moved(hit: Hit, by: Vec3) -> Hit { return Hit(..hit, ray: Ray(hit.ray.from + by, hit.ray.length)); }";

/// Gives the result of some work, which must allocate nothing once it has run before and so been linked.
#[track_caller]
fn without_allocating<T>(vm: &mut Vm, mut work: impl FnMut(&mut Vm) -> T) -> T {
    work(vm);
    let (heap_bytes, region) = (vm.heap_bytes(), Region::new(ALLOCATOR));
    let result = work(vm);
    let change = region.change();
    assert_eq!((change.allocations, change.reallocations, vm.heap_bytes()), (0, 0, heap_bytes));
    result
}

#[test]
fn structs_and_vectors_cross_without_allocating() {
    let mut vm = Vm::builder()
        .class::<Target>()
        .function("harden", |hit: Hit| Hit { damage: hit.damage + 1, is_critical: true, ..hit })
        .function("lengthen", |ray: Ray| Ray { length: ray.length + 2.0, ..ray })
        .function("turn", |by: Quat, vector: Vec3| by * vector)
        .function("flatten", Vec3::truncate)
        .build()
        .unwrap();
    vm.load_source("range.bps", SCRIPT).unwrap();
    let dummy = vm.create("Dummy").unwrap();

    let through_natives = vm.function::<(Handle,), i64>("through_natives").unwrap();
    assert_eq!(without_allocating(&mut vm, |vm| through_natives.call(vm, (&dummy,)).unwrap()), 200);

    let last_hit = Hit { damage: 200, is_critical: true, ..Hit::default() };
    let own_hit = Hit { ray: Ray { from: Vec3::ZERO, length: 2.0 }, damage: 200, is_critical: false };
    assert_eq!(without_allocating(&mut vm, |vm| vm.get::<Hit>(&dummy, "last_hit").unwrap()), last_hit);
    assert_eq!(without_allocating(&mut vm, |vm| vm.get::<Hit>(&dummy, "own_hit").unwrap()), own_hit);
    assert_eq!(without_allocating(&mut vm, |vm| vm.get::<Vec3>(&dummy, "aim").unwrap()), Vec3::X * 200.0);
    assert_eq!(without_allocating(&mut vm, |vm| vm.get::<Vec2>(&dummy, "own_aim").unwrap()), Vec2::X * 200.0);
    assert_eq!(without_allocating(&mut vm, |vm| vm.global::<Hit>("first_hit").unwrap()).damage, 7);

    let moved = vm.function::<(Hit, Vec3), Hit>("moved").unwrap();
    let hit = without_allocating(&mut vm, |vm| moved.call(vm, (own_hit, Vec3::Y)).unwrap());
    assert_eq!(hit, Hit { ray: Ray { from: Vec3::Y, length: 2.0 }, ..own_hit });
}
