//! What an actor does in a frame. The machine knows only that the members of its world each get a turn.

use bpvm_bytecode::hooks;
use bpvm_object::Value;
use bpvm_vm::Machine;

pub(crate) fn install(machine: &mut Machine) {
    let [begin_play, update_pins, tick] = ["begin_play", hooks::UPDATE_PINS, "tick"].map(|name| machine.selector(name));
    machine.world.set_turn(move |turn, dt| {
        if turn.is_first {
            turn.call(begin_play, None)?;
        }
        if turn.has_connections {
            turn.call(update_pins, None)?;
        }
        turn.call(tick, Some(&Value::Float(dt)))
    });
}
