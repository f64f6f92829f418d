//! Reflection and memory: types, properties, structs and classes, the heap that they describe, and its collector.
//!
//! Allocation takes `&Heap` and never collects; collection takes `&mut Heap`. So a [`Value`], which borrows the heap,
//! cannot dangle, and code that works on values is safe Rust with nothing to root. A value that must outlive a
//! collection goes in a [`Root`]. Only the interpreter works on the untyped words of [`raw`].
//!
//! This crate is internal to `bpvm`, and its API may change in any release.

#![deny(clippy::wildcard_enum_match_arm)]

mod children;
mod compare;
mod constant;
mod fault;
mod heap;
mod in_use;
mod lookup;
#[allow(unsafe_code)]
mod memory;
mod print;
mod progress;
mod readable;
mod reflect;
mod sharing;
mod typing;
#[allow(unsafe_code)]
mod value;
mod verify;

pub use bpvm_bytecode::WORD;
pub use children::{Child, ChildRole, Children};
pub use compare::Budget;
pub use fault::{Fault, OutOfMemory, catch_panic, guarded};
pub use heap::{Heap, PinSet, Selector};
pub use memory::cell as raw;
pub use memory::collector::{Effort, Stress};
pub use memory::exposed_vec::ExposedVec;
pub use memory::foreign::{ClassKey, ObjectKey};
pub use memory::native::{Encode, NativeClass, NativeField, NativeType};
pub use memory::offsets;
pub use memory::storage::{ConvertedStorage, EnumStorage, Held, IntWidth, Storage, Variants, narrow, out_of_range};
pub use memory::user_table::UserTable;
pub use memory::weak::WeakOwner;
pub use progress::Progress;
pub use reflect::changes::SchemaChanges;
pub use reflect::class::{Class, ClassId, PropertyInitializer};
pub use reflect::fold::{Fold, FoldEntry, FoldTable};
pub use reflect::functions::FunctionId;
pub use reflect::host_values::{EncodeField, OpaqueType, Piece, SavedField};
pub use reflect::schema::{Continuity, Natives, Schema};
pub use reflect::structure::{Property, Struct};
pub use reflect::types::{Kind, TypeId, TypeInfo};
pub use reflect::variants::VariantFields;
pub use sharing::Identity;
pub use typing::{Succession, Typing};
pub use value::Value;
pub use value::array::{Array, Change};
pub use value::block::Block;
pub use value::closure::{CAPTURED_SELF, ClosureShape, ParkedWithClosure};
pub use value::container::Container;
pub use value::function::FunctionValue;
pub use value::handlers::Handlers;
pub use value::inline::{FieldRefs, Room, StructBuilder, ValueRef};
pub use value::loops::{Loops, SuspendedLoops};
pub use value::map::Map;
pub use value::migration::{Draft, Migration, Route};
pub use value::object::{Object, UserFlag};
pub use value::opaque::{OpaquePart, OpaqueValue};
pub use value::parked::containers::{Conversion, MapSlot, Original};
pub use value::parked::{Parked, ParkedFields, ParkedKey, ParkedValue, PlaceState};
pub use value::reference::Reference;
pub use value::root::Root;
pub use value::short_text::{Literal, ShortText, TooLong};
pub use value::staging::{Reach, Staging};
pub use value::string::Str;
pub use value::structure::StructValue;
