//! The work that code leaves to Rust, because it is rare or slow anyway. The VM's `runtime` carries it out.
//!
//! A runtime call takes and gives whole values. Any of them may collect garbage, and may fail.

use bpvm_bytecode::{Builtin, Comparison, FieldPath, FormatSpec, Name, Origin, SideEffect};
use bpvm_object::{ClassId, FunctionId, PinSet, Selector, TypeId};

/// Each line begins with the arguments. The type of a result is that of the call's destination.
#[derive(Clone, Debug, PartialEq)]
pub enum RuntimeCall {
    /// `(its own)`: a library function that is not an intrinsic.
    Library(Builtin),
    /// `(its own)`: a function or method of the host.
    Host(FunctionId),
    /// `(message?)`: fails, for an `assert` whose condition is false.
    FailAssertion,
    /// `(object, name)`: drops a value that a reload has set aside.
    ForgetParked,

    /// `()`: the constant at this position in the function's roots.
    Constant(usize),
    /// `()`: the same, with new copies of its arrays and maps.
    CopyConstant(usize),
    /// `(values...)`: a string made of these parts.
    Format(Box<[FormatPart]>),
    /// `(a, b)`: compares two strings.
    CompareText(Comparison),
    /// `(a, b)`: whether two values of any type are equal.
    Equal,
    /// `(any)`: whether it is `none` or destroyed.
    IsNone,
    /// `(value)`: puts it in an `any`.
    ToAny,
    /// `(value)`: whether it is of this type.
    IsType(TypeId),
    /// `(value)`: the value, if it is of this type. Otherwise it gives `none` if `or_none`, or else fails.
    Cast { ty: TypeId, or_none: bool },

    /// `()`: an empty array.
    NewArray { ty: TypeId, capacity: u32 },
    /// `()`: an empty map.
    NewMap(TypeId),
    /// `(receiver?)`: a function value.
    NewFunction(Origin, Selector),
    /// `(class value?)`: a copy of a default object. The class is the argument unless it is given here.
    NewObject(Option<ClassId>, PinSet),
    /// `(object)`: puts a new object in the world, if its class belongs there.
    Admit,
    /// `(object)`: creates and constructs a new object's components, and runs the initializers of all but these properties.
    Assemble(Box<[Name]>),

    /// `(class value)`: a deep copy of the default of a property, or of a path of fields in it.
    LoadDefault(Name, Vec<Name>),
    /// `(object)`: finds a property by its name and reads it, or a path of fields in it.
    LoadByName(Name, Vec<Name>),
    /// `(object, value)`: writes one likewise.
    StoreByName(Name, Vec<Name>),
    /// `(object?)`: keeps a path of the object, or else a global, from following a changed default.
    Pin(FieldPath),

    /// `(object, handler)`: adds a handler to an event.
    Bind(Name),
    /// `(object, handler)`: removes one.
    Unbind(Name),
    /// `(handler)`: the `async` function that it starts.
    Started,
    /// `(handlers, count)`: an `emit` has skipped so many handlers of destroyed objects, which may now be dropped.
    DropDeadHandlers,
    /// `(object, timestamp, arguments...)`: resumes the tasks that awaited this event before the timestamp.
    ResumeListeners(Selector),

    /// `()`: the `Task` for the call of an `async fn` that has just returned. If that waits in a race, this begins the arms.
    StartTask,
    /// `()`: the same for a handler of an event. It gives nothing, and an error ends only the task.
    StartHandlerTask,
    /// `(task)`: whether there is still an end to wait for.
    IsTaskPending,
    /// `()`: whether the call that has just returned did so in order to wait.
    IsUnwinding,
    /// `(awaited?, self?, record?)`: hands the running call to the scheduler. The code then returns.
    Suspend(Suspend),
    /// `(any)`: what an `await` was given on being resumed, converted to this type.
    AwaitResult(TypeId),
    /// `()`: the value at a position among those that the last wait gave.
    Receive(u32),
    /// `(values...)`: what an arm of a race gives.
    Give,
    /// `()`: notes that the running task has just been resumed from an `every`.
    NoteBeat,

    /// `(closure)`: makes the block of a `defer` pending.
    PushDefer,
    /// `()`: the closure that became pending last.
    LastDefer,
    /// `()`: takes that closure off the list. It is the first thing that the closure does, so one that cannot be called stays.
    PopDefer,

    /// Tells the debugger what the code has got to. Only code that is linked for one has these.
    Probe(Probe),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    /// `()`: it is at this position among a function's [stop points](bpvm_bytecode::StopPoint).
    Statement(FunctionId, u32),
    /// `(object)`: it has just written this property.
    Written(Name),
    /// `()`: a waiting call goes on.
    Resumed,
    /// `()`: the call is about to return, perhaps in order to wait.
    Leaving,
}

/// How to write a piece of a string. A number is a position among the call's arguments.
#[derive(Clone, Debug, PartialEq)]
// A tag of its own is quicker to match on than one that is packed into the `FormatSpec`.
#[repr(u8)]
pub enum FormatPart {
    Text(Box<str>),
    Int(usize),
    String(usize),
    /// Any other value, as `print` shows it.
    Printed(usize),
    Formatted(usize, FormatSpec),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Suspend {
    pub on: Wait,
    pub at: Suspension,
    /// The position of `self` among the arguments.
    pub receiver: Option<usize>,
    /// The position of the record of the call's locals. There is none if the code has overwritten the old record.
    pub record: Option<usize>,
}

/// An await in linked code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Suspension {
    pub function: FunctionId,
    /// Which of the function's awaits it is.
    pub point: u32,
    /// How many loops over arrays it is in, each of which has a cursor open.
    pub loops: u32,
    /// Whether the call has waited before.
    pub is_resumed: bool,
    /// Whether the function has any `defer`.
    pub has_defers: bool,
    /// Whether it takes more of an event's arguments than the first.
    pub receives: bool,
}

/// What a call waits for, and so what its first argument is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wait {
    /// The seconds.
    Delay,
    /// The seconds.
    Every,
    /// The task's handle.
    Task,
    /// The event's object.
    Event(Selector),
    /// Whatever its callee waits for. There is no argument for it.
    Callee,
    /// The end of one of its arms. There is no argument for it.
    Race,
}

impl RuntimeCall {
    pub fn side_effect(&self) -> SideEffect {
        use RuntimeCall::*;
        use SideEffect::*;
        match self {
            Library(builtin) => builtin.info().effect,
            FailAssertion | Constant(_) | CopyConstant(_) | Format(_) | CompareText(_) | Equal | IsNone => ReadOnly,
            ToAny | IsType(_) | Cast { .. } | NewArray { .. } | NewMap(_) | NewFunction(..) | NewObject(..) => ReadOnly,
            LoadDefault(..) | LoadByName(..) | IsTaskPending | IsUnwinding | AwaitResult(_) => ReadOnly,
            Started | Receive(_) | LastDefer => ReadOnly,
            Admit | Pin(_) | Give | NoteBeat | PushDefer | PopDefer => ChangesWorld,
            StoreByName(..) | ForgetParked => ChangesReceiver,
            // Other code runs while a call is suspended, so the loops round an await need cursors.
            Bind(_) | Unbind(_) | DropDeadHandlers | Suspend(_) => MovesElements,
            Host(_) | Assemble(_) | ResumeListeners(_) | StartTask | StartHandlerTask | Probe(_) => RunsScript,
        }
    }

    /// Whether it changes nothing when it runs out of memory, so that it can run again after a collection.
    pub fn can_retry(&self) -> bool {
        self.side_effect() != SideEffect::RunsScript
    }
}
