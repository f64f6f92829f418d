//! The limits past which a program gets a quick error that names the limit.

/// Bytes in a source file.
pub const SOURCE_BYTES: usize = 16 << 20;
/// Rows in a table. Its file has the limit of a source file, and its value that of a constant.
pub const TABLE_ROWS: usize = 1_000_000;
/// Levels of values inside values, when they are printed, compared or copied deeply.
pub const VALUE_NESTING: usize = 200;
/// Bytes in an instance or a struct.
pub const INSTANCE_BYTES: usize = 1 << 20;
/// Bytes that a constant takes once it is built on the heap.
pub const CONSTANT_BYTES: usize = 64 << 20;
/// Locals in a function.
pub const LOCALS: usize = 10_000;
/// Bytes in all the locals and temporary values of a function, with the calls that are inlined in it.
pub const FRAME_BYTES: usize = 32 << 20;
/// The locals in scope at each `await` of a function, added up.
pub const KEPT_LOCALS: usize = 1_000_000;
/// The `defer`s that are pending at each `return`, `break` and `continue` of a function, added up.
pub const DEFERS_AT_EXITS: usize = 1_000_000;
/// Properties in a class.
pub const PROPERTIES: usize = 10_000;
/// Components in one object, those inside other components included.
pub const COMPONENTS: usize = 10_000;
/// Levels of components inside components.
pub const COMPONENT_NESTING: usize = 32;
/// Names in one type once its type parameters are filled in. `Pair<int, [int]>` has four.
pub const TYPE_PARTS: usize = 1_000;
/// Instances of generic declarations in a program.
pub const INSTANCES: usize = 20_000;
/// Ancestors of a class.
pub const INHERITANCE_DEPTH: usize = 1_000;
/// Nested script calls, unless the host sets another limit.
pub const CALL_DEPTH: usize = 10_000;
/// Nested calls between Rust and script.
pub const NATIVE_CALL_DEPTH: usize = 100;
/// Bytes on the heap, unless the host sets another limit.
pub const HEAP_BYTES: u64 = 4 << 30;
