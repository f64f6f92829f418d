//! Structs and vectors, which are copied out of the heap and back whole.
//!
//! See [`value`](super) for the invariants.

use std::ptr::NonNull;

use smallvec::smallvec;

use super::encoding::copy_value;
use super::{Value, Words};
use crate::{Fault, Heap, Identity, Struct, TypeId, Typing};

/// A copy of a struct or a vector.
#[derive(Clone)]
pub struct StructValue<'h> {
    pub(super) heap: &'h Heap,
    pub(super) ty: TypeId,
    pub(super) words: Words,
}

impl<'h> StructValue<'h> {
    /// Builds a struct from one value for each field, in order.
    pub fn new(heap: &'h Heap, ty: TypeId, fields: impl IntoIterator<Item = Value<'h>>) -> Result<Self, Fault> {
        heap.typing().new_struct(ty, fields)
    }

    /// A `Vec2` or a `Vec3`, by the number of axes.
    pub fn vector(heap: &'h Heap, axes: &[f64]) -> Self {
        let ty = [TypeId::VEC2, TypeId::VEC3][axes.len() - 2];
        Self { heap, ty, words: axes.iter().map(|axis| axis.to_bits()).collect() }
    }

    pub fn ty(&self) -> TypeId {
        self.ty
    }

    pub fn structure(&self) -> &'h Struct {
        self.heap.types[self.ty].structure()
    }

    /// A key that two values share exactly if one [is](Value::is) the other.
    pub fn identity(&self) -> Identity {
        (self.ty, self.words.clone())
    }

    /// The value as it is in registers.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The field at a position.
    pub fn get(&self, index: usize) -> Value<'h> {
        let field = &self.structure().own_properties()[index];
        // SAFETY: the words are a value of this struct.
        unsafe { self.heap.read(field.ty, NonNull::from(&*self.words).cast::<u8>().add(field.offset)) }
    }

    pub fn set(&mut self, index: usize, value: &Value<'h>) -> Result<(), Fault> {
        self.heap.typing().set_field(self, index, value)
    }

    /// The position of a field.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.structure().own_properties().iter().position(|field| &**field.name() == name)
    }

    pub fn fields(&self) -> impl ExactSizeIterator<Item = Value<'h>> {
        (0..self.structure().own_properties().len()).map(|index| self.get(index))
    }
}

impl<'h> Typing<'h> {
    /// [`StructValue::new`], under these rules.
    pub fn new_struct(self, ty: TypeId, fields: impl IntoIterator<Item = Value<'h>>) -> Result<StructValue<'h>, Fault> {
        let mut fields = fields.into_iter();
        self.struct_from_fn(ty, |_| Ok(fields.next().expect("there is a value for every field")))
    }

    /// Builds a struct from the value that a function gives for the position of each field.
    pub fn struct_from_fn<E: From<Fault>>(
        self,
        ty: TypeId,
        mut field: impl FnMut(usize) -> Result<Value<'h>, E>,
    ) -> Result<StructValue<'h>, E> {
        // Zero is not a value of every type, so nothing may see the struct until it is whole.
        let mut value = StructValue { heap: self.heap, ty, words: smallvec![0; self.heap.types[ty].words()] };
        for index in 0..value.structure().own_properties().len() {
            self.set_field(&mut value, index, &field(index)?)?;
        }
        Ok(value)
    }

    /// [`StructValue::set`], under these rules.
    pub fn set_field(self, target: &mut StructValue<'h>, index: usize, value: &Value<'h>) -> Result<(), Fault> {
        assert!(std::ptr::eq(target.heap, self.heap), "a struct of another heap");
        let field = &target.structure().own_properties()[index];
        let words = self.encode(field.ty, value)?;
        // SAFETY: the words are a value of this struct. They are a copy, so no barrier is needed.
        unsafe { copy_value(&words, NonNull::from(&mut *target.words).cast::<u8>().add(field.offset), field.size) };
        Ok(())
    }
}
