//! Loops over arrays.
//!
//! A loop whose body may insert, remove or reorder elements keeps its place in a cursor that the array knows of. Most
//! bodies plainly cannot, once their calls are inlined. Those loops count in a register, and the array never hears of them.

use bpvm_bytecode::{self as bytecode, Reg};

use super::Lowering;
use crate::ir::{Dataflow, Label, Op, Var};

/// A loop that has a cursor, or may turn out to need one.
pub(super) struct CursorLoop {
    /// The positions of the instruction that opens the cursor, and of those that close it.
    nodes: Vec<usize>,
    /// Where an empty array leads, since it gets no cursor.
    after: Label,
    /// Its body has been lowered. An `EndElements` before then is an early way out, and the one after is the loop's own
    /// end.
    is_complete: bool,
}

impl Lowering<'_> {
    pub(super) fn begin_elements(&mut self, index: Reg, array: Reg) {
        self.code.push(Op::Const { dst: self.output(index), value: 0 });
        let (nodes, after) = (vec![self.code.ir.nodes.len()], self.code.new_label());
        self.body.cursors.insert(index, CursorLoop { nodes, after, is_complete: false });
        self.code.push(Op::OpenCursor { array: self.input(array), at_end: false, if_empty: after.edge() });
    }

    pub(super) fn end_elements(&mut self, index: Reg) {
        let Some(own) = self.body.cursors.get_mut(&index) else { return };
        own.nodes.push(self.code.ir.nodes.len());
        self.code.push(Op::CloseCursor {});
        if own.is_complete {
            self.code.place(own.after);
        }
    }

    /// A loop is tested at its bottom. So its body has been lowered by now, and shows whether it needs the cursor.
    pub(super) fn next_element(
        &mut self,
        dst: Reg,
        position: Option<Reg>,
        array: Reg,
        index: Reg,
        body: bytecode::Label,
    ) {
        let (dst, stride, to) = (self.var(dst).outputs(), self.stride(self.var(array)), self.edge(body));
        let position = position.map(|position| self.var(position));
        if let Some(own) = self.body.cursors.get_mut(&index) {
            let (start, nodes) = (own.nodes[0], &mut self.code.ir.nodes);
            // A call that enters the loop in the middle has been waiting, and brings a cursor with it.
            // One that is paused in the loop takes its cursor along.
            let may_wait = self.last_entry > start || self.program.may_pause_in(self.inline_stack[0]);
            if may_wait || nodes[start..].iter().any(|node| node.op.may_move_elements()) {
                own.is_complete = true;
                return self.code.push(Op::NextAtCursor { dst, position: position.map(Var::output), stride, to });
            }
            for &node in &own.nodes {
                nodes[node].remove();
            }
            self.body.cursors.remove(&index);
        }
        if let Some(position) = position {
            self.code.copy(position, self.var(index));
        }
        self.code.push(Op::NextElement { dst, array: self.input(array), index: self.updated(index), stride, to });
    }
}
