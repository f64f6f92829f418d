//! The quick way across for a vector, a colour or any other type that is only floats.
//!
//! In the VM's registers such a value is a row of `f64`. A native's signature has already fixed its type, so it can be copied
//! with no look at that type or at its fields.

use super::{FromScript, ToScript};

/// The `FLOATS` of a struct, from those of its fields.
pub const fn floats_in(fields: &[usize]) -> usize {
    let (mut total, mut position) = (0, 0);
    while position < fields.len() {
        if fields[position] == 0 {
            return 0;
        }
        total += fields[position];
        position += 1;
    }
    total
}

/// Reads a field from the front of a row.
#[inline(always)]
pub fn take_floats<T: FromScript>(row: &mut &[f64]) -> Option<T> {
    T::from_floats(row.split_off(..T::FLOATS)?)
}

/// Writes a field to the front of a row.
#[inline(always)]
pub fn put_floats<T: ToScript>(field: &T, row: &mut &mut [f64]) {
    if let Some(front) = row.split_off_mut(..T::FLOATS) {
        field.to_floats(front);
    }
}
