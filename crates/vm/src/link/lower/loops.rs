//! Loops over arrays.
//!
//! A loop whose body may insert, remove or reorder elements keeps its place in a cursor that the array knows of. Most
//! bodies plainly cannot, once their calls are inlined. Those loops count in a register, and the array never hears of them.

use bpvm_bytecode::{Label, Reg};
use bpvm_object::WORD;

use super::Lowering;
use crate::op::Op;

impl Lowering<'_> {
    pub(super) fn begin_elements(&mut self, index: Reg, array: Reg) {
        self.push(Op::Const { dst: self.output(index), value: 0 });
        self.body.cursors.insert(index, vec![self.ir.nodes.len()]);
        self.push(Op::OpenLoop { at_end: false, array: self.input(array) });
    }

    pub(super) fn end_elements(&mut self, index: Reg) {
        if let Some(nodes) = self.body.cursors.get_mut(&index) {
            nodes.push(self.ir.nodes.len());
            self.push(Op::CloseLoop {});
        }
    }

    /// It comes after the body, so by now it is known whether the loop needs its cursor.
    pub(super) fn next_element(&mut self, dst: Reg, array: Reg, index: Reg, body: Label) {
        let (dst, stride, to) = (self.var(dst), self.stride(self.var(array)), self.branch(body));
        let opened_at = self.body.cursors.get(&index).map_or(usize::MAX, |nodes| nodes[0]);
        if self.last_move > opened_at {
            return self.push(match stride as usize {
                WORD => Op::NextAtCursor { dst: dst.output(), to },
                _ => Op::NextManyAtCursor { dst: dst.outputs(), stride, to },
            });
        }
        for node in self.body.cursors.remove(&index).unwrap_or_default() {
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
