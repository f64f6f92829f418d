//! Calls of the host's `async fn`s that the compiler does not see: those from Rust, and those by name.

use std::sync::Arc;

use bpvm_bytecode::{Origin, Signature, Type, hooks};
use bpvm_object::{FunctionId, FunctionValue, Root, Value};

use crate::{Error, Machine, Target};

impl Machine {
    /// The prelude's function that waits for a promise. Every compiled program has it, if its host has an `async fn`.
    pub fn promise_waiter(&self) -> Option<FunctionId> {
        self.heap.schema().callable_named(Origin::Script, hooks::UNTIL)
    }

    /// Starts the task that waits for what a native `async fn` has given, as `async` does in a script, and gives its handle.
    pub fn wait_for_promise(&mut self, promise: &Root) -> Result<Root, Error> {
        let until = self.promise_waiter().ok_or_else(|| Error::script("no task can start until a script is loaded"))?;
        // A function value needs its type to have an id.
        self.resolve(&Type::Function(Arc::new(Signature {
            params: Vec::new(),
            result: Some(Type::Bool),
            is_async: false,
        })));
        let is_settled = self.selector(hooks::IS_SETTLED);
        let condition = self.with_room(|Machine { heap, .. }| {
            let method = FunctionValue::method(heap, heap.object_in(promise), is_settled)?;
            Ok(heap.root(&Value::Function(method.expect("a promise has this method")))?)
        })?;
        self.call(
            |_| Ok(Target::Function(until)),
            |arguments| arguments.push(&arguments.heap().get(&condition)),
            |heap, task| Ok(heap.root(&task.get())?),
        )
    }
}
