//! Loops over arrays.
//!
//! A loop whose body may insert, remove or reorder elements keeps its place in a cursor that the array knows of. Most
//! bodies plainly cannot, once their calls are inlined. Those loops count in a register, and the array never hears of them.

use bpvm_bytecode::{Label, Reg};
use bpvm_object::WORD;

use super::Lowering;
use crate::op::{Branch, Op};

/// A loop that has a cursor, or may turn out to need one.
pub(super) struct CursorLoop {
    /// The positions of the instruction that opens the cursor, and of those that close it.
    nodes: Vec<usize>,
    /// Where an empty array leads, since it gets no cursor.
    after: u32,
    /// Its body has been lowered, so the next instruction to end it is its last.
    is_complete: bool,
}

impl Lowering<'_> {
    pub(super) fn begin_elements(&mut self, index: Reg, array: Reg) {
        self.push(Op::Const { dst: self.output(index), value: 0 });
        let (nodes, after) = (vec![self.ir.nodes.len()], self.ir.new_label());
        self.body.cursors.insert(index, CursorLoop { nodes, after, is_complete: false });
        self.push(Op::OpenLoop { at_end: false, src: self.input(array), if_empty: Branch::to_label(after) });
    }

    pub(super) fn end_elements(&mut self, index: Reg) {
        let Some(own) = self.body.cursors.get_mut(&index) else { return };
        own.nodes.push(self.ir.nodes.len());
        let after = own.is_complete.then_some(own.after);
        self.push(Op::CloseLoop {});
        after.into_iter().for_each(|label| self.push(Op::Label { label }));
    }

    /// It comes after the body, so by now it is known whether the loop needs its cursor.
    pub(super) fn next_element(&mut self, dst: Reg, array: Reg, index: Reg, body: Label) {
        let (dst, stride, to) = (self.var(dst), self.stride(self.var(array)), self.branch(body));
        if let Some(own) = self.body.cursors.get_mut(&index).filter(|own| self.last_move > own.nodes[0]) {
            own.is_complete = true;
            return self.push(match stride as usize {
                WORD => Op::NextAtCursor { dst: dst.output(), to },
                _ => Op::NextManyAtCursor { dst: dst.outputs(), stride, to },
            });
        }
        for node in self.body.cursors.remove(&index).into_iter().flat_map(|own| own.nodes) {
            self.ir.nodes[node].take();
        }
        let (src, index) = (self.input(array), self.updated(index));
        self.push(match stride as usize {
            WORD => Op::NextElement { dst: dst.output(), src, index, to },
            _ => Op::NextElements { dst: dst.outputs(), src, index, stride, to },
        });
    }
}

/// Whether an instruction may move or remove the elements of an array, or wait while other code does.
pub(super) fn may_move_elements(op: &Op) -> bool {
    matches!(op, Op::Pop { .. } | Op::Native { .. } | Op::Call { .. } | Op::CallMethod { .. } | Op::CallValue { .. })
}
