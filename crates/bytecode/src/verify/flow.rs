//! Jumps, and the rule that a register is written before it is read. From each read it walks backward, a block at a
//! time, so the work is in proportion to the registers' lives and not to registers times blocks.

use super::{Checked, at, require};
use crate::{Bytecode, Instr, Reg};

/// What an instruction does with registers and with control.
#[derive(Default)]
pub struct Uses {
    pub reads: Vec<Reg>,
    pub writes: Vec<Reg>,
    /// Those of `writes` that hold nothing when the instruction does not jump.
    pub only_for_body: Vec<Reg>,
    /// The next instruction cannot follow it.
    pub ends_path: bool,
}

pub fn check(code: &Bytecode, arguments: usize, uses: &[Uses]) -> Checked {
    require(uses.last().is_some_and(|last| last.ends_path), "a path runs off the end")?;
    let mut jumps_to = vec![Vec::new(); uses.len()];
    for (position, instr) in code.instrs.iter().enumerate() {
        for target in instr.targets().iter().map(|label| label.0 as usize) {
            let goes_back = target <= position;
            let is_allowed = match instr {
                Instr::Switch { .. } => !goes_back,
                Instr::Jump { .. } | Instr::JumpIf { .. } | Instr::JumpUnless { .. } => true,
                _ => goes_back,
            };
            match jumps_to.get_mut(target) {
                Some(jumps) if is_allowed => jumps.push(position),
                _ => return Err(at(code, position, "the jump cannot go there".into())),
            }
        }
    }

    let (mut reads, mut writes) = (vec![Vec::new(); code.registers.len()], vec![Vec::new(); code.registers.len()]);
    let mut block_start = vec![0; uses.len()];
    for (position, used) in uses.iter().enumerate() {
        for register in &used.reads {
            reads[register.0 as usize].push(position);
        }
        for register in &used.writes {
            writes[register.0 as usize].push(position);
        }
        let continues = |before: usize| !uses[before].ends_path && code.instrs[before].targets().is_empty();
        let is_inside = position > 0 && jumps_to[position].is_empty() && continues(position - 1);
        block_start[position] = if is_inside { block_start[position - 1] } else { position };
    }

    // For the first instruction of a block, the last register that was followed back through it.
    let mut visited_by = vec![usize::MAX; uses.len()];
    for (register, (reads, writes)) in reads.iter().zip(&writes).enumerate().skip(arguments) {
        for &read in reads {
            let unwritten = || Err(at(code, read, format!("register {register} is read before it is written")));
            let mut needed_at = vec![read];
            while let Some(position) = needed_at.pop() {
                let start = block_start[position];
                let last_write = writes[..writes.partition_point(|&write| write < position)].last();
                if last_write.is_some_and(|&write| write >= start)
                    || std::mem::replace(&mut visited_by[start], register) == register
                {
                    continue;
                }
                if start == 0 || uses[start - 1].only_for_body.contains(&Reg(register as u32)) {
                    return unwritten();
                }
                let before = jumps_to[start].iter().copied().chain((!uses[start - 1].ends_path).then_some(start - 1));
                needed_at.extend(before.filter(|before| writes.binary_search(before).is_err()));
            }
        }
    }
    Ok(())
}
