//! Joins an instruction with those that make its operands, where nothing else reads them.
//!
//! The joined instruction runs where the last one did. So its parts' inputs must not change on the way there, and a
//! part that can fail must not pass anything else that can.

use super::{Code, Node};
use crate::ir::{Access, Count, Dataflow, Effect};
use crate::link::optimize::sole_writer;
use crate::op::{Branch, In, In3, Ins, ObjectField, Op, Out, Outs, Receiver, order};

struct Fusion<'a> {
    code: &'a mut Code,
    /// It is told of each instruction that takes part in a fusion.
    on_fused: &'a mut dyn FnMut(&Node),
    counts: Vec<Count>,
    /// The instruction being looked at.
    position: usize,
}

/// An instruction that can be moved down to the one being looked at.
#[derive(Clone, Copy)]
struct Producer {
    position: usize,
    op: Op,
}

pub fn fuse(code: &mut Code, mut on_fused: impl FnMut(&Node)) {
    let mut fusion = Fusion { counts: code.counts(), code, on_fused: &mut on_fused, position: 0 };
    for position in 0..fusion.code.nodes.len() {
        fusion.position = position;
        while let Some(op) = fusion.improve(fusion.code.nodes[position].op) {
            fusion.code.nodes[position].op = op;
        }
    }
    // This comes last, because a comparison does better to join its jump.
    for position in 0..fusion.code.nodes.len() {
        if let Op::CompareInt { holds, dst, a, b } = fusion.code.nodes[position].op
            && let Some(value) = fusion.constant(b)
        {
            fusion.release(b);
            fusion.code.nodes[position].op = Op::CompareIntConst { holds, dst, a, b: value as i64 };
        }
    }
    code.compact();
}

