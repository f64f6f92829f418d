//! What the interpreter does rarely: link a callee, grow a container, and put a failure into words. Keeping it out of
//! line leaves the machine's registers to the fast paths. See [`exec`](super) for the invariants.

use bpvm_bytecode::{ArithmeticError, disasm};
use bpvm_object::raw::{self, Slot};
use bpvm_object::{Array, Class, Fault, FunctionValue, IntWidth, Kind, Map, Object, PinSet, Selector};

use super::registers::Frame;
use super::stack::Stack;
use crate::op::{Address, Ins, Op};
use crate::{Error, Machine};

/// Why the interpreter stopped, in as little as it takes to work out the message afterwards.
pub enum Trap {
    Arithmetic(ArithmeticError),
    /// This word was used, and is `none` or destroyed.
    Gone(u64),
    Index {
        index: i64,
        len: usize,
    },
    ReadOnly(&'static str),
    Folded,
    EmptyArray,
    MissingKey {
        map: u64,
        key: Ins,
    },
    MapChanged,
    TooDeep,
    StackFull,
    Error(Error),
}

impl Machine {
    /// # Safety
    /// The stack records the instruction that trapped, and its registers are as it found them.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn explain(&mut self, trap: Trap) -> Error {
        let (function, position) = self.code.locate(self.stack.stop.op);
        let is_arithmetic = matches!(trap, Trap::Arithmetic(_));
        let site = if is_arithmetic { function.arithmetic_site_at(position) } else { function.site_at(position) };
        let sources = &self.heap.schema().program().sources;
        let subject = function.subject(site).map(|span| disasm::abridged(sources.text(span)));
        let subject = subject.map_or_else(|| "the value".into(), |text| format!("`{text}`"));
        let message = match trap {
            Trap::Error(error) => return self.traced(error),
            Trap::TooDeep => return self.traced(self.stack.too_deep()),
            Trap::StackFull => return self.traced(Stack::full()),
            Trap::Arithmetic(error) => error.to_string(),
            Trap::Gone(0) => format!("{subject} is none"),
            Trap::Gone(_) => format!("{subject} is none: its object was destroyed"),
            Trap::Index { index, len } => format!("index {index} is out of range for {subject}, whose length is {len}"),
            Trap::Folded => Fault::Folded.to_string(),
            Trap::ReadOnly(container) => Fault::ReadOnly(container).to_string(),
            Trap::EmptyArray => "cannot `pop` an empty array".into(),
            Trap::MapChanged => format!("the map {subject} changed during a loop over it: a key was added or removed"),
            Trap::MissingKey { map, key } => {
                // SAFETY: the instruction's operands are a map and a key of its key type.
                let key = unsafe {
                    let ty = Map::from_word(&self.heap, map).entry_types().0;
                    self.heap.read(ty, self.stack.stop.frame.at(key.0).cast())
                };
                format!("{subject} has no key {}", disasm::abridged(self.heap.quote(&key).unwrap_or_default()))
            }
        };
        let mut error = self.traced(Error::script(message));
        let innermost = function.trace(function.site_at(position)).count();
        error.trace.splice(..innermost, function.trace(site));
        error
    }

    /// Links the callee of an [`Op::Call`], and writes it into the instruction for next time.
    #[cold]
    #[inline(never)]
    pub(super) fn link_call(&mut self, call: Address<Op>) -> Result<Address<Op>, Error> {
        let (caller, position) = self.code.locate(call);
        let callee = caller.callee_at(position).clone();
        let found = self.link_callee(&callee)?;
        if self.config.cache {
            let (caller, position) = self.code.locate(call);
            caller.set_entry(position, found);
        }
        Ok(found)
    }

