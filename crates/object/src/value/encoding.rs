//! Where values meet untyped bytes: reading them from a place, and writing them to one that they fit.
//!
//! See [`value`](super) for the invariants.

use std::ptr::NonNull;

use bpvm_bytecode::self_check;
use smallvec::smallvec;

use super::{Handle, Value, Words};
use crate::memory::cell::{self, BoxCell, CellKind};
use crate::{
    Array, ClassId, Fault, FunctionValue, Heap, Identity, Kind, Map, Object, OutOfMemory, Str, StructValue, TypeId,
    Typing, WORD,
};

impl Heap {
    /// Reads a value from memory or from registers.
    ///
    /// # Safety
    /// `source` holds a value of this type, of this heap.
    #[inline]
    pub unsafe fn read(&self, ty: TypeId, source: NonNull<u8>) -> Value<'_> {
        // SAFETY: the caller's promise. Everything but a bool is aligned words.
        unsafe {
            let word = || source.cast::<u64>().read();
            match self.types[ty].kind {
                Kind::Bool => Value::Bool(source.read() != 0),
                Kind::Int => Value::Int(word() as i64),
                Kind::Float => Value::Float(f64::from_bits(word())),
                Kind::String => Value::String(Str::from_word(self, word())),
                Kind::Enum => Value::Variant(ty, word() as u32),
                Kind::Class(_) => ClassId::from_word(word()).map_or(Value::None, Value::Class),
                Kind::Struct => Value::Struct(StructValue::read(self, ty, source)),
                Kind::DataEnum => Value::DataVariant(StructValue::read(self, ty, source)),
                Kind::Optional(value) => self.read_optional(value, source),
                Kind::Any
                | Kind::Object(_)
                | Kind::Interface(_)
                | Kind::Array(_)
                | Kind::Map(..)
                | Kind::Function(..) => self.value_of(word()),
            }
        }
    }

    /// It is apart from [`Heap::read`], so that that does not call itself and can be inlined.
    ///
    /// # Safety
    /// `source` holds an optional of the type `value`, of this heap.
    #[inline(never)]
    unsafe fn read_optional(&self, value: TypeId, source: NonNull<u8>) -> Value<'_> {
        // SAFETY: the caller's promise, and the value follows the word that says whether there is one.
        unsafe { if source.cast::<u64>().read() == 0 { Value::None } else { self.read(value, source.add(WORD)) } }
    }

    /// The value that a reference means as an `any`.
    ///
    /// # Safety
    /// `word` is a reference of this heap.
    pub unsafe fn value_of(&self, word: u64) -> Value<'_> {
        if word == 0 {
            return Value::None;
        }
        // SAFETY: the caller's promise, and the header says what the cell is.
        unsafe {
            let header = cell::header(word);
            match header.kind {
                CellKind::String => {
                    Value::String(Str::from_word(self, if cell::text(word).is_empty() { 0 } else { word }))
                }
                CellKind::Object => Value::Object(Object::from_word(self, word)),
                CellKind::Array => Value::Array(Array::from_word(self, word)),
                CellKind::Map => Value::Map(Map::from_word(self, word)),
                CellKind::Function => Value::Function(FunctionValue::from_word(self, word)),
                CellKind::Boxed => self.read(header.ty(), cell::cell::<BoxCell>(word).data.get()),
                CellKind::Text => unreachable!("only strings refer to a text buffer"),
                CellKind::Free => unreachable!("a reference to a freed cell"),
            }
        }
    }

    /// The word that holds a value in a place of this type, in the cases where that is plain to see. Where the kind of
    /// value is known at the call, this compiles to a test or two. [`Heap::encode`] handles every case.
    #[inline(always)]
    pub fn encode_word(&self, ty: TypeId, value: &Value<'_>) -> Option<u64> {
        let own = |handle: &Handle<'_>| std::ptr::eq(handle.heap, self).then_some(handle.word);
        match value {
            Value::Int(value) => (ty == TypeId::INT).then_some(*value as u64),
            Value::Float(value) => (ty == TypeId::FLOAT).then_some(value.to_bits()),
            Value::Bool(value) => (ty == TypeId::BOOL).then_some(u64::from(*value)),
            Value::String(text) => own(&text.0).filter(|_| ty == TypeId::STRING),
            Value::Array(array) => own(&array.0).filter(|_| array.ty() == ty),
            Value::Map(map) => own(&map.0).filter(|_| map.ty() == ty),
            Value::Function(function) => own(&function.0).filter(|_| function.ty() == ty || ty == TypeId::ANY),
            Value::Object(object) if ty == TypeId::ANY => own(&object.0),
            Value::Object(object) => {
                let own_class = object.class().id;
                let is_plain = matches!(self.types[ty].kind, Kind::Object(class) if class == own_class || class == ClassId::OBJECT);
                own(&object.0).filter(|_| is_plain || self.instances_fit(own_class, ty))
            }
            &Value::Variant(own_type, index) => {
                let info = &self.types[ty];
                let fits =
                    own_type == ty && info.kind == Kind::Enum && (index as usize) < info.enumeration().variants.len();
                fits.then_some(index.into())
            }
            Value::None => matches!(self.types[ty].kind, Kind::Any | Kind::Object(_) | Kind::Interface(_)).then_some(0),
            Value::Struct(_) | Value::DataVariant(_) | Value::Class(_) => None,
        }
    }

    /// The words that hold a value in a place of this type. References among them last until the next collection.
    #[inline]
    pub fn encode(&self, ty: TypeId, value: &Value<'_>) -> Result<Words, Fault> {
        self.typing().encode(ty, value)
    }

    /// A value as it is in registers. It panics if the value is of another heap.
    #[inline]
    pub(crate) fn words_of(&self, value: &Value<'_>) -> Words {
        let own = |heap: &Heap| assert!(std::ptr::eq(heap, self), "a value of another heap");
        let handle = |handle: &Handle<'_>| {
            own(handle.heap);
            handle.word
        };
        smallvec![match value {
            Value::None => 0,
            Value::Bool(value) => u64::from(*value),
            Value::Int(value) => *value as u64,
            Value::Float(value) => value.to_bits(),
            Value::Variant(_, index) => u64::from(*index),
            Value::Class(class) => class.to_word(),
            Value::String(text) => handle(&text.0),
            Value::Object(object) => handle(&object.0),
            Value::Array(array) => handle(&array.0),
            Value::Map(map) => handle(&map.0),
            Value::Function(function) => handle(&function.0),
            Value::Struct(value) | Value::DataVariant(value) => {
                own(value.heap);
                return value.words.clone();
            }
        }]
    }

    /// A key that two values share exactly if one [is](Value::is) the other. [`Heap::read`] turns it back into the value.
    pub fn identity_of(&self, value: &Value<'_>) -> Identity {
        // A cell records its own type, which a reload may change, so it goes as an `any`. The empty string has no cell.
        let is_cell = |ty: TypeId| ty != TypeId::STRING && self.types[ty].is_reference();
        (value.own_type().filter(|&ty| !is_cell(ty)).unwrap_or(TypeId::ANY), self.words_of(value))
    }

    pub(super) fn new_box(&self, ty: TypeId, words: &[u64]) -> Result<u64, OutOfMemory> {
        self.new_cell(size_of_val(words), 0, ty.0, |header, data| {
            // SAFETY: the cell is followed by room for the words.
            unsafe { copy_value(words, data, size_of_val(words)) };
            BoxCell { header, data: data.into() }
        })
    }
}

