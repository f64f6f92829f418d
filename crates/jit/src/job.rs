//! What the compiler is given. It is all owned data and plain numbers, so the code that it describes may be dropped meanwhile.

use std::ops::RangeInclusive;
use std::sync::Arc;

use bpvm_bytecode::Function;
use bpvm_ir::{Dataflow, Ir, Node, Word, label_positions};

use crate::abi::{Alertness, Layout};

/// The most instructions and operand words, together, in a function that is compiled. That can take some tenths of a second.
const MOST_WEIGHT: usize = 40_000;

/// A function's IR, and where the interpreter keeps its words.
pub struct Source {
    pub function: Arc<Function>,
    pub nodes: Vec<Node>,
    pub words: Vec<Word>,
    pub argument_words: u32,
    pub labels: u32,
    /// For each word.
    pub registers: Vec<u32>,
    /// The register at which a callee's frame begins.
    pub top: u32,
}

pub struct Job {
    pub source: Arc<Source>,
    pub start: Start,
    /// For each instruction of the IR, and then one for the end of the function.
    pub places: Vec<Place>,
    pub layout: Layout,
    /// A profile is being taken, so the code is made once for each [`Alertness`].
    pub is_profiled: bool,
}

/// Where machine code is entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Call,
    /// At the head of a loop, which is the label in this position. What is compiled is the [outermost loop](Source::loops_round) round
    /// it, and that can be entered at the head of any loop inside it.
    Loop(usize),
}

/// What an instruction of the IR is in the interpreter's code.
#[derive(Clone, Default)]
pub struct Place {
    /// The address at which the interpreter goes on with it.
    pub resume: usize,
    /// The interpreter's instructions for it. A label has none.
    pub steps: Vec<Step>,
    /// The address of the class or the interface that it names, if it names one.
    pub class: usize,
    /// It is a direct call of the very code that it is in.
    pub calls_itself: bool,
    /// The least alertness at which it polls the profiler, if there is one.
    pub polls_from: Option<Alertness>,
}

/// The address of one of the interpreter's instructions, and that of the [helper](crate::abi::Status) which runs it.
#[derive(Clone, Copy)]
pub struct Step {
    pub instruction: usize,
    pub helper: usize,
}

impl Source {
    /// Whether a function is worth the time that compiling it would take.
    pub fn is_small_enough(ir: &mut Ir) -> bool {
        let mut weight = ir.nodes.len() + ir.argument_words as usize;
        for node in &mut ir.nodes {
            node.each_run(|_, _, len| weight += len as usize);
        }
        weight <= MOST_WEIGHT
    }

    /// The positions of the outermost loop that a label is in.
    pub fn loops_round(&self, head: usize) -> RangeInclusive<usize> {
        let label_positions = label_positions(&self.nodes, self.labels);
        let (mut first, mut last) = (head, head);
        for (position, node) in self.nodes.iter().enumerate().skip(head) {
            for edge in node.op.edges() {
                let target = label_positions[edge.label.index()];
                if target <= last {
                    (first, last) = (first.min(target), position);
                }
            }
        }
        first..=last
    }
}
