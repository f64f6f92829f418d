//! Preparing a reload's changes aside, where they can still be given up.
//!
//! An object whose layout changes gets a new body: its class's defaults, overlaid with runs of bytes from the old body.
//! The runs are worked out once for each pair of classes, as a [`Route`]. Native parts that both classes have are not
//! touched until the commit moves them. An object whose layout stays keeps its body, and gets a list of writes.
//!
//! For example, if the ints `hp, speed, gold` become `hp, armour, speed, gold`, the route has two runs: `hp`, and `speed`
//! with `gold`. It *carries* those three, and `armour` keeps the default that the new body began with.
//!
//! See [`value`](super) and [`staging`](super::staging) for the invariants. A prepared body has its own native parts
//! built and room for the shared ones.

use std::ptr::NonNull;

use bpvm_bytecode::{FieldPath, Origin};

use super::census::Census;
use super::function::can_start;
use super::object::body_layout;
use super::parked::table::{Contents, Members};
use super::pending::{Moves, Pending};
use crate::{
    Block, Class, ClassId, Fault, FunctionValue, Heap, Object, Parked, Property, Root, Selector, Storage, TypeId,
    Typing, Value,
};

/// Records what a commit will change.
pub struct Migration<'h> {
    pub(super) heap: &'h Heap,
    pub(super) typing: Typing<'h>,
    pub(super) census: &'h Census,
    pub(super) pending: &'h mut Pending,
}

/// How the instances of an installed class become instances of a staged one.
pub struct Route<'h> {
    from: &'h Class,
    defaults: Block<'h>,
    /// Its place among the pending moves, unless instances stay in their bodies.
    moves: Option<usize>,
    /// Each is an offset in the old body, an offset in the new, and a length.
    runs: Vec<(usize, usize, usize)>,
    /// The bytes of native parts that both classes have.
    shared_bytes: usize,
    /// For each stored property of the new class: see [`Route::carries`].
    carried: Vec<bool>,
}

/// An object as it will be.
#[derive(Clone, Copy)]
pub struct Draft<'h> {
    object: Object<'h>,
    /// Its new body. If it keeps the old one, this is its class's default object, which serves only to describe it.
    block: Block<'h>,
    /// Properties from this offset on are written straight to the new body. Earlier ones are in memory that the live
    /// object still uses, so writes to them wait for the commit.
    writable_from: usize,
}

