//! The safe view of the heap: values that know their own type, and the one place where they meet untyped bytes.
//!
//! `any` is invisible here. Reading one gives the value that it holds, and writing to one boxes the value if it is not
//! already a cell.
//!
//! # Invariants
//! Those of [`memory`](crate::memory), and:
//! 1. A handle such as [`Array`] holds a reference to a cell of its kind, in the heap that it borrows.
//! 2. The heap is well typed: every safe write checks that the value fits the place and comes from the same heap.
//!    The reinstancer's tools (`migration`, `restoring`, `staging`, [`StructValue::zeroed`]) and `release_destroyed`
//!    trust their callers in this workspace instead, and [`Heap::verify`] checks those in debug builds.
//! 3. No safe function gives out a pointer into an array, a map or a body that could outlive a change to it.

pub mod array;
pub mod function;
pub mod map;
pub mod migration;
pub mod object;
pub mod parked;
mod record;
pub mod reference;
pub mod restoring;
pub mod root;
pub mod staging;
pub mod string;

use std::ptr::NonNull;

use smallvec::{SmallVec, smallvec};

use crate::memory::cell::{self, BoxCell, CellKind};
use crate::{
    Array, ClassId, Fault, Field, FunctionValue, Heap, Identity, Kind, Map, Object, OutOfMemory, Str, Struct, TypeId,
    WORD,
};

/// A value as it is in registers.
pub type Words = SmallVec<[u64; 3]>;

/// Any script value.
#[derive(Clone)]
pub enum Value<'h> {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Str<'h>),
    /// An enum, and the position of a variant.
    Variant(TypeId, u32),
    Struct(StructValue<'h>),
    /// It may be destroyed, and then equals `none`.
    Object(Object<'h>),
    Class(ClassId),
    Array(Array<'h>),
    Map(Map<'h>),
    Function(FunctionValue<'h>),
}

/// A copy of a struct or a vector.
#[derive(Clone)]
pub struct StructValue<'h> {
    heap: &'h Heap,
    ty: TypeId,
    words: Words,
}

impl Value<'_> {
    /// Whether it equals `none`.
    pub fn is_none(&self) -> bool {
        match self {
            Self::None => true,
            Self::Object(object) => object.is_destroyed(),
            Self::Function(function) => function.receiver().is_some_and(|object| object.is_destroyed()),
            _ => false,
        }
    }

    /// Whether it is what [`Heap::blank`] gives.
    pub fn is_blank(&self) -> bool {
        match self {
            Self::None | Self::Bool(false) | Self::Int(0) | Self::Float(0.0) | Self::Variant(_, 0) => true,
            Self::String(text) => text.is_empty(),
            Self::Array(array) => array.is_empty(),
            Self::Map(map) => map.is_empty(),
            Self::Struct(value) => value.fields().all(|field| field.is_blank()),
            _ => false,
        }
    }

    /// Whether both have the same type and the same bytes, so that storing one over the other changes nothing.
    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::String(a), Self::String(b)) => a.word() == b.word(),
            (Self::Variant(a, i), Self::Variant(b, j)) => (a, i) == (b, j),
            (Self::Struct(a), Self::Struct(b)) => a.ty == b.ty && a.words == b.words,
            (Self::Object(a), Self::Object(b)) => a == b,
            (Self::Class(a), Self::Class(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => a.word() == b.word(),
            (Self::Map(a), Self::Map(b)) => a.word() == b.word(),
            (Self::Function(a), Self::Function(b)) => a.0.word == b.0.word,
            _ => false,
        }
    }
}

impl Handle<'_> {
    /// The barrier for a whole array, map or object, before its references move or go.
    #[inline]
    fn shade_contents(self) {
        debug_assert!(self.word != 0);
        // SAFETY: the handle of an array, a map or an object holds a reference other than 0 (invariant 1).
        unsafe { self.heap.shade_contents(self.word) }
    }
}

impl<'h> StructValue<'h> {
    /// Builds a struct from one value for each field, in order.
    pub fn new(heap: &'h Heap, ty: TypeId, fields: impl IntoIterator<Item = Value<'h>>) -> Result<Self, Fault> {
        let mut value = Self::zeroed(heap, ty);
        let mut fields = fields.into_iter();
        for index in 0..value.structure().own_properties().len() {
            value.set(index, &fields.next().expect("there is a value for every field"))?;
        }
        Ok(value)
    }

