//! A self-check that every word is used as its type says. The interpreter's registers have no types, so it would run
//! code that mixes up ints and floats, but a back end that keeps them in different registers would not.

use bpvm_bytecode::{BinaryOp, Builtin, SELF_CHECKS, Shape, UnaryOp};
use bpvm_object::Heap;

use super::WordType::{Address, Bits, Float, Int, Reference};
use super::*;

impl Ir {
    /// Panics if an instruction is badly typed. It does nothing without [`SELF_CHECKS`].
    pub fn verify(&self, heap: &Heap) {
        if SELF_CHECKS && let Some(position) = self.nodes.iter().position(|node| !self.is_well_typed(&node.op)) {
            panic!("instruction {position} has a word of the wrong type in {}", self.listing(heap));
        }
    }

    fn is_well_typed(&self, op: &Op) -> bool {
        let ty = |word: u32| self.words[word as usize].ty;
        let all = |wanted: WordType, words: &[u32]| words.iter().all(|&word| agree(ty(word), wanted));
        let alike =
            |dst: Outs, src: Ins| dst.1 == src.1 && (0..dst.1).all(|word| all(ty(dst.0 + word), &[src.0 + word]));
        let vectors = |firsts: &[u32]| firsts.iter().all(|&first| all(Float, &[first, first + 1, first + 2]));
        let quats = |firsts: &[u32]| firsts.iter().all(|&first| (0..4).all(|part| all(Float, &[first + part])));
        let reaches = |location: Location| match location.memory {
            Memory::Global(_) => true,
            Memory::Object(object) | Memory::Folded { object, .. } => ty(object.register) == Reference,
            Memory::Element { array, index, .. } => ty(array.0) == Reference && all(Int, &[index.0]),
            Memory::Entry { map: cell, .. } | Memory::Cell { cell, .. } => ty(cell.0) == Reference,
            Memory::Pointee(address) => ty(address.0) == Address,
        };
        match *op {
            Op::Move { dst, src } | Op::MapGet { dst, fallback: src, .. } => alike(dst, src),
            Op::GetByte { dst, src, .. } => all(Int, &[dst.0, src.0]),
            Op::SetByte { dst, word, src, .. } => all(Int, &[dst.0, word.0, src.0]),
            Op::Unary { dst, op, src } => match op {
                UnaryOp::NegFloat => all(Float, &[dst.0, src.0]),
                UnaryOp::IntToFloat => all(Int, &[src.0]) && all(Float, &[dst.0]),
                UnaryOp::FloatToInt => all(Float, &[src.0]) && all(Int, &[dst.0]),
                _ => all(Int, &[dst.0, src.0]),
            },
            Op::Binary { dst, op, a, b } => all(operand_type(op), &[dst.0, a.0, b.0]),
            Op::BinaryConst { dst, op, a, .. } => all(operand_type(op), &[dst.0, a.0]),
            Op::Maths { dst, function, a, b, c } => {
                let info = Builtin::from(function).info();
                let shapes = info.result.into_iter().chain(info.params.iter().map(|&(_, shape)| shape));
                shapes
                    .zip([dst.0, a.0, b.0, c.0])
                    .all(|(shape, word)| all(if shape == Shape::Float { Float } else { Int }, &[word]))
            }
            Op::CompareInt { dst, a, b, .. } => all(Int, &[dst.0]) && all(ty(a.0), &[b.0]) && ty(a.0) != Float,
            Op::CompareFloat { dst, a, b, .. } => all(Int, &[dst.0]) && all(Float, &[a.0, b.0]),
            Op::AddVec3 { dst, a, b } | Op::SubVec3 { dst, a, b } => vectors(&[dst.0, a.0, b.0]),
            Op::ScaleVec3 { dst, a, b } => vectors(&[dst.0, a.0]) && all(Float, &[b.0]),
            Op::DotVec3 { dst, a, b } => vectors(&[a.0, b.0]) && all(Float, &[dst.0]),
            Op::QuatFromAxisAngle { dst, axis, angle } => {
                quats(&[dst.0]) && vectors(&[axis.0]) && all(Float, &[angle.0])
            }
            Op::MulQuat { dst, a, b } => quats(&[dst.0, a.0, b.0]),
            Op::RotateVec3 { dst, rotation, vector } => quats(&[rotation.0]) && vectors(&[dst.0, vector.0]),
            Op::Load { from, .. } => reaches(from),
            Op::Store { to, src, barrier } => {
                reaches(to) && barrier.is_some() == (src.0..src.0 + src.1).any(|word| ty(word) == Reference)
            }
            Op::Pop { dst, array, .. } => (ty(dst.0), ty(array.0)) == (Address, Reference),
            Op::Branch { condition: value, .. } | Op::Switch { value, .. } | Op::CheckTag { tag: value, .. } => {
                all(Int, &[value.0])
            }
            _ => true,
        }
    }
}

fn agree(a: WordType, b: WordType) -> bool {
    a == b || matches!((a, b), (Bits, Int | Float) | (Int | Float, Bits))
}

fn operand_type(op: BinaryOp) -> WordType {
    use BinaryOp::*;
    if matches!(op, AddFloat | SubFloat | MulFloat | DivFloat | RemFloat) { Float } else { Int }
}

#[cfg(test)]
mod tests {
    use bpvm_object::TypeId;

    use super::*;

    #[test]
    fn a_word_of_the_wrong_type_is_found() {
        let mut code = Builder::new(Arc::new(Function::native("example", None, &[], None)));
        let (int, float, address) = (code.int(), code.float(), code.address());
        let reference = code.constant(Reference, 0);
        let check = |op: Op| code.ir.is_well_typed(&op);

        let add = |b: Var| Op::Binary { dst: float.output(), op: BinaryOp::AddFloat, a: float.input(), b: b.input() };
        assert_eq!([float, int].map(add).map(check), [true, false]);
        let copy = |src: Var| Op::Move { dst: int.outputs(), src: src.inputs() };
        assert_eq!([int, address].map(copy).map(check), [true, false]);
        let at = |word: Var| Location::of(TypeId::STRING, Memory::Pointee(word.input()), 0);
        let store = |(word, barrier)| Op::Store { to: at(word), src: Ins(reference.0, 1), barrier };
        let stores = [(address, Some(TypeId::STRING)), (address, None), (int, Some(TypeId::STRING))];
        assert_eq!(stores.map(store).map(check), [true, false, false]);
    }
}
