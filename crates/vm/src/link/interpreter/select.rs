//! Instruction selection: the interpreter's instruction for each of the IR's. Loads and stores of the common sizes have
//! one of their own, and the rest go through an address.

use bpvm_bytecode::builtin::MathsFn;
use bpvm_bytecode::{BinaryOp, Comparison, UnaryOp};
use bpvm_object::{ClosureShape, Heap, Kind, TypeId, WORD};

use super::{Code, Node};
use crate::ir::{self, Edge, Ir, Location, Memory, Site, Word, WordType};
use crate::op::*;

struct Selection<'a> {
    heap: &'a Heap,
    code: Code,
    /// The word that holds an address from one instruction to the next.
    address: u32,
    /// The site and the position of the IR's instruction.
    site: Site,
    origin: u32,
}

/// The sizes of value that have their own loads and stores.
#[derive(Clone, Copy, PartialEq)]
enum Width {
    Bool,
    Word,
    Vec3,
    Other,
}

pub fn select(ir: &Ir, heap: &Heap) -> Code {
    let address = ir.words.len() as u32;
    let code = Code {
        nodes: Vec::with_capacity(ir.nodes.len() + 1),
        words: ir.words.iter().copied().chain([Word { ty: WordType::Address, group: address }]).collect(),
        argument_words: ir.argument_words,
        first_outgoing: address + 1,
        labels: ir.labels,
    };
    let mut selection = Selection { heap, code, address, site: Site::default(), origin: 0 };
    for (node, origin) in ir.nodes.iter().zip(0..) {
        (selection.site, selection.origin) = (node.site, origin);
        selection.instruction(&node.op);
    }
    selection.code
}