    /// A struct whose fields are all to be [set](Self::set) before it is stored anywhere.
    pub fn zeroed(heap: &'h Heap, ty: TypeId) -> Self {
        Self { heap, ty, words: smallvec![0; heap.types[ty].words()] }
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

    /// The field at a position.
    pub fn get(&self, index: usize) -> Value<'h> {
        let field = &self.structure().own_properties()[index];
        // SAFETY: the words are a value of this struct.
        unsafe { self.heap.read(field.ty, NonNull::from(&*self.words).cast::<u8>().add(field.offset)) }
    }

    pub fn set(&mut self, index: usize, value: &Value<'h>) -> Result<(), Fault> {
        let field = &self.structure().own_properties()[index];
        let words = self.heap.encode(field.ty, value)?;
        // SAFETY: the words are a value of this struct. They are a copy, so no barrier is needed.
        unsafe { copy_value(&words, NonNull::from(&mut *self.words).cast::<u8>().add(field.offset), field.size) };
        Ok(())
    }

    /// The position of a field.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.structure().own_properties().iter().position(|field| &**field.name() == name)
    }

    pub fn fields(&self) -> impl ExactSizeIterator<Item = Value<'h>> {
        (0..self.structure().own_properties().len()).map(|index| self.get(index))
    }
}