impl Fusion<'_> {
    fn improve(&mut self, op: Op) -> Option<Op> {
        match op {
            Op::JumpIf { condition, to } => self.branch(condition, true, to),
            Op::JumpUnless { condition, to } => self.branch(condition, false, to),
            Op::AddFloat { dst, a, b } => (self.add_product(dst, a, b).or_else(|| self.add_product(dst, b, a)))
                .or_else(|| self.field(b).map(|field| Op::AddFloatField { dst, a, field }))
                .or_else(|| self.field(a).map(|field| Op::AddFloatField { dst, a: b, field }))
                .or_else(|| self.folded(a, b).map(|(a, object, slot)| Op::AddFloatFolded { dst, a, object, slot }))
                .or_else(|| self.add_sum(dst, a, b).or_else(|| self.add_sum(dst, b, a))),
            Op::SubFloat { dst, a: c, b } => (self.product(b).map(|(a, b)| Op::MulSub { dst, a, b, c }))
                .or_else(|| self.field(b).map(|field| Op::SubFloatField { dst, a: c, field })),
            Op::MulFloat { dst, a, b } => (self.field(b).map(|field| Op::MulFloatField { dst, a, field }))
                .or_else(|| self.field(a).map(|field| Op::MulFloatField { dst, a: b, field }))
                .or_else(|| self.folded(a, b).map(|(a, object, slot)| Op::MulFloatFolded { dst, a, object, slot })),
            Op::MulAdd { dst, a, b, c } => self.product(c).map(|(c, d)| Op::MulAddMul { dst, a, b, c, d }),
            Op::AddVec3 { dst, a, b } => self.scaled(a, b).map(|(a, b, c)| Op::MulAddVec3 { dst, a, b, c }),
            Op::MulQuat { dst, a: rotation, b } => self.take(b.0, b.1, |op| match op {
                Op::QuatFromAxisAngle { dst: turn, axis, angle } if turn.0 == b.0 => {
                    Some(Op::TurnQuat { dst, rotation, axis, angle })
                }
                _ => None,
            }),
            Op::StoreField { field, src } => self.update(field, src),
            Op::StoreFieldF32 { field, src } => self.update_row(field, src),
            Op::Move { dst, src } => {
                let value = self.constant(src)?;
                self.release(src);
                Some(Op::Const { dst, value })
            }
            _ => None,
        }
    }

    /// A test and the jump that depends on it.
    fn branch(&mut self, condition: In, when: bool, to: Branch) -> Option<Op> {
        let test = self.producer(condition.0, 1, None)?;
        let flipped = |holds: u8| if when { holds } else { order::ANY - holds };
        let op = match test.op {
            Op::CompareInt { holds, a, b, .. } => self.int_branch(flipped(holds) & !order::UNORDERED, a, b, to)?,
            Op::CompareFloat { holds, a, b, .. } => self.float_branch(holds, when, a, b, to)?,
            Op::IsGone { src, .. } => Op::JumpGone { when, src, to },
            Op::LoadElementBool { element, .. } if !to.costs_fuel => Op::JumpElement { when, element, to },
            _ => return None,
        };
        self.absorb(test);
        Some(op)
    }

    fn int_branch(&mut self, holds: u8, a: In, b: In, to: Branch) -> Option<Op> {
        use order::{EQUAL, GREATER, LESS};
        const AT_MOST: u8 = LESS | EQUAL;
        const AT_LEAST: u8 = GREATER | EQUAL;
        const DIFFERENT: u8 = LESS | GREATER;
        let with_constant = self.constant(b).map(|word| word as i64).and_then(|b| match holds {
            EQUAL if b == 0 => Some(Op::JumpUnless { condition: a, to }),
            DIFFERENT if b == 0 => Some(Op::JumpIf { condition: a, to }),
            EQUAL => Some(Op::JumpEqualConst { a, b, to }),
            DIFFERENT => Some(Op::JumpNotEqualConst { a, b, to }),
            LESS => Some(Op::JumpLessConst { a, b, to }),
            GREATER => Some(Op::JumpGreaterConst { a, b, to }),
            AT_MOST => Some(Op::JumpLessConst { a, b: b.checked_add(1)?, to }),
            AT_LEAST => Some(Op::JumpGreaterConst { a, b: b.checked_sub(1)?, to }),
            _ => None,
        });
        if with_constant.is_some() {
            self.release(b);
            return with_constant;
        }
        match holds {
            EQUAL => Some(Op::JumpEqual { a, b, to }),
            DIFFERENT => Some(Op::JumpNotEqual { a, b, to }),
            LESS => Some(Op::JumpLess { a, b, to }),
            GREATER => Some(Op::JumpLess { a: b, b: a, to }),
            AT_MOST => Some(Op::JumpLessOrEqual { a, b, to }),
            AT_LEAST => Some(Op::JumpLessOrEqual { a: b, b: a, to }),
            _ => None,
        }
    }

    fn float_branch(&mut self, holds: u8, when: bool, a: In, b: In, to: Branch) -> Option<Op> {
        let (is_less, or_equal) = match holds & !order::EQUAL {
            order::LESS => (true, holds & order::EQUAL != 0),
            order::GREATER => (false, holds & order::EQUAL != 0),
            _ => return None,
        };
        if let Some(bound) = self.constant(b).map(f64::from_bits).filter(|bound| bound.is_finite()) {
            self.release(b);
            // `a <= bound` is `a < bound.next_up()`, since no float lies between the two.
            return Some(match is_less {
                true => Op::JumpLessFloatConst { when, a, b: if or_equal { bound.next_up() } else { bound }, to },
                false => Op::JumpGreaterFloatConst { when, a, b: if or_equal { bound.next_down() } else { bound }, to },
            });
        }
        let (a, b) = if is_less { (a, b) } else { (b, a) };
        Some(if or_equal { Op::JumpLessOrEqualFloat { when, a, b, to } } else { Op::JumpLessFloat { when, a, b, to } })
    }

    fn add_product(&mut self, dst: Out, product: In, c: In) -> Option<Op> {
        self.take(product.0, 1, |op| match op {
            Op::MulFloat { a, b, .. } => Some(Op::MulAdd { dst, a, b, c }),
            Op::MulFloatConst { a, b, .. } => Some(Op::MulConstAdd { dst, a, b, c }),
            _ => None,
        })
    }

    fn add_sum(&mut self, dst: Out, sum: In, c: In) -> Option<Op> {
        self.take(sum.0, 1, |op| {
            if let Op::AddFloat { a, b, .. } = op { Some(Op::AddThreeFloats { dst, a, b, c }) } else { None }
        })
    }

    /// A store of a property's own value with something added.
    fn update(&mut self, field: ObjectField, src: In) -> Option<Op> {
        let change = self.producer(src.0, 1, None)?;
        let (old, op) = match change.op {
            Op::AddFloatField { a, field: read, .. } if read == field => {
                self.absorb(change);
                return Some(Op::AddToFieldFloat { field, src: a });
            }
            Op::AddInt { a, b, .. } => (a, Op::AddToFieldInt { field, src: b }),
            Op::AddIntConst { a, b, .. } => (a, Op::AddConstToFieldInt { field, b }),
            Op::SubFloat { a, b, .. } => (a, Op::SubFromFieldFloat { field, src: b }),
            Op::MulAdd { a, b, c, .. } => (c, Op::MulAddToField { field, a, b }),
            _ => return None,
        };
        let load = self.producer(old.0, 1, Some(change.position))?;
        if !matches!(load.op, Op::LoadField { field: read, .. } if read == field) {
            return None;
        }
        self.code.nodes[self.position].arithmetic_site = self.code.nodes[change.position].site;
        self.absorb(change);
        self.absorb(load);
        Some(op)
    }

    /// The same for an engine's vector that is added to, or its rotation that is multiplied.
    fn update_row(&mut self, field: ObjectField, src: Ins) -> Option<Op> {
        let change = self.producer(src.0, src.1, None)?;
        let (new, old, op) = match change.op {
            Op::AddVec3 { dst, a, b } => (Ins(dst.0, 3), a.0, Op::AddToFieldF32 { field, src: b }),
            Op::MulAddVec3 { dst, a, b, c } => (Ins(dst.0, 3), c.0, Op::MulAddToFieldF32 { field, a, b }),
            Op::MulQuat { dst, a, b } => (Ins(dst.0, 4), a.0, Op::MulFieldF32 { field, src: b }),
            Op::TurnQuat { dst, rotation, axis, angle } => {
                (Ins(dst.0, 4), rotation.0, Op::TurnFieldF32 { field, axis, angle })
            }
            _ => return None,
        };
        let load = self.producer(old, new.1, Some(change.position))?;
        if new != src || load.op != (Op::LoadFieldF32 { dst: Outs(old, new.1), field }) {
            return None;
        }
        self.absorb(change);
        self.absorb(load);
        Some(op)
    }

    fn product(&mut self, word: In) -> Option<(In, In)> {
        self.take(word.0, 1, |op| if let Op::MulFloat { a, b, .. } = op { Some((a, b)) } else { None })
    }

    /// If either vector is a product: its two factors, and the other vector.
    fn scaled(&mut self, a: In3, b: In3) -> Option<(In3, In, In3)> {
        [(a, b), (b, a)].into_iter().find_map(|(other, vector)| {
            self.take(vector.0, 3, |op| match op {
                Op::ScaleVec3 { dst, a, b } if dst.0 == vector.0 => Some((a, b, other)),
                _ => None,
            })
        })
    }

    fn field(&mut self, word: In) -> Option<ObjectField> {
        self.take(word.0, 1, |op| if let Op::LoadField { field, .. } = op { Some(field) } else { None })
    }

    /// If either operand is a `@fold` property: the other one, and the property's object and slot.
    fn folded(&mut self, a: In, b: In) -> Option<(In, Receiver, u32)> {
        [(a, b), (b, a)].into_iter().find_map(|(other, word)| {
            self.take(word.0, 1, |op| match op {
                Op::LoadFolded { object, slot, offset: 0, .. } => Some((other, object, slot)),
                _ => None,
            })
        })
    }

    /// Absorbs the [producer](Self::producer) of some words, if `parts` accepts it.
    fn take<T>(&mut self, first: u32, len: u32, parts: impl FnOnce(Op) -> Option<T>) -> Option<T> {
        let producer = self.producer(first, len, None)?;
        parts(producer.op).inspect(|_| self.absorb(producer))
    }

    fn constant(&self, word: In) -> Option<u64> {
        let count = self.counts[word.0 as usize];
        match self.code.nodes.get(count.written_at)?.op {
            Op::Const { dst, value } if count.writes == 1 && dst.0 == word.0 => Some(value),
            _ => None,
        }
    }

    /// Notes that an instruction now holds a constant itself. The word goes once nothing reads it.
    fn release(&mut self, constant: In) {
        let count = &mut self.counts[constant.0 as usize];
        count.reads -= 1;
        if count.reads == 0 {
            self.code.nodes[count.written_at].remove();
        }
    }

    /// The instruction that writes these words for one reader alone. It may pass the one at `joined`, which moves too.
    fn producer(&mut self, first: u32, len: u32, joined: Option<usize>) -> Option<Producer> {
        let position = sole_writer(&self.counts, self.position, Ins(first, len))?;
        let (producer, between) = self.code.nodes[position..self.position].split_first_mut()?;
        let barrier = match producer.op.effect() {
            Effect::Pure => Effect::Control,
            _ if is_harmless(&producer.op) => Effect::Writes,
            Effect::Fails => Effect::Fails,
            _ => return None,
        };
        // Paying for an inlined call may fail, but it changes nothing that a load reads.
        let can_pass =
            |op: &Op| op.effect() < barrier || is_harmless(op) || barrier == Effect::Writes && *op == Op::Burn {};
        let mut can_move =
            (between.iter().zip(position + 1..)).all(|(node, at)| can_pass(&node.op) || Some(at) == joined);
        producer.each_run(|access, first, len| {
            can_move &= access != Access::Read
                || !between.iter_mut().any(|node| node.touches(*first, len, |other| other != Access::Read));
        });
        can_move.then_some(Producer { position, op: producer.op })
    }

    /// Removes an instruction whose work the present one now does, and takes over its failure.
    fn absorb(&mut self, producer: Producer) {
        if !is_harmless(&producer.op) {
            self.code.nodes[self.position].site = self.code.nodes[producer.position].site;
        }
        (self.on_fused)(&self.code.nodes[producer.position]);
        (self.on_fused)(&self.code.nodes[self.position]);
        self.code.nodes[producer.position].remove();
    }
}

/// Whether an instruction can neither fail nor change anything but its registers.
fn is_harmless(op: &Op) -> bool {
    match op {
        Op::LoadField { field, .. }
        | Op::LoadFieldBool { field, .. }
        | Op::LoadFieldVec3 { field, .. }
        | Op::LoadFieldF32 { field, .. } => field.object.is_self,
        _ => op.effect() <= Effect::Reads,
    }
}