impl Typing<'_> {
    /// [`Heap::encode_word`], under these rules.
    #[inline(always)]
    pub(super) fn encode_word(self, ty: TypeId, value: &Value<'_>) -> Option<u64> {
        // An object's present class says nothing about the one that a migration gives it, and nor does a closure's type.
        let may_change = !self.is_installed() && matches!(value, Value::Object(_) | Value::Function(_));
        if may_change { None } else { self.heap.encode_word(ty, value) }
    }

    /// [`Heap::encode`], under these rules.
    #[inline]
    pub(crate) fn encode(self, ty: TypeId, value: &Value<'_>) -> Result<Words, Fault> {
        match self.encode_word(ty, value) {
            Some(word) => Ok(Words::from_buf_and_len([word, 0, 0], 1)),
            None => self.encode_checked(ty, value),
        }
    }

    fn encode_checked(self, ty: TypeId, value: &Value<'_>) -> Result<Words, Fault> {
        if !self.fits(value, ty) {
            return Err(self.mismatch(ty, value));
        }
        let (heap, mut words) = (self.heap, self.heap.words_of(value));
        if heap.types[ty].optional_of().is_some() {
            words.insert(0, u64::from(!matches!(value, Value::None)));
            words.resize(heap.types[ty].words(), 0);
        }
        if ty != TypeId::ANY {
            return Ok(words);
        }
        // In an `any` the word 0 is `none`, so the empty string needs a cell there.
        if matches!(value, Value::String(text) if text.is_empty()) {
            return Ok(smallvec![Str::short_cell(heap, "")?]);
        }
        match value.own_type() {
            Some(own) if !heap.types[own].is_reference() => Ok(smallvec![heap.new_box(own, &words)?]),
            _ => Ok(words),
        }
    }

    /// Overwrites a value in a cell or a body.
    ///
    /// # Safety
    /// `target` holds a value of this type, and nothing borrows it.
    #[inline]
    pub(crate) unsafe fn write(self, ty: TypeId, target: NonNull<u8>, value: &Value<'_>) -> Result<(), Fault> {
        let (words, info) = (self.encode(ty, value)?, &self.heap.types[ty]);
        // SAFETY: the caller's promise.
        unsafe {
            self.heap.shade_block(target, &info.references);
            copy_value(&words, target, info.size);
        }
        Ok(())
    }
}

/// Copies the first `size` bytes of a value's words.
///
/// # Safety
/// `target` has room for them, and is not inside `words`.
#[inline(always)]
pub(super) unsafe fn copy_value(words: &[u64], target: NonNull<u8>, size: usize) {
    self_check!(size <= size_of_val(words));
    // SAFETY: the caller's promise.
    unsafe {
        match size {
            WORD => target.cast().write(words[0]),
            _ => target.as_ptr().copy_from_nonoverlapping(words.as_ptr().cast(), size),
        }
    }
}
