//! Keeps threaded dispatch from overflowing the thread's own stack.
//!
//! A handler ends by calling the next one. The compiler should make that call a jump, but nothing obliges it to, and
//! each call that it leaves takes some stack. So the stack pointer is compared with a [`Floor`] at every loop turn,
//! call and return, and at the checks that the linker puts into long straight code. Once it has sunk below, the
//! handlers return to the driver, which frees all their frames. Where the calls are jumps, that never happens.
//!
//! A native is run only above the floor, so calls that nest through Rust do not add up what their handlers have taken.

use crate::Machine;

/// How far the stack may grow below the driver. It is ample for the frame of one optimised handler.
const ALLOWANCE: usize = 2 << 10;

/// The address below which handlers stop calling each other.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Floor(usize);

impl Floor {
    /// The floor for the handlers that the caller is about to start.
    #[inline(always)]
    pub fn below_here() -> Self {
        Self(stack_pointer().map_or(0, |address| address.wrapping_sub(ALLOWANCE)))
    }
}

/// Whether the stack has grown past the machine's floor.
///
/// # Safety
/// The machine is alive.
#[inline(always)]
pub unsafe fn is_past_floor(machine: *const Machine) -> bool {
    cfg_select! {
        // Comparing in place saves copying the stack pointer, which counts in a loop of fifteen instructions.
        all(threaded, target_arch = "x86_64") => {
            // SAFETY: the caller's promise. It reads the floor, which is one word, and changes only the flags.
            unsafe {
                std::arch::asm!(
                    "cmp rsp, [{machine} + {floor}]",
                    "jb {past}",
                    machine = in(reg) machine.expose_provenance(),
                    floor = const std::mem::offset_of!(Machine, stack.stop.floor),
                    past = label {
                        std::hint::cold_path();
                        return true;
                    },
                    options(readonly, nostack),
                );
            }
            false
        }
        _ => {
            // SAFETY: the caller's promise.
            stack_pointer().is_some_and(|address| address < unsafe { (*machine).stack.stop.floor.0 })
        }
    }
}

/// There is no need for it without threading. The address of a local would do on any processor, but taking one keeps
/// the compiler from making a call a jump.
#[inline(always)]
fn stack_pointer() -> Option<usize> {
    cfg_select! {
        all(threaded, target_arch = "x86_64") => {
            let address;
            // SAFETY: it only copies a register.
            unsafe { std::arch::asm!("mov {}, rsp", out(reg) address, options(nomem, nostack, preserves_flags)) };
            Some(address)
        }
        all(threaded, target_arch = "aarch64") => {
            let address;
            // SAFETY: it only copies a register.
            unsafe { std::arch::asm!("mov {}, sp", out(reg) address, options(nomem, nostack, preserves_flags)) };
            Some(address)
        }
        not(threaded) => None,
    }
}
