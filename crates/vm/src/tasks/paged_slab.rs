//! A slab in pages. A plain one is copied each time that it doubles, which holds up a frame once it is large, and it can
//! never give back the room of entries that have gone.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use crate::op::Address;

/// The entries in a page. A page grows by doubling, and this many are still copied in a moment.
const PAGE: u32 = 1 << 14;
/// An empty first page keeps room for this many, since a small game may empty it in every frame.
const KEPT_ROOM: usize = 2048;

/// A new entry goes in the first page that has room. So its key is at most one more than any key that was used before.
pub(super) struct PagedSlab<T> {
    /// Most games need no other, so it is a step nearer.
    first: Page<T>,
    others: Vec<Page<T>>,
    /// The numbers of those of the others that have room.
    with_room: BTreeSet<u32>,
    len: usize,
    capacity: usize,
}

/// It is not the `slab` crate's, which cannot say where an entry is without reading it.
struct Page<T> {
    entries: Vec<Entry<T>>,
    /// The entry to use next. It is the number of entries if none is vacant.
    vacant: u32,
    len: u32,
}

enum Entry<T> {
    Used(T),
    /// It has the entry to use after it.
    Vacant(u32),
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
        self.entry(key)?.value()
    }

    #[inline(always)]
    pub fn get_mut(&mut self, key: u32) -> Option<&mut T> {
        if (key as usize) < self.first.entries.len() {
            return self.first.entries[key as usize].value_mut();
        }
        std::hint::cold_path();
        let page = self.others.get_mut((key / PAGE).checked_sub(1)? as usize)?;
        page.entries.get_mut((key % PAGE) as usize)?.value_mut()
    }

    /// Starts to bring an entry into the cache, and does not wait for it.
    #[inline(always)]
    pub fn prefetch(&self, key: u32) {
        if let Some(entry) = self.entry(key) {
            Address::of(std::ptr::from_ref(entry)).prefetch();
        }
    }

    #[inline(always)]
    fn entry(&self, key: u32) -> Option<&Entry<T>> {
        self.first.entries.get(key as usize).or_else(|| {
            std::hint::cold_path();
            self.others.get((key / PAGE).checked_sub(1)? as usize)?.entries.get((key % PAGE) as usize)
        })
    }

    /// The key that the next entry will get.
    #[inline]
    pub fn vacant_key(&self) -> u32 {
        if self.first.len < PAGE {
            return self.first.vacant;
        }
        match self.with_room.first() {
            Some(&number) => number * PAGE + self.others[number as usize - 1].vacant,
            None => (self.others.len() as u32 + 1) * PAGE,
        }
    }

    pub fn insert(&mut self, value: T) -> u32 {
        let key = self.vacant_key();
        let number = key / PAGE;
        if number as usize > self.others.len() {
            self.others.push(Page::new());
            self.with_room.insert(number);
        }
        let page = self.page_mut(number);
        let old_capacity = page.entries.capacity();
        page.insert(value);
        let (added, is_full) = (page.entries.capacity() - old_capacity, page.len == PAGE);
        self.capacity += added;
        self.len += 1;
        if is_full {
            self.with_room.remove(&number);
        }
        key
    }

    pub fn remove(&mut self, key: u32) -> T {
        let number = key / PAGE;
        if number > 0 && self.page_mut(number).len == PAGE {
            self.with_room.insert(number);
        }
        let page = self.page_mut(number);
        let value = page.remove(key % PAGE);
        if page.len == 0 && (number > 0 || page.entries.capacity() > KEPT_ROOM) {
            let freed = std::mem::replace(page, Page::new()).entries.capacity();
            self.capacity -= freed;
        }
        self.len -= 1;
        value
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        let pages = std::iter::once(&self.first).chain(&self.others).zip(0..);
        let entries = pages.flat_map(|(page, number)| page.entries.iter().zip(number * PAGE..));
        entries.filter_map(|(entry, key)| Some((key, entry.value()?)))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        let pages = std::iter::once(&mut self.first).chain(&mut self.others);
        pages.flat_map(|page| &mut page.entries).filter_map(Entry::value_mut)
    }

    fn page_mut(&mut self, number: u32) -> &mut Page<T> {
        if number == 0 { &mut self.first } else { &mut self.others[number as usize - 1] }
    }
}

impl<T> Page<T> {
    fn new() -> Self {
        Self { entries: Vec::new(), vacant: 0, len: 0 }
    }

    fn insert(&mut self, value: T) {
        let position = self.vacant;
        if position as usize == self.entries.len() {
            self.entries.push(Entry::Vacant(position + 1));
        }
        match std::mem::replace(&mut self.entries[position as usize], Entry::Used(value)) {
            Entry::Vacant(next) => self.vacant = next,
            Entry::Used(_) => unreachable!("the entry is vacant"),
        }
        self.len += 1;
    }

    fn remove(&mut self, position: u32) -> T {
        let removed = std::mem::replace(&mut self.entries[position as usize], Entry::Vacant(self.vacant));
        let Entry::Used(value) = removed else { unreachable!("the key is in use") };
        self.vacant = position;
        self.len -= 1;
        value
    }
}

impl<T> Entry<T> {
    #[inline(always)]
    fn value(&self) -> Option<&T> {
        if let Self::Used(value) = self { Some(value) } else { None }
    }

    #[inline(always)]
    fn value_mut(&mut self) -> Option<&mut T> {
        if let Self::Used(value) = self { Some(value) } else { None }
    }
}

impl<T> Default for PagedSlab<T> {
    fn default() -> Self {
        Self { first: Page::new(), others: Vec::new(), with_room: BTreeSet::new(), len: 0, capacity: 0 }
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
