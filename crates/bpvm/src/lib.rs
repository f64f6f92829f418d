//! A typed scripting language for games. Its classes extend your Rust types, and reload while they run.
//!
//! ```
//! use bpvm::{Actor, Vm};
//!
//! #[derive(Default, bpvm::Native)]
//! #[bpvm(extends = Actor)]
//! struct Door {
//!     #[bpvm(property)]
//!     open: bool,
//!     times_used: u32, // Scripts cannot see this.
//! }
//!
//! #[bpvm::methods]
//! impl Door {
//!     fn toggle(&mut self) {
//!         self.open = !self.open;
//!         self.times_used += 1;
//!     }
//!
//!     #[bpvm(overridable)]
//!     fn can_open(&self, strength: f64) -> bool {
//!         strength > 1.0
//!     }
//! }
//!
//! let mut vm = Vm::builder().class::<Door>().function("half", |n: f64| n / 2.0).build()?;
//! vm.load_source(
//!     "vault.bps",
//!     "class Vault extends Door {
//!          var weight = 10.0;
//!          override fn can_open(strength: float) -> bool { return strength > half(weight); }
//!          override fn begin_play() { toggle(); }
//!      }",
//! )?;
//!
//! let vault = vm.create("Vault")?;
//! assert!(!vm.call::<bool>(&vault, "can_open", (2.0,))?);
//! vm.set(&vault, "weight", 3.0)?;
//! assert!(vm.call::<bool>(&vault, "can_open", (2.0,))?);
//!
//! assert!(vm.step(1.0 / 60.0).is_empty());
//! let door = vault.cast::<Door>(&vm)?;
//! assert_eq!(door.borrow(&vm)?.times_used, 1);
//! # Ok::<(), bpvm::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Make a VM and set its limits | [`Builder`] |
//! | Load scripts, call them and run frames | [`Context`], which a [`Vm`] dereferences to |
//! | Edit a running program, save it and restore it | [`Context::reload`], [`Context::save`], [`Context::restore`] |
//! | Define a class | [`#[derive(Native)]`](macro@Native) and [`#[methods]`](macro@methods) |
//! | Pass values | [`ScriptType`](trait@ScriptType), [`Value`] |
//! | Declare types at run time, or those of another crate | [`define`] |
//! | Give scripts work that ends later | [`promise`] |
//! | Hold objects and functions | [`Handle`], [`Ref`], [`Function`], [`Method`] |
//! | Use events and tasks | [`Context::bind`], [`Context::emit`], [`Task`] |
//! | Build tools | [`Class`], [`Property`], [`Context::declarations`] |

#![warn(missing_docs)]

// The derives name this crate by its path, and the built-in classes use them.
extern crate self as bpvm;

mod actor_life;
#[allow(unsafe_code)]
mod borrow;
mod builder;
mod classes;
mod context;
mod convert;
#[cfg(feature = "debugger")]
mod debugger;
mod declarations;
pub mod define;
mod diagnostic;
mod error;
mod folded;
mod function;
mod handle;
mod instances;
#[doc(hidden)]
pub mod internal;
mod limits;
mod load;
mod loader;
mod native;
#[cfg(feature = "profiler")]
pub mod profile;
mod program_inputs;
mod promise;
mod reader;
mod reflect;
mod reload;
mod save;
mod shared;
mod tasks;
mod testing;
mod value;
mod watcher;
mod world;