impl Selection<'_> {
    fn instruction(&mut self, op: &ir::Op) {
        use ir::Op as Ir;
        let (top, heap, mut outgoing) = (Top::default(), self.heap, Ins::NONE);
        let field = |object, offset| ObjectField { object, offset };
        let running = op.running().cloned().unwrap_or_default();
        let op = match *op {
            Ir::Nothing {} => return,
            Ir::Const { dst, value } => Op::Const { dst, value },
            Ir::Move { dst, src } => copy(dst, src),
            Ir::Clear { dst } => Op::Clear { dst },
            Ir::GetByte { dst, src, shift } => Op::GetByte { shift, dst, src },
            Ir::SetByte { dst, word, src, shift } => Op::SetByte { shift, dst, word, src },

            Ir::Unary { dst, op: UnaryOp::IntToFloat, src } => Op::IntToFloat { dst, src },
            Ir::Unary { dst, op: UnaryOp::FloatToInt, src } => Op::FloatToInt { dst, src },
            Ir::Unary { dst, op, src } => Op::Unary { op, dst, src },
            Ir::Binary { dst, op, a, b } => binary(op, dst, a, b),
            Ir::BinaryConst { dst, op, a, b } => binary_const(op, dst, a, b),
            Ir::Maths { dst, function, a, b, c } => maths(function, dst, a, b, c),
            Ir::CompareInt { dst, op, a, b } => Op::CompareInt { holds: orders(op), dst, a, b },
            Ir::CompareFloat { dst, op, a, b } => Op::CompareFloat { holds: orders(op), dst, a, b },
            Ir::AddVec3 { dst, a, b } => Op::AddVec3 { dst, a, b },
            Ir::SubVec3 { dst, a, b } => Op::SubVec3 { dst, a, b },
            Ir::ScaleVec3 { dst, a, b } => Op::ScaleVec3 { dst, a, b },
            Ir::DotVec3 { dst, a, b } => Op::DotVec3 { dst, a, b },
            Ir::QuatFromAxisAngle { dst, axis, angle } => Op::QuatFromAxisAngle { dst, axis, angle },
            Ir::MulQuat { dst, a, b } => Op::MulQuat { dst, a, b },
            Ir::RotateVec3 { dst, rotation, vector } => Op::RotateVec3 { dst, rotation, vector },

            Ir::SameText { dst, a, b } => Op::SameText { dst, a, b },
            Ir::SameObject { dst, a, b } => Op::SameObject { dst, a, b },
            Ir::IsGone { dst, src } => Op::IsGone { dst, src },
            Ir::IsFunctionGone { dst, src } => Op::IsFunctionGone { dst, src },
            Ir::IsInstance { dst, src, class } => Op::IsInstance { dst, src, class: Address::of(heap.class(class)) },
            Ir::HasClass { dst, object, class } => Op::HasClass { dst, object, class: Address::of(heap.class(class)) },
            Ir::Narrow { dst, object } => Op::Move { dst, src: object },
            Ir::CastObject { dst, src, class } => Op::CastObject { dst, src, class: Address::of(heap.class(class)) },
            Ir::CastToInterface { dst, src, interface } => {
                let Kind::Interface(symbol) = &heap.type_info(interface).kind else {
                    unreachable!("it is an interface")
                };
                Op::CastToInterface { dst, src, interface: Address::of(&**symbol) }
            }
            Ir::CheckObject { object } => Op::CheckObject { object },
            Ir::CheckClass { class } => Op::CheckClass { class },
            Ir::CheckTag { tag, expected, is_optional } => Op::CheckTag { is_optional, tag, expected },
            Ir::NewClosure { dst, shape: ClosureShape { ty, selector, record, uses_object, .. }, captures } => {
                Op::NewClosure { uses_object, dst, ty, selector, record, captures }
            }
            Ir::LoadCaptures { dst: Outs(dst, 1) } => Op::LoadCapture { dst: Out(dst) },
            Ir::LoadCaptures { dst } => Op::LoadCaptures { dst },
            Ir::NewCell { dst, ty, src, stride } => Op::NewCell { is_bool: stride == 1, dst, ty, src },
            Ir::New { dst, class, pins, .. } => Op::New { dst, pins, class: Address::of(heap.class(class)) },

            Ir::Load { dst, from } => self.load(dst, from),
            Ir::Store { to, src, barrier } => self.store(to, src, barrier),
            Ir::LoadF32 { dst, object, offset } => {
                Op::LoadFieldF32 { dst: Outs(dst.0, 1), field: field(object, offset) }
            }
            Ir::StoreF32 { object, offset, src } => {
                Op::StoreFieldF32 { field: field(object, offset), src: Ins(src.0, 1) }
            }
            Ir::LoadNarrow { dst, object, offset, width } => {
                Op::LoadFieldNarrow { width, dst, field: field(object, offset) }
            }
            Ir::StoreNarrow { object, offset, width, src } => {
                Op::StoreFieldNarrow { width, field: field(object, offset), src }
            }
            Ir::Time { dst } => Op::Time { dst },
            Ir::FrameNumber { dst } => Op::FrameNumber { dst },
            Ir::Timestamp { dst } => Op::Timestamp { dst },
            Ir::Listeners { dst } => Op::Listeners { dst },

            Ir::StringLen { dst, string } => Op::StringLen { dst, src: string },
            Ir::ArrayLen { dst, array } => Op::ArrayLen { dst, src: array },
            Ir::Push { array, src, stride } => match stride as usize {
                1 => Op::PushBool { array, src: In(src.0) },
                WORD => Op::Push { array, src: In(src.0) },
                _ => Op::PushMany { array, src },
            },
            Ir::Pop { dst, array, stride, element } => Op::Pop { dst, src: array, stride, ty: element },
            Ir::MapLen { dst, map } => Op::MapLen { dst, map },
            Ir::MapHas { dst, map, key } => Op::MapHas { dst, map, key },
            Ir::MapGet { dst: Outs(dst, 1), map, key, fallback } => {
                Op::MapGet { dst: Out(dst), map, key, fallback: In(fallback.0) }
            }
            Ir::MapGet { dst, map, key, fallback } => Op::MapGetMany { dst, map, key, fallback },
            Ir::MapFind { dst, map, key } => Op::MapFind { dst, map, key },
            Ir::MapSet { map, key, src } => Op::MapSet { map, key, src, top },
            Ir::MapStamp { dst, map } => Op::MapStamp { dst, map },
            Ir::NextEntry { found, dst, map, cursor, stamp } => Op::NextEntry { found, dst, map, cursor, stamp },

            Ir::Call { dst, ref arguments, levels, .. } => {
                let [first, second] = self.pass(arguments, 0, &mut outgoing);
                Op::Call { levels, dst, first, second, top, entry: Address::NULL }
            }
            Ir::CallMethod { dst, receiver, selector, ref arguments, levels, .. } => {
                let [second] = self.pass(arguments, 1, &mut outgoing);
                Op::CallMethod { levels, dst, receiver, second, top, selector }
            }
            Ir::CallValue { dst, function, ref arguments, levels, is_handler, .. } => {
                let [first, second] = self.pass(arguments, 1, &mut outgoing);
                Op::CallValue { levels, is_handler, dst, function, first, second, top }
            }
            Ir::Runtime { dst, ref arguments, .. } => {
                let node = self.push(Op::Runtime { top, routine: Address::NULL });
                (node.arguments, node.result, node.running) = (arguments.clone(), dst, running);
                return;
            }
            Ir::Burn {} => Op::Burn {},
            Ir::Return { src: Ins(_, 0) } => Op::ReturnNothing {},
            Ir::Return { src: Ins(src, 1) } => Op::Return { src: In(src) },
            Ir::Return { src } => Op::ReturnMany { src },
            Ir::Unreachable {} => Op::Unreachable {},

            Ir::Label { label } => Op::Label { label: label.0 },
            Ir::Jump { to } => Op::Jump { to: branch(to) },
            Ir::Branch { condition, when: true, to } => Op::JumpIf { condition, to: branch(to) },
            Ir::Branch { condition, when: false, to } => Op::JumpUnless { condition, to: branch(to) },
            Ir::Switch { value, ref to } => {
                self.push(Op::Switch { value });
                for (position, &edge) in to.iter().enumerate() {
                    self.push(Op::Case { is_last: position + 1 == to.len(), to: branch(edge) });
                }
                return;
            }
            Ir::NextInt { counter, end, to } => Op::NextInt { counter, end, to: branch(to) },
            Ir::NextIntInclusive { counter, last, to } => Op::NextIntInclusive { counter, last, to: branch(to) },
            Ir::NextStep { counter, end, step, inclusive, to } => {
                Op::NextStep { inclusive, counter, end, step, to: branch(to) }
            }
            Ir::NextElement { dst, array: src, index, stride, to } => match stride as usize {
                WORD => Op::NextElement { dst: Out(dst.0), src, index, to: branch(to) },
                _ => Op::NextElements { dst, src, index, stride, to: branch(to) },
            },
            Ir::OpenCursor { array, at_end, if_empty } => {
                Op::OpenCursor { at_end, src: array, if_empty: branch(if_empty) }
            }
            Ir::NextAtCursor { dst, position: Some(position), stride, to } => {
                Op::NextPositionAtCursor { dst, position, stride, to: branch(to) }
            }
            Ir::NextAtCursor { dst, position: None, stride, to } => match stride as usize {
                WORD => Op::NextAtCursor { dst: Out(dst.0), to: branch(to) },
                _ => Op::NextManyAtCursor { dst, stride, to: branch(to) },
            },
            Ir::NextHandler { dst, to } => Op::NextHandler { dst, to: branch(to) },
            Ir::JumpIfPlain { handler, to } => Op::JumpIfPlain { handler, to: branch(to) },
            Ir::CloseCursor {} => Op::CloseCursor {},
        };
        let node = self.push(op);
        (node.outgoing, node.running) = (outgoing, running);
    }

    fn push(&mut self, op: Op) -> &mut Node {
        self.code.nodes.push_mut(Node { origin: self.origin, ..Node::new(op, self.site) })
    }

    /// Gives the first `N` words of the arguments, which the call instruction copies itself. It moves the rest to
    /// outgoing words, and sets `outgoing` to those. The arguments start `skipped` words into the callee's.
    fn pass<const N: usize>(&mut self, arguments: &[Ins], skipped: u32, outgoing: &mut Ins) -> [In; N] {
        let (mut carried, mut carried_count) = ([In::UNUSED; N], 0);
        // The words of one value are moved together, in case one instruction can compute them all in place.
        let mut runs: Vec<Ins> = Vec::new();
        let group = |word: u32| self.code.words[word as usize].group;
        for word in arguments.iter().flat_map(|&Ins(first, len)| first..first + len) {
            match runs.last_mut() {
                _ if carried_count < N => (carried[carried_count], carried_count) = (In(word), carried_count + 1),
                Some(Ins(first, len)) if *first + *len == word && group(*first) == group(word) => *len += 1,
                _ => runs.push(Ins(word, 1)),
            }
        }
        *outgoing = Ins(self.code.first_outgoing + skipped + N as u32, 0);
        for run in runs {
            self.push(copy(Outs(outgoing.0 + outgoing.1, run.1), run));
            outgoing.1 += run.1;
        }
        let needed = self.code.words.len().max((outgoing.0 + outgoing.1) as usize);
        self.code.words.resize(needed, Word { ty: WordType::Int, group: self.code.first_outgoing });
        carried
    }

    fn width(&self, location: Location, first: u32, len: u32) -> Width {
        match self.code.words[first as usize..][..len as usize] {
            _ if location.is_bool => Width::Bool,
            [_] => Width::Word,
            [x, y, z] if [x.ty, y.ty, z.ty] == [WordType::Float; 3] => Width::Vec3,
            _ => Width::Other,
        }
    }

    fn load(&mut self, words: Outs, from: Location) -> Op {
        let (dst, offset, width) = (Out(words.0), from.offset, self.width(from, words.0, words.1));
        match (from.memory, width) {
            (Memory::Global(address), _) => match (width, Address::from_word(address + offset as usize)) {
                (Width::Bool, global) => Op::LoadGlobalBool { dst, global },
                (Width::Word, global) => Op::LoadGlobal { dst, global },
                (Width::Vec3 | Width::Other, global) => Op::LoadGlobals { dst: words, global },
            },
            (Memory::Object(object), Width::Bool) => Op::LoadFieldBool { dst, field: ObjectField { object, offset } },
            (Memory::Object(object), Width::Word) => Op::LoadField { dst, field: ObjectField { object, offset } },
            (Memory::Object(object), Width::Vec3) => {
                Op::LoadFieldVec3 { dst: Out3(dst.0), field: ObjectField { object, offset } }
            }
            (Memory::Folded { object, slot }, Width::Word) => Op::LoadFolded { dst, object, slot, offset },
            (Memory::Element { array, index, stride }, _) => match (width, Element { array, index, stride, offset }) {
                (Width::Bool, element) => Op::LoadElementBool { dst, element },
                (Width::Word, element) => Op::LoadElement { dst, element },
                (Width::Vec3 | Width::Other, element) => Op::LoadElements { dst: words, element },
            },
            (Memory::Cell { cell, .. }, Width::Word) if offset == 0 => Op::LoadCell { dst, cell },
            (Memory::Cell { cell, stride }, _) => {
                let memory = self.first_element(cell, stride);
                self.load(words, Location { memory, ..from })
            }
            (Memory::Entry { map, key }, _) if width != Width::Bool => Op::MapLoad { dst: words, map, key, offset },
            (memory, Width::Bool) => Op::LoadBoolAt { dst, address: self.address_of(memory, false), offset },
            (memory, _) => Op::LoadAt { dst: words, address: self.address_of(memory, false), offset },
        }
    }

    fn store(&mut self, to: Location, words: Ins, barrier: Option<TypeId>) -> Op {
        let (src, offset, width) = (In(words.0), to.offset, self.width(to, words.0, words.1));
        let has_references = barrier.is_some();
        match to.memory {
            Memory::Global(address) => match (width, Address::from_word(address + offset as usize)) {
                (Width::Bool, global) => return Op::StoreGlobalBool { src, global },
                (Width::Word, global) if has_references => return Op::StoreGlobalReference { src, global },
                (Width::Word, global) => return Op::StoreGlobal { src, global },
                (_, global) if !has_references => return Op::StoreGlobals { src: words, global },
                _ => {}
            },
            Memory::Object(object) => match (width, ObjectField { object, offset }) {
                (Width::Bool, field) => return Op::StoreFieldBool { field, src },
                (Width::Word, field) if has_references => return Op::StoreFieldReference { field, src },
                (Width::Word, field) => return Op::StoreField { field, src },
                (Width::Vec3, field) => return Op::StoreFieldVec3 { field, src: In3(src.0) },
                _ => {}
            },
            Memory::Element { array, index, stride } => match (width, Element { array, index, stride, offset }) {
                (Width::Bool, element) => return Op::StoreElementBool { element, src },
                (Width::Word, element) if has_references => return Op::StoreElementReference { element, src },
                (Width::Word, element) => return Op::StoreElement { element, src },
                (_, element) if !has_references => return Op::StoreElements { element, src: words },
                _ => {}
            },
            Memory::Cell { cell, .. } if width == Width::Word && offset == 0 && !has_references => {
                return Op::StoreCell { cell, src };
            }
            Memory::Cell { cell, stride } => {
                let memory = self.first_element(cell, stride);
                return self.store(Location { memory, ..to }, words, barrier);
            }
            Memory::Folded { .. } | Memory::Entry { .. } | Memory::Pointee(_) => {}
        }
        let address = self.address_of(to.memory, true);
        if let Some(ty) = barrier {
            self.push(Op::ShadeAt { address, offset, ty });
        }
        if to.is_bool { Op::StoreBoolAt { address, offset, src } } else { Op::StoreAt { address, offset, src: words } }
    }

    /// A cell as an array. The word for addresses is free to hold the index.
    fn first_element(&mut self, array: In, stride: u32) -> Memory {
        self.push(Op::Const { dst: Out(self.address), value: 0 });
        Memory::Element { array, index: In(self.address), stride }
    }

    fn address_of(&mut self, memory: Memory, writes: bool) -> In {
        let dst = Out(self.address);
        let op = match memory {
            Memory::Pointee(address) => return address,
            Memory::Global(address) => Op::Const { dst, value: address as u64 },
            Memory::Object(object) => Op::FieldAddress { dst, object },
            Memory::Folded { object, slot } => Op::FoldedAddress { writes, dst, object, slot },
            Memory::Element { array, index, stride } => {
                Op::ElementAddress { writes, dst, element: Element { array, index, stride, offset: 0 } }
            }
            Memory::Entry { map, key } => Op::EntryAddress { writes, dst, map, key },
            Memory::Cell { .. } => unreachable!("a cell is reached as an array"),
        };
        self.push(op);
        In(self.address)
    }
}

