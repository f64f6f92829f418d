//! Every Rust reference into a VM: to a native part, to lent state, and to the machine as a [`Context`].
//!
//! # Invariants
//! 1. Whatever can write, move or free a native part takes `&mut Context`: a script call, a collection, a reload or a
//!    setter. So a reference that borrows the context cannot be invalidated, and a mutable one is exclusive.
//! 2. A native gets the machine only as a `Context`, which is unsized, so safe code cannot move or replace it.
//! 3. The loans of one call have distinct types, and so are distinct parts or distinct pieces of state.
//! 4. State is in [`Lent`] only during the call to [`Context::lend`] that borrows it.
//! 5. State that itself borrows is given only to a closure that works for every lifetime. So nothing that it borrows can be
//!    kept, and nothing shorter-lived can be stored in it.

use std::any::{Any, TypeId, type_name};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use bpvm_bytecode::Symbol;
use bpvm_object as object;
use bpvm_vm::Machine;

use crate::native::call::Call;
use crate::{Context, Error, ErrorKind, Handle, IsA, Native, Result};

/// The state that the host has lent, innermost last.
#[derive(Default)]
pub(crate) struct Lent(Vec<(TypeId, NonNull<()>)>);

// SAFETY: it is empty unless the machine is borrowed as a `Context`, which is not `Send`.
unsafe impl Send for Lent {}

/// Stands for a type of state that has a lifetime, so that it can be [lent](Context::lend_borrowing).
pub trait Borrowing: 'static {
    /// The state.
    type State<'a>;
}

/// Its id is the key of borrowing state, which so never passes for a plain `B`.
struct BorrowingKey<B>(PhantomData<B>);

/// A loan of the part `T` of a receiver of class `Class`.
pub struct Part<Class, T>(PhantomData<(Class, T)>);

/// A loan of the host's state.
pub struct State<T>(PhantomData<T>);

/// One thing that a native borrows.
///
/// # Safety
/// `find` gives a value that only a loan with the same key can also give.
pub unsafe trait Loan {
    type Target: 'static;
    const IS_STATE: bool;

    fn find(call: &mut Call<'_, '_>) -> Result<NonNull<Self::Target>>;
}

/// A list of [`Loan`]s, as nested pairs that end in `()`.
///
/// # Safety
/// `includes` is true for each loan that `take` makes, and `HAS_PART` is if any of those is not state.
pub unsafe trait Loans {
    type References<'a>;

    /// Whether any of them is a part of the receiver.
    const HAS_PART: bool;

    fn includes<L: Loan>() -> bool;

    /// # Safety
    /// Nothing uses the machine during `'a`. If it has a part, the receiver's parts have been shaded.
    unsafe fn take<'a>(call: &mut Call<'_, '_>) -> Result<Self::References<'a>>;
}

impl<T: Native> Handle<T> {
    /// The object's `T`, hidden fields included. For an ancestor's fields, [`upcast`](Self::upcast) first.
    #[inline(always)]
    pub fn borrow<'a>(&self, cx: &'a Context) -> Result<&'a T> {
        // SAFETY: invariant 1.
        Ok(unsafe { part(self.object(cx.heap())?)?.as_ref() })
    }

    /// The object's `T`, to change. No setter runs.
    #[inline(always)]
    pub fn borrow_mut<'a>(&self, cx: &'a mut Context) -> Result<&'a mut T> {
        let object = self.object(cx.heap())?;
        object.shade_native_parts();
        // SAFETY: invariant 1.
        Ok(unsafe { part(object)?.as_mut() })
    }

    /// The object's `T` and the part of one of its ancestors, to change together.
    #[inline(always)]
    pub fn borrow_with_base<'a, Base: Native>(&self, cx: &'a mut Context) -> Result<(&'a mut T, &'a mut Base)>
    where
        T: IsA<Base>,
    {
        if TypeId::of::<T>() == TypeId::of::<Base>() {
            return Err(Error::of_kind(ErrorKind::Type, format_args!("`{}` is not its own base", T::NAME)));
        }
        let object = self.object(cx.heap())?;
        object.shade_native_parts();
        let (mut own, mut base) = (part(object)?, part(object)?);
        // SAFETY: invariant 1, and parts of distinct types are distinct.
        Ok(unsafe { (own.as_mut(), base.as_mut()) })
    }
}