impl<'h> Migration<'h> {
    pub fn heap(&self) -> &'h Heap {
        self.heap
    }

    /// The rules under which a value fits a place if it will fit after the commit.
    pub fn typing(&self) -> Typing<'h> {
        self.typing
    }

    /// The living objects that are within reach, in no order. The globals are not among them.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = Object<'h>> + use<'h> {
        self.census.objects(self.heap)
    }

    /// The arrays and maps that are within reach.
    pub fn containers(&self) -> impl Iterator<Item = Value<'h>> + use<'h> {
        self.census.containers(self.heap)
    }

    /// Plans a route. `sources` has, for each stored property of `to` in order, the property of `from` that it continues.
    pub fn route(&mut self, from: &'h Class, to: ClassId, sources: &[Option<&Property>]) -> Route<'h> {
        let (old, new) = (&from.structure, &self.typing.schema().class(to).structure);
        let shared = old.natives.iter().zip(&new.natives).take_while(|(a, b)| a == b);
        let shared_parts = shared.count();
        let shared_bytes = new.natives[..shared_parts].last().map_or(0, |(at, part)| at + part.layout().size());

        let mut runs: Vec<(usize, usize, usize)> = Vec::new();
        let mut carried = Vec::new();
        // Instances keep their bodies only if the class is the same, and every property and native part stays where it is.
        let mut is_unmoved = from.id == to && old.has_layout_of(new);
        for (property, source) in new.stored_properties().zip(sources) {
            // The offset of a constant is into its class, so its bytes cannot be copied from the old body.
            let source = source.filter(|it| old.declares(it) && it.ty == property.ty && !it.is_constant());
            let copied = source.filter(|source| [source.storage, property.storage] == [Storage::Script; 2]);
            let is_in_place = source.is_some_and(|source| source.offset == property.offset);
            let is_shared = property.offset < shared_bytes;
            if let Some(source) = copied.filter(|_| !is_shared) {
                match runs.last_mut() {
                    // Properties that are neighbours in both bodies are copied together.
                    Some((from, to, len)) if (*from + *len, *to + *len) == (source.offset, property.offset) => {
                        *len += property.size;
                    }
                    _ => runs.push((source.offset, property.offset, property.size)),
                }
            }
            carried.push(if is_shared { is_in_place } else { copied.is_some() });
            is_unmoved &= is_in_place && (is_shared || copied.is_some());
        }
        is_unmoved &= old.stored_properties().count() == carried.len();
        is_unmoved &= [old.natives.len(), new.natives.len()] == [shared_parts; 2];

        let moves = (!is_unmoved).then(|| {
            let (old_class, class, from, to, bodies) = (from.id, to, old.clone(), new.clone(), Vec::new());
            self.pending.moves.push(Moves { from, to, old_class, class, shared_parts, shared_bytes, bodies });
            self.pending.moves.len() - 1
        });
        Route { from, defaults: self.typing.defaults(to), moves, runs, shared_bytes, carried }
    }

    /// Begins an object's change, once. Properties that the route does not carry start out as the class's defaults, and
    /// share their arrays and maps with them until they are set.
    #[inline(always)]
    pub fn draft(&mut self, route: &Route<'h>, object: Object<'h>) -> Result<Draft<'h>, Fault> {
        assert!(std::ptr::eq(object.class(), route.from));
        let (old, defaults) = (object.block()?.data, route.defaults);
        let Some(moves) = route.moves.map(|index| &mut self.pending.moves[index]) else {
            return Ok(Draft { object, block: defaults, writable_from: usize::MAX });
        };
        let structure = defaults.structure;
        let body = self.heap.allocator.buffer(body_layout(structure))?;
        // SAFETY: the new body is unused memory of the staged class's layout, which its default object has too. Each
        // run is whole properties of one type in both bodies.
        unsafe {
            let start = structure.native_size;
            defaults.data.add(start).copy_to_nonoverlapping(body.add(start), structure.size - start);
            if structure.natives.len() > moves.shared_parts {
                let built = build_native_parts(&defaults, body, moves);
                built.inspect_err(|_| self.heap.allocator.free_buffer(body, body_layout(structure)))?;
            }
            route.runs.iter().for_each(|&(from, to, len)| old.add(from).copy_to_nonoverlapping(body.add(to), len));
        }
        moves.bodies.push((object.word(), body));
        Ok(Draft { object, block: Block { data: body, ..defaults }, writable_from: route.shared_bytes })
    }

    /// Gives a value to a property of the staged class.
    #[inline]
    pub fn set(&mut self, draft: &Draft<'h>, property: &Property, value: &Value<'h>) -> Result<(), Fault> {
        assert!(!property.is_constant(), "a constant has no place in an instance");
        if property.offset >= draft.writable_from {
            return draft.block.set(property, value);
        }
        assert!(draft.block.structure.declares(property), "a property of another struct");
        let (words, word) = (self.typing.encode(property.ty, value)?, draft.object.word());
        if property.storage == Storage::Script {
            self.pending.patches.push((word, property.offset as u32, property.size as u32));
            self.pending.patch_bytes.extend(words.iter().flat_map(|word| word.to_ne_bytes()).take(property.size));
        } else {
            property.storage.check_value(self.heap, value)?;
            let value = self.heap.encode(TypeId::ANY, value)?[0];
            self.pending.native_writes.push((word, property.def.name.clone(), value));
        }
        Ok(())
    }

    pub fn set_pins(&mut self, object: Object<'h>, pins: Vec<FieldPath>) {
        let set = self.pending.pin_sets.insert_full(pins).0;
        self.pending.pins.push((object.word(), set));
    }

    pub fn set_parked(&mut self, object: Object<'h>, parked: Parked<'h>) -> Result<(), Fault> {
        let contents = Members::new(self.heap, parked).map(Contents::Members);
        self.pending.parked_bytes += contents.as_ref().map_or(0, Contents::bytes);
        self.pending.parked.push((object.word(), contents));
        Ok(self.heap.check_room(self.pending.parked_bytes)?)
    }

    /// Has an array or map take the contents of a new one, and what is parked in them. The new one must be of the type
    /// that the old one is going to have.
    pub fn replace_contents(&mut self, container: &Value<'h>, contents: &Value<'h>) {
        let words = match (container, contents) {
            (Value::Array(old), Value::Array(new)) => (old.word(), new.word()),
            (Value::Map(old), Value::Map(new)) => (old.word(), new.word()),
            _ => unreachable!("only arrays and maps have contents"),
        };
        assert!(contents.own_type().is_some_and(|ty| self.typing.fits(container, ty)) && words.0 != words.1);
        self.pending.exchanges.push(words);
    }

    /// Gives a root another value, and says what that stands in for, if anything.
    pub fn set_root(&mut self, root: Root, value: &Value<'h>, parked: Option<&Value<'h>>) -> Result<(), Fault> {
        assert!(self.heap.owns(&root));
        let word = |value| self.heap.encode(TypeId::ANY, value).map(|words| words[0]);
        self.pending.roots.push((root, word(value)?, parked.map_or(Ok(0), word)?));
        Ok(())
    }

    /// A function value of type `ty`. If it outlasts the commit, the new program has to have that function.
    pub fn function(
        &self,
        ty: TypeId,
        receiver: Option<Object<'h>>,
        origin: Origin,
        selector: Selector,
    ) -> Result<FunctionValue<'h>, Fault> {
        // SAFETY: nothing can call it before the commit, whose caller promises that the function exists.
        Ok(unsafe { FunctionValue::new(self.heap, ty, receiver, origin, selector)? })
    }

    /// As [`FunctionValue::starter`], for the type that `started` is going to have.
    pub fn starter(&mut self, ty: TypeId, started: FunctionValue<'h>) -> Result<Option<FunctionValue<'h>>, Fault> {
        if !can_start(self.heap, ty, self.typing.type_of_function(started)) {
            return Ok(None);
        }
        // SAFETY: nothing can call it before the commit, which gives it the receiver that `started` has by then.
        let starter = unsafe { FunctionValue::new_starter(ty, started, started.receiver())? };
        self.pending.starters.push(starter.word());
        Ok(Some(starter))
    }
}

impl Route<'_> {
    /// Whether instances get new bodies.
    pub fn moves_instances(&self) -> bool {
        self.moves.is_some()
    }

    /// Whether a draft already has the old value of the staged class's property at this position.
    pub fn carries(&self, position: usize) -> bool {
        self.carried[position]
    }
}

/// Builds the native parts that the old class lacks, as `new` would.
///
/// # Safety
/// `body` has the layout of `defaults`, and those parts of it are unused.
#[cold]
unsafe fn build_native_parts(defaults: &Block<'_>, body: NonNull<u8>, moves: &Moves) -> Result<(), Fault> {
    let structure = defaults.structure;
    // SAFETY: the caller's promise.
    unsafe {
        crate::NativeType::initialize_all(&structure.natives[moves.shared_parts..], body)?;
        for property in structure.native_properties.iter().filter(|property| property.offset >= moves.shared_bytes) {
            let (from, to) = (defaults.data.add(property.offset), body.add(property.offset));
            property.storage.copy(defaults.heap(), property.ty, from, to);
        }
    }
    Ok(())
}
