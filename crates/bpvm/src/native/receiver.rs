//! The `self` of a native method. The macro cannot tell a class from a struct, so the type says how to get it.

use bpvm_bytecode::Type;

use super::call::Call;
use crate::borrow::{Loans, Part};
use crate::convert::{Built, Target};
use crate::{FromScript, IsA, Native, Result, ScriptType, ToScript};

/// A type that can have `#[bpvm::methods]`. Each derive implements it.
#[diagnostic::on_unimplemented(
    message = "scripts do not know `{Self}`, so it cannot have methods for them",
    note = "derive `bpvm::Native` or `bpvm::ScriptType` for it"
)]
pub trait Owner: Sized + 'static {
    type Kind: Receiver<Self>;
}

/// A method borrows its part of the object.
pub struct ByReference;

/// A method works on a copy of the script's value.
pub struct ByValue;

pub trait Receiver<T> {
    /// What a call keeps while its method runs.
    type Copied;
    /// What a `&mut self` method with this result gives.
    type Changed<R: ToScript>: ToScript;

    fn copy(call: &Call<'_, '_>) -> Result<Self::Copied>;

    fn borrow<'a, Rest: Loans>(
        call: &'a mut Call<'_, '_>,
        copied: &'a mut Self::Copied,
    ) -> Result<(&'a mut T, Rest::References<'a>)>;

    fn changed<R: ToScript>(copied: Self::Copied, result: R) -> Self::Changed<R>;
}

/// Lets a method take `self` by value, or both `self` and the context.
#[diagnostic::on_unimplemented(
    message = "a method of a class either borrows `self` or reaches the VM",
    note = "it starts with `&self`, `&mut self`, or `cx: &mut Context, this: &Handle<Self>`",
    note = "mark lent state `#[bpvm(state)]` and an ancestor `#[bpvm(base)]`"
)]
pub trait CopiesReceiver<T>: Receiver<T> {
    fn copy_whole(call: &Call<'_, '_>) -> Result<T>;
}

/// The record that a `mut fn` gives: its new `self`, and its result if it has one.
pub struct Changed<T, R>(pub T, pub R);

impl<T: Native + IsA<T>> Receiver<T> for ByReference {
    type Copied = ();
    type Changed<R: ToScript> = R;

    #[inline(always)]
    fn copy(_: &Call<'_, '_>) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn borrow<'a, Rest: Loans>(
        call: &'a mut Call<'_, '_>,
        (): &'a mut (),
    ) -> Result<(&'a mut T, Rest::References<'a>)> {
        call.borrow::<(Part<T, T>, Rest)>()
    }

    #[inline(always)]
    fn changed<R: ToScript>((): (), result: R) -> R {
        result
    }
}

impl<T: FromScript + ToScript> Receiver<T> for ByValue {
    type Copied = T;
    type Changed<R: ToScript> = Changed<T, R>;

    #[inline(always)]
    fn copy(call: &Call<'_, '_>) -> Result<T> {
        call.argument(0)
    }

    #[inline(always)]
    fn borrow<'a, Rest: Loans>(
        call: &'a mut Call<'_, '_>,
        copy: &'a mut T,
    ) -> Result<(&'a mut T, Rest::References<'a>)> {
        Ok((copy, call.borrow::<Rest>()?))
    }

    #[inline(always)]
    fn changed<R: ToScript>(copy: T, result: R) -> Changed<T, R> {
        Changed(copy, result)
    }
}

impl<T: FromScript + ToScript> CopiesReceiver<T> for ByValue {
    #[inline(always)]
    fn copy_whole(call: &Call<'_, '_>) -> Result<T> {
        call.argument(0)
    }
}

impl<T, R> ScriptType for Changed<T, R> {
    fn script_type() -> Type {
        Type::Any
    }
}

impl<T: ToScript, R: ToScript> ToScript for Changed<T, R> {
    const HAS_FIELDS: bool = true;

    #[inline(always)]
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        let mut fields = target.fields_of(target.ty, None);
        fields.write(&self.0)?;
        if target.heap.type_info(target.ty).structure().own_properties().len() > 1 {
            fields.write(&self.1)?;
        }
        fields.finish()
    }
}
