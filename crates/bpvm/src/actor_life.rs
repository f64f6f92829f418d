//! What an actor does in a frame. The machine knows only that the members of its world each get a turn.

use bpvm_bytecode::hooks;
use bpvm_vm::{Machine, Turn};

pub(crate) fn install(machine: &mut Machine) {
    let [first, connect, advance] = ["begin_play", hooks::UPDATE_PINS, "tick"].map(|name| machine.selector(name));
    machine.world.turn = Some(Turn { first, connect, advance });
}
