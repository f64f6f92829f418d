//! Appends to a function. Lowering and the library's intrinsics both write through it.

use std::ops::Range;

use bpvm_bytecode::builtin::MathsFn;
use bpvm_bytecode::{BinaryOp, Comparison, SideEffect, VectorOp};
use bpvm_object::{Kind, TypeId, TypeInfo, WORD};

use super::*;

pub struct Builder {
    pub ir: Ir,
    /// The bytecode that new instructions come from.
    pub site: Site,
    /// The `self` of each method that the new instructions are in, inlined or not.
    pub selves: Vec<In>,
}

impl Builder {
    pub fn new(function: Arc<Function>) -> Self {
        let ir = Ir {
            function,
            nodes: Vec::new(),
            words: vec![Word { ty: WordType::Int, group: 0 }],
            argument_words: 0,
            labels: 0,
            scopes: Vec::new(),
            roots: Vec::new(),
            params: Vec::new(),
            result: None,
            own_object: None,
            record_types: Vec::new(),
            pinned: None,
        };
        Self { ir, site: Site::default(), selves: Vec::new() }
    }

    pub fn push(&mut self, op: Op) {
        self.ir.nodes.push(Node { op, site: self.site });
    }

    /// New words for a value of any type.
    pub fn temporary<'t>(&mut self, ty: TypeId, type_info: impl Fn(TypeId) -> &'t TypeInfo) -> Var {
        let info = type_info(ty);
        let var = self.group(ty, info.words() as u32, WordType::Int);
        let words = &mut self.ir.words[var.first as usize..];
        for &word in &info.references {
            words[word as usize].ty = WordType::Reference;
        }
        // The fields that are still to be searched for floats, with their offsets. Structs can nest too deeply to
        // recurse, and `next` saves an allocation for the types that have no fields.
        let (mut next, mut pending) = (Some((0, ty)), Vec::new());
        while let Some((offset, ty)) = next {
            let info = type_info(ty);
            match info.kind {
                Kind::Float => words[offset / WORD].ty = WordType::Float,
                Kind::Struct if info.size == 0 => {}
                Kind::Struct => {
                    pending.extend(
                        info.structure().own_properties().iter().map(|field| (offset + field.offset, field.ty)),
                    );
                }
                Kind::Optional(value) => pending.push((offset + WORD, value)),
                Kind::DataEnum => {
                    let fields = &mut words[offset / WORD..][1..info.words()];
                    for word in fields.iter_mut().filter(|word| word.ty != WordType::Reference) {
                        word.ty = WordType::Bits;
                    }
                }
                Kind::Bool | Kind::Int | Kind::String | Kind::Any | Kind::Enum | Kind::Object(_) => {}
                Kind::Interface(_) | Kind::Class(_) | Kind::Array(_) | Kind::Map(..) | Kind::Function(..) => {}
            }
            next = pending.pop();
        }
        var
    }

    pub fn int(&mut self) -> Var {
        self.group(TypeId::INT, 1, WordType::Int)
    }

    pub fn bool(&mut self) -> Var {
        self.group(TypeId::BOOL, 1, WordType::Int)
    }

    pub fn float(&mut self) -> Var {
        self.group(TypeId::FLOAT, 1, WordType::Float)
    }

    /// A new vector of the same size as another.
    pub fn vector_like(&mut self, other: Var) -> Var {
        self.group(other.ty, other.words, WordType::Float)
    }

    /// A new address word. Its `TypeId` means nothing.
    pub fn address(&mut self) -> Var {
        self.group(TypeId::INT, 1, WordType::Address)
    }

    /// A word that holds these bits.
    pub fn constant(&mut self, ty: WordType, value: u64) -> In {
        let word = self.group(TypeId::INT, 1, ty);
        self.push(Op::Const { dst: word.output(), value });
        word.input()
    }

    /// Sets every word of a value to 0.
    pub fn clear(&mut self, dst: Var) {
        self.clear_words(dst.first..dst.first + dst.words);
    }

    pub fn clear_words(&mut self, words: Range<u32>) {
        if words.len() > Var::SMALL_WORDS as usize {
            return self.push(Op::Clear { dst: Outs(words.start, words.len() as u32) });
        }
        for word in words {
            self.push(Op::Const { dst: Out(word), value: 0 });
        }
    }

    /// For a call that is made from here.
    pub fn running(&self) -> Running {
        let is_first = |&(position, own): &(usize, &In)| !self.selves[..position].contains(own);
        Running(self.selves.iter().enumerate().filter(is_first).map(|(_, &own)| own).collect())
    }

    pub fn copy(&mut self, dst: Var, src: Var) {
        if dst.words > 0 && dst.first != src.first {
            self.push(Op::Move { dst: dst.outputs(), src: src.inputs() });
        }
    }

    pub fn load(&mut self, dst: Var, memory: Memory, offset: u32) {
        self.push(Op::Load { dst: dst.outputs(), from: Location::of(dst.ty, memory, offset) });
    }

    /// Whether a word has these bits.
    pub fn equals(&mut self, dst: Out, a: In, value: u64) {
        let b = self.constant(self.ir.words[a.0 as usize].ty, value);
        self.push(Op::CompareInt { dst, op: Comparison::Equal, a, b });
    }

    pub fn runtime(&mut self, dst: Option<Var>, call: RuntimeCall, arguments: &[Var]) {
        let running = if call.side_effect() == SideEffect::RunsScript { self.running() } else { Running::default() };
        self.push(Op::Runtime { dst: dst.map(ResultVar), call: Box::new(call), arguments: arguments.into(), running });
    }

    pub fn new_label(&mut self) -> Label {
        self.ir.new_label()
    }

    /// Puts a label at the end of the code so far.
    pub fn place(&mut self, label: Label) {
        self.push(Op::Label { label });
    }

    pub fn jump(&mut self, label: Label) {
        self.push(Op::Jump { to: label.edge() });
    }

    pub fn jump_if(&mut self, condition: Var, when: bool, label: Label) {
        self.push(Op::Branch { condition: condition.input(), when, to: label.edge() });
    }

    /// Jumps if a word has these bits, or with `when` false, if it has not.
    pub fn jump_if_equal(&mut self, a: In, value: u64, when: bool, label: Label) {
        let is_equal = self.bool();
        self.equals(is_equal.output(), a, value);
        self.jump_if(is_equal, when, label);
    }

    pub fn vector(&mut self, op: VectorOp, dst: Var, left: Var, right: Var) {
        let (whole, a) = (Out3(dst.first), In3(left.first));
        match (dst.ty, op) {
            (TypeId::VEC3, VectorOp::Add) => self.push(Op::AddVec3 { dst: whole, a, b: In3(right.first) }),
            (TypeId::VEC3, VectorOp::Sub) => self.push(Op::SubVec3 { dst: whole, a, b: In3(right.first) }),
            (TypeId::VEC3, VectorOp::Mul) => self.push(Op::ScaleVec3 { dst: whole, a, b: right.input() }),
            _ => {
                for axis in 0..dst.words {
                    let b = if op.takes_float() { right } else { right.axis(axis) };
                    self.binary(op.on_axis(), dst.axis(axis), left.axis(axis), b);
                }
            }
        }
    }

    pub fn maths(&mut self, function: MathsFn, dst: Var, arguments: &[Var]) {
        let [a, b, c] = [0, 1, 2].map(|position| arguments.get(position).map_or(In::UNUSED, |var| var.input()));
        self.push(Op::Maths { dst: dst.output(), function, a, b, c });
    }

    /// Replaces the `bool` that is packed `shift` bits into a word.
    pub fn set_byte(&mut self, word: Var, shift: u8, src: Var) {
        self.push(Op::SetByte { dst: word.output(), word: word.input(), src: src.input(), shift });
    }

    pub fn binary(&mut self, op: BinaryOp, dst: Var, a: Var, b: Var) {
        self.push(Op::Binary { dst: dst.output(), op, a: a.input(), b: b.input() });
    }

    fn group(&mut self, ty: TypeId, words: u32, word_type: WordType) -> Var {
        let first = self.ir.words.len() as u32;
        self.ir.words.extend((0..words).map(|_| Word { ty: word_type, group: first }));
        Var { first: if words == 0 { 0 } else { first }, words, ty }
    }
}
