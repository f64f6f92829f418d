//! Times structs and vectors against one float that crosses in the same way. Every field is used, so none can be skipped.

use std::hint::black_box;

use bpvm::glam::{Quat, Vec3};
use bpvm::{Handle, Vm};

use crate::Result;

/// The ways to cross, each with the start of its scripts' names.
pub const WAYS: [(&str, &str); 3] = [("as an argument", "pass"), ("as a result", "take"), ("from a property", "read")];
/// The types, each with the end of its scripts' names. The first is the one that the others are compared with.
pub const TYPES: [(&str, &str); 4] = [("f32", "float"), ("4 x f32", "color"), ("Vec3", "vector"), ("Quat", "rotation")];

const SCRIPT: &str = "
    fn pass_float(body: Body, n: int) -> float { let v = body.drag; var sum = 0.0; for _ in 0..n { sum += float_sum(v); } return sum; }
    fn pass_color(body: Body, n: int) -> float { let v = body.color; var sum = 0.0; for _ in 0..n { sum += color_sum(v); } return sum; }
    fn pass_vector(body: Body, n: int) -> float { let v = body.velocity; var sum = 0.0; for _ in 0..n { sum += vector_sum(v); } return sum; }
    fn pass_rotation(body: Body, n: int) -> float { let v = body.turn; var sum = 0.0; for _ in 0..n { sum += rotation_sum(v); } return sum; }

    fn take_float(body: Body, n: int) -> float { var sum = 0.0; for _ in 0..n { sum += a_float(); } return sum; }
    fn take_color(body: Body, n: int) -> float { var sum = 0.0; for _ in 0..n { let v = a_color(); sum += v.r + v.g + v.b + v.a; } return sum; }
    fn take_vector(body: Body, n: int) -> float { var sum = 0.0; for _ in 0..n { let v = a_vector(); sum += v.x + v.y + v.z; } return sum; }
    fn take_rotation(body: Body, n: int) -> float { var sum = 0.0; for _ in 0..n { let v = a_rotation(); sum += v.x + v.y + v.z + v.w; } return sum; }

    fn read_float(body: Body, n: int) -> float { var sum = 0.0; for _ in 0..n { sum += body.drag; } return sum; }
    fn read_color(body: Body, n: int) -> float { var sum = 0.0; for _ in 0..n { let v = body.color; sum += v.r + v.g + v.b + v.a; } return sum; }
    fn read_vector(body: Body, n: int) -> float { var sum = 0.0; for _ in 0..n { let v = body.velocity; sum += v.x + v.y + v.z; } return sum; }
    fn read_rotation(body: Body, n: int) -> float { var sum = 0.0; for _ in 0..n { let v = body.turn; sum += v.x + v.y + v.z + v.w; } return sum; }
";

// The fields of each add up to exactly 1.
const COLOR: Color = Color { r: 0.25, g: 0.25, b: 0.25, a: 0.25 };
const VECTOR: Vec3 = Vec3::new(0.5, 0.25, 0.25);
const ROTATION: Quat = Quat::from_xyzw(0.5, 0.5, 0.5, -0.5);

#[derive(Clone, Copy, Default, bpvm::ScriptType)]
struct Color {
    r: f32,
    g: f32,
    b: f32,
    a: f32,
}

#[derive(Default, bpvm::Native)]
struct Body {
    #[bpvm(property)]
    drag: f32,
    #[bpvm(property)]
    color: Color,
    #[bpvm(property)]
    velocity: Vec3,
    #[bpvm(property)]
    turn: Quat,
}

pub struct Structs {
    vm: Vm,
    body: Handle<Body>,
}

impl Structs {
    pub fn new() -> Result<Self> {
        let mut vm = Vm::builder()
            .class::<Body>()
            .function("float_sum", |v: f32| v)
            .function("color_sum", |v: Color| v.r + v.g + v.b + v.a)
            .function("vector_sum", |v: Vec3| v.x + v.y + v.z)
            .function("rotation_sum", |v: Quat| v.x + v.y + v.z + v.w)
            .function("a_float", || black_box(1.0_f32))
            .function("a_color", || black_box(COLOR))
            .function("a_vector", || black_box(VECTOR))
            .function("a_rotation", || black_box(ROTATION))
            .build()?;
        vm.load_source("structs.bps", SCRIPT)?;
        let body = vm.find_class::<Body>("Body")?.create(&mut vm)?;
        *body.borrow_mut(&mut vm)? = Body { drag: 1.0, color: COLOR, velocity: VECTOR, turn: ROTATION };
        Ok(Self { vm, body })
    }

    pub fn run(&mut self, way: &str, ty: &str, repeats: i64) -> Result<f64> {
        Ok(self.vm.call_function(&format!("{way}_{ty}"), (&self.body, repeats))?)
    }
}
