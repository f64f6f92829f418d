//! The linker: it turns a function's bytecode into executable code at the function's first call.
//!
//! `lower` makes the [IR](crate::ir): it walks the class chain for every name, and inlines small callees. `optimize`
//! improves the IR, and `interpreter` turns it into the instructions that run. A method that calls others on `self`, or
//! reads its folded properties, is linked once for each class that it runs on, which makes those calls direct and those
//! reads constants.
//!
//! Lowering sees the program through `program_view`, which records each `assumption` that the code makes. `cache` owns the
//! code, and after an edit drops only that whose assumptions no longer hold.

mod assumption;
mod cache;
mod interpreter;
mod linked;
mod lower;
mod optimize;
mod program_view;

use assumption::Assumption;
use bpvm_bytecode::{Callee, Instr, Origin, Place, PlaceBase, Reg, Symbol, Type};
use bpvm_object::{ClassId, FunctionId, Property, Selector};
pub use cache::CodeCache;
use cache::{Form, Referrer, Resumption, Version};
pub use linked::Linked;
use program_view::ProgramView;

use crate::ir::{CallTarget, Ir};
use crate::op::{Address, Entry, Instruction};
use crate::{Error, Machine};

/// How far the constants of a function may take the heap past its limit. Linking cannot stop to collect, because the
/// arguments of the call that asked for it are in no stack map.
const LINKING_ALLOWANCE: usize = 1 << 20;

/// How deep inlined calls may nest.
pub const INLINED_LEVELS: usize = 5;

impl Machine {
    /// Lists the executable instructions of a function, for those who work on the linker. For an `async fn` they are
    /// those that continue a waiting call.
    pub fn linked_listing(&mut self, function: FunctionId) -> Result<String, Error> {
        let (ir, version) = self.ir_to_list(function)?;
        Ok(interpreter::generate(ir, version, self).to_string())
    }

    /// Lists the IR that those instructions are selected from.
    pub fn ir_listing(&mut self, function: FunctionId) -> Result<String, Error> {
        Ok(self.ir_to_list(function)?.0.listing(&self.heap))
    }

    fn ir_to_list(&mut self, function: FunctionId) -> Result<(Ir, Version), Error> {
        let form = if self.heap.schema().function(function).is_async { Form::Resumed } else { Form::Called(None) };
        let version = Version { function, form };
        let (ir, assumptions) = self.build_ir(version)?;
        self.code.release(&assumptions);
        Ok((ir, version))
    }

    /// How many times a function has been linked.
    pub fn links(&self) -> u64 {
        self.code.links()
    }

    /// The function of each piece of code that is linked now, and was not yet when [`Machine::links`] was this.
    pub fn linked_since(&self, links: u64) -> impl Iterator<Item = FunctionId> {
        self.code.linked_since(links)
    }

    #[inline]
    pub(crate) fn top_level_code(&mut self, function: FunctionId) -> Result<Entry, Error> {
        if let Some(entry) = self.code.top_level(function) {
            return Ok(entry);
        }
        assert!(self.heap.schema().function(function).receiver.is_none(), "a method needs its receiver");
        let entry = self.link(function, None)?;
        self.code.bind(&self.heap, Referrer::TopLevel(function), entry);
        Ok(entry)
    }

    /// The code of a function value that has no receiver.
    #[inline]
    pub(crate) fn link_named(&mut self, origin: Origin, selector: Selector) -> Result<Entry, Error> {
        if let Some(entry) = self.code.named(origin, selector) {
            return Ok(entry);
        }
        let symbol = Symbol::new(origin, self.heap.selector_name(selector).clone());
        let function = self.heap.schema().find_function(&symbol);
        let entry = self.link(function.ok_or_else(|| Error::script(format_args!("`{symbol}` is gone")))?, None)?;
        self.code.bind(&self.heap, Referrer::Named(origin, selector), entry);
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
            self.code.bind(&self.heap, Referrer::Method(class, selector), entry);
        }
        Ok(entry)
    }

    /// Links the callee of a direct call, and writes it into the instruction for next time.
    pub(crate) fn link_call(&mut self, call: Address<Instruction>) -> Result<Entry, Error> {
        let (caller, position) = self.code.locate(call);
        let entry = self.link_callee(&caller.callee_at(position).clone())?;
        if self.config.cache {
            self.code.bind(&self.heap, Referrer::Call(call.word()), entry);
        }
        Ok(entry)
    }

    #[cold]
    pub(crate) fn link_without_inlining(&mut self, function: FunctionId) -> Result<Entry, Error> {
        self.find_or_link(Version { function, form: Form::WithoutInlining })
    }

    pub(crate) fn link_callee(&mut self, callee: &CallTarget) -> Result<Entry, Error> {
        match *callee {
            CallTarget::Known { function, exact } => self.link(function, exact),
            CallTarget::Inherited { class, ref name } => {
                self.link(self.heap.schema().find_method(class, name).expect("the compiler found it"), None)
            }
        }
    }

    fn link(&mut self, function: FunctionId, exact: Option<ClassId>) -> Result<Entry, Error> {
        let exact = exact.filter(|_| self.config.cache && self.gains_from_exact_class(function));
        self.find_or_link(Version { function, form: Form::Called(exact) })
    }

    /// The code that continues a waiting call.
    #[inline(always)]
    pub(crate) fn resuming_code(&mut self, function: FunctionId) -> Result<Entry, Error> {
        match self.code.resumption(function) {
            Some(resumption) => Ok(resumption.entry),
            None => self.link_resumption(function),
        }
    }

    #[cold]
    fn link_resumption(&mut self, function: FunctionId) -> Result<Entry, Error> {
        let entry = self.find_or_link(Version { function, form: Form::Resumed })?;
        let code = self.heap.schema().function(function).code.clone().expect("an `async fn` has a body");
        let mut record_at = |point: usize| self.heap.record_type(code.kept_types(point));
        let at_awaits = (0..code.awaits.points.len()).map(&mut record_at).collect();
        let boundaries = self.world.tasks.boundaries_of(function);
        let at_boundaries = boundaries.map(|point| (point, record_at(point as usize))).collect();
        self.code.set_resumption(function, Resumption { entry, at_awaits, at_boundaries });
        Ok(entry)
    }

    fn find_or_link(&mut self, version: Version) -> Result<Entry, Error> {
        if let Some(entry) = self.code.find(version) {
            return Ok(entry);
        }
        let (ir, assumptions) = self.build_ir(version)?;
        let linked = interpreter::generate(ir, version, self);
        Ok(self.code.insert(version, linked, assumptions))
    }

    fn build_ir(&mut self, version: Version) -> Result<(Ir, Vec<Assumption>), Error> {
        let limit = self.heap.limit();
        self.heap.set_limit(limit.saturating_mul(2).saturating_add(LINKING_ALLOWANCE));
        let (lowered, assumptions) = lower::lower(ProgramView::new(self), version);
        self.heap.set_limit(limit);
        let mut ir = lowered.inspect_err(|_| self.code.release(&assumptions))?;
        ir.verify(&self.heap);
        if self.config.cache {
            optimize::optimize(&mut ir, |ir| interpreter::find_fused(ir, &self.heap));
            ir.verify(&self.heap);
        }
        Ok((ir, assumptions))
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
            Instr::Call { callee: Callee::Method(_) | Callee::Super { .. }, arguments, .. } => arguments[0] == Reg(0),
            _ => false,
        };
        function.code.as_ref().is_some_and(|code| code.instrs.iter().any(gains))
    }
}
