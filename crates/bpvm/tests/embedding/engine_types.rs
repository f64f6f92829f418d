//! The vectors, rotations and transforms of each maths library.

use bpvm::{Builder, ErrorKind, Handle, Transform, Vm};

use crate::defined::{agrees, declares};
use crate::{fails, load, run};

macro_rules! library {
    ($module:ident: $vec3:ty, $quat:ty, $ivec2:ty, $rotation:expr) => {
        mod $module {
            use super::*;

            #[derive(bpvm::Native)]
            struct Body {
                #[bpvm(property)]
                transform: Transform<$vec3, $quat>,
                #[bpvm(property)]
                cell: $ivec2,
                #[bpvm(property)]
                goal: Option<$vec3>,
            }

            impl Default for Body {
                fn default() -> Self {
                    Self { transform: Transform::default(), cell: [1, 2].into(), goal: None }
                }
            }

            fn host() -> Builder {
                Vm::builder()
                    .class::<Body>()
                    .function("axes", |v: $vec3| vec![v.x, v.y, v.z])
                    .function("swapped", |v: $ivec2| <$ivec2>::from([v.y, v.x]))
                    .function("numbers", |q: $quat| <[f32; 4]>::from(q).to_vec())
                    .function("turn", || -> $quat { $rotation([0.0, 1.0, 0.0, 0.0]) })
            }

            #[test]
            fn they_are_the_types_that_scripts_already_have() {
                let source = "fn check() {
                    assert_eq(axes(Vec3(1, 2, 3) * 2), [2.0, 4.0, 6.0]);
                    assert_eq(swapped(Vec2i(1, 2) + Vec2i(2, 2)), Vec2i(4, 3));
                    assert_eq(numbers(Quat(1, 2, 3, 4)), [1.0, 2.0, 3.0, 4.0]);
                    assert_eq(turn() * Vec3.X, Vec3(-1, 0, 0));
                }
                fn far() { swapped(Vec2i(4294967296, 0)); }";
                let mut vm = load(host(), source);
                run(&mut vm, "check");
                fails(vm.call_function::<()>("far", ()), ErrorKind::Type, "4294967296");
            }

            #[test]
            fn a_transform_is_a_property_that_lasts_through_a_reload_and_a_save() {
                let source = |extra: &str| {
                    format!(
                        "class Rock extends Body {{ {extra} default transform.scale.y = 2;
                             fn roll() {{
                                 transform.rotation = transform.rotation * turn(); transform.translation.z += 3;
                                 cell.y += 5; goal = transform.translation + Vec3.X;
                             }}
                         }}
                         var rock = new Rock(); fn roll() {{ rock.roll(); }}"
                    )
                };
                let (mut vm, mut save) = (load(host(), &source("")), Vec::new());
                run(&mut vm, "roll");
                vm.load_source("test.bps", &source("var mass = 1.0;")).unwrap();
                vm.save(&mut save).unwrap();
                let mut restored = load(host(), &source(""));
                restored.restore(&save[..]).unwrap();
                let expected = Transform::<$vec3, $quat> {
                    translation: [0.0, 0.0, 3.0].into(),
                    rotation: $rotation([0.0, 1.0, 0.0, 0.0]),
                    scale: [1.0, 2.0, 1.0].into(),
                };
                for mut vm in [vm, restored] {
                    let rock: Handle<Body> = vm.global("rock").unwrap();
                    assert_eq!(vm.get::<Transform<$vec3, $quat>>(&rock, "transform").unwrap(), expected);
                    let rock = rock.borrow(&vm).unwrap();
                    assert_eq!(rock.transform, expected);
                    assert_eq!((rock.cell, rock.goal), ([1, 7].into(), Some([1.0, 0.0, 3.0].into())));
                }
            }

            #[test]
            fn the_declarations_use_the_names_of_the_prelude() {
                declares(
                    &host().build().unwrap(),
                    &["var transform: Transform", "var cell: Vec2i", "fn turn() -> Quat"],
                );
                let turns = "fn f(b: Body) { b.transform.rotation = turn() * Quat.from_axis_angle(Vec3.Y, 1.0); }";
                agrees(host(), &[(turns, true), ("fn f(b: Body) { b.cell = Vec2(1, 2); }", false)]);
            }
        }
    };
}

library!(glam_027: glam027::Vec3, glam027::Quat, glam027::IVec2, glam027::Quat::from_array);
library!(glam_032: glam032::Vec3, glam032::Quat, glam032::IVec2, glam032::Quat::from_array);
library!(padded: glam032::Vec3A, glam032::Quat, glam032::IVec2, glam032::Quat::from_array);
library!(mint_types: mint::Vector3<f32>, mint::Quaternion<f32>, mint::Vector2<i32>, mint::Quaternion::from);

#[test]
fn a_vector_goes_in_as_one_library_and_comes_out_as_another() {
    let mut vm = load(Vm::builder(), "var place: Vec3;");
    vm.set_global("place", glam027::vec3(1.0, 2.0, 3.0)).unwrap();
    assert_eq!(vm.global::<mint::Point3<f64>>("place").unwrap(), [1.0, 2.0, 3.0].into());
    fails(vm.global::<glam032::Vec2>("place"), ErrorKind::Type, "expected `Vec2`, found `Vec3`");
    fails(vm.set_global("place", glam032::Quat::IDENTITY), ErrorKind::Type, "expected `Vec3`, found `Quat`");
}

