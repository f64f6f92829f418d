//! Keeps a variable in registers, and makes no cell for it, if all the closures that share it have been inlined.

use bpvm_object::WORD;
use hashbrown::HashMap;

use crate::ir::{In, Ins, Ir, Location, Memory, Op, Out, Outs, Word};

/// A cell is not needed if it is only loaded from and stored to. Its word is written once, so each of those means the
/// cell that was made last, and one set of words can stand for them all.
pub fn keep_in_registers(ir: &mut Ir) {
    let counts = ir.counts();
    let mut accesses: HashMap<u32, u32> = HashMap::new();
    for (cell, _) in ir.nodes.iter().filter_map(|node| access(&node.op)) {
        *accesses.entry(cell.0).or_default() += 1;
    }

    // By cell: the first word of its variable, and whether that is a lone `bool`.
    let mut variables: HashMap<u32, (u32, bool)> = HashMap::new();
    for node in &mut ir.nodes {
        let Op::NewCell { dst: Out(cell), src, stride, .. } = node.op else { continue };
        let count = counts[cell as usize];
        if count.writes == 1 && accesses.get(&cell) == Some(&count.reads) {
            let first = ir.words.len() as u32;
            for word in src.0..src.0 + src.1 {
                ir.words.push(Word { group: first, ..ir.words[word as usize] });
            }
            variables.insert(cell, (first, stride == 1));
            node.op = copy(Outs(first, src.1), src);
        }
    }

    for node in &mut ir.nodes {
        let Some((cell, location)) = access(&node.op) else { continue };
        let Some(&(first, is_lone_bool)) = variables.get(&cell.0) else { continue };
        let (word, shift) = (first + location.offset / WORD as u32, (location.offset % WORD as u32 * u8::BITS) as u8);
        let is_packed = location.is_bool && !is_lone_bool;
        node.op = match node.op {
            Op::Load { dst, .. } if is_packed => Op::GetByte { dst: Out(dst.0), src: In(word), shift },
            Op::Load { dst, .. } => copy(dst, Ins(word, dst.1)),
            Op::Store { src, .. } if is_packed => Op::SetByte { dst: Out(word), word: In(word), src: In(src.0), shift },
            Op::Store { src, .. } => copy(Outs(word, src.1), src),
            _ => unreachable!("only loads and stores have locations"),
        };
    }
}

/// The cell that an instruction loads from or stores to.
fn access(op: &Op) -> Option<(In, Location)> {
    let (Op::Load { from: location, .. } | Op::Store { to: location, .. }) = *op else { return None };
    if let Memory::Cell { cell, .. } = location.memory { Some((cell, location)) } else { None }
}

fn copy(dst: Outs, src: Ins) -> Op {
    if src.1 == 0 { Op::Nothing {} } else { Op::Move { dst, src } }
}