/// # Host state
impl Context {
    /// Lends `state` to every native that runs during `scope`. Nest calls to lend several types.
    ///
    /// ```
    /// struct Game { score: i64 }
    ///
    /// let mut vm = bpvm::Vm::builder().function("award", |game: &mut Game, points: i64| game.score += points).build()?;
    /// vm.load_source("win.bps", "fn win() { award(10); }")?;
    ///
    /// let mut game = Game { score: 0 };
    /// vm.lend(&mut game, |vm| vm.call_function::<()>("win", ()))?;
    /// assert_eq!(game.score, 10);
    /// # Ok::<(), bpvm::Error>(())
    /// ```
    pub fn lend<S: Any, R>(&mut self, state: &mut S, scope: impl FnOnce(&mut Self) -> R) -> R {
        self.lend_under(TypeId::of::<S>(), NonNull::from(state).cast(), scope)
    }

    /// [`lend`](Self::lend), for state that borrows something itself. Natives reach it with [`with_state`](Self::with_state).
    ///
    /// ```
    /// struct Log<'a>(&'a mut Vec<String>);
    ///
    /// struct LentLog;
    /// impl bpvm::Borrowing for LentLog { type State<'a> = Log<'a>; }
    ///
    /// let note = |cx: &mut bpvm::Context, text: String| cx.with_state::<LentLog, _>(|log| log.0.push(text));
    /// let mut vm = bpvm::Vm::builder().function("note", note).build()?;
    ///
    /// let mut lines = Vec::new();
    /// vm.lend_borrowing::<LentLog, _>(&mut Log(&mut lines), |vm| vm.call_function::<()>("note", ("hello",)))?;
    /// assert_eq!(lines, ["hello"]);
    /// # Ok::<(), bpvm::Error>(())
    /// ```
    pub fn lend_borrowing<B: Borrowing, R>(
        &mut self,
        state: &mut B::State<'_>,
        scope: impl FnOnce(&mut Self) -> R,
    ) -> R {
        self.lend_under(TypeId::of::<BorrowingKey<B>>(), NonNull::from(state).cast(), scope)
    }

    /// Calls a closure with the state that [`lend_borrowing`](Self::lend_borrowing) has lent.
    pub fn with_state<B: Borrowing, R>(&mut self, with: impl for<'a> FnOnce(&mut B::State<'a>) -> R) -> Result<R> {
        let state = self.host().lent.find_under(TypeId::of::<BorrowingKey<B>>(), type_name::<B>())?;
        // SAFETY: invariants 4 and 5, and the call borrows the context, which is the only way to the state.
        Ok(with(unsafe { state.cast().as_mut() }))
    }

    fn lend_under<R>(&mut self, key: TypeId, state: NonNull<()>, scope: impl FnOnce(&mut Self) -> R) -> R {
        /// Takes the state back, even if the scope panics.
        struct Loan<'a>(&'a mut Context);

        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                self.0.host_mut().lent.0.pop();
            }
        }

        self.host_mut().lent.0.push((key, state));
        let loan = Loan(self);
        scope(loan.0)
    }

    /// The state of this type that is [lent](Self::lend) now.
    #[inline]
    pub fn state<S: Any>(&mut self) -> Result<&mut S> {
        // SAFETY: invariant 4, and the reference borrows the context, which is the only way to the state.
        Ok(unsafe { self.host().lent.find()?.as_mut() })
    }
}

impl Lent {
    #[inline]
    fn find<S: Any>(&self) -> Result<NonNull<S>> {
        self.find_under(TypeId::of::<S>(), type_name::<S>()).map(NonNull::cast)
    }

    #[inline]
    fn find_under(&self, key: TypeId, name: &str) -> Result<NonNull<()>> {
        let found = self.0.iter().rfind(|(other, _)| *other == key).map(|&(_, state)| state);
        found.ok_or_else(|| Error::not_found(format_args!("no `{name}` is lent to the VM")))
    }
}

