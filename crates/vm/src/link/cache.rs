//! Owns all linked code, and drops the part of it that an edit makes wrong.
//!
//! Two lists are kept for each piece of code:
//!
//! - Its [assumptions](super::assumption) say when it has to go.
//! - Its [`Referrer`]s are the places that hold its entry point. They are reset when it goes, and whatever finds one empty
//!   asks for the function to be linked. So when a body is edited, its callers stay, unless they have inlined it.
//!
//! The interpreter jumps to an entry point with no check, so a forgotten referrer would be a use after free. That is why
//! only this file stores one. Nothing is dropped while a script runs, so an entry point in a frame or a local is safe.

use std::collections::BTreeMap;
use std::sync::Arc;

use bpvm_bytecode::{Origin, Symbol, Type, self_check_eq};
use bpvm_object::{ClassId, FunctionId, Heap, Root, SchemaChanges, Selector, TypeId};
use hashbrown::{HashMap, HashSet};

use super::Linked;
use super::assumption::{Answer, Assumption};
use crate::exec::registers::set_dispatch;
use crate::op::{Address, Entry, Instruction};

#[derive(Default)]
pub struct CodeCache {
    /// By the address of the first instruction. They are boxed because code points at them.
    by_address: BTreeMap<usize, Box<Linked>>,
    entries: HashMap<Version, Entry>,
    records: HashMap<Version, Record>,
    /// Every assumption that some code makes. Each is true of the installed program.
    assumptions: HashMap<Assumption, Assumed>,
    /// Functions with no receiver, by id, and by name and origin.
    top_level: Vec<Option<Entry>>,
    named: Vec<Option<Entry>>,
    /// By function.
    resumptions: Vec<Option<Resumption>>,
    /// Each `const` that some code loads.
    pub(super) constants: HashMap<Symbol, SharedConstant>,
    /// How many times a function has been linked.
    links: u64,
}

/// One of the ways in which a function is linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Version {
    pub function: FunctionId,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// To be called. If it has a class, it runs only with an instance of that very class as `self`.
    Called(Option<ClassId>),
    /// To be called close to the depth limit, which inlined calls do not check.
    WithoutInlining,
    /// To continue a waiting call.
    Resumed,
}

/// A place that holds an entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Referrer {
    /// The direct call at this address.
    Call(usize),
    /// The dispatch table of a class.
    Method(ClassId, Selector),
    /// The table for function values and calls by name.
    Named(Origin, Selector),
    /// The table for calls from Rust by id.
    TopLevel(FunctionId),
}

/// The code that continues the waiting calls of a function, and the type of the record that it loads at each point.
pub struct Resumption {
    pub entry: Entry,
    pub at_awaits: Box<[TypeId]>,
    pub at_boundaries: HashMap<u32, TypeId>,
}

/// The one read-only copy of a `const`, and the types that are named in its value.
#[derive(Clone)]
pub struct SharedConstant {
    pub value: Root,
    pub types: Arc<[Type]>,
}

struct Record {
    assumptions: Vec<Assumption>,
    referrers: HashSet<Referrer>,
    /// How many links came before this one.
    number: u64,
}

struct Assumed {
    answer: Answer,
    dependents: HashSet<Version>,
}

impl CodeCache {
    /// A function with no receiver, if it has been linked by its name.
    #[inline(always)]
    pub fn named(&self, origin: Origin, selector: Selector) -> Option<Entry> {
        *self.named.get(name_key(origin, selector))?
    }

    #[inline(always)]
    pub fn top_level(&self, function: FunctionId) -> Option<Entry> {
        *self.top_level.get(function.0 as usize)?
    }

    #[inline(always)]
    pub fn resumption(&self, function: FunctionId) -> Option<&Resumption> {
        self.resumptions.get(function.0 as usize)?.as_ref()
    }

    /// The type of the record at a point, in a function whose resumption is linked.
    pub fn record_type(&self, function: FunctionId, point: u32) -> TypeId {
        let Resumption { at_awaits, at_boundaries, .. } = self.resumption(function).expect("it is linked");
        at_awaits.get(point as usize).copied().unwrap_or_else(|| at_boundaries[&point])
    }

    /// The function that an instruction is in, and its position there.
    pub fn locate(&self, op: Address<Instruction>) -> (&Linked, usize) {
        let (start, function) = self.by_address.range(..=op.word()).next_back().expect("the instruction is linked");
        (function, (op.word() - start) / size_of::<Instruction>())
    }

