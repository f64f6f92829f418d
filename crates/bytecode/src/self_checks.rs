//! The switch for the checks that the VM makes on its own work. They find faults in the VM, never in a script.
//!
//! Debug assertions alone do not turn them on, because games are developed in debug builds and the checks slow scripts
//! down. Every other crate reads the switch from here, so the checks are on in all or in none.

/// Whether the checks are on. They need the `self-checks` feature, which this workspace's tests and fuzzers turn on.
///
/// They need debug assertions too. Cargo shares features across a workspace, and this keeps them out of every release
/// build, so that `cargo test --release` tests the code that ships.
pub const SELF_CHECKS: bool = cfg!(all(feature = "self-checks", debug_assertions));

/// Like [`assert!`], but only in a build with [`SELF_CHECKS`]. Use it in place of [`debug_assert!`].
#[macro_export]
macro_rules! self_check {
    ($($arguments:tt)+) => {
        if $crate::SELF_CHECKS {
            assert!($($arguments)+);
        }
    };
}

/// Like [`assert_eq!`], but only in a build with [`SELF_CHECKS`].
#[macro_export]
macro_rules! self_check_eq {
    ($($arguments:tt)+) => {
        if $crate::SELF_CHECKS {
            assert_eq!($($arguments)+);
        }
    };
}

#[cfg(all(test, debug_assertions))]
mod tests {
    #[test]
    #[should_panic(expected = "out of order")]
    fn a_failed_check_panics_in_the_tests() {
        self_check!([2, 1].is_sorted(), "out of order");
    }
}
