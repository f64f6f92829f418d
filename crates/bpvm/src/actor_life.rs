//! What an actor does in a frame. The machine knows only that the members of its world each get a turn.

use bpvm_bytecode::{Bytecode, Instr, Place, PlaceBase, Reg, Register, Site, Symbol, Type, VectorOp, hooks};
use bpvm_vm::{Machine, NativeFunctions, Turn};

pub(crate) fn install(machine: &mut Machine) {
    let [first, connect, advance] = ["begin_play", hooks::UPDATE_PINS, "tick"].map(|name| machine.selector(name));
    machine.world.turn = Some(Turn { first, connect, advance });
}

/// Nearly every pawn calls `Pawn.tick` in every frame, and calling Rust takes far longer than its one statement does. So the linker is
/// given that statement as bytecode, which it can inline.
pub(crate) fn describe_pawn_tick(functions: &mut NativeFunctions) {
    let pawn = Symbol::native("Pawn");
    let [own, dt, velocity, distance, position, moved] = [0, 1, 2, 3, 4, 5].map(Reg);
    let types = [Type::Object(pawn.clone()), Type::Float, Type::Vec3, Type::Vec3, Type::Vec3, Type::Vec3];
    let property = |name: &str| Place::from(PlaceBase::Property { object: own, name: name.into() });
    let instrs = vec![
        Instr::Load { dst: velocity, place: property("velocity") },
        Instr::Vector { op: VectorOp::Mul, dst: distance, left: velocity, right: dt },
        Instr::Load { dst: position, place: property("position") },
        Instr::Vector { op: VectorOp::Add, dst: moved, left: position, right: distance },
        Instr::Store { place: property("position"), src: moved },
        Instr::Return { value: None },
    ];
    let (registers, sites) = (types.map(|ty| Register { ty, name: None }).into(), vec![Site::default(); instrs.len()]);
    functions.insert_equivalent(
        Symbol::function(Some(&pawn), "tick"),
        Bytecode { registers, instrs, sites, ..Bytecode::default() },
    );
}
