//! A slab in pages. A plain one is copied each time that it doubles, which holds up a frame once it is large, and it can
//! never give back the room of entries that have gone.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use slab::Slab;

/// The entries in a page.
const PAGE: u32 = 2048;

/// A new entry goes in the first page that has room. So its key is at most one more than any key that was used before.
pub(super) struct PagedSlab<T> {
    pages: Vec<Slab<T>>,
    with_room: BTreeSet<u32>,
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
    pub fn get(&self, key: u32) -> Option<&T> {
        self.pages.get((key / PAGE) as usize)?.get((key % PAGE) as usize)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, key: u32) -> Option<&mut T> {
        self.pages.get_mut((key / PAGE) as usize)?.get_mut((key % PAGE) as usize)
    }

    /// The key that the next entry will get.
    #[inline]
    pub fn vacant_key(&self) -> u32 {
        match self.with_room.first() {
            Some(&number) => number * PAGE + self.pages[number as usize].vacant_key() as u32,
            None => self.pages.len() as u32 * PAGE,
        }
    }

    pub fn insert(&mut self, value: T) -> u32 {
        let number = self.with_room.first().copied().unwrap_or(self.pages.len() as u32);
        if number as usize == self.pages.len() {
            self.pages.push(Slab::new());
            self.with_room.insert(number);
        }
        let page = &mut self.pages[number as usize];
        let old_capacity = page.capacity();
        let key = number * PAGE + page.insert(value) as u32;
        self.capacity += page.capacity() - old_capacity;
        self.len += 1;
        if page.len() == PAGE as usize {
            self.with_room.remove(&number);
        }
        key
    }

    pub fn remove(&mut self, key: u32) -> T {
        let (number, page) = (key / PAGE, &mut self.pages[(key / PAGE) as usize]);
        if page.len() == PAGE as usize {
            self.with_room.insert(number);
        }
        let value = page.remove((key % PAGE) as usize);
        self.len -= 1;
        // The first page stays, since a small game may empty it in every frame.
        if page.is_empty() && number > 0 {
            self.capacity -= std::mem::take(page).capacity();
        }
        value
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        let pages = self.pages.iter().zip(0..);
        pages.flat_map(|(page, number)| page.iter().map(move |(key, value)| (number * PAGE + key as u32, value)))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.pages.iter_mut().flatten().map(|(_, value)| value)
    }
}

impl<T> Default for PagedSlab<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), with_room: BTreeSet::new(), len: 0, capacity: 0 }
    }
}

impl<T> Index<u32> for PagedSlab<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, key: u32) -> &T {
        self.get(key).expect("the key is in use")
    }
}

impl<T> IndexMut<u32> for PagedSlab<T> {
    #[inline(always)]
    fn index_mut(&mut self, key: u32) -> &mut T {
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
    assert_eq!(slab.bytes(), 2 * PAGE as usize * size_of::<u32>());
    assert!(slab.iter().all(|(key, &value)| key == value) && slab.iter().count() == slab.len());
    for key in PAGE - 1..2 * PAGE + 1 {
        assert_eq!((slab.vacant_key(), slab.insert(key)), (key, key));
    }
    assert_eq!(slab.vacant_key(), 3 * PAGE);
}
