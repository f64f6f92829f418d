//! Keeps the compiler's thread off the core that runs the game.
//!
//! In a virtual machine, Linux tends to wake a thread on the core that woke it, even while another is idle. The game then stands still for
//! as long as the compiler runs.
//!
//! # Invariants
//! A thread is named only through a borrow of its `JoinHandle`, so it has been neither joined nor detached.

use std::os::unix::thread::JoinHandleExt;
use std::thread::JoinHandle;

/// Lets a thread run wherever the calling thread may, except where that is running now. It is only a hint, so failures are ignored. The
/// system refuses an empty set of cores, which leaves the thread as it was.
pub fn keep_off_this_core(thread: &JoinHandle<()>) {
    let size = size_of::<libc::cpu_set_t>();
    // SAFETY: a set of cores is an array of integers, which has this size and a bit for each core below `CPU_SETSIZE`. The thread is
    // there by the invariant.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        let here = libc::sched_getcpu();
        if (0..libc::CPU_SETSIZE).contains(&here) && libc::sched_getaffinity(0, size, &mut cores) == 0 {
            libc::CPU_CLR(here as usize, &mut cores);
            libc::pthread_setaffinity_np(thread.as_pthread_t() as libc::pthread_t, size, &cores);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    fn allowed_cores() -> i32 {
        // SAFETY: a set of cores is an array of integers, and this is its size.
        unsafe {
            let mut cores: libc::cpu_set_t = std::mem::zeroed();
            assert_eq!(libc::sched_getaffinity(0, size_of_val(&cores), &mut cores), 0);
            libc::CPU_COUNT(&cores)
        }
    }

    #[test]
    fn the_thread_loses_one_core_unless_that_is_its_last_and_the_caller_loses_none() {
        let (before, (sender, receiver)) = (allowed_cores(), mpsc::channel());
        let thread = std::thread::spawn(move || {
            receiver.recv().unwrap();
            assert_eq!(allowed_cores(), (before - 1).max(1));
        });
        super::keep_off_this_core(&thread);
        super::keep_off_this_core(&thread);
        sender.send(()).unwrap();
        thread.join().unwrap();
        assert_eq!(allowed_cores(), before);
    }
}
