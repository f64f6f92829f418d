//! The three functions of `Quat` that games call in every frame. They are written in the prelude, where constant expressions
//! and `--no-cache` run them. Otherwise each is one instruction, which does the same arithmetic in the same order, and so gives
//! the same bits.

use bpvm_bytecode::{Function, LIBRARY_PREFIX, ops};

use crate::ir::{In3, Op, Out3, Var};

/// `x`, `y`, `z` and `w`.
pub type Quat = [f64; 4];
type Vec3 = [f64; 3];

const IDENTITY: Quat = [0.0, 0.0, 0.0, 1.0];

/// A function of the prelude that has an instruction.
#[derive(Clone, Copy)]
pub enum RotationFn {
    FromAxisAngle,
    Times,
    Rotate,
}

impl RotationFn {
    pub fn of(function: &Function) -> Option<Self> {
        let found = match function.symbol.name.trim_start_matches(LIBRARY_PREFIX) {
            "Quat.from_axis_angle" => Self::FromAxisAngle,
            "Quat.times" => Self::Times,
            "Quat.rotate" => Self::Rotate,
            _ => return None,
        };
        function.is_prelude().then_some(found)
    }

    /// There is none while `Quat` has a hidden word for parked fields.
    pub fn instruction(self, dst: Var, first: Var, second: Var) -> Option<Op> {
        let (quat, op) = match self {
            Self::FromAxisAngle => {
                (dst, Op::QuatFromAxisAngle { dst: dst.outputs(), axis: In3(first.first), angle: second.input() })
            }
            Self::Times => (dst, Op::MulQuat { dst: dst.outputs(), a: first.inputs(), b: second.inputs() }),
            Self::Rotate => {
                (first, Op::RotateVec3 { dst: Out3(dst.first), rotation: first.inputs(), vector: In3(second.first) })
            }
        };
        (quat.words as usize == IDENTITY.len()).then_some(op)
    }
}

#[inline(always)]
pub fn from_axis_angle(axis: Vec3, angle: f64) -> Quat {
    let Some(unit) = direction(axis) else { return IDENTITY };
    let (sine, cosine) = ops::sin_cos(angle * 0.5);
    [unit[0] * sine, unit[1] * sine, unit[2] * sine, cosine]
}

#[inline(always)]
pub fn times([x, y, z, w]: Quat, [other_x, other_y, other_z, other_w]: Quat) -> Quat {
    [
        w * other_x + x * other_w + y * other_z - z * other_y,
        w * other_y - x * other_z + y * other_w + z * other_x,
        w * other_z + x * other_y - y * other_x + z * other_w,
        w * other_w - x * other_x - y * other_y - z * other_z,
    ]
}

#[inline(always)]
pub fn rotate([x, y, z, w]: Quat, vector: Vec3) -> Vec3 {
    let axis = [x, y, z];
    let cross = [y * vector[2] - z * vector[1], z * vector[0] - x * vector[2], x * vector[1] - y * vector[0]];
    let (of_vector, of_axis, of_cross) = (w * w - dot(axis, axis), dot(vector, axis) * 2.0, w * 2.0);
    let part = |at: usize| vector[at] * of_vector + axis[at] * of_axis + cross[at] * of_cross;
    [part(0), part(1), part(2)]
}

/// The vector scaled to length 1, unless that gives zero.
#[inline(always)]
fn direction(vector: Vec3) -> Option<Vec3> {
    let squared = dot(vector, vector);
    // Most axes are of length 1 already, and dividing by 1 changes nothing.
    if squared == 1.0 {
        return Some(vector);
    }
    let length = squared.sqrt();
    let unit = [vector[0] / length, vector[1] / length, vector[2] / length];
    (length != 0.0 && unit != [0.0; 3]).then_some(unit)
}

#[inline(always)]
fn dot(a: Vec3, b: Vec3) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}
