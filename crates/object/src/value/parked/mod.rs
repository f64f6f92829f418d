//! Parked values: what a place held when an edit left it unable to hold it, or removed it.
//!
//! They are kept in a side table, by the cell that they belong to, so that other cells pay nothing for them:
//!
//! - An object has a list of [`ParkedValue`]s, by property.
//! - A struct value or a variant has no cell of its own. While any value of its type needs one, the type has a hidden last word, which
//!   refers to [`ParkedFields`]. Copying the struct copies that word.
//! - An array or map has what is parked in each of its [slots](containers).
//! - A closure has [the variables that it no longer uses](crate::ParkedWithClosure).
//!
//! A parked value may have a type that the program no longer has, so scripts see it only through
//! [`Value::readable`].
//!
//! See [`value`](super) for the invariants. A cell has an entry in the table exactly when it has the flag `PARKED`. The
//! collector traces the entry with its cell, and the entry goes when the cell or its body does.

pub mod containers;
pub(crate) mod table;

use bpvm_bytecode::{FieldPath, LocalName, Name};
use table::{Contents, Members};

use super::Handle;
use crate::memory::cell;
use crate::{ClassId, Heap, Object, OutOfMemory, Reference, StructValue, TypeId, Value};

const FORGOTTEN: &str = "<forgotten>";

/// All that is parked with one object.
#[derive(Clone, Default)]
pub struct Parked<'h> {
    /// The removed class that it was an instance of, and will be again if that class returns.
    pub former_class: Option<ClassId>,
    pub values: Vec<ParkedValue<'h>>,
}

/// The value of a property, a global or a field.
#[derive(Clone)]
pub struct ParkedValue<'h> {
    pub key: ParkedKey,
    /// The earlier names of its place.
    pub was: Vec<Name>,
    /// The pins that went with it, as paths from the value. The empty path pins the whole of it.
    pub pins: Vec<FieldPath>,
    /// It need not be well typed in the current program.
    pub value: Value<'h>,
    /// The default of its place, if some part of the value may follow a new one when it returns.
    pub default: Option<Value<'h>>,
    /// Whether a restore parked it. It then follows a default only as a saved value does.
    pub is_from_save: bool,
    pub place: PlaceState<'h>,
    /// A stand-in that a later edit made unfit in its turn. It is the stand-in again once it fits.
    pub earlier_stand_in: Option<Value<'h>>,
}

/// What a value is parked under.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum ParkedKey {
    /// The name of its place. A field of a struct that Rust declares is parked with the object, under a path such as
    /// `pose.speed`.
    Member(FieldPath),
    /// A hidden field of a native class that a save had and this host lacks, such as `Lift.floors`. The value is an `[any]` of the
    /// strings and the opaque values that make up its text.
    HiddenField(Name),
    /// With a task's handle: a local, and the depth of its call. The outermost call has depth 0.
    Local(u32, LocalName),
    /// With a task's handle: the argument at a position of an emit that happened while the task was stalled.
    EventArgument(u32),
    /// With the handle of a stalled task: the number of one of its `defer`s, and the position of a value that that captures.
    Captured(u32, u32),
    /// A component that has been forgotten. It stays only to be destroyed with its owner.
    Forgotten,
}

/// What has become of the place that a value was parked out of.
#[derive(Clone)]
pub enum PlaceState<'h> {
    /// The program no longer declares it.
    Removed,
    /// It was given this value instead, and takes the parked one back for as long as it holds no other.
    StandIn(Value<'h>),
    /// Something else has been stored in it since.
    Reassigned,
}

/// The values that are parked inside a struct value. The list never changes, so copies of the struct share it.
#[derive(Clone, Copy)]
pub struct ParkedFields<'h>(Handle<'h>);

impl Parked<'_> {
    pub fn is_empty(&self) -> bool {
        self.former_class.is_none() && self.values.is_empty()
    }
}

impl ParkedKey {
    /// Whether only the host may have the value back. Scripts can neither see it nor claim it.
    pub fn is_hosts_own(&self) -> bool {
        matches!(self, Self::HiddenField(_))
    }

    /// Reads the key of an object's or a struct's parked value, as a save has it.
    pub fn parse(text: &str) -> Self {
        if text == FORGOTTEN { Self::Forgotten } else { Self::Member(FieldPath::parse(text)) }
    }

