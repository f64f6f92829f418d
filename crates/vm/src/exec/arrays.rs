//! The slow paths of instructions on arrays: changes to an array that is read-only or has cursors or parked values
//! to adjust, and loops that need more than a handler can do.
//! See [`exec`](super) for the invariants.

use bpvm_object::{Array, Change};

use super::cpu::{Cpu, Pause};
use super::dispatch::Row;
use super::driver::PcAndFrame;
use super::instructions::rows;
use super::registers::{Frame, array};
use crate::op::{Instruction, Op, Outs};
use crate::{Error, Machine};

impl Machine {
    /// Announces an instruction's change to its array, and then makes it. It gives what the instruction goes on to ask
    /// for, if anything.
    ///
    /// # Safety
    /// The instruction has paused because of its array's flags. If it pushes, the array has room.
    pub(super) unsafe fn change_array(&mut self, pc: *const Instruction, frame: Frame) -> Result<Option<Pause>, Error> {
        // SAFETY: the caller's promise, so the operands have their types. A row's form `<0>` works for any element,
        // and an `ElementAddress` pauses only if it writes, which is its form `<1>`.
        unsafe {
            let array_in = |register| Array::from_word(&self.heap, frame.word(register));
            // An instruction that is about to fail changes nothing.
            let (array, change) = match (*pc).op {
                Op::StoreElement { element, .. }
                | Op::StoreElementBool { element, .. }
                | Op::StoreElementReference { element, .. }
                | Op::StoreElements { element, .. }
                | Op::ElementAddress { element, .. } => {
                    let (array, index) = (array_in(element.array), usize::try_from(frame.int(element.index)).ok());
                    (array, index.filter(|&index| index < array.len()).map(Change::Store))
                }
                Op::StoreCell { cell, .. } => {
                    (array_in(cell), (!array_in(cell).is_empty()).then_some(Change::Store(0)))
                }
                Op::Push { array, .. } | Op::PushBool { array, .. } | Op::PushMany { array, .. } => {
                    (array_in(array), Some(Change::Insert(array_in(array).len())))
                }
                Op::Pop { src, .. } => (array_in(src), array_in(src).len().checked_sub(1).map(Change::Remove)),
                _ => unreachable!("no other instruction changes an array"),
            };
            array.check_writable()?;
            if let Some(change) = change {
                array.announce(change)?;
            }

            let step = match (*pc).op {
                Op::StoreElement { .. } => rows::StoreElement::<0>::step,
                Op::StoreElementBool { .. } => rows::StoreElementBool::<0>::step,
                Op::StoreElementReference { .. } => rows::StoreElementReference::<0>::step,
                Op::StoreElements { .. } => rows::StoreElements::<0>::step,
                Op::StoreCell { .. } => rows::StoreCell::<0>::step,
                Op::ElementAddress { .. } => rows::ElementAddress::<1>::step,
                Op::Push { .. } => rows::Push::<0>::step,
                Op::PushBool { .. } => rows::PushBool::<0>::step,
                Op::PushMany { .. } => rows::PushMany::<0>::step,
                _ => rows::Pop::<0>::step,
            };
            let mut cpu = Cpu::new(pc, frame, self, 0);
            cpu.has_announced = true;
            Ok(step(&mut cpu).err())
        }
    }

    /// # Safety
    /// The instruction has paused with [`Pause::Loop`].
    pub(super) unsafe fn serve_loop(&mut self, pc: *const Instruction, frame: Frame) -> Result<PcAndFrame, Error> {
        // SAFETY: the caller's promise. The innermost loop is the instruction's own, and gives positions in its array.
        unsafe {
            let (dst, stride, to) = match (*pc).op {
                Op::OpenCursor { .. } => {
                    self.heap.loops().make_room();
                    return Ok((pc, frame));
                }
                Op::CloseCursor {} => {
                    self.heap.loops().close_any();
                    return Ok((pc.add(1), frame));
                }
                Op::NextAtCursor { dst, to } => (Outs(dst.0, 1), size_of::<u64>() as u32, to),
                Op::NextManyAtCursor { dst, stride, to } | Op::NextPositionAtCursor { dst, stride, to, .. } => {
                    (dst, stride, to)
                }
                _ => unreachable!("no other instruction has a cursor"),
            };
            let Some(position) = self.heap.loops().advance() else { return Ok((pc.add(1), frame)) };
            frame.load_element(dst, array(self.heap.loops().innermost().array.get()), position, stride);
            if let Op::NextPositionAtCursor { position: register, .. } = (*pc).op {
                frame.set(register, position as u64);
            }
            self.meter.burn()?;
            Ok((pc.byte_offset(to.to as isize), frame))
        }
    }
}
