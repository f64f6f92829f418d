//! Room on the stack for deep values.

/// Runs one level of a recursion that only the data bounds, such as through structs that hold each other as `any`.
#[inline]
pub(crate) fn recurse<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 1 << 20, level)
}
