//! Each type that a native property can have.

use bpvm::glam::{DVec2, Vec2, Vec3, Vec3A};
use bpvm::{Actor, ClassRef, ErrorKind, Handle, Ref, Vm, internal};

use crate::{fails, load, run};

#[derive(Clone, Copy, Debug, Default, PartialEq, bpvm::ScriptType)]
enum Element {
    Fire = 7,
    #[default]
    Ice = 300,
}

#[derive(Clone, Debug, Default, PartialEq, bpvm::ScriptType)]
struct Spell {
    title: String,
    element: Element,
    cost: u8,
    aim: Vec2,
    target: Option<Ref<Actor>>,
}

#[derive(Default, bpvm::Native)]
struct Sample {
    #[bpvm(property)]
    flag: bool,
    #[bpvm(property)]
    v_i8: i8,
    #[bpvm(property)]
    v_u8: u8,
    #[bpvm(property)]
    v_i16: i16,
    #[bpvm(property)]
    v_u16: u16,
    #[bpvm(property)]
    v_i32: i32,
    #[bpvm(property)]
    v_u32: u32,
    #[bpvm(property)]
    v_u64: u64,
    #[bpvm(property)]
    single: f32,
    #[bpvm(property)]
    flat: DVec2,
    #[bpvm(property)]
    point: Vec3,
    #[bpvm(property)]
    wide: Vec3A,
    #[bpvm(property)]
    element: Element,
    #[bpvm(property)]
    spell: Spell,
    #[bpvm(property)]
    kind: Option<ClassRef<Actor>>,
}

/// A VM for each way of linking, and a `Sample` in it.
fn samples(source: &str) -> [(Vm, Handle<Sample>); 2] {
    [Vm::builder(), internal::without_cache(Vm::builder())].map(|builder| {
        let mut vm = load(builder.class::<Sample>(), source);
        let sample = vm.find_class("Sample").unwrap().create(&mut vm).unwrap();
        (vm, sample)
    })
}

#[test]
fn an_int_that_does_not_fit_is_an_error() {
    let ranges: [(&str, i64, i64); 7] = [
        ("i8", -128, 127),
        ("u8", 0, 255),
        ("i16", -32_768, 32_767),
        ("u16", 0, 65_535),
        ("i32", i32::MIN.into(), i32::MAX.into()),
        ("u32", 0, u32::MAX.into()),
        ("u64", 0, i64::MAX),
    ];
    let setter = |(ty, _, _)| format!("fn set_{ty}(s: Sample, n: int) -> int {{ s.v_{ty} = n; return s.v_{ty}; }}");
    for (mut vm, sample) in samples(&ranges.map(setter).concat()) {
        for (ty, low, high) in ranges {
            let mut set = |n: i64| vm.call_function::<i64>(&format!("set_{ty}"), (&sample, n));
            assert_eq!([set(low).unwrap(), set(high).unwrap()], [low, high]);
            for outside in [Some(low - 1), high.checked_add(1)].into_iter().flatten() {
                fails(set(outside), ErrorKind::Script, &format!("{outside} does not fit in `{ty}`"));
            }
            fails(vm.set(&sample, &format!("v_{ty}"), low - 1), ErrorKind::Type, "does not fit");
        }
        // No store has spilled into a neighbour, and no failed one has changed anything.
        let Sample { flag, v_i8, v_u8, v_i16, v_u16, v_i32, v_u32, .. } = *sample.borrow(&vm).unwrap();
        assert_eq!(
            (flag, v_i8, v_u8, v_i16, v_u16, v_i32, v_u32),
            (false, 127, 255, 32_767, 65_535, i32::MAX, u32::MAX)
        );
    }
}

#[test]
fn a_u64_above_the_largest_int_cannot_be_read() {
    for (mut vm, sample) in samples("fn read(s: Sample) -> int { return s.v_u64; }") {
        sample.borrow_mut(&mut vm).unwrap().v_u64 = u64::MAX;
        fails(vm.call_function::<i64>("read", (&sample,)), ErrorKind::Script, "does not fit in `int`");
    }
}

