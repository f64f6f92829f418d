//! The fold table, which lets one piece of code read a `@fold` property of any class, wherever that class keeps it.
//!
//! A property has the same slot in every descendant of the class that declares it, and the same place among the
//! constants. The entry in that slot says whether to look there or in the instance.

use std::cell::Cell;
use std::ptr::NonNull;

use bpvm_bytecode::FoldRule;

use super::types::Types;
use crate::{ExposedVec, Property, Struct, TypeId, WORD};

/// How one class keeps a `@fold` property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fold {
    pub slot: u32,
    pub rule: FoldRule,
}

/// An offset, and one bit that says whether it is into the class's constants or into the instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct FoldEntry(u32);

#[derive(Clone, Default)]
pub struct FoldTable {
    pub(crate) entries: ExposedVec<FoldEntry>,
    types: Vec<TypeId>,
    /// Written only while the class's default object is built.
    pub(crate) constants: ExposedVec<Cell<u64>>,
    /// The positions of the constants' words that are references.
    references: Vec<u32>,
}

impl FoldEntry {
    pub const CONSTANT: u32 = 1;

    #[inline(always)]
    pub fn is_constant(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    #[inline(always)]
    pub fn offset(self) -> usize {
        (self.0 >> 1) as usize
    }
}

impl FoldTable {
    /// By slot.
    #[inline(always)]
    pub fn entries(&self) -> &[FoldEntry] {
        &self.entries
    }

    /// What an entry's offset is from, for the instance that has this body.
    #[inline(always)]
    pub fn base(&self, entry: FoldEntry, body: NonNull<u8>) -> NonNull<u8> {
        if entry.is_constant() { NonNull::from(&*self.constants).cast() } else { body }
    }

    /// The bytes of one of the class's properties, if it is a constant.
    pub fn constant_bytes(&self, property: &Property) -> Option<Box<[u8]>> {
        let words = self.constants.get(property.offset / WORD..).filter(|_| property.is_constant())?;
        let bytes = words.iter().flat_map(|word| word.get().to_ne_bytes());
        Some(bytes.skip(property.offset % WORD).take(property.size).collect())
    }

    /// The table of a class with this struct. Its constants are all zero.
    pub(crate) fn new(types: &Types, parent: Option<&Self>, structure: &Struct) -> Self {
        let mut table = parent.cloned().unwrap_or_default();
        table.constants.grow(structure.constants_end.div_ceil(WORD), Cell::new(0));
        for property in &structure.properties {
            let Some(Fold { slot, rule }) = property.fold else { continue };
            let entry = FoldEntry((property.offset as u32) << 1 | u32::from(rule.is_constant()));
            if (slot as usize) < table.entries.len() {
                table.entries.set(slot as usize, entry);
            } else {
                table.entries.push(entry);
                table.types.push(property.ty);
                property.trace(types, &mut table.references);
            }
        }
        table
    }

    pub(crate) fn slot(&self, slot: u32) -> Option<(FoldEntry, TypeId)> {
        Some((*self.entries.get(slot as usize)?, self.types[slot as usize]))
    }

    pub(crate) fn references(&self) -> impl Iterator<Item = u64> {
        self.references.iter().map(|&word| self.constants[word as usize].get())
    }
}
