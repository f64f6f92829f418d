//! A slab in pages. A plain one is copied each time that it doubles, which holds up a frame once it is large, and it can
//! never give back the room of entries that have gone.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use slab::Slab;

/// The entries in a page.
const PAGE: usize = 2048;

/// A new entry goes in the first page that has room. So its key is at most one more than any key that was used before.
pub(super) struct PagedSlab<T> {
    pages: Vec<Slab<T>>,
    with_room: BTreeSet<usize>,
    len: usize,
    capacity: usize,
}

impl<T> PagedSlab<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn bytes(&self) -> usize {
        self.capacity * size_of::<T>()
    }

    #[inline(always)]
    pub fn get(&self, key: usize) -> Option<&T> {
        self.pages.get(key / PAGE)?.get(key % PAGE)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, key: usize) -> Option<&mut T> {
        self.pages.get_mut(key / PAGE)?.get_mut(key % PAGE)
    }

    /// The key that the next entry will get.
    #[inline]
    pub fn vacant_key(&self) -> usize {
        match self.with_room.first() {
            Some(&number) => number * PAGE + self.pages[number].vacant_key(),
            None => self.pages.len() * PAGE,
        }
    }

    pub fn insert(&mut self, value: T) -> usize {
        let number = self.with_room.first().copied().unwrap_or(self.pages.len());
        if number == self.pages.len() {
            self.pages.push(Slab::new());
            self.with_room.insert(number);
        }
        let page = &mut self.pages[number];
        let old_capacity = page.capacity();
        let key = number * PAGE + page.insert(value);
        self.capacity += page.capacity() - old_capacity;
        self.len += 1;
        if page.len() == PAGE {
            self.with_room.remove(&number);
        }
        key
    }

    pub fn remove(&mut self, key: usize) -> T {
        let (number, page) = (key / PAGE, &mut self.pages[key / PAGE]);
        if page.len() == PAGE {
            self.with_room.insert(number);
        }
        let value = page.remove(key % PAGE);
        self.len -= 1;
        // The first page stays, since a small game may empty it in every frame.
        if page.is_empty() && number > 0 {
            self.capacity -= std::mem::take(page).capacity();
        }
        value
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &T)> {
        let pages = self.pages.iter().enumerate();
        pages.flat_map(|(number, page)| page.iter().map(move |(key, value)| (number * PAGE + key, value)))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (usize, &mut T)> {
        let pages = self.pages.iter_mut().enumerate();
        pages.flat_map(|(number, page)| page.iter_mut().map(move |(key, value)| (number * PAGE + key, value)))
    }
}

impl<T> Default for PagedSlab<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), with_room: BTreeSet::new(), len: 0, capacity: 0 }
    }
}

impl<T> Index<usize> for PagedSlab<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, key: usize) -> &T {
        self.get(key).expect("the key is in use")
    }
}

impl<T> IndexMut<usize> for PagedSlab<T> {
    #[inline(always)]
    fn index_mut(&mut self, key: usize) -> &mut T {
        self.get_mut(key).expect("the key is in use")
    }
}

#[test]
fn keys_are_dense_and_empty_pages_are_given_back() {
    let mut slab = PagedSlab::default();
    for key in 0..3 * PAGE {
        assert_eq!((slab.vacant_key(), slab.insert(key)), (key, key));
    }
    for key in PAGE - 1..2 * PAGE + 1 {
        assert_eq!(slab.remove(key), key);
    }
    assert_eq!(slab.bytes(), 2 * PAGE * size_of::<usize>());
    assert!(slab.iter().all(|(key, &value)| key == value) && slab.iter().count() == slab.len());
    for key in PAGE - 1..2 * PAGE + 1 {
        assert_eq!((slab.vacant_key(), slab.insert(key)), (key, key));
    }
    assert_eq!(slab.vacant_key(), 3 * PAGE);
}
