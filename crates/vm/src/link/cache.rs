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
use bpvm_object::{ClassId, ExposedVec, FunctionId, Heap, Root, SchemaChanges, Selector};
use hashbrown::{HashMap, HashSet};

use super::Linked;
use super::assumption::{Answer, Assumption};
use crate::Machine;
use crate::exec::registers::set_dispatch;
use crate::op::{Address, Entry, Instruction};

#[derive(Default)]
pub struct CodeCache {
    /// By the address of the entry point.
    records: BTreeMap<usize, Record>,
    entries: HashMap<Version, Entry>,
    /// Every assumption that some code makes. Each is true of the installed program.
    assumptions: HashMap<Assumption, Assumed>,
    /// Functions with no receiver, by id, and by name and origin.
    top_level: EntryTable,
    pub(crate) named: EntryTable,
    /// Closures, by name. They are apart from the others because their code is passed the closure too.
    pub(crate) closures: EntryTable,
    /// By function: the code that continues its waiting calls.
    resumed: EntryTable,
    /// Each `const` that some code loads.
    pub(super) constants: HashMap<Symbol, SharedConstant>,
    /// How many times a function has been linked.
    links: u64,
}

/// Entry points by number. One that is missing is null, which takes half the room of an `Option`.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct EntryTable(ExposedVec<Entry>);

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
    /// The table for closures.
    Closure(Selector),
    /// The table for calls from Rust by id.
    TopLevel(FunctionId),
    /// The table for the scheduler.
    Resumed(FunctionId),
}

/// The one read-only copy of a `const`, and the types that are named in its value.
#[derive(Clone)]
pub struct SharedConstant {
    pub value: Root,
    pub types: Arc<[Type]>,
}

struct Record {
    /// It is boxed because its own code points at it.
    linked: Box<Linked>,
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
    /// A function with no receiver, if it has been linked by its name, or else null.
    #[inline(always)]
    pub fn named(&self, origin: Origin, selector: Selector) -> Entry {
        self.named.get_or_null(name_key(origin, selector))
    }

    /// A closure's code, or null.
    #[inline(always)]
    pub fn closure(&self, selector: Selector) -> Entry {
        self.closures.get_or_null(selector.0 as usize)
    }

    #[inline(always)]
    pub fn top_level(&self, function: FunctionId) -> Option<Entry> {
        self.top_level.get(function.0 as usize)
    }

    #[inline(always)]
    pub fn resumed(&self, function: FunctionId) -> Option<Entry> {
        self.resumed.get(function.0 as usize)
    }

    /// The function that an instruction is in, and its position there.
    pub fn locate(&self, op: Address<Instruction>) -> (&Linked, usize) {
        let (entry, record) = self.records.range(..=op.word()).next_back().expect("the instruction is linked");
        // The header comes before the entry point.
        (&record.linked, 1 + (op.word() - entry) / size_of::<Instruction>())
    }

    pub fn all(&self) -> impl Iterator<Item = &Linked> {
        self.records.values().map(|record| &*record.linked)
    }

    /// The code with this entry point, unless it has been dropped.
    pub(super) fn with_entry(&self, entry: Entry) -> Option<&Linked> {
        self.records.get(&entry.word()).map(|record| &*record.linked)
    }

    pub(super) fn find(&self, version: Version) -> Option<Entry> {
        self.entries.get(&version).copied()
    }

    /// Makes a lookup for code that is being linked. [`CodeCache::insert`] or [`CodeCache::release`] must follow.
    pub(super) fn answer(&mut self, heap: &Heap, assumption: Assumption) -> &Answer {
        let new = |assumption: &Assumption| Assumed { answer: assumption.answer(heap), dependents: HashSet::new() };
        &self.assumptions.entry(assumption).or_insert_with_key(new).answer
    }

    pub(super) fn insert(&mut self, linked: Linked, assumptions: Vec<Assumption>) -> Entry {
        let (version, entry) = (linked.version, linked.entry());
        for assumption in &assumptions {
            self.assumptions.get_mut(assumption).expect("it was looked up").dependents.insert(version);
        }
        let record = Record { linked: Box::new(linked), assumptions, referrers: HashSet::new(), number: self.links };
        self.records.entry(entry.word()).or_insert(record).linked.fill_in_header(Default::default());
        self.entries.insert(version, entry);
        self.links += 1;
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
        self.referrers(entry).insert(referrer);
        self.store(heap, referrer, Some(entry));
    }