    /// The path of a member. Any other key has the empty path.
    pub fn path(&self) -> &[Name] {
        match self {
            Self::Member(path) => path,
            Self::HiddenField(_) | Self::Local(..) | Self::EventArgument(_) | Self::Captured(..) | Self::Forgotten => {
                &[]
            }
        }
    }

    /// The key as text, which is how a script, a `@was` or a save names it.
    pub fn spell(&self) -> Name {
        match self {
            Self::Member(path) => FieldPath::spell(path),
            Self::HiddenField(name) => name.clone(),
            Self::Local(depth, name) => format!("{depth}/{name}").into(),
            Self::EventArgument(position) => format!("argument {position}").into(),
            Self::Captured(defer, position) => format!("defer {defer}/{position}").into(),
            Self::Forgotten => FORGOTTEN.into(),
        }
    }
}

impl From<Name> for ParkedKey {
    fn from(member: Name) -> Self {
        Self::Member(member.into())
    }
}

impl<'h> ParkedValue<'h> {
    /// A value whose place is gone, and that follows no default.
    pub fn new(key: impl Into<ParkedKey>, value: Value<'h>) -> Self {
        Self {
            key: key.into(),
            was: Vec::new(),
            pins: Vec::new(),
            value,
            default: None,
            is_from_save: false,
            place: PlaceState::Removed,
            earlier_stand_in: None,
        }
    }

    /// Whether it only repeats its default. Such a field is parked all the same, for the sake of the struct's copies.
    pub fn is_untouched(&self) -> bool {
        self.pins.is_empty()
            && self.default.as_ref().is_some_and(|default| default.is_identical(&self.value) == Ok(true))
    }

    /// Whether its place holds the same number in another type. When `var x: any = 3` becomes a `float`, it holds `3.0`,
    /// and the `3` is parked only so that undoing the edit gives back an `int`.
    pub fn is_held_converted(&self) -> bool {
        match (&self.value, &self.place) {
            (&Value::Int(int), &PlaceState::StandIn(Value::Float(float)))
            | (&Value::Float(float), &PlaceState::StandIn(Value::Int(int))) => {
                float as i128 == i128::from(int) && (int as f64).to_bits() == float.to_bits()
            }
            _ => false,
        }
    }

    /// The value, its default and its stand-ins.
    pub fn parts(&self) -> impl Iterator<Item = &Value<'h>> {
        let stand_in = match &self.place {
            PlaceState::StandIn(value) => Some(value),
            PlaceState::Removed | PlaceState::Reassigned => None,
        };
        std::iter::once(&self.value).chain(&self.default).chain(stand_in).chain(&self.earlier_stand_in)
    }
}

impl<'h> Object<'h> {
    #[inline]
    pub fn has_parked(self) -> bool {
        self.0.has_parked()
    }

    pub fn parked(self) -> Parked<'h> {
        self.0.read_members()
    }

    /// Replaces all that is parked with it. An object whose body is gone keeps nothing.
    pub fn set_parked(self, parked: Parked<'h>) {
        if self.block().is_ok() {
            self.0.set_parked(Members::new(self.heap(), parked).map(Contents::Members));
        }
    }

    /// Parks a value under a key, in place of the one that has it.
    pub fn park(self, key: ParkedKey, value: Value<'h>) {
        let mut parked = self.parked();
        let new = ParkedValue::new(key, value);
        match parked.values.iter_mut().find(|old| old.key == new.key) {
            Some(old) => *old = new,
            None => parked.values.push(new),
        }
        self.set_parked(parked);
    }

    /// What takes the place of a parked value that is forgotten. A component is kept under a key that no script can name,
    /// because it still has to be destroyed with its owner.
    pub(crate) fn after_forgetting(self, parked: ParkedValue<'h>) -> Option<ParkedValue<'h>> {
        self.component_in(&parked.value).map(|_| ParkedValue::new(ParkedKey::Forgotten, parked.value))
    }

    pub fn drop_parked(self) {
        self.0.set_parked(None);
    }
}

impl<'h> ParkedFields<'h> {
    pub fn new(heap: &'h Heap, values: Vec<ParkedValue<'h>>) -> Result<Self, OutOfMemory> {
        // The cell serves only to give the list an address and a lifetime. A box is the smallest that will do.
        let handle = Handle { heap, word: heap.new_box(TypeId::BOOL, &[0])? };
        handle.set_parked(Members::new(heap, Parked { former_class: None, values }).map(Contents::Members));
        heap.check_room(0)?;
        Ok(Self(handle))
    }

