//! Records a function's [`DebugInfo`](bpvm_bytecode::DebugInfo) as its instructions are emitted.

use bpvm_bytecode::{LocalScope, Span, StopPoint};

use super::emitter::Emitter;
use crate::tree::LocalId;

impl Emitter<'_, '_> {
    /// Lets a debugger stop before the next instruction.
    pub(super) fn note_stop(&mut self, span: Span, passed_by: Option<u32>) {
        if self.is_reachable && span.start < span.end {
            let (instr, span) = (self.next_position(), span.relative_to(self.origin));
            self.code.debug.stops.push(StopPoint { instr, span, passed_by });
        }
    }

    /// Compiles a statement. One with no code keeps no stop, since the next instruction may be on other paths too.
    pub(super) fn with_stops(&mut self, compile: impl FnOnce(&mut Self)) {
        let (start, earlier) = (self.next_position(), self.code.debug.stops.len());
        compile(self);
        if self.next_position() == start {
            self.code.debug.stops.truncate(earlier);
        }
    }

    /// Has a debugger show a local from the next instruction on.
    pub(super) fn show_local(&mut self, id: LocalId) {
        let local = self.local(id);
        if local.name != "_" {
            let (register, is_cell, start) = (self.register(id), local.is_shared, self.next_position());
            self.shown_locals.push(self.code.debug.locals.len());
            self.code.debug.locals.push(LocalScope { register, is_cell, start, end: start });
        }
    }

    /// Ends the scope of all the locals that are shown, but for the first `outer`.
    pub(super) fn hide_locals(&mut self, outer: usize) {
        let end = self.next_position();
        for position in self.shown_locals.drain(outer..) {
            self.code.debug.locals[position].end = end;
        }
    }

    pub(super) fn next_position(&self) -> u32 {
        self.code.instrs.len() as u32
    }
}