fn copy(dst: Outs, src: Ins) -> Op {
    if src.1 == 1 { Op::Move { dst: Out(dst.0), src: In(src.0) } } else { Op::MoveMany { dst, src } }
}

fn branch(edge: Edge) -> Branch {
    Branch { to: edge.label.0 as i32, costs_fuel: edge.costs_fuel }
}

fn binary(op: BinaryOp, dst: Out, a: In, b: In) -> Op {
    match op {
        BinaryOp::AddInt => Op::AddInt { dst, a, b },
        BinaryOp::SubInt => Op::SubInt { dst, a, b },
        BinaryOp::MulInt => Op::MulInt { dst, a, b },
        BinaryOp::DivInt => Op::DivInt { dst, a, b },
        BinaryOp::RemInt => Op::RemInt { dst, a, b },
        BinaryOp::BitAnd => Op::And { dst, a, b },
        BinaryOp::BitOr => Op::Or { dst, a, b },
        BinaryOp::BitXor => Op::Xor { dst, a, b },
        BinaryOp::AddFloat => Op::AddFloat { dst, a, b },
        BinaryOp::SubFloat => Op::SubFloat { dst, a, b },
        BinaryOp::MulFloat => Op::MulFloat { dst, a, b },
        BinaryOp::DivFloat => Op::DivFloat { dst, a, b },
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight | BinaryOp::RemFloat => Op::Binary { op, dst, a, b },
    }
}

