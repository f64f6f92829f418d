//! Joins the loads, or the stores, of `f32` fields that lie in a row, as those of an engine's vector do.

use super::Code;
use crate::op::{F32_ROW, Ins, ObjectField, Op, Outs};

pub fn join(code: &mut Code) {
    for position in 1..code.nodes.len() {
        let joined = match (code.nodes[position - 1].op, code.nodes[position].op) {
            (Op::LoadFieldF32 { dst, field }, Op::LoadFieldF32 { dst: Outs(next, 1), field: next_field })
                if extends(code, (field, Ins(dst.0, dst.1)), (next_field, next)) =>
            {
                Op::LoadFieldF32 { dst: Outs(dst.0, dst.1 + 1), field }
            }
            (Op::StoreFieldF32 { field, src }, Op::StoreFieldF32 { field: next_field, src: Ins(next, 1) })
                if extends(code, (field, src), (next_field, next)) =>
            {
                Op::StoreFieldF32 { field, src: Ins(src.0, src.1 + 1) }
            }
            _ => continue,
        };
        // Both reach the same object, so only the first can fail. The row takes its place in the source.
        code.nodes.swap(position - 1, position);
        code.nodes[position].op = joined;
        code.nodes[position - 1].op = Op::Nothing {};
    }
    code.compact();
}

/// Whether a field and its word both come straight after those of a row. Only words of one value have consecutive registers.
fn extends(code: &Code, (start, Ins(first, len)): (ObjectField, Ins), (field, word): (ObjectField, u32)) -> bool {
    let after_row = ObjectField { offset: start.offset + len * size_of::<f32>() as u32, ..start };
    let is_same_value = code.words[word as usize].group == code.words[first as usize].group;
    (len as usize) < F32_ROW && field == after_row && word == first + len && is_same_value
}