    /// How many times a function has been linked.
    pub fn links(&self) -> u64 {
        self.links
    }

    /// The function of each piece of code that is linked now, and was not yet when [`CodeCache::links`] was this.
    pub fn linked_since(&self, links: u64) -> impl Iterator<Item = FunctionId> {
        self.records.iter().filter(move |(_, record)| record.number >= links).map(|(version, _)| version.function)
    }

    pub(super) fn find(&self, version: Version) -> Option<Entry> {
        self.entries.get(&version).copied()
    }

    /// Makes a lookup for code that is being linked. [`CodeCache::insert`] or [`CodeCache::release`] must follow.
    pub(super) fn answer(&mut self, heap: &Heap, assumption: Assumption) -> &Answer {
        let new = |assumption: &Assumption| Assumed { answer: assumption.answer(heap), dependents: HashSet::new() };
        &self.assumptions.entry(assumption).or_insert_with_key(new).answer
    }

    pub(super) fn insert(&mut self, version: Version, linked: Linked, assumptions: Vec<Assumption>) -> Entry {
        for assumption in &assumptions {
            self.assumptions.get_mut(assumption).expect("it was looked up").dependents.insert(version);
        }
        self.records.insert(version, Record { assumptions, referrers: HashSet::new(), number: self.links });
        self.links += 1;
        let linked = Box::new(linked);
        let entry = self.by_address.entry(linked.start().word()).or_insert(linked).settle();
        self.entries.insert(version, entry);
        entry
    }

    /// Forgets those of these assumptions that no code makes.
    pub(super) fn release(&mut self, assumptions: &[Assumption]) {
        for assumption in assumptions {
            if self.assumptions[assumption].dependents.is_empty() {
                self.assumptions.remove(assumption);
                if let Assumption::Constant(symbol) = assumption {
                    self.constants.remove(symbol);
                }
            }
        }
    }

    /// Stores the entry point of some linked code in a place, for as long as that code lasts.
    pub(super) fn bind(&mut self, heap: &Heap, referrer: Referrer, entry: Entry) {
        let version = self.locate(entry).0.version;
        self.records.get_mut(&version).expect("it is linked").referrers.insert(referrer);
        self.store(heap, referrer, Some(entry));
    }

    pub(super) fn set_resumption(&mut self, function: FunctionId, resumption: Resumption) {
        *slot(&mut self.resumptions, function.0 as usize) = Some(resumption);
    }

    /// Drops the code whose assumptions a commit has made false.
    pub fn drop_outdated(&mut self, heap: &Heap, changes: &SchemaChanges) {
        let mut outdated = Vec::new();
        let mut check = |assumption: &Assumption, assumed: &mut Assumed| {
            let answer = assumption.answer(heap);
            if answer != assumed.answer {
                outdated.extend(&assumed.dependents);
            }
            // Even an equal answer is replaced, or it would keep a part of the old program in memory.
            assumed.answer = answer;
        };
        if changes.declarations {
            for (assumption, assumed) in &mut self.assumptions {
                check(assumption, assumed);
            }
            self.unbind_overridden_methods(heap);
        } else {
            for assumption in changes.edited_functions.iter().map(|&function| Assumption::Body(function)) {
                if let Some(assumed) = self.assumptions.get_mut(&assumption) {
                    check(&assumption, assumed);
                }
            }
        }
        for version in outdated {
            self.remove(heap, version);
        }
        self_check_eq!(self.verify(heap), Ok(()));
    }

    /// Empties each slot of a dispatch table whose class has another method of that name now. The code may still be right
    /// for other classes.
    fn unbind_overridden_methods(&mut self, heap: &Heap) {
        let mut unbound = Vec::new();
        for (version, record) in &mut self.records {
            unbound.extend(record.referrers.extract_if(|referrer| match *referrer {
                Referrer::Method(class, selector) => method_for(heap, class, selector) != Some(version.function),
                Referrer::Call(_) | Referrer::Named(..) | Referrer::TopLevel(_) => false,
            }));
        }
        for referrer in unbound {
            self.store(heap, referrer, None);
        }
    }

    /// Drops the code that resumes a function, unless it can go on at this point between two statements.
    pub fn require_boundary(&mut self, heap: &Heap, function: FunctionId, point: u32) {
        if self.resumption(function).is_some_and(|resumption| !resumption.at_boundaries.contains_key(&point)) {
            self.remove(heap, Version { function, form: Form::Resumed });
        }
    }

