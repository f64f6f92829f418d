//! Untyped access to registers and cells. Everything here trusts linked code; see [`exec`](super) for the invariants.
//!
//! Words are copied with volatile reads. Otherwise LLVM joins them into wide loads, which stall on the narrow stores
//! that have just written them, or into a call to `memcpy`, which costs more than a few words do.

use std::array::from_fn;
use std::ptr::NonNull;

pub use bpvm_jit::abi::header;
use bpvm_object::raw::{self, ArrayCell, Slot};
use bpvm_object::{Array, ClosureShape, Fault, FunctionValue, Heap, OutOfMemory, Selector, TypeId, Value, WORD};

use crate::library::rotations::Quat;
use crate::link::Linked;
use crate::op::{Address, Entry, F32_ROW, In, In3, Ins, Op, Out, Out3, Outs};

const SMALL_WORDS: usize = 6;

/// The registers of one call.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[repr(transparent)]
pub struct Frame(pub NonNull<u64>);

// SAFETY: a frame points into its machine's stack, which goes with it to another thread.
unsafe impl Send for Frame {}

/// Makes each function `pub unsafe` and always inlined, with the one safety contract that they all share.
macro_rules! unsafe_fns {
    ($($(#[$doc:meta])* fn $name:ident $(<$life:lifetime>)? ($($params:tt)*) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        /// The operands are those of a linked instruction that is running, or keep the same invariants.
        #[inline(always)]
        pub unsafe fn $name $(<$life>)? ($($params)*) $(-> $result)? {
            // SAFETY: the caller's promise.
            unsafe { $body }
        }
    )*};
}

pub(super) use unsafe_fns;

impl Frame {
    /// A number that is greater for a deeper frame.
    #[inline(always)]
    pub fn address_word(self) -> usize {
        self.0.addr().get()
    }

    unsafe_fns! {
        fn at(self, register: u32) -> NonNull<u64> { self.0.add(register as usize) }
        fn word(self, src: In) -> u64 { self.at(src.0).read() }
        fn int(self, src: In) -> i64 { self.word(src) as i64 }
        fn float(self, src: In) -> f64 { self.at(src.0).cast().read() }
        fn vec3(self, src: In3) -> [f64; 3] { read_vec3(self.at(src.0)) }
        fn quat(self, src: Ins) -> Quat {
            let [x, y, z] = read_vec3(self.at(src.0));
            [x, y, z, self.at(src.0 + 3).cast().read_volatile()]
        }
        /// The registers must not be written while the slice is in use.
        fn words<'a>(self, src: Ins) -> &'a [u64] { std::slice::from_raw_parts(self.at(src.0).as_ptr(), src.1 as usize) }
        fn set(self, dst: Out, word: u64) { self.at(dst.0).write(word) }
        fn set_int(self, dst: Out, value: i64) { self.set(dst, value as u64) }
        fn set_bool(self, dst: Out, value: bool) { self.set(dst, value.into()) }
        fn set_float(self, dst: Out, value: f64) { self.at(dst.0).cast().write(value) }
        fn set_vec3(self, dst: Out3, axes: [f64; 3]) { self.at(dst.0).cast().write(axes) }
        fn set_quat(self, dst: Outs, parts: Quat) {
            // Volatile, or LLVM pairs up the arithmetic before this, and the shuffles take longer than that saves.
            for (position, part) in parts.into_iter().enumerate() {
                self.at(dst.0).add(position).cast().write_volatile(part);
            }
        }
        /// Copies a row of up to [`F32_ROW`] numbers from the heap. It reads them all first, so that no read waits for a write.
        fn widen_in(self, dst: Outs, source: NonNull<f32>) {
            let count = (dst.1 as usize).min(F32_ROW);
            let row: [f32; F32_ROW] = from_fn(|part| if part < count { source.add(part).read_volatile() } else { 0.0 });
            for (part, &number) in row.iter().enumerate().take(count) {
                self.at(dst.0).add(part).cast().write(f64::from(number));
            }
        }
        /// Copies such a row to the heap.
        fn narrow_out(self, src: Ins, target: NonNull<f32>) {
            let (count, source) = ((src.1 as usize).min(F32_ROW), self.at(src.0).cast::<f64>());
            let row: [f64; F32_ROW] = from_fn(|part| if part < count { source.add(part).read_volatile() } else { 0.0 });
            for (part, &number) in row.iter().enumerate().take(count) {
                target.add(part).write_volatile(number as f32);
            }
        }
        /// Copies to the heap.
        fn copy_out(self, src: Ins, target: NonNull<u64>) { copy_words(self.at(src.0).as_ptr(), target.as_ptr(), src.1 as usize) }
        /// Copies from the heap.
        fn copy_in(self, dst: Outs, source: NonNull<u64>) { copy_words(source.as_ptr(), self.at(dst.0).as_ptr(), dst.1 as usize) }
        fn new_closure(self, heap: &Heap, shape: ClosureShape, captures: Ins) -> Result<u64, OutOfMemory> {
            let object = if shape.uses_object { self.word(In(captures.0)) } else { 0 };
            let (bytes, fill) = (captures.1 as usize * WORD, |data: NonNull<u8>| self.copy_out(captures, data.cast()));
            Ok(FunctionValue::new_closure(heap, shape.ty, shape.selector, shape.record, object, bytes, fill)?.word())
        }
        fn new_cell(self, heap: &Heap, ty: TypeId, src: Ins, is_bool: bool) -> Result<u64, OutOfMemory> {
            let bytes = if is_bool { 1 } else { src.1 as usize * WORD };
            let fill = |data: NonNull<u8>| if is_bool { data.write(self.word(In(src.0)) as u8) } else { self.copy_out(src, data.cast()) };
            Ok(Array::new_cell(heap, ty, bytes, fill)?.word())
        }
        /// Copies an element of any size, which must be there.
        fn load_element(self, dst: Outs, array: &ArrayCell, position: usize, stride: u32) {
            let element = array.data.get().add(position * stride as usize);
            match stride {
                1 => self.set_bool(Out(dst.0), element.cast().read()),
                _ => self.copy_in(dst, element.cast()),
            }
        }
    }
}

unsafe_fns! {
    fn read_vec3(source: NonNull<u64>) -> [f64; 3] {
        let axes = source.cast::<f64>();
        [axes.read_volatile(), axes.add(1).read_volatile(), axes.add(2).read_volatile()]
    }

    /// Copies the first word first, so the two may overlap only if the target starts no later than the source.
    fn copy_words(source: *const u64, target: *mut u64, count: usize) {
        let copy = |word: usize| target.add(word).write(source.add(word).read_volatile());
        // Spelled out, because most values are this small and an unrolled loop is slow to start.
        for word in 0..SMALL_WORDS {
            if word >= count {
                return;
            }
            copy(word);
        }
        for word in SMALL_WORDS..count {
            copy(word);
        }
    }

    fn array<'a>(word: u64) -> &'a ArrayCell { raw::cell(word) }

    /// The entry point that an object's class has on record for a method.
    fn dispatch(object: u64, selector: Selector) -> Option<Entry> {
        let entry = raw::cell::<Slot>(object).class().user_table.get(selector.0 as usize);
        (entry != 0).then(|| Address::from_word(entry))
    }

    /// Where an object's `@fold` property is, and whether that is among the constants of its class.
    fn folded(object: u64, slot: u32) -> (NonNull<u8>, bool) {
        let object = raw::cell::<Slot>(object);
        let table = object.class().folds();
        let entry = *table.entries().get_unchecked(slot as usize);
        (table.base(entry, object.data.get()).add(entry.offset()), entry.is_constant())
    }

    /// The function that starts at an entry point.
    fn owner_of(entry: Entry) -> Address<Linked> {
        match (*entry.pointer().sub(1)).op {
            Op::Header { owner, .. } => owner,
            _ => std::hint::unreachable_unchecked(),
        }
    }

    /// Reads the registers of a value. The scalars are spelled out so that a typed caller compiles to a test and a load.
    fn read_value<'h>(heap: &'h Heap, ty: TypeId, source: NonNull<u64>) -> Value<'h> {
        match ty {
            TypeId::INT => Value::Int(source.read() as i64),
            TypeId::FLOAT => Value::Float(source.cast().read()),
            _ => heap.read(ty, source.cast()),
        }
    }

    /// Writes a value to registers if it fits their type, and returns how many it took.
    fn write_value(heap: &Heap, ty: TypeId, value: &Value<'_>, target: NonNull<u64>) -> Result<usize, Fault> {
        let Some(word) = heap.encode_word(ty, value) else { return write_encoded(heap, ty, value, target) };
        target.write(word);
        Ok(1)
    }
}

