//! The linker: it turns a function's bytecode into executable code at the function's first call.
//!
//! `lower` walks the class chain for every name and inlines small callees, `optimize` cuts the number of instructions,
//! and `emit` gives registers their places in the frame and works out the stack maps. A method that calls others on
//! `self`, or reads its folded properties, is linked once for each class that it runs on, which makes those calls direct
//! and those reads constants.

mod check;
mod emit;
mod ir;
mod linked;
mod liveness;
mod lower;
mod optimize;
mod stack_checks;

use std::collections::BTreeMap;
use std::sync::Arc;

use bpvm_bytecode::{Callee as Called, ConstDef, Instr, Name, Origin, Place, PlaceBase, Reg, Symbol, Type};
use bpvm_object::{ClassId, Field, FunctionId, Property, Root, Selector, TypeId};
use hashbrown::HashMap;
pub use linked::{Callee, Linked};

use crate::op::{Address, Entry, Instruction};
use crate::{Error, Machine};

/// How far the constants of a function may take the heap past its limit. Linking cannot stop to collect, because the
/// arguments of the call that asked for it are in no stack map.
const LINKING_ALLOWANCE: usize = 1 << 20;

/// How deep inlined calls may nest.
pub const INLINED_LEVELS: usize = 5;

/// Everything that has been linked since the last edit.
#[derive(Default)]
pub struct CodeCache {
    /// By the address of the first instruction. They are boxed because code points at them.
    by_address: BTreeMap<usize, Box<Linked>>,
    /// A function, and the class of `self` if the code is only for that class.
    by_function: HashMap<(FunctionId, Option<ClassId>), Entry>,
    /// The forms with no inlined calls, and whether one is being linked.
    flat: HashMap<FunctionId, Entry>,
    is_linking_flat: bool,
    /// Functions with no receiver, by id, and by name and origin.
    top_level: Vec<Option<Entry>>,
    named: Vec<Option<Entry>>,
    /// By function: the code that continues a waiting call, and the type of the record at each await.
    resuming: Vec<Option<(Entry, Box<[TypeId]>)>>,
    /// The type of the record at each of the other points where that code can go on.
    boundary_records: HashMap<(FunctionId, u32), TypeId>,
    /// Whether any descendant of a class overrides a method, or changes a folded constant.
    overridden: HashMap<(ClassId, Name), bool>,
    /// The one read-only copy of each `const`.
    constants: HashMap<Name, Root>,
    constant_defs: HashMap<Name, Arc<ConstDef>>,
}

impl CodeCache {
    /// A function with no receiver, if it has been linked by its name.
    #[inline(always)]
    pub fn named(&self, origin: Origin, selector: Selector) -> Option<Entry> {
        *self.named.get(name_key(origin, selector))?
    }

    /// Whether any waiting call has been resumed.
    pub fn has_resumed(&self) -> bool {
        !self.resuming.is_empty()
    }

    /// The type of the record at a point, in a function whose resumption is linked.
    pub fn record_type(&self, function: FunctionId, point: u32) -> TypeId {
        let (_, at_awaits) = self.resuming[function.0 as usize].as_ref().expect("it is linked");
        at_awaits.get(point as usize).copied().unwrap_or_else(|| self.boundary_records[&(function, point)])
    }

    /// The function that an instruction is in, and its position there.
    pub fn locate(&self, op: Address<Instruction>) -> (&Linked, usize) {
        let (start, function) = self.by_address.range(..=op.word()).next_back().expect("the instruction is linked");
        (function, (op.word() - start) / size_of::<Instruction>())
    }
}

impl Machine {
    /// Lists the executable instructions of a function, for those who work on the linker. For an `async fn` they are
    /// those that continue a waiting call.
    pub fn linked_listing(&mut self, function: FunctionId) -> Result<String, Error> {
        let linked = if self.heap.schema().function(function).is_async {
            self.build(|machine| lower::lower_resumption(machine, function))
        } else {
            self.build(|machine| lower::lower(machine, function, None))
        };
        Ok(linked?.to_string())
    }

    #[inline]
    pub(crate) fn top_level_code(&mut self, function: FunctionId) -> Result<Entry, Error> {
        if let Some(&Some(entry)) = self.code.top_level.get(function.0 as usize) {
            return Ok(entry);
        }
        assert!(self.heap.schema().function(function).receiver.is_none(), "a method needs its receiver");
        let entry = self.link(function, None)?;
        *slot(&mut self.code.top_level, function.0 as usize) = Some(entry);
        Ok(entry)
    }

    /// The code of a function value that has no receiver.
    #[inline]
    pub(crate) fn link_named(&mut self, origin: Origin, selector: Selector) -> Result<Entry, Error> {
        if let Some(entry) = self.code.named(origin, selector) {
            return Ok(entry);
        }
        let symbol = Symbol { name: self.heap.selector_name(selector).clone(), origin };
        let function = self.heap.schema().find_function(&symbol);
        let entry = self.link(function.ok_or_else(|| Error::script(format_args!("`{symbol}` is gone")))?, None)?;
        *slot(&mut self.code.named, name_key(origin, selector)) = Some(entry);
        Ok(entry)
    }

