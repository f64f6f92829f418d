//! A call from script to a native, as the glue that the macros write sees it.

use bpvm_object::{Fault, Object, TypeId};
use bpvm_vm as vm;

use crate::convert::{build, build_in_place, read_in_place};
use crate::{Context, FromScript, Handle, Native, NativeResult, Result, ToScript};

pub struct Call<'a, 'c> {
    pub(crate) inner: &'a mut vm::Call<'c>,
}

impl Call<'_, '_> {
    /// A method's receiver is the first.
    #[inline(always)]
    pub fn argument<T: FromScript>(&self, position: usize) -> Result<T> {
        let arguments = self.inner.args();
        if T::FLOATS > 1
            && let Some(value) = arguments.floats(position, T::FLOATS).and_then(T::from_floats)
        {
            return Ok(value);
        }
        read_in_place(arguments.heap(), arguments.get_ref(position))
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
pub(crate) fn adapt<R: NativeResult>(
    body: impl Fn(&mut Call<'_, '_>) -> Result<R> + Send + Sync + 'static,
) -> vm::NativeFunction {
    std::sync::Arc::new(move |mut call| {
        let result = body(&mut Call { inner: &mut call })?.into_result()?;
        finish(call, &result).or_else(|(call, error)| finish_again(call, &result, error))
    })
}

#[inline(always)]
fn finish<'c, R: ToScript>(mut call: vm::Call<'c>, result: &R) -> Result<vm::Done<'c>, (vm::Call<'c>, vm::Error)> {
    if R::FLOATS > 1 {
        match call.try_finish_floats(R::FLOATS, |floats| result.to_floats(floats)) {
            Ok(done) => return Ok(done),
            Err(same) => call = same,
        }
    }
    if R::HAS_FIELDS {
        return call.try_finish_in_place(
            #[inline(always)]
            |room| Ok(build_in_place(room, result)?),
        );
    }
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
