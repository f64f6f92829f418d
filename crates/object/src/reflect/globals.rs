//! The globals are the properties of one more class, which has one instance. So what works on properties works on them.
//!
//! Linked code holds the address of each global that it uses. To spare that code, a global keeps its offset for as long
//! as it has the same type, and an instance that has had to grow is given room for more. A new global then moves no
//! other, until the room is used up.

use bpvm_bytecode::{ClassDef, GlobalDef, Initializer, LayoutBuilder, Program, PropertyDef, Symbol};

use super::changes::without_span;
use super::types::Types;
use crate::{Struct, WORD};

/// The least room for more globals that a new layout has, in bytes.
const SPARE_BYTES: usize = 256;

pub(super) fn class_def(program: &Program) -> ClassDef {
    let properties = program.globals.iter().map(|global| as_property(global)).collect();
    ClassDef { properties, ..ClassDef::new(Symbol::native("<globals>"), None) }
}

/// A global's default is its constant initializer, or else its start value.
pub(super) fn as_property(global: &GlobalDef) -> PropertyDef {
    let default = match &global.initializer {
        Initializer::Constant(value) => value,
        Initializer::Code(_) => &global.start,
    };
    let plain = PropertyDef::new(global.symbol.name.clone(), global.ty.clone(), default.clone());
    PropertyDef { flags: global.flags, annotations: without_span(&global.annotations), ..plain }
}

/// Moves each global to where it was in the installed layout, and the new ones to gaps.
pub(super) fn keep_offsets(types: &Types, structure: &mut Struct, installed: &Struct) {
    // A program that has lost most of its globals starts afresh, or it would keep their room for ever.
    if installed.size > 4 * (structure.size + SPARE_BYTES) {
        return;
    }
    // The words that are taken. A new global begins at a word of its own, even if it is a `bool`.
    let mut taken: Vec<std::ops::Range<usize>> = Vec::new();
    let mut added = Vec::new();
    for property in &mut structure.properties {
        match installed.own_property(property.name()).filter(|old| old.ty == property.ty) {
            Some(old) => {
                property.offset = old.offset;
                taken.push(old.offset / WORD..(old.offset + old.size).div_ceil(WORD));
            }
            None => added.push(property),
        }
    }
    // Each new global takes the next gap that is wide enough.
    taken.sort_unstable_by_key(|words| words.start);
    let (mut ahead, mut next) = (taken.into_iter().peekable(), 0);
    for property in added {
        let words = property.size.div_ceil(WORD);
        while let Some(passed) = ahead.next_if(|taken| taken.start < next + words) {
            next = next.max(passed.end);
        }
        property.offset = next * WORD;
        next += words;
    }

    let end = structure.properties.iter().map(|property| property.offset + property.size).max().unwrap_or(0);
    structure.extent = LayoutBuilder::after(end);
    structure.size =
        if end <= installed.size { installed.size } else { (end + SPARE_BYTES.max(end / 2)).next_multiple_of(WORD) };
    let mut references = Vec::new();
    for property in &structure.properties {
        property.trace(types, &mut references);
    }
    references.sort_unstable();
    structure.references = references.into();
    let containers = structure.properties.iter().filter(|property| types[property.ty].has_containers);
    structure.containers = containers.map(|property| (property.offset, property.ty)).collect();
}