    /// Drops all linked code.
    pub fn clear(&mut self, heap: &Heap) {
        for version in Vec::from_iter(self.records.keys().copied()) {
            self.remove(heap, version);
        }
        self_check_eq!(self.verify(heap), Ok(()));
    }

    fn remove(&mut self, heap: &Heap, version: Version) {
        let (Some(record), Some(entry)) = (self.records.remove(&version), self.entries.remove(&version)) else {
            return;
        };
        for referrer in record.referrers {
            self.store(heap, referrer, None);
        }
        if version.form == Form::Resumed {
            self.resumptions[version.function.0 as usize] = None;
        }
        for assumption in &record.assumptions {
            self.assumptions.get_mut(assumption).expect("this code made it").dependents.remove(&version);
        }
        self.release(&record.assumptions);
        let start = self.locate(entry).0.start();
        let linked = self.by_address.remove(&start.word()).expect("it was just found");
        // Its own calls are referrers of other code.
        for (call, callee) in linked.bound_calls() {
            let callee = self.locate(callee).0.version;
            self.records.get_mut(&callee).expect("it is linked").referrers.remove(&Referrer::Call(call.word()));
        }
    }

    fn store(&mut self, heap: &Heap, referrer: Referrer, entry: Option<Entry>) {
        match referrer {
            Referrer::Call(address) => {
                let (caller, position) = self.locate(Address::from_word(address));
                caller.set_entry(position, entry.unwrap_or(Address::NULL));
            }
            Referrer::Method(class, selector) => {
                // A class that is gone has taken its table with it.
                if let Some(class) = heap.schema().get_class(class) {
                    set_dispatch(class, selector, entry);
                }
            }
            Referrer::Named(origin, selector) => *slot(&mut self.named, name_key(origin, selector)) = entry,
            Referrer::TopLevel(function) => *slot(&mut self.top_level, function.0 as usize) = entry,
        }
    }

    /// Describes the first assumption that is false, or the first entry point that is stored without being listed.
    fn verify(&self, heap: &Heap) -> Result<(), String> {
        for (assumption, assumed) in &self.assumptions {
            if assumed.dependents.is_empty() || assumed.answer != assumption.answer(heap) {
                return Err(format!("{assumption:?} is out of date"));
            }
        }
        let records: HashMap<usize, &Record> =
            self.entries.iter().map(|(version, entry)| (entry.word(), &self.records[version])).collect();
        let check = |entry: usize, is_listed: &dyn Fn(&Record) -> bool, place: &str| match records.get(&entry) {
            Some(record) if is_listed(record) => Ok(()),
            Some(_) => Err(format!("{place} is not listed as a referrer")),
            None => Err(format!("{place} leads to code that is gone")),
        };
        for class in heap.schema().classes() {
            for (entry, selector) in class.user_table.to_vec().into_iter().zip(0..).filter(|&(entry, _)| entry != 0) {
                let referrer = Referrer::Method(class.id, Selector(selector));
                check(entry, &|record| record.referrers.contains(&referrer), "a dispatch table")?;
                let function = self.locate(Address::from_word(entry)).0.version.function;
                if method_for(heap, class.id, Selector(selector)) != Some(function) {
                    return Err(format!("the dispatch table of `{}` leads to the wrong method", class.def.symbol));
                }
            }
        }
        for (call, entry) in self.by_address.values().flat_map(|linked| linked.bound_calls()) {
            check(entry.word(), &|record| record.referrers.contains(&Referrer::Call(call.word())), "a direct call")?;
        }
        let resumptions = self.resumptions.iter().flatten().map(|resumption| &resumption.entry);
        for entry in self.named.iter().chain(&self.top_level).flatten().chain(resumptions) {
            check(entry.word(), &|_| true, "a table of functions")?;
        }
        Ok(())
    }
}

/// The method that belongs in a slot of a dispatch table, if the class exists and has one.
fn method_for(heap: &Heap, class: ClassId, selector: Selector) -> Option<FunctionId> {
    heap.schema().find_method(heap.schema().get_class(class)?.id, heap.selector_name(selector))
}

#[inline(always)]
fn name_key(origin: Origin, selector: Selector) -> usize {
    selector.0 as usize * 2 + usize::from(origin == Origin::Native)
}

/// An entry of a table that grows as it is needed.
fn slot<T: Default>(table: &mut Vec<T>, index: usize) -> &mut T {
    if table.len() <= index {
        table.resize_with(index + 1, T::default);
    }
    &mut table[index]
}