    /// Drops the code whose assumptions a commit has made false.
    pub fn drop_outdated(&mut self, heap: &Heap, changes: &SchemaChanges) {
        let mut outdated = Vec::new();
        let mut check = |assumption: &Assumption, assumed: &mut Assumed| {
            let answer = assumption.answer(heap);
            if !answer.is_same(&assumed.answer) {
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
            let edited = changes.edited_functions.iter();
            for assumption in edited.flat_map(|&function| [Assumption::Body(function), Assumption::Closure(function)]) {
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

    /// Takes a method out of the dispatch table of each class that has another of that name now. Its code may still be right
    /// for other classes.
    fn unbind_overridden_methods(&mut self, heap: &Heap) {
        let mut unbound = Vec::new();
        for Record { linked, referrers, .. } in self.records.values_mut() {
            unbound.extend(referrers.extract_if(|referrer| !is_still_right(heap, *referrer, linked)));
        }
        for referrer in unbound {
            self.store(heap, referrer, None);
        }
    }

    /// Drops the code that resumes a function, unless it can go on at this point between two statements.
    pub fn require_boundary(&mut self, heap: &Heap, function: FunctionId, point: u32) {
        let lacks_it = |entry| self.locate(entry).0.record_types[point as usize].is_none();
        if self.resumed(function).is_some_and(lacks_it) {
            self.remove(heap, Version { function, form: Form::Resumed });
        }
    }

    /// Drops all linked code.
    pub fn clear(&mut self, heap: &Heap) {
        for version in Vec::from_iter(self.entries.keys().copied()) {
            self.remove(heap, version);
        }
        self_check_eq!(self.verify(heap), Ok(()));
    }

    fn remove(&mut self, heap: &Heap, version: Version) {
        let Some(entry) = self.entries.remove(&version) else { return };
        // This comes first, because a recursive function is among its own referrers.
        for referrer in std::mem::take(self.referrers(entry)) {
            self.store(heap, referrer, None);
        }
        let Record { linked, assumptions, .. } = self.records.remove(&entry.word()).expect("it is linked");
        for (call, callee) in linked.bound_calls() {
            self.referrers(callee).remove(&Referrer::Call(call.word()));
        }
        for assumption in &assumptions {
            self.assumptions.get_mut(assumption).expect("this code made it").dependents.remove(&version);
        }
        self.release(&assumptions);
    }

    fn referrers(&mut self, entry: Entry) -> &mut HashSet<Referrer> {
        &mut self.records.get_mut(&entry.word()).expect("it is linked").referrers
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
            Referrer::Named(origin, selector) => self.named.set(name_key(origin, selector), entry),
            Referrer::Closure(selector) => self.closures.set(selector.0 as usize, entry),
            Referrer::TopLevel(function) => self.top_level.set(function.0 as usize, entry),
            Referrer::Resumed(function) => self.resumed.set(function.0 as usize, entry),
        }
    }

    /// Describes the first assumption that is false, or the first entry point that is stored wrongly or is not listed.
    fn verify(&self, heap: &Heap) -> Result<(), String> {
        for (assumption, assumed) in &self.assumptions {
            if assumed.dependents.is_empty() || !assumed.answer.is_same(&assumption.answer(heap)) {
                return Err(format!("{assumption:?} is out of date"));
            }
        }
        let check = |entry: usize, referrer: Referrer| match self.records.get(&entry) {
            None => Err(format!("{referrer:?} leads to code that is gone")),
            Some(record) if !record.referrers.contains(&referrer) => Err(format!("{referrer:?} is not listed")),
            Some(record) if !is_still_right(heap, referrer, &record.linked) => Err(format!("{referrer:?} is wrong")),
            Some(_) => Ok(()),
        };
        for class in heap.schema().classes() {
            for (entry, selector) in class.user_table.to_vec().into_iter().zip(0..).filter(|&(entry, _)| entry != 0) {
                check(entry, Referrer::Method(class.id, Selector(selector)))?;
            }
        }
        for (call, entry) in self.records.values().flat_map(|record| record.linked.bound_calls()) {
            check(entry.word(), Referrer::Call(call.word()))?;
        }
        let mut in_tables =
            [&self.named, &self.closures, &self.top_level, &self.resumed].into_iter().flat_map(|table| table.0.iter());
        if !in_tables.all(|&entry| entry == Address::NULL || self.records.contains_key(&entry.word())) {
            return Err("a table of functions leads to code that is gone".into());
        }
        Ok(())
    }
}

impl Machine {
    /// Drops the code that holds a constant with a function in it. A reload that converts every live function value would
    /// convert those too, and the constant would no longer be what its text says.
    pub fn drop_code_with_function_constants(&mut self) {
        let assumed = self.code.assumptions.get(&Assumption::FunctionConstants);
        for version in assumed.map(|assumed| assumed.dependents.clone()).unwrap_or_default() {
            self.code.remove(&self.heap, version);
        }
    }

    /// How many times a function has been linked.
    pub fn links(&self) -> u64 {
        self.code.links
    }

    /// The function of each piece of code that is linked now, and was not yet when [`Machine::links`] was this.
    pub fn linked_since(&self, links: u64) -> impl Iterator<Item = FunctionId> {
        let newer = self.code.records.values().filter(move |record| record.number >= links);
        newer.map(|record| record.linked.version.function)
    }
}

/// Whether a referrer should lead to this code. Only a dispatch table can stop doing so while the code lasts.
fn is_still_right(heap: &Heap, referrer: Referrer, linked: &Linked) -> bool {
    let (Referrer::Method(class, selector), schema) = (referrer, heap.schema()) else { return true };
    schema.get_class(class).is_some()
        && schema.find_method(class, heap.selector_name(selector)) == Some(linked.version.function)
}

#[inline(always)]
fn name_key(origin: Origin, selector: Selector) -> usize {
    (selector.0 as usize) << 1 | usize::from(origin == Origin::Native)
}

impl EntryTable {
    #[inline(always)]
    fn get(&self, index: usize) -> Option<Entry> {
        self.0.get(index).copied().filter(|&entry| entry != Address::NULL)
    }

    #[inline(always)]
    fn get_or_null(&self, index: usize) -> Entry {
        self.0.get(index).copied().unwrap_or(Address::NULL)
    }

    fn set(&mut self, index: usize, entry: Option<Entry>) {
        self.0.grow(index + 1, Address::NULL);
        self.0.set(index, entry.unwrap_or(Address::NULL));
    }
}
