//! Joins an instruction with those that make its operands, where nothing else reads them.
//!
//! The joined instruction runs where the last one did. So its parts' inputs must not change on the way there, and a
//! part that can fail must not pass anything else that can.

use super::super::ir::{Count, Ir, Site};
use super::{is_harmless, sole_writer};
use crate::op::{Access, Branch, Effect, Field, In, In3, Op, Out, Receiver, order};

struct Fusion<'a> {
    ir: &'a mut Ir,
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

pub fn fuse(ir: &mut Ir) {
    let mut fusion = Fusion { counts: ir.counts(), ir, position: 0 };
    for position in 0..fusion.ir.nodes.len() {
        fusion.position = position;
        while let Some(op) = fusion.improve(fusion.ir.nodes[position].op) {
            fusion.ir.nodes[position].op = op;
        }
    }
    ir.drop_nothings();
}

impl Fusion<'_> {
    fn improve(&mut self, op: Op) -> Option<Op> {
        match op {
            Op::JumpIf { condition, to } => self.branch(condition, true, to),
            Op::JumpUnless { condition, to } => self.branch(condition, false, to),
            Op::AddFloat { dst, a, b } => (self.add_product(dst, a, b).or_else(|| self.add_product(dst, b, a)))
                .or_else(|| self.field(b).map(|field| Op::AddFloatField { dst, a, field }))
                .or_else(|| self.field(a).map(|field| Op::AddFloatField { dst, a: b, field }))
                .or_else(|| self.folded(a, b).map(|(a, object, slot)| Op::AddFloatFolded { dst, a, object, slot })),
            Op::SubFloat { dst, a: c, b } => (self.product(b).map(|(a, b)| Op::MulSub { dst, a, b, c }))
                .or_else(|| self.field(b).map(|field| Op::SubFloatField { dst, a: c, field })),
            Op::MulFloat { dst, a, b } => (self.field(b).map(|field| Op::MulFloatField { dst, a, field }))
                .or_else(|| self.field(a).map(|field| Op::MulFloatField { dst, a: b, field }))
                .or_else(|| self.folded(a, b).map(|(a, object, slot)| Op::MulFloatFolded { dst, a, object, slot })),
            Op::MulAdd { dst, a, b, c } => self.product(c).map(|(c, d)| Op::MulAddMul { dst, a, b, c, d }),
            Op::AddVec3 { dst, a, b } => (self.scaled(b).map(|(scaled, by)| (scaled, by, a)))
                .or_else(|| self.scaled(a).map(|(scaled, by)| (scaled, by, b)))
                .map(|(a, b, c)| Op::MulAddVec3 { dst, a, b, c }),
            Op::StoreField { field, src } if let Some(op) = self.update(field, src) => Some(op),
            Op::LoadField { dst, field } => self.checked(field).map(|field| Op::LoadField { dst, field }),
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
            Op::LoadElementBool { element, .. } if to.fuel == 0 => Op::JumpElement { when, element, to },
            _ => return None,
        };
        self.absorb(test);
        Some(op)
    }

    fn int_branch(&self, holds: u8, a: In, b: In, to: Branch) -> Option<Op> {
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
        with_constant.or(match holds {
            EQUAL => Some(Op::JumpEqual { a, b, to }),
            DIFFERENT => Some(Op::JumpNotEqual { a, b, to }),
            LESS => Some(Op::JumpLess { a, b, to }),
            GREATER => Some(Op::JumpLess { a: b, b: a, to }),
            AT_MOST => Some(Op::JumpLessOrEqual { a, b, to }),
            AT_LEAST => Some(Op::JumpLessOrEqual { a: b, b: a, to }),
            _ => None,
        })
    }

    fn float_branch(&self, holds: u8, when: bool, a: In, b: In, to: Branch) -> Option<Op> {
        let (is_less, or_equal) = match holds & !order::EQUAL {
            order::LESS => (true, holds & order::EQUAL != 0),
            order::GREATER => (false, holds & order::EQUAL != 0),
            _ => return None,
        };
        if let Some(b) = self.constant(b).map(f64::from_bits).filter(|b| b.is_finite()) {
            // No float lies between a finite one and its neighbour.
            return Some(match is_less {
                true => Op::JumpLessFloatConst { when, a, b: if or_equal { b.next_up() } else { b }, to },
                false => Op::JumpGreaterFloatConst { when, a, b: if or_equal { b.next_down() } else { b }, to },
            });
        }
        let (a, b) = if is_less { (a, b) } else { (b, a) };
        Some(if or_equal { Op::JumpLessOrEqualFloat { when, a, b, to } } else { Op::JumpLessFloat { when, a, b, to } })
    }

    fn add_product(&mut self, dst: Out, product: In, c: In) -> Option<Op> {
        let producer = self.producer(product.0, 1, None)?;
        let op = match producer.op {
            Op::MulFloat { a, b, .. } => Op::MulAdd { dst, a, b, c },
            Op::MulFloatConst { a, b, .. } => Op::MulConstAdd { dst, a, b, c },
            _ => return None,
        };
        self.absorb(producer);
        Some(op)
    }

    /// A store of a property's own value with something added.
    fn update(&mut self, field: Field, src: In) -> Option<Op> {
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
        let overflows_at = self.site(change);
        self.absorb(change);
        self.absorb(load);
        self.ir.nodes[self.position].arithmetic_site = overflows_at;
        Some(op)
    }

    /// A property of the `self` of an inlined method, which can make the check that the call has just made.
    fn checked(&mut self, field: Field) -> Option<Field> {
        let position = self.position.checked_sub(1)?;
        let op @ Op::CheckObject { object } = self.ir.nodes[position].op else { return None };
        (object.register == field.object.register && field.object.is_self).then(|| {
            self.absorb(Producer { position, op });
            Field { object, ..field }
        })
    }

    fn product(&mut self, word: In) -> Option<(In, In)> {
        let producer @ Producer { op: Op::MulFloat { a, b, .. }, .. } = self.producer(word.0, 1, None)? else {
            return None;
        };
        self.absorb(producer);
        Some((a, b))
    }

    fn scaled(&mut self, vector: In3) -> Option<(In3, In)> {
        let producer = self.producer(vector.0, 3, None)?;
        let Op::MulVec3 { dst, a, b } = producer.op else { return None };
        (dst.0 == vector.0).then(|| self.absorb(producer)).map(|()| (a, b))
    }

    fn field(&mut self, word: In) -> Option<Field> {
        let producer @ Producer { op: Op::LoadField { field, .. }, .. } = self.producer(word.0, 1, None)? else {
            return None;
        };
        self.absorb(producer);
        Some(field)
    }

    /// If either operand is a `@fold` property: the other one, and the property's object and slot.
    fn folded(&mut self, a: In, b: In) -> Option<(In, Receiver, u32)> {
        [(a, b), (b, a)].into_iter().find_map(|(other, word)| {
            let producer = self.producer(word.0, 1, None)?;
            let Op::LoadFolded { object, slot, offset: 0, .. } = producer.op else { return None };
            self.absorb(producer);
            Some((other, object, slot))
        })
    }

    fn constant(&self, word: In) -> Option<u64> {
        let count = self.counts[word.0 as usize];
        match self.ir.nodes[count.written_at].op {
            Op::Const { dst, value } if count.writes == 1 && dst.0 == word.0 => Some(value),
            _ => None,
        }
    }

    /// The instruction that writes these words for one reader alone. It may pass the one at `joined`, which moves too.
    fn producer(&mut self, first: u32, len: u32, joined: Option<usize>) -> Option<Producer> {
        let position = sole_writer(self.ir, &self.counts, self.position, first, len)?;
        let (producer, between) = self.ir.nodes[position..self.position].split_first_mut()?;
        let barrier = match producer.op.effect() {
            Effect::Pure => Effect::Control,
            _ if is_harmless(&producer.op) => Effect::Writes,
            Effect::Fails => Effect::Fails,
            _ => return None,
        };
        let mut can_move = (between.iter().zip(position + 1..))
            .all(|(node, at)| node.op.effect() < barrier || is_harmless(&node.op) || Some(at) == joined);
        producer.each_run(|access, first, len| {
            can_move &= access != Access::Read
                || !between.iter_mut().any(|node| node.touches(*first, len, |other| other != Access::Read));
        });
        can_move.then_some(Producer { position, op: producer.op })
    }

    /// Removes an instruction whose work the present one now does, and takes over its failure.
    fn absorb(&mut self, producer: Producer) {
        if !is_harmless(&producer.op) {
            self.ir.nodes[self.position].site = self.site(producer);
        }
        self.ir.nodes[producer.position].take();
    }

    fn site(&self, producer: Producer) -> Site {
        self.ir.nodes[producer.position].site
    }
}
