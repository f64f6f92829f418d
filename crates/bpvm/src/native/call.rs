//! A call from script to a native, as the glue that the macros write sees it.

use bpvm_object::{Fault, Object, TypeId};
use bpvm_vm as vm;

use crate::convert::{build, read};
use crate::{Context, FromScript, Handle, Native, NativeResult, Result, ToScript};

pub struct Call<'a, 'c> {
    pub(crate) inner: &'a mut vm::Call<'c>,
    /// The position of the first argument, which in a method comes after the receiver.
    first: usize,
}

impl Call<'_, '_> {
    #[inline(always)]
    pub fn argument<T: FromScript>(&self, position: usize) -> Result<T> {
        let arguments = self.inner.args();
        read(arguments.heap(), arguments.get(self.first + position))
    }

    #[inline]
    pub fn this<T: Native>(&self) -> Result<Handle<T>> {
        Handle::receiver(self.inner.args().heap(), self.receiver()?)
    }

    #[inline(always)]
    pub fn context(&mut self) -> &mut Context {
        Context::of_mut(self.inner.machine())
    }

    #[inline(always)]
    pub(crate) fn receiver(&self) -> Result<Object<'_>> {
        self.inner.args().reference(0).object().ok_or_else(|| Fault::Destroyed.into())
    }
}

/// Wraps a native's glue as the machine calls it.
pub(super) fn adapt<const IS_METHOD: bool, R: NativeResult>(
    body: impl Fn(&mut Call<'_, '_>) -> Result<R> + Send + Sync + 'static,
) -> impl for<'c> Fn(vm::Call<'c>) -> Result<vm::Done<'c>, vm::Error> + Send + Sync + 'static {
    move |mut call| {
        let result = body(&mut Call { inner: &mut call, first: usize::from(IS_METHOD) })?.into_result()?;
        finish(call, &result).or_else(|(call, error)| finish_again(call, &result, error))
    }
}

#[inline(always)]
fn finish<'c>(call: vm::Call<'c>, result: &impl ToScript) -> Result<vm::Done<'c>, (vm::Call<'c>, vm::Error)> {
    call.try_finish(|arguments| Ok(build(arguments.heap(), arguments.result_type().unwrap_or(TypeId::ANY), result)?))
}

/// The native has done its work and must not run again, so only the conversion of its result is tried again.
#[cold]
fn finish_again<'c>(
    mut call: vm::Call<'c>,
    result: &impl ToScript,
    mut error: vm::Error,
) -> Result<vm::Done<'c>, vm::Error> {
    let mut has_collected = false;
    loop {
        Context::of_mut(call.machine()).recover(error.into(), &mut has_collected)?;
        (call, error) = match finish(call, result) {
            Ok(done) => return Ok(done),
            Err(failure) => failure,
        };
    }
}