impl Heap {
    /// The value of a type that is zero, empty or `none` throughout.
    pub fn blank(&self, ty: TypeId) -> Result<Value<'_>, Fault> {
        Ok(match self.types[ty].kind {
            Kind::Bool => Value::Bool(false),
            Kind::Int => Value::Int(0),
            Kind::Float => Value::Float(0.0),
            Kind::String => self.string("")?,
            Kind::Enum => Value::Variant(ty, 0),
            Kind::Array(_) => Value::Array(Array::new(self, ty, 0)?),
            Kind::Map(..) => Value::Map(Map::new(self, ty)?),
            Kind::Struct => {
                let fields = self.types[ty].parts().into_iter().map(|field| self.blank(field));
                Value::Struct(StructValue::new(self, ty, fields.collect::<Result<Vec<_>, _>>()?)?)
            }
            _ => Value::None,
        })
    }

    /// Whether a value can be stored as it is in a place of this type.
    #[inline]
    pub fn fits(&self, value: &Value<'_>, ty: TypeId) -> bool {
        let classes = self.hierarchy();
        let descends = |class: ClassId, ancestor: ClassId| {
            classes
                .get_class(class)
                .zip(classes.get_class(ancestor))
                .is_some_and(|(class, other)| class.is_child_of(other))
        };
        let fits = match (&self.types[ty].kind, value) {
            (_, Value::Variant(own, index)) if *index as usize >= self.types[*own].enumeration().variants.len() => {
                false
            }
            (Kind::Any, _) | (Kind::Bool, Value::Bool(_)) | (Kind::Int, Value::Int(_)) => true,
            (Kind::Float, Value::Float(_)) | (Kind::String, Value::String(_)) => true,
            (Kind::Object(_) | Kind::Interface(_) | Kind::Class(_) | Kind::Function(..), Value::None) => true,
            (Kind::Object(ancestor), Value::Object(object)) => descends(self.upcoming_class(*object), *ancestor),
            (Kind::Interface(name), Value::Object(object)) => {
                classes.get_class(self.upcoming_class(*object)).is_some_and(|class| class.implements(name))
            }
            (Kind::Class(ancestor), Value::Class(class)) => descends(*class, *ancestor),
            (_, Value::Variant(own, _)) => *own == ty,
            (_, Value::Struct(value)) => value.ty == ty,
            (_, Value::Array(array)) => array.ty() == ty || self.upcoming_type(array.ty()) == Some(ty),
            (_, Value::Map(map)) => map.ty() == ty || self.upcoming_type(map.ty()) == Some(ty),
            (_, Value::Function(function)) => function.ty() == ty,
            _ => false,
        };
        fits || self.fits_loosely(value, ty)
    }

    /// The name of a value's own type, for messages.
    pub fn type_name_of(&self, value: &Value<'_>) -> String {
        let ty = match value {
            Value::Object(object) if !object.is_destroyed() => return object.class().name().to_string(),
            Value::None | Value::Object(_) => return "none".into(),
            Value::Class(class) => return format!("class<{}>", self.hierarchy().class_symbol(*class)),
            Value::Bool(_) => TypeId::BOOL,
            Value::Int(_) => TypeId::INT,
            Value::Float(_) => TypeId::FLOAT,
            Value::String(_) => TypeId::STRING,
            Value::Variant(ty, _) => *ty,
            Value::Struct(value) => value.ty,
            Value::Array(array) => array.ty(),
            Value::Map(map) => map.ty(),
            Value::Function(function) => function.ty(),
        };
        self.describe(ty).to_string()
    }

    #[cold]
    pub fn mismatch(&self, expected: TypeId, found: &Value<'_>) -> Fault {
        Fault::Mismatch { expected: Box::new(self.describe(expected)), found: self.type_name_of(found).into() }
    }

    /// Reads a value from memory or from registers.
    ///
    /// # Safety
    /// `source` holds a value of this type, of this heap.
    #[inline]
    pub unsafe fn read(&self, ty: TypeId, source: NonNull<u8>) -> Value<'_> {
        // SAFETY: the caller's promise. Everything but a bool is aligned words.
        unsafe {
            let word = || source.cast::<u64>().read();
            let info = &self.types[ty];
            match info.kind {
                Kind::Bool => Value::Bool(source.read() != 0),
                Kind::Int => Value::Int(word() as i64),
                Kind::Float => Value::Float(f64::from_bits(word())),
                Kind::String => Value::String(Str::from_word(self, word())),
                Kind::Enum => Value::Variant(ty, word() as u32),
                Kind::Class(_) => ClassId::from_word(word()).map_or(Value::None, Value::Class),
                Kind::Struct => {
                    let words = std::slice::from_raw_parts(source.cast().as_ptr(), info.words());
                    Value::Struct(StructValue { heap: self, ty, words: Words::from_slice(words) })
                }
                _ => self.value_of(word()),
            }
        }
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
                CellKind::Free => unreachable!("a reference to a freed cell"),
            }
        }
    }

    /// The words that hold a value in a place of this type. References among them last until the next collection.
    #[inline]
    pub fn encode(&self, ty: TypeId, value: &Value<'_>) -> Result<Words, Fault> {
        if !self.fits(value, ty) {
            return Err(self.mismatch(ty, value));
        }
        let words = self.words_of(value);
        let boxed_as = match value {
            _ if ty != TypeId::ANY => return Ok(words),
            Value::String(text) if text.is_empty() => return Ok(smallvec![Str::new_cell(self, "")?]),
            Value::Bool(_) => TypeId::BOOL,
            Value::Int(_) => TypeId::INT,
            Value::Float(_) => TypeId::FLOAT,
            Value::Variant(ty, _) => *ty,
            Value::Struct(value) => value.ty,
            Value::Class(_) => TypeId::CLASS,
            _ => return Ok(words),
        };
        Ok(smallvec![self.new_box(boxed_as, &words)?])
    }

    /// Overwrites a value in a cell or a body.
    ///
    /// # Safety
    /// `target` holds a value of this type, and nothing borrows it.
    #[inline]
    pub(crate) unsafe fn write(&self, ty: TypeId, target: NonNull<u8>, value: &Value<'_>) -> Result<(), Fault> {
        let (words, info) = (self.encode(ty, value)?, &self.types[ty]);
        // SAFETY: the caller's promise.
        unsafe {
            self.shade_block(target, &info.references);
            copy_value(&words, target, info.size);
        }
        Ok(())
    }

    #[inline]
    fn words_of(&self, value: &Value<'_>) -> Words {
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
            Value::Struct(value) => {
                own(value.heap);
                return value.words.clone();
            }
        }]
    }

    fn new_box(&self, ty: TypeId, words: &[u64]) -> Result<u64, OutOfMemory> {
        self.new_cell(size_of_val(words), 0, ty.0, |header, data| {
            // SAFETY: the cell is followed by room for the words.
            unsafe { copy_value(words, data, size_of_val(words)) };
            BoxCell { header, data: data.into() }
        })
    }
}

/// A reference, tied to the borrow that keeps its cell from being freed.
#[derive(Clone, Copy)]
pub(crate) struct Handle<'h> {
    heap: &'h Heap,
    word: u64,
}

/// Copies the first `size` bytes of a value's words.
///
/// # Safety
/// `target` has room for them, and is not inside `words`.
#[inline(always)]
unsafe fn copy_value(words: &[u64], target: NonNull<u8>, size: usize) {
    debug_assert!(size <= size_of_val(words));
    // SAFETY: the caller's promise.
    unsafe {
        match size {
            WORD => target.cast().write(words[0]),
            _ => target.as_ptr().copy_from_nonoverlapping(words.as_ptr().cast(), size),
        }
    }
}
