//! Records: anonymous structs, which the VM uses to keep locals on the heap. Two with the same fields are one type,
//! whichever program asked for them.
//!
//! See [`value`](super) for the invariants. A record is kept boxed in an `[any]`. Unlike other boxes it is overwritten in
//! place, which nothing can observe, since safe code only ever reads a copy of it.

use std::ptr::NonNull;

use bpvm_bytecode::{Name, Type};

use super::encoding::copy_value;
use crate::memory::cell::{self, BoxCell, CellKind};
use crate::{Array, Fault, Heap, StructValue, TypeId, Value};

impl Heap {
    /// The record type with these fields.
    pub fn record_type<'t>(&mut self, fields: impl Iterator<Item = (Name, &'t Type)>) -> TypeId {
        let fields = fields.map(|(name, ty)| (name, ty.clone(), self.resolve(ty))).collect();
        self.types.intern_record(fields)
    }
}

impl Array<'_> {
    /// Where the fields of an element are, if it is a record of this type. They stay there for as long as the element does.
    #[inline]
    pub fn record(self, index: usize, ty: TypeId) -> Option<NonNull<u64>> {
        if index >= self.len() || self.element_type() != TypeId::ANY {
            return None;
        }
        // SAFETY: the element is there and is an `any`, whose header says what it is.
        unsafe {
            let word = self.at(index).cast::<u64>().read();
            let is_record = word != 0 && cell::header(word).kind == CellKind::Boxed && cell::header(word).ty() == ty;
            is_record.then(|| cell::cell::<BoxCell>(word).data.get().cast())
        }
    }

    /// Makes an element of an `[any]` a record. The index may be the length.
    ///
    /// # Safety
    /// `ty` is a record type, and the words are a value of it.
    #[inline]
    pub unsafe fn set_record(self, index: usize, ty: TypeId, words: &[u64]) -> Result<(), Fault> {
        let heap = self.0.heap;
        // SAFETY: the caller's promise, and the box has the same type.
        unsafe {
            if let Some(fields) = self.record(index, ty) {
                heap.shade_block(fields.cast(), &heap.types[ty].references);
                copy_value(words, fields.cast(), size_of_val(words));
                return Ok(());
            }
            self.set_or_push(index, &heap.read(ty, NonNull::from(words).cast()))
        }
    }

    /// Overwrites an element that is a record of the same type, and leaves its fields where they are.
    pub fn overwrite_record(self, index: usize, record: &StructValue<'_>) {
        assert!(std::ptr::eq(self.0.heap, record.heap) && self.0.heap.types[record.ty].is_record());
        assert!(self.record(index, record.ty).is_some());
        // SAFETY: the type is a record, and the words are a value of it.
        unsafe { self.set_record(index, record.ty, &record.words) }.expect("it needs no new box");
    }

    /// Stores an element. The index may be the length.
    pub fn set_or_push(self, index: usize, value: &Value<'_>) -> Result<(), Fault> {
        if index == self.len() { self.push(value) } else { self.set(index as i64, value) }
    }
}