/// Changes a row of `f32` fields in place, by arithmetic on floats.
///
/// # Safety
/// There are that many at the address.
#[inline(always)]
pub unsafe fn update_row<const N: usize>(place: NonNull<u64>, change: impl FnOnce([f64; N]) -> [f64; N]) {
    let place = place.cast::<f32>();
    // SAFETY: the caller's promise.
    unsafe {
        let new = change(from_fn(|part| place.add(part).read_volatile().into()));
        for (part, number) in new.into_iter().enumerate() {
            place.add(part).write_volatile(number as f32);
        }
    }
}

/// # Safety
/// As for [`write_value`].
#[inline(never)]
unsafe fn write_encoded(heap: &Heap, ty: TypeId, value: &Value<'_>, target: NonNull<u64>) -> Result<usize, Fault> {
    let words = heap.encode(ty, value)?;
    // SAFETY: the target has room for a value of this type.
    unsafe { copy_words(words.as_ptr(), target.as_ptr(), words.len()) };
    Ok(words.len())
}

impl<T> Address<T> {
    /// Asks the processor to bring it into the cache, if there is a way to ask.
    #[inline(always)]
    pub fn prefetch(self) {
        // SAFETY: a prefetch reads nothing and cannot fault, and every x86-64 processor has it.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(self.pointer().cast());
        }
    }

    unsafe_fns! {
        /// What linked code points at, which lives for as long as that code does.
        fn get<'a>(self) -> &'a T { &*self.pointer() }
    }
}

/// Records the entry point of a method in a class's dispatch table, or takes it out.
pub(crate) fn set_dispatch(class: &bpvm_object::Class, selector: Selector, entry: Option<Entry>) {
    // SAFETY: this crate runs the heap, and the code cache takes an entry out before it drops the code.
    unsafe { class.user_table.set(selector.0 as usize, entry.map_or(0, Address::word)) }
}
