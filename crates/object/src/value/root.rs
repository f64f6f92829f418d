//! Values kept alive from outside the heap. A root is dropped like any Rust value, on any thread, and the collector
//! notices at its next cycle. See [`value`](super) for the invariants.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Array, Fault, Heap, Object, Reference, TypeId, Value};

/// Keeps a value alive across collections.
#[derive(Clone, Debug)]
pub struct Root(Arc<Held>);

#[derive(Debug)]
struct Held {
    /// An `any`. Only a reload changes it.
    word: AtomicU64,
    /// The `any` that a reload has parked out of it, or 0.
    parked: AtomicU64,
    heap: Arc<()>,
}

#[derive(Default)]
pub(crate) struct Roots {
    /// Its address tells this heap from every other, even from one that is built later in the same place.
    identity: Arc<()>,
    held: RefCell<Vec<Root>>,
    /// See [`Heap::code_root`].
    of_code: RefCell<Vec<Root>>,
}

impl Heap {
    pub fn root(&self, value: &Value<'_>) -> Result<Root, Fault> {
        self.root_in(&self.roots.held, value)
    }

    /// A root for a constant that linked code loads. It is no part of the program's state, so a reload neither converts
    /// nor counts what only such roots hold. Their owner has to drop the ones that the reload has made out of date.
    pub fn code_root(&self, value: &Value<'_>) -> Result<Root, Fault> {
        self.root_in(&self.roots.of_code, value)
    }

    #[inline]
    fn root_in(&self, list: &RefCell<Vec<Root>>, value: &Value<'_>) -> Result<Root, Fault> {
        let root = Root(Arc::new(Held {
            word: self.encode(TypeId::ANY, value)?[0].into(),
            parked: 0.into(),
            heap: self.roots.identity.clone(),
        }));
        let mut held = list.borrow_mut();
        // Rooting need not allocate on the heap, so it cannot wait for a collection to forget dropped roots.
        if held.len() == held.capacity() {
            held.retain(Root::is_in_use);
            let live = held.len();
            held.reserve(live);
        }
        held.push(root.clone());
        Ok(root)
    }

    /// The roots that have not been dropped, except [those of code](Self::code_root).
    pub fn roots(&self) -> Vec<Root> {
        self.roots.held.borrow().iter().filter(|root| root.is_in_use()).cloned().collect()
    }

    /// Whether a root was made by this heap.
    #[inline]
    pub fn owns(&self, root: &Root) -> bool {
        Arc::ptr_eq(&root.0.heap, &self.roots.identity)
    }

    /// The `any` in one of this heap's roots.
    #[inline]
    pub fn word_of_root(&self, root: &Root) -> u64 {
        assert!(self.owns(root), "a root of another heap");
        root.word()
    }

    /// What one of this heap's roots points at.
    #[inline]
    pub fn reference(&self, root: &Root) -> Reference<'_> {
        // SAFETY: the root has kept its cell alive.
        unsafe { Reference::from_word(self, self.word_of_root(root)) }
    }

    /// The array that a root was made of.
    #[inline]
    pub fn array_in(&self, root: &Root) -> Array<'_> {
        self.reference(root).array().expect("the root was made of an array")
    }

    /// The object that a root was made of.
    #[inline]
    pub fn object_in(&self, root: &Root) -> Object<'_> {
        self.reference(root).object().expect("the root was made of an object")
    }

    /// The value of one of this heap's roots.
    #[inline]
    pub fn get(&self, root: &Root) -> Value<'_> {
        // SAFETY: the root has kept its cell alive.
        unsafe { self.value_of(self.word_of_root(root)) }
    }

    /// The value that one of this heap's roots held before an edit made it unfit, if any.
    pub fn parked_in_root(&self, root: &Root) -> Option<Value<'_>> {
        assert!(self.owns(root), "a root of another heap");
        // SAFETY: the root has kept its cell alive.
        (root.parked() != 0).then(|| unsafe { self.value_of(root.parked()) })
    }
}

/// Two roots are equal if they hold the very same cell.
impl PartialEq for Root {
    fn eq(&self, other: &Self) -> bool {
        self.word() == other.word() && Arc::ptr_eq(&self.0.heap, &other.0.heap)
    }
}

impl Eq for Root {}

/// An object's root keeps its hash for life, as an object's cell never moves.
impl Hash for Root {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.word().hash(state);
    }
}

impl Root {
    #[inline]
    fn word(&self) -> u64 {
        self.0.word.load(Ordering::Relaxed)
    }

    fn parked(&self) -> u64 {
        self.0.parked.load(Ordering::Relaxed)
    }

    /// # Safety
    /// Each word is an `any` of this root's heap.
    pub(super) unsafe fn replace(&self, word: u64, parked: u64) {
        self.0.word.store(word, Ordering::Relaxed);
        self.0.parked.store(parked, Ordering::Relaxed);
    }

    fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl Roots {
    pub fn forget_dropped(&mut self) {
        self.held.get_mut().retain(Root::is_in_use);
        self.of_code.get_mut().retain(Root::is_in_use);
    }

    pub fn words_of_code(&self) -> Vec<u64> {
        self.of_code.borrow().iter().map(Root::word).collect()
    }

    pub fn words(&self) -> Vec<u64> {
        let held = self.held.borrow();
        held.iter().map(Root::word).chain(held.iter().map(Root::parked).filter(|&word| word != 0)).collect()
    }

    pub fn has_parked(&self) -> bool {
        self.held.borrow().iter().any(|root| root.parked() != 0)
    }

    pub fn forget_parked(&self) {
        for root in self.held.borrow().iter() {
            root.0.parked.store(0, Ordering::Relaxed);
        }
    }
}
