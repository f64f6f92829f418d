//! Native `async fn`s. Such a function returns a [`Pending`], and keeps the [`Promise`] that goes with it.
//!
//! In the VM the pending result is an object of a small class, which its caller asks once a frame whether it has been settled.
//! The link to the promise is a hidden field of that, so it is missing after a restore, which is how the object knows.
//!
//! Every host has that class, so that a task which was saved in another host can always learn that its work is gone.

use std::error::Error as StdError;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bpvm_bytecode::{Origin, Promised, Symbol, Type, hooks};
use bpvm_object::{FunctionId, Heap, Root, Value as Raw};
use bpvm_vm::Target as Callee;

use crate::borrow::new_object;
use crate::convert::{Built, Target, build, read};
use crate::native::defaults::{Maker, maker};
use crate::native::registry::Registry;
use crate::{Arguments, ArrayOf, Context, Error, FromScript, Handle, Native, Result, ScriptType, ToScript, Value};

/// The host's side of a call of a native `async fn`. It can go to any thread.
///
/// The task goes on in the first frame after it is settled. Dropping it fails the task.
pub struct Promise<T = ()> {
    link: Link,
    result: PhantomData<fn(T)>,
}

/// What a native returns to be an `async fn` with the result `T`. Make one with [`promise`].
#[must_use]
pub struct Pending<T = ()> {
    link: Link,
    again: Option<(String, Vec<Value>)>,
    result: PhantomData<fn() -> T>,
}

/// It is empty until the promise is settled.
#[derive(Clone, Default)]
struct Link(Arc<Mutex<Option<Result<Maker>>>>);

/// What the host's `async fn`s give. The compiler waits for it.
#[derive(Default, Native)]
#[bpvm(name = "<promise>", shared(#[bpvm(private)] arguments: ArrayOf<Value>))]
pub(crate) struct PromiseObject {
    /// The function that begins the work again after a restore, with `arguments`, if there is one.
    #[bpvm(property, private)]
    function: String,
    link: Option<Link>,
}

/// The value of a promise that has been kept.
struct PromisedValue(Link);

/// Begins the result of a native `async fn`.
///
/// ```
/// use bpvm::{Pending, promise};
///
/// let count_words = |text: String| -> Pending<i64> {
///     let (promise, pending) = promise();
///     std::thread::spawn(move || promise.resolve(text.split(' ').count() as i64));
///     pending
/// };
/// let mut vm = bpvm::Vm::builder().function("count_words", count_words).build()?;
/// vm.load_source("read.bps", r#"var words = 0; async fn read() { let n = await count_words("to be or not"); words = n; }"#)?;
///
/// let task: bpvm::Task = vm.call_function("read", ())?;
/// while task.is_running(&vm) {
///     assert!(vm.step(1.0 / 60.0).is_empty());
/// }
/// assert_eq!(vm.global::<i64>("words")?, 4);
/// # Ok::<(), bpvm::Error>(())
/// ```
pub fn promise<T: ToScript + Send + 'static>() -> (Promise<T>, Pending<T>) {
    let link = Link::default();
    (Promise { link: link.clone(), result: PhantomData }, Pending { link, again: None, result: PhantomData })
}

impl<T: ToScript + Send + 'static> Promise<T> {
    /// Gives the task its result.
    pub fn resolve(self, value: T) {
        *self.link.outcome() = Some(Ok(maker(value)));
    }

    /// Fails the task, with a message or any other error.
    pub fn fail(self, cause: impl Into<Box<dyn StdError + Send + Sync>>) {
        *self.link.outcome() = Some(Err(Error::new(cause)));
    }
}

impl<T> Drop for Promise<T> {
    fn drop(&mut self) {
        self.link.outcome().get_or_insert_with(|| Err(Error::new("the host dropped the promise that this waited for")));
    }
}

impl<T> Pending<T> {
    /// Says how to begin the work again if the game is saved while a task waits for it, and then restored: by calling the host's
    /// `async fn` of this name with these arguments, which the save holds. Without this, such a task fails.
    ///
    /// It must be a free function with the same result. It is called when the task next runs, even if the first promise had
    /// been settled by the time of the save.
    pub fn begun_again_by(self, function: &str, arguments: impl IntoIterator<Item = Value>) -> Self {
        Self { again: Some((function.into(), arguments.into_iter().collect())), ..self }
    }
}

