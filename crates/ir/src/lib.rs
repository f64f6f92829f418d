//! The linker's intermediate representation: one function, with its names resolved and its small callees inlined.
//!
//! A function is a list of instructions ([`Op`]) with labels, over an unlimited supply of *words*. A word is 64 bits and
//! has one [`WordType`]. A value of several words, such as a struct, takes consecutive ones, which form a *group*.
//! Passes follow single words, so the fields of a struct are optimised like any other locals.
//!
//! It is not in SSA form: a word may be written many times. But none is read before it is written, so a word with just
//! one write has that value wherever it is read.
//!
//! Nothing here knows how the function will run. It is plain data, which a back end can take to another thread.
//!
//! This crate is internal to `bpvm`, and its API may change in any release.

mod builder;
mod divisor;
mod effects;
mod listing;
mod liveness;
mod op;
mod operand;
mod runtime_call;
mod verify;

use std::sync::Arc;

use bpvm_bytecode::{Function, Reg};
use bpvm_object::{FunctionId, Root, TypeId};
pub use builder::Builder;
pub use divisor::Divisor;
pub use effects::Effect;
pub use liveness::{Flow, Liveness};
pub use op::Op;
pub use operand::*;
pub use runtime_call::{FormatPart, Probe, RuntimeCall, Suspend, Suspension, Wait};

pub struct Ir {
    pub function: Arc<Function>,
    pub nodes: Vec<Node>,
    /// Word 0 stands for no word. The receiver and the parameters follow it, and hold the arguments on entry.
    pub words: Vec<Word>,
    pub argument_words: u32,
    /// How many labels have been made.
    pub labels: u32,
    /// The function itself, then each call that was inlined.
    pub scopes: Vec<Scope>,
    /// The constants that the code uses, which must live as long as it does.
    pub roots: Vec<Root>,
    /// Without the receiver.
    pub params: Vec<TypeId>,
    pub result: Option<TypeId>,
    /// The word of the function's own `self`, if that is an object that it has from its start.
    pub own_object: Option<u32>,
    /// For the form of an `async fn` that is resumed: by point, the type of the record that a call goes on from there.
    /// A boundary that has no entry has none.
    pub record_types: Vec<Option<TypeId>>,
    /// Set if the function keeps its locals, as under a debugger. It has each of those by its register in the
    /// bytecode. Their words are valid from the start of a call to its end, and no pass may change how they are used.
    pub pinned: Option<Vec<(Reg, Var)>>,
}

const _: () = {
    const fn can_change_threads<T: Send + 'static>() {}
    can_change_threads::<Ir>();
};

/// An instruction, and the bytecode that it came from.
#[derive(Clone)]
pub struct Node {
    pub op: Op,
    pub site: Site,
}

#[derive(Clone, Copy)]
pub struct Word {
    pub ty: WordType,
    /// The first word of its group.
    pub group: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordType {
    /// Also a `bool`, an enum, a class value, and the word in which a struct packs its bools.
    Int,
    Float,
    /// An int or a float, as the variant of the enum that it is in decides.
    Bits,
    /// A cell of the heap, or 0. The collector has to be told of it.
    Reference,
    /// It points into a cell, and does not keep that alive.
    Address,
}

/// A function whose code is in this one.
pub struct Scope {
    pub function: FunctionId,
    /// The call that was inlined.
    pub caller: Option<Site>,
}

/// An instruction of bytecode: the position of a scope, and a position in its function.
#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    pub scope: u32,
    pub instr: u32,
}

/// How often a word is written and read. An argument counts as written once.
#[derive(Clone, Copy, Default)]
pub struct Count {
    pub writes: u32,
    pub reads: u32,
    /// The position of its last write.
    pub written_at: usize,
}

/// What a pass over the flow of data needs to know of an instruction. A back end can implement it for its own
/// instructions, and so use such passes again after it has selected them.
pub trait Dataflow {
    /// Visits each operand that is a run of words: how it is used, its first word, and its length.
    fn each_run(&mut self, visit: impl FnMut(Access, &mut u32, u32));

    fn effect(&self) -> Effect;

    /// Its operands, if all that it does is copy.
    fn as_copy(&self) -> Option<(Outs, Ins)>;

    /// Leaves an instruction that does nothing in its place, so that no position changes.
    fn remove(&mut self);

    fn each_word(&mut self, mut visit: impl FnMut(Access, usize)) {
        self.each_run(|access, &mut first, len| {
            for word in first..first + len {
                visit(access, word as usize);
            }
        });
    }

    /// Whether it uses any of these words in a way that `matters`.
    fn touches(&mut self, first: u32, len: u32, matters: impl Fn(Access) -> bool) -> bool {
        let mut found = false;
        self.each_run(|access, own, own_len| found |= matters(access) && *own < first + len && first < *own + own_len);
        found
    }
}

/// The count of each of so many words.
pub fn count_uses(nodes: &mut [impl Dataflow], words: usize, argument_words: u32) -> Vec<Count> {
    let mut counts = vec![Count::default(); words];
    for argument in &mut counts[Ir::FIRST_ARGUMENT as usize..][..argument_words as usize] {
        (argument.writes, argument.written_at) = (1, usize::MAX);
    }
    for (position, node) in nodes.iter_mut().enumerate() {
        node.each_word(|access, word| {
            let count = &mut counts[word];
            count.reads += u32::from(access != Access::Write);
            if access != Access::Read {
                (count.writes, count.written_at) = (count.writes + 1, position);
            }
        });
    }
    counts
}

/// The position of each of so many labels.
pub fn label_positions(nodes: &[Node], labels: u32) -> Vec<usize> {
    let mut positions = vec![usize::MAX; labels as usize];
    for (position, node) in nodes.iter().enumerate() {
        if let Op::Label { label } = node.op {
            positions[label.index()] = position;
        }
    }
    positions
}

impl Ir {
    pub const FIRST_ARGUMENT: u32 = 1;

    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub fn counts(&mut self) -> Vec<Count> {
        count_uses(&mut self.nodes, self.words.len(), self.argument_words)
    }

    /// The position of each label.
    pub fn label_positions(&self) -> Vec<usize> {
        label_positions(&self.nodes, self.labels)
    }

    /// Puts in new instructions, each before the one at a position. Those for one position keep their order.
    pub fn insert_all(&mut self, mut added: Vec<(usize, Node)>) {
        if added.is_empty() {
            return;
        }
        added.sort_by_key(|&(before, _)| before);
        let mut rest = std::mem::take(&mut self.nodes).into_iter();
        let mut copied = 0;
        for (before, node) in added {
            self.nodes.extend(rest.by_ref().take(before - copied).chain([node]));
            copied = before;
        }
        self.nodes.extend(rest);
    }

    /// Closes the gaps that [`Dataflow::remove`] has left.
    pub fn compact(&mut self) {
        self.nodes.retain(|node| !matches!(node.op, Op::Nothing {}));
    }
}

impl Dataflow for Node {
    fn each_run(&mut self, mut visit: impl FnMut(Access, &mut u32, u32)) {
        self.op.each_run(&mut visit);
    }

    fn effect(&self) -> Effect {
        self.op.effect()
    }

    fn as_copy(&self) -> Option<(Outs, Ins)> {
        if let Op::Move { dst, src } = self.op { Some((dst, src)) } else { None }
    }

    fn remove(&mut self) {
        self.op = Op::Nothing {};
    }
}
