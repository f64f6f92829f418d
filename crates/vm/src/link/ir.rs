//! A function while it is being linked: executable instructions over unlimited one-word registers, with labels.
//!
//! The words of one value form a *group*, which stays together in the frame. Passes reason about single words, so the
//! fields of a struct in registers are optimised like any other locals.

use std::sync::Arc;

use bpvm_bytecode::Function;
use bpvm_object::{FunctionId, Root, TypeId};

use super::Callee;
use super::cache::Version;
use crate::NativeFunction;
use crate::op::{Access, Branch, HEADER, Op, Part};

pub struct Ir {
    pub version: Version,
    pub function: Arc<Function>,
    pub nodes: Vec<Node>,
    pub words: Vec<Word>,
    pub labels: u32,
    /// The function itself, then each call that was inlined.
    pub scopes: Vec<Scope>,
    /// The constants that instructions hold the addresses of.
    pub roots: Vec<Root>,
    pub params: Vec<TypeId>,
    pub result: Option<TypeId>,
    /// The words of the receiver and the parameters, which follow the header.
    pub argument_words: u32,
    pub does_nothing: bool,
    /// Whether the first argument is an object that needs no check.
    pub has_self: bool,
    pub inlining: Option<FunctionId>,
}

pub struct Node {
    pub op: Op,
    pub site: Site,
    /// Where an overflow is reported. It differs from `site` once two instructions are fused.
    pub arithmetic_site: Site,
    pub extra: Option<Box<Extra>>,
}

/// What does not fit in an instruction.
pub enum Extra {
    Routine {
        function: NativeFunction,
        arguments: Vec<Var>,
        result: Option<Var>,
        can_retry: bool,
    },
    /// `passed` is the arguments that are written straight into the callee's frame.
    Call {
        callee: Option<Callee>,
        passed: Option<Var>,
    },
}

/// The registers of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Var {
    pub first: u32,
    pub words: u32,
    pub ty: TypeId,
}

#[derive(Clone, Copy)]
pub struct Word {
    /// The first word of its group.
    pub group: u32,
    pub is_reference: bool,
    pub home: Home,
}

/// Where a word goes in the frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    /// Wherever there is room.
    Anywhere,
    /// The header and the arguments stay where the caller put them.
    Fixed,
    /// This far into a callee's arguments. No safepoint may come between its being written and the call.
    Passed(u32),
}

pub struct Scope {
    pub function: FunctionId,
    /// The call that it stands for.
    pub caller: Option<Site>,
}

/// An instruction of bytecode.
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

impl Ir {
    pub fn new(version: Version, function: Arc<Function>) -> Self {
        let header = (0..HEADER).map(|group| Word { group, is_reference: false, home: Home::Fixed });
        let (nodes, scopes, roots, params, inlining) = Default::default();
        let words = header.collect();
        Self {
            version,
            function,
            nodes,
            words,
            labels: 0,
            scopes,
            roots,
            params,
            inlining,
            result: None,
            argument_words: 0,
            does_nothing: false,
            has_self: false,
        }
    }

    pub fn new_label(&mut self) -> u32 {
        self.labels += 1;
        self.labels - 1
    }

    pub fn counts(&mut self) -> Vec<Count> {
        let given = |word: &Word| Count { writes: u32::from(word.home == Home::Fixed), ..Count::default() };
        let mut counts: Vec<Count> = self.words.iter().map(given).collect();
        for (position, node) in self.nodes.iter_mut().enumerate() {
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

    /// The position of each label.
    pub fn label_positions(&self) -> Vec<usize> {
        let mut positions = vec![usize::MAX; self.labels as usize];
        for (position, node) in self.nodes.iter().enumerate() {
            if let Op::Label { label } = node.op {
                positions[label as usize] = position;
            }
        }
        positions
    }

    pub fn drop_nothings(&mut self) {
        self.nodes.retain(|node| !matches!(node.op, Op::Nothing {}));
    }
}

impl Node {
    pub fn new(op: Op, site: Site) -> Self {
        Self { op, site, arithmetic_site: site, extra: None }
    }

    /// Takes the instruction out, and leaves nothing in its place.
    pub fn take(&mut self) -> Node {
        std::mem::replace(self, Self::new(Op::Nothing {}, self.site))
    }

    /// Visits each run of registers: how it is used, its first word, and its length.
    pub fn each_run(&mut self, mut visit: impl FnMut(Access, &mut u32, u32)) {
        self.op.visit(&mut |part| {
            if let Part::Registers(access, first, len) = part {
                visit(access, first, len);
            }
        });
        let mut var = |access: Access, var: &mut Var| {
            if var.words > 0 {
                visit(access, &mut var.first, var.words);
            }
        };
        match self.extra.as_deref_mut() {
            Some(Extra::Routine { arguments, result, .. }) => {
                arguments.iter_mut().for_each(|argument| var(Access::Read, argument));
                result.iter_mut().for_each(|result| var(Access::Write, result));
            }
            Some(Extra::Call { passed: Some(passed), .. }) => var(Access::Read, passed),
            _ => {}
        }
    }

    pub fn each_word(&mut self, mut visit: impl FnMut(Access, usize)) {
        self.each_run(|access, first, len| (*first..*first + len).for_each(|word| visit(access, word as usize)));
    }

    /// Whether it uses any of these words in a way that `matters`.
    pub fn touches(&mut self, first: u32, len: u32, matters: impl Fn(Access) -> bool) -> bool {
        let mut found = false;
        self.each_run(|access, own, own_len| found |= matters(access) && *own < first + len && first < *own + own_len);
        found
    }
}

impl Branch {
    /// A jump that costs no fuel.
    pub fn to_label(label: u32) -> Self {
        Self { to: label as i32, fuel: 0 }
    }
}
