//! Structs and their properties. A struct holds only its own properties and a pointer to its super struct, so a lookup
//! by name walks the chain. What creation and collection need of the whole chain is worked out once, here.
//!
//! A `@fold` property has no place in the struct that declares it. A descendant that makes it mutable describes it
//! again, with a place, and that description hides the first.
//!
//! A struct never changes. A reload gives a class a new one, and the old one stays valid for reading old instances.

use std::any;
use std::sync::Arc;

use bpvm_bytecode::{Annotations, FoldRule, Layout, LayoutBuilder, Name, PropertyDef, Symbol, written_name};
use hashbrown::HashMap;

use super::types::Types;
use crate::{Fold, NativeClass, NativeType, Storage, TypeId, WORD};

/// Describes a value at an offset in a block. Its operations on a block are in [`Block`](crate::Block).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Property {
    pub def: PropertyDef,
    pub ty: TypeId,
    /// In bytes, from the start of the instance or struct. For a constant, from the start of its class's constants.
    pub offset: usize,
    pub size: usize,
    pub storage: Storage,
    pub fold: Option<Fold>,
}

/// The layout of a struct value, of one variant of an enum with data, or of a class's instances.
#[derive(Debug)]
pub struct Struct {
    pub symbol: Symbol,
    pub super_struct: Option<Arc<Struct>>,
    annotations: Annotations,
    /// Those that it declares, then those that it unfolds.
    pub(super) properties: Vec<Property>,
    declared: usize,
    /// The slots of the fold table, and the end of the last constant, over the whole chain.
    fold_slots: u32,
    pub(super) constants_end: usize,
    by_name: HashMap<Name, usize>,
    /// How far its properties go. A descendant's are added to this.
    pub(crate) extent: LayoutBuilder,
    pub(crate) size: usize,
    pub(crate) align: usize,
    /// The Rust values in an instance and their offsets, ancestors' first.
    pub(crate) natives: Box<[(usize, NativeType)]>,
    /// The types and offsets of the first few again. Every call of a native method looks for one, and these are a read nearer.
    pub(crate) first_natives: [Option<(any::TypeId, usize)>; 4],
    /// The properties of the classes that those belong to.
    pub(crate) native_properties: Box<[Property]>,
    /// The places in those properties that the collector looks at.
    pub(crate) native_traced: Box<[(usize, Storage)]>,
    /// Where script properties begin.
    pub(crate) native_size: usize,
    /// The positions of the words that are references, over the whole chain.
    pub(crate) references: Box<[u32]>,
    /// The offset and type of each property that can hold an array or a map, over the whole chain.
    pub(crate) containers: Box<[(usize, TypeId)]>,
    parked_word: Option<usize>,
}

impl Struct {
    pub fn name(&self) -> &Name {
        &self.symbol.name
    }

    pub fn annotations(&self) -> &Annotations {
        &self.annotations
    }

    /// This struct, then its ancestors.
    pub fn chain(&self) -> impl Iterator<Item = &Struct> {
        std::iter::successors(Some(self), |structure| structure.super_struct.as_deref())
    }

    /// The properties that this struct declares, in order.
    pub fn own_properties(&self) -> &[Property] {
        &self.properties[..self.declared]
    }

    /// Every property as this struct has it, ancestors' first.
    pub fn properties(&self) -> impl Iterator<Item = &Property> {
        self.declarations().map(|(_, property)| property)
    }

    /// The same, each with the struct that declares it.
    pub fn declarations(&self) -> impl Iterator<Item = (&Struct, &Property)> {
        self.chain().collect::<Vec<_>>().into_iter().rev().flat_map(move |owner| {
            owner.own_properties().iter().map(move |declared| {
                (owner, declared.fold.and_then(|_| self.find_property(declared.name())).unwrap_or(declared))
            })
        })
    }

    /// Every property that has a place in an instance.
    pub fn stored_properties(&self) -> impl Iterator<Item = &Property> {
        self.properties().filter(|property| !property.is_constant())
    }

    /// The properties that have a place in this struct and none in its super struct.
    pub fn added_properties(&self) -> impl Iterator<Item = &Property> {
        let inherited_end = self.super_struct.as_ref().map_or(0, |parent| parent.extent.end());
        self.properties
            .iter()
            .filter(move |own| own.fold.is_none() || !own.is_constant() && own.offset >= inherited_end)
    }

