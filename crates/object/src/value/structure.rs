//! Structs, vectors and the variants of enums with data, which are copied out of the heap and back whole.
//!
//! See [`value`](super) for the invariants.

use std::ptr::NonNull;

use smallvec::smallvec;

use super::encoding::copy_value;
use super::{Value, Words};
use crate::{Fault, Heap, Identity, Kind, Struct, TypeId, Typing};

/// A copy of a struct, a vector or a variant of an enum with data.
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

    /// # Safety
    /// `source` holds a value of this type, which is a struct or an enum with data of this heap.
    #[inline]
    pub(super) unsafe fn read(heap: &'h Heap, ty: TypeId, source: NonNull<u8>) -> Self {
        // SAFETY: the caller's promise, and such a value is aligned words.
        let words = unsafe { std::slice::from_raw_parts(source.cast().as_ptr(), heap.types[ty].words()) };
        Self { heap, ty, words: Words::from_slice(words) }
    }

    /// The position of its variant, unless it is a struct.
    #[inline]
    pub fn variant(&self) -> Option<u32> {
        (self.heap.types[self.ty].kind == Kind::DataEnum).then(|| self.words[0] as u32)
    }

    pub fn into_value(self) -> Value<'h> {
        if self.variant().is_some() { Value::DataVariant(self) } else { Value::Struct(self) }
    }

    pub(super) fn is_blank(&self) -> bool {
        // An optional that holds a blank value is not `none`.
        let is_blank = |(field, value): (&crate::Property, Value<'_>)| {
            matches!(value, Value::None) || self.heap.types[field.ty].optional_of().is_none() && value.is_blank()
        };
        self.variant().unwrap_or(0) == 0 && self.structure().own_properties().iter().zip(self.fields()).all(is_blank)
    }

    pub fn ty(&self) -> TypeId {
        self.ty
    }

    /// The fields of its struct or its variant.
    #[inline]
    pub fn structure(&self) -> &'h Struct {
        let info = &self.heap.types[self.ty];
        self.variant().map_or_else(|| info.structure(), |position| &info.variants()[position as usize])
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
        field: impl FnMut(usize) -> Result<Value<'h>, E>,
    ) -> Result<StructValue<'h>, E> {
        assert!(self.heap.types[ty].kind == Kind::Struct, "the type is no struct");
        self.fill_fields(ty, smallvec![0; self.heap.types[ty].words()], field)
    }

    /// Builds a variant of an enum with data from one value for each of its fields, in order.
    pub fn new_variant(
        self,
        ty: TypeId,
        variant: u32,
        fields: impl IntoIterator<Item = Value<'h>>,
    ) -> Result<StructValue<'h>, Fault> {
        let mut fields = fields.into_iter();
        self.variant_from_fn(ty, variant, |_| Ok(fields.next().expect("there is a value for every field")))
    }

    /// [`Typing::struct_from_fn`], for a variant of an enum with data.
    pub fn variant_from_fn<E: From<Fault>>(
        self,
        ty: TypeId,
        variant: u32,
        field: impl FnMut(usize) -> Result<Value<'h>, E>,
    ) -> Result<StructValue<'h>, E> {
        let info = &self.heap.types[ty];
        assert!((variant as usize) < info.variants().len(), "no such variant");
        let mut words: Words = smallvec![0; info.words()];
        words[0] = variant.into();
        self.fill_fields(ty, words, field)
    }

    fn fill_fields<E: From<Fault>>(
        self,
        ty: TypeId,
        words: Words,
        mut field: impl FnMut(usize) -> Result<Value<'h>, E>,
    ) -> Result<StructValue<'h>, E> {
        // Zero is not a value of every type, so nothing may see the struct until it is whole.
        let mut value = StructValue { heap: self.heap, ty, words };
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