#[test]
fn a_struct_of_the_prelude_crosses_once_the_vm_is_built_with_it() {
    let (source, words) = ("var cell = Vec2i(1, 2);", "`Vec2i` uses a Rust type that the VM was not built with");
    let mut vm = load(Vm::builder(), source);
    fails(vm.global::<glam032::IVec2>("cell"), ErrorKind::Type, words);
    fails(vm.set_global("cell", glam032::ivec2(3, 4)), ErrorKind::Type, words);
    let vm = load(Vm::builder().script_type::<glam027::IVec2>(), source);
    assert_eq!(vm.global::<glam032::IVec2>("cell").unwrap(), glam032::ivec2(1, 2));
}

#[test]
fn a_script_may_take_the_name_of_one_for_a_type_of_its_own() {
    let host = || Vm::builder().function("cell", || glam032::ivec2(1, 2));
    let source = "struct Vec2i { var own = true; } let x = cell().x; let mine = Vec2i();";
    let vm = load(host(), source);
    assert_eq!(vm.global::<i64>("x").unwrap(), 1);
    fails(vm.global::<glam032::IVec2>("mine"), ErrorKind::Type, "expected `Vec2i`");
    agrees(host(), &[(source, true)]);
}

#[test]
fn a_host_may_have_a_transform_of_its_own_unless_it_uses_that_of_the_prelude() {
    #[derive(Default, bpvm::ScriptType)]
    #[bpvm(name = "Transform")]
    struct Flat {
        angle: f32,
    }

    let host = || Vm::builder().script_type::<Flat>();
    agrees(host(), &[("let flat = Transform(angle: 1);", true)]);
    fails(load(host(), "let flat = Transform();").global::<Transform>("flat"), ErrorKind::Type, "expected `Vec3`");
    fails(host().script_type::<Transform>().build(), ErrorKind::Definition, "`Transform` is already taken");
}

/// Such a struct is copied as one row, in both directions.
#[test]
fn a_struct_of_only_floats_keeps_their_order() {
    #[derive(Default, bpvm::ScriptType)]
    struct Beam {
        width: f32,
        #[bpvm(skip)]
        cache: u8,
        end: bpvm::glam::Vec3,
        power: f64,
    }

    let swap = |beam: Beam, shift: f64| {
        let end = bpvm::glam::Vec3::new(beam.end.z, beam.end.y, beam.end.x);
        Beam { width: beam.power as f32, cache: 0, end, power: f64::from(beam.width) + shift + f64::from(beam.cache) }
    };
    let source = "fn check() { assert_eq(swap(Beam(1.0, Vec3(2, 3, 4), 5.0), 0.5), Beam(5.0, Vec3(4, 3, 2), 1.5)); }";
    crate::run(&mut crate::load(bpvm::Vm::builder().function("swap", swap), source), "check");
}

#[derive(Clone, Default, bpvm::ScriptType)]
#[repr(C)]
struct Six {
    a: f32,
    b: f32,
    c: f32,
    d: f32,
    e: f32,
    f: f32,
}

#[derive(Default, bpvm::Native)]
struct Rows {
    #[bpvm(property)]
    six: Six,
    #[bpvm(property)]
    guard: f32,
}

#[test]
fn f32_fields_in_a_row_are_each_read_and_written_whatever_their_number_and_order() {
    let source = "fn check() {
        let rows = new Rows(guard: 9.0);
        let other = new Rows();
        rows.six = Six(1, 2, 3, 4, 5, 6);
        let copy = rows.six;
        other.six = Six(copy.b, copy.a, copy.c, copy.d, copy.f, copy.f);
        rows.six.a = other.six.e;
        other.six.b = copy.f;
        assert_eq(rows.six, Six(6, 2, 3, 4, 5, 6));
        assert_eq(other.six, Six(2, 6, 3, 4, 6, 6));
        assert_eq([rows.guard, other.guard], [9.0, 0.0]);
    }
    fn read(rows: Rows) -> Six { return rows.six; }
    fn from_none() { read(none); }";
    let mut vm = load(Vm::builder().class::<Rows>(), source);
    run(&mut vm, "check");
    fails(vm.call_function::<()>("from_none", ()), ErrorKind::Script, "none");
}

#[derive(Default, bpvm::Native)]
struct Placed {
    #[bpvm(property)]
    at: bpvm::glam::Vec3,
    #[bpvm(property)]
    turn: bpvm::glam::Quat,
}

#[test]
fn a_vector_or_a_rotation_that_is_updated_in_place_has_the_bits_of_one_that_is_stored() {
    let source = "class Mover extends Placed {
        fn go(v: Vec3, q: Quat, t: float) {
            at += v; at += v * t; at = v + at; at = at + at;
            turn = turn * q; turn = turn * Quat.from_axis_angle(v, t); turn = q * turn; turn = turn * turn;
            at += reset(); turn = turn * reset_turn();
        }
        fn reset() -> Vec3 { at = Vec3.X; return Vec3.Y; }
        fn reset_turn() -> Quat { turn = Quat.IDENTITY; return Quat(0, 1, 0, 0); }
    }
    fn push(it: Placed, v: Vec3) { it.at += v * 0.3; it.turn = it.turn * Quat.from_axis_angle(v, 0.3); }
    fn play() -> string {
        let mover = new Mover();
        for i in 1..5 { mover.go(Vec3(0.1, -2.7, i), Quat.from_euler(0.3, i, 1.1), 0.37); push(mover, Vec3(i, 1, 2)); }
        return \"{mover.at} {mover.turn}\";
    }
    fn push_none() { push(none, Vec3.X); }";
    let results =
        [Vm::builder(), Vm::builder().fuel(10_000), bpvm::internal::without_cache(Vm::builder())].map(|builder| {
            let mut vm = load(builder.class::<Placed>(), source);
            fails(vm.call_function::<()>("push_none", ()), ErrorKind::Script, "none");
            vm.call_function::<String>("play", ()).unwrap()
        });
    assert_eq!([&results[0], &results[1]], [&results[2]; 2]);
}
