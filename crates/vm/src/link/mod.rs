//! The linker: it turns a function's bytecode into executable code at the function's first call.
//!
//! `lower` makes the [IR](crate::ir): it walks the class chain for every name, and inlines small callees. `optimize`
//! improves the IR, and `interpreter` turns it into the instructions that run. A method that calls others on `self`, or
//! reads its folded properties, is linked once for each class that it runs on, which makes those calls direct and those
//! reads constants.
//!
//! Lowering sees the program through `program_view`, which records each `assumption` that the code makes. `cache` owns the
//! code, and after an edit drops only that whose assumptions no longer hold. `tiers` has the second back end compile hot code.

mod assumption;
mod cache;
mod interpreter;
mod linked;
mod lower;
mod optimize;
mod polls;
mod program_view;
mod tiers;

use assumption::Assumption;
use bpvm_bytecode::{Callee, Function, Instr, Origin, Place, PlaceBase, Reg, Type};
use bpvm_jit::Source;
use bpvm_object::{ClassId, FunctionId, Property, Selector};
pub use cache::CodeCache;
use cache::{Form, Referrer, Version};
pub use linked::Linked;
pub use polls::{Polling, RestingCode};
use program_view::ProgramView;
pub(crate) use tiers::Tiers;
pub use tiers::{Gate, Jit};

use crate::ir::{CallTarget, Ir};
use crate::members::method;
use crate::op::{Address, Entry, Instruction};
use crate::profiler::Activity;
use crate::{Error, Machine};

/// How far the constants of a function may take the heap past its limit. Linking cannot stop to collect, because the
/// arguments of the call that asked for it are in no stack map.
const LINKING_ALLOWANCE: usize = 1 << 20;

/// How deep inlined calls may nest.
pub const INLINED_LEVELS: usize = 16;

/// What a function is linked for.
#[derive(Clone, Copy, PartialEq)]
enum BackEnd {
    Interpreter,
    /// It is interpreted too, until it is hot.
    MachineCode,
}

impl Machine {
    /// Lists the executable instructions of a function, for those who work on the linker. For an `async fn` they are
    /// those that continue a waiting call.
    pub fn linked_listing(&mut self, function: FunctionId) -> Result<String, Error> {
        let (ir, version) = self.ir_to_list(function)?;
        Ok(interpreter::generate(ir, version, BackEnd::Interpreter, self).to_string())
    }

    /// Lists the IR that those instructions are selected from.
    pub fn ir_listing(&mut self, function: FunctionId) -> Result<String, Error> {
        Ok(self.ir_to_list(function)?.0.listing(&self.heap))
    }

    fn ir_to_list(&mut self, function: FunctionId) -> Result<(Ir, Version), Error> {
        let form = if self.heap.schema().function(function).is_async { Form::Resumed } else { Form::Called(None) };
        let version = Version { function, form };
        let (ir, assumptions) = self.build_ir(version, BackEnd::Interpreter)?;
        self.code.release(&assumptions);
        Ok((ir, version))
    }

    #[inline]
    pub(crate) fn top_level_code(&mut self, function: FunctionId) -> Result<Entry, Error> {
        if let Some(entry) = self.code.top_level(function) {
            return Ok(entry);
        }
        let Function { receiver, closure, .. } = &**self.heap.schema().function(function);
        assert!(receiver.is_none() && closure.is_none(), "a method needs its receiver, and a closure its value");
        self.link_for(Referrer::TopLevel(function), Version { function, form: Form::Called(None) })
    }

    /// The code of a function value that has no receiver.
    #[inline]
    pub(crate) fn link_named(&mut self, origin: Origin, selector: Selector) -> Result<Entry, Error> {
        let entry = self.code.named(origin, selector);
        if entry != Address::NULL {
            return Ok(entry);
        }
        let name = self.heap.selector_name(selector);
        let function = self.heap.schema().callable_named(origin, name).ok_or_else(|| gone(name))?;
        self.link_for(Referrer::Named(origin, selector), Version { function, form: Form::Called(None) })
    }

    #[inline]
    pub(crate) fn link_closure(&mut self, selector: Selector) -> Result<Entry, Error> {
        let entry = self.code.closure(selector);
        if entry != Address::NULL {
            return Ok(entry);
        }
        let (name, schema) = (self.heap.selector_name(selector), self.heap.schema());
        let function = schema.function_named(Origin::Script, name).filter(|&id| schema.function(id).closure.is_some());
        let function = function.ok_or_else(|| gone(name))?;
        self.link_for(Referrer::Closure(selector), Version { function, form: Form::Called(None) })
    }

    /// Walks the chain to a method, and puts it in the class's dispatch table.
    pub(crate) fn link_method(&mut self, class: ClassId, selector: Selector) -> Result<Entry, Error> {
        let function = method(&self.heap, class, self.heap.selector_name(selector))?;
        self.link_for(Referrer::Method(class, selector), self.version_for(function, Some(class)))
    }

