//! The interpreter, its stack, and the calls that cross between it and Rust. The crate's only other unsafe code is two
//! calls in `tasks`, whose modules state their own invariants.
//!
//! # The way of a call
//! 1. Rust calls script through `inbound`, which writes the arguments into a new frame on the `stack`. A game's
//!    ticks go through `turns`, where many share one frame.
//! 2. The `driver` calls the handler of the first instruction. A handler is a row of the table in `instructions`. It
//!    does its work and goes on to the next instruction's, as `dispatch` explains.
//! 3. A call instruction's handler writes the callee's header and goes on at its entry point. If the callee is not linked
//!    yet, the handler *pauses*: it returns to the driver, which has the linker make the code.
//! 4. A `Return` writes the result where the header says, and goes on after the calling instruction. For a call from Rust,
//!    an `Exit` stands there, which ends the driver's loop.
//! 5. A call of Rust is a `Runtime` instruction. It goes through `outbound`, which shows the caller's registers to the
//!    Rust function as values.
//! 6. A failure is a pause too. `trap` makes its message, and `recovery` unwinds the stack. If the host has asked for it,
//!    `pausing` first makes a waiting call of the `async fn` that failed.
//! 7. A `Gate` that has been passed often enough pauses, and `machine_code` runs the rest of the call. That code calls back through
//!    `helpers`.
//!
//! # Invariants
//! 1. Linked code is well typed: a register that an instruction reads holds a value of the type that it needs, and
//!    every register lies in its frame. The compiler and the linker see to this, and self-checks verify both.
//! 2. Linked code, and all that it points at, is dropped only while no script is running. The code cache first takes
//!    its entry point out of every dispatch table and call that holds it.
//! 3. The collector runs only while each script frame is stopped at a safepoint, which the stack has on record. The
//!    frame's map then lists every register that holds a reference and may still be read. Under a debugger, the innermost
//!    frame may instead be at an instruction that has failed, after which it reads only its pinned locals.
//! 4. The address of an element, an entry or a body is never in a register at a safepoint. That of a resumed call's
//!    record is, for the reason that `resume` gives.
//! 5. A method's `self` is not `none` on entry, and keeps its body for as long as a register holds it. The same
//!    goes for a closure that uses `self`, which loads it before its first safepoint.
//! 6. A loop that opens a cursor closes it on every way out, and an error closes those of the frames that it leaves. So
//!    the innermost cursor at a loop's own instructions is its own. A waiting call has one for each loop that it is in.
//! 7. Machine code does to the heap what the instructions that it stands for would do. Whenever it lets Rust run, each of its frames
//!    has the call and the caller in its header, and at a safepoint also the references of its map. When it stops, each frame that
//!    can go on is as the interpreter would have it. It is freed only while no script is running.

mod arrays;
mod cpu;
mod dispatch;
mod driver;
mod function_values;
mod helpers;
pub mod inbound;
pub mod inspection;
mod instructions;
mod machine_code;
pub mod outbound;
mod pairs;
mod pausing;
mod polling;
mod recovery;
pub(crate) mod registers;
mod resume;
pub mod stack;
mod thread_stack;
mod trap;
mod turns;

pub use cpu::{Handler, IS_THREADED};
pub use dispatch::handler_for;
pub use helpers::helper_for;
pub use instructions::Op;
pub use machine_code::layout;
pub use pairs::handler_for_pair;
pub use polling::polling_handler_for;
