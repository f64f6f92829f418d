//! The one calculation of where fields go. The heap takes offsets from it, and the compiler takes sizes, to check them
//! against the limit. No offset ever reaches bytecode.
//!
//! Fields lie in the order of their declaration, each at its alignment, and the whole is padded to a number of words:
//!
//! ```text
//! struct Hit { var crit: bool; var lethal: bool; var at: Vec2; }
//!
//! 0      1        2           8      16     24
//! | crit | lethal | (padding) | at.x | at.y |
//! ```

use crate::{Representation, Type};

/// The bytes in a register.
pub const WORD: usize = size_of::<u64>();

/// The size and alignment of a value, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: usize,
    pub align: usize,
}

/// A struct or an instance that is being laid out. A subclass goes on from its parent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LayoutBuilder {
    end: usize,
    align: usize,
}

impl Layout {
    pub const WORD: Self = Self { size: WORD, align: WORD };

    pub const fn of<T>() -> Self {
        Self { size: size_of::<T>(), align: align_of::<T>() }
    }
}

impl Representation {
    /// An inline value has none of its own, as its fields decide it.
    pub fn layout(self) -> Option<Layout> {
        match self {
            Self::Byte => Some(Layout::of::<bool>()),
            Self::Scalar | Self::Reference => Some(Layout::WORD),
            Self::Inline => None,
        }
    }
}

impl Type {
    /// The layout of any type but a declared struct or an optional. An enum is taken to have no data, since only its
    /// declaration can say otherwise.
    pub fn layout(&self) -> Option<Layout> {
        match self.axes() {
            Some(axes) => Some(Layout { size: axes.len() * WORD, align: WORD }),
            None => self.kind_info().representation.layout(),
        }
    }
}

impl LayoutBuilder {
    /// Goes on after this many bytes of fields.
    pub const fn after(end: usize) -> Self {
        Self { end, align: WORD }
    }

    /// Adds a field, and gives its offset.
    pub fn append(&mut self, field: Layout) -> usize {
        let offset = self.end.next_multiple_of(field.align);
        self.end = offset + field.size;
        self.align = self.align.max(field.align);
        offset
    }

    /// Adds the Rust value of a native class, and gives its offset. It shares no word with what follows.
    pub fn append_native(&mut self, part: Layout) -> usize {
        let offset = self.append(part);
        self.end = self.end.next_multiple_of(WORD);
        offset
    }

    /// The end of the last field.
    pub fn end(self) -> usize {
        self.end
    }

    pub fn finish(self) -> Layout {
        Layout { size: self.end.next_multiple_of(self.align), align: self.align }
    }
}

impl Default for LayoutBuilder {
    fn default() -> Self {
        Self::after(0)
    }
}