impl Link {
    fn outcome(&self) -> MutexGuard<'_, Option<Result<Maker>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[bpvm::methods]
impl PromiseObject {
    /// Whether the work has ended. If it has failed, so does this.
    fn is_settled(cx: &mut Context, this: &Handle<Self>) -> Result<bool> {
        let link = match this.borrow(cx)?.link.clone() {
            Some(link) => link,
            None => Self::begin_again(cx, this)?,
        };
        let mut outcome = link.outcome();
        match outcome.take_if(|outcome| outcome.is_err()) {
            Some(Err(error)) => Err(error),
            _ => Ok(outcome.is_some()),
        }
    }

    /// The result of the work.
    fn value(&self) -> PromisedValue {
        PromisedValue(self.link.clone().unwrap_or_default())
    }
}

impl PromiseObject {
    #[cold]
    fn begin_again(cx: &mut Context, this: &Handle<Self>) -> Result<Link> {
        let function = this.borrow(cx)?.function.clone();
        if function.is_empty() {
            return Err(Error::new(
                "the game was restored while this waited for the host, which cannot begin the work again",
            ));
        }
        let arguments: Vec<Value> = cx.get(this, Self::ARGUMENTS.name())?;
        // A script may have hidden the name.
        let native = cx.heap().schema().callable_named(Origin::Native, &function);
        let Some(native) = native.filter(|&native| cx.gives_promise(native)) else {
            return Err(Error::not_found(format_args!(
                "cannot begin the work again: the host has no `async fn {function}`"
            )));
        };
        let again: Handle<Self> = cx
            .invoke(|_| Ok(Callee::Function(native)), &&arguments[..], &[])
            .map_err(|error| error.about(format_args!("cannot begin the work again with `{function}`")))?;
        let link = again.borrow(cx)?.link.clone().unwrap_or_default();
        this.borrow_mut(cx)?.link = Some(link.clone());
        Ok(link)
    }
}

impl Context {
    /// Whether a function is a native `async fn`.
    #[inline]
    pub(crate) fn gives_promise(&self, function: FunctionId) -> bool {
        self.heap().schema().function(function).promised.is_some()
    }

    /// [`invoke`](Self::invoke) for a native `async fn`, whose result is the task that waits for its promise.
    #[cold]
    pub(crate) fn invoke_promising<R: FromScript>(
        &mut self,
        target: impl for<'h> Fn(&'h Heap) -> Result<Callee<'h>>,
        arguments: &impl Arguments,
        defaults: &[Root],
    ) -> Result<R> {
        let promise: Handle<PromiseObject> = self.invoke(target, arguments, defaults)?;
        // A task needs a program to wait in, so an empty one serves until a script is loaded.
        if self.machine.promise_waiter().is_none() {
            let empty = self.compile_with_instances(Vec::new())?;
            bpvm_reinstancer::reload(&mut self.machine, empty.program, &Default::default())?;
        }
        let task = self.machine.reporting(|machine| machine.wait_for_promise(&promise.root))?;
        read(self.heap(), self.heap().get(&task)).map_err(|error| error.about("wrong result"))
    }
}

impl<T: ScriptType> ScriptType for Pending<T> {
    fn script_type() -> Type {
        Type::Object(Symbol::native(hooks::PROMISE))
    }

    fn promised() -> Option<Promised> {
        Some(Promised { result: T::result_type() })
    }

    fn register(registry: &mut Registry) {
        T::register(registry);
    }
}

impl<T: ScriptType> ToScript for Pending<T> {
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        let (function, arguments) = self.again.clone().unwrap_or_default();
        let object = new_object(target.heap, PromiseObject { function, link: Some(self.link.clone()) })?;
        let block = object.block()?;
        let property = crate::context::find_property(target.heap, object.class().id, PromiseObject::ARGUMENTS.name())?;
        block.set(property, &build(target.heap, property.ty, &arguments)?)?;
        Ok(Built::of(Raw::Object(object)))
    }
}

impl ScriptType for PromisedValue {
    fn script_type() -> Type {
        Type::Any
    }
}

impl ToScript for PromisedValue {
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        match &*self.0.outcome() {
            Some(Ok(make)) => make(target),
            _ => Err(Error::new("the promise has no value")),
        }
    }
}

impl<T> fmt::Debug for Promise<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Promise").finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}
