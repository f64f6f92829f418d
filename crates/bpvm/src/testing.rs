//! Running a program's `@test` functions inside the host, where they can call its natives.

use crate::{Context, Error, Result, Task, TaskState};

/// A `@test fn` that has been started. Get one from [`Context::start_test`].
///
/// ```
/// let new_vm = || -> bpvm::Result<bpvm::Vm> {
///     let mut vm = bpvm::Vm::builder().function("gravity", || 9.8).build()?;
///     vm.load_source("fall.bps", "@test async fn falls() { await delay(1.0); assert(gravity() * time() > 9.0); }")?;
///     Ok(vm)
/// };
/// for name in new_vm()?.tests() {
///     let mut vm = new_vm()?;
///     let test = vm.start_test(&name)?;
///     while !test.has_passed(&vm)? {
///         vm.step(1.0 / 60.0).into_iter().try_for_each(Err)?;
///     }
/// }
/// # Ok::<(), bpvm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Test(Option<Task>);

/// # Tests
impl Context {
    /// The names of the program's `@test` functions, in order.
    pub fn tests(&self) -> Vec<String> {
        let functions = self.heap().schema().program().functions.iter();
        functions.filter(|function| function.is_test).map(|test| test.name().to_string()).collect()
    }

    /// Runs a test to its end, or if it is `async` to its first wait. The host then runs frames, and any error in those fails it.
    pub fn start_test(&mut self, name: &str) -> Result<Test> {
        self.call_function(name, ()).map(Test)
    }
}

impl Test {
    /// Whether it has returned. It is an error if it never will, because it has ended in another way or no frame has any work.
    pub fn has_passed(&self, cx: &Context) -> Result<bool> {
        let Some(task) = &self.0 else { return Ok(true) };
        match task.state(cx)? {
            TaskState::Done => Ok(true),
            TaskState::Running if cx.has_work() => Ok(false),
            TaskState::Failed => Err(Error::new("the test failed")),
            _ => Err(Error::new("the test never returned: it was cancelled, or nothing is left to end its wait")),
        }
    }
}
