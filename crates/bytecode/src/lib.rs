//! What the compiler and the VM agree on: types, declarations, instructions and the pure operations that constant
//! evaluation shares with execution.
//!
//! Everything here is plain, immutable data that names its members. It knows neither syntax nor memory.
//!
//! This crate is internal to `bpvm`, and its API may change in any release.

#![forbid(unsafe_code)]

mod api;
mod assignability;
mod assignments;
pub mod builtin;
mod closure;
mod closure_outline;
mod constant;
mod debug_info;
pub mod disasm;
mod field_path;
mod format;
mod instr;
mod kinds;
mod layout;
pub mod limits;
mod liveness;
mod local_name;
pub mod ops;
mod outline;
mod program;
mod self_checks;
mod source;
mod symbol;
mod type_names;
mod types;
mod verify;
mod waiting;

pub use api::{HostApi, hooks};
pub use assignability::{Hierarchy, TypeForm};
pub use assignments::Assignments;
pub use builtin::{Builtin, BuiltinInfo, Fact, Shape, SideEffect};
pub use closure::{Capture, ClosureDef, ClosureRole, ClosureSite};
pub use closure_outline::{CaptureOutline, ClosureOrigin, ClosureOutline, MakerOutline};
pub use constant::{Constant, FunctionConstant, Quoted, StructConstant};
pub use debug_info::{DebugInfo, LocalScope, StopPoint};
pub use field_path::FieldPath;
pub use format::{Align, FormatSpec, Notation};
pub use instr::{
    Awaited, Callee, ClassOperand, Enclosed, Instr, InstrInfo, Label, NamedArgument, Piece, Place, PlaceBase, Reg,
};
pub use kinds::{KeyUse, KindInfo, Representation};
pub use layout::{Layout, LayoutBuilder, WORD};
pub use local_name::{LocalName, LoopPart};
pub use ops::{ArithmeticError, BinaryOp, Comparison, UnaryOp, VectorOp};
pub use outline::{AwaitKind, AwaitOutline, Case, Outline, Statement, StatementKind};
pub use program::{
    Annotations, Bytecode, ClassDef, ConstDef, DefaultOverride, EnumDef, FoldRule, Function, GlobalDef, Initializer,
    InterfaceDef, Param, Program, Promised, PropertyDef, PropertyFlags, Receiver, Register, Site, StructDef,
    VariantDef,
};
pub use self_checks::SELF_CHECKS;
pub use source::{FileId, Location, RelativeSpan, SourceFile, Sources, Span};
pub use symbol::{
    LIBRARY_PREFIX, Name, Origin, Symbol, SymbolKind, SymbolPath, hidden_name, outermost_maker, qualified_name,
    written_name,
};
pub use type_names::replace_type_names;
pub use types::{Signature, Type};
pub use verify::{Violation, debug_verify, verify};
pub use waiting::{AwaitPoint, Awaits, Boundary, FoldedSource, KeptLocal, Role, StatementSite, mark_shadowed};
