//! The compiler. `analysis` finds where words are live and what is known of their values, `translate` writes Cranelift's IR,
//! and `pages` holds the result.

mod analysis;
#[allow(unsafe_code)]
mod pages;
mod stubs;
mod translate;

use std::sync::{Arc, OnceLock};

use bpvm_bytecode::SELF_CHECKS;
use cranelift_codegen::Context;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{FuncId, Linkage, Module, ModuleError};
use memmap2::MmapMut;

use self::analysis::Analysis;
use self::pages::Pages;
use crate::abi::Alertness;
use crate::{Entry, Job, Refusal, Start};

pub const IS_BUILT: bool = true;

/// Each function has pages of its own. If all began at the start of one, they would compete for a few sets of the processor's caches.
/// So they begin at one of this many distances into it, which are this many bytes apart.
const OFFSETS: usize = 13;
const OFFSET_BYTES: usize = 192;

/// The machine code of one function. Dropping it frees its memory, so it must outlast every call of it.
pub struct Code {
    entries: [Entry; 2],
    _pages: Pages,
    _cold_call: Arc<ColdCall>,
}

/// The [stub](stubs::cold_call) that all the code of one compiler shares.
struct ColdCall {
    address: usize,
    _pages: Pages,
}

pub(crate) struct Compiler {
    isa: OwnedTargetIsa,
    cold_call: Option<Arc<ColdCall>>,
    /// These two are kept for their buffers.
    context: Context,
    builder_context: FunctionBuilderContext,
    compiled: usize,
}

/// Whether the system lets memory become executable.
pub fn is_available() -> bool {
    static IS_AVAILABLE: OnceLock<bool> = OnceLock::new();
    *IS_AVAILABLE.get_or_init(|| MmapMut::map_anon(1).and_then(MmapMut::make_exec).is_ok())
}

/// Without an instruction for that, Cranelift would call the C library.
fn can_round_floats() -> bool {
    cfg_select! {
        target_arch = "x86_64" => is_x86_feature_detected!("sse4.1"),
        _ => true,
    }
}

impl Code {
    /// For each [`Alertness`]. Without a profile they are the same.
    pub fn entries(&self) -> [Entry; 2] {
        self.entries
    }
}

impl Compiler {
    pub fn new() -> Result<Self, Refusal> {
        // Asking the processor is slow in a virtual machine, so a program that compiles nothing never does. On one that is this old,
        // the code that has been linked by now stays unfused.
        if !can_round_floats() {
            return Err(Refusal::System("the processor lacks SSE4.1".into()));
        }
        let mut flags = settings::builder();
        let chosen = [
            ("opt_level", "speed"),
            ("enable_verifier", if SELF_CHECKS { "true" } else { "false" }),
            ("enable_pinned_reg", "true"),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
            ("preserve_frame_pointers", "true"),
            ("unwind_info", "false"),
        ];
        for (name, value) in chosen {
            flags.set(name, value).map_err(fault)?;
        }
        let isa = cranelift_native::builder().map_err(fault)?.finish(settings::Flags::new(flags)).map_err(fault)?;
        let (context, builder_context) = (Context::new(), FunctionBuilderContext::new());
        Ok(Self { isa, cold_call: None, context, builder_context, compiled: 0 })
    }

    pub fn compile(&mut self, job: &Job) -> Result<Code, Refusal> {
        let analysis = Analysis::of(job)?;
        let cold_call = self.cold_call(job)?;
        let mut pages = Pages::new(&self.isa);
        self.compiled += 1;
        pages.skip(self.compiled % OFFSETS * OFFSET_BYTES)?;

        let mut version = |alertness| self.define_version(&mut pages, job, &analysis, alertness, cold_call.address);
        let resting = version(Alertness::Resting)?;
        let awake = if job.is_profiled { version(Alertness::Awake)? } else { resting };
        pages.seal()?;
        let entry =
            |(code, trampoline)| Entry { code: pages.address_of(code), trampoline: pages.address_of(trampoline) };
        Ok(Code { entries: [resting, awake].map(entry), _pages: pages, _cold_call: cold_call })
    }

    /// It gives the function and its trampoline. Linux's `perf` shows the names that they get here.
    fn define_version(
        &mut self,
        pages: &mut Pages,
        job: &Job,
        analysis: &Analysis,
        alertness: Alertness,
        cold_call: usize,
    ) -> Result<(FuncId, FuncId), Refusal> {
        let mut name = job.source.function.qualified_name();
        if job.start != Start::Call {
            name += " (loop)";
        }
        if alertness == Alertness::Awake {
            name += " (awake)";
        }
        let function = pages.module().declare_function(&name, Linkage::Local, &stubs::Shape::of(job).signature())?;
        self.define(pages, function, |builder, pages| {
            let own = pages.module().declare_func_in_func(function, builder.func);
            translate::translate(builder, job, analysis, alertness, own, cold_call);
        })?;

        let signature = stubs::trampoline_signature(self.isa.default_call_conv());
        let trampoline = pages.module().declare_function(&format!("{name} (entry)"), Linkage::Local, &signature)?;
        self.define(pages, trampoline, |builder, pages| {
            let callee = pages.module().declare_func_in_func(function, builder.func);
            stubs::trampoline(builder, callee, job);
        })?;
        Ok((function, trampoline))
    }

    fn cold_call(&mut self, job: &Job) -> Result<Arc<ColdCall>, Refusal> {
        if let Some(made) = &self.cold_call {
            return Ok(made.clone());
        }
        let mut pages = Pages::new(&self.isa);
        let stub = pages.module().declare_function("(cold call)", Linkage::Local, &stubs::cold_call_signature())?;
        self.define(&mut pages, stub, |builder, _| stubs::cold_call(builder, &job.layout))?;
        pages.seal()?;
        let address = pages.address_of(stub);
        Ok(self.cold_call.insert(Arc::new(ColdCall { address, _pages: pages })).clone())
    }

    /// Compiles the function that `write` builds.
    fn define(
        &mut self,
        pages: &mut Pages,
        function: FuncId,
        write: impl FnOnce(&mut FunctionBuilder<'_>, &mut Pages),
    ) -> Result<(), Refusal> {
        self.context.clear();
        self.context.func.signature = pages.module().declarations().get_function_decl(function).signature.clone();
        let mut builder = FunctionBuilder::new(&mut self.context.func, &mut self.builder_context);
        write(&mut builder, pages);
        builder.seal_all_blocks();
        builder.finalize(self.isa.frontend_config());
        Ok(pages.module().define_function(function, &mut self.context)?)
    }
}

impl From<ModuleError> for Refusal {
    fn from(error: ModuleError) -> Self {
        match error {
            ModuleError::Allocation { .. } | ModuleError::Backend(_) => Self::System(error.to_string()),
            other => Self::Fault(format!("{other:?}")),
        }
    }
}

fn fault(error: impl ToString) -> Refusal {
    Refusal::Fault(error.to_string())
}