#[test]
fn a_default_or_argument_that_does_not_fit_is_an_error() {
    for (mut vm, _) in samples("fn make(n: int) { new Sample(v_u8: n); }") {
        fails(vm.call_function::<()>("make", (256,)), ErrorKind::Script, "does not fit");
        let error = vm.load_source("big.bps", "class Big extends Sample { default v_u8 = 256; }").unwrap_err();
        assert!(error.message().contains("256 does not fit"), "{error}");
        fails(vm.create("Big"), ErrorKind::NotFound, "Big");
    }
}

#[test]
fn floats_and_vectors_round_to_their_field() {
    let source = "fn fill(s: Sample) {
                      s.single = 0.1;
                      assert_eq(s.single, 0.10000000149011612);
                      s.flat = Vec2(0.1, 0.2);
                      s.point = Vec3(1.0, 2.0, 3.0);
                      s.point.y += 0.1;
                      s.wide = s.point * 2.0;
                      s.flag = s.wide.z == 6.0;
                  }";
    for (mut vm, sample) in samples(source) {
        vm.call_function::<()>("fill", (&sample,)).unwrap();
        let Sample { flag, single, flat, point, wide, .. } = *sample.borrow(&vm).unwrap();
        assert_eq!((flag, single, flat), (true, 0.1, DVec2::new(0.1, 0.2)));
        assert_eq!((point, wide), (Vec3::new(1.0, 2.1, 3.0), Vec3A::new(2.0, 4.2, 6.0)));
    }
}

#[test]
fn structs_and_enums_are_converted_field_by_field() {
    let source = r#"fn fill(s: Sample, target: Actor) {
                        assert_eq([s.element, Spell().element], [Element.Ice, Element.Ice]);
                        s.element = Element.Fire;
                        s.spell = Spell(title: "bolt", cost: 3, target: target);
                        s.spell.aim.x = 1.5;
                        s.spell.cost += 1;
                        assert(s.spell.target == target);
                    }
                    fn overflow(s: Sample) { s.spell = Spell(title: "lost", cost: 256); }"#;
    for (mut vm, sample) in samples(source) {
        let target = vm.find_class::<Actor>("Pawn").unwrap().create(&mut vm).unwrap();
        vm.call_function::<()>("fill", (&sample, &target)).unwrap();
        fails(vm.call_function::<()>("overflow", (&sample,)), ErrorKind::Script, "does not fit");
        let target = Some(target.to_ref(&vm).unwrap());
        let spell = Spell { title: "bolt".into(), element: Element::Ice, cost: 4, aim: Vec2::new(1.5, 0.0), target };
        assert_eq!((sample.borrow(&vm).unwrap().element, &sample.borrow(&vm).unwrap().spell), (Element::Fire, &spell));
        assert_eq!(vm.get::<Spell>(&sample, "spell").unwrap(), spell);
    }
}

#[test]
fn class_values_and_defaults_reach_rust() {
    let source = r#"class Orc extends Pawn { }
                    class Nest extends Sample { default kind = Orc; default spell.title = "call"; default point.z = 2.0; }
                    fn check() { assert_eq([new Sample().kind, new Nest().kind], [none, Orc]); }"#;
    for (mut vm, _) in samples(source) {
        run(&mut vm, "check");
        let nest = vm.find_class::<Sample>("Nest").unwrap().create(&mut vm).unwrap();
        let Sample { kind, spell, point, .. } = nest.borrow(&vm).unwrap();
        assert_eq!((&*spell.title, point.z), ("call", 2.0));
        let orc = kind.unwrap().create(&mut vm).unwrap();
        assert_eq!(orc.class(&vm).unwrap().name(), "Orc");
    }
}