pub use borrow::Borrowing;
pub use bpvm_bytecode::FoldRule;
/// Makes a struct a class that scripts can create and extend. It must also be `Default`, `Send` and `'static`.
///
/// An instance holds a real value of the struct, built by `Default` and dropped once. The defaults of the properties
/// are those that `Default` gives. Doc comments reach [reflection](Class) and [editors](Context::declarations).
///
/// | `#[bpvm(...)]` on the struct | Meaning |
/// |---|---|
/// | `extends = Parent` | The parent class. Without it, [`Object`]. |
/// | `fold(speed: f64 = 1.0, ...)` | [`Folded`] properties, which have no field. Each takes doc comments and a `#[bpvm(...)]` with `pin`, `private`, `transient`, `state`, `name` or `meta`. |
/// | `shared(stops: ArrayOf<Vec3>, ...)` | [`Shared`] properties, which have no field either, and may have any type that crosses both ways. Each takes doc comments and a `#[bpvm(...)]` with `read_only`, `private`, `transient`, `state`, `name` or `meta`. |
/// | `events(opened(by: String), ...)` | Events, for [`Context::emit`]. Each takes doc comments. |
/// | `name = "Gate"` | The name in scripts |
/// | `meta(key = literal, ...)` | Metadata, like `@meta` |
///
/// | `#[bpvm(...)]` on a field | Meaning |
/// |---|---|
/// | `property` | Scripts can see the field, whose type is a [`FieldType`]. The other options need this one. |
/// | `read_only` | Scripts cannot assign it |
/// | `private` | Only reflection reaches it |
/// | `getter = method`, `setter = method` | Reads or writes go through one of the class's [`methods`](macro@methods) |
/// | `transient`, `state`, `pin` | Like `@transient`, `@state` and `@pin` |
/// | `with = Marker` | It crosses as a [`Convert`](define::Convert) says |
/// | `name = "..."`, `meta(...)` | As on the struct |
/// | `save` | For a field that is no property: saves hold it, through serde, and a restore [maps](Context::restore_mapping) the opaque values in it. It needs the feature `serde`. |
pub use bpvm_macros::Native;
/// Makes a struct or an enum a script type that is copied across the boundary.
///
/// A struct must be `Default`, which gives its fields' defaults. A field may have any type that crosses both ways, and those of a
/// tuple are called `_0`, `_1` and so on. The type can be that of a property if each field is a [`FieldType`], and if an enum
/// with data is `Clone`.
///
/// | `#[bpvm(...)]` on | Options |
/// |---|---|
/// | A field | `skip`, to hide it: a value from a script has its default there. `with = Marker`, for a [`Convert`](define::Convert). |
/// | The type | `opaque`: scripts can store it, compare it and use it as a key, but cannot look inside it or make one. It must be `Clone`, `Debug`, `Eq`, `Hash` and `Send`, and starts as `none`. With `save` too, saves hold it, through serde. |
/// | Anything | `name = "..."`, `meta(key = literal)` |
///
/// ```
/// #[derive(Clone, Copy, Debug, Default, PartialEq, bpvm::ScriptType)]
/// enum Element { #[default] Fire, Ice }
///
/// #[derive(Debug, Default, PartialEq, bpvm::ScriptType)]
/// struct Hit { damage: u16, element: Element }
///
/// let mut vm = bpvm::Vm::builder().script_type::<Hit>().build()?;
/// vm.load_source("hit.bps", "let frost = Hit(damage: 7, element: Element.Ice);")?;
/// assert_eq!(vm.global::<Hit>("frost")?, Hit { damage: 7, element: Element::Ice });
/// # Ok::<(), bpvm::Error>(())
/// ```
pub use bpvm_macros::ScriptType;
/// Lets scripts call every function of an `impl` block of a class, a struct, an enum or an opaque type. A type has one such block.
///
/// A method of a class either borrows its object or reaches the VM, never both:
///
/// | It starts with | It can also take | It can |
/// |---|---|---|
/// | `&self` or `&mut self` | `#[bpvm(base)] actor: &mut Actor` for an ancestor's fields, and `#[bpvm(state)] game: &mut Game` for what the host has [lent](Context::lend) | Use those references |
/// | `cx: &mut Context, this: &Handle<Self>` | | Call scripts, create and destroy objects, and [borrow](Handle::borrow) `this` between calls |
///
/// A method of any other type works on a copy, so it may take `self` in any way, and a `&mut Context` as well. With `&mut self`
/// it is a `mut fn`. A function without `self` is a `static fn`.
///
/// The other parameters are what scripts pass: each is a [`FromScript`] type, or a reference such as `&str`. The result
/// is a [`NativeResult`].
///
/// | `#[bpvm(...)]` on a method | Meaning |
/// |---|---|
/// | `overridable` | Descendants may override it |
/// | `override` | It overrides an ancestor's method, and may be overridden in turn |
/// | `operator = "+"` | A struct's method serves `+`, `-`, `*`, `/` or `%` |
/// | `name = "..."`, `meta(...)` | As on the class |
pub use bpvm_macros::methods;
#[cfg(feature = "jit")]
pub use bpvm_vm::Jit;
pub use bpvm_vm::TaskState;
pub use builder::Builder;
pub use classes::{Actor, Component, Object, Pawn};
pub use context::{Context, Vm};
pub use convert::space::Transform;
pub use convert::{Arguments, ArgumentsFor, FieldType, FromScript, PassAs, ScriptType, ToScript};
#[cfg(feature = "debugger")]
pub use debugger::{Debugger, StopSignal};
pub use diagnostic::{Diagnostic, Location};
pub use error::{Error, ErrorKind, Frame, Result};
pub use folded::Folded;
pub use function::{Function, Method};
/// The vector library whose types scripts know as `Vec2` and `Vec3`.
pub use glam;
pub use handle::{ClassRef, Handle, Ref};
pub use limits::Interrupt;
pub use loader::{FileLoader, Loader, imports};
pub use native::{IsA, Native, NativeFunction, NativeResult};
pub use promise::{Pending, Promise, promise};
pub use reflect::{Class, FunctionInfo, Holder, HolderMut, Property, Struct, Type};
pub use reload::Report;
pub use shared::Shared;
pub use tasks::Task;
pub use testing::Test;
pub use value::{Array, ArrayOf, DataVariant, FunctionValue, Map, MapOf, StructValue, Value, Variant};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/host-types.md")]
struct HostTypes;

#[cfg(all(doctest, feature = "profiler"))]
#[doc = include_str!("../../../docs/profiler.md")]
struct Profiler;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/saves.md")]
struct Saves;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tutorial.md")]
struct Tutorial;

#[cfg(all(doctest, feature = "debugger"))]
#[doc = include_str!("../../../docs/debugger.md")]
struct Debugging;
