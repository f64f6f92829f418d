//! The memory of one function's machine code.
//!
//! It is writable until it is sealed, and executable from then on, but never both. A page that is running cannot be added to, so each
//! function has pages of its own. That also lets an edit free exactly the code that it has made wrong.
//!
//! # Invariants
//! The addresses that [`Pages::address_of`] gives are plain numbers. Whoever calls one, which takes unsafe code, keeps the pages until that
//! call has returned.

use std::sync::Mutex;

use cranelift_codegen::ir::Signature;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Linkage, Module, default_libcall_names};

use crate::Refusal;

/// The mutex is never locked. It lets a module, which is not `Sync`, be in a value that two threads share.
pub struct Pages(Option<Mutex<JITModule>>);

impl Pages {
    pub fn new(isa: &OwnedTargetIsa) -> Self {
        Self(Some(Mutex::new(JITModule::new(JITBuilder::with_isa(isa.clone(), default_libcall_names())))))
    }

    pub fn module(&mut self) -> &mut JITModule {
        self.0.as_mut().and_then(|module| module.get_mut().ok()).expect("it is there until the pages are dropped")
    }

    /// Leaves some bytes unused.
    pub fn skip(&mut self, bytes: usize) -> Result<(), Refusal> {
        if bytes > 0 {
            let signature = Signature::new(self.module().isa().default_call_conv());
            let gap = self.module().declare_function("(padding)", Linkage::Local, &signature)?;
            self.module().define_function_bytes(gap, 1, &vec![0; bytes], &[])?;
        }
        Ok(())
    }

    /// Makes the pages executable.
    pub fn seal(&mut self) -> Result<(), Refusal> {
        Ok(self.module().finalize_definitions()?)
    }

    /// The pages must have been sealed.
    pub fn address_of(&mut self, function: FuncId) -> usize {
        self.module().get_finalized_function(function).expose_provenance()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // A module that is merely dropped leaks its memory.
        if let Some(Ok(module)) = self.0.take().map(Mutex::into_inner) {
            // SAFETY: by the invariant, none of the code is running, and none will be called again.
            unsafe { module.free_memory() };
        }
    }
}