    /// # Safety
    /// `object` is an object.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn link_virtual(&mut self, object: u64, selector: Selector) -> Result<Address<Op>, Error> {
        // SAFETY: the caller's promise.
        self.link_method(unsafe { raw::cell::<Slot>(object) }.class().id, selector)
    }

    /// # Safety
    /// `function` is a function value with no receiver.
    #[inline(never)]
    pub(super) unsafe fn link_value(&mut self, function: u64) -> Result<Address<Op>, Error> {
        // SAFETY: the caller's promise.
        let function = unsafe { FunctionValue::from_word(&self.heap, function) };
        self.link_named(function.origin(), function.selector())
    }

    /// # Safety
    /// The stack records a safepoint, and the class has plain instances.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn new_after_collecting(&mut self, class: Address<Class>, pins: PinSet) -> Result<u64, Error> {
        // SAFETY: the caller's promise.
        self.with_room(|machine| Ok(unsafe { Object::new_plain(&machine.heap, class.get(), pins) }?.word()))
    }

    /// Makes room for one more element, or says why there is none.
    ///
    /// # Safety
    /// The stack records a safepoint that keeps the array alive.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn grow_array(&mut self, array: u64) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        self.with_room(|machine| Ok(unsafe { Array::from_word(&machine.heap, array) }.reserve_one()?))
    }

    /// # Safety
    /// The stack records a safepoint that keeps the map, the key and the value alive, and they have its types.
    #[inline(never)]
    pub(super) unsafe fn set_entry(&mut self, map: u64, key: &[u64], value: &[u64]) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        self.with_room(|machine| Ok(unsafe { Map::from_word(&machine.heap, map).insert_words(key, value) }?))
    }

    /// # Safety
    /// `value` is a value of this type.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn shade_value(&self, value: std::ptr::NonNull<u8>, ty: bpvm_object::TypeId) {
        // SAFETY: the caller's promise.
        unsafe { self.heap.shade_block(value, &self.heap.type_info(ty).references) }
    }

    /// Copies a map's next entry into registers, and returns the cursor after it.
    ///
    /// # Safety
    /// `map` is a map, and the registers from `first` on have room for its key and its value.
    #[inline(never)]
    pub(super) unsafe fn next_entry(&self, map: u64, cursor: u64, frame: Frame, first: u32) -> Option<u64> {
        // SAFETY: the caller's promise. An entry's value follows its key.
        unsafe {
            let (map, mut cursor) = (Map::from_word(&self.heap, map), cursor as usize);
            let (key, _) = map.next_entry(&mut cursor)?;
            let Kind::Map(key_type, value_type) = self.heap.type_info(map.ty()).kind else { return None };
            let words = self.heap.type_info(key_type).words() + self.heap.type_info(value_type).words();
            super::registers::copy_words(key.as_ptr(), frame.at(first).as_ptr(), words);
            Some(cursor as u64)
        }
    }

    /// # Safety
    /// `map` is a map, and the words are a value of its key type.
    #[inline(never)]
    pub(super) unsafe fn find_entry(&self, map: u64, key: &[u64]) -> Option<std::ptr::NonNull<u64>> {
        // SAFETY: the caller's promise.
        unsafe { Map::from_word(&self.heap, map).find(key) }
    }
}

/// # Safety
/// `place` holds an integer of this width.
#[inline(never)]
pub unsafe fn load_narrow(width: IntWidth, place: std::ptr::NonNull<u8>) -> Result<i64, Error> {
    // SAFETY: the caller's promise.
    Ok(unsafe { width.read(place) }?)
}

/// # Safety
/// `place` holds an integer of this width, and nothing borrows it.
#[inline(never)]
pub unsafe fn store_narrow(width: IntWidth, place: std::ptr::NonNull<u8>, value: i64) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    Ok(unsafe { width.write(place, value) }?)
}

/// The operators that have no instruction of their own.
#[inline(never)]
pub fn apply_rare(op: &Op, [a, b, c]: [u64; 3]) -> Result<u64, ArithmeticError> {
    match *op {
        Op::Unary { op, .. } => op.apply(a),
        Op::Binary { op, .. } => op.apply(a, b),
        Op::Maths { function, .. } => function.apply_maths([a, b, c]).expect("the linker passes only maths"),
        _ => unreachable!("the instruction is not an operator"),
    }
}
