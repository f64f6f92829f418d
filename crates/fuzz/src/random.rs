//! Seeded choices. They take `&self`, so that one expression can make several.

use std::cell::RefCell;
use std::ops::RangeBounds;

pub struct Random(RefCell<fastrand::Rng>);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed).into())
    }

    pub fn seed(&self) -> u64 {
        self.0.borrow_mut().u64(..)
    }

    pub fn within(&self, range: impl RangeBounds<usize>) -> usize {
        self.0.borrow_mut().usize(range)
    }

    pub fn percent(&self, chance: usize) -> bool {
        self.within(0..100) < chance
    }

    pub fn pick<T>(&self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        (!items.is_empty()).then(|| items.swap_remove(self.within(0..items.len())))
    }

    /// One of the words in a text.
    pub fn word(&self, words: &'static str) -> &'static str {
        self.pick(words.split(' ')).expect("splitting gives at least one piece")
    }

    pub fn shuffle<T>(&self, items: &mut [T]) {
        (1..items.len()).for_each(|last| items.swap(last, self.within(0..=last)));
    }

    /// Tries ways of making something, each as often as its weight says, until one works or none is left.
    pub fn attempt<T>(&self, ways: &mut [(usize, &dyn Fn() -> Option<T>)]) -> Option<T> {
        loop {
            let total: usize = ways.iter().map(|(weight, _)| weight).sum();
            let mut rest = self.within(0..total.max(1));
            let (weight, make) =
                ways.iter_mut().find(|(weight, _)| rest.checked_sub(*weight).map(|less| rest = less).is_none())?;
            *weight = 0;
            if let Some(made) = make() {
                return Some(made);
            }
        }
    }
}

/// `one_of!(random; weight => value, ...)`, in which a value may use `?` to give way to another.
macro_rules! one_of {
    ($random:expr; $($weight:expr => $value:expr,)+) => {
        $random.attempt(&mut [$(($weight, &|| {
            let made = $value;
            Some(made)
        })),+])
    };
}
pub(crate) use one_of;
