//! Executable instructions as text, for tests and for those who work on the linker. Addresses are left out.

use std::fmt::{Debug, Formatter, Result};

use super::{Address, Branch, Element, Instruction, ObjectField, Top};

macro_rules! listed {
    ($($ty:ty: |$this:pat_param| $($text:expr),+;)*) => {$(
        impl Debug for $ty {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result {
                let $this = self;
                write!(f, $($text),+)
            }
        }
    )*};
}

listed! {
    ObjectField: |ObjectField { object, offset }| "{:?}.{}", object, offset;
    Element: |Element { array, index, stride, offset }| "{:?}[{:?} * {} + {}]", array, index, stride, offset;
    Branch: |Branch { to, .. }| "{:+}", to / size_of::<Instruction>() as i32;
    Top: |Top(register)| "r{}", register;
}

impl<T> Debug for Address<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str("_")
    }
}
