//! What lowering adds for a debugger: locals that stay in place, and probes that say what the code has got to.

use bpvm_bytecode::{Bytecode, Function, Place, PlaceBase, Reg};
use bpvm_object::FunctionId;

use super::Lowering;
use crate::ir::{Ir, Probe, RuntimeCall, Var};

impl Lowering<'_> {
    /// See [`Machine::keeps_locals`](crate::Machine::keeps_locals).
    pub(super) fn keeps_locals(&self) -> bool {
        self.code.ir.pinned.is_some()
    }

    /// Whether a register may be assumed to hold what the code last wrote there.
    pub(super) fn trusts_locals(&self) -> bool {
        self.program.optimizes() && !self.keeps_locals()
    }

    /// For an operand that an instruction uses again after it has called script, during which a debugger may set the local.
    pub(super) fn steady(&mut self, operand: Reg) -> Var {
        if self.keeps_locals() { self.snapshot(operand) } else { self.var(operand) }
    }

    /// For a body whose registers have been chosen, and none of whose instructions has been lowered.
    pub(super) fn prepare_for_debugger(&mut self, code: &Bytecode) {
        let Some(pinned) = &mut self.code.ir.pinned else { return };
        let shown = code.debug.locals.iter().map(|local| local.register.0);
        let mut registers = Vec::from_iter(shown.chain(code.awaits.locals.iter().map(|local| local.register.0)));
        registers.sort_unstable();
        registers.dedup();
        pinned.extend(registers.into_iter().map(|register| (Reg(register), self.body.registers[register as usize])));
        for jump in code.debug.stops.iter().filter_map(|stop| stop.passed_by) {
            self.body.past_stops.insert(jump, self.code.new_label());
        }
    }

    /// Every stack map lists the pinned locals, so they have to be valid before the first safepoint.
    pub(super) fn clear_pinned_locals(&mut self) {
        let Some(pinned) = self.code.ir.pinned.clone() else { return };
        let (rest, first_local) =
            (std::mem::take(&mut self.code.ir.nodes), Ir::FIRST_ARGUMENT + self.code.ir.argument_words);
        for (_, local) in pinned.into_iter().filter(|(_, local)| local.first >= first_local) {
            self.code.clear(local);
        }
        self.code.ir.nodes.extend(rest);
    }

    /// Adds a probe for each stop point that is just before the present instruction.
    pub(super) fn probe_statements(&mut self, id: FunctionId, function: &Function, code: &Bytecode) {
        if !self.keeps_locals() {
            return;
        }
        let (stops, here) = (&code.debug.stops, self.code.site.instr);
        let first = stops.partition_point(|stop| stop.instr < here);
        for (stop, position) in stops[first..].iter().take_while(|stop| stop.instr == here).zip(first as u32..) {
            if !function.is_prelude() {
                self.probe(Probe::Statement(id, position), &[]);
            }
            if let Some(jump) = stop.passed_by {
                self.code.place(self.body.past_stops[&jump]);
            }
        }
    }

    pub(super) fn probe_store(&mut self, place: &Place) {
        if let (PlaceBase::Property { object, name }, true) = (&place.base, self.program.is_debugged()) {
            self.probe(Probe::Written(name.clone()), &[self.var(*object)]);
        }
    }

    pub(super) fn probe(&mut self, probe: Probe, arguments: &[Var]) {
        if self.program.is_debugged() {
            self.code.runtime(None, RuntimeCall::Probe(probe), arguments);
        }
    }
}