impl Call<'_, '_> {
    #[inline(always)]
    pub fn borrow<L: Loans>(&mut self) -> Result<L::References<'_>> {
        // Doing this first, and once, lets all the parts share one look at the receiver's class.
        if L::HAS_PART {
            self.receiver()?.shade_native_parts();
        }
        // SAFETY: the references borrow the call, which holds the only reference to the machine.
        unsafe { L::take(self) }
    }
}

impl Context {
    #[inline(always)]
    pub(crate) fn of(machine: &Machine) -> &Self {
        // SAFETY: a context is `repr(C)`: a machine, and a slice that takes no bytes.
        unsafe { &*(ptr::slice_from_raw_parts(ptr::from_ref(machine).cast::<()>(), 0) as *const Self) }
    }

    #[inline(always)]
    pub(crate) fn of_mut(machine: &mut Machine) -> &mut Self {
        // SAFETY: as in `of`.
        unsafe { &mut *(ptr::slice_from_raw_parts_mut(ptr::from_mut(machine).cast::<()>(), 0) as *mut Self) }
    }
}

// SAFETY: an object has one part of each type.
unsafe impl<Class: IsA<T>, T: Native> Loan for Part<Class, T> {
    type Target = T;
    const IS_STATE: bool = false;

    #[inline(always)]
    fn find(call: &mut Call<'_, '_>) -> Result<NonNull<T>> {
        part(call.receiver()?)
    }
}

// SAFETY: state is found by its type.
unsafe impl<T: Any> Loan for State<T> {
    type Target = T;
    const IS_STATE: bool = true;

    #[inline(always)]
    fn find(call: &mut Call<'_, '_>) -> Result<NonNull<T>> {
        call.context().host().lent.find()
    }
}

// SAFETY: it makes no loan.
unsafe impl Loans for () {
    type References<'a> = ();
    const HAS_PART: bool = false;

    #[inline(always)]
    fn includes<L: Loan>() -> bool {
        false
    }

    #[inline(always)]
    unsafe fn take<'a>(_: &mut Call<'_, '_>) -> Result<Self::References<'a>> {
        Ok(())
    }
}

// SAFETY: it makes the first loan and those of the rest.
unsafe impl<First: Loan, Rest: Loans> Loans for (First, Rest) {
    type References<'a> = (&'a mut First::Target, Rest::References<'a>);
    const HAS_PART: bool = !First::IS_STATE || Rest::HAS_PART;

    #[inline(always)]
    fn includes<L: Loan>() -> bool {
        (L::IS_STATE, TypeId::of::<L::Target>()) == (First::IS_STATE, TypeId::of::<First::Target>())
            || Rest::includes::<L>()
    }

    #[inline(always)]
    unsafe fn take<'a>(call: &mut Call<'_, '_>) -> Result<Self::References<'a>> {
        if Rest::includes::<First>() {
            let message = format!("a native method borrows `{}` twice", type_name::<First::Target>());
            return Err(Error::of_kind(ErrorKind::Definition, message));
        }
        let mut first = First::find(call)?;
        // SAFETY: the caller's promise, and invariant 3 was just checked. No reference is made until all are found,
        // since finding one may read the others.
        unsafe {
            let rest = Rest::take(call)?;
            Ok((first.as_mut(), rest))
        }
    }
}

/// A new object of a native class, with this as its part. No script runs, so the class has to need no `construct()`.
pub(crate) fn new_object<T: Native>(heap: &object::Heap, value: T) -> Result<object::Object<'_>> {
    let class = heap.schema().class_id(&Symbol::native(T::NAME)).ok_or_else(|| Error::unregistered(T::NAME))?;
    let object = object::Object::new(heap, class, object::PinSet::default())?;
    // SAFETY: nothing else has the new object.
    drop(unsafe { part(object)?.replace(value) });
    Ok(object)
}

#[inline(always)]
fn part<T: Native>(object: object::Object<'_>) -> Result<NonNull<T>> {
    T::PARTS.checked_sub(1).and_then(|position| object.native_part(position)).ok_or_else(|| missing_part(T::NAME))
}

#[cold]
fn missing_part(name: &str) -> Error {
    Error::of_kind(ErrorKind::Type, format_args!("the object has no Rust part of type `{name}`"))
}