    /// Walks the chain to a method, and puts it in the class's dispatch table.
    pub(crate) fn link_method(&mut self, class: ClassId, selector: Selector) -> Result<Entry, Error> {
        let name = self.heap.selector_name(selector);
        let function =
            self.heap.schema().find_method(class, name).ok_or_else(|| {
                Error::script(format_args!("`{}` has no method `{name}`", self.heap.class(class).name()))
            })?;
        let entry = self.link(function, Some(class))?;
        if self.config.cache {
            *slot(&mut self.heap.class(class).dispatch.borrow_mut(), selector.0 as usize) = entry.word();
        }
        Ok(entry)
    }

    #[cold]
    pub(crate) fn link_without_inlining(&mut self, function: FunctionId) -> Result<Entry, Error> {
        if let Some(&entry) = self.code.flat.get(&function) {
            return Ok(entry);
        }
        self.code.is_linking_flat = true;
        let entry = self.install(|machine| lower::lower(machine, function, None));
        self.code.is_linking_flat = false;
        let entry = entry?;
        self.code.flat.insert(function, entry);
        Ok(entry)
    }

    pub(crate) fn link_callee(&mut self, callee: &Callee) -> Result<Entry, Error> {
        match *callee {
            Callee::Known { function, exact } => self.link(function, exact),
            Callee::Inherited { class, ref name } => {
                self.link(self.heap.schema().find_method(class, name).expect("the compiler found it"), None)
            }
        }
    }

    fn link(&mut self, function: FunctionId, exact: Option<ClassId>) -> Result<Entry, Error> {
        let exact = exact.filter(|_| self.config.cache && self.gains_from_exact_class(function));
        if let Some(&entry) = self.code.by_function.get(&(function, exact)) {
            return Ok(entry);
        }
        let entry = self.install(|machine| lower::lower(machine, function, exact))?;
        self.code.by_function.insert((function, exact), entry);
        Ok(entry)
    }

    /// The code that continues a waiting call.
    #[inline(always)]
    pub(crate) fn resuming_code(&mut self, function: FunctionId) -> Result<Entry, Error> {
        match self.code.resuming.get(function.0 as usize) {
            Some(Some((entry, _))) => Ok(*entry),
            _ => self.link_resumption(function),
        }
    }

    #[cold]
    fn link_resumption(&mut self, id: FunctionId) -> Result<Entry, Error> {
        let (entry, function) =
            (self.install(|machine| lower::lower_resumption(machine, id))?, self.heap.schema().function(id).clone());
        let points =
            function.code.iter().flat_map(|code| (0..code.awaits.points.len()).map(|point| code.kept_types(point)));
        let records: Box<[TypeId]> = points.map(|fields| self.heap.record_type(fields)).collect();
        if let Some(code) = &function.code {
            for point in self.world.tasks.boundaries_of(id) {
                self.code.boundary_records.insert((id, point), self.heap.record_type(code.kept_types(point as usize)));
            }
        }
        *slot(&mut self.code.resuming, id.0 as usize) = Some((entry, records));
        Ok(entry)
    }

    fn install(&mut self, lower: impl FnOnce(&mut Self) -> Result<ir::Ir, Error>) -> Result<Entry, Error> {
        let linked = Box::new(self.build(lower)?);
        Ok(self.code.by_address.entry(linked.start().word()).or_insert(linked).settle())
    }

    fn build(&mut self, lower: impl FnOnce(&mut Self) -> Result<ir::Ir, Error>) -> Result<Linked, Error> {
        let limit = self.heap.limit();
        self.heap.set_limit(limit.saturating_mul(2).saturating_add(LINKING_ALLOWANCE));
        let lowered = lower(self);
        self.heap.set_limit(limit);
        let mut ir = lowered?;
        if self.config.cache {
            optimize::optimize(&mut ir);
        }
        Ok(emit::emit(ir, &self.heap))
    }

    /// Whether a method does anything that depends on which descendant `self` is.
    fn gains_from_exact_class(&self, function: FunctionId) -> bool {
        let function = self.heap.schema().function(function);
        let Some(Type::Object(class)) = function.receiver.as_ref().map(|receiver| &receiver.ty) else { return false };
        let schema = self.heap.schema();
        let structure = schema.class(schema.class_id(class).expect("the class is declared")).structure();
        let gains = |instr: &Instr| match instr {
            Instr::Load { place: Place { base: PlaceBase::Property { object: Reg(0), name }, .. }, .. } => {
                structure.find_property(name).is_some_and(Property::is_constant)
            }
            Instr::Call { callee: Called::Method(_) | Called::Super { .. }, arguments, .. } => arguments[0] == Reg(0),
            _ => false,
        };
        function.code.as_ref().is_some_and(|code| code.instrs.iter().any(gains))
    }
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