    /// Links the callee of a direct call, and writes it into the instruction for next time.
    pub(crate) fn link_call(&mut self, call: Address<Instruction>) -> Result<Entry, Error> {
        let (caller, position) = self.code.locate(call);
        let version = match caller.callees[&position] {
            CallTarget::Known { function, exact } => self.version_for(function, exact),
            CallTarget::Inherited { class, ref name } => self.version_for(method(&self.heap, class, name)?, None),
        };
        self.link_for(Referrer::Call(call.word()), version)
    }

    /// The code of a method for an object of any class that has it.
    pub(crate) fn link_inherited(&mut self, function: FunctionId) -> Result<Entry, Error> {
        self.find_or_link(Version { function, form: Form::Called(None) })
    }

    /// The code that continues a waiting call.
    #[inline(always)]
    pub(crate) fn resuming_code(&mut self, function: FunctionId) -> Result<Entry, Error> {
        match self.code.resumed(function) {
            Some(entry) => Ok(entry),
            None => self.link_for(Referrer::Resumed(function), Version { function, form: Form::Resumed }),
        }
    }

    /// The code to run for an entry point, given how many deeper calls are allowed. An inlined call does not check the
    /// depth, so close to the limit a function runs in a form with nothing inlined.
    #[inline]
    pub(crate) fn within_depth(&mut self, entry: Entry, levels_left: i64) -> Result<Entry, Error> {
        if levels_left < INLINED_LEVELS as i64 { self.link_without_inlining(entry) } else { Ok(entry) }
    }

    #[cold]
    fn link_without_inlining(&mut self, entry: Entry) -> Result<Entry, Error> {
        match self.code.locate(entry).0 {
            &Linked { version: Version { function, form: Form::Called(_) }, ref scopes, .. } if scopes.len() > 1 => {
                self.find_or_link(Version { function, form: Form::WithoutInlining })
            }
            _ => Ok(entry),
        }
    }

    /// Whether a function is linked so that its locals can be read and written wherever a call of it has got to. They then have
    /// fixed registers, and nothing in it is inlined or optimised.
    pub(crate) fn keeps_locals(&self, function: FunctionId) -> bool {
        self.is_debugged() || self.may_pause_in(function)
    }

    /// The version of a function to call, given the class of `self` if that is known.
    fn version_for(&self, function: FunctionId, exact: Option<ClassId>) -> Version {
        let exact = exact.filter(|_| self.config.cache && self.gains_from_exact_class(function));
        Version { function, form: Form::Called(exact) }
    }

    /// Links a function if need be, and stores its entry point where the next call will look.
    #[cold]
    fn link_for(&mut self, referrer: Referrer, version: Version) -> Result<Entry, Error> {
        let entry = self.find_or_link(version)?;
        // Under `--no-cache`, each call of a method walks the chain again.
        if self.config.cache || !matches!(referrer, Referrer::Call(_) | Referrer::Method(..)) {
            self.code.bind(&self.heap, referrer, entry);
        }
        Ok(entry)
    }

    fn find_or_link(&mut self, version: Version) -> Result<Entry, Error> {
        if let Some(entry) = self.code.find(version) {
            return Ok(entry);
        }
        let start = self.begin_activity();
        let entry = self.link(version);
        self.end_activity(Activity::Linker, start);
        entry
    }

    fn link(&mut self, version: Version) -> Result<Entry, Error> {
        // Machine code that fails does not write its locals out, so it cannot keep them.
        let may_compile = self.makes_machine_code() && !self.keeps_locals(version.function);
        let compilable = if may_compile { self.link_to_compile(version)? } else { None };
        let (linked, assumptions) = match compilable {
            Some(made) => made,
            None => {
                let (ir, assumptions) = self.build_ir(version, BackEnd::Interpreter)?;
                (interpreter::generate(ir, version, BackEnd::Interpreter, self), assumptions)
            }
        };
        self.add_polls(&linked);
        Ok(self.code.insert(linked, assumptions))
    }

    /// It gives none if the function turns out too large for machine code.
    fn link_to_compile(&mut self, version: Version) -> Result<Option<(Linked, Vec<Assumption>)>, Error> {
        let (mut ir, assumptions) = self.build_ir(version, BackEnd::MachineCode)?;
        if Source::is_small_enough(&mut ir) {
            let linked = interpreter::generate(ir, version, BackEnd::MachineCode, self);
            if linked.compilable.is_some() {
                return Ok(Some((linked, assumptions)));
            }
        }
        self.code.release(&assumptions);
        Ok(None)
    }

    fn build_ir(&mut self, version: Version, back_end: BackEnd) -> Result<(Ir, Vec<Assumption>), Error> {
        let limit = self.heap.limit();
        self.heap.set_limit(limit.saturating_mul(2).saturating_add(LINKING_ALLOWANCE));
        let (lowered, assumptions) = lower::lower(ProgramView::new(self), version, back_end);
        self.heap.set_limit(limit);
        let mut ir = lowered.inspect_err(|_| self.code.release(&assumptions))?;
        ir.verify(&self.heap);
        if self.config.cache && ir.pinned.is_none() {
            optimize::optimize(&mut ir, |ir| match back_end {
                BackEnd::Interpreter => interpreter::find_fused(ir, &self.heap),
                BackEnd::MachineCode => vec![false; ir.nodes.len()],
            });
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

fn gone(function: &str) -> Error {
    Error::script(format_args!("`{function}` is gone"))
}
