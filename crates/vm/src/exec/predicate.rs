//! A script function that the library asks about an array's elements, many times over. It is looked up and checked
//! once, and after that elements go straight into its registers. See [`exec`](super) for the invariants.

use bpvm_object::{Root, TypeId};

use super::function_values::Callable;
use super::registers::{array, copy_words, owner_of};
use crate::op::{Entry, HEADER};
use crate::{Call, Error, Machine};

/// A function of `N` elements that gives a `bool`, with a copy of the array. It lasts no longer than its library call,
/// so its code stays linked.
pub(crate) struct Predicate<const N: usize> {
    pub items: Root,
    pub len: usize,
    items_word: u64,
    element_bytes: usize,
    entry: Entry,
    /// The call's own argument keeps it alive.
    function: Callable,
}

impl<const N: usize> Predicate<N> {
    /// The call's arguments are the array and the function.
    pub fn new(call: &mut Call<'_>) -> Result<Self, Error> {
        let args = call.args();
        let (own, function) = (args.heap().root(&args.get(0))?, args.reference(1).function());
        let function = function.ok_or_else(|| Error::script("the function to call is none"))?;
        let function = Callable::of(function);
        let machine = call.machine();
        // SAFETY: the value is an argument of the call.
        let entry = unsafe { machine.value_code(function) }?;
        machine.with_room(|Machine { heap, .. }| {
            let own = heap.array_in(&own);
            let (copy, element) = (own.copy()?, own.element_type());
            // SAFETY: the entry has just been linked.
            let callee = unsafe { owner_of(entry).get() };
            assert!(*callee.params == [element; N] && callee.result == Some(TypeId::BOOL));
            Ok(Self {
                items: heap.root(&bpvm_object::Value::Array(copy))?,
                len: copy.len(),
                items_word: copy.word(),
                element_bytes: heap.type_info(element).size,
                entry,
                function,
            })
        })
    }

    /// Calls the function on the elements at these positions. `CHECKS` may be false if [`Machine::must_check_entry`] is.
    #[inline]
    pub fn holds<const CHECKS: bool>(&self, machine: &mut Machine, positions: [usize; N]) -> Result<bool, Error> {
        // SAFETY: the copy is rooted, the positions are checked, and the function takes `N` of its elements and gives a
        // `bool`. The frame has room for them.
        unsafe {
            if machine.is_orphaned(self.function) {
                return Err(Error::script("the function to call is none: its object was destroyed"));
            }
            let (callee, items) = (owner_of(self.entry).get(), array(self.items_word));
            let frame = machine.stack.next_frame(callee.argument_words)?;
            frame.at(HEADER).write(self.function.first_word);
            let mut next = frame.at(HEADER + u32::from(self.function.first_word != 0));
            for position in positions {
                assert!(position < items.len.get());
                let (element, words) =
                    (items.data.get().add(position * self.element_bytes), self.element_bytes.div_ceil(8));
                match self.element_bytes {
                    1 => next.write(element.read().into()),
                    _ => copy_words(element.cast().as_ptr(), next.as_ptr(), words),
                }
                next = next.add(words);
            }
            machine.enter_checking::<CHECKS>(callee, frame)?;
            Ok(frame.at(HEADER).read() != 0)
        }
    }
}