fn binary_const(op: BinaryOp, dst: Out, a: In, b: u64) -> Op {
    let divisor = || Divisor::new(b as i64).expect("a constant divisor is at least 2");
    match op {
        BinaryOp::AddInt => Op::AddIntConst { dst, a, b: b as i64 },
        BinaryOp::MulInt => Op::MulIntConst { dst, a, b: b as i64 },
        BinaryOp::DivInt => Op::DivIntConst { shift: divisor().shift(), dst, a, b: divisor() },
        BinaryOp::RemInt => Op::RemIntConst { shift: divisor().shift(), dst, a, b: divisor() },
        BinaryOp::ShiftLeft => Op::ShiftLeftConst { count: b as u8, dst, a },
        BinaryOp::ShiftRight => Op::ShiftRightConst { count: b as u8, dst, a },
        BinaryOp::AddFloat => Op::AddFloatConst { dst, a, b: f64::from_bits(b) },
        BinaryOp::MulFloat => Op::MulFloatConst { dst, a, b: f64::from_bits(b) },
        _ => unreachable!("the IR gives `{}` no constant operand", op.mnemonic()),
    }
}

fn maths(function: MathsFn, dst: Out, a: In, b: In, c: In) -> Op {
    match function {
        MathsFn::Sqrt => Op::Sqrt { dst, src: a },
        MathsFn::AbsInt => Op::AbsInt { dst, src: a },
        MathsFn::MinInt => Op::MinInt { dst, a, b },
        MathsFn::MaxInt => Op::MaxInt { dst, a, b },
        MathsFn::MinFloat => Op::MinFloat { dst, a, b },
        MathsFn::MaxFloat => Op::MaxFloat { dst, a, b },
        // This instruction can compute any of them.
        _ => Op::Maths { function, dst, a, b, c },
    }
}

/// The orders of its operands for which a comparison holds.
fn orders(op: Comparison) -> u8 {
    match op {
        Comparison::Equal => order::EQUAL,
        Comparison::NotEqual => order::ANY - order::EQUAL,
        Comparison::Less => order::LESS,
        Comparison::LessOrEqual => order::LESS | order::EQUAL,
        Comparison::Greater => order::GREATER,
        Comparison::GreaterOrEqual => order::GREATER | order::EQUAL,
    }
}
