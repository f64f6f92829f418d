//! A linked function: its instructions, and the tables that say what they mean to the collector and to a trace.

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

use bpvm_bytecode::{Function, Instr, Reg, RelativeSpan, Span};
use bpvm_object::{FunctionId, Root, Schema, TypeId};
use hashbrown::HashMap;

use super::cache::{Form, Version};
use super::polls::Polls;
use super::tiers::Compilable;
use crate::TraceFrame;
use crate::ir::{CallTarget, Scope, Site};
use crate::op::{Address, Entry, Instruction, Op, Routine, TypedRegister};

pub struct Linked {
    pub(super) version: Version,
    /// As it was when it was linked. It may have moved in its file since, so spans come from the installed function.
    pub function: Arc<Function>,
    /// Without the receiver.
    pub params: Box<[TypeId]>,
    pub result: Option<TypeId>,
    pub argument_words: u32,
    /// A call from Rust can skip it.
    pub does_nothing: bool,
    /// It is a method whose one parameter is a float, and it does not wait, so it can be a member's whole turn.
    pub takes_only_dt: bool,
    /// See [`Ir::record_types`](crate::ir::Ir::record_types).
    pub record_types: Vec<Option<TypeId>>,
    /// The end of its own registers, where a callee's frame begins.
    pub top: u32,
    /// See [`Ir::pinned`](crate::ir::Ir::pinned). They are in the order of their registers in the bytecode.
    pub(super) pinned: Box<[(Reg, TypedRegister)]>,
    /// [`Op::Header`], then the code. They are cells so that a call can be given its callee.
    pub(super) ops: Vec<Cell<Instruction>>,
    /// For each instruction, where it fails and where it overflows.
    pub(super) sites: Vec<(Site, Site)>,
    pub(super) scopes: Vec<Scope>,
    /// The stack maps of all safepoints together. A list for each one could be quadratic in size.
    pub(super) references: Vec<LiveReference>,
    /// The position of a call and the register of an object that a method is [running](crate::ir::Running) on, in order.
    pub(super) running: Vec<(u32, u32)>,
    pub(super) callees: HashMap<usize, CallTarget>,
    pub(super) polls: Polls,
    /// There is none if it will never have machine code.
    pub(super) compilable: Option<Compilable>,
    /// Where Rust calls its machine code, for each `Alertness`, or 0.
    pub(super) trampolines: Cell<[usize; 2]>,
    /// What the instructions point at.
    pub(super) _held: (Vec<Routine>, Vec<Root>),
}

/// A register that holds a reference which may still be read, at the start of each instruction in a range.
pub struct LiveReference {
    pub register: u32,
    pub first: u32,
    pub last: u32,
}

impl Linked {
    #[inline]
    pub fn entry(&self) -> Entry {
        Address::of(self.ops.as_ptr().wrapping_add(1).cast())
    }

    pub fn id(&self) -> FunctionId {
        self.version.function
    }

    /// Whether it continues a waiting call.
    pub fn is_resumed(&self) -> bool {
        self.version.form == Form::Resumed
    }

    /// Where a local is, if the function keeps its locals.
    pub fn pinned(&self, local: Reg) -> Option<TypedRegister> {
        let found = self.pinned.binary_search_by_key(&local.0, |(register, _)| register.0);
        found.ok().map(|position| self.pinned[position].1)
    }

    /// The stack map of a safepoint. An instruction that has failed has one too: its frame goes no further, so it does not
    /// matter that the map may leave out a temporary.
    pub fn references_at(&self, position: usize) -> impl Iterator<Item = u32> {
        let holds = move |live: &&LiveReference| (live.first..=live.last).contains(&(position as u32));
        self.references.iter().filter(holds).map(|live| live.register)
    }

    /// The registers of the objects that methods are running on while the instruction at a position calls.
    pub fn running_at(&self, position: usize) -> impl Iterator<Item = u32> {
        let from_here = &self.running[self.running.partition_point(|&(call, _)| (call as usize) < position)..];
        from_here.iter().take_while(move |&&(call, _)| call as usize == position).map(|&(_, register)| register)
    }

    pub fn site_at(&self, position: usize) -> Site {
        self.sites[position].0
    }

    pub fn arithmetic_site_at(&self, position: usize) -> Site {
        self.sites[position].1
    }

    /// The address of each direct call that has been given its callee, with that callee.
    pub(super) fn bound_calls(&self) -> impl Iterator<Item = (Address<Instruction>, Entry)> {
        self.callees.keys().filter_map(|&position| match self.ops[position].get().op {
            Op::Call { entry, .. } if entry != Address::NULL => Some((self.address_of(position), entry)),
            _ => None,
        })
    }

    /// Gives a call its callee, or takes that away if it is null.
    pub(super) fn set_entry(&self, position: usize, found: Entry) {
        let mut op = self.ops[position].get().op;
        if let Op::Call { entry, .. } = &mut op {
            *entry = found;
        }
        self.ops[position].set(self.call_instruction(op));
    }

    /// The calls that are under way at a site, innermost first: those that were inlined, then this function's.
    /// The prelude's are left out, so that an error in it points at the call that the script made.
    pub fn trace(&self, schema: &Schema, site: Site) -> impl Iterator<Item = TraceFrame> {
        let sites = std::iter::successors(Some(site), |site| self.scopes[site.scope as usize].caller);
        let frames = sites.map(|site| TraceFrame {
            function: schema.function(self.scopes[site.scope as usize].function).clone(),
            span: self.source(schema, site, |source| source.span),
        });
        frames.filter(|frame| !frame.function.is_prelude())
    }

    /// The expression that a failure at a site is about.
    pub fn subject(&self, schema: &Schema, site: Site) -> Option<Span> {
        self.source(schema, site, |source| source.subject)
    }

    /// The instruction of bytecode at a site, unless that is in a native.
    pub fn instr<'s>(&self, schema: &'s Schema, site: Site) -> Option<&'s Instr> {
        schema.function(self.scopes[site.scope as usize].function).code.as_ref()?.instrs.get(site.instr as usize)
    }

    /// Points the header at this description, which must not move again, and at its machine code.
    pub(super) fn fill_in_header(&self, entries: [bpvm_jit::Entry; 2]) {
        let code = entries.map(|entry| entry.code);
        self.ops[0].set(Instruction::new(Op::Header { owner: Address::of(self), code }));
        self.trampolines.set(entries.map(|entry| entry.trampoline));
    }

    pub(super) fn address_of(&self, position: usize) -> Address<Instruction> {
        Address::of(self.ops[position].as_ptr())
    }

    pub(super) fn source(
        &self,
        schema: &Schema,
        site: Site,
        part: fn(&bpvm_bytecode::Site) -> RelativeSpan,
    ) -> Option<Span> {
        let function = schema.function(self.scopes[site.scope as usize].function);
        Some(function.span(part(function.code.as_ref()?.sites.get(site.instr as usize)?)))
    }
}

impl fmt::Display for Linked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ops.iter().enumerate().skip(1).try_for_each(|(position, op)| writeln!(f, "{position:4} {:?}", op.get().op))
    }
}
