//! Where a closure stands in its program, as text. Like an [`Outline`] it outlives that program, with a parked closure or
//! in a save, and is what a reload compares with the edited program in order to find the same closure there.

use std::sync::Arc;

use crate::{Name, Outline, Symbol};

/// One closure of one version of a program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClosureOrigin {
    /// The outermost function that it is in, under the name that this has now.
    pub function: Symbol,
    /// That function, and then each closure that leads to this one, each with the position of the next among its closures.
    /// It is never empty.
    pub path: Vec<(Arc<MakerOutline>, usize)>,
    /// Whether an edit has kept that function and taken this closure out of it.
    pub was_removed: bool,
}

/// A function or a closure that makes closures.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MakerOutline {
    pub body: Outline,
    /// In source order.
    pub closures: Vec<ClosureOutline>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClosureOutline {
    /// A position among its maker's statements.
    pub statement: usize,
    /// See [`ClosureSite::key`](crate::ClosureSite::key).
    pub key: Name,
    /// See [`ClosureSite::row`](crate::ClosureSite::row).
    pub row: Name,
    pub text: String,
    /// Its type, as the source would spell it.
    pub signature: String,
    /// See [`ClosureDef::uses_self`](crate::ClosureDef::uses_self).
    pub uses_self: bool,
    pub captures: Vec<CaptureOutline>,
}

/// See [`Capture`](crate::Capture).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CaptureOutline {
    pub name: Name,
    pub is_cell: bool,
    pub statement: Option<usize>,
}

impl ClosureOrigin {
    pub fn closure(&self) -> &ClosureOutline {
        let (maker, position) = self.path.last().expect("a closure has a maker");
        &maker.closures[*position]
    }
}
