//! Executable instructions as text, for tests and for those who work on the linker. Addresses are left out.

use std::fmt::{Debug, Formatter, Result};

use super::{
    Address, Branch, Divisor, Element, In, In3, InOut, Ins, Instruction, ObjectField, Out, Out3, Outs, Receiver, Top,
};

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
    In: |In(register)| "{}", if In(*register) == In::UNUSED { "_".into() } else { format!("r{}", register) };
    Out: |Out(register)| "r{}", register;
    InOut: |InOut(register)| "r{}", register;
    In3: |In3(first)| "{:?}", Ins(*first, 3);
    Out3: |Out3(first)| "{:?}", Ins(*first, 3);
    Outs: |Outs(first, len)| "{:?}", Ins(*first, *len);
    Receiver: |Receiver { register, is_self }| "r{}{}", register, if *is_self { "" } else { "?" };
    ObjectField: |ObjectField { object, offset }| "{:?}.{}", object, offset;
    Element: |Element { array, index, stride, offset }| "{:?}[{:?} * {} + {}]", array, index, stride, offset;
    Branch: |Branch { to, .. }| "{:+}", to / size_of::<Instruction>() as i32;
    Top: |Top(register)| "r{}", register;
    Divisor: |divisor| "{}", divisor.value;
}

impl Debug for Ins {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match *self {
            Ins(_, 0) => f.write_str("_"),
            Ins(first, 1) => write!(f, "r{first}"),
            Ins(first, len) => write!(f, "r{first}..r{}", first + len - 1),
        }
    }
}

impl<T> Debug for Address<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str("_")
    }
}
