//! A second opinion on register allocation and stack maps, for self-checks. It shares nothing with `liveness`.
//!
//! It runs the finished code symbolically, forward, and tracks which word of the linker's each register holds. Every
//! read must find the word that it read before allocation. A safepoint forgets every reference that its map leaves
//! out, every interior address, and all that lies in the callee's frame.

use bpvm_bytecode::SELF_CHECKS;

use super::Node;
use crate::exec::stack::UNCHECKED_WORDS;
use crate::ir::{Access, Dataflow, Effect, Word, WordType};
use crate::link::Linked;
use crate::op::{HEADER, Instruction, Op};

/// The work is instructions times registers, so a function past this is let through.
const MOST_WORK: usize = 1 << 22;

/// The words or registers that each instruction uses, in the order in which it lists them.
pub struct Operands(Vec<Vec<(Access, usize)>>);

#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Nothing,
    Word(usize),
    /// A word that points inside something which may move.
    Address(usize),
}

impl Operands {
    /// Notes nothing without [`SELF_CHECKS`].
    pub fn of(nodes: &mut [Node]) -> Self {
        let list = |node: &mut Node| {
            let mut used = Vec::new();
            node.each_word(|access, word| used.push((access, word)));
            used
        };
        Self(if SELF_CHECKS { nodes.iter_mut().map(list).collect() } else { Vec::new() })
    }
}

/// Panics if linked code is unsound. `before` and `after` are its operands on either side of allocation, and
/// `first_argument` is the word that is in the first register after the header on entry.
pub fn check(linked: &Linked, words: &[Word], first_argument: u32, before: &Operands, after: &Operands) {
    if SELF_CHECKS && let Err((position, problem)) = run(linked, words, first_argument, before, after) {
        panic!("`{}` is linked wrongly at {position}: {problem}\n{linked}", linked.function.qualified_name());
    }
}

fn run(
    linked: &Linked,
    words: &[Word],
    first_argument: u32,
    before: &Operands,
    after: &Operands,
) -> Result<(), (usize, String)> {
    let (count, arguments) = (linked.ops.len(), (HEADER + linked.argument_words) as usize);
    let first = count - after.0.len();
    let room = if let Op::Reserve { words } = linked.ops[1].get().op { words } else { UNCHECKED_WORDS };
    let used = after.0.iter().flatten().map(|&(_, register)| register + 1).fold(arguments, usize::max);
    if used > room as usize {
        return Err((1, format!("it uses {used} registers, and has room for {room}")));
    }
    if count * used > MOST_WORK {
        return Ok(());
    }
    let given = |register: usize| match register.checked_sub(HEADER as usize) {
        Some(offset) if register < arguments => Holds::Word(first_argument as usize + offset),
        _ => Holds::Nothing,
    };
    let mut states: Vec<Option<Vec<Holds>>> = vec![None; count];
    states[first] = Some((0..used).map(given).collect());
    let mut pending = std::collections::BTreeSet::from([first]);
    while let Some(position) = pending.pop_first() {
        let (mut op, mut state) = (linked.ops[position].get().op, states[position].clone().expect("it was reached"));
        let operands = || before.0[position - first].iter().zip(&after.0[position - first]);
        let fail = |problem: String| Err((position, problem));
        for (&(access, word), &(_, register)) in operands() {
            if access != Access::Write && ![Holds::Word(word), Holds::Address(word)].contains(&state[register]) {
                return fail(format!("register {register} no longer holds what was put there, or never did"));
            }
        }
        if op.effect() == Effect::Safepoint {
            let mapped: Vec<usize> = linked.references_at(position).map(|register| register as usize).collect();
            let is_reference =
                |holds: Holds| matches!(holds, Holds::Word(word) if words[word].ty == WordType::Reference);
            if let Some(register) = mapped.iter().find(|&&register| !is_reference(state[register])) {
                return fail(format!("the stack map lists register {register}, which holds no reference"));
            }
            let top = op.top().map_or(used, |top| top.0 as usize);
            for (register, holds) in state.iter_mut().enumerate() {
                let is_lost = is_reference(*holds) && !mapped.contains(&register);
                if is_lost || register >= top || matches!(holds, Holds::Address(_)) {
                    *holds = Holds::Nothing;
                }
            }
        }
        let is_address = matches!(
            op,
            Op::FieldAddress { .. } | Op::ElementAddress { .. } | Op::EntryAddress { .. } | Op::Pop { .. }
        );
        for (&(_, word), &(_, register)) in operands().filter(|((access, _), _)| *access != Access::Read) {
            state[register] = if is_address { Holds::Address(word) } else { Holds::Word(word) };
        }
        let distance = op.branch().map(|branch| branch.to as isize);
        if distance.is_some_and(|bytes| bytes % size_of::<Instruction>() as isize != 0) {
            return fail("it jumps into the middle of an instruction".into());
        }
        let target = distance.map(|bytes| position.wrapping_add_signed(bytes / size_of::<Instruction>() as isize));
        for next in target.into_iter().chain(op.falls_through().then_some(position + 1)) {
            if !(first..count).contains(&next) {
                return fail("it leaves the function".into());
            }
            let agreed = |known: &Vec<Holds>| -> Vec<Holds> {
                known.iter().zip(&state).map(|(old, new)| if old == new { *old } else { Holds::Nothing }).collect()
            };
            let merged = Some(states[next].as_ref().map_or_else(|| state.clone(), agreed));
            if merged != states[next] {
                states[next] = merged;
                pending.insert(next);
            }
        }
    }
    Ok(())
}

#[cfg(all(test, debug_assertions))]
mod tests;