    pub fn values(self) -> Vec<ParkedValue<'h>> {
        self.0.read_members().values
    }

    pub fn word(self) -> u64 {
        self.0.word
    }
}

impl<'h> Value<'h> {
    /// What is parked inside a value that has no cell of its own, and travels with its copies.
    pub fn parked_fields(&self) -> Option<ParkedFields<'h>> {
        match self {
            Self::Struct(value) | Self::DataVariant(value) => value.parked(),
            Self::None | Self::Bool(_) | Self::Int(_) | Self::Float(_) | Self::String(_) | Self::Variant(..) => None,
            Self::Object(_) | Self::Class(_) | Self::Array(_) | Self::Map(_) | Self::Function(_) => None,
        }
    }
}

impl<'h> StructValue<'h> {
    pub fn parked(&self) -> Option<ParkedFields<'h>> {
        let word = self.words[self.structure().parked_word()?];
        (word != 0).then_some(ParkedFields(Handle { heap: self.heap, word }))
    }

    /// Its type must have the [word for them](crate::Struct::parked_word), unless there are none.
    pub fn set_parked(&mut self, fields: Option<ParkedFields<'h>>) {
        assert!(fields.is_none_or(|fields| std::ptr::eq(fields.0.heap, self.heap)), "a value of another heap");
        match self.structure().parked_word() {
            Some(position) => self.words[position] = fields.map_or(0, ParkedFields::word),
            None => assert!(fields.is_none(), "the struct has no room for parked fields"),
        }
    }
}

impl Heap {
    /// Whether anything is parked with an object or in a struct, an array, a map or a closure. It takes no time to find out.
    #[inline]
    pub fn has_parked_cells(&self) -> bool {
        !self.parking.is_empty()
    }

    /// Whether any closure has parked variables, or has lost its function. It takes no time to find out.
    pub fn has_parked_closures(&self) -> bool {
        self.parking.has_closures()
    }

    /// Whether anything at all is parked.
    pub fn has_parked(&self) -> bool {
        self.has_parked_cells() || self.roots.has_parked()
    }

    /// Whether anything may be parked that a script can still change, through another reference to it or to a part of it.
    pub fn has_parked_references(&self) -> bool {
        let mut found = self.roots.has_parked();
        self.parking.for_each_type(|ty| found |= ty != TypeId::STRING && !self.types[ty].references.is_empty());
        found
    }

    /// Forgets every parked value. The objects for which `keeps_its_own` holds are left alone.
    pub fn forget_parked(&mut self, keeps_its_own: impl Fn(Object<'_>) -> bool) {
        // This leaves in the table only cells whose references are all still good.
        self.collect(crate::Effort::Full);
        for word in self.parking.cells() {
            // SAFETY: the table lists cells.
            let cell = unsafe { Reference::from_word(self, word) };
            if let Some(closure) = cell.function() {
                closure.forget_parked_variables();
                continue;
            }
            let Some(object) = cell.object() else {
                Handle { heap: self, word }.set_parked(None);
                continue;
            };
            if !keeps_its_own(object) {
                let values = object.parked().values.into_iter().filter_map(|it| object.after_forgetting(it));
                object.set_parked(Parked { former_class: None, values: values.collect() });
            }
        }
        self.roots.forget_parked();
    }
}

impl<'h> Handle<'h> {
    #[inline]
    fn has_parked(self) -> bool {
        // SAFETY: a handle to an object, an array, a map or parked fields holds a reference other than 0.
        unsafe { cell::header(self.word) }.has_parked()
    }

    fn read_members(self) -> Parked<'h> {
        self.heap.parking.read(self.word, |contents| match contents {
            Some(Contents::Members(members)) => members.read(self.heap),
            Some(Contents::Slots(_) | Contents::Closure(_)) | None => Parked::default(),
        })
    }

    pub(super) fn set_parked(self, contents: Option<Contents>) {
        self.shade_contents();
        // SAFETY: the handle is a cell that can have an entry, and its contents are shaded.
        unsafe { self.heap.replace_parked(self.word, contents) };
    }
}
