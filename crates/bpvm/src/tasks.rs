//! Events and tasks, from Rust.

use std::fmt;

use bpvm_bytecode::{Symbol, Type};
use bpvm_object::{FunctionValue, Heap, Root, TypeId, Value as Raw};

use bpvm_vm::TaskState;

use crate::convert::{Built, Source, Target, build, read};
use crate::{Arguments, Context, Error, ErrorKind, FromScript, Handle, Native, Result, ScriptType, ToScript};

/// A started `async fn`. Calling one from Rust runs it to its first wait, and gives its task.
///
/// Dropping this does not cancel the task. It stays good across reloads.
///
/// ```
/// let mut vm = bpvm::Vm::builder().build()?;
/// vm.load_source("fuse.bps", "var lit = true; async fn burn(seconds: float) { await delay(seconds); lit = false; }")?;
/// let fuse: bpvm::Task = vm.call_function("burn", (2.0,))?;
/// assert!(fuse.is_running(&vm));
/// assert!(vm.step(2.0).is_empty());
/// assert!(!fuse.is_running(&vm) && !vm.global::<bool>("lit")?);
/// # Ok::<(), bpvm::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Task(pub(crate) Handle);

impl Task {
    /// Whether it has not ended, been cancelled, stalled or been paused by an error. A task of another VM, or from before
    /// a restore, is not running.
    pub fn is_running(&self, cx: &Context) -> bool {
        self.0.object(cx.heap()).is_ok_and(|handle| cx.machine.world.tasks.is_running(cx.heap(), handle))
    }

    /// Whether it is under way, and otherwise how it ended. It fails for a task of another VM, or from before a restore.
    pub fn state(&self, cx: &Context) -> Result<TaskState> {
        Ok(cx.machine.world.tasks.state(cx.heap(), self.0.object(cx.heap())?)?)
    }

    /// Ends it, unless it has ended: runs its `defer`s, and resumes the tasks that await it. The first of those that fails is
    /// the error.
    pub fn cancel(&self, cx: &mut Context) -> Result<()> {
        self.0.object(cx.heap())?;
        Ok(cx.machine.reporting(|machine| machine.cancel_task(&self.0.root))?)
    }
}

/// # Events
impl Context {
    /// Adds a handler to an object's event, unless it is there already. The handler is a [`Function`](crate::Function)
    /// or a [`FunctionValue`](crate::FunctionValue) with the event's parameters and no result. One that is `async`
    /// starts a task at each emit.
    ///
    /// To handle an event in Rust, bind a function that the [`Builder`](crate::Builder::function) has registered.
    ///
    /// ```
    /// let (sender, heard) = std::sync::mpsc::channel();
    /// let mut vm = bpvm::Vm::builder().function("ring", move |by: String| _ = sender.send(by)).build()?;
    /// vm.load_source("door.bps", "class Door { event opened(by: string); }")?;
    /// let (door, ring) = (vm.create("Door")?, vm.function::<(String,), ()>("ring")?);
    /// vm.bind(&door, "opened", &ring)?;
    /// vm.emit(&door, "opened", ("cook",))?;
    /// assert_eq!(heard.try_recv().as_deref(), Ok("cook"));
    /// # Ok::<(), bpvm::Error>(())
    /// ```
    pub fn bind(&mut self, object: &Handle<impl Native>, event: &str, handler: impl ToScript) -> Result<()> {
        let handler = self.import_handler(object, event, &handler)?;
        Ok(self.machine.bind(&object.root, event, &handler)?)
    }

    /// Removes a handler from an object's event, if it is there.
    pub fn unbind(&mut self, object: &Handle<impl Native>, event: &str, handler: impl ToScript) -> Result<()> {
        let handler = self.import_handler(object, event, &handler)?;
        Ok(self.machine.unbind(&object.root, event, &handler)?)
    }

    /// Calls the handlers of an object's event, then resumes the tasks that await it. Every argument must be given.
    ///
    /// One that fails does not keep the rest from running. The first failure is the error, with the
    /// [others](Error::others) attached.
    pub fn emit(&mut self, object: &Handle<impl Native>, event: &str, arguments: impl Arguments) -> Result<()> {
        let parameters = self.heap().type_info(handler_type(self.heap(), object, event)?).parts();
        if parameters.len() != arguments.count() {
            let wrong = bpvm_vm::Error::wrong_count(event, parameters.len(), parameters.len(), arguments.count());
            return Err(Error::of_kind(ErrorKind::Type, &wrong.message));
        }
        let arguments = self.retrying(|heap| arguments.roots(heap, &parameters));
        let arguments = arguments.map_err(|error| error.about(format_args!("cannot emit `{event}`")))?;
        Ok(self.machine.reporting(|machine| machine.emit(&object.root, event, &arguments))?)
    }

    fn import_handler(&mut self, object: &Handle<impl Native>, event: &str, handler: &impl ToScript) -> Result<Root> {
        let ty = handler_type(self.heap(), object, event)?;
        let handler = self.retrying(|heap| {
            let mut handler = build(heap, ty, handler)?;
            if let Raw::Function(function) = handler
                && let Some(starter) = FunctionValue::starter(heap, ty, function)?
            {
                handler = Raw::Function(starter);
            }
            root_if_it_fits(heap, ty, &handler)
        });
        handler.map_err(|error| error.about(format_args!("wrong handler for `{event}`")))
    }
}

/// Converts a value for a place of some type.
pub(crate) fn import(heap: &Heap, ty: TypeId, value: &impl ToScript) -> Result<Root> {
    root_if_it_fits(heap, ty, &build(heap, ty, value)?)
}

fn root_if_it_fits(heap: &Heap, ty: TypeId, value: &Raw<'_>) -> Result<Root> {
    if !heap.fits(value, ty) {
        return Err(heap.typing().mismatch(ty, value).into());
    }
    Ok(heap.root(value)?)
}

fn handler_type(heap: &Heap, object: &Handle<impl Native>, event: &str) -> Result<TypeId> {
    let class = object.object(heap)?.class();
    let found = class.structure().find_written(event).filter(|property| property.def.flags.event);
    let found = found.ok_or_else(|| Error::not_found(format_args!("`{}` has no event `{event}`", class.name())))?;
    Ok(heap.type_info(found.ty).parts()[0])
}

impl ScriptType for Task {
    fn script_type() -> Type {
        Type::Object(Symbol::task())
    }
}

impl FromScript for Task {
    fn from_script(source: Source<'_>) -> Result<Self> {
        match source.value() {
            Raw::Object(handle) if handle.class().def.symbol == Symbol::task() => {
                Ok(Self(read(source.heap, source.value())?))
            }
            _ => Err(source.mismatch::<Self>()),
        }
    }
}

impl ToScript for Task {
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        self.0.to_script(target)
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").finish_non_exhaustive()
    }
}
