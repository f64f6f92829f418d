//! Which instructions can change what others read. Types keep the kinds of memory apart: no store to an element can
//! reach a property, and two properties at different offsets are different even in one object.

use crate::op::{Effect, Field, Op};

/// The widest value that one instruction moves to or from a property.
const WIDEST_FIELD: u32 = 24;

#[derive(Clone, Copy, PartialEq)]
enum Region {
    Global(usize),
    /// The first byte, and how many.
    Field(u32, u32),
    Elements,
    Length,
}

/// Whether it gives the same result each time, until something [`changes`] it or its inputs.
pub fn is_repeatable(op: &Op) -> bool {
    use Op::*;
    let is_arithmetic =
        matches!(op, AddInt { .. } | SubInt { .. } | MulInt { .. } | AddIntConst { .. } | MulIntConst { .. });
    let is_copy = matches!(op, Nothing {} | Const { .. } | Move { .. } | MoveTwo { .. } | MoveMany { .. });
    is_arithmetic || read_by(op).is_some() || op.effect() == Effect::Pure && !is_copy
}

/// Whether running `writer` can change what `reader` gives.
pub fn changes(writer: &Op, reader: &Op) -> bool {
    use Op::*;
    let Some(read) = read_by(reader) else { return false };
    let overlaps = |field: Field, bytes: u32| matches!(read, Region::Field(first, len) if first < field.offset + bytes && field.offset < first + len);
    match *writer {
        _ if !may_write(writer) => false,
        New { .. } | MapSet { .. } | NextEntry { .. } | Burn {} | ShadeAt { .. } => false,
        CloseLoop {} => false,
        StoreGlobal { global, .. } => read == Region::Global(global.word()),
        StoreFieldVec3 { field, .. } => overlaps(field, WIDEST_FIELD),
        StoreFieldBool { field, .. } => overlaps(field, 1),
        StoreField { field, .. }
        | StoreFieldReference { field, .. }
        | AddToFieldInt { field, .. }
        | AddConstToFieldInt { field, .. }
        | AddToFieldFloat { field, .. }
        | SubFromFieldFloat { field, .. }
        | MulAddToField { field, .. } => overlaps(field, 8),
        StoreElement { .. } | StoreElementBool { .. } | StoreElementReference { .. } | StoreElements { .. } => {
            read == Region::Elements
        }
        Push { .. } | PushBool { .. } | PushMany { .. } | Pop { .. } => {
            matches!(read, Region::Elements | Region::Length)
        }
        _ => true,
    }
}

pub fn may_write(op: &Op) -> bool {
    matches!(op.effect(), Effect::Writes | Effect::Safepoint)
}

fn read_by(op: &Op) -> Option<Region> {
    Some(match *op {
        Op::LoadGlobal { global, .. } => Region::Global(global.word()),
        Op::LoadField { field, .. } => Region::Field(field.offset, 8),
        Op::LoadFieldBool { field, .. } => Region::Field(field.offset, 1),
        Op::LoadElement { .. } => Region::Elements,
        Op::ArrayLen { .. } => Region::Length,
        _ => return None,
    })
}