    pub fn own_property(&self, name: &str) -> Option<&Property> {
        self.by_name.get(name).map(|&index| &self.properties[index])
    }

    /// Walks the chain to the nearest struct that describes a property.
    pub fn find_property(&self, name: &str) -> Option<&Property> {
        self.chain().find_map(|structure| structure.own_property(name))
    }

    /// The nearest property that the source calls by this name. A private one may be [hidden](bpvm_bytecode::hidden_name).
    pub fn find_written(&self, name: &str) -> Option<&Property> {
        let hidden = || self.chain().flat_map(|it| &it.properties).find(|own| own.written_name() == name);
        self.find_property(name).filter(|own| own.written_name() == name).or_else(hidden)
    }

    /// The property that has a name, or else the one whose `@was` says that it had.
    pub fn known_as(&self, name: &str) -> Option<&Property> {
        let renamed = || self.properties().find(|own| own.annotations().was.iter().any(|old| &**old == name));
        self.find_property(name).or_else(|| self.find_written(name)).or_else(renamed)
    }

    /// The bytes in a value or an instance.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Whether an instance holds a Rust value of this type.
    #[inline]
    pub fn has_native_part<T: 'static>(&self) -> bool {
        self.natives.iter().any(|(_, part)| part.is::<T>())
    }

    /// The position of the hidden word that refers to a value's [parked fields](crate::ParkedFields). A struct has one
    /// only while some value of it needs one.
    #[inline]
    pub fn parked_word(&self) -> Option<usize> {
        self.parked_word
    }

    pub(crate) fn with_parked_word(mut self) -> Self {
        let position = self.extent.append(Layout::WORD) / WORD;
        self.parked_word = Some(position);
        self.references = self.references.iter().copied().chain([position as u32]).collect();
        self.size = self.extent.finish().size;
        self
    }

    /// One variant of an enum of this size, whose fields [have their places](super::variants) already.
    pub(super) fn of_variant(
        types: &Types,
        symbol: Symbol,
        annotations: Annotations,
        properties: Vec<Property>,
        size: usize,
        parked_word: Option<usize>,
    ) -> Self {
        let mut references = Vec::from_iter(parked_word.map(|position| position as u32));
        properties.iter().for_each(|field| field.trace(types, &mut references));
        references.sort_unstable();
        let containers = properties.iter().filter(|field| types[field.ty].has_containers);
        Self {
            by_name: properties.iter().zip(0..).map(|(field, index)| (field.name().clone(), index)).collect(),
            declared: properties.len(),
            extent: LayoutBuilder::after(size),
            size,
            references: references.into(),
            containers: containers.map(|field| (field.offset, field.ty)).collect(),
            parked_word,
            properties,
            ..Self::lay_out(types, symbol, annotations, None, None, [], &[])
        }
    }

    /// Whether a value or an instance of one has the size, the references and the native parts of the other's.
    pub(crate) fn has_layout_of(&self, other: &Self) -> bool {
        (self.size, &self.references, self.natives.len()) == (other.size, &other.references, other.natives.len())
    }

    /// Whether this very description, not just one of the same name, is in the chain.
    pub(crate) fn declares(&self, property: &Property) -> bool {
        self.chain().any(|structure| structure.properties.as_ptr_range().contains(&std::ptr::from_ref(property)))
    }

    /// Places properties after those of the super struct: inside a new native part if there is one, and otherwise in
    /// declaration order, each at its alignment. Those that it unfolds come last.
    pub(crate) fn lay_out(
        types: &Types,
        symbol: Symbol,
        annotations: Annotations,
        super_struct: Option<Arc<Struct>>,
        native: Option<&NativeClass>,
        declared: impl IntoIterator<Item = (PropertyDef, TypeId)>,
        unfolded: &[(Name, FoldRule)],
    ) -> Self {
        let parent = super_struct.as_deref();
        let mut extent = parent.map_or(LayoutBuilder::default(), |parent| parent.extent);
        let mut native_size = parent.map_or(0, |parent| parent.native_size);
        let mut natives = parent.map_or(Vec::new(), |parent| parent.natives.to_vec());
        let mut native_properties = parent.map_or(Vec::new(), |parent| parent.native_properties.to_vec());
        let mut references = parent.map_or(Vec::new(), |parent| parent.references.to_vec());
        let mut containers = parent.map_or(Vec::new(), |parent| parent.containers.to_vec());
        let mut fold_slots = parent.map_or(0, |parent| parent.fold_slots);
        let mut constants = LayoutBuilder::after(parent.map_or(0, |parent| parent.constants_end));

        let declared = Vec::from_iter(declared);
        // A native class's properties that have no Rust field come before its part. So they lie among the bytes that a reload
        // moves with the parts, and the properties of script classes still follow all of those.
        let mut beside_part = Vec::new();
        let part = native.map(|native| {
            let fieldless = declared.iter().filter(|(def, _)| !def.flags.fold && native.field(def).is_none());
            beside_part = fieldless.map(|&(_, ty)| extent.append(types[ty].layout())).collect();
            let layout = native.ty().layout();
            let start = extent.append_native(Layout { size: layout.size(), align: layout.align() });
            natives.push((start, native.ty()));
            native_size = extent.end();
            (native, start)
        });
        let append = |block: &mut LayoutBuilder, def, ty: TypeId, fold| {
            let offset = block.append(types[ty].layout());
            Property { def, ty, offset, size: types[ty].size, storage: Storage::Script, fold }
        };
        let mut note = |property: Property| {
            if property.storage == Storage::Script {
                property.trace(types, &mut references);
                containers.extend(types[property.ty].has_containers.then_some((property.offset, property.ty)));
            }
            property
        };
        let mut beside_part = beside_part.into_iter();
        let place = |(def, ty): (PropertyDef, TypeId)| match part {
            _ if def.flags.fold => {
                let rule = if def.flags.pin { FoldRule::UnconnectedPin } else { FoldRule::NotAPin };
                fold_slots += 1;
                append(&mut constants, def, ty, Some(Fold { slot: fold_slots - 1, rule }))
            }
            Some((native, start)) => {
                let (offset, size, storage) = match native.field(&def) {
                    Some(field) => (start + field.offset, field.size, field.storage),
                    None => (beside_part.next().expect("it has been given a place"), types[ty].size, Storage::Script),
                };
                let property = Property { def, ty, offset, size, storage, fold: None };
                native_properties.push(property.clone());
                note(property)
            }
            None => note(append(&mut extent, def, ty, None)),
        };
        let mut properties: Vec<Property> = declared.into_iter().map(place).collect();
        let declared = properties.len();
        for &(ref name, rule) in unfolded {
            let inherited = parent.and_then(|parent| parent.find_property(name)).expect("it is inherited");
            let fold = inherited.fold.map(|fold| Fold { rule, ..fold });
            properties.push(if inherited.is_constant() {
                note(append(&mut extent, inherited.def.clone(), inherited.ty, fold))
            } else {
                Property { fold, ..inherited.clone() }
            });
        }
        let mut native_traced = Vec::new();
        for property in &native_properties {
            property.storage.trace(property.offset, &mut native_traced);
        }
        Self {
            symbol,
            super_struct,
            annotations,
            by_name: properties.iter().zip(0..).map(|(property, index)| (property.name().clone(), index)).collect(),
            properties,
            declared,
            fold_slots,
            constants_end: constants.end(),
            extent,
            size: extent.finish().size,
            align: extent.finish().align,
            first_natives: std::array::from_fn(|at| natives.get(at).map(|(offset, part)| (part.rust_type(), *offset))),
            natives: natives.into(),
            native_properties: native_properties.into(),
            native_traced: native_traced.into(),
            native_size,
            references: references.into(),
            containers: containers.into(),
            parked_word: None,
        }
    }
}

impl Property {
    pub fn name(&self) -> &Name {
        &self.def.name
    }

    /// Its name as the source has it, which is the one to show.
    pub fn written_name(&self) -> &str {
        written_name(&self.def.name)
    }

    pub fn annotations(&self) -> &Annotations {
        &self.def.annotations
    }

    /// Whether it is kept once in the class, and has no place in an instance.
    #[inline]
    pub fn is_constant(&self) -> bool {
        self.fold.is_some_and(|fold| fold.rule.is_constant())
    }

    /// Lists the words of a block in which this property keeps references.
    pub(super) fn trace(&self, types: &Types, words: &mut Vec<u32>) {
        words.extend(types[self.ty].references.iter().map(|word| word + (self.offset / WORD) as u32));
    }
}
